"""A launch that runs twice leaves what one run does, also in an array far larger than itself."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from tests.support.findings import findings_of

pytest.importorskip("cuda.bindings.nvrtc")
ELEMENTS = (1 << 21) + 5
SOURCE = """
#ifdef __CUDACC_DEBUG__
#define FORM 1
#else
#define FORM 2
#endif
__global__ void bump(int* x, const int* places) { atomicAdd(x + places[threadIdx.x], 1); }
__global__ void bump_through(int** x, const int* places) { x[0][places[threadIdx.x]] += 1; }
__global__ void write_either(int* x, int rounds) {
  for (volatile int n = 0; n < rounds; n++) {}
  x[FORM << 19] = 5;
}
__global__ void read_one(const int* x, int* at) { *at = x[*at] + 1; }
__global__ void long_as_written(int* x, int* out) {
  int was = x[1 << 20];
  x[1 << 20] = 3;
  for (volatile int n = 0; FORM == 1 && n < 1000; n++) {}
  *out = was + 1;
}
"""


@pytest.fixture(scope="module")
def kernels():
    return simwarp.load_source(SOURCE)


@pytest.mark.parametrize("timing", [False, True])
@pytest.mark.parametrize("name", ["bump", "bump_through"])
def test_each_update_is_made_once(kernels, name, timing):
    places = np.random.default_rng(0).choice(np.arange(2, ELEMENTS - 1), 64, replace=False)
    places = np.append(places, [0, ELEMENTS - 1]).astype("i4")
    expected = np.arange(ELEMENTS, dtype="i4")
    x = cuda.to_device(expected)
    given = x if name == "bump" else np.array([x.address], "u8")
    simwarp.launch(kernels[name], 1, len(places), (given, places), timing=timing)
    expected[places] += 1
    np.testing.assert_array_equal(x.copy_to_host(), expected)


@pytest.mark.parametrize("rounds", [0, 200_000])
def test_a_page_that_only_the_optimised_form_writes_counts_as_written(kernels, rounds):
    x, at = cuda.device_array(ELEMENTS, "i4"), np.array([2 << 19], "i4")
    simwarp.launch(kernels["write_either"], 1, 1, (x, rounds))
    simwarp.launch(kernels["read_one"], 1, 1, (x, at))
    assert at[0] == 6
    (finding,) = findings_of(kernels["read_one"], 1, 1, x, np.array([3 << 19], "i4"))
    assert finding.kind == "uninitialized"


def test_a_run_that_is_taken_back_leaves_nothing_written(kernels):
    x, out = cuda.device_array(ELEMENTS, "i4"), np.zeros(1, "i4")
    (finding,) = findings_of(kernels["long_as_written"], 1, 1, x, out, max_steps=200)
    assert finding.kind == "uninitialized"
