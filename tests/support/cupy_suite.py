"""CuPy, by the rules of its manual. It runs under `pytest --simwarp`, in a process of its own."""

import pickle
import sys

import cupy as cp
import numpy as np
import pytest
from cupyx.profiler import benchmark
from numba import cuda

import simwarp
from simwarp import KernelError, LaunchError

MODULE = cp.RawModule(
    code=r"""
__constant__ float bias[2];
extern "C" __global__ void scale(float* x, float k, int n) {
  if (threadIdx.x < n && x[threadIdx.x] != 7) x[threadIdx.x] = x[threadIdx.x] * k + bias[1];
}
template <typename T> __global__ void last(T* x) {
  extern __shared__ char s[]; s[60000] = 1; *x = s[60000];
}
__global__ void mangled() {}
""",
    name_expressions=["last<int>"],
)


def scale(x, k=2, n=None, **keywords):
    bias = cp.ndarray(2, cp.float32, MODULE.get_global("bias"))
    if not keywords:
        bias.set(np.float32([0, 1]))
    MODULE.get_function("scale")((1,), (32,), (x, cp.float32(k), n or x.size), **keywords)


def finding(action):
    with pytest.raises(KernelError) as raised:
        action()
    return raised.value.findings[0]


@pytest.mark.parametrize(
    "expression",
    [
        "x * 2 + x[0] / 3",
        "xp.where(x > 2, xp.sqrt(x), -x).astype(xp.int16)",
        "x.sum()",
        "x.max(axis=0, keepdims=True)",
        "x @ x.T",
        "xp.linalg.norm(x)",
        "x[1, 2]",
        "x[::-1, 1:][xp.asarray([1, 0])]",
        "x[x > 1]",
        "xp.concatenate([x.ravel(), xp.arange(3), xp.zeros(2, dtype=xp.int8)])",
        "xp.add.reduce(x)",
        "xp.array([x[0], x[1]], order='F')",
        "xp.nonzero(x)[1]",
        "np.sin(x)",
        "xp.allclose(x, np.arange(6).reshape(2, 3))",
        "np.mean(x, axis=1)",
    ],
)
def test_an_operation_gives_numpys_result_on_the_device(expression):
    host = np.arange(6, dtype=np.float32).reshape(2, 3)
    found, wanted = (
        eval(expression, {"xp": xp, "np": np, "x": xp.asarray(host)}) for xp in (cp, np)
    )
    assert isinstance(found, cp.ndarray)
    np.testing.assert_array_equal(found.get(), np.asarray(wanted), strict=True)


def test_a_computed_result_is_in_c_order_and_a_copy_keeps_its_layout():
    """A raw kernel sees the layout, and no strides."""
    host = np.ones((4, 3, 2), np.float32)
    x = cp.asarray(host).T
    computed = x * 2, cp.exp(x), cp.where(x > 0, x, x), x.sum(1), cp.concatenate([x, x])
    uploaded = cp.asarray(host.T[:, :2]), cp.asarray(host.swapaxes(0, 1), cp.float64)
    for each in (*computed, *uploaded, x.T[:, [1, 0]], cp.sort(x), x.copy(), cp.array([x, x])):
        assert each.flags.c_contiguous
    assert cp.asarray(host.T).flags.fnc and cp.zeros((2, 3), order="F").flags.fnc
    y = x.swapaxes(0, 1)
    for each in (y.astype(cp.int32), cp.copy(y), cp.array(y), cp.empty_like(y), cp.ones_like(y)):
        assert each.strides == y.strides


def test_argsort_is_stable():
    keys = cp.arange(999) % 2
    wanted = [*range(0, 999, 2), *range(1, 999, 2)]
    assert keys.argsort().tolist() == cp.argsort(keys).tolist() == wanted


@pytest.mark.parametrize(
    "write",
    [
        lambda x, y: cp.dot(cp.eye(4, dtype=cp.float32), x, y),
        lambda x, y: x.cumsum(0, None, y),
        lambda x, y: cp.clip(x, 0, 1, y),
        lambda x, y: cp.copyto(y, x),
    ],
)
def test_an_output_that_is_given_by_place_is_written(write):
    x, y = cp.ones(4, cp.float32), cp.empty(4, cp.float32)
    write(x, y)
    scale(y)
    with cp.cuda.Stream(non_blocking=True) as side:
        assert finding(lambda: write(x, y)).kind == "race"
    side.synchronize()


@pytest.mark.parametrize("sized_by_the_data", [cp.nonzero, cp.unique, lambda x: x[x > 0]])
def test_the_host_waits_for_the_size_of_a_result(sized_by_the_data):
    with cp.cuda.Stream(non_blocking=True):
        sized_by_the_data(x := cp.ones(4) + 1)
    assert x.sum() == 8


