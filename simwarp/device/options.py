"""The settings of a launch, and their defaults within a context."""

from __future__ import annotations

import numbers
import os
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Any, Literal, TypedDict, Unpack

import attrs
import numpy as np

from simwarp.checks.allow import parse_rules
from simwarp.device.device import Device
from simwarp.device.mailbox import VARIABLE, Mailbox
from simwarp.device.report import Report
from simwarp.diagnostics.errors import LaunchError
from simwarp.diagnostics.findings import Finding
from simwarp.engine.drive import StepsPerBlock
from simwarp.targets import Target, get_target

KEPT_REPORTS = 1000
MAX_WORKERS = 1024

Alarm = Callable[[Sequence[Finding]], object]
"""Is told of findings as soon as there are any, in the process that has them. That may be before
their launch ends, and more than once."""


class Settings(TypedDict, total=False):
    """The keywords of `launch` and `options`."""

    target: str | os.PathLike[str] | Target
    check: bool | Literal["compiled"]
    nans: bool
    timing: bool
    trace: Any
    seed: int
    workers: int | None
    max_steps: int | None
    max_work: int | None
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
        case "check" if isinstance(value, str) and value == "compiled":
            return value
        case "check" | "nans" | "timing":
            if not isinstance(value, bool | np.bool_):
                other = ', or "compiled"' * (name == "check")
                raise LaunchError(f"{name} must be True or False{other}, not {value!r}")
            return bool(value)
        case "seed":
            return whole_number(name, value, 0, 2**64 - 1)
        case "workers":
            return None if value is None else whole_number(name, value, 1, MAX_WORKERS)
        case "max_steps" if isinstance(value, StepsPerBlock):
            return value
        case "max_steps" | "max_work" | "registers":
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
    check: bool | Literal["compiled"] = True
    nans: bool = False
    timing: bool = False
    trace: Any = False
    seed: int = 0
    workers: int | None = None
    max_steps: int | None = None
    max_work: int | None = None
    allow: Any = ()
    registers: int | None = None
    device: Device = attrs.Factory(Device)
    estimating: bool = False
    """A launch times a sample of its blocks, and changes nothing."""
    fixed: Mapping[str, Any] = attrs.Factory(dict)
    """Settings that no context, launch or child process can change."""
    on_findings: Alarm | None = None

    def __attrs_post_init__(self) -> None:
        for name, value in self.fixed.items():
            object.__setattr__(self, name, value)

    @property
    def is_traced(self) -> bool:
        return self.trace is not False and self.trace is not None

    def announce(self, findings: Sequence[Finding]) -> None:
        if findings and self.on_findings:
            self.on_findings(findings)

    def updated(self, settings: Settings) -> Options:
        changes = {name: _checked(name, value) for name, value in settings.items()}
        return attrs.evolve(self, **changes) if changes else self


@attrs.define(eq=False)
class Run:
    """What `options` yields."""

    reports: list[Report] = attrs.Factory(list)
    """The reports of the last 1,000 launches inside, oldest first, including failed ones."""


class _Overlay:
    """Some settings, over options that may change."""

    def __init__(self, changes: Mapping[str, Any]) -> None:
        self.changes = changes
        self._last: tuple[Options, Options] | None = None

    def over(self, base: Options) -> Options:
        last = self._last
        if last is None or last[0] is not base:
            self._last = last = base, attrs.evolve(base, **self.changes)
        return last[1]


Observer = Callable[[Report | None, Sequence[Finding]], None]
"""The report is None for findings outside a launch, as in a copy."""


@attrs.define
class _Process:
    layers: list[tuple[Options, Observer | None]] = attrs.Factory(list)
    """What holds in every thread, innermost last. The first has the default device."""
    parent: Mailbox | None = None
    """Of the process whose options this one follows."""
    inherited: _Overlay = attrs.Factory(lambda: _Overlay({}))
    children: Mailbox | None = None


