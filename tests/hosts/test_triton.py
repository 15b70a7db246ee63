"""Triton's own launch. It has a process of its own, since serving cannot be undone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("torch")
pytest.importorskip("triton")


def test_triton_as_its_users_call_it():
    root = Path(__file__).parents[2]
    path = os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")]))
    variables = {"PYTHONPATH": path, "PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = "-p", "simwarp.pytest_plugin", "--simwarp", "-q", "-p", "no:cacheprovider"
    command = [sys.executable, "-m", "pytest", *options, root / "tests/support/triton_suite.py"]
    child = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert child.returncode == 0, child.stdout + child.stderr
