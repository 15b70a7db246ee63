"""`malloc` and `free` in a kernel."""

from __future__ import annotations

import threading
from functools import cached_property

from simwarp.findings import Kind
from simwarp.ir import HostThread, Space, Variable

HEAP_BYTES = 8 << 20
"""CUDA's default."""
ALIGNMENT = 16


class Heap:
    """Reuses freed bytes as late as it can, since to the race check reuse looks like sharing."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sizes: dict[int, int] = {}
        self._gaps = [(0, HEAP_BYTES)]
        self._freed = False

    @cached_property
    def memory(self) -> Variable:
        return Variable("the heap", Space.GLOBAL, HEAP_BYTES, ALIGNMENT)

    def malloc(self, thread: HostThread) -> list[int]:
        size = max(thread.inputs[0] + -thread.inputs[0] % ALIGNMENT, ALIGNMENT)
        with self._lock:
            start = self._take(size)
            if start is None and self._freed:
                self._find_gaps()
                start = self._take(size)
        return [0 if start is None else self.memory.address + start]

    def free(self, thread: HostThread) -> None:
        address = thread.inputs[0]
        with self._lock:
            known = self._sizes.pop(address - self.memory.address, None) is not None
            self._freed |= known
        if address and not known:
            message = f"free of {address:#x}, which is not a live block from malloc"
            thread.fail(Kind.INVALID_OPERAND, message)

    def _take(self, size: int) -> int | None:
        for place, (start, end) in enumerate(self._gaps):
            if size <= end - start:
                self._gaps[place : place + 1] = [(start + size, end)] * (start + size < end)
                self._sizes[start] = size
                return start
        return None

    def _find_gaps(self) -> None:
        starts = sorted(self._sizes)
        ends = [0, *(start + self._sizes[start] for start in starts)]
        self._gaps = [gap for gap in zip(ends, [*starts, HEAP_BYTES]) if gap[0] < gap[1]]
        self._freed = False
