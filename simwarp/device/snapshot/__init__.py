"""Puts back what a launch wrote, so that it can run a second time.

A region is copied before the run. One that is far larger than the launch, such as a program's own
pool, is copied page by page as the run writes it.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Collection, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from simwarp.device.snapshot.state import CLAIMED, PAGE_BITS, SAVED, Pages
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.allocation import Allocation
from simwarp.engine.execution import Execution
from simwarp.engine.provenance import shows_all_writes
from simwarp.engine.state import Watcher
from simwarp.native.structs import address_of
from simwarp.native.units import entry_points

_LARGE_BYTES, _BYTES_PER_THREAD = 1 << 22, 1 << 7
"""A region with more than both is copied page by page."""
_FEW_MARKS = 1 << 16
_WORDS_AT_ONCE = 1 << 16
_BYTES_PER_STEP = 16
"""Watching a warp instruction costs about as much as copying these."""


def _copy_of_marks(marks: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Most arrays are all defined or all undefined, and then it takes no memory."""
    if marks.size > _FEW_MARKS and (least := marks.min()) == marks.max():
        return np.broadcast_to(least, marks.shape)
    return marks.copy()


class _Kept:
    """A region's bytes and marks as they were. The pages that are not saved are so still."""

    def __init__(self, region: NamedRegion, allocation: Allocation, is_paged: bool) -> None:
        self.region, self.allocation = region, allocation
        self.heap = allocation.heap and allocation.heap.copy()
        self.now = [region.part(allocation.storage)]
        if allocation.undefined is not None:
            self.now.append(region.part(allocation.undefined))
        if is_paged:
            self.before = [np.empty_like(self.now[0])]
            self.before += [np.zeros(region.size, np.uint8) for _ in self.now[1:]]
        else:
            self.before = [self.now[0].copy(), *map(_copy_of_marks, self.now[1:])]
        self.saved = np.zeros((region.size >> PAGE_BITS) + 1, np.int64) if is_paged else None

    @property
    def has_marks(self) -> bool:
        return len(self.now) > 1

    def overlaps(self, region: NamedRegion) -> bool:
        return -region.size < region.host - self.region.host < self.region.size

    def pieces(self, saved: bool = True) -> Iterator[slice]:
        if self.saved is None:
            yield slice(None)
            return
        edges = np.flatnonzero(np.diff((self.saved != 0) == saved, prepend=False, append=False))
        for start, end in (edges.reshape(-1, 2) << PAGE_BITS).tolist():
            yield slice(start, end)

    def save_the_rest(self) -> None:
        if self.saved is not None:
            for piece in self.pieces(saved=False):
                for now, before in zip(self.now, self.before):
                    before[piece] = now[piece]
            self.saved[:] = CLAIMED | SAVED

    def restore(self, marks: bool) -> None:
        for piece in self.pieces():
            for now, before in zip(self.now, self.before if marks else self.before[:1]):
                now[piece] = before[piece]
        self.allocation.heap = self.heap

    def define_changes(self) -> None:
        size = math.gcd(self.region.item_size or 4, self.region.size, 8)
        word = np.dtype(f"u{size}")
        for piece in self.pieces():
            words = [each[piece].view(word) for each in (*self.now, self.before[0])]
            for start in range(0, len(words[0]), _WORDS_AT_ONCE):
                now, marks, before = (each[start : start + _WORDS_AT_ONCE] for each in words)
                if marks.max():
                    marks[(now != before) & (marks == np.iinfo(word).max)] = 0


