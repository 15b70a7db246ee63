"""What several pictures share: finding their steps, and rows of lanes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from simwarp.device.report import Report
from simwarp.diagnostics import cells
from simwarp.diagnostics.errors import KernelError
from simwarp.diagnostics.findings import Index3, Site
from simwarp.diagnostics.paths import public_names, without_folders
from simwarp.tracing import Step, Trace, TraceError
from simwarp.tracing.selection import is_whole
from simwarp.views.picture import MARGIN, Canvas, shortened, text_width

Traced = Report | KernelError | Trace
BlockName = int | tuple[int, ...] | None
WIDTH = 896
"""Of a row of lanes: 28 pixels for each of 32, or 14 for each of 64."""
LEFT = MARGIN + 74
_RUNS_COMPARED = 16


def trace_of(source: Traced) -> Trace:
    report = source.report if isinstance(source, KernelError) else source
    trace = report.trace if isinstance(report, Report) else report
    if isinstance(report, Report) and trace is None:
        raise TraceError("this needs a launch with trace=True")
    if not isinstance(trace, Trace):
        raise TraceError(
            f"this needs what simwarp.launch(..., trace=True) returns, not {type(source).__name__}"
        )
    if not len(trace):
        raise TraceError("the trace is empty: the launch stopped before the chosen warps ran")
    return trace


def at_least(name: str, value: Any, least: int) -> None:
    if not is_whole(value) or value < least:
        raise TraceError(f"{name} must be an integer of at least {least}, not {value!r}")


def _nothing(trace: Trace, what: str, **where: object) -> TraceError:
    place = ", ".join(f"{name} {value}" for name, value in where.items() if value is not None)
    hint = trace.notice
    if where.get("block") is not None or where.get("warp") is not None:
        blocks = list(dict.fromkeys(index_text(block) for block, _ in trace.warps))
        warps = sorted({warp for _, warp in trace.warps})
        hint = f"It holds warps {warps} of block {shortened(', '.join(blocks), 60)}. {hint}"
    return TraceError(f"the trace has no {what}{place and ' for '}{place}. {hint}".rstrip(". "))


def matching(
    trace: Trace,
    what: str,
    wanted: Callable[[Step], object],
    block: BlockName,
    warp: int | None,
    line: int | None = None,
) -> list[Step]:
    steps = [step for step in trace.steps(block=block, warp=warp, line=line) if wanted(step)]
    if not steps:
        raise _nothing(trace, what, block=block, warp=warp, line=line)
    return steps


def of_first_warp(steps: list[Step]) -> list[Step]:
    first = min((step.block[::-1], step.warp) for step in steps)
    return [step for step in steps if (step.block[::-1], step.warp) == first]


def accesses_to(
    space: str,
    actions: tuple[str, ...],
    source: Traced | Step,
    block: BlockName,
    warp: int | None,
    line: int | None,
) -> list[Step]:
    """The step that is given, or the first few runs of each instruction that reaches the space."""
    runs = Counter[int]()

    def wanted(step: Step) -> bool:
        if step.action not in actions or not step.mask or runs[step.pc] == _RUNS_COMPARED:
            return False
        runs[step.pc] += 1
        is_bulk = ".bulk" in step.opcode  # the lanes play no part in it
        return not is_bulk and any(access.space == space for access in step.accesses)

    what = f"{space}-memory {' or '.join(actions[:2])}"
    if not isinstance(source, Step):
        return matching(trace_of(source), what, wanted, block, warp, line)
    if not wanted(source):
        raise TraceError(f"step {source.index} is `{source.opcode}`, not a {what}")
    return [source]


def index_text(index: Index3) -> str:
    return str(index[0]) if index[1:] == (0, 0) else str(index if index[2] else index[:2])


def shape_text(sizes: Index3) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(map(str, sizes))


def who(site: Site) -> str:
    if site.block is None or site.thread is None:
        return site.who
    return f"block {index_text(site.block)}, thread {index_text(site.thread)}"


def whereabouts(step: Step) -> str:
    trace = step.trace
    return f"{trace.kernel} on {trace.target}, block {index_text(step.block)}, warp {step.warp}"


def source_text(text: str, file: str, line: int) -> str:
    return without_folders(text, {}).expandtabs(4) or cells.place(public_names([file])[file], line)


def quote(canvas: Canvas, y: float, line: int, text: str) -> None:
    canvas.text(MARGIN, y, f"line {line}", "dim", mono=False)
    canvas.text(LEFT, y, shortened(text.strip(), 110))


def quote_step(canvas: Canvas, y: float, step: Step) -> None:
    quote(canvas, y, step.line, source_text(step.source, step.file, step.line))


def value_text(value: Any) -> str:
    if isinstance(value, np.integer | np.bool_):
        return str(int(value)) if abs(int(value)) < 10**9 else f"{float(value):.3g}"
    number = float(value)
    whole = number.is_integer() and abs(number) < 1e6
    return str(int(number)) if whole else f"{number:.3g}"


def runs_of(numbers: Iterable[int]) -> Iterator[range]:
    """Of consecutive numbers, from sorted ones."""
    run = range(0)
    for number in numbers:
        if run and number != run.stop:
            yield run
            run = range(0)
        run = range(run.start if run else number, number + 1)
    if run:
        yield run


def lanes_text(lanes: Iterable[int]) -> str:
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else f"{run[0]}" for run in runs_of(lanes))


@attrs.frozen
class Row:
    """Equal cells side by side, such as one for each lane."""

    canvas: Canvas
    count: int
    left: float = LEFT
    width: float = WIDTH

    @property
    def cell(self) -> float:
        return self.width / self.count

    def middle(self, place: float) -> float:
        return self.left + (place + 0.5) * self.cell

    def label(self, y: float, text: str) -> None:
        self.canvas.text(self.left - 8, y, text, "dim", anchor="end", mono=False)

    def numbers(self, y: float, label: str) -> None:
        """Numbers the cells: each one, if there is room."""
        self.label(y, label)
        every = 1 if self.cell >= 20 else 2 if self.cell >= 12 else 4
        for place in range(0, self.count, every):
            self.canvas.text(self.middle(place), y, place, "dim", size=10, anchor="middle")

    def dividers(self, top: float, bottom: float) -> None:
        edges = [self.left + place * self.cell for place in range(1, self.count)]
        self.canvas.lines([(x, top, x, bottom) for x in edges], "paper")

    def height_for(self, texts: Iterable[str]) -> float:
        """Text that is too wide for a cell stands upright, in a taller one."""
        longest = max((text_width(text, 1) for text in texts), default=0)
        return 20 if 9 * longest <= self.cell - 2 else max(21, 10 * longest + 8)

    def cells(
        self,
        y: float,
        label: str,
        texts: Mapping[int, str],
        fills: Mapping[int, str] | None = None,
        height: float = 0,
    ) -> float:
        """Draws those that have a text, and returns the row's lower edge."""
        canvas, height = self.canvas, height or self.height_for(texts.values())
        longest = max((text_width(text, 1) for text in texts.values()), default=0)
        size = 11 if 11 * longest <= self.cell - 3 else 9 if height == 20 else 10
        colours = {place: (fills or {}).get(place, "mist") for place in sorted(texts)}
        self.label(y + height / 2, label)
        canvas.rect(self.left, y, self.width, height, "panel")
        for fill in dict.fromkeys(colours.values()):
            for run in runs_of(place for place in colours if colours[place] == fill):
                canvas.rect(self.left + run[0] * self.cell, y, len(run) * self.cell, height, fill)
        self.dividers(y, y + height)
        for place, fill in colours.items():
            colour = "paper" if fill in ("blue", "orange") else "ink"
            canvas.text(
                self.middle(place),
                y + height / 2,
                texts[place],
                colour,
                size=size,
                anchor="middle",
                upright=height > 20,
            )
        return y + height
