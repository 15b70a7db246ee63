"""Completes copies, and the phases of mbarriers."""

from simwarp.engine.async_state import (
    ARRIVAL,
    BY_MBARRIER,
    COPY_LANDED,
    COPY_READ,
    MBARRIER_COMPLETED,
    MBARRIER_SIGNALLED,
    STORE,
    Asynchrony,
    Copy,
    Mbarrier,
)
from simwarp.engine.core.basics import complain
from simwarp.engine.routines.records import announce, queue_of, recycle
from simwarp.engine.routines.reductions import reduce_into, round_to_tf32
from simwarp.engine.state import Instr, Warp
from simwarp.native.jit import rare
from simwarp.native.primitives import address, at
from simwarp.native.primitives import copy as copy_bytes
from simwarp.native.structs import Bytes
from simwarp.ops.codes import GROUPS, MBARRIERS, MOST_COUNTED, TOO_MANY_ARRIVALS, TOO_MANY_BYTES


@rare
def _move(copy: Copy, lanes: int, writes: bool) -> None:
    """A bulk store reads into its staging area, and writes from there."""
    bases, staged = copy.warp.bases, copy.staged
    for index in range(copy.count):
        piece = copy.pieces[index]
        if (lanes >> piece.lane) & 1 == 0:
            continue
        to, done = piece.destination, piece.read
        destination = bases[to.space] + to.host + piece.destination_offset
        source = staged
        if done:
            source = bases[piece.source.space] + piece.source.host + piece.source_offset
            if staged:
                if copy.unread:
                    copy_bytes(staged, source, done)
                source = staged
                staged += done
        elif copy.kind == STORE:
            done = piece.size
        if done:
            if writes and copy.reduction:
                reduce_into(destination, source, done, copy.reduction)
            elif writes:
                copy_bytes(destination, source, done)
            if copy.rounds:
                round_to_tf32(destination, done)
        for byte in range(done, piece.size):
            at(Bytes, destination)[byte] = copy.filler >> (byte & 7) * 8


@rare
def read_source(warp: Warp, instr: Instr, copy: Copy) -> None:
    _move(copy, copy.lanes, False)
    at(Asynchrony, warp.block.routine_state).copy = copy
    announce(warp, instr, copy.lanes, COPY_READ)
    copy.unread = 0


@rare
def end_phase_if_due(warp: Warp, instr: Instr, mbarrier: Mbarrier) -> None:
    warp.worker.epoch += 1
    if mbarrier.pending | mbarrier.bytes == 0:
        mbarrier.phase += 1
        mbarrier.pending = mbarrier.expected
        announce(warp, instr, 0, MBARRIER_COMPLETED)


@rare
def add_bytes(warp: Warp, instr: Instr, lanes: int, mbarrier: Mbarrier, size: int) -> None:
    mbarrier.bytes += size
    if (mbarrier.bytes > MOST_COUNTED) | (mbarrier.bytes < -MOST_COUNTED):
        complain(warp, instr, lanes, TOO_MANY_BYTES, mbarrier.bytes)


@rare
def _signal(warp: Warp, instr: Instr, running: int, copy: Copy, lanes: int) -> None:
    mbarrier = at(Asynchrony, warp.block.routine_state).mbarrier = copy.mbarrier
    while lanes:
        counted = lanes
        if copy.kind == ARRIVAL:
            if mbarrier.pending == 0:
                complain(warp, instr, running, TOO_MANY_ARRIVALS, 0)
                return
            while lanes and mbarrier.pending:
                mbarrier.pending -= 1
                lanes &= lanes - 1
        else:
            add_bytes(warp, instr, running, mbarrier, -copy.bytes)
            lanes = 0
        announce(warp, instr, counted ^ lanes, MBARRIER_SIGNALLED)
        end_phase_if_due(warp, instr, mbarrier)


@rare
def land(warp: Warp, instr: Instr, running: int, copy: Copy, lanes: int, cause: int) -> None:
    """Completes a copy for some of its lanes. `running` are the lanes that run `instr`."""
    state = at(Asynchrony, warp.block.routine_state)
    _move(copy, lanes, True)
    warp.worker.epoch += 1
    state.copy = copy
    state.cause = cause
    announce(warp, instr, lanes, COPY_LANDED)
    copy.lanes ^= lanes
    copy.unread &= ~lanes
    if copy.mbarrier:
        copy.mbarrier.copies -= int(copy.lanes == 0)
        _signal(warp, instr, running, copy, lanes)


@rare
def settle(warp: Warp, instr: Instr, running: int, mbarrier: Mbarrier) -> None:
    """Lands the copies that signal an mbarrier, until its phase completes or there are no more."""
    state, phase = at(Asynchrony, warp.block.routine_state), mbarrier.phase
    cluster = warp.block.cluster
    for place in range(2 * cluster.warp_count):
        if mbarrier.copies == 0:
            return
        queue = queue_of(state, cluster.warps[place >> 1], GROUPS if place & 1 else MBARRIERS)
        copy = queue.first
        while copy and mbarrier.phase == phase:
            if copy.lanes and address(copy.mbarrier) == address(mbarrier):
                earlier = queue.first if copy.kind == ARRIVAL else copy
                while address(earlier) != address(copy):
                    if earlier.kind != ARRIVAL and earlier.lanes & copy.lanes:
                        land(warp, instr, running, earlier, earlier.lanes & copy.lanes, BY_MBARRIER)
                    earlier = earlier.next
                land(warp, instr, running, copy, copy.lanes, BY_MBARRIER)
            copy = copy.next
        recycle(state, queue)
