"""The masked-off lanes of a `tl.load` without `other` are undefined, as Triton's manual says."""

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.language.extra import libdevice

import simwarp


@triton.jit
def load(pointer, mask, OTHER: tl.constexpr):
    return tl.load(pointer, mask, other=0) if OTHER else tl.load(pointer, mask)


@triton.jit
def vector(x, out, n, HOW: tl.constexpr, OTHER: tl.constexpr):
    i = tl.arange(0, 256)
    live = i < n
    v = load(x + i, live, OTHER)
    if HOW == "sum":
        tl.store(out, tl.sum(v))
    elif HOW == "copy":
        tl.store(out + i, v)
    elif HOW == "times zero":
        tl.store(out, tl.sum(v * live))
    elif HOW == "address":
        tl.store(out + i, tl.load(x + v.to(tl.int32)), live)
    elif HOW == "branch":
        if tl.max(v) > 1000:
            tl.store(out, 1)
            tl.debug_barrier()
    elif HOW == "atomic":
        tl.atomic_add(out + i, v.to(out.dtype.element_ty))
    elif HOW == "sum of sines":
        tl.store(out, tl.sum(tl.sin(v)))
    elif HOW == "masked store":
        tl.store(out + i, v * 2 + 1, live)
    elif HOW == "where":
        tl.store(out, tl.sum(tl.where(live, v + v, 0)))
    elif HOW == "gather":
        tl.store(out + i, tl.load(x + v.to(tl.int32), live & (v >= 0)), live)
    elif HOW == "functions":
        tl.store(out + i, tl.sin(v) + libdevice.tanh(v) + libdevice.pow(v, v) + tl.erf(v), live)
    elif HOW == "division":
        tl.store(out + i, (v.to(tl.int64) << 20) // n, live)
    elif HOW == "after a reduction":
        tl.store(out + i, libdevice.tanh(v - tl.max(tl.where(live, v, 0))), live)
    elif HOW == "scan":
        tl.store(out + i, tl.cumsum(v), live)


def run(kernel, *args, **options):
    try:
        simwarp.launch(kernel, 1, None, args, **options)
    except simwarp.KernelError as error:
        return list(error.findings)
    return []


def vector_args(how, dtype, other=False):
    return np.arange(100).astype(dtype), np.zeros(256, np.float32), 100, how, other


@pytest.mark.parametrize(
    ("how", "dtype"),
    [
        *(("sum", dtype) for dtype in ("i1", "f2", "i4", "f8")),
        *((how, "f4") for how in ("copy", "times zero", "address", "branch", "atomic")),
        ("sum of sines", "f4"),
    ],
)
def test_a_use_is_found_unless_there_is_an_other(how, dtype):
    (finding,) = run(vector, *vector_args(how, dtype))
    assert finding.kind == "uninitialized" and "`other`" in finding.help
    assert any("tl.load(pointer, mask)" in site.span.text for site in finding.sites)
    assert not any(site.span.column for site in finding.sites)
    assert not run(vector, *vector_args(how, dtype, other=True))


@pytest.mark.parametrize(
    ("how", "dtype"),
    [
        *(("masked store", dtype) for dtype in ("i1", "f2", "f4")),
        *(("functions", dtype) for dtype in ("f4", "f8")),
        *((how, "f4") for how in ("where", "gather", "division", "after a reduction", "scan")),
    ],
)
def test_lanes_that_reach_no_result_are_silent(how, dtype):
    assert not run(vector, *vector_args(how, dtype))


@pytest.mark.parametrize("options", [{"check": False}, {"allow": "uninitialized"}], ids=str)
def test_the_lanes_are_zeros_as_on_a_gpu(options):
    args = vector_args("sum", "f4")
    assert not run(vector, *args, **options) and args[1][0] == 4950


@triton.jit
def product(a, b, rows, c, M, K):
    m, k = tl.arange(0, 32), tl.arange(0, 32)
    row = tl.load(rows + m, m < M)
    total = tl.zeros((32, 32), tl.float32)
    for start in range(0, K, 32):
        inside = k + start < K
        left = tl.load(a + row[:, None] * 64 + k + start, (m[:, None] < M) & inside)
        right = tl.load(b + (k[:, None] + start) * 32 + m, inside[:, None], other=0)
        total += tl.dot(left, right)
    tl.store(c + m[:, None] * 32 + m, total, m[:, None] < M)


@pytest.mark.parametrize("stages", [1, 3])
@pytest.mark.parametrize(("depth", "kinds"), [(64, set()), (48, {"uninitialized"})])
def test_a_product_may_pad_its_rows_but_not_its_terms(stages, depth, kinds):
    a, b, c = np.ones((21, 64), "f2"), np.ones((64, 32), "f2"), np.zeros((21, 32), "f4")
    found = run(product, a, b, np.arange(21, dtype="i4"), c, 21, depth, {"num_stages": stages})
    assert {finding.kind for finding in found} == kinds and (c == depth).all()
