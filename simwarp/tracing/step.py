"""One step of a trace: a warp runs an instruction."""

from __future__ import annotations

import bisect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.findings import Index3
from simwarp.engine.execution import coordinates, lanes_of
from simwarp.ir.addresses import PACKED_BITS
from simwarp.tracing.code import Instruction, Operand, dtype_named

if TYPE_CHECKING:
    from simwarp.tracing.trace import Trace

LaneValues = np.ma.MaskedArray[Any, Any]
"""One value a lane, or a row of two for a packed pair, masked where a lane has none."""
_ALL = (1 << 64) - 1


def lane_flags(mask: int, lanes: int) -> NDArray[np.bool_]:
    bits = np.frombuffer((mask & _ALL).to_bytes(8, "little"), np.uint8)
    return np.unpackbits(bits, count=lanes, bitorder="little").astype(np.bool_)


def lane_values(values: NDArray[Any], absent: NDArray[np.bool_]) -> LaneValues:
    return np.ma.MaskedArray(values, np.broadcast_to(absent, values.T.shape).T.copy())


def read_row(rows: NDArray[np.uint8], start: int, operand: Operand, lanes: int) -> NDArray[Any]:
    """An operand's bits, extended by zeros."""
    row = rows[start : start + operand.row_bytes(lanes)]
    if operand.width == 1:
        return np.unpackbits(row, bitorder="little")[:lanes]
    return row.view(f"u{operand.width // 8}")


def read_addresses(
    rows: NDArray[np.uint8], start: int, instruction: Instruction, lanes: int
) -> NDArray[np.uint64]:
    """Generic addresses, given where the step's rows start."""
    start += sum(operand.row_bytes(lanes) for operand in instruction.outputs)
    base = read_row(rows, start, instruction.inputs[0], lanes)
    moved: NDArray[Any] = base + np.array(instruction.offset).astype(base.dtype)
    return np.asarray(moved + np.uint64(instruction.window), np.uint64)


@attrs.frozen
class Access:
    """What one lane reads or writes."""

    lane: int
    address: int
    """In shared and local memory it counts from the start of the block's or the thread's."""
    size: int
    writes: bool
    space: str
    """"global", "shared", "local", "const" or "param"; "" far from every array."""
    array: str
    offset: int
    """Bytes from the array's start. A faulting access may lie outside it."""
    element: str
    """Such as `x[3, 4]`, or `x[3] of rank 1` in another block of the cluster."""

    @staticmethod
    def at(step: Step, lane: int, address: int, size: int, writes: bool) -> Access:
        array = step.trace.array_near(address)
        if array is None:
            return Access(lane, address, size, writes, "", "", 0, hex(address))
        offset = address - array.start
        if array.space in ("shared", "local"):
            address = array.start % (1 << PACKED_BITS) + offset
        element = array.element(offset)
        if array.space == "shared" and array.rank != step.trace.rank_of(step.block):
            element += f" of rank {array.rank}"
        return Access(lane, address, size, writes, array.space, array.name, offset, element)


