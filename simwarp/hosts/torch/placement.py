"""Which storages are on the device, and the allocations through which kernels reach them."""

from __future__ import annotations

import ctypes
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import attrs
import numpy as np
import torch
from numpy.typing import NDArray

from simwarp.device.dlpack import numpy_type
from simwarp.device.memory import Memory
from simwarp.device.options import current_device
from simwarp.diagnostics.findings import Site
from simwarp.diagnostics.source import Span
from simwarp.engine.allocation import Allocation, Residence, fill_unwritten, unwritten_marks
from simwarp.native.locks import ProcessLock

CUDA = torch.device("cuda", 0)
CPU = torch.device("cpu")
as_on_host = torch._C.DisableTorchFunction
"""Within it, PyTorch shows every tensor as it really is."""
host_address = torch._C.StorageBase.data_ptr

_BLOCK = 512
"""PyTorch's allocator gives out multiples of this."""
_ATTRIBUTE = "_simwarp_placement"
_NO_BYTES = ctypes.c_int64()
_first_use = ProcessLock()


@attrs.define
class Usage:
    """Of the device's memory, in bytes."""

    current: int = 0
    peak: int = 0

    def add(self, size: int) -> None:
        self.current += size
        self.peak = max(self.peak, self.current)


usage = Usage()


class Placement:
    """It lives as long as its storage does. Most never meet a kernel, and need no allocation."""

    __slots__ = ("_counted", "_usage", "allocation", "on_device", "owns")

    def __init__(self, on_device: bool, size: int, allocation: Allocation | None = None) -> None:
        """What is not on the device is pinned. An allocation that is given is another library's."""
        self.on_device, self.allocation = on_device, allocation
        self.owns = False
        """Whether the allocation's bytes go when the storage does."""
        self._usage, self._counted = usage, 0
        if on_device and allocation is None:
            self.count(size)

    def count(self, size: int) -> None:
        size += -size % _BLOCK
        self._usage.add(size - self._counted)
        self._counted = size

    def release(self) -> None:
        """A kernel may still be given a pointer that `data_ptr` gave out."""
        allocation = self.allocation
        if self.owns and allocation and allocation.exposed and sys and not sys.is_finalizing():
            assert isinstance(allocation.memory, Memory)
            allocation.memory.free(allocation, partial(Site.on_host, users_line(), "frees it"))

    def __del__(self) -> None:
        self._usage.current -= self._counted
        self.release()


def users_line() -> Span:
    """The innermost that is neither simwarp's nor PyTorch's."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("simwarp.", "torch.")):
        frame = frame.f_back
    return Span(frame.f_code.co_filename, frame.f_lineno)


def _without_batches(tensor: Any) -> Any:
    """For those of `is_grads_batched`, which has a level for each call that it is within."""
    levels = torch._C._vmapmode_increment_nesting()
    torch._C._vmapmode_decrement_nesting()
    for level in range(1, levels):
        tensor = torch._remove_batch_dim(tensor, level, 1, 0)
    return tensor


def storage_of(tensor: Any) -> Any:
    """That of its values. None if it has none, as a subclass that wraps others may not."""
    with as_on_host():
        try:
            return tensor.untyped_storage()
        except RuntimeError:
            if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
                return storage_of(torch._C._functorch.get_unwrapped(tensor))
            if torch._C._functorch.is_legacy_batchedtensor(tensor):
                whole = _without_batches(tensor)
                return (
                    None
                    if torch._C._functorch.is_legacy_batchedtensor(whole)
                    else storage_of(whole)
                )
            if tensor.layout in (torch.strided, torch._mkldnn):
                return None
            return storage_of(tensor._values() if tensor.is_sparse else tensor.detach().values())


def placement_of(storage: Any) -> Placement | None:
    return getattr(storage, _ATTRIBUTE, None)


def holds_device_memory(storage: Any) -> bool:
    placement = getattr(storage, _ATTRIBUTE, None)
    return placement is not None and placement.on_device


def is_on_device(tensor: Any) -> bool:
    return holds_device_memory(storage_of(tensor))


def place_storage(storage: Any, on_device: bool = True) -> None:
    if storage is not None and not hasattr(storage, _ATTRIBUTE):
        setattr(storage, _ATTRIBUTE, Placement(on_device, storage.nbytes()))


def place_in(tensor: Any, allocation: Allocation | None) -> None:
    """For a tensor on bytes of the device's. One that has no elements needs no allocation."""
    setattr(storage_of(tensor), _ATTRIBUTE, Placement(True, 0, allocation))


def place(tensor: Any, on_device: bool = True) -> Any:
    place_storage(storage_of(tensor), on_device)
    return tensor


class _Bytes:
    """The base of an array on memory that `owner` keeps."""

    def __init__(self, host: int, size: int, owner: Any = None) -> None:
        data = host or ctypes.addressof(_NO_BYTES), False
        self.__array_interface__ = {"data": data, "shape": (size,), "typestr": "|u1"}
        self.owner = owner


def allocation_of(storage: Any) -> Allocation:
    """For a storage that has a placement. One that has been resized gets another."""
    placement: Placement = getattr(storage, _ATTRIBUTE)
    host = host_address(storage)
    with _first_use:
        known = placement.allocation
        if known and (known.host <= host < known.host + known.size or not (host or known.size)):
            return known
        placement.release()
        # It must not hold the storage, which holds it: NumPy's arrays hide such a cycle.
        memory, array = current_device().memory, np.asarray(_Bytes(host, storage.nbytes()))
        if placement.on_device:
            placement.count(array.size)
            made = memory.wrap(array, Residence.DEVICE)
            made.borrowed = False
        else:
            made = memory.map(array, Residence.PINNED, host)
        placement.allocation, placement.owns = made, True
        return made


