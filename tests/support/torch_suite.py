"""Kernels on PyTorch's device. It runs under `pytest --simwarp` in a process of its own, since
serving PyTorch cannot be undone."""

import gc
import io
import multiprocessing
import weakref
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch
from numba import cuda

import simwarp
from simwarp.hosts.torch import current_stream, is_on_device


@cuda.jit
def double(x, y):
    i = cuda.grid(1)
    if i < len(x) and x[i] == x[i]:
        y[i] = 2 * x[i]


FOLLOW = simwarp.load_source(
    """.version 8.0
.target sm_90
.address_size 64
.visible .entry follow(.param .u64 table) {
  .reg .u64 %p;
  ld.param.u64 %p, [table];
  ld.global.u64 %p, [%p];
  st.global.f32 [%p], 0f40A00000;
}""",
    "ptx",
)["follow"]


def kinds(function, *args):
    try:
        function(*args)
    except simwarp.KernelError as error:
        return sorted({finding.kind for finding in error.findings})
    return []


def ones(size=8):
    return torch.ones(size, device="cuda")


def empty(*shape):
    return torch.empty(shape, device="cuda")


def test_kernels_write_tensors_in_place():
    x, y = torch.arange(8.0).cuda().requires_grad_(), torch.zeros(16, device="cuda")
    double[1, 8](x, y[::2])
    simwarp.launch(double, 1, 8, (x, y[1::2]))
    assert y.tolist() == [2 * (i // 2) for i in range(16)]
    assert is_on_device(y) and not is_on_device(y.cpu()) and not is_on_device(np.ones(1))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.half, torch.int8, torch.complex64])
def test_each_type_reaches_a_kernel(dtype):
    x = torch.arange(4).to("cuda", dtype)
    double[1, 4](x, x)
    assert x.tolist() == [0, 2, 4, 6]


def test_host_tensors_are_still_host_arrays_even_if_the_default_is_the_device():
    x = torch.ones(9)
    with torch.device("cuda"):
        simwarp.launch(double, 1, 8, (x[1:], x[1:]))
    assert x.tolist() == [1] + [2] * 8


def test_a_sweep_takes_device_tensors():
    x, seen = ones(), []
    simwarp.sweep(
        double,
        1,
        None,
        (x, x),
        over={"block": [4, 8]},
        result=lambda x, y: seen.append((y.is_cuda, y.sum().item())),
    )
    assert seen == [(True, 12), (True, 16)] and x.tolist() == [1] * 8


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.empty(8, device="cuda"),
        lambda: torch.empty_like(ones()),
        lambda: ones().new_empty(8),
        lambda: torch.empty_strided((8,), (2,), device="cuda"),
        lambda: torch.cuda.FloatTensor(8),
        lambda: ones().new().resize_(8),
        lambda: empty(4).resize_(8),
        lambda: empty(8).clone(),
        lambda: empty(2, 4).T.contiguous().view(8),
        lambda: empty(2, 4).T.reshape(8),
        lambda: empty(8).half().to(torch.float),
        lambda: ones().copy_(empty(1)),
    ],
)
def test_empty_is_undefined_and_holds_nans(make):
    assert make().isnan().all()
    assert kinds(double[1, 8], make(), ones()) == ["uninitialized"]


def loaded(x):
    torch.save(ones(), file := io.BytesIO())
    x.untyped_storage().copy_(torch.load(io.BytesIO(file.getvalue())).untyped_storage())


WRITES = [
    lambda x: x.zero_(),
    lambda x: x.data.normal_(),
    lambda x: x.copy_(torch.ones(8)),
    lambda x: torch.add(ones(), 1, out=x),
    lambda x: torch.ones(8, out=x),
    lambda x: torch.sort(ones(), out=(x, ones().long())),
    lambda x: torch._foreach_zero_([x]),
    lambda x: torch.ops.aten.fill_.Scalar(x, 1),
    lambda x: torch.ops.aten.max.dim_max(ones((2, 8)), 0, max=x, max_values=ones().long()),
    lambda x: [setattr(x.view(torch.cfloat), part, ones(4)) for part in ("real", "imag")],
    lambda x: torch.nn.init.ones_(tensor=x),
    lambda x: x.__setitem__(torch.arange(8), 1),
    lambda x: x.view(torch.uint8).fill_(127),
    lambda x: [x[i::2].fill_(1) for i in (0, 1)],
    lambda x: double[1, 8](ones(), x),
    lambda x: torch.from_dlpack(x).zero_(),
    loaded,
]


