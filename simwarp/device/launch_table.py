"""The table of a program's timed launches."""

from __future__ import annotations

import attrs

from simwarp.device.report import Report
from simwarp.diagnostics.findings import Index3

_MOST_ROWS, _LONGEST_NAME = 40, 48


@attrs.define
class _Row:
    launches: int = 0
    cycles: int = 0
    microseconds: float = 0.0


def _shape(sizes: Index3) -> str:
    shown = sizes if sizes[2] > 1 else sizes[:2] if sizes[1] > 1 else sizes[:1]
    return "x".join(map(str, shown))


class LaunchTable:
    """A row for each kernel and shape, so it does not grow with a loop."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, Index3, Index3], _Row] = {}
        self.longest: Report | None = None

    def add(self, report: Report) -> None:
        if report.timing:
            row = self._rows.setdefault((report.kernel, report.grid, report.block), _Row())
            row.launches += 1
            row.cycles += report.cycles
            row.microseconds += report.timing.microseconds
            if self.longest is None or report.cycles > self.longest.cycles:
                self.longest = report

    def __str__(self) -> str:
        rows = sorted(self._rows.items(), key=lambda item: -item[1].cycles)
        total = sum(row.cycles for _, row in rows)
        cells: list[tuple[str, ...]] = [
            ("kernel", "grid", "block", "launches", "cycles each", "total us", "share")
        ]
        cells += [
            (
                name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "...",
                *map(_shape, shapes),
                f"{row.launches:,}",
                f"{row.cycles // row.launches:,}",
                f"{row.microseconds:,.1f}",
                f"{row.cycles / max(total, 1):.0%}",
            )
            for (name, *shapes), row in rows[:_MOST_ROWS]
        ]
        first, *widths = (max(map(len, column)) for column in zip(*cells))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in cells
        ]
        more = [f"and {len(rows) - _MOST_ROWS} more"] * (len(rows) > _MOST_ROWS)
        return "\n".join([*lines, *more])
