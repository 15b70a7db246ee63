"""Explains races: the widest pair of threads for each two lines, and the cure that fits."""

from __future__ import annotations

import ctypes
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import attrs

from simwarp.checks.allow import SAME_VALUE, UNUSED_READ
from simwarp.checks.explain.evidence import Evidence, describe
from simwarp.checks.native import flags, records
from simwarp.checks.native.records import Record
from simwarp.checks.stamps import Access
from simwarp.checks.unused_reads import UnusedReads
from simwarp.diagnostics.findings import Finding, Kind
from simwarp.engine.execution import coordinates
from simwarp.ir import Effect, Space

_BETWEEN = ("lanes of a warp", "warps", "blocks")
_LOST_UPDATE = (
    "each thread reads the element and writes it back, so updates are lost: "
    "use an atomic, such as an atomic add or max"
)
_ABSENCES = {
    records.PEER_NOT_STARTED: (
        "{} is used in the shared memory of rank {}, whose block may not have started",
        "put the cluster's barrier (cluster.sync) before the first use of another block's memory",
    ),
    records.PEER_GONE: (
        "{} is used in the shared memory of rank {}, whose block may have exited",
        "keep that block until then: end the kernel with the cluster's barrier (cluster.sync), "
        "or with a wait for the mbarrier that is signalled",
    ),
    records.SOURCE_GONE: (
        "a copy reads {} in the shared memory of rank {}, whose block may have exited",
        "let the receiver wait for the copy, and then end the kernel with the cluster's barrier",
    ),
}


@attrs.frozen
class Race:
    """Between two instructions."""

    finding: Finding
    sort: str
    """As `Rule.sort`, if all that it counts are of one."""
    rank: tuple[int, ...]
    """Of the races between two lines, the one with the greatest is shown."""


