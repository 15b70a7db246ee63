"""Shapes, options, workers and reports."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import simwarp
from simwarp.device import terminal
from simwarp.device.options import KEPT_REPORTS
from tests.support.snippets import cuda_kernel, failure, ptx_kernel

FILL = "st.u32 [%mine], 1;"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"grid": 0}, "grid is 0"),
        ({"grid": 2.0}, "grid must be an integer"),
        ({"grid": (1, 65536)}, "grid.y is 65536, over the limit of 65535 on h100"),
        ({"grid": (1, 1, 1, 1)}, "one to three"),
        ({"block": 1025}, "over the limit of 1024"),
        ({"block": (64, 32)}, "2048 threads in a block"),
        ({"block": None}, "block must be an integer"),
        ({"shared_bytes": 232449}, "over the limit of 232448"),
        ({"shared_bytes": -1}, "at least 0"),
        ({"workers": 0}, "workers is 0"),
        ({"check": "no"}, "True or False"),
        ({"seed": "1"}, "seed must be an integer"),
        ({"allow": "rase", "check": False}, "not one of race"),
        ({"timeing": True}, "no option `timeing`"),
        ({"args": np.zeros(3)}, r"write \(x,\)"),
        ({"kernel": print}, "not a kernel"),
    ],
)
def test_a_bad_launch_is_refused_before_anything_runs(change, words):
    out = np.zeros(2048, np.int32)
    with pytest.raises(simwarp.LaunchError, match=words):
        simwarp.launch(
            **{"kernel": ptx_kernel(FILL), "grid": 1, "block": 32, "args": (out,)} | change
        )
    assert not out.any()


def test_too_much_local_memory_is_refused():
    with pytest.raises(simwarp.SimwarpError, match="524288"):
        kernel = ptx_kernel(".local .b8 big[600000]; mov.u64 %d0, big; st.u64 [%out], %d0;")
        simwarp.launch(kernel, 1, 1, (np.zeros(1),))


def test_options_nest_collect_reports_and_stay_in_their_thread():
    kernel, out = ptx_kernel(FILL), np.zeros(32, np.int32)
    with simwarp.options(target="b200") as outer:
        with simwarp.options(check=False) as inner:
            kernel[np.int64(2), [32]](out)
        with ThreadPoolExecutor(1) as pool:
            elsewhere = pool.submit(simwarp.launch, kernel, 1, 32, (out,)).result()
        simwarp.launch(kernel, 1, 32, (out,), target="h100")
    assert [(r.target.name, r.grid) for r in inner.reports] == [("b200", (2, 1, 1))]
    assert [report.target.name for report in outer.reports] == ["b200", "h100"]
    assert elsewhere.target.name == "h100"


def test_options_keep_only_the_latest_reports():
    kernel, out = ptx_kernel(FILL), np.zeros(32, np.int32)
    with simwarp.options(check=False) as run:
        for grid in [1] * (KEPT_REPORTS + 4) + [3]:
            kernel[grid, 32](out)
    assert len(run.reports) == KEPT_REPORTS and run.reports[-1].grid == (3, 1, 1)


def test_cycles_without_timing_say_how_to_get_them():
    report = simwarp.launch(ptx_kernel(FILL), 1, 1, (np.zeros(1),))
    with pytest.raises(simwarp.SimwarpError, match="timing=True"):
        _ = report.cycles


@pytest.mark.parametrize(
    "update",
    [
        "out[i] = x[i] * 3;",
        "atomicAdd((int*)out + i % 7, (int)(x[i] * 1000));",
        "atomicAdd(out + i % 7, x[i]);",
        "out[1 + atomicAdd((int*)out, 1)] = x[i];",
        "atomicAdd((int*)out, i); atomicXor((int*)out, i);",
    ],
)
@pytest.mark.parametrize("seed", [0, 5])
def test_more_workers_give_the_same_bits(update, seed):
    kernel = cuda_kernel("const float* x, float* out", f"int i = blockIdx.x * 64 + t; {update}")
    x, outcomes = np.random.default_rng(0).random(4001 * 64, np.float32), set()
    for workers in (1, 2, 3):
        out = np.zeros(x.size + 1, np.float32)
        report = simwarp.launch(kernel, 4001, 64, (x, out), check=False, workers=workers, seed=seed)
        outcomes.add((out.tobytes(), report.warp_instructions))
    assert len(outcomes) == 1


def test_a_fault_on_another_worker_ends_the_launch():
    kernel = cuda_kernel("int* out", "out[blockIdx.x] = 1;")
    error = failure(kernel, 2, 1, (np.zeros(1, np.int32),), check=False, workers=2)
    assert error.findings[0].sites[0].block == (1, 0, 0)


def test_printed_output_is_shown_once_kept_and_capped(capsys, monkeypatch):
    kernel = cuda_kernel("", 'printf("<%d>", t);', "#include <stdio.h>")
    assert (
        simwarp.launch(kernel, 1, 3, timing=True).output == capsys.readouterr().out == "<0><1><2>"
    )
    monkeypatch.setattr(terminal, "MAX_OUTPUT", 7)
    assert simwarp.launch(kernel, 1, 99).output == "<0><1><\n[output cut at 7 characters]\n"


def test_checking_and_timing_together_apply_the_kernel_once():
    out = np.zeros(32, np.int32)
    report = simwarp.launch(ptx_kernel("red.add.u32 [%mine], 1;"), 3, 32, (out,), timing=True)
    assert (out == 3).all() and report.cycles > 0


def test_kernels_reports_and_errors_pickle():
    kernel, out = pickle.loads(pickle.dumps(ptx_kernel(FILL))), np.zeros(8, np.int32)
    error = failure(kernel, 1, 32, (out,), timing=True, trace=True)
    copy = pickle.loads(pickle.dumps(error))
    assert out.all() and str(copy) == str(error) and copy.findings == error.findings
    assert (copy.report.opcodes, copy.report.target) == (error.report.opcodes, error.report.target)
    with pytest.raises(simwarp.CompileError) as caught:
        simwarp.launch(ptx_kernel("frobnicate %r0;"), 1, 1, (out,))
    assert pickle.loads(pickle.dumps(caught.value)).line == caught.value.line > 0


def test_a_kernel_that_writes_a_read_only_argument_is_refused():
    kernel = cuda_kernel("int* first, int* second", "first[t] = second[t]; second[t + 1] += 1;")
    first, second = np.ones(4, np.int32), np.broadcast_to(np.zeros(4, np.int32), 4)
    with pytest.raises(simwarp.LaunchError, match="second is read-only"):
        kernel[1, 1](first, second)
    assert first.all()


def test_checking_and_timing_together_free_a_heap_block_once():
    kernel = cuda_kernel(
        "size_t* slot",
        "if (*slot) { free((void*)*slot); *slot = 0; } else *slot = (size_t)malloc(5 << 20);",
    )
    slot = np.zeros(1, np.uint64)
    for allocated in (True, False, True):
        simwarp.launch(kernel, 1, 1, (slot,), timing=True)
        assert bool(slot[0]) == allocated
