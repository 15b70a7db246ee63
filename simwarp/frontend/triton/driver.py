"""The driver that Triton launches through, and the places where Triton is led to it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import triton.compiler.compiler as compilation
from triton.backends.amd.compiler import HIPBackend
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.compiler import CUDABackend
from triton.backends.nvidia.driver import ty_to_cpp
from triton.runtime.autotuner import Autotuner
from triton.runtime.driver import DriverConfig, driver

from simwarp.device.device_array import device_array
from simwarp.device.launch import run_kernel
from simwarp.device.options import current_options
from simwarp.device.report import Report
from simwarp.diagnostics.errors import CompileError, without_our_frames
from simwarp.frontend.triton import tuning
from simwarp.frontend.triton.compiler import Compiler, Stopped
from simwarp.frontend.triton.kernel import NvidiaKernel, Parameter, TritonKernel, parameters
from simwarp.targets import Target
from simwarp.targets.features import feature_refusal
from simwarp.toolchains.dialects import HIP

_CHANNEL_BITS = 64


def _target() -> Target:
    target = current_options().target
    if not _is_amd(target) and (reason := feature_refusal("ptx", target)):
        raise CompileError(f"Triton compiles to PTX or for {HIP.architecture}, and {reason}")
    return target


def _is_amd(target: Target) -> bool:
    return (target.architecture, target.warp_size) == (HIP.architecture, HIP.warp_size)


class _Utilities:
    def get_device_properties(self, device: Any) -> dict[str, Any]:
        target = _target()
        properties: dict[str, Any] = {
            "max_shared_mem": target.max_shared_per_block,
            "multiprocessor_count": target.multiprocessors,
            "warpSize": target.warp_size,
            "sm_clock_rate": 1000 * target.clock_mhz,
            "max_threads_per_sm": target.max_threads_per_multiprocessor,
        }
        if target.timing:
            dram, bits = target.timing.dram, target.timing.dram.channels * _CHANNEL_BITS
            # AMD's driver counts one of the two kinds of vector register.
            properties["max_num_regs"] = target.timing.core.registers // (1 + _is_amd(target))
            properties["mem_bus_width"] = bits
            # In kHz, of a bus that moves data on both edges.
            properties["mem_clock_rate"] = int(1000 * target.clock_mhz * 8 * dram.bytes / bits / 2)
        return properties | ({"arch": target.architecture} if _is_amd(target) else {})

    def load_binary(self, name: str, ptx: bytes, shared: int, device: Any) -> tuple[Any, ...]:
        """The module, the function's handle, its registers and spills, and its most threads."""
        return ptx, id(ptx), None, None, _target().max_threads_per_block

    def set_printf_fifo_size(self, size: int) -> None:
        """Output goes straight to the terminal."""


class _Listings(dict[str, Any]):
    def __init__(self, made: dict[str, Any], amdgcn: Callable[[], str]) -> None:
        super().__init__(made)
        self._amdgcn = amdgcn

    def __missing__(self, key: str) -> str:
        if key != "amdgcn":
            raise KeyError(key)
        return self._amdgcn()


