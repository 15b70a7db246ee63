"""A race's two accesses."""

from __future__ import annotations

import bisect
from collections import defaultdict

import attrs

from simwarp.diagnostics.errors import KernelError
from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.diagnostics.paths import without_folders
from simwarp.tracing import Access, Step, Trace, TraceError
from simwarp.tracing.selection import block_number
from simwarp.views.parts import LEFT, WIDTH, Row, at_least, quote, source_text, who
from simwarp.views.picture import MARGIN, Canvas, Picture, counted, shortened, text_width

_GAP = 48
_CELLS = 32


@attrs.frozen
class Side:
    step: Step
    access: Access


def site_steps(trace: Trace, site: Site) -> tuple[list[Step], int]:
    """The steps at which a site's thread runs its line, and the thread's lane."""
    if site.thread is None or block_number(site.block, trace.grid) is None:
        return [], 0
    (x, y, z), (width, height, _) = site.thread, trace.block
    warp, lane = divmod(x + width * (y + height * z), trace.warp_size)
    steps = trace.steps(block=site.block, warp=warp, line=site.line)
    return [step for step in steps if step.file == site.file and step.mask >> lane & 1], lane


def _sides(trace: Trace, site: Site) -> list[Side]:
    steps, lane = site_steps(trace, site)
    sides = [Side(step, a) for step in steps for a in step.accesses if a.lane == lane]
    reads = site.action.startswith("read")
    return [side for side in sides if side.access.writes != reads] or sides


def racing_steps(trace: Trace, finding: Finding) -> tuple[Side, Side] | None:
    """Two accesses of the finding's threads that overlap, with the fewest barriers between."""
    one, other = finding.sites[0], finding.sites[-1]
    by_byte = defaultdict(list)
    for side in _sides(trace, other):
        for byte in range(side.access.size):
            by_byte[side.access.space, side.access.address + byte].append(side)
    barriers = defaultdict(list)
    for step in trace.steps(action="barrier"):
        barriers[step.block, step.warp].append(step.index)

    def phase(side: Side) -> int:
        return bisect.bisect(barriers[side.step.block, side.step.warp], side.step.index)

    pairs = [
        (first, second)
        for first in _sides(trace, one)
        for byte in range(first.access.size)
        for second in by_byte.get((first.access.space, first.access.address + byte), [])[:64]
        if first.access.writes or second.access.writes
    ]
    return min(
        pairs,
        key=lambda p: (abs(phase(p[0]) - phase(p[1])), p[0].access.element not in one.action),
        default=None,
    )


def _heading(canvas: Canvas, site: Site, side: Side | None) -> None:
    actor = who(site).capitalize()
    if side:
        actor += f" (warp {side.step.warp}, lane {side.access.lane})"
    canvas.text(
        MARGIN,
        canvas.bottom + 18,
        shortened(f"{actor} {site.action}", 120),
        size=13,
        mono=False,
        bold=True,
    )
    text = side.step.source if side else site.span.text
    quote(canvas, canvas.bottom + 14, site.line, source_text(text, site.file, site.line))


def _draw_lanes(
    canvas: Canvas, side: Side, memory: Row, first: int, item: int, top: float, y: float
) -> None:
    """The warp's row at `top`, and lines from it to the edge of the memory at `y`."""
    row, mine = Row(canvas, side.step.trace.warp_size), side.access
    names = {lane: str(lane) for lane in side.step.lanes}
    row.cells(top, f"warp {side.step.warp}", names, {mine.lane: "orange"}, 20)
    edge = top + 20 if top < y else top
    ends = {
        a.lane: (row.middle(a.lane), edge, memory.middle(place), y)
        for a in side.step.accesses
        if a.array == mine.array and 0 <= (place := a.offset // item - first) < memory.count
    }
    canvas.lines([end for lane, end in ends.items() if lane != mine.lane], "rule")
    canvas.lines([end for lane, end in ends.items() if lane == mine.lane], "orange", 3)


def _draw_traced(canvas: Canvas, trace: Trace, sides: tuple[Side, Side]) -> None:
    access = max((side.access for side in sides), key=lambda access: access.offset)
    array = next(a for a in trace.arrays if (a.name, a.space) == (access.array, access.space))
    item = array.item_size
    clash, length = access.offset // item, -(-array.size // item)
    count = min(_CELLS, length)
    first = max(0, min(clash - count // 2, length - count))
    width = count * WIDTH / _CELLS
    memory = Row(canvas, count, LEFT + (WIDTH - width) / 2, width)
    top = canvas.bottom + 10
    _draw_lanes(canvas, sides[0], memory, first, item, top, top + 20 + _GAP)
    fills = dict.fromkeys(range(count), "panel") | {clash - first: "orange"}
    names = {place: str(first + place) for place in range(count)}
    below = memory.cells(top + 20 + _GAP, shortened(array.name, 11), names, fills)
    _draw_lanes(canvas, sides[1], memory, first, item, below + _GAP, below)


def _draw_untraced(canvas: Canvas) -> None:
    x, top, text = LEFT + 120, canvas.bottom + 8, "the same bytes, with nothing to order them"
    width = text_width(text, 12, mono=False) + 20
    arrows = [(x, top, x, top + 26), (x, top + 52, x, top + 78)]
    arrows += [(x + d, top + 19, x, top + 26) for d in (-5, 5)]
    arrows += [(x + d, top + 59, x, top + 52) for d in (-5, 5)]
    canvas.lines(arrows, "orange", 2.5)
    canvas.rect(x - 120, top + 28, width, 22, "orange")
    canvas.text(x - 120 + width / 2, top + 39, text, "paper", anchor="middle", mono=False)
    canvas.bottom = top + 74


def race(source: KernelError | Finding, *, index: int = 0) -> Picture:
    """The two accesses of an error's first race, or of its race number `index`.

    If the launch traced both threads, it shows their warps and the memory around.
    """
    at_least("index", index, 0)
    if not isinstance(source, KernelError | Finding):
        raise TraceError(f"this needs a KernelError or a Finding, not {type(source).__name__}")
    findings = source.findings if isinstance(source, KernelError) else (source,)
    found = [finding for finding in findings if finding.kind is Kind.RACE and finding.sites]
    if index >= len(found):
        raise TraceError(
            f"there is no race {index}: the findings hold {counted(len(found), 'race')}"
        )
    finding = found[index]
    trace = source.report and source.report.trace if isinstance(source, KernelError) else None
    sides = racing_steps(trace, finding) if trace else None
    times = f"It happened {counted(finding.count, 'time')} between these lines."
    canvas = Canvas("A race: nothing decides which of these two comes first", times)
    _heading(canvas, finding.sites[0], sides[0] if sides else None)
    if trace and sides:
        _draw_traced(canvas, trace, sides)
    else:
        _draw_untraced(canvas)
    _heading(canvas, finding.sites[-1], sides[1] if sides else None)
    canvas.bottom += 6
    message = without_folders(finding.message, {})
    canvas.remark(message[:1].upper() + message[1:] + ".")
    if finding.help:
        canvas.remark(f"The usual cure: {finding.help}.", "ink")
    return canvas.picture()
