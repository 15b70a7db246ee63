"""What a whole program did."""

from __future__ import annotations

from typing import Any

import attrs

from simwarp.device.activities import Activity
from simwarp.device.report import Report
from simwarp.diagnostics import display
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.findings import Finding


@attrs.frozen(eq=False, repr=False)
class Program:
    """The outcome of building and running a whole program, as in a `%%cuda` cell with a `main`."""

    name: str
    status: int
    """The program's exit status: 2 if it could not be built or run, and 130 if it was stopped."""
    output: str = ""
    """What it wrote to standard output."""
    errors: str = ""
    """What it wrote to standard error, or else why it could not be built."""
    activities: tuple[Activity, ...] = attrs.field(default=(), kw_only=True)
    """Its launches and copies, in the order of issue."""
    findings: tuple[Finding, ...] = ()
    reports: tuple[Report, ...] = ()
    """One for each launch, in order."""
    _cell: Any = None
    """Its source, if that is a notebook's cell."""

    @property
    def cycles(self) -> int:
        """Of all its launches."""
        if not all(report.timing for report in self.reports):
            raise SimwarpError("cycles need --timing, and launches that run to their end")
        return sum(report.cycles for report in self.reports)

    def __getitem__(self, name: str) -> Any:
        """One of its kernels, to launch from Python."""
        if self._cell is None:
            raise SimwarpError(f"{self.name} has no source from which to load {name}")
        return self._cell.module[name]

    def __repr__(self) -> str:
        counts = f"launches: {len(self.reports):,}, findings: {len(self.findings):,}"
        return f"<Program {self.name}, status: {self.status}, {counts}>"

    def _repr_html_(self) -> str | None:
        return display.draw(self)
