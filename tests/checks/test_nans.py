"""`nans=True` finds where the NaNs and infinities that reach global memory were born.

A kernel marks the line of the birth with `born`. What is born where follows from IEEE 754.
"""

import math

import numpy as np
import pytest

import simwarp
from simwarp import cuda

SOURCE = r"""
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;
#define KERNEL(name) extern "C" __global__ void name(const float* x, float* out)
#define T threadIdx.x
KERNEL(quotient) {
  float q = (x[T] - 5) / (x[T] - 5);  // born
  out[T] = q * 2 + 1;
}
KERNEL(softmax) {
  float e = expf(x[T] * 2.9f);  // born
  float total = e;
  for (int d = 16; d; d /= 2) total += __shfl_xor_sync(~0u, total, d);
  out[T] = e / total;
}
KERNEL(logarithm) {
  float y = logf(x[T]);  // born
  out[T] = y + 1;
}
KERNEL(negative_logarithm) {
  double y = log(x[T] - .5);  // born
  out[T] = y + 1;
}
KERNEL(through_memory) {
  __shared__ double tile[32];
  volatile double own[4];
  own[T % 4] = 1 / (x[T] - 7.);  // born
  tile[T] = own[(T + 4) % 4];
  __syncthreads();
  out[T] = -fabs(tile[31 - T]);
}
KERNEL(pairs) {
  half2 h = __floats2half2_rn(1, x[T]);
  h = __hmul2(h, __floats2half2_rn(2, 2150));  // born
  h = __lowhigh2highlow(h);
  out[T] = __low2float(h);
}
KERNEL(brain) {
  __nv_bfloat16 b = __float2bfloat16(x[T] * 1e37f);
  b = __hmul(b, __float2bfloat16(1.12f));  // born
  out[T] = __bfloat162float(b);
}
KERNEL(summed) {
  __shared__ float total;
  if (T == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, x[T] * 1e37f);  // born
  __syncthreads();
  if (T == 3) out[T] = total;
}
KERNEL(exchanged) {
  __shared__ int cell;
  float r = sqrtf(x[T] - 1);  // born
  if (T == 0) atomicExch(&cell, __float_as_int(r));
  __syncthreads();
  if (T == 9) atomicAdd(out, __int_as_float(atomicOr(&cell, 0)));
}
KERNEL(product) {
  __shared__ __align__(32) half a[256], c[256];
  for (int i = T; i < 256; i += 32) a[i] = i == 17 ? 300 : 1;
  __syncwarp();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, half> sum;
  wmma::load_matrix_sync(left, a, 16);
  wmma::load_matrix_sync(right, a, 16);
  wmma::fill_fragment(sum, 0);
  wmma::mma_sync(sum, left, right, sum);  // born
  wmma::store_matrix_sync(c, sum, 16, wmma::mem_row_major);
  __syncwarp();
  out[T] = c[T];
}
KERNEL(through_a_product) {
  __shared__ __align__(32) half a[256];
  for (int i = T; i < 256; i += 32) a[i] = x[i == 40] * 1e5f;  // born
  __syncwarp();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::load_matrix_sync(left, a, 16);
  wmma::fill_fragment(right, 1);
  wmma::fill_fragment(sum, 0);
  wmma::mma_sync(sum, left, right, sum);
  wmma::store_matrix_sync(out, sum, 16, wmma::mem_row_major);
}
KERNEL(dropped) {
  __shared__ float tile[32];
  float r = 1 / x[T], n = sqrtf(x[T] - 9);
  half2 h = __floats2half2_rn(x[T], r);
  tile[T] = n;
  __syncthreads();
  tile[T] = x[T + 1];
  __syncthreads();
  float gate = 1 / (1 + expf(x[T] * 9)) + logf(x[T] + 1);
  out[T] = 1 / r + fmaxf(n, 0) + (x[T] < 9 ? 0 : n) + __low2float(h * h) + tile[31 - T] + gate;
  out[T + 32] = x[T] > 3 ? -INFINITY : x[T];
}
KERNEL(passed_on) { out[T] = logf(x[T] * 2) + 1; }
KERNEL(difference) { out[T] = x[T] - x[T + 1]; }
"""
X = np.arange(64, dtype=np.float32)


