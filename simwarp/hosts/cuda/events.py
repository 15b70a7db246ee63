"""Events."""

from __future__ import annotations

import attrs

from simwarp.device.streams import Event, Stream
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

_UNTIMED, _INTERPROCESS, _FLAGS = 2, 4, 7


@attrs.define(eq=False)
class Marker:
    """An event, as a program made it."""

    flags: int
    event: Event = attrs.Factory(Event)


@attrs.frozen
class Record:
    marker: Marker

    def run(self, cuda: Context, stream: Stream) -> None:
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


@api("cudaEventRecord", "cuEventRecord", "cudaEventRecordWithFlags", "cuEventRecordWithFlags")
def record(cuda: Context, event: int, stream: int) -> None:
    cuda.part(Queues).submit(stream, Record(cuda.part(Handles).get(event, Marker)))


@api("cudaStreamWaitEvent", "cuStreamWaitEvent")
def wait_in_stream(cuda: Context, stream: int, event: int) -> None:
    cuda.part(Queues).submit(stream, Await(cuda.part(Handles).get(event, Marker)))


@api("cudaEventSynchronize", "cuEventSynchronize", "cudaEventQuery", "cuEventQuery")
def synchronize(cuda: Context, event: int) -> None:
    moment = cuda.part(Handles).get(event, Marker).event.moment
    if moment or cuda.coming_fault:
        cuda.wait(moment)


@api("cudaEventElapsedTime", "cuEventElapsedTime")
def elapsed(cuda: Context, result: Pointer, start: int, end: int) -> None:
    first, last = markers = [cuda.part(Handles).get(each, Marker) for each in (start, end)]
    for marker in markers:
        require(marker.event.moment, "an event has not been recorded", Error.INVALID_HANDLE)
        require(not marker.flags & _UNTIMED, "an event has no timing", Error.INVALID_HANDLE)
    for event in (start, end):  # that it succeeds tells the host that both have passed
        synchronize(cuda, event)
    result.set(first.event.milliseconds_until(last.event))
