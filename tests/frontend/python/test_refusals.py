"""Code that numba-cuda 0.30.4 cannot compile is refused, and its neighbours are not.

The verdicts are those of its `compile_ptx`, except for local arrays in tuples, which it compiles to
a dangling pointer.
"""

import runpy
import sys
from contextlib import nullcontext

import numpy as np
import pytest

import simwarp

SOURCE = """\
import math
import numpy as np
from simwarp import cuda
TILE = 4
@cuda.jit(device=True)
def helper(v, n):
    own, tile = cuda.local.array(2, np.float32), cuda.shared.array(2, np.float32)
    own[0] = own[1] = tile[0] = tile[1] = n
    {helper}
@cuda.jit(device=True)
def same(x):
    return x
@cuda.jit
def kernel(a, v, r, n):
    mine = cuda.local.array(TILE, np.float32)
    {kernel}
"""


def listing(tmp_path, kernel, helper="pass"):
    path = tmp_path / "kernel.py"
    path.write_text(SOURCE.format(kernel=kernel, helper=helper))
    args = np.zeros((2, 2), "f4"), np.zeros(2, "f4"), np.zeros(2, [("x", "f4"), ("m", "f4", 2)]), 1
    return runpy.run_path(str(path))["kernel"].listing(*args)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("a[0] = v", "to a row"),
        ("a[:, 0] = v", "to a row"),
        ("mine[:2] = a[1]", "to a row"),
        ("r['x'] = 1.0", "field of a whole array"),
        ("r.x = v", "field of a whole array"),
        ("cuda.shared.array(mine.shape, np.int32)", "shape is computed"),
        ("cuda.shared.array((2, len(mine) + 1), np.int32)", "shape is computed"),
        ("k = max(mine.size, 2); cuda.local.array(k, np.int32)", "shape is computed"),
        ("cuda.shared.array(cuda.blockDim.x, np.int32)", "compile-time constant"),
        ("cuda.shared.array(True, np.int32)", "must be an integer"),
        ("cuda.shared.array(4, float)", "np.float64"),
        ("cuda.local.array(4, np.int32, alignment=4)", "multiple of 8"),
        ("v[0] = np.sqrt(v[1])", "use math.sqrt()"),
        ("np.add(v, v, v)", "np.add()"),
        ("v[0] = a.ravel()[0]", "reshape(-1)"),
        ("v[0] = math.cbrt(n)", "cuda.cbrt()"),
        ("v[0] = any((n > 0, n > 1))", "`or`"),
        ("for k in (n, 2.0): v[0] = k", "literal_unroll"),
    ],
)
def test_a_statement_is_refused(statement, words, tmp_path):
    with pytest.raises(simwarp.CompileError) as caught:
        listing(tmp_path, statement)
    assert words in caught.value.message and caught.value.line == 16


@pytest.mark.parametrize(
    "statement",
    [
        "a[0] = 1.0",
        "a[0] = 1.0, 2.0",
        "r[0].m = r[1].m",
        "r[:] = r[0]",
        "v[0] = np.maximum(np.sin(v[0]), v[1])",
        "for k in (1, n): v[0] = k",
        "mine[0] = 1; v[0] = same(mine)[0] + same(mine[:1])[0]",
    ],
)
def test_its_neighbours_compile(statement, tmp_path):
    assert "st.global" in listing(tmp_path, statement)


@pytest.mark.parametrize(
    ("returns", "words"),
    [
        ("return own", "local array ends"),
        ("return own[1:]", "local array ends"),
        ("return same(own)", "local array ends"),
        ("return 1, (own.view(np.int32),)", "local array ends"),
        ("return (v if n else own,)", "local array ends"),
        ("return own if n else None", "local array ends"),
        ("return v[1:]", "not one of its arguments"),
        ("return tile", "not one of its arguments"),
    ],
)
def test_an_array_that_may_not_be_returned(returns, words, tmp_path):
    with pytest.raises(simwarp.CompileError) as caught:
        listing(tmp_path, "helper(v, n)", returns)
    assert words in caught.value.message and caught.value.line == 9


@pytest.mark.parametrize("returns", ["return v", "return (v[1:], tile)[0][0:][0], v"])
def test_the_callers_local_array_may_be_returned(returns, tmp_path):
    assert "st.global" in listing(tmp_path, "helper(mine, n); v[0] = 1", returns)


@pytest.mark.parametrize(
    ("extent", "refused"), [("TILE + 1", True), ("TILE", False), ("4 + 1", False)]
)
def test_a_numba_program_cannot_compute_an_extent(extent, refused, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba.cuda", simwarp.cuda)
    (file := tmp_path / "program.py").write_text(
        "TILE = 4\n@cuda.jit\ndef kernel(x):\n"
        f"    tile = cuda.shared.array((TILE, {extent}), x.dtype)\n"
        "    tile[0, TILE - 1] = 7\n    x[0] = tile[0, 3]\n"
    )
    kernel, x = runpy.run_path(str(file), {"cuda": simwarp.cuda})["kernel"], np.zeros(1)
    with pytest.raises(simwarp.CompileError, match="computed") if refused else nullcontext():
        kernel[1, 1](x)
    assert x[0] == (0 if refused else 7)
