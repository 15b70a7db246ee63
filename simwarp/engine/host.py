"""Runs the Python side of a host instruction."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import NoReturn

import attrs
import numpy as np

from simwarp.diagnostics.findings import Finding, Index3, Kind, Site
from simwarp.engine import state
from simwarp.engine.address_map import HostRead, local_backing
from simwarp.engine.allocation import fill_unwritten
from simwarp.engine.diagnose import bad_access
from simwarp.engine.execution import Execution, coordinates, lanes_of
from simwarp.engine.heap import Heap
from simwarp.engine.state import Block, Warp, Worker
from simwarp.ir import Variable
from simwarp.native.structs import address_of, view, view_array
from simwarp.native.units import callable_at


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
        return coordinates(view(Block, self.warp.block).number, self.execution.shape.grid)

    @property
    def thread(self) -> Index3:
        number = self.warp.index * self.execution.target.warp_size + self.lane
        return coordinates(number, self.execution.shape.block)

    def print(self, text: str) -> None:
        self._write(text)

    def fail(
        self, kind: Kind, message: str, help: str = "", also: type[Exception] | None = None
    ) -> NoReturn:
        raise Stopped(Finding(kind, message, (self.site,), help), also=also)

    def _locate(self, address: int, size: int, problem: str = "") -> tuple[int, int]:
        """The host address, and how many bytes can be read from there on."""
        address_map = self.execution.address_map
        region = address_map.holding(address, size)
        if region is None or not region.origins:
            if problem:
                self.fail(Kind.OUT_OF_BOUNDS, problem)
            fault = bad_access(address_map, self.pc, state.OUT_OF_BOUNDS, address, size, False)
            self.fail(*fault[:3])
        offset, base = address - region.start, self.warp.bases[region.space]
        first, end = region.host + offset, region.host + region.size
        if region.back:
            back = callable_at(local_backing()["back_piece"], 3)
            pieces = range(first >> state.PIECE_BITS, (first + size - 1 >> state.PIECE_BITS) + 1)
            for piece in pieces:
                back(address_of(self.warp), self.lane, piece)
            end = min(end, pieces.stop << state.PIECE_BITS)
        return base + self.lane * region.lane_stride + first, end - first

    def malloc(self, heap: Variable, size: int) -> int:
        address_map = self.execution.address_map
        arena = address_map.memory.variable(heap)
        if arena.undefined is None:
            arena.undefined = np.zeros(arena.size, np.uint8)
        arena.heap = arena.heap or Heap(arena.size)
        address_map.reach(arena.address)  # so that a snapshot sees it first
        if (block := arena.heap.take(size)) is None:
            return 0
        fill_unwritten(arena.storage[block.offset : block.end])
        arena.undefined[block.offset : block.end] = 0xFF if address_map.checker else 0
        return arena.address + block.distance

    def free(self, address: int) -> None:
        address_map = self.execution.address_map
        region, arena = address_map.near(address), address_map.memory.find(address)
        block = arena and arena.heap and arena.heap.near(address - arena.address)
        if not (region and arena and arena.heap and block and address == region.start):
            self.fail(Kind.INVALID_OPERAND, f"free of {address:#x}, which malloc did not give")
        if not region.origins:
            self.fail(Kind.USE_AFTER_FREE, "a block from malloc is freed twice", "free it once")
        arena.heap.give_back(block)
        region.origins = 0
        (worker,), launch = self.execution.workers, self.execution.launch
        hints = view_array(np.int64, worker.hints, launch.instructions * launch.cluster_size)
        hints[hints == address_of(region)] = address_of(address_map.regions[0])

    def _tell_checker(self, address: int, size: int) -> None:
        address_map = self.execution.address_map
        if address_map.checker and (region := address_map.holding(address, size)):
            place = region, address - region.start, size
            address_map.checker(HostRead(self.warp, self.lane, *place, lambda: self.site))

    def read(self, address: int, size: int, problem: str = "") -> bytes:
        data = ctypes.string_at(self._locate(address, size, problem)[0], size)
        self._tell_checker(address, size)
        return data

    def read_string(self, address: int, limit: int | None = None) -> bytes:
        text = b""
        while limit is None or len(text) < limit:
            host, available = self._locate(address + len(text), 1)
            piece, nul, _ = ctypes.string_at(host, min(available, 256 + len(text))).partition(b"\0")
            text += piece
            if nul:
                break
        self._tell_checker(address, len(text[:limit]))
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
