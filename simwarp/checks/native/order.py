"""Happens-before, beyond what whole blocks and whole warps settle by their times.

Each release adds a node to a graph, in constant time however many threads take part. The graph is
searched only when two accesses conflict, from the later thread's root and back to the earlier time.
Over a long chain of blocks the search also starts from where the earlier block joined the chain.
"""

from simwarp.checks.native.block_state import (
    IN_BLOCK,
    IN_CLUSTER,
    IN_DEVICE,
    KNOWN,
    SEEN,
    BlockSlot,
    Node,
    WarpState,
)
from simwarp.checks.native.flags import ON_MBARRIER, WRITES
from simwarp.checks.native.stamps import block_of, lane_of, pc_of, same_block, same_warp, time_of
from simwarp.checks.native.state import ORDERED, UNDECIDED, UNORDERED, Monitor
from simwarp.checks.native.store import enter, look_up, take
from simwarp.engine.state import MAX_LANES
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, copy, greatest, lowest, size_of
from simwarp.native.structs import Int64s

ONLY_OWN_LANE = 1
"""Set in a root whose node covers other lanes too, which the holder knows nothing about."""

_WARP, _BLOCK, _INITS, _ARRIVALS = 1, 2, 3, 4
"""A node stands for the accesses of some lanes or of a block, or for some lanes' mbarrier inits or
arrivals."""
_CHUNK_BYTES = 4096
_LONG_SEARCH = 64
_SHORT_CHAIN = 8


@rare
def room(m: Monitor, slot: BlockSlot, size: int) -> int:
    """Memory that lasts as the block's nodes do, and is not cleared. It lies in a chain of chunks,
    each of which starts with the next one's address."""
    if slot.chunk == 0 or slot.free + size > slot.chunk + _CHUNK_BYTES:
        following = at(Int64s, slot.chunk)[0] if slot.chunk else 0
        if following == 0:
            following = take(m, _CHUNK_BYTES)
            if following == 0:
                return 0
            if slot.chunk:
                at(Int64s, slot.chunk)[0] = following
            else:
                slot.first_chunk, slot.first_free = following, following + 8
        slot.chunk, slot.free = following, following + 8
    slot.free += size
    return slot.free - size


@rare
def new_node(m: Monitor, slot: BlockSlot, time: int, who: int, lanes: int, first: int) -> int:
    node, parent = at(Node, room(m, slot, size_of(Node))), at(Node, first)
    if not node:
        return 0
    node.time, node.who, node.lanes, node.mark = time, who, lanes, 0
    node.first, node.second, node.depth, node.jump = parent, at(Node, 0), 0, node
    if parent:  # Myers's jump pointers: two equal jumps and a step make a longer jump
        far = parent.jump
        equal = parent.depth - far.depth == far.depth - far.jump.depth
        node.depth, node.jump = parent.depth + 1, far.jump if equal else parent
    return address(node)


@inlined
def _includes(whole: int, part: int) -> bool:
    node = at(Node, whole)
    return (address(node.first) == part) | (address(node.second) == part)


@rare
def unite(m: Monitor, slot: BlockSlot, a: int, b: int) -> int:
    if b == 0 or a == b:
        return a
    if a == 0 or _includes(b, a):
        return b
    if _includes(a, b):
        return a
    if at(Node, a).depth < at(Node, b).depth:
        a, b = b, a
    both = new_node(m, slot, greatest(at(Node, a).time, at(Node, b).time), 0, 0, a)
    if both:
        at(Node, both).second = at(Node, b)
    return both


@inlined
def roots_of(state: WarpState, which: int) -> Int64s:
    return at(Int64s, address(state.roots) + 8 * MAX_LANES * which)


@rare
def run_of(values: Int64s, lanes: int) -> int:
    """The lowest lane, and those straight after it that have the same value."""
    value, left = values[lowest(lanes)], lanes
    while left and values[lowest(left)] == value:
        left &= left - 1
    return lanes ^ left


@rare
def assign(slot: BlockSlot, state: WarpState, which: int, lanes: int, root: int) -> None:
    slot.linked = slot.stale = 1
    for lane in each_lane(lanes):
        roots_of(state, which)[lane] = root


