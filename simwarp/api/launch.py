"""Launches a kernel from any front end."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

from simwarp.device.kernel import Kernel
from simwarp.device.launch import run_kernel
from simwarp.device.options import Settings, current_options
from simwarp.device.report import Report
from simwarp.diagnostics.errors import LaunchError, without_our_frames


def is_kernel(candidate: Any) -> bool:
    return isinstance(candidate, Kernel) or type(candidate).__module__.startswith("triton.")


def _as_kernel(kernel: Any, block: Any) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    if is_kernel(kernel):
        from simwarp.frontend.triton import as_kernel

        return as_kernel(kernel, block)
    raise LaunchError(
        f"{kernel!r} is not a kernel: use simwarp's @cuda.jit, @triton.jit, "
        "or module[name] from simwarp.load"
    )


@without_our_frames
def launch(
    kernel: Any,
    grid: Any,
    block: Any,
    args: Sequence[Any] = (),
    *,
    shared_bytes: int = 0,
    **settings: Unpack[Settings],
) -> Report:
    """Runs a kernel from any front end, and changes its array arguments in place.

    `grid` and `block` are an integer or up to three. An option that is left out comes from the
    enclosing `options(...)`, or else is: target="h100", check=True, nans=False, timing=False,
    trace=False, seed=0, workers=1, max_steps=None, allow=(), registers=None, and the default
    device.
    """
    options = current_options().updated(settings)
    runnable = _as_kernel(kernel, block)
    if not isinstance(args, tuple | list):
        raise LaunchError(
            f"args must be a tuple or a list, not {type(args).__name__}: "
            "write (x,) for one argument"
        )
    return run_kernel(runnable, grid, block, args, options, shared_bytes)
