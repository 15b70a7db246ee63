from functools import partial

import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.lib import amd
from tests.support.lanes import TARGETS, finding, in_lanes

wave = partial(in_lanes, target="mi300x")
LANES = np.arange(64)


def sources(function, **options):
    """The lane that each lane reads; -100 where it gets 0."""
    return (wave(function, **options) - 100).tolist()


@pytest.mark.parametrize("target", TARGETS)
def test_hip_shuffles_with_a_width(target):
    lane = np.arange(simwarp.get_target(target).warp_size)
    low = lane & ~15

    def reads(function):
        return (in_lanes(function, target=target) - 100).tolist()

    assert reads(lambda v, _: amd.shfl(v, -1, 16)) == list(low + 15)
    assert reads(lambda v, _: amd.shfl(v, 18, width=16)) == list(low + 2)
    assert reads(lambda v, _: amd.shfl_up(v, 3, 16)) == list(
        np.where(lane % 16 < 3, lane, lane - 3)
    )
    assert reads(lambda v, _: amd.shfl_down(v, 3, 16)) == list(lane + 3 * (lane % 16 < 13))
    assert reads(lambda v, _: amd.shfl_xor(v, 16, 16)) == list(lane & ~16)


def test_down_by_33_reaches_across_the_wave():
    assert sources(lambda v, _: amd.shfl_down(v, 33)) == [*range(33, 64), *range(31, 64)]


def test_a_shuffle_from_an_inactive_lane_gives_zero_on_amd_and_is_undefined_on_nvidia():
    assert wave(lambda v, _: amd.shfl_down(v, 1), active=3)[:2].tolist() == [101, 0]
    with finding("sync-mask", "lane 2"):
        in_lanes(lambda v, _: amd.shfl_down(v, 1), target="h100", active=3)


@pytest.mark.parametrize(
    ("dtype", "words"), [("i1", 1), ("f2", 1), ("i8", 2), ("f8", 2), ("c16", 4), ("?", 1)]
)
def test_a_shuffle_is_one_bpermute_for_each_word(dtype, words):
    values = np.random.default_rng(1).integers(-2, 2, 64).astype(dtype)
    with simwarp.options() as run:
        np.testing.assert_array_equal(wave(lambda v, _: amd.shfl_xor(v, 63), values), values[::-1])
    assert run.reports[0].opcodes["ds_bpermute_b32"] == words


def test_the_ballot_has_64_bits_and_no_inactive_lanes():
    results = wave(lambda _, lane: amd.ballot(lane & 1), active=0xF << 60 | 0xF0, dtype=np.uint64)
    assert results[63] == 0xA000_0000_0000_00A0


def test_bpermute_reads_and_permute_sends():
    def with_addresses(move, addresses):
        return wave(lambda v, lane: move(addresses[lane], v), active=7)[:3].tolist()

    assert with_addresses(amd.ds_bpermute, (8, 12, 260)) == [102, 0, 101]
    assert with_addresses(amd.ds_permute, (4, 4, 0)) == [102, 101, 0]


def test_the_offset_is_added_to_the_address():
    assert sources(lambda v, lane: amd.ds_bpermute(4 * lane, v, 9)) == list((LANES + 2) % 64)
    assert sources(lambda v, lane: amd.ds_permute(4 * lane, v, 9)) == list((LANES - 2) % 64)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (0x041F, LANES ^ 1),
        (0x7C1F, LANES ^ 31),
        (0x18 | 5 << 5, LANES & ~7 | 5),
        (0x03 | 8 << 5 | 9 << 10, LANES & 32 | (LANES & 3 | 8) ^ 9),
        (0x8000 | 0b00_01_10_11, LANES ^ 3),
    ],
)
def test_swizzle(pattern, expected):
    assert sources(lambda v, _: amd.ds_swizzle(v, pattern)) == list(expected)


def test_a_swizzle_from_an_inactive_lane_gives_zero():
    assert wave(lambda v, _: amd.ds_swizzle(v, 0x041F), active=7)[:3].tolist() == [101, 100, 0]


ROW, COLUMN = LANES & ~15, LANES & 15


