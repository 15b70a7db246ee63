import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.lib import ascend
from tests.support.lanes import TARGETS, finding, in_lanes

NPU = "ascend950"
SOME = 0x0000FF0F
SHUFFLES = {
    "idx": ascend.warp_shfl_sync,
    "up": ascend.warp_shfl_up_sync,
    "down": ascend.warp_shfl_down_sync,
    "xor": ascend.warp_shfl_xor_sync,
}
REDUCTIONS = {
    "add": ascend.warp_reduce_add_sync,
    "max": ascend.warp_reduce_max_sync,
    "min": ascend.warp_reduce_min_sync,
}


def agreed(function, values=None, active=SOME, target=NPU, **options):
    results = in_lanes(function, values, target=target, active=active, **options)
    (result,) = {results[lane].item() for lane in range(32) if active >> lane & 1}
    return result


@pytest.mark.parametrize("target", TARGETS)
def test_votes_are_among_the_active_lanes(target):
    def vote(function):
        return agreed(function, target=target, dtype=np.int64)

    assert vote(lambda _, lane: ascend.warp_ballot_sync(lane & 1)) == 0x0000AA0A
    assert vote(lambda _, lane: ascend.warp_any_sync(lane & 1)) == 1
    assert vote(lambda _, lane: ascend.warp_all_sync(lane & 1)) == 0
    assert vote(lambda _, lane: ascend.warp_active_mask()) == SOME


def test_inactive_lanes_have_no_say():
    assert agreed(lambda _, lane: ascend.warp_all_sync(lane < 16)) == 1
    assert agreed(lambda _, lane: ascend.warp_any_sync(lane >= 16)) == 0


def test_uni_is_whether_the_lanes_agree_on_being_nonzero():
    assert agreed(lambda value, _: ascend.uni(value)) == 1
    assert agreed(lambda _, lane: ascend.uni(lane >= 16)) == 1
    assert agreed(lambda _, lane: ascend.uni(lane & 1)) == 0


def test_the_ballot_is_unsigned():
    assert agreed(lambda *_: ascend.warp_ballot_sync(1), active=-1, dtype=np.int64) == 0xFFFFFFFF


def test_exited_lanes_and_the_missing_end_of_a_warp_are_inactive():
    @cuda.jit
    def kernel(out):
        if cuda.threadIdx.x % 2:
            return
        out[cuda.threadIdx.x // 32] = ascend.warp_active_mask()

    out = np.zeros(2, np.uint32)
    simwarp.launch(kernel, 1, 40, (out,), target=NPU, check=False)
    assert out.tolist() == [0x55555555, 0x55]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("mode", "operand", "lanes", "expected"),
    [
        ("idx", 13, [0, 7, 20], [105, 105, 121]),
        ("up", 3, range(8, 16), [108, 109, 110, 108, 109, 110, 111, 112]),
        ("down", 3, range(8, 16), [111, 112, 113, 114, 115, 113, 114, 115]),
        ("xor", 5, range(8), [105, 104, 107, 106, 101, 100, 103, 102]),
        ("xor", 8, [3, 11, 19, 27], [103, 103, 119, 119]),
    ],
)
def test_shuffles_in_groups_of_eight(target, mode, operand, lanes, expected):
    shuffle = SHUFFLES[mode]
    results = in_lanes(lambda value, _: shuffle(value, operand, 8), target=target)
    assert results[list(lanes)].tolist() == expected


def source_lane(mode, lane, operand, width):
    low = lane - lane % width
    high = low + width - 1
    return {
        "idx": low + operand % width,
        "up": lane - operand if lane - operand >= low else lane,
        "down": lane + operand if lane + operand <= high else lane,
        "xor": lane ^ operand if lane ^ operand <= high else lane,
    }[mode]


@pytest.mark.parametrize("mode", SHUFFLES)
def test_every_width_with_an_operand_for_each_lane(mode):
    shuffle = SHUFFLES[mode]

    @cuda.jit
    def kernel(operands, width, out):
        place = cuda.grid(1)
        out[place] = shuffle(cuda.laneid, operands[place], width)

    operands, out = np.arange(32 * 32) % 33 % 32, np.zeros(32 * 32, int)
    for width in (1, 2, 4, 8, 16, 32):
        simwarp.launch(kernel, 32, 32, (operands, width, out), target=NPU)
        assert out.tolist() == [source_lane(mode, n % 32, x, width) for n, x in enumerate(operands)]


