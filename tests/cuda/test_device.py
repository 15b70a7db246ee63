"""The device API, on warps of both widths."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.cuda import random
from tests.support.python_kernels import finding, mapped

WIDTHS = pytest.mark.parametrize(("target", "width"), [("h100", 32), ("mi300x", 64)])
LANES = np.arange(64)


@WIDTHS
@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float16, np.float64])
def test_shuffles(target, width, dtype):
    values, lane = (LANES - 9).astype(dtype), LANES % width
    sources = {
        cuda.shfl_sync: LANES - lane + 3,
        cuda.shfl_up_sync: np.where(lane >= 3, LANES - 3, LANES),
        cuda.shfl_down_sync: np.where(lane + 3 < width, LANES + 3, LANES),
        cuda.shfl_xor_sync: LANES ^ 3,
    }
    for shuffle, source in sources.items():
        have = mapped(lambda x, f=shuffle: f(cuda.full_mask, x, 3), values, target=target)
        np.testing.assert_array_equal(have, values[source])


def test_a_long_shuffle_follows_the_target():
    def function(x):
        return cuda.shfl_down_sync(cuda.full_mask, x, cuda.warpsize + 1)

    assert mapped(function, LANES, target="h100")[0] == 1
    assert mapped(function, LANES, target="mi300x")[0] == 0


@WIDTHS
def test_masks_are_as_wide_as_the_warp(target, width):
    def run(function):
        return [n % 2**width for n in mapped(function, LANES, dtype="u8", target=target).tolist()]

    odd = int("10" * (width // 2), 2)
    assert run(lambda x: cuda.full_mask) == [2**width - 1] * 64
    assert run(lambda x: cuda.ballot_sync(cuda.full_mask, x % 2)) == [odd] * 64
    assert run(lambda x: cuda.match_any_sync(cuda.full_mask, x % 2)) == [odd >> 1, odd] * 32
    assert run(lambda x: cuda.activemask() if x % 2 else np.uint32(0)) == [0, odd] * 32
    assert run(lambda x: cuda.lanemask_lt()) == [2 ** (n % width) - 1 for n in range(64)]
    assert run(lambda x: cuda.all_sync(cuda.full_mask, x < 40)) == [width == 32] * 32 + [0] * 32


def test_lanes_meet_again_before_branching_on_a_compound_condition():
    table = np.arange(64)

    def function(x):
        if x % 2 and table[x] > 100:
            return 0
        return cuda.popc(cuda.activemask())

    assert set(mapped(function, LANES)) == {32}


@pytest.mark.parametrize("dtype", [np.int32, np.uint64, np.float32, np.float64])
def test_atomics(dtype):
    @cuda.jit
    def kernel(cells, old):
        i = cuda.grid(1)
        cuda.atomic.add(cells, (0, 0), i)
        cuda.atomic.sub(cells, (0, -1), 1)
        cuda.atomic.max(cells[1], 0, i)
        cuda.atomic.nanmin(cells[1], 1, i + 5)
        old[i] = cuda.atomic.add(cells[2], 0, 1)

    cells, old = np.array([[0, 100], [0, 99], [0, 0]], dtype), np.zeros(80, dtype)
    kernel[2, 40](cells, old)
    assert cells.tolist() == [[3160, 20], [79, 5], [80, 0]]
    assert sorted(old) == list(range(80))


def test_a_device_function_has_one_shared_array_and_a_local_one_for_each_call():
    @cuda.jit(device=True, inline="always")
    def arrays():
        return cuda.shared.array(1, np.int32), cuda.local.array(1, np.int32)

    def function(x):
        first, second = arrays(), arrays()
        first[0][0], first[1][0], second[0][0], second[1][0] = 1, 1, 2, 2
        return 10 * first[0][0] + first[1][0]

    assert mapped(function, [0]).tolist() == [21]


def test_a_missing_barrier_is_a_race_that_names_the_array():
    @cuda.jit
    def rotate(x, wait):
        tile = cuda.shared.array(64, np.float64)
        t = cuda.threadIdx.x
        tile[t] = x[t]
        if wait:
            cuda.syncthreads()
        x[t] = tile[t - 1]

    x = np.arange(64.0)
    rotate[1, 64](x, True)
    np.testing.assert_array_equal(x, np.roll(LANES, 1))
    error = finding(rotate, x, False, threads=64)
    assert "race" in [found.kind for found in error.findings] and "tile" in str(error)


@pytest.mark.parametrize("target", ["h100", "mi300x"])
def test_grid_sync(target):
    @cuda.jit
    def mirror(rows):
        everyone, i = cuda.cg.this_grid(), cuda.grid(1)
        for row in range(1, len(rows)):
            rows[row, i] = rows[row - 1, -1 - i] + 1
            everyone.sync()

    for _ in range(2):
        rows = np.zeros((4, 200))
        rows[0] = np.arange(200)
        simwarp.launch(mirror, 5, 40, (rows,), target=target)
        np.testing.assert_array_equal(rows[3], rows[0, ::-1] + 3)


def test_cache_hints():
    @cuda.jit
    def kernel(x):
        cuda.stcs(x, 1, cuda.ldcg(x, 0) + 1)

    x = np.zeros(2, np.float32)
    opcodes = simwarp.launch(kernel, 1, 1, (x,)).opcodes
    assert x[1] == 1 and {"ld.global.cg.f32", "st.global.cs.f32"} <= opcodes.keys()


def test_random_streams_are_numbas():
    """The numbers are from numba.cuda.random's functions, run on the CPU."""

    @cuda.jit
    def draw(states, out):
        i = cuda.grid(1)
        out[i, 0] = random.xoroshiro128p_uniform_float64(states, i)
        out[i, 1] = random.xoroshiro128p_normal_float32(states, i)
        random.xoroshiro128p_jump(states, i)
        out[i, 2] = random.xoroshiro128p_uniform_float32(states, i)

    out = np.zeros((3, 3))
    draw[1, 3](random.create_xoroshiro128p_states(3, seed=12, subsequence_start=5), out)
    want = [
        [0.75092974, -0.043432642, 0.343406379],
        [0.211471796, -0.129018143, 0.146299899],
        [0.343028004, 0.203134447, 0.265907854],
    ]
    np.testing.assert_allclose(out, want, 2e-6)
