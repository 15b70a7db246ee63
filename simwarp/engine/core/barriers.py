"""Block barriers. A warp counts once all of its lanes that must come have come."""

from simwarp.engine.core.basics import complain, notify, row, set_lane_value
from simwarp.engine.core.paths import merge_paths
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
    SYNCTHREADS,
    Barrier,
    Block,
    Instr,
    Launch,
    Path,
    Warp,
    Worker,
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


@inlined
def _waits_at(path: Path, number: int) -> bool:
    return (path.state == AT_BARRIER) & (path.waits_for == number)


@inlined
def _let_go(path: Path, number: int) -> None:
    if _waits_at(path, number):
        path.state = READY
        path.pc += 1


@rare
def _let_paths_go(warp: Warp, barrier: Barrier, number: int) -> None:
    for place in range(warp.path_count):
        path = warp.paths[place]
        instr = warp.worker.launch.code[path.pc]
        if _waits_at(path, number) and barrier.voters and instr.outputs:
            _give_result(warp, instr, path.mask, barrier)
        _let_go(path, number)
    if warp.path_count > 1:
        merge_paths(warp)


@jitted
def _open(block: Block, number: int) -> None:
    barrier, worker = block.barriers[number], block.warps.worker
    worker.barrier = number
    worker.epoch += 1
    notify(block.warps, at(Instr, 0), 0, BARRIER_OPENED)
    warps, has_results = block.warps, barrier.voters != 0
    for index in each_bit(barrier.warps):
        warp = warps[index]
        if has_results | (warp.path_count != 1):
            _let_paths_go(warp, barrier, number)
        else:
            _let_go(warp.paths, number)
    clear(address(barrier), size_of(Barrier))
    block.open_barriers &= ~(1 << number)


@inlined
def _open_if_complete(launch: Launch, block: Block, number: int) -> None:
    barrier = block.barriers[number]
    everyone = launch.warps if launch.barrier_rule == ALL_THREADS else block.live_warps
    if barrier.count >= (barrier.expected or everyone * launch.warp_size):
        _open(block, number)


@inlined
def _count_warp(launch: Launch, warp: Warp, number: int) -> None:
    block = warp.block
    barrier = block.barriers[number]
    barrier.count += launch.warp_size
    barrier.warps |= 1 << warp.index
    block.open_barriers |= 1 << number
    _open_if_complete(launch, block, number)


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
    _count_warp(launch, warp, number)


@inlined
def _wait(worker: Worker, warp: Warp, path: Path, instr: Instr, number: int) -> None:
    worker.barrier = number
    notify(warp, instr, path.mask, BARRIER_REACHED)
    path.state = AT_BARRIER
    path.waits_for = number


@rare
def _reach_any(worker: Worker, warp: Warp, path: Path, instr: Instr) -> None:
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
    _wait(worker, warp, path, instr, number)
    if instr.mode == ARRIVE:
        path.state = READY
        path.pc += 1
        worker.epoch += 1
    warp.arrived[number] |= lanes
    _count_if_complete(warp, number)


@inlined
def reach_barrier(worker: Worker, warp: Warp, path: Path, instr: Instr) -> None:
    if (instr.target == SYNCTHREADS) & (path.mask == warp.launched) & (warp.arriving == 0):
        warp.block.barriers.expected = 0
        _wait(worker, warp, path, instr, 0)
        _count_warp(worker.launch, warp, 0)
    else:
        _reach_any(worker, warp, path, instr)


@rare
def recount_barriers(warp: Warp) -> None:
    """After an exit, a barrier may have nobody left to wait for."""
    for number in each_bit(warp.arriving):
        _count_if_complete(warp, number)
    for number in each_bit(warp.block.open_barriers):
        _open_if_complete(warp.worker.launch, warp.block, number)
