"""Streams and events: the order of a device's work, and its simulated time.

Work runs when it is issued. What CUDA promises of its order is kept beside it, as happens-before:
a stream, an event, a wait by the host and the legacy default stream give order, and nothing else.
"""

from __future__ import annotations

import itertools
import numbers
import threading
import time
import weakref
from collections.abc import Mapping
from typing import Any

import attrs

from simwarp.diagnostics.errors import LaunchError, SimwarpError
from simwarp.native.locks import ProcessLock

LEGACY, PER_THREAD = 1, 2
"""CUDA's handles for the default streams."""


class _NotAStream(LaunchError, TypeError):
    pass


@attrs.frozen
class Moment:
    """What is complete at some point, and when. Work is numbered in the order of issue."""

    floor: int = 0
    """All work up to this number is."""
    latest: Mapping[int, int] = attrs.Factory(dict)
    """Beyond that, by stream, the last work that is."""
    microseconds: float = 0.0

    def __or__(self, other: Moment) -> Moment:
        floor = max(self.floor, other.floor)
        pairs = sorted([*self.latest.items(), *other.latest.items()])
        latest = {stream: number for stream, number in pairs if number > floor}
        return Moment(floor, latest, max(self.microseconds, other.microseconds))

    def covers(self, stream: int, number: int) -> bool:
        return number <= max(self.floor, self.latest.get(stream, 0))


_NOTHING = Moment()


@attrs.frozen
class Work:
    """A launch or a copy."""

    stream: int
    number: int
    end: Moment

    def happens_before(self, other: Work) -> bool:
        return self.number < other.number and other.end.covers(self.stream, self.number)


@attrs.define(eq=False)
class Stream:
    timeline: Timeline = attrs.field(repr=False)
    number: int
    blocking: bool
    """Whether it waits for the legacy default stream, and that for it."""
    tail: Moment = attrs.field(factory=Moment, repr=False)

    def __int__(self) -> int:
        """Its handle."""
        return id(self)

    def synchronize(self) -> None:
        self.timeline.host_waits(self.timeline.mark(self))

    def wait(self, event: Event) -> None:
        """Later work in this stream follows what the event was recorded after."""
        self.timeline.mark(self, event.moment or _NOTHING)


@attrs.define(eq=False)
class Event:
    moment: Moment | None = None
    _stream: Stream | None = None
    _host_seconds: float = 0.0
    _timed: bool = False

    def record(self, stream: Stream, timed: bool) -> None:
        """`timed` says that launches are being timed, so that the simulated clock runs."""
        self.moment, self._stream = stream.timeline.mark(stream), stream
        self._host_seconds, self._timed = time.perf_counter(), timed

    def synchronize(self) -> None:
        if self._stream and self.moment:
            self._stream.timeline.host_waits(self.moment)

    def milliseconds_until(self, later: Event) -> float:
        """Simulated ones if both were recorded with timing on, and otherwise the host's."""
        if self.moment is None or later.moment is None:
            raise SimwarpError("both events must have been recorded")
        if self._timed and later._timed:
            return (later.moment.microseconds - self.moment.microseconds) / 1000
        return (later._host_seconds - self._host_seconds) * 1000


class Timeline:
    """One device's streams. Kernels take the whole GPU in turn, and copies take no time."""

    def __init__(self) -> None:
        self._lock = ProcessLock()
        self._stream_numbers = itertools.count()
        self._made = weakref.WeakValueDictionary[int, Stream]()
        self._foreign: dict[int, Stream] = {}
        self._thread = threading.local()
        self.legacy = self.stream()
        self._host = self._blocking = self._all = Moment()
        """What the host has waited for, what the blocking streams hold, and what all do."""
        self._issued = 0

    def stream(self, blocking: bool = True) -> Stream:
        with self._lock:
            stream = Stream(self, next(self._stream_numbers), blocking)
            self._made[int(stream)] = stream
            return stream

    def named(self, handle: int) -> Stream:
        """The stream with a handle. One that another library made gets a stream of its own."""
        if handle in (0, LEGACY):
            return self.legacy
        others = self._foreign
        if handle == PER_THREAD:
            others = vars(self._thread).setdefault("streams", {})
        with self._lock:
            found = self._made.get(handle) or others.get(handle)
            return found or others.setdefault(handle, self.stream())

    def stream_for(self, given: Any) -> Stream:
        """What a program means by a `stream` argument."""
        if type(given) is int and not given:
            return self.legacy
        if hasattr(given, "__simwarp_stream__"):
            given = given.__simwarp_stream__()
        if isinstance(given, Stream):
            return given
        if hasattr(given, "__cuda_stream__"):
            return self.named(given.__cuda_stream__()[1])
        if given is None or (isinstance(given, numbers.Integral) and not given):
            return self.legacy
        raise _NotAStream(f"Expected a Stream object or 0, got {type(given).__name__}")

    def mark(self, stream: Stream, after: Moment = _NOTHING) -> Moment:
        """Puts a marker in a stream, and gives what is complete once that is reached."""
        if stream.timeline is not self:
            raise SimwarpError("the stream belongs to another device")
        with self._lock:
            if stream.tail is self._all and after is _NOTHING:
                return stream.tail
            stream.tail |= self._host | after
            if stream.blocking:
                stream.tail |= self._blocking if stream is self.legacy else self.legacy.tail
                self._blocking |= stream.tail
            return stream.tail

    def issue(self, stream: Stream, microseconds: float = 0.0) -> Work:
        with self._lock:
            self._issued += 1
            begin = self.mark(stream)
            if begin is self._all or self._covers_all(begin):  # as when only one stream is in use
                stream.tail = self._all = Moment(
                    self._issued, {}, begin.microseconds + microseconds
                )
                self._blocking = stream.tail if stream.blocking else self._blocking
                return Work(stream.number, self._issued, stream.tail)
            start = max(begin.microseconds, self._all.microseconds if microseconds else 0)
            done = Moment(0, {stream.number: self._issued}, start + microseconds)
            self._all |= done
            return Work(stream.number, self._issued, self.mark(stream, done))

    def _covers_all(self, moment: Moment) -> bool:
        latest = self._all.latest.items()
        return moment.floor >= self._all.floor and all(moment.covers(*last) for last in latest)

    def host_waits(self, moment: Moment) -> None:
        with self._lock:
            self._host = moment if moment is self._all else self._host | moment

    def synchronize(self) -> None:
        self.host_waits(self._all)
