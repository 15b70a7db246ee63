"""Tells a loop that waits for another thread from one that works."""

from simwarp.engine.core.basics import mix, row
from simwarp.engine.core.paths import give_up_join, running_path, yield_path
from simwarp.engine.state import SPINNING, Instr, Warp
from simwarp.native.jit import jitted
from simwarp.native.loops import each_lane
from simwarp.native.primitives import at, lowest
from simwarp.native.structs import Int64s

_POLLS_PER_TURN = 8
_POLLS_PER_JOIN = 1024
"""After so many fruitless rounds, the lanes that wait at a join may be the ones waited for."""


@jitted
def enter_loop(warp: Warp, instr: Instr, lanes: int) -> None:
    if instr.mode:
        warp.polls = 0
    for lane in each_lane(lanes):
        warp.spins[lane] = 0


@jitted
def is_waiting(warp: Warp, instr: Instr) -> bool:
    """Called as the running path goes round a loop; true if others should run now.

    A path whose registers and memory are as they were last time round will repeat itself until
    something else changes, so it sleeps. If everything sleeps, that is a deadlock, for certain.
    """
    path, worker = running_path(warp), warp.worker
    state = mix(mix(mix(instr.pc, path.mask), worker.epoch), path.depth)
    for place in range(instr.inputs):
        words, count = (
            at(Int64s, row(warp, instr, place)),
            instr.widths[place] * worker.launch.warp_size,
        )
        for word in range((count + 63) >> 6):
            state = mix(state, words[word])
    if warp.spins[lowest(path.mask)] == state:
        path.state = SPINNING
        path.waits_for = worker.epoch
        return True
    warp.spins[lowest(path.mask)] = state
    if instr.mode == 0:
        return False
    warp.polls += 1
    if warp.polls & (_POLLS_PER_TURN - 1):
        return False
    if warp.polls & (_POLLS_PER_JOIN - 1) or worker.launch.lockstep or not give_up_join(warp):
        yield_path(warp)
    return True
