"""Large local arrays are backed as they are touched, and behave as small ones do."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda

SMALL, LARGE = 1000, 60_000
MODES = [{"check": False}, {"check": False, "workers": 2}, {"check": False, "timing": True}]


def leftovers(length):
    @cuda.jit
    def kernel(out, place, spread):
        mine, i = cuda.local.array(length, np.int32), cuda.grid(1)
        at = place - spread * cuda.threadIdx.x
        if cuda.blockIdx.x % 2 == 0:
            mine[at] = i
        mine[at - 1] = -i
        out[i, 0], out[i, 1] = mine[at], mine[at - 1]

    return kernel


KERNELS = {length: leftovers(length) for length in (SMALL, LARGE)}


@pytest.mark.parametrize("options", MODES, ids=["untimed", "workers", "timed"])
def test_no_block_sees_what_an_earlier_one_left(options):
    small, large = np.zeros((2, 100 * 40, 2), np.int32)
    simwarp.launch(KERNELS[SMALL], 100, 40, (small, SMALL - 1, 7), **options)
    simwarp.launch(KERNELS[LARGE], 100, 40, (large, LARGE - 1, 701), **options)
    assert np.array_equal(small, large)
    threads = np.arange(len(large))
    assert np.array_equal(large[:, 1], -threads)
    assert np.array_equal(large[:, 0], np.where(threads // 40 % 2, 0x7FFF7FFF, threads))


SOURCE = """
__device__ void round(int* out, int place, bool writes) {
  int mine[60000];
  if (writes) mine[place + threadIdx.x] = 1;
  if (mine[place + threadIdx.x]) out[blockIdx.x * 32 + threadIdx.x] = 1;
}
__global__ void rounds(int* out, int place, int written) {
  for (int n = 0; n < 2; n++) round(out, place, blockIdx.x + n < written);
}
__device__ __noinline__ int descend(int depth, int place, bool writes) {
  volatile int mine[8];
  if (writes) mine[place] = 7;
  return depth ? descend(depth - 1, place, writes) ^ descend(0, place, writes) : mine[place];
}
__global__ void recurses(int* out, int depth, int place) {
  out[blockIdx.x * 32 + threadIdx.x] = descend(depth, place, blockIdx.x % 2 == 0);
}
__global__ void prints(int place, int length, int written) {
  char text[60000];
  for (int i = 0; i < written; i++) text[place + i] = i < length ? 'a' + i % 26 : 0;
  printf("%.3000s|", text + place);
}
"""


@pytest.fixture(scope="module")
def module():
    return simwarp.load_source(SOURCE)


def kinds(kernel, grid, block, args):
    try:
        simwarp.launch(kernel, grid, block, args)
    except simwarp.KernelError as error:
        return [finding.kind.value for finding in error.findings]
    return []


@pytest.mark.parametrize(
    ("blocks", "written", "expected"),
    [(1, 1, ["uninitialized"]), (1, 2, []), (2, 2, ["uninitialized"]), (2, 3, [])],
)
def test_each_call_starts_unwritten(module, blocks, written, expected):
    args = np.zeros(64, np.int32), 40_950, written
    assert kinds(module["rounds"], blocks, 32, args) == expected


@pytest.mark.parametrize("options", MODES, ids=["untimed", "workers", "timed"])
def test_nor_what_it_left_on_the_call_stack(module, options):
    out = np.zeros((3000, 32), np.int32)
    simwarp.launch(module["recurses"], len(out), 32, (out, 2, 5), **options)
    assert (out[::2] == 7).all() and (out[1::2] == 0x7FFF7FFF).all()


def test_each_block_starts_unwritten():
    @cuda.jit
    def kernel(out, place, writers):
        mine = cuda.local.array(LARGE, np.int32)
        if cuda.blockIdx.x < writers:
            mine[place] = 1
        if mine[place]:
            out[cuda.grid(1)] = 1

    out = np.zeros(64, np.int32)
    assert kinds(kernel, 2, 32, (out, LARGE - 1, 1)) == ["uninitialized"]
    assert kinds(kernel, 2, 32, (out, LARGE - 1, 2)) == []


def test_printf_reads_across_pieces(module):
    report = simwarp.launch(module["prints"], 1, 1, (30_000, 2600, 2601))
    assert report.output == "abcdefghijklmnopqrstuvwxyz" * 100 + "|"
    assert kinds(module["prints"], 1, 1, (30_000, 0, 0)) == ["uninitialized"]
