"""Vectors and matrices in a program's memory, and the checked reading and writing of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.findings import Finding, Kind
from simwarp.hosts.cuda.boxes import Box, Bytes, Located, locate
from simwarp.hosts.cuda.context import Call, Context
from simwarp.hosts.cuda.libraries import locate_on_host

Array: TypeAlias = NDArray[Any]
Element: TypeAlias = np.dtype[Any]
Mask: TypeAlias = NDArray[np.bool_] | bool
"""The elements of a matrix that a routine touches."""
POINTER_MODE = "pass a pointer to host memory, or set CUBLAS_POINTER_MODE_DEVICE"


@attrs.frozen
class Operand:
    """A matrix, stored by columns. A vector is a matrix of one row."""

    name: str
    address: int
    element: Element
    rows: int = 1
    columns: int = 1
    step: int = 1
    """In elements, from a column to the next. If it is negative, the last column comes first."""
    stride: int | None = 0
    """In elements, between those of a batch. With None, the address is of a list of pointers."""
    is_on_host: bool = False

    @property
    def box(self) -> Box:
        width, pitch = (n * self.element.itemsize for n in (self.rows, abs(self.step)))
        if width == pitch:
            return Box(self.address, width * self.columns)
        return Box(self.address, width, self.columns, pitch)

    def cells(self, data: Bytes) -> Bytes:
        """A view of its box's bytes, by row, column and byte."""
        by_columns = data.reshape(self.columns, self.rows, self.element.itemsize)
        return by_columns[:: -1 if self.step < 0 else 1].swapaxes(0, 1)


def _widened(values: Array) -> Array:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def _overlap(one: Located, other: Located) -> bool:
    a, b = one.box, other.box
    are_near = a.address < b.address + b.span and b.address < a.address + a.span
    return are_near and np.shares_memory(one.read(), other.read())


class Access:
    """What one run of a routine touches. Values are doubles until they are written."""

    def __init__(self, cuda: Context, call: Call, in_place: bool = False) -> None:
        """`in_place`: a result may be the very elements of an input."""
        self._cuda, self._call, self._in_place = cuda, call, in_place
        self._inputs: dict[Operand, Located] = {}
        """What may still be being read as a result is written."""
        self._results: dict[str, Located] = {}
        self._result_starts: set[tuple[str, int]] = set()
        self.reads: list[Located] = []
        self.writes: list[Located] = []
        self.is_awaited = False
        self._reported: set[tuple[Kind, str]] = set()

    def _report(self, kind: Kind, operand: Operand, what: str, cure: str) -> None:
        """Once for a whole batch."""
        if self._cuda.options.check and (kind, operand.name) not in self._reported:
            self._reported.add((kind, operand.name))
            message = f"{self._call.name} {what}"
            self._cuda.report([Finding(kind, message, (self._call.site(),), cure)])

    def _locate(self, operand: Operand, verb: str) -> Located:
        if operand.is_on_host:
            return locate_on_host(self._cuda, operand.box, verb, POINTER_MODE)
        verb = f"{verb} {operand.name},"
        place = locate(self._cuda, self._call, operand.box, verb, on_device=True)
        if operand.address % (size := operand.element.itemsize):
            what = f"{verb} whose address is not a multiple of {size}"
            self._report(Kind.MISALIGNED, operand, what, "offset the pointer by whole elements")
        return place

    def check(self, operand: Operand, verb: str) -> None:
        """So that a size that is far too large is a finding, before any room is made for it."""
        if not operand.box.is_empty:
            self._locate(operand, verb)

    def _locate_input(self, operand: Operand) -> Located:
        place = self._inputs[operand] = self._locate(operand, "reads")
        self.reads.append(place)
        return place

    def finish_reading(self) -> None:
        self._inputs.clear()

    def _stored(self, operand: Operand, used: Mask) -> Array:
        if not operand.rows * operand.columns:
            return np.zeros((operand.rows, operand.columns), operand.element)
        place = self._locate_input(operand)
        if (marks := place.undefined) is not None and marks.any():
            unset = operand.cells(marks).any(axis=2) & used
            if unset.any():
                column, row = divmod(int(unset.T.argmax()), operand.rows)
                index = f"{row}, {column}" if operand.rows > 1 else column
                what = f"uses {operand.name}({index}), which nothing has written"
                self._report(Kind.UNINITIALIZED, operand, what, "write it first")
        return operand.cells(place.read()).view(operand.element)[..., 0]

    def read(self, operand: Operand, used: Mask = True) -> Array:
        """What is not `used` is zero."""
        values = _widened(self._stored(operand, used))
        return values if used is True else np.where(used, values, 0)

    def write(self, operand: Operand, values: Any, changed: Mask = True) -> None:
        self.check(operand, "writes")
        values = np.broadcast_to(values, (operand.rows, operand.columns))
        if operand.element.kind == "i":  # it wraps round
            values = values.astype(np.int64)
        cells = values.astype(operand.element)[..., None].view(np.uint8)
        self.write_bits(operand, cells, None, changed)

    def read_bits(self, operand: Operand) -> tuple[Bytes, Bytes | None]:
        """For a routine that only moves elements: its cells, and which bits nothing has written."""
        place = self._locate_input(operand)
        marks = place.undefined
        return (
            operand.cells(place.read()).copy(),
            None if marks is None else operand.cells(marks).copy(),
        )

    def write_bits(
        self, operand: Operand, cells: Bytes, marks: Bytes | None, changed: Mask = True
    ) -> None:
        if not cells.size:
            return
        place, where = self._locate(operand, "writes"), np.asarray(changed)[..., None]
        self._keep_apart(operand, place)
        data, undefined = place.read().copy(), None
        np.copyto(operand.cells(data), cells, where=where)
        if marks is not None or (changed is not True and place.undefined is not None):
            undefined = np.zeros_like(data) if place.undefined is None else place.undefined.copy()
            np.copyto(operand.cells(undefined), 0 if marks is None else marks, where=where)
        place.write(data, undefined)
        self.writes.append(place)
        self.is_awaited |= operand.is_on_host

    def _keep_apart(self, result: Operand, place: Located) -> None:
        """The GPU writes part of a result while it still reads, and runs a whole batch at once."""
        name, cure = result.name, "give each result memory of its own"
        for each, read in self._inputs.items():
            is_itself = attrs.evolve(each, name=name) == result
            if not (is_itself and (self._in_place or each.name == name)) and _overlap(place, read):
                what = f"writes {name} while it reads {each.name}, and they overlap"
                self._report(Kind.RACE, each, what, cure)
        if not result.step and result.columns > 1:
            self._report(Kind.RACE, result, f"writes all of {name} to one place", "give it a step")
        last, start = self._results.get(name), (name, result.address)
        if start in self._result_starts or (last and _overlap(place, last)):
            self._report(Kind.RACE, result, f"writes a batch of {name} that overlap", cure)
        self._results[name] = place
        self._result_starts.add(start)

    def batch(self, count: int, *operands: Operand) -> Iterator[tuple[Operand, ...]]:
        for addresses in zip(*(self._addresses(each, count) for each in operands)):
            self.finish_reading()
            yield tuple(attrs.evolve(each, address=at) for each, at in zip(operands, addresses))

    def _addresses(self, operand: Operand, count: int) -> Iterator[int]:
        if operand.stride is not None:
            distance = operand.stride * operand.element.itemsize
            return (operand.address + distance * number for number in range(count))
        name = f"the pointers to {operand.name}"
        pointers = Operand(name, operand.address, np.dtype(np.uint64), 1, count)
        return map(int, self._stored(pointers, True)[0])
