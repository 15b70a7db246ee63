"""Enters a launch's accesses in the ledger, as it runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from simwarp.checks.footprints.state import PUBLISHES, SITE_MASK
from simwarp.checks.roles import roles_of
from simwarp.checks.screen import Doubt
from simwarp.device.hazards import Extent, Issue, python_caller
from simwarp.device.stream_races import Entry, Rivals, explain
from simwarp.diagnostics.findings import Finding
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.allocation import Residence
from simwarp.engine.execution import Execution, NeedsOneWorker

if TYPE_CHECKING:
    from simwarp.device.ledger import Ledger

_HOST = Residence.HOST


class Footprint:
    """It stays out of the run unless, and until, that reaches memory of the device."""

    def __init__(self, ledger: Ledger, issue: Issue, execution: Execution, allow: Any) -> None:
        assert issue.work is not None
        self._ledger, self._allow, self._work = ledger, allow, issue.work
        self._execution: Execution | None = execution
        self._name, self._site, self._awaited = issue.name, issue.site, issue.awaited
        self._host_changes = issue.hazards.host_changes
        self._entry: Entry | None = None
        self._rivals = Rivals(self._work.end) if self._work.end.latest else None
        self._compared: list[Extent] = []
        self._changed = issue.changed
        execution.address_map.visit(self._visit)

    @property
    def is_watching(self) -> bool:
        return self._entry is not None

    def _begin(self) -> Entry:
        ledger, execution, probe = self._ledger, self._execution, self._ledger.probe
        assert execution is not None
        if execution.launch.seed and len(execution.workers) > 1:
            raise NeedsOneWorker  # several leave the stamps that blocks in the grid's order do
        roles = roles_of(execution.encoded, execution.target)
        site = self._site or python_caller()
        entry = Entry(self._work, self._work.number, site, self._name, roles, execution.shape, [])
        ledger.enter(entry, execution.launch.threads)
        probe.roles, probe.first = roles.address, entry.first  # type: ignore[assignment]
        entry.salt = probe.salt = roles.address >> 4 & SITE_MASK
        ledger.attach(execution, roles.has_copies)
        self._entry = entry
        return entry

    def _visit(self, region: NamedRegion) -> None:
        if (allocation := region.allocation) is None:
            return
        if allocation.residence is _HOST:
            if not self._host_changes or (allocation := self._host_changes.under(region)) is None:
                return
        elif allocation.heap or allocation.freed:
            return
        if self._host_changes and allocation.residence is not Residence.DEVICE:
            extents = [Extent(allocation, region.host - allocation.host, region.size)]
            self._changed += self._host_changes.before(extents, self._allow, quick=True)
            self._compared += extents
        if self._awaited and not self._rivals:
            return
        entry, ledger = self._entry or self._begin(), self._ledger
        layer, index, array = ledger.layer_for(allocation, self._work), region.index, region.array
        if self._rivals:
            layer.rival = ledger.first_rival(allocation, self._rivals)
        ledger.show(index, layer)
        layout = None if array is None else (array.shape, array.strides)
        entry.regions.append((region.host, region.size, region.name, region.item_size, layout))

    def races(self) -> list[Finding]:
        """After the run. Only one worker can tell which race is the first."""
        ledger, probe, self._execution = self._ledger, self._ledger.probe, None
        if self._entry is None:
            return []
        for other in ledger.probes[1:]:
            if probe.clash_count or other.clash_count:
                raise Doubt
            probe.signalled |= other.signalled
            probe.out_of_memory |= other.out_of_memory
        found = []
        if self._rivals or probe.out_of_memory:
            rivals = self._rivals or Rivals(self._work.end)
            found = explain(ledger.races(probe, rivals, self._entry), self._allow)
        if probe.signalled:
            last = self._work.number - (not probe.signalled & PUBLISHES)
            ledger.timeline.host_may_know(self._work.stream.tail.up_to(last))
        return found

    def end(self) -> None:
        """After the launch's last run."""
        if self._host_changes and self._entry:
            self._host_changes.after(self._compared, self._entry.first)
