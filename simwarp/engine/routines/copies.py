"""Starts copies, closes groups of them, and waits."""

from simwarp.engine.async_state import (
    ARRIVAL,
    BULK_COPY,
    BY_EXIT,
    BY_WAIT,
    COPIES_AWAITED,
    LDS_LOAD,
    QUEUES,
    STORE,
    THREAD_COPY,
    Asynchrony,
    Copy,
)
from simwarp.engine.core.basics import complain, lane_value, store_lane
from simwarp.engine.core.regions import generic_address
from simwarp.engine.routines.landing import land, read_source
from simwarp.engine.routines.records import (
    GLOBAL,
    SHARED,
    add_piece,
    announce,
    issue,
    mbarrier_at,
    mbarrier_from,
    new_copy,
    queue_of,
    recycle,
    state_of,
)
from simwarp.engine.state import Instr, Warp
from simwarp.ir.addresses import NO_RANK, RANK_SHIFT
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_bit, each_lane
from simwarp.native.primitives import at, lowest, popcount
from simwarp.ops.codes import (
    BAD_BULK_SIZE,
    BAD_SOURCE_SIZE,
    BULK_GROUPS,
    FROM_SHARED,
    GROUPS,
    MBARRIERS,
    MOST_COUNTED,
    MULTICASTS,
    STORES,
    VMCNT,
)


@jitted
def start_thread_copy(warp: Warp, instr: Instr, lanes: int) -> None:
    """`Instr.mode` is the queue."""
    kind = LDS_LOAD if instr.mode == VMCNT else THREAD_COPY
    copy = new_copy(warp, kind, instr.mode, popcount(lanes), 0)
    if not copy:
        return
    committed = queue_of(state_of(warp), warp, instr.mode).committed
    for lane in each_lane(lanes):
        destination = generic_address(SHARED, lane_value(warp, instr, 0, lane))
        source = lane_value(warp, instr, 1, lane)
        size, read = lane_value(warp, instr, 2, lane), lane_value(warp, instr, 3, lane)
        if read > size:
            complain(warp, instr, 1 << lane, BAD_SOURCE_SIZE, read)
            return
        if not add_piece(copy, instr, lane, destination, size, source, read, size, SHARED, GLOBAL):
            return
        copy.pieces[copy.count - 1].group = committed[lane]
    if kind == LDS_LOAD:
        copy.group = committed[0]
        committed[0] += 1
    issue(copy, instr, lanes)


@inlined
def receivers(warp: Warp, instr: Instr, lane: int) -> int:
    """For a multicast the ranks, which are its last operand. For any other copy, one bit."""
    return (
        lane_value(warp, instr, instr.inputs - 1, lane) & 0xFFFF if instr.mode & MULTICASTS else 1
    )


@inlined
def received_at(instr: Instr, start: int, rank: int) -> int:
    """A multicast uses the same place in each block."""
    moved = start & ~(NO_RANK << RANK_SHIFT) | rank << RANK_SHIFT
    return moved if instr.mode & MULTICASTS else start


@rare
def new_bulk_copy(warp: Warp, instr: Instr, lane: int, rank: int, pieces: int, size: int) -> Copy:
    """For one of the `receivers`. A load's mbarrier is the operand before those. Null after a
    fault."""
    stores = instr.mode & STORES
    copy = new_copy(warp, BULK_COPY, BULK_GROUPS if stores else MBARRIERS, pieces, size * stores)
    if copy:
        copy.bytes = size
        copy.group = queue_of(state_of(warp), warp, BULK_GROUPS).committed[lane]
        copy.reduction = instr.target
        copy.repeats = int(rank != lowest(receivers(warp, instr, lane)))
        if not stores:
            place = instr.inputs - 1 - int(instr.mode & MULTICASTS != 0)
            start = generic_address(SHARED, lane_value(warp, instr, place, lane))
            copy.mbarrier = mbarrier_from(warp, instr, received_at(instr, start, rank), lane, True)
    return at(Copy, 0) if warp.worker.status else copy