@pytest.mark.parametrize("mode", SHUFFLES)
def test_an_operand_outside_0_to_31_is_refused(mode):
    shuffle = SHUFFLES[mode]

    @cuda.jit
    def kernel(operands):
        shuffle(cuda.laneid, operands[cuda.laneid], 8)

    for operand in (32, 33, -1, 2**32, -(2**63)):
        with finding("invalid-operand", f"from 0 to 31, not {operand}"):
            simwarp.launch(kernel, 1, 32, (np.array([0] * 31 + [operand]),), target=NPU)
    with pytest.raises(simwarp.CompileError, match="from 0 to 31, not 32"):
        in_lanes(lambda value, _: shuffle(value, 32), target=NPU)


@pytest.mark.parametrize(
    "dtype",
    [
        *(np.int32, np.uint32, np.int64, np.uint64, np.float16, np.float32, ml_dtypes.bfloat16),
        *(cuda.half2.dtype, cuda.bfloat16x2.dtype),
    ],
)
def test_shuffles_keep_every_bit_of_the_nine_types(dtype):
    values = np.frombuffer(np.random.default_rng(0).bytes(32 * np.dtype(dtype).itemsize), dtype)
    results = in_lanes(lambda value, _: ascend.warp_shfl_xor_sync(value, 31), values, target=NPU)
    assert results.tobytes() == values[::-1].tobytes()


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float64, bool, np.complex64])
def test_a_shuffle_of_another_type_lists_the_nine(dtype):
    with pytest.raises(simwarp.CompileError, match=r"only int32, uint32, .*half2.*bfloat16x2"):
        in_lanes(lambda value, _: ascend.warp_shfl_sync(value, 0), np.ones(32, dtype), target=NPU)


@pytest.mark.parametrize("width", [0, 6, 12, 64])
def test_a_width_that_is_no_power_of_two_up_to_32_is_refused(width):
    with pytest.raises(simwarp.CompileError, match=f"up to 32, not {width}"):
        in_lanes(lambda value, _: ascend.warp_shfl_sync(value, 0, width), target=NPU)
    with finding("invalid-operand", f"not {width}"):
        widths = np.full(32, width, np.int32)
        in_lanes(lambda value, _: ascend.warp_shfl_sync(value, 0, value), widths, target=NPU)


def test_reading_an_inactive_lane_is_reported():
    assert agreed(lambda value, _: ascend.warp_shfl_sync(value, 3)) == 103
    with finding("sync-mask", "lane 4"):
        agreed(lambda value, _: ascend.warp_shfl_sync(value, 4))


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.float16, np.float32])
@pytest.mark.parametrize(("mode", "expected"), [("add", 98), ("max", 15), ("min", 0)])
def test_reductions_combine_the_active_lanes(dtype, mode, expected):
    reduce = REDUCTIONS[mode]
    assert agreed(lambda value, _: reduce(value), np.arange(32).astype(dtype)) == expected


def test_integers_keep_their_signedness_and_wrap():
    values = np.arange(-2, 30, dtype=np.int32)
    assert agreed(lambda x, _: ascend.warp_reduce_min_sync(x), values) == -2
    assert agreed(lambda x, _: ascend.warp_reduce_max_sync(x), values.view(np.uint32)) == 2**32 - 1
    large = np.full(32, 2**31 - 1, np.int32)
    assert agreed(lambda x, _: ascend.warp_reduce_add_sync(x), large, active=3) == -2


def test_floats_are_added_as_a_tree_with_neighbours_first():
    halves, floats = np.ones(32, np.float16), np.zeros(32, np.float32)
    halves[0], floats[[0, 1, 17]] = 2048, [2**24, 1, 1]
    assert agreed(lambda x, _: ascend.warp_reduce_add_sync(x), halves, active=-1) == 2078
    assert agreed(lambda x, _: ascend.warp_reduce_add_sync(x), floats, active=-1) == 16777216


def test_extremes_of_floats_skip_nans_and_inactive_lanes():
    values = -np.arange(1, 33, dtype=np.float32)
    values[0] = np.nan
    assert agreed(lambda x, _: ascend.warp_reduce_max_sync(x), values) == -2
    assert agreed(lambda x, _: ascend.warp_reduce_min_sync(x), values) == -16


