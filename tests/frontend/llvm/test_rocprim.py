"""rocPRIM as it is, against NumPy and against `simwarp.lib`. Code that was written for
the hardware is right only if DPP, swizzles and permutes are.

ROCPRIM_INCLUDE names the headers of a newer release than Debian's, and ROCPRIM_ALL_SHAPES=1 tries
every width of `warp_exchange` with each of seven numbers of items.
"""

import os

import numpy as np
import pytest

from simwarp import cuda
from simwarp.lib import WarpExchange
from tests.support.findings import findings_of
from tests.support.hip import ROCPRIM, from_file, launch, marked_line, needs_rocprim

pytestmark = [
    pytest.mark.slow,
    needs_rocprim,
    pytest.mark.filterwarnings("error::simwarp.device.second_run.UncheckedSourceWarning"),
]
THREADS = 128
TYPES = {"int": np.int32, "short": np.int16, "double": np.float64, "signed char": np.int8}
SHAPES = [("int", 4, 64), ("signed char", 2, 64), ("short", 2, 16), ("double", 3, 8)]
if os.environ.get("ROCPRIM_ALL_SHAPES"):
    _ALL = [(n, 1 << power) for power in range(7) for n in (1, 2, 3, 4, 5, 8, 16)]
    SHAPES = [([*TYPES][place % len(TYPES)], *shape) for place, shape in enumerate(_ALL)]


def shuffles(n, width):
    """Debian's rocPRIM leaves the width out of its shuffles."""
    return width % n == 0 and (width == 64 or bool(ROCPRIM))


def exchange_of(type, n, width):
    return f"exchange<{type}, {n}, {width}, {str(shuffles(n, width)).lower()}>"


def kernel(name):
    templates = tuple(exchange_of(*shape) for shape in SHAPES)
    return from_file("rocprim.hip", include=ROCPRIM, templates=templates)[name]


def numbers(count, dtype=np.int32):
    return np.random.default_rng(count).integers(-500, 500, count).astype(dtype)


def ours(items, ranks, width, with_shuffles):
    exchange, n = WarpExchange(items.dtype, items.shape[1], width), items.shape[1]
    dtype, warps = items.dtype.type, THREADS // width

    @cuda.jit
    def exchange_all(items, ranks, out):
        t = cuda.threadIdx.x
        storage = cuda.shared.array((3, warps, exchange.storage_size), dtype)
        own, to = cuda.local.array(n, dtype), cuda.local.array(n, np.int32)
        result = cuda.local.array(n, dtype)
        own[:], to[:] = items[t], ranks[t]
        exchange.blocked_to_striped(own, result, storage[0, t // width])
        out[0, t] = result
        exchange.striped_to_blocked(own, result, storage[1, t // width])
        out[1, t] = result
        exchange.scatter_to_striped(own, result, to, storage[2, t // width])
        out[2, t] = result
        if with_shuffles:
            exchange.blocked_to_striped_shuffle(own, result)
            out[3, t] = result
            exchange.striped_to_blocked_shuffle(own, result)
            out[4, t] = result

    out = np.zeros((5, *items.shape), items.dtype)
    launch(exchange_all, 1, THREADS, items, ranks, out)
    return out


@pytest.mark.parametrize(("type", "n", "width"), SHAPES)
def test_warp_exchange_agrees_with_ours(type, n, width):
    dtype = TYPES[type]
    items, random = numbers(THREADS * n, dtype).reshape(-1, n), np.random.default_rng(0)
    ranks = np.array([random.permutation(width * n) for _ in range(THREADS // width)], np.int32)
    ranks, out = ranks.reshape(-1, n), np.zeros((5, THREADS, n), dtype)
    launch(kernel(exchange_of(type, n, width)), 1, THREADS, items, ranks, out)
    striped = items.reshape(-1, n, width).transpose(0, 2, 1)
    np.testing.assert_array_equal(out[0], striped.reshape(-1, n))
    np.testing.assert_array_equal(out, ours(items, ranks, width, shuffles(n, width)))


@pytest.mark.parametrize(
    ("type", "dtype", "width"),
    [("int", np.int32, 64), ("double", np.float64, 16), ("short", np.int16, 32)],
)
def test_warp_reduce_scan_and_sort(type, dtype, width):
    given = numbers(THREADS, dtype).reshape(-1, width)
    out, sums = np.zeros((4, *given.shape), dtype), given.cumsum(1)
    launch(kernel(f"warp<{type}, {width}>"), 1, THREADS, given, out)
    expected = [sums[:, [-1] * width], sums, sums - given, np.sort(given)]
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("algorithm", [0, 1])
def test_block_reduce_and_scan(algorithm):
    given, out = numbers(2 * THREADS), np.zeros(2 * THREADS + 1, np.int32)
    launch(kernel(f"block_sums<{algorithm}>"), 1, THREADS, given, out)
    assert out.tolist() == [*given.cumsum(), given.sum()]


def test_block_radix_sort_is_stable():
    given = numbers(2 * THREADS, np.float32)
    keys, values = given.copy(), np.zeros(2 * THREADS, np.int32)
    launch(kernel("radix_sort"), 1, THREADS, keys, values)
    np.testing.assert_array_equal([keys, values], [np.sort(given), given.argsort(kind="stable")])


def test_block_sort():
    keys = numbers(THREADS)
    launch(kernel("block_sort"), 1, THREADS, keys)
    np.testing.assert_array_equal(keys, np.sort(numbers(THREADS)))


def test_storage_that_is_reused_with_no_barrier_is_a_race_on_the_users_lines():
    data = numbers(2 * THREADS)
    launch(kernel("reuse"), 1, THREADS, data, True)
    twice = numbers(2 * THREADS).reshape(2, -1).T.reshape(2, -1).T
    np.testing.assert_array_equal(data, twice.ravel() + 1)
    found = findings_of(kernel("reuse"), 1, THREADS, data, False, target="mi300x")
    assert {finding.kind for finding in found} == {"race"}
    lines = {marked_line("rocprim.hip", mark) for mark in ("first use", "second use")}
    assert {site.line for finding in found for site in finding.sites} == lines