def follow_resize(storage: Any) -> None:
    if placement := placement_of(storage):
        if placement.allocation:
            allocation_of(storage)
        elif placement.on_device:
            placement.count(storage.nbytes())


def lend(storage: Any) -> None:
    """To a library that may outlast the tensor: the allocation takes over the bytes. As after
    `numpy()`, the storage can no longer be resized."""
    allocation, placement = allocation_of(storage), getattr(storage, _ATTRIBUTE)
    with _first_use, as_on_host():
        if placement.owns and allocation.size:
            keeper = allocation.keeper
            keeper.base.owner = torch.from_numpy(keeper).untyped_storage()
            storage._swap_data_ptr_(keeper.base.owner)
            placement.owns = False


def device_address(storage: Any) -> int:
    """Any kernel may then use the whole storage."""
    if not (host := host_address(storage)):
        return 0
    allocation = allocation_of(storage)
    allocation.exposed = True
    return int(allocation.address + host - allocation.host)


def _layout(tensor: Any, storage: Any, allocation: Allocation) -> tuple[int, list[int]]:
    """Its offset in the allocation and its strides, in bytes."""
    size = tensor.itemsize
    offset = host_address(storage) - allocation.host + tensor.storage_offset() * size
    return offset if tensor.numel() else 0, [stride * size for stride in tensor.stride()]


def device_view(tensor: Any) -> tuple[NDArray[Any], Allocation] | None:
    """The tensor as a kernel's argument. None if it is not on the device."""
    with as_on_host():
        return _view(tensor, numpy_type(tensor)) if is_on_device(tensor) else None


def view_of_bytes(tensor: Any) -> tuple[NDArray[Any], Allocation] | None:
    """With elements of no type. None for pageable memory."""
    with as_on_host():
        return _view(tensor, f"V{tensor.itemsize}") if placement_of(storage_of(tensor)) else None


def has_plain_layout(tensor: Any) -> bool:
    """Whether its strides say where its elements are."""
    with as_on_host():
        is_wrapper = (
            torch._C._functorch.is_functorch_wrapped_tensor(tensor)
            or torch._C._functorch.is_legacy_batchedtensor(tensor)
            or torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python)
        )
        return tensor.layout is torch.strided and not (is_wrapper or tensor.is_nested)


def _view(tensor: Any, dtype: Any) -> tuple[NDArray[Any], Allocation]:
    storage = storage_of(tensor)
    allocation = allocation_of(storage)
    whole = np.asarray(_Bytes(allocation.host, allocation.size, storage))
    offset, strides = _layout(tensor, storage, allocation)
    return np.ndarray(tensor.shape, dtype, whole, offset, strides), allocation


def mark_unwritten(tensor: Any) -> None:
    """For a new tensor, whose storage is its own."""
    with as_on_host():
        if not (has_plain_layout(tensor) and tensor.numel()):
            return
        allocation = allocation_of(storage_of(tensor))
        fill_unwritten(allocation.storage, tensor.itemsize)
    allocation.undefined = unwritten_marks(allocation.size)


def _marked(storage: Any) -> Allocation | None:
    placement = placement_of(storage)
    if placement is None or placement.allocation is None or placement.allocation.undefined is None:
        return None
    allocation = allocation_of(storage)
    return None if allocation.undefined is None else allocation


def mark_storage_written(storage: Any) -> None:
    if (allocation := _marked(storage)) and allocation.undefined is not None:
        start = host_address(storage) - allocation.host
        allocation.undefined[start : start + storage.nbytes()] = 0


def _marks_of(tensor: Any, allocation: Allocation) -> NDArray[np.uint8]:
    """In its shape, with a last axis for the bytes."""
    with as_on_host():
        offset, strides = _layout(tensor, storage_of(tensor), allocation)
        shape = *tensor.shape, tensor.itemsize
    return np.ndarray(shape, np.uint8, allocation.undefined, offset, (*strides, 1))


def mark_written(tensor: Any) -> None:
    storage = storage_of(tensor)
    if not (allocation := _marked(storage)):
        return
    if has_plain_layout(tensor):
        _marks_of(tensor, allocation)[...] = 0
    else:
        mark_storage_written(storage)


def mark_as_copy(tensor: Any, source: Any) -> None:
    """Its elements are as written as the source's, which are reshaped or broadcast to it."""
    original = _marked(storage_of(source)) if isinstance(source, torch.Tensor) else None
    if not (original and is_on_device(tensor) and all(map(has_plain_layout, (tensor, source)))):
        return mark_written(tensor)
    if not (marks := _marks_of(source, original)).any():
        return mark_written(tensor)
    unwritten, allocation = marks.any(axis=-1), allocation_of(storage_of(tensor))
    if allocation.undefined is None:
        allocation.undefined = np.zeros(allocation.size, np.uint8)
    own = _marks_of(tensor, allocation)
    shape = own.shape[:-1] if unwritten.size == math.prod(own.shape[:-1]) else unwritten.shape
    own[...] = unwritten.reshape(*shape, 1) * np.uint8(0xFF)


@contextmanager
def growing(storage: Any) -> Iterator[None]:
    """Around a resize: the old bytes keep their marks, and the new ones are unwritten."""
    size, before = storage.nbytes(), _marked(storage)
    kept = before.undefined if before else None
    yield
    follow_resize(storage)
    if holds_device_memory(storage) and storage.nbytes() > size:
        allocation = allocation_of(storage)
        fill_unwritten(allocation.storage[size:])
        allocation.undefined = unwritten_marks(allocation.size)
        allocation.undefined[:size] = 0 if kept is None else kept
