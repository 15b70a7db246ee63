"""Barriers and collectives: who fails to come, and what they order."""

from simwarp.checks.native.block_state import (
    BarrierState,
    BlockSlot,
    Node,
    SharedVariable,
    WarpState,
)
from simwarp.checks.native.flags import ALIGNED, CUT_BALLOT, FORM, NEEDS_WARP, ORDERS_WARP, SHUFFLES
from simwarp.checks.native.lazy_units import ARRIVE, EXCHANGE, ORDER_LANES, SHARE_ORDER
from simwarp.checks.native.records import (
    LOST_VOTES,
    MISSED_SYNC,
    MIXED_SHUFFLES,
    OTHER_MASK,
    OUTSIDE_MASK,
    PARTIAL_WARP,
    SECOND_ARRIVAL,
    SKIPPED_SYNC,
    SPLIT_BARRIER,
)
from simwarp.checks.native.stamps import pc_of, same_block, stamp_of, tick, time_of
from simwarp.checks.native.state import SHARED, Monitor
from simwarp.checks.native.store import lazy, report
from simwarp.engine.core.basics import row
from simwarp.engine.core.paths import running_path
from simwarp.engine.state import LIVE_WARPS, Block, Instr, Region, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_bit, each_lane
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
def _is_recent(m: Monitor, slot: BlockSlot, stamp: int) -> bool:
    """Whether it is of this block, since its last barrier."""
    return same_block(m, stamp, slot.identity) & (time_of(m, stamp) >= slot.synced)


@rare
def _was_written_by(m: Monitor, slot: BlockSlot, block: Block, pc: int) -> bool:
    """Whether a live thread's last write since the last barrier was by this instruction."""
    for index in range(m.worker.launch.warps):
        for lane in each_lane(block.warps[index].live):
            stamp = slot.warps[index].last_writes[lane]
            if (pc_of(m, stamp) == pc) & _is_recent(m, slot, stamp):
                return True
    return False


@rare
def _note_leavers(
    m: Monitor, slot: BlockSlot, warp: Warp, lanes: int, sync: int, of_block: int
) -> None:
    """Records where exited lanes last wrote and where they left, as a sync is run without them.
    Python then decides whether the others have that code ahead of them."""
    state, seen_write, seen_exit = slot.warps[warp.index], -1, -1
    for lane in each_lane(lanes):
        write, leaving = state.last_writes[lane], state.exits[lane]
        pc = pc_of(m, write)
        if _is_recent(m, slot, write) & (pc != seen_write):
            seen_write = pc
            passed = (slot.last_barrier != 0) & (pc_of(m, sync) <= pc_of(m, slot.last_barrier) < pc)
            in_step = of_block == 0 or passed or _was_written_by(m, slot, warp.block, pc)
            report(m, SKIPPED_SYNC, sync, write, 0, int(in_step))
        pc = pc_of(m, leaving)
        if _is_recent(m, slot, leaving) & (pc != seen_exit) & (pc > pc_of(m, sync)):
            seen_exit = pc
            report(m, SKIPPED_SYNC, sync, leaving, 0, 1)


@rare
def note_absent(m: Monitor, slot: BlockSlot, warp: Warp, lanes: int, sync: int) -> None:
    """These live lanes are not at a sync. Those that wait to reconverge have gone round it."""
    state = slot.warps[warp.index]
    if m.worker.launch.lockstep:
        state.missing, state.missed = lanes, sync
    for place in range(warp.joins_used):
        join = warp.joins[place]
        if join.arrived & lanes:
            stamp = stamp_of(m, slot, state, join.pc, lowest(join.arrived & lanes))
            report(m, SKIPPED_SYNC, sync, stamp, 0, 0)


@rare
def note_latecomers(m: Monitor, slot: BlockSlot, state: WarpState, pc: int, lanes: int) -> None:
    """Lanes that a lockstep warp left out of a sync have not simply exited."""
    stamp = stamp_of(m, slot, state, pc, lowest(lanes & state.missing))
    report(m, MISSED_SYNC, state.missed, stamp, 0, 0)


