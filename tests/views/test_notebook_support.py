import atexit
import json
import os
from itertools import pairwise

import numpy as np
import pytest

import simwarp
from simwarp import cuda, views
from simwarp.tracing import TraceError
from tests.support.traced_kernels import run_branches, run_strided


@pytest.fixture
def shell(tmp_path, monkeypatch):
    module = pytest.importorskip("IPython.core.interactiveshell")
    pytest.importorskip("cuda.bindings.nvrtc")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setattr(module.InteractiveShell, "init_sys_modules", lambda _: None)
    shell = module.InteractiveShell.instance()
    shell.run_line_magic("load_ext", "simwarp")
    yield shell
    atexit.unregister(shell.atexit_operations)  # its folder is gone by then
    shell.clear_instance()


FILL = "__global__ void fill(int* x) { x[threadIdx.x] = VALUE; }\n"


def test_a_cuda_cell_becomes_a_module(shell):
    shell.run_cell(f"%%cuda -D VALUE=7\n{FILL}").raise_error()
    shell.run_cell(f"%%cuda other '-DVALUE=(1 + 1)'\n{FILL}").raise_error()
    x = np.zeros(4, np.int32)
    shell.user_ns["module"]["fill"][1, 4](x)
    shell.user_ns["other"]["fill"][1, 2](x)
    assert x.tolist() == [2, 2, 7, 7]


def test_a_compile_error_names_the_cells_line_without_our_frames(shell, capsys):
    error = shell.run_cell(f"%%cuda\n// a comment\n{FILL}").error_in_exec
    assert isinstance(error, simwarp.CompileError) and error.line == 3
    shown = capsys.readouterr().out
    assert "VALUE" in shown and "load.py" not in shown


@pytest.mark.parametrize("line", ["--what", "2x", "a b", "'open", "class"])
def test_a_bad_magic_line_shows_the_usage(shell, line):
    error = shell.run_cell(f"%%cuda {line}\n{FILL}").error_in_exec
    assert isinstance(error, simwarp.CompileError) and "usage: %%cuda" in str(error)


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
    assert "tile[lane * stride] = x[lane * stride]" in page.text_content("svg")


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
