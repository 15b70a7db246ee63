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
from simwarp.timing.results import Timing
from simwarp.timing.steps import steps_of
from simwarp.timing.timer import fit

_MOST_UNSEEN = 0.01
"""Of the work, what may lie in code that the start of long blocks has little or none of."""
_SAME_PATTERNS = 0.05
_FEW_PASSES = 0.25
"""With fewer for each instruction, the memory pipe has time to spare."""


class _Stopped(Exception):
    pass


def _with_blocks(form: Form, blocks: sampling.Blocks) -> Form:
    return attrs.evolve(form, shape=attrs.evolve(form.shape, chosen=blocks))


def _sampled(form: Form, sample: sampling.Sample) -> Form:
    return attrs.evolve(_with_blocks(form, sample.blocks), sample=sample)


def _run(launch: Launch, form: Form) -> tuple[Outcome, NDArray[np.int64]]:
    """With the machine instructions that ran, by pc."""
    ran: list[Execution] = []
    outcome = run_and_undo(launch, form, ran.append)
    steps = steps_of(form.encoded, figures_of(launch.options.target))
    return outcome, ran[0].counts() * steps.table["slots"]


def _timing(outcome: Outcome) -> Timing:
    if outcome.report.stopped or not outcome.report.timing:
        raise _Stopped(outcome)
    return outcome.report.timing


def _passes(outcome: Outcome) -> float:
    """Sectors and wavefronts for each machine instruction."""
    counters = _timing(outcome).counters
    return (counters.global_sectors + counters.shared_wavefronts) / counters.machine_instructions


def _allowing_for_patterns(
    launch: Launch, form: Form, sample: sampling.Sample, outcome: Outcome
) -> Outcome:
    """Blocks with the same instructions may still differ in their addresses."""
    usual = _passes(run_and_undo(launch, _sampled(form, sampling.probe(sample))))

    def doubt() -> float:
        return abs(usual - _passes(outcome)) / max(min(usual, _passes(outcome)), _FEW_PASSES)

    first = _timing(outcome).estimate
    waves_differ = first and not sample.most_work and first.error > 2 * _SAME_PATTERNS
    if sample.are_alike and (doubt() > _SAME_PATTERNS or waves_differ):
        outcome = run_and_undo(launch, _sampled(form, sampling.scattered(sample)))
    timing = _timing(outcome)
    assert timing.estimate
    estimate = attrs.evolve(timing.estimate, error=timing.estimate.error + doubt())
    report = attrs.evolve(outcome.report, timing=attrs.evolve(timing, estimate=estimate))
    return attrs.evolve(outcome, report=report)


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
    if shape.cluster_size > 1:
        wave = min(wave, shape.residency(target, shared_bytes))
    sample = sampling.choose(work_of, shape.blocks // shape.cluster_size, wave, steps.waits)
    while sample:
        outcome, work = _run(launch, _sampled(form, sample))
        shares = surveyed / surveyed.sum()
        is_typical = shares[2 * work < shares * work.sum()].sum() <= _MOST_UNSEEN
        if is_typical or not sample.most_work or outcome.report.stopped:
            return outcome if steps.waits else _allowing_for_patterns(launch, form, sample, outcome)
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
