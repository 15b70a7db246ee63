import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.lib import TensorMap, nvidia
from tests.support.lanes import finding

NVIDIA = ["h100", "b200"]


@cuda.jit
def fill_and_copy(source, valid, out):
    tile = cuda.shared.array(16, np.uint8, alignment=16)
    tile[:] = 255
    nvidia.cp_async(tile, source, source_size=valid, cache="cg")
    nvidia.cp_async_wait_all()
    out[:] = tile


@pytest.mark.parametrize("target", NVIDIA)
@pytest.mark.parametrize("valid", [0, 5, 16])
def test_what_is_not_read_is_filled_with_zeros(target, valid):
    source, out = np.arange(1, 17, dtype=np.uint8), np.ones(16, np.uint8)
    simwarp.launch(fill_and_copy, 1, 1, (source[:valid], valid, out), target=target)
    assert out.tolist() == [*range(1, valid + 1), *[0] * (16 - valid)]


def test_a_source_size_above_the_size_is_reported():
    with finding("invalid-operand", "17 bytes"):
        fill_and_copy[1, 1](np.zeros(32, np.uint8), 17, np.zeros(16, np.uint8))


def test_a_copy_never_reads_past_its_array():
    arguments = np.zeros(8, np.uint8), 9, np.zeros(16, np.uint8)
    for check in (True, False):
        with finding("out-of-bounds"):
            simwarp.launch(fill_and_copy, 1, 1, arguments, check=check)


@cuda.jit
def three_copies(source, reads, out):
    tile = cuda.shared.array(3, np.int32)
    tile[:] = -1
    nvidia.cp_async(tile[0:], source[0:], 4)
    nvidia.cp_async_commit_group()
    nvidia.cp_async(tile[1:], source[1:], 4)
    nvidia.cp_async_commit_group()
    nvidia.cp_async(tile[2:], source[2:], 4)
    nvidia.cp_async_wait_group(1)
    out[:reads] = tile[:reads]


@pytest.mark.parametrize("target", NVIDIA)
def test_waiting_for_all_but_one_group_lands_only_the_first_copy(target):
    source, out = np.array([7, 8, 9], np.int32), np.zeros(3, np.int32)
    simwarp.launch(three_copies, 1, 1, (source, 3, out), target=target, check=False)
    assert out.tolist() == [7, -1, -1]
    simwarp.launch(three_copies, 1, 1, (source, 1, out), target=target)
    with finding("race"):
        simwarp.launch(three_copies, 1, 1, (source, 2, out), target=target)


@cuda.jit
def hand_over(source, how, out):
    tile, full = cuda.shared.array(64, np.int32), cuda.shared.array(1, np.uint64)
    thread = cuda.threadIdx.x
    if thread == 0:
        nvidia.mbarrier_init(full, 64)
    cuda.syncthreads()
    nvidia.cp_async(tile[thread:], source[thread:], 4)
    if "wait" in how:
        nvidia.cp_async_wait_all()
    if "barrier" in how:
        cuda.syncthreads()
    if "noinc" in how:
        nvidia.cp_async_mbarrier_arrive(full, noinc=True)
        nvidia.mbarrier_wait_parity(full, 0)
    if "attach" in how:
        nvidia.cp_async_mbarrier_arrive(full)
    if "token" in how:
        token = nvidia.mbarrier_arrive(full)
        while not nvidia.mbarrier_test_wait(full, token):
            pass
    out[thread] = tile[63 - thread]


@pytest.mark.parametrize("how", ["wait barrier", "noinc", "attach token", "wait token"])
def test_ways_to_show_a_copy_to_other_threads(how):
    source, out = np.arange(64, dtype=np.int32), np.zeros(64, np.int32)
    hand_over[1, 64](source, how, out)
    np.testing.assert_array_equal(out, source[::-1])


