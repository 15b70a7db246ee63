"""Runs a kernel on a device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import attrs

from simwarp.device import activities
from simwarp.device.binding import Launchable
from simwarp.device.bystander import watched
from simwarp.device.compiled import compiling
from simwarp.device.hazards import Issue, python_caller
from simwarp.device.options import Options, record
from simwarp.device.report import Report
from simwarp.device.run import Launch
from simwarp.device.second_run import run_forms
from simwarp.device.shape import make_shape
from simwarp.device.streams import Stream
from simwarp.diagnostics.errors import LaunchError, kernel_error
from simwarp.diagnostics.findings import Finding, Kind, Site

_OF_ARGUMENTS = Kind.OUT_OF_BOUNDS, Kind.USE_AFTER_FREE, Kind.MISALIGNED, Kind.UNINITIALIZED
"""The kinds whose cause may lie in what the host passed."""


def _with_launch(finding: Finding, launched_at: Callable[[], Site]) -> Finding:
    if finding.kind not in _OF_ARGUMENTS:
        return finding
    return attrs.evolve(finding, sites=(*finding.sites, launched_at()))


def _estimate(launch: Launch) -> Report:
    """It is no work of the device's, and takes none of its time."""
    from simwarp.device.estimate import run_sample

    outcome = run_sample(launch)
    if outcome.findings:
        raise kernel_error(outcome.findings, outcome.report, outcome.also)
    return outcome.report


def run_kernel(
    kernel: Launchable,
    grid: Any,
    block: Any,
    args: Sequence[Any],
    options: Options,
    shared_bytes: int = 0,
    stream: Stream | None = None,
    opts_in: bool = True,
    launched_at: Callable[[], Site] | None = None,
    awaited: bool = False,
    cluster: Any = None,
) -> Report:
    """`opts_in`: the program has asked for more shared memory than a block gets by default.

    `awaited`: the host waits for the stream, as it does if none is given.
    """
    device = options.device
    if stream is None:
        stream, awaited = device.timeline.legacy, True
    if stream.timeline is not device.timeline:
        raise LaunchError("the stream belongs to another device")
    with compiling():
        binding = kernel._bind(args, options.target)
    registers = options.registers or binding.registers
    shape = make_shape(grid, block, shared_bytes, registers, binding, options.target, cluster)
    site = launched_at or (None if awaited else python_caller())
    issue = Issue(device.hazards, stream, kernel.name, site, awaited)
    if options.estimating:
        return _estimate(Launch(kernel.name, binding, shape, options, opts_in, issue))
    if not options.check:
        device.hazards.overlook_host()
    with watched(kernel.name, binding.pointers):
        outcome = run_forms(Launch(kernel.name, binding, shape, options, opts_in, issue))
    report = outcome.report
    findings = [*outcome.findings, *issue.end(report.timing.microseconds if report.timing else 0)]
    if launched_at:
        findings = [_with_launch(finding, launched_at) for finding in findings]
    assert issue.work is not None
    activities.note(issue.work, kernel.name, findings, launched_at, report=report)
    record(report, findings)
    if findings:
        raise kernel_error(findings, report, outcome.also)
    return report
