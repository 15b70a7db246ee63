"""What a launch did."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

from simwarp.diagnostics import display
from simwarp.diagnostics.errors import OverBudget, SimwarpError, without_our_frames
from simwarp.diagnostics.findings import Index3
from simwarp.targets import Target
from simwarp.targets.table import UNSAVED

if TYPE_CHECKING:
    from simwarp.timing.results import Counters, Timing

STOPPED = "The launch was stopped before its end, so its figures are those of a part."


@attrs.frozen(eq=False, repr=False)
class Report:
    """What a launch did, as `launch` returns it. Print it for a summary."""

    kernel: str
    """The kernel's name."""
    target: Target
    """The simulated GPU."""
    grid: Index3
    """The grid's size in blocks, as (x, y, z)."""
    block: Index3
    """A block's size in threads, as (x, y, z)."""
    opcodes: Mapping[str, int]
    """How many times a warp executed each instruction, by opcode."""
    output: str = ""
    """What the kernel printed."""
    timing: Timing | None = None
    """Cycles, counters and the bottleneck, with `timing=True`."""
    trace: Any = attrs.field(default=None, metadata=UNSAVED)
    """The `Trace`, with `trace=True`."""
    stopped: bool = False
    """Whether a finding ended the launch early, so that the figures cover only a part of it."""

    @property
    def warp_instructions(self) -> int:
        """How many instructions the warps executed in all."""
        return sum(self.opcodes.values())

    def _timing(self) -> Timing:
        if self.timing is None:
            also = " that runs to its end" * self.stopped
            raise SimwarpError(f"cycles and counters need a launch with timing=True{also}")
        return self.timing

    @property
    def cycles(self) -> int:
        """The launch's duration in cycles. It needs `timing=True`."""
        return self._timing().cycles

    @property
    def counters(self) -> Counters:
        """Memory traffic, branches and active lanes. It needs `timing=True`."""
        return self._timing().counters

    @without_our_frames
    def assert_at_most(self, **budgets: float) -> None:
        """Raises `AssertionError`, with the lines to blame, if a figure is over its budget.

        The figures are `cycles`, `microseconds`, and those of `counters`. A launch that was stopped
        meets no budget.
        """
        from simwarp.timing.budgets import lines_to_blame, overruns

        if self.stopped:
            raise OverBudget(f"{self.kernel} meets no budget. {STOPPED}")
        timing = self._timing()
        if problems := overruns(timing, budgets):
            first = next(name for name in budgets if overruns(timing, {name: budgets[name]}))
            text = "\n".join([f"{self.kernel} is over budget:", *problems])
            raise OverBudget(text, lines_to_blame(timing, first))

    def to_json(self) -> str:
        """The report as JSON, without the trace, its timeline, or the folders of source files."""
        from simwarp.device.report_json import to_json

        return to_json(self)

    @staticmethod
    def from_json(text: str | bytes) -> Report:
        """Reads a report that `to_json` wrote, in this release or an earlier one."""
        from simwarp.device.report_json import from_json

        return from_json(text)

    def _brief(self) -> Report:
        """Without what grows with the launch."""
        timing = self.timing and attrs.evolve(self.timing, timeline=None, instructions=())
        return attrs.evolve(self, trace=None, timing=timing, output="")

    def _title(self) -> str:
        cycles = f", {self.cycles:,} cycles" if self.timing else ""
        return (
            f"{self.kernel}[{self.grid}, {self.block}] on {self.target.name}: "
            f"{'stopped after ' * self.stopped}"
            f"{self.warp_instructions:,} warp instructions{cycles}"
        )

    def __repr__(self) -> str:
        return f"<Report {self._title()}>"

    def __str__(self) -> str:
        parts = [self._title(), self.stopped and STOPPED, self.timing]
        return "\n".join(str(part) for part in parts if part)

    def _repr_html_(self) -> str | None:
        return display.draw(self)
