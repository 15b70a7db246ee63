"""The settings of a launch, and their defaults within a context."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypedDict, Unpack

import attrs
import numpy as np

from simwarp.checks.allow import parse_rules
from simwarp.device.report import Report
from simwarp.diagnostics.errors import LaunchError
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

    def updated(self, settings: Settings) -> Options:
        changes = {name: _checked(name, value) for name, value in settings.items()}
        return attrs.evolve(self, **changes) if changes else self


@attrs.define(eq=False)
class Run:
    """What `options` yields."""

    reports: list[Report] = attrs.Factory(list)
    """Of the launches made inside, failed ones too: the last `KEPT_REPORTS`, oldest first."""


_context: ContextVar[tuple[Options, tuple[Run, ...]] | None] = ContextVar("simwarp", default=None)
_defaults: list[Options] = []


def current_options() -> Options:
    if context := _context.get():
        return context[0]
    if not _defaults:
        _defaults.append(Options())
    return _defaults[0]


def _current_runs() -> tuple[Run, ...]:
    context = _context.get()
    return context[1] if context else ()


def record(report: Report) -> None:
    for run in _current_runs():
        run.reports.append(report)
        del run.reports[:-KEPT_REPORTS]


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
