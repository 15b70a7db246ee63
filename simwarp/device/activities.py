"""A whole program's launches and copies, in their streams. They are kept only if asked for."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial
from typing import Literal

import attrs

from simwarp.device.mailbox import VARIABLE, Mailbox
from simwarp.device.report import Report
from simwarp.device.streams import Moment, Work
from simwarp.diagnostics.findings import Finding, Site
from simwarp.diagnostics.source import Span
from simwarp.diagnostics.tally import Tally
from simwarp.engine.allocation import Residence

MOST_LISTED = 2000
"""Activities on a page. After those, it lists the first with each finding, and the last launch."""
TRACED_STEPS, MOST_TRACES = 200_000, 100
"""Of launches without a new finding. A kernel's first launch is kept up to twice these."""
_MOST_FAILING_TRACES = 10
_LIBRARIES = ("simwarp.", "torch.", "triton.", "contextlib")
_MEMORIES = {
    Residence.DEVICE: "device",
    Residence.MANAGED: "managed",
    Residence.PINNED: "pinned host",
    Residence.HOST: "host",
}


@attrs.frozen(kw_only=True, repr=False)
class Activity:
    kind: Literal["launch", "copy", "operation"]
    """An operation is any other work in a stream, such as a memset or a call of cuBLAS."""
    name: str
    stream: str
    span: Span
    """The line of the host that issued it."""
    source: str
    size: int = 0
    """The bytes of a copy."""
    direction: str = ""
    """Of a copy, such as "host to device"."""
    report: Report | None = None
    findings: tuple[Finding, ...] = ()
    process: int
    device: int
    """Tells the devices of a process apart."""
    serial: int
    """Counts the activities of its process."""
    issued: int
    """The host's clock, in nanoseconds."""
    chain: int
    number: int
    end: Moment
    """These three are those of its `Work`."""

    def follows(self, other: Activity) -> bool:
        """Whether CUDA promises that the other has ended before this starts."""
        if (self.process, self.device) != (other.process, other.device):
            return False
        return other.number < self.number and other.number <= self.end.last_in(other.chain)

    def __repr__(self) -> str:
        return f"<Activity: {self.kind} {self.name} in {self.stream}>"


class _Log:
    """Of one process. It decides which traces are kept, so that a loop fills no disk."""

    def __init__(self, mailbox: Mailbox, most: int) -> None:
        self._mailbox, self._most, self._lock = mailbox, most, threading.Lock()
        self._tally, self._launches = Tally(), Counter[Hashable]()
        self._count = self._steps = self._traces = self._failing_traces = 0

    def _has_room(self, report: Report, has_new_finding: bool) -> bool:
        if has_new_finding and self._failing_traces < _MOST_FAILING_TRACES:
            self._failing_traces += 1
            return True
        self._launches[report.kernel] += 1
        share = 2 if self._launches[report.kernel] == 1 else 1
        if self._steps >= share * TRACED_STEPS or self._traces >= share * MOST_TRACES:
            return False
        self._steps, self._traces = self._steps + len(report.trace), self._traces + 1
        return True

    def add(self, make: Callable[[int], Activity]) -> None:
        with self._lock:
            activity, self._count = make(self._count), self._count + 1
            has_new_finding, report = bool(self._tally.add(activity.findings)), activity.report
            is_listed = has_new_finding or activity.serial < self._most
            is_traced = report and report.trace is not None
            if report and is_traced and not (is_listed and self._has_room(report, has_new_finding)):
                self._mailbox.post_activity(activity, replaces="launch")
                activity = attrs.evolve(activity, report=report._brief())
            if is_listed:
                self._mailbox.post_activity(activity)
            else:
                self._mailbox.post_activity(activity, replaces="activity")


@lru_cache(maxsize=1)
def _log_of(folder: str, _process: int) -> _Log | None:
    mailbox = Mailbox(folder)
    most = mailbox.activities_wanted()
    return _Log(mailbox, most) if most else None


def _log() -> _Log | None:
    folder = os.environ.get(VARIABLE)
    return _log_of(folder, os.getpid()) if folder else None


def are_kept() -> bool:
    return _log() is not None


def keep(most: int = sys.maxsize) -> Callable[[], tuple[Activity, ...]]:
    """Within `including_child_processes`, from now on: so many of this process and of each child.
    Gives the function that collects them, in the order of issue."""
    mailbox = Mailbox(os.environ[VARIABLE])
    mailbox.ask_for_activities(most)
    _log_of.cache_clear()
    return partial(_collect, mailbox)


def _collect(mailbox: Mailbox) -> tuple[Activity, ...]:
    posted: list[Activity] = mailbox.activities()
    posted.sort(key=lambda each: each.report is not None and each.report.trace is not None)
    fullest = {(each.process, each.serial): each for each in posted}
    return tuple(sorted(fullest.values(), key=lambda each: (each.issued, each.serial)))


def _users_line() -> Span:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        frame = frame.f_back
    return Span(frame.f_code.co_filename, frame.f_lineno)


def note(
    work: Work,
    name: str,
    findings: Sequence[Finding],
    site: Callable[[], Site] | None = None,
    *,
    report: Report | None = None,
    size: int = 0,
    between: tuple[Residence, Residence] | None = None,
) -> None:
    """A launch has its `report`, and a copy the memories that it is `between`. Without a `site`,
    the program is in Python."""
    if (log := _log()) is None:
        return
    span = site().span if site else _users_line()
    log.add(
        lambda serial: Activity(
            kind="launch" if report else "copy" if between else "operation",
            name=name,
            stream=str(work.stream),
            span=span,
            source=span.text.strip(),
            size=size,
            direction=" to ".join(_MEMORIES[side] for side in between or ()),
            report=report,
            findings=tuple(findings),
            process=os.getpid(),
            device=id(work.stream.timeline),
            serial=serial,
            issued=time.time_ns(),
            chain=work.chain,
            number=work.number,
            end=work.end,
        )
    )
