"""`RawModule` and `RawKernel`. As in CuPy, an argument is its bytes, and is not converted."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from simwarp.api.load import load, load_source
from simwarp.device.binding import CooperativeParameters, RawParameters
from simwarp.device.hazards import python_caller
from simwarp.device.host_memory import allocation_of
from simwarp.device.launch import run_kernel
from simwarp.device.options import current_options
from simwarp.diagnostics.errors import LaunchError, SimwarpError, without_our_frames
from simwarp.frontend.module import Module, UnknownName
from simwarp.frontend.ptx.kernel import PtxKernel
from simwarp.frontend.ptx.signature import Parameter
from simwarp.hosts.cupy.arrays import ndarray
from simwarp.hosts.cupy.memory import MemoryPointer
from simwarp.hosts.cupy.streams import queue_for

_ALWAYS = ("-ftz=true",)
"""CuPy's own option for the compiler."""
_PYTHON_TYPES = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}
_ATTRIBUTES = {
    "max_threads_per_block": "maxThreadsPerBlock",
    "shared_size_bytes": "sharedSizeBytes",
    "const_size_bytes": "constSizeBytes",
    "local_size_bytes": "localSizeBytes",
    "num_regs": "numRegs",
    "ptx_version": "ptxVersion",
    "binary_version": "binaryVersion",
    "cache_mode_ca": "cacheModeCA",
    "max_dynamic_shared_size_bytes": "maxDynamicSharedSizeBytes",
    "preferred_shared_memory_carveout": "preferredShmemCarveout",
}


class RawModule:
    def __init__(
        self,
        *,
        code: str | None = None,
        path: str | None = None,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        name_expressions: Sequence[str] | None = None,
        jitify: bool = False,
    ) -> None:
        if (code is None) == (path is None):
            raise TypeError("Exactly one of `code` and `path` keyword arguments must be given")
        if translate_cucomplex:
            raise SimwarpError("CuPy's translate_cucomplex is not implemented")
        self.code, self.file_path, self.options, self.backend = code, path, tuple(options), backend
        self.name_expressions = tuple(name_expressions or ())
        self.enable_cooperative_groups = enable_cooperative_groups

    @cached_property
    def _module(self) -> Module:
        if self.code is None:
            return load(self.file_path or "")
        templates = [each for each in self.name_expressions if "<" in each]
        return load_source(self.code, options=self.options + _ALWAYS, templates=templates)

    @without_our_frames
    def compile(self, log_stream: Any = None) -> None:
        _ = self._module

    def _kernel(self, name: str) -> PtxKernel:
        kernel = self._module[name]
        assert isinstance(kernel, PtxKernel)
        if name not in self.name_expressions and f".entry {name}(" not in self._module.ptx:
            raise UnknownName(
                f'CuPy finds {name} only if it is declared extern "C", or is among a RawModule\'s '
                "name_expressions"
            )
        return kernel

    @without_our_frames
    def get_function(self, name: str) -> RawKernel:
        kernel = RawKernel(self.code or "", name, self.options, self.backend)
        kernel._module = self
        kernel.compile()
        return kernel

    @without_our_frames
    def get_global(self, name: str) -> MemoryPointer:
        allocation = allocation_of(self._module.symbol(name))
        assert allocation is not None
        return MemoryPointer(allocation)


def _bytes_of(kernel: str, parameter: Parameter, value: Any) -> bytes:
    if isinstance(value, ndarray | MemoryPointer) or value is None:
        value = int(value.data if isinstance(value, ndarray) else value or 0)
    given = _PYTHON_TYPES[type(value)](value) if type(value) in _PYTHON_TYPES else value
    if not isinstance(given, np.generic | np.ndarray) or given.size != 1:
        cure = ": copy it with cupy.asarray" * isinstance(value, np.ndarray | list)
        raise TypeError(f"Unsupported type {type(value)} for {parameter}{cure}")
    data = given.tobytes()
    is_cut = given.dtype.kind in "fc" and len(data) > parameter.size and any(data)
    if is_cut or len(data) < parameter.size:
        raise LaunchError(
            f"{kernel}: {parameter} has {parameter.size} bytes, and is given a {given.dtype} of "
            f"{len(data)}. CuPy converts nothing, so the kernel would get a wrong value: pass a "
            "NumPy scalar of the parameter's type, such as cupy.float32(x)"
        )
    return data[: parameter.size]


class RawKernel:
    def __init__(
        self, code: str, name: str, options: Sequence[str] = (), backend: str = "nvrtc", **more: Any
    ) -> None:
        self._module = RawModule(code=code, options=options, backend=backend, **more)
        self.code, self.name, self.options, self.backend = code, name, tuple(options), backend
        self.preferred_shared_memory_carveout = -1
        self._shared_limit: int | None = None

    @cached_property
    def _kernel(self) -> PtxKernel:
        return self._module._kernel(self.name)

    @without_our_frames
    def compile(self, log_stream: Any = None) -> None:
        _ = self._kernel

    @property
    def attributes(self) -> dict[str, int]:
        from simwarp.hosts.cuda.functions import described
        from simwarp.hosts.cuda.modules import Function

        settings = self._shared_limit, self.preferred_shared_memory_carveout
        found = described(Function(self._kernel, self.name, *settings), current_options().target)
        return {name: found[member] for name, member in _ATTRIBUTES.items()}

    def __getattr__(self, name: str) -> int:
        if name not in _ATTRIBUTES:
            raise AttributeError(f"simwarp does not serve cupy.RawKernel.{name}")
        return self.attributes[name]

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(
            "_shared_limit" if name == "max_dynamic_shared_size_bytes" else name, value
        )

    @without_our_frames
    def __call__(
        self, grid: Any, block: Any, args: Sequence[Any], *, shared_mem: int = 0, stream: Any = None
    ) -> None:
        kernel, limit = self._kernel, self._shared_limit
        if not (isinstance(grid, tuple) and isinstance(block, tuple)):
            raise TypeError("the grid and the block must be tuples, such as (128,)")
        if limit is not None and shared_mem > limit:
            raise LaunchError(f"{shared_mem} bytes are over max_dynamic_shared_size_bytes, {limit}")
        places, args = kernel.parameter_places, tuple(args)
        if len(args) < len(places):
            raise LaunchError(f"{self.name} takes {len(places)} arguments, not {len(args)}")
        packed = bytearray(sum(places[-1]) if places else 0)
        for (offset, size), parameter, value in zip(places, kernel.parameters, args):
            packed[offset : offset + size] = _bytes_of(self.name, parameter, value)
        kind: Any = (
            CooperativeParameters if self._module.enable_cooperative_groups else RawParameters
        )
        configuration = current_options(), shared_mem, queue_for(stream), limit is not None
        run_kernel(kernel, grid, block, kind(packed), *configuration, launched_at=python_caller())
