import os
import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
KERNELS = """
import numpy as np
import pytest
from numba import cuda

@cuda.jit
def rotate(x):
    t = cuda.threadIdx.x
    x[t] = x[(t + 1) % 32]

@cuda.jit
def lanes(x):
    x[0] = cuda.warpsize

@cuda.jit
def endless(x):
    while x[0] >= 0:
        x[1] += 1
"""


@pytest.fixture
def run(tmp_path):
    def run(tests, *options):
        (tmp_path / "test_kernels.py").write_text(tests)
        command = [sys.executable, "-m", "pytest", "-p", "simwarp.pytest_plugin", "-v", *options]
        settings = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        settings["PYTEST_ADDOPTS"] = ""  # they are for this suite
        child = subprocess.run(
            command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True
        )
        return child.returncode, child.stdout + child.stderr

    return run


def test_installing_simwarp_registers_the_plugin():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["pytest11"] == {"simwarp": "simwarp.pytest_plugin"}


def test_unless_asked_for_it_imports_nothing(run):
    status, output = run("""
import sys
def test_modules():
    assert {m for m in sys.modules if m.startswith(("simwarp", "numba", "numpy"))} == {
        "simwarp", "simwarp.pytest_plugin", "simwarp.release", "simwarp.ci", "simwarp.ci.options",
        "simwarp.diagnostics", "simwarp.diagnostics.display",
        "simwarp.native", "simwarp.native.collector",
    }
""")
    assert status == 0, output


def test_a_numba_suite_runs_unchanged_and_findings_fail_it(run, tmp_path):
    (tmp_path / "conftest.py").write_text("from numba import cuda\nassert cuda.is_available()\n")
    tests = """
def test_race():
    rotate[1, 32](np.zeros(32))

@pytest.mark.simwarp(allow="race")
def test_allowed():
    rotate[1, 32](np.zeros(32))

def test_endless():
    endless[1, 1](np.zeros(2))
"""
    status, output = run(KERNELS + tests, "--simwarp", "--simwarp-max-steps=9999")
    assert status == 1 and "2 failed, 1 passed" in output and "test_allowed PASSED" in output
    assert "error[race]" in output and "x[t] = x[(t + 1) % 32]" in output
    assert "max_steps=9999" in output
    assert str(ROOT / "simwarp") not in output


def test_tests_repeat_over_targets(run):
    tests = """
import unittest

def test_lanes(simwarp_target):
    x = np.zeros(1)
    lanes[1, 1](x)
    assert x[0] == {"h100": 32, "mi300x": 64}[simwarp_target]

@pytest.mark.simwarp(target="mi300x")
def test_pinned():
    rotate[1, 32](np.zeros(32))

class TestOld(unittest.TestCase):
    def test_rotate(self):
        rotate[1, 32](np.zeros(32))
"""
    _, output = run(KERNELS + tests, "--simwarp-target=h100,mi300x")
    assert "1 failed, 4 passed" in output, output
    for line in (
        "lanes[mi300x] PASSED",
        "[h100]::test_rotate FAILED",
        "[mi300x]::test_rotate PASSED",
    ):
        assert line in output, output


@pytest.mark.parametrize("option", ["--simwarp-target=h1000", "--simwarp-allow=races"])
def test_a_bad_option_is_a_usage_error(run, option):
    status, output = run("", option)
    assert status == pytest.ExitCode.USAGE_ERROR and "Traceback" not in output


UNSEEN = """
import asyncio, gc, multiprocessing, os, threading, unittest, weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
import simwarp

def race():
    rotate[1, 64](np.zeros(64))

def width():
    x = np.zeros(1)
    lanes[1, 1](x)
    return x[0]

def with_a_fallback():
    with suppress(Exception):
        race()
"""


