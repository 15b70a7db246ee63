"""The settings of a launch, and their defaults within a context."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Any, TypedDict, Unpack

import attrs
import numpy as np

from simwarp.checks.allow import parse_rules
from simwarp.device.device import Device
from simwarp.device.report import Report
from simwarp.diagnostics.errors import LaunchError
from simwarp.diagnostics.findings import Finding
from simwarp.targets import Target, get_target

KEPT_REPORTS = 1000
MAX_WORKERS = 1024


class Settings(TypedDict, total=False):
    """The keywords of `launch` and `options`."""

    target: str | os.PathLike[str] | Target
    check: bool
    timing: bool
    trace: Any
    seed: int
    workers: int
    max_steps: int | None
    allow: Any
    registers: int | None
    device: Device


def whole_number(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    is_whole = type(value) is int or (
        isinstance(value, numbers.Integral) and not isinstance(value, bool)
    )
    if not is_whole:
        raise LaunchError(f"{name} must be an integer, not {value!r}")
    if not least <= value <= most:
        bound = f"at least {least}" if value < least else f"at most {most}"
        raise LaunchError(f"{name} is {value}, and must be {bound}")
    return int(value)


def _checked(name: str, value: Any) -> Any:
    match name:
        case "target":
            return get_target(value)
        case "check" | "timing":
            if not isinstance(value, bool | np.bool_):
                raise LaunchError(f"{name} must be True or False, not {value!r}")
            return bool(value)
        case "seed":
            return whole_number(name, value, 0, 2**64 - 1)
        case "workers":
            return whole_number(name, value, 1, MAX_WORKERS)
        case "max_steps" | "registers":
            return None if value is None else whole_number(name, value, 1)
        case "allow":
            rules = tuple(value) if isinstance(value, Iterator) else value
            parse_rules(rules)
            return rules
        case "device":
            if not isinstance(value, Device):
                raise LaunchError(f"device must be a simwarp.Device, not {value!r}")
            return value
        case "trace":
            return value
    known = ", ".join(Settings.__annotations__)
    raise LaunchError(f"there is no option `{name}`; the options are {known}")


@attrs.frozen
class Options:
    target: Target = attrs.Factory(lambda: get_target("h100"))
    check: bool = True
    timing: bool = False
    trace: Any = False
    seed: int = 0
    workers: int = 1
    max_steps: int | None = None
    allow: Any = ()
    registers: int | None = None
    device: Device = attrs.Factory(Device)

    def updated(self, settings: Settings) -> Options:
        changes = {name: _checked(name, value) for name, value in settings.items()}
        return attrs.evolve(self, **changes) if changes else self


@attrs.define(eq=False)
class Run:
    """What `options` yields."""

    reports: list[Report] = attrs.Factory(list)
    """Of the launches made inside, failed ones too: the last `KEPT_REPORTS`, oldest first."""


_context: ContextVar[tuple[Options, tuple[Run, ...]] | None] = ContextVar("simwarp", default=None)
Observer = Callable[[Report, Sequence[Finding]], None]
_process: list[tuple[Options, Observer | None]] = []
"""What holds in every thread, innermost last. The first has the default device."""
_first_use = Lock()


def _process_options() -> Options:
    if not _process:
        with _first_use:
            _process[:] = _process or [(Options(), None)]
    return _process[-1][0]


def current_options() -> Options:
    context = _context.get()
    return context[0] if context else _process_options()


def current_device() -> Device:
    return current_options().device


def _current_runs() -> tuple[Run, ...]:
    context = _context.get()
    return context[1] if context else ()


def record(report: Report, findings: Sequence[Finding]) -> None:
    for run in _current_runs():
        run.reports.append(report)
        del run.reports[:-KEPT_REPORTS]
    for _, observer in tuple(_process):
        if observer:
            observer(report, findings)


@contextmanager
def options_in_all_threads(
    observer: Observer | None = None, **settings: Unpack[Settings]
) -> Iterator[None]:
    """For what runs a whole program. The observer is told of each launch, in its thread."""
    layer = _process_options().updated(settings), observer
    _process.append(layer)
    try:
        yield
    finally:
        _process[:] = [each for each in _process if each is not layer]


@contextmanager
def options(**settings: Unpack[Settings]) -> Iterator[Run]:
    """Sets the defaults of the launches made inside, and collects their reports.

    It takes the options of `launch`. It nests, and is local to the thread or asyncio task.
    """
    run = Run()
    token = _context.set((current_options().updated(settings), (*_current_runs(), run)))
    try:
        yield run
    finally:
        _context.reset(token)
