"""Launches a kernel from any front end."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

from simwarp.device.kernel import Kernel
from simwarp.device.launch import run_kernel
from simwarp.device.options import Settings, current_options, options, overlaid
from simwarp.device.report import Report
from simwarp.diagnostics.errors import LaunchError, without_our_frames


def is_kernel(candidate: Any) -> bool:
    return isinstance(candidate, Kernel) or type(candidate).__module__.startswith("triton.")


@without_our_frames
def launch(
    kernel: Any,
    grid: Any,
    block: Any,
    args: Sequence[Any] = (),
    *,
    shared_bytes: int = 0,
    cluster: Any = None,
    **settings: Unpack[Settings],
) -> Report:
    """Runs a kernel and returns its `Report`. Array arguments are changed in place.

    `kernel` is a `@cuda.jit` or `@triton.jit` function, or `module[name]` from `load`. `grid`,
    `block` and `cluster` are each an integer or a tuple of up to three; `cluster` counts blocks.
    `shared_bytes` is the size of dynamic shared memory.

    The other keywords are options. One that is left out comes from the enclosing `options(...)`, or
    else has its default: `target="h100"`, `check=True`, `nans=False`, `timing=False`,
    `trace=False`, `seed=0`, `workers=None`, `max_steps=None`, `max_work=None`, `allow=()`,
    `registers=None`, and the default `device`.

    Raises `KernelError` if the launch has findings, and `LaunchError` or `CompileError` if it
    cannot start.
    """
    chosen = current_options().updated(settings)
    if not is_kernel(kernel):
        raise LaunchError(
            f"{kernel!r} is not a kernel: use simwarp's @cuda.jit, @triton.jit, "
            "or module[name] from simwarp.load"
        )
    if not isinstance(args, tuple | list):
        raise LaunchError(
            f"args must be a tuple or a list, not {type(args).__name__}: "
            "write (x,) for one argument"
        )
    if isinstance(kernel, Kernel):
        return run_kernel(kernel, grid, block, args, chosen, shared_bytes, cluster=cluster)
    if cluster is not None:
        raise LaunchError("a Triton kernel's clusters come from its `num_ctas`")
    from simwarp.frontend.triton import direct

    with options(**{name: getattr(chosen, name) for name in settings}):
        return direct.launch(kernel, grid, block, args, shared_bytes)


@without_our_frames
def estimate(
    kernel: Any,
    grid: Any,
    block: Any,
    args: Sequence[Any] = (),
    *,
    shared_bytes: int = 0,
    cluster: Any = None,
    **settings: Unpack[Settings],
) -> Report:
    """Estimates the cycles of a large launch by timing a sample of its blocks.

    It takes the arguments of `launch`, and leaves the arrays unchanged. `report.timing.estimate`
    gives the likely error of the sampling, or is None if every block was timed.
    """
    fixed = Settings(check=False, nans=False, timing=True, trace=False)
    for name, value in fixed.items():
        if settings.get(name, value) is not value:
            raise LaunchError(f"an estimate always has {name}={value}: use simwarp.launch")
    with overlaid({"estimating": True}):
        shape = {"shared_bytes": shared_bytes, "cluster": cluster}
        return launch(kernel, grid, block, args, **shape, **settings | fixed)
