"""Sets timed launches side by side."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import count

import attrs

from simwarp.device.report import STOPPED, Report
from simwarp.diagnostics.errors import SimwarpError
from simwarp.timing.results import Line, Timing
from simwarp.timing.text import by_kind, printable, table

_COUNTS = {
    "warp instructions": "warp_instructions",
    "divergent branches": "divergent_branches",
    "global load requests": "global_load_requests",
    "global load sectors": "global_load_sectors",
    "global store requests": "global_store_requests",
    "global store sectors": "global_store_sectors",
    "global atomic sectors": "global_atomic_sectors",
    "bulk copy bytes": "bulk_copy_bytes",
    "shared wavefronts": "shared_wavefronts",
    "bank conflicts": "bank_conflicts",
    "DRAM bytes": "dram_bytes",
}
_SHARES: dict[str, Callable[[Timing], float]] = {
    "L1 hit rate": lambda timing: timing.counters.l1_hit_rate,
    "L2 hit rate": lambda timing: timing.counters.l2_hit_rate,
    "lanes active": lambda timing: timing.counters.lane_utilisation,
    "occupancy": lambda timing: timing.occupancy.theoretical,
}


_LEAST_SHARE = 0.01


def _html_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row and the first column are headings."""

    def cell(text: str, is_heading: bool) -> str:
        tag = "th" if is_heading else "td"
        return f"<{tag}>{html.escape(text)}</{tag}>"

    cells = ([cell(text, not (x and y)) for x, text in enumerate(r)] for y, r in enumerate(rows))
    return "<table>" + "".join(f"<tr>{''.join(row)}</tr>" for row in cells) + "</table>"


def _line_cell(timing: Timing, line: Line) -> str:
    share = line.cycles / max(sum(timing.stalls.values()), 1)
    cycles = (timing.cycles - timing.launch_cycles) * share
    units = {"global": "sectors", "shared": "wavefronts"}
    traffic = [f"{s} {text}" for s in units if (text := by_kind(line.counters, s, units[s]))]
    return f"{cycles:,.0f}" + f" ({', '.join(traffic)})" * bool(traffic)


@attrs.frozen(eq=False, repr=False)
class LineComparison:
    """Lines of the same text share a row."""

    timings: Mapping[str, Timing]

    def rows(self) -> list[tuple[str, list[str]]]:
        """Each line's text, and for each variant its share of the cycles, with the sectors or
        wavefronts of a request. Lines that have under 1% in all variants are left out."""
        order: list[tuple[str, int]] = []
        cells, costly = dict[tuple[str, tuple[str, int]], str](), set[tuple[str, int]]()
        for name, timing in self.timings.items():
            seen, place = Counter[str](), 0
            for line in timing.lines:
                text = " ".join(printable(line.text).split()) or line.place
                seen[text] += 1
                if (key := (text, seen[text])) not in order:
                    order.insert(place, key)
                place, cells[name, key] = order.index(key) + 1, _line_cell(timing, line)
                if line.cycles >= _LEAST_SHARE * sum(timing.stalls.values()):
                    costly.add(key)
        shown = (key for key in order if key in costly)
        return [(key[0], [cells.get((name, key), "") for name in self.timings]) for key in shown]

    def __repr__(self) -> str:
        rows = [[*self.timings, "source"], *([*cells, text] for text, cells in self.rows())]
        return table(rows, left=range(len(rows[0])))

    def _repr_html_(self) -> str:
        return _html_table([["", *self.timings], *([text, *cells] for text, cells in self.rows())])


@attrs.frozen(eq=False, repr=False)
class Comparison:
    """Timed launches side by side, as `compare` returns them. Print it for a table."""

    reports: Mapping[str, Report]
    """The report of each variant, by name."""

    def __attrs_post_init__(self) -> None:
        for name, report in self.reports.items():
            if report.stopped:
                raise SimwarpError(f"`{name}` cannot be compared. {STOPPED}")
            if report.timing is None:
                raise SimwarpError(f"`{name}` cannot be compared: launch it with timing=True")

    @property
    def fastest(self) -> str:
        """The name of the variant that takes the least time."""
        return min(self.reports, key=lambda name: self.reports[name]._timing().microseconds)

    def rows(self) -> list[tuple[str, list[str]]]:
        """The table's rows: a label, and a text for each variant. All-zero counts are left out."""
        timings = [report._timing() for report in self.reports.values()]
        best = min(timing.microseconds for timing in timings) or 1
        rows = [
            ("target", [report.target.name for report in self.reports.values()]),
            ("cycles", [f"{timing.cycles:,}" for timing in timings]),
            ("microseconds", [f"{timing.microseconds:,.1f}" for timing in timings]),
            ("against the fastest", [f"{timing.microseconds / best:.2f}x" for timing in timings]),
            ("bound by", [timing.bound for timing in timings]),
        ]
        for label, name in _COUNTS.items():
            if any(counts := [getattr(timing.counters, name) for timing in timings]):
                rows.append((label, [f"{n:,}" for n in counts]))
        rows += [(label, [f"{of(t):.0%}" for t in timings]) for label, of in _SHARES.items()]
        return rows

    def by_line(self) -> LineComparison:
        """A table that compares the variants' source lines, to print."""
        return LineComparison({name: report._timing() for name, report in self.reports.items()})

    def _caveat(self) -> str:
        names = {r.target.name: None for r in self.reports.values() if not r._timing().validated}
        return f"Not validated against hardware: {', '.join(names)}." if names else ""

    def _table(self) -> list[list[str]]:
        return [["", *self.reports], *([label, *cells] for label, cells in self.rows())]

    def __repr__(self) -> str:
        return f"{table(self._table())}\n{self._caveat()}".rstrip()

    def _repr_html_(self) -> str:
        return f"{_html_table(self._table())}<p>{html.escape(self._caveat())}</p>"


def compare(*variants: Report | Mapping[str, Report] | list[Report], **named: Report) -> Comparison:
    """Compares the cycles and counters of timed launches.

    Pass reports or lists of reports, which are named after their kernels. To choose the names, pass
    a mapping or keywords.
    """
    pairs: list[tuple[object, object]] = []
    for variant in (*variants, named):
        if isinstance(variant, Mapping):
            pairs += variant.items()
        else:
            listed = variant if isinstance(variant, list | tuple) else [variant]
            pairs += [(getattr(report, "kernel", ""), report) for report in listed]
    if not pairs:
        raise SimwarpError("there is nothing to compare: give the reports of timed launches")
    reports: dict[str, Report] = {}
    for name, report in pairs:
        if not isinstance(report, Report):
            raise SimwarpError(f"compare takes what simwarp.launch returns, not {report!r}")
        names = (f"{name} ({n})" if n > 1 else str(name) for n in count(1))
        reports[next(unused for unused in names if unused not in reports)] = report
    return Comparison(reports)
