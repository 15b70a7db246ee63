"""`malloc` and `free` in a kernel."""

from __future__ import annotations

import threading
from functools import cached_property

import attrs

from simwarp.diagnostics.findings import Kind
from simwarp.ir import HostThread, Space, Variable

HEAP_BYTES = 8 << 20
"""CUDA's default."""
ALIGNMENT = 16


@attrs.define
class _Blocks:
    """Reuses freed bytes as late as it can, since to the race check reuse looks like sharing."""

    sizes: dict[int, int] = attrs.Factory(dict)
    gaps: list[tuple[int, int]] = attrs.Factory(lambda: [(0, HEAP_BYTES)])
    freed: bool = False

    def take(self, size: int) -> int | None:
        for place, (start, end) in enumerate(self.gaps):
            if size <= end - start:
                self.gaps[place : place + 1] = [(start + size, end)] * (start + size < end)
                self.sizes[start] = size
                return start
        if not self.freed:
            return None
        starts = sorted(self.sizes)
        ends = [0, *(start + self.sizes[start] for start in starts)]
        self.gaps = [gap for gap in zip(ends, [*starts, HEAP_BYTES]) if gap[0] < gap[1]]
        self.freed = False
        return self.take(size)

    def give_back(self, start: int) -> bool:
        known = self.sizes.pop(start, None) is not None
        self.freed |= known
        return known


class Heap:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def memory(self) -> Variable:
        return Variable("the heap", Space.GLOBAL, HEAP_BYTES, ALIGNMENT)

    @property
    def _blocks(self) -> _Blocks:
        blocks: _Blocks = self.memory.ledger.setdefault("blocks", _Blocks())
        return blocks

    def malloc(self, thread: HostThread) -> list[int]:
        size = max(thread.inputs[0] + -thread.inputs[0] % ALIGNMENT, ALIGNMENT)
        with self._lock:
            start = self._blocks.take(size)
        return [0 if start is None else self.memory.address + start]

    def free(self, thread: HostThread) -> None:
        address = thread.inputs[0]
        with self._lock:
            known = self._blocks.give_back(address - self.memory.address)
        if address and not known:
            message = f"free of {address:#x}, which is not a live block from malloc"
            thread.fail(Kind.INVALID_OPERAND, message)
