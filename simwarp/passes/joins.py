"""Decides where lanes that part at a branch meet again.

As on a GPU, that is the first block where their ways merge, even if some lanes can pass it by with
a `break`, `continue` or `return`. Those meet the others at a join further out.
"""

from __future__ import annotations

from collections import defaultdict

import attrs

from simwarp.analysis.graph import Graph, Loop
from simwarp.ir import Block


@attrs.frozen
class Joins:
    of_branch: dict[Block, Block]
    enclosing: dict[Block, Block]
    """For a join that lanes can pass by, the next one out."""


def _dead_end_sizes(graph: Graph) -> dict[Block, int]:
    """The blocks from which only blocks that they dominate can be reached, with how much code."""
    reach = {block: [graph.subtree[block].start] * 2 for block in graph.order}
    size = {block: len(block.instructions) for block in graph.order}
    for block in reversed(graph.order):
        numbers = [*reach[block], *(graph.subtree[s].start for s in block.successors)]
        reach[block] = [min(numbers), max(numbers)]
        if (parent := graph.dominator[block]) is not block:
            reach[parent] += reach[block]
            size[parent] += size[block]
    return {b: size[b] for b in graph.order if all(n in graph.subtree[b] for n in reach[b])}


Node = Block | Loop
"""Seen from outside, a loop is one node, which owns the blocks after it that it dominates."""


def _owner(graph: Graph, block: Block) -> Node:
    owner: Node = graph.dominator[block]
    loop = graph.loop_of.get(graph.dominator[block])
    while loop and block not in loop.blocks:
        owner, loop = loop, loop.parent
    return owner


def _way_on(
    graph: Graph, node: Node, dead_ends: dict[Block, int], owners: dict[Block, Node]
) -> Block | None:
    """Where all lanes that leave the node go, if there is one such block, dead ends aside."""
    blocks, region = (node.blocks, node.parent) if isinstance(node, Loop) else ({node: None}, None)
    targets = [s for s in dict.fromkeys(s for b in blocks for s in b.successors) if s not in blocks]
    targets = [s for s in targets if region is None or s in region.blocks]
    private = [s for s in targets if s in dead_ends and set(_ways_in(graph, s)) <= blocks.keys()]
    others = [s for s in targets if s not in private] or sorted(private, key=dead_ends.__getitem__)[
        -1:
    ]
    return others[0] if len(others) == 1 and owners[others[0]] is node else None


def _ways_in(graph: Graph, block: Block) -> list[Block]:
    return [p for p in graph.predecessors[block] if graph.rank[p] < graph.rank[block]]


def find_joins(graph: Graph) -> Joins:
    """Needs loops that have one latch and one way in."""
    owners = {block: _owner(graph, block) for block in graph.order[1:]}
    owned = defaultdict[Node, list[Block]](list)
    for block, owner in owners.items():
        owned[owner].append(block)
    forks = [block for block in graph.order if len(block.successors) > 1]
    dead_ends, loops = _dead_end_sizes(graph), {loop.header: loop for loop in graph.loops}
    nodes: list[Node] = [*graph.loops, *(block for block in forks if block not in graph.loop_of)]
    joins = {_way_on(graph, node, dead_ends, owners) for node in nodes}
    joins |= {block for block in graph.order if len(_ways_in(graph, block)) > 1}

    # A node's joins nest, the last outermost. `ahead` is the innermost that is still to come.
    ahead: dict[Block, Block | None] = {graph.order[0]: None}
    depth: dict[Block | None, int] = {None: 0}
    first: dict[Block, Block | None] = {}

    def nest(node: Node, outer: Block | None) -> Block | None:
        for block in reversed(owned[node]):
            if block in joins:
                ahead[block], depth[block], outer = outer, depth[outer] + 1, block
        ahead.update((block, outer) for block in owned[node] if block not in joins)
        return outer

    for block in graph.order:
        first[block] = nest(
            block, nest(loops[block], ahead[block]) if block in loops else ahead[block]
        )

    # The least depth that lanes can jump to from a block, or from any that it owns.
    reach: dict[Block, int] = {}
    enclosing: dict[Block, Block] = {}

    def link(node: Node, least: int) -> int:
        for block in sorted(owned[node], key=joins.__contains__):
            if block in joins and least < depth[block] and (outer := ahead[block]):
                enclosing[block] = outer
            least = min(least, reach[block])
        return least

    for block in reversed(graph.order):
        leaving = [s for s in block.successors if s in joins or owners[s] is not block]
        depths = [
            depth[s if s in joins else ahead[s]]
            for s in leaving
            if graph.rank[s] > graph.rank[block]
        ]
        least = link(block, min(depths, default=len(graph.order)))
        reach[block] = link(loops[block], least) if block in loops else least
    return Joins({block: join for block in forks if (join := first[block])}, enclosing)
