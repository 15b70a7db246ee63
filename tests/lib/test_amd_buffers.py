from functools import partial

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.lib import amd
from tests.support.lanes import finding

launch = partial(simwarp.launch, target="mi300x")


def dwords():
    return np.arange(1, 9, dtype=np.int32)


@cuda.jit
def load_four(memory, records, voffset, soffset, out):
    buffer = amd.make_buffer(memory, records)
    out[0], out[1], out[2], out[3] = amd.buffer_load(buffer, voffset, soffset, count=4)
    out[4], out[5], out[6], out[7] = amd.buffer_load(buffer, voffset, soffset, 4, count=4)


@pytest.mark.parametrize(
    ("records", "voffset", "immediate", "soffset", "expected"),
    [
        (24, 0, 0, 0, [1, 2, 3, 4]),
        (24, 16, 0, 0, [5, 6, 0, 0]),
        (24, 24, 0, 0, [0, 0, 0, 0]),
        (24, 0, 0, 16, [5, 6, 0, 0]),
        (22, 16, 0, 0, [5, 0, 0, 0]),
        (24, 0xFFFFFFFC, 4, 0, [1, 2, 3, 4]),
        (24, 0, 4, 0, [2, 3, 4, 5]),
        (24, 2, 0, 0, [1, 2, 3, 4]),
        (24, 4, 0, 0xFFFFFFFC, [0, 0, 0, 0]),
    ],
)
def test_the_range_check_is_dword_by_dword(records, voffset, immediate, soffset, expected):
    out = np.full(8, -1, np.int32)
    launch(load_four, 1, 1, (dwords(), records, voffset, soffset, out))
    assert out[immediate : immediate + 4].tolist() == expected


def test_a_descriptor_that_claims_too_much_protects_nothing():
    with finding("out-of-bounds"):
        launch(load_four, 1, 1, (dwords(), 64, 32, 0, np.zeros(8, np.int32)))


def test_stores_and_atomics_out_of_range_are_dropped():
    @cuda.jit
    def kernel(memory, old):
        buffer = amd.make_buffer(memory, 22)
        amd.buffer_store((-1, -2, -3), buffer, 12)
        old[0] = amd.buffer_atomic_add(10, buffer, 4)
        old[1] = amd.buffer_atomic_add(10, buffer, 20)

    memory, old = dwords(), np.full(2, -1, np.int32)
    launch(kernel, 1, 1, (memory, old))
    assert (memory.tolist(), old.tolist()) == ([1, 12, 3, -1, -2, 6, 7, 8], [2, 0])


@pytest.mark.parametrize(
    ("dtype", "count"), [("i1", 1), ("i1", 16), ("u2", 2), ("f2", 8), ("f4", 3), ("f8", 2)]
)
def test_a_copy_by_buffers_needs_no_mask(dtype, count):
    @cuda.jit
    def kernel(source, out, negative):
        offset = cuda.threadIdx.x * count * source.itemsize
        values = amd.buffer_load(amd.make_buffer(source), offset, count=count)
        amd.buffer_store(values, amd.make_buffer(out), offset)
        negative[cuda.threadIdx.x] = values[0] < 0

    source = np.arange(-20, 24).astype(dtype)
    out, negative = np.ones(52, dtype), np.zeros(64, bool)
    launch(kernel, 1, 64, (source, out[:48], negative))
    np.testing.assert_array_equal(out, [*source, 0, 0, 0, 0, 1, 1, 1, 1])
    assert negative.sum() == (source[::count] < 0).sum()


def test_a_structured_buffer_checks_only_the_index():
    @cuda.jit
    def kernel(memory, out):
        lane = cuda.laneid
        out[lane] = amd.buffer_load(amd.make_buffer(memory, 2, stride=8), 12, index=lane)

    out = np.full(4, -1, np.int32)
    launch(kernel, 1, 4, (dwords(), out))
    assert out.tolist() == [4, 6, 0, 0]


def test_the_check_is_linear_so_a_row_too_far_is_the_next_column():
    @cuda.jit
    def kernel(matrix, out):
        out[0] = amd.buffer_load(amd.make_buffer(matrix), 4 * matrix.shape[0])

    out = np.zeros(1, np.int32)
    launch(kernel, 1, 1, (dwords().reshape(4, 2, order="F"), out))
    assert out[0] == 5


def test_global_instructions_have_no_range_check():
    @cuda.jit
    def kernel(memory, start):
        amd.global_store(amd.global_load(memory, 0, count=2), memory, start)

    memory = dwords()
    launch(kernel, 1, 1, (memory, 5))
    assert memory.tolist() == [1, 2, 3, 4, 5, 1, 2, 8]
    with finding("out-of-bounds"):
        launch(kernel, 1, 1, (memory, 7), check=False)


def load_store_load(vmcnt, reads):
    @cuda.jit
    def kernel(memory, scratch, out):
        lds, lane = cuda.shared.array((2, 64), np.int32), cuda.laneid
        lds[0, lane] = lds[1, lane] = -1
        buffer = amd.make_buffer(memory)
        amd.buffer_load_lds(lds[0], buffer, 4 * (63 - lane))
        amd.buffer_store(1, amd.make_buffer(scratch), 4 * lane)
        amd.buffer_load_lds(lds[1], buffer, 4 * lane, 16)
        amd.s_waitcnt(vmcnt=vmcnt, lgkmcnt=0)
        cuda.syncthreads()
        out[lane] = lds[reads, 63 - lane]

    def run(**options):
        out = np.zeros(64, np.int32)
        launch(kernel, 1, 64, (dwords(), np.zeros(64, np.int32), out), **options)
        return out.tolist()

    return run


@pytest.mark.parametrize("vmcnt", [0, 1, 2])
def test_vmcnt_counts_loads_and_stores_in_order(vmcnt):
    assert load_store_load(vmcnt, 0)() == [*dwords(), *[0] * 56]


def test_a_direct_load_writes_zeros_for_what_is_out_of_range():
    assert load_store_load(0, 1)() == [*[0] * 60, 8, 7, 6, 5]


@pytest.mark.parametrize(("vmcnt", "reads"), [(1, 1), (3, 0), (None, 0)])
def test_a_direct_load_has_not_landed_before_its_wait_even_after_a_barrier(vmcnt, reads):
    assert load_store_load(vmcnt, reads)(check=False) == [-1] * 64
    with finding("race"):
        load_store_load(vmcnt, reads)()


def test_only_amd_has_buffers():
    with pytest.raises(simwarp.CompileError, match="targets that have it: mi300x"):
        launch(load_four, 1, 1, (dwords(), 8, 0, 0, dwords()), target="h100")


def test_the_counter_has_a_range():
    with pytest.raises(simwarp.CompileError, match="vmcnt must be from 0 to 63"):
        load_store_load(64, 0)()
