"""Removes computations whose results nothing needs. Memory accesses always stay."""

from __future__ import annotations

from simwarp.analysis.graph import Graph
from simwarp.analysis.uses import Uses
from simwarp.ir import Effect, Function, Instruction, Reg
from simwarp.ir.operations import Op
from simwarp.ops import relatives


def _drop_result(atomic: Instruction) -> None:
    if not atomic.opcode.access.order.acquires and (form := relatives.as_reduction(atomic.opcode)):
        atomic.opcode, atomic.outputs = form, ()


def remove_dead_code(function: Function) -> None:
    instructions = list(function.instructions())
    roots = [
        r for i in instructions if i.opcode.effect is not Effect.PURE for r in i.registers_read()
    ]
    roots += [block.selector for block in function.blocks if isinstance(block.selector, Reg)]
    needed = Uses(instructions).needed_for([*roots, *function.results])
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
                if instruction.opcode.effect is Effect.PURE or instruction.opcode.op is Op.UNSET:
                    continue
                if instruction.opcode.effect is Effect.ATOMIC and instruction.outputs:
                    _drop_result(instruction)
            if instruction.guard is None:
                live.difference_update(instruction.outputs)
            live.update(instruction.registers_read())
            kept.append(instruction)
        block.instructions = kept[::-1]
