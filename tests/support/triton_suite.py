"""Triton as its users call it. `tests/hosts/test_triton.py` runs this under `pytest --simwarp`."""

import gc
import math

import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import simwarp

DEVICE = triton.runtime.driver.active.get_active_torch_device()


@triton.jit
def double(x, out, N: tl.constexpr):
    i = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(out + i, 2 * tl.load(x + i))


def tensors(n=128):
    return torch.arange(n, dtype=torch.float32, device=DEVICE), torch.zeros(n, device=DEVICE)


def test_a_kernel_that_is_warmed_up_tells_of_itself_and_runs():
    x, out = tensors()
    compiled = double.warmup(torch.float32, torch.float32, N=128, num_warps=2, grid=(1,))
    assert not out.any() and compiled.metadata.num_warps == 2
    assert "tt.load" in compiled.asm["ttir"] and ".target sm_90a" in compiled.asm["ptx"]
    compiled[1, 1, 1](x, out, 128)
    assert out.equal(2 * x) and 4 <= compiled.n_regs <= 32 and compiled.n_spills == 0
    assert double[(1,)](x, out, N=128, num_warps=2) is compiled


def test_the_device_is_an_h100():
    active = triton.runtime.driver.active
    properties = active.utils.get_device_properties(DEVICE.index)
    assert (active.get_current_target().arch, properties["multiprocessor_count"]) == (90, 132)
    assert properties["max_shared_mem"] == 227 * 1024 and properties["max_num_regs"] == 65536
    assert triton.testing.get_dram_gbps() == pytest.approx(3350, rel=0.1)


def test_a_cpu_tensor_is_refused_unless_it_is_pinned():
    x, out = tensors()
    with pytest.raises(ValueError, match="cpu tensor"):
        double[(1,)](x.cpu(), out, N=128)
    double[(1,)](x.cpu().pin_memory(), out, N=128)
    assert out.equal(2 * x)


def test_a_size_of_the_grid_may_be_a_tensor_and_the_kernel_may_be_wrapped():
    x, out = tensors()
    torch.library.wrap_triton(double)[(x[2].int(),)](x, out, N=64)
    assert out.equal(2 * x)


@pytest.mark.parametrize("timing", [False, True])
def test_a_launch_keeps_no_tensor(timing):
    with simwarp.options(timing=timing):
        double[(1,)](*tensors(), N=128)
        gc.collect()
        gc.disable()
        try:
            before = torch.cuda.memory_allocated()
            double[(1,)](*tensors(), N=128)
            assert torch.cuda.memory_allocated() == before
        finally:
            gc.enable()


def test_a_reinterpreted_tensor():
    x = torch.full((128,), 3, dtype=torch.int32, device=DEVICE)
    double[(1,)](*[triton.reinterpret(x, tl.uint32)] * 2, N=128)
    assert (x == 6).all()


def test_a_launch_is_in_the_current_stream():
    x, out = tensors()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        double[(1,)](x, out, N=128)
    with pytest.raises(simwarp.KernelError, match="race"), torch.cuda.stream(torch.cuda.Stream()):
        double[(1,)](x, out, N=128)
    torch.cuda.synchronize()


@pytest.mark.parametrize(("padding", "fill"), [("zero", 0), ("nan", math.nan)])
def test_a_descriptor_from_the_host_pads_and_clips(padding, fill):
    @triton.jit
    def copy(source, target):
        target.store([0, 0], source.load([1, 0]))

    x, out = tensors(64)[0].view(4, 16)[:3], torch.ones(5, 12, device=DEVICE)
    source = TensorDescriptor.from_tensor(x, [4, 16], padding)
    copy[(1,)](source, TensorDescriptor.from_tensor(out, [4, 16]))
    expected = torch.ones_like(out)
    expected[:2], expected[2:4] = x[1:, :12], fill
    torch.testing.assert_close(out, expected, equal_nan=True)


def test_autotune_repeats_a_kernel_unless_told_to_restore():
    def doubled(**how):
        configs = [triton.Config({"N": 64}), triton.Config({"N": 128})]
        x = torch.ones(128, device=DEVICE)
        triton.autotune(configs, [], **how)(double)[lambda meta: (128 // meta["N"],)](x, x)
        return x[0].item()

    assert doubled(restore_value=["x"]) == 2 and doubled() > 2


def test_do_bench_gives_the_simulated_time_of_kernels_alone():
    x, out = tensors()
    with simwarp.options(timing=True) as run:
        double[(1,)](x, out, N=128)
    once = run.reports[0].timing.microseconds / 1000
    twice = triton.testing.do_bench(lambda: [double[(1,)](x, out, N=128) for _ in "ab"])
    assert twice == pytest.approx(2 * once, rel=0.05)
    assert math.isnan(triton.testing.do_bench_cudagraph(lambda: x + x, return_mode="median"))


def test_a_table_is_measured_until_its_work_is_spent(monkeypatch, capsys):
    def rows(mark, benchmark, *_):  # Triton's needs pandas and Matplotlib
        return [mark.fn(blocks=blocks) for blocks in benchmark.x_vals]

    def time(blocks):
        x, out = tensors(128 * blocks)
        return triton.testing.do_bench(lambda: double[(blocks,)](x, out, N=128))

    monkeypatch.setattr("simwarp.hosts.triton.benchmarks._run_table", rows)
    table = triton.testing.Benchmark(["blocks"], [1, 1000, 1], "", [], [], "doubling", {})
    with simwarp.options(max_work=5000):
        first, *others = triton.testing.perf_report(table)(time).run(return_df=True)
    assert first > 0 and all(map(math.isnan, others))
    assert "doubling is NaN from blocks=1000" in capsys.readouterr().err


def test_the_clock_is_told_and_the_profiler_is_refused_by_name():
    import triton.profiler as proton

    assert triton.testing.nvsmi(["clocks.max.sm"]) == [simwarp.get_target("h100").clock_mhz]
    with proton.scope("nothing"), pytest.raises(simwarp.SimwarpError, match="Proton"):
        proton.start("profile")
