"""Races between streams, and between the device and the host.

Work runs when it is issued, and is judged by the `Timeline`'s order. Hold `Device.running` from
the issue of a copy until it has been judged. Until some work is left unfinished, nothing is kept
and the rest of this machinery is not loaded.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import attrs

from simwarp.device.streams import Moment, Stream, Timeline, Work
from simwarp.diagnostics.errors import KernelError
from simwarp.diagnostics.findings import Finding, Site
from simwarp.diagnostics.source import Span
from simwarp.engine.allocation import Allocation
from simwarp.engine.execution import Execution
from simwarp.native.locks import ProcessLock

if TYPE_CHECKING:
    from simwarp.device.footprint import Footprint
    from simwarp.device.host_changes import HostChanges
    from simwarp.device.ledger import Ledger

FREES, ALLOCATES = "frees", "allocates"
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep, contextmanager.__code__.co_filename


@attrs.frozen
class Extent:
    """Bytes of an allocation: `slices` of `rows` of `width`. No pitch is negative."""

    allocation: Allocation
    offset: int
    width: int
    rows: int = 1
    pitch: int = 0
    slices: int = 1
    slice_pitch: int = 0

    @property
    def end(self) -> int:
        last = (self.slices - 1) * self.slice_pitch + (self.rows - 1) * self.pitch
        return self.offset + last + self.width


def _host_site(file: str, line: int) -> Site:
    return Site.on_host(Span(file, line))


def python_caller() -> Callable[[], Site]:
    """The line of the program that has called into simwarp."""
    frame = sys._getframe(1)
    while frame.f_code.co_filename.startswith(_OURS) and frame.f_back:
        frame = frame.f_back
    return partial(_host_site, frame.f_code.co_filename, frame.f_lineno)


def _options() -> Any:
    from simwarp.device.options import current_options

    return current_options()


def raise_any(findings: Sequence[Finding]) -> None:
    """For findings outside a launch, in a Python program."""
    if findings:
        from simwarp.device.options import record

        record(None, findings)
        raise KernelError(findings, None)


class Hazards:
    """Each method gives the findings that the current options do not allow, and records none."""

    def __init__(self, timeline: Timeline, running: ProcessLock) -> None:
        self.timeline, self.running = timeline, running
        self.host_changes: HostChanges | None = None
        self.is_empty = True

    @cached_property
    def ledger(self) -> Ledger:
        from simwarp.device.ledger import Ledger

        self.is_empty = False
        return Ledger(self.timeline)

    def has_nothing_to_judge(self, work: Work) -> bool:
        return self.is_empty or not work.end.latest

    def copy(
        self,
        work: Work,
        reads: Sequence[Extent],
        writes: Sequence[Extent],
        site: Callable[[], Site],
        awaited: bool = False,
        verb: str = "",
    ) -> list[Finding]:
        """For a copy, a memset or a library's call. If the host is about to wait for it, so that
        it is `awaited`, it need not be remembered."""
        if (awaited and self.has_nothing_to_judge(work)) or not (options := _options()).check:
            return []
        with self.running:
            return self.ledger.copy(work, reads, writes, site, awaited, verb, options.allow)

    def free(
        self, after: Moment, allocation: Allocation, site: Callable[[], Site]
    ) -> list[Finding]:
        """Work on the allocation that `after` does not cover. Then it is forgotten."""
        if self.is_empty:
            return []
        with self.running:
            whole = Extent(allocation, 0, allocation.size)
            found = self._by_host(after, whole, True, FREES, site)
            self.ledger.forget(allocation)
            return found

    def host_access(self, extent: Extent, writes: bool, site: Callable[[], Site]) -> list[Finding]:
        """By the host, now: against work that it has not waited for."""
        if self.is_empty:
            return []
        with self.running:
            verb = "writes" if writes else "reads"
            return self._by_host(self.timeline.waited, extent, writes, verb, site)

    def _by_host(
        self, after: Moment, extent: Extent, writes: bool, verb: str, site: Callable[[], Site]
    ) -> list[Finding]:
        options = _options()
        if not options.check:
            return []
        return self.ledger.by_host(after, [extent], writes, verb, site, options.allow)

    def unfinished_changes(self) -> dict[Allocation, list[tuple[int, int, bool]]]:
        """Of managed and pinned memory, the pages in which a host access may race now, for each
        allocation in which work or a wait has changed that since the last call.

        Each run of them is the offsets of its start and end, and whether unfinished work writes
        there. The runs do not overlap.
        """
        if self.is_empty:
            return {}
        with self.running:
            return self.ledger.unfinished_changes() if self.ledger.host_visible else {}

    def wait(self, moment: Moment) -> list[Finding]:
        """The host waits. Gives what it had changed too soon, where that is compared."""
        found = self.host_changes.at_wait(moment) if self.host_changes else []
        self.timeline.host_may_know(moment)
        return found

    def compare_at_waits(self, allocation: Allocation) -> None:
        """For memory in which the host's accesses cannot be trapped: what it changes is seen."""
        from simwarp.device.host_changes import HostChanges

        with self.running:
            self.host_changes = self.host_changes or HostChanges(self)
            self.host_changes.add(allocation)

    def overlook_host(self) -> None:
        """Something that is not watched may write memory, which must not be taken for the host."""
        if self.host_changes:
            self.host_changes.overlook()


@attrs.define(eq=False)
class Issue:
    """A launch's place in its stream."""

    hazards: Hazards
    stream: Stream
    name: str
    site: Callable[[], Site] | None
    awaited: bool
    work: Work | None = None
    footprint: Footprint | None = None
    changed: list[Finding] = attrs.Factory(list)
    """What the host had changed too soon. Only the first run sees it, even if that is undone."""

    def watch(self, execution: Execution, allow: Any) -> Footprint | None:
        """For a checked run, which holds the device. None if nothing can race with it."""
        hazards = self.hazards
        self.work = self.work or hazards.timeline.issue(self.stream)
        if self.awaited and hazards.has_nothing_to_judge(self.work) and not hazards.host_changes:
            return None
        self.footprint = hazards.ledger.watch(self, execution, allow)
        return self.footprint

    def end(self, microseconds: float) -> list[Finding]:
        """Gives what the host changed too soon, if that shows now."""
        if microseconds or not self.work:
            self.work = self.hazards.timeline.issue(self.stream, microseconds)
        if self.footprint:
            self.footprint.end()
        return self.changed + (self.hazards.wait(self.stream.tail) if self.awaited else [])
