"""Order among some of the threads: fences, atomics, flags, named barriers and partial syncwarps."""

from simwarp.checks.native.block_state import (
    IN_BLOCK,
    IN_DEVICE,
    KNOWN,
    RELEASED,
    ROOTS,
    SEEN,
    BarrierState,
    BlockSlot,
    Node,
    WarpState,
)
from simwarp.checks.native.flags import (
    ACQUIRES,
    COMPARES,
    ONLY_INITS,
    PROXY_GLOBAL,
    PROXY_SHARED,
    RELEASES,
    WRITES,
)
from simwarp.checks.native.marks import marks_at
from simwarp.checks.native.order import (
    ONLY_OWN_LANE,
    assign,
    gather,
    give,
    mbarrier_inits,
    roots_of,
    run_of,
    search,
    snapshot,
    unite,
)
from simwarp.checks.native.proxies import note_proxy_fence
from simwarp.checks.native.rules import (
    acquired_as,
    informed,
    passes_releases_on,
    reaches,
    released_by,
)
from simwarp.checks.native.stamps import tick
from simwarp.checks.native.state import SHARED, Monitor
from simwarp.checks.native.store import enter, look_up
from simwarp.engine.core.basics import lane_value
from simwarp.engine.state import AT_BARRIER, Block, Instr, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_bit, each_lane
from simwarp.native.primitives import address, at, clear, greatest, lowest, shift_right
from simwarp.native.structs import Int64s

__all__ = ["arrive", "fence", "order_lanes", "search", "share_order", "synchronise"]


@inlined
def _acquire(m: Monitor, slot: BlockSlot, state: WarpState, fact: int, lanes: int) -> None:
    """Ends an acquire pattern: what the lanes have seen, within the fence's scope, is now known."""
    for reach in each_bit(reaches(m, fact)):
        which, left = SEEN + reach, lanes
        while left:
            run = run_of(roots_of(state, which), left)
            left ^= run
            give(m, slot, state, KNOWN, run, roots_of(state, which)[lowest(run)])
        assign(slot, state, which, lanes, 0)


@inlined
def _release(m: Monitor, slot: BlockSlot, state: WarpState, fact: int, lanes: int) -> None:
    """Starts a release pattern: the lanes' later strong writes hand over all that came before."""
    tick(m, slot)
    while lanes:
        run = run_of(roots_of(state, KNOWN), lanes)
        lanes ^= run
        root = snapshot(m, slot, state, run)
        if root and m.plan.lockstep_orders == 0:
            root |= ONLY_OWN_LANE
        for reach in each_bit(reaches(m, fact)):
            assign(slot, state, RELEASED + reach, run, root)


@rare
def fence(m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int) -> None:
    state, fact = slot.warps[warp.index], m.facts[instr.pc]
    if fact & (PROXY_SHARED | PROXY_GLOBAL):
        note_proxy_fence(m, slot, state, instr.pc, lanes)
        return
    if fact & ONLY_INITS:
        tick(m, slot)
        inits = mbarrier_inits(m, slot, state, lanes)
        for reach in each_bit(reaches(m, fact)):
            give(m, slot, state, RELEASED + reach, lanes, inits)
        return
    lanes = informed(m, warp, lanes)
    if fact & ACQUIRES and slot.linked:
        _acquire(m, slot, state, fact, lanes)
    if fact & RELEASES:
        _release(m, slot, state, fact, lanes)


@rare
def _swapping(m: Monitor, warp: Warp, instr: Instr, lanes: int) -> int:
    """Of lanes that compare and swap at one address, those that are about to succeed."""
    region, cut, winners = m.worker.region, shift_right(-1, 64 - 8 * instr.size), 0
    value = marks_at(
        warp.bases[region.space] + region.host + m.worker.offsets[lowest(lanes)], instr.size
    )
    for lane in each_lane(lanes):
        if lane_value(warp, instr, instr.outputs + 1, lane) & cut == value:
            value = lane_value(warp, instr, instr.outputs + 2, lane) & cut
            winners |= 1 << lane
    return winners


@rare
def _with_own_earlier(
    m: Monitor, slot: BlockSlot, who: int, key: int, lanes: int, root: int, keeps: int
) -> int:
    """PTX "Release and Acquire Patterns": a release goes on in the thread's later strong writes to
    that address, and an acquire takes in its earlier strong reads of it. This either `keeps` a root
    for each lane, or adds to it what the lanes have kept."""
    total = root
    for lane in each_lane(lanes):
        thread = who | lane << m.stamps.thread_shift
        kept = look_up(m, slot.table, key, thread).value
        if keeps == 0:
            total = unite(m, slot, total, kept)
        elif root:
            enter(m, slot.table, key, thread).value = unite(m, slot, root, kept)
    return total


