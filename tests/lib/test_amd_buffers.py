from functools import partial

import ml_dtypes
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


def bytes_in_range(voffset, soffset, size, records):
    """Each byte of a raw access that passes the range check, and where in memory it is."""
    start, unit = (voffset + 8) % 2**32 + soffset, min(size, 4)
    passing = [n for n in range(size) if start + (n // unit + 1) * unit <= records]
    return passing, [start - start % unit + n for n in passing]


@pytest.mark.parametrize(
    ("dtype", "count"),
    [("i1", 1), ("u1", 2), ("i1", 12), ("i2", 4), (ml_dtypes.bfloat16, 8), ("f4", 4), ("u8", 1)],
)
def test_any_offset_and_range_is_as_in_numpy(dtype, count):
    @cuda.jit
    def kernel(source, cases, loaded, stored):
        n = cuda.blockIdx.x
        voffset, soffset, records = cases[n]
        loaded[n] = amd.buffer_load(
            amd.make_buffer(source, records), voffset, soffset, 8, count=count
        )
        values = amd.global_load(source, 0, count=count)
        amd.buffer_store(values, amd.make_buffer(stored[n], records), voffset, soffset, 8)

    random, size = np.random.default_rng(count), count * np.dtype(dtype).itemsize
    source = random.integers(1, 256, 64, np.uint8)
    cases = random.integers((-24, 0, 0), (64, 12, 65), (300, 3))
    cases[::7, 0] %= 2**32
    cases[::11, 1] += 2**32 - 12
    if size == 2:
        cases[:, :2] &= -2
    loaded, stored = np.ones((300, size), np.uint8), np.zeros((300, 64), np.uint8)
    launch(kernel, 300, 1, (source.view(dtype), cases, loaded.view(dtype), stored.view(dtype)))
    expected_loads, expected_stores = np.zeros_like(loaded), np.zeros_like(stored)
    for n, (voffset, soffset, records) in enumerate(cases.tolist()):
        passing, places = bytes_in_range(voffset, soffset, size, records)
        expected_loads[n, passing], expected_stores[n, places] = source[places], source[passing]
    np.testing.assert_array_equal(loaded, expected_loads)
    np.testing.assert_array_equal(stored, expected_stores)


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8", "f4", "f8"])
def test_atomics_on_any_records_are_as_in_numpy(dtype):
    stride = 3 * np.dtype(dtype).itemsize

    @cuda.jit
    def kernel(table, rows, added):
        n, buffer = cuda.grid(1), amd.make_buffer(table, stride=stride)
        amd.buffer_atomic_add(added[n], buffer, table.itemsize, index=rows[n])

    random = np.random.default_rng(0)
    rows, added = random.integers(-2, 8, 128), random.integers(0, 99, 128).astype(dtype)
    memory, expected = np.zeros((2, 7, 3), dtype)
    launch(kernel, 2, 64, (memory[:5, :2], rows, added))  # which ends within its last record
    inside = (rows >= 0) & (rows < 5)
    np.add.at(expected[:, 1], rows[inside], added[inside])
    np.testing.assert_array_equal(memory, expected)


def test_what_does_not_fit_in_32_bits_is_reported():
    for operands in ((2**32 + 8, 0, 0), (32, 2**32, 0), (32, 0, 2**32), (32, -(2**32), 0)):
        with finding("invalid-operand", "to 4294967295"):
            launch(load_four, 1, 1, (dwords(), *operands, dwords()))


@cuda.jit
def load_into_view(memory, stop, step, out):
    lds = cuda.shared.array(128, np.int32)
    amd.buffer_load_lds(lds[:stop:step], amd.make_buffer(memory), 4 * cuda.laneid)
    amd.s_waitcnt(vmcnt=0)
    out[cuda.laneid] = lds[cuda.laneid]


def test_a_view_that_its_address_does_not_describe_is_reported():
    out = np.zeros(8, np.int32)
    launch(load_into_view, 1, 8, (dwords(), 8, 1, out))
    assert out.tolist() == dwords().tolist()
    with finding("invalid-operand", "negative stride"):
        launch(load_into_view, 1, 8, (dwords()[::-1], 8, 1, out))
    with finding("invalid-operand", "adjacent"):
        launch(load_into_view, 1, 8, (dwords(), 16, 2, out))
    with finding("out-of-bounds", "only 28"):
        launch(load_into_view, 1, 8, (dwords(), 7, 1, out))