@pytest.mark.parametrize("dtype", [np.int64, np.float64, ml_dtypes.bfloat16, np.int16])
def test_a_reduction_of_another_type_lists_the_four(dtype):
    with pytest.raises(simwarp.CompileError, match=r"only int32, uint32, float16.*float32"):
        agreed(lambda value, _: ascend.warp_reduce_max_sync(value), np.ones(32, dtype))


def test_only_ascend_sums_floats_in_one_operation():
    with pytest.raises(simwarp.CompileError, match="targets that have it: ascend950"):
        agreed(lambda x, _: ascend.warp_reduce_add_sync(x), np.ones(32, np.float32), target="h100")


@cuda.jit
def reverse(values, leavers):
    tile, thread = cuda.shared.array(64, np.int32), cuda.threadIdx.x
    tile[thread] = values[thread]
    if thread < leavers:
        return
    ascend.thread_barrier()
    values[thread] = tile[63 - thread]


def test_the_barrier_orders_memory_and_waits_even_for_threads_that_have_exited():
    values = np.arange(64, dtype=np.int32)
    simwarp.launch(reverse, 1, 64, (values, 0), target=NPU)
    assert values.tolist() == list(range(63, -1, -1))
    with finding("deadlock"):
        simwarp.launch(reverse, 1, 64, (values, 1), target=NPU, check=False)


@cuda.jit
def publish(data, flag, out, fenced):
    if cuda.blockIdx.x == 0:
        data[0] = 7
        if fenced:
            ascend.thread_fence()
        cuda.atomic.exch(flag, 0, 1)
    else:
        while cuda.atomic.add(flag, 0, 0) == 0:
            pass
        ascend.thread_fence()
        out[0] = data[0]


def test_the_fence_orders_a_write_before_a_flag():
    data, flag, out = np.zeros((3, 1), np.int32)
    simwarp.launch(publish, 2, 1, (data, flag, out, True), target=NPU)
    assert out[0] == 7
    flag[0] = 0
    with finding("race"):
        simwarp.launch(publish, 2, 1, (data, flag, out, False), target=NPU)


@cuda.jit
def among_the_active(values, active, results, votes):
    place = cuda.grid(1)
    x = values[place]
    if active[place]:
        results[0, place] = ascend.warp_reduce_add_sync(x)
        results[1, place] = ascend.warp_reduce_max_sync(x)
        results[2, place] = ascend.warp_reduce_min_sync(x)
        votes[0, place], votes[1, place] = ascend.warp_all_sync(x), ascend.warp_any_sync(x)
        votes[2, place], votes[3, place] = ascend.uni(x), ascend.warp_ballot_sync(x)
        votes[4, place] = ascend.warp_active_mask()


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.float16, np.float32])
def test_votes_and_reductions_of_any_lanes_are_as_in_numpy(dtype):
    random, shape = np.random.default_rng(0), (200, 32)
    active, nonzero = random.random((2, *shape)) < random.choice([0, 0.1, 0.6, 1], (2, 200, 1))
    active[np.arange(200), random.integers(0, 32, 200)] = True
    is_float = np.dtype(dtype).kind == "f"
    numbers = random.normal(0, 100, shape) if is_float else random.integers(0, 2**32, shape)
    values = (numbers * nonzero).astype(dtype)
    results, votes = np.zeros((3, values.size), dtype), np.zeros((5, values.size), np.int64)
    arguments = values.ravel(), active.ravel(), results, votes
    simwarp.launch(among_the_active, 100, 64, arguments, target=NPU)

    sums = values * active
    while sums.shape[1] > 1:
        sums = sums[:, ::2] + sums[:, 1::2]
    taking_part, bits = [x[on] for x, on in zip(values, active)], 1 << np.arange(32)
    every, some = (nonzero | ~active).all(1), (nonzero & active).any(1)
    expected = sums[:, 0], [x.max() for x in taking_part], [x.min() for x in taking_part]
    expected += every, some, every | ~some, (nonzero & active) @ bits, active @ bits
    for found, wanted in zip((*results, *votes), expected, strict=True):
        np.testing.assert_array_equal(found[active.ravel()], np.repeat(wanted, active.sum(1)))