def test_a_finding_fails_its_test_unless_the_test_receives_it(run):
    tests = """
@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        yield pool

def test_fails_in_a_thread():
    thread = threading.Thread(target=race)
    thread.start()
    thread.join()

def test_fails_in_an_unread_future():
    with ThreadPoolExecutor() as pool:
        pool.submit(race)

def test_fails_in_an_unread_task():
    async def launch():
        race()
    async def main():
        await asyncio.wait([asyncio.create_task(launch())])
    asyncio.run(main())

def test_fails_in_a_sweep():
    simwarp.sweep(rotate, 1, 64, (np.zeros(64),), over={"seed": [0]})

def test_fails_in_a_child(processes):
    processes.submit(with_a_fallback).result()

def test_fails_if_swallowed():
    with_a_fallback()

def test_fails_though_skipped():
    with_a_fallback()
    pytest.skip("no GPU")

def test_fails_beside_an_expected_one():
    with pytest.raises(simwarp.KernelError):
        lanes[1, 1](np.zeros(0))
    with_a_fallback()

def test_fails_beside_an_unrelated_raises():
    try:
        race()
    except Exception as error:
        print(error)
    with pytest.raises(simwarp.KernelError):
        lanes[1, 1](np.zeros(0))

def test_fails_if_swallowed_inside_raises():
    with pytest.raises(ValueError):
        with suppress(Exception):
            race()
        int("x")

def test_passes_if_examined():
    try:
        race()
    except Exception as error:
        assert isinstance(error, simwarp.KernelError)

def test_passes_through_other_handlers():
    expectation = pytest.raises(simwarp.KernelError)
    with expectation:
        try:
            race()
        except ValueError:
            pass
        except Exception:
            raise

def test_passes_with_raises(processes):
    with pytest.raises(simwarp.KernelError):
        processes.submit(race).result()

def test_passes_with_raises_from_a_thread():
    with ThreadPoolExecutor() as pool, pytest.raises(Exception):
        pool.submit(race).result()

def test_passes_with_except():
    try:
        race()
    except simwarp.KernelError:
        pass

@pytest.mark.simwarp_expects_findings
def test_passes_with_the_mark():
    with_a_fallback()

class TestOld(unittest.TestCase):
    def test_passes_with_a_block(self):
        with self.assertRaises(Exception):
            race()

    def test_passes_with_a_call(self):
        self.assertRaises(Exception, race)

    def test_fails_if_swallowed(self):
        with_a_fallback()

def test_passes_holding_no_report():
    report = weakref.ref(simwarp.launch(lanes, 1, 1, (np.zeros(1),)))
    with pytest.raises(simwarp.KernelError) as caught:
        race()
    failed = weakref.ref(caught.value.report)
    del caught
    gc.collect()
    assert report() is failed() is None
"""
    _, output = run(KERNELS + UNSEEN + tests, "--simwarp")
    outcomes = re.findall(r"::test_(passes|fails)_\w+ ([A-Z]+)", output)
    assert Counter(outcomes) == {("fails", "FAILED"): 11, ("passes", "PASSED"): 9}, output
    assert "x[t] = x[(t + 1) % 32]" in output


def test_threads_and_processes_that_outlive_a_test_follow_the_next(run, tmp_path):
    (tmp_path / "wide.toml").write_text('extends = "mi300x"')
    tests = """
threads = ThreadPoolExecutor(1)
assert threads.submit(width).result() == 32

@pytest.fixture(scope="module")
def processes():
    os.chdir("..")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with simwarp.options(seed=1):
            yield pool

def test_width(simwarp_target, processes):
    widths = {width(), threads.submit(width).result(), processes.submit(width).result()}
    assert widths == {32 if simwarp_target == "h100" else 64}

@pytest.mark.simwarp(target="./wide.toml")
def test_marked():
    assert threads.submit(width).result() == 64
"""
    status, output = run(KERNELS + UNSEEN + tests, "--simwarp-target=h100,wide.toml")
    assert status == 0 and "3 passed" in output, output


