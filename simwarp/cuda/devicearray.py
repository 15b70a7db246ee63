"""Arrays that the device can reach, beyond `to_device` and `device_array`."""

from __future__ import annotations

import abc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simwarp.device.array_arguments import as_array
from simwarp.device.device_array import (
    DeviceArray,
    HostVisibleArray,
    Order,
    allocate_array,
    array_core,
    device_array,
    reachable,
    share_with_device,
    to_device,
)
from simwarp.device.device_array import DeviceRecord as DeviceRecord
from simwarp.device.dlpack import from_tensor, is_tensor
from simwarp.device.host_memory import host_bytes
from simwarp.device.options import current_device
from simwarp.engine.allocation import Residence


class ManagedNDArray(HostVisibleArray):
    pass


class MappedNDArray(HostVisibleArray):
    pass


class DeviceNDArrayBase(abc.ABC):  # noqa: B024
    """For `isinstance`."""


class DeviceNDArray(abc.ABC):  # noqa: B024
    """Numba's constructor: a new device array, or a view of another's `gpu_data`."""

    def __new__(
        cls, shape: Any, strides: Any, dtype: DTypeLike, stream: Any = 0, gpu_data: Any = None
    ) -> Any:
        if gpu_data is None:
            return device_array(shape, dtype, strides, stream=stream)
        return gpu_data._viewing(np.ndarray(shape, dtype, gpu_data._array, 0, strides), stream)


DeviceNDArray.register(DeviceArray)
DeviceNDArrayBase.register(DeviceArray)
DeviceNDArrayBase.register(HostVisibleArray)


def is_cuda_ndarray(obj: Any) -> bool:
    return getattr(obj, "__cuda_ndarray__", False) is True


def require_cuda_ndarray(obj: Any) -> None:
    if not is_cuda_ndarray(obj):
        raise ValueError("require an cuda ndarray object")


def is_cuda_array(obj: Any) -> bool:
    """Whether the object is in device memory. A DLPack tensor counts as such."""
    return is_cuda_ndarray(obj) or is_tensor(obj) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceArray:
    """A device array on the same memory. With `sync`, the host waits for the array's stream."""
    if sync and isinstance(obj, DeviceArray | HostVisibleArray) and obj.stream:
        current_device().timeline.stream_for(obj.stream).synchronize()
    found = share_with_device(from_tensor(obj)) if is_tensor(obj) else reachable(obj)
    if found is None:
        raise TypeError(f"a {type(obj).__name__} is not on the device: use cuda.to_device")
    return found


def auto_device(
    obj: Any, stream: Any = 0, copy: bool = True, user_explicit: bool = False
) -> tuple[DeviceArray, bool]:
    """The object on the device, and whether it had to be copied there."""
    if is_cuda_array(obj):
        return as_cuda_array(obj, sync=False), False
    return to_device(obj, stream, copy), True


def _elements(ary: Any) -> NDArray[Any]:
    found = as_array(ary)
    return np.asarray(ary) if found is None else found[0]


def _layout_like(ary: Any) -> tuple[Any, Any, Any, Order]:
    """Packed, with the axes in the same order in memory."""
    like = _elements(ary)
    if like.flags.forc:
        return like.shape, like.dtype, None, "C" if like.flags.c_contiguous else "F"
    strides, step = [0] * like.ndim, like.itemsize
    for axis in sorted(range(like.ndim), key=like.strides.__getitem__):
        strides[axis], step = step, step * like.shape[axis]
    return like.shape, like.dtype, tuple(strides), "C"


def device_array_like(ary: Any, stream: Any = 0) -> DeviceArray:
    return device_array(*_layout_like(ary), stream)


def from_array_like(ary: Any, stream: Any = 0, gpu_data: Any = None) -> Any:
    """With the very strides of `ary`."""
    return DeviceNDArray(ary.shape, ary.strides, ary.dtype, stream, gpu_data)


from_record_like = from_array_like


def is_contiguous(ary: Any) -> bool:
    """In C order, apart from axes that are broadcast."""
    return array_core(_elements(ary)).flags.c_contiguous


def _for_host(kind: Any, residence: Residence, layout: tuple[Any, ...], stream: Any = 0) -> Any:
    shape, dtype, strides, order = layout
    fresh = allocate_array(shape, dtype, strides, order, residence=residence)
    array = kind(fresh.shape, fresh.dtype, host_bytes(fresh._allocation), 0, fresh.strides)
    current_device().hazards.compare_at_waits(fresh._allocation)
    if stream:
        array.stream = stream
    return array


def pinned_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: tuple[int, ...] | None = None,
    order: Order = "C",
) -> Any:
    """Allocates an array in page-locked host memory, for asynchronous copies."""
    return _for_host(np.ndarray, Residence.PINNED, (shape, dtype, strides, order))


def pinned_array_like(ary: Any) -> Any:
    return pinned_array(*_layout_like(ary))


def managed_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: tuple[int, ...] | None = None,
    order: Order = "C",
    stream: Any = 0,
    attach_global: bool = True,
) -> Any:
    """Allocates an array in managed memory, which both the host and kernels can use."""
    return _for_host(ManagedNDArray, Residence.MANAGED, (shape, dtype, strides, order), stream)


def mapped_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: tuple[int, ...] | None = None,
    order: Order = "C",
    stream: Any = 0,
    portable: bool = False,
    wc: bool = False,
) -> Any:
    """Allocates an array in page-locked host memory that kernels can use directly."""
    return _for_host(MappedNDArray, Residence.PINNED, (shape, dtype, strides, order), stream)


def mapped_array_like(ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False) -> Any:
    return mapped_array(*_layout_like(ary), stream)


@contextmanager
def pinned(*arylist: NDArray[Any]) -> Iterator[None]:
    """Page-locks host arrays inside a `with` block. Here that changes nothing."""
    yield


@contextmanager
def mapped(*arylist: NDArray[Any], stream: Any = 0) -> Iterator[DeviceArray | list[DeviceArray]]:
    """Device arrays on the memory of host arrays."""
    arrays = [share_with_device(host, Residence.PINNED).bind(stream) for host in arylist]
    yield arrays[0] if len(arrays) == 1 else arrays