@pytest.mark.parametrize("write", WRITES)
def test_whatever_writes_a_tensor_defines_it(write):
    write(x := torch.empty(8, device="cuda"))
    assert kinds(double[1, 8], x, ones()) == []


def test_only_the_part_that_is_written_is_defined():
    x = torch.empty(2, 4, device="cuda").requires_grad_(False).t_()
    x[:, np.int64(0)] = 1
    for each in x, x.contiguous(), x.double(), ones((4, 2)).copy_(x), x.reshape(8).view(4, 2):
        assert kinds(double[1, 4], each[:, 0], ones()) == []
        assert kinds(double[1, 4], each[:, 1], ones()) == ["uninitialized"]
    grown = ones(4).resize_(8)
    assert kinds(double[1, 4], grown, ones()) == []
    assert kinds(double[1, 5], grown, ones()) == ["uninitialized"]


def test_nested_sparse_and_batched_results_are_on_the_device():
    assert torch.nested.nested_tensor([ones(2), ones(3)]).is_cuda
    assert torch.sparse_coo_tensor(ones((1, 1)).long(), ones(1), dtype=torch.half).is_cuda
    jacobian = torch.autograd.functional.jacobian(torch.square, ones(2), vectorize=True)
    assert jacobian.is_cuda and jacobian.tolist() == [[2, 0], [0, 2]]
    table = torch.nn.Embedding(2, 1, sparse=True).to("cuda", torch.half)
    table(ones(3).long()).sum().backward()
    assert table.weight.grad.is_cuda and table.weight.grad.to_dense().tolist() == [[0], [3]]


def test_a_kernel_follows_a_table_of_pointers_until_the_tensor_is_freed():
    x, pinned = ones(), torch.ones(1).pin_memory()
    for target in x[3:], pinned:
        FOLLOW[1, 1](torch.tensor([target.data_ptr()], device="cuda"))
    torch.cuda.synchronize()
    assert x.tolist() == [1, 1, 1, 5, 1, 1, 1, 1] and pinned.item() == 5
    table = torch.tensor([x.data_ptr()], device="cuda")
    del x, target
    with pytest.raises(simwarp.KernelError, match=r"(?s)use-after-free.*del x, target"):
        FOLLOW[1, 1](table)


def test_resizing_moves_a_tensor():
    x = ones()
    table = torch.tensor([x.data_ptr()], device="cuda")
    x.resize_(1000).fill_(1)
    assert kinds(FOLLOW[1, 1], table) == ["use-after-free"]
    double[10, 100](x, x)
    assert x.sum().item() == 2000


def test_a_tensor_is_freed_at_once_but_a_view_by_numba_keeps_its_bytes():
    gc.disable()
    try:
        x = torch.empty(8, device="cuda")
        double[1, 8](ones(), x)
        storage = weakref.ref(x.untyped_storage())
        del x
        assert storage() is None
    finally:
        gc.enable()
    view = cuda.as_cuda_array(torch.full((1 << 20,), 3.0, device="cuda"))
    torch.zeros(1 << 20)
    double[1, 8](view, view)
    assert view[7:9].copy_to_host().tolist() == [6, 3]
    assert torch.as_tensor(view, device="cuda")[7:9].tolist() == [6, 3]


def on_a_side_stream(x, y):
    with torch.cuda.stream(side := torch.cuda.Stream()):
        assert int(current_stream()) == side.cuda_stream
        double[1, 8, side](x, y)
    return side


@pytest.mark.parametrize("use", [torch.sum, torch.Tensor.cpu, torch.Tensor.tolist, torch.neg_])
def test_an_operator_must_wait_for_a_side_stream(use):
    y = ones()
    side = on_a_side_stream(ones(), y)
    assert kinds(use, y) == ["race"]
    torch.cuda.synchronize()
    side = on_a_side_stream(ones(), y)
    torch.cuda.current_stream().wait_stream(side)
    assert kinds(use, y) == []


def test_an_operator_races_only_on_the_elements_that_it_touches():
    y = ones(16)
    on_a_side_stream(ones(), y[::2])
    assert kinds(lambda: (y[1::2].sum(), y[torch.tensor([1])], y.view(4, 4).T, y.float())) == []
    assert kinds(lambda: y[2] + 1) == ["race"]


@pytest.mark.parametrize("waits", [False, True])
def test_a_kernel_must_wait_for_an_operator_on_a_side_stream(waits):
    x = ones()
    with torch.cuda.stream(torch.cuda.Stream()):
        y = x + 1
        if waits:
            y[0].item()
    assert kinds(double[1, 8], y, ones()) == ([] if waits else ["race"])