@jitted
def start_bulk_copy(warp: Warp, instr: Instr, lanes: int) -> None:
    """`Instr.space` is the destination's."""
    to_space, from_space = instr.space, SHARED if instr.mode & FROM_SHARED else GLOBAL
    for lane in each_lane(lanes):
        destination = generic_address(to_space, lane_value(warp, instr, 0, lane))
        source = generic_address(from_space, lane_value(warp, instr, 1, lane))
        size = lane_value(warp, instr, 2, lane)
        if size & 15 or size > MOST_COUNTED:
            complain(warp, instr, 1 << lane, BAD_BULK_SIZE, size)
            return
        for rank in each_bit(receivers(warp, instr, lane)):
            copy = new_bulk_copy(warp, instr, lane, rank, 1, size)
            if not copy:
                return
            to = received_at(instr, destination, rank)
            if size and not add_piece(
                copy, instr, lane, to, size, source, size, 16, to_space, from_space
            ):
                return
            issue(copy, instr, 1 << lane)


@jitted
def start_store(warp: Warp, instr: Instr, lanes: int) -> None:
    """The values lie between the address and the mbarrier. `Instr.mode` is their size in all."""
    size = instr.mode
    for lane in each_lane(lanes):
        mbarrier = mbarrier_at(warp, instr, instr.inputs - 1, lane, True)
        copy = new_copy(warp, STORE, MBARRIERS, 1, size)
        if warp.worker.status:
            return
        copy.mbarrier, copy.bytes, copy.reduction = mbarrier, size, instr.target
        for place in range(1, instr.inputs - 1):
            value = lane_value(warp, instr, place, lane)
            store_lane(copy.staged, instr.widths[place], place - 1, value)
        to = generic_address(instr.space, lane_value(warp, instr, 0, lane))
        if add_piece(copy, instr, lane, to, size, 0, 0, size, SHARED, SHARED):
            issue(copy, instr, 1 << lane)


@jitted
def commit(warp: Warp, instr: Instr, lanes: int) -> None:
    """`Instr.mode` is the queue."""
    state = state_of(warp)
    if state:
        queue = queue_of(state, warp, instr.mode)
        if queue.first:  # a later wait may now land something
            warp.worker.epoch += 1
        if instr.mode == VMCNT:
            lanes = 1
        for lane in each_lane(lanes):
            queue.committed[lane] += 1


@rare
def _wait(warp: Warp, instr: Instr, lanes: int, newest: int) -> None:
    """Lands all but the newest groups. With `Instr.target`, they only read their sources."""
    state = state_of(warp)
    if not state:
        return
    queue = queue_of(state, warp, instr.mode)
    copy, committed, waiting = queue.first, queue.committed, -1 if instr.mode == VMCNT else lanes
    state.cause = BY_WAIT
    while copy and waiting:
        due = waiting & (copy.unread if instr.target else copy.lanes)
        if due and copy.kind != ARRIVAL:
            if copy.kind == THREAD_COPY:
                for index in range(copy.count):
                    piece = copy.pieces[index]
                    if piece.group >= committed[piece.lane] - newest:
                        waiting &= ~(1 << piece.lane)
            elif copy.group >= committed[lowest(due) if copy.kind == BULK_COPY else 0] - newest:
                waiting &= ~due
            if due & waiting:
                if instr.target:
                    read_source(warp, instr, copy)
                else:
                    land(warp, instr, lanes, copy, due & waiting, BY_WAIT)
        copy = copy.next
    recycle(state, queue)
    state.queue = instr.mode
    announce(warp, instr, lanes, COPIES_AWAITED)


@jitted
def wait(warp: Warp, instr: Instr, lanes: int) -> None:
    """`Instr.mode` is the queue."""
    _wait(warp, instr, lanes, lane_value(warp, instr, 0, lowest(lanes)))


@jitted
def wait_all(warp: Warp, instr: Instr, lanes: int) -> None:
    commit(warp, instr, lanes)
    _wait(warp, instr, lanes, 0)


@jitted
def drain(warp: Warp, instr: Instr, lanes: int) -> None:
    state = at(Asynchrony, warp.block.routine_state)
    if not state:
        return
    for which in range(GROUPS, QUEUES):
        queue = queue_of(state, warp, which)
        copy = queue.first
        # A direct load belongs to the whole wave, so it lasts until the last lane goes.
        ending = lanes if which != VMCNT else -int(lanes == warp.live)
        while copy:
            if copy.lanes & ending:
                land(warp, instr, lanes, copy, copy.lanes & ending, BY_EXIT)
            copy = copy.next
        recycle(state, queue)
