"""Hangs the recorder on a launch, and turns its logs into a `Trace`."""

from __future__ import annotations

import ctypes
import linecache
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.engine import state
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.execution import Execution, lanes_of
from simwarp.ir.addresses import UNWRITTEN
from simwarp.native.structs import view_array
from simwarp.native.units import callable_at, entry_points
from simwarp.tracing.describe import Description, is_recorded
from simwarp.tracing.recorder.state import LOGS, Log, Recorder
from simwarp.tracing.step import read_addresses
from simwarp.tracing.trace import Trace

MOST_BYTES = 1 << 30
"""Of values and shared memory's changes. A trace is cut there, whatever its cap."""
_USUAL_SECTOR = 32
"""For a target that has no timing figures."""


def _contents(log: Log, dtype: np.dtype[Any]) -> NDArray[Any]:
    if not log.used:
        return np.zeros(0, dtype)
    return view_array(dtype, log.start, log.used // dtype.itemsize).copy()


class Tracer:
    def __init__(
        self, execution: Execution, blocks: list[int] | None, warps: int, cap: int
    ) -> None:
        """`blocks` is None for all, and `warps` is a mask."""
        self._execution = execution
        self._logs = {name: Log() for name in LOGS}
        self._recorder = Recorder().fill(
            blocks=np.array(blocks, np.int64) if blocks else 0,
            block_count=len(blocks or ()),
            blocks_left=len(blocks) if blocks else execution.shape.blocks,
            warps=warps,
            recorded=np.array([*map(is_recorded, execution.encoded.flat.instructions)], np.uint8),
            cap=cap,
            most_bytes=MOST_BYTES,
            **self._logs,
        )
        self._hooks = entry_points(
            "simwarp.tracing.recorder.hooks", "leave_block", "on_event", "on_step"
        )
        self._watcher = state.Watcher().fill(
            on_event=self._hooks["on_event"], on_step=self._hooks["on_step"], state=self._recorder
        )
        execution.watch(self._watcher)

    def _widths(self, pc: int) -> list[int]:
        instr = self._execution.encoded.code[pc]
        count = int(instr["outputs"] + instr["inputs"])
        return view_array(np.uint8, int(instr["widths"]), count).tolist() if count else []

    def _describe(self, logs: dict[str, NDArray[Any]]) -> Description:
        """Twice: the first finds the addresses, whose arrays tell the second its types."""
        execution = self._execution
        encoded, regions, lanes = (
            execution.encoded,
            execution.address_map.regions,
            execution.target.warp_size,
        )
        records, rows = logs["records"], logs["rows"]
        untyped, touched = Description(encoded, (), {}), dict[int, NamedRegion]()
        enabled = records[records["enabled"] != 0]
        for record in enabled[np.unique(enabled["pc"], return_index=True)[1]]:
            pc = int(record["pc"])
            if encoded.code["kind"][pc] == state.MEMORY:
                instruction = untyped.instruction(pc, self._widths(pc))
                addresses = read_addresses(rows, int(record["rows"]), instruction, lanes)
                address = int(addresses[lanes_of(int(record["enabled"]))[0]])
                for region in regions:
                    if region.start <= address < region.start + region.size:
                        touched[pc] = execution.address_map.first_of(region)
        copies = set(records["pc"][logs["transfers"]["step"]].tolist())
        return Description(encoded, regions, touched, copies)

    def finish(self) -> Trace:
        execution, recorder = self._execution, self._recorder
        for block in execution.resident(execution.workers[0]):
            callable_at(self._hooks["leave_block"], 2)(
                ctypes.addressof(self._watcher), ctypes.addressof(block)
            )
        logs = {name: _contents(self._logs[name], kind) for name, kind in LOGS.items()}
        description = self._describe(logs)
        pcs = np.unique(logs["records"]["pc"]).tolist()
        code = {pc: description.instruction(pc, self._widths(pc)) for pc in pcs}
        files = dict.fromkeys(instruction.file for instruction in code.values())
        target = execution.target
        return Trace(
            kernel=execution.encoded.flat.name,
            target=target.name,
            warp_size=target.warp_size,
            grid=execution.shape.grid,
            block=execution.shape.block,
            cluster=execution.shape.cluster or (1, 1, 1),
            cut=bool(recorder.cut),
            cap=recorder.cap,
            banks=target.banks,
            sector_bytes=target.timing.l1.sector_bytes if target.timing else _USUAL_SECTOR,
            code=code,
            sources={f: [line.rstrip() for line in linecache.getlines(f)] for f in files},
            arrays=[
                description.array(region, execution.address_map.first_of(region))
                for region in sorted(execution.address_map.regions[1:], key=attrgetter("start"))
            ],
            unwritten_word=UNWRITTEN & 0xFFFF_FFFF,
            **logs,
        )
