"""Says on standard error what simwarp is doing, whenever the user has to wait for it."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import attrs

from simwarp.diagnostics.status_line import StatusLine, has_status_line

PATIENCE_SECONDS = 2.0
QUIET = "SIMWARP_QUIET"
"""The environment variable that turns these lines off."""
_PAUSE_SECONDS = 0.5
"""Waits with less time between them are one wait to the user."""


@attrs.define
class _Work:
    text: str
    told: bool = False


@attrs.define
class _Spell:
    """One thread's run of waits."""

    began: float
    ended: float = 0.0
    told: bool = False
    under_way: list[_Work] = attrs.Factory(list)
    """Outermost first."""
    line: StatusLine | None = None
    """In a notebook, once something has been told."""


_this_thread = threading.local()
_listeners: list[Callable[[str], None]] = []


@contextmanager
def told_to(listener: Callable[[str], None]) -> Iterator[None]:
    """For where standard error is captured, and would be seen only after the wait."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def say(text: str) -> None:
    if os.environ.get(QUIET):
        return
    with suppress(OSError, ValueError):  # the stream may have been closed
        if _listeners:
            _listeners[-1](text)
        elif sys.stderr:
            print(f"simwarp: {text}", file=sys.stderr, flush=True)


def _tell(spell: _Spell, overdue: _Work) -> None:
    """The innermost work says most, and speaks for what it is part of."""
    if not overdue.told and (under_way := list(spell.under_way)):
        spell.told = True
        for work in under_way:
            work.told = True
        if has_status_line() and not os.environ.get(QUIET):
            spell.line = spell.line or StatusLine()
            spell.line.show(under_way[-1].text)
        else:
            say(under_way[-1].text)


@contextmanager
def waiting(text: str) -> Iterator[None]:
    """Says the text if the work outlasts the user's patience, alone or with the waits just before
    it. This starts a thread, so it is not for what each launch does."""
    now, spell = time.monotonic(), getattr(_this_thread, "spell", None)
    if spell is None or (not spell.under_way and now - spell.ended > _PAUSE_SECONDS):
        spell = _this_thread.spell = _Spell(now)
    work, since = _Work(text), now if spell.told else spell.began
    timer = threading.Timer(since + PATIENCE_SECONDS - now, _tell, (spell, work))
    timer.daemon = True
    spell.under_way.append(work)
    try:
        with suppress(RuntimeError):  # the host has no thread to spare, or Python is exiting
            timer.start()
        if spell.line:
            spell.line.show(text)
        yield
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()
        spell.under_way.pop()
        if spell.line:
            spell.line.show(spell.under_way[-1].text if spell.under_way else "")
        spell.ended = time.monotonic()
        if not spell.under_way:
            _this_thread.waited = _waited() + spell.ended - now


def _waited() -> float:
    return getattr(_this_thread, "waited", 0.0)


def working_clock() -> float:
    """Seconds that leave out this thread's waits, such as for the compiler."""
    return time.monotonic() - _waited()
