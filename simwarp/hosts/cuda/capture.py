"""The captures that are under way, and what they forbid."""

from __future__ import annotations

import itertools

import attrs

from simwarp.device.streams import Stream
from simwarp.hosts.cuda.context import Context, Part
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.graph import Edges, Graph
from simwarp.hosts.standin.table import Failure

GLOBAL, THREAD_LOCAL, RELAXED = range(3)


@attrs.define(eq=False)
class Capture:
    number: int
    graph: Graph
    origin: Stream
    mode: int
    thread: int
    owns_graph: bool
    tails: dict[Stream, Edges] = attrs.Factory(dict)
    """For each of its streams, what the next node follows."""
    spoiled_by: str = ""
    has_ended: bool = False

    def check_valid(self) -> None:
        reason = f"the capture has been spoiled: {self.spoiled_by}"
        require(not self.spoiled_by, reason, Error.CAPTURE_INVALIDATED)


class Captures(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self.of: dict[Stream, Capture] = {}
        self.modes: dict[int, int] = {}
        """Of the threads that have changed theirs."""
        self._numbers = itertools.count(1)

    def reset(self) -> None:
        self.of.clear()

    def begin(self, stream: Stream, mode: int, graph: Graph | None, tails: Edges) -> None:
        number, thread = next(self._numbers), self.cuda.call.thread
        capture = Capture(number, graph or Graph(is_borrowed=True), stream, mode, thread, not graph)
        self.of[stream], capture.tails[stream] = capture, tails

    def end(self, capture: Capture) -> None:
        capture.has_ended = True
        capture.graph.is_borrowed &= not capture.owns_graph
        for stream in capture.tails:
            del self.of[stream]

    def spoil(self, status: int, problem: str, *captures: Capture) -> Failure:
        reason = f"{self.cuda.call.name} {problem}"
        for capture in captures:
            capture.spoiled_by = capture.spoiled_by or reason
        return Failure(status, reason)

    def forbid_unsafe(self) -> None:
        """For a call that a graph would not repeat."""
        thread = self.cuda.call.thread
        mode = self.modes.get(thread, GLOBAL)
        strict = [each for each in self.of.values() if RELAXED not in (mode, each.mode)]
        if hit := [each for each in strict if each.thread == thread or mode == each.mode == GLOBAL]:
            raise self.spoil(Error.CAPTURE_UNSUPPORTED, "is not allowed during a capture", *hit)

    def forbid_in(self, stream: Stream | None) -> None:
        """For a call that cannot be captured, in one stream or in all."""
        if hit := [capture for its, capture in self.of.items() if stream in (its, None)]:
            raise self.spoil(Error.CAPTURE_UNSUPPORTED, "cannot be captured", *hit)
        if stream:
            self.check_implicit(stream)

    def behind(self, stream: Stream) -> list[Capture]:
        """Those for which the stream would wait, if it is the legacy one."""
        is_legacy = stream is stream.timeline.legacy
        return [capture for its, capture in self.of.items() if is_legacy and its.blocking]

    def check_implicit(self, stream: Stream) -> None:
        if hit := self.behind(stream):
            problem = "uses the default stream, which would wait for a stream that is captured"
            raise self.spoil(Error.CAPTURE_IMPLICIT, problem, *hit)
