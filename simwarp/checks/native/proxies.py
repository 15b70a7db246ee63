"""PTX "Proxies": a bulk copy reads through the async proxy, so it sees an ordinary write only if a
proxy fence for that space lies between them in causality order. Any thread may run the fence."""

from simwarp.checks.native.block_state import BlockSlot, ProxyFence, WarpState
from simwarp.checks.native.flags import PROXY_GLOBAL, PROXY_SHARED
from simwarp.checks.native.order import precedes, room, search_from, snapshot
from simwarp.checks.native.stamps import block_of, same_block, stamp_of, tick, time_of
from simwarp.checks.native.state import ORDERED, SHARED, Monitor
from simwarp.checks.native.store import enter, look_up
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import at, size_of


@rare
def note_proxy_fence(m: Monitor, slot: BlockSlot, state: WarpState, pc: int, lanes: int) -> None:
    tick(m, slot)
    fence = at(ProxyFence, room(m, slot, size_of(ProxyFence)))
    if not fence:
        return
    fence.stamp, fence.lanes, fence.asked = stamp_of(m, slot, state, pc, 0), lanes, 0
    fence.spaces, fence.before = m.facts[pc], snapshot(m, slot, state, lanes)
    fence.earlier, slot.proxy_fences = slot.proxy_fences, fence
    if m.facts[pc] & PROXY_GLOBAL and m.plan.copies_to_shared:
        enter(m, m.blocks, slot.identity, 0).extra = slot.now


@jitted
def _lies_between(m: Monitor, fence: ProxyFence, write: int, copy: int) -> bool:
    space = PROXY_SHARED if m.access.region.space == SHARED else PROXY_GLOBAL
    if fence.spaces & space == 0:
        return False
    if fence.asked != m.copies_checked:
        fence.asked = m.copies_checked
        fence.precedes_copy = int(precedes(m, fence.stamp, fence.lanes, copy, 0, -1))
    return fence.precedes_copy != 0 and search_from(m, fence.before, 0, 0, write, -1) == ORDERED


@jitted
def _find_between(m: Monitor, fence: ProxyFence, write: int, copy: int) -> ProxyFence:
    """Among a block's fences, from its latest. Null if there is none."""
    while fence and time_of(m, fence.stamp) > time_of(m, write):
        if _lies_between(m, fence, write, copy):
            return fence
        fence = fence.earlier
    return at(ProxyFence, 0)


@inlined
def lacks_proxy_fence(m: Monitor, slot: BlockSlot, write: int, copy: int) -> bool:
    """Of the fences of another cluster, only the time of each block's last is kept."""
    if not same_block(m, write, copy):
        if m.access.region.space != SHARED:
            if look_up(m, m.blocks, block_of(m, write), 0).extra > time_of(m, write):
                return False
        elif not slot.cluster:
            return False  # it is left over from the slot's past
    if slot.useful_fence and _lies_between(m, slot.useful_fence, write, copy):
        return False
    for rank in range(m.worker.launch.cluster_size):
        block = at(BlockSlot, slot.cluster.slots[rank]) if slot.cluster else slot
        fence = _find_between(m, block.proxy_fences, write, copy)
        if fence:
            slot.useful_fence = fence
            return False
    return True
