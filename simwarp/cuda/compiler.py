"""`cuda.jit`, and refusals of what needs NVIDIA's compiler."""

from __future__ import annotations

from types import FunctionType
from typing import Any, NoReturn

from simwarp.diagnostics.errors import CompileError, without_our_frames
from simwarp.frontend.python.kernel import PythonKernel
from simwarp.frontend.python.types import as_signature, void

_WITHOUT_EFFECT = (
    *("boundscheck", "cache", "fastmath", "forceinline", "lineinfo", "lto"),
    *("max_registers", "opt", "shared_memory_carveout"),
    *("nogil", "nopython", "parallel", "target"),
)
"""Numba's options that only steer NVIDIA's compiler, or that it ignores on a GPU."""


@without_our_frames
def jit(
    func_or_sig: Any = None,
    device: bool = False,
    *,
    debug: bool | None = None,
    fmad: bool = True,
    launch_bounds: int | tuple[int, ...] | None = None,
    inline: Any = "never",
    cluster_dims: int | tuple[int, ...] | None = None,
    **options: Any,
) -> Any:
    """Makes a function a kernel, or with `device=True` a function that kernels call.

    With a signature, or a list of them, a kernel is compiled at once and takes only those types.
    `debug=True` makes exceptions and division by zero stop the launch even when checks are off.
    `fmad=False` keeps multiplications and additions from being fused.
    With `inline="always"`, a device function may return any array, as in Numba.
    `cluster_dims` is the size in blocks of the clusters that each launch has.
    """
    for option, value in options.items():
        if option in ("link", "extensions") and value:
            raise CompileError(f"cuda.jit({option}=...) is not supported")
        if option not in _WITHOUT_EFFECT and option not in ("link", "extensions"):
            raise CompileError(f"cuda.jit has no option `{option}`")
    is_function = isinstance(func_or_sig, FunctionType) or hasattr(func_or_sig, "py_func")
    spellings = [] if is_function or func_or_sig is None else func_or_sig
    signatures = list(map(as_signature, spellings if isinstance(spellings, list) else [spellings]))
    max_threads = launch_bounds[0] if isinstance(launch_bounds, tuple) else launch_bounds
    inlines = inline not in ("never", False)

    @without_our_frames
    def decorate(decorated: Any) -> PythonKernel:
        function = getattr(decorated, "py_func", decorated)
        if not isinstance(function, FunctionType):
            raise CompileError(f"cuda.jit takes a Python function, not {function!r}")
        kernel = PythonKernel(
            function,
            signatures,
            device,
            bool(debug),
            fmad,
            max_threads,
            inline=inlines,
            cluster_dims=cluster_dims,
        )
        for signature in () if device else signatures:
            if signature.return_type not in (None, void):
                raise CompileError(f"the kernel {kernel.name} must have the return type void")
            kernel.compile(signature)
        return kernel

    return decorate(func_or_sig) if is_function else decorate


def compile_ptx(*args: Any, **kwargs: Any) -> NoReturn:
    """Not supported: raises `CompileError`. `kernel.listing(*args)` shows the instructions."""
    raise CompileError(
        "simwarp does not make PTX from Python: kernel.listing(*args) shows what it runs"
    )


compile_all = compile_for_current_device = compile_ptx_for_current_device = compile_ptx


def declare_device(*args: Any, **kwargs: Any) -> NoReturn:
    """Not supported: raises `CompileError`, since a Python kernel cannot call CUDA C++."""
    raise CompileError("a Python kernel cannot call CUDA C++: cuda.declare_device is not supported")
