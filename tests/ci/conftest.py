import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
KERNELS = """\
import os
import numpy as np
from numba import cuda

STRIDE = int(os.environ.get("STRIDE", 1))

@cuda.jit
def gather(x, y):
    i = cuda.grid(1)
    y[i] = x[i * STRIDE]

@cuda.jit
def rotate(x):
    t = cuda.threadIdx.x
    x[t] = x[(t + 1) % 64]

@cuda.jit
def broken(x):
    x[0] = no_such_name

def run_gather():
    gather[256, 256](np.ones(65536 * STRIDE, np.float32), np.zeros(65536, np.float32))
"""


class Repository:
    """Commands run in `gpu, code/`, below its root."""

    def __init__(self, root):
        self.root, self.folder = root, root / "gpu, code"
        (root / ".git").mkdir()
        self.folder.mkdir()
        self.write("kernels.py", KERNELS)

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def python(self, *words, **variables):
        settings = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        settings |= {"PYTEST_ADDOPTS": "", "GITHUB_ACTIONS": "true"}
        return subprocess.run(
            [sys.executable, *words],
            cwd=self.folder,
            env=os.environ | settings | variables,
            capture_output=True,
            text=True,
        )

    def simwarp(self, *words, **variables):
        return self.python("-m", "simwarp", *words, **variables)

    def pytest(self, *words, **variables):
        return self.python("-m", "pytest", "-p", "simwarp.pytest_plugin", *words, **variables)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)