@rare
def gather(m: Monitor, slot: BlockSlot, state: WarpState, which: int, lanes: int) -> int:
    """One node for these lanes' roots."""
    roots, total = roots_of(state, which), 0
    while lanes and slot.linked:
        run, root = run_of(roots, lanes), roots[lowest(lanes)]
        lanes ^= run
        if root & ONLY_OWN_LANE:
            node = at(Node, root ^ ONLY_OWN_LANE)
            root = address(node)
            if node.lanes & ~run:
                root = new_node(m, slot, node.time, node.who, run, address(node.first))
        total = unite(m, slot, total, root)
    return total


@rare
def give(m: Monitor, slot: BlockSlot, state: WarpState, which: int, lanes: int, node: int) -> None:
    """Adds a node to these lanes' roots."""
    if node == 0:
        return
    slot.now = greatest(slot.now, at(Node, node).time)
    roots = roots_of(state, which)
    while lanes:
        run = run_of(roots, lanes)
        lanes ^= run
        root = roots[lowest(run)]
        if root & ONLY_OWN_LANE:
            root = gather(m, slot, state, which, run)
        assign(slot, state, which, run, unite(m, slot, root, node))


@rare
def snapshot(m: Monitor, slot: BlockSlot, state: WarpState, lanes: int) -> int:
    """A node for all that the lanes have done and know. Call it after a `tick`."""
    if not state.floor:
        floor = new_node(m, slot, slot.synced, slot.identity | _BLOCK, 0, 0) if slot.synced else 0
        if state.synced > slot.synced:
            floor = new_node(m, slot, state.synced, state.identity | _WARP, -1, floor)
        state.floor = at(Node, floor)
    parent = unite(m, slot, gather(m, slot, state, KNOWN, lanes), address(state.floor))
    covered = -1 if m.plan.lockstep_orders else lanes
    return new_node(m, slot, slot.now, state.identity | _WARP, covered, parent)


@rare
def mbarrier_inits(m: Monitor, slot: BlockSlot, state: WarpState, lanes: int) -> int:
    """A node for those alone. Call it after a `tick`."""
    return new_node(m, slot, slot.now, state.identity | _INITS, lanes, 0)


@rare
def mbarrier_arrivals(m: Monitor, slot: BlockSlot, state: WarpState, lanes: int) -> int:
    """Likewise. A thread that waits for a phase knows of its arrivals, even of relaxed ones."""
    return new_node(m, slot, slot.now, state.identity | _ARRIVALS, lanes, 0)


@inlined
def _block_key(m: Monitor, stamp: int) -> int:
    return block_of(m, stamp) | _BLOCK


@inlined
def _mbarrier_key(m: Monitor, stamp: int) -> int:
    """-1, which no node has, unless the access is to an mbarrier."""
    key = stamp & m.stamps.warp_mask | (_INITS if stamp & WRITES else _ARRIVALS)
    return key if m.facts[pc_of(m, stamp)] & ON_MBARRIER else -1


@jitted
def _covers(m: Monitor, node: Node, stamp: int) -> bool:
    """Whether the node itself stands for the access: it is of that lane or block, and later."""
    if node.who == stamp & m.stamps.warp_mask | _WARP or node.who == _mbarrier_key(m, stamp):
        return (node.time > time_of(m, stamp)) & (node.lanes >> lane_of(m, stamp) & 1 != 0)
    return (node.time > time_of(m, stamp)) & (node.who == _block_key(m, stamp))


@rare
def _enqueue(m: Monitor, node: Node) -> None:
    """A node's mark is `Search.mark` once it is queued, and one more once it is visited."""
    if not node or node.mark >= m.search.mark:
        return
    if m.search.tail == m.search.capacity:
        memory = take(m, 16 * m.search.capacity + 512)
        if memory == 0:
            return
        copy(memory, address(m.search.queue), 8 * m.search.tail)
        m.search.queue, m.search.capacity = at(Int64s, memory), 2 * m.search.capacity + 64
    node.mark = m.search.mark
    m.search.queue[m.search.tail] = address(node)
    m.search.tail += 1


@jitted
def _visited(m: Monitor, who: int) -> Node:
    """The first of the nodes with this key that the current search has visited."""
    node = at(Node, look_up(m, m.search.visited, who, 0).value)
    return node if node and (node.mark == m.search.mark + 1) & (node.who == who) else at(Node, 0)


@rare
def _was_covered(m: Monitor, who: int, stamp: int) -> bool:
    node = _visited(m, who)
    while node:
        if _covers(m, node, stamp):
            return True
        node = node.link
    return False


