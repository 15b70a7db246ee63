"""The accesses of the work that the host has not waited for.

An allocation has a layer of stamps for each chain of work that touches it. An access overwrites the
stamp of an earlier one of its kind in its own layer: whatever has no order after that one has none
after this one either. So memory follows the bytes that are touched, and not the number of launches.
"""

from __future__ import annotations

import ctypes
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.checks.footprints import state
from simwarp.checks.footprints.state import PAGE_BITS, SITE_BITS, TABLES, TOUCHED, Box, Layer, Probe
from simwarp.checks.units import footprint_hooks
from simwarp.device.footprint import Footprint
from simwarp.device.hazards import Extent, Issue
from simwarp.device.stream_races import Entry, Race, Rivals, explain
from simwarp.device.streams import Moment, Timeline, Work
from simwarp.diagnostics.findings import Finding, Site
from simwarp.engine.allocation import Allocation, Residence
from simwarp.engine.execution import Execution
from simwarp.engine.state import Watcher
from simwarp.native.structs import view_array
from simwarp.native.units import callable_at

_FEWEST_SWEPT = 2048
_CELLS_PER_ENTRY = 256
"""A sweep waits for a new entry for every so many cells that it reads."""
_SEES_FLAGS = 1 << state.FOLLOWS + state.FLAG
_NUMBER, _FIRST = attrgetter("number"), attrgetter("first")

Pages = tuple[int, int, bool]
"""The offsets of their start and end, and whether unfinished work writes there."""


def skew(allocation: Allocation) -> int:
    """The place of its first byte."""
    return allocation.address % (1 << PAGE_BITS)


