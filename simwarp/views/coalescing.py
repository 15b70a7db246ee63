"""Lanes to the sectors of global memory."""

from __future__ import annotations

from collections import defaultdict

from simwarp.tracing import Access, Step
from simwarp.views.parts import (
    LEFT,
    WIDTH,
    BlockName,
    Row,
    Traced,
    accesses_to,
    quote_step,
    runs_of,
    whereabouts,
)
from simwarp.views.picture import Canvas, Picture, counted, shortened, text_width


def _global(step: Step) -> list[Access]:
    return [access for access in step.accesses if access.space == "global"]


def sectors_of(step: Step) -> dict[int, list[int]]:
    """For each sector that is touched, in order, the bytes of it that lanes use."""
    used = defaultdict(list)
    for byte in sorted({a.address + n for a in _global(step) for n in range(a.size)}):
        sector, place = divmod(byte, step.trace.sector_bytes)
        used[sector].append(place)
    return dict(used)


def _waste(step: Step) -> int:
    return sum(step.trace.sector_bytes - len(used) for used in sectors_of(step).values())


def sectors(
    source: Traced | Step,
    *,
    line: int | None = None,
    block: BlockName = None,
    warp: int | None = None,
) -> Picture:
    """The sectors that one global access moves: the most wasteful found, or a given step."""
    steps = accesses_to("global", ("load", "store", "atomic", "copy"), source, block, warp, line)
    step = max(steps, key=_waste)
    used, accesses, size = sectors_of(step), _global(step), step.trace.sector_bytes
    useful, moved = sum(map(len, used.values())), size * len(used)
    canvas = Canvas(
        f"The {step.action} touches {counted(len(used), 'sector')} and uses {useful:,} of "
        f"{moved:,} bytes ({useful / moved:.0%})",
        f"{whereabouts(step)}, {counted(accesses[0].size, 'byte')} a lane, "
        f"from {accesses[0].element}",
    )
    quote_step(canvas, 76, step)
    lanes = Row(canvas, step.trace.warp_size)
    lanes.numbers(98, "lane")
    indexes = {a.lane: a.element.rpartition("[")[2][:-1].replace(" ", "") for a in accesses}
    top = lanes.cells(108, "index", indexes) + 64

    # Neighbouring sectors touch; a gap of a quarter sector stands for any that are skipped.
    runs = list(runs_of(used))
    width = min(WIDTH / (len(used) + (len(runs) - 1) / 4), WIDTH / 4)
    x = LEFT + (WIDTH - width * (len(used) + (len(runs) - 1) / 4)) / 2
    lefts: dict[int, float] = {}
    for run in runs:
        lefts |= {sector: x + n * width for n, sector in enumerate(run)}
        x += (len(run) + 0.25) * width
    ends = [
        (lanes.middle(a.lane), top - 64, lefts[sector] + (place + a.size / 2) / size * width, top)
        for a in accesses
        for sector, place in [divmod(a.address, size)]
    ]
    canvas.lines(ends, "rule")
    lanes.label(top + 15, "sectors")
    lanes.label(top + 42, "offset")
    labelled = 0.0
    for sector, left in lefts.items():
        byte, tip = (width - 3) / size, f"{len(used[sector])} of {size} bytes used"
        canvas.rect(left + 1.5, top, width - 3, 30, "sand", stroke="rule", tip=tip)
        for run in runs_of(used[sector]):
            canvas.rect(left + 1.5 + run[0] * byte, top, max(len(run) * byte, 2), 30, "blue")
        if left >= labelled:
            first = next(
                a for a in accesses if a.address + a.size > sector * size > a.address - size
            )
            text = f"{first.offset + sector * size - first.address:,}"
            if left + text_width(text, 10) <= LEFT + WIDTH:
                canvas.lines([(left, top + 30, left, top + 47)], "dim")
                canvas.text(left + 3, top + 42, text, "dim", size=10)
                labelled = left + text_width(text, 10) + 12
    canvas.legend([("blue", "bytes that a lane asked for"), ("sand", "bytes moved for nothing")])
    names = shortened(" and ".join(dict.fromkeys(access.array for access in accesses)), 40)
    gaps = " A gap stands for sectors that are not touched." * (len(runs) > 1)
    canvas.remark(
        f"Memory moves in whole sectors of {size} bytes. Offsets count bytes of {names}.{gaps}"
    )
    return canvas.picture()
