"""Simulated time, where Triton would read a GPU's clock."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from simwarp.device.options import current_options, options
from simwarp.device.streams import Event
from simwarp.diagnostics.errors import CompileError


def simulated_milliseconds(call: Callable[[], Any]) -> float:
    """Of the kernels that one call launches. It is 0 on a target that has no timing model."""
    now = current_options()
    timeline, start, end = now.device.timeline, Event(), Event()
    timeline.synchronize()
    start.record(timeline.legacy, timed=True)
    with options(timing=now.target.timing is not None, trace=False):
        call()
    timeline.synchronize()
    end.record(timeline.legacy, timed=True)
    # The clock is a running sum, whose rounding must not break a tie.
    return round(start.milliseconds_until(end), 9)


def time_candidate(call: Callable[[], Any], *, quantiles: Sequence[float], **_: Any) -> list[float]:
    """One run says all that many would. It is checked, since a GPU runs every candidate too."""
    try:
        return [simulated_milliseconds(call)] * len(quantiles)
    except CompileError as error:
        warnings.warn(f"autotune passes over a config: {error}", stacklevel=1)
        return [math.inf] * len(quantiles)
