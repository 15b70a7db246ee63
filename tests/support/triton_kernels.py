"""Triton kernels in the style of its tutorials, each with inputs and a NumPy reference."""

from typing import NamedTuple

import ml_dtypes
import numpy as np
import triton
import triton.language as tl

from simwarp.lib import TensorMap


@triton.jit
def matmul(a, b, c, m, n, k, a_row, a_column, b_row, b_column, M: tl.constexpr, K: tl.constexpr):
    rows, columns = tl.program_id(0) * M + tl.arange(0, M), tl.program_id(1) * M + tl.arange(0, M)
    depth = tl.arange(0, K)
    a += rows[:, None] * a_row + depth[None, :] * a_column
    b += depth[:, None] * b_row + columns[None, :] * b_column
    total = tl.zeros((M, M), c.dtype.element_ty)
    for done in range(0, k, K):
        x = tl.load(a, (rows[:, None] < m) & (depth[None, :] < k - done), 0.0)
        y = tl.load(b, (depth[:, None] < k - done) & (columns[None, :] < n), 0.0)
        total = tl.dot(x, y, total, out_dtype=c.dtype.element_ty)
        a += K * a_column
        b += K * b_row
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c + rows[:, None] * n + columns[None, :], total, inside)


@triton.jit
def attention(q, k, v, out, length, scale, D: tl.constexpr, M: tl.constexpr, N: tl.constexpr):
    first = tl.program_id(0) * M
    rows, features = first + tl.arange(0, M), tl.arange(0, D)
    queries = tl.load(q + rows[:, None] * D + features[None, :])
    keys = k + features[:, None] + tl.arange(0, N)[None, :] * D
    values = v + tl.arange(0, N)[:, None] * D + features[None, :]
    top, weight = tl.full([M], -float("inf"), tl.float32), tl.zeros([M], tl.float32)
    total = tl.zeros([M, D], tl.float32)
    for start in range(0, first + M, N):
        scores = tl.dot(queries, tl.load(keys)) * scale
        scores = tl.where(rows[:, None] >= start + tl.arange(0, N)[None, :], scores, -1e9)
        higher = tl.maximum(top, tl.max(scores, 1))
        powers, fade = tl.exp(scores - higher[:, None]), tl.exp(top - higher)
        weight, top = weight * fade + tl.sum(powers, 1), higher
        total = tl.dot(powers.to(tl.float16), tl.load(values), total * fade[:, None])
        keys, values = keys + N * D, values + N * D
    tl.store(out + rows[:, None] * D + features[None, :], total / weight[:, None])


@triton.jit
def layer_norm(x, out, n, N: tl.constexpr):
    columns = tl.arange(0, N)
    place, inside = tl.program_id(0) * n + columns, columns < n
    row = tl.load(x + place, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row) / n, 0.0)
    tl.store(out + place, centred / tl.sqrt(tl.sum(centred * centred) / n + 1e-5), inside)


@triton.jit
def locked_sum(x, lock, out, N: tl.constexpr):
    columns = tl.arange(0, N)
    part = tl.load(x + tl.program_id(0) * N + columns)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(out + columns, tl.load(out + columns) + part)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def scatter(x, bins, out, N: tl.constexpr):
    place = tl.program_id(0) * N + tl.arange(0, N)
    value, chosen = tl.load(x + place), tl.load(bins + place)
    tl.atomic_add(out + chosen, value)
    tl.atomic_max(out + 16 + chosen, value)
    tl.atomic_add(out + 32, tl.sum(value))


@triton.jit
def statistics(x, out, N: tl.constexpr):
    place = tl.arange(0, N)
    values = tl.load(x + place)
    tl.store(out + place, tl.sort(values))
    tl.store(out + N + place, tl.cumsum(values))
    tl.store(out + 2 * N + tl.arange(0, 64), tl.histogram(values, 64))
    tl.store(out + 2 * N + 64, tl.argmax(values, 0))


@triton.jit
def transpose(x, out, N: tl.constexpr):
    source = tl.make_tensor_descriptor(x, (2 * N, N), (N, 1), (N, N))
    result = tl.make_tensor_descriptor(out, (N, 2 * N), (2 * N, 1), (N, N))
    result.store((0, tl.program_id(0) * N), source.load((tl.program_id(0) * N, 0)).T)


@triton.jit
def described_matmul(a, b, c, m, n, k, M: tl.constexpr, K: tl.constexpr, SPECIALISE: tl.constexpr):
    left = tl.make_tensor_descriptor(a, (m, k), (k, 1), (M, K))
    right = tl.make_tensor_descriptor(b, (n, k), (k, 1), (M, K))
    result = tl.make_tensor_descriptor(c, (m, n), (n, 1), (M, M))
    matmul_of_descriptors(left, right, result, k, M, K, SPECIALISE)


@triton.jit
def matmul_of_descriptors(a, b, c, k, M: tl.constexpr, K: tl.constexpr, SPECIALISE: tl.constexpr):
    row, column = tl.program_id(0) * M, tl.program_id(1) * M
    total = tl.zeros((M, M), tl.float32)
    for done in tl.range(0, k, K, warp_specialize=SPECIALISE):
        total = tl.dot(a.load((row, done)), b.load((column, done)).T, total)
    c.store((row, column), total)