def runs(values: NDArray[Any]) -> Iterator[tuple[int, int]]:
    """The start and end of each run of equal values other than 0."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return ((start, end) for start, end in pairwise(edges) if start < end and values[start])


def bytes_of(allocation: Allocation, first_page: int, end_page: int) -> slice:
    start, end = ((page << PAGE_BITS) - skew(allocation) for page in (first_page, end_page))
    return slice(max(start, 0), min(end, allocation.size))


def pages_of(allocation: Allocation, start: int, end: int) -> slice:
    return slice(start + skew(allocation) >> PAGE_BITS, -(-end - skew(allocation) >> PAGE_BITS))


class OwnedLayer(Layer):
    if TYPE_CHECKING:
        last: int
        """The number of its last work."""
        release: Callable[[int], int]

    def __del__(self, address_of: Any = ctypes.addressof) -> None:
        self.release(address_of(self))

    def cells(self, kind: int, table: int) -> NDArray[np.int64] | None:
        address, bits = self.tables[kind * TABLES + table], state.CELL_BITS >> 4 * table & 15
        return view_array(np.int64, address, (self.size >> bits) + 1) if address else None


class Ledger:
    """Its user holds the device."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._layers = weakref.WeakKeyDictionary[Allocation, dict[int, OwnedLayer]]()
        self.host_visible = weakref.WeakKeyDictionary[Allocation, list[tuple[int, int]]]()
        """Those that may have unfinished work, with where their layers were when last asked."""
        self._touched = weakref.WeakSet[Allocation]()
        self._waited: Moment | None = None
        """Both since `unfinished_changes` was last called."""
        self._entries: list[Entry] = []
        self._sweep_at = _FEWEST_SWEPT
        self._first, self._block_threads = 1 << SITE_BITS, 1
        self._native = footprint_hooks()
        self._touch_box = callable_at(self._native["touch_box"], 5)
        self._release = callable_at(self._native["release"], 1)
        # The host's accesses may be judged while a launch is under way.
        self.probe, self._box_probe = Probe(), Probe()
        self.probes = [self.probe]
        """One for each worker of the current launch."""
        self._region_layers = [(ctypes.c_int64 * 0)()]
        """The last is in use. A worker may still be reading one that it has replaced."""

    def enter(self, entry: Entry, block_threads: int = 1) -> None:
        """Gives it stamps above all that are in use."""
        self._first += (self.probe.last_block + 1) * self._block_threads << SITE_BITS
        self.probe.last_block, self._block_threads = 0, block_threads
        entries = self._entries
        if entries and entries[-1].number <= self.timeline.waited.floor:
            entries.clear()
        elif len(entries) >= self._sweep_at:
            self._sweep()
        entry.first = self._first
        self._entries.append(entry)

    def _entry_of(self, stamp: int) -> Entry:
        return self._entries[bisect_right(self._entries, stamp, key=_FIRST) - 1]

    def _unordered(self, layers: dict[int, OwnedLayer], after: Moment) -> Iterator[OwnedLayer]:
        """Those with work that the moment does not cover, each told where that starts."""
        for chain, layer in layers.items():
            covered = after.last_in(chain)
            if layer.last > covered:
                place = bisect_right(self._entries, covered, key=_NUMBER)
                if place < len(self._entries):
                    layer.unordered = self._entries[place].first
                    yield layer

    def _sweep(self) -> None:
        """Drops the entries that no stamp of unfinished work stands for."""
        firsts = np.array([entry.first for entry in self._entries])
        is_live, read = np.zeros(len(firsts), bool), 0
        for layers in list(self._layers.values()):
            for layer in self._unordered(layers, self.timeline.waited):
                for cells in _unfinished_cells(layer):
                    stamps = cells[cells >= layer.unordered]
                    is_live[firsts.searchsorted(stamps, "right") - 1] = True
                    read += len(cells)
        self._entries = [entry for entry, live in zip(self._entries, is_live.tolist()) if live]
        alike: dict[Any, Any] = {}
        for entry in self._entries:  # those of a loop then take half the room
            entry.shape = alike.setdefault(entry.shape, entry.shape)
            entry.regions = alike.setdefault(regions := tuple(entry.regions), regions)
        self._sweep_at = 2 * len(self._entries) + _FEWEST_SWEPT + read // _CELLS_PER_ENTRY

    def layer_for(self, allocation: Allocation, work: Work) -> OwnedLayer:
        layers = self._layers.get(allocation)
        if layers is None:
            layers = self._layers[allocation] = {}
        layer = layers.get(work.chain)
        if layer is None:
            waited, before = self.timeline.waited, skew(allocation)
            for chain in [c for c, other in layers.items() if other.last <= waited.last_in(c)]:
                del layers[chain]
            is_visible = allocation.residence is not Residence.DEVICE
            layer = OwnedLayer(before + allocation.size, allocation.host - before, is_visible)
            layers[work.chain], layer.release = layer, self._release
        layer.last, layer.rival = work.number, 0  # type: ignore[assignment]
        if layer.host_visible:
            self.host_visible.setdefault(allocation, [])
            self._touched.add(allocation)
        return layer

    def first_rival(self, allocation: Allocation, rivals: Rivals) -> Any:
        """Links those of an allocation, and gives the address of the first or 0."""
        first: Any = 0
        for layer in self._unordered(self._layers.get(allocation, {}), rivals.after):
            layer.rival, first = first, ctypes.addressof(layer)
            if first not in rivals.layers:
                layer.followed, rivals.layers[first] = 0, (layer, allocation)
        return first

    def races(self, probe: Probe, rivals: Rivals, later: Entry) -> list[Race]:
        """Work that `later` may have waited for through memory is ordered before it from now on."""
        if probe.out_of_memory:
            probe.out_of_memory = 0
            raise MemoryError("the host has no memory left to look for races between streams")
        after = rivals.after
        for layer, _ in rivals.layers.values():
            if layer.followed and (work := self._entry_of(layer.followed).work):
                after |= (seen := attrs.evolve(work.end, microseconds=0))
                if later.work:
                    self.timeline.mark(later.work.stream, seen)
                    later.work = attrs.evolve(later.work, end=later.work.end | seen)
                else:
                    self.timeline.host_may_know(seen)
        found = []
        for number in range(probe.clash_count):
            clash = probe.clashes[number]
            earlier, (layer, allocation) = self._entry_of(clash.earlier), rivals.layers[clash.layer]
            assert earlier.work is not None
            if not after.covers(earlier.work) and (not later.work or earlier.number < later.number):
                found.append(Race(clash, earlier, later, allocation, layer.origin))
        return found

    def watch(self, issue: Issue, execution: Execution, allow: Any) -> Footprint:
        return Footprint(self, issue, execution, allow)

    def attach(self, execution: Execution, has_copies: bool) -> None:
        """Once `probe` has been told of the launch."""
        probe, others = self.probe, len(execution.workers) - 1
        probe.regions = probe.signalled = probe.clash_count = probe.block_end = 0
        if others:
            probe.last_block = execution.shape.blocks - 1
        self.probes = [probe, *(Probe.from_buffer_copy(probe) for _ in range(others))]
        hooks = self._native["on_access"], self._native["on_event"] if has_copies else 0
        for number, each in enumerate(self.probes):
            execution.watch(Watcher(*hooks).fill(state=each), number)

    def show(self, index: int, layer: Layer) -> None:
        """Gives the launch's next region its layer. Those before it that got none have none."""
        table = self._region_layers[-1]
        if index >= len(table):
            self._region_layers.append(table := (ctypes.c_int64 * (2 * index + 32))(*table))
        for skipped in range(self.probe.regions, index):
            table[skipped] = 0
        table[index] = ctypes.addressof(layer)
        for probe in self.probes:
            probe.layers, probe.regions = ctypes.addressof(table), index + 1  # type: ignore[assignment]

    def _touch(self, layer: Layer, role: int, extent: Extent, stamp: int) -> None:
        allocation = extent.allocation
        if min(extent.width, extent.rows, extent.slices) <= 0:
            return
        if min(extent.offset, extent.pitch, extent.slice_pitch) < 0 or extent.end > allocation.size:
            raise ValueError(f"{extent} is not within its allocation")
        place = skew(allocation) + extent.offset
        box = Box(place, extent.width, extent.rows, extent.pitch, extent.slices, extent.slice_pitch)
        if extent.pitch == extent.width:
            box.width, box.rows = extent.width * extent.rows, 1
        at = ctypes.addressof
        self._touch_box(at(self._box_probe), at(layer), role, at(box), stamp)

    def copy(
        self,
        work: Work,
        reads: Sequence[Extent],
        writes: Sequence[Extent],
        site: Callable[[], Site],
        awaited: bool,
        verb: str,
        allow: Any,
    ) -> list[Finding]:
        entry, probe = Entry(work, work.number, site, verb), self._box_probe
        self.enter(entry)
        probe.first, probe.block_first, probe.clash_count = entry.first, entry.first, 0
        rivals = Rivals(work.end | self.timeline.waited if work.end.latest else work.end)
        for extents, role in (reads, state.PLAIN_READ | _SEES_FLAGS), (writes, state.PLAIN_WRITE):
            stamp = entry.first + (2 * work.number + (role == state.PLAIN_WRITE) & state.SITE_MASK)
            for extent in extents:
                layer = Layer() if awaited else self.layer_for(extent.allocation, work)
                if work.end.latest:
                    layer.rival = self.first_rival(extent.allocation, rivals)
                if layer.rival or not awaited:
                    self._touch(layer, role, extent, stamp)
        return explain(self.races(probe, rivals, entry), allow)

    def by_host(
        self,
        after: Moment,
        extents: Iterable[Extent],
        writes: bool,
        verb: str,
        site: Callable[[], Site],
        allow: Any,
    ) -> list[Finding]:
        """For the first of the extents, all of one allocation, that races."""
        probe, rivals, layer = self._box_probe, Rivals(after | self.timeline.waited), Layer()
        role = state.PLAIN_WRITE if writes else state.PLAIN_READ | _SEES_FLAGS
        probe.clash_count = 0
        for extent in extents:
            layer.rival = layer.rival or self.first_rival(extent.allocation, rivals)
            if probe.clash_count or not layer.rival:
                break
            self._touch(layer, role, extent, 0)
        return explain(self.races(probe, rivals, Entry(None, 0, site, verb)), allow)

    def forget(self, allocation: Allocation) -> None:
        self._layers.pop(allocation, None)
        if allocation in self.host_visible:
            self._touched.add(allocation)

    def last_stamps(
        self, allocation: Allocation, after: Moment, kinds: Iterable[int]
    ) -> NDArray[np.int64]:
        """For each page, that of the last such access which the moment does not cover, or 0."""
        stamps = np.zeros((skew(allocation) + allocation.size >> PAGE_BITS) + 1, np.int64)
        for layer in self._unordered(self._layers.get(allocation, {}), after):
            for kind in kinds:
                if (touched := layer.cells(kind, TOUCHED)) is not None:
                    np.maximum(stamps, touched, out=stamps, where=touched >= layer.unordered)
        return stamps

    def unfinished_changes(self) -> dict[Allocation, list[Pages]]:
        changes, waited = dict[Allocation, list[Pages]](), self.timeline.waited
        for allocation in list(self._touched if waited is self._waited else self.host_visible):
            layers = self._unordered(self._layers.get(allocation, {}), waited)
            progress = [(layer.last, layer.unordered) for layer in layers]
            if not progress:
                self.host_visible.pop(allocation, None)
                changes[allocation] = []
            elif progress != self.host_visible[allocation]:
                self.host_visible[allocation] = progress
                changes[allocation] = list(self._unfinished_in(allocation))
        self._touched.clear()
        self._waited = waited
        return changes

    def _unfinished_in(self, allocation: Allocation) -> Iterator[Pages]:
        written = self.last_stamps(allocation, self.timeline.waited, (state.WRITE, state.ATOMIC))
        read = self.last_stamps(allocation, self.timeline.waited, (state.READ,))
        for first, end in runs(np.where(written, 2, read != 0)):
            part = bytes_of(allocation, first, end)
            yield part.start, part.stop, bool(written[first])


def _unfinished_cells(layer: OwnedLayer) -> Iterator[NDArray[np.int64]]:
    for kind in range(state.KINDS):
        touched = layer.cells(kind, TOUCHED)
        pages = [] if touched is None else list(runs(touched >= layer.unordered))
        for table in range(TABLES) if pages else ():
            cells, bits = layer.cells(kind, table), PAGE_BITS - (state.CELL_BITS >> 4 * table & 15)
            if cells is not None:
                yield from (cells[first << bits : end << bits] for first, end in pages)
