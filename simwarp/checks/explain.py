"""Turns the native checker's records into findings."""

from __future__ import annotations

from collections.abc import Iterator

import attrs
import numpy as np

from simwarp.checks.bypass import runs_into, work_beyond
from simwarp.checks.dataflow import Dataflow
from simwarp.checks.native import state
from simwarp.checks.native.state import BlockSlot, Monitor, Record
from simwarp.checks.replicas import is_spare_read
from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.engine import state as engine
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.execution import Execution, lanes_of
from simwarp.ir import Effect, Instruction, Space
from simwarp.ir.addresses import WINDOWS
from simwarp.ir.effects import MbarrierUse
from simwarp.native.structs import view, view_array

_ORDER = (Kind.BARRIER_DIVERGENCE, Kind.SYNC_MASK, Kind.RACE, Kind.UNINITIALIZED)
"""Causes before their effects."""
_SAME_VALUE = "; both store the same value"
_ONE_BARRIER = "move the barrier to where every thread of the block reaches it"
_RIGHT_MASK = "name in the mask exactly the lanes that reach this call, as a ballot before it does"


@attrs.frozen
class _Access:
    """A stamp, taken apart."""

    block: int
    thread: int
    pc: int
    flags: int
    instruction: Instruction
    facts: int

    @property
    def is_copy(self) -> bool:
        form = self.instruction.opcode
        return form.effect is Effect.ROUTINE and not isinstance(form.does, MbarrierUse)

    @property
    def verb(self) -> str:
        if self.is_copy:
            return "copies to" if self.flags & state.WRITES else "copies from"
        if self.instruction.opcode.effect is Effect.ROUTINE:
            return "initializes the mbarrier at" if self.flags & state.WRITES else "uses"
        if self.facts & state.UPDATES:
            return "atomically updates"
        return "writes" if self.flags & state.WRITES else "reads"


def _hex(mask: int, lanes: int) -> str:
    return f"0x{mask & ((1 << lanes) - 1):0{lanes // 4}x}"


def _describe(region: NamedRegion, address: int) -> str:
    """The byte is given where the element's index is only inferred."""
    memory = f"{region.space_name} memory"
    return memory if region.item_size else f"{memory}, byte {address - region.start}"


