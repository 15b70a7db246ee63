"""Sees what the host has changed under unfinished work, where its accesses cannot be trapped.

Pages that such work touches are copied, and compared at the wait or before the next work on them.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.checks.footprints.state import ATOMIC, READ, WRITE
from simwarp.device.hazards import Extent, Hazards, python_caller, raise_any
from simwarp.device.host_memory import allocation_of
from simwarp.device.ledger import bytes_of, pages_of, runs
from simwarp.device.options import current_options
from simwarp.device.stream_races import CHANGED
from simwarp.device.streams import Moment
from simwarp.diagnostics.findings import Finding
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.allocation import Allocation

_QUICK_PAGES = 256
"""A launch compares no more of an argument, so that a small one on a large array stays quick."""
_CHUNK = 1 << 16
_RACING = READ, WRITE, ATOMIC


class _Kept:
    def __init__(self, allocation: Allocation) -> None:
        self.bytes = np.empty(allocation.size, np.uint8)
        self.pages = np.zeros(pages_of(allocation, 0, allocation.size + 1).stop, bool)
        """Those that `bytes` has."""


class HostChanges:
    def __init__(self, hazards: Hazards) -> None:
        self._hazards = weakref.proxy(hazards)
        self._allocations = weakref.WeakSet[Allocation]()
        self._kept = weakref.WeakKeyDictionary[Allocation, _Kept]()
        hazards.timeline.before_wait = lambda moment: raise_any(self.at_wait(moment))

    def add(self, allocation: Allocation) -> None:
        self._allocations.add(allocation)

    def under(self, region: NamedRegion) -> Allocation | None:
        """A pinned array is an argument as any host array is, perhaps in a tensor's wrapping."""
        for allocation in allocation_of(region.array), *self._kept:
            if allocation is None or allocation not in self._allocations:
                continue
            if 0 <= region.host - allocation.host <= allocation.size - region.size:
                return allocation
        return None

    def overlook(self) -> None:
        with self._hazards.running:
            self._kept.clear()

    def _compare(
        self, allocation: Allocation, pages: NDArray[np.bool_], first: int, allow: Any
    ) -> list[Finding]:
        """`pages` start at page `first`."""
        storage, kept = allocation.storage, self._kept[allocation].bytes

        def changes() -> Iterator[Extent]:
            for start, end in runs(pages):
                part = bytes_of(allocation, first + start, first + end)
                for offset in range(part.start, part.stop, _CHUNK):
                    chunk = slice(offset, min(offset + _CHUNK, part.stop))
                    for low, high in runs(storage[chunk] != kept[chunk]):
                        yield Extent(allocation, offset + low, high - low)

        ledger = self._hazards.ledger
        found: list[Finding] = ledger.by_host(
            ledger.timeline.waited, changes(), True, CHANGED, python_caller(), allow
        )
        return found

    def before(self, extents: Sequence[Extent], allow: Any, quick: bool = False) -> list[Finding]:
        """For the bytes that some work is about to touch. The caller holds the device."""
        found = []
        for extent in extents:
            if kept := self._kept.get(extent.allocation):
                pages = pages_of(extent.allocation, extent.offset, extent.end)
                if not quick or np.count_nonzero(kept.pages[pages]) <= _QUICK_PAGES:
                    found += self._compare(extent.allocation, kept.pages[pages], pages.start, allow)
                kept.pages[pages] = False
        return found

    def after(self, extents: Sequence[Extent], first_stamp: int = 1) -> None:
        """Of many pages, only those are kept that were touched from this stamp on."""
        with self._hazards.running:
            for extent in extents:
                if extent.allocation in self._allocations:
                    self._keep(extent, first_stamp)

    def _keep(self, extent: Extent, first_stamp: int) -> None:
        allocation, ledger = extent.allocation, self._hazards.ledger
        pages = pages_of(allocation, extent.offset, extent.end)
        stamps = ledger.last_stamps(allocation, ledger.timeline.waited, _RACING)[pages]
        wanted = stamps >= (first_stamp if np.count_nonzero(stamps) > _QUICK_PAGES else 1)
        if wanted.any():
            kept = self._kept.get(allocation) or _Kept(allocation)
            self._kept[allocation], kept.pages[pages] = kept, wanted
            for start, end in runs(wanted):
                part = bytes_of(allocation, pages.start + start, pages.start + end)
                kept.bytes[part] = allocation.storage[part]

    def at_wait(self, moment: Moment) -> list[Finding]:
        """In the pages whose work is all complete at that moment."""
        found: list[Finding] = []
        if not self._kept:
            return found
        with self._hazards.running:
            ledger, options = self._hazards.ledger, current_options()
            after = moment | ledger.timeline.waited
            for allocation, kept in list(self._kept.items()):
                ending = kept.pages & (ledger.last_stamps(allocation, after, _RACING) == 0)
                found += self._compare(allocation, ending, 0, options.allow) * bool(options.check)
                kept.pages &= ~ending
                if not kept.pages.any():
                    del self._kept[allocation]
        return found
