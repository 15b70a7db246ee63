"""A `Timing` as plain text."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence

from simwarp.timing.results import Counters, Line, Timing

WIDTH = 100
NOT_VALIDATED = "These figures are not validated against hardware."
_LINES_SHOWN = 10


def table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> str:
    """Columns are aligned to the right, but for those in `left`."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if place in left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in rows
    )


def _largest(shares: Mapping[str, float], whole: float) -> str:
    ranked = sorted(shares.items(), key=lambda item: -item[1])[:4]
    return ", ".join(f"{name} {n / whole:.0%}" for name, n in ranked if n >= 0.005 * whole)


def _counted(count: int, plural: str) -> str:
    return f"{count:,} {plural[:-1] if count == 1 else plural}"


def _traffic(kind: str, requests: int, units: int, unit: str) -> list[tuple[str, str]]:
    if not requests:
        return []
    each = units / requests
    return [(kind, f"{_counted(requests, 'requests')}, {_counted(units, unit)} ({each:.1f} each)")]


def figures(timing: Timing) -> list[tuple[str, str]]:
    occupancy, counters = timing.occupancy, timing.counters
    registers = f"{'about ' * occupancy.registers_estimated}{occupancy.registers} registers"
    rows = [
        (
            "time",
            f"{timing.microseconds:,.1f} us, of which the launch takes {timing.launch_cycles:,} "
            "cycles",
        ),
        (
            "occupancy",
            f"{occupancy.theoretical:.0%} (limited by {occupancy.limit}; {registers}), "
            f"achieved {occupancy.achieved:.0%}, {occupancy.waves:.2f} waves",
        ),
        (
            "lanes",
            f"{counters.lane_utilisation:.0%} active; {counters.divergent_branches:,} of "
            f"{counters.branches:,} branches diverge",
        ),
    ]
    if estimate := timing.estimate:
        sample = f"from {estimate.blocks:,} blocks, with {1 / estimate.scale:.1%} of the work"
        rows.insert(1, ("estimate", f"{sample}; likely within {estimate.error:.0%} of timing all"))
    for space, unit in ("global", "sectors"), ("shared", "wavefronts"):
        for kind in "load", "store", "atomic":
            counts = (getattr(counters, f"{space}_{kind}_{what}") for what in ("requests", unit))
            rows += _traffic(f"{space} {kind}s", next(counts), next(counts), unit)
    if counters.shared_wavefronts:
        rows.append(("bank conflicts", f"{counters.bank_conflicts:,}"))
    if counters.local_requests:
        rows.append(("local memory", _counted(counters.local_requests, "requests")))
    if counters.bulk_copy_bytes:
        rows.append(("bulk copies", f"{counters.bulk_copy_bytes:,} bytes"))
    if counters.l2_sectors:
        rows += [
            ("hit rates", f"L1 {counters.l1_hit_rate:.0%}, L2 {counters.l2_hit_rate:.0%}"),
            (
                "DRAM",
                f"{counters.dram_read_bytes:,} bytes read, {counters.dram_write_bytes:,} written",
            ),
        ]
    rows.append(("busiest", _largest(timing.utilisation, 1)))
    rows.append(("warp cycles", _largest(timing.stalls, max(sum(timing.stalls.values()), 1))))
    return [row for row in rows if row[1]]


def by_kind(counters: Counters, space: str, unit: str) -> str:
    """So many for each request, as in `ld 4.0 st 32.0`."""
    parts = []
    for kind, short in ("load", "ld"), ("store", "st"), ("atomic", "atom"):
        if requests := getattr(counters, f"{space}_{kind}_requests"):
            parts.append(f"{short} {getattr(counters, f'{space}_{kind}_{unit}') / requests:.1f}")
    return " ".join(parts)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def _line_row(line: Line, cycles: int) -> list[str]:
    counters = line.counters
    return [
        line.place,
        f"{line.cycles / cycles:.0%}",
        max(line.stalls, key=line.stalls.__getitem__),
        f"{counters.lane_utilisation:.0%}" if counters.possible_lanes else "",
        by_kind(counters, "global", "sectors"),
        by_kind(counters, "shared", "wavefronts"),
        printable(line.text),
    ]


def _lines(timing: Timing) -> str:
    cycles = max(sum(timing.stalls.values()), 1)
    costly = sorted(timing.lines, key=lambda line: -line.cycles)[:_LINES_SHOWN]
    shown = [line for line in timing.lines if line in costly and 200 * line.cycles >= cycles]
    heading = ["line", "cycles", "mostly", "lanes", "sectors", "wavefronts", "source"]
    text = table([heading, *(_line_row(line, cycles) for line in shown)], left=(0, 2, 6))
    return "\n".join(
        row if len(row) <= WIDTH else f"{row[: WIDTH - 3]}..." for row in text.split("\n")
    )


def timing_text(timing: Timing) -> str:
    verdict = timing.verdict if timing.validated else f"{timing.verdict} {NOT_VALIDATED}"
    parts = [textwrap.fill(verdict, WIDTH), table(figures(timing), left=(0, 1))]
    return "\n\n".join([*parts, _lines(timing)] if timing.lines else parts)
