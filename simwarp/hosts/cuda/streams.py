"""Streams, and the host functions that run in them."""

from __future__ import annotations

import attrs

from simwarp.device.streams import Stream
from simwarp.hosts.cuda.capture import Captures
from simwarp.hosts.cuda.context import Call, Context
from simwarp.hosts.cuda.current import Current
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.queues import Queue, Queues
from simwarp.hosts.standin.declarations import ffi
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

_NON_BLOCKING = 1
_LEAST_PRIORITY, _GREATEST_PRIORITY = 0, -5


@api("cudaStreamCreateWithPriority", "cuStreamCreateWithPriority")
def create_with_priority(cuda: Context, result: Pointer, flags: int, priority: int) -> None:
    require(not flags & ~_NON_BLOCKING, "the flags are not valid")
    stream = cuda.device.timeline.stream(blocking=not flags)
    queue = Queue(stream, flags, min(max(priority, _GREATEST_PRIORITY), _LEAST_PRIORITY))
    queue.context = cuda.part(Current).context()
    result.set(cuda.part(Handles).add(queue, int(stream)))


@api("cudaStreamCreateWithFlags", "cuStreamCreate")
def create_with_flags(cuda: Context, result: Pointer, flags: int) -> None:
    create_with_priority(cuda, result, flags, 0)


@api("cudaStreamCreate")
def create(cuda: Context, result: Pointer) -> None:
    create_with_priority(cuda, result, 0, 0)


@api("cudaStreamDestroy", "cuStreamDestroy")
def destroy(cuda: Context, stream: int) -> None:
    cuda.part(Handles).remove(stream, Queue)


@api("cudaStreamSynchronize", "cuStreamSynchronize", "cudaStreamQuery", "cuStreamQuery")
def synchronize(cuda: Context, stream: int) -> None:
    """Work runs when it is issued, so a query always finds it done, and orders as a wait does."""
    cuda.part(Captures).forbid_unsafe()
    cuda.part(Queues).synchronize(stream)


@api("cudaDeviceSynchronize", "cuCtxSynchronize", "cuCtxSynchronize_v2")
def synchronize_all(cuda: Context) -> None:
    cuda.part(Captures).forbid_in(None)
    cuda.part(Queues).synchronize()


@api("cudaStreamGetFlags", "cuStreamGetFlags")
def flags(cuda: Context, stream: int, result: Pointer) -> None:
    result.set(cuda.part(Queues).named(stream).flags)


@api("cudaStreamGetPriority", "cuStreamGetPriority")
def priority(cuda: Context, stream: int, result: Pointer) -> None:
    result.set(cuda.part(Queues).named(stream).priority)


@api("cudaStreamGetId", "cuStreamGetId")
def identity(cuda: Context, stream: int, result: Pointer) -> None:
    result.set(cuda.part(Queues).named(stream).stream.number + 1)


@api("cudaStreamGetDevice", "cuStreamGetDevice")
def device(cuda: Context, stream: int, result: Pointer) -> None:
    cuda.part(Queues).named(stream)
    result.set(0)


@api("cudaDeviceGetStreamPriorityRange", "cuCtxGetStreamPriorityRange")
def priority_range(cuda: Context, least: Pointer, greatest: Pointer) -> None:
    least.set_if_given(_LEAST_PRIORITY)
    greatest.set_if_given(_GREATEST_PRIORITY)


@api("cudaStreamSetAttribute", "cuStreamSetAttribute")
def set_attribute(cuda: Context, stream: int, attribute: int, value: Pointer) -> None:
    """They are hints to the caches and the scheduler, and change no result."""
    cuda.part(Queues).named(stream).attributes[attribute] = bytes(
        ffi().buffer(ffi().addressof(value.get()))
    )


@api("cudaStreamGetAttribute", "cuStreamGetAttribute")
def attribute(cuda: Context, stream: int, attribute: int, result: Pointer) -> None:
    attributes = cuda.part(Queues).named(stream).attributes
    cuda.process.write(result.address, attributes.get(attribute, bytes(ffi().sizeof(result.item))))


@api("cudaStreamCopyAttributes", "cuStreamCopyAttributes")
def copy_attributes(cuda: Context, destination: int, source: int) -> None:
    queues = cuda.part(Queues)
    queues.named(destination).attributes = dict(queues.named(source).attributes)


@attrs.frozen
class HostFunction:
    call: Call
    function: int
    arguments: tuple[int, ...]

    def run(self, cuda: Context, stream: Stream) -> None:
        """It may tell any thread that the work before it is done, so it counts as a host's wait."""
        cuda.wait(cuda.device.timeline.mark(stream))
        cuda.part(Queues).call_back(self.call, self.function, *self.arguments)


@api("cudaLaunchHostFunc", "cuLaunchHostFunc")
def launch_host_function(cuda: Context, stream: int, function: int, data: int) -> None:
    require(function, "the function is null")
    cuda.part(Queues).submit(stream, HostFunction(cuda.call, function, (data,)))


@api("cudaStreamAddCallback", "cuStreamAddCallback")
def add_callback(cuda: Context, stream: int, function: int, data: int, flags: int) -> None:
    """Unlike a host function, it is called after a fault too, with the error."""
    require(function and not flags)
    queues = cuda.part(Queues)
    cuda.part(Captures).forbid_in(queues.named(stream).stream)
    if cuda.coming_fault:
        queues.call_back(cuda.call, function, stream, cuda.coming_fault, data)
    else:
        queues.submit(stream, HostFunction(cuda.call, function, (stream, 0, data)))
