"""The launches of one attempt at an exercise, and their figures in all."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from simwarp.device.report import Report
from simwarp.diagnostics.findings import Finding

if TYPE_CHECKING:
    from simwarp.timing.results import Timing


class Launches:
    """It keeps two reports, however many launches there are."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.targets: list[Any] = []
        self.findings: Sequence[Finding] = ()
        """Of the first launch or copy that has any."""
        self.faulty: Report | None = None
        self.longest: Report | None = None
        self.total: Timing | None = None
        """The sum of the times and counters, with the verdict and the lines of the longest."""

    def observe(self, report: Report | None, findings: Sequence[Finding]) -> None:
        with self._lock:
            if findings and not self.findings:
                self.findings, self.faulty = findings, report
            if report and report.timing:
                self.targets += [report.target] * (report.target not in self.targets)
                if self.longest is None or report.cycles > self.longest.cycles:
                    self.longest = report
                self._add(report.timing)

    def _add(self, timing: Timing) -> None:
        assert self.longest and self.longest.timing
        if before := self.total:
            counts = attrs.asdict(before.counters)
            sums = {name: n + getattr(timing.counters, name) for name, n in counts.items()}
            timing = attrs.evolve(
                self.longest.timing,
                cycles=before.cycles + timing.cycles,
                microseconds=before.microseconds + timing.microseconds,
                counters=attrs.evolve(timing.counters, **sums),
            )
        self.total = timing

    def overrun(self, name: str, budget: float, own: Mapping[str, float]) -> str:
        """Why a figure is over its budget, or nothing. `own` has those that the test gave."""
        from simwarp.timing.budgets import overruns

        if name in own:
            text = f"it has {own[name]:,} {name}, and the budget is {budget:,}"
            return "" if own[name] <= budget else text
        assert self.total is not None
        return "\n".join(overruns(self.total, {name: budget})).strip()
