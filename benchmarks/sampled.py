"""A pytest plugin that runs a seeded sample of another project's suite, and times each case.

    pytest -p benchmarks.sampled --results ours.jsonl --sample 1000 --simwarp test_core.py
    pytest -p benchmarks.sampled --results theirs.jsonl --same-as ours.jsonl test_core.py

A case that skips itself does not count towards the sample. A run resumes where its results end.
"""

from __future__ import annotations

import json
import os
import random
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest


def read(path: Path) -> dict[str, dict[str, Any]]:
    lines = path.read_text().splitlines() if path.exists() else []
    return {row["case"]: row for row in map(json.loads, lines)}


def cpu_seconds() -> float:
    return sum(os.times()[:4])


class Sample:
    def __init__(self, config: pytest.Config) -> None:
        self.options = config.option
        self.rows = read(self.options.results)
        self.reports: list[pytest.TestReport] = []

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items.sort(key=lambda item: item.name)
        random.Random(0).shuffle(items)
        if self.options.same_as:
            rows = read(self.options.same_as)
            ran = {case for case, row in rows.items() if row["outcome"] != "skipped"}
            items[:] = [item for item in items if item.name in ran]
        items[:] = [item for item in items if item.name not in self.rows]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        if sum(row["outcome"] != "skipped" for row in self.rows.values()) >= self.options.sample:
            pytest.exit("the sample is complete", 0)
        self.reports.clear()
        start = cpu_seconds()
        result = yield
        worst = next((report for report in self.reports if not report.passed), self.reports[0])
        row = {
            "case": item.name,
            "outcome": worst.outcome,
            "cpu_seconds": round(cpu_seconds() - start, 2),
            "why": worst.longreprtext[-2000:],
        }
        self.rows[item.name] = row
        with self.options.results.open("a") as results:
            print(json.dumps(row), file=results)
        return result


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--results", type=Path, required=True, help="a line of JSON for each case")
    parser.addoption("--sample", type=int, default=1000, help="how many cases to run")
    parser.addoption("--same-as", type=Path, help="run the cases that ran in these results")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Sample(config))