@pytest.mark.parametrize(
    "tests",
    [
        "with_a_fallback()\ndef test_nothing(): pass",
        "def test_leaves_a_thread(): threading.Timer(0.5, with_a_fallback).start()",
    ],
    ids=["before", "after"],
)
def test_a_finding_outside_any_test_fails_the_run(run, tests):
    status, output = run(KERNELS + UNSEEN + tests, "--simwarp")
    assert status == 1 and "error[race]" in output, output


SIZES = (
    KERNELS
    + """
import simwarp.device.terminal

@cuda.jit
def count(x, rounds):
    total = 0
    for i in range(rounds):
        total = total * 3 + i
    x[cuda.grid(1)] = total

def counted(blocks, rounds):
    count[blocks, 32](np.zeros(32 * blocks), rounds)
"""
)


def test_large_launches_skip_and_each_finding_is_listed_once_with_xdist(run):
    tests = """
def test_small():
    counted(2, 100)

def test_many_blocks():
    counted(10_000, 1000)

def test_one_long_block():
    try:
        counted(1, 10**9)
    except Exception as error:
        raise RuntimeError("the library's own") from error

@pytest.mark.simwarp(max_work=None)
def test_exempt():
    counted(100, 1000)

@pytest.mark.parametrize("size", [32, 33, 34])
def test_rotate(size):
    rotate[1, 32](np.zeros(size))

def test_meant():
    with pytest.raises(simwarp.KernelError):
        lanes[1, 1](np.zeros(0))
"""
    options = "-p", "xdist", "-n2", "-rs", "--simwarp-max-work=1e5"
    status, output = run(SIZES + tests, *options)
    assert status == 1 and "3 failed, 3 passed, 2 skipped" in output, output
    needed = re.search(r"100,000 warp instructions, and count needs about ([\d,]+) for its", output)
    # Each of the 1,000 rounds takes a few instructions.
    assert 1e7 <= int(needed[1].replace(",", "")) <= 1e8
    assert re.search(r"test_kernels.py:\d+: simwarp: .* needs more for its 1 block\n", output)
    summary = output.partition("findings by kernel")[2].splitlines()[1:5]
    assert summary[0] == "rotate" and summary[1].startswith("  test_kernels.py:9: race: ")
    assert summary[2] == "      in test_kernels.py::test_rotate[32] and 2 other tests"
    assert summary[3].startswith("===")


def test_a_large_launch_skips_in_unittest_too_but_not_once_it_has_a_finding(run):
    tests = """
import unittest

class Large(unittest.TestCase):
    def test_large(self):
        counted(10_000, 1000)

class LargeSetUp(Large):
    def setUp(self):
        counted(10_000, 1000)

@cuda.jit
def racy(x, rounds):
    x[0] = cuda.threadIdx.x
    for i in range(rounds):
        x[1 + cuda.grid(1)] += i

@pytest.mark.parametrize("timing", [False, True])
def test_racy(timing):
    with simwarp.options(timing=timing):
        racy[1, 32](np.zeros(33), 10**9)
"""
    _, output = run(SIZES + tests, "--simwarp-max-work=1e5")
    assert "2 failed, 2 skipped" in output and ": race: write of x[0]" in output, output


def test_by_default_only_a_launch_in_which_no_block_finishes_is_stopped(run, tmp_path):
    (tmp_path / "early.py").write_text("import simwarp.pytest_plugin as p; p.MAX_STEPS = 100_000")
    tests = """
import os
del os.environ["SIMWARP_QUIET"]
simwarp.diagnostics.waiting.PATIENCE_SECONDS = 0

def test_large():
    counted(300, 1000)

def test_endless():
    endless[1, 1](np.zeros(2))
"""
    _, output = run(SIZES + tests, "--simwarp", "-p", "early")
    assert "1 failed, 1 passed" in output and "max-steps" in output, output
    assert re.search(r"simwarp: \S+::test_large: count has run \d+ of 300 blocks in \d+ s", output)
