"""Times a sample of a launch's blocks, and leaves memory as it was."""

from __future__ import annotations

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.device.run import Form, Launch, Outcome
from simwarp.device.second_run import run_and_undo
from simwarp.engine.execution import Execution
from simwarp.timing import sampling
from simwarp.timing.figures import figures_of
from simwarp.timing.steps import steps_of
from simwarp.timing.timer import fit

_MOST_UNSEEN = 0.01
"""Of the work, what may lie in code that the start of long blocks has little or none of."""


class _Stopped(Exception):
    pass


def _with_blocks(form: Form, blocks: sampling.Blocks) -> Form:
    return attrs.evolve(form, shape=attrs.evolve(form.shape, chosen=blocks))


def _run(launch: Launch, form: Form) -> tuple[Outcome, NDArray[np.int64]]:
    """With the machine instructions that ran, by pc."""
    ran: list[Execution] = []
    outcome = run_and_undo(launch, form, ran.append)
    steps = steps_of(form.encoded, figures_of(launch.options.target))
    return outcome, ran[0].counts() * steps.table["slots"]


def _time(launch: Launch, form: Form) -> Outcome:
    target, shape = launch.options.target, form.shape
    steps = steps_of(form.encoded, figures_of(target))
    surveyed = np.zeros(len(steps.table))

    def work_of(blocks: sampling.Blocks) -> float:
        outcome, work = _run(launch, attrs.evolve(_with_blocks(form, blocks), timed=False))
        if outcome.report.stopped:
            raise _Stopped(outcome)
        surveyed[:] += work
        return float(work.sum())

    if launch.binding.cooperative:
        return run_and_undo(launch, form)
    shared_bytes = form.encoded.static_shared_bytes + shape.shared_bytes
    each = fit(target, shape, shared_bytes, steps, launch.registers).blocks
    wave = max(each * target.multiprocessors // shape.cluster_size, 1)
    sample = sampling.choose(work_of, shape.blocks // shape.cluster_size, wave, steps.waits)
    while sample:
        outcome, work = _run(launch, attrs.evolve(_with_blocks(form, sample.blocks), sample=sample))
        shares = surveyed / surveyed.sum()
        is_typical = shares[2 * work < shares * work.sum()].sum() <= _MOST_UNSEEN
        if is_typical or not sample.most_work or outcome.report.stopped:
            return outcome
        sample = (
            attrs.evolve(sample, most_work=0) if len(sample.blocks) < sample.grid_blocks else None
        )
    return run_and_undo(launch, form)


def run_sample(launch: Launch) -> Outcome:
    form = launch.form(checked=False, timed=True, traced=False)
    with launch.options.device.running:
        try:
            outcome = _time(launch, form)
        except _Stopped as stopped:
            outcome = stopped.args[0]
    return attrs.evolve(outcome, report=attrs.evolve(outcome.report, output=""))
