"""Kernels with what a real H100 did when it ran them. See tests/recorded/README.md."""

import hashlib
import json
import lzma
import re
import runpy
import subprocess
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import attrs
import numpy as np
import pytest

import simwarp
from tests.support.marks import slow_if

ROOT = Path(__file__).parent.parent / "recorded"
NVCC = ["nvcc", "-ptx", "-arch=sm_90", "-std=c++17", "-lineinfo", "-o", "-"]
HERE = "@FOLDER@"
"""Stands for the group's folder in stored PTX."""
SAMPLE = 2048
"""Arrays longer than this are recorded as this many evenly spread elements."""


@attrs.frozen
class Case:
    name: str
    source: str
    """A .cu, .ptx or .py (numba.cuda kernels) file in the group's folder."""
    kernel: str
    grid: int | tuple[int, ...]
    block: int | tuple[int, ...]
    args: Callable[[np.random.RandomState], list]
    shared_bytes: int = 0
    rtol: float = 0.0
    atol: float = 0.0
    """Both zero: bit-exact, except that any NaN equals any NaN."""
    finding: str | None = None
    """The kind of fault planted in the kernel, on the lines marked `FAULT`."""
    counters: tuple[str, ...] = ()
    """Counters that must equal the hardware's exactly."""
    family: str | None = None
    """Cases of one family do the same job in different ways."""
    group: str = ""

    @property
    def path(self):
        return ROOT / self.group / self.source

    @property
    def record(self):
        return _records(self.group)[self.name]

    def arguments(self):
        return self.args(np.random.RandomState(zlib.crc32(self.name.encode())))

    def launch(self, args, nvrtc=False, **options):
        kernel = module(self.path, nvrtc)[self.kernel]
        options = {"shared_bytes": self.shared_bytes, "target": "h100", **options}
        return simwarp.launch(kernel, self.grid, self.block, args, **options)

    def verify(self, nvrtc=False, **options):
        """Launches, asserts that every array ends as on the H100, and returns the report."""
        args = self.arguments()
        report = self.launch(args, nvrtc, **options)
        for index, array in enumerate(args):
            if (
                isinstance(array, np.ndarray)
                and _digest(array) != self.record["digests"][str(index)]
            ):
                self._assert_close(index, array)
        return report

    def _assert_close(self, index, array):
        with np.load(ROOT / self.group / "recorded.npz") as arrays:
            want = arrays.get(f"{self.name}.{index}")
        assert want is not None, f"argument {index} changed, but not on the H100"
        have = array.reshape(-1)
        if have.size > SAMPLE:
            have = have[np.linspace(0, have.size - 1, SAMPLE).astype(np.int64)]
        if array.dtype.kind == "f" and (self.rtol or self.atol):
            np.testing.assert_allclose(have, want, self.rtol, self.atol)
            return
        np.testing.assert_array_equal(have, want, f"argument {index}")
        pytest.fail(f"argument {index}: the samples agree, the hash of all bits does not")


@cache
def cases(group):
    found = runpy.run_path(str(ROOT / group / "cases.py"))["CASES"]
    return [attrs.evolve(case, group=group) for case in found]


def each_case(*groups, slow=()):
    """Runs a test once for each `case` of the groups, and with `--slow` of those too."""
    every = [slow_if(group in slow, case) for group in (*groups, *slow) for case in cases(group)]
    return pytest.mark.parametrize("case", every, ids=lambda case: f"{case.group}/{case.name}")


@cache
def _records(group):
    return json.loads((ROOT / group / "recorded.json").read_text())


def stored_ptx(source):
    """What nvcc made of a .cu file."""
    ptx = lzma.decompress(source.with_suffix(".ptx.xz").read_bytes()).decode()
    return ptx.replace(HERE, source.parent.as_posix())


@cache
def module(source, nvrtc=False):
    """The kernels of a source file, by name."""
    if source.suffix == ".py":
        return runpy.run_path(str(source))
    if nvrtc:
        pytest.importorskip("cuda.bindings.nvrtc")
    if nvrtc or source.suffix == ".ptx":
        return simwarp.load(source)
    return simwarp.load_source(stored_ptx(source), "ptx")


def _digest(array):
    """A hash of every element, with all NaNs alike."""
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), array.dtype.type("nan"), array)
    return hashlib.sha256(np.ascontiguousarray(array).tobytes()).hexdigest()[:16]


def _store_ptx(source):
    ptx = subprocess.run([*NVCC, source], capture_output=True, text=True, check=True).stdout
    portable = ptx.replace(source.parent.as_posix(), HERE)
    portable = re.sub(r'(\.file\s+\d+ ")/[^"]*/include/', r"\1include/", portable)
    source.with_suffix(".ptx.xz").write_bytes(lzma.compress(portable.encode()))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        _store_ptx(Path(name).resolve())
