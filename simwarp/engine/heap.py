"""Which parts of a heap `malloc` has given out.

A block's bytes are in the heap's allocation, but its address is its own: far beyond the allocation,
apart from the other blocks, and not used again for a long time. So an overrun or a use after
`free` finds nothing there.
"""

from __future__ import annotations

import attrs

from simwarp.ir.addresses import GRANULE_BITS

HEAP_BYTES = 8 << 20
"""CUDA's default."""
ALIGNMENT = 16
_END_GRANULE = 1 << 20
MAX_HEAP_BYTES = _END_GRANULE << GRANULE_BITS >> 3
_LINE = 128


@attrs.frozen
class HeapBlock:
    distance: int
    """Of its address from the heap's."""
    offset: int
    """Of its bytes in the heap."""
    size: int

    @property
    def end(self) -> int:
        return self.offset + max(self.size + -self.size % ALIGNMENT, ALIGNMENT)


@attrs.define
class Heap:
    size: int = HEAP_BYTES
    _live: set[HeapBlock] = attrs.Factory(set)
    _by_granule: dict[int, HeapBlock] = attrs.Factory(dict)
    """Freed ones too."""
    _gaps: list[tuple[int, int]] = attrs.Factory(lambda self: [(0, self.size)], takes_self=True)
    _next_granule: int = attrs.Factory(lambda self: self._first_granule, takes_self=True)
    _freed: bool = False

    @property
    def _first_granule(self) -> int:
        return max(self.size, HEAP_BYTES) * 2 >> GRANULE_BITS

    def copy(self) -> Heap:
        own = set(self._live), dict(self._by_granule), list(self._gaps)
        return Heap(self.size, *own, self._next_granule, self._freed)

    def _take_bytes(self, size: int) -> int | None:
        for place, (start, end) in enumerate(self._gaps):
            if size <= end - start:
                self._gaps[place : place + 1] = [(start + size, end)] * (start + size < end)
                return start
        if not self._freed:
            return None
        taken = sorted((block.offset, block.end) for block in self._live)
        gaps = zip([0, *(end for _, end in taken)], [*(start for start, _ in taken), self.size])
        self._gaps, self._freed = [gap for gap in gaps if gap[0] < gap[1]], False
        return self._take_bytes(size)

    def _take_granules(self, count: int) -> range | None:
        for _ in range(_END_GRANULE // count):
            if self._next_granule + count > _END_GRANULE:
                self._next_granule = self._first_granule
            granules = range(self._next_granule, self._next_granule + count)
            self._next_granule = granules.stop
            if self._live.isdisjoint(map(self._by_granule.get, granules)):
                return granules
        return None

    def take(self, size: int) -> HeapBlock | None:
        """None if there is no room."""
        offset = self._take_bytes(HeapBlock(0, 0, size).end)
        if offset is None:
            return None
        granules = self._take_granules(1 + (size + (3 << GRANULE_BITS - 2) >> GRANULE_BITS))
        if granules is None:
            return None
        # Somewhere in the second quarter of its first granule, and as aligned as its bytes are.
        lines = 64 + (granules.start * 0x9E37_79B9 >> 26 & 63)
        block = HeapBlock(
            (granules.start << GRANULE_BITS) + lines * _LINE + offset % _LINE, offset, size
        )
        self._by_granule |= dict.fromkeys(granules, block)
        self._live.add(block)
        return block

    def near(self, distance: int) -> HeapBlock | None:
        """The block, live or freed, that an address is in or is a stray from."""
        return self._by_granule.get(distance >> GRANULE_BITS)

    def is_live(self, block: HeapBlock) -> bool:
        return block in self._live

    def give_back(self, block: HeapBlock) -> None:
        self._live.remove(block)
        self._freed = True