def test_views_share_memory_and_copies_do_not():
    x = cp.zeros((2, 3))
    copy, row, element = x.copy(), x.T[1], x[0, 0]
    row += 5
    element[...] = 1
    x[x == 0] = 2
    cp.multiply(x[1], 2, x[1])
    cp.add.at(x, (cp.array([0, 0]), 0), 1)
    assert (x.tolist(), copy.any().item()) == ([[3, 5, 2], [4, 10, 4]], False)
    assert x[1].data.ptr - x.data.ptr == 24
    assert pickle.loads(pickle.dumps(x)).tolist() == x.tolist()


@pytest.mark.parametrize(
    "mixing",
    [np.asarray, lambda x: x + np.ones(2), lambda x: np.ones(2) * x, lambda x: cp.exp([1])],
)
def test_the_host_and_the_device_do_not_mix(mixing):
    with pytest.raises(TypeError):
        mixing(cp.ones(2))


def test_what_is_missing_is_named():
    with pytest.raises(AttributeError, match=r"does not serve cupy\.vectorize"):
        _ = cp.vectorize
    with pytest.raises(ImportError, match=r"does not serve cupyx\.scipy"):
        import cupyx.scipy.sparse  # noqa: F401


def test_random_numbers_repeat_and_have_their_type():
    draws = []
    for _ in range(2):
        cp.random.seed(1)
        draws.append(cp.random.rand(50, dtype=cp.float32))
    cp.testing.assert_array_equal(*draws)
    assert draws[0].dtype == np.float32 and 0 <= draws[0].min() < draws[0].max() < 1
    assert cp.random.default_rng(0).integers(0, 9, 4, dtype=cp.int8).dtype == np.int8
    assert cp.random.randn(2, 3, dtype=cp.float32).shape == (2, 3)
    assert cp.random.standard_normal(2, cp.float32).dtype == np.float32
    with pytest.raises(AssertionError):
        cp.testing.assert_allclose(draws[0], np.zeros(50))


def test_a_raw_kernel_takes_bytes():
    x = cp.ones(4, cp.float32)
    scale(x[1:])
    assert x.tolist() == [1, 3, 3, 3]
    kernel = MODULE.get_function("scale")
    with pytest.raises(LaunchError, match="float64"):
        kernel((1,), (1,), (x, 2.0, 1))
    with pytest.raises(TypeError, match=r"cupy\.asarray"):
        kernel((1,), (1,), (np.ones(4, np.float32), cp.float32(2), 1))
    with pytest.raises(KeyError, match='extern "C"'):
        MODULE.get_function("mangled")


def test_more_shared_memory_must_be_asked_for():
    kernel, x = MODULE.get_function("last<int>"), cp.zeros(1, cp.int32)
    with pytest.raises(LaunchError):
        kernel((1,), (1,), (x,), shared_mem=60001)
    kernel.max_dynamic_shared_size_bytes = 60001
    kernel((1,), (1,), (x,), shared_mem=60001)
    assert (x.item(), kernel.attributes["max_dynamic_shared_size_bytes"]) == (1, 60001)


def test_a_kernel_is_checked():
    assert finding(lambda: scale(cp.ones(4, cp.float32), n=5)).kind == "out-of-bounds"
    half = cp.empty(4)
    half[:2] = 1
    moved = (half + 1).astype(cp.float32)[[3, 2, 1, 0]]
    scale(moved[2:])
    assert finding(lambda: scale(moved)).kind == "uninitialized"


@pytest.mark.parametrize("waits", [True, False])
def test_operations_race_as_kernels_do(waits):
    x, side = cp.ones(4, cp.float32), cp.cuda.Stream(non_blocking=True)
    scale(x)
    cp.cuda.Device().synchronize()
    scale(x, stream=side)
    if waits:
        cp.cuda.get_current_stream().wait_event(side.record())
        assert x.sum() == 28
    else:
        assert finding(x.sum).kind == "race"
    side.synchronize()


def test_a_benchmark_reads_simulated_time():
    x = cp.ones(4, cp.float32)
    with simwarp.options(timing=True):
        times = benchmark(scale, (x, 0), n_repeat=20).gpu_times
    assert times.shape == (1, 3) and 1e-7 < times[0, 0] < 1e-4
    np.testing.assert_allclose(times, times[0, 0])


