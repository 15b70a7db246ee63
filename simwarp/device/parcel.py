"""Copies of arguments that a launch cannot tell from the originals.

Copying and pickling pack an array's elements and part arrays that overlap. A parcel keeps strides,
overlaps, alignment, read-only flags, and each device array's address and unwritten bytes.
"""

from __future__ import annotations

import ctypes
import io
import operator
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import cloudpickle
import numpy as np
from numpy.typing import NDArray

from simwarp.device.array_arguments import as_array
from simwarp.device.device_array import DeviceArray, share_with_device
from simwarp.device.dlpack import is_torch, to_torch
from simwarp.device.host_memory import host_bytes
from simwarp.device.memory import Memory
from simwarp.engine.address_map import ALIGNED, overlaps, start_of_owner
from simwarp.engine.allocation import Allocation
from simwarp.ir.addresses import leave_free
from simwarp.native.structs import address_of, view_array

Reducer = Callable[[Any], Any]
"""Gives what `__reduce__` would for a value that needs help to travel, and otherwise None."""
_Span = tuple[int, NDArray[np.uint8]]
"""Bytes of the host's, after how far they are from being aligned."""


@attrs.frozen
class _View:
    """An array, apart from its bytes."""

    span: int
    """Which of the parcel's spans or, for a device array, of its allocations."""
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    writable: bool
    kind: type
    on_device: bool

    def of(self, storage: NDArray[np.uint8]) -> NDArray[Any]:
        array = np.ndarray(self.shape, self.dtype, storage, self.offset, self.strides)
        array.flags.writeable = self.writable
        return array


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, travels: bool, reduce: Reducer | None) -> None:
        super().__init__(file)
        self.travels, self.reduce = travels, reduce
        self.arrays: dict[int, tuple[int, Any]] = {}
        self.integers: list[int] = []
        self.kept: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        helped = (self.reduce and self.reduce(value)) or _reduce_ctypes(value)
        return helped or super().reducer_override(value)

    def persistent_id(self, value: Any) -> int | None:
        if type(value) is int or isinstance(value, np.int64 | np.uint64):
            self.integers.append(int(value) % (1 << 64))
        elif type(value) in (bytes, bytearray) and self.travels:
            self.integers += _words((0, np.frombuffer(value, np.uint8))).tolist()
        elif _is_array(value):
            return self.arrays.setdefault(id(value), (len(self.arrays), value))[0]
        elif callable(value) and not self.travels:
            self.kept.append(value)
            return -len(self.kept)
        return None


def _reduce_ctypes(value: Any) -> Any:
    """Pickle refuses a structure that has a pointer, and any of their classes by value."""
    records = ctypes.Structure, ctypes.Union
    if isinstance(value, (*records, ctypes.Array)):
        return _from_bytes, (type(value), bytes(value))
    if not isinstance(value, type) or value in (*records, ctypes.Array):
        return None
    members = vars(value)
    if issubclass(value, ctypes.Array):
        return operator.mul, (members["_type_"], members["_length_"])
    if issubclass(value, ctypes._Pointer):
        return getattr, (ctypes, "c_void_p")  # what it points to is not on this host
    if issubclass(value, records):
        layout = {key: members[key] for key in ("_pack_", "_align_", "_fields_") if key in members}
        return _record_class, (value.__name__, value.__bases__, layout)
    return None


def _record_class(name: str, bases: tuple[Any, ...], layout: dict[str, Any]) -> Any:
    return type(bases[0])(name, bases, layout)


def _from_bytes(kind: Any, data: bytes) -> Any:
    return kind.from_buffer_copy(data)


def _is_array(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.void):
        return not value.dtype.hasobject and not hasattr(value, "mask")
    return isinstance(value, DeviceArray) or (is_torch(value) and not value.is_neg())


