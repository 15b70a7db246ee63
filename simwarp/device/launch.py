"""Runs a kernel on a device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from simwarp import passes
from simwarp.checks import Checker
from simwarp.device.binding import Binding, Launchable
from simwarp.device.compiled import (
    blocks_are_independent,
    compiling,
    encoded_form,
)
from simwarp.device.options import Options, record
from simwarp.device.report import Report
from simwarp.device.shape import check_resources, make_shape
from simwarp.device.snapshot import Snapshot
from simwarp.device.streams import Stream
from simwarp.device.terminal import Terminal
from simwarp.diagnostics.errors import LaunchError, kernel_error
from simwarp.diagnostics.findings import Finding
from simwarp.engine.address_map import AddressMap
from simwarp.engine.drive import Drive
from simwarp.engine.encode import Encoded
from simwarp.engine.execution import Execution, Shape, Untimed
from simwarp.engine.host import Stopped
from simwarp.engine.state import FINISHED


@attrs.frozen
class _Outcome:
    report: Report
    findings: list[Finding]
    also: type[Exception] | None


@attrs.frozen
class _Form:
    """Code to run, and how."""

    encoded: Encoded
    checked: bool
    timed: bool
    traced: bool
    workers: int = 1


@attrs.frozen
class _Launch:
    name: str
    binding: Binding
    shape: Shape
    options: Options
    opts_in: bool

    def form(self, checked: bool, timed: bool, traced: bool) -> _Form:
        machine, program, target = None, self.binding.program, self.options.target
        if timed:
            from simwarp.timing import machine_pass

            machine = machine_pass(target, program.unroll)
        recipe = passes.Recipe(checked, traced, passes.enabled.get(), machine)
        encoded = encoded_form(program, recipe, target.warp_size)
        check_resources(encoded, self.shape, self.binding, target, self.opts_in)
        workers = min(self.options.workers, self.shape.blocks)
        if workers == 1 or checked or timed or traced or not blocks_are_independent(encoded):
            return _Form(encoded, checked, timed, traced)
        encoded = encoded_form(program, recipe, target.warp_size, concurrent=True)
        return _Form(encoded, checked, timed, traced, workers)

    def execute(self, form: _Form, snapshot: Snapshot | None = None) -> _Outcome:
        """With a snapshot, the run is to be undone, so it prints nothing."""
        options, shape, binding, encoded = self.options, self.shape, self.binding, form.encoded
        address_map = AddressMap(
            encoded, options.device.memory, binding.pointers, binding.parameters, shape.shared_bytes
        )
        checker = timer = tracer = also = None
        findings: list[Finding] = []
        if form.timed:
            from simwarp.timing import Timer

            timer = Timer(options.registers)
        with (
            Execution(
                encoded,
                options.target,
                shape,
                address_map,
                timer or Untimed(),
                options.seed,
                form.workers,
            ) as execution,
            Terminal(
                self.name,
                shape.blocks,
                quiet=snapshot is not None,
                limited=options.max_steps is not None,
            ) as terminal,
        ):
            if form.checked:
                checker = Checker(execution, options.allow, binding.program.replicates)
            if form.traced:
                from simwarp.tracing.tracer import Tracer

                tracer = Tracer(execution, options.trace)
            if snapshot:
                address_map.visit(snapshot.keep)
            try:
                Drive(execution, options.max_steps, terminal).run()
            except Stopped as stopped:
                findings, also = list(stopped.findings), stopped.also
            finally:
                if not options.check:
                    _define_written(address_map)
            if checker:
                findings = checker.finish(findings)
            timing = timer.finish() if timer else None
            trace = tracer.finish() if tracer else None
            totals = np.bincount(encoded.opcode_numbers, execution.counts()).tolist()
        report = Report(
            self.name,
            options.target,
            shape.grid,
            shape.block,
            {name: int(n) for name, n in zip(encoded.opcode_names, totals) if n},
            terminal.output,
            timing,
            trace,
            stopped=any(worker.status != FINISHED for worker in execution.workers),
        )
        return _Outcome(report, findings, also)

    def run(self) -> _Outcome:
        """With checks and timing, checks the kernel as written and times the optimised form."""
        options, device = self.options, self.options.device
        traced = options.trace is not False and options.trace is not None
        twice = options.check and options.timing
        last = self.form(options.check and not twice, options.timing, traced)
        first = self.form(True, False, False) if twice else None
        with device.running:
            if first is None:
                return self.execute(last)
            snapshot = Snapshot()
            try:
                checked = self.execute(first, snapshot)
            finally:
                snapshot.restore()
            outcome = self.execute(last)
        if not checked.findings:
            return outcome
        stopped = checked.report.stopped or outcome.report.stopped
        return attrs.evolve(checked, report=attrs.evolve(outcome.report, stopped=stopped))


def _define_written(address_map: AddressMap) -> None:
    """Nobody watched which bytes an unchecked launch wrote."""
    for region in address_map.regions:
        if region.written and region.allocation and region.allocation.undefined is not None:
            region.part(region.allocation.undefined)[:] = 0


def run_kernel(
    kernel: Launchable,
    grid: Any,
    block: Any,
    args: Sequence[Any],
    options: Options,
    shared_bytes: int = 0,
    stream: Stream | None = None,
    opts_in: bool = True,
) -> Report:
    """`opts_in`: the program has asked for more shared memory than a block gets by default."""
    timeline = options.device.timeline
    stream = stream or timeline.legacy
    if stream.timeline is not timeline:
        raise LaunchError("the stream belongs to another device")
    with compiling():
        binding = kernel._bind(args, options.target)
    registers = options.registers or binding.registers
    shape = make_shape(
        kernel._grid(grid, args), block, shared_bytes, registers, binding, options.target
    )
    outcome = _Launch(kernel.name, binding, shape, options, opts_in).run()
    report = outcome.report
    timeline.issue(stream, report.timing.microseconds if report.timing else 0.0)
    record(report, outcome.findings)
    if outcome.findings:
        raise kernel_error(outcome.findings, report, outcome.also)
    return report