def test_generated_kernels():
    x, y = cp.arange(6, dtype=cp.float32).reshape(2, 3), cp.arange(3, dtype=cp.float32)
    body = "z = k * (x - y[_ind.size() / 2 - 1 - i % 3])"
    difference = cp.ElementwiseKernel("T x, raw T y, int32 k", "T z", body, "difference")
    assert difference(x, y, 2).tolist() == [[-4, 0, 4], [2, 6, 10]]
    out = cp.zeros((3, 2), cp.float32)
    difference(y, y, 1, out.T)
    assert out.tolist() == [[-2, -2], [0, 0], [2, 2]]
    assert finding(lambda: difference(x, y[:2].copy(), 1)).kind == "out-of-bounds"
    body = "int at[] = {1, (int)i}; z = x[at] * x.shape()[1]"
    assert cp.ElementwiseKernel("raw T x", "T z", body)(x, y.copy()).tolist() == [9, 12, 15]
    norm = cp.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "norm2")
    for axis in (None, 0, -1):
        cp.testing.assert_allclose(norm(x, axis=axis), np.linalg.norm(x.get(), axis=axis), 1e-6)


def test_a_reduction_is_a_tree_and_its_inputs_may_be_named_as_its_parts_are():
    dot = cp.ReductionKernel("T a, T b", "T i", "a * b + _J * 0", "a + b", "i = a", "0", "dot")
    x = cp.ones(1024, cp.float32)
    x[0] = 2**12
    # In order, float32 would lose every 1. It loses that of the first thread, and the next.
    assert 2**24 + 1020 <= dot(x, x).item() <= 2**24 + 1024
    m = cp.arange(2100, dtype=cp.float32).reshape(700, 3) % 5
    for axis in (0, 1):
        assert dot(m, m, axis=axis).tolist() == (m * m).sum(axis).tolist()
    assert dot(m[:0], m[:0], axis=0).tolist() == [0] * 3


def test_arrays_pass_between_libraries():
    import torch

    @cuda.jit
    def add_one(x):
        x[cuda.grid(1)] += 1

    x = cp.zeros(4, cp.float32)[1:]
    add_one[1, 3](x)
    add_one[1, 3](cuda.as_cuda_array(x))
    for tensor in (torch.from_dlpack(x), torch.as_tensor(x, device="cuda")):
        assert tensor.is_cuda and tensor.data_ptr() == x.data.ptr
        tensor += 1
    assert x.tolist() == [4, 4, 4]
    tensor, numbas = torch.ones(4, device="cuda"), cuda.to_device(np.ones(2, np.float32))
    for view in (cp.from_dlpack(tensor[2:]), cp.asarray(tensor)[:1], cp.asarray(numbas)):
        scale(view)
    assert (tensor.tolist(), numbas.copy_to_host().tolist()) == ([3, 1, 3, 3], [3, 3])


def test_an_imported_array_keeps_its_source():
    import torch

    x = cp.from_dlpack(torch.ones(4, device="cuda"))[1:]
    scale(x)
    assert x.tolist() == [3, 3, 3]


def test_an_array_on_a_tensors_pointer_keeps_the_tensor():
    import torch

    tensor = torch.arange(10.0, 14.0, device="cuda")
    pointer = cp.cuda.MemoryPointer(cp.cuda.UnownedMemory(tensor.data_ptr(), 16, tensor), 8)
    view = cp.ndarray(2, cp.float32, pointer)[:]
    scale(view)
    assert tensor.tolist() == [10, 11, 25, 27]
    del tensor, pointer
    scale(view)
    assert view.tolist() == [51, 55]
    with pytest.raises(ValueError, match="no memory of the device is at 0x40"):
        cp.ndarray(2, cp.float32, cp.cuda.MemoryPointer(cp.cuda.UnownedMemory(64, 8, None), 0))


def test_the_bindings_share_the_device_and_name_the_scripts_line():
    from cuda.bindings import driver, runtime

    x, host = cp.zeros(4, cp.uint32), np.zeros(8, np.uint32)
    assert driver.cuMemsetD32(x.data.ptr, 9, 2) == (0,)
    kind = runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost
    assert runtime.cudaMemcpy(host.ctypes.data, x.data.ptr, 16, kind) == (0,)
    assert host[:4].tolist() == x.tolist() == [9, 9, 0, 0]
    found = finding(lambda: runtime.cudaMemcpy(host.ctypes.data, x.data.ptr, 32, kind))
    assert (found.kind, found.sites[0].line) == ("out-of-bounds", sys._getframe().f_lineno - 1)
    properties = cp.cuda.runtime.getDeviceProperties(0)
    assert properties["multiProcessorCount"] == cp.cuda.Device().attributes["MultiProcessorCount"]