class _Pager:
    """Has one run save the pages that it writes."""

    def __init__(self, execution: Execution) -> None:
        self._execution = weakref.proxy(execution)
        """It holds its visitors. A cycle would keep the arguments, and the copies of them."""
        self._encoded, shape = execution.encoded, execution.shape
        self._large = max(_LARGE_BYTES, _BYTES_PER_THREAD * shape.started_blocks * shape.threads)
        self._watchers: list[Watcher] = []
        self._pages: list[Pages] = []
        self._is_too_late = False

    def hang(self) -> None:
        if not self._watchers:
            hooks = entry_points(f"{__name__}.hooks", "on_access")
            self._watchers = [Watcher().fill(**hooks) for _ in self._execution.workers]
            for number, watcher in enumerate(self._watchers):
                self._execution.watch(watcher, number)

    def visit(self, visitor: Callable[[NamedRegion], None]) -> None:
        """A run that has no watcher is compiled to tell none, so it cannot get one later. Of the
        others, only the checker is sure to stay."""
        address_map = self._execution.address_map
        address_map.visit(visitor)
        self._is_too_late = not (self._watchers or address_map.checker)

    def sees_writes(self) -> bool:
        return not self._is_too_late and shows_all_writes(self._encoded)

    def is_large(self, region: NamedRegion) -> bool:
        return region.size > self._large

    def add(self, region: NamedRegion, kept: _Kept) -> None:
        marks = address_of(kept.before[1]) if kept.has_marks else 0
        pages = Pages(marks=marks).fill(region=region, states=kept.saved, bytes=kept.before[0])
        self.hang()
        self._pages.append(pages.fill(next=self._watchers[0].state))
        for watcher in self._watchers:
            watcher.fill(state=pages)


class Snapshot:
    def __init__(self, own: Collection[Allocation] = ()) -> None:
        """`own` is memory that no other form of the kernel writes."""
        self._own = set(own)
        self._kept: list[_Kept] = []
        self._paged: list[_Kept] = []

    def _keep(self, pager: _Pager, region: NamedRegion) -> None:
        allocation = region.allocation
        if allocation is None or not (region.written or allocation.heap):
            return
        for kept in self._paged:
            if kept.overlaps(region):
                kept.save_the_rest()
        is_paged = (
            pager.is_large(region)
            and not allocation.heap
            and not any(kept.overlaps(region) for kept in self._kept)
            and pager.sees_writes()
        )
        self._kept.append(_Kept(region, allocation, is_paged))
        if is_paged:
            self._paged.append(self._kept[-1])
            pager.add(region, self._kept[-1])

    def take(self, execution: Execution) -> None:
        """Of each region that the run may write. Call it after the other watchers are hung, so
        that it sees an access before they do."""
        pager, address_map = _Pager(execution), execution.address_map
        if address_map.provenance.possibly_written is None and not address_map.checker:
            pager.hang()  # it may come to a large allocation through a pointer
        pager.visit(partial(self._keep, pager))

    def undo(self) -> None:
        for kept in reversed(self._kept):
            kept.restore(marks=True)

    def restore_bytes(self) -> None:
        """For another form to run. Which of them are defined stays as the first run left it."""
        self._kept = [kept for kept in self._kept if kept.allocation not in self._own]
        for kept in reversed(self._kept):
            kept.restore(marks=False)

    def follow(self, execution: Execution, steps: int) -> None:
        """The other form, of about so many warp instructions, which may write what the first did
        not. That matters to `define_changes`, and to `restore_bytes` after several workers."""
        may_be_undone, pager = len(execution.workers) > 1, _Pager(execution)
        known = {(kept.region.host, kept.region.size): kept for kept in self._kept}
        waiting = {kept for kept in self._paged if may_be_undone or kept.has_marks}

        def follow(region: NamedRegion) -> None:
            kept = known.get((region.host, region.size))
            if kept is None:
                if may_be_undone or region.undefined:
                    self._keep(pager, region)
            elif kept in waiting:
                waiting.remove(kept)
                if region.size > _BYTES_PER_STEP * steps and pager.sees_writes():
                    pager.add(region, kept)
                else:
                    kept.save_the_rest()

        if waiting:
            named = {(region.host, region.size) for region in execution.address_map.regions}
            if any((kept.region.host, kept.region.size) not in named for kept in waiting):
                pager.hang()
        pager.visit(follow)

    def define_changes(self) -> None:
        """Under its own schedule and rounding, the other form may write other elements. So each
        wholly undefined one that has changed counts as written."""
        for kept in self._kept:
            if kept.has_marks:
                kept.define_changes()
