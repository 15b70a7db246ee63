"""Events."""

from __future__ import annotations

import attrs

from simwarp.device.streams import Event, Stream
from simwarp.diagnostics.findings import Finding, Kind
from simwarp.hosts.cuda.capture import Capture, Captures
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.graph import Edges
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.cuda.statuses import is_dropped
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

_UNTIMED, _INTERPROCESS, _FLAGS = 2, 4, 7
_EXTERNAL = 1


@attrs.define(eq=False)
class Marker:
    """An event, as a program made it."""

    flags: int
    event: Event = attrs.Factory(Event)
    capture: Capture | None = None
    """The one in which it was last recorded, where it stands for the nodes in `tails`."""
    tails: Edges = attrs.Factory(dict)

    def live_capture(self) -> Capture | None:
        reason = (
            "the event was recorded in a capture that has ended, and a launch does not record it"
        )
        require(not (self.capture and self.capture.has_ended), reason)
        return self.capture


@attrs.frozen
class Record:
    marker: Marker

    def run(self, cuda: Context, stream: Stream) -> None:
        self.marker.capture = None
        self.marker.event.record(stream, cuda.options.timing)


@attrs.frozen
class Await:
    marker: Marker

    def run(self, cuda: Context, stream: Stream) -> None:
        stream.wait(self.marker.event)


@api("cudaEventCreateWithFlags", "cuEventCreate")
def create_with_flags(cuda: Context, result: Pointer, flags: int) -> None:
    is_valid = not flags & ~_FLAGS and flags & (_INTERPROCESS | _UNTIMED) != _INTERPROCESS
    require(is_valid, "the flags are not valid")
    result.set(cuda.part(Handles).add(Marker(flags)))


@api("cudaEventCreate")
def create(cuda: Context, result: Pointer) -> None:
    create_with_flags(cuda, result, 0)


@api("cudaEventDestroy", "cuEventDestroy")
def destroy(cuda: Context, event: int) -> None:
    cuda.part(Handles).remove(event, Marker)


def _capture_for(cuda: Context, stream: Stream, flags: int) -> Capture | None:
    """The one whose edges the call makes. An external event is a node instead."""
    require(flags <= _EXTERNAL, "the flags are not valid")
    capture = cuda.part(Captures).of.get(stream)
    require(capture or not flags, "only a capture has external events", Error.ILLEGAL_STATE)
    if capture:
        capture.check_valid()
    return None if flags else capture


@api("cudaEventRecord", "cuEventRecord", "cudaEventRecordWithFlags", "cuEventRecordWithFlags")
def record(cuda: Context, event: int, handle: int, flags: int = 0) -> None:
    marker, stream = cuda.part(Handles).get(event, Marker), cuda.part(Queues).named(handle).stream
    if capture := _capture_for(cuda, stream, flags):
        marker.capture, marker.tails = capture, dict(capture.tails[stream])
    else:
        cuda.part(Queues).submit(handle, Record(marker))


@api("cudaStreamWaitEvent", "cuStreamWaitEvent")
def wait_in_stream(cuda: Context, handle: int, event: int, flags: int) -> None:
    marker, stream = cuda.part(Handles).get(event, Marker), cuda.part(Queues).named(handle).stream
    captures, own = cuda.part(Captures), _capture_for(cuda, stream, flags)
    if not flags and (capture := marker.live_capture()):
        if own and own is not capture:
            raise captures.spoil(Error.CAPTURE_MERGE, "would join two captures", own, capture)
        if stream is stream.timeline.legacy:
            problem = "would capture the default stream"
            raise captures.spoil(Error.CAPTURE_IMPLICIT, problem, capture)
        capture.check_valid()
        captures.of[stream] = capture
        capture.tails[stream] = capture.tails.get(stream, {}) | marker.tails
    elif not own:
        cuda.part(Queues).submit(handle, Await(marker))
    elif marker.event.moment:
        raise captures.spoil(Error.CAPTURE_ISOLATION, "waits for work outside the capture", own)


@api("cudaEventSynchronize", "cuEventSynchronize", "cudaEventQuery", "cuEventQuery")
def synchronize(cuda: Context, event: int) -> None:
    cuda.part(Captures).forbid_unsafe()
    _wait_for(cuda, cuda.part(Handles).get(event, Marker))


def _wait_for(cuda: Context, marker: Marker) -> None:
    if capture := marker.live_capture():
        raise cuda.part(Captures).spoil(Error.CAPTURED_EVENT, "is given a captured event", capture)
    if marker.event.moment or cuda.coming_fault:
        cuda.wait(marker.event.moment)


@api("cudaEventElapsedTime", "cuEventElapsedTime")
def elapsed(cuda: Context, result: Pointer, start: int, end: int) -> None:
    first, last = markers = [cuda.part(Handles).get(each, Marker) for each in (start, end)]
    for marker in markers:
        if marker.capture:
            _wait_for(cuda, marker)
        require(marker.event.moment, "an event has not been recorded", Error.INVALID_HANDLE)
        require(not marker.flags & _UNTIMED, "an event has no timing", Error.INVALID_HANDLE)
    waited = cuda.device.timeline.waited
    is_early = not all(waited.includes(each.event.moment) for each in markers if each.event.moment)
    if is_early and cuda.options.check and is_dropped(cuda.call):
        message = (
            f"{cuda.call.name} fails with cudaErrorNotReady if an event has not passed yet, and "
            "the program neither waits for that nor asks"
        )
        cure = "call cudaEventSynchronize on the later event first"
        cuda.report([Finding(Kind.UNCHECKED_ERROR, message, (cuda.call.site(),), cure)])
    for marker in markers:  # that it succeeds tells the host that both have passed
        _wait_for(cuda, marker)
    result.set(first.event.milliseconds_until(last.event))