@pytest.mark.parametrize("how", ["wait", "barrier", "token"])
def test_a_wait_or_a_barrier_alone_is_not_enough(how):
    with finding("race"):
        hand_over[1, 64](np.arange(64, dtype=np.int32), how, np.zeros(64, np.int32))


TENSOR = (100 * np.arange(6)[:, None] + np.arange(64)).astype(np.uint16)


@cuda.jit
def gather_twice(tensor_map, column, rows, expected, out):
    tile, full = cuda.shared.array((8, 16), np.uint16, 128), cuda.shared.array(1, np.uint64)
    nvidia.mbarrier_init(full, 1)
    nvidia.mbarrier_arrive_expect_tx(full, expected)
    nvidia.gather4(tile, tensor_map, column, rows, full)
    out[8, 0] = nvidia.mbarrier_test_parity(full, 0)
    nvidia.gather4(tile[4:], tensor_map, 0, rows, full)
    nvidia.mbarrier_wait_parity(full, 0)
    out[:8] = tile


def gathered(expected=256, column=56, box=(1, 16), target="b200"):
    out = np.ones((9, 16), np.uint16)
    arguments = TensorMap(TENSOR, box), column, (5, -1, 2, 5), expected, out
    simwarp.launch(gather_twice, 1, 1, arguments, target=target)
    return out


def test_gather4_fills_what_is_out_of_bounds():
    first = [*range(556, 564), *[0] * 8]
    assert gathered()[:4].tolist() == [first, [0] * 16, [*range(256, 264), *[0] * 8], first]


def test_the_second_gather_of_128_bytes_completes_a_phase_of_256():
    assert gathered()[8, 0] == 0


def test_expecting_more_bytes_than_come_is_a_deadlock():
    with finding("deadlock"):
        gathered(384)


def test_the_rules_of_gather4():
    with pytest.raises(simwarp.CompileError, match="targets that have it: b200"):
        gathered(target="h100")
    with pytest.raises(simwarp.CompileError, match=r"box of \(1, columns\)"):
        gathered(box=(4, 16))
    with finding("invalid-operand", "column 4"):
        gathered(column=4)


def test_the_swizzle_of_128_bytes_moves_0x290_to_0x2c0():
    assert nvidia.swizzled(0x290, 128) == 0x2C0


