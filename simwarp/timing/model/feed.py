"""Runs the engine ahead of simulated time, a block at a time, as far as the queues have room.

An instruction that `pauses` runs only once its warp has issued everything before it.
"""

from simwarp.engine.core.blocks import admit, put_on, retire, unstick
from simwarp.engine.core.interpreter import advance
from simwarp.engine.core.paths import choose_path, running_path, yield_path
from simwarp.engine.state import AT_CLUSTER_BARRIER, RUNNING, SPINNING, Block, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, at, greatest, least
from simwarp.timing.model.queues import close_run
from simwarp.timing.model.state import (
    END,
    MAX_WARPS,
    WINDOW,
    BlockSlot,
    Model,
    Multiprocessor,
    WarpSlot,
)
from simwarp.timing.model.vectors import lanes_below

_BACKLOG = 192
"""Words at which a queue is full."""
_BUDGET = 128
_TURN = 4096
"""Steps after which another path of the warp gets to run."""


@inlined
def wake(model: Model, sm: Multiprocessor, place: int, cycle: int) -> None:
    """For a warp of the multiprocessor whose window is being simulated."""
    sm.wakes[place] = cycle
    model.wheel[least(greatest(cycle, sm.now) - model.window, WINDOW)] |= 1 << place


@inlined
def waking_before(sm: Multiprocessor, cycle: int) -> int:
    """A mask of its warps."""
    wakes = address(sm.wakes)
    return lanes_below(wakes, cycle) | lanes_below(wakes + 4 * MAX_WARPS, cycle) << 32


@inlined
def _unpark(model: Model, sm: Multiprocessor, place: int) -> None:
    if (sm.parked >> place) & 1:
        sm.parked ^= 1 << place
        sm.sleepers &= ~(1 << place)
        wake(model, sm, place, sm.now)


@rare
def _watched_warps(model: Model, number: int) -> int:
    low, high = 0, model.watched_count
    while high - low > 1:
        middle = low + high >> 1
        low, high = (middle, high) if model.watched[middle] <= number else (low, middle)
    return model.watched_warps if high == 0 or model.watched[low] == number else 0


@jitted
def _seat(model: Model, block_slot: BlockSlot, block: Block) -> None:
    worker, sm = model.worker, block_slot.sm
    block_slot.block, block_slot.begun = block, 1
    put_on(block, sm.index)
    if model.watched_warps == 0:
        return
    watched = _watched_warps(model, block_slot.number)
    sm.recorded |= watched
    for index in range(worker.launch.warps if sm.recorded else 0):
        # Warps that only share a multiprocessor with a traced one leave it half of the rows.
        block_slot.warp_slots[index].recorded = model.timeline_size >> (~watched >> index & 1)


@inlined
def _begin(model: Model, block_slot: BlockSlot) -> None:
    """Takes the engine's slots for a cluster. A short block gives its slot back before it issues
    anything, so the next one finds it in the host's cache."""
    cluster = admit(model.worker, block_slot.cluster)
    for rank in range(model.worker.launch.cluster_size if cluster else 0):
        _seat(model, block_slot, cluster.blocks[rank])
        block_slot = block_slot.peer


@inlined
def _run_ahead(model: Model, warp_slot: WarpSlot, warp: Warp, place: int, due: bool) -> int:
    """Returns the steps. `due`: simulated time has reached the warp's next instruction."""
    worker, sm = model.worker, warp_slot.block_slot.sm
    began = worker.steps
    while warp_slot.backlog < _BACKLOG and worker.status == RUNNING and choose_path(warp):
        _unpark(model, sm, place)
        if worker.launch.code[running_path(warp).pc].pauses and not due:
            break
        due, before = False, worker.steps
        warp.clock = sm.now
        advance(warp, _BUDGET)
        warp_slot.turn += worker.steps - before
        if warp.live == 0:
            close_run(model, warp_slot, END)
        elif warp_slot.turn >= _TURN and worker.status == RUNNING:
            warp_slot.turn = 0
            yield_path(warp)
    return worker.steps - began


@rare
def _is_stuck(warps: Warp, count: int) -> bool:
    for index in range(count - 1, -1, -1):
        if choose_path(warps[index]):
            return False
    return True


@jitted
def _sleeps(warp: Warp) -> bool:
    """Whether another block may let it go on."""
    for index in range(warp.path_count):
        if warp.paths[index].state == SPINNING or warp.paths[index].state == AT_CLUSTER_BARRIER:
            return True
    return False


@rare
def _unstick(block: Block) -> bool:
    """Lanes go on waiting for their warp while another block of the cluster may help it. Whether
    any of this block's have stopped."""
    cluster, worker = block.cluster, block.warps.worker
    warps, sleeps = worker.launch.warps, False
    if not _is_stuck(block.warps, warps):
        return False
    if cluster.warp_count == warps:
        return unstick(block.warps, warps)
    if not _is_stuck(cluster.warps, cluster.warp_count):
        for index in range(warps):
            sleeps |= _sleeps(block.warps[index])
        return not sleeps and unstick(block.warps, warps)
    if unstick(block.warps, warps):
        return True
    if unstick(cluster.warps, cluster.warp_count):
        worker.epoch += 1  # which wakes that block
    return False


@jitted
def refill(model: Model, warp_slot: WarpSlot, place: int) -> None:
    """Called when a warp's queue is empty. If it stays so, the warp is parked."""
    block_slot, worker = warp_slot.block_slot, model.worker
    sm, first, warps = block_slot.sm, block_slot.first, worker.launch.warps
    model.feeding = block_slot
    if not block_slot.begun:
        _begin(model, block_slot.lead)
    block = block_slot.block
    if not block:
        return
    warp = block.warps[place - first]
    _run_ahead(model, warp_slot, warp, place, True)
    while worker.status == RUNNING:
        steps = 0
        for index in range(warps):
            other = block_slot.warp_slots[index]
            if other.backlog < _BACKLOG >> 1:
                steps += _run_ahead(model, other, block.warps[index], first + index, False)
        if block.live_warps == 0:
            if block.cluster.live_warps:
                _unstick(block)
            else:
                retire(block.cluster)
            block_slot.block = at(Block, 0)
            return
        if steps == 0:
            starved = warp_slot.backlog == 1 or warp.live == 0
            if not (starved and _unstick(block)):
                break
    if worker.status != RUNNING or warp_slot.backlog > 1:
        return
    if choose_path(warp):  # let go by another warp just now, and it has to pause
        wake(model, sm, place, sm.now + 1)
        return
    sm.parked |= 1 << place
    if _sleeps(warp):
        sm.sleepers |= 1 << place