_Context = tuple[_Overlay, tuple[weakref.ref[Run], ...]]
_context: ContextVar[_Context | None] = ContextVar("simwarp", default=None)
_process = _Process(parent=Mailbox(os.environ[VARIABLE]) if os.environ.get(VARIABLE) else None)
_first_use = Lock()


def _process_options() -> Options:
    if not _process.layers:
        with _first_use:
            _process.layers = _process.layers or [(Options(), None)]
    own = _process.layers[-1][0]
    if _process.parent is None:
        return own
    if (settings := _process.parent.settings()) is not _process.inherited.changes:
        _process.inherited = _Overlay(settings)
    return _process.inherited.over(own)


def current_options() -> Options:
    context = _context.get()
    return context[0].over(_process_options()) if context else _process_options()


def current_device() -> Device:
    return current_options().device


def record(report: Report | None, findings: Sequence[Finding]) -> None:
    if findings:
        current_options().announce(findings)
    if report and (context := _context.get()):
        for run in filter(None, [held() for held in context[1]]):
            run.reports.append(report)
            del run.reports[:-KEPT_REPORTS]
    if _process.parent:
        _process.parent.post_launch(report, findings)
    else:
        tell_observers(report, findings)


def is_observed() -> bool:
    """Whether a command or a test run hears of findings that no exception carries."""
    return bool(_process.parent) or any(observer for _, observer in _process.layers)


def tell_observers(report: Report | None, findings: Sequence[Finding]) -> None:
    for _, observer in _process.layers:
        if observer:
            observer(report, findings)


def _post_settings() -> None:
    if _process.children:
        settings = attrs.asdict(_process_options(), recurse=False)
        del settings["device"]
        _process.children.post_settings(settings)


@contextmanager
def leading(children: Mailbox) -> Iterator[None]:
    """Child processes follow this one, which no longer follows its parent."""
    before = _process.parent, _process.children
    _process.parent, _process.children = None, children
    try:
        _post_settings()
        yield
    finally:
        if _process.children is children:  # and not in a fork
            _process.parent, _process.children = before


def follow(parent: Mailbox) -> None:
    """From now on the parent sets the options, and its observers are told of the launches."""
    _process.parent, _process.children = parent, None


def _after_fork() -> None:
    if mailbox := _process.children or _process.parent:
        follow(Mailbox(str(mailbox.folder)))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def options_in_all_threads(
    observer: Observer | None = None,
    fixed: Sequence[str] = (),
    on_findings: Alarm | None = None,
    /,
    **settings: Unpack[Settings],
) -> Iterator[None]:
    """For what runs a whole program. The observer is told of each launch, in its thread.

    The options that `fixed` names keep their values, whatever a launch asks for.
    """
    chosen = _process_options().updated(settings)
    kept = {**chosen.fixed, **{name: getattr(chosen, name) for name in fixed}}
    layer = (
        attrs.evolve(chosen, fixed=kept, on_findings=on_findings or chosen.on_findings),
        observer,
    )
    _process.layers = [*_process.layers, layer]
    try:
        _post_settings()
        yield
    finally:
        _process.layers = [each for each in _process.layers if each is not layer]
        _post_settings()


def options(**settings: Unpack[Settings]) -> AbstractContextManager[Run]:
    """Sets the default options of the launches in a `with` block, and collects their reports.

    It takes the options of `launch`, and yields a `Run`. It can be nested, and applies only to the
    current thread or asyncio task.
    """
    return overlaid({name: _checked(name, value) for name, value in settings.items()})


@contextmanager
def overlaid(changes: Mapping[str, Any]) -> Iterator[Run]:
    """As `options`, for any fields of `Options`, with values that are known to be right."""
    outer, runs = _context.get() or (_Overlay({}), ())
    # Only the caller holds the run, so no reports or traces pile up where nobody can read them.
    new = [Run()]
    token = _context.set((_Overlay({**outer.changes, **changes}), (*runs, weakref.ref(new[0]))))
    try:
        yield new.pop()
    finally:
        _context.reset(token)