@attrs.frozen(repr=False)
class Step:
    """One instruction, as one warp executed it."""

    trace: Trace
    index: int
    """The step's position in the trace."""

    def _field(self, name: str) -> int:
        return int(self.trace._records[name][self.index])

    @property
    def instruction(self) -> Instruction:
        return self.trace.code[self.pc]

    @property
    def pc(self) -> int:
        return self._field("pc")

    @property
    def opcode(self) -> str:
        """The instruction's name, such as `ld.shared.b32`."""
        return self.instruction.opcode

    @property
    def action(self) -> str:
        """The kind of instruction, or the empty string for plain arithmetic.

        The kinds are `load`, `store`, `atomic`, `copy` (asynchronous), `shuffle`, `warp` (any other
        operation across lanes, such as a vote), `branch`, `barrier` and `note` (an assignment to a
        variable of a Python kernel).
        """
        return self.instruction.action

    @property
    def file(self) -> str:
        """The instruction's source file."""
        return self.instruction.file

    @property
    def line(self) -> int:
        """The instruction's source line, counted from 1."""
        return self.instruction.line

    @property
    def source(self) -> str:
        """The line's text, as it was when the kernel ran."""
        return self.trace.source(self.file, self.line)

    @property
    def block(self) -> Index3:
        """The block's index."""
        return coordinates(self._field("block"), self.trace.grid)

    @property
    def warp(self) -> int:
        """The warp's index in its block."""
        return self._field("warp")

    @property
    def mask(self) -> int:
        """The lanes that execute the instruction."""
        return self._field("path" if self.action == "branch" else "enabled") & _ALL

    @property
    def path(self) -> int:
        """The lanes that run together here: the mask, and those that a predicate switches off."""
        return self._field("path") & _ALL

    @property
    def lanes(self) -> list[int]:
        """The active lanes: those of `mask`, as a list."""
        return lanes_of(self.mask)

    @property
    def taken(self) -> int:
        """The lanes that jump or exit, if it is a branch."""
        return self._field("enabled") & _ALL if self.action == "branch" else 0

    @property
    def live(self) -> int:
        """The lanes that have not exited."""
        return self._field("live") & _ALL

    def _values(self, outputs: bool) -> tuple[LaneValues, ...]:
        instruction, lanes, start = self.instruction, self.trace.warp_size, self._field("rows")
        absent = ~lane_flags(self._field("finished" if outputs else "enabled"), lanes)
        found = []
        for place, operand in enumerate((*instruction.outputs, *instruction.inputs)):
            if (place < len(instruction.outputs)) == outputs:
                dtype = dtype_named(operand.dtype)
                bits = read_row(self.trace._rows, start, operand, lanes)
                values = np.where(absent, 0, bits).astype(f"u{dtype.itemsize}").view(dtype)
                found.append(lane_values(values, absent))
            start += operand.row_bytes(lanes)
        return tuple(found)

    @property
    def inputs(self) -> tuple[LaneValues, ...]:
        """For each input operand, a masked array with a value for each active lane."""
        return self._values(outputs=False)

    @property
    def outputs(self) -> tuple[LaneValues, ...]:
        """Like `inputs`, but also masked where the launch or the trace ended too soon."""
        return self._values(outputs=True)

    @property
    def accesses(self) -> list[Access]:
        """The memory accesses: one for each active lane, or the reads and writes of a copy."""
        instruction, trace = self.instruction, self.trace
        if self.action == "copy":
            first, end = (
                bisect.bisect_left(trace._transfers["step"], self.index + n) for n in (0, 1)
            )
            return [
                Access.at(self, lane, address, size, bool(writes))
                for _, lane, address, size, writes in trace._transfers[first:end].tolist()
            ]
        if not instruction.size:
            return []
        addresses = read_addresses(trace._rows, self._field("rows"), instruction, trace.warp_size)
        return [
            Access.at(self, lane, address, instruction.size, self.action != "load")
            for lane in self.lanes
            for address in [int(addresses[lane])]
        ]

    @property
    def sources(self) -> dict[int, int]:
        """For a shuffle, the lane that each active lane reads."""
        if self.action != "shuffle":
            return {}
        source = self.inputs[1]
        return {lane: int(source[lane]) % self.trace.warp_size for lane in self.lanes}

    @property
    def variables(self) -> Mapping[str, LaneValues]:
        """A Python kernel's scalar variables in this warp, after this step."""
        return self.trace._variables(self)

    @property
    def shared(self) -> Mapping[str, NDArray[Any]]:
        """The block's shared arrays, flat, as its next traced step finds them."""
        return self.trace._shared(self)

    def __repr__(self) -> str:
        return (
            f"<Step {self.index}: block {self.block}, warp {self.warp}, line {self.line}, "
            f"mask {self.mask:#0{self.trace.warp_size // 4 + 2}x}: {self.instruction.text}>"
        )
