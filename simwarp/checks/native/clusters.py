"""The cluster's barrier, and whether a block is there while others use its shared memory.

A block is certainly there only after a barrier of the cluster, and until its own last thread exits.
So each visit has to come after the one, and before the exit of some thread of the visited block.
"""

from simwarp.checks.native.block_state import (
    IN_BLOCK,
    IN_CLUSTER,
    KNOWN,
    SEEN,
    BlockSlot,
    ClusterState,
    Node,
    Phases,
    Visit,
    WarpState,
)
from simwarp.checks.native.flags import ALIGNED, STRONG, WRITES
from simwarp.checks.native.order import gather, give, roots_of, search_from, snapshot, unite
from simwarp.checks.native.records import (
    PEER_GONE,
    PEER_NOT_STARTED,
    SECOND_CLUSTER_ARRIVAL,
    SOURCE_GONE,
    Entry,
)
from simwarp.checks.native.rules import informed, released_by
from simwarp.checks.native.shadow import forget_pages
from simwarp.checks.native.stamps import lane_of, pc_of, same_block, stamp_of, tick
from simwarp.checks.native.state import ORDERED, Monitor
from simwarp.checks.native.store import enter, look_up, report, slot_of, take
from simwarp.checks.native.syncs import note_absent
from simwarp.engine.state import (
    BLOCK_ENDED,
    BLOCK_STARTED,
    CLUSTER_ARRIVED,
    CLUSTER_OPENED,
    Block,
    Cluster,
    Instr,
    Region,
    Warp,
)
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_bit, each_lane
from simwarp.native.primitives import address, at, clear, lowest, size_of
from simwarp.native.structs import Int64s

_WATCHED = 1
"""The subkey of counts of visits in `ClusterState.releases`."""


@inlined
def _visitors(m: Monitor) -> int:
    launch = m.worker.launch
    return launch.cluster_size * launch.warps * launch.warp_size


@rare
def _start(m: Monitor, slot: BlockSlot, block: Block) -> None:
    """Before the block's own state is reset."""
    launch = m.worker.launch
    slots = at(Int64s, address(m.slots) + 8 * (block.slot - block.rank))
    if block.rank:
        slot.cluster = at(BlockSlot, slots[0]).cluster
    elif slot.cluster:
        _reuse(m, slot)
    elif launch.cluster_size > 1:
        visits = launch.cluster_size * _visitors(m) * size_of(Visit)
        slot.cluster = at(ClusterState, take(m, size_of(ClusterState) + visits))
        if slot.cluster:
            slot.cluster.slots, slot.cluster.visits = slots, at(Visit, address(slot.cluster[1]))
    clear(address(slot.phases), size_of(Phases))
    slot.joined_at = slot.phases_passed = 0
    for index in range(launch.warps):
        slot.warps[index].joined = slot.warps[index].departed = 0


@inlined
def _reuse(m: Monitor, first: BlockSlot) -> None:
    cluster, launch, escaped = first.cluster, m.worker.launch, 0
    forget_pages(m, first.pages, launch.cluster_shared_bytes)
    clear(address(cluster.releases.entries), cluster.releases.capacity * size_of(Entry))
    cluster.releases.count = 0
    for rank in range(launch.cluster_size):
        escaped |= at(BlockSlot, cluster.slots[rank]).escaped
    for rank in range(launch.cluster_size):  # one block's nodes lead to the others'
        at(BlockSlot, cluster.slots[rank]).escaped = escaped


@inlined
def _phases(slot: BlockSlot) -> Phases:
    return at(BlockSlot, slot.cluster.slots[0]).phases if slot.cluster else slot.phases


@inlined
def _knowledge(m: Monitor, state: WarpState, lane: int) -> int:
    """A number that changes when the lane learns of another thread's work, and is 0 until then."""
    total = roots_of(state, KNOWN)[lane]
    for reach in each_bit(m.reaches):
        total += roots_of(state, SEEN + reach)[lane]
    return total


@inlined
def _is_hasty(slot: BlockSlot, warp: Warp, lanes: int, knowledge: int) -> bool:
    """Whether the lanes' last barrier is complete only by luck: no thread of their block has waited
    for it, and they have heard nothing since they arrived."""
    if not slot.cluster or lanes & warp.cluster_due == 0:
        return False
    is_unawaited = slot.phases_passed < warp.block.cluster.phase
    return is_unawaited & (knowledge == slot.warps[warp.index].known_at_arrival)


@rare
def _arrive(m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int) -> None:
    state, fact, phases = slot.warps[warp.index], m.facts[instr.pc], _phases(slot)
    stamp = stamp_of(m, slot, state, instr.pc, lowest(lanes))
    knowledge = _knowledge(m, state, lowest(lanes))
    if lanes & warp.cluster_arrived or _is_hasty(slot, warp, lanes, knowledge):
        report(m, SECOND_CLUSTER_ARRIVAL, state.cluster_arrival, stamp, 0, 0)
    state.cluster_arrival, state.known_at_arrival = stamp, knowledge
    if fact & ALIGNED and warp.live & ~lanes:
        note_absent(m, slot, warp, warp.live & ~lanes, stamp)
    tick(m, slot)
    released = released_by(m, slot, state, fact, lanes, IN_CLUSTER if slot.cluster else IN_BLOCK)
    phases.current = at(Node, unite(m, slot, address(phases.current), released))


