"""Triton kernels of the kinds that libraries have, which must be silent, and their faulty twins."""

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.language.extra import libdevice

from tests.support.findings import findings_of

C = tl.constexpr


@triton.jit
def activate(x, y, HOW: C, N: C):
    i = tl.program_id(0) * N + tl.arange(0, N)
    v = tl.load(x + i)
    if HOW == "tanh":
        v = libdevice.tanh(v)
    elif HOW == "sin":
        v = libdevice.sin(v) + libdevice.cos(v.to(tl.float64))
    elif HOW == "softmax":
        v = tl.softmax(v, 0)
    elif HOW == "norm":
        v *= tl.rsqrt(tl.sum(v * v) / N + 1e-5) * tl.load(y + tl.arange(0, N))
    elif HOW == "scan":
        v = tl.cumsum(v)
    elif HOW == "sort":
        v = tl.sort(v)
    elif HOW == "gather":
        v = tl.load(y + (v * 10).to(tl.int32))
    tl.store(x + i, v, v != 7 if HOW == "masked" else None)


@triton.jit
def cross_entropy(logits, loss, n, N: C):
    row, top, total = logits + tl.program_id(0) * n, -1e9, 0.0
    chosen = tl.load(row + 3)
    for start in range(0, n, N):
        i = start + tl.arange(0, N)
        v = tl.load(row + i, i < n, -1e9)
        higher = tl.maximum(top, tl.max(v))
        top, total = higher, total * tl.exp(top - higher) + tl.sum(tl.exp(v - higher))
    tl.debug_barrier()
    for start in range(0, n, N):
        i = start + tl.arange(0, N)
        tl.store(row + i, tl.exp(tl.load(row + i, i < n, -1e9) - top) / total, i < n)
    tl.debug_barrier()
    tl.store(loss + tl.program_id(0), top + tl.log(total) - chosen)
    tl.store(row + 3, tl.load(row + 3) - 1)


@triton.jit
def rope(q, angles, HEADS: C, D: C):
    i = tl.program_id(0) * HEADS * 2 * D + tl.arange(0, HEADS)[:, None] * 2 * D + tl.arange(0, D)
    cos, sin = tl.load(angles + tl.arange(0, D)), tl.load(angles + D + tl.arange(0, D))
    a, b = tl.load(q + i), tl.load(q + i + D)
    tl.store(q + i, a * cos - b * sin)
    tl.store(q + i + D, b * cos + a * sin)


@triton.jit
def reduce(x, y, AXIS: C, A: C, B: C, D: C):
    a, b, d = tl.arange(0, A), tl.arange(0, B), tl.arange(0, D)
    cube = tl.load(x + b[None, :, None] * (A * D) + a[:, None, None] * D + d[None, None, :])
    weights = tl.load(x + b[None, :] * A + a[:, None])
    flat = tl.sum(cube * weights[:, :, None], AXIS)
    i = tl.arange(0, flat.shape[0])[:, None] * flat.shape[1] + tl.arange(0, flat.shape[1])
    tl.store(y + i, tl.load(y + i) + flat)


@triton.jit
def tile(x, y, HOW: C, M: C, N: C):
    rows, columns = tl.arange(0, M), tl.arange(0, N)
    i = rows[:, None] * N + columns
    v = tl.load(x + i)
    if HOW == "transpose":
        tl.store(y + columns[:, None] * M + rows, tl.trans(v))
    elif HOW == "dot":
        tl.store(y + i, tl.dot(v, tl.load(x + columns[:, None] * N + columns), tl.load(y + i)))
    elif HOW == "scans":
        tl.store(x + i, tl.cumsum(v, 0) + tl.cumsum(v, 1))
    elif HOW == "statistics":
        tl.store(y + rows, 0.9 * tl.load(y + rows) + tl.argmax(v, 1))
        tl.store(y + M + columns, tl.maximum(tl.load(y + M + columns), tl.max(v, 0)))
    elif HOW == "partial sums":
        for k in range(3):
            tl.store(y + columns, tl.load(y + columns) + tl.sum(tl.load(x + k * M * N + i), 0))
    elif HOW == "histogram":
        bins = tl.histogram(tl.ravel(v * N).to(tl.int32), N)
        tl.store(y + columns, tl.load(y + columns) + bins)


