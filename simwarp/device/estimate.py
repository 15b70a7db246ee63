"""Times a sample of a launch's blocks, and leaves memory as it was."""

from __future__ import annotations

import attrs

from simwarp.device.run import Form, Launch, Outcome
from simwarp.device.second_run import run_and_undo
from simwarp.engine.execution import Execution
from simwarp.timing import sampling
from simwarp.timing.figures import figures_of
from simwarp.timing.steps import steps_of
from simwarp.timing.timer import fit


class _Stopped(Exception):
    pass


def _with_blocks(form: Form, blocks: sampling.Blocks) -> Form:
    return attrs.evolve(form, shape=attrs.evolve(form.shape, chosen=blocks))


def _sample(launch: Launch, form: Form) -> sampling.Sample | None:
    target, shape = launch.options.target, form.shape
    steps = steps_of(form.encoded, figures_of(target))

    def work_of(blocks: sampling.Blocks) -> float:
        ran: list[Execution] = []
        untimed = attrs.evolve(_with_blocks(form, blocks), timed=False)
        if (outcome := run_and_undo(launch, untimed, ran.append)).report.stopped:
            raise _Stopped(outcome)
        return float(ran[0].counts() @ steps.table["slots"])

    if launch.binding.cooperative:
        return None
    shared_bytes = form.encoded.static_shared_bytes + shape.shared_bytes
    each = fit(target, shape, shared_bytes, steps, launch.registers).blocks
    wave = max(each * target.multiprocessors // shape.cluster_size, 1)
    return sampling.choose(work_of, shape.blocks // shape.cluster_size, wave, steps.waits)


def run_sample(launch: Launch) -> Outcome:
    form = launch.form(checked=False, timed=True, traced=False)
    with launch.options.device.running:
        try:
            if sample := _sample(launch, form):
                form = attrs.evolve(_with_blocks(form, sample.blocks), sample=sample)
        except _Stopped as stopped:
            outcome: Outcome = stopped.args[0]
            return outcome
        outcome = run_and_undo(launch, form)
    return attrs.evolve(outcome, report=attrs.evolve(outcome.report, output=""))
