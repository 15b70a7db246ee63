"""Runs the Python side of a host instruction."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import NoReturn

import attrs

from simwarp.diagnostics.findings import Finding, Index3, Kind, Site
from simwarp.engine import state
from simwarp.engine.allocation import Allocation, fill_unwritten
from simwarp.engine.diagnose import bad_access
from simwarp.engine.execution import Execution, lanes_of
from simwarp.engine.heap import Heap
from simwarp.engine.state import Warp, Worker
from simwarp.ir import Variable
from simwarp.native.structs import view


class Stopped(Exception):
    """The launch ends here, with these findings."""

    def __init__(self, *findings: Finding, also: type[Exception] | None = None) -> None:
        self.findings, self.also = findings, also


@attrs.define
class _Thread:
    """A `HostThread`."""

    execution: Execution
    warp: Warp
    pc: int
    _write: Callable[[str], None]
    lane: int = 0
    inputs: Sequence[int] = ()

    @property
    def site(self) -> Site:
        return self.execution.lane_site(self.pc, self.warp, self.lane)

    @property
    def block(self) -> Index3:
        return self.site.block

    @property
    def thread(self) -> Index3:
        return self.site.thread

    def print(self, text: str) -> None:
        self._write(text)

    def fail(
        self, kind: Kind, message: str, help: str = "", also: type[Exception] | None = None
    ) -> NoReturn:
        raise Stopped(Finding(kind, message, (self.site,), help), also=also)

    def _locate(self, address: int, size: int) -> tuple[int, int]:
        """The host address, and how many bytes lie from there on."""
        address_map = self.execution.address_map
        region = address_map.holding(address, size)
        if region is None:
            self.fail(
                *bad_access(address_map, self.pc, state.OUT_OF_BOUNDS, address, size, False)[:3]
            )
        offset, base = address - region.start, self.warp.bases[region.space]
        return base + self.lane * region.lane_stride + region.host + offset, region.size - offset

    def _heap_at(self, address: int) -> Allocation | None:
        """Through the address map, so that a snapshot sees it first."""
        region = self.execution.address_map.holding(address)
        return region.allocation if region else None

    def malloc(self, heap: Variable, size: int) -> int:
        arena = self._heap_at(self.execution.address_map.memory.variable(heap).address)
        assert arena is not None
        arena.heap = arena.heap or Heap()
        start = arena.heap.take(size)
        if start is None:
            return 0
        fill_unwritten(arena.storage[start : start + size])
        return arena.address + start

    def free(self, address: int) -> bool:
        arena = self._heap_at(address)
        return bool(arena and arena.heap and arena.heap.give_back(address - arena.address))

    def read(self, address: int, size: int) -> bytes:
        return ctypes.string_at(self._locate(address, size)[0], size)

    def read_string(self, address: int, limit: int | None = None) -> bytes:
        text = b""
        while limit is None or len(text) < limit:
            host, available = self._locate(address + len(text), 1)
            piece, nul, _ = ctypes.string_at(host, min(available, 256 + len(text))).partition(b"\0")
            text += piece
            if nul:
                break
        return text[:limit]


def run_host_call(execution: Execution, worker: Worker, write: Callable[[str], None]) -> None:
    pc, warp = worker.stopped_pc, view(Warp, worker.stopped_warp)
    instruction = execution.encoded.flat.instructions[pc]
    outputs = len(instruction.outputs)
    rows = [execution.row(warp, pc, place) for place in range(outputs + len(instruction.inputs))]
    columns = [row.tolist() for row in rows[outputs:]]
    thread = _Thread(execution, warp, pc, write)
    for lane in lanes_of(worker.stopped_lanes):
        thread.lane = lane
        thread.inputs = [c[lane] if len(c) > 1 else c[0] >> lane & 1 for c in columns]
        for row, bits in zip(rows[:outputs], instruction.detail(thread) or ()):
            if len(row) > 1:
                row[lane] = bits & ((1 << 8 * row.itemsize) - 1)
            else:
                row[0] = int(row[0]) & ~(1 << lane) | (bits & 1) << lane
    worker.epoch += 1
    worker.status = state.RUNNING
