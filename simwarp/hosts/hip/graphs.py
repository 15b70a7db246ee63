"""The calls for graphs that HIP has in the form of earlier CUDA releases, with no data on edges."""

from __future__ import annotations

from simwarp.hosts.cuda import graph_capture, graph_launches, graphs
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.standin.declarations import address_in, ffi
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api


def _none(cuda: Context) -> Pointer:
    return Pointer.of(cuda.process, 0, "cudaGraphEdgeData")


@api("hipGraphAddDependencies")
def add_edges(cuda: Context, graph: int, earlier: Pointer, later: Pointer, count: int) -> None:
    graphs.add_edges(cuda, graph, earlier, later, _none(cuda), count)


@api("hipGraphRemoveDependencies")
def remove_edges(cuda: Context, graph: int, earlier: Pointer, later: Pointer, count: int) -> None:
    graphs.remove_edges(cuda, graph, earlier, later, _none(cuda), count)


@api("hipGraphGetEdges")
def edges(cuda: Context, graph: int, earlier: Pointer, later: Pointer, count: Pointer) -> None:
    graphs.edges(cuda, graph, earlier, later, _none(cuda), count)


@api("hipGraphNodeGetDependencies", "hipGraphNodeGetDependentNodes")
def neighbours(cuda: Context, node: int, result: Pointer, count: Pointer) -> None:
    graphs.neighbours(cuda, node, result, _none(cuda), count)


@api("hipStreamGetCaptureInfo")
def describe_capture(cuda: Context, stream: int, status: Pointer, number: Pointer) -> None:
    graph_capture.describe(cuda, stream, status, number, *[_none(cuda)] * 4)


@api("hipGraphInstantiate")
def instantiate(cuda: Context, result: Pointer, graph: int) -> None:
    graph_launches.instantiate(cuda, result, graph, 0)


@api("hipGraphExecUpdate")
def update(cuda: Context, executable: int, graph: int, node: Pointer, result: Pointer) -> None:
    type = "cudaGraphExecUpdateResultInfo"
    room = Pointer.of(cuda.process, cuda.process.run("calloc", 1, ffi().sizeof(type)), type)
    try:
        graph_launches.update(cuda, executable, graph, room)
    finally:
        told = room.get()
        cuda.process.run("free", room.address)
        node.set_if_given(address_in(told.errorNode))
        result.set_if_given(told.result)
