"""Arrays that the device can reach, beyond `to_device` and `device_array`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simwarp.device.device_array import (
    DeviceArray,
    Order,
    as_array,
    device_array,
    order_like,
    share_with_device,
    to_device,
)

DeviceNDArray = DeviceNDArrayBase = DeviceArray


class ManagedNDArray(np.ndarray[Any, np.dtype[Any]]):
    """Memory that both the host and the device use."""

    __cuda_ndarray__ = True

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: Any = 0) -> NDArray[Any]:
        return as_cuda_array(self).copy_to_host(ary)

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        as_cuda_array(self).copy_to_device(ary)


MappedNDArray = ManagedNDArray


def is_cuda_ndarray(obj: Any) -> bool:
    return getattr(obj, "__cuda_ndarray__", False) is True


def is_cuda_array(obj: Any) -> bool:
    """A device array, or a DLPack tensor, which stands in for one that is on a GPU."""
    return is_cuda_ndarray(obj) or (hasattr(obj, "__dlpack__") and not isinstance(obj, np.ndarray))


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceArray:
    """A device array on the same memory as a CPU tensor."""
    if isinstance(obj, DeviceArray):
        return obj
    found = as_array(obj) if is_cuda_array(obj) else None
    if found is None:
        raise TypeError(f"a {type(obj).__name__} is not on the device: use cuda.to_device")
    return share_with_device(np.asarray(found[0]))


def auto_device(obj: Any, stream: Any = 0, copy: bool = True) -> tuple[DeviceArray, bool]:
    """The object on the device, and whether it had to be copied there."""
    if is_cuda_array(obj):
        return as_cuda_array(obj), False
    return to_device(obj, stream, copy), True


def device_array_like(ary: Any, stream: Any = 0) -> DeviceArray:
    like = as_cuda_array(ary) if is_cuda_array(ary) else np.asarray(ary)
    return device_array(like.shape, like.dtype, order=order_like(like), stream=stream)


from_array_like = device_array_like


def pinned_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: tuple[int, ...] | None = None,
    order: Order = "C",
) -> NDArray[Any]:
    return device_array(shape, dtype, strides, order)._array


def pinned_array_like(ary: Any) -> NDArray[Any]:
    return device_array_like(ary)._array


def managed_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: tuple[int, ...] | None = None,
    order: Order = "C",
    stream: Any = 0,
    attach_global: bool = True,
) -> ManagedNDArray:
    return pinned_array(shape, dtype, strides, order).view(ManagedNDArray)


def mapped_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: tuple[int, ...] | None = None,
    order: Order = "C",
    stream: Any = 0,
    portable: bool = False,
    wc: bool = False,
) -> ManagedNDArray:
    return managed_array(shape, dtype, strides, order)


def mapped_array_like(
    ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False
) -> ManagedNDArray:
    return pinned_array_like(ary).view(ManagedNDArray)


@contextmanager
def pinned(*arylist: NDArray[Any]) -> Iterator[None]:
    yield


@contextmanager
def mapped(*arylist: NDArray[Any], stream: Any = 0) -> Iterator[DeviceArray | list[DeviceArray]]:
    """Device arrays on the memory of host arrays."""
    arrays = list(map(share_with_device, arylist))
    yield arrays[0] if len(arrays) == 1 else arrays


def In(value: Any) -> Any:
    """An argument whose changes do not come back to the host."""
    return auto_device(value)[0]


def InOut(value: Any) -> Any:
    """An argument that is copied both ways, as every host array is."""
    return value


Out = InOut