@inlined
def _visit(m: Monitor, node: Node) -> None:
    if node.who:
        head = _visited(m, node.who)
        if not head or (head.time < node.time) | (node.lanes & ~head.lanes != 0):  # it covers more
            node.link = head
            enter(m, m.search.visited, node.who, 0).value = address(node)
    node.mark = m.search.mark + 1
    _enqueue(m, node.first)
    _enqueue(m, node.second)


@rare
def _enqueue_at_depth(m: Monitor, node: Node, depth: int) -> None:
    """Any ancestor is as good a start as the node itself."""
    if node and node.depth > depth + _SHORT_CHAIN:
        while node.depth > depth:
            node = node.jump if node.jump.depth >= depth else node.first
        _enqueue(m, node)


@rare
def search_from(m: Monitor, known: int, near: int, far: int, stamp: int, budget: int) -> int:
    """Whether a stamp is ordered before any of three nodes. Gives up after `budget` nodes.

    The search goes on from where the last one stopped, if the nodes are the same.
    """
    roots = m.search.roots
    if known | near | far == 0:
        return UNORDERED
    if known and _covers(m, at(Node, known), stamp):
        return ORDERED
    if (roots[0] != known) | (roots[1] != near) | (roots[2] != far):
        roots[0], roots[1], roots[2] = known, near, far
        m.search.mark += 2
        m.search.head = m.search.tail = 0
        _enqueue(m, at(Node, known))
        _enqueue(m, at(Node, near))
        _enqueue(m, at(Node, far))
    if _was_covered(m, stamp & m.stamps.warp_mask | _WARP, stamp):
        return ORDERED
    if _was_covered(m, _block_key(m, stamp), stamp):
        return ORDERED
    if _mbarrier_key(m, stamp) > 0 and _was_covered(m, _mbarrier_key(m, stamp), stamp):
        return ORDERED
    released = look_up(m, m.blocks, block_of(m, stamp), 0).value
    for which in range(3 if released else 0):
        _enqueue_at_depth(m, at(Node, roots[which]), released - 1)
    place, visits = m.search.head, 0
    while place < m.search.tail:
        node = at(Node, m.search.queue[place])
        place += 1
        if node.time <= time_of(m, stamp):
            continue
        if visits == budget:
            return UNDECIDED
        visits += 1
        m.search.queue[place - 1] = m.search.queue[m.search.head]
        m.search.head += 1
        _visit(m, node)
        if _covers(m, node, stamp):
            if (visits > _LONG_SEARCH) & (near | far == 0):
                # A short cut, so that each holder of a lock need not go back through all before it.
                root = at(Node, known)
                root.second = at(Node, unite(m, m.access.slot, address(root.second), address(node)))
                m.access.slot.escaped = 1
            return ORDERED
    return UNORDERED


@jitted
def search(m: Monitor, lane: int, stamp: int, trusts_seen: int, budget: int) -> int:
    """Whether nodes order a stamp before a lane's current access. With `trusts_seen`, what the lane
    has seen counts as well as what it has acquired."""
    state, near, far = m.access.state, 0, 0
    if trusts_seen:
        near, far = roots_of(state, SEEN + IN_BLOCK)[lane], roots_of(state, SEEN + IN_DEVICE)[lane]
    order = search_from(m, roots_of(state, KNOWN)[lane], near, far, stamp, budget)
    if trusts_seen and order == UNORDERED and m.access.slot.cluster:
        return search_from(m, 0, roots_of(state, SEEN + IN_CLUSTER)[lane], 0, stamp, budget)
    return order


@rare
def precedes(m: Monitor, stamp: int, lanes: int, new: int, trusts_seen: int, budget: int) -> bool:
    """Whether anything orders the stamp, in any of these lanes of its warp, before the current
    access. True if a search gives up."""
    time, lane = time_of(m, stamp), lane_of(m, new)
    if same_block(m, stamp, new) & (time < m.access.slot.synced):
        return True
    in_order = (lanes >> lane & 1 | m.plan.lockstep_orders != 0) | (time < m.access.state.synced)
    if same_warp(m, stamp, new) and in_order:
        return True
    first = stamp ^ lane_of(m, stamp) << m.stamps.thread_shift
    for other in each_lane(lanes if m.access.slot.linked else 0):
        if (
            search(m, lane, first | other << m.stamps.thread_shift, trusts_seen, budget)
            != UNORDERED
        ):
            return True
    return False
