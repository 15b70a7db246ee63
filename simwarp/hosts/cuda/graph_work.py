"""What a graph's nodes are, and how a graph is copied, run and dropped."""

from __future__ import annotations

import enum
import heapq
from collections.abc import Iterator
from functools import cached_property, reduce
from operator import or_

import attrs

from simwarp.device.streams import Moment, Stream
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.cuda.events import Await, Record
from simwarp.hosts.cuda.graph import Graph, Node, join
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.pools import Allocate, Free
from simwarp.hosts.cuda.queues import Operation, Queues
from simwarp.hosts.cuda.streams import HostFunction
from simwarp.hosts.cuda.transfers import Copy, Fill


class NodeType(enum.IntEnum):
    KERNEL, MEMCPY, MEMSET, HOST, GRAPH, EMPTY, EVENT_WAIT, EVENT_RECORD = range(8)
    MEM_ALLOC, MEM_FREE = 10, 11


_TURNS = {NodeType.MEM_ALLOC: -1, NodeType.HOST: 1, NodeType.MEM_FREE: 1}
"""Among nodes that are ready. So a missing edge shows as a race: a host function counts as a wait
by the host, which would order all that runs after it."""


@attrs.define(eq=False, slots=False)
class Subgraph:
    """A graph as one operation. One that has run is not edited, except in its nodes' operations."""

    graph: Graph

    @cached_property
    def schedule(self) -> list[tuple[Node, int]]:
        """The nodes in an order that the edges allow, each with its branch: a path of nodes."""
        nodes = list(self.graph.nodes)
        keys = {node: (_TURNS.get(type_of(node.operation), 0), n) for n, node in enumerate(nodes)}
        waiting = {node: len(node.before) for node in nodes}
        ready = sorted(keys[node] for node in nodes if not node.before)
        schedule, ends, branches = [], dict[Node, int](), 0
        while ready:
            node = nodes[heapq.heappop(ready)[1]]
            branch = next((ends.pop(each) for each in node.before if each in ends), branches)
            ends[node], branches = branch, max(branches, branch + 1)
            schedule.append((node, branch))
            for later in node.after:
                waiting[later] -= 1
                if not waiting[later]:
                    heapq.heappush(ready, keys[later])
        require(len(schedule) == len(nodes), "the graph has a cycle")
        return schedule

    def run(self, cuda: Context, stream: Stream) -> None:
        """Each branch is a stream of its own, and only the edges join them."""
        timeline, queues = cuda.device.timeline, cuda.part(Queues)
        count = 1 + max((branch for _, branch in self.schedule), default=0)
        names = (f"{stream} (branch {n + 1} of a graph)" for n in range(count))
        branches = [Stream(timeline, stream.number, False, name) for name in names]
        branches = branches if count > 1 else [stream]
        start, ends = timeline.mark(stream), dict[Node, Moment]()
        try:
            for node, branch in self.schedule:
                if count > 1:
                    before = [ends[each] for each in node.before] or [start]
                    timeline.mark(branches[branch], reduce(or_, before))
                if node.operation and node.is_enabled:
                    queues.run(branches[branch], node.operation)
                ends[node] = branches[branch].tail
        finally:
            for each in branches if count > 1 else ():
                timeline.mark(stream, each.tail)


_TYPES: dict[type, NodeType] = {
    Copy: NodeType.MEMCPY,
    Fill: NodeType.MEMSET,
    HostFunction: NodeType.HOST,
    Subgraph: NodeType.GRAPH,
    type(None): NodeType.EMPTY,
    Await: NodeType.EVENT_WAIT,
    Record: NodeType.EVENT_RECORD,
    Allocate: NodeType.MEM_ALLOC,
    Free: NodeType.MEM_FREE,
}


def type_of(operation: Operation | None) -> NodeType:
    """A library's call stands for the kernels that it would launch."""
    return _TYPES.get(type(operation), NodeType.KERNEL)


def all_nodes(graph: Graph) -> Iterator[Node]:
    """Those of its children too."""
    for node in graph.nodes:
        yield node
        if isinstance(node.operation, Subgraph):
            yield from all_nodes(node.operation.graph)


def has_memory_nodes(graph: Graph) -> bool:
    return any(isinstance(node.operation, Allocate | Free) for node in all_nodes(graph))


def clone(graph: Graph) -> Graph:
    copy = Graph(user_objects=graph.user_objects.copy())
    for held, count in graph.user_objects.items():
        held.references += count
    for node in graph.nodes:
        operation = node.operation
        if isinstance(operation, Subgraph):
            operation = embed(clone(operation.graph))
        copy.copies[node] = copy.add(operation, {})
        copy.copies[node].attributes = dict(node.attributes)
    for earlier, later, data in graph.edges:
        join(copy.copies[earlier], copy.copies[later], data)
    return copy


def embed(graph: Graph) -> Subgraph:
    graph.is_borrowed = True
    return Subgraph(graph)


def drop_node(cuda: Context, node: Node) -> None:
    if node.has_handle:
        cuda.part(Handles).remove(id(node), Node)
    if node.lent:
        cuda.process.run("free", node.lent)
    if isinstance(node.operation, Subgraph):
        drop(cuda, node.operation.graph)


def drop(cuda: Context, graph: Graph) -> None:
    """Ends its handles, and its references to the program's objects."""
    for node in graph.nodes:
        drop_node(cuda, node)
    for held, count in graph.user_objects.items():
        held.release(cuda, count)
    if cuda.part(Handles).find(id(graph), Graph):
        cuda.part(Handles).remove(id(graph), Graph)
