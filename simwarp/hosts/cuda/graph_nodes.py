"""Adding nodes of each type, and reading and changing what they do."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import attrs

from simwarp.hosts.cuda import copies, graph_work, node_parameters, pools
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.events import Await, Marker, Record
from simwarp.hosts.cuda.graph import Edges, Graph, Node
from simwarp.hosts.cuda.graph_launches import update_node
from simwarp.hosts.cuda.graph_work import NodeType, Subgraph, type_of
from simwarp.hosts.cuda.graphs import (
    checked_clone,
    edges_from,
    graph_of,
    handle_of,
    in_both,
    node_of,
)
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.launches import PLAIN, Attributes, KernelLaunch
from simwarp.hosts.cuda.pools import Free
from simwarp.hosts.cuda.queues import Operation, Queues
from simwarp.hosts.standin.declarations import constant, enumerator, ffi
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import NotServed, api

_UNION = _COPY_PARAMETERS = 16
"""Where they start, in `cudaGraphNodeParams` and in its member for a copy."""
_MOVED = 1
_LINEAR_COPIES: dict[str, Callable[..., None]] = {
    "1D": copies.copy,
    "ToSymbol": copies.copy_to_symbol,
    "FromSymbol": copies.copy_from_symbol,
}


def _marker(cuda: Context, handle: int) -> Marker:
    return cuda.part(Handles).get(handle, Marker, Error.INVALID_VALUE)


_READERS: dict[NodeType, Callable[[Context, Any], Operation]] = {
    NodeType.KERNEL: node_parameters.read_kernel,
    NodeType.MEMCPY: node_parameters.read_copy,
    NodeType.MEMSET: node_parameters.read_fill,
    NodeType.HOST: node_parameters.read_host,
    NodeType.MEM_ALLOC: node_parameters.read_allocation,
    NodeType.GRAPH: lambda cuda, graph: graph_work.embed(checked_clone(cuda, graph)),
    NodeType.EVENT_WAIT: lambda cuda, event: Await(_marker(cuda, event)),
    NodeType.EVENT_RECORD: lambda cuda, event: Record(_marker(cuda, event)),
}
"""Each takes a pointer to a struct, or a handle."""


def _write_handle(cuda: Context, node: Node, result: Pointer) -> None:
    work = node.operation
    if isinstance(work, Subgraph):
        result.set(cuda.part(Handles).add(work.graph))
    elif isinstance(work, Await | Record):
        result.set(id(work.marker))


def _typed(cuda: Context, handle: int, type: NodeType) -> Node:
    node = node_of(cuda, handle)
    require(type_of(node.operation) is type, f"the node's type is {type_of(node.operation).name}")
    return node


def _place(
    cuda: Context, handle: int, before: Pointer, count: int, data: Pointer | None = None
) -> tuple[Graph, Edges]:
    graph, edges = graph_of(cuda, handle), edges_from(cuda, before, data, count)
    graph.check_own(edges)
    return graph, edges


def _add(
    cuda: Context, result: Pointer, place: tuple[Graph, Edges], work: Operation | None
) -> None:
    result.set(handle_of(cuda, place[0].add(work, place[1])))


def _replace(cuda: Context, handle: int, work: Operation) -> None:
    node = _typed(cuda, handle, type_of(work))
    if isinstance(work, KernelLaunch) and isinstance(node.operation, KernelLaunch):
        work = attrs.evolve(work, attributes=node.operation.attributes)
        work.check(cuda)
    if isinstance(node.operation, Subgraph):
        graph_work.drop(cuda, node.operation.graph)
    node.operation = work


def _update(cuda: Context, executable: int, node: int, work: Operation) -> None:
    try:
        update_node(cuda, executable, node, work)
    finally:
        if isinstance(work, Subgraph):
            graph_work.drop(cuda, work.graph)


def _serve(
    type: NodeType, name: str, write: Callable[[Context, Node, Pointer], None], noun: str = "Params"
) -> None:
    read = _READERS[type]

    @in_both(f"GraphAdd{name}Node")
    def add(
        cuda: Context, result: Pointer, graph: int, before: Pointer, count: int, given: Any
    ) -> None:
        _add(cuda, result, _place(cuda, graph, before, count), read(cuda, given))

    @in_both(f"Graph{name}NodeGet{noun}")
    def get(cuda: Context, node: int, result: Pointer) -> None:
        write(cuda, _typed(cuda, node, type), result)

    def set_in_graph(cuda: Context, node: int, given: Any) -> None:
        _replace(cuda, node, read(cuda, given))

    def set_in_executable(cuda: Context, executable: int, node: int, given: Any) -> None:
        _update(cuda, executable, node, read(cuda, given))

    if type is NodeType.GRAPH:
        in_both("GraphExecChildGraphNodeSetParams")(set_in_executable)
    elif type is not NodeType.MEM_ALLOC:
        in_both(f"Graph{name}NodeSet{noun}")(set_in_graph)
        in_both(f"GraphExec{name}NodeSet{noun}")(set_in_executable)


_serve(NodeType.KERNEL, "Kernel", node_parameters.write_kernel)
_serve(NodeType.MEMCPY, "Memcpy", node_parameters.write_copy)
_serve(NodeType.MEMSET, "Memset", node_parameters.write_fill)
_serve(NodeType.HOST, "Host", node_parameters.write_host)
_serve(NodeType.MEM_ALLOC, "MemAlloc", node_parameters.write_allocation)
_serve(NodeType.GRAPH, "ChildGraph", _write_handle, "Graph")
_serve(NodeType.EVENT_WAIT, "EventWait", _write_handle, "Event")
_serve(NodeType.EVENT_RECORD, "EventRecord", _write_handle, "Event")


@in_both("GraphAddEmptyNode")
def add_empty(cuda: Context, result: Pointer, graph: int, before: Pointer, count: int) -> None:
    _add(cuda, result, _place(cuda, graph, before, count), None)


@in_both("GraphAddMemFreeNode")
def add_free(
    cuda: Context, result: Pointer, graph: int, before: Pointer, count: int, address: int
) -> None:
    place = _place(cuda, graph, before, count)
    _add(cuda, result, place, pools.free_in(cuda, place[0], address))


@in_both("GraphMemFreeNodeGetParams")
def freed_address(cuda: Context, node: int, result: Any) -> None:
    free = _typed(cuda, node, NodeType.MEM_FREE).operation
    assert isinstance(free, Free)
    Pointer.of(cuda.process, getattr(result, "address", result), "void*").set(free.address)


def _linear_copy(cuda: Context, *given: int | None) -> Operation:
    """The arguments are those of the function for a stream. Only a symbol's has five."""
    issue = next(each for end, each in _LINEAR_COPIES.items() if cuda.call.name.endswith(end))
    arguments = [each for each in given if each is not None]
    return cuda.part(Queues).operation_of(partial(issue, cuda, *arguments))


