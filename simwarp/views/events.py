"""Timelines in the Trace Event format, which https://ui.perfetto.dev opens."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

from simwarp.device.report import STOPPED, Report
from simwarp.diagnostics.errors import KernelError
from simwarp.diagnostics.paths import public_names, without_folders
from simwarp.engine.execution import lanes_of
from simwarp.timing.results import REASONS, Timing
from simwarp.tracing import Trace
from simwarp.tracing.storage import write_file
from simwarp.views.parts import Traced, index_text, lanes_text, trace_of
from simwarp.views.stalls import rows_by_warp, timeline_notice
from simwarp.views.visits import visits_by_warp

Event = dict[str, Any]


def _name(kind: str, name: str, thread: int = 0) -> Event:
    return {
        "ph": "M",
        "name": f"{kind}_name",
        "pid": 1,
        "tid": thread,
        "args": {"name": name},
    }


def _slice(name: str, thread: int, start: float, length: float, **args: Any) -> Event:
    # Perfetto counts whole nanoseconds, and slices must still not overlap once rounded.
    start, end = round(start, 3), round(start + length, 3)
    place = {"pid": 1, "tid": thread, "ts": start, "dur": round(end - start, 3)}
    return {"ph": "X", "name": name, **place, "args": args}


def _steps(trace: Trace) -> Iterator[Event]:
    """A step lasts a microsecond."""
    names = public_names(trace.sources)
    yield _name("process", f"{trace.kernel}, in steps. {trace.notice}".rstrip(". "))
    for thread, ((block, warp), found) in enumerate(zip(trace.warps, visits_by_warp(trace)), 1):
        yield _name("thread", f"block {index_text(block)}, warp {warp}", thread)
        for visit in found:
            place, first, last = visit.place, visit.steps[0].index, visit.steps[-1].index
            lanes = lanes_text(lanes_of(visit.mask))
            name = f"{place.line}: {without_folders(place.source, names).strip()}"
            yield _slice(name, thread, first, last - first + 1, lanes=lanes, file=names[place.file])
            for step in visit.steps:
                yield _slice(step.opcode, thread, step.index, 1, mask=hex(step.mask))


def _cycles(report: Report, timing: Timing) -> Iterator[Event]:
    """In simulated time. Where one cycle issues several instructions, the first stands for all."""
    tick, notices = 1 / report.target.clock_mhz, [STOPPED * report.stopped, timeline_notice(timing)]
    name = f"{report.kernel} on {report.target.name}. {' '.join(filter(None, notices))}"
    lines = {
        (each.file, each.line): {"line": each.line, "source": each.text} for each in timing.lines
    }
    yield _name("process", name.rstrip(". "))
    for thread, (warp, rows) in enumerate(rows_by_warp(report), 1):
        yield _name("thread", warp, thread)
        issued = -1
        for pc, cycle, stall, reason in rows[["pc", "cycle", "stall", "reason"]].tolist():
            if cycle <= issued:
                continue
            if waited := min(stall, cycle - issued - 1):
                wait = f"wait: {REASONS[reason]}"
                yield _slice(wait, thread, (cycle - waited) * tick, waited * tick, cycles=waited)
            issued, (opcode, span) = cycle, timing.instructions[pc]
            place = lines.get((span.file, span.line), {})
            yield _slice(opcode, thread, cycle * tick, tick, cycle=cycle, **place)


def perfetto(source: Traced, path: str | os.PathLike[str]) -> None:
    """Writes a track for each warp: of cycles if the launch was timed, otherwise of steps."""
    trace, report = trace_of(source), source.report if isinstance(source, KernelError) else source
    if isinstance(report, Report) and report.timing:
        events = list(_cycles(report, report.timing))
    else:
        events = list(_steps(trace))
    write_file(path, json.dumps({"traceEvents": events, "displayTimeUnit": "ns"}).encode())
