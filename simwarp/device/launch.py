"""Runs a kernel on a device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from simwarp.device.binding import Launchable
from simwarp.device.compiled import compiling
from simwarp.device.options import Options, record
from simwarp.device.report import Report
from simwarp.device.run import Launch
from simwarp.device.second_run import run_forms
from simwarp.device.shape import make_shape
from simwarp.device.streams import Stream
from simwarp.diagnostics.errors import LaunchError, kernel_error


def run_kernel(
    kernel: Launchable,
    grid: Any,
    block: Any,
    args: Sequence[Any],
    options: Options,
    shared_bytes: int = 0,
    stream: Stream | None = None,
    opts_in: bool = True,
) -> Report:
    """`opts_in`: the program has asked for more shared memory than a block gets by default."""
    timeline = options.device.timeline
    stream = stream or timeline.legacy
    if stream.timeline is not timeline:
        raise LaunchError("the stream belongs to another device")
    with compiling():
        binding = kernel._bind(args, options.target)
    registers = options.registers or binding.registers
    shape = make_shape(
        kernel._grid(grid, args), block, shared_bytes, registers, binding, options.target
    )
    outcome = run_forms(Launch(kernel.name, binding, shape, options, opts_in))
    report = outcome.report
    timeline.issue(stream, report.timing.microseconds if report.timing else 0.0)
    record(report, outcome.findings)
    if outcome.findings:
        raise kernel_error(outcome.findings, report, outcome.also)
    return report
