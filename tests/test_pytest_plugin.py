import os
import subprocess
import sys
import tomllib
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
        "simwarp", "simwarp.pytest_plugin"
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