@rare
def _hand_over(
    m: Monitor, slot: BlockSlot, state: WarpState, fact: int, key: int, writers: int, reach: int
) -> int:
    """Releases to an address, within a reach. Returns all that is released there."""
    table, far = slot.table, int(reach != IN_BLOCK)
    if far:
        table = m.releases if reach == IN_DEVICE else slot.cluster.releases
    before = look_up(m, table, key, 0).value
    if writers == 0:
        return before
    root = released_by(m, slot, state, fact, writers, reach)
    if m.plan.continues_releases:
        who = state.identity | reach | WRITES
        root = _with_own_earlier(m, slot, who, key, writers, root, fact & RELEASES)
    if passes_releases_on(fact):
        root = unite(m, slot, before, root)
    if root != before:
        enter(m, table, key, 0).value = root
        slot.escaped |= far
        if far and root:
            block = enter(m, m.blocks, slot.identity, 0)
            block.value = greatest(block.value, at(Node, root).depth + 1)
    return root


@rare
def synchronise(m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int) -> None:
    """For a strong access, once it has been checked."""
    state, fact, region = slot.warps[warp.index], m.facts[instr.pc], m.worker.region
    within = reaches(m, fact)
    if region.space == SHARED:
        within &= ~(1 << IN_DEVICE)
    elif m.plan.has_narrow_scopes == 0:
        within &= 1 << IN_DEVICE
    if fact & RELEASES:
        tick(m, slot)
    while lanes:
        run = run_of(m.worker.offsets, lanes)
        lanes ^= run
        key, writers = region.start + m.worker.offsets[lowest(run)], run if fact & WRITES else 0
        if fact & COMPARES:
            writers = _swapping(m, warp, instr, run)
        for reach in each_bit(within):
            root = _hand_over(m, slot, state, fact, key, writers, reach)
            if instr.outputs and m.plan.completes_acquires:
                who = state.identity | reach
                root = _with_own_earlier(m, slot, who, key, run, root, ~fact & ACQUIRES)
            if instr.outputs:
                give(m, slot, state, acquired_as(fact, reach), informed(m, warp, run), root)


@rare
def _pool_roots(m: Monitor, slot: BlockSlot, state: WarpState, lanes: int, into: Int64s) -> None:
    for which in range(m.roots):
        into[which] = unite(m, slot, into[which], gather(m, slot, state, which, lanes))


@rare
def _share_roots(m: Monitor, slot: BlockSlot, state: WarpState, lanes: int, roots: Int64s) -> None:
    """The roots must include the lanes' own."""
    for which in range(m.roots):
        if roots[which]:
            assign(slot, state, which, lanes, roots[which])


@rare
def _open_partial(m: Monitor, slot: BlockSlot, block: Block, barrier: BarrierState) -> None:
    for index in each_bit(block.barriers[m.worker.barrier].warps):
        warp = block.warps[index]
        for place in range(warp.path_count):
            path = warp.paths[place]
            if (path.state == AT_BARRIER) & (path.waits_for == m.worker.barrier):
                _share_roots(m, slot, slot.warps[warp.index], path.mask, barrier.roots)


@rare
def order_lanes(m: Monitor, slot: BlockSlot, warp: Warp, group: int, whole: int) -> None:
    """For a syncwarp, after a `tick`."""
    state = slot.warps[warp.index]
    if slot.stale:
        clear(address(m.collective.parts), 8 * ROOTS)
        _pool_roots(m, slot, state, group, m.collective.parts)
        _share_roots(m, slot, state, group, m.collective.parts)
    if whole == 0:
        give(m, slot, state, KNOWN, group, snapshot(m, slot, state, group))


@jitted
def arrive(
    m: Monitor, slot: BlockSlot, state: WarpState, lanes: int, barrier: BarrierState
) -> None:
    """At a barrier that orders only some of the block."""
    tick(m, slot)
    _pool_roots(m, slot, state, lanes, barrier.roots)
    barrier.roots[KNOWN] = unite(m, slot, barrier.roots[KNOWN], snapshot(m, slot, state, lanes))


@jitted
def share_order(m: Monitor, slot: BlockSlot, block: Block, barrier: BarrierState) -> None:
    """As a barrier opens, those who wait at it learn all that those who came to it hold."""
    if barrier.partial:
        _open_partial(m, slot, block, barrier)
        return
    for index in range(m.worker.launch.warps):
        _pool_roots(m, slot, slot.warps[index], block.warps[index].launched, barrier.roots)
    for index in range(m.worker.launch.warps):
        _share_roots(m, slot, slot.warps[index], block.warps[index].launched, barrier.roots)
    slot.stale = 0
