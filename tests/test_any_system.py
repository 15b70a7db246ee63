"""What must work on macOS and Windows too, once each. On Linux it runs again without what only
POSIX has."""

import json
import math
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import simwarp
from simwarp import cuda, views
from tests.support.ptx import ADD

ROOT = Path(__file__).parent.parent
RACY = """\
import numpy as np
from numba import cuda

@cuda.jit
def rotate(x):  # \u4e26\u5217
    x[cuda.threadIdx.x] = x[(cuda.threadIdx.x + 1) % 64]  # \u4e26\u5217

def test_rotate():
    rotate[1, 64](np.zeros(64))

if __name__ == "__main__":
    test_rotate()
"""
FUNCTIONS = """sin cos tan asin acos atan sinh cosh tanh asinh atanh exp exp2 expm1 log log2 log10
log1p erf erfc gamma lgamma sqrt floor ceil pow atan2 hypot fmod remainder nextafter"""
WITHOUT_POSIX = """
import builtins, os, signal, sys

def is_asked_by_simwarp():
    return sys._getframe(2).f_globals.get("__name__", "").startswith("simwarp")

def guarded_import(name, *rest, plain=builtins.__import__, **more):
    if name in ("fcntl", "pty", "pwd", "resource", "termios", "tty") and is_asked_by_simwarp():
        raise ModuleNotFoundError(name)
    return plain(name, *rest, **more)

def no_proc(event, arguments):
    if event == "open" and str(arguments[0]).startswith("/proc") and is_asked_by_simwarp():
        raise FileNotFoundError(arguments[0])

builtins.__import__ = guarded_import
sys.addaudithook(no_proc)
for name in ("fork", "killpg", "setsid", "sched_getaffinity", "memfd_create", "geteuid"):
    delattr(os, name)
for name in ("SIGALRM", "SIGHUP", "SIGPIPE", "SIGKILL", "SIGUSR1", "alarm", "setitimer"):
    delattr(signal, name)
"""


@cuda.jit
def block_sums(x, sums):
    tile = cuda.shared.array(4, np.int64)
    value = x[cuda.grid(1)]
    for offset in (16, 8, 4, 2, 1):
        value += cuda.shfl_down_sync(0xFFFFFFFF, value, offset)
    if cuda.laneid == 0:
        tile[cuda.threadIdx.x // 32] = value
    cuda.syncthreads()
    if cuda.threadIdx.x < 4:
        cuda.atomic.add(sums, cuda.blockIdx.x, tile[cuda.threadIdx.x])


def python(folder, *words, **variables):
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""} | variables
    settings["PYTHONPATH"] = os.pathsep.join(
        [str(ROOT), settings.get("PYTHONPATH") or os.environ.get("PYTHONPATH", "")]
    )
    done = subprocess.run(
        [sys.executable, *words], cwd=folder, env=os.environ | settings, capture_output=True
    )
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace")


@pytest.mark.parametrize("options", [{}, {"workers": 2}, {"check": False, "workers": 2}], ids=str)
@pytest.mark.parametrize("blocks", [2, 20_000], ids=["small", "long enough to optimise"])
def test_a_python_kernel(blocks, options):
    x, sums = cuda.to_device(np.arange(blocks * 128)), np.zeros(blocks, np.int64)
    simwarp.launch(block_sums, blocks, 128, (x, sums), **options)
    assert (sums == np.arange(blocks * 128).reshape(-1, 128).sum(1)).all()


@pytest.mark.parametrize(
    "name",
    FUNCTIONS.split(),
)
def test_the_systems_math_library(name):
    function, x = getattr(math, name), np.array([0.625, 0.25])
    has_two = name in ("pow", "atan2", "hypot", "fmod", "remainder", "nextafter")

    @cuda.jit
    def apply(x):
        if has_two:
            x[0] = function(x[0], x[1])
        else:
            x[0] = function(x[0])

    expected = function(*x[: 1 + has_two])
    apply[1, 1](x)
    assert x[0] == pytest.approx(expected, rel=1e-14)


