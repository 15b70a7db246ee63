"""The recorded steps of a launch."""

from __future__ import annotations

import bisect
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, overload

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics import display
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.findings import Index3
from simwarp.engine.execution import coordinates
from simwarp.ir.addresses import PACKED_BITS, SPACING
from simwarp.targets.banks import Banks
from simwarp.tracing.code import Array, Instruction, dtype_named
from simwarp.tracing.selection import block_number
from simwarp.tracing.step import LaneValues, Step, lane_flags, lane_values


class TraceError(SimwarpError):
    """A trace cannot be read or written, or does not hold what was asked for."""


@attrs.frozen(eq=False, repr=False, slots=False)
class Trace(Sequence[Step]):
    """A sequence of `Step`s, in the order in which they ran. `report.trace` is one."""

    kernel: str
    target: str
    warp_size: int
    grid: Index3
    block: Index3
    cut: bool
    """Whether recording stopped before the chosen warps had finished."""
    cap: int
    banks: Banks
    sector_bytes: int
    code: Mapping[int, Instruction]
    """By pc: those that have steps."""
    sources: Mapping[str, Sequence[str]]
    arrays: Sequence[Array]
    """By address."""
    _records: NDArray[Any]
    _rows: NDArray[np.uint8]
    _changes: NDArray[Any]
    _transfers: NDArray[Any]
    unwritten_word: int
    """What shared memory holds before its first change."""
    cluster: Index3 = (1, 1, 1)

    def __len__(self) -> int:
        return len(self._records)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        if isinstance(index, slice):
            return [Step(self, n) for n in range(len(self))[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no step {index}: the trace has {len(self)}")
        return Step(self, range(len(self))[index])

    def __iter__(self) -> Iterator[Step]:
        return (Step(self, index) for index in range(len(self)))

    @cached_property
    def warps(self) -> list[tuple[Index3, int]]:
        """The block and warp of each warp that has steps here."""
        pairs = set(zip(self._records["block"].tolist(), self._records["warp"].tolist()))
        return [(coordinates(block, self.grid), warp) for block, warp in sorted(pairs)]

    def rank_of(self, block: Index3) -> int:
        """Within its cluster."""
        (x, y, z), (width, height, depth) = block, self.cluster
        return x % width + width * (y % height + height * (z % depth))

    def steps(
        self,
        *,
        block: int | tuple[int, ...] | None = None,
        warp: int | None = None,
        line: int | None = None,
        action: str | None = None,
    ) -> list[Step]:
        """The steps that match all the given conditions."""
        pcs = [
            pc
            for pc, instruction in self.code.items()
            if line in (None, instruction.line) and action in (None, instruction.action)
        ]
        wanted = np.isin(self._records["pc"], pcs)
        if block is not None:
            if (number := block_number(block, self.grid)) is None:
                raise TraceError(f"there is no block {block!r} in a grid of {self.grid}")
            wanted &= self._records["block"] == number
        if warp is not None:
            wanted &= self._records["warp"] == warp
        return [Step(self, index) for index in np.flatnonzero(wanted).tolist()]

    def source(self, file: str, line: int) -> str:
        """A line's text, or nothing if the file could not be read."""
        lines = self.sources.get(file, ())
        return lines[line - 1] if 1 <= line <= len(lines) else ""

    @property
    def notice(self) -> str:
        """A sentence saying that the trace was cut short, or the empty string."""
        if not self.cut:
            return ""
        why = "its cap" if len(self) == self.cap else "the limit on its memory"
        return f"The trace was cut at {why}, after {len(self):,} steps; the kernel ran on."

    def array_near(self, address: int) -> Array | None:
        """The array that a generic address is in, or was most likely meant for."""

        def distance(array: Array) -> int:
            return max(array.start - address, address - array.start - array.size + 1, 0)

        place = bisect.bisect(self.arrays, address, key=lambda array: array.start)
        array = min(self.arrays[max(place - 1, 0) : place + 1], key=distance, default=None)
        return array if array and distance(array) < SPACING // 2 else None

    @cached_property
    def _notes(self) -> dict[tuple[int, int], dict[str, list[int]]]:
        """For each warp and variable, the steps that assign it."""
        found: dict[tuple[int, int], dict[str, list[int]]] = {}
        for step in self.steps(action="note"):
            if step.mask:
                of_warp = found.setdefault((step._field("block"), step.warp), {})
                of_warp.setdefault(step.instruction.variable, []).append(step.index)
        return found

    def _variables(self, step: Step) -> dict[str, LaneValues]:
        found = {}
        for name, notes in self._notes.get((step._field("block"), step.warp), {}).items():
            earlier = np.array(notes[: bisect.bisect(notes, step.index)][::-1], np.intp)
            # Going back in time, a note counts if it reaches lanes that no later one did.
            covered = np.bitwise_or.accumulate(self._records["enabled"][earlier])
            before = np.concatenate([[0], covered[:-1]])
            latest = [Step(self, index) for index in earlier[covered != before].tolist()]
            values: Any = None
            for note in reversed(latest):
                real, *imaginary = (part.data for part in note.inputs)
                new = real.copy()
                if imaginary:
                    new = np.stack([real, *imaginary], 1).view(f"c{2 * real.itemsize}")[:, 0]
                here = lane_flags(note.mask, self.warp_size)
                if values is None or values.ndim != new.ndim:
                    values, assigned = new, here
                else:
                    values, assigned = np.where(here, new.T, values.T).T, assigned | here
            if latest:
                found[name] = lane_values(values, ~assigned)
        return found

    def _shared(self, step: Step) -> dict[str, NDArray[Any]]:
        changes = self._changes
        changes = changes[
            (changes["block"] == step._field("block")) & (changes["step"] <= step.index)
        ][::-1]
        shared = (a for a in self.arrays if a.space == "shared" and not a.rank)
        places = {a: a.start % (1 << PACKED_BITS) for a in shared}
        end = max((place + array.size for array, place in places.items()), default=0)
        memory = np.full(-(-end // 4), self.unwritten_word, np.uint32)
        words, last = np.unique(changes["word"], return_index=True)
        inside = words < len(memory)
        memory[words[inside]] = changes["value"][last[inside]]
        return {
            a.name: np.frombuffer(memory, dtype_named(a.dtype), a.size // a.item_size, place)
            for a, place in places.items()
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one compressed file, which holds the source too, but not its folders."""
        from simwarp.tracing.storage import save

        save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Trace:
        """Reads a file that `save` wrote. No code in it is run."""
        from simwarp.tracing.storage import load

        return load(path)

    def __repr__(self) -> str:
        cut = f", cut at {len(self):,}" if self.cut else ""
        return f"<Trace of {self.kernel}: {len(self):,} steps of {len(self.warps)} warps{cut}>"

    def _repr_html_(self) -> str | None:
        return display.draw(self)
