"""Order among some of the threads: fences, atomics, flags, named barriers and partial syncwarps."""

from simwarp.checks.native.marks import marks_at
from simwarp.checks.native.order import (
    ONLY_OWN_LANE,
    assign,
    gather,
    give,
    roots_of,
    run_of,
    search,
    snapshot,
    unite,
)
from simwarp.checks.native.races import SHARED
from simwarp.checks.native.state import (
    ACQUIRES,
    COMPARES,
    KNOWN,
    NARROW,
    PROXY,
    RELEASED_FAR,
    RELEASED_NEAR,
    RELEASES,
    ROOTS,
    SEEN_FAR,
    SEEN_NEAR,
    UPDATES,
    WRITES,
    Gate,
    Monitor,
    Slot,
    WarpState,
)
from simwarp.checks.native.store import enter, look_up, stamp_of, tick
from simwarp.engine.core.basics import lane_value
from simwarp.engine.state import AT_BARRIER, Block, Instr, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, clear, lowest, shift_right
from simwarp.native.structs import Int64s

__all__ = ["arrive", "fence", "informed", "order_lanes", "search", "share_order", "synchronise"]


@inlined
def informed(m: Monitor, warp: Warp, lanes: int) -> int:
    """The lanes that learn what these lanes acquire."""
    return warp.launched if m.plan.lockstep_orders else lanes


@rare
def fence(m: Monitor, slot: Slot, warp: Warp, instr: Instr, lanes: int) -> None:
    state, fact = slot.warps[warp.index], m.facts[instr.pc]
    if fact & PROXY:
        tick(m, slot)
        while lanes:
            state.proxy_fences[lowest(lanes)] = stamp_of(m, slot, state, instr.pc, lowest(lanes))
            lanes &= lanes - 1
        return
    lanes = informed(m, warp, lanes)
    which = SEEN_NEAR if fact & NARROW else SEEN_FAR
    while (which >= SEEN_NEAR) & (fact & ACQUIRES != 0) & (slot.linked != 0):
        left = lanes
        while left:
            run = run_of(roots_of(state, which), left)
            left ^= run
            give(m, slot, state, KNOWN, run, roots_of(state, which)[lowest(run)])
        assign(slot, state, which, lanes, 0)
        which -= 1
    if fact & RELEASES:
        tick(m, slot)
        while lanes:
            run = run_of(roots_of(state, KNOWN), lanes)
            lanes ^= run
            root = snapshot(m, slot, state, run)
            if root and m.plan.lockstep_orders == 0:
                root |= ONLY_OWN_LANE
            assign(slot, state, RELEASED_NEAR, run, root)
            if fact & NARROW == 0:
                assign(slot, state, RELEASED_FAR, run, root)


@rare
def _swapping(m: Monitor, warp: Warp, instr: Instr, lanes: int) -> int:
    """Of lanes that compare and swap at one address, those that are about to succeed."""
    region, cut, winners = m.worker.region, shift_right(-1, 64 - 8 * instr.size), 0
    value = marks_at(
        warp.bases[region.space] + region.host + m.worker.offsets[lowest(lanes)], instr.size
    )
    while lanes:
        if lane_value(warp, instr, instr.outputs + 1, lowest(lanes)) & cut == value:
            value = lane_value(warp, instr, instr.outputs + 2, lowest(lanes)) & cut
            winners |= lanes & -lanes
        lanes &= lanes - 1
    return winners


@rare
def _hand_over(
    m: Monitor, slot: Slot, state: WarpState, fact: int, key: int, writers: int, far: int
) -> int:
    """Releases to an address, for the block or for everyone. Returns all that is released there."""
    table = m.releases if far else slot.table
    before = look_up(m, table, key, 0).value
    if writers == 0:
        return before
    if fact & RELEASES:
        root = snapshot(m, slot, state, writers)
    else:
        root = gather(m, slot, state, RELEASED_NEAR + far, writers)
    if fact & UPDATES:  # an update passes on what earlier writes released
        root = unite(m, slot, before, root)
    if root != before:
        enter(m, table, key, 0).value = root
        slot.escaped |= far
    return root


@rare
def synchronise(m: Monitor, slot: Slot, warp: Warp, instr: Instr, lanes: int) -> None:
    """For a strong access, once it has been checked."""
    state, fact, region = slot.warps[warp.index], m.facts[instr.pc], m.worker.region
    wide = int((region.space != SHARED) & (fact & NARROW == 0))
    if fact & RELEASES:
        tick(m, slot)
    while lanes:
        run = run_of(m.worker.offsets, lanes)
        lanes ^= run
        key, writers = region.start + m.worker.offsets[lowest(run)], run if fact & WRITES else 0
        if fact & COMPARES:
            writers = _swapping(m, warp, instr, run)
        far = int((wide != 0) & (m.plan.has_narrow_scopes == 0))
        while far <= wide:
            root = _hand_over(m, slot, state, fact, key, writers, far)
            if instr.outputs:
                which = KNOWN if fact & ACQUIRES else SEEN_NEAR + far
                give(m, slot, state, which, informed(m, warp, run), root)
            far += 1


@rare
def _pool_roots(m: Monitor, slot: Slot, state: WarpState, lanes: int, into: Int64s) -> None:
    which = 0
    while which < ROOTS:
        into[which] = unite(m, slot, into[which], gather(m, slot, state, which, lanes))
        which += 1


@rare
def _share_roots(m: Monitor, slot: Slot, state: WarpState, lanes: int, roots: Int64s) -> None:
    """The roots must include the lanes' own."""
    which = 0
    while which < ROOTS:
        if roots[which]:
            assign(slot, state, which, lanes, roots[which])
        which += 1


@rare
def _open_partial(m: Monitor, slot: Slot, block: Block, gate: Gate) -> None:
    warps = block.barriers[m.worker.barrier].warps
    while warps:
        warp, place = block.warps[lowest(warps)], 0
        warps &= warps - 1
        while place < warp.path_count:
            path = warp.paths[place]
            place += 1
            if (path.state == AT_BARRIER) & (path.waits_for == m.worker.barrier):
                _share_roots(m, slot, slot.warps[warp.index], path.mask, gate.roots)


@rare
def order_lanes(m: Monitor, slot: Slot, warp: Warp, group: int, whole: int) -> None:
    """For a syncwarp, after a `tick`."""
    state = slot.warps[warp.index]
    if slot.stale:
        clear(address(m.parts), 8 * ROOTS)
        _pool_roots(m, slot, state, group, m.parts)
        _share_roots(m, slot, state, group, m.parts)
    if whole == 0:
        give(m, slot, state, KNOWN, group, snapshot(m, slot, state, group))


@jitted
def arrive(m: Monitor, slot: Slot, state: WarpState, lanes: int, gate: Gate) -> None:
    """At a barrier that orders only some of the block."""
    tick(m, slot)
    _pool_roots(m, slot, state, lanes, gate.roots)
    gate.roots[KNOWN] = unite(m, slot, gate.roots[KNOWN], snapshot(m, slot, state, lanes))


@jitted
def share_order(m: Monitor, slot: Slot, block: Block, gate: Gate) -> None:
    """As a barrier opens, those who wait at it learn all that those who came to it hold."""
    if gate.partial:
        _open_partial(m, slot, block, gate)
        return
    index = 0
    while index < m.worker.launch.warps:
        _pool_roots(m, slot, slot.warps[index], block.warps[index].launched, gate.roots)
        index += 1
    while index:
        index -= 1
        _share_roots(m, slot, slot.warps[index], block.warps[index].launched, gate.roots)
    slot.stale = 0