def test_large_memory_that_nothing_wrote():
    @cuda.jit
    def scratch(x, out):
        own = cuda.local.array(20_000, np.float32)
        own[cuda.threadIdx.x] = x[cuda.threadIdx.x]
        out[cuda.threadIdx.x] = own[cuda.threadIdx.x]

    x, out = cuda.device_array(1 << 24, np.float32), np.zeros(32, np.float32)
    with pytest.raises(simwarp.KernelError, match="uninitialized"):
        scratch[1, 32](x, out)
    x[:32] = 7
    scratch[1, 32](x, out)
    assert (out == 7).all()
    assert cuda.current_context().get_memory_info().total > x.nbytes


def test_ptx_with_windows_line_ends(tmp_path):
    (tmp_path / "add one.ptx").write_text(ADD, newline="\r\n")
    x, y = np.arange(8, dtype=np.float32), np.ones(8, np.float32)
    simwarp.load(tmp_path / "add one.ptx")["add"][1, 8](x, y, 2.0)
    assert (y == 1 + 2 * x).all()


def test_pictures_the_viewer_and_saved_files(tmp_path):
    arrays = np.arange(128), np.zeros(1, np.int64)
    report = simwarp.launch(block_sums, 1, 128, arrays, timing=True, trace=True)
    for draw in views.lanes, views.shuffles, views.banks, views.sectors, views.timeline, views.cost:
        draw(report).save(tmp_path / "picture.svg")
        assert "<svg" in (tmp_path / "picture.svg").read_text("utf-8")
    views.viewer(report).save(tmp_path / "steps.html")
    assert "shfl_down_sync" in (tmp_path / "steps.html").read_text("utf-8")
    report.trace.save(tmp_path / "saved.trace")
    assert len(simwarp.Trace.load(tmp_path / "saved.trace")) == len(report.trace)
    assert simwarp.Report.from_json(report.to_json()).cycles == report.cycles


@pytest.mark.slow
def test_a_sweep_in_other_processes():
    kernel = simwarp.load_source(ADD, "ptx")["add"]
    arrays = np.ones(8, np.float32), np.zeros(8, np.float32), 2.0
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        table = simwarp.sweep(
            kernel, 1, None, arrays, over={"block": [4, 8]}, executor=executor,
            result=lambda x, y, k: float(y.sum()),
        )  # fmt: skip
    assert [row.result for row in table] == [8, 16]


@pytest.mark.slow
def test_the_command_on_a_script_with_any_characters(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "my gpu").mkdir()
    (tmp_path / "my gpu/racy.py").write_text(RACY, "utf-8", newline="\r\n")
    outputs = "--json", "found.json", "--html", "steps.html"
    script = os.path.join("my gpu", "racy.py")
    status, said = python(tmp_path, "-m", "simwarp", "run", *outputs, script, GITHUB_ACTIONS="true")
    assert status == 1 and "::error file=my gpu/racy.py,line=6," in said, said
    (finding,) = json.loads((tmp_path / "found.json").read_bytes())["findings"]
    assert finding["sites"][0]["file"] == "my gpu/racy.py"
    page = (tmp_path / "steps.html").read_text("utf-8")
    assert "rotate" in page and tmp_path.name not in page
    assert python(tmp_path, "-m", "simwarp", "run", "--allow", "my gpu/racy.py:6", script)[0] == 0


@pytest.mark.slow
def test_the_pytest_plugin(tmp_path):
    (tmp_path / "test_racy.py").write_text(RACY, "utf-8")
    plugin = "-p", "simwarp.pytest_plugin", "--simwarp-sarif", "found.sarif"
    status, said = python(tmp_path, "-m", "pytest", *plugin)
    assert status == 1 and "test_racy.py:6: race" in said, said
    assert '"ruleId": "race"' in (tmp_path / "found.sarif").read_text()


@pytest.mark.slow
def test_a_whole_program_is_refused_by_name_on_another_system(tmp_path):
    code = "import sys, simwarp.cli; sys.platform = 'darwin'; sys.exit(simwarp.cli.main())"
    status, said = python(tmp_path, "-c", code, "exec", "make")
    assert status == 2 and "whole programs need Linux" in said, said


if sys.platform == "linux":

    @pytest.mark.slow
    def test_all_that_without_posix(tmp_path):
        (tmp_path / "sitecustomize.py").write_text(WITHOUT_POSIX)
        chosen = __file__, "--slow", "-k", "not posix and not math", "-p", "no:cacheprovider"
        status, said = python(ROOT, "-m", "pytest", *chosen, PYTHONPATH=str(tmp_path))
        assert status == 0, said
