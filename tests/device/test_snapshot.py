"""A launch that runs twice leaves what one run does, also in an array far larger than itself."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.engine import drive
from simwarp.engine.stretches import heat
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
__global__ void fails_optimised(int* x, int** table, bool through) {
  if (blockIdx.x == 0) (through ? table[FORM - 1] : x)[FORM << 19] += 1;
  else if (FORM == 2) __trap();
}
__global__ void write_through(int** table) { table[FORM - 1][0] = 5; }
__global__ void bump_rows(int** table, int* x) {
  int* row = blockIdx.x < 60 ? x : table[0];
  row[(blockIdx.x << 14) + threadIdx.x] += 1;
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


@pytest.mark.parametrize("through", [False, True], ids=["an argument", "through a pointer"])
def test_a_fault_on_several_workers_leaves_what_it_does_on_one(kernels, through, monkeypatch):
    """The optimised form writes a page, or an array, that the other never does."""
    monkeypatch.setattr(drive._Helper, "begin", lambda helper: helper._until_end.release())
    x, y = (cuda.to_device(np.zeros(ELEMENTS, "i4")) for _ in range(2))
    args = x, np.array([x.address, y.address], "u8"), through
    (finding,) = findings_of(kernels["fails_optimised"], 2, 1, *args, workers=2)
    assert finding.kind == "trap"
    assert (y if through else x)[2 << 19] == 1 == x.copy_to_host().sum() + y.copy_to_host().sum()


def test_an_array_that_only_the_optimised_form_reaches_counts_as_written(kernels):
    x, y, at = cuda.device_array(8, "i4"), cuda.device_array(8, "i4"), np.zeros(1, "i4")
    simwarp.launch(kernels["write_through"], 1, 1, (np.array([x.address, y.address], "u8"),))
    simwarp.launch(kernels["read_one"], 1, 1, (y, at))
    assert at[0] == 6


def test_compiled_stores_are_undone_in_an_array_that_is_reached_late(kernels, monkeypatch):
    """An estimate undoes its runs, and the first of them has no watcher of its own."""
    monkeypatch.setattr(heat, "HOT_COUNT", 1)
    monkeypatch.setattr(drive, "_FIRST_SLICE", 64)
    late, early = cuda.to_device(np.zeros(ELEMENTS, "i4")), np.zeros(1 << 20, "i4")
    args = np.array([late.address], "u8"), early
    simwarp.estimate(kernels["bump_rows"], 128, 32, args)
    assert not late.copy_to_host().any()
