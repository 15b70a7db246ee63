"""Barriers and collectives: who fails to come, and what they order."""

from simwarp.checks.native.races import SHARED
from simwarp.checks.native.state import (
    ALIGNED,
    ARRIVE,
    CUT_BALLOT,
    EXCHANGE,
    LOST_VOTES,
    MISSED_SYNC,
    NEEDS_WARP,
    ORDER_LANES,
    ORDERS_WARP,
    OTHER_MASK,
    OUTSIDE_MASK,
    PARTIAL_WARP,
    SHARE_ORDER,
    SHUFFLES,
    SKIPPED_SYNC,
    SPLIT_BARRIER,
    Gate,
    Monitor,
    Node,
    Slot,
    WarpState,
    Zone,
)
from simwarp.checks.native.store import lazy, pc_of, report, stamp_of, tick, time_of
from simwarp.engine.core.basics import row
from simwarp.engine.core.paths import running_path
from simwarp.engine.state import Block, Instr, Region, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import (
    address,
    at,
    call,
    clear,
    greatest,
    least,
    lowest,
    shift_right,
    size_of,
)
from simwarp.native.structs import Bytes, Int64s


@inlined
def _is_recent(m: Monitor, slot: Slot, stamp: int) -> bool:
    """Whether it is of this block, since its last barrier."""
    return ((stamp ^ slot.identity) >> m.block_shift == 0) & (time_of(m, stamp) >= slot.synced)


@rare
def _was_written_by(m: Monitor, slot: Slot, block: Block, pc: int) -> bool:
    """Whether a live thread's last write since the last barrier was by this instruction."""
    index = 0
    while index < m.worker.launch.warps:
        lanes = block.warps[index].live
        while lanes:
            stamp = slot.warps[index].last_writes[lowest(lanes)]
            if (pc_of(m, stamp) == pc) & _is_recent(m, slot, stamp):
                return True
            lanes &= lanes - 1
        index += 1
    return False


@rare
def _note_leavers(m: Monitor, slot: Slot, warp: Warp, lanes: int, sync: int, barrier: int) -> None:
    """Records where exited lanes last wrote and where they left, as a sync is run without them.
    Python then decides whether the others have that code ahead of them."""
    state, seen_write, seen_exit = slot.warps[warp.index], -1, -1
    while lanes:
        write, leaving = state.last_writes[lowest(lanes)], state.exits[lowest(lanes)]
        lanes &= lanes - 1
        pc = pc_of(m, write)
        if _is_recent(m, slot, write) & (pc != seen_write):
            seen_write = pc
            passed = (slot.last_barrier != 0) & (pc_of(m, sync) <= pc_of(m, slot.last_barrier) < pc)
            in_step = barrier == 0 or passed or _was_written_by(m, slot, warp.block, pc)
            report(m, SKIPPED_SYNC, sync, write, 0, int(in_step))
        pc = pc_of(m, leaving)
        if _is_recent(m, slot, leaving) & (pc != seen_exit) & (pc > pc_of(m, sync)):
            seen_exit = pc
            report(m, SKIPPED_SYNC, sync, leaving, 0, 1)


@rare
def _note_absent(m: Monitor, slot: Slot, warp: Warp, lanes: int, sync: int) -> None:
    """These live lanes are not at a sync. Those that wait to reconverge have gone round it."""
    state, place = slot.warps[warp.index], 0
    if m.worker.launch.lockstep:
        state.missing, state.missed = lanes, sync
    while place < warp.joins_used:
        join = warp.joins[place]
        place += 1
        if join.arrived & lanes:
            stamp = stamp_of(m, slot, state, join.pc, lowest(join.arrived & lanes))
            report(m, SKIPPED_SYNC, sync, stamp, 0, 0)


@rare
def note_latecomers(m: Monitor, slot: Slot, state: WarpState, pc: int, lanes: int) -> None:
    """Lanes that a lockstep warp left out of a sync have not simply exited."""
    stamp = stamp_of(m, slot, state, pc, lowest(lanes & state.missing))
    report(m, MISSED_SYNC, state.missed, stamp, 0, 0)


@jitted
def reach_barrier(m: Monitor, slot: Slot, warp: Warp, instr: Instr, lanes: int) -> None:
    launch, number, state = m.worker.launch, m.worker.barrier, slot.warps[warp.index]
    gate, expected = slot.gates[number], warp.block.barriers[number].expected
    stamp = stamp_of(m, slot, state, instr.pc, lowest(lanes))
    if gate.arrival == 0:
        gate.arrival = stamp
        gate.partial = (int(expected < launch.threads) | m.plan.has_arrivals) if expected else 0
    elif (pc_of(m, gate.arrival) != instr.pc) & (expected | number == 0):
        aligned = m.facts[instr.pc] & m.facts[pc_of(m, gate.arrival)] & ALIGNED
        report(m, SPLIT_BARRIER, gate.arrival, stamp, aligned, 0)
    if lanes & state.missing:
        note_latecomers(m, slot, state, instr.pc, lanes)
    if warp.live & ~lanes:
        _note_absent(m, slot, warp, warp.live & ~lanes, stamp)
    if gate.partial:
        call(lazy(m, ARRIVE), m, slot, state, lanes, gate)


