"""Where the cycles go: by warp over time, and by source line."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.device.report import Report
from simwarp.diagnostics.errors import KernelError
from simwarp.diagnostics.source import Span
from simwarp.engine.execution import coordinates
from simwarp.timing.results import REASONS, Line, Timing
from simwarp.timing.timer import TIMELINE_ROWS
from simwarp.tracing import TraceError
from simwarp.views.parts import LEFT, WIDTH, at_least, index_text, source_text
from simwarp.views.picture import MARGIN, Canvas, Picture, columns, counted, shortened, text_width

_COLOURS = {
    "issue": "blue",
    "dependency": "sky",
    "shared memory": "purple",
    "global memory": "amber",
    "barrier": "yellow",
    "branch": "mist",
    "pipe": "dim",
    "memory queue": "orange",
    "not selected": "rule",
    "waiting": "sand",
}
_BINS = WIDTH // 2
_MOST_WARPS = 64


def timed(source: Report | KernelError) -> tuple[Report, Timing]:
    report = source.report if isinstance(source, KernelError) else source
    if not isinstance(report, Report) or report.timing is None:
        raise TraceError("this needs what simwarp.launch(..., timing=True) returns")
    return report, report.timing


def rows_by_warp(report: Report) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each recorded warp's name, and its rows of the timing model's timeline."""
    rows = timed(report)[1].timeline
    if rows is None or not len(rows):
        raise TraceError("a timeline needs a launch with timing=True and trace=True")
    rows = rows[np.lexsort((rows["warp"], rows["block"]))]
    changes = np.flatnonzero(np.diff(rows["block"]) | np.diff(rows["warp"])) + 1
    for own in np.split(rows, changes):
        block = index_text(coordinates(int(own["block"][0]), report.grid))
        yield f"block {block}, warp {own['warp'][0]}", own


def timeline_notice(timing: Timing) -> str:
    """The traced warps' neighbours are cut off first, at half of the rows."""
    if timing.timeline is None or len(timing.timeline) < TIMELINE_ROWS // 2:
        return ""
    return f"The timeline was cut, at {len(timing.timeline):,} instructions: warps may end early."


def _subtitle(report: Report, timing: Timing) -> str:
    caveat = "" if timing.validated else ", by a model that is not validated against hardware"
    cycles = f"{'stopped after ' * report.stopped}{timing.cycles:,} cycles"
    return f"{report.kernel} on {report.target.name}: {cycles}{caveat}"


def _legend(canvas: Canvas, reasons: Iterable[str]) -> None:
    present = set(reasons)
    canvas.legend((_COLOURS[reason], reason) for reason in REASONS if reason in present)


def _covered(starts: NDArray[Any], lengths: NDArray[Any], edges: NDArray[Any]) -> NDArray[Any]:
    """How many cycles of some sorted, disjoint intervals lie between each two edges."""
    if not len(starts):
        return np.zeros(len(edges) - 1)
    totals = np.cumsum(lengths)
    times = np.column_stack([starts, starts + lengths]).ravel()
    so_far: NDArray[Any] = np.interp(
        edges, times, np.column_stack([totals - lengths, totals]).ravel()
    )
    return np.diff(so_far)


def _binned(rows: NDArray[Any], edges: NDArray[Any]) -> NDArray[Any]:
    """Cycles by reason and bin."""
    issues = np.unique(rows["cycle"])
    spent = [_covered(issues, np.ones_like(issues), edges)]
    for reason in range(1, len(REASONS)):
        own = rows[(rows["reason"] == reason) & (rows["stall"] > 0)]
        spent.append(_covered(own["cycle"] - own["stall"], own["stall"], edges))
    return np.array(spent)


def _runs(values: NDArray[Any]) -> Iterator[tuple[int, float, float]]:
    """Of equal values: the value, where the run is drawn, and how wide."""
    x = float(LEFT)
    for value, run in groupby(values.tolist()):
        width = len(list(run)) * WIDTH / _BINS
        yield value, x, width
        x += width


def _draw_axis(canvas: Canvas, start: int, end: int, bottom: float) -> None:
    power = 10 ** max(0, math.floor(math.log10((end - start) / 10)))
    every = next(n * power for n in (1, 2, 5, 10) if (end - start) / (n * power) <= 10)
    canvas.text(LEFT - 8, bottom + 14, "cycle", "dim", anchor="end", mono=False)
    for cycle in range(start + -start % every, end + 1, every):
        x = LEFT + (cycle - start) / (end - start) * WIDTH
        canvas.lines([(x, bottom, x, bottom + 22)], "dim")
        if x + text_width(f"{cycle:,}", 10) < LEFT + WIDTH:
            canvas.text(x + 3, bottom + 14, f"{cycle:,}", "dim", size=10)


