import base64
import json
import os
from itertools import pairwise

import numpy as np
import pytest

import simwarp
from simwarp import cuda, views
from simwarp.tracing import TraceError
from tests.support.traced_kernels import run_branches, run_strided


def pictures_in(page):
    sources = page.locator("img").evaluate_all("images => images.map(image => image.src)")
    return [base64.b64decode(source.partition(",")[2]).decode() for source in sources]


def test_reports_findings_and_errors_keep_the_users_text_as_text(page):
    @cuda.jit
    def kernel(x):
        print("<img src=x onerror=alert(1)>")
        x[5] = 1  # </pre><script>alert(2)</script>

    with pytest.raises(simwarp.KernelError) as raised:
        kernel[1, 1](np.zeros(1))
    error = raised.value
    for thing, text in (
        (error, "x[5] = 1  # </pre><script>alert(2)</script>"),
        (error.findings[0], "out-of-bounds: "),
        (simwarp.CompileError("<b>no\n<img src=x>"), "CompileError: <b>no<img src=x>"),
    ):
        page.set_content(thing._repr_html_())
        assert text in page.text_content("body")
        assert page.locator("img, script").count() == 0
    page.set_content(error.report._repr_html_())
    assert "<img src=x onerror=alert(1)>" in page.text_content("details pre")


def test_a_timed_report_shows_its_verdict_and_costliest_line(page):
    report = run_strided(32, "mi300x", timing=True, trace={"cap": 3})
    page.set_content(report._repr_html_())
    for text in (f"{report.cycles:,} cycles", report.timing.verdict, "not validated", "was cut"):
        assert text in page.inner_text("body")
    assert "tile[lane * stride] = x[lane * stride]" in pictures_in(page)[0]


def test_perfetto_gets_issues_and_stalls_in_simulated_time(tmp_path):
    report = run_strided(32, timing=True)
    views.perfetto(report, tmp_path / "cycles.json")
    events = json.loads((tmp_path / "cycles.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-9 for a, b in pairwise(slices))
    longest = max(slices, key=lambda event: event["dur"])
    assert longest["name"] == "wait: global memory"
    cycles = longest["dur"] * report.target.clock_mhz
    assert cycles == pytest.approx(longest["args"]["cycles"], abs=2)


def test_perfetto_gets_a_track_of_nested_slices(tmp_path):
    report = run_branches()
    views.perfetto(report, tmp_path / "steps.json")
    events = json.loads((tmp_path / "steps.json").read_text())["traceEvents"]
    assert {"name": "block 0, warp 0"} in [e["args"] for e in events if e["ph"] == "M"]
    lines = [event for event in events if "lanes" in event["args"]]
    assert [e["ts"] + e["dur"] for e in lines] == [e["ts"] for e in lines[1:]] + [len(report.trace)]
    (inner,) = (event for event in lines if event["name"].endswith("value += 1"))
    assert inner["args"]["lanes"] == "0, 2, 4, 6, 8, 10"
    with pytest.raises(TraceError, match="cannot write"):
        views.perfetto(report, tmp_path)


def test_the_viewer_names_its_sources_without_their_folders():
    html = views.viewer(run_branches("h100")).html
    assert '"traced_kernels.py"' in html
    assert os.path.dirname(run_branches.__code__.co_filename) not in html
