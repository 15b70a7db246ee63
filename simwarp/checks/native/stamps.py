"""Makes and reads stamps."""

from simwarp.checks.native.block_state import BlockSlot, WarpState
from simwarp.checks.native.flags import FLAG_BITS
from simwarp.checks.native.state import Monitor
from simwarp.checks.native.vectors import HALF, number_lanes
from simwarp.engine.state import WATCHER_STOP
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, quotient, remainder, shift_right
from simwarp.native.structs import Int64s


@inlined
def stamp_of(m: Monitor, slot: BlockSlot, state: WarpState, pc: int, lane: int) -> int:
    first = state.identity | slot.now << m.stamps.time_shift | pc << FLAG_BITS
    return first | lane << m.stamps.thread_shift


@inlined
def stamp_lanes(m: Monitor, stamps: Int64s, lanes: int, first: int) -> None:
    """Gives each of the lanes its own stamp. `first` is that of lane 0."""
    shift = m.stamps.thread_shift
    number_lanes(address(stamps), lanes, first, shift)
    if shift_right(lanes, HALF):
        upper = first | HALF << shift
        number_lanes(address(stamps) + 8 * HALF, shift_right(lanes, HALF), upper, shift)


@inlined
def time_of(m: Monitor, stamp: int) -> int:
    return stamp >> m.stamps.time_shift & m.stamps.last_time


@inlined
def pc_of(m: Monitor, stamp: int) -> int:
    return stamp >> FLAG_BITS & m.stamps.pc_mask


@inlined
def lane_of(m: Monitor, stamp: int) -> int:
    return (stamp & m.stamps.thread_mask & ~m.stamps.warp_mask) >> m.stamps.thread_shift


@inlined
def warp_of(m: Monitor, slot: BlockSlot, stamp: int) -> WarpState:
    thread = (stamp & ((1 << m.stamps.time_shift) - 1)) >> m.stamps.thread_shift
    return slot.warps[quotient(thread, m.worker.launch.warp_size)]


@inlined
def block_of(m: Monitor, stamp: int) -> int:
    """Its `BlockSlot.identity`."""
    return stamp & (-1 << m.stamps.block_shift)


@inlined
def same_block(m: Monitor, a: int, b: int) -> bool:
    return (a ^ b) >> m.stamps.block_shift == 0


@rare
def same_cluster(m: Monitor, a: int, b: int) -> bool:
    launch = m.worker.launch
    a, b = (a >> m.stamps.block_shift) - 1, (b >> m.stamps.block_shift) - 1
    for axis in range(3):
        blocks, size = launch.grid[axis], launch.cluster[axis]
        if quotient(remainder(a, blocks), size) != quotient(remainder(b, blocks), size):
            return False
        a, b = quotient(a, blocks), quotient(b, blocks)
    return True


@inlined
def same_warp(m: Monitor, a: int, b: int) -> bool:
    return (a ^ b) & m.stamps.warp_mask == 0


@inlined
def width_of(m: Monitor, a: int, b: int) -> int:
    """0 within a warp, 1 between warps and 2 between blocks."""
    return 2 - int(same_block(m, a, b)) - int(same_warp(m, a, b))


@jitted
def tick(m: Monitor, slot: BlockSlot) -> int:
    """Moves the block's time on. The last time of all is kept for copies in flight."""
    if slot.now + 1 < m.stamps.last_time:
        slot.now += 1
    else:
        m.stamps.exhausted = 1
        m.worker.status = WATCHER_STOP
    return slot.now
