"""`simwarp run SCRIPT.py` loses no finding, wherever it arises and however the script ends."""

import json
import os
import signal
import subprocess
import sys

import pytest

import simwarp

HEAD = """
import asyncio, atexit, multiprocessing, os, signal, subprocess, sys, threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
import numpy as np
import simwarp
from numba import cuda

@cuda.jit
def store(x, i):
    x[i] = cuda.warpsize

@cuda.jit
def quiet(x):
    x[0] = 0

def lanes():
    x = np.zeros(1, np.int32)
    store[1, 1](x, 0)
    return int(x[0])

def stray(i=1):
    store[1, 1](np.zeros(1, np.int32), i)

def swallowed(i=1):
    with suppress(Exception):
        stray(i)
"""


@pytest.fixture
def run(tmp_path):
    def run(body, *options):
        (tmp_path / "s.py").write_text(HEAD + body)
        command = [sys.executable, "-m", "simwarp", "run", "--json", "f.json", *options, "s.py"]
        settings = os.environ | {"PYTHONPATH": os.path.dirname(simwarp.__path__[0])}
        settings["TMPDIR"] = str(tmp_path)  # a run that is killed leaves its mailbox
        done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        written = tmp_path / "f.json"
        done.findings = json.loads(written.read_text())["findings"] if written.exists() else None
        return done

    return run


def test_earlier_findings_stay_if_the_script_reads_them_and_go_if_it_fails(run):
    assert len(run("swallowed()").findings) == 1
    done = run("print(open('f.json').read())")
    assert (done.returncode, len(done.findings)) == (2, 1) and "out-of-bounds" in done.stdout
    assert run("import os; os._exit(3)").findings is None


def test_options_hold_and_findings_count_in_every_thread_and_to_the_very_end(run):
    body = """
def late():
    threading.main_thread().join()
    print(lanes())
    stray(5)

pool = ThreadPoolExecutor()
print(pool.submit(lanes).result(), asyncio.run(asyncio.to_thread(lanes)))
pool.submit(stray, 2)
swallowed(3)
simwarp.sweep(store, 1, 1, (np.zeros(1, np.int32), 4), over={"seed": [0]})
threading.Thread(target=late).start()
atexit.register(stray, 6)
sys.exit(0)
"""
    done = run(body, "--target", "mi300x")
    assert (done.returncode, done.stdout) == (1, "64 64\n64\n"), done.stderr
    assert [finding["count"] for finding in done.findings] == [5]
    assert done.stderr.count("error[out-of-bounds]") == 1
    assert "in 5 launches" in done.stderr


def test_child_processes_take_the_options_and_their_findings_count(run, tmp_path):
    body = """
if __name__ == "__main__":
    for method in ("fork", "spawn"):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            pool.submit(swallowed)
            print(pool.submit(lanes).result(), flush=True)
    code = "from simwarp import cuda; print(cuda.get_current_device().WARP_SIZE)"
    subprocess.run([sys.executable, "-c", code])
"""
    done = run(body, "--target", "mi300x", "--html", "page.html")
    assert (done.returncode, done.stdout.split()) == (1, ["64"] * 3), done.stderr
    assert [finding["count"] for finding in done.findings] == [2]
    assert "out-of-bounds: " in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("end", "status"),
    [
        ("os._exit(0)", 1),
        ("raise KeyboardInterrupt", 130),
        ("os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL),
    ],
)
def test_findings_so_far_are_kept(run, end, status):
    done = run(f"swallowed()\n{end}")
    assert (done.returncode, len(done.findings)) == (status, 1)


@pytest.mark.parametrize(
    ("body", "status"),
    [("1 / 0", 1), ("threading.Thread(target=lambda: store[1, 9999](np.zeros(1), 0)).start()", 2)],
)
def test_a_run_that_fails_does_not_look_clean(run, tmp_path, body, status):
    (tmp_path / "f.json").write_text('{"format": "simwarp-findings", "findings": []}')
    done = run(body)
    assert (done.returncode, done.findings) == (status, None)


def test_nothing_follows_a_change_of_folder_and_the_failing_launch_is_shown(run, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "t.toml").write_text('extends = "mi300x"')
    body = "os.chdir('data')\nprint(lanes())\nswallowed()\nquiet[1, 1](np.zeros(1))"
    done = run(body, "--target", "t.toml", "--html", "page.html", "--timing")
    assert (done.stdout, os.listdir(tmp_path / "data")) == ("64\n", [])
    assert done.findings[0]["sites"][0]["file"] == "s.py"
    assert "x[i] = cuda.warpsize" in done.stderr
    assert [done.stderr.count(f"{name}[(1, 1, 1)") for name in ("store", "quiet")] == [2, 1]
    assert "out-of-bounds: " in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_only_the_trace_that_is_shown_is_kept(run):
    body = """
import gc, weakref
with simwarp.options(seed=1):
    reports = [weakref.ref(simwarp.launch(quiet, 1, 1, (np.zeros(1),))) for _ in range(3)]
    gc.collect()
    print([report() is not None for report in reports])
"""
    assert run(body, "--html", "page.html").stdout == "[False, False, True]\n"


def test_a_file_that_the_script_reads_or_writes_is_not_overwritten(run, tmp_path):
    (tmp_path / "read").write_text("input")
    body = (
        "open('read').read()\nopen('part', 'w').write('result')\nos.rename('part', 'made')\nlanes()"
    )
    done = run(body, "--sarif", "read", "--html", "made")
    assert (done.returncode, done.stderr.count("would overwrite")) == (2, 2)
    assert [(tmp_path / name).read_text() for name in ("read", "made")] == ["input", "result"]
