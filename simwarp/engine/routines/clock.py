"""Reads the time."""

from simwarp.engine.core.basics import set_lane_value
from simwarp.engine.state import Instr, Warp
from simwarp.native.jit import jitted
from simwarp.native.loops import each_lane
from simwarp.native.primitives import quotient


@jitted
def read_clock(warp: Warp, instr: Instr, lanes: int) -> None:
    worker = warp.worker
    worker.epoch += 1  # a loop that watches the clock is never stuck
    # `steps` leaves out the current run, of which `pc` tells nothing; the epoch keeps time moving.
    now = warp.clock if warp.clock >= 0 else worker.steps + worker.epoch
    if instr.mode:
        now = quotient(now * 1000, worker.launch.clock_mhz)
    for lane in each_lane(lanes):
        set_lane_value(warp, instr, 0, lane, now)
