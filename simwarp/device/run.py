"""One run of one form of a kernel."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import attrs
import numpy as np

from simwarp import passes
from simwarp.checks import Checker
from simwarp.checks.aliasing import Aliasing
from simwarp.checks.allow import parse_rules
from simwarp.checks.screen import Doubt, Screen
from simwarp.device.binding import AsWritten, Binding, PointerNames
from simwarp.device.compiled import (
    blocks_are_independent,
    compiling,
    concurrent_form,
    encoded_form,
)
from simwarp.device.hazards import Issue
from simwarp.device.lookout import Lookout
from simwarp.device.options import Options
from simwarp.device.report import Report
from simwarp.device.shape import check_resources
from simwarp.device.terminal import Terminal
from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Finding, Kind
from simwarp.engine.address_map import AddressMap, Pointer
from simwarp.engine.drive import Drive, TooMuchWork
from simwarp.engine.encode import Encoded
from simwarp.engine.execution import Execution, Untimed
from simwarp.engine.host import Stopped
from simwarp.engine.layout import Shape
from simwarp.engine.state import FINISHED
from simwarp.ir import Program
from simwarp.ir.addresses import PACKED_BITS
from simwarp.ir.usage import Usage

if TYPE_CHECKING:
    from simwarp.timing.sampling import Sample
    from simwarp.timing.timer import Timer


@attrs.frozen
class Outcome:
    report: Report
    findings: list[Finding]
    also: type[Exception] | None
    steps: int
    workers: int = 1

    def ended_by(self, kind: Kind) -> bool:
        return any(finding.kind is kind for finding in self.findings)


@attrs.frozen
class Form:
    """Code to run, and how."""

    encoded: Encoded
    shape: Shape
    pointers: Sequence[Pointer]
    checked: bool
    timed: bool
    traced: bool
    names: PointerNames
    workers: int = 1
    restricted: Collection[int] = ()
    sample: Sample | None = None
    """For an estimate."""
    written: Program | None = None
    """What it was made from, if that is not the binding's program."""
    screened: bool = False
    """If so, a run raises `Doubt` in place of any finding."""

    def on_workers(self, workers: int) -> Form:
        """On so many, if the order of its blocks cannot show without a race."""
        workers = min(workers, self.shape.blocks // self.shape.cluster_size)
        if workers == 1 or self.timed or self.traced or not blocks_are_independent(self.encoded):
            return self
        return attrs.evolve(self, encoded=concurrent_form(self.encoded), workers=workers)


@attrs.frozen
class Launch:
    name: str
    binding: Binding
    shape: Shape
    options: Options
    opts_in: bool
    issue: Issue

    @cached_property
    def _usage(self) -> Usage | None:
        with compiling():
            return self.binding.usage() if self.binding.usage else None

    @property
    def registers(self) -> int | None:
        return self.options.registers or (self._usage or self.shape).registers

    @cached_property
    def _traced(self) -> tuple[list[int] | None, int, int]:
        """The blocks, a mask of their warps, and the most steps."""
        from simwarp.tracing.selection import Selection

        selection, shape = Selection.of(self.options.trace), self.shape
        warps = -(-shape.threads // self.options.target.warp_size)
        return selection.block_numbers(shape.grid), selection.warp_mask(warps), int(selection.cap)

    def _timer(self, form: Form) -> Timer:
        from simwarp.timing.timer import Timer, Watched

        watched = Watched(*self._traced[:2]) if self.options.is_traced else Watched()
        return Timer(self.registers, watched, form.sample)

    def _assembled(self, recipe: passes.Recipe) -> Encoded:
        from simwarp.timing import changing_lines, machine_pass

        binding, target, shape = self.binding, self.options.target, self.shape

        def encode(changing: frozenset[int]) -> Encoded:
            machine = machine_pass(target, binding.program.unroll, self._usage, changing)
            own = attrs.evolve(recipe, machine=machine)
            return encoded_form(binding.program, own, target.warp_size)

        trusting = encode(frozenset())
        memory = partial(
            AddressMap,
            *(trusting, self.options.device.memory, binding.pointers, binding.parameters),
            *(shape.shared_bytes, shape.cluster_size),
        )
        changing = changing_lines(trusting.flat, memory)
        return encode(changing) if changing else trusting

    def form(self, checked: bool, timed: bool, traced: bool) -> Form:
        program, target = self.binding.program, self.options.target
        recipe = passes.Recipe(checked, traced, passes.enabled.get())
        encoded = (
            self._assembled(recipe) if timed else encoded_form(program, recipe, target.warp_size)
        )
        check_resources(encoded, self.shape, self.binding, target, self.opts_in)
        pointers, names = self.binding.pointers, self.binding.names
        form = Form(encoded, self.shape, pointers, checked, timed, traced, names)
        if self.options.check or self.options.nans or not self.options.workers:
            return form
        return form.on_workers(self.options.workers)

    def form_as_written(self, written: AsWritten, compiled: Form) -> Form:
        """No GPU runs it, so the target's limits are those of the compiled form."""
        recipe = passes.Recipe(checks=True, optimise=passes.enabled.get())
        encoded = encoded_form(written.program, recipe, self.options.target.warp_size)
        dynamic = self.shape.shared_bytes
        if max(encoded.local_bytes, encoded.static_shared_bytes + dynamic) >> PACKED_BITS:
            raise CompileError("it needs over 1 MiB of local or shared memory")
        occupied = compiled.encoded.static_shared_bytes + dynamic
        shape = _occupying(self.shape, occupied)
        pointers = [*self.binding.pointers, *written.more_pointers]
        return Form(
            encoded,
            shape,
            pointers,
            checked=True,
            timed=False,
            traced=False,
            names=written.names or self.binding.names,
            restricted=written.restricted,
            written=written.program,
        )

    def execute(
        self,
        form: Form,
        max_steps: int | None,
        before: Callable[[Execution], None] | None = None,
        final: bool = True,
    ) -> Outcome:
        """`before` is called just before the run. One that is not `final` may be undone, so its
        output is held back."""
        options, shape, binding, encoded = self.options, form.shape, self.binding, form.encoded
        address_map = AddressMap(
            *(encoded, options.device.memory, form.pointers, binding.parameters),
            *(shape.shared_bytes, shape.cluster_size),
        )
        address_map.name(form.names)
        aliasing = nans = timer = tracer = also = given_up = lookout = None
        checker: Checker | Screen | None = None
        findings: list[Finding] = []
        if form.timed:
            timer = self._timer(form)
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
                shape.started_blocks,
                quiet=not final,
                limited=options.max_steps is not None,
            ) as terminal,
        ):
            if form.screened:
                checker = Screen(execution, form.written or binding.program, max_steps)
            elif form.checked:
                checker = Checker(execution, form.written or binding.program, options.allow)
            if form.restricted:
                names = {offset: name for offset, (name, _) in form.names.items()}
                names |= {pointer.offset: pointer.name for pointer in form.pointers}
                aliasing = Aliasing(execution, names, form.restricted)
            if options.nans and final:
                from simwarp.checks.nans.finder import NanFinder

                nans = NanFinder(execution, options.allow)
            if form.traced:
                from simwarp.tracing.tracer import Tracer

                tracer = Tracer(execution, *self._traced)
            footprint = self.issue.watch(execution, options.allow) if form.checked else None
            if isinstance(checker, Screen) and not (footprint and footprint.is_watching):
                checker.ignore_harmless_loads()
            if before:
                before(execution)
            if checker and options.on_findings:
                lookout = Lookout(checker.so_far, options.on_findings)
            try:
                Drive(execution, max_steps, terminal, options.max_work, self.name, lookout).run()
            except Stopped as stopped:
                findings, also = list(stopped.findings), stopped.also
            except TooMuchWork as error:
                given_up = error
            finally:
                if final and not options.check:
                    _define_written(address_map)
            if form.screened and given_up:
                raise Doubt
            if checker:
                findings = checker.finish(findings)
            if footprint:
                findings = [*footprint.races(), *findings]
            if aliasing:
                rules = parse_rules(options.allow)
                findings += [f for f in aliasing.findings() if not any(r.allows(f) for r in rules)]
            if nans:
                findings = [*findings, *nans.finish()]
            if form.screened and findings:
                raise Doubt
            if given_up and not findings:
                raise given_up
            timing = timer.finish() if timer else None
            trace = tracer.finish() if tracer else None
            totals = np.bincount(encoded.opcode_numbers, execution.counts())
            if timing and timing.estimate:
                totals = np.rint(totals * timing.estimate.scale)
        report = Report(
            self.name,
            options.target,
            shape.grid,
            shape.block,
            {name: int(n) for name, n in zip(encoded.opcode_names, totals.tolist()) if n},
            terminal.output,
            timing,
            trace,
            stopped=any(worker.status != FINISHED for worker in execution.workers),
        )
        steps = sum(worker.steps for worker in execution.workers)
        return Outcome(report, findings, also, steps, form.workers)


@lru_cache(256)
def _occupying(shape: Shape, shared_bytes: int) -> Shape:
    return attrs.evolve(shape, occupied_shared_bytes=shared_bytes)


def _define_written(address_map: AddressMap) -> None:
    """Nobody watched which bytes an unchecked launch wrote."""
    for region in address_map.regions:
        if region.written and region.allocation:
            region.allocation.define(region.start - region.allocation.address, region.size)
