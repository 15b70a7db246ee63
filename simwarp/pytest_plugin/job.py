"""What a run of pytest gives a CI job: SARIF, annotations, and the verdict of a baseline.

What a test yields travels with its report as JSON, so it reaches the controller of xdist.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from typing import Any

import pytest

from simwarp.checks.formats import to_sarif
from simwarp.ci import gathering
from simwarp.ci.annotations import Annotation, commands, of_error, of_finding
from simwarp.ci.baseline import Measured, chosen_baseline
from simwarp.ci.gathering import JSON
from simwarp.cli.files import Files
from simwarp.cli.outputs import SIGNATURES
from simwarp.device.report import Report
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.paths import path_within, repository_root
from simwarp.diagnostics.source import Span
from simwarp.diagnostics.tally import Tally

_FINDINGS, _MARKS, _CYCLES = "simwarp_findings", "simwarp_annotations", "simwarp_cycles"


def attach_findings(report: pytest.TestReport, findings: Sequence[Finding]) -> None:
    vars(report)[_FINDINGS] = JSON.dumps(findings)


class Job:
    def __init__(self, config: pytest.Config, given: Any) -> None:
        self._config, self._root = config, repository_root()
        self._findings, self._measured = Tally(), Measured()
        self._annotations: list[Annotation] = []
        self._notes: list[str] = []
        self._launched: set[str] = set()
        self._is_in_a_test = self._test_has_failed = False
        # A test that starts simwarp itself may well expect a finding.
        self._gathering = os.environ.pop(gathering.VARIABLE, "")
        if self._gathering:
            config.add_cleanup(lambda: os.environ.update({gathering.VARIABLE: self._gathering}))
        is_read = given.simwarp_baseline and not given.simwarp_update_baseline
        self._files = Files([given.simwarp_baseline] if is_read else [])
        self._baseline = chosen_baseline(given, self._files.claim, "--simwarp-")
        self._sarif = given.simwarp_sarif and self._files.claim(
            "--simwarp-sarif", given.simwarp_sarif, SIGNATURES["sarif"]
        )
        self._files.remove_stale()

    @property
    def needs_timing(self) -> bool:
        return self._baseline is not None

    def observe(self, report: Report) -> None:
        self._measured.add(report)
        self._launched.add(report.kernel)

    def add_findings(self, findings: str) -> None:
        self._findings.add(JSON.loads(findings, list[Finding]))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        """A fixture's launches do not count, since any one of its tests may set it up."""
        self._measured, self._is_in_a_test, self._test_has_failed = Measured(), True, False
        try:
            return (yield)
        finally:
            self._is_in_a_test = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Each subtest has a report too, but its cycles count towards its test's."""
        report, measured = (yield), self._measured
        self._test_has_failed |= report.failed
        is_whole = call.when == "call" and not (self._is_in_a_test or self._test_has_failed)
        if report.failed and call.excinfo:
            vars(report)[_MARKS] = JSON.dumps(of_error(call.excinfo.value))
        elif self._baseline and report.passed and is_whole:
            file, _, rest = item.nodeid.partition("::")
            test = f"{path_within(str(item.path), self._root) or file}::{rest}"
            vars(report)[_CYCLES] = test, measured.cycles
            self._judge(self._baseline.judge(test, measured, self._launched), report, item)
        return report

    def _judge(
        self, verdicts: Iterable[Annotation], report: pytest.TestReport, item: pytest.Item
    ) -> None:
        test = Span(str(item.path), (item.location[1] or 0) + 1)
        marks = [each.or_at(test) for each in verdicts]
        vars(report)[_MARKS] = JSON.dumps(marks)
        if errors := [each.message for each in marks if each.level == "error"]:
            report.outcome, report.longrepr = "failed", "\n".join(errors)

    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: Any) -> None:
        if isinstance(report, pytest.CollectReport) and call.excinfo:
            vars(report)[_MARKS] = JSON.dumps(of_error(call.excinfo.value))

    def pytest_collectreport(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        marks = JSON.loads(getattr(report, _MARKS, "[]"), list[Annotation])
        self._annotations += marks
        self._notes += [f"{report.nodeid}: {m.message}" for m in marks if m.level != "error"]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.pytest_collectreport(report)
        if report.failed:  # and not as expected
            self.add_findings(getattr(report, _FINDINGS, "[]"))
        if self._baseline and hasattr(report, _CYCLES):
            test, cycles = getattr(report, _CYCLES)
            self._baseline.enter(test, Measured(cycles))

    def finish(self, session: pytest.Session) -> None:
        """Once every finding is in."""
        config = session.config
        if hasattr(config, "workerinput") or config.option.collectonly:
            return
        has_passed = session.exitstatus == pytest.ExitCode.OK
        try:
            self._write_findings(has_passed)
            self._notes += self._baseline.settle(has_passed) if self._baseline else []
        except SimwarpError as error:
            self._note(error)
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def finish_unstarted(self, cause: BaseException, findings: Sequence[Finding]) -> None:
        """After a first `conftest.py` has failed, when pytest calls no more hooks."""
        self._annotations += of_error(cause)
        self._findings.add(findings)
        try:
            self._write_findings(has_passed=False)
        except SimwarpError as error:
            self._note(error)
        self.pytest_unconfigure(self._config)

    def _note(self, error: SimwarpError) -> None:
        self._notes.append(str(error))
        self._annotations.append(Annotation("error", str(error)))

    def _write_findings(self, has_passed: bool) -> None:
        """An empty list says that all is well, which a run that failed has not shown."""
        if findings := list(self._findings):
            self._annotations[:0] = map(of_finding, findings)
        if findings or has_passed:
            gathering.contribute(findings, self._gathering)
            if self._sarif:
                self._sarif.write(lambda to: to.write(to_sarif(findings, self._root).encode()))

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self, config: pytest.Config) -> None:
        """After pytest's own summary, which `--no-summary` would take these with."""
        lines = [f"simwarp: {note}" for note in self._notes]
        lines += commands(self._annotations, self._root)
        if lines and not hasattr(config, "workerinput"):
            code = sys.stdout.encoding or "utf-8"  # a pipe on Windows lacks most characters
            with suppress(OSError):
                print("\n".join(lines).encode(code, "backslashreplace").decode(code), flush=True)
