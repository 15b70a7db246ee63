"""Runs the Python side of a host instruction."""

from __future__ import annotations

import bisect
import ctypes
from collections.abc import Callable
from typing import NoReturn

import attrs

from simwarp.diagnostics.findings import Finding, Index3, Kind, Site
from simwarp.engine import state
from simwarp.engine.diagnose import bad_access
from simwarp.engine.execution import Execution, lanes_of
from simwarp.engine.state import Warp, Worker
from simwarp.ir import Space
from simwarp.native.structs import view


class Stopped(Exception):
    """The launch ends here, with these findings."""

    def __init__(self, *findings: Finding, also: type[Exception] | None = None) -> None:
        self.findings, self.also = findings, also


@attrs.frozen
class _Thread:
    """A `HostThread`."""

    execution: Execution
    warp: Warp
    lane: int
    site: Site
    inputs: list[int]
    _write: Callable[[str], None]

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
        areas = self.execution.areas
        area = areas[bisect.bisect(areas, address, key=lambda area: area.start) - 1]
        offset = address - area.start
        if not 0 <= offset <= area.size - size:
            self.fail(*bad_access(areas, state.OUT_OF_BOUNDS, address, size, False)[:3])
        stride = self.execution.encoded.local_bytes if area.space is Space.LOCAL else 0
        return self.warp.bases[
            area.space
        ] + self.lane * stride + area.host + offset, area.size - offset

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
    for lane in lanes_of(worker.stopped_lanes):
        inputs = [
            int(row[lane]) if len(row) > 1 else int(row[0]) >> lane & 1 for row in rows[outputs:]
        ]
        thread = _Thread(execution, warp, lane, execution.lane_site(pc, warp, lane), inputs, write)
        for row, bits in zip(rows[:outputs], instruction.detail(thread) or ()):
            if len(row) > 1:
                row[lane] = bits & ((1 << 8 * row.itemsize) - 1)
            else:
                row[0] = int(row[0]) & ~(1 << lane) | (bits & 1) << lane
    worker.epoch += 1
    worker.status = state.RUNNING
