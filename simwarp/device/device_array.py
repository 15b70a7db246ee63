"""Arrays in a device's memory. Their copies, views and refusals are Numba's."""

from __future__ import annotations

import ctypes
import math
import operator
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simwarp.device.copies import Side, copying
from simwarp.device.dlpack import from_tensor, is_tensor
from simwarp.device.host_memory import allocation_of
from simwarp.device.options import current_device
from simwarp.diagnostics.errors import LaunchError, explaining_shortages
from simwarp.engine.allocation import Allocation, Residence
from simwarp.native.structs import address_of

Order = Literal["C", "F"]


class DeviceArray:
    """An array that stays on the device between launches. Slices of it share its memory."""

    __cuda_ndarray__ = True

    def __init__(self, array: NDArray[Any], allocation: Allocation, stream: Any = 0) -> None:
        self._array = array
        self._allocation = allocation
        self.stream = stream

    @property
    def shape(self) -> tuple[int, ...]:
        """The size along each axis."""
        return self._array.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes between neighbouring elements along each axis."""
        return self._array.strides

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._array.dtype

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._array.size

    @property
    def nbytes(self) -> int:
        """The size of all the elements, in bytes."""
        return self._array.nbytes

    @property
    def alloc_size(self) -> int:
        """The bytes from the lowest element to the highest."""
        return _span(self.shape, self.strides, self.dtype)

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

    @property
    def gpu_data(self) -> DeviceArray:
        """The bytes, from the first element on."""
        start = self._offset()
        return _viewed(self._allocation.keeper[start : start + self.alloc_size], self._allocation)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "shape": self.shape,
            "strides": None if self.is_c_contiguous() else self.strides,
            "data": (self._allocation.address + self._offset() if self.size else 0, False),
            "typestr": self.dtype.str,
            "stream": int(self.stream or 0) or None,
            "version": 3,
        }

    @property
    def _numba_type_(self) -> Any:
        """For `numba.typeof`."""
        import numba

        return numba.typeof(self._array[()] if isinstance(self, DeviceRecord) else self._array)

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Arrives packed, on the current device. What was not written stays so."""
        return _unpickled, (self._array.copy(order="K"), self._undefined())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array cannot be read from the host without a copy")
        return np.asarray(self.copy_to_host(), dtype)

    def getitem(self, key: Any, stream: Any = 0) -> Any:
        """A number is copied to the host. Anything else is a view, a record too."""
        part = self._part(key, stream)
        return part if part.ndim or part.dtype.names else part.copy_to_host()[()]

    def setitem(self, key: Any, value: Any, stream: Any = 0) -> None:
        part = self._part(key, stream)
        source = reachable(value)
        if source is None:  # a number wraps, as in a kernel
            value = np.asarray(value, part.dtype if part.dtype.names else None)
        else:
            value = source
        if value.ndim > part.ndim:
            raise ValueError(f"Can't assign {value.ndim}-D array to {part.ndim}-D self")
        with copying(part.stream, not part.stream, _side(value), _side(part)):
            part._assign(value)

    __getitem__, __setitem__ = getitem, setitem

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: Any = 0) -> NDArray[Any]:
        """The elements, in a new NumPy array or in `ary`."""
        if any(step < 0 for step in self.strides):
            raise NotImplementedError(
                f"D->H copy not implemented for negative strides: {self.strides}"
            )
        if ary is not None:
            _require_alike(self._array, ary, same_layout=ary.flags.forc)
        stream = stream or self.stream
        # Only a copy into page-locked memory returns before it is complete.
        with copying(stream, not stream or allocation_of(ary) is None, _side(self), (ary, None)):
            if ary is None:
                with explaining_shortages():
                    return self._array.copy(order="K")
            ary[...] = self._array.reshape(ary.shape)
        return ary

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        """Fills this array from a host or device array of the same shape and type."""
        on_device = reachable(ary)
        source = np.asarray(ary) if on_device is None else on_device._array
        if not source.size:
            return
        core, source_core = array_core(self._array), array_core(source)
        if not core.flags.forc or not (on_device is None or source_core.flags.forc):
            raise ValueError(
                "Array contains non-contiguous buffer and cannot be transferred as a single "
                "memory region: assign to a slice of the device array instead"
            )
        if core.size == self.size and on_device is None:
            source_core = source
        _require_alike(core, source_core, same_layout=on_device is not None)
        source_core, stream = source_core.reshape(core.shape), stream or self.stream
        value = source_core if on_device is None else on_device._viewing(source_core)
        # With no stream, only a copy within the device's own memory returns before it is complete.
        is_within = on_device is not None and all(
            each._allocation.residence is Residence.DEVICE for each in (self, on_device)
        )
        with copying(stream, not stream and not is_within, _side(value, core), _side(self)):
            self._viewing(core)._assign(value)

    def bind(self, stream: Any = 0) -> DeviceArray:
        return _viewed(self._array, self._allocation, stream)

    def view(self, dtype: DTypeLike) -> DeviceArray:
        """The same memory, read as elements of another type."""
        if np.dtype(dtype).itemsize != self.dtype.itemsize and not self.is_c_contiguous():
            raise ValueError(
                "To change to a dtype of a different size, the array must be C-contiguous"
            )
        return self._viewing(self._array.view(dtype))

    def squeeze(self, axis: int | None = None, stream: Any = 0) -> DeviceArray:
        return self._viewing(self._array.squeeze(axis), stream)

    def reshape(self, *shape: Any, order: Literal["C", "F", "A"] = "C") -> DeviceArray:
        """Lays the new shape over the same bytes, whichever order they were in."""
        shape = tuple(shape[0]) if len(shape) == 1 and np.iterable(shape[0]) else shape
        if shape == self.shape:
            return self.bind()
        if not self._array.flags.forc:
            raise NotImplementedError("reshaping this device array would need a copy")
        if order == "A":
            order = "F" if self.is_f_contiguous() else "C"
        return _viewed(self._array.ravel("K").reshape(shape, order=order), self._allocation)

    def ravel(self, order: Literal["C", "F", "A"] = "C", stream: Any = 0) -> DeviceArray:
        """A one-dimensional view of a contiguous array."""
        flags = self._array.flags
        packed = {"C": flags.c_contiguous, "F": flags.f_contiguous, "A": flags.forc}
        if order not in packed:
            raise ValueError("order not C|F|A")
        if not packed[order]:
            raise NotImplementedError("ravel on non-contiguous array")
        return self._viewing(self._array.ravel("K"), stream)

    def transpose(self, axes: tuple[int, ...] | None = None) -> DeviceArray:
        """A transposed copy of a matrix, in C order."""
        if axes and tuple(axes) == tuple(range(self.ndim)):
            return self
        if self.ndim != 2:
            raise NotImplementedError("transposing a non-2D DeviceNDArray isn't supported")
        if axes is not None and set(axes) != {0, 1}:
            raise ValueError(f"invalid axes list {axes!r}")
        result = device_array(self.shape[::-1], self.dtype, stream=self.stream)
        with copying(self.stream, False, _side(self), _side(result)):
            result._assign(self._viewing(self._array.T))
        return result

    @property
    def T(self) -> DeviceArray:
        """The same as `transpose()`."""
        return self.transpose()

    def split(self, section: int, stream: Any = 0) -> Iterator[DeviceArray]:
        """Views of at most `section` elements each."""
        if self.ndim != 1:
            raise ValueError("only support 1d array")
        if not self.is_c_contiguous():
            raise ValueError("only support unit stride")
        for start in range(0, len(self), section):
            yield self._part(slice(start, start + section), stream)

    def _part(self, key: Any, stream: Any) -> DeviceArray:
        key = tuple(
            part if isinstance(part, slice) or part is ... or part is None else operator.index(part)
            for part in (key if isinstance(key, tuple) else (key,))
        )
        return self._viewing(self._array[key if ... in key else (*key, ...)], stream)

    def _viewing(self, array: NDArray[Any], stream: Any = 0) -> DeviceArray:
        return _viewed(array, self._allocation, stream or self.stream)

    def _offset(self) -> int:
        return address_of(self._array) - self._allocation.host if self.size else 0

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
        allocation = self._allocation
        is_watched = allocation.residence is Residence.DEVICE
        if is_watched and copied is not None and allocation.undefined is None and copied.any():
            allocation.undefined = np.zeros(allocation.size, np.uint8)
        marks = self._undefined()
        if marks is None:
            return
        if copied is None:
            marks[...] = 0
        elif value.dtype == self.dtype:
            marks[...] = copied
        else:
            marks[...] = copied.max(axis=-1, keepdims=True)