@rare
def _still_undefined(slot: Slot, zone: Zone, region: Region, chunks: int) -> int:
    """Which of these chunks have undefined bytes."""
    found, first, marks = 0, region.host >> zone.shift, at(Bytes, slot.marks)
    while chunks:
        number = first + ((lowest(chunks) - first) & 63)
        place, union = greatest(number << zone.shift, region.host), 0
        end = least((number + 1) << zone.shift, region.host + region.size)
        while place + 8 <= end:
            union |= at(Int64s, slot.marks + place)[0]
            place += 8
        while place < end:
            union |= marks[place]
            place += 1
        if union:
            found |= chunks & -chunks
        chunks &= chunks - 1
    return found


@inlined
def _start_interval(m: Monitor, slot: Slot) -> None:
    """After the whole block has met, nothing that it did to shared memory can race any more."""
    slot.synced = tick(m, slot)
    if address(m.log_owner) == address(slot):
        m.log_count = 0
    index = 0
    while index < m.worker.launch.regions.count:
        region = at(Region, m.worker.launch.regions.named[index])
        zone = slot.zones[region.index]
        index += 1
        if region.space == SHARED:
            doubtful = zone.written & zone.undefined
            if doubtful:
                zone.undefined ^= doubtful ^ _still_undefined(slot, zone, region, doubtful)
            zone.logged = 0
            if zone.copies == 0:
                zone.written = 0


@jitted
def open_barrier(m: Monitor, slot: Slot, block: Block) -> None:
    gate, warps = slot.gates[m.worker.barrier], m.worker.launch.warps
    if gate.partial | slot.stale:
        call(lazy(m, SHARE_ORDER), m, slot, block, gate)
    if gate.partial == 0:
        index = 0
        while index < warps:
            warp = block.warps[index]
            slot.warps[index].floor = at(Node, 0)
            if slot.fresh_exits:
                _note_leavers(m, slot, warp, warp.launched & ~warp.live, gate.arrival, 1)
            index += 1
        slot.fresh_exits = 0
        slot.last_barrier = gate.arrival
        _start_interval(m, slot)
    clear(address(gate), size_of(Gate))


@rare
def _check_members(m: Monitor, slot: Slot, warp: Warp, instr: Instr, lanes: int) -> None:
    state, group, members = slot.warps[warp.index], m.worker.group, m.worker.members
    stamp, absent = stamp_of(m, slot, state, instr.pc, lowest(lanes)), members & ~group
    if lanes & ~members:
        outsider = stamp_of(m, slot, state, instr.pc, lowest(lanes & ~members))
        report(m, OUTSIDE_MASK, outsider, outsider, members, 0)
    elif m.facts[instr.pc] & NEEDS_WARP:
        report(m, PARTIAL_WARP, stamp, stamp, group, 0)
    elif absent & warp.live & running_path(warp).mask:
        other = stamp_of(m, slot, state, instr.pc, lowest(absent & running_path(warp).mask))
        report(m, OTHER_MASK, stamp, other, members, 0)
    else:
        _note_leavers(m, slot, warp, absent & warp.launched & ~warp.live, stamp, 0)
        if lanes & state.missing and pc_of(m, state.missed) != instr.pc:
            note_latecomers(m, slot, state, instr.pc, lanes)
        if absent & warp.live:
            _note_absent(m, slot, warp, absent & warp.live, stamp)


@jitted
def meet(m: Monitor, slot: Slot, warp: Warp, instr: Instr, lanes: int) -> None:
    """Some lanes of a collective's group have come; the last of them complete it."""
    worker, state, fact = m.worker, slot.warps[warp.index], m.facts[instr.pc]
    group, everyone = worker.group, shift_right(-1, 64 - worker.launch.warp_size)
    wanted = everyone if fact & NEEDS_WARP else worker.members & warp.launched
    if (group != wanted) | (lanes & state.missing != 0):
        _check_members(m, slot, warp, instr, lanes)
    if fact & CUT_BALLOT:
        lost = shift_right(at(Int64s, row(warp, instr, 1))[0] & lanes, 32) << 32
        if lost:
            stamp = stamp_of(m, slot, state, instr.pc, lowest(lost))
            report(m, LOST_VOTES, stamp, stamp, lost, 0)
    holes = (fact & SHUFFLES != 0) & (group != everyone) & (m.plan.absent_is_undefined != 0)
    holes &= group & ~worker.members == 0
    m.met |= lanes
    if holes | (state.undefined_rows != 0) & (instr.outputs != 0):
        call(lazy(m, EXCHANGE), m, warp, instr, lanes, int(holes))
    if m.met != group:
        return
    m.met = 0
    if fact & ORDERS_WARP:
        tick(m, slot)
        whole = (warp.launched & ~worker.members | warp.live & ~group) == 0
        whole |= m.plan.lockstep_orders != 0
        if slot.stale or not whole:
            call(lazy(m, ORDER_LANES), m, slot, warp, group, int(whole))
        if whole:
            state.synced, state.floor = slot.now, at(Node, 0)