class Races(Evidence):
    def races(self, replicates: bool, unused: UnusedReads | None) -> Iterator[Race]:
        used = unused.used(self.stamps) if unused else {}
        for record, earlier, later in self.records(records.RACE, records.SAME_VALUE_RACE):
            sort, place = SAME_VALUE * (record.kind == records.SAME_VALUE_RACE), record.place
            if unused and earlier.writes != later.writes:
                if pairs := used.get(ctypes.addressof(record)):
                    read, write, place = max(pairs, key=lambda pair: self._width(*pair[:2]))
                    earlier, later = (write, read) if earlier.writes else (read, write)
                else:
                    sort = UNUSED_READ
            if not self._is_by_design(place, earlier, later, replicates):
                finding = self._race(place, earlier, later)
                rank = self._width(earlier, later), finding.help == _LOST_UPDATE, not sort
                yield Race(attrs.evolve(finding, count=record.count), sort, rank)
        for record, write, copy in self.records(records.UNFENCED_PROXY):
            yield Race(
                attrs.evolve(self._proxy(record, write, copy), count=record.count), "", (-1,)
            )
        for record, leaving, visit in self.records(*_ABSENCES):
            finding = self._absence(record, leaving, visit)
            yield Race(attrs.evolve(finding, count=record.count), "", (-1, -record.kind))

    def _width(self, a: Access, b: Access) -> int:
        return 2 if a.block != b.block else int(a.thread // self.lanes != b.thread // self.lanes)

    def _same_cluster(self, *accesses: Access) -> bool:
        shape = self.execution.shape
        a, b = (coordinates(access.block, shape.grid) for access in accesses)
        return all(x // n == y // n for x, y, n in zip(a, b, shape.cluster or (1, 1, 1)))

    def _is_by_design(self, place: int, earlier: Access, later: Access, replicates: bool) -> bool:
        """Triton's replicas all store their element in shared memory, and may round it apart."""
        region, _ = self.locate(place)
        if any(v.races_by_design and v.name == region.name for v in self.execution.encoded.placed):
            return True
        stores = all(a.instruction.opcode.effect is Effect.STORE for a in (earlier, later))
        return replicates and stores and region.space == Space.SHARED

    @cached_property
    def _lost_updates(self) -> set[frozenset[int]]:
        """Pairs of pcs: two racing writes, and a read that decides one and races with the other."""
        reads, writes = defaultdict[int, set[int]](set), set[tuple[int, int]]()
        for _, earlier, later in self.records(records.RACE, records.SAME_VALUE_RACE):
            if earlier.writes and later.writes:
                writes |= {(earlier.pc, later.pc), (later.pc, earlier.pc)}
            else:
                write, read = (earlier, later) if earlier.writes else (later, earlier)
                reads[write.pc].add(read.pc)
        return {
            frozenset([other, pc])
            for store, other in writes
            for load in reads[other]
            if self.flow.decides(load, store)
            for pc in (load, store)
        }

    def _cure(self, earlier: Access, later: Access) -> str:
        both = earlier.facts & later.facts
        if earlier.facts & flags.MULTIPLIES:
            return "wait for its group (wgmma.wait_group), and then synchronize with the writer"
        if earlier.flags & flags.IN_FLIGHT:
            return "wait for the copy first, and then synchronize if another thread issued it"
        if (earlier.facts | later.facts) & flags.FETCHES:
            return "a texture shows what earlier launches wrote: write elsewhere, or fetch later"
        if both & flags.STRONG:
            sizes = {access.facts & flags.FORM for access in (earlier, later)}
            narrow = [a.facts for a in (earlier, later) if a.facts & flags.NARROW]
            if earlier.block != later.block and narrow:
                scope = "cluster" if all(f & flags.CLUSTER_WIDE for f in narrow) else "block"
                return (
                    f"an atomic of {scope} scope is atomic only within its {scope}: "
                    "use device scope"
                )
            if len(sizes - {0}) > 1:
                return "accesses are atomic only against those of the same size: use one size"
            return "volatile does not make an update atomic: use an atomic, or let one thread write"
        if frozenset([earlier.pc, later.pc]) in self._lost_updates:
            return _LOST_UPDATE
        if earlier.block != later.block and self._same_cluster(earlier, later):
            return "put the cluster's barrier (cluster.sync), or an mbarrier, between them"
        if earlier.block != later.block:
            return (
                "no barrier orders blocks: use atomics, a second launch, "
                "or a flag with a fence before it is set and another after it is seen"
            )
        if earlier.flags & later.flags & flags.WRITES and earlier.pc == later.pc:
            return "let one thread write, give each its own element, or use an atomic"
        if earlier.thread // self.lanes == later.thread // self.lanes:
            return "put a barrier between them: syncwarp is enough if only one warp takes part"
        return "put a barrier (syncthreads) between them"

    def _race(self, place: int, earlier: Access, later: Access) -> Finding:
        region, element = self.locate(place, earlier, later)
        first, second = ("write" if access.writes else "read" for access in (earlier, later))
        if earlier.flags & flags.IN_FLIGHT:
            other = "a wgmma" if earlier.facts & flags.MULTIPLIES else "an asynchronous copy"
            problem = f"{second} of {element} while {other} still {first}s it"
        elif later.facts & flags.FETCHES:
            problem = f"texture fetch of {element} after a write in the same launch"
        else:
            between = _BETWEEN[self._width(earlier, later)]
            problem = f"{second} of {element} with no order after a {first}, between {between}"
        sites = tuple(self.site(a, f"{a.verb} {element}") for a in (earlier, later))
        message = f"{problem} ({describe(region, place, self.execution.shape.cluster_size > 1)})"
        return Finding(Kind.RACE, message, sites, self._cure(earlier, later))

    def _absence(self, record: Record, leaving: Access, visit: Access) -> Finding:
        region, element = self.locate(record.place, visit)
        message, cure = _ABSENCES[record.kind]
        sites = [self.site(visit, f"{visit.verb} {element}")]
        if record.kind != records.PEER_NOT_STARTED:
            sites.append(self.site(leaving, "is the last of its block to exit"))
        return Finding(Kind.RACE, message.format(element, region.rank), tuple(sites), cure)

    def _proxy(self, record: Record, write: Access, copy: Access) -> Finding:
        region, element = self.locate(record.place, write)
        reader = "wgmma" if copy.facts & flags.MULTIPLIES else "copy"
        return Finding(
            Kind.RACE,
            f"a {'bulk ' * (reader == 'copy')}{reader} reads {element} with no proxy fence for "
            f"{region.space_name} memory between the write and the {reader}",
            (self.site(write, f"writes {element}"), self.site(copy, f"{copy.verb} {element}")),
            f"put fence.proxy.async between the write and the barrier before the {reader}",
        )
