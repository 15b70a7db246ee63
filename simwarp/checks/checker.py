"""Attaches the native checker to a run, and collects what it finds."""

from __future__ import annotations

import ctypes
from typing import Any

from simwarp.checks import units
from simwarp.checks.allow import parse_rules
from simwarp.checks.native.state import Monitor, StampLayout
from simwarp.checks.plan import prepared
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.findings import Finding
from simwarp.engine.execution import Execution
from simwarp.engine.state import Watcher

_FEWEST_TIME_BITS = 16


class Checker:
    """All of its memory is the engine's, so `finish` must come before the execution ends."""

    def __init__(self, execution: Execution, allow: Any = (), replicates: bool = False) -> None:
        self._replicates = replicates
        self._execution, self._rules = execution, parse_rules(allow)
        self._prepared = prepared(execution.encoded, execution.target, in_step=replicates)
        plan, launch = self._prepared.plan, execution.launch
        time_shift = plan.thread_shift + (launch.warps * launch.warp_size - 1).bit_length()
        block_shift = max(63 - launch.blocks.bit_length(), time_shift + _FEWEST_TIME_BITS)
        stamps = StampLayout(time_shift, block_shift)
        self._monitor = Monitor(ctypes.addressof(plan), ctypes.addressof(units.lazy()), (stamps,))
        execution.watch(Watcher(**units.hooks(), state=ctypes.addressof(self._monitor)))

    def finish(self, fatal: list[Finding]) -> list[Finding]:
        """The launch's findings, given those that stopped the engine, which cannot be allowed."""
        units.raise_any_failure()
        if self._monitor.stamps[0].exhausted:
            raise SimwarpError(
                "the launch has more blocks and synchronizations than the checker can number: "
                "make it smaller, or pass check=False"
            )
        if not fatal and not self._monitor.records[0].first:
            return fatal
        from simwarp.checks.explain import Explainer

        explainer = Explainer(self._execution, self._monitor, self._prepared.flow, self._replicates)
        found = [f for f in explainer.findings() if not any(r.allows(f) for r in self._rules)]
        return explainer.around(fatal, found)
