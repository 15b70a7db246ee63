"""Where a tensor says that it is, and its ways between the host and the device."""

from __future__ import annotations

import operator
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch

from simwarp.hosts.torch.exchange import from_interface
from simwarp.hosts.torch.operators import Operator, default_device
from simwarp.hosts.torch.ordering import host_waits, judge_copy
from simwarp.hosts.torch.placement import (
    CPU,
    CUDA,
    as_on_host,
    device_address,
    device_view,
    growing,
    has_plain_layout,
    is_on_device,
    mark_as_copy,
    mark_unwritten,
    mark_written,
    place,
    place_in,
    placement_of,
    storage_of,
)
from simwarp.hosts.torch.rules import RULES, names_the_gpu, rule, tensors_in

_ANSWERS = {
    "device.__get__": CUDA,
    "is_cuda.__get__": True,
    "is_cpu.__get__": False,
    "torch._tensor.is_shared": True,
    "get_device": 0,
}
_LEGACY_TYPES = (
    "BFloat16",
    "Bool",
    "Byte",
    "Char",
    "Double",
    "Float",
    "Half",
    "Int",
    "Long",
    "Short",
)


def _answer(answer: Any, function: Any, tensor: Any) -> Any:
    return answer if is_on_device(tensor) else function(tensor)


RULES.update({name: partial(_answer, answer) for name, answer in _ANSWERS.items()})


@rule("data_ptr", "const_data_ptr")
def _data_ptr(function: Any, tensor: Any) -> Any:
    storage = storage_of(tensor)
    if placement_of(storage) is None:
        return function(tensor)
    with as_on_host():
        offset = tensor.storage_offset() * tensor.itemsize
        return function(tensor) and device_address(storage) + offset


@rule("numpy")
def _numpy(function: Any, tensor: Any, *, force: bool = False) -> Any:
    if not is_on_device(tensor):
        return function(tensor, force=force)
    if not force:
        raise TypeError(
            "can't convert cuda:0 device type tensor to numpy. "
            "Use Tensor.cpu() to copy the tensor to host memory first."
        )
    return function(moved(tensor, CPU), force=True)


@rule("device")
def _device(function: Any, *args: Any, **kwargs: Any) -> Any:
    is_index = len(args) == 1 and type(args[0]) is int
    return function("cuda", *args) if is_index else function(*args, **kwargs)


@rule("_parse_to")
def _parse_to(_: Any, *args: Any, **kwargs: Any) -> Any:
    def named(device: Any) -> Any:
        return torch.device("cuda", device) if type(device) is int else device

    with as_on_host():
        if "device" in kwargs:
            kwargs["device"] = named(kwargs["device"])
        device, *rest = torch._C._nn._parse_to(*map(named, args[:1]), *args[1:], **kwargs)
    like = args[0] if args else kwargs.get("tensor")
    return CUDA if isinstance(like, torch.Tensor) and is_on_device(like) else device, *rest


def _own_storage(gradients: Any, _: Any) -> Any:
    """PyTorch would pass the very tensor on, and so would a clone's own gradient."""
    with as_on_host():
        return tuple(None if each is None else each.neg().neg() for each in gradients)


def moved(
    tensor: Any,
    device: Any = None,
    dtype: Any = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Any = None,
) -> Any:
    here = is_on_device(tensor)
    there = here if device is None else names_the_gpu(device)
    crosses = here != there
    with as_on_host():
        result = torch._C.TensorBase.to(
            tensor,
            device=CPU if there else device,
            dtype=dtype,
            copy=copy or crosses,
            memory_format=memory_format or torch.preserve_format,
        )
        if crosses and result.grad_fn:
            result.grad_fn.register_hook(_own_storage)
        is_pinned = crosses and non_blocking and not there and result.is_cpu
    if result is tensor:
        return tensor
    if there or is_pinned:
        place(result, there)
        mark_as_copy(result, tensor)
    if here or there:
        judge_copy([tensor], result, crosses and not non_blocking)
    if crosses and not non_blocking:
        host_waits()
    return result


@rule("to")
def _to(function: Any, tensor: Any, *args: Any, copy: bool = False, **kwargs: Any) -> Any:
    if len(args) > 2 and all(type(flag) is bool for flag in args[-2:]):
        args, copy = args[:-1], args[-1]
    if "other" in kwargs:
        args = kwargs.pop("other"), *args
    device, dtype, non_blocking, memory_format = _parse_to(None, *args, **kwargs)
    return moved(tensor, device, dtype, non_blocking, copy, memory_format)


@rule("_to_copy")
def _to_copy(_: Any, tensor: Any, layout: Any = None, pin_memory: Any = None, **given: Any) -> Any:
    return moved(tensor, copy=True, **given)


@rule("cuda")
def _cuda(
    _: Any, tensor: Any, device: Any = None, non_blocking: bool = False, memory_format: Any = None
) -> Any:
    if device is not None and not names_the_gpu(device):
        raise RuntimeError("Invalid device, must be cuda device")
    return moved(tensor, CUDA, None, non_blocking, False, memory_format)


@rule("cpu")
def _cpu(_: Any, tensor: Any, memory_format: Any = None) -> Any:
    return moved(tensor, CPU, memory_format=memory_format)


@rule("type_as")
def _type_as(_: Any, tensor: Any, other: Any) -> Any:
    return _to(None, tensor, other)


@rule("copy_")
def _copy(
    function: Any, tensor: Any, other: Any = None, non_blocking: Any = False, **named: Any
) -> Any:
    source = named.pop("src", other)
    there = is_on_device(tensor)
    crosses = isinstance(source, torch.Tensor) and is_on_device(source) != there
    if crosses and source.requires_grad and torch.is_grad_enabled():
        source = moved(source, CUDA if there else CPU, non_blocking=True)
    result = function(tensor, source, non_blocking, **named)
    mark_as_copy(tensor, source)
    is_awaited = crosses and not (non_blocking and placement_of(storage_of(tensor)))
    if there or crosses:
        judge_copy([*tensors_in([source])], tensor, is_awaited)
    if is_awaited:
        host_waits()
    return result