@pytest.fixture(scope="module")
def module():
    return simwarp.load_source(SOURCE)


def findings(kernel, *args, grid=1, **options):
    try:
        simwarp.launch(kernel, grid, 32, args, nans=True, **options)
    except simwarp.KernelError as error:
        return list(error.findings)
    return []


@pytest.mark.parametrize(
    ("name", "thread", "words", "stored"),
    [
        ("quotient", 5, "nan from div.rn.f32 of 0.0 and 0.0", "out[5]"),
        ("softmax", 31, "gets inf", "out[31]"),
        ("logarithm", 0, "-inf from a mathematical function, which has compared 0.0", "out[0]"),
        ("negative_logarithm", 0, "gets nan", "out[0]"),
        ("through_memory", 7, "gets inf", "out[24]"),
        ("pairs", 31, "of 31.0 and 2150.0", "out[31]"),
        ("brain", 31, "gets inf", "out[31]"),
        ("summed", 0, "gets inf", "out[3]"),
        ("exchanged", 0, "nan from sqrt.rn.f32 of -1.0", "out[0]"),
        ("product", 4, "the row (1.0, 300.0, 1.0", "out[17]"),
        ("through_a_product", 8, "inf from cvt.rn.f16.f32 of 100000.0", "out[32]"),
    ],
)
def test_the_birth_and_the_store_are_named(module, name, thread, words, stored):
    (finding,) = findings(module[name], X, np.zeros(256, np.float32))
    birth, store = finding.sites
    assert finding.kind == "non-finite" and "// born" in birth.span.text
    assert birth.thread == (thread, 0, 0) and words in birth.action
    assert "out" in store.span.text and store.action == f"writes {stored}"


def test_what_is_dropped_on_the_way_or_written_as_a_constant_is_not_reported(module):
    out = np.zeros(64, np.float32)
    assert not findings(module["dropped"], X, out)
    assert np.isfinite(out[:32]).all() and np.isinf(out[32:]).any()


def test_what_came_with_the_input_is_not_reported(module):
    x, out = np.resize(np.float32([np.nan, np.inf, 1]), 64), np.zeros(32, np.float32)
    assert not findings(module["passed_on"], x, out) and not np.isfinite(out).all()


def test_infinities_from_the_input_can_make_a_nan(module):
    x = np.full(64, np.inf, np.float32)
    (finding,) = findings(module["difference"], x, np.zeros(32, np.float32))
    assert "of inf and inf" in finding.sites[0].action and finding.count == 32


@cuda.jit
def roots(x, out):
    tile = cuda.shared.array(32, np.float64)
    i, t = cuda.grid(1), cuda.threadIdx.x
    tile[t] = math.log(x[i])
    cuda.syncthreads()
    if cuda.blockIdx.x:
        out[i] = tile[31 - t]


@pytest.mark.parametrize(
    "options",
    [{}, {"check": False, "workers": 2}, {"timing": True}, {"trace": True}, {"target": "mi300x"}],
    ids=str,
)
def test_a_python_kernel_in_any_mode(options):
    x = np.ones(128)
    x[3], x[70], x[102] = 0, -2.5, np.nan
    (finding,) = findings(roots, x, np.zeros(128), grid=4, **options)
    birth, store = finding.sites
    assert (birth.block[0], birth.thread[0], store.thread[0], finding.count) == (2, 6, 25, 1)
    assert "of -2.5" in birth.action


def test_it_is_off_unless_asked_for_and_a_line_can_be_allowed():
    args = np.zeros(64), np.zeros(64)
    simwarp.launch(roots, 2, 32, args)
    (finding,) = findings(roots, *args, grid=2)
    assert not findings(roots, *args, grid=2, allow=f"test_nans.py:{finding.sites[0].line}")
    assert not findings(roots, *args, grid=2, allow="non-finite")