@attrs.frozen(eq=False)
class Parcel:
    _data: bytes
    _views: list[_View]
    _spans: list[_Span]
    _allocations: list[Allocation]
    _kept: list[Any]

    @staticmethod
    def of(value: Any, leaving: Memory | None = None, reduce: Reducer | None = None) -> Parcel:
        """A parcel that is `leaving` a device can be pickled, and holds all of that device's memory
        that the value points to. Any other shares its functions, and its bytes until it is opened.
        """
        packer = _Packer(file := io.BytesIO(), leaving is not None, reduce)
        packer.dump(value)
        values = [each for _, each in packer.arrays.values()]
        arrays = [as_array(each) or (np.asarray(each), None) for each in values]
        views, spans, allocations = dict[int, _View](), list[_Span](), list[Allocation]()
        for overlap in overlaps(arrays):
            owner, low = overlap.allocation, overlap.low
            if owner is None:
                number = len(spans)
                storage = view_array(np.uint8, low, overlap.end - low)
                skew = (low - start_of_owner(arrays[min(overlap.members)][0])) % ALIGNED
                spans.append((skew, storage if leaving is None else storage.copy()))
                low -= skew
            else:
                number, low = len(allocations), owner.host
                allocations.append(owner)
            for place in overlap.members:
                array, kind = arrays[place][0], type(values[place])
                offset = address_of(array) - low if array.size else 0
                layout = array.shape, array.strides, array.dtype, array.flags.writeable
                views[place] = _View(number, offset, *layout, kind, owner is not None)
        if leaving is not None:
            roots = [np.array(packer.integers, np.uint64), *map(_words, spans)]
            reached = _pointed_to(leaving, roots, [leaving.own(each) for each in allocations])
            allocations = [
                attrs.evolve(each, keeper=each.storage.copy(), memory=None) for each in reached
            ]
        # The originals keep the spans alive. Functions are numbered from the end.
        kept = [values, *reversed(packer.kept)] if leaving is None else []
        return Parcel(file.getvalue(), [views[n] for n in sorted(views)], spans, allocations, kept)

    def open(self, memory: Memory) -> Any:
        """The value, with fresh host arrays, and with device arrays in this memory."""
        spans = [np.empty(skew + span.size, np.uint8) for skew, span in self._spans]
        for fresh, (skew, span) in zip(spans, self._spans):
            fresh[skew:] = span
        allocations = [memory.own(a) if a.memory else _arrive(a, memory) for a in self._allocations]
        arrays = [_rebuilt(view, spans, allocations) for view in self._views]
        unpickler = _Unpacker(io.BytesIO(self._data))
        unpickler.shared = [*arrays, *self._kept]
        return unpickler.load()


def _arrive(allocation: Allocation, memory: Memory) -> Allocation:
    """Two parcels may hold the same one."""
    leave_free(allocation.address)
    known = memory.copy_at(allocation.address)
    return known or memory.adopt(attrs.evolve(allocation, host=address_of(allocation.keeper)))


class _Unpacker(pickle.Unpickler):
    shared: list[Any]

    def persistent_load(self, place: int) -> Any:
        return self.shared[place]


def _rebuilt(view: _View, spans: list[NDArray[np.uint8]], allocations: list[Allocation]) -> Any:
    allocation = allocations[view.span] if view.on_device else None
    storage = host_bytes(allocation) if allocation else spans[view.span]
    array = view.of(storage)
    if issubclass(view.kind, DeviceArray):
        return view.kind(array, allocation) if allocation else share_with_device(array)
    if issubclass(view.kind, np.ndarray):
        return array.view(view.kind)
    if issubclass(view.kind, np.void):
        return array[()]
    return to_torch(array, storage, view.offset, allocation)


def _words(span: _Span) -> NDArray[np.uint64]:
    skew, storage = span
    aligned = storage[-skew % 8 :]
    return aligned[: aligned.size & -8].view(np.uint64)


def _pointed_to(
    memory: Memory, roots: list[NDArray[np.uint64]], allocations: list[Allocation]
) -> Iterator[Allocation]:
    """These, then whatever any word of theirs or of the roots is an address in, and so on."""
    yield from allocations
    pending, seen = list(allocations), set(allocations)
    while roots or pending:
        words = roots.pop() if roots else _words((0, pending.pop().storage))
        for allocation in memory.addressed_by(words):
            if allocation not in seen:
                seen.add(allocation)
                pending.append(allocation)
                yield allocation
