"""`triton.testing`'s benchmarks, in simulated time."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

from triton import testing

from simwarp.device.options import current_options, options
from simwarp.device.report import Report
from simwarp.device.terminal import say_once
from simwarp.diagnostics.errors import SimwarpError
from simwarp.engine.drive import TooMuchWork
from simwarp.frontend.triton.driver import driving
from simwarp.frontend.triton.tuning import simulated_milliseconds
from simwarp.hosts.toolkit import smi
from simwarp.hosts.triton.driver import ProgramsDriver

TABLE_WORK = 20_000_000
"""The warp instructions that one table of `perf_report` may run, unless `max_work` is set."""
_run_table = testing.Mark._run


def do_bench(
    fn: Callable[[], Any],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """Calls `fn` twice: to check and tune it, and then to time its kernels."""
    with options() as first:
        fn()
    for tensor in grad_to_none or ():
        tensor.grad = None
    with options(check=False, nans=False):
        milliseconds = simulated_milliseconds(fn) if first.reports else 0
    if not milliseconds:
        say_once("do_bench gives NaN where it times no kernel: PyTorch's operators run on the CPU")
    return testing._summarize_statistics([milliseconds or math.nan], quantiles, return_mode)


def do_bench_cudagraph(fn: Callable[[], Any], rep: float = 20, *rest: Any, **named: Any) -> Any:
    return do_bench(fn, 0, rep, *rest, **named)


def nvsmi(attrs: Sequence[str]) -> list[int]:
    """Models of performance read the clocks with it."""
    gpu = json.loads(smi.describe(current_options().target))
    if unknown := [name for name in attrs if name not in gpu]:
        raise SimwarpError(f"simwarp does not simulate nvidia-smi's {unknown[0]}")
    return [int(gpu[name]) for name in attrs]


class _Rationed(ProgramsDriver):
    def __init__(self, work: int) -> None:
        self.left = work

    def launch(self, *arguments: Any, **named: Any) -> Report:
        with options(max_work=max(self.left, 1)):
            report = super().launch(*arguments, **named)
        self.left -= report.warp_instructions
        return report


def _run_affordable(mark: Any, benchmark: Any, *arguments: Any, **named: Any) -> Any:
    """A table's sizes are meant for a GPU. Its cells are measured in order until its work is spent.

    Only here may a launch be given up, since a cell's tensors are thrown away.
    """
    work = current_options().max_work or TABLE_WORK
    driver, spent = _Rationed(work), False

    def cell(**point: Any) -> Any:
        nonlocal spent
        try:
            return math.nan if spent else mark.fn(**point)
        except TooMuchWork:
            spent = True
            place = ", ".join(f"{name}={point[name]}" for name in benchmark.x_names)
            say_once(
                f"{benchmark.plot_name or 'the table'} is NaN from {place} on: it may run "
                f"{work:,} warp instructions, and --max-work allows more"
            )
            return math.nan

    with driving(driver):
        return _run_table(testing.Mark(cell, benchmark), benchmark, *arguments, **named)


def install() -> None:
    testing.Mark._run, testing.nvsmi = _run_affordable, nvsmi
    testing.do_bench, testing.do_bench_cudagraph = do_bench, do_bench_cudagraph
