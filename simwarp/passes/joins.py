"""Decides where lanes that part at a branch meet again.

That is the branch's post-dominator, but within one round of its loop, and ignoring ways out that
end the thread. So one lane's `break` or `return` does not keep the others apart, as on a GPU.
"""

from __future__ import annotations

import attrs

from simwarp.ir import Block
from simwarp.ir.graph import Graph, Loop


@attrs.frozen
class Joins:
    of_branch: dict[Block, Block]
    enclosing: dict[Block, Block]
    """For a join inside a loop, the join of the lanes that leave the loop."""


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


def find_joins(graph: Graph) -> Joins:
    """Needs loops that have one latch and one way in."""
    dead_ends, rank, loop_of = _dead_end_sizes(graph), graph.rank, graph.loop_of
    # Within its parent, a loop is one node; within itself, its header is an ordinary block.
    after: dict[Block | Loop, Block | None] = {}

    def node(block: Block, region: Loop | None) -> Block | Loop:
        return block if loop_of.get(block) is region else loop_of[block]

    def inside(block: Block, region: Loop | None) -> bool:
        return region is None or (block in region.blocks and block is not region.header)

    def meeting_point(blocks: dict[Block, None], region: Loop | None) -> Block | None:
        start = rank[next(iter(blocks))]
        leaving = dict.fromkeys(s for b in blocks for s in b.successors if s not in blocks)
        targets = [s for s in leaving if inside(s, region) and rank[s] > start]
        private = [
            s
            for s in targets
            if s in dead_ends
            and all(p in blocks or graph.dominates(s, p) for p in graph.predecessors[s])
        ]
        targets = [s for s in targets if s not in private] or sorted(
            private, key=dead_ends.__getitem__
        )[-1:]
        frontier = set(targets)
        while len(frontier) > 1:
            first = min(frontier, key=rank.__getitem__)
            following = after.get(node(first, region))
            if following is None:
                return None
            frontier = frontier - {first} | {following}
        return next(iter(frontier), None)

    for block in reversed(graph.order):
        loop = loop_of.get(block)
        after[block] = meeting_point({block: None}, loop)
        if loop and loop.header is block:
            after[loop] = meeting_point(loop.blocks, loop.parent)

    def exit_join(loop: Loop | None) -> Block | None:
        while loop and after[loop] is None:
            loop = loop.parent
        return after[loop] if loop else None

    of_branch, enclosing = {}, {}
    for block in graph.order:
        loop = loop_of.get(block)
        stays = loop is None or all(successor in loop.blocks for successor in block.successors)
        if len(block.successors) > 1 and (
            join := (after[block] if stays else None) or exit_join(loop)
        ):
            of_branch[block] = join
    for join in set(of_branch.values()):
        while outer := exit_join(loop_of.get(join)):
            enclosing[join], join = outer, outer
    return Joins(of_branch, enclosing)
