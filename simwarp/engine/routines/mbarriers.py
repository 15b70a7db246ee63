"""The instructions of mbarriers. Lanes that name the same one are served together.

A token holds the phase in its low half, and the arrivals that were pending in its high half.
"""

from simwarp.engine.async_state import (
    ARRIVAL,
    MBARRIER_ARRIVED,
    MBARRIER_INITIALIZED,
    MBARRIER_INVALIDATED,
    MBARRIER_PASSED,
    Mbarrier,
)
from simwarp.engine.core.basics import complain, lane_value, set_lane_value
from simwarp.engine.routines.landing import add_bytes, end_phase_if_due, settle
from simwarp.engine.routines.records import (
    VALID,
    announce,
    issue,
    lanes_like_first,
    mark_of,
    mbarrier_at,
    new_copy,
)
from simwarp.engine.state import Instr, Warp
from simwarp.native.jit import jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import lowest, popcount
from simwarp.ops.codes import (
    BAD_COUNT,
    COMPLETES,
    DROPS,
    EXPECTS_BYTES,
    GROUPS,
    MOST_COUNTED,
    MUST_NOT_COMPLETE,
    TOO_MANY_ARRIVALS,
)


@rare
def _is_count(warp: Warp, instr: Instr, lane: int, count: int) -> bool:
    if 1 <= count <= MOST_COUNTED:
        return True
    complain(warp, instr, 1 << lane, BAD_COUNT, count)
    return False


@jitted
def initialize(warp: Warp, instr: Instr, lanes: int) -> None:
    """With `Instr.mode`, invalidates."""
    while lanes:
        group, lane = lanes_like_first(warp, instr, 0, lanes), lowest(lanes)
        mbarrier = mbarrier_at(warp, instr, 0, lane, False)
        if not mbarrier:
            return
        while mbarrier.copies and warp.worker.status == 0:
            settle(warp, instr, group, mbarrier)
        warp.worker.epoch += 1
        if instr.mode:
            mark_of(warp, mbarrier)[0] = 0
            announce(warp, instr, group, MBARRIER_INVALIDATED)
        else:
            count = lane_value(warp, instr, 1, lane)
            if not _is_count(warp, instr, lane, count):
                return
            mark_of(warp, mbarrier)[0] = VALID
            mbarrier.expected = mbarrier.pending = count
            mbarrier.phase = mbarrier.bytes = 0
            announce(warp, instr, group, MBARRIER_INITIALIZED)
        lanes ^= group


@rare
def _arrive_together(warp: Warp, instr: Instr, lanes: int, mbarrier: Mbarrier) -> None:
    arrived = 0
    while lanes:
        lane = lowest(lanes)
        count = lane_value(warp, instr, 2, lane)
        if mbarrier.pending == 0:  # the phase waits only for bytes, which may be there by now
            settle(warp, instr, lanes, mbarrier)
        if instr.mode & EXPECTS_BYTES:
            add_bytes(warp, instr, 1 << lane, mbarrier, count)
            count = 1
        if warp.worker.status or not _is_count(warp, instr, lane, count):
            return
        if count > mbarrier.pending:
            complain(warp, instr, 1 << lane, TOO_MANY_ARRIVALS, mbarrier.pending)
            return
        set_lane_value(warp, instr, 0, lane, mbarrier.pending << 32 | mbarrier.phase & 0xFFFF_FFFF)
        mbarrier.pending -= count
        if instr.mode & DROPS:
            mbarrier.expected -= count
        if instr.mode & MUST_NOT_COMPLETE and mbarrier.pending | mbarrier.bytes == 0:
            complain(warp, instr, 1 << lane, COMPLETES, 0)
            return
        arrived |= 1 << lane
        lanes &= lanes - 1
        if (lanes == 0) | (mbarrier.pending == 0):
            announce(warp, instr, arrived, MBARRIER_ARRIVED)
            end_phase_if_due(warp, instr, mbarrier)
            arrived = 0


@jitted
def arrive(warp: Warp, instr: Instr, lanes: int) -> None:
    while lanes and warp.worker.status == 0:
        group = lanes_like_first(warp, instr, 1, lanes)
        mbarrier = mbarrier_at(warp, instr, 1, lowest(lanes), True)
        if mbarrier:
            _arrive_together(warp, instr, group, mbarrier)
        lanes ^= group


@jitted
def count_bytes(warp: Warp, instr: Instr, lanes: int) -> None:
    """`Instr.mode` is the sign."""
    for lane in each_lane(lanes):
        if warp.worker.status:
            return
        mbarrier = mbarrier_at(warp, instr, 0, lane, True)
        if mbarrier:
            add_bytes(
                warp, instr, 1 << lane, mbarrier, instr.mode * lane_value(warp, instr, 1, lane)
            )
            end_phase_if_due(warp, instr, mbarrier)


@jitted
def arrive_after_copies(warp: Warp, instr: Instr, lanes: int) -> None:
    """`Instr.mode` is what each lane adds to the pending count now."""
    while lanes:
        group = lanes_like_first(warp, instr, 0, lanes)
        mbarrier = mbarrier_at(warp, instr, 0, lowest(lanes), True)
        copy = new_copy(warp, ARRIVAL, GROUPS, 0, 0)
        if warp.worker.status:
            return
        mbarrier.pending += instr.mode * popcount(group)
        copy.mbarrier = mbarrier
        issue(copy, instr, group)
        lanes ^= group


@jitted
def poll(warp: Warp, instr: Instr, lanes: int) -> None:
    """As in the hardware, only the parity of a token counts."""
    while lanes:
        group = lanes_like_first(warp, instr, 1, lanes)
        group = lanes_like_first(warp, instr, 2, group)
        mbarrier = mbarrier_at(warp, instr, 1, lowest(lanes), True)
        if not mbarrier:
            return
        parity = lane_value(warp, instr, 2, lowest(lanes)) & 1
        if mbarrier.phase & 1 == parity:
            settle(warp, instr, group, mbarrier)
        passes = (mbarrier.phase & 1) ^ parity
        if passes:
            announce(warp, instr, group, MBARRIER_PASSED)
        lanes ^= group
        for lane in each_lane(group):
            set_lane_value(warp, instr, 0, lane, passes)
