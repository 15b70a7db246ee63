"""A graph: operations, and the edges that order them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import attrs

from simwarp.hosts.cuda.errors import require

if TYPE_CHECKING:
    from simwarp.hosts.cuda.queues import Operation

PLAIN_EDGE = bytes(8)
Edges = dict["Node", bytes]
"""By the node at the other end, each one's `cudaGraphEdgeData`."""


@attrs.define(eq=False)
class Node:
    graph: Graph = attrs.field(repr=False)
    operation: Operation | None
    """None for an empty node."""
    before: Edges = attrs.field(factory=dict, repr=False)
    after: Edges = attrs.field(factory=dict, repr=False)
    attributes: dict[int, bytes] = attrs.Factory(dict)
    is_enabled: bool = True
    has_handle: bool = False
    lent: int = 0
    """The program's memory in which it has been shown the kernel's parameters."""


@attrs.define(eq=False)
class Graph:
    nodes: dict[Node, None] = attrs.Factory(dict)
    copies: dict[Node, Node] = attrs.Factory(dict)
    """In a clone, its node for each of the original's."""
    user_objects: Counter[Any] = attrs.Factory(Counter)
    is_borrowed: bool = False
    """Whether it belongs to a capture or to a node, so that the program cannot destroy it."""
    executables: int = 0

    def add(self, operation: Operation | None, before: Edges) -> Node:
        self.check_own(before)
        node = Node(self, operation)
        self.nodes[node] = None
        for earlier, data in before.items():
            join(earlier, node, data)
        return node

    def check_own(self, nodes: Iterable[Node]) -> None:
        require(all(node in self.nodes for node in nodes), "a node is of another graph")

    def remove(self, node: Node) -> None:
        for earlier in list(node.before):
            part(earlier, node)
        for later in list(node.after):
            part(node, later)
        del self.nodes[node]

    @property
    def edges(self) -> list[tuple[Node, Node, bytes]]:
        return [(first, node, data) for node in self.nodes for first, data in node.before.items()]


def join(earlier: Node, later: Node, data: bytes) -> None:
    earlier.after[later] = later.before[earlier] = data


def part(earlier: Node, later: Node) -> None:
    del earlier.after[later], later.before[earlier]


def with_ancestors(nodes: Iterable[Node]) -> set[Node]:
    found, pending = set[Node](), list(nodes)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += node.before
    return found