def test_backward_runs_on_the_stream_of_its_forward():
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.stream = torch.cuda.current_stream()
            double[1, 8, ctx.stream](x, y := torch.empty_like(x))
            return y

        @staticmethod
        def backward(ctx, gradient):
            assert torch.cuda.current_stream() == ctx.stream
            return Double.apply(gradient)

    x = ones().requires_grad_()
    with torch.cuda.stream(torch.cuda.Stream()):
        y = Double.apply(x)
    y.backward(ones())
    assert x.grad.tolist() == [2] * 8


@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16])
def test_sums_of_16_bit_floats_are_made_in_float32(dtype):
    """In 16 bits, a sum of ones stops growing at 2,048 or before."""
    count = 8192
    x = torch.tensor([[1.0, 3.0]] * count, device="cuda", dtype=dtype)
    layers = torch.nn.LayerNorm(2), torch.nn.BatchNorm1d(2, momentum=1), torch.nn.GroupNorm(1, 2)
    for layer in layers:
        layer.to(x)(x).sum().backward()
        assert layer.bias.grad.tolist() == [count] * 2
    assert layers[1].running_mean.tolist() == [1, 3]
    table = torch.nn.Embedding(1, 2).to(x)
    table(torch.zeros(count, dtype=torch.long, device="cuda")).sum().backward()
    assert table.weight.grad.tolist() == [[count] * 2]
    exact = torch.mm(x.T, x + 2**-6, out_dtype=torch.float32)
    assert exact[0].tolist() == [count + 128, 3 * count + 128] and (x.T @ x).dtype is dtype


def test_properties_follow_the_target():
    with simwarp.options(target="b200"):
        assert torch.cuda.get_device_capability() == (10, 0)


def test_what_is_not_served_is_refused_by_name():
    for name in "CUDAGraph", "memory_summary", "utilization":
        with pytest.raises(NotImplementedError, match=f"simwarp .*torch.cuda.{name}"):
            getattr(torch.cuda, name)()
    with pytest.raises(RuntimeError, match="NCCL"):
        store = torch.distributed.HashStore()
        torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1)


def test_tools_that_need_a_real_gpu_are_refused_by_name():
    from torch.utils.cpp_extension import CUDAExtension

    x = ones().requires_grad_()
    negate = torch.cuda.jiterator._create_jit_fn("template <typename T> T f(T x) { return -x; }")
    for name, use in {
        "fake tensors": lambda: torch._subclasses.FakeTensorMode().from_tensor(x),
        "jiterator": lambda: negate(x),
        "_compile_kernel": lambda: torch.cuda._compile_kernel("", "k"),
        "NCCL": torch.cuda.nccl.version,
        "CUDAExtension": lambda: CUDAExtension("k", ["k.cu"]),
    }.items():
        with pytest.raises(NotImplementedError, match=f"simwarp .*{name}"):
            use()


@pytest.mark.parametrize("length", [8, 9])
def test_opcheck_holds_an_operator_against_its_fake(length):
    @torch.library.custom_op(f"suite::doubled{length}", mutates_args=(), device_types="cuda")
    def doubled(x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        double[1, 8](x.detach(), y)
        return y

    doubled.register_fake(lambda x: torch.empty(length, device=x.device))
    doubled.register_autograd(lambda _, gradient: 2 * gradient)
    verdicts = torch.library.opcheck(doubled, (ones().requires_grad_(),), raise_exception=False)
    failed = [name for name, verdict in verdicts.items() if verdict != "SUCCESS"]
    assert length == 8 or "mismatched tensor metadata" in str(verdicts["test_faketensor"])
    assert len(verdicts) == 3 and failed == ([] if length == 8 else ["test_faketensor"]), verdicts


def test_opcheck_finds_a_write_that_the_schema_denies():
    @torch.library.custom_op("suite::sly", mutates_args=(), device_types="cuda")
    def sly(x: torch.Tensor) -> torch.Tensor:
        double[1, 8](x, x)
        return x.clone()

    with pytest.raises(Exception, match="not defined as mutable but was mutated"):
        torch.library.opcheck(sly, (ones(),))


def test_the_profiler_sees_the_host_and_says_so(capfd):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        ones().neg()
    assert "aten::neg" in profile.key_averages().table(sort_by="cuda_time_total")
    said = capfd.readouterr().err
    assert "sees only the host" in said and "Failed" not in said


def test_a_child_process_has_the_device_too():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(eval, "__import__('torch').ones(1).cuda().is_cuda").result()
