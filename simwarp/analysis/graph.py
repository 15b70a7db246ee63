"""Control flow: a function's order, dominators, loops and live registers, and once it is laid out,
what can run after what."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import TypeVar

import attrs

from simwarp.ir.code import Block, Function
from simwarp.ir.flat import Flat
from simwarp.ir.operands import Reg
from simwarp.ir.operations import Op

Node = TypeVar("Node", bound=Hashable)
_ENDINGS = (Op.BRANCH, Op.EXIT, Op.RETURN, Op.TRAP)


def reachable(starts: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """The starts, and all that they lead to."""
    found, pending = set[Node](), list(starts)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += following(node)
    return found


@attrs.define(eq=False)
class Loop:
    header: Block
    latches: list[Block]
    blocks: dict[Block, None]
    """In the graph's order, with those of inner loops."""
    parent: Loop | None = None
    innermost: bool = True


class Graph:
    """A snapshot: make a new one after changing edges. Only reachable blocks are in it."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.order = _reverse_postorder(function.blocks[0])
        self.rank = {block: place for place, block in enumerate(self.order)}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in dict.fromkeys(block.successors):
                self.predecessors[successor].append(block)

    @cached_property
    def dominator(self) -> dict[Block, Block]:
        """Immediate dominators, by the method of Cooper, Harvey and Kennedy."""
        entry, rank = self.order[0], self.rank
        parent = {entry: entry}
        changed = True
        while changed:
            changed = False
            for block in self.order[1:]:
                found, *others = (p for p in self.predecessors[block] if p in parent)
                for other in others:
                    while found is not other:
                        if rank[found] > rank[other]:
                            found = parent[found]
                        else:
                            other = parent[other]
                changed |= parent.get(block) is not found
                parent[block] = found
        return parent

    @cached_property
    def subtree(self) -> dict[Block, range]:
        """Numbers the dominator tree so that a block's range holds those of all it dominates."""
        size = dict.fromkeys(self.order, 1)
        for block in reversed(self.order[1:]):
            size[self.dominator[block]] += size[block]
        ranges, free = {self.order[0]: range(len(self.order))}, {self.order[0]: 1}
        for block in self.order[1:]:
            start = free[self.dominator[block]]
            free[self.dominator[block]] += size[block]
            ranges[block], free[block] = range(start, start + size[block]), start + 1
        return ranges

    def dominates(self, first: Block, second: Block) -> bool:
        return self.subtree[second].start in self.subtree[first]

    @cached_property
    def loops(self) -> list[Loop]:
        """Natural loops, each before those inside it."""
        loops: list[Loop] = []
        around: dict[Block, Loop] = {}
        for header in self.order:
            later = (p for p in self.predecessors[header] if self.rank[p] >= self.rank[header])
            if latches := [p for p in later if self.dominates(header, p)]:
                body = self._leading_to(latches, header)
                blocks = dict.fromkeys(sorted(body, key=self.rank.__getitem__))
                loop = Loop(header, latches, blocks, around.get(header))
                if loop.parent:
                    loop.parent.innermost = False
                around |= dict.fromkeys(body, loop)
                loops.append(loop)
        return loops

    def _leading_to(self, latches: list[Block], header: Block) -> set[Block]:
        return reachable([header, *latches], lambda b: () if b is header else self.predecessors[b])

    @cached_property
    def loop_of(self) -> dict[Block, Loop]:
        """The innermost loop of each block that is in one."""
        return {block: loop for loop in self.loops for block in loop.blocks}

    @cached_property
    def live_in(self) -> dict[Block, set[Reg]]:
        """Registers that may be read before they are written. A guarded write is also a read."""
        live: dict[Block, set[Reg]] = {}
        written: dict[Block, set[Reg]] = {}
        for block in self.order:
            reads, writes = self._read_at_end(block), set[Reg]()
            for instruction in reversed(block.instructions):
                if instruction.guard is None:
                    writes.update(instruction.outputs)
                    reads.difference_update(instruction.outputs)
                else:
                    reads.update(instruction.outputs)
                reads.update(instruction.registers_read())
            live[block], written[block] = reads, writes
        pending = dict.fromkeys(self.order)
        while pending:
            block, _ = pending.popitem()
            for predecessor in self.predecessors[block]:
                if new := live[block] - written[predecessor] - live[predecessor]:
                    live[predecessor] |= new
                    pending[predecessor] = None
        return live

    def _read_at_end(self, block: Block) -> set[Reg]:
        if isinstance(block.selector, Reg):
            return {block.selector}
        return set() if block.successors else set(self.function.results)

    def live_at_end(self, block: Block) -> set[Reg]:
        """After the last instruction, so with the selector."""
        return self._read_at_end(block).union(*(self.live_in[s] for s in block.successors))


class FlatGraph:
    """The same edges in a flat program, from pc to pc. None leaves its function."""

    def __init__(self, flat: Flat) -> None:
        self.flat = flat
        self._ahead: dict[int, set[int]] = {}

    def successors(self, pc: int) -> list[int]:
        instruction = self.flat.instructions[pc]
        jumps = [self.flat.targets[pc]] if instruction.opcode.op is Op.BRANCH else []
        ends = instruction.opcode.op in _ENDINGS and not instruction.guard
        return jumps if ends or pc + 1 == len(self.flat.instructions) else [*jumps, pc + 1]

    def ahead_of(self, pc: int) -> set[int]:
        """The pcs that can run after this one."""
        if pc not in self._ahead:
            self._ahead[pc] = reachable(self.successors(pc), self.successors)
        return self._ahead[pc]


def _reverse_postorder(entry: Block) -> list[Block]:
    order, seen = [], {entry}
    stack = [(entry, reversed(entry.successors))]
    while stack:
        block, successors = stack[-1]
        following = next((s for s in successors if s not in seen), None)
        if following is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(following)
            stack.append((following, reversed(following.successors)))
    return order[::-1]
