"""Runs one warp."""

from simwarp.engine.core.barriers import reach_barrier, recount_barriers
from simwarp.engine.core.basics import lane_value, notify, set_lane_value, stop
from simwarp.engine.core.cluster_barriers import open_if_complete, reach_cluster_barrier
from simwarp.engine.core.collectives import meet, run_present_groups, wait_for_members
from simwarp.engine.core.paths import (
    add_path,
    choose_path,
    diverge,
    find_join,
    leave_joins,
    running_path,
)
from simwarp.engine.core.regions import access_by_region
from simwarp.engine.core.spins import enter_loop, is_waiting
from simwarp.engine.state import (
    AT_BARRIER,
    BARRIER,
    BRANCH,
    CALL,
    CLUSTER_ARRIVE,
    COLLECTIVE,
    EXIT,
    EXITED,
    FENCE,
    FENCED,
    GUARDED_LANES,
    HOST,
    HOST_CALL,
    IDLE,
    JOIN,
    LANES,
    MEMORY,
    NO_GUARD,
    NOTE,
    PROGRESSED,
    READY,
    RETURN,
    ROUTINE,
    SPIN,
    SPIN_ENTER,
    SPINNING,
    STRETCH,
    WAITED,
    Instr,
    Join,
    Path,
    Region,
    Warp,
    Worker,
)
from simwarp.ir.addresses import UNWRITTEN
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import at, call, lowest
from simwarp.native.structs import Int64s

# What ends a run of instructions
_GO_ON, _END_TURN, _SLEEP, _YIELD = range(4)


@inlined
def _exit_lanes(warp: Warp, instr: Instr, lanes: int) -> None:
    notify(warp, instr, lanes, EXITED)
    path = running_path(warp)
    path.mask ^= lanes
    if path.mask == 0:
        warp.path_count -= 1
    warp.live ^= lanes
    if warp.live == 0:
        warp.block.live_warps -= 1
        warp.block.cluster.live_warps -= 1
    if path.join:
        leave_joins(warp, path.join, lanes, at(Join, 0))
    if warp.path_count > 1 or (path.mask == 0 and warp.path_count):
        meet(warp)
    if warp.arriving | warp.block.open_barriers:
        recount_barriers(warp)
    if warp.block.cluster.arriving:
        open_if_complete(warp.block.cluster)


@rare
def _call(warp: Warp, instr: Instr) -> None:
    path = running_path(warp)
    path.depth += 1
    path.pc = instr.target
    for lane in each_lane(path.mask):
        set_lane_value(warp, instr, 0, lane, instr.pc + 1)


@rare
def _return(warp: Warp, instr: Instr) -> None:
    """Lanes that met at a sync inside the function may have come from different calls."""
    path = running_path(warp)
    left, join, depth = path.mask, path.join, path.depth - 1
    warp.path_count -= 1
    while left:
        pc, group = lane_value(warp, instr, 0, lowest(left)), 0
        for lane in each_lane(left):
            if lane_value(warp, instr, 0, lane) == pc:
                group |= 1 << lane
        add_path(warp, pc, group, join, depth)
        left ^= group


@rare
def _unset(warp: Warp, instr: Instr, lanes: int) -> None:
    for place in range(instr.outputs):
        for lane in each_lane(lanes):
            set_lane_value(warp, instr, place, lane, UNWRITTEN)


@inlined
def _enabled(warp: Warp, instr: Instr, mask: int) -> int:
    if instr.guard == NO_GUARD:
        return mask
    return mask & (at(Int64s, warp.registers + instr.guard)[0] ^ instr.flip)


@rare
def _announce_step(warp: Warp, instr: Instr, mask: int) -> None:
    watcher = warp.worker.watchers
    while watcher:
        if warp.stepped & watcher.bit:
            call(watcher.on_step, watcher, warp, instr, _enabled(warp, instr, mask))
        watcher = watcher.next


@inlined
def count_run(worker: Worker, warp: Warp, first: int, end: int, mask: int) -> None:
    counts, watcher = worker.counts, worker.watchers
    counts[first] += 1
    counts[end] -= 1
    worker.steps += end - first
    while watcher:
        if watcher.on_run:
            call(watcher.on_run, watcher, warp, first, end, mask)
        watcher = watcher.next


@inlined
def _at_barrier(worker: Worker, warp: Warp, path: Path, instr: Instr) -> int:
    path.pc = instr.pc
    if instr.mode < CLUSTER_ARRIVE:
        reach_barrier(worker, warp, path, instr)
    else:
        reach_cluster_barrier(warp, instr)
    is_stuck = (warp.path_count == 1) & (warp.paths.state == AT_BARRIER)
    # Where several clusters are resident, they take turns.
    return _END_TURN if is_stuck | (worker.resident > 1) else _GO_ON