@triton.jit
def state(x, y, HOW: C, N: C):
    i = tl.arange(0, N)
    if HOW == "count":
        if tl.load(x) < 5:
            tl.store(x, tl.load(x) + 1)
    elif HOW == "first":
        old = tl.load(x)
        if tl.program_id(0) == 0:
            old += 1
            tl.store(x, old)
        tl.store(x, old)
    elif HOW == "adam":
        m, v = tl.load(x + i) * 0.9 + 0.1, tl.load(x + N + i) * 0.99 + 0.01
        tl.store(x + i, m)
        tl.store(x + N + i, v)
        tl.store(y + i, tl.load(y + i) - m / libdevice.pow(v, 0.5))
    elif HOW == "swap":
        a, b = tl.load(x + i), tl.load(y + i)
        tl.store(x + i, b)
        tl.store(y + i, a)
    elif HOW == "twice":
        tl.store(x + i, 1.0)
        for _ in range(2):
            tl.store(x + i, tl.load(x + i) * 2)
    elif HOW == "ticket":
        tl.store(y + tl.atomic_add(x, 1.0).to(tl.int32) * N + i, 1.0)


@triton.jit
def faulty(x, y, HOW: C, N: C):
    i = tl.arange(0, N)
    if HOW == "shift":
        tl.store(x + i, tl.load(x + i + 1))
    elif HOW == "reverse":
        tl.store(x + i, libdevice.tanh(tl.load(x + N - 1 - i)))
    elif HOW == "scalar":
        scale = tl.load(x)
        tl.store(x, scale + 1)
        tl.store(y + i, scale)
    elif HOW == "branch":
        if tl.load(x) < 5:
            tl.store(x, 9.0)
            tl.store(y + i, 1.0)
    elif HOW == "pivot":
        tl.store(x + i, tl.load(x + i) / tl.load(x))
    elif HOW == "read back":
        tl.store(x + tl.arange(0, 16), 1.0)
        tl.store(y + i, tl.load(x + i % 16))
    elif HOW == "summed later":
        few = tl.load(x + tl.arange(0, 16))
        tl.store(x + tl.arange(0, 16), few * 2)
        tl.store(y + i, tl.sum(few))
    elif HOW == "scatter":
        tl.store(y + i % 4, tl.load(x + i))


def found(kernel, programs, *constants, warps):
    x, y = np.random.default_rng(0).random((2, 8192), np.float32)
    return findings_of(kernel, programs, None, x, y, *constants, {"num_warps": warps})


RIGHT = [
    *((activate, 2, how, 16) for how in ("tanh", "sin", "masked", "gather", "sort")),
    *((activate, 2, how, n) for how in ("softmax", "norm", "scan") for n in (8, 64)),
    (cross_entropy, 2, 100, 32),
    (rope, 2, 2, 8),
    (rope, 2, 4, 16),
    *((reduce, 1, axis, *shape) for axis in range(3) for shape in [(2, 32, 32), (4, 2, 8)]),
    *((tile, 1, how, 16, 16) for how in ("transpose", "dot", "scans", "statistics")),
    *((tile, 1, how, 4, 8) for how in ("transpose", "scans", "partial sums", "histogram")),
    *((state, 1, how, 8) for how in ("count", "adam", "swap", "twice", "ticket", "first")),
]
WARPS = (2, 4, 8)


@pytest.mark.parametrize(
    ("case", "warps"),
    [(case, WARPS[number % 3]) for number, case in enumerate(RIGHT)],
    ids=lambda value: f"{value[0].__name__}{value[2:]}" if isinstance(value, tuple) else None,
)
def test_a_right_kernel_is_silent(case, warps):
    assert not found(*case, warps=warps)


@pytest.mark.parametrize(
    ("how", "n"),
    [
        *(("shift", 64), ("reverse", 64), ("scalar", 128), ("branch", 128), ("pivot", 64)),
        *(("read back", 128), ("summed later", 128), ("scatter", 64)),
    ],
)
@pytest.mark.usefixtures("either_check")
def test_a_race_between_warps_is_found(how, n):
    findings = found(faulty, 1, how, n, warps=4)
    assert findings and all("between warps (global" in finding.message for finding in findings)


@pytest.mark.parametrize(
    "case", [(state, "count", 8), (tile, "statistics", 16, 16)], ids=["1", "2"]
)
@pytest.mark.usefixtures("either_check")
def test_programs_that_update_the_same_few_elements_race(case):
    findings = found(case[0], 2, *case[1:], warps=4)
    assert findings and all("between blocks" in finding.message for finding in findings)
