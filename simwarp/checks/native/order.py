"""Happens-before, beyond what whole blocks and whole warps settle by their times.

Each release adds a node to a graph, in constant time however many threads take part. The graph is
searched only when two accesses conflict, from the later thread's root and back to the earlier time.
"""

from simwarp.checks.native.stamps import lane_of, time_of
from simwarp.checks.native.state import (
    KNOWN,
    ORDERED,
    SEEN_FAR,
    SEEN_NEAR,
    UNDECIDED,
    UNORDERED,
    BlockSlot,
    Monitor,
    Node,
    WarpState,
)
from simwarp.checks.native.store import enter, look_up, take
from simwarp.engine.state import MAX_LANES
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, copy, greatest, lowest, size_of
from simwarp.native.structs import Int64s

ONLY_OWN_LANE = 1
"""Set in a root whose node covers other lanes too, which the holder knows nothing about."""

_WARP, _BLOCK = 1, 2
_CHUNK_BYTES = 4096
_LONG_SEARCH = 64


@rare
def new_node(m: Monitor, slot: BlockSlot, time: int, who: int, lanes: int, first: int) -> int:
    """Nodes lie in a chain of chunks, each of which starts with the next one's address."""
    if slot.chunk == 0 or slot.free + size_of(Node) > slot.chunk + _CHUNK_BYTES:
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
    node = at(Node, slot.free)
    slot.free += size_of(Node)
    node.time, node.who, node.lanes, node.mark = time, who, lanes, 0
    node.first, node.second = at(Node, first), at(Node, 0)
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


@inlined
def _block_key(m: Monitor, stamp: int) -> int:
    return stamp & (-1 << m.stamps.block_shift) | _BLOCK


@jitted
def _covers(m: Monitor, node: Node, stamp: int) -> bool:
    """Whether the node itself stands for the access: it is of that lane or block, and later."""
    if node.who == stamp & m.stamps.warp_mask | _WARP:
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
def search(m: Monitor, lane: int, stamp: int, trusts_seen: int, budget: int) -> int:
    """Whether a stamp is ordered before the current access. Gives up after `budget` nodes.

    With `trusts_seen`, what the lane has seen counts as well as what it has acquired.
    The search goes on from where the last one stopped, if the roots are the same.
    """
    state, roots = m.access.state, m.search.roots
    known, near, far = roots_of(state, KNOWN)[lane], 0, 0
    if trusts_seen:
        near, far = roots_of(state, SEEN_NEAR)[lane], roots_of(state, SEEN_FAR)[lane]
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
