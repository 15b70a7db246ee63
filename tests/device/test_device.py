"""A device owns its memory, and nothing else does."""

import gc
import multiprocessing
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.device.options import current_device
from tests.support.findings import kinds_of
from tests.support.snippets import cuda_kernel

COUNTER = "__device__ int total; __global__ void k(int* out) { *out = ++total; }"


def follow():
    return cuda_kernel(
        "int** table, int n, int* out", "for (int i = t; i < n; i += 32) out[i] = (*table[i])++;"
    )


@cuda.jit
def count(x):
    cuda.atomic.add(x, 0, 1)


def test_each_device_has_its_own_variables():
    module, out = simwarp.load_source(COUNTER), np.zeros(1, np.int32)
    other, seen = simwarp.Device(), []
    for options in ({}, {}, {"device": other}, {}, {"device": other}):
        simwarp.launch(module["k"], 1, 1, (out,), **options)
        seen.append(int(out[0]))
    assert seen == [1, 2, 1, 3, 2]
    with simwarp.options(device=other):
        assert module.symbol("total", np.int32)[0] == 2


def test_neither_an_array_nor_its_address_reaches_another_device():
    first, second = simwarp.Device(), simwarp.Device()
    with simwarp.options(device=first):
        theirs = cuda.to_device(np.zeros(1, np.int32))
    with simwarp.options(device=second):
        ours, out = cuda.to_device(np.zeros(1, np.int32)), np.zeros(1, np.int32)
        with pytest.raises(simwarp.LaunchError, match="another device"):
            count[1, 1](theirs)
        assert kinds_of(follow(), 1, 1, np.uint64([theirs.address]), 1, out) == ["out-of-bounds"]
    assert (theirs[0], ours[0]) == (0, 0)


def test_a_device_that_is_dropped_frees_its_memory():
    module, device = simwarp.load_source(COUNTER), simwarp.Device()
    simwarp.launch(module["k"], 1, 1, (np.zeros(1, np.int32),), device=device)
    memory = weakref.ref(device.memory)
    del device
    gc.collect()
    assert memory() is None


def test_an_array_serves_every_target():
    x = cuda.to_device(np.zeros(1, np.int32))
    for target in ("h100", "mi300x"):
        simwarp.launch(count, 1, 64, (x,), target=target)
    assert x[0] == 128


