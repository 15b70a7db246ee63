"""Packed pairs of 16-bit floats are shown as numbers."""

import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp import cuda, views
from simwarp.tracing import Trace

SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <class Pair> __global__ void square(Pair* x) {
  __shared__ Pair tile[32];
  if (threadIdx.x < 30) tile[threadIdx.x] = __hmul2(x[threadIdx.x], x[threadIdx.x]);
  __syncthreads();
  x[threadIdx.x] = tile[threadIdx.x % 2];
}
"""


@pytest.mark.parametrize(
    ("pair", "dtype"), [("half2", np.float16), ("__nv_bfloat162", ml_dtypes.bfloat16)]
)
def test_operands_and_shared_memory_are_pairs_also_after_saving(pair, dtype, tmp_path):
    x = (np.arange(64) % 8 - 1.5).astype(dtype)
    given = x.astype(float).reshape(32, 2)
    kernel = simwarp.load_source(SOURCE)[f"square<{pair}>"]
    simwarp.launch(kernel, 1, 32, (x,), trace=True).trace.save(tmp_path / "trace")
    trace = Trace.load(tmp_path / "trace")
    loaded, stored = trace.steps(action="load")[0].outputs[0], trace.steps(action="store")[0]
    assert loaded.data[:30].astype(float).tolist() == given[:30].tolist()
    assert loaded.mask.tolist() == [[False, False]] * 30 + [[True, True]] * 2
    assert stored.inputs[1].data[1].astype(float).tolist() == [0.25, 2.25]
    (tile,) = stored.shared.values()
    assert tile[:30].astype(float).tolist() == (given[:30] ** 2).tolist()


@cuda.jit
def swap(out):
    pair = cuda.half2(cuda.laneid, -0.5)
    other = cuda.shfl_xor_sync(cuda.full_mask, pair, 1)
    out[cuda.laneid] = other.x


def test_variables_and_pictures_have_pairs():
    trace = simwarp.launch(swap, 1, 32, (np.zeros(32),), trace=True).trace
    assert trace[-1].variables["other"][2].tolist() == [3, -0.5]
    assert ">31,-0.5<" in views.shuffles(trace).svg
