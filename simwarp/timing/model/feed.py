"""Runs the engine ahead of simulated time, a block at a time, as far as the queues have room.

An instruction that `pauses` runs only once its warp has issued everything before it.
"""

from simwarp.engine.core.blocks import admit, retire, unstick
from simwarp.engine.core.interpreter import advance
from simwarp.engine.core.paths import choose_path, running_path, yield_path
from simwarp.engine.state import RUNNING, SPINNING, Block, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import at, greatest, least
from simwarp.timing.model.queues import close_run
from simwarp.timing.model.state import END, WINDOW, Model, Multiprocessor, Runner, Tenant

_BACKLOG = 192
"""Words at which a queue is full."""
_BUDGET = 128
_TURN = 4096
"""Steps after which another path of the warp gets to run."""


@inlined
def wake(model: Model, home: Multiprocessor, place: int, cycle: int) -> None:
    """For a warp of the multiprocessor whose window is being simulated."""
    home.wakes[place] = cycle
    model.wheel[least(greatest(cycle, home.now) - model.window, WINDOW)] |= 1 << place


@inlined
def _unpark(model: Model, home: Multiprocessor, place: int) -> None:
    if (home.parked >> place) & 1:
        home.parked ^= 1 << place
        home.sleepers &= ~(1 << place)
        wake(model, home, place, home.now)


@jitted
def _begin(model: Model, tenant: Tenant) -> None:
    """Takes one of the engine's slots. A short block gives it back before it issues anything, so
    the next one finds it in the host's cache."""
    worker, home = model.worker, tenant.home
    block = tenant.block = admit(worker, tenant.number, home.index)
    if not block:
        return
    tenant.begun = 1
    index = worker.launch.warps if model.timeline_size else 0
    while index:
        index -= 1
        home.recorded |= block.warps[index].stepped
    while model.timeline_size and home.recorded and index < worker.launch.warps:
        # Warps that only share a multiprocessor with a traced one leave it half of the rows.
        tenant.runners[index].recorded = model.timeline_size >> int(not block.warps[index].stepped)
        index += 1


@inlined
def _run_ahead(model: Model, runner: Runner, warp: Warp, place: int, due: bool) -> int:
    """Returns the steps. `due`: simulated time has reached the warp's next instruction."""
    worker, home = model.worker, runner.tenant.home
    began = worker.steps
    while runner.backlog < _BACKLOG and worker.status == RUNNING and choose_path(warp):
        _unpark(model, home, place)
        if worker.launch.code[running_path(warp).pc].pauses and not due:
            break
        due, before = False, worker.steps
        warp.clock = home.now
        advance(warp, _BUDGET)
        runner.turn += worker.steps - before
        if warp.live == 0:
            close_run(model, runner, END)
        elif runner.turn >= _TURN and worker.status == RUNNING:
            runner.turn = 0
            yield_path(warp)
    return worker.steps - began


@rare
def _is_stuck(block: Block, warps: int) -> bool:
    while warps:
        warps -= 1
        if choose_path(block.warps[warps]):
            return False
    return True


@jitted
def refill(model: Model, runner: Runner, place: int) -> None:
    """Called when a warp's queue is empty. If it stays so, the warp is parked."""
    tenant, worker = runner.tenant, model.worker
    home, warps = tenant.home, worker.launch.warps
    model.feeding = tenant
    if not tenant.begun:
        _begin(model, tenant)
    block = tenant.block
    if not block:
        return
    warp = block.warps[place - tenant.first]
    _run_ahead(model, runner, warp, place, True)
    while worker.status == RUNNING:
        steps = index = 0
        while index < warps:
            other = tenant.runners[index]
            if other.backlog < _BACKLOG >> 1:
                steps += _run_ahead(model, other, block.warps[index], tenant.first + index, False)
            index += 1
        if block.live_warps == 0:
            retire(block)
            tenant.block = at(Block, 0)
            return
        if steps == 0:
            starved = runner.backlog == 1 or warp.live == 0
            if not (starved and _is_stuck(block, warps) and unstick(block)):
                break
    if worker.status != RUNNING or runner.backlog > 1:
        return
    if choose_path(warp):  # let go by another warp just now, and it has to pause
        wake(model, home, place, home.now + 1)
        return
    home.parked |= 1 << place
    index = warp.path_count
    while index:
        index -= 1
        if warp.paths[index].state == SPINNING:
            home.sleepers |= 1 << place