class Case(NamedTuple):
    kernel: object
    grid: tuple
    args: tuple
    options: dict
    result: np.ndarray
    """One of the arguments."""
    expected: np.ndarray
    tolerance: float = 0


def _normal(shape, dtype):
    return np.random.RandomState(sum(shape)).standard_normal(shape).astype(dtype)


def _integers(shape, high, dtype=np.int32):
    return np.random.RandomState(high).randint(0, high, shape).astype(dtype)


def _matmul(dtype, total, tolerance, m=80, n=96, k=160, **options):
    a, b, c = _normal((m, k), dtype), _normal((n, k), dtype), np.zeros((m, n), total)
    if dtype is np.int8:
        a, b = _integers((m, k), 256, dtype), _integers((n, k), 255, dtype)
    args = a, b, c, m, n, k, k, 1, 1, k, 64, 32
    return Case(matmul, (2, 2), args, options, c, a.astype("f8") @ b.astype("f8").T, tolerance)


def _described_matmul(kernel, dtype, specialise=False, m=144, n=96, k=336):
    a, b, c = _normal((m, k), dtype), _normal((n, k), dtype), np.zeros((m, n), np.float32)
    args = a, b, c, m, n, k, 128, 64, specialise
    if kernel is matmul_of_descriptors:
        args = TensorMap(a, (128, 64)), TensorMap(b, (128, 64)), TensorMap(c, (128, 128)), *args[5:]
    expected = a.astype("f8") @ b.astype("f8").T
    return Case(kernel, (2, 1), args, {}, c, expected, 2e-4 if a.itemsize > 1 else 0.2)


def _attention():
    q, k, v = _normal((3, 128, 64), np.float16)
    scores = np.where(np.tri(128), q.astype("f8") @ k.astype("f8").T / 8, -np.inf)
    weights, out = np.exp(scores), np.zeros((128, 64), np.float32)
    expected = weights @ v / weights.sum(1, keepdims=True)
    return Case(attention, (2,), (q, k, v, out, 128, 1 / 8, 64, 64, 32), {}, out, expected, 2e-3)


def _layer_norm():
    x, out = _normal((5, 300), ml_dtypes.bfloat16), np.zeros((5, 300), np.float32)
    centred = x.astype("f8") - x.astype("f8").mean(1, keepdims=True)
    expected = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5)
    return Case(layer_norm, (5,), (x, out, 300, 512), {}, out, expected, 1e-5)


def _locked_sum():
    x, out = _integers((6, 32), 100), np.zeros(32, np.int32)
    return Case(locked_sum, (6,), (x, np.zeros(1, np.int32), out, 32), {}, out, x.sum(0))


def _scatter():
    x, bins, out = _integers(512, 50, np.float32), _integers(512, 16), np.zeros(33, np.float32)
    expected = [*np.bincount(bins, x), *(x[bins == n].max() for n in range(16)), x.sum()]
    return Case(scatter, (2,), (x, bins, out, 256), {}, out, np.array(expected))


def _statistics():
    x, out = _integers(256, 64), np.zeros(2 * 256 + 65, np.int32)
    expected = np.hstack([np.sort(x), x.cumsum(), np.bincount(x, minlength=64), x.argmax()])
    return Case(statistics, (1,), (x, out, 256), {}, out, expected)


def _transpose():
    x, out = _normal((64, 32), np.float16), np.zeros((32, 64), np.float16)
    return Case(transpose, (2,), (x, out, 32), {}, out, x.T)


CASES = {
    "matmul_f16": lambda: _matmul(np.float16, np.float32, 1e-4),
    "matmul_f16_odd_sizes": lambda: _matmul(np.float16, np.float32, 1e-4, 67, 71, 75),
    "matmul_bf16": lambda: _matmul(ml_dtypes.bfloat16, np.float32, 1e-4, num_warps=8),
    "matmul_tf32": lambda: _matmul(np.float32, np.float32, 0.1, num_stages=2),
    "matmul_e4m3": lambda: _matmul(ml_dtypes.float8_e4m3fn, np.float32, 0.05),
    "matmul_s8": lambda: _matmul(np.int8, np.int32, 0, num_stages=4),
    "matmul_e5m2": lambda: _matmul(ml_dtypes.float8_e5m2, np.float32, 0.05),
    "matmul_described": lambda: _described_matmul(described_matmul, np.float16),
    "matmul_described_e4m3": lambda: _described_matmul(
        matmul_of_descriptors, ml_dtypes.float8_e4m3fn
    ),
    "attention": _attention,
    "layer_norm": _layer_norm,
    "locked_sum": _locked_sum,
    "scatter": _scatter,
    "statistics": _statistics,
    "transpose": _transpose,
}


def specialised():
    """It has the inputs, and the order of sums, of `matmul_described`."""
    return _described_matmul(described_matmul, np.float16, specialise=True)
