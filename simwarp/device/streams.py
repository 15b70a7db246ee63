"""Streams and events: the order of a device's work, and its simulated time.

Work runs when it is issued. What CUDA promises of its order is kept beside it, as happens-before:
a stream, an event, a wait by the host and the legacy default stream give order, and nothing else.

Work is kept in chains, in each of which it is all in order. A stream goes on with any chain whose
work it follows, so there are no more chains than streams that run side by side.
"""

from __future__ import annotations

import itertools
import numbers
import threading
import time
import weakref
from collections.abc import Callable, Mapping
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
    """Beyond that, by chain, the last work that is."""
    microseconds: float = 0.0

    def __or__(self, other: Moment) -> Moment:
        if other is self or other is _NOTHING:
            return self
        floor = max(self.floor, other.floor)
        latest = {chain: number for chain, number in self.latest.items() if number > floor}
        for chain, number in other.latest.items():
            if number > latest.get(chain, floor):
                latest[chain] = number
        return Moment(floor, latest, max(self.microseconds, other.microseconds))

    def last_in(self, chain: int) -> int:
        """The chain's work is complete up to this number."""
        return self.latest.get(chain, self.floor)

    def up_to(self, number: int) -> Moment:
        """Without later work, and with no time."""
        latest = {chain: min(last, number) for chain, last in self.latest.items()}
        return Moment(min(self.floor, number), latest)

    def includes(self, other: Moment) -> bool:
        latest = other.latest.items()
        return self.floor >= other.floor and all(self.last_in(c) >= n for c, n in latest)

    def covers(self, work: Work) -> bool:
        return work.number <= self.last_in(work.chain)


_NOTHING = Moment()


@attrs.frozen
class Work:
    """A launch or a copy."""

    stream: Stream
    chain: int
    number: int
    end: Moment

    def happens_before(self, other: Work) -> bool:
        return self.number < other.number and other.end.covers(self)


@attrs.define(eq=False)
class Stream:
    timeline: Timeline = attrs.field(repr=False)
    number: int
    blocking: bool
    """Whether it waits for the legacy default stream, and that for it."""
    name: str = ""
    """For messages, such as "a graph's branch"."""
    tail: Moment = attrs.field(default=_NOTHING, repr=False)
    chain: int = attrs.field(default=0, repr=False)
    """Of its last work."""

    def __str__(self) -> str:
        return self.name or f"stream {self.number}"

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
        self.legacy = self.stream(name="the default stream")
        self.waited = self._blocking = self._all = _NOTHING
        """What the host has waited for, what the blocking streams hold, and what all do."""
        self._issued = 0
        self._chains = [0]
        """The number of each one's last work."""
        self.before_wait: Callable[[Moment], None] | None = None
        """Is told what the host is about to wait for. The wait is made even if it raises."""

    def stream(self, blocking: bool = True, name: str = "") -> Stream:
        with self._lock:
            stream = Stream(self, next(self._stream_numbers), blocking, name)
            self._made[int(stream)] = stream
            return stream

    def named(self, handle: int) -> Stream:
        """The stream with a handle. One that another library made gets a stream of its own."""
        if handle in (0, LEGACY):
            return self.legacy
        others, name = self._foreign, ""
        if handle == PER_THREAD:
            others = vars(self._thread).setdefault("streams", {})
            name = "a thread's default stream"
        with self._lock:
            found = self._made.get(handle) or others.get(handle)
            return found or others.setdefault(handle, self.stream(name=name))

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
            stream.tail |= self.waited | after
            if stream.blocking:
                stream.tail |= self._blocking if stream is self.legacy else self.legacy.tail
                self._blocking |= stream.tail
            return stream.tail

    def issue(self, stream: Stream, microseconds: float = 0.0) -> Work:
        with self._lock:
            self._issued += 1
            begin, number = self.mark(stream), self._issued
            if begin is self._all or begin.includes(self._all):  # as when only one stream is in use
                stream.tail = self._all = Moment(number, {}, begin.microseconds + microseconds)
                self._blocking = stream.tail if stream.blocking else self._blocking
                stream.chain, self._chains[0] = 0, number
                return Work(stream, 0, number, stream.tail)
            stream.chain = self._chain_after(begin, stream.chain)
            self._chains[stream.chain] = number
            start = max(begin.microseconds, self._all.microseconds if microseconds else 0)
            done = Moment(0, {stream.chain: number}, start + microseconds)
            self._all |= done
            return Work(stream, stream.chain, number, self.mark(stream, done))

    def _chain_after(self, begin: Moment, own: int) -> int:
        chains = self._chains
        for chain in itertools.chain([own], range(len(chains))):
            if chains[chain] <= begin.last_in(chain):
                return chain
        chains.append(0)
        return len(chains) - 1

    def host_waits(self, moment: Moment) -> None:
        try:
            if self.before_wait:
                self.before_wait(moment)
        finally:
            self.host_may_know(moment)

    def host_may_know(self, moment: Moment) -> None:
        """As after a wait, though it may have learnt so from memory."""
        with self._lock:
            self.waited = moment if moment is self._all else self.waited | moment

    def synchronize(self) -> None:
        self.host_waits(self._all)

    def follow_all(self, stream: Stream) -> None:
        """Later work in the stream follows all that has been issued."""
        self.mark(stream, self._all)