def timeline(
    source: Report | KernelError, *, start: int | None = None, end: int | None = None
) -> Picture:
    """What each warp does or waits for, on the multiprocessors that run the traced blocks."""
    report, timing = timed(source)
    warps = list(rows_by_warp(report))
    rows = np.concatenate([own for _, own in warps[:_MOST_WARPS]])
    start = int((rows["cycle"] - rows["stall"]).min()) if start is None else start
    at_least("start", start, 0)
    end = int(rows["cycle"].max()) + 1 if end is None else end
    at_least("end", end, start + 1)
    edges = np.linspace(start, end, _BINS + 1)
    spent = np.array([_binned(own, edges) for _, own in warps[:_MOST_WARPS]])
    totals = spent.sum((0, 2))
    if not totals.any():
        raise TraceError(f"no recorded warp runs between cycles {start} and {end}")
    shares, worst = totals / totals.sum(), 1 + int(totals[1:].argmax())
    canvas = Canvas(
        f"{counted(len(spent), 'warp')}: {shares[0]:.0%} of the time goes to issuing, "
        f"{shares[worst]:.0%} to “{REASONS[worst]}”",
        _subtitle(report, timing),
    )
    height, top = (24 if len(spent) <= 8 else 14), 70
    one_block = len(np.unique(rows["block"])) == 1
    for number, ((_, own), cycles) in enumerate(zip(warps, spent)):
        y, name = top + number * height, f"warp {own['warp'][0]}"
        name = name if one_block else f"b{own['block'][0]} w{own['warp'][0]}"
        canvas.text(LEFT - 8, y + height / 2 - 1, name, "dim", size=11, anchor="end", mono=False)
        waits = np.where(cycles[1:].any(0), 1 + cycles[1:].argmax(0), 0)
        for reason, x, width in _runs(waits):
            if reason:
                canvas.rect(x, y, width, height - 2, _COLOURS[REASONS[reason]])
        quarters = np.ceil(4 * cycles[0] / np.maximum(cycles.sum(0), 1e-9) - 1e-6).astype(int)
        for level, x, width in _runs(quarters):
            if tall := (height - 2) * level / 4:
                canvas.rect(x, y + height - 2 - tall, width, tall, "blue")
    _draw_axis(canvas, start, end, top + len(spent) * height)
    _legend(canvas, (reason for reason, share in zip(REASONS, shares) if share))
    remark = "A warp issues where it is blue: the taller, the more often. Other colours are waits."
    remark += f" The axis leaves out the launch's own {timing.launch_cycles:,} cycles."
    if len(warps) > _MOST_WARPS:
        remark += f" These are the first {_MOST_WARPS} of {len(warps):,} warps."
    canvas.remark(remark)
    if notice := timeline_notice(timing):
        canvas.remark(notice, "orange")
    return canvas.picture()


def _symptom(line: Line) -> str:
    counters = line.counters
    found = [counted(counters.bank_conflicts, "bank conflict")] if counters.bank_conflicts else []
    if counters.global_requests:
        found.append(f"{counters.sectors_per_request:.3g} sectors a request")
    if counters.possible_lanes and counters.lane_utilisation < 0.9:
        found.append(f"{counters.lane_utilisation:.0%} of lanes")
    return ", ".join(found[:2])


def _indented(line: Line) -> str:
    text = Span(line.file, line.line).text
    return text if text.strip() == line.text else line.text


def cost(source: Report | KernelError, *, rows: int = 32) -> Picture:
    """The share of all warps' cycles that each line takes, for the `rows` costliest lines."""
    at_least("rows", rows, 1)
    report, timing = timed(source)
    ranked = sorted(timing.lines, key=lambda line: -line.cycles)
    if not (total := sum(line.cycles for line in ranked)):
        raise TraceError("the launch stopped before any cycle was spent")
    worst, chosen = ranked[0], {(line.file, line.line) for line in ranked[:rows]}
    lines = [line for line in timing.lines if (line.file, line.line) in chosen]
    canvas = Canvas(
        f"Line {worst.line} costs most: {worst.cycles / total:.0%} of the warps' cycles, mainly "
        f"“{max(worst.stalls, key=worst.stalls.__getitem__)}”",
        _subtitle(report, timing),
    )
    quoted = "\n".join(source_text(_indented(line), line.file, line.line) for line in lines)
    texts = [shortened(text, 56) for text in textwrap.dedent(quoted).split("\n")]
    code = MARGIN + text_width(str(max(line.line for line in lines)), 12) + 10
    bars = code + 7.3 * max(map(columns, texts)) + 48
    for number, (line, text) in enumerate(zip(lines, texts)):
        y, x = 78 + number * 19, bars
        canvas.text(code - 10, y, line.line, "dim", anchor="end")
        canvas.text(code, y, text, bold=line is worst)
        canvas.text(bars - 8, y, f"{line.cycles / total:.0%}", "dim", anchor="end")
        for reason in REASONS:
            if (width := 240 * line.stalls.get(reason, 0) / worst.cycles) >= 0.3:
                tip = f"{reason}: {line.stalls[reason]:,} warp-cycles"
                canvas.rect(x, y - 7.5, width, 15, _COLOURS[reason], tip=tip)
                x += width
        if symptom := _symptom(line):
            canvas.text(x + 8, y, symptom, "dim", size=11, mono=False)
    _legend(
        canvas, (r for line in lines for r, n in line.stalls.items() if 800 * n >= worst.cycles)
    )
    left_out = f" {counted(len(ranked) - rows, 'cheaper line')} left out." * (len(ranked) > rows)
    canvas.remark(f"A wait for a result is charged to the line that produces it.{left_out}")
    return canvas.picture()
