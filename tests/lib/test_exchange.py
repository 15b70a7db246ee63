import math

import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.lib import ExchangeOp, WarpExchange
from tests.support.lanes import TARGETS, finding

SHUFFLES = [op for op in ExchangeOp if not op.uses_storage]
THROUGH_STORAGE = [op for op in ExchangeOp if op.uses_storage]
STORAGE_SHAPES = [(8, 4), (16, 4), (32, 2), (32, 4), (32, 5), (64, 4), (1, 3)]
EXAMPLE = np.array([[10, 11], [20, 21], [30, 31], [40, 41]], np.int32)


@cuda.jit
def exchanging(op, exchange, in_place, data, out):
    thread, count = cuda.threadIdx.x, exchange.items_per_thread
    storage = cuda.shared.array((128 // exchange.warp_size, exchange.storage_size), exchange.dtype)
    own = storage[thread // exchange.warp_size]
    items = cuda.local.array(count, data.dtype)
    items[:] = data[thread]
    if in_place is None:
        results = cuda.local.array(count, out.dtype)
        op(exchange, items, results, own)
        out[thread] = results
    else:
        op(exchange, items, own)
        out[thread] = items


def exchanged(op, data, lanes, target, in_place=None, dtype=None):
    out = np.zeros(data.shape, dtype or data.dtype)
    arguments = op, WarpExchange(data.dtype, data.shape[1], lanes), in_place, data, out
    return out, simwarp.launch(exchanging, 1, len(data), arguments, target=target)


def expected(op, data, lanes):
    count = data.shape[1]
    if op.to_striped:
        return data.reshape(-1, count, lanes).transpose(0, 2, 1).reshape(data.shape)
    return data.reshape(-1, lanes, count).transpose(0, 2, 1).reshape(data.shape)


def ascending(count, dtype=np.int32):
    return (np.arange(128 * count) - 100).reshape(128, count).astype(dtype)


def cross_lane_operations(report):
    return sum(n for name, n in report.opcodes.items() if name.startswith(("shfl", "ds_", "v_")))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("op", ExchangeOp)
def test_the_example_of_four_lanes(op, target):
    striped, blocked = [10, 30, 11, 31, 20, 40, 21, 41], [10, 20, 30, 40, 11, 21, 31, 41]
    for in_place in (None, "in place"):
        out, _ = exchanged(op, EXAMPLE, 4, target, in_place)
        assert out.ravel().tolist() == (striped if op.to_striped else blocked)


@pytest.mark.parametrize(("lanes", "count"), STORAGE_SHAPES)
@pytest.mark.parametrize("op", THROUGH_STORAGE)
def test_through_storage(op, lanes, count):
    for target in ["mi300x"] + ["h100"] * (lanes <= 32):
        out, report = exchanged(op, ascending(count), lanes, target)
        np.testing.assert_array_equal(out, expected(op, ascending(count), lanes))
        assert cross_lane_operations(report) == 0


def upstream_operations(lanes, count):
    """Of rocPRIM's blocked_to_striped_shuffle, for each word. Its reverse never takes fewer."""
    if count == lanes:
        return count // 2 * int(math.log2(count))
    if lanes >= 4 and count % 4 == 0 and count % (lanes // 4) == 0:
        return 3 * count // 2 + 2 * (count - 4 * count // lanes)
    return 2 * (count - count // lanes) if count % lanes == 0 else count * count


UPSTREAM_COUNTS = {
    (8, 4): 6 + 4,
    (8, 8): 12,
    (64, 4): 16,
    (64, 8): 64,
    (64, 16): 24 + 30,
    (64, 32): 48 + 60,
    (64, 64): 160 + 32,
}
OTHER_SHAPES = [
    *((16, 4), (32, 2), (32, 4), (16, 16), (32, 32), (32, 8), (8, 32), (8, 64), (16, 64), (16, 2)),
    *((4, 8), (2, 6)),  # rocPRIM gets these two wrong
    *((1, 3), (2, 2), (4, 4), (32, 1), (8, 12), (16, 12), (32, 24), (64, 48)),
]


@pytest.mark.parametrize(("lanes", "count"), [*UPSTREAM_COUNTS, *OTHER_SHAPES])
@pytest.mark.parametrize("op", SHUFFLES)
def test_shuffles_take_no_more_operations_than_upstream(op, lanes, count):
    most = upstream_operations(lanes, count)
    assert most == UPSTREAM_COUNTS.get((lanes, count), most)
    out, report = exchanged(op, ascending(count)[:64], lanes, "mi300x")
    np.testing.assert_array_equal(out, expected(op, ascending(count)[:64], lanes))
    assert cross_lane_operations(report) <= min(most, count)
    assert not any("shared" in name for name in report.opcodes)


@pytest.mark.parametrize("target", ["h100", "ascend950"])
@pytest.mark.parametrize(("lanes", "count"), [(32, 4), (8, 8), (16, 12), (2, 6)])
@pytest.mark.parametrize("op", SHUFFLES)
def test_shuffles_on_warps_of_32(op, lanes, count, target):
    out, report = exchanged(op, ascending(count), lanes, target)
    np.testing.assert_array_equal(out, expected(op, ascending(count), lanes))
    assert 0 < cross_lane_operations(report) <= 4 * count


@pytest.mark.parametrize("dtype", ["i1", "i2", "i8", "f2", "f4", "f8", "c16", ml_dtypes.bfloat16])
@pytest.mark.parametrize("op", [THROUGH_STORAGE[0], SHUFFLES[1]])
def test_types(op, dtype):
    data = ascending(4, dtype)
    out, _ = exchanged(op, data, 8, "mi300x", "in place")
    assert out.tobytes() == expected(op, data, 8).tobytes()


@pytest.mark.parametrize("op", ExchangeOp)
def test_another_output_type_is_a_conversion(op):
    data = ascending(4, np.float32) * 0.75
    out, _ = exchanged(op, data, 8, "h100", dtype=np.int16)
    np.testing.assert_array_equal(out, expected(op, data, 8).astype(np.int16))


PAIRS = WarpExchange(np.int32, 2, 4)


@cuda.jit
def scattering(data, all_ranks, out):
    lane = cuda.threadIdx.x
    storage = cuda.shared.array((3, PAIRS.storage_size), np.int32)
    items, ranks = cuda.local.array(2, np.int32), cuda.local.array(2, np.int32)
    results = cuda.local.array(2, np.float32)
    items[:], ranks[:] = data[lane], all_ranks[lane]
    PAIRS.scatter_to_striped(items, results, ranks, storage[0])
    out[0, lane] = results
    PAIRS.scatter_to_striped(items, ranks, storage[1])
    out[1, lane] = items
    items[:] = data[lane]
    PAIRS.scatter_to_striped(items, ranks=ranks, storage=storage[2])
    out[2, lane] = items


def scattered(ranks, target):
    out = np.zeros((3, 4, 2), np.int32)
    arguments = EXAMPLE, np.array(ranks, np.int32).reshape(4, 2), out
    simwarp.launch(scattering, 1, 4, arguments, target=target)
    return out.reshape(3, 8).tolist()


@pytest.mark.parametrize("target", TARGETS)
def test_scatter(target):
    assert scattered([7, 0, 6, 1, 5, 2, 4, 3], target) == [[11, 40, 21, 30, 31, 20, 41, 10]] * 3


@pytest.mark.parametrize("target", ["h100", "mi300x"])
def test_bad_ranks_are_reported(target):
    for rank in (8, -1):
        with finding("out-of-bounds", f"rank {rank}"):
            scattered([rank, 0, 6, 1, 5, 2, 4, 3], target)
    with finding("invalid-operand", "two items have the rank 0"):
        scattered([0, 0, 6, 1, 5, 2, 4, 3], target)
    with finding("race"):
        scattered([7, 0, 6, 0, 5, 2, 4, 3], target)


def test_reusing_the_storage_needs_a_sync():
    @cuda.jit
    def kernel(sync):
        storage, items = cuda.shared.array(8, np.int32), cuda.local.array(2, np.int32)
        items[:] = cuda.laneid
        PAIRS.blocked_to_striped(items, storage=storage)
        if sync:
            cuda.syncwarp(0xF)
        PAIRS.blocked_to_striped(items, items, storage)

    kernel[1, 4](True)
    with finding("race"):
        kernel[1, 4](False)


def test_storage_has_no_padding():
    assert WarpExchange(np.float64, 5, 32).storage_size == 160


def test_refusals():
    with pytest.raises(simwarp.CompileError, match="warp_size=32 and items_per_thread=5"):
        exchanged(SHUFFLES[0], ascending(5), 32, "h100")
    with pytest.raises(simwarp.CompileError, match="64 lanes is wider than a warp of h100"):
        exchanged(THROUGH_STORAGE[0], ascending(4), 64, "h100")
    for count, lanes in [(4, 12), (4, 128), (0, 8), (2.0, 8)]:
        with pytest.raises(simwarp.SimwarpError, match="must be a po"):
            WarpExchange(np.int32, count, lanes)


@cuda.jit
def scattering_rows(exchange, data, ranks, out):
    thread = cuda.threadIdx.x + cuda.blockDim.x * cuda.threadIdx.y
    storage = cuda.shared.array((128 // exchange.warp_size, exchange.storage_size), exchange.dtype)
    own = storage[thread // exchange.warp_size]
    exchange.scatter_to_striped(data[thread], out[thread], ranks[thread], own)


@pytest.mark.parametrize("seed", range(8))
def test_any_shape_and_type_is_as_in_numpy(seed):
    random, target = np.random.default_rng(seed), TARGETS[seed % 4]
    lanes = min(1 << seed % 7, simwarp.get_target(target).warp_size)
    count = int(
        random.choice([n for n in range(1, 13) if WarpExchange("i4", n, lanes).can_shuffle])
    )
    dtype = np.dtype(["u1", "f2", "c8", "u8", "i2", cuda.float32x2.dtype, "f8", "u4"][seed])
    data = random.integers(0, 256, (128, 2 * count * dtype.itemsize), np.uint8).view(dtype)[:, ::2]
    for op in ExchangeOp:
        out, _ = exchanged(op, data, lanes, target)
        assert out.tobytes() == expected(op, data, lanes).tobytes()

    ranks = random.random((128 // lanes, lanes * count)).argsort().astype(["i2", "u8"][seed % 2])
    arguments = WarpExchange(dtype, count, lanes), data, ranks.reshape(128, count), out
    simwarp.launch(scattering_rows, 1, (8, 16), arguments, target=target, check=seed % 3 > 0)
    placed = np.take_along_axis(data.reshape(ranks.shape), ranks.argsort(), 1).reshape(data.shape)
    assert out.tobytes() == expected(ExchangeOp.BLOCKED_TO_STRIPED, placed, lanes).tobytes()


@pytest.mark.parametrize("target", ["h100", "mi300x", "ascend950"])
@pytest.mark.parametrize("op", [THROUGH_STORAGE[0], SHUFFLES[0]])
def test_a_logical_warp_that_lacks_a_lane_is_reported(op, target):
    with finding("sync-mask"):
        exchanged(op, EXAMPLE[:3], 4, target)


def test_a_row_of_another_length_is_reported():
    rows = np.zeros((4, 3), np.int32)
    with finding("invalid-operand", "3 items, not 2"):
        scattering_rows[1, 4](PAIRS, rows, np.arange(8).reshape(4, 2), rows)
