"""A point of a sweep gives exactly what a launch gives, wherever it runs."""

import ctypes
import gc
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.device.options import current_options

SOURCE = """
__device__ int calls, *kept, first = 5, *chosen = &first;
__constant__ int step;
__global__ void k(int* out, int** table) {
  if (!kept) *(kept = (int*)malloc(4)) = 0;
  out[0] = ++calls + step + ++*kept + ++*chosen + first + ++*table[0];
  out[1] = malloc(4) != kept;
}"""


@pytest.fixture(scope="module", params=["here", "threads", "processes", "dask"])
def executor(request):
    if request.param == "here":
        yield None
    elif request.param == "dask":
        distributed = pytest.importorskip("distributed")
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        cluster = distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local)
        with cluster, distributed.Client(cluster) as client:
            yield client
    else:
        spawn = multiprocessing.get_context("spawn")
        threads = request.param == "threads"
        with ThreadPoolExecutor(2) if threads else ProcessPoolExecutor(1, spawn) as pool:
            yield pool


def make_add():
    @cuda.jit
    def add(x, out):
        row, column = cuda.grid(2)
        out[row, column] += x[row, column]

    return add


def view(rng, whole):
    """Four rows and columns of a matrix of twelve, in any order that its kind allows."""
    steps = (1, 2, 3, -1, -2) if isinstance(whole, np.ndarray) else (1, 2, 3)
    part = whole[
        tuple(
            slice(rng.choice([None, 2 if s > 0 else 9]), None, s)
            for s in rng.choice(steps, 2).tolist()
        )
    ]
    part = part[:4, :4]
    return part.T if isinstance(whole, np.ndarray) and rng.random() < 0.5 else part


def random_arguments(seed):
    """Host or device arrays, partly unwritten, strided, overlapping, broadcast or read-only."""
    rng = np.random.default_rng(seed)

    def matrix():
        values = rng.integers(0, 9, (12, 12)).astype(np.float32)
        if rng.random() < 0.5:
            return values
        array, written = cuda.device_array_like(values), int(rng.choice([6, 12]))
        array[:written] = values[:written]
        return array

    first = matrix()
    x, out = view(rng, first), view(rng, first if rng.random() < 0.4 else matrix())
    if rng.random() < 0.2:
        x = np.broadcast_to(np.arange(4, dtype=np.float32), (4, 4))
    return x, out


def contents(*arrays):
    return [np.asarray(array).tobytes() for array in arrays]


def facts(report, error):
    findings = [(f.kind, f.message, f.count) for f in error.findings] if error else []
    return report.opcodes, report.cycles, report.counters, findings


def test_a_point_is_a_launch(executor):
    add, seeds = make_add(), range(24)
    over = {"case": [random_arguments(seed) for seed in seeds]}
    options = {"timing": True, "executor": executor, "result": contents}
    table = simwarp.sweep(add, 1, (4, 4), lambda point: point["case"], over=over, **options)
    kinds = set()
    for seed, row in zip(seeds, table):
        assert contents(*row.point["case"]) == contents(*random_arguments(seed))
        try:
            report, error = simwarp.launch(add, 1, (4, 4), row.point["case"], timing=True), None
        except simwarp.KernelError as failure:
            report, error = failure.report, failure
            kinds.update(finding.kind for finding in failure.findings)
        assert facts(row.report, row.error) == facts(report, error)
        assert error or row.result == contents(*row.point["case"])
    assert kinds == {"race", "uninitialized"}


def test_every_point_starts_from_the_devices_state(executor):
    module, cell = simwarp.load_source(SOURCE), cuda.to_device(np.int32([100]))
    args = np.zeros(2, np.int32), np.uint64([cell.address])
    module.symbol("step", np.int32)[0] = 1000
    module["k"][1, 1](*args)
    table = simwarp.sweep(
        module["k"], 1, 1, args, over={"seed": range(3)}, executor=executor,
        result=lambda out, _: (out.tolist(), module.symbol("calls", np.int32)[0]),
    )  # fmt: skip
    assert [row.result for row in table] == [([2 + 1000 + 2 + 7 + 7 + 102, 1], 2)] * 3
    assert (module.symbol("calls", np.int32)[0], cell[0]) == (1, 101)


