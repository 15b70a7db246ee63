"""Beginning and ending a capture, and asking about one."""

from __future__ import annotations

import struct

from simwarp.hosts.cuda import graph_work
from simwarp.hosts.cuda.capture import GLOBAL, RELAXED, Capture, Captures
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.graph import PLAIN_EDGE, Edges, Graph, with_ancestors
from simwarp.hosts.cuda.graphs import edges_from, graph_of, handle_of, in_both
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure

_NONE, _ACTIVE, _INVALIDATED = range(3)
_REPLACE = 1


def _begin(cuda: Context, handle: int, mode: int, graph: Graph | None, tails: Edges) -> None:
    stream, captures = cuda.part(Queues).named(handle).stream, cuda.part(Captures)
    require(GLOBAL <= mode <= RELAXED, f"{mode} is no mode of capture")
    is_legacy = stream is stream.timeline.legacy
    require(not is_legacy, "the default stream cannot be captured", Error.CAPTURE_UNSUPPORTED)
    require(stream not in captures.of, "the stream is being captured already", Error.ILLEGAL_STATE)
    captures.begin(stream, mode, graph, tails)


@in_both("StreamBeginCapture")
def begin(cuda: Context, stream: int, mode: int) -> None:
    _begin(cuda, stream, mode, None, {})


@in_both("StreamBeginCaptureToGraph")
def begin_in_graph(
    cuda: Context, stream: int, handle: int, before: Pointer, data: Pointer, count: int, mode: int
) -> None:
    graph, tails = graph_of(cuda, handle), edges_from(cuda, before, data, count)
    graph.check_own(tails)
    _begin(cuda, stream, mode, graph, tails)


def _capture_of(cuda: Context, handle: int) -> Capture:
    found = cuda.part(Captures).of.get(cuda.part(Queues).named(handle).stream)
    if found is None:
        raise Failure(Error.ILLEGAL_STATE, "the stream is not being captured")
    return found


def _check_whole(cuda: Context, capture: Capture) -> None:
    is_own = capture.mode == RELAXED or capture.thread == cuda.call.thread
    require(is_own, "another thread began the capture", Error.CAPTURE_WRONG_THREAD)
    capture.check_valid()
    joined = with_ancestors(capture.tails[capture.origin])
    for stream, tails in capture.tails.items():
        reason = f"{capture.origin} has not waited for the work in {stream}"
        require(joined.issuperset(tails), reason, Error.CAPTURE_UNJOINED)


@in_both("StreamEndCapture")
def end(cuda: Context, handle: int, result: Pointer) -> None:
    capture, captures = _capture_of(cuda, handle), cuda.part(Captures)
    result.set_if_given(0)
    if cuda.part(Queues).named(handle).stream is not capture.origin:
        problem = "is given another stream than the one that began the capture"
        raise captures.spoil(Error.CAPTURE_UNMATCHED, problem, capture)
    captures.end(capture)
    try:
        _check_whole(cuda, capture)
    except Failure:
        if capture.owns_graph:
            graph_work.drop(cuda, capture.graph)
        raise
    result.set_if_given(cuda.part(Handles).add(capture.graph))


@in_both("StreamIsCapturing")
def status(cuda: Context, handle: int, result: Pointer) -> None:
    stream, captures = cuda.part(Queues).named(handle).stream, cuda.part(Captures)
    reason = "the default stream cannot be used while a blocking stream is captured"
    require(not captures.behind(stream), reason, Error.CAPTURE_IMPLICIT)
    capture = captures.of.get(stream)
    result.set(_NONE if capture is None else _INVALIDATED if capture.spoiled_by else _ACTIVE)


@in_both("StreamGetCaptureInfo")
def describe(
    cuda: Context,
    handle: int,
    result: Pointer,
    number: Pointer,
    graph: Pointer,
    nodes: Pointer,
    data: Pointer,
    count: Pointer,
) -> None:
    status(cuda, handle, result)
    stream = cuda.part(Queues).named(handle).stream
    capture = cuda.part(Captures).of.get(stream)
    if capture is None or capture.spoiled_by:
        return
    tails = capture.tails[stream]
    number.set_if_given(capture.number)
    graph.set_if_given(cuda.part(Handles).add(capture.graph))
    count.set_if_given(len(tails))
    if nodes:
        is_whole = data or set(tails.values()) <= {PLAIN_EDGE}
        require(is_whole, "an edge has data, and no room", Error.LOSSY_QUERY)
        handles = struct.pack(f"{len(tails)}Q", *(handle_of(cuda, node) for node in tails))
        nodes.set(cuda.process.constant(handles))
    if data:
        data.set(cuda.process.constant(b"".join(tails.values())))


@in_both("StreamUpdateCaptureDependencies")
def update_tails(
    cuda: Context, handle: int, nodes: Pointer, data: Pointer, count: int, flags: int
) -> None:
    capture, given = _capture_of(cuda, handle), edges_from(cuda, nodes, data, count)
    require(flags <= _REPLACE, "the flags are not valid")
    capture.check_valid()
    capture.graph.check_own(given)
    stream = cuda.part(Queues).named(handle).stream
    capture.tails[stream] = given if flags else capture.tails[stream] | given


@in_both("ThreadExchangeStreamCaptureMode")
def exchange_mode(cuda: Context, given: Pointer) -> None:
    modes, mode = cuda.part(Captures).modes, given.get()
    require(GLOBAL <= mode <= RELAXED, f"{mode} is no mode of capture")
    given.set(modes.get(cuda.call.thread, GLOBAL))
    modes[cuda.call.thread] = mode
