"""A verdict names the next step, and its gain is about what an H100 gained by that step."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from tests.support.pinned import timing, workloads

TRANSPOSES = [
    ("transpose_naive", "uncoalesced stores", "through a tile of shared memory"),
    ("transpose_tiled", "bank conflicts", "Pad the rows"),
    ("transpose_padded", "bandwidth", "Stop here"),
]
PRODUCTS = [
    ("corpus/sgemm_naive", "repeated loads", "once into shared memory"),
    ("corpus/sgemm_tiled", "shared memory throughput", "tile of results in registers"),
    ("tuned/sgemm_four", "shared memory throughput", "or a larger one"),
    ("tuned/sgemm_eight", "uncoalesced stores", "as vectors"),
    ("tuned/sgemm_vector", "bank conflicts", "swizzle"),
    ("tuned/sgemm_split", "global memory latency", "double buffer"),
    ("tuned/sgemm_double", "", "Stop here"),
]


@pytest.mark.parametrize(
    ("name", "bound", "cure"),
    [
        *((f"corpus/{name}", *rest) for name, *rest in TRANSPOSES),
        *PRODUCTS[:2],
        *(pytest.param(*rung, marks=pytest.mark.slow) for rung in PRODUCTS[2:]),
    ],
)
def test_each_rung_names_the_next(name, bound, cure):
    found = timing(*name.split("/"))
    assert bound in found.bound and cure in found.verdict
    assert (found.gain == 1) == (cure == "Stop here")


@pytest.mark.parametrize(
    ("slow", "fast"),
    [
        ("transpose_tiled", "transpose_padded"),
        ("sgemm_naive", "sgemm_tiled"),
        ("sgemm_tiled", "sgemm_registers"),
        ("epilogue_staged", "epilogue_padded"),
    ],
)
def test_the_gain_is_about_the_hardwares(slow, fast):
    recorded = workloads.recorded("corpus")
    gained = recorded[slow]["cycles"] / recorded[fast]["cycles"]
    assert timing("corpus", slow).gain == pytest.approx(gained, rel=1 / 3)


def test_a_product_whose_lanes_go_down_the_columns_is_told_to_swap_them():
    @cuda.jit
    def product(a, b, c):
        row, column = cuda.grid(2)
        total = np.float32(0)
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, column]
        c[row, column] = total

    arrays = [np.zeros(shape, np.float32) for shape in [(384, 32), (32, 384), (384, 384)]]
    found = simwarp.launch(product, (12, 12), (32, 32), arrays, timing=True, check=False).timing
    line = product.py_func.__code__.co_firstlineno + 5
    assert found.bound == "uncoalesced loads"
    assert "swapping" in found.verdict and f"test_advice.py:{line} has 100%" in found.verdict


def test_atomics_that_nobody_waits_for_are_named():
    @cuda.jit
    def row_sums(x, sums):
        cuda.atomic.add(sums, cuda.blockIdx.x, x[cuda.blockIdx.x, cuda.threadIdx.x])

    arrays = np.ones((1024, 256), np.float32), np.zeros(1024, np.float32)
    assert simwarp.launch(row_sums, 1024, 256, arrays, timing=True).timing.bound == "atomics"


def test_spills_are_counted_and_named():
    pytest.importorskip("cuda.bindings.nvrtc")
    free, spilt = timing("tuned", "radix_sixteen"), timing("tuned", "radix_spilt")
    assert (spilt.occupancy.registers, spilt.occupancy.registers_estimated) == (32, False)
    assert (free.counters.local_requests, spilt.bound) == (0, "register spills")
    # Nsight Compute counted 73,728 loads and 69,632 stores.
    assert spilt.counters.local_requests == pytest.approx(143_360, rel=0.1)


def test_a_trace_changes_no_cycle_and_follows_the_source():
    @cuda.jit
    def leftover(x):
        i, total = cuda.grid(1), 0.0
        for j in range(64):
            unused = x[(i + j) % 1024] ** 0.3  # noqa: F841
            total += j
        if i >= 20:
            total = -total
        x[i] += total

    def run(**options):
        x = np.ones(1024)
        report = simwarp.launch(leftover, 1, 32, (x,), check=False, **options)
        assert x[0] == 1 + sum(range(64))
        return report

    both = run(timing=True, trace=True)
    assert both.timing == run(timing=True).timing
    assert [(s.line, s.mask) for s in both.trace] == [
        (s.line, s.mask) for s in run(trace=True).trace
    ]
