"""Launches a kernel."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from simwarp import passes
from simwarp.device.compiled import (
    blocks_are_independent,
    collector_paused,
    encoded_form,
    written_parameters,
)
from simwarp.device.kernel import Binding, Kernel
from simwarp.device.memory import Allocation, exposed_allocations
from simwarp.device.options import Options, current_options, record
from simwarp.device.report import Report
from simwarp.device.shape import check_resources, make_shape
from simwarp.device.terminal import Terminal
from simwarp.diagnostics.errors import LaunchError, kernel_error
from simwarp.diagnostics.findings import Finding
from simwarp.engine.address_map import Area, Buffer, map_memory
from simwarp.engine.drive import Drive
from simwarp.engine.encode import Encoded
from simwarp.engine.execution import Execution, Shape
from simwarp.engine.host import Stopped
from simwarp.engine.state import FINISHED
from simwarp.ir import Space


@attrs.frozen
class _Outcome:
    report: Report
    findings: list[Finding]
    also: type[Exception] | None


def _device(allocation: Allocation | None) -> Any:
    return allocation and (allocation.address, allocation.storage, allocation.undefined)


class _Launch:
    def __init__(self, name: str, binding: Binding, shape: Shape, options: Options) -> None:
        self.name, self.binding, self.shape, self.options = name, binding, shape, options
        self.exposed = exposed_allocations()

    def form(self, checked: bool, timed: bool, traced: bool) -> tuple[Encoded, int]:
        """The code to run, and on how many workers."""
        machine, program, target = None, self.binding.program, self.options.target
        if timed:
            from simwarp.timing import machine_pass

            machine = machine_pass(target, program.unroll)
        recipe = passes.Recipe(checked, traced, passes.enabled.get(), machine)
        encoded = encoded_form(program, recipe, target.warp_size)
        check_resources(encoded, self.shape, self.binding, target)
        for pointer in self.binding.pointers:
            if not pointer.array.flags.writeable and pointer.offset in written_parameters(encoded):
                raise LaunchError(
                    f"argument {pointer.name} is read-only, but the kernel writes to it"
                )
        workers = min(self.options.workers, self.shape.blocks)
        if workers == 1 or checked or timed or traced or not blocks_are_independent(encoded):
            return encoded, 1
        return encoded_form(program, recipe, target.warp_size, concurrent=True), workers

    def map(self, encoded: Encoded) -> list[Area]:
        pointers, parameters = self.binding.pointers, self.binding.parameters
        buffers = [Buffer(p.name, p.array, _device(p.allocation)) for p in pointers]
        buffers += [Buffer("", a.storage, _device(a)) for a in self.exposed]
        areas = map_memory(
            encoded, buffers, np.frombuffer(parameters, np.uint8), self.shape.shared_bytes
        )
        for pointer, buffer in zip(pointers, buffers):
            parameters[pointer.offset : pointer.offset + 8] = buffer.address.to_bytes(8, "little")
        return areas

    def execute(self, checked: bool, timed: bool, traced: bool, quiet: bool = False) -> _Outcome:
        options, shape = self.options, self.shape
        encoded, workers = self.form(checked, timed, traced)
        areas, parameters = self.map(encoded), np.frombuffer(self.binding.parameters, np.uint8)
        checker = timer = tracer = also = None
        findings: list[Finding] = []
        with (
            Execution(
                encoded, options.target, shape, areas, parameters, options.seed, workers
            ) as execution,
            Terminal(self.name, shape.blocks, quiet) as terminal,
        ):
            if checked:
                from simwarp.checks import Checker

                checker = Checker(execution, options.allow, self.binding.program.replicates)
            if timed:
                from simwarp.timing import Timer

                timer = Timer(execution, options.registers)
            if traced:
                from simwarp.tracing.tracer import Tracer

                tracer = Tracer(execution, options.trace)
            try:
                Drive(execution, options.max_steps, terminal.write, terminal.progress).run()
            except Stopped as stopped:
                findings, also = list(stopped.findings), stopped.also
            finally:
                if not options.check:
                    for area in areas:  # nobody watched which bytes were written
                        if area.undefined is not None:
                            area.undefined[:] = 0
            if checker:
                findings = checker.finish(findings)
            timing = timer.finish() if timer else None
            trace = tracer.finish() if tracer else None
            totals = np.bincount(encoded.opcode_numbers, execution.counts()).tolist()
        opcodes = {name: int(n) for name, n in zip(encoded.opcode_names, totals) if n}
        report = Report(
            self.name,
            options.target,
            shape.grid,
            shape.block,
            opcodes,
            terminal.output,
            timing,
            trace,
            stopped=any(worker.status != FINISHED for worker in execution.workers),
        )
        return _Outcome(report, findings, also)

    def check_then_time(self, traced: bool) -> _Outcome:
        """Checks the kernel as written, puts memory back, and times the optimised form."""
        forms = self.form(False, True, traced)[0], self.form(True, False, False)[0]
        areas = [area for form in forms for area in self.map(form)]
        ledgers = {v: copy.deepcopy(v.ledger) for v in forms[1].persistent}
        writable = {a.start: a for a in areas if a.space is Space.GLOBAL and a.writable and a.size}
        saved = [(area.bytes(), area.bytes().copy()) for area in writable.values()]
        try:
            checked = self.execute(True, False, False, quiet=True)
        finally:
            for memory, before in saved:
                memory[:] = before
            for variable, ledger in ledgers.items():
                variable.ledger = ledger
        timed = self.execute(False, True, traced)
        return attrs.evolve(checked, report=timed.report) if checked.findings else timed

    def run(self) -> _Outcome:
        options = self.options
        traced = options.trace is not False and options.trace is not None
        try:
            if options.check and options.timing:
                return self.check_then_time(traced)
            return self.execute(options.check, options.timing, traced)
        finally:
            if self.binding.after:
                self.binding.after()


def run_kernel(
    runnable: Kernel,
    grid: Any,
    block: Any,
    args: Sequence[Any],
    shared_bytes: int,
    options: Options,
) -> Report:
    with collector_paused():
        binding = runnable._bind(args, options.target)
    shape = make_shape(runnable._grid(grid, args), block, shared_bytes, binding, options.target)
    outcome = _Launch(runnable.name, binding, shape, options).run()
    record(outcome.report)
    if outcome.findings:
        raise kernel_error(outcome.findings, outcome.report, outcome.also)
    return outcome.report


@collector_paused()
def listing(kernel: Kernel, args: Sequence[Any]) -> str:
    target = current_options().target
    program = kernel._program(args, target)
    return passes.prepare(program, passes.Recipe(optimise=passes.enabled.get())).listing()