@pytest.mark.parametrize("swizzle", [0, 32, 64, 128])
def test_gathered_rows_lie_back_to_back_and_are_then_swizzled(swizzle):
    columns = (swizzle or 32) // 2

    @cuda.jit
    def kernel(tensor_map, out):
        tile = cuda.shared.array(8 * columns, np.uint16, alignment=1024)
        full = cuda.shared.array(1, np.uint64)
        nvidia.mbarrier_init(full, 1)
        nvidia.gather4(tile, tensor_map, 0, (0, 1, 2, 3), full)
        nvidia.gather4(tile[4 * columns :], tensor_map, 0, (4, 5, 0, 1), full)
        nvidia.mbarrier_arrive_expect_tx(full, 2 * tensor_map.box_bytes * 4)
        nvidia.mbarrier_wait_parity(full, 0)
        for place in range(len(tile)):
            out[place] = tile[nvidia.swizzled(2 * place, swizzle) // 2]

    out = np.zeros(8 * columns, np.uint16)
    arguments = TensorMap(TENSOR, (1, columns), swizzle=swizzle), out
    simwarp.launch(kernel, 1, 1, arguments, target="b200")
    np.testing.assert_array_equal(out, TENSOR[[0, 1, 2, 3, 4, 5, 0, 1], :columns].ravel())


@cuda.jit
def move_box(count, source, destination, after):
    tile, full = cuda.shared.array((4, 16), np.uint16, 128), cuda.shared.array(1, np.uint64)
    nvidia.mbarrier_init(full, 1)
    nvidia.mbarrier_arrive_expect_tx(full, source.box_bytes)
    nvidia.tensor_load(tile, source, (16, 4), full)
    nvidia.mbarrier_wait_parity(full, 0)
    nvidia.mbarrier_inval(full)
    nvidia.tensor_store(destination, (8, 1), tile)
    after[0] = count


@pytest.mark.parametrize("target", NVIDIA)
def test_a_box_goes_in_and_out_and_the_last_store_lands_at_exit(target):
    out, after = cuda.to_device(np.ones((4, 16), np.uint16)), np.zeros(1, int)
    arguments = 7, TensorMap(TENSOR, (4, 16)), TensorMap(out, (4, 16)), after
    simwarp.launch(move_box, 1, 1, arguments, target=target)
    expected = np.ones((4, 16), np.uint16)
    expected[1:3, 8:], expected[3, 8:] = TENSOR[4:, 16:24], 0
    np.testing.assert_array_equal(out.copy_to_host(), expected)
    assert after[0] == 7


@cuda.jit
def bulk_round_trip(source, out, waits, seen):
    tile, full = cuda.shared.array(8, np.int32, alignment=16), cuda.shared.array(1, np.uint64)
    nvidia.mbarrier_init(full, 1)
    nvidia.mbarrier_expect_tx(full, 32)
    nvidia.cp_async_bulk(tile, source, mbarrier=full)
    nvidia.mbarrier_arrive(full)
    nvidia.mbarrier_wait_parity(full, 0)
    nvidia.cp_async_bulk(out, tile, 32)
    nvidia.cp_async_bulk_commit_group()
    if waits > 0:
        nvidia.cp_async_bulk_wait_group(0, read=True)
    tile[0] = -1
    if waits > 1:
        nvidia.cp_async_bulk_wait_group(0)
    if seen is not None:
        seen[0] = out[0]


def test_a_bulk_store_reads_at_one_wait_and_writes_at_the_other():
    def run(waits, seen, **options):
        source, out = np.arange(1, 9, dtype=np.int32), np.zeros(8, np.int32)
        simwarp.launch(bulk_round_trip, 1, 1, (source, out, waits, seen), **options)
        return out[0], None if seen is None else seen[0]

    assert run(0, None, check=False) == (-1, None)
    assert run(1, None) == (1, None)
    assert run(1, np.ones(1), check=False) == (1, 0)
    assert run(2, np.zeros(1)) == (1, 1)
    for waits, seen in ((0, None), (1, np.ones(1))):
        with finding("race"):
            run(waits, seen)


@pytest.mark.parametrize("target", ["mi300x", "ascend950"])
def test_other_vendors_have_none_of_this(target):
    arguments = np.zeros(3, np.int32), 1, np.zeros(3, np.int32)
    with pytest.raises(simwarp.CompileError, match="targets that have it: a100, b200, h100"):
        simwarp.launch(three_copies, 1, 1, arguments, target=target)


@pytest.mark.parametrize("size", [4, 8, 16])
def test_any_thread_copy_is_as_in_numpy(size):
    @cuda.jit
    def kernel(source, starts, reads, out):
        tile, n = cuda.shared.array((128, size), np.uint8, alignment=16), cuda.threadIdx.x
        nvidia.cp_async(tile[n], source[starts[n] :], source_size=reads[n])
        nvidia.cp_async_wait_all()
        out[n] = tile[n]

    random = np.random.default_rng(size)
    source, starts = random.integers(1, 256, 64, np.uint8), random.integers(0, 64, 128) & -size
    reads, out = random.integers(0, size + 1, 128), np.ones((128, size), np.uint8)
    kernel[1, 128](source, starts, reads, out)
    places = np.arange(size)
    np.testing.assert_array_equal(out, source[starts[:, None] + places] * (places < reads[:, None]))


@cuda.jit
def box_round_trip(source, destination, origin, place, seen):
    tile, full = cuda.shared.array(1024, source.dtype, 1024), cuda.shared.array(1, np.uint64)
    nvidia.mbarrier_init(full, 1)
    nvidia.mbarrier_arrive_expect_tx(full, source.box_bytes)
    nvidia.tensor_load(tile, source, origin, full)
    nvidia.mbarrier_wait_parity(full, 0)
    for n in range(len(seen)):
        seen[n] = tile[nvidia.swizzled(n * tile.itemsize, source.swizzle) // tile.itemsize]
    nvidia.tensor_store(destination, place, tile)


@pytest.mark.parametrize(
    ("dtype", "axes", "swizzle"), [("u1", 1, 0), ("f2", 2, 32), ("i4", 3, 128), ("f8", 5, 64)]
)
def test_any_box_of_any_view_is_as_in_numpy(dtype, axes, swizzle):
    random, run = np.random.default_rng(axes), 16 // np.dtype(dtype).itemsize
    box = (*random.integers(1, 4, axes - 1), (swizzle or 48) // 16 * run)
    unit = np.array([1] * (axes - 1) + [run])
    for _ in range(25):
        shape = random.integers(1, 5, axes) * unit
        window = tuple(map(slice, unit, unit + shape))
        memory, stored = random.integers(1, 99, (2, *(shape + 2 * unit))).astype(dtype)
        origin, place = random.integers(-2, 3, axes) * unit, random.integers(0, 3, axes) * unit
        expected, wanted = np.zeros(box, dtype), stored.copy()
        for index in np.ndindex(box):
            if (origin + index >= 0).all() and (origin + index < shape).all():
                expected[index] = memory[window][tuple(origin + index)]
            if (place + index < shape).all():
                wanted[window][tuple(place + index)] = expected[index]
        maps = (TensorMap(x[window], box, swizzle=swizzle) for x in (memory, stored))
        seen = np.ones(expected.size, dtype)
        box_round_trip[1, 1](*maps, tuple(origin[::-1]), tuple(place[::-1]), seen)
        np.testing.assert_array_equal(seen, expected.ravel())
        np.testing.assert_array_equal(stored, wanted)


@cuda.jit
def with_operands(source, tensor_map, given):
    tile, full = cuda.shared.array(64, np.uint16, 128), cuda.shared.array(1, np.uint64)
    nvidia.mbarrier_init(full, given[0])
    nvidia.cp_async(tile[56:], source, 16, given[1])
    nvidia.mbarrier_expect_tx(full, given[2])
    nvidia.cp_async_bulk(tile[48:], source, given[3], mbarrier=full)
    nvidia.tensor_load(tile, tensor_map, (given[4], given[5]), full)
    nvidia.mbarrier_arrive_expect_tx(full, given[6])
    nvidia.mbarrier_arrive(full, given[7])
    nvidia.mbarrier_wait_parity(full, given[8])


def test_no_operand_is_cut_to_32_bits():
    arguments, good = (
        (TENSOR[0], TensorMap(TENSOR, (1, 8))),
        np.array([2, 4, 16, 16, 8, 1, 16, 1, 0]),
    )
    with_operands[1, 1](*arguments, good)
    for change in np.concatenate([np.eye(9, dtype=int) * n for n in (2**32, -(2**32))]):
        with finding("invalid-operand", "must be from"):
            with_operands[1, 1](*arguments, good + change)
    with finding("invalid-operand", "parity must be from 0 to 1, not 2"):
        with_operands[1, 1](*arguments, np.array([*good[:8], 2]))


def test_a_tile_needs_room_for_rows_that_are_a_whole_swizzle_apart():
    maps = TensorMap(TENSOR, (4, 16), swizzle=64), TensorMap(TENSOR.copy(), (4, 16))
    with pytest.raises(simwarp.CompileError, match="224 bytes is given a view of only 128"):
        move_box[1, 1](0, *maps, np.zeros(1))


def test_there_are_four_swizzles():
    with pytest.raises(ValueError, match="0, 32, 64 or 128"):
        nvidia.swizzled(0, 48)