@pytest.mark.parametrize(
    ("control", "source", "valid"),
    [
        (0b10_10_00_01, LANES & ~3 | np.tile([1, 0, 2, 2], 16), True),
        (0x103, LANES + 3, COLUMN < 13),
        (0x11F, LANES - 15, COLUMN == 15),
        (0x125, ROW | (LANES - 5) % 16, True),
        (0x130, LANES + 1, LANES < 63),
        (0x138, LANES - 1, LANES > 0),
        (0x134, (LANES + 1) % 64, True),
        (0x13C, (LANES - 1) % 64, True),
        (0x140, LANES ^ 15, True),
        (0x141, LANES ^ 7, True),
        (0x142, ROW - 1, LANES >= 16),
        (0x143, LANES * 0 + 31, LANES >= 32),
        (0x156, ROW + 6, True),
    ],
)
def test_dpp_controls(control, source, valid):
    assert sources(lambda v, _: amd.mov_dpp(v, control)) == list(np.where(valid, source, LANES))
    bounded = sources(lambda v, _: amd.mov_dpp(v, control, bound_ctrl=True))
    assert bounded == list(np.where(valid, source, -100))


def test_dpp_masks_suppress_only_the_write():
    results = sources(lambda v, _: amd.mov_dpp(v, 0x134, 0b0101, 0b1001, True, old=99))
    written = (LANES // 16 % 2 == 0) & np.isin(COLUMN // 4, (0, 3))
    assert results == list(np.where(written, LANES + 1, -1))


def test_an_inactive_dpp_source_is_invalid():
    assert wave(lambda v, _: amd.mov_dpp(v, 0x101, old=7), active=3)[:2].tolist() == [101, 7]


def test_readfirstlane_takes_the_lowest_active_lane():
    assert wave(lambda v, _: amd.readfirstlane(v), active=5 << 40)[42] == 140


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_readlane_gives_the_real_value_of_an_inactive_lane(dtype):
    values = np.arange(100, 164).astype(dtype)
    assert wave(lambda v, _: amd.readlane(v, 50), values, active=7)[:3].tolist() == [150] * 3


@cuda.jit
def read_across_a_branch(values, readers, out):
    lane = cuda.laneid
    value = values[lane]
    if readers[lane]:
        out[lane] = amd.readlane(value, 50)
    else:
        a, b, c, d = values[lane ^ 1], values[lane ^ 2], values[lane ^ 3], values[lane ^ 4]
        out[lane] = (a * b + c * d) * (a * c + b * d) * (a * d + b * c)
    amd.wave_barrier()


@cuda.jit
def read_while_a_copy_changes(values, readers, out):
    lane = cuda.laneid
    value = values[lane]
    if readers[lane]:
        out[lane] = amd.readlane(value, 50)
    else:
        total = value
        for place in range(lane):
            total += values[place]
        out[lane] = total
    amd.wave_barrier()


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("kernel", [read_across_a_branch, read_while_a_copy_changes])
def test_readlane_is_not_upset_by_what_the_other_lanes_ran(kernel, check):
    values, out = np.arange(100, 164, dtype=np.float32), np.zeros(64, np.float32)
    for seed in range(8):
        arguments = values, LANES < 3, out
        options = {"target": "mi300x", "seed": seed, "check": check}
        simwarp.launch(kernel, 1, 64, arguments, **options)
        assert out[:3].tolist() == [150] * 3


def test_the_lane_of_readlane_must_be_uniform():
    with finding("invalid-operand", "same in every lane"):
        wave(lambda v, lane: amd.readlane(v, lane))


@pytest.mark.parametrize(
    ("function", "target", "words"),
    [
        (lambda v, _: amd.ds_bpermute(0, v), "h100", "targets that have it: mi300x"),
        (lambda v, _: amd.mov_dpp(v, 0), "ascend950", "targets that have it: mi300x"),
        (lambda v, _: amd.mov_dpp(v, 0x100), "mi300x", "0x100 is not a DPP control"),
        (lambda v, _: amd.ds_swizzle(v, 0xC000), "mi300x", "rotate and FFT"),
        (lambda v, lane: amd.ds_swizzle(v, lane), "mi300x", "compile-time constant"),
    ],
)
def test_refusals(function, target, words):
    with pytest.raises(simwarp.CompileError, match=words):
        in_lanes(function, target=target)


@pytest.mark.parametrize("target", TARGETS)
def test_a_wave_barrier_orders_shared_memory(target):
    def swap(value, lane):
        tile = cuda.shared.array(64, np.int32)
        tile[lane] = value
        amd.wave_barrier()
        return tile[lane ^ 1]

    assert in_lanes(swap, target=target)[:2].tolist() == [101, 100]


@cuda.jit
def across_lanes(values, operands, widths, active, results, ballots):
    wave, lane = cuda.blockIdx.x, cuda.laneid
    x, operand, width = values[wave, lane], operands[wave, lane], widths[wave]
    if active[wave, lane]:
        out = results[:, wave, lane]
        out[0], out[1] = amd.shfl(x, operand - 99, width), amd.shfl_xor(x, operand, width)
        out[2], out[3] = amd.shfl_up(x, operand, width), amd.shfl_down(x, operand, width)
        out[4], out[5] = amd.ds_bpermute(-7 * operand, x, 5), amd.ds_permute(7 * operand, x, 5)
        out[6], out[7] = amd.ds_swizzle(x, 0x2D17), amd.mov_dpp(x, 0x113, 0xD, 0x7)
        out[8], ballots[wave, lane] = amd.readfirstlane(x), amd.ballot(operand & 1)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f2", ml_dtypes.bfloat16, "f4", "i8", "c16"])
def test_any_lanes_operands_and_widths_are_as_in_numpy(dtype):
    random, shape = np.random.default_rng(0), (70, 64)
    values = random.integers(0, 256, (70, 64 * np.dtype(dtype).itemsize), np.uint8)
    values = values > 127 if dtype == "?" else values.view(dtype)
    operands = random.integers(0, random.choice([4, 64, 80, 2**31], (70, 1)), shape)
    widths, active = (
        1 << np.arange(70) % 7,
        random.random(shape) < np.linspace(0.1, 1.5, 70)[:, None],
    )
    results, ballots = np.zeros((9, *shape), dtype), np.zeros(shape, np.uint64)
    arguments = values, operands, widths, active, results, ballots
    simwarp.launch(across_lanes, 70, 64, arguments, target="mi300x", check=dtype != "f4")

    for n, (x, d, width, on) in enumerate(zip(values, operands, widths, active)):
        low, senders = LANES & -width, np.full(64, 64)
        for lane in LANES[on]:
            senders[(7 * d[lane] + 5) // 4 % 64] = lane
        moves = (COLUMN >= 3) & np.roll(on, 3) & (ROW != 16) & (COLUMN < 12)
        read = [
            low + (d - 99) % width,
            np.where(LANES ^ d < low + width, LANES ^ d, LANES),
            np.where(LANES - d >= low, LANES - d, LANES),
            np.where(LANES + d < low + width, LANES + d, LANES),
            (5 - 7 * d) // 4 % 64,
            senders,
            LANES & 32 | (LANES & 0x17 | 8) ^ 11,
            np.where(moves, LANES - 3, LANES),
            np.full(64, on.argmax()),
        ]
        held = np.zeros(65, dtype)
        held[:64][on] = x[on]
        assert results[:, n, on].tobytes() == held[np.array(read)][:, on].tobytes()
        assert set(ballots[n, on].tolist()) <= {sum(1 << int(b) for b in LANES[on & (d % 2 > 0)])}


@pytest.mark.parametrize(
    ("function", "outside"),
    [
        (lambda n, lane: amd.shfl(lane, 1, n), (0, 12, 128, -8, 2**32 + 8)),
        (lambda n, lane: amd.shfl_up(lane, n), (-1, 2**32 + 1)),
        (lambda n, lane: amd.shfl_down(lane, n), (-1, 2**32 + 1)),
        (lambda n, lane: amd.shfl_xor(lane, n), (-1, 2**32 + 1)),
        (lambda n, lane: amd.readlane(lane, n), (-1, 64, 2**32)),
    ],
)
def test_a_width_distance_or_lane_that_hip_does_not_define_is_refused(function, outside):
    for number in outside:
        with finding("invalid-operand", f"not {number}"):
            wave(function, np.full(64, number))


def test_readlane_needs_a_lane_that_has_computed_the_value():
    assert wave(lambda v, _: amd.readlane(v + 1, 2), active=7)[:3].tolist() == [103] * 3
    with finding("invalid-operand", "lane 50"):
        wave(lambda v, _: amd.readlane(v + 1, 50), active=7)
    with finding("invalid-operand", "lane 50"):
        wave(lambda v, _: amd.readlane(v, 50), LANES == 50, active=7)
    with finding("invalid-operand", "lane 50"):
        arguments = LANES, LANES < 3, np.zeros(64)
        simwarp.launch(read_across_a_branch, 1, 48, arguments, target="mi300x")
