"""Executable graphs: making, launching and updating them."""

from __future__ import annotations

import attrs

from simwarp.device.streams import Moment, Stream
from simwarp.hosts.cuda import graph_work
from simwarp.hosts.cuda.capture import Captures
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, Reported, require
from simwarp.hosts.cuda.graph import Graph, Node
from simwarp.hosts.cuda.graph_work import NodeType, Subgraph, all_nodes, has_memory_nodes, type_of
from simwarp.hosts.cuda.graphs import graph_of, handle_of, in_both, node_of
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.launches import KernelLaunch
from simwarp.hosts.cuda.memory import live_allocation
from simwarp.hosts.cuda.pools import Allocate, Free
from simwarp.hosts.cuda.queues import Operation, Queues
from simwarp.hosts.cuda.transfers import Copy, Fill
from simwarp.hosts.standin.declarations import as_pointer
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, NotServed, api
from simwarp.ir.addresses import FIRST_PERSISTENT

_AUTO_FREE, _UPLOAD, _DEVICE_LAUNCH, _FLAGS = 1, 2, 4, 15
_TOPOLOGY, _NODE_TYPE, _PARAMETERS, _ATTRIBUTES = 2, 3, 5, 8
"""What an update could not change."""


@attrs.define(eq=False)
class Executable:
    original: Graph
    work: Subgraph
    """A clone of it."""
    flags: int
    allocates: list[Allocate] = attrs.Factory(list)
    last_end: Moment = attrs.Factory(Moment)

    def find_allocations(self) -> None:
        operations = (node.operation for node in all_nodes(self.work.graph))
        self.allocates = [each for each in operations if isinstance(each, Allocate)]

    def run(self, cuda: Context, stream: Stream) -> None:
        """A launch follows the last one, in whichever stream that was."""
        cuda.device.timeline.mark(stream, self.last_end)
        for each in self.allocates:
            if live_allocation(cuda, each.address):
                require(
                    self.flags & _AUTO_FREE, "what the last launch allocated has not been freed"
                )
                Free(cuda.call, each.address).run(cuda, stream)
        try:
            self.work.run(cuda, stream)
        finally:
            self.last_end = stream.tail


def _executable(cuda: Context, handle: int) -> Executable:
    return cuda.part(Handles).get(handle, Executable, Error.INVALID_VALUE)


def _check_acyclic(work: Subgraph) -> None:
    for node, _ in work.schedule:
        if isinstance(node.operation, Subgraph):
            _check_acyclic(node.operation)


@in_both("GraphInstantiateWithFlags")
@api("cudaGraphInstantiate")
def instantiate(cuda: Context, result: Pointer, handle: int, flags: int) -> None:
    graph = graph_of(cuda, handle)
    require(not flags & ~_FLAGS, "the flags are not valid")
    if flags & _DEVICE_LAUNCH:
        raise NotServed("launching a graph from the device is not implemented")
    reason = "a graph that allocates or frees can have one executable at a time"
    require(not (graph.executables and has_memory_nodes(graph)), reason, Error.NOT_SUPPORTED)
    executable = Executable(graph, Subgraph(graph_work.clone(graph)), flags & ~_UPLOAD)
    try:
        _check_acyclic(executable.work)
    except Failure:
        graph_work.drop(cuda, executable.work.graph)
        raise
    executable.find_allocations()
    for node in all_nodes(executable.work.graph):
        if isinstance(node.operation, Subgraph):  # whose nodes may be updated too
            executable.work.graph.copies |= node.operation.graph.copies
    result.set(cuda.part(Handles).add(executable))
    graph.executables += 1


@in_both("GraphInstantiateWithParams")
def instantiate_with(cuda: Context, result: Pointer, graph: int, parameters: Pointer) -> None:
    parameters = parameters.to("cudaGraphInstantiateParams")
    given = parameters.get()
    given.errNode_out, given.result_out = as_pointer(0), 1
    try:
        instantiate(cuda, result, graph, given.flags)
        given.result_out = 0
    finally:
        parameters.set(given)


@in_both("GraphExecDestroy")
def destroy(cuda: Context, handle: int) -> None:
    executable = cuda.part(Handles).remove(handle, Executable, Error.INVALID_VALUE)
    executable.original.executables -= 1
    graph_work.drop(cuda, executable.work.graph)


@in_both("GraphExecGetFlags")
def flags(cuda: Context, handle: int, result: Pointer) -> None:
    result.set(_executable(cuda, handle).flags)


@in_both("GraphUpload")
def upload(cuda: Context, handle: int, stream: int) -> None:
    _executable(cuda, handle)
    cuda.part(Captures).forbid_in(cuda.part(Queues).named(stream).stream)


@in_both("GraphLaunch")
def launch(cuda: Context, handle: int, stream: int) -> None:
    upload(cuda, handle, stream)
    cuda.part(Queues).submit(stream, _executable(cuda, handle))