class DeviceRecord(DeviceArray):
    """One record on the device, which is indexed by the names of its fields."""

    def _part(self, key: Any, stream: Any) -> DeviceArray:
        if not isinstance(key, str):
            return super()._part(key, stream)
        if key not in (self.dtype.names or ()):
            raise KeyError(key)
        return self._viewing(self._array[key], stream)


def _side(value: Any, like: NDArray[Any] | None = None) -> Side:
    """The host first rearranges an array of its own that is not packed, or not `like` the other."""
    if isinstance(value, DeviceArray):
        return value._array, value._allocation
    is_alike = like is None or value.flags.c_contiguous == like.flags.c_contiguous
    return value if value.flags.forc and is_alike else None, None


def _viewed(array: NDArray[Any], allocation: Allocation, stream: Any = 0) -> DeviceArray:
    kind = DeviceRecord if array.dtype.names and not array.ndim else DeviceArray
    return kind(array, allocation, stream)


class HostVisibleArray(np.ndarray[Any, np.dtype[Any]]):
    """Memory that both the host and the device use. A copy of it is the host's alone."""

    stream: Any = 0

    @property
    def __cuda_ndarray__(self) -> bool:
        return allocation_of(self) is not None

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self.__cuda_ndarray__:
            raise AttributeError("a copy of a managed or mapped array is not on the device")
        return self._on_device().__cuda_array_interface__

    def _on_device(self) -> DeviceArray:
        found = reachable(self)
        return share_with_device(np.asarray(self)) if found is None else found

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: Any = 0) -> NDArray[Any]:
        return self._on_device().copy_to_host(ary, stream)

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        self._on_device().copy_to_device(ary, stream)


