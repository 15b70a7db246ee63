"""Explains misused barriers and masks."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import attrs

from simwarp.checks.bypass import runs_into, work_beyond
from simwarp.checks.explain.evidence import Evidence
from simwarp.checks.native import block_state, records
from simwarp.checks.native.block_state import BlockSlot
from simwarp.checks.native.records import Record
from simwarp.checks.stamps import Access
from simwarp.diagnostics.findings import Finding, Kind
from simwarp.engine import state as engine
from simwarp.engine.execution import lanes_of
from simwarp.ir import Effect
from simwarp.native.structs import view, view_array

_ONE_BARRIER = "move the barrier to where every thread of the block reaches it"
_RIGHT_MASK = "name in the mask exactly the lanes that reach this call, as a ballot before it does"
_MASK_FAULTS = (records.OUTSIDE_MASK, records.OTHER_MASK, records.PARTIAL_WARP, records.LOST_VOTES)


def _hex(mask: int, lanes: int) -> str:
    return f"0x{mask & ((1 << lanes) - 1):0{lanes // 4}x}"


class Syncs(Evidence):
    def findings(self, may_stagger: bool = False) -> Iterator[Finding]:
        """`may_stagger` is for a compiler that keeps some warps a barrier ahead on purpose."""
        self._may_stagger = may_stagger
        self._bypassed: set[int] = set()
        by_kind: dict[int, Callable[[Record, Access, Access], Finding | None]] = {
            **dict.fromkeys(_MASK_FAULTS, self._mask),
            records.SKIPPED_SYNC: self._bypass,
            records.MISSED_SYNC: self._bypass,
            records.SPLIT_BARRIER: self._split,
            records.SECOND_ARRIVAL: self._second_arrival,
            records.SECOND_CLUSTER_ARRIVAL: self._second_cluster_arrival,
            records.MIXED_SHUFFLES: self._mixed_shuffles,
        }
        for record, earlier, later in self.records(*by_kind):
            if finding := by_kind[record.kind](record, earlier, later):
                yield attrs.evolve(finding, count=record.count)

    def _second_arrival(self, record: Record, first: Access, second: Access) -> Finding:
        return Finding(
            Kind.BARRIER_DIVERGENCE,
            f"a warp comes to barrier {record.place} again before it has opened",
            (self.site(first, "arrives"), self.site(second, "comes again")),
            "after bar.arrive, wait at another barrier until the other warps have passed this one",
        )

    def _second_cluster_arrival(self, _: Record, first: Access, second: Access) -> Finding:
        return Finding(
            Kind.BARRIER_DIVERGENCE,
            "a thread arrives at the cluster's barrier again before it is complete",
            (self.site(first, "arrives"), self.site(second, "arrives again")),
            "wait for the barrier after each arrival",
        )

    def _mixed_shuffles(self, record: Record, *callers: Access) -> Finding:
        return Finding(
            Kind.SYNC_MASK,
            f"the lanes of mask {_hex(record.place, self.lanes)} meet at two kinds of shuffle",
            tuple(self.site(caller, f"is lane {caller.thread % self.lanes}") for caller in callers),
            "let all the lanes in a mask run the same kind, or give each branch its own mask",
        )

    def _split(self, record: Record, *waiting: Access) -> Finding | None:
        """Barriers that are not `.aligned` may pair up across the two sides of a branch."""
        pcs = sorted(access.pc for access in waiting)
        if not record.place and (self._may_stagger or not runs_into(self.flow, *pcs)):
            return None
        sites = tuple(self.site(access, "waits here") for access in waiting)
        message = "the threads of a block wait at different barriers"
        return Finding(Kind.BARRIER_DIVERGENCE, message, sites, _ONE_BARRIER)

    def _bypass(self, record: Record, sync: Access, other: Access) -> Finding | None:
        """Some threads went on past a sync without it, into code that follows it."""
        if sync.pc in self._bypassed:
            return None
        doing = "is here without it"
        if other.instruction.opcode.effect not in (Effect.BARRIER, Effect.COLLECTIVE):
            work = work_beyond(self.flow, sync.pc, other.pc, record.alike == record.count)
            if work is None:
                return None
            other, doing = attrs.evolve(other, pc=work), "has skipped it, and goes on"
        self._bypassed.add(sync.pc)
        if sync.instruction.opcode.effect is Effect.BARRIER:
            return Finding(
                Kind.BARRIER_DIVERGENCE,
                "some threads skip a barrier and go on",
                (self.site(sync, "waits at the barrier"), self.site(other, doing)),
                _ONE_BARRIER,
            )
        return Finding(
            Kind.SYNC_MASK,
            f"lane {other.thread % self.lanes} is in the mask, but never comes",
            (self.site(sync, "names it in the mask"), self.site(other, doing)),
            _RIGHT_MASK,
        )

    def _mask(self, record: Record, caller: Access, other: Access) -> Finding:
        lane, mask = caller.thread % self.lanes, _hex(record.place, self.lanes)
        sites, cure = [self.site(caller, f"is lane {lane}")], _RIGHT_MASK
        if record.kind == records.OUTSIDE_MASK:
            message = f"lane {lane} takes part, but is outside its own mask {mask}"
            if lane >= 32 and not record.place >> 32:
                cure = f"a warp has {self.lanes} lanes here, so a mask needs {self.lanes} bits"
        elif record.kind == records.OTHER_MASK:
            member = other.thread % self.lanes
            message = f"lane {member} is in lane {lane}'s mask {mask}, but gives another mask"
            sites.append(self.site(other, f"is lane {member}"))
            cure = "all the lanes in a mask must give that same mask"
        elif record.kind == records.PARTIAL_WARP:
            message = f"a matrix instruction needs the whole warp, but has only lanes {mask}"
            cure = "launch whole warps, and let every lane reach it"
        else:
            message = f"a ballot is cut to 32 bits, which loses the votes {mask}"
            cure = f"a warp has {self.lanes} lanes here: keep the ballot in 64 bits"
            pcs = self.flow.cuts_to_low_half(caller.instruction)
            cuts = (self.site(attrs.evolve(caller, pc=pc), "cuts it") for pc in pcs)
            sites += [cut for cut in cuts if cut.line != sites[0].line][:1]
        return Finding(Kind.SYNC_MASK, message, tuple(sites), cure)

    def stuck_barrier(self) -> Finding | None:
        """In a deadlock: a barrier that waits for threads that have left it behind."""
        execution = self.execution
        if execution.launch.barrier_rule != engine.ALL_THREADS:
            return None
        for block in execution.resident(execution.workers[0]):
            slots = view_array("i8", self.monitor.slots, block.slot + 1)
            slot = view(BlockSlot, int(slots[block.slot]))
            for barrier in (b for b in slot.barriers if b.arrival and not b.partial):  # type: ignore[attr-defined]
                waiting = self.site(self.stamps.access(barrier.arrival), "waits at the barrier")
                warps = [
                    view(block_state.WarpState, slot.warps, n)
                    for n in range(execution.launch.warps)
                ]
                absent = [(n, warp.missing) for n, warp in enumerate(warps) if warp.missing]
                if slot.last_exit:
                    other = self.site(self.stamps.access(slot.last_exit), "has exited")
                elif absent:
                    thread = absent[0][0] * self.lanes + lanes_of(absent[0][1])[0]
                    pc = self.stamps.access(barrier.arrival).pc
                    other = execution.site(pc, block.number, thread, "does not come")
                else:
                    continue
                rule = f"on {execution.target.name} a barrier waits for every thread of the block"
                message = f"{rule}, even one that has exited, and some never come"
                return Finding(Kind.BARRIER_DIVERGENCE, message, (waiting, other), _ONE_BARRIER)
        return None
