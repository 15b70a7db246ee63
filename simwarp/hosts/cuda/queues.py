"""A program's streams, and the one way by which work enters them."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Protocol

import attrs

from simwarp.device.streams import LEGACY, PER_THREAD, Stream
from simwarp.hosts.cuda.capture import Captures
from simwarp.hosts.cuda.context import Call, Context, Part
from simwarp.hosts.cuda.current import Current, DriverContext
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.graph import PLAIN_EDGE
from simwarp.hosts.cuda.guard import Guard
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.standin.catalog import DRIVER, library_of
from simwarp.hosts.standin.table import Failure

_PATIENCE_SECONDS = 10
_NO_STREAM = -1


class Operation(Protocol):
    """Work for a stream. It holds its arguments and its call, so that a graph can keep it."""

    def run(self, cuda: Context, stream: Stream) -> None: ...


@attrs.define(eq=False)
class Queue:
    stream: Stream
    flags: int = 0
    priority: int = 0
    attributes: dict[int, bytes] = attrs.Factory(dict)
    context: DriverContext | None = None


class Queues(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self._others: dict[Stream, Queue] = {}
        self._threads: dict[int, Stream] = {}
        self._callback: tuple[int, Call] | None = None
        """A host function that has not returned yet: its thread, and where it was issued."""
        self._captures = cuda.part(Captures)
        self._held: list[Operation] = []

    def named(self, handle: int) -> Queue:
        cuda, timeline = self.cuda, self.cuda.device.timeline
        if handle <= PER_THREAD and library_of(cuda.call.name) is DRIVER:
            cuda.part(Current).context()
        if handle == PER_THREAD or (not handle and cuda.call.per_thread):
            if cuda.call.thread not in self._threads:
                self._threads[cuda.call.thread] = timeline.stream(name="a thread's default stream")
            stream = self._threads[cuda.call.thread]
        elif handle in (0, LEGACY):
            stream = timeline.legacy
        elif found := cuda.part(Handles).find(handle, Queue):
            return found
        elif cuda.process.is_this_one:  # PyTorch's, say
            stream = timeline.named(handle)
        else:
            raise Failure(Error.INVALID_HANDLE, f"{handle:#x} is no stream")
        return self._others.get(stream) or self._others.setdefault(stream, Queue(stream))

    def forbid_in_capture(self) -> None:
        """For a call that CUDA does not allow while a stream is captured."""
        self._captures.forbid_unsafe()

    def submit(self, handle: int, operation: Operation) -> None:
        if handle == _NO_STREAM:
            return self._held.append(operation)
        stream = self.named(handle).stream
        if capture := self._captures.of.get(stream):
            capture.check_valid()
            if getattr(operation, "is_synchronous", False):
                self._captures.forbid_in(stream)
            capture.tails[stream] = {
                capture.graph.add(operation, capture.tails[stream]): PLAIN_EDGE
            }
        else:
            self._captures.check_implicit(stream)
            self.run(stream, operation)

    def refused(self, handle: int, failure: Failure) -> Failure:
        """Work that is not valid spoils the capture that it was meant for."""
        if handle != _NO_STREAM and (capture := self._captures.of.get(self.named(handle).stream)):
            self._captures.spoil(failure.status, f"has failed: {failure.reason}", capture)
        return failure

    def operation_of(self, issue: Callable[[int], object]) -> Operation:
        """What a function would put in the stream that it is given. So a node obeys its rules."""
        issue(_NO_STREAM)
        require(self._held, "the node would do nothing")
        return self._held.pop()

    def run(self, stream: Stream, operation: Operation) -> None:
        """Nothing runs after a kernel that faulted."""
        self.await_callback()
        self.cuda.has_new_work = True
        if not self.cuda.coming_fault:
            operation.run(self.cuda, stream)

    def synchronize(self, handle: int | None = None) -> None:
        """The host waits for one stream, or for all."""
        if handle is not None and self._captures.of:
            self._captures.forbid_in(self.named(handle).stream)
        self.await_callback()
        timeline = self.cuda.device.timeline
        self.cuda.wait(None if handle is None else timeline.mark(self.named(handle).stream))

    def call_back(self, call: Call, function: int, *arguments: int) -> None:
        """One that blocks may be waiting for its caller, who is then let go on until later work."""
        process = self.cuda.process
        self.await_callback()
        self.cuda.part(Guard).lift(True)
        thread = process.run("simwarp_start_callback", function, *arguments)
        if process.run("simwarp_has_ended", thread, 1):
            self.cuda.part(Guard).lift(False)
        else:
            self._callback = thread, call

    def await_callback(self) -> None:
        if self._callback:
            (thread, call), self._callback, waits = self._callback, None, 0
            while not self.cuda.process.run("simwarp_has_ended", thread, 1):
                if (waits := waits + 1) == _PATIENCE_SECONDS:
                    what = "simwarp: all later work waits for a host function that has not returned"
                    print(what, call.site(), sep="\n", file=sys.stderr)
            self.cuda.part(Guard).lift(False)
