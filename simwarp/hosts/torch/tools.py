"""PyTorch's tracers, profiler and compilers at run time, which need a real GPU."""

from __future__ import annotations

from functools import wraps
from typing import Any

import torch
from torch._subclasses import CrossRefFakeMode, fake_tensor

from simwarp.device.terminal import say_once
from simwarp.hosts.torch.placement import as_on_host, is_on_device
from simwarp.hosts.torch.rules import refusal, tensors_in

_EAGER_CHECKS = "test_schema", "test_autograd_registration", "test_faketensor"


def _checking_eagerly(opcheck: Any) -> Any:
    @wraps(opcheck)
    def check(op: Any, args: Any, kwargs: Any = None, **how: Any) -> Any:
        if "test_utils" not in how and any(
            map(is_on_device, tensors_in([*args, *(kwargs or {}).values()]))
        ):
            say_once("opcheck leaves out test_aot_dispatch_dynamic, which is for torch.compile")
            how["test_utils"] = _EAGER_CHECKS
        return opcheck(op, args, kwargs, **how)

    return check


def _comparing_on_the_host(compare: Any) -> Any:
    """So that an operator's fake is given fake tensors of the CPU."""

    @wraps(compare)
    def compare_on_the_host(*args: Any, **kwargs: Any) -> Any:
        with as_on_host():
            return compare(*args, **kwargs)

    return compare_on_the_host


def _profiling_the_host(start: Any) -> Any:
    @wraps(start)
    def start_on_the_host(profile: Any, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("use_cuda") or kwargs.get("use_device") == "cuda":
            say_once("PyTorch's profiler sees only the host: for kernels, use --timing")
            kwargs |= {"use_cuda": False, "use_device": None, "use_cpu": True}
        start(profile, *args, **kwargs)

    return start_on_the_host


def install() -> None:
    # It is called as one is made. Autograd would abort the process on meeting it.
    fake_tensor.init_gpu_context = refusal(
        "fake tensors of the GPU, as torch.export makes", ": trace with tensors on the CPU"
    )
    torch.library.opcheck = _checking_eagerly(torch.library.opcheck)
    mode = CrossRefFakeMode
    mode.__torch_dispatch__ = _comparing_on_the_host(mode.__torch_dispatch__)
    profile = torch.autograd.profiler.profile
    profile.__init__ = _profiling_the_host(profile.__init__)
    torch.cuda._compile_kernel = refusal("torch.cuda._compile_kernel", ": use simwarp.load_source")
    torch._C._cuda_jiterator_compile_and_launch_kernel = refusal("torch.cuda.jiterator")
    torch._C._nccl_version = refusal("NCCL")
