"""Moves simulated time on, window by window, and skips the windows in which nothing happens."""

from simwarp.engine.state import DEADLOCK, FINISHED, RUNNING, Worker
from simwarp.native.jit import jitted, rare
from simwarp.native.primitives import at, greatest, least
from simwarp.timing.model.dispatch import dispatch, set_up
from simwarp.timing.model.issue import run_window
from simwarp.timing.model.state import NEVER, WINDOW, Model
from simwarp.timing.model.watch import on_access, on_event, on_run

__all__ = ["on_access", "on_event", "on_run", "run", "set_up"]


@rare
def _cut_if_due(model: Model) -> None:
    issued = 0
    for index in range(model.used):
        issued += model.multiprocessors[index].issued
    if issued >= model.most_issued:
        model.most_issued, model.cut_at, model.draining = issued, model.window + WINDOW, 1


@jitted
def run(worker: Worker, limit: int) -> None:
    """As `scheduler.run`."""
    model = at(Model, worker.scheduler)
    while worker.status == RUNNING and worker.steps < limit:
        if model.cursor < model.used:
            sm = model.multiprocessors[model.cursor]
            if sm.soonest < model.window + WINDOW or sm.sleepers:
                run_window(model, sm)
                if worker.status != RUNNING:
                    return
            model.soonest = least(model.soonest, sm.soonest)
            model.sleepers |= sm.sleepers
            model.cursor += 1
            continue
        if model.most_issued and not model.draining:
            _cut_if_due(model)
        soonest = least(model.soonest, dispatch(model, 0))
        if model.sleepers and model.epoch != worker.epoch:
            soonest = 0
        if soonest == NEVER:
            worker.status = DEADLOCK if model.resident and model.cut_at == 0 else FINISHED
            return
        model.window = greatest(soonest & -WINDOW, model.window + WINDOW)
        model.epoch = worker.epoch
        model.soonest = NEVER
        model.cursor = model.sleepers = 0
        dispatch(model, model.window + WINDOW)
