"""Loads the checker's native code, each part when a kernel first needs it."""

from __future__ import annotations

import ctypes
import threading
from functools import cache

from simwarp.checks import products
from simwarp.checks.native.lazy_units import LAZY_UNITS, Lazy
from simwarp.native.units import entry_points

_HOOKS = ("on_access", "on_event", "on_step")
_LAZY_ENTRIES = [(module, name) for module, names in LAZY_UNITS.items() for name in names]
_this_thread = threading.local()


def _unit(module: str, *names: str) -> dict[str, int]:
    return entry_points(f"simwarp.checks.native.{module}", *names)


@cache
def hooks() -> dict[str, int]:
    """The fields of the checker's `Watcher`."""
    return {name: _unit("hooks", *_HOOKS, "ignore")[name] for name in _HOOKS}


@cache
def screen_hooks() -> dict[str, int]:
    """Those of the screen's."""
    return hooks() | _unit("screen.hooks", "on_access", "on_event")


def usage_hooks() -> dict[str, int]:
    """The fields of the `Watcher` that follows loaded values."""
    entries = _unit("usage", *LAZY_UNITS["usage"])
    return {"on_event": entries["step_all"], "on_step": entries["follow_loads"]}


def footprint_hooks() -> dict[str, int]:
    """For races between streams."""
    names = "on_access", "on_event", "touch_box", "release"
    return entry_points("simwarp.checks.footprints.hooks", *names)


def _load(number: int) -> int:
    """Called by native code, which no exception can pass through."""
    try:
        module, name = _LAZY_ENTRIES[number]
        lazy().entries[number] = _unit(module, *LAZY_UNITS[module])[name]
    except BaseException as failure:
        _this_thread.failure = failure
        return 0
    return 1


_LOADER = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(_load)


@cache
def lazy() -> Lazy:
    loader = ctypes.cast(_LOADER, ctypes.c_void_p).value
    return Lazy(loader, _unit("hooks", *_HOOKS, "ignore")["ignore"])


def raise_any_failure() -> None:
    """Such as a Ctrl-C while a part was being compiled."""
    if failure := vars(_this_thread).pop("failure", None):
        raise failure


def load_all() -> None:
    products.hooks()
    hooks()
    screen_hooks()
    footprint_hooks()
    for module, names in LAZY_UNITS.items():
        _unit(module, *names)
