"""What a release stored opens, whole, today.

Each folder holds the files that the release of that name wrote, and `as_read.json.xz`, which is
what it read back from them. They are never written again. For a new release, make a folder with the
two target files, and run `python ../write.py` in it.
"""

import json
import lzma
import pickle
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import simwarp
from simwarp import views
from simwarp.checks.formats import to_json
from simwarp.diagnostics.source import Span
from tests.stored.write import SOURCE, settings_of, steps_of

FOLDER = Path(__file__).parent / "0.1.0"
REPORTS = ["timed.json", "changed.json", "untimed.json"]
TRACES = ["timed.trace", "untimed.trace"]


@cache
def as_read(name):
    return json.loads(lzma.decompress((FOLDER / "as_read.json.xz").read_bytes()))[name]


def assert_holds(found, stored, key=""):
    """Every value of a JSON document is in the object that was read from it."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            if isinstance(found, Mapping):
                part = found[name] if name in found else found[int(name)]
            else:
                part = getattr(found, name)
            assert_holds(part, value, f"{key}.{name}")
    elif isinstance(stored, list):
        found = sorted(found) if isinstance(found, frozenset) else found
        for place, (part, value) in enumerate(zip(found, stored, strict=True)):
            assert_holds(part, value, f"{key}[{place}]")
    else:
        assert (str(found) if isinstance(found, simwarp.Version) else found) == stored, key


@pytest.mark.parametrize("name", ["extends.toml", "whole.toml"])
def test_a_target_file_has_every_value_and_mark(name):
    found, stored = settings_of(simwarp.get_target(FOLDER / name)), as_read(name)
    if name == "extends.toml":  # it follows the bundled h100 in what it does not set
        h100 = settings_of(simwarp.get_target("h100"))
        refitted = "timing.l1.merged_lines", "timing.core.write_backlog"
        stored = stored | {key: h100[key] for key in refitted}
    assert {key: found[key] for key in stored} == stored


def summary_of(text):
    """Without the columns of the table of lines that now show loads and stores apart."""
    figures, _, table = text.partition("\nline ")
    return figures, [row.split()[:3] for row in table.splitlines()[1:]]


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_has_every_field_and_says_what_it_said(name):
    text = (FOLDER / name).read_bytes()
    report, stored = simwarp.Report.from_json(text), json.loads(text)
    assert stored.pop("format") == 1
    assert_holds(report, stored)
    assert_holds(pickle.loads(pickle.dumps(report)), stored)
    assert summary_of(str(report)) == summary_of(as_read(name))
    assert str(simwarp.Report.from_json(report.to_json())) == str(report)
    assert report.kernel in report._repr_html_()


def test_stored_reports_are_compared_drawn_and_held_to_budgets():
    timed, changed = (simwarp.Report.from_json((FOLDER / n).read_bytes()) for n in REPORTS[:2])
    assert simwarp.compare(timed=timed, changed=changed).fastest == "timed"
    assert "tile[2 * t] = x[t]" in views.cost(timed).svg
    timed.assert_at_most(cycles=timed.cycles)
    with pytest.raises(AssertionError, match=r"mirror\.py:13 has 2"):
        timed.assert_at_most(bank_conflicts=0)


@pytest.mark.parametrize("name", TRACES)
def test_a_trace_has_every_field_and_step(name):
    trace = simwarp.Trace.load(FOLDER / name)
    with np.load(FOLDER / name) as archive:
        header = json.loads(archive["header"].tobytes())
    assert header.pop("simwarp_trace") == 1
    assert_holds(trace, header)
    assert steps_of(trace) == as_read(name)
    assert {step.source for step in trace} <= set(SOURCE.split("\n"))


@pytest.mark.parametrize("name", TRACES)
def test_a_stored_trace_is_drawn(name, tmp_path):
    trace = simwarp.Trace.load(FOLDER / name)
    assert "value *= 2" in views.lanes(trace).svg
    assert "shfl_xor_sync" in views.shuffles(trace).svg
    assert "tile[2 * t]" in views.banks(trace, line=13).svg
    assert "x[t]" in views.sectors(trace, line=9).svg
    assert views.exchange(trace).title
    assert "value *= 2" in views.viewer(trace).html
    views.perfetto(trace, tmp_path / "events.json")
    events = json.loads((tmp_path / "events.json").read_text())["traceEvents"]
    assert sum("mask" in event["args"] for event in events) == len(trace)


def test_findings_are_written_as_they_were():
    """Only users' programs read this file, so what is written must keep its shape."""
    stored = json.loads((FOLDER / "findings.json").read_text())
    findings = [
        simwarp.Finding(
            simwarp.Kind(finding["kind"]),
            finding["message"],
            tuple(
                simwarp.Site(
                    Span(s["file"], s["line"], s["column"]), s["block"], s["thread"], s["action"]
                )
                for s in finding["sites"]
            ),
            finding["help"],
            finding["count"],
        )
        for finding in stored["findings"]
    ]
    assert findings
    for site in (site for finding in stored["findings"] for site in finding["sites"]):
        site["file"] = Path(site["file"]).name  # it is outside the working folder
    assert_holds(json.loads(to_json(findings)), stored)
