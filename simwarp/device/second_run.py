"""Checks one form of a kernel, puts memory back, and takes the results from another."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial

import attrs

from simwarp.device.compiled import compiling
from simwarp.device.run import Form, Launch, Outcome
from simwarp.device.screening import run_checked
from simwarp.device.snapshot import Snapshot
from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Finding, Kind
from simwarp.engine.allocation import Allocation
from simwarp.engine.drive import TooMuchWork
from simwarp.engine.execution import Execution

_LONGER = 32
"""How many times longer than the other either form may run."""
_SPARE_STEPS = 1 << 24


class UncheckedSourceWarning(UserWarning):
    """A kernel's debug build could not run, so only its optimised build was checked."""


def _printed(outcome: Outcome) -> Outcome:
    sys.stdout.write(outcome.report.output)
    return outcome


def _joined(checked: Outcome, run: Outcome, limited: bool) -> Outcome:
    """What stops the second run counts too, unless it only follows from what the first found."""
    if not checked.findings:
        return run
    report = attrs.evolve(run.report, stopped=checked.report.stopped or run.report.stopped)
    later = (
        [] if checked.report.stopped or (limited and run.ended_by(Kind.MAX_STEPS)) else run.findings
    )
    return Outcome(report, [*later, *checked.findings], checked.also or run.also, run.steps)


def _reaching(launch: Launch, findings: Sequence[Finding]) -> Launch | None:
    """The launch with the findings' blocks traced too, if its trace would miss them."""
    if not (findings and launch.options.is_traced):
        return None
    from simwarp.tracing.selection import reaching

    trace = reaching(launch.options.trace, findings, launch.shape.grid)
    options = attrs.evolve(launch.options, trace=trace)
    return attrs.evolve(launch, options=options) if trace and options.trace is trace else None


def _once(launch: Launch, form: Form) -> Outcome:
    max_steps = launch.options.max_steps
    if form.checked and not form.traced:
        return run_checked(launch, form, max_steps)[0]
    if not form.checked or launch.shape.blocks == 1:
        return launch.execute(form, max_steps)
    from simwarp.tracing.selection import leaves_blocks_open

    if not leaves_blocks_open(launch.options.trace):
        return launch.execute(form, max_steps)
    snapshot = Snapshot()
    outcome = launch.execute(form, max_steps, snapshot.take)
    if not (wider := _reaching(launch, outcome.findings)):
        return outcome
    snapshot.undo()
    again = wider.execute(form, max_steps, final=False)
    return attrs.evolve(outcome, report=attrs.evolve(outcome.report, trace=again.report.trace))


def _on_workers(
    launch: Launch, form: Form, workers: int, snapshot: Snapshot, follow: Callable[..., None]
) -> Outcome | None:
    """The second run, after a first that had no race. None if one worker has to make it."""
    if workers == 1 or launch.options.nans or (form := form.on_workers(workers)).workers == 1:
        return None
    with suppress(TooMuchWork):
        outcome = launch.execute(form, launch.options.max_steps, follow)
        if not outcome.findings:
            return outcome
    snapshot.restore_bytes()
    return None


def _twice(
    launch: Launch, first: Form, last: Form, own: Collection[Allocation], written: bool
) -> Outcome | str:
    """Or, with memory as it was, why the first form cannot be judged."""
    max_steps = limit = launch.options.max_steps
    while True:
        checked, snapshot = run_checked(launch, first, limit, own, final=False)
        if written and checked.ended_by(Kind.STACK_OVERFLOW):
            snapshot.undo()
            return "it overflows the stack"
        if not (written and checked.ended_by(Kind.MAX_STEPS)):
            break
        snapshot.undo()
        if limit != max_steps:
            return f"it is still running after {limit} warp instructions"
        snapshot = Snapshot()
        trial = launch.execute(last, max_steps, snapshot.take, final=False)
        if trial.report.stopped:
            found = [each for each in checked.findings if each.kind is not Kind.MAX_STEPS]
            return _printed(attrs.evolve(trial, findings=trial.findings + found))
        snapshot.undo()
        limit = _LONGER * (max_steps or 0) + _SPARE_STEPS
    launch.options.announce(checked.findings)
    if wider := _reaching(launch, checked.findings):
        snapshot.undo()
        return run_forms(wider)
    if checked.report.stopped and not (last.timed or last.traced):
        return _printed(checked)
    snapshot.restore_bytes()
    # An optimiser may make an endless loop of a fault.
    limit = _LONGER * checked.steps + _SPARE_STEPS
    limited = bool(checked.findings) and (max_steps is None or limit < max_steps)
    follow = partial(snapshot.follow, steps=checked.steps)
    try:
        shared = _on_workers(launch, last, checked.workers, snapshot, follow)
        run = shared or launch.execute(last, limit if limited else max_steps, follow)
    except TooMuchWork:
        if not checked.findings:
            raise
        run = attrs.evolve(checked, report=attrs.evolve(checked.report, stopped=True), findings=[])
    snapshot.define_changes()
    return _joined(checked, run, limited)


def _as_written(launch: Launch, last: Form) -> Outcome | str:
    assert launch.binding.as_written is not None
    with compiling():
        written = launch.binding.as_written()
    if isinstance(written, str):
        return written
    try:
        first = launch.form_as_written(written, last)
    except CompileError as error:
        return str(error).partition("\n")[0]
    device = launch.options.device
    with device.running:
        writable = (each for each in written.own_variables if each in first.encoded.persistent)
        return _twice(launch, first, last, [*map(device.memory.variable, writable)], written=True)


def run_and_undo(
    launch: Launch, form: Form, before: Callable[[Execution], None] = lambda _: None
) -> Outcome:
    snapshot = Snapshot()

    def prepare(execution: Execution) -> None:
        snapshot.take(execution)
        before(execution)

    try:
        return launch.execute(form, launch.options.max_steps, prepare, final=False)
    finally:
        snapshot.undo()


def run_forms(launch: Launch) -> Outcome:
    options = launch.options
    if not (options.timing and options.is_traced):
        return _check_and_run(launch, options.is_traced)
    # A trace follows the source, and keeps values that the machine's code would drop.
    form = launch.form(checked=False, timed=False, traced=True)
    with options.device.running:
        trace = run_and_undo(launch, form).report.trace
    outcome = _check_and_run(launch, traced=False)
    if outcome.report.trace is not None:  # of the blocks that its findings name
        return outcome
    return attrs.evolve(outcome, report=attrs.evolve(outcome.report, trace=trace))


def _check_and_run(launch: Launch, traced: bool) -> Outcome:
    options = launch.options
    if options.check is True and launch.binding.as_written:
        outcome = _as_written(launch, launch.form(False, options.timing, traced))
        if not isinstance(outcome, str):
            return outcome
        return _as_compiled(launch, traced, outcome)
    return _as_compiled(launch, traced)


def _as_compiled(launch: Launch, traced: bool, reason: str = "") -> Outcome:
    """`reason` says why the form as written is not judged."""
    options = launch.options
    checked = bool(options.check)
    last = launch.form(checked and not options.timing, options.timing, traced)
    first = launch.form(True, False, False) if checked and options.timing else None
    with options.device.running:
        outcome = _twice(launch, first, last, (), written=False) if first else _once(launch, last)
    assert not isinstance(outcome, str)
    if reason and not outcome.findings:
        message = f"{launch.name} is checked only as it was optimised. Compiled with -G, {reason}"
        warnings.warn(message, UncheckedSourceWarning, stacklevel=1)
    return outcome