@rare
def _open(m: Monitor, cluster: Cluster) -> None:
    """As at a block's barrier, what threads did before they exited is ordered too."""
    phases = _phases(slot_of(m, cluster.warps))
    for index in range(cluster.warp_count):
        warp = cluster.warps[index]
        slot = slot_of(m, warp)
        state = slot.warps[warp.index]
        lanes = warp.launched & ~(warp.live | warp.cluster_arrived | state.departed)
        if lanes:
            state.departed |= lanes
            tick(m, slot)
            left = snapshot(m, slot, state, lanes)
            phases.current = at(Node, unite(m, slot, address(phases.current), left))
    phases.completed, phases.current = phases.current, at(Node, 0)


@rare
def _pass(m: Monitor, slot: BlockSlot, warp: Warp, lanes: int) -> None:
    state, lanes = slot.warps[warp.index], informed(m, warp, lanes)
    give(m, slot, state, KNOWN, lanes, address(_phases(slot).completed))
    if slot.phases_passed == 0:
        slot.joined_at = slot.now
    state.joined |= lanes
    slot.phases_passed = warp.block.cluster.phase


@inlined
def _has_started(m: Monitor, slot: BlockSlot, state: WarpState, lane: int, peer: BlockSlot) -> bool:
    """Whether the lane can tell. One that has not waited itself may have been told by a thread of
    its block that has, or by the other block, and is believed."""
    if state.joined >> lane & 1 or (slot.phases_passed and slot.synced > slot.joined_at):
        return True
    return (slot.phases_passed | peer.escaped != 0) and _knowledge(m, state, lane) != 0


@jitted
def visit(m: Monitor, warp: Warp, stamp: int, region: Region, offset: int, lands: int) -> None:
    """A thread uses a block's shared memory. `lands`: by a copy, which no barrier waits for."""
    slot, launch, lane = slot_of(m, warp), m.worker.launch, lane_of(m, stamp)
    cluster, place = slot.cluster, region.start + offset
    peer = at(BlockSlot, cluster.slots[region.rank])
    if lands == 0 and not _has_started(m, slot, slot.warps[warp.index], lane, peer):
        report(m, PEER_NOT_STARTED, stamp, stamp, place, 0)
    thread = (warp.block.rank * launch.warps + warp.index) * launch.warp_size + lane
    last = cluster.visits[region.rank * _visitors(m) + thread]
    phase = warp.block.cluster.phase + (0 if lands else warp.cluster_arrived >> lane & 1)
    if last.stamp == 0 or phase >= last.phase:
        last.stamp, last.place, last.phase, last.number = stamp, place, phase, cluster.visit_count
    cluster.visited |= 1 << region.rank
    cluster.visit_count += 1


@jitted
def watch_for_visits(m: Monitor, slot: BlockSlot, lanes: int) -> None:
    """For a strong read of the block's own memory, which may see another block's flag or atomic."""
    for lane in each_lane(lanes):
        place = m.worker.region.start + m.worker.offsets[lane]
        enter(m, slot.cluster.releases, place, _WATCHED).value = slot.cluster.visit_count


@inlined
def _was_seen(m: Monitor, cluster: ClusterState, last: Visit, stamp: int) -> bool:
    is_signal = m.facts[pc_of(m, stamp)] & (STRONG | WRITES) == STRONG | WRITES
    return is_signal and look_up(m, cluster.releases, last.place, _WATCHED).value > last.number


@rare
def _known_at_exit(m: Monitor, slot: BlockSlot, block: Block) -> int:
    """All that any of its threads knew or had seen."""
    total = 0
    for index in range(m.worker.launch.warps):
        state, lanes = slot.warps[index], block.warps[index].launched
        total = unite(m, slot, total, gather(m, slot, state, KNOWN, lanes))
        for reach in each_bit(m.reaches):
            total = unite(m, slot, total, gather(m, slot, state, SEEN + reach, lanes))
    return total


@rare
def _end(m: Monitor, slot: BlockSlot, block: Block) -> None:
    cluster, count = slot.cluster, _visitors(m)
    if not cluster or cluster.visited >> block.rank & 1 == 0:
        return
    cluster.visited ^= 1 << block.rank
    m.access.slot, known = slot, _known_at_exit(m, slot, block)
    for thread in range(count):
        last = cluster.visits[block.rank * count + thread]
        stamp, last.stamp = last.stamp, 0
        if stamp == 0 or slot.phases_passed > last.phase or _was_seen(m, cluster, last, stamp):
            continue
        if search_from(m, 0, known, 0, stamp, -1) != ORDERED:
            kind = SOURCE_GONE if same_block(m, stamp, slot.identity) else PEER_GONE
            report(m, kind, slot.last_exit, stamp, last.place, 0)


@jitted
def cluster_event(
    m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int, event: int
) -> None:
    if event == BLOCK_STARTED:
        _start(m, slot, warp.block)
    elif event == BLOCK_ENDED:
        _end(m, slot, warp.block)
    elif event == CLUSTER_ARRIVED:
        _arrive(m, slot, warp, instr, lanes)
    elif event == CLUSTER_OPENED:
        _open(m, warp.block.cluster)
    else:
        _pass(m, slot, warp, lanes)
