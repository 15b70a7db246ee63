"""Python's side of `native.usage`, which tells the racing reads whose values are dropped."""

from __future__ import annotations

import ctypes
from collections import defaultdict

import numpy as np

from simwarp.checks import units
from simwarp.checks.native.records import Entry
from simwarp.checks.native.state import Monitor, Usage
from simwarp.checks.stamps import Access, Stamps
from simwarp.engine.execution import Execution
from simwarp.engine.state import Watcher
from simwarp.ir import Effect, Space
from simwarp.native.structs import view_array

_MOST_CLASSES = 63
_MOST_TIMES = 1 << 25
"""A launch with many threads has fewer classes, which can only make more reads count as used."""


class UnusedReads:
    def __init__(self, execution: Execution, monitor: Monitor) -> None:
        launch, code = execution.launch, execution.encoded.flat.instructions
        racing = (Space.GENERIC, Space.GLOBAL, Space.SHARED)
        forms = enumerate(i.opcode for i in code)
        loads = [pc for pc, f in forms if f.effect is Effect.LOAD and f.space in racing]
        self._threads = launch.warps * launch.warp_size
        threads = launch.blocks * self._threads
        count = max(1, min(len(loads), _MOST_CLASSES, _MOST_TIMES // threads))
        self._class_of = {pc: number % count for number, pc in enumerate(loads)}
        classes = np.zeros(len(code), np.int64)
        classes[loads] = [1 << number for number in self._class_of.values()]
        self._last_uses = np.zeros((threads, count), np.int64)
        self._usage = Usage(count=count).fill(classes=classes, last_uses=self._last_uses)
        monitor.fill(usage=self._usage)
        execution.watch(Watcher(**units.usage_hooks(), state=ctypes.addressof(monitor)))

    def _is_used(self, read: Access) -> bool:
        if read.pc not in self._class_of:
            return True
        thread = read.block * self._threads + read.thread
        return bool(self._last_uses[thread, self._class_of[read.pc]] > read.time)

    def used(self, stamps: Stamps) -> dict[int, list[tuple[Access, Access, int]]]:
        """By a race's record, each racing read that is used, with its write and address."""
        table, found = self._usage.racing[0], defaultdict(list)
        entries = view_array(np.dtype(Entry), table.entries, table.capacity) if table.count else ()
        for stamp, record, write, place in filter(lambda e: e[0], np.asarray(entries).tolist()):
            if self._is_used(read := stamps.access(stamp)):
                found[record].append((read, stamps.access(write), place))
        return found