def _own_node(cuda: Context, executable: int, handle: int) -> Node:
    """The executable's, for one of the graph that it was made from."""
    found = _executable(cuda, executable).work.graph.copies.get(node_of(cuda, handle))
    if found is None:
        raise Failure(Error.INVALID_VALUE, "the node was not in the graph that was instantiated")
    return found


def _switchable(cuda: Context, executable: int, handle: int) -> Node:
    node = _own_node(cuda, executable, handle)
    reason = "only a kernel, a copy or a memset can be disabled"
    require(type_of(node.operation) <= NodeType.MEMSET, reason)
    return node


@in_both("GraphNodeSetEnabled")
def enable(cuda: Context, executable: int, node: int, is_enabled: int) -> None:
    _switchable(cuda, executable, node).is_enabled = bool(is_enabled)


@in_both("GraphNodeGetEnabled")
def is_enabled(cuda: Context, executable: int, node: int, result: Pointer) -> None:
    result.set(_switchable(cuda, executable, node).is_enabled)


@attrs.define
class _Mismatch(Exception):
    what: int
    node: Node | None = None
    earlier: Node | None = None


def _fixed(operation: Operation | None) -> object:
    """What no update can change."""
    if isinstance(operation, KernelLaunch):
        return operation.attributes.is_cooperative
    if isinstance(operation, Fill):
        return operation.box.rows > 1 and (operation.box[1:], len(operation.pattern))
    if isinstance(operation, Copy):
        # Which sides are on the device. Their memory may be freed, or not yet allocated.
        return [b.address >= FIRST_PERSISTENT for b in (operation.destination, operation.source)]
    return False


def _pairs(own: Graph, new: Graph) -> list[tuple[Node, Node]]:
    """As CUDA pairs them: the last nodes in the order of their making, and then back along the
    edges in theirs."""
    if len(own.nodes) != len(new.nodes):
        raise _Mismatch(_TOPOLOGY)
    own_last, new_last = ([node for node in each.nodes if not node.after] for each in (own, new))
    if len(own_last) != len(new_last):
        raise _Mismatch(_TOPOLOGY, new_last[-1] if new_last else None)
    pending, partners, pairs = list(new_last), dict(zip(new_last, own_last)), []
    taken = set(own_last)
    for node in pending:
        if len(node.before) != len(partners[node].before):
            raise _Mismatch(_TOPOLOGY, node)
        for earlier, partner in zip(node.before, partners[node].before):
            if earlier not in partners and partner not in taken:
                partners[earlier] = partner
                taken.add(partner)
                pending.append(earlier)
            if partners.get(earlier) is not partner:
                raise _Mismatch(_TOPOLOGY, node, earlier)
    for node, partner in partners.items():
        pairs += _changes(partner, node)
    return pairs


def _changes(own: Node, new: Node) -> list[tuple[Node, Node]]:
    if type_of(own.operation) != type_of(new.operation):
        raise _Mismatch(_NODE_TYPE, new)
    if isinstance(own.operation, Subgraph) and isinstance(new.operation, Subgraph):
        return _pairs(own.operation.graph, new.operation.graph)
    if _fixed(own.operation) != _fixed(new.operation):
        is_kernel = type_of(new.operation) is NodeType.KERNEL
        raise _Mismatch(_ATTRIBUTES if is_kernel else _PARAMETERS, new)
    return [(own, new)]


@in_both("GraphExecUpdate")
def update(cuda: Context, handle: int, graph: int, result: Pointer) -> None:
    executable, new = _executable(cuda, handle), graph_of(cuda, graph)
    try:
        pairs = _pairs(executable.work.graph, new)
    except _Mismatch as bad:
        nodes = (as_pointer(handle_of(cuda, n) if n else 0) for n in (bad.node, bad.earlier))
        result.set([bad.what, *nodes])
        raise Reported(Error.UPDATE_FAILURE) from None  # programs ask in `result`
    for own, node in pairs:
        own.operation = node.operation
    executable.find_allocations()
    for held, count in new.user_objects.items():
        held.references += count
    executable.work.graph.user_objects, old = (
        new.user_objects.copy(),
        executable.work.graph.user_objects,
    )
    for held, count in old.items():
        held.release(cuda, count)
    result.set(result.new())


def update_node(cuda: Context, executable: int, handle: int, operation: Operation) -> None:
    own = _own_node(cuda, executable, handle)
    if isinstance(operation, KernelLaunch) and isinstance(own.operation, KernelLaunch):
        operation = attrs.evolve(operation, attributes=own.operation.attributes)
        operation.check(cuda)
    try:
        pairs = _changes(own, Node(Graph(), operation))
    except _Mismatch:
        raise Failure(Error.INVALID_VALUE, "an update cannot change the node so much") from None
    for each, new in pairs:
        each.operation = new.operation
