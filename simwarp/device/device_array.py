"""Arrays in device memory, and what else counts as an array argument."""

from __future__ import annotations

import ctypes
import operator
import sys
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from simwarp.device.options import current_device
from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.allocation import Allocation, Residence

Order = Literal["C", "F"]


def _pointer(array: NDArray[Any]) -> int:
    return int(array.__array_interface__["data"][0])


class DeviceArray:
    """An array that stays on the device between launches. Slices of it share its memory."""

    __cuda_ndarray__ = True

    def __init__(self, array: NDArray[Any], allocation: Allocation, stream: Any = 0) -> None:
        self._array = array
        self._allocation = allocation
        self.stream = stream

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def strides(self) -> tuple[int, ...]:
        return self._array.strides

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._array.dtype

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        return self._array.size

    @property
    def nbytes(self) -> int:
        return self._array.nbytes

    alloc_size = nbytes

    @property
    def flags(self) -> dict[str, bool]:
        return {"C_CONTIGUOUS": self.is_c_contiguous(), "F_CONTIGUOUS": self.is_f_contiguous()}

    def is_c_contiguous(self) -> bool:
        return self._array.flags.c_contiguous

    def is_f_contiguous(self) -> bool:
        return self._array.flags.f_contiguous

    @property
    def address(self) -> int:
        """The simulated address of the first element, which any later kernel may use."""
        self._allocation.exposed = True
        return self._allocation.address + self._offset()

    @property
    def device_ctypes_pointer(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.address)

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Arrives packed, on the current device. What was not written stays so."""
        return _unpickled, (self.copy_to_host(), self._undefined())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array cannot be read from the host without a copy")
        return np.asarray(self.copy_to_host(), dtype)

    def __getitem__(self, key: Any) -> Any:
        part = self._array[_basic(key)]
        return self._viewing(part) if isinstance(part, np.ndarray) else part.copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        key = _basic(key)
        whole = key if any(part is ... for part in key) else (*key, ...)
        self._viewing(self._array[whole])._assign(value)

    def getitem(self, key: Any, stream: Any = 0) -> Any:
        return self[key]

    def setitem(self, key: Any, value: Any, stream: Any = 0) -> None:
        self[key] = value

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: Any = 0) -> NDArray[Any]:
        """The elements, in a new NumPy array or in `ary`."""
        if ary is None:
            return self._array.copy(order="K")
        _require_alike(self._array, ary)
        ary[...] = self._array.reshape(ary.shape)
        return ary

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        """Fills this array from a host or device array of the same shape and type."""
        source = ary if isinstance(ary, DeviceArray) else np.asarray(ary)
        _require_alike(self._array, source._array if isinstance(source, DeviceArray) else source)
        self._assign(source.reshape(self.shape))

    def bind(self, stream: Any = 0) -> DeviceArray:
        return DeviceArray(self._array, self._allocation, stream)

    def view(self, dtype: DTypeLike) -> DeviceArray:
        return self._viewing(self._array.view(dtype))

    def squeeze(self, axis: int | None = None, stream: Any = 0) -> DeviceArray:
        return self._viewing(self._array.squeeze(axis))

    def reshape(self, *shape: Any, order: Order = "C") -> DeviceArray:
        reshaped = self._array.reshape(*shape, order=order)
        if self.size and not np.may_share_memory(reshaped, self._array):
            raise NotImplementedError("reshaping this device array would need a copy")
        return self._viewing(reshaped)

    def ravel(self, order: Order = "C", stream: Any = 0) -> DeviceArray:
        return self.reshape(self.size, order=order)

    def transpose(self, axes: tuple[int, ...] | None = None) -> DeviceArray:
        """A transposed copy, in C order, as Numba makes."""
        source = self._viewing(self._array.transpose(axes))
        result = device_array(source.shape, self.dtype, stream=self.stream)
        result._assign(source)
        return result

    @property
    def T(self) -> DeviceArray:
        return self.transpose()

    def split(self, section: int, stream: Any = 0) -> Iterator[DeviceArray]:
        """Views of at most `section` elements each."""
        return (self[start : start + section] for start in range(0, len(self), section))

    def _viewing(self, array: NDArray[Any]) -> DeviceArray:
        return DeviceArray(array, self._allocation, self.stream)

    def _offset(self) -> int:
        return _pointer(self._array) - self._allocation.host if self.size else 0

    def _undefined(self) -> NDArray[np.uint8] | None:
        """The marks of unwritten bytes, shaped as the array with a last axis for the bytes."""
        marks = self._allocation.undefined
        if marks is None or not self.size:
            return None
        shape, strides = (*self.shape, self.dtype.itemsize), (*self.strides, 1)
        return np.ndarray(shape, np.uint8, marks, self._offset(), strides)

    def _assign(self, value: Any) -> None:
        on_device = isinstance(value, DeviceArray)
        self._array[...] = value._array if on_device else value
        copied = value._undefined() if on_device else None
        if copied is not None and self._allocation.undefined is None and copied.any():
            self._allocation.undefined = np.zeros(self._allocation.size, np.uint8)
        marks = self._undefined()
        if marks is None:
            return
        if copied is None:
            marks[...] = 0
        elif value.dtype == self.dtype:
            marks[...] = copied
        else:
            marks[...] = copied.max(axis=-1, keepdims=True)


def _basic(key: Any) -> tuple[Any, ...]:
    """The key as integers and slices, so that indexing with it gives a view."""
    return tuple(
        part if isinstance(part, slice) or part is ... or part is None else operator.index(part)
        for part in (key if isinstance(key, tuple) else (key,))
    )


def _require_alike(device: NDArray[Any], other: NDArray[Any]) -> None:
    if device.dtype != other.dtype:
        raise TypeError(f"incompatible dtype: {device.dtype} vs. {other.dtype}")
    if device.squeeze().shape != other.squeeze().shape:
        raise ValueError(f"incompatible shape: {device.shape} vs. {other.shape}")


def _allocate(
    shape: Any,
    dtype: DTypeLike,
    strides: tuple[int, ...] | None,
    order: Order,
    stream: Any,
    unwritten: bool,
) -> DeviceArray:
    dtype = np.dtype(dtype)
    if dtype.hasobject:
        raise TypeError("a device array cannot hold Python objects")
    shape = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    size = int(np.prod(shape, dtype=object)) * dtype.itemsize
    if strides is not None and size:
        size = dtype.itemsize + sum((extent - 1) * step for extent, step in zip(shape, strides))
    memory = current_device().memory
    allocation = (
        memory.allocate_unwritten(size, dtype.itemsize) if unwritten else memory.allocate(size)
    )
    return DeviceArray(
        np.ndarray(shape, dtype, allocation.keeper, 0, strides, order), allocation, stream
    )


def device_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: tuple[int, ...] | None = None,
    order: Order = "C",
    stream: Any = 0,
) -> DeviceArray:
    """An array that nothing has written: using its elements is an `uninitialized` finding."""
    return _allocate(shape, dtype, strides, order, stream, unwritten=True)


def order_like(array: Any) -> Order:
    """The order for a packed array that is laid out like this one."""
    steps = [abs(step) for extent, step in zip(array.shape, array.strides) if extent > 1]
    return "F" if len(steps) > 1 and 0 < steps[0] < steps[-1] else "C"


def to_device(
    obj: ArrayLike | DeviceArray, stream: Any = 0, copy: bool = True, to: DeviceArray | None = None
) -> DeviceArray:
    """A device array with the elements of `obj`. One that is already there is not copied."""
    if to is not None:
        if copy:
            to.copy_to_device(obj)
        return to
    if isinstance(obj, DeviceArray):
        return obj
    found = as_array(obj)
    host = np.asarray(obj) if found is None else found[0]
    if not copy:
        return device_array(host.shape, host.dtype, None, order_like(host), stream)
    array = _allocate(
        host.shape, host.dtype.newbyteorder("="), None, order_like(host), stream, unwritten=False
    )
    array._array[...] = host
    return array


def _unpickled(host: NDArray[Any], marks: NDArray[np.uint8] | None) -> DeviceArray:
    array = to_device(host)
    if marks is not None:
        array._allocation.undefined = np.zeros(array._allocation.size, np.uint8)
        fresh = array._undefined()
        assert fresh is not None
        fresh[...] = marks
    return array


def share_with_device(host: NDArray[Any]) -> DeviceArray:
    """A device array on the very memory of a host array."""
    low, high = np.lib.array_utils.byte_bounds(host)
    lowest = host[tuple(slice(None, None, -1 if step < 0 else 1) for step in host.strides) + (...,)]
    first = np.lib.stride_tricks.as_strided(lowest, (min(host.size, 1),), (host.itemsize,))
    storage = np.lib.stride_tricks.as_strided(first.view(np.uint8), (high - low,), (1,))
    return DeviceArray(host, current_device().memory.wrap(storage, Residence.HOST))


def is_torch(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _from_torch(tensor: Any) -> NDArray[Any]:
    if tensor.is_neg():  # DLPack would drop the sign
        raise ValueError("it is a negated view: pass x.resolve_neg()")
    tensor, name = tensor.detach(), str(tensor.dtype).removeprefix("torch.")
    if not name.startswith(("bfloat16", "float8")):
        return np.from_dlpack(tensor)
    import ml_dtypes

    bits = tensor.view(getattr(sys.modules["torch"], f"int{8 * tensor.itemsize}"))
    array: NDArray[Any] = np.from_dlpack(bits).view(getattr(ml_dtypes, name))
    return array


def to_torch(array: NDArray[Any]) -> Any:
    """A tensor on the same memory."""
    torch = sys.modules["torch"]
    if array.dtype.type.__module__ != "ml_dtypes":
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))


def as_array(value: Any) -> tuple[NDArray[Any], Allocation | None] | None:
    """The memory of an array argument, and its allocation if it is on the device.

    None if the value is no NumPy array, device array or DLPack tensor.
    """
    if isinstance(value, np.ndarray):
        return value, None
    if isinstance(value, DeviceArray):
        return value._array, value._allocation
    if isinstance(value, type) or not hasattr(value, "__dlpack__"):
        return None
    try:
        return _from_torch(value) if is_torch(value) else np.from_dlpack(value), None
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise LaunchError(
            f"a {type(value).__name__} cannot be shared through DLPack ({error}); "
            "it must be on the CPU and have a type that NumPy has"
        ) from None