def array_core(array: NDArray[Any]) -> NDArray[Any]:
    """Without the repeats along axes that are broadcast."""
    if not array.size:
        return array
    return array[(*(slice(None) if step else 0 for step in array.strides), ...)]


def _require_alike(device: NDArray[Any], other: NDArray[Any], same_layout: bool) -> None:
    if device.dtype != other.dtype:
        raise TypeError(f"incompatible dtype: {device.dtype} vs. {other.dtype}")
    if device.squeeze().shape != other.squeeze().shape:
        raise ValueError(f"incompatible shape: {device.shape} vs. {other.shape}")
    if same_layout and device.size and device.squeeze().strides != other.squeeze().strides:
        raise ValueError(f"incompatible strides: {device.strides} vs. {other.strides}")


def _span(shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: np.dtype[Any]) -> int:
    if not strides or not all(shape):
        return math.prod(shape) * dtype.itemsize
    return dtype.itemsize + sum((extent - 1) * abs(step) for extent, step in zip(shape, strides))


def allocate_array(
    shape: Any,
    dtype: DTypeLike,
    strides: Any,
    order: Order,
    stream: Any = 0,
    residence: Residence = Residence.DEVICE,
    unwritten: bool = True,
) -> DeviceArray:
    dtype = np.dtype(dtype)
    if dtype.hasobject:
        raise TypeError("a device array cannot hold Python objects")
    if order not in ("C", "F"):
        raise ValueError("must be either C/F order")
    shape = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    strides = (strides,) if isinstance(strides, int) else tuple(strides or ()) or None
    size, memory = _span(shape, strides, dtype), current_device().memory
    if unwritten:
        allocation = memory.allocate_unwritten(size, dtype.itemsize, residence)
    else:
        allocation = memory.allocate(size, residence)
    array = np.ndarray(shape, dtype, allocation.keeper, 0, strides, order)
    return _viewed(array, allocation, stream)


