"""PyTorch's "cuda" device. Each test has a process of its own, since serving cannot be undone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RECORDED = ROOT / "tests/recorded/torch"
pytest.importorskip("torch")


def python(*arguments, **variables):
    variables |= {"PYTHONPATH": str(ROOT), "PYTEST_ADDOPTS": ""}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def differences(recording, *arguments, **variables):
    """An error must be of the same class. Its words may differ from one PyTorch to the next."""
    child = python("-m", "simwarp", "run", RECORDED / "cases.py", *arguments, **variables)
    assert child.returncode == 0, child.stderr
    got, wanted = json.loads(child.stdout), json.loads((RECORDED / recording).read_text())
    assert got.keys() == wanted.keys()
    return {
        case: (got[case], outcome)
        for case, outcome in wanted.items()
        if got[case] | {"says": ""} != outcome | {"says": ""}
    }


def test_pytorch_behaves_as_on_an_h100():
    assert differences("recorded.json") == {}


FAULTS = """
import pytest, torch, simwarp
simwarp.serve()
from cases import extension
x, ones = extension(), torch.ones(4, 4, device="cuda")
for fault, found in [
    (lambda: x.scale_into(ones, ones.clone(), 1, 1), "out-of-bounds.*kernels.cu:13"),
    (lambda: x.scale_into(ones, ones.cpu(), 1, 0), "out-of-bounds.*kernels.cu:13"),
    (lambda: x.row_sums(ones, False), "uninitialized.*kernels.cu:17"),
    (lambda: x.row_sums(ones.new_ones(1, 2000), True), "unchecked-error.*kernels.cu"),
]:
    with pytest.raises(simwarp.KernelError, match=f"(?s){found}"):
        fault()
    assert x.row_sums(ones, True).tolist() == [4] * 4
assert x.second(torch.arange(9, device="cuda")[3:]).item() == 4 and x.waits()
assert x.twice(ones).sum().item() == 32
with pytest.raises(NotImplementedError, match="torch::autograd::Function"):
    x.twice(ones.requires_grad_())
"""


@pytest.mark.slow
def test_an_extension_behaves_as_on_an_h100_and_its_faults_are_found(tmp_path):
    folder = {"TORCH_EXTENSIONS_DIR": str(tmp_path)}
    assert differences("extension.json", "extension", **folder) == {}
    child = python("-c", f"import sys; sys.path.append({str(RECORDED)!r})\n{FAULTS}", **folder)
    assert child.returncode == 0, child.stderr


@pytest.mark.slow
def test_a_build_that_was_killed_does_not_hold_up_the_next(tmp_path):
    (tmp_path / "answer.cpp").write_text('extern "C" int answer() { return 42; }')
    code = f"""
import ctypes, os, simwarp, sys
simwarp.serve()
from torch.utils import cpp_extension
if sys.argv[1] == "killed":
    cpp_extension._run_ninja_build = lambda *args, **kwargs: os._exit(9)
path = cpp_extension.load("answer", {str(tmp_path / "answer.cpp")!r}, is_python_module=False)
sys.exit(ctypes.CDLL(path).answer())
"""
    folder = {"TORCH_EXTENSIONS_DIR": str(tmp_path)}
    assert [python("-c", code, how, **folder).returncode for how in ("killed", "whole")] == [9, 42]


def test_kernels_on_tensors():
    suite = ROOT / "tests/support/torch_suite.py"
    options = "-p", "simwarp.pytest_plugin", "--simwarp", "-q", "-p", "no:cacheprovider"
    child = python("-m", "pytest", *options, suite, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert child.returncode == 0, child.stdout + child.stderr


def test_serving_imports_no_library_and_reaches_one_that_a_thread_imports():
    code = """
import sys, threading, time, simwarp
simwarp.serve()
assert not {"torch", "triton", "numba"} & set(sys.modules)
thread = threading.Thread(target=__import__, args=["torch"])
thread.start()
sys.setswitchinterval(100)
thread.join()
from simwarp.hosts.torch.mode import MODE
held = sys.getrefcount(MODE)
time.sleep(0.1)
assert sys.getrefcount(MODE) == held, "a thread that takes the GIL this late may abort the exit"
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