def test_four_threads_launch_on_one_device():
    """Each mode in turn, so that a snapshot is restored while the others launch."""
    total, modes = cuda.to_device(np.zeros(1, np.int32)), [{}, {"check": False}, {"timing": True}]

    def work(thread):
        mine = cuda.to_device(np.zeros(1, np.int32))
        for turn in range(30):
            simwarp.launch(count, 40, 64, (total,), **modes[(thread + turn) % 3])
            count[1, 1](mine)
        return mine[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [30] * 4
    assert total[0] == 4 * 30 * 40 * 64


@pytest.mark.parametrize("options", [{}, {"timing": True}, {"check": False}, {"trace": True}])
def test_a_kernel_reaches_thousands_of_arrays_through_their_addresses(options):
    arrays = [cuda.to_device(np.int32([n])) for n in range(5000)]
    table, out = np.uint64([array.address for array in arrays]), np.zeros(5000, np.int32)
    simwarp.launch(follow(), 1, 32, (table, 5000, out), **options)
    assert out.tolist() == list(range(5000))
    assert [array[0] for array in arrays[::499]] == list(range(1, 5001, 499))


def test_a_pointer_that_a_kernel_stored_serves_a_later_launch():
    x, table, out = cuda.to_device(np.int32([7])), np.zeros(1, np.uint64), np.zeros(1, np.int32)
    cuda_kernel("int** table, int* x", "*table = x;")[1, 1](table, x)
    follow()[1, 1](table, 1, out)
    assert (out[0], x[0]) == (7, 8)


def test_races_and_unwritten_bytes_are_found_behind_an_address():
    out, x = np.zeros(2, np.int32), cuda.to_device(np.zeros(1, np.int32))
    assert kinds_of(follow(), 1, 2, np.uint64([x.address] * 2), 2, out) == ["race"]
    fresh = cuda.device_array(1, np.int32)
    assert "uninitialized" in kinds_of(follow(), 1, 1, np.uint64([fresh.address]), 1, out)


def test_a_launch_maps_only_what_it_touches():
    others = [cuda.device_array(4, np.int32) for _ in range(50)]
    table = np.uint64([other.address for other in others])
    others[0][:] = 1
    report = simwarp.launch(follow(), 1, 1, (table, 1, np.zeros(1, np.int32)), trace=True)
    assert [array.name for array in report.trace.arrays].count("a device array") == 1


def test_an_array_that_was_dropped_is_gone():
    table = np.uint64([cuda.to_device(np.zeros(1, np.int32)).address])
    assert current_device().memory.find(int(table[0])) is None
    assert kinds_of(follow(), 1, 1, table, 1, np.zeros(1, np.int32)) == ["out-of-bounds"]


FLOATS = [np.float16, np.float32, np.float64, np.complex64, ml_dtypes.bfloat16]


@pytest.mark.parametrize("dtype", [*FLOATS, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_fresh_memory_is_nan_as_any_float(dtype):
    assert np.isnan(cuda.device_array(7, dtype).copy_to_host()).all()


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_fresh_memory_is_large_as_any_integer(dtype):
    assert (cuda.device_array(7, dtype).copy_to_host() >= np.iinfo(dtype).max // 3).all()


def test_a_fresh_block_of_the_heap_is_nan():
    out = np.zeros(1, np.float32)
    kernel = cuda_kernel("float* out", "*out = *(volatile float*)malloc(64);")
    simwarp.launch(kernel, 1, 1, (out,), check=False)
    assert np.isnan(out[0])


def test_a_pickled_array_keeps_what_was_not_written():
    x = cuda.device_array(2, np.int32)
    x[0] = 5
    twin = pickle.loads(pickle.dumps(x))
    assert kinds_of(count, 1, 1, twin) == []
    assert kinds_of(count, 1, 1, twin[1:]) == ["uninitialized"]
    assert (twin[0], x[0]) == (6, 5)


@pytest.mark.parametrize("space", [cuda.shared, cuda.local])
@pytest.mark.parametrize("options", [{}, {"check": False}, {"timing": True}])
def test_a_copy_of_fresh_shared_or_local_memory_is_nan(space, options):
    @cuda.jit
    def copy(out):
        values = space.array(2, np.float32)
        values[0] = 1
        out[0], out[1] = values[0], values[1]

    out = cuda.device_array(2, np.float32)
    simwarp.launch(copy, 1, 1, (out,), **options)
    np.testing.assert_array_equal(out.copy_to_host(), [1, np.nan])


def test_a_timed_launch_lets_go_of_its_arguments():
    x = np.zeros(1, np.int32)
    simwarp.launch(count, 1, 1, (x,), timing=True)
    gc.disable()
    try:
        simwarp.launch(count, 1, 1, (x,), timing=True)
        held, x = weakref.ref(x), None
        assert held() is None
    finally:
        gc.enable()


def test_a_fork_can_launch_while_another_thread_held_the_device():
    count[1, 1](np.zeros(1, np.int32))
    held, done = threading.Event(), threading.Event()

    def hold():
        with current_device().running:
            held.set()
            done.wait()

    threading.Thread(target=hold).start()
    held.wait()
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=count[1, 1], args=(np.zeros(1, np.int32),), daemon=True)
    child.start()
    done.set()
    child.join(120)
    assert child.exitcode == 0


@cuda.jit
def shift(x, out):
    out[cuda.grid(1)] = x[cuda.grid(1)] + 1


def test_host_arrays_that_are_mapped_apart_still_overlap():
    x = np.zeros(65, np.int32)
    with cuda.mapped(x[:64], x[1:]) as views:
        assert kinds_of(shift, 1, 64, *views) == ["race"]
        (row,) = simwarp.sweep(shift, 1, 64, views, over={"seed": [0]})
    assert [finding.kind for finding in row.error.findings] == ["race"]


def test_asking_for_the_array_interface_leaves_the_bounds_of_a_view():
    x, kernel = cuda.to_device(np.zeros(64, np.int32)), cuda_kernel("int* x", "x[t] = 1;")
    assert hasattr(x, "__cuda_array_interface__")
    assert kinds_of(kernel, 1, 33, x[:32]) == ["out-of-bounds"]
