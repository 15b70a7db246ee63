"""Instructions with a member mask. Members meet, even from different instructions of one form."""

from simwarp.engine.core.basics import allocate, lane_value, notify, row, set_lane_value, store_lane
from simwarp.engine.core.paths import add_path, merge_paths, running_path
from simwarp.engine.state import (
    AT_COLLECTIVE,
    LANES_MET,
    MAX_LANES,
    MAX_OPERANDS,
    READY,
    Instr,
    Path,
    Warp,
)
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, call, copy, lowest, size_of
from simwarp.native.structs import Int32s, Int64s, UInt32s

_ROW = 8 * MAX_LANES
_ROWS = MAX_OPERANDS * _ROW


@inlined
def _members(warp: Warp, instr: Instr, lanes: int) -> int:
    """The member mask of the lowest of these lanes."""
    return lane_value(warp, instr, instr.outputs + instr.inputs - 1, lowest(lanes))


@jitted
def _lanes_with(warp: Warp, instr: Instr, lanes: int, members: int) -> int:
    """Those of the lanes that give this member mask."""
    place = instr.outputs + instr.inputs - 1
    masks, wide, found = row(warp, instr, place), instr.widths[place] == 64, 0
    for lane in each_lane(lanes):
        if (at(Int64s, masks)[lane] if wide else at(UInt32s, masks)[lane]) == members:
            found |= 1 << lane
    return found


@inlined
def _run(warp: Warp, instr: Instr, group: int, members: int) -> None:
    worker = warp.worker
    if worker.watchers:
        worker.group = group
        worker.members = members
        notify(warp, instr, group, LANES_MET)
    call(instr.handler, instr, warp.registers, warp.constants, group)


@jitted
def run_present_groups(warp: Warp, instr: Instr, lanes: int) -> int:
    """Serves the lanes whose members are all here. Returns those that have to wait."""
    absent = 0 if warp.worker.launch.lockstep else warp.live & ~lanes
    waiting = 0
    while lanes:
        members, group = _members(warp, instr, lanes), lanes
        if instr.mode == 0:  # the mask is not a constant
            group = _lanes_with(warp, instr, lanes, members)
        lanes ^= group
        if members & absent:
            waiting |= group
        else:
            _run(warp, instr, group, members)
    return waiting


@jitted
def _share(warp: Warp, path: Path, handler: int, members: int) -> int:
    """The path's lanes that wait at this form of instruction with this mask."""
    instr = warp.worker.launch.code[path.pc]
    if path.state != AT_COLLECTIVE or instr.handler != handler:
        return 0
    return _lanes_with(warp, instr, path.waits_for, members)


@rare
def _run_across_paths(warp: Warp, model: Instr, group: int, members: int) -> None:
    """Gathers each lane's operands from its own instruction, runs once, and hands results back."""
    worker = warp.worker
    if worker.staging == 0:
        worker.staging = allocate(worker, _ROWS + 4 * MAX_OPERANDS + size_of(Instr))
        if worker.staging == 0:
            return
    rows = worker.staging
    staged = at(Instr, rows + _ROWS + 4 * MAX_OPERANDS)
    copy(address(staged), address(model), size_of(Instr))
    staged.operands = at(Int32s, rows + _ROWS)
    worker.group = group
    worker.members = members
    worker.epoch += 1
    for handing_back in range(2):
        for number in range(warp.path_count):
            path = warp.paths[number]
            if path.state != AT_COLLECTIVE or path.waits_for & group == 0:
                continue
            instr, mine = worker.launch.code[path.pc], path.waits_for & group
            first, end = instr.outputs, instr.outputs + instr.inputs
            if handing_back:
                first, end = 0, instr.outputs
                path.waits_for ^= mine
                if path.waits_for == 0:
                    path.state = READY
                    path.pc += 1
            else:
                notify(warp, instr, mine, LANES_MET)
            for place in range(first, end):
                for lane in each_lane(mine):
                    start, width = rows + place * _ROW, instr.widths[place]
                    if handing_back:
                        value = at(Int64s, start)[0] >> lane
                        if width > 1:
                            value = (
                                at(Int64s, start)[lane] if width == 64 else at(UInt32s, start)[lane]
                            )
                        set_lane_value(warp, instr, place, lane, value)
                    else:
                        store_lane(start, width, lane, lane_value(warp, instr, place, lane))
        if handing_back == 0:
            for place in range(MAX_OPERANDS):
                staged.operands[place] = place * _ROW
            call(model.handler, staged, rows, 0, group)


@rare
def meet(warp: Warp) -> None:
    """Runs every collective whose members are all waiting for it."""
    for place in range(warp.path_count):
        path = warp.paths[place]
        untried = path.waits_for if path.state == AT_COLLECTIVE else 0
        while untried:
            instr = warp.worker.launch.code[path.pc]
            members, group = _members(warp, instr, untried), 0
            for other in range(warp.path_count):
                group |= _share(warp, warp.paths[other], instr.handler, members)
            untried &= ~group
            if members & warp.live & ~group == 0:
                _run_across_paths(warp, instr, group, members)
    merge_paths(warp)


@jitted
def wait_for_members(warp: Warp, waiting: int) -> None:
    path = running_path(warp)
    path.state = AT_COLLECTIVE
    path.waits_for = waiting
    meet(warp)


@rare
def release_served_lanes(warp: Warp) -> bool:
    """Lets lanes that a collective has served leave their path's other lanes behind, if any can."""
    for place in range(warp.path_count):
        path = warp.paths[place]
        if path.state == AT_COLLECTIVE and path.waits_for != path.mask:
            add_path(warp, path.pc + 1, path.mask ^ path.waits_for, path.join, path.depth)
            path.mask = path.waits_for
            return True
    return False