@api(*(f"cudaGraphAddMemcpyNode{end}" for end in _LINEAR_COPIES))
def add_linear_copy(
    cuda: Context,
    result: Pointer,
    graph: int,
    before: Pointer,
    count: int,
    to: int,
    source: int,
    size: int,
    fourth: int,
    fifth: int | None = None,
) -> None:
    place = _place(cuda, graph, before, count)
    _add(cuda, result, place, _linear_copy(cuda, to, source, size, fourth, fifth))


@api(*(f"cudaGraphMemcpyNodeSetParams{end}" for end in _LINEAR_COPIES))
def set_linear_copy(
    cuda: Context, node: int, to: int, source: int, size: int, fourth: int, fifth: int | None = None
) -> None:
    _replace(cuda, node, _linear_copy(cuda, to, source, size, fourth, fifth))


@api(*(f"cudaGraphExecMemcpyNodeSetParams{end}" for end in _LINEAR_COPIES))
def update_linear_copy(
    cuda: Context,
    executable: int,
    node: int,
    to: int,
    source: int,
    size: int,
    fourth: int,
    fifth: int | None = None,
) -> None:
    _update(cuda, executable, node, _linear_copy(cuda, to, source, size, fourth, fifth))


def _read_any(cuda: Context, parameters: Pointer, adding_to: Graph | None) -> Operation | None:
    """From a `cudaGraphNodeParams`."""
    number = parameters.to("int").get()
    if number not in list(NodeType):
        name = enumerator("CUgraphNodeType", number)
        require(name, f"{number} is no type of node")
        raise NotServed(f"a node of the type {name} is not implemented")
    type, member = NodeType(number), Pointer.of(cuda.process, parameters.address + _UNION, "size_t")
    if type in (NodeType.EMPTY, NodeType.MEM_ALLOC, NodeType.MEM_FREE):
        require(adding_to, f"a node of the type {type.name} cannot be changed")
    if type is NodeType.EMPTY:
        return None
    if type is NodeType.MEM_FREE and adding_to:
        return pools.free_in(cuda, adding_to, member.get())
    if type is NodeType.GRAPH and member.to("int").several(3)[2] == _MOVED and adding_to:
        return graph_work.embed(graph_of(cuda, member.get()))
    if type is NodeType.MEMCPY:
        member = attrs.evolve(member, address=member.address + _COPY_PARAMETERS)
    takes_handle = type in (NodeType.GRAPH, NodeType.EVENT_WAIT, NodeType.EVENT_RECORD)
    return _READERS[type](cuda, member.get() if takes_handle else member)


