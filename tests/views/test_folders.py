"""What is handed round does not show where its author keeps the sources."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import simwarp
from simwarp import Finding, Kind, Site, views
from simwarp.checks.formats import to_json, to_sarif
from simwarp.diagnostics.paths import public_names, without_folders
from simwarp.diagnostics.source import Span

HELPER = """from simwarp import cuda
@cuda.jit(device=True)
def twice(v):
    return v * v + 2
"""
KERNEL = """import runpy
from simwarp import cuda
twice = runpy.run_path({helper!r})["twice"]
@cuda.jit
def k(x):
    print({own!r})
    x[0] = twice(x[1] + cuda.threadIdx.x)
"""
CUDA = """#include <cstdio>
#include <cassert>
#include "{header}"
__global__ void k(int* x) {{
    if (threadIdx.x == 0) printf("%s:%d: here\\n", __FILE__, __LINE__);
    x[0] = twice(x[1] + threadIdx.x);
    assert(x[1] == 0);
}}
"""
PTX = """.version 8.0
.target sm_90
.address_size 64
.global .align 1 .b8 $str[{size}] = {{{spelled}}};
.visible .entry k(.param .u64 x) {{
    .reg .b32 %r; .reg .b64 %x;
    ld.param.u64 %x, [x];
    mov.u32 %r, %tid.x;  // {source}:3
    st.u32 [%x], %r;
    ret;
}}
.file 1 "{source}"
.file 2 "{folder}/k.cu"
.section .debug_str {{
.b8 {spelled}
}}
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return str(path)


def python_kernel(folder):
    helper = write(folder / "lib" / "k.py", HELPER)
    own = str(folder / "k.py")
    return runpy.run_path(write(folder / "k.py", KERNEL.format(helper=helper, own=own)))["k"]


def cuda_kernel(folder):
    header = write(folder / "lib" / "k.cuh", "__device__ int twice(int v) { return v * v; }\n")
    return simwarp.load(write(folder / "k.cu", CUDA.format(header=header)))["k"]


def ptx_kernel(folder):
    source = str(folder / "k.cu")
    spelled = ", ".join(map(str, source.encode()))
    text = PTX.format(source=source, folder=folder, spelled=spelled, size=len(source.encode()))
    return simwarp.load(write(folder / "k.ptx", text))["k"]


def handed_round(kernel, out):
    """Each thing by name, and the findings' own formats."""
    with pytest.raises(simwarp.KernelError) as caught:
        simwarp.launch(kernel, 1, 2, (np.zeros(2, np.int32),), trace=True)
    error, args = caught.value, (np.zeros(2, np.int32),)
    timed = simwarp.launch(kernel, 1, 1, args, trace=True, timing=True)
    error.report.trace.save(out / "k.trace")
    views.perfetto(error, out / "steps.json")
    views.perfetto(timed, out / "cycles.json")
    with np.load(out / "k.trace") as archive:
        header = archive["header"].tobytes().decode()
    return {
        "trace": header,
        "report": timed.to_json() + error.report.to_json() + timed._repr_html_(),
        "perfetto": (out / "steps.json").read_text() + (out / "cycles.json").read_text(),
        "page": views.viewer(error).html,
        "pictures": views.lanes(error).svg + views.race(error).svg + views.cost(timed).svg,
    }, to_json(error.findings) + to_sarif(error.findings) + error._repr_html_()


@pytest.mark.parametrize("kernel", [python_kernel, cuda_kernel, ptx_kernel])
@pytest.mark.parametrize("start", ["above", "beside", "root"])
def test_nothing_names_the_folders(tmp_path, monkeypatch, kernel, start):
    (tmp_path / "beside").mkdir()
    made = kernel(tmp_path / "my secret")
    monkeypatch.chdir({"above": tmp_path, "beside": tmp_path / "beside", "root": "/"}[start])
    texts, findings = handed_round(made, tmp_path)
    spelled = ", ".join(map(str, b"secret"))
    assert [name for name, text in texts.items() if "secret" in text or spelled in text] == []
    assert ("secret" in findings) == (start == "above")
    assert tmp_path.name not in findings


