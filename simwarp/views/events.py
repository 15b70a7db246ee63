"""Timelines in the Trace Event format, which https://ui.perfetto.dev opens."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

from simwarp.engine.execution import lanes_of
from simwarp.tracing import Trace
from simwarp.tracing.storage import write_file
from simwarp.views.parts import Traced, index_text, lanes_text, trace_of
from simwarp.views.visits import visits_by_warp

Event = dict[str, Any]


def _name(kind: str, name: str, process: int, thread: int = 0) -> Event:
    return {
        "ph": "M",
        "name": f"{kind}_name",
        "pid": process,
        "tid": thread,
        "args": {"name": name},
    }


def _slice(name: str, process: int, thread: int, start: float, length: float, **args: Any) -> Event:
    place = {"pid": process, "tid": thread, "ts": start, "dur": length}
    return {"ph": "X", "name": name, **place, "args": args}


def _steps(trace: Trace) -> Iterator[Event]:
    """A step lasts a microsecond."""
    yield _name("process", f"{trace.kernel}, in steps. {trace.notice}".rstrip(". "), 1)
    for thread, ((block, warp), found) in enumerate(zip(trace.warps, visits_by_warp(trace)), 1):
        yield _name("thread", f"block {index_text(block)}, warp {warp}", 1, thread)
        for visit in found:
            place, first, last = visit.place, visit.steps[0].index, visit.steps[-1].index
            lanes = lanes_text(lanes_of(visit.mask))
            name = f"{place.line}: {place.source.strip()}"
            yield _slice(name, 1, thread, first, last - first + 1, lanes=lanes, file=place.file)
            for step in visit.steps:
                yield _slice(step.opcode, 1, thread, step.index, 1, mask=hex(step.mask))


def perfetto(source: Traced, path: str | os.PathLike[str]) -> None:
    """Writes a track for each warp."""
    events = list(_steps(trace_of(source)))
    write_file(path, json.dumps({"traceEvents": events, "displayTimeUnit": "ns"}).encode())
