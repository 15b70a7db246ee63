"""Notes, for each parameter, the first write to each of its elements, or else the first read."""

from simwarp.checks.aliasing.state import PC_BITS, Touches
from simwarp.engine.state import Instr, Warp, Watcher
from simwarp.native.jit import jitted
from simwarp.native.loops import each_lane
from simwarp.native.primitives import at
from simwarp.native.structs import Int64s


@jitted
def on_access(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    touches, worker = at(Touches, watcher.state), warp.worker
    if touches.tables[instr.pc] == 0:
        return
    stamps, writes = at(Int64s, touches.tables[instr.pc]), int(instr.writes != 0)
    first = warp.block.number * worker.launch.threads + warp.index * worker.launch.warp_size
    for lane in each_lane(lanes):
        start = worker.offsets[lane] >> touches.shift
        for place in range(start, start + (instr.size >> touches.shift)):
            if (stamps[place] == 0) | (writes > stamps[place] & 1):
                stamps[place] = ((first + lane) << PC_BITS | instr.pc + 1) << 1 | writes
