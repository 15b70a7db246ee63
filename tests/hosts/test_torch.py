"""PyTorch's "cuda" device. Each test has a process of its own, since serving cannot be undone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytest.importorskip("torch")


def python(*arguments, **variables):
    variables |= {"PYTHONPATH": str(ROOT), "PYTEST_ADDOPTS": ""}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_kernels_on_tensors():
    suite = ROOT / "tests/support/torch_suite.py"
    options = "-p", "simwarp.pytest_plugin", "--simwarp", "-q", "-p", "no:cacheprovider"
    child = python("-m", "pytest", *options, suite, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert child.returncode == 0, child.stdout + child.stderr


def test_serving_imports_no_library_and_reaches_one_that_a_thread_imports():
    code = """
import sys, threading, simwarp
simwarp.serve()
assert not {"torch", "triton", "numba"} & set(sys.modules)
thread = threading.Thread(target=__import__, args=["torch"])
thread.start()
thread.join()
import torch
assert torch.ones(1, device="cuda").is_cuda
"""
    child = python("-c", code)
    assert child.returncode == 0, child.stderr


def test_pytorch_is_left_alone_until_it_is_served():
    code = """
import torch, simwarp, simwarp.cuda, simwarp.hosts.torch
assert not torch._C._len_torch_function_stack() and torch.compile.__module__ == "torch"
x = torch.ones(1)
simwarp.serve()
simwarp.serve()
assert torch._C._len_torch_function_stack() == 1 and x.cuda().is_cuda
"""
    child = python("-c", code)
    assert child.returncode == 0, child.stderr
