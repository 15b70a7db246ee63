"""Puts back what a launch wrote, so that it can run a second time."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from simwarp.engine.address_map import NamedRegion
from simwarp.engine.heap import Heap


class Snapshot:
    """Of the bytes alone: which of them are defined stays as the first run left it."""

    def __init__(self) -> None:
        self._kept: list[tuple[NamedRegion, NDArray[np.uint8], Heap | None]] = []

    def keep(self, region: NamedRegion) -> None:
        """To be called before the launch touches the region."""
        allocation = region.allocation
        if allocation is not None and (region.written or allocation.heap):
            before = region.part(allocation.storage).copy()
            self._kept.append((region, before, allocation.heap and allocation.heap.copy()))

    def restore(self) -> None:
        for region, before, heap in self._kept:
            assert region.allocation is not None
            region.part(region.allocation.storage)[:] = before
            region.allocation.heap = heap

    def define_changes(self) -> None:
        """Counts each wholly undefined element as written, if it is no longer as it was kept."""
        for region, before, _ in self._kept:
            assert region.allocation is not None
            if region.allocation.undefined is None:
                continue
            size = math.gcd(region.item_size or 4, before.size, 8)
            word = np.dtype(f"u{size}")
            marks = region.part(region.allocation.undefined).view(word)
            changed = region.part(region.allocation.storage).view(word) != before.view(word)
            marks[changed & (marks == np.iinfo(word).max)] = 0
