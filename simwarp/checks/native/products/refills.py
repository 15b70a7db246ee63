"""Shadow memory keeps two reads of a byte. Where more warpgroups share a tile, the next write of
each chunk is also held against each warpgroup's own record of it."""

from simwarp.checks.native.flags import WRITES
from simwarp.checks.native.products.state import PLACES, GroupState
from simwarp.checks.native.races import judge
from simwarp.checks.native.shadow import select
from simwarp.checks.native.stamps import same_block, stamp_of, time_of
from simwarp.checks.native.state import SHARED, Monitor
from simwarp.checks.native.store import slot_of
from simwarp.engine.async_state import Copy
from simwarp.engine.core.warpgroups import warpgroup_of
from simwarp.engine.state import Block, Instr, Region, Warp
from simwarp.engine.warpgroup_state import CHUNK, WARPS
from simwarp.native.jit import inlined, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import at, greatest

_READS_KEPT = 2


@inlined
def _state_at(m: Monitor, block: Block, index: int) -> GroupState:
    """Null unless that warp's warpgroup has come to a `wgmma` in this block."""
    group = warpgroup_of(block.warps[index])
    state = at(GroupState, group.checker if group else 0)
    is_current = bool(state) and state.identity == slot_of(m, block.warps).identity
    return state if is_current else at(GroupState, 0)


@rare
def is_crowded(m: Monitor, block: Block) -> bool:
    count = 0
    for index in range(0, m.worker.launch.warps, WARPS):
        count += bool(_state_at(m, block, index))
    return count > _READS_KEPT


@rare
def _follow(m: Monitor, warp: Warp, lane: int, region: Region, offset: int, size: int) -> None:
    slot, start = slot_of(m, warp), region.start & PLACES
    write = stamp_of(m, slot, slot.warps[warp.index], m.access.instr.pc, lane) | WRITES
    select(m, slot, slot.warps[warp.index], region)
    for index in range(0, m.worker.launch.warps, WARPS):
        state, judged = _state_at(m, warp.block.cluster.blocks[region.rank], index), 0
        for chunk in range(start + offset >> 4, start + offset + size + 15 >> 4 if state else 0):
            read, state.readings[chunk].stamp = state.readings[chunk].stamp, 0
            is_before_barrier = same_block(m, read, write) & (time_of(m, read) < slot.synced)
            if (read != 0) & (read != judged) and not is_before_barrier:
                judged = read
                judge(m, read, write, greatest(offset, chunk * CHUNK - start) + m.access.skew, 1)


@rare
def follow_store(m: Monitor, warp: Warp, instr: Instr, lanes: int) -> None:
    m.access.warp, m.access.instr, m.access.lanes = warp, instr, lanes
    for lane in each_lane(lanes if m.worker.region.space == SHARED else 0):
        _follow(m, warp, lane, m.worker.region, m.worker.offsets[lane], instr.size)


@rare
def follow_copy(m: Monitor, copy: Copy, instr: Instr, lanes: int) -> None:
    m.access.warp, m.access.instr, m.access.lanes = copy.warp, instr, lanes
    for number in range(copy.count):
        piece = copy.pieces[number]
        if piece.destination.space == SHARED:
            to, offset = piece.destination, piece.destination_offset
            _follow(m, copy.warp, piece.lane, to, offset, piece.size)
