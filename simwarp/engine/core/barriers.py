"""Block barriers. A warp counts once all of its lanes that must come have come."""

from simwarp.engine.core.basics import complain, notify, row, set_lane_value
from simwarp.engine.core.paths import merge_paths, running_path
from simwarp.engine.state import (
    ALL,
    ALL_THREADS,
    ARRIVE,
    AT_BARRIER,
    BARRIER_OPENED,
    BARRIER_REACHED,
    BARRIERS,
    LIVE_THREADS,
    POPC,
    READY,
    Barrier,
    Block,
    Instr,
    Warp,
)
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_bit, each_lane
from simwarp.native.primitives import address, at, clear, lowest, popcount, size_of
from simwarp.native.structs import Int64s, UInt32s

_BAD_NUMBER, _BAD_COUNT = range(2)


@rare
def _give_result(warp: Warp, instr: Instr, lanes: int, barrier: Barrier) -> None:
    result = barrier.votes
    if instr.mode != POPC:
        result = int(barrier.votes == barrier.voters if instr.mode == ALL else barrier.votes > 0)
    for lane in each_lane(lanes):
        set_lane_value(warp, instr, 0, lane, result)


@jitted
def _open(block: Block, number: int) -> None:
    barrier, worker = block.barriers[number], block.warps.worker
    worker.barrier = number
    worker.epoch += 1
    notify(block.warps, at(Instr, 0), 0, BARRIER_OPENED)
    for index in each_bit(barrier.warps):
        warp = block.warps[index]
        for place in range(warp.path_count):
            path = warp.paths[place]
            if (path.state == AT_BARRIER) & (path.waits_for == number):
                if barrier.voters and worker.launch.code[path.pc].outputs:
                    _give_result(warp, worker.launch.code[path.pc], path.mask, barrier)
                path.state = READY
                path.pc += 1
        if warp.path_count > 1:
            merge_paths(warp)
    clear(address(barrier), size_of(Barrier))
    block.open_barriers &= ~(1 << number)


@inlined
def _open_if_complete(block: Block, number: int) -> None:
    barrier, launch = block.barriers[number], block.warps.worker.launch
    everyone = launch.warps if launch.barrier_rule == ALL_THREADS else block.live_warps
    if barrier.count >= (barrier.expected or everyone * launch.warp_size):
        _open(block, number)


@inlined
def _count_if_complete(warp: Warp, number: int) -> None:
    launch = warp.worker.launch
    needed = 0
    if launch.barrier_rule == LIVE_THREADS:
        needed = warp.live
    elif launch.barrier_rule == ALL_THREADS:
        needed = warp.launched
    if needed & ~warp.arrived[number]:
        warp.arriving |= 1 << number
        return
    warp.arrived[number] = 0
    warp.arriving &= ~(1 << number)
    block = warp.block
    block.barriers[number].count += launch.warp_size
    block.barriers[number].warps |= 1 << warp.index
    block.open_barriers |= 1 << number
    _open_if_complete(block, number)


@inlined
def reach_barrier(warp: Warp, instr: Instr) -> None:
    path, worker = running_path(warp), warp.worker
    lanes, first = path.mask, instr.outputs
    number = at(UInt32s, row(warp, instr, first))[lowest(lanes)]
    expected = at(UInt32s, row(warp, instr, first + 1))[lowest(lanes)]
    if number >= BARRIERS:
        complain(warp, instr, lanes, _BAD_NUMBER, number)
        return
    if expected & (worker.launch.warp_size - 1):
        complain(warp, instr, lanes, _BAD_COUNT, expected)
        return
    barrier = warp.block.barriers[number]
    barrier.expected = expected
    if instr.mode >= POPC:
        barrier.votes += popcount(at(Int64s, row(warp, instr, first + 2))[0] & lanes)
        barrier.voters += popcount(lanes)
    worker.barrier = number
    notify(warp, instr, lanes, BARRIER_REACHED)
    if instr.mode == ARRIVE:
        path.pc += 1
        worker.epoch += 1
    else:
        path.state = AT_BARRIER
        path.waits_for = number
    warp.arrived[number] |= lanes
    _count_if_complete(warp, number)


@rare
def recount_barriers(warp: Warp) -> None:
    """After an exit, a barrier may have nobody left to wait for."""
    for number in each_bit(warp.arriving):
        _count_if_complete(warp, number)
    for number in each_bit(warp.block.open_barriers):
        _open_if_complete(warp.block, number)
