"""Which parts of a heap `malloc` has given out."""

from __future__ import annotations

import attrs

HEAP_BYTES = 8 << 20
"""CUDA's default."""
ALIGNMENT = 16


@attrs.define
class Heap:
    """Reuses freed bytes as late as it can, since to the race check reuse looks like sharing."""

    _sizes: dict[int, int] = attrs.Factory(dict)
    _gaps: list[tuple[int, int]] = attrs.Factory(lambda: [(0, HEAP_BYTES)])
    _freed: bool = False

    def take(self, size: int) -> int | None:
        """An offset, if there is room."""
        size = max(size + -size % ALIGNMENT, ALIGNMENT)
        for place, (start, end) in enumerate(self._gaps):
            if size <= end - start:
                self._gaps[place : place + 1] = [(start + size, end)] * (start + size < end)
                self._sizes[start] = size
                return start
        if not self._freed:
            return None
        starts = sorted(self._sizes)
        ends = [0, *(start + self._sizes[start] for start in starts)]
        self._gaps = [gap for gap in zip(ends, [*starts, HEAP_BYTES]) if gap[0] < gap[1]]
        self._freed = False
        return self.take(size)

    def give_back(self, start: int) -> bool:
        known = self._sizes.pop(start, None) is not None
        self._freed |= known
        return known
