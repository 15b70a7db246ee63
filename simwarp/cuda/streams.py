"""Streams and events. A launch has ended when it returns, so everything runs in order."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from simwarp.diagnostics.errors import SimwarpError


class Stream:
    def synchronize(self) -> None:
        pass

    @contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        yield self

    def add_callback(self, callback: Callable[[Stream, int, Any], object], arg: Any = None) -> None:
        callback(self, 0, arg)

    async def async_done(self) -> Stream:
        return self


class Event:
    def __init__(self) -> None:
        self._recorded: float | None = None

    def record(self, stream: Any = 0) -> None:
        self._recorded = time.perf_counter()

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass

    def wait(self, stream: Any = 0) -> None:
        pass

    def elapsed_time(self, evtend: Event) -> float:
        """Milliseconds of the host's time. For the GPU's, launch with `timing=True`."""
        if self._recorded is None or evtend._recorded is None:
            raise SimwarpError("both events must have been recorded")
        return 1000 * (evtend._recorded - self._recorded)


_DEFAULT = Stream()


def stream() -> Stream:
    return Stream()


def default_stream() -> Stream:
    return _DEFAULT


legacy_default_stream = per_thread_default_stream = default_stream


def event(timing: bool = True) -> Event:
    return Event()


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    return evtstart.elapsed_time(evtend)


def synchronize() -> None:
    pass