@inlined
def _orders_only_some(m: Monitor, expected: int) -> bool:
    """A barrier with a count may leave threads out, and `bar.arrive` orders nothing after it."""
    return (expected != 0) & ((expected < m.worker.launch.threads) | (m.plan.has_arrivals != 0))


@inlined
def _splits_syncthreads(m: Monitor, first: int, instr: Instr, expected: int) -> bool:
    """CUDA's rule: a block's threads all wait at the same `__syncthreads`, which is barrier 0 with
    no count. Other barriers are meant to be reached from several places."""
    return (pc_of(m, first) != instr.pc) & (expected | m.worker.barrier == 0)


@inlined
def _has_arrived(m: Monitor, warp: Warp, lanes: int) -> bool:
    """PTX `bar`: after `bar.arrive`, a warp may not come to that barrier again until it is reset.
    Where a warp counts with any of its lanes, the others may follow."""
    number = m.worker.barrier
    is_counted = warp.block.barriers[number].warps >> warp.index & 1 != 0
    whole = (m.worker.launch.barrier_rule != LIVE_WARPS) | (lanes == warp.live)
    return is_counted & whole | (lanes & warp.arrived[number] != 0)


@jitted
def reach_barrier(m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int) -> None:
    number, state = m.worker.barrier, slot.warps[warp.index]
    barrier, expected = slot.barriers[number], warp.block.barriers[number].expected
    stamp = stamp_of(m, slot, state, instr.pc, lowest(lanes))
    if barrier.arrival == 0:
        barrier.arrival = stamp
        barrier.partial = int(_orders_only_some(m, expected))
    elif _splits_syncthreads(m, barrier.arrival, instr, expected):
        aligned = m.facts[instr.pc] & m.facts[pc_of(m, barrier.arrival)] & ALIGNED
        report(m, SPLIT_BARRIER, barrier.arrival, stamp, aligned, 0)
    if m.plan.has_arrivals:
        if _has_arrived(m, warp, lanes):
            report(m, SECOND_ARRIVAL, state.arrivals[number], stamp, number, 0)
        state.arrivals[number] = stamp
    if lanes & state.missing:
        note_latecomers(m, slot, state, instr.pc, lanes)
    if warp.live & ~lanes:
        note_absent(m, slot, warp, warp.live & ~lanes, stamp)
    if barrier.partial:
        call(lazy(m, ARRIVE), m, slot, state, lanes, barrier)


@rare
def _still_undefined(slot: BlockSlot, variable: SharedVariable, region: Region, chunks: int) -> int:
    """Which of these chunks have undefined bytes."""
    found, first, marks = 0, region.host >> variable.shift, at(Bytes, slot.marks)
    for chunk in each_bit(chunks):
        number = first + ((chunk - first) & 63)
        place, union = greatest(number << variable.shift, region.host), 0
        end = least((number + 1) << variable.shift, region.host + region.size)
        while place + 8 <= end:
            union |= at(Int64s, slot.marks + place)[0]
            place += 8
        for byte in range(place, end):
            union |= marks[byte]
        if union:
            found |= 1 << chunk
    return found


@inlined
def _start_interval(m: Monitor, slot: BlockSlot) -> None:
    """After the whole block has met, nothing that it did to shared memory can race any more."""
    slot.synced = tick(m, slot)
    if address(m.log.owner) == address(slot):
        m.log.count = 0
    for index in range(m.worker.launch.regions.count):
        region = at(Region, m.worker.launch.regions.named[index])
        variable = slot.variables[region.index]
        if region.space == SHARED:
            doubtful = variable.written & variable.undefined
            if doubtful:
                variable.undefined ^= doubtful ^ _still_undefined(slot, variable, region, doubtful)
            variable.logged = 0
            if variable.copies == 0:
                variable.written = 0


