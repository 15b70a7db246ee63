"""Chooses which block and warp run, when nothing is timed.

A block runs to its end, its warps in turn. One that waits for other blocks is parked, and another
is admitted, up to what the target holds at once.
"""

from simwarp.engine.core.basics import free_allocations, mix, random_bits
from simwarp.engine.core.blocks import admit, retire, unstick
from simwarp.engine.core.interpreter import advance
from simwarp.engine.core.paths import yield_path
from simwarp.engine.state import DEADLOCK, FINISHED, IDLE, RUNNING, WAITED, Block, Launch, Worker
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, fetch_and_add, least, remainder, shift_right

__all__ = ["free_allocations", "run"]

_TURN = 4096
"""Steps that a warp runs before the next one gets its turn."""
_PATIENCE = 16
"""Rounds in which a block may poll in vain before another block runs."""


@rare
def _shuffled(launch: Launch, place: int) -> int:
    """Blocks swap places only with those that could be resident with them, as on the hardware."""
    start = place - remainder(place, launch.residency)
    count = least(launch.residency, launch.blocks - start)
    key, size = shift_right(mix(launch.seed, start), 8), 1
    while size < count:
        size *= 2
    place -= start
    while True:  # a bijection on `size` numbers, repeated until it lands among the `count`
        place = (place * (key >> 24 | 1) + key) & (size - 1)
        place ^= place >> 1
        if place < count:
            return start + place


@jitted
def _admit_next(worker: Worker) -> bool:
    launch, place = worker.launch, worker.next_block
    if place >= launch.blocks or worker.resident >= launch.residency:
        return False
    worker.next_block += 1
    if launch.chunk and remainder(place + 1, launch.chunk) == 0:
        worker.next_block = fetch_and_add(address(launch.unclaimed), launch.chunk)
    number = _shuffled(launch, place) if launch.seed else place
    admit(worker, number, remainder(number, launch.multiprocessors))
    return True


@inlined
def _end_round(worker: Worker, block: Block) -> None:
    """Every warp of the block has had a turn."""
    ran, waited = block.ran, block.waited
    block.cursor = block.ran = block.waited = 0
    if block.live_warps == 0:
        worker.idle_blocks = 0
        retire(block)
        return
    if ran or unstick(block):
        worker.idle_blocks = 0
        block.patience += waited
        if worker.launch.seed:
            block.first_warp = remainder(random_bits(worker), worker.launch.warps)
        if block.patience < _PATIENCE:
            # Blocks that wait for each other take turns. If one ran on to its next grid barrier,
            # the others would acquire that arrival too, which hides races between the two.
            if worker.next_block >= worker.launch.blocks:
                worker.current = block.previous
            return
    else:
        worker.idle_blocks += 1
    block.patience = 0
    if not _admit_next(worker):
        worker.current = block.previous
        if worker.idle_blocks >= worker.resident:
            worker.status = DEADLOCK


@jitted
def run(worker: Worker, limit: int) -> None:
    """Runs until the status changes or `Worker.steps` reaches the limit. Where it stops for the
    limit has no effect on the schedule."""
    warps = worker.launch.warps
    while worker.status == RUNNING and worker.steps < limit:
        block = worker.current
        if not block:
            if not _admit_next(worker):
                worker.status = FINISHED
        elif block.cursor == warps:
            _end_round(worker, block)
        else:
            index = block.cursor + block.first_warp
            warp, began = block.warps[index if index < warps else index - warps], worker.steps
            outcome = advance(warp, _TURN)
            block.ran |= int(outcome != IDLE)
            block.waited |= int(outcome == WAITED)
            if worker.status == RUNNING:
                block.cursor += 1
                if worker.steps - began >= _TURN:
                    yield_path(warp)
