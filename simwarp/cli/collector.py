"""Hears of every launch of a run, shows its findings, and decides how the run ends."""

from __future__ import annotations

import enum
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from simwarp.api.program import Program
from simwarp.cli.job import Job
from simwarp.cli.outputs import Outputs
from simwarp.cli.status import Status
from simwarp.device import activities
from simwarp.device.launch_table import LaunchTable
from simwarp.device.report import Report
from simwarp.diagnostics.errors import KernelError
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.tally import Tally


class Shows(enum.Enum):
    FINDINGS = enum.auto()
    EACH_REPORT = enum.auto()
    TABLE = enum.auto()
    """Of the timed launches, at the end, with the report of the longest."""


class Collector:
    def __init__(self, outputs: Outputs, shows: Shows, job: Job | None) -> None:
        """Without a job, as in one run of `simwarp port`, the status stays the program's own."""
        self._job = job
        self._outputs, self._shows, self._table = outputs, shows, LaunchTable()
        self._stderr = sys.stderr  # a script may redirect it
        self._lock = threading.RLock()
        self._tally = Tally()
        self._shown: Report | KernelError | None = None
        """The first traced launch with findings, else the last."""
        self._activities: tuple[activities.Activity, ...] = ()

    @contextmanager
    def keeping_activities(self) -> Iterator[None]:
        """If a page is to list them. For use within `including_child_processes`."""
        collect = activities.keep(activities.MOST_LISTED) if self._outputs.show_a_program else tuple
        try:
            yield
        finally:
            self._activities = collect()

    def say(self, text: object) -> None:
        with suppress(OSError, ValueError):  # with the stream closed, the status still tells
            print(text, file=self._stderr, flush=True)

    def observe(self, report: Report | None, findings: Sequence[Finding]) -> None:
        with self._lock:
            traced = self._outputs.show_a_trace and report and report.trace is not None
            if traced and not isinstance(self._shown, KernelError):
                self._shown = KernelError(findings, report) if findings else report
            self._add(findings)
            if report and self._shows is Shows.EACH_REPORT:
                self.say(report)
            if report:
                self._table.add(report)
            if report and self._job:
                self._job.measured.add(report)

    def failed(self, error: BaseException) -> None:
        if self._job:
            self._job.failed(error)

    def raised(self, error: KernelError) -> None:
        """It may come from a launch that nobody observed, as on another machine."""
        with self._lock:
            self._add([each for each in error.findings if not self._tally.launches_with(each)])

    def _add(self, findings: Sequence[Finding]) -> None:
        if new := self._tally.add(findings):
            self._outputs.write_so_far(list(self._tally))
            for number, finding in enumerate(new, len(self._tally) - len(new)):
                self.say("\n" * bool(number) + str(finding))

    def finish(self, status: int) -> int:
        """Takes the program's own status, writes the outputs, and gives the command's status."""
        with self._lock:
            findings = list(self._tally)
            if self._table.longest and self._shows is Shows.TABLE:
                self.say(f"{self._table}\n\nThe longest launch:\n{self._table.longest}")
            for finding in findings:
                if (launches := self._tally.launches_with(finding)) > 1:
                    place = f" at {finding.sites[0].span}" if finding.sites else ""
                    times = f"{finding.count} times, in {launches} launches"
                    self.say(f"simwarp: {finding.kind}{place}: {times}")
            # An empty list says that all is well, which a run that failed has not shown.
            is_known = bool(findings) or status == Status.SUCCESS
            name, listed = self._outputs.program_name or "", self._activities
            program = Program(name, status, findings=tuple(findings), activities=listed)
            if self._outputs.show_a_trace and self._shown is None and is_known:
                only = ", apart from the page of the copies" * bool(listed)
                self.say(f"simwarp: no launch was traced, so no trace is written{only}")
            longest = self._table.longest
            if self._outputs.save_a_report and longest is None and is_known:
                self.say("simwarp: no launch was timed, so no report is written")
            failures = self._outputs.write(
                findings if is_known else None, self._shown, longest, program if listed else None
            )
        for failure in failures:
            self.say(f"simwarp: {failure}")
        if findings and self._job and status != Status.INTERRUPTED:
            status = Status.FINDINGS
        if self._job:
            status = self._job.finish(findings, status, self.say)
        return status or (Status.BAD_INPUT if failures else Status.SUCCESS)