def test_two_files_of_one_name_stay_apart_and_keep_their_own_text(tmp_path, monkeypatch):
    args = (np.zeros(2, np.int32),)
    report = simwarp.launch(python_kernel(tmp_path / "a"), 1, 1, args, trace=True, timing=True)
    write(tmp_path / "k.py", "another file\n" * 9)
    monkeypatch.chdir(tmp_path)
    report.trace.save("k.trace")
    simwarp.Trace.load("k.trace").save("again.trace")
    loaded = simwarp.Trace.load("again.trace")
    assert {(step.file, step.source.strip()) for step in loaded if step.line in (4, 7)} >= {
        ("k.py (2)", "return v * v + 2"),
        ("k.py", "x[0] = twice(x[1] + cuda.threadIdx.x)"),
    }
    again = simwarp.Report.from_json(report.to_json())
    assert (again.timing, str(again)) == (report.timing, str(report))
    assert {line.file for line in again.timing.lines} >= {"k.py", "k.py (2)"}
    assert "another" not in views.lanes(loaded).svg + views.cost(again).svg


def files_in_json(*files):
    sites = tuple(Site(Span(str(file), 1), (0, 0, 0), (0, 0, 0)) for file in files)
    document = json.loads(to_json([Finding(Kind.RACE, f"as in {files[0]}:1", sites)]))
    (finding,) = document["findings"]
    assert finding["message"] == f"as in {finding['sites'][0]['file']}:1"
    return [site["file"] for site in finding["sites"]]


def test_a_findings_file_outside_the_working_folder_is_taken_for_none_inside(tmp_path, monkeypatch):
    write(tmp_path / "project" / "k.cu", "")
    (tmp_path / "link").symlink_to(tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    outside = tmp_path / "k.cu", r"C:\Users\me\w.cu", "../other/w.cu"
    assert files_in_json(*outside) == ["k.cu (2)", "w.cu (2)", "w.cu"]
    assert files_in_json(tmp_path / "link/src/k.cu", "<unknown>") == ["src/k.cu", "<unknown>"]


def test_findings_do_not_name_the_home_folder_from_above_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.chdir(tmp_path)
    assert files_in_json(tmp_path / "me/src/k.cu", tmp_path / "src/j.cu") == ["k.cu", "src/j.cu"]


def test_a_report_of_a_release_loses_its_folders_when_it_is_saved_again():
    stored = (Path(__file__).parents[1] / "stored/0.1.0/timed.json").read_text()
    assert "/project" in stored
    assert "/project" not in simwarp.Report.from_json(stored).to_json()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('#include "/opt/My Work/a.cuh"', '#include "a.cuh"'),
        (r'load("C:\\Users\\me\\k.cu")', 'load("k.cu")'),
        ("np.load('/home/me/data/x.npy')", "np.load('~/data/x.npy')"),
        ("#include <cub/block/block_scan.cuh>", None),
        ("y = a /b/ c.h + d /e/f.h  // see https://example.com/a/k.cu", None),
    ],
)
def test_paths_are_told_from_other_text(text, shown, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert without_folders(text, {}) == (shown or text)


def test_other_paths_do_not_show_a_sources_folder():
    text = "cannot open /srv/jo/data/x.npy in /srv/jo, or /srv/job/y.npy"
    shown = "cannot open ./data/x.npy in ., or /srv/job/y.npy"
    assert without_folders(text, {"/srv/jo/k.py": "k.py"}) == shown


def test_names_do_not_collide():
    names = public_names(["/a/k.cu", "/b/k.cu", "/c/k.cu (2)", r"C:\d\k.cu"])
    assert len(set(names.values())) == 4
