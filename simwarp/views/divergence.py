"""Active lanes over time, beside the source."""

from __future__ import annotations

import textwrap

from simwarp.engine.execution import lanes_of
from simwarp.tracing import TraceError
from simwarp.views.parts import (
    BlockName,
    Row,
    Traced,
    at_least,
    lanes_text,
    matching,
    of_first_warp,
    runs_of,
    source_text,
    trace_of,
    whereabouts,
)
from simwarp.views.picture import MARGIN, Canvas, Picture, columns, counted, shortened, text_width
from simwarp.views.visits import Visit, visits

_ROW = 18
_LONGEST_LOOP = 32


def _folded(found: list[Visit]) -> list[Visit | str]:
    """With a sentence in place of a loop's rounds that only repeat the one before."""
    keys = [(v.place.file, v.place.line, v.mask, v.place.live, v.splits) for v in found]
    rows: list[Visit | str] = []
    place = 0
    while place < len(found):
        for period in range(1, _LONGEST_LOOP + 1):
            first, rounds = keys[place : place + period], 1
            while keys[place + rounds * period : place + (rounds + 1) * period] == first:
                rounds += 1
            if rounds > 2:
                what = "row above repeats" if period == 1 else f"{period} rows above repeat"
                rows += [*found[place : place + period], f"the {what} {rounds - 1:,} more times"]
                place += rounds * period
                break
        else:
            rows.append(found[place])
            place += 1
    return rows


def _rejoins(found: list[Visit]) -> set[int]:
    """The first steps of the visits whose lanes come from different paths."""
    paths: list[int] = []
    meetings = set()
    for visit in found:
        path = visit.place.path
        if sum(bool(other & path) for other in paths) > 1:
            meetings.add(visit.place.index)
        paths = [path, *(other & ~path for other in paths if other & ~path)]
    return meetings


def _draw_lanes(row: Row, y: float, visit: Visit) -> None:
    for mask, colour in ((visit.mask, "blue"), (visit.place.live & ~visit.mask, "sand")):
        for run in runs_of(lanes_of(mask)):
            state = "active" if colour == "blue" else "waiting"
            tip = f"line {visit.place.line}: lanes {lanes_text(run)} {state}"
            x, width = row.left + run[0] * row.cell, len(run) * row.cell
            row.canvas.rect(x, y + 1, width, _ROW - 2, colour, tip=tip if run[1:] else "")


def lanes(
    source: Traced,
    *,
    block: BlockName = None,
    warp: int | None = None,
    start: int = 0,
    rows: int = 48,
) -> Picture:
    """Which lanes of a warp run each line, from top to bottom in time.

    Shows `rows` rows from row `start`, for the first traced warp unless told which.
    """
    at_least("start", start, 0)
    at_least("rows", rows, 1)
    trace = trace_of(source)
    steps = of_first_warp(matching(trace, "step", lambda _: True, block, warp))
    found = visits(steps)
    every = _folded(found)
    if not (shown := every[start : start + rows]):
        raise TraceError(f"start is {start}, and the picture has {counted(len(every), 'row')}")
    splits, rejoins = sum(visit.splits for visit in found), _rejoins(found)
    busy = sum(visit.mask.bit_count() for visit in found) / len(found)
    story = {0: "never splits", 1: "splits once", 2: "splits twice"}.get(
        splits, f"splits {splits:,} times"
    )
    canvas = Canvas(
        f"The warp {story}; on average {busy:.3g} of {trace.warp_size} lanes run a line",
        f"{whereabouts(steps[0])}. Time runs downwards.",
    )
    places = [visit.place for visit in shown if isinstance(visit, Visit)]
    quoted = "\n".join(source_text(step.source, step.file, step.line) for step in places)
    texts = iter(lines := [shortened(text, 54) for text in textwrap.dedent(quoted).split("\n")])
    code = MARGIN + text_width(str(max((step.line for step in places), default=0)), 12) + 10
    row = Row(canvas, trace.warp_size, code + 7.3 * max(8, *map(columns, lines)) + 12, 448)
    row.numbers(74, "lane")
    right, top = row.left + row.width, 84
    for number, visit in enumerate(shown):
        if isinstance(visit, Visit):
            y = top + number * _ROW
            canvas.text(code - 10, y + 9, visit.place.line, "dim", anchor="end")
            canvas.text(code, y + 9, next(texts))
            _draw_lanes(row, y, visit)
            canvas.text(right + 22, y + 9, visit.mask.bit_count(), "dim", anchor="end")
            events = ["rejoin"] * (visit.place.index in rejoins) + ["split"] * visit.splits
            if events:
                colour = "orange" if visit.splits else "blue"
                canvas.text(right + 30, y + 9, ", ".join(events), colour, mono=False, bold=True)
    row.dividers(top, top + len(shown) * _ROW)
    for number, sentence in enumerate(shown):
        if isinstance(sentence, str):
            middle, y = row.left + row.width / 2, top + number * _ROW + 9
            canvas.text(middle, y, sentence, "dim", anchor="middle", mono=False)
    canvas.legend([("blue", "runs the line"), ("sand", "waits"), ("paper", "has exited")])
    if len(shown) < len(every):
        canvas.remark(
            f"Rows {start} to {start + len(shown) - 1} of {len(every):,}: "
            "start= and rows= show the others."
        )
    if trace.cut:
        canvas.remark(trace.notice, "orange")
    return canvas.picture()