def _noting_writes(part: Any) -> property:
    """For `real` and `imag`, whose setters no mode sees."""

    def assign(tensor: Any, value: Any) -> None:
        part.__set__(tensor, value)
        mark_written(part.__get__(tensor))

    return property(part.__get__, assign)


@rule("resize_", "resize_as_")
def _resize(function: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    with growing(storage_of(tensor)) if has_plain_layout(tensor) else nullcontext():
        return function(tensor, *args, **kwargs)


@rule("is_pinned")
def _is_pinned(_: Any, tensor: Any, device: Any = None) -> bool:
    placement = placement_of(storage_of(tensor))
    return placement is not None and not placement.on_device


@rule("pin_memory")
def _pin_memory(_: Any, tensor: Any, device: Any = None) -> Any:
    if is_on_device(tensor):
        raise RuntimeError(
            f"cannot pin '{_type(None, tensor)}' only dense CPU tensors can be pinned"
        )
    return tensor if _is_pinned(None, tensor) else place(moved(tensor, copy=True), on_device=False)


@rule("record_stream")
def _record_stream(function: Any, tensor: Any, stream: Any) -> None:
    """No memory is ever given out twice, so there is nothing to hold back."""
    if not is_on_device(tensor):
        function(tensor, stream)


@rule("tensor", "as_tensor", "asarray")
def _from_data(function: Any, *args: Any, **kwargs: Any) -> Any:
    name = function.__name__
    data, *rest = args or (kwargs.pop("obj" if name == "asarray" else "data"),)
    kwargs |= dict(zip(("dtype", "device"), rest))
    if not isinstance(data, torch.Tensor) and hasattr(data, "__cuda_array_interface__"):
        data = from_interface(data)
    if not isinstance(data, torch.Tensor):
        return _copied(function, data, kwargs)
    device = kwargs.pop("device", None)
    data = moved(data, default_device() if device is None else device)
    with as_on_host():
        result = function(data, **kwargs)
    return place(result) if is_on_device(data) else result


def _copied(function: Any, data: Any, kwargs: dict[str, Any]) -> Any:
    """`as_tensor` would share an array's memory, which stays the host's."""
    device = kwargs.get("device")
    device = default_device() if device is None else device
    if device is not None and names_the_gpu(device) and function is not torch.tensor:
        if function is torch.asarray:
            kwargs["copy"] = True
        else:
            function = torch.tensor
    return _FROM_DATA(function, data, **kwargs)


_FROM_DATA = Operator(operator.call, "tensor")


@rule("new")
def _new(function: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    if not is_on_device(tensor):
        return function(tensor, *args, **kwargs)
    kwargs.pop("device", None)
    with as_on_host():
        return _made_of(args, function(tensor, *args, **kwargs))


def _made_of(args: Any, made: Any) -> Any:
    """The old constructors take sizes, a tensor or storage to share, or data to copy."""
    if args and all(type(arg) in (int, torch.Size) for arg in args):
        mark_unwritten(place(made))
        return made
    is_shared = args and (isinstance(args[0], torch.Tensor) or torch.is_storage(args[0]))
    return place(made) if is_shared and is_on_device(made) else place(made.clone())


class _LegacyType(type):
    """Such as `torch.cuda.FloatTensor`."""

    dtype: Any
    on_host: Any

    def __call__(cls, *args: Any, device: Any = None) -> Any:
        with as_on_host():
            return _made_of(args, cls.on_host(*args))

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, cls.on_host) and is_on_device(value)


@rule("type")
def _type(_: Any, tensor: Any, dtype: Any = None, non_blocking: bool = False, **rest: Any) -> Any:
    if dtype is None:
        with as_on_host():
            name = tensor.type()
        return name.replace("torch.", "torch.cuda.") if is_on_device(tensor) else name
    if isinstance(dtype, torch.dtype):
        return moved(tensor, None, dtype, non_blocking, **rest)
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    with as_on_host():
        dtype = torch.empty(0).type(name.replace(".cuda", "")).dtype
    return moved(tensor, CUDA if ".cuda" in name else CPU, dtype, non_blocking, **rest)


def _setting_default_type(set_type: Any) -> Any:
    def set_type_and_device(kind: Any) -> None:
        is_cuda = ".cuda." in kind if isinstance(kind, str) else isinstance(kind, _LegacyType)
        set_type(
            kind.replace(".cuda", "") if isinstance(kind, str) else getattr(kind, "on_host", kind)
        )
        torch.set_default_device(CUDA if is_cuda else None)

    return set_type_and_device


def install() -> None:
    torch.set_default_tensor_type = _setting_default_type(torch.set_default_tensor_type)
    torch.Tensor.real, torch.Tensor.imag = map(
        _noting_writes, (torch.Tensor.real, torch.Tensor.imag)
    )
    nested = torch._C._nested  # nor does one see this
    nested.nested_tensor = Operator(nested.nested_tensor, "nested_tensor")
    torch.Tensor.__simwarp_is_on_device__ = is_on_device
    torch.Tensor.__simwarp_view__ = device_view
    torch.Tensor.__simwarp_place__ = place_in
    for name in (f"{kind}Tensor" for kind in _LEGACY_TYPES):
        on_host = getattr(torch, name)
        members = {"on_host": on_host, "dtype": on_host.dtype, "is_cuda": True}
        setattr(torch.cuda, name, _LegacyType(name, (), members | {"__module__": "torch.cuda"}))
