import gc
import json
import pickle

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.tracing import Selection, Trace, TraceError, tracer
from tests.support.recorded import each_case
from tests.support.traced_kernels import (
    branches,
    each_width,
    line_of,
    run_branches,
    run_strided,
    run_warp_sum,
    traced,
)


def lanes_at(trace, text):
    return trace.steps(line=line_of(branches, text), action="note")[0].lanes


@each_width
def test_masks_follow_the_branches(target, size):
    trace = run_branches(target).trace
    assert lanes_at(trace, "lane = ") == list(range(size))
    assert lanes_at(trace, "lane * 10") == list(range(0, 28, 2))
    assert lanes_at(trace, "value += 1") == list(range(0, 12, 2))
    assert lanes_at(trace, "-lane") == list(range(1, 28, 2))
    (store,) = trace.steps(action="store")
    assert store.mask == store.live == (1 << 28) - 1
    assert store.source.strip() == "out[lane] = value"
    assert [(a.lane, a.element, a.writes) for a in store.accesses] == [
        (n, f"out[{n}]", True) for n in range(28)
    ]


@each_width
def test_variables_are_read_by_name_at_any_step(target, size):
    trace = run_branches(target).trace
    assert "value" not in trace[0].variables
    even = trace.steps(line=line_of(branches, "lane * 10"), action="note")[0]
    assert even.variables["value"].tolist()[:28] == [0 if n % 2 else n * 10 for n in range(28)]
    final = [(-n if n % 2 else n * 10 + (n < 12)) + n // 8 * 100 for n in range(28)]
    assert trace[-1].variables["value"].tolist() == final + [None] * (size - 28)
    assert trace[-1].variables["lane"].tolist() == list(range(size))


def test_variables_keep_their_types():
    @cuda.jit
    def kernel(out):
        lane = cuda.threadIdx.x
        small, odd, half = np.int8(-lane), lane % 2 == 1, np.float16(lane) / np.float16(4)
        z, big, constant = complex(lane, -1.5), np.uint64(2**63) + np.uint64(lane), 2.5
        out[lane] = small + odd + half + z.real + big + constant

    variables = traced(kernel, np.zeros(32)).trace[-1].variables
    assert {name: values[3] for name, values in variables.items()} == {
        "lane": 3,
        "small": -3,
        "odd": True,
        "half": 0.75,
        "z": 3 - 1.5j,
        "big": 2**63 + 3,
        "constant": 2.5,
    }


@each_width
def test_a_shuffle_has_its_sources_inputs_and_outputs(target, size):
    first = run_warp_sum(target).trace.steps(action="shuffle")[0]
    sources = [n + size // 2 if n < size // 2 else n for n in range(size)]
    assert first.sources == dict(enumerate(sources))
    assert first.inputs[0].dtype == np.float32
    assert first.inputs[0].tolist() == list(range(size))
    assert first.outputs[0].tolist() == sources


def test_outputs_are_those_of_a_collective_that_had_to_wait():
    @cuda.jit
    def kernel(out):
        lane = cuda.threadIdx.x
        if lane < 16:
            out[lane] = cuda.shfl_xor_sync(-1, lane + 100, 16)
        else:
            out[lane] = 2 * cuda.shfl_xor_sync(-1, lane + 200, 16)

    low, high = traced(kernel, np.zeros(32)).trace.steps(action="shuffle")
    assert low.outputs[0].compressed().tolist() == list(range(216, 232))
    assert high.outputs[0].compressed().tolist() == list(range(100, 116))


@pytest.mark.parametrize("order", ["C", "F"])
def test_elements_are_named_by_their_indexes(order):
    @cuda.jit
    def kernel(x):
        x[cuda.laneid // 8, cuda.laneid % 8] = 1

    (store,) = traced(kernel, np.zeros((4, 8), order=order)).trace.steps(action="store")
    assert store.accesses[21].element == "x[2, 5]"


def test_shared_memory_is_known_at_each_step():
    trace = run_strided(2).trace
    store = next(s for s in trace.steps(action="store") if s.accesses[0].space == "shared")
    assert [a.address for a in store.accesses] == list(range(0, 256, 8))
    assert np.isnan(trace[store.index - 1].shared["tile"]).all()
    expected = [np.nan if n % 2 or n > 62 else n for n in range(66)]
    np.testing.assert_array_equal(store.shared["tile"][:66], expected)


@cuda.jit
def count_in_shared(out):
    total = cuda.shared.array(1, np.int32)
    if cuda.threadIdx.x == 0:
        total[0] = cuda.blockIdx.x * 1000
    cuda.syncthreads()
    cuda.atomic.add(total, 0, 1)
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        out[cuda.blockIdx.y, cuda.blockIdx.x] = total[0]


def count(trace, grid=(3, 2), **options):
    out = np.zeros(grid[::-1], np.int32)
    report = simwarp.launch(count_in_shared, grid, 96, (out,), trace=trace, **options)
    assert (out == 96 + 1000 * np.arange(grid[0])).all()
    return report.trace


def test_shared_memory_includes_what_untraced_warps_did():
    assert count({"blocks": 2, "warps": 0})[-1].shared["total"].tolist() == [2096]


@pytest.mark.parametrize("seed", [0, 5])
@pytest.mark.parametrize(
    ("option", "blocks", "warps"),
    [
        (True, [(0, 0, 0)], [0, 1, 2]),
        ({"blocks": [(1, 1), 2], "warps": [2]}, [(2, 0, 0), (1, 1, 0)], [2]),
        (Selection(np.array([5]), range(2)), [(2, 1, 0)], [0, 1]),
        ({"blocks": "all", "warps": 1}, [(x, y, 0) for y in range(2) for x in range(3)], [1]),
    ],
)
def test_only_the_chosen_warps_are_recorded(option, blocks, warps, seed):
    trace = count(option, seed=seed)
    assert trace.warps == [(block, warp) for block in blocks for warp in warps]
    for block in blocks:
        assert trace.steps(block=block)[-1].shared["total"][0] == 1000 * block[0] + 96
    assert not trace.cut


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("yes", "must be True, False or a dict"),
        (1, "must be True, False or a dict"),
        ({"block": 0}, "has no 'block'"),
        ({"blocks": 6}, r"no block 6 in a grid of \(3, 2, 1\)"),
        ({"blocks": [(3, 0)]}, r"no block \(3, 0\)"),
        ({"blocks": [-1]}, "no block -1"),
        ({"blocks": (1, 1)}, "ambiguous"),
        ({"blocks": []}, "must list"),
        ({"blocks": range(10**30)}, "must list"),
        ({"blocks": 1.0}, "must be a number, a list"),
        ({"warps": [3]}, "no warp 3; a block has warps 0 to 2"),
        ({"cap": 0}, "cap must be"),
        ({"cap": None}, "cap must be"),
    ],
)
def test_a_bad_selection_is_refused_before_anything_runs(option, message):
    out = np.zeros((2, 3), np.int32)
    with pytest.raises(simwarp.LaunchError, match=message):
        simwarp.launch(count_in_shared, (3, 2), 96, (out,), trace=option)
    assert not out.any()


def test_a_trace_past_its_cap_says_so_and_the_kernel_runs_on():
    whole, cut = count(True), count({"cap": 7})
    assert list(map(repr, cut)) == list(map(repr, whole[:7]))
    assert cut.cut and "cut at its cap, after 7 steps" in cut.notice and "cut" in repr(cut)
    assert not count({"cap": len(whole)}).cut
    assert whole.notice == ""


def test_a_trace_is_cut_where_it_would_take_too_much_memory(monkeypatch):
    monkeypatch.setattr(tracer, "MOST_BYTES", 2000)
    assert "the limit on its memory" in count(True).notice


def test_a_fault_leaves_a_trace_that_ends_with_the_bad_access():
    @cuda.jit
    def kernel(x):
        x[0] = x[cuda.threadIdx.x]

    with pytest.raises(simwarp.KernelError) as raised:
        traced(kernel, np.zeros(30, np.float32), check=False)
    last = raised.value.report.trace[-1]
    assert last.accesses[31].element == "x[31]"
    assert last.outputs[0].mask.all()


def test_cuda_cxx_floats_stay_floats_and_copies_have_their_addresses():
    pytest.importorskip("cuda.bindings.nvrtc")
    module = simwarp.load_source("""
        #include <cuda_pipeline.h>
        __global__ void k(const float* x, float* out) {
          __shared__ float tile[32];
          __pipeline_memcpy_async(&tile[threadIdx.x], &x[2 * threadIdx.x], 4);
          __pipeline_commit();
          __pipeline_wait_prior(0);
          out[threadIdx.x] = __shfl_xor_sync(~0u, tile[threadIdx.x], 1);
        }""")
    x = np.arange(64, dtype=np.float32) / 4
    trace = traced(module["k"], x, np.zeros(32, np.float32)).trace
    (copy,), (shuffle,) = trace.steps(action="copy"), trace.steps(action="shuffle")
    mine = [(a.element, a.writes) for a in copy.accesses if a.lane == 3]
    assert mine == [("x[6]", False), ("tile[3]", True)]
    assert np.isnan(copy.shared["tile"]).all()
    assert shuffle.shared["tile"].tolist() == x[::2].tolist()
    assert (shuffle.line, shuffle.outputs[0][2]) == (8, x[6])


@each_case("counters")
def test_tracing_changes_no_figure_of_a_compiled_kernel(case):
    plain, watched = (case.verify(timing=True, check=False, trace=t) for t in (False, {"cap": 9}))
    assert (watched.opcodes, watched.timing) == (plain.opcodes, plain.timing)


def contents(trace):
    return [
        repr((s, s.source, s.inputs, s.outputs, s.accesses, s.variables, s.shared["tile"][:9]))
        for s in trace
    ]


def test_a_trace_survives_pickling_and_a_file(tmp_path):
    trace = run_strided(2, "mi300x").trace
    trace.save(tmp_path / "é a.trace")
    for copy in (pickle.loads(pickle.dumps(trace)), Trace.load(tmp_path / "é a.trace")):
        gc.collect()
        assert (copy.banks, copy.warp_size) == (trace.banks, 64)
        assert contents(copy) == contents(trace)


def test_bad_files_are_refused_by_cause(tmp_path):
    path, trace = tmp_path / "trace", run_branches().trace
    with pytest.raises(TraceError, match="cannot read"):
        Trace.load(path)
    with pytest.raises(TraceError, match="cannot write"):
        trace.save(tmp_path / "missing" / "trace")
    trace.save(path)
    good = path.read_bytes()
    for damaged in (b"", b"text", good[:-40], good[:300] + bytes(50) + good[350:]):
        path.write_bytes(damaged)
        with pytest.raises(TraceError, match="not a simwarp trace, or is damaged"):
            Trace.load(path)
    header = np.frombuffer(json.dumps({"simwarp_trace": 3}).encode(), np.uint8)
    np.savez(tmp_path / "newer.npz", header=header)
    with pytest.raises(TraceError, match="format 3, and this simwarp reads formats up to 2"):
        Trace.load(tmp_path / "newer.npz")