@jitted
def open_barrier(m: Monitor, slot: BlockSlot, block: Block) -> None:
    barrier, warps = slot.barriers[m.worker.barrier], m.worker.launch.warps
    if barrier.partial | slot.stale:
        call(lazy(m, SHARE_ORDER), m, slot, block, barrier)
    if barrier.partial == 0:
        for index in range(warps):
            warp = block.warps[index]
            slot.warps[index].floor = at(Node, 0)
            if slot.fresh_exits:
                _note_leavers(m, slot, warp, warp.launched & ~warp.live, barrier.arrival, 1)
        slot.fresh_exits = 0
        slot.last_barrier = barrier.arrival
        _start_interval(m, slot)
    clear(address(barrier), size_of(BarrierState))


@rare
def _check_members(m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int) -> None:
    state, group, members = slot.warps[warp.index], m.worker.group, m.worker.members
    stamp, absent = stamp_of(m, slot, state, instr.pc, lowest(lanes)), members & ~group
    if lanes & ~members:
        outsider = stamp_of(m, slot, state, instr.pc, lowest(lanes & ~members))
        report(m, OUTSIDE_MASK, outsider, outsider, members, 0)
    elif m.facts[instr.pc] & NEEDS_WARP:
        report(m, PARTIAL_WARP, stamp, stamp, group, 0)
    elif absent & warp.live & running_path(warp).mask:  # members that are here, in another group
        other = stamp_of(m, slot, state, instr.pc, lowest(absent & running_path(warp).mask))
        report(m, OTHER_MASK, stamp, other, members, 0)
    else:
        _note_leavers(m, slot, warp, absent & warp.launched & ~warp.live, stamp, 0)
        if lanes & state.missing and pc_of(m, state.missed) != instr.pc:
            note_latecomers(m, slot, state, instr.pc, lanes)
        if absent & warp.live:
            note_absent(m, slot, warp, absent & warp.live, stamp)


@rare
def _check_mode(m: Monitor, stamp: int) -> None:
    """PTX `shfl.sync`: the members must all run it with the same qualifiers."""
    if m.collective.met == 0:
        m.collective.first = stamp
    first, own = m.facts[pc_of(m, m.collective.first)] & FORM, m.facts[pc_of(m, stamp)] & FORM
    if first and own and first != own:
        report(m, MIXED_SHUFFLES, m.collective.first, stamp, m.worker.members, 0)


@inlined
def _may_read_absent_lanes(m: Monitor, fact: int, everyone: int) -> bool:
    """`shfl.sync` gives an undefined value from a lane that takes no part. A caller outside its own
    mask has been reported already."""
    group = m.worker.group
    partial = (fact & SHUFFLES != 0) & (group != everyone) & (group & ~m.worker.members == 0)
    return partial & (m.plan.absent_is_undefined != 0)


@inlined
def _orders_whole_warp(m: Monitor, warp: Warp) -> bool:
    """`bar.warp.sync` orders the lanes of its mask: here all of them, and every live one came."""
    left_out = warp.launched & ~m.worker.members | warp.live & ~m.worker.group
    return (left_out == 0) | (m.plan.lockstep_orders != 0)


@jitted
def meet(m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int) -> None:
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
    holes = _may_read_absent_lanes(m, fact, everyone)
    if fact & SHUFFLES and lanes != group:
        _check_mode(m, stamp_of(m, slot, state, instr.pc, lowest(lanes)))
    m.collective.met |= lanes
    if holes | (state.undefined_classes != 0) & (instr.outputs != 0):
        call(lazy(m, EXCHANGE), m, warp, instr, lanes, int(holes))
    if m.collective.met != group:
        return
    m.collective.met = 0
    if fact & ORDERS_WARP:
        tick(m, slot)
        whole = _orders_whole_warp(m, warp)
        if slot.stale or not whole:
            call(lazy(m, ORDER_LANES), m, slot, warp, group, int(whole))
        if whole:
            state.synced, state.floor = slot.now, at(Node, 0)