def test_a_device_array_that_a_kernel_names_is_copied_too(executor):
    total = cuda.to_device(np.int32([1]))

    @cuda.jit
    def double(out):
        total[0] *= 2
        out[0] = total[0]

    args = (cuda.to_device(np.int32([0])),)
    over = {"seed": range(3)}
    table = simwarp.sweep(double, 1, 1, args, over=over, result=lambda x: x, executor=executor)
    assert [row.result[0] for row in table] == [2] * 3 and total[0] == 1
    double[1, 1](table[0].result)
    double[1, 1](table[0].result)
    assert (table[0].result[0], args[0][0]) == (4, 0)


def test_a_triton_kernel_takes_strided_tensors(executor):
    triton, torch = pytest.importorskip("triton"), pytest.importorskip("torch")
    tl = triton.language

    @triton.jit
    def twice(x):
        return 2 * x

    @triton.autotune([triton.Config({"N": 4})], key=[])
    @triton.heuristics({"ROW": lambda given: 2})
    @triton.jit
    def flatten(x, out, row, column, N: tl.constexpr, ROW: tl.constexpr):
        i = tl.arange(0, N)
        tl.store(out + i, twice(tl.load(x + i // ROW * row + i % ROW * column)))

    x = torch.arange(16).to(torch.bfloat16).reshape(4, 4)[1::2, :2]
    args = x, torch.zeros(4, dtype=torch.bfloat16), *x.stride()
    (row,) = simwarp.sweep(
        flatten, 1, None, args, over={"seed": [0]}, executor=executor,
        result=lambda _, out, *__: out.float().tolist(),
    )  # fmt: skip
    assert (row.error, row.result) == (None, [8, 10, 24, 26])


@pytest.mark.parametrize("axis", ["targets", "gpu"])
def test_an_axis_that_no_function_reads_is_refused(axis):
    args, over = (np.ones((1, 1)), np.ones((1, 1))), {"size": [1], axis: ["h100", "b200"]}
    with pytest.raises(simwarp.LaunchError, match=f"nothing reads the axis `{axis}`"):
        simwarp.sweep(make_add(), lambda point: point["size"], 1, args, over=over)


def test_an_axis_cannot_hide_a_column():
    with pytest.raises(simwarp.LaunchError, match="column"):
        simwarp.sweep(make_add(), lambda point: point["cycles"], 1, over={"cycles": [1]})


def test_a_ctypes_structure_keeps_its_pointer(executor):
    class Job(ctypes.Structure):
        _fields_ = (("cell", ctypes.c_void_p), ("gain", ctypes.c_int64))

    source = """struct Job { int* cell; long gain; };
        __global__ void k(Job job, int* out) { *out = *job.cell *= job.gain; }"""
    cell = cuda.to_device(np.int32([2]))
    args = Job(cell.address, 3), np.zeros(1, np.int32)
    table = simwarp.sweep(
        simwarp.load_source(source)["k"], 1, 1, args, over={"seed": [0, 1]}, executor=executor,
        result=lambda _, out: out[0],
    )  # fmt: skip
    assert [row.result for row in table] == [6, 6]


def test_an_axis_may_be_read_at_some_points_only():
    args, over = (np.ones((1, 1)), np.ones((1, 1))), {"many": [False, True], "blocks": [1]}
    table = simwarp.sweep(make_add(), lambda p: p["blocks"] if p["many"] else 1, 1, args, over=over)
    assert [row.error for row in table] == [None, None]


def test_a_variable_that_is_an_argument_too_is_one_memory(executor):
    module = simwarp.load_source("""__device__ int cell[2];
        __global__ void k(volatile int* p, int* out) {
          if (!blockIdx.x) *p = 7;
          __syncthreads();
          out[blockIdx.x] = *cell;
        }""")
    args = module.symbol("cell", np.int32), np.zeros(2, np.int32)
    options = {"executor": executor, "result": lambda _, out: out[0]}
    alone, racing = simwarp.sweep(module["k"], 1, 1, args, over={"grid": [1, 2]}, **options)
    assert (alone.result, args[0][0]) == (7, 0)
    assert isinstance(racing.error, simwarp.KernelError)


def test_arrays_may_be_collected_while_pointers_are_followed():
    kept, before = cuda.device_array(1), gc.get_threshold()
    memory, words = current_options().device.memory, np.uint64([kept.address])
    gc.set_threshold(10**9)
    try:
        for delay in range(1, 40):
            gc.collect(0)
            gc.set_threshold(10**9)
            cycle = [cuda.device_array(1) for _ in range(3)]
            cycle += [cycle, [array.address for array in cycle]]
            del cycle
            gc.set_threshold(gc.get_count()[0] + delay)
            assert [each.address for each in memory.addressed_by(words)] == [kept.address]
    finally:
        gc.set_threshold(*before)