@in_both("GraphAddNode")
def add_any(
    cuda: Context,
    result: Pointer,
    graph: int,
    before: Pointer,
    data: Pointer,
    count: int,
    parameters: Pointer,
) -> None:
    place = _place(cuda, graph, before, count, data)
    _add(cuda, result, place, _read_any(cuda, parameters, place[0]))


@in_both("GraphNodeSetParams")
def set_any(cuda: Context, node: int, parameters: Pointer) -> None:
    if work := _read_any(cuda, parameters, None):
        _replace(cuda, node, work)


@in_both("GraphExecNodeSetParams")
def update_any(cuda: Context, executable: int, node: int, parameters: Pointer) -> None:
    if work := _read_any(cuda, parameters, None):
        _update(cuda, executable, node, work)


@in_both("GraphConditionalHandleCreate")
def create_condition(cuda: Context) -> None:
    raise NotServed("a graph's conditional nodes are not implemented")


@in_both("GraphKernelNodeSetAttribute")
def set_attribute(cuda: Context, handle: int, attribute: int, value: Pointer) -> None:
    node, given = _typed(cuda, handle, NodeType.KERNEL), value.to("cudaLaunchAttributeValue").get()
    whole = ffi().new("cudaLaunchAttribute*", {"id": attribute, "val": given})
    _give(cuda, node, _attributes(node).changed_by([whole]))
    node.attributes[attribute] = bytes(ffi().buffer(ffi().addressof(given)))


def _give(cuda: Context, node: Node, attributes: Attributes) -> None:
    if isinstance(node.operation, KernelLaunch):
        launch = attrs.evolve(node.operation, attributes=attributes)
        launch.check(cuda)
        node.operation = launch


def _attributes(node: Node) -> Attributes:
    return node.operation.attributes if isinstance(node.operation, KernelLaunch) else PLAIN


@in_both("GraphKernelNodeGetAttribute")
def attribute(cuda: Context, handle: int, attribute: int, result: Pointer) -> None:
    node, zeros = _typed(cuda, handle, NodeType.KERNEL), bytes(ffi().sizeof(result.item))
    cuda.process.write(result.address, node.attributes.get(attribute, zeros))
    if attribute == constant("cudaLaunchAttributeCooperative"):
        result.to("int").set(_attributes(node).is_cooperative)
    elif attribute == constant("cudaLaunchAttributeClusterDimension"):
        result.to("unsigned").set_several(_attributes(node).cluster or (0, 0, 0))


@in_both("GraphKernelNodeCopyAttributes")
def copy_attributes(cuda: Context, destination: int, source: int) -> None:
    to, given = (_typed(cuda, each, NodeType.KERNEL) for each in (destination, source))
    _give(cuda, to, _attributes(given))
    to.attributes = dict(given.attributes)