class Explainer:
    def __init__(
        self, execution: Execution, monitor: Monitor, flow: Dataflow, replicates: bool
    ) -> None:
        self.replicates = replicates
        self.execution, self.monitor, self.flow = execution, monitor, flow
        self.lanes = execution.target.warp_size
        self._bypassed: set[int] = set()

    def _access(self, stamp: int) -> _Access:
        layout = self.monitor.stamps[0]
        pc = stamp >> state.FLAG_BITS & layout.pc_mask
        return _Access(
            block=(stamp >> layout.block_shift) - 1,
            thread=(stamp & ((1 << layout.time_shift) - 1)) >> layout.thread_shift,
            pc=pc,
            flags=stamp & ((1 << state.FLAG_BITS) - 1),
            instruction=self.flow.flat.instructions[pc],
            facts=int(view_array("i8", self.monitor.facts, pc + 1)[pc]),
        )

    def _site(self, access: _Access, action: str) -> Site:
        return self.execution.site(access.pc, access.block, access.thread, action)

    def _locate(self, address: int, *accesses: _Access) -> tuple[NamedRegion, str]:
        """PTX gives a variable no element type, so the accesses' type stands in for it."""
        region = self.execution.address_map.holding(address)
        assert region is not None
        for variable, start in self.execution.encoded.placed.items():
            if len(variable.shape) > 1 and WINDOWS[variable.space] + start == region.start:
                index = np.unravel_index(
                    (address - region.start) // region.item_size, variable.shape
                )
                return region, f"{region.name}{list(map(int, index))}"
        types = [access.instruction.opcode.type for access in accesses]
        sizes = {type.size for type in types if type}
        if not region.item_size and len(sizes) == 1:
            if sizes == {region.size}:
                return region, region.name
            if region.space != Space.LOCAL:
                return region, region.element(address - region.start, sizes.pop())
        return region, region.element(address - region.start)

    def _race_cure(self, earlier: _Access, later: _Access) -> str:
        both = earlier.facts & later.facts
        if earlier.flags & state.IN_FLIGHT:
            return "wait for the copy first, and then synchronize if another thread issued it"
        if both & state.STRONG:
            return "an atomic of block scope is atomic only within its block: use device scope"
        if earlier.block != later.block:
            return (
                "no barrier orders blocks: use atomics, a second launch, "
                "or a flag with a fence before it is set and another after it is seen"
            )
        if earlier.flags & later.flags & state.WRITES and earlier.pc == later.pc:
            return "let one thread write, give each its own element, or use an atomic"
        if earlier.thread // self.lanes == later.thread // self.lanes:
            return "put a barrier between them: syncwarp is enough if only one warp takes part"
        return "put a barrier (syncthreads) between them"

    def _race(self, record: Record, earlier: _Access, later: _Access) -> Finding | None:
        region, element = self._locate(record.place, earlier, later)
        if any(v.races_by_design and v.name == region.name for v in self.execution.encoded.placed):
            return None
        if self.replicates and earlier.block == later.block:
            pair = earlier.instruction, later.instruction
            if region.space == Space.SHARED and record.alike == record.count:
                return None
            if is_spare_read(self.flow, *pair) or is_spare_read(self.flow, *pair[::-1]):
                return None
        first, second = (
            "write" if access.flags & state.WRITES else "read" for access in (earlier, later)
        )
        if earlier.flags & state.IN_FLIGHT:
            problem = f"{second} of {element} while an asynchronous copy still {first}s it"
        else:
            between = "lanes of a warp"
            if earlier.block != later.block:
                between = "blocks"
            elif earlier.thread // self.lanes != later.thread // self.lanes:
                between = "warps"
            problem = f"{second} of {element} with no order after a {first}, between {between}"
        message = f"{problem} ({_describe(region, record.place)})"
        sites = tuple(self._site(a, f"{a.verb} {element}") for a in (earlier, later))
        alike = _SAME_VALUE if record.alike == record.count else ""
        return Finding(Kind.RACE, message + alike, sites, self._race_cure(earlier, later))

    def _proxy(self, record: Record, write: _Access, copy: _Access) -> Finding:
        _, element = self._locate(record.place, write)
        return Finding(
            Kind.RACE,
            f"a bulk copy reads {element} with no proxy fence after the write",
            (self._site(write, f"writes {element}"), self._site(copy, f"copies from {element}")),
            "put fence.proxy.async between the write and the barrier before the copy",
        )

    def _undefined(self, record: Record, origin: _Access, use: _Access) -> Finding | None:
        effect = use.instruction.opcode.effect
        stored = self.execution.address_map.regions[record.alike // record.count]
        doing = {Effect.CONTROL: "branches on it", Effect.LOAD: "loads through it"}.get(effect)
        used = self._site(use, f"stores it in {stored.name}" if stored.size else doing or "uses it")
        if origin.flags & state.ABSENT_LANE:
            lane = origin.thread % self.lanes
            return Finding(
                Kind.SYNC_MASK,
                f"lane {lane} uses a value shuffled from lane {record.place}, which took no part",
                (self._site(origin, f"reads lane {record.place}"), used),
                "keep the value only where the source lane takes part, or let all lanes take part",
            )
        raw = stored.array is not None and (stored.array.dtype.names or stored.item_size == 1)
        unset = origin.instruction.detail if origin.facts & state.UNSETS else None
        if raw and unset and not stored.array.dtype.names:  # type: ignore[union-attr]
            raw = use.instruction.opcode.access_size > 1
        if raw and not origin.flags & state.COMPUTED:
            return None  # structures may have gaps of any size
        if unset:
            message = f"{unset.what} is used, but nothing has set it"
            sites = self._site(origin, "leaves it with no value"), used
            return Finding(Kind.UNINITIALIZED, message, sites, unset.help)
        region, element = self._locate(record.place, origin)
        verb = attrs.evolve(origin, flags=0).verb  # an origin's flags have their own meaning
        read = self._site(origin, f"{verb} {element}")
        cure = "write it first"
        if region.space == Space.GLOBAL:
            cure += ": a new device array holds no values"
        elif region.space == Space.CONST:
            cure = f"it has no initialiser: set it through module.symbol({region.name!r})"
        else:
            cure += f": {region.space_name} memory starts with no values"
        return Finding(
            Kind.UNINITIALIZED,
            f"{element} is used, but nothing has written it ({_describe(region, record.place)})",
            (read,) if origin.pc == use.pc else (read, used),
            cure,
        )

    def _split(self, record: Record, *waiting: _Access) -> Finding | None:
        """Barriers that are not `.aligned` may pair up across the two sides of a branch."""
        if not record.place and not runs_into(self.flow, *sorted(access.pc for access in waiting)):
            return None
        sites = tuple(self._site(access, "waits here") for access in waiting)
        message = "the threads of a block wait at different barriers"
        return Finding(Kind.BARRIER_DIVERGENCE, message, sites, _ONE_BARRIER)

    def _bypass(self, record: Record, sync: _Access, other: _Access) -> Finding | None:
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
                (self._site(sync, "waits at the barrier"), self._site(other, doing)),
                _ONE_BARRIER,
            )
        return Finding(
            Kind.SYNC_MASK,
            f"lane {other.thread % self.lanes} is in the mask, but never comes",
            (self._site(sync, "names it in the mask"), self._site(other, doing)),
            _RIGHT_MASK,
        )

    def _mask(self, record: Record, caller: _Access, other: _Access) -> Finding:
        lane, mask = caller.thread % self.lanes, _hex(record.place, self.lanes)
        sites, cure = [self._site(caller, f"is lane {lane}")], _RIGHT_MASK
        if record.kind == state.OUTSIDE_MASK:
            message = f"lane {lane} takes part, but is outside its own mask {mask}"
            if lane >= 32 and not record.place >> 32:
                cure = f"a warp has {self.lanes} lanes here, so a mask needs {self.lanes} bits"
        elif record.kind == state.OTHER_MASK:
            member = other.thread % self.lanes
            message = f"lane {member} is in lane {lane}'s mask {mask}, but gives another mask"
            sites.append(self._site(other, f"is lane {member}"))
            cure = "all the lanes in a mask must give that same mask"
        elif record.kind == state.PARTIAL_WARP:
            message = f"a matrix instruction needs the whole warp, but has only lanes {mask}"
            cure = "launch whole warps, and let every lane reach it"
        else:
            message = f"a ballot is cut to 32 bits, which loses the votes {mask}"
            cure = f"a warp has {self.lanes} lanes here: keep the ballot in 64 bits"
        return Finding(Kind.SYNC_MASK, message, tuple(sites), cure)

    def _finding(self, record: Record) -> Finding | None:
        earlier, later = self._access(record.earlier), self._access(record.later)
        match record.kind:
            case state.RACE:
                return self._race(record, earlier, later)
            case state.UNFENCED_PROXY:
                return self._proxy(record, earlier, later)
            case state.UNDEFINED_USE:
                return self._undefined(record, earlier, later)
            case state.SKIPPED_SYNC | state.MISSED_SYNC:
                return self._bypass(record, earlier, later)
            case state.SPLIT_BARRIER:
                return self._split(record, earlier, later)
        return self._mask(record, earlier, later)

    def _records(self) -> Iterator[Record]:
        pointer = self.monitor.records[0].first
        while pointer:
            record = view(Record, pointer)
            yield record
            pointer = record.next

    def findings(self) -> list[Finding]:
        """One for each kind and pair of source lines."""
        merged: dict[object, Finding] = {}
        for record in self._records():
            if finding := self._finding(record):
                key = finding.kind, frozenset((site.file, site.line) for site in finding.sites)
                first = merged.get(key) or attrs.evolve(finding, count=0)
                message = first.message
                if not finding.message.endswith(_SAME_VALUE):
                    message = message.removesuffix(_SAME_VALUE)
                merged[key] = attrs.evolve(first, message=message, count=first.count + record.count)
        racing = {s.span for f in merged.values() if f.kind is Kind.RACE for s in f.sites}
        # A read that races with the first write may come too soon, and that is one fault.
        kept = [
            finding
            for finding in merged.values()
            if finding.kind is not Kind.UNINITIALIZED or finding.sites[0].span not in racing
        ]
        return sorted(kept, key=lambda finding: _ORDER.index(finding.kind))

    def _stuck_barrier(self) -> Finding | None:
        """In a deadlock: a barrier that waits for threads that have left it behind."""
        execution = self.execution
        if execution.launch.barrier_rule != engine.ALL_THREADS:
            return None
        for block in execution.resident(execution.workers[0]):
            slots = view_array("i8", self.monitor.slots, block.slot + 1)
            slot = view(BlockSlot, int(slots[block.slot]))
            for barrier in (b for b in slot.barriers if b.arrival and not b.partial):  # type: ignore[attr-defined]
                waiting = self._site(self._access(barrier.arrival), "waits at the barrier")
                warps = [
                    view(state.WarpState, slot.warps, n) for n in range(execution.launch.warps)
                ]
                absent = [(n, warp.missing) for n, warp in enumerate(warps) if warp.missing]
                if slot.last_exit:
                    other = self._site(self._access(slot.last_exit), "has exited")
                elif absent:
                    thread = absent[0][0] * self.lanes + lanes_of(absent[0][1])[0]
                    pc = self._access(barrier.arrival).pc
                    other = execution.site(pc, block.number, thread, "does not come")
                else:
                    continue
                rule = f"on {execution.target.name} a barrier waits for every thread of the block"
                message = f"{rule}, even one that has exited, and some never come"
                return Finding(Kind.BARRIER_DIVERGENCE, message, (waiting, other), _ONE_BARRIER)
        return None

    def around(self, fatal: list[Finding], found: list[Finding]) -> list[Finding]:
        """All findings, the likeliest cause first."""
        if not any(finding.kind is Kind.DEADLOCK for finding in fatal):
            return fatal + found
        causes = [finding for finding in found if finding.kind is Kind.BARRIER_DIVERGENCE]
        rest = [finding for finding in found if finding not in causes]
        return (causes or list(filter(None, [self._stuck_barrier()]))) + fatal + rest
