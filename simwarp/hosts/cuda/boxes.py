"""The bytes that a copy or a library call names: checked, and then read or written."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, NoReturn

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.device.hazards import Extent
from simwarp.diagnostics.findings import Finding, Kind
from simwarp.engine.allocation import Allocation, Residence
from simwarp.hosts.cuda.allocations import Allocations
from simwarp.hosts.cuda.context import Call, Context
from simwarp.hosts.cuda.errors import Error, Reported
from simwarp.hosts.standin.blocks import too_little_room
from simwarp.hosts.standin.catalog import BLAS, RAND, library_of
from simwarp.hosts.standin.process import BadPointer
from simwarp.ir.addresses import FIRST_PERSISTENT

Bytes = NDArray[np.uint8]
_IN_BYTES = "give sizes in bytes, both here and in the allocation"
_IN_ELEMENTS = "check the counts and steps, which are in elements here, and the allocation's bytes"


class Box(NamedTuple):
    """Slices of rows of bytes."""

    address: int
    width: int
    rows: int = 1
    pitch: int = 0
    slices: int = 1
    slice_pitch: int = 0

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.slices, self.rows, self.width

    @property
    def is_empty(self) -> bool:
        return 0 in self.shape

    @property
    def span(self) -> int:
        """From its first byte to past its last."""
        return (self.slices - 1) * self.slice_pitch + (self.rows - 1) * self.pitch + self.width

    def within(self, whole: Bytes, offset: int = 0) -> Bytes:
        return np.ndarray(self.shape, np.uint8, whole, offset, (self.slice_pitch, self.pitch, 1))


@attrs.frozen
class Located:
    cuda: Context
    call: Call
    box: Box
    allocation: Allocation | None
    """None for pageable memory."""
    is_remote: bool
    """Whether the bytes are in the program alone."""

    @property
    def residence(self) -> Residence:
        return self.allocation.residence if self.allocation else Residence.HOST

    @property
    def extents(self) -> list[Extent]:
        if self.allocation is None:
            return []
        return [Extent(self.allocation, self.box.address - self.allocation.address, *self.box[1:])]

    def _prepare(self) -> None:
        if self.residence is Residence.DEVICE and self.allocation and self.allocation.before_use:
            self.allocation.before_use()

    def _part(self, whole: Bytes) -> Bytes:
        assert self.allocation is not None
        return self.box.within(whole, self.box.address - self.allocation.address)

    @property
    def undefined(self) -> Bytes | None:
        """The bits that nothing has written."""
        self._prepare()
        if self.allocation and self.residence is not Residence.DEVICE:
            return self._untouched()
        marks = self.allocation.undefined if self.allocation else None
        return None if marks is None else self._part(marks)

    def _untouched(self) -> Bytes | None:
        """Of memory that the host can write, only whole untouched pages are known."""
        address, span = self.box.address, self.box.span
        process = self.cuda.process
        ranges = process.untouched(address, span) if process.shares(address) else []
        marks = np.zeros(span if ranges else 0, np.uint8)
        for start, end in ranges:
            marks[start:end] = 0xFF
        return self.box.within(marks) if ranges else None

    def read(self) -> Bytes:
        """In the box's shape. It may be a view."""
        if self.allocation and not self.is_remote:
            self._prepare()
            return self._part(self.allocation.storage)
        try:
            self.cuda.process.read(self.box.address + self.box.span - 1, 1)  # before making room
            whole = np.empty(self.box.span, np.uint8)
            self.cuda.process.read_into(self.box.address, whole)
        except BadPointer as bad:
            self._unmapped("reads", bad)
        return self.box.within(whole)

    def write(self, data: Any, undefined: Bytes | None = None) -> None:
        """`data` is broadcast to the box's shape. Only device memory keeps marks."""
        allocation = self.allocation
        if allocation is None or self.is_remote:
            return self._write_remotely(np.broadcast_to(data, self.box.shape))
        if (
            allocation.residence is Residence.DEVICE
            and math.prod(self.box.shape) == allocation.size
        ):
            allocation.before_use = None
        self._prepare()
        self._part(allocation.storage)[...] = data
        is_watched = allocation.residence is Residence.DEVICE and undefined is not None
        if is_watched and allocation.undefined is None and np.any(undefined):
            allocation.undefined = np.zeros(allocation.size, np.uint8)
        if allocation.undefined is not None:
            marks = self._part(allocation.undefined)
            marks[...] = undefined if is_watched and undefined is not None else 0
            if not is_watched and marks.size == allocation.size:
                allocation.undefined = None

    def _write_remotely(self, data: Bytes) -> None:
        box, write = self.box, self.cuda.process.write
        try:
            if box.span == data.size:
                return write(box.address, np.ascontiguousarray(data))
            for z, y in np.ndindex(box.slices, box.rows):
                row = np.ascontiguousarray(data[z, y])
                write(box.address + z * box.slice_pitch + y * box.pitch, row)
        except BadPointer as bad:
            self._unmapped("writes", bad)

    def _unmapped(self, verb: str, bad: BadPointer) -> NoReturn:
        where = f"at {self.box.address:#x}, but the host has no memory at {bad.args[0]:#x}"
        where = where if self.box.address else "through a null pointer"
        message = f"{self.call.name} {verb} {self.box.span} bytes {where}"
        _refuse(self.cuda, self.call, message, "check the pointer and the count of bytes")


def _about_sizes(call: Call) -> str:
    return _IN_ELEMENTS if library_of(call.name) in (BLAS, RAND) else _IN_BYTES


def _refuse(cuda: Context, call: Call, message: str, cure: str) -> NoReturn:
    cuda.report([Finding(Kind.OUT_OF_BOUNDS, message, (call.site(),), cure)])
    raise Reported(Error.INVALID_VALUE)


def locate(cuda: Context, call: Call, box: Box, verb: str, on_device: bool = False) -> Located:
    """`verb` is "reads" or "writes". `on_device` demands memory that the device can address."""
    found, what = cuda.device.memory.find(box.address), f"{call.name} {verb} {box.span} bytes"
    offset = box.address - found.address if found else 0
    is_registered = found in cuda.part(Allocations).registered
    if found and is_registered and offset == found.size:
        found = None
    if found is None:
        if on_device or box.address >= FIRST_PERSISTENT:
            where = f"at {box.address:#x}, which is not device memory"
            where = where if box.address else "through a null pointer"
            cure = "check the order of the arguments, the direction, and the pointer's allocation"
            _refuse(cuda, call, f"{what} {where}", cure)
        if short := too_little_room(cuda.process, box.address, box.span):
            message = f"{what} of {short[0]}, which has room for at most {short[1]}"
            _refuse(cuda, call, message, _about_sizes(call))
        return Located(cuda, call, box, None, True)
    if found.freed:
        message, sites = f"{what} of memory that has been freed", (call.site(), found.freed())
        cuda.report([Finding(Kind.USE_AFTER_FREE, message, sites, "free it after its last use")])
        raise Reported(Error.INVALID_VALUE)
    if not 0 <= offset <= found.size - box.span and not found.heap:
        name = found.name or f"an allocation of {found.residence.name.lower()} memory"
        message = f"{what} from byte {offset} of {name}, which has {found.size}"
        _refuse(cuda, call, message, _about_sizes(call))
    if found.heap:
        message = f"{what} of a block from a kernel's malloc, which only kernels can reach"
        _refuse(cuda, call, message, "have a kernel copy it to memory from cudaMalloc")
    return Located(cuda, call, box, found, is_registered)
