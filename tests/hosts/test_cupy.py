"""CuPy and `cuda.bindings`. Each test has a process of its own, since serving cannot be undone."""

import os
import subprocess
import sys

import pytest

from tests.support.programs import ENVIRONMENT, ROOT, needs_nvcc, simwarp

pytestmark = needs_nvcc
SCRIPT = ROOT / "tests/support/bindings_script.py"


@pytest.mark.slow
def test_arrays_and_kernels():
    pytest.importorskip("torch")
    options = "-p", "simwarp.pytest_plugin", "--simwarp", "-q", "-p", "no:cacheprovider"
    command = [sys.executable, "-m", "pytest", *options, ROOT / "tests/support/cupy_suite.py"]
    variables = ENVIRONMENT | {"PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    child = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert child.returncode == 0, child.stdout + child.stderr


def test_the_bindings_compile_and_launch():
    ran = simwarp("run", SCRIPT)
    assert (ran.status, ran.output) == (0, "[0 1 2]\n"), ran.errors


@pytest.mark.slow
def test_a_finding_has_the_line_of_the_source_that_nvrtc_was_given():
    ran = simwarp("exec", sys.executable, SCRIPT, "too many")
    [finding] = ran.findings
    assert (ran.status, finding["kind"]) == (1, "out-of-bounds")
    assert [site["line"] for site in finding["sites"]] == [2, 27]
