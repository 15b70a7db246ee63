"""`triton.testing`'s benchmarks, in simulated time."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from triton import testing

from simwarp.device.options import options
from simwarp.frontend.triton.tuning import simulated_milliseconds


class UntimedWarning(UserWarning):
    """A benchmark's figure is NaN."""


def do_bench(
    fn: Callable[[], Any],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """Calls `fn` twice: to check and tune it, and then to time its kernels."""
    fn()
    for tensor in grad_to_none or ():
        tensor.grad = None
    with options(check=False, nans=False):
        milliseconds = simulated_milliseconds(fn)
    if not milliseconds:
        message = "do_bench gives NaN: no kernel was timed, and PyTorch's own operators never are"
        warnings.warn(message, UntimedWarning, stacklevel=1)
    return testing._summarize_statistics([milliseconds or math.nan], quantiles, return_mode)


def do_bench_cudagraph(fn: Callable[[], Any], rep: float = 20, *rest: Any, **named: Any) -> Any:
    return do_bench(fn, 0, rep, *rest, **named)


def install() -> None:
    testing.do_bench, testing.do_bench_cudagraph = do_bench, do_bench_cudagraph
