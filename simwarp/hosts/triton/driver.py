"""Triton's driver for a whole program, whose tensors are PyTorch's."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from typing import Any

import triton
from triton._C.libtriton import nvidia
from triton.runtime import _allocation

from simwarp.device.dlpack import is_torch
from simwarp.device.report import Report
from simwarp.frontend.triton.driver import Driver
from simwarp.frontend.triton.kernel import Parameter, TritonKernel


class ProgramsDriver(Driver):
    """It has PyTorch's "cuda" device, and that device's streams."""

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: Any) -> None:
        self.get_device_interface().set_device(device)

    def get_current_stream(self, device: Any = None) -> int:
        torch = sys.modules.get("torch")
        if torch is None or not torch.cuda.is_available():
            return 0
        return int(torch.cuda.current_stream().cuda_stream)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0)

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_empty_cache_for_benchmark(self) -> Any:
        import torch

        return torch.empty(0, dtype=torch.int, device="cuda")

    def clear_cache(self, cache: Any) -> None:
        """Every timed launch starts with empty caches."""

    def scratch(self, size: int, alignment: int, stream: int | None) -> Any:
        """From `triton.set_allocator`, as on a GPU."""
        return _allocation._allocator.get()(size, alignment, stream)

    def launch(
        self,
        kernel: TritonKernel,
        grid: tuple[Any, Any, Any],
        args: Sequence[Parameter],
        stream: int | None,
        shared_bytes: int = 0,
    ) -> Report:
        for each in args:
            if is_torch(each.array) and not _is_reachable(each.array):
                raise ValueError(  # in Triton's words, which programs test for
                    f"Pointer argument ({each.name}) cannot be accessed from Triton (cpu tensor?)"
                )
        x, y, z = map(operator.index, grid)  # a size may be a tensor
        return super().launch(kernel, (x, y, z), args, stream, shared_bytes)


def _is_reachable(tensor: Any) -> bool:
    return bool(tensor.is_cuda or tensor.is_pinned() or not tensor.numel())


class _CublasLt:
    """What Triton's tutorials and tests compare with. It runs on the CPU, as PyTorch does."""

    def __init__(self, workspace: Any) -> None:
        pass

    def matmul(self, a: Any, b: Any, c: Any) -> None:
        c.copy_(a.float() @ b.float().T)

    def gemm(self, a: Any, b: Any, c: Any, d: Any, alpha: float, beta: float) -> None:
        product = alpha * (a.float() @ b.float().T)
        d.copy_(product + beta * c.float() if beta else product)


def install() -> None:
    drivers = triton.runtime.driver
    if isinstance(drivers._default, ProgramsDriver):
        return
    drivers._default = ProgramsDriver()
    drivers.reset_active()
    nvidia.cublas.CublasLt = _CublasLt
