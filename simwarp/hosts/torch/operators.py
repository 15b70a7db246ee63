"""PyTorch's own operators: they run on the CPU, under a GPU's rules."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils._device import DeviceContext, _device_constructors

from simwarp.hosts.torch import autocast, generators, mixing, substitutes
from simwarp.hosts.torch.ordering import host_waits, judge, may_race
from simwarp.hosts.torch.placement import (
    CPU,
    CUDA,
    as_on_host,
    follow_resize,
    holds_device_memory,
    mark_as_copy,
    mark_unwritten,
    mark_written,
    place_storage,
    storage_of,
)
from simwarp.hosts.torch.rules import names_the_gpu, tensors_in
from simwarp.hosts.torch.waits import makes_host_wait

_UNWRITTEN = {
    *("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided")
}
_READ_ALL = {
    *("item", "tolist", "__bool__", "__float__", "__int__", "equal", "allclose", "contiguous"),
    *("matmul", "mm", "bmm", "linear", "dot", "cat", "stack", "softmax", "log_softmax", "cumsum"),
    *("zero_", "fill_", "float", "half", "bfloat16", "double", "__eq__"),
}
"""With the pointwise operators and the reductions, they touch every element of their tensors."""
_FACTORIES = {function.__name__ for function in _device_constructors()}
_COPIES = {
    *("clone", "contiguous", "reshape", "flatten"),
    *("float", "half", "bfloat16", "double", "int", "long"),
}
_ALSO_POINTWISE = {"__eq__", "__and__", "__or__", "__xor__", "where", "masked_fill", "masked_fill_"}
_AUGMENTED = {f"__i{name}__" for name in ("and", "or", "xor", "lshift", "rshift", "div", "mod")}


def default_device() -> Any:
    """`set_default_device` puts its mode below ours, where it would act too late."""
    bottom = torch._C._len_torch_function_stack() and torch._C._get_function_stack_at(0)
    return bottom.device if isinstance(bottom, DeviceContext) else None


def _tags(name: str) -> set[Any]:
    packet = (
        None
        if name.startswith("__") or not name.isidentifier()
        else getattr(torch.ops.aten, name, None)
    )
    if not isinstance(packet, torch._ops.OpOverloadPacket):
        return set()
    return {tag for overload in packet.overloads() for tag in getattr(packet, overload).tags}


def _output_names(function: Any) -> set[str]:
    """Only `torch.ops` has others than `out`."""
    overloads = [function]
    if isinstance(function, torch._ops.OpOverloadPacket):
        overloads = [getattr(function, name) for name in function.overloads()]
    schemas = [each._schema for each in overloads if isinstance(each, torch._ops.OpOverload)]
    return {"out", *(each.name for schema in schemas for each in schema.arguments if each.is_out)}


class Operator:
    def __init__(self, function: Any, name: str, checks_devices: bool = True) -> None:
        self.function, self.name, self._checks_devices = function, name, checks_devices
        self._on_device = substitutes.for_device(function, name)
        tags = _tags(name)
        self._is_pointwise = torch.Tag.pointwise in tags or name in _ALSO_POINTWISE
        self._is_factory = name in _FACTORIES
        self._follows_its_data = name.startswith("sparse_") or name == "nested_tensor"
        self._outputs = _output_names(function)
        self._is_random = torch.Tag.nondeterministic_seeded in tags
        self._changes_first = (name.endswith("_") and not name.endswith("__")) or (
            name in _AUGMENTED or name == "__setitem__"
        )
        self._writes = torch.Tag.inplace_view not in tags
        self._reads_all = name in _READ_ALL or bool(
            tags & {torch.Tag.pointwise, torch.Tag.reduction}
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        tensors = [*tensors_in(args), *tensors_in(kwargs.values())]
        storages = [storage_of(tensor) for tensor in tensors]
        placed = [holds_device_memory(storage) for storage in storages]
        device = kwargs.get("device")
        if device is None and self._is_factory and kwargs.get("out") is None:
            device = default_device() or (CUDA if self._follows_its_data and any(placed) else CPU)
        if device is not None:
            if on_device := names_the_gpu(device):
                kwargs["device"] = CPU
        elif (on_device := any(placed)) and self._checks_devices and not all(placed):
            with as_on_host():
                on_device = mixing.runs_on_device(
                    self.name, self._is_pointwise, args, tensors, placed
                )
        if pinned := kwargs.get("pin_memory"):
            if on_device:
                raise RuntimeError("Only dense CPU tensors can be pinned")
            kwargs["pin_memory"] = False
        if self._is_random:
            generators.check(kwargs.get("generator"), on_device)
        if not (on_device or pinned or any(placed)):
            return self.function(*args, **kwargs)
        with as_on_host():
            result = self._run(args, kwargs) if on_device else self.function(*args, **kwargs)
            changed = self._note_changes(args, kwargs)
            made = self._place(result, storages, args, on_device) if on_device or pinned else []
            if made and self.name in _COPIES:
                mark_as_copy(result, tensors[0])
            waits = makes_host_wait(self.name, args, kwargs, on_device, placed)
            if (
                self._reads_all
                and may_race()
                and not (tensors and result is tensors[0] and not changed)
            ):
                judge(tensors, changed + made, waits)
            if waits:
                host_waits()
        if on_device and self.name in _UNWRITTEN and kwargs.get("out") is None:
            mark_unwritten(result)
        return result

    def _run(self, args: Any, kwargs: Any) -> Any:
        if torch._C._is_any_autocast_enabled():
            return autocast.run(self.name, self._draw, args, kwargs)
        return self._draw(*args, **kwargs)

    def _draw(self, *args: Any, **kwargs: Any) -> Any:
        if not self._is_random or kwargs.get("generator") is not None:
            return self._on_device(*args, **kwargs)
        with generators.drawing_on_device():
            return self._on_device(*args, **kwargs)

    def _note_changes(self, args: Any, kwargs: Any) -> list[Any]:
        changed = [value for name, value in kwargs.items() if name in self._outputs]
        if self._changes_first:
            first = args[0] if args else next(iter(kwargs.values()))
            changed.append(mixing.assigned_part(*args[:2]) if self.name == "__setitem__" else first)
        changed = list(tensors_in(changed))
        for tensor in changed:
            follow_resize(storage_of(tensor))
            if self._writes:
                mark_written(tensor)
        return changed

    def _place(self, result: Any, given: list[Any], args: Any, on_device: bool) -> list[Any]:
        """Gives the new tensors. One that shares an argument's storage is where that is."""
        results = list(tensors_in((result,)))
        if self.name == "_pack_padded_sequence":
            del results[1]  # the sizes of the batches stay on the host
        if self.name.startswith("_foreach_") and isinstance(args[0], list | tuple):
            results = [r for r, source in zip(results, given) if holds_device_memory(source)]
        known = {id(storage) for storage in given}
        made = []
        for tensor in results:
            if id(storage := storage_of(tensor)) not in known:
                place_storage(storage, on_device)
                made.append(tensor)
        return made
