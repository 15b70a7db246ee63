"""The findings that failed tests, at the end of the run: by kernel and line, once each."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from simwarp.diagnostics.findings import Finding

Entry = tuple[str, str, int, str, str]
"""A kernel, file, line, kind and message. It is plain, since xdist sends it with a report."""


def entries(findings: Sequence[Finding], kernels: Mapping[Any, str]) -> list[Entry]:
    """`kernels` has their names, by each finding's sites."""
    made = []
    for finding in findings:
        file, line = next(((site.file, site.line) for site in finding.sites), ("", 0))
        message = finding.message.partition("\n")[0]
        made.append(
            (kernels.get(finding.sites, "host code"), file, line, str(finding.kind), message)
        )
    return made


class Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._folder = config.invocation_params.dir
        self._tests: dict[tuple[str, str, int, str], dict[str, str]] = {}
        """For each place and kind, the message in each test."""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        found = getattr(report, "simwarp", ()) if report.failed else ()  # not as expected
        for kernel, file, line, kind, message in found:
            self._tests.setdefault((kernel, file, line, kind), {}).setdefault(
                report.nodeid, message
            )

    def _place(self, file: str, line: int) -> str:
        path = Path(file)
        shown = path.relative_to(self._folder) if path.is_relative_to(self._folder) else path
        return f"{shown}:{line}: " if file else ""

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._tests:
            return
        terminalreporter.section("simwarp's findings by kernel", red=True)
        for kernel, places in itertools.groupby(sorted(self._tests), key=lambda place: place[0]):
            terminalreporter.line(kernel, bold=True)
            for place in places:
                _, file, line, kind = place
                (test, message), *others = sorted(self._tests[place].items())
                more = f" and {len(others)} other test{'s' * (len(others) > 1)}" * bool(others)
                terminalreporter.line(f"  {self._place(file, line)}{kind}: {message}")
                terminalreporter.line(f"      in {test}{more}")
