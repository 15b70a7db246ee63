"""Attaches the native checker to a run, and collects what it finds."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

from simwarp.checks import units
from simwarp.checks.allow import UNUSED_READ, parse_rules
from simwarp.checks.host_reads import HostReads
from simwarp.checks.native.state import Monitor, StampLayout
from simwarp.checks.plan import prepared
from simwarp.checks.products import watch_products
from simwarp.checks.unused_reads import UnusedReads
from simwarp.checks.views import show_views
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.findings import Finding
from simwarp.engine.execution import Execution
from simwarp.engine.state import Watcher
from simwarp.ir import Program

if TYPE_CHECKING:
    from simwarp.checks.native.screen.state import Screen

_FEWEST_TIME_BITS = 16


class Checker:
    """All of its memory is the engine's, so `finish` must come before the execution ends."""

    def __init__(
        self, execution: Execution, program: Program, allow: Any = (), screen: Screen | None = None
    ) -> None:
        """With a `screen`, it watches that one's worker and finds no races: see `checks.screen`."""
        # That marks Triton's code. No other gets a raw pointer to a strided view.
        replicates = self._replicates = program.replicates
        self._execution, self._rules = execution, parse_rules(allow)
        self._prepared = prepared(execution.encoded, execution.target, in_step=replicates)
        plan, launch = self._prepared.plan, execution.launch
        time_shift = plan.thread_shift + (launch.warps * launch.warp_size - 1).bit_length()
        block_shift = max(63 - launch.blocks.bit_length(), time_shift + _FEWEST_TIME_BITS)
        stamps = StampLayout(time_shift, block_shift)
        self._monitor = Monitor(ctypes.addressof(plan), ctypes.addressof(units.lazy()), (stamps,))
        self._monitor.fill(**self._prepared.origins(execution.address_map.provenance.masks))
        if replicates:
            self._views = show_views(self._monitor, execution.address_map)
            spare = self._prepared.spare_lanes(launch.warps, launch.warp_size)
            self._monitor.fill(spare_lanes=0 if spare is None else spare)
        hooks = units.screen_hooks() if screen else units.hooks()
        self._monitor.screen = ctypes.addressof(screen) if screen else 0
        watcher = Watcher(**hooks, state=ctypes.addressof(self._monitor))
        worker = screen.number if screen else None
        execution.watch(watcher, worker)
        self._host_reads = execution.address_map.checker = HostReads(self._monitor)
        if self._prepared.multiplies:
            self._products = watch_products(execution, self._monitor, program, worker)
        follows_loads = any(rule.sort == UNUSED_READ for rule in self._rules)
        self._unused = UnusedReads(execution, self._monitor) if follows_loads else None

    @property
    def has_gaps(self) -> bool:
        return bool(self._monitor.view_count)

    @property
    def has_records(self) -> bool:
        """Not every record makes a finding."""
        return bool(self._monitor.records[0].first)

    def so_far(self) -> list[Finding]:
        """Between two slices of the run."""
        return self.finish([])

    def finish(self, fatal: list[Finding]) -> list[Finding]:
        """The launch's findings, given those that stopped the engine, which cannot be allowed."""
        units.raise_any_failure()
        if self._monitor.stamps[0].exhausted:
            raise SimwarpError(
                "the launch has more blocks and synchronizations than the checker can number: "
                "make it smaller, or pass check=False"
            )
        if not (fatal or self.has_records or self._host_reads.found):
            return fatal
        from simwarp.checks.explain import causes_first, merged, products, races, syncs, values

        evidence = self._execution, self._monitor, self._prepared
        of_syncs = syncs.Syncs(*evidence)
        others = [*of_syncs.findings(self._replicates), *values.Values(*evidence).findings()]
        others += products.Products(*evidence).findings()
        stops = {site.span for finding in fatal for site in finding.sites}
        others += [f for span, f in self._host_reads.found.items() if span not in stops]
        found = races.Races(*evidence).races(self._replicates, self._unused)
        return causes_first(fatal, merged(found, others, self._rules), of_syncs)
