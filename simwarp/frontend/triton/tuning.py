"""Simulated time, where Triton would read a GPU's clock."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from simwarp.device.bystander import trial
from simwarp.device.options import current_options, options
from simwarp.device.streams import Event
from simwarp.device.terminal import say_once
from simwarp.diagnostics.errors import CompileError

TUNING_WORK = 50_000_000
"""The warp instructions for all the candidates of one key, unless `max_work` is set."""


def simulated_milliseconds(call: Callable[[], Any]) -> float:
    """Of the kernels that one call launches. It is 0 on a target that has no timing model."""
    now = current_options()
    timeline, start, end = now.device.timeline, Event(), Event()
    timeline.synchronize()
    start.record(timeline.legacy, timed=True)
    with trial(), options(timing=now.target.timing is not None, trace=False):
        call()
    timeline.synchronize()
    end.record(timeline.legacy, timed=True)
    # The clock is a running sum, whose rounding must not break a tie.
    return round(start.milliseconds_until(end), 9)


class Benchmarker:
    """For one autotuner. One run says all that many would, and it is checked, since a GPU runs
    every candidate too. A run is never cut short, which could leave a lock held."""

    def __init__(
        self, measure: Callable[[Callable[[], Any]], float] = simulated_milliseconds
    ) -> None:
        self._measure = measure
        self.start("a kernel")

    def start(self, name: str) -> None:
        self._name, self._spent, self._tried = name, 0, 0

    def __call__(
        self, call: Callable[[], Any], *, quantiles: Sequence[float], **_: Any
    ) -> list[float]:
        return [self._milliseconds(call)] * len(quantiles)

    def _milliseconds(self, call: Callable[[], Any]) -> float:
        work = current_options().max_work or TUNING_WORK
        if self._spent + self._spent / max(self._tried, 1) > work:
            say_once(
                f"autotune chooses among the first {self._tried} of the configs of {self._name}: "
                f"it may run {work:,} warp instructions, and --max-work allows more"
            )
            return math.inf
        self._tried += 1
        try:
            with options() as run:
                milliseconds = self._measure(call)
        except CompileError as error:
            say_once(f"autotune passes over a config of {self._name}: {error}")
            return math.inf
        self._spent += sum(report.warp_instructions for report in run.reports)
        return milliseconds
