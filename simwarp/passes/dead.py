"""Removes computations whose results nothing needs. Memory accesses always stay."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from simwarp.analysis.graph import Graph
from simwarp.ir import Effect, Function, Instruction, Reg
from simwarp.ops import UnknownOpcode, opcode


def backward_slice(instructions: Iterable[Instruction], roots: Iterable[Reg]) -> set[Reg]:
    """The roots, and every register from which these instructions compute them."""
    writers = defaultdict(list)
    for instruction in instructions:
        for reg in instruction.outputs:
            writers[reg].append(instruction)
    needed, pending = set[Reg](), list(roots)
    while pending:
        if (reg := pending.pop()) not in needed:
            needed.add(reg)
            for writer in writers.get(reg, ()):
                pending += writer.registers_read()
    return needed


def _drop_result(atomic: Instruction) -> None:
    if atomic.opcode.modifiers.get("order") in (None, "relaxed", "release"):
        try:
            atomic.opcode, atomic.outputs = opcode("red" + atomic.opcode.name[4:]), ()
        except UnknownOpcode:  # exch and cas have no such form
            return


def remove_dead_code(function: Function) -> None:
    instructions = list(function.instructions())
    roots = [
        r for i in instructions if i.opcode.effect is not Effect.PURE for r in i.registers_read()
    ]
    roots += [block.selector for block in function.blocks if isinstance(block.selector, Reg)]
    needed = backward_slice(instructions, [*roots, *function.results])
    for block in function.blocks:
        block.instructions = [
            i
            for i in block.instructions
            if i.opcode.effect is not Effect.PURE or not needed.isdisjoint(i.outputs)
        ]
    graph = Graph(function)
    for block in graph.order:
        live, kept = graph.live_at_end(block), []
        for instruction in reversed(block.instructions):
            if live.isdisjoint(instruction.outputs):
                if instruction.opcode.effect is Effect.PURE:
                    continue
                if instruction.opcode.family == "atom":
                    _drop_result(instruction)
            if instruction.guard is None:
                live.difference_update(instruction.outputs)
            live.update(instruction.registers_read())
            kept.append(instruction)
        block.instructions = kept[::-1]
