"""Which lane a shuffle read."""

from __future__ import annotations

import numpy as np

from simwarp.tracing import Step, TraceError
from simwarp.tracing.step import LaneValues
from simwarp.views.parts import (
    BlockName,
    Row,
    Traced,
    at_least,
    matching,
    of_first_warp,
    quote_step,
    trace_of,
    value_text,
    whereabouts,
)
from simwarp.views.picture import Canvas, Picture, counted

_GAP = 44


def _pattern(sources: dict[int, int], size: int) -> str:
    moved = {lane: source for lane, source in sources.items() if source != lane}
    if len(distinct := set(sources.values())) == 1:
        return f"lane {min(distinct)}"
    if not moved:
        return "itself"
    if len(distances := {source - lane for lane, source in moved.items()}) == 1:
        return f"lane {'+' if min(distances) > 0 else '-'} {abs(min(distances))}"
    if len(flips := {source ^ lane for lane, source in moved.items()}) == 1:
        return f"lane ^ {min(flips)}"
    if len(turns := {distance % size for distance in distances}) == 1:
        return f"(lane + {min(turns)}) % {size}"
    return "other lanes"


def _texts(values: LaneValues, lanes: list[int]) -> dict[int, str]:
    absent = np.ma.getmaskarray(values)
    return {
        lane: "" if absent[lane].any() else ",".join(map(value_text, np.ravel(values.data[lane])))
        for lane in lanes
    }


def _partners(step: Step) -> dict[int, str]:
    """What lanes offer that meet this step's from another path, at a shuffle of their own."""
    wanted, offers = set(step.sources.values()) - set(step.lanes), dict[int, str]()
    if wanted and len(step.inputs) > 2:
        others = step.trace.steps(block=step.block, warp=step.warp, action="shuffle")
        mine = [other.index for other in others if other.mask & step.mask]
        after = max((index for index in mine if index < step.index), default=-1)
        before = min((index for index in mine if index > step.index), default=len(step.trace))
        members = int(step.inputs[2][step.lanes[0]])
        for other in sorted(others, key=lambda other: -abs(other.index - step.index)):
            if after < other.index < before and other.opcode == step.opcode:
                met = [n for n in other.lanes if members >> n & 1 and other.inputs[2][n] == members]
                offers |= _texts(other.inputs[0], [lane for lane in met if lane in wanted])
    return offers


def _draw(row: Row, step: Step, follow: int) -> bool:
    """Returns whether a lane read one that took no part."""
    canvas, sources = row.canvas, step.sources
    offers = _texts(step.inputs[0], step.lanes) | _partners(step)
    lost = {lane for lane, source in sources.items() if source not in offers}
    row.numbers(canvas.bottom + 18, "lane")
    followed = {sources[follow]: "blue"} if follow in sources else {}
    top = row.cells(canvas.bottom + 4, "offers", offers, followed)
    ends = {lane: (row.middle(s), top, row.middle(lane), top + _GAP) for lane, s in sources.items()}
    kept = {lane for lane, source in sources.items() if source == lane}
    canvas.lines([ends[lane] for lane in sorted(kept)], "rule", dashed=True)
    canvas.lines([ends[lane] for lane in ends if lane not in kept | lost], "rule")
    canvas.lines([ends[lane] for lane in sorted(lost)], "orange", dashed=True)
    canvas.lines([ends[lane] for lane in {follow} & ends.keys() - lost], "blue", 2.5)
    fills = {follow: "blue"} | dict.fromkeys(lost, "orange")
    names = {lane: str(source) for lane, source in sources.items()}
    below = row.cells(top + _GAP, "from lane", names, dict.fromkeys(names, "panel") | fills)
    row.cells(below + 1, "gets", _texts(step.outputs[0], step.lanes), fills)
    return bool(lost)


def shuffles(
    source: Traced | Step,
    *,
    line: int | None = None,
    block: BlockName = None,
    warp: int | None = None,
    start: int = 0,
    count: int = 6,
    follow: int = 0,
) -> Picture:
    """Which lane each lane read, in `count` of a warp's shuffles. One lane is followed."""
    for name, value, least in (("start", start, 0), ("count", count, 1), ("follow", follow, 0)):
        at_least(name, value, least)
    if isinstance(source, Step):
        if not source.sources:
            raise TraceError(f"step {source.index} is `{source.opcode}`, and shuffles nothing")
        every = [source]
    else:
        trace = trace_of(source)
        every = of_first_warp(
            matching(
                trace, "shuffle", lambda s: s.action == "shuffle" and s.mask, block, warp, line
            )
        )
    if not (steps := every[start : start + count]):
        raise TraceError(f"start is {start}, and the warp has {counted(len(every), 'shuffle')}")
    size = steps[0].trace.warp_size
    patterns = dict.fromkeys(_pattern(step.sources, size) for step in steps)
    canvas = Canvas(f"Lanes read from {', then '.join(patterns)}", whereabouts(steps[0]))
    lost = []
    for step, previous in zip(steps, [None, *steps]):
        if previous is None or (previous.file, previous.line) != (step.file, step.line):
            quote_step(canvas, canvas.bottom + 18, step)
        lost.append(_draw(Row(canvas, size), step, follow))
    legend = [("blue", f"lane {follow} and its source"), ("mist", "takes part")]
    canvas.legend(legend + [("orange", "reads a lane that takes no part")] * any(lost))
    if len(steps) < len(every):
        canvas.remark(
            f"Shuffles {start} to {start + len(steps) - 1} of {len(every):,}: "
            "start= and count= show the others."
        )
    return canvas.picture()