def device_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: tuple[int, ...] | None = None,
    order: Order = "C",
    stream: Any = 0,
) -> DeviceArray:
    """Allocates a device array. Using an element before it is written is a finding."""
    return allocate_array(shape, dtype, strides, order, stream)


def order_like(array: Any) -> Order:
    """The order for a packed array that is laid out like this one."""
    steps = [abs(step) for extent, step in zip(array.shape, array.strides) if extent > 1]
    return "F" if len(steps) > 1 and 0 < steps[0] < steps[-1] else "C"


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    """Copies a host array to the device. Memory that the device can reach is not copied."""
    if to is not None:
        if copy:
            to.copy_to_device(obj, stream)
        return to
    if (found := reachable(obj)) is not None:
        return obj if isinstance(obj, HostVisibleArray) else found
    host = from_tensor(obj) if is_tensor(obj) else np.asarray(obj)
    core = array_core(host)
    strides = host.strides if core.size < host.size and core.flags.forc else None
    layout = host.shape, host.dtype.newbyteorder("="), strides, order_like(host)
    array = allocate_array(*layout, stream, unwritten=not copy)
    if copy:
        with copying(stream, not stream, _side(host, array._array), _side(array)):
            array._array[...] = host
    return array


def _unpickled(host: NDArray[Any], marks: NDArray[np.uint8] | None) -> DeviceArray:
    array: DeviceArray = to_device(host)
    if marks is not None:
        array._allocation.undefined = np.zeros(array._allocation.size, np.uint8)
        fresh = array._undefined()
        assert fresh is not None
        fresh[...] = marks
    return array


def share_with_device(host: NDArray[Any], residence: Residence = Residence.HOST) -> DeviceArray:
    """A device array on the very memory of a host array."""
    low, high = np.lib.array_utils.byte_bounds(host)
    lowest = host[tuple(slice(None, None, -1 if step < 0 else 1) for step in host.strides) + (...,)]
    first = np.lib.stride_tricks.as_strided(lowest, (min(host.size, 1),), (host.itemsize,))
    storage = np.lib.stride_tricks.as_strided(first.view(np.uint8), (high - low,), (1,))
    return _viewed(host, current_device().memory.wrap(storage, residence))


def from_cuda_array_interface(
    desc: dict[str, Any], owner: Any = None, sync: bool = True
) -> DeviceArray:
    """A view of the device's memory, from its simulated address."""
    if desc.get("mask") is not None:
        raise NotImplementedError("Masked arrays are not supported")
    shape, dtype, address = tuple(desc["shape"]), np.dtype(desc["typestr"]), desc["data"][0]
    if not all(shape):
        return device_array(shape, dtype)
    device = current_device()
    allocation = device.memory.find(address)
    if allocation is None:
        raise LaunchError(f"{address:#x} is no address in the simulated device's memory")
    stream: Any = device.timeline.named(desc["stream"]) if desc.get("stream") else 0
    if stream and sync:
        stream.synchronize()
    offset = address - allocation.address
    array = np.ndarray(shape, dtype, allocation.keeper, offset, desc.get("strides"))
    return _viewed(array, allocation, stream)


def reachable(value: Any) -> DeviceArray | None:
    """The value as a device array on the same memory, unless it is the host's alone."""
    if isinstance(value, DeviceArray):
        return value
    if isinstance(value, HostVisibleArray):
        allocation = allocation_of(value)
        return _viewed(np.asarray(value), allocation, value.stream) if allocation else None
    if is_tensor(value):
        return share_with_device(from_tensor(value)) if getattr(value, "is_cuda", False) else None
    interface = getattr(value, "__cuda_array_interface__", None)
    return from_cuda_array_interface(interface) if isinstance(interface, dict) else None
