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
    with pytest.raises(simwarp.CompileError, match="targets that have it: b200, h100"):
        simwarp.launch(three_copies, 1, 1, arguments, target=target)