class _CompiledKernel(compilation.CompiledKernel):  # type: ignore[misc]
    """ptxas takes as long as the rest of a compilation, so it runs only if asked for a figure."""

    _simulated: Any
    asm: dict[str, Any]

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self.metadata.target.backend == "hip":
            from simwarp.frontend.triton.amd import AmdKernel

            amd = self._simulated = AmdKernel(self.kernel.decode(), self.metadata, self.asm["llir"])
            self.asm = _Listings(self.asm, lambda: amd.assembly)
        else:
            self._simulated = NvidiaKernel(self.kernel.decode(), self.metadata)

    def __del__(self) -> None:
        """No driver has anything to unload, and another may be active by now."""

    n_regs = property(lambda self: self._simulated.registers, lambda *_: None)
    n_spills = property(lambda self: self._simulated.spilled_bytes // 4, lambda *_: None)

    def _init_handles(self) -> None:
        super()._init_handles()
        if isinstance(self._run, _Launcher):
            self._run.kernel = self._simulated


class _Launcher:
    kernel: TritonKernel

    def __init__(self, source: Any, metadata: Any) -> None:
        self._signature, self._metadata = source.signature, metadata

    @without_our_frames
    def __call__(self, x: Any, y: Any, z: Any, stream: Any, *rest: Any) -> None:
        _, _, description, before, after, *args = rest
        if len(args) != len(self._signature):
            raise TypeError(
                f"{self.kernel.name} takes {len(self._signature)} arguments, "
                f"constexprs included, not {len(args)}"
            )
        maps = iter(getattr(self._metadata, "tensordesc_meta", None) or ())
        given = [
            parameter
            for (name, type), value in zip(self._signature.items(), args)
            for parameter in parameters(str(name), type, value, maps)
        ]
        blocks = int(x * y * z) * self._metadata.num_ctas
        if size := getattr(self._metadata, "global_scratch_size", 0) * blocks:
            scratch = driver.active.scratch(size, self._metadata.global_scratch_align, stream)
            given += parameters("Triton's scratch memory", "*i8", scratch, maps)
        if before is not None:
            before(description)
        driver.active.launch(self.kernel, (x, y, z), given, stream)
        if after is not None:
            after(description)


class Driver(DriverBase):  # type: ignore[misc]
    """It knows nothing of PyTorch."""

    utils = _Utilities()
    launcher_cls = _Launcher
    map_python_to_cpp_type = staticmethod(ty_to_cpp)

    @classmethod
    def is_active(cls) -> bool:
        return isinstance(_active(), cls)

    def get_current_target(self) -> GPUTarget:
        target = _target()
        if _is_amd(target):
            return GPUTarget("hip", target.architecture, target.warp_size)
        return GPUTarget("cuda", 10 * target.version.major + target.version.minor, target.warp_size)

    def get_device_capability(self, device: Any = None) -> tuple[int, int]:
        version = _target().version
        return version.major, version.minor

    def get_current_device(self) -> Any:
        """Triton keeps its kernels, and the limit of shared memory, by this."""
        return _target()

    def get_current_stream(self, device: Any = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_benchmarker(self) -> Callable[..., Sequence[float]]:
        return tuning.Benchmarker()

    def scratch(self, size: int, alignment: int, stream: int | None) -> Any:
        """Global memory for the tensor maps that a launch makes."""
        return device_array(size, np.uint8)

    def launch(
        self,
        kernel: TritonKernel,
        grid: tuple[Any, Any, Any],
        args: Sequence[Parameter],
        stream: int | None,
        shared_bytes: int = 0,
    ) -> Report:
        options = current_options()
        if 0 in grid:  # Triton skips the launch
            x, y, z = map(operator.index, grid)
            return Report(kernel.name, options.target, (x, y, z), (kernel.threads, 1, 1), {})
        named = options.device.timeline.named(stream or 0)
        return run_kernel(kernel, grid, None, args, options, shared_bytes, named)


_in_context: ContextVar[Driver | None] = ContextVar("simwarp's Triton driver", default=None)


@contextmanager
def driving(chosen: Driver) -> Iterator[None]:
    """For this thread alone: the rest of the program may be using a GPU."""
    token = _in_context.set(chosen)
    try:
        yield
    finally:
        _in_context.reset(token)


def _active() -> Any:
    return _in_context.get() or driver._active


def _lead_triton_here() -> None:
    """Triton has one driver for a process, and one compiler for a vendor. None of this changes what
    it does while another driver is active."""
    active, cache_key = DriverConfig.active.fget, compilation.get_cache_key
    prune = Autotuner.prune_configs

    def amd_compiler() -> type:
        from simwarp.frontend.triton.amd import AmdCompiler  # only now, for it is slow to import

        return AmdCompiler

    def prefer(own: Callable[[], type], theirs: Any) -> None:
        def new(cls: type, *_: Any, **__: Any) -> Any:
            return object.__new__(own() if cls is theirs and Driver.is_active() else cls)

        theirs.__new__ = new

    def key(source: Any, backend: Any, options: Any, env_vars: Any) -> Any:
        if isinstance(backend, Stopped):
            return backend.cache_key(source, options, env_vars)
        return cache_key(source, backend, options, env_vars)

    def start_tuning(tuner: Any, named: Any) -> Any:
        if Driver.is_active() and isinstance(tuner.do_bench, tuning.Benchmarker):
            tuner.do_bench.start(tuner.base_fn.__name__)
        return prune(tuner, named)

    Autotuner.prune_configs = start_tuning
    DriverConfig.active = property(lambda self: _in_context.get() or active(self))
    prefer(lambda: Compiler, CUDABackend)
    prefer(amd_compiler, HIPBackend)
    prefer(lambda: _CompiledKernel, compilation.CompiledKernel)
    compilation.get_cache_key = key


_lead_triton_here()