@inlined
def _leave_run(warp: Warp, path: Path, instr: Instr, lanes: int) -> int:
    """Executes an instruction that may change which path runs. `Path.pc` is already past it."""
    kind = instr.kind
    if kind == BRANCH:
        diverge(warp, instr, lanes)
    elif kind == JOIN:
        warp.path_count -= 1
        leave_joins(warp, path.join, lanes, find_join(path.join, instr.pc, path.depth))
    elif kind == EXIT:
        _exit_lanes(warp, instr, lanes)
    elif kind == COLLECTIVE:
        path.pc = instr.pc
        wait_for_members(warp, lanes)
    elif kind == SPIN:
        if is_waiting(warp, instr):
            return _SLEEP if running_path(warp).state == SPINNING else _YIELD
    elif kind == CALL:
        _call(warp, instr)
    elif kind == RETURN:
        _return(warp, instr)
    elif kind == HOST and instr.mode & warp.worker.launch.muted:
        warp.worker.epoch += 1
    elif kind == HOST:
        stop(warp, instr, lanes, HOST_CALL)
    return _GO_ON


@inlined
def _run_path(worker: Worker, warp: Warp, path: Path, began: int, limit: int) -> int:
    launch, constants, registers = worker.launch, warp.constants, warp.registers
    code = launch.fused if launch.fused else launch.code
    first, mask = path.pc, path.mask
    following = code[first]
    while True:
        instr = following
        following = instr[1]
        kind = instr.kind
        if warp.stepped == 0:
            if kind == LANES:
                call(instr.handler, instr, registers, constants, mask)
                continue
            if kind == STRETCH:
                after = call(instr.handler, instr, registers, constants, mask, path.join, warp)
                if after:
                    following = at(Instr, after)
                    if worker.status == 0:
                        continue
                    path.pc = following.pc
                    count_run(worker, warp, first, path.pc, mask)
                    return _GO_ON
            elif kind == NOTE:
                continue
        if kind == STRETCH:
            instr = launch.code[instr.pc]
            kind = instr.kind
        if instr.pauses and (instr.pc != first or worker.steps != began):
            path.pc = instr.pc
            count_run(worker, warp, first, instr.pc, mask)
            return _END_TURN
        if warp.stepped:
            _announce_step(warp, instr, mask)
        lanes = _enabled(warp, instr, mask)
        if lanes == 0:
            continue
        if kind == BARRIER:
            count_run(worker, warp, first, instr.pc + 1, mask)
            return _at_barrier(worker, warp, path, instr)
        if kind == MEMORY:
            region = at(Region, warp.hints[instr.pc])
            left = call(instr.handler, instr, registers, constants, lanes, region, warp)
            if left:
                access_by_region(warp, instr, left)
            if worker.status == 0:
                continue
        elif kind == BRANCH:
            if lanes == mask:
                count_run(worker, warp, first, instr.pc + 1, mask)
                first = instr.target
                following = code[first]
                if worker.steps < limit:
                    continue
                path.pc = first
                return _END_TURN
        elif kind <= GUARDED_LANES:
            call(instr.handler, instr, registers, constants, lanes)
            continue
        elif kind == JOIN:
            if not find_join(path.join, instr.pc, path.depth):
                continue
        elif kind == COLLECTIVE:
            lanes = run_present_groups(warp, instr, lanes)
            if lanes == 0:
                continue
        elif kind > SPIN_ENTER:
            if kind == FENCE:
                if instr.outputs:
                    _unset(warp, instr, lanes)
                notify(warp, instr, lanes, FENCED)
            elif kind == ROUTINE:
                call(instr.handler, warp, instr, lanes)
            if (kind != HOST) & (kind != SPIN) & (worker.status == 0) & (path.state == READY):
                continue
        elif kind == SPIN_ENTER:
            enter_loop(warp, instr, lanes)
            continue
        path.pc = instr.pc + 1
        count_run(worker, warp, first, instr.pc + 1, mask)
        return _leave_run(warp, path, instr, lanes)


@jitted
def advance(warp: Warp, budget: int) -> int:
    """Runs a warp until it has to wait, the worker's status changes, or about `budget` steps are
    spent (they are counted at jumps). Returns IDLE, PROGRESSED, or WAITED if it polled in vain."""
    worker = warp.worker
    began, outcome = worker.steps, IDLE
    while choose_path(warp):
        ending = _run_path(worker, warp, running_path(warp), began, began + budget)
        if ending >= _SLEEP:
            outcome = WAITED
        elif outcome == IDLE:
            outcome = PROGRESSED
        if (ending & 1) | worker.status or worker.steps >= began + budget:
            break
    return outcome
