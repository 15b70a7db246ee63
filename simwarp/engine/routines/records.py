"""The records of a cluster's copies and mbarriers."""

from simwarp.engine.async_state import COPY_ISSUED, QUEUES, Asynchrony, Copy, Mbarrier, Piece, Queue
from simwarp.engine.core.basics import allocate, complain, lane_value, notify
from simwarp.engine.core.regions import generic_address, host_address, locate
from simwarp.engine.state import Instr, Region, Warp
from simwarp.ir.addresses import Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, below, clear, lowest, size_of
from simwarp.native.structs import Int64s
from simwarp.ops.codes import MBARRIER_ELSEWHERE, NOT_AN_MBARRIER

GLOBAL, SHARED = int(Space.GLOBAL), int(Space.SHARED)
VALID = 0x7265_6972_7261_626D
"""What shared memory holds where an mbarrier is."""


@rare
def announce(warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    notify(warp, instr, lanes, event)


@rare
def state_of(warp: Warp) -> Asynchrony:
    """Null if the host has no memory for it."""
    block, launch = warp.block, warp.worker.launch
    if block.routine_state == 0:
        table = size_of(Asynchrony) + block.cluster.warp_count * QUEUES * size_of(Queue)
        memory = allocate(warp.worker, table + launch.cluster_shared_bytes)
        for rank in range(launch.cluster_size):
            block.cluster.blocks[rank].routine_state = memory
        if memory:
            at(Asynchrony, memory).queues = at(Queue, memory + size_of(Asynchrony))
            at(Asynchrony, memory).mbarriers = at(Int64s, memory + table)
    return at(Asynchrony, block.routine_state)


@inlined
def queue_of(state: Asynchrony, warp: Warp, queue: int) -> Queue:
    return state.queues[(warp.block.rank * warp.worker.launch.warps + warp.index) * QUEUES + queue]


@rare
def new_copy(warp: Warp, kind: int, queue: int, pieces: int, staged_bytes: int) -> Copy:
    """An empty record with room for so many pieces, or null."""
    state = state_of(warp)
    if not state:
        return at(Copy, 0)
    headers, size_class = size_of(Copy) + pieces * size_of(Piece), 8
    while 1 << size_class < headers + staged_bytes:
        size_class += 1
    memory = state.spare[size_class]
    if memory:
        state.spare[size_class] = address(at(Copy, memory).next)
        clear(memory, size_of(Copy))
    else:
        memory = allocate(warp.worker, 1 << size_class)
    copy = at(Copy, memory)
    if memory:
        copy.kind = kind
        copy.queue = queue
        copy.warp = warp
        copy.pieces = at(Piece, memory + size_of(Copy))
        copy.staged = memory + headers if staged_bytes else 0
        copy.size_class = size_class
    return copy


@rare
def recycle(state: Asynchrony, queue: Queue) -> None:
    """Takes the finished copies off the front of a queue."""
    while queue.first and queue.first.lanes == 0:
        copy = queue.first
        queue.first = copy.next
        copy.next = at(Copy, state.spare[copy.size_class])
        state.spare[copy.size_class] = address(copy)


@inlined
def _is_within(region: Region, start: int, size: int) -> bool:
    return (region.size >= size) & below(start - region.start, region.size - size + 1)


@rare
def add_piece(
    copy: Copy,
    instr: Instr,
    lane: int,
    destination: int,
    size: int,
    source: int,
    read: int,
    alignment: int,
    to_space: int,
    from_space: int,
) -> bool:
    """Takes generic addresses. False after a fault."""
    warp, piece = copy.warp, copy.pieces[copy.count]
    to, origin = at(Region, 0), at(Region, 0)
    if copy.count and (destination | source) & (alignment - 1) == 0:
        to, origin = piece[-1].destination, piece[-1].source
    if not (to and _is_within(to, destination, size)):
        to = locate(warp, instr, lane, to_space, destination, size, alignment, 1)
        if not to:
            return False
    if read == 0:
        origin = at(Region, 0)
    else:
        if not (origin and _is_within(origin, source, read)):
            origin = locate(warp, instr, lane, from_space, source, read, alignment, 0)
            if not origin:
                return False
        piece.source_offset = source - origin.start
    piece.lane = lane
    piece.source = origin
    piece.read = read
    piece.destination = to
    piece.destination_offset = destination - to.start
    piece.size = size
    copy.count += 1
    return True


@rare
def issue(copy: Copy, instr: Instr, lanes: int) -> None:
    warp, mbarrier = copy.warp, copy.mbarrier
    if mbarrier and copy.count and copy.pieces.destination.rank != mbarrier.region.rank:
        complain(warp, instr, lanes, MBARRIER_ELSEWHERE, copy.pieces.destination.rank)
        return
    state = at(Asynchrony, warp.block.routine_state)
    queue = queue_of(state, warp, copy.queue)
    if queue.first:
        queue.last.next = copy
    else:
        queue.first = copy
    queue.last = state.copy = copy
    copy.pc = instr.pc
    copy.lanes = copy.unread = lanes
    if copy.mbarrier:
        copy.mbarrier.copies += 1
    warp.worker.epoch += 1  # a thread that sleeps on its mbarrier must poll again
    announce(warp, instr, lanes, COPY_ISSUED)


@inlined
def mark_of(warp: Warp, mbarrier: Mbarrier) -> Int64s:
    region = mbarrier.region
    return at(Int64s, host_address(warp, region, 0, region.start + mbarrier.offset))


@rare
def mbarrier_at(warp: Warp, instr: Instr, place: int, lane: int, valid: bool) -> Mbarrier:
    """The record for a lane's operand, which becomes the current one. Null after a fault."""
    start = generic_address(instr.space, lane_value(warp, instr, place, lane))
    return mbarrier_from(warp, instr, start, lane, valid)


@rare
def mbarrier_from(warp: Warp, instr: Instr, start: int, lane: int, valid: bool) -> Mbarrier:
    """As `mbarrier_at`, for a generic address."""
    state = state_of(warp)
    region = locate(warp, instr, lane, SHARED, start, 8, 8, 1)
    if warp.worker.status:
        return at(Mbarrier, 0)
    slot = (start - region.start + region.host) >> 3
    if state.mbarriers[slot] == 0:
        state.mbarriers[slot] = allocate(warp.worker, size_of(Mbarrier))
    mbarrier = state.mbarrier = at(Mbarrier, state.mbarriers[slot])
    if mbarrier:
        mbarrier.region = region
        mbarrier.offset = start - region.start
        if valid and mark_of(warp, mbarrier)[0] != VALID:
            complain(warp, instr, 1 << lane, NOT_AN_MBARRIER, 0)
            return at(Mbarrier, 0)
    return mbarrier


@jitted
def lanes_like_first(warp: Warp, instr: Instr, place: int, lanes: int) -> int:
    """The lanes whose operand is that of the lowest."""
    value, same = lane_value(warp, instr, place, lowest(lanes)), 0
    for lane in each_lane(lanes):
        if lane_value(warp, instr, place, lane) == value:
            same |= 1 << lane
    return same
