"""PyTorch's own operators: they run on the CPU, under a GPU's rules."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils._device import DeviceContext, _device_constructors

from simwarp.hosts.torch import autocast, generators, mixing
from simwarp.hosts.torch.current import current_stream
from simwarp.hosts.torch.placement import (
    CPU,
    as_on_host,
    follow_resize,
    holds_device_memory,
    mark_unwritten,
    mark_written,
    place_storage,
    storage_of,
)
from simwarp.hosts.torch.rules import names_the_gpu, tensors_in

UNWRITTEN = {
    *("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided")
}
_HOST_WAITS = {
    *("item", "tolist", "__bool__", "__int__", "__float__", "__complex__", "__index__"),
    *("_local_scalar_dense", "is_nonzero", "equal", "allclose", "nonzero", "argwhere"),
    *("masked_select", "_unique2", "unique_dim", "unique_consecutive", "bincount"),
    *("repeat_interleave", "tensor", "new_tensor", "as_tensor", "asarray"),
}
"""For a result, or for its size, or for a copy from pageable memory."""
_FACTORIES = {function.__name__ for function in _device_constructors()}
_AUGMENTED = {f"__i{name}__" for name in ("and", "or", "xor", "lshift", "rshift", "div", "mod")}


def default_device() -> Any:
    """`set_default_device` puts its mode below ours, where it would act too late."""
    bottom = torch._C._len_torch_function_stack() and torch._C._get_function_stack_at(0)
    return bottom.device if isinstance(bottom, DeviceContext) else None


def _tags(name: str) -> set[Any]:
    packet = None if name.startswith("__") else getattr(torch.ops.aten, name, None)
    if not isinstance(packet, torch._ops.OpOverloadPacket):
        return set()
    return {tag for overload in packet.overloads() for tag in getattr(packet, overload).tags}


class Operator:
    def __init__(self, function: Any, name: str, checks_devices: bool = True) -> None:
        self.function, self.name, self._checks_devices = function, name, checks_devices
        tags = _tags(name)
        self._is_factory = name in _FACTORIES
        self._is_random = torch.Tag.nondeterministic_seeded in tags
        self._changes_first = (name.endswith("_") and not name.endswith("__")) or (
            name in _AUGMENTED or name == "__setitem__"
        )
        self._writes = torch.Tag.inplace_view not in tags

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        tensors = [*tensors_in(args), *tensors_in(kwargs.values())]
        storages = [storage_of(tensor) for tensor in tensors]
        placed = [holds_device_memory(storage) for storage in storages]
        device = kwargs.get("device")
        if device is None and self._is_factory and kwargs.get("out") is None:
            device = default_device() or CPU
        if device is not None:
            if on_device := names_the_gpu(device):
                kwargs["device"] = CPU
        elif (on_device := any(placed)) and self._checks_devices and not all(placed):
            with as_on_host():
                on_device = mixing.judge(self.name, args, tensors, placed)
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
            if self.name in _HOST_WAITS or mixing.makes_host_wait(
                self.name, args, on_device, placed
            ):
                current_stream().synchronize()
            self._note_changes(args, kwargs)
            if on_device or pinned:
                self._place(result, storages, args, on_device)
        if on_device and self.name in UNWRITTEN and kwargs.get("out") is None:
            mark_unwritten(result)
        return result

    def _run(self, args: Any, kwargs: Any) -> Any:
        if torch._C._is_any_autocast_enabled():
            return autocast.run(self.name, self._draw, args, kwargs)
        return self._draw(*args, **kwargs)

    def _draw(self, *args: Any, **kwargs: Any) -> Any:
        if not self._is_random or kwargs.get("generator") is not None:
            return self.function(*args, **kwargs)
        with generators.drawing_on_device():
            return self.function(*args, **kwargs)

    def _note_changes(self, args: Any, kwargs: Any) -> None:
        changed = [kwargs["out"]] if "out" in kwargs else []
        if self._changes_first:
            first = args[0] if args else next(iter(kwargs.values()))
            changed.append(mixing.assigned_part(*args[:2]) if self.name == "__setitem__" else first)
        for tensor in tensors_in(changed):
            follow_resize(storage_of(tensor))
            if self._writes:
                mark_written(tensor)

    def _place(self, result: Any, given: list[Any], args: Any, on_device: bool) -> None:
        """A result that shares an argument's storage is where that is."""
        results = list(tensors_in((result,)))
        if self.name == "_pack_padded_sequence":
            del results[1]  # the sizes of the batches stay on the host
        if self.name.startswith("_foreach_") and isinstance(args[0], list | tuple):
            results = [r for r, source in zip(results, given) if holds_device_memory(source)]
        known = {id(storage) for storage in given}
        for storage in map(storage_of, results):
            if id(storage) not in known:
                place_storage(storage, on_device)
