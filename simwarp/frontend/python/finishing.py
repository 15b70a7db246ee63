"""Tidies what the compiler wrote, in the ways that only it knows to be needed."""

from __future__ import annotations

from simwarp.analysis.graph import Graph
from simwarp.ir import AddressOf, Block, Effect, Function, Program, Space
from simwarp.ops import relatives


def _skip_empty(block: Block) -> Block:
    seen = set()
    while not block.instructions and len(block.successors) == 1 and block not in seen:
        seen.add(block)
        block = block.successors[0]
    return block


def _keep_reachable(function: Function) -> None:
    for block in function.blocks:
        block.successors = tuple(map(_skip_empty, block.successors))
    reached = Graph(function).rank
    function.blocks = [block for block in function.blocks if block in reached]


def _drop_unread_atomic_results(function: Function) -> None:
    """An atomic whose result nobody reads is a reduction, which a thread need not wait for."""
    read = {register for each in function.instructions() for register in each.registers_read()}
    for instruction in function.instructions():
        unread = instruction.opcode.effect is Effect.ATOMIC and read.isdisjoint(instruction.outputs)
        if unread and (reduction := relatives.as_reduction(instruction.opcode)):
            instruction.opcode, instruction.outputs = reduction, ()


def finish(program: Program) -> Program:
    for function in program.functions():
        _keep_reachable(function)
        _drop_unread_atomic_results(function)
    return program


def static_shared_bytes(program: Program) -> int:
    variables = {
        operand.variable
        for function in program.functions()
        for instruction in function.instructions()
        for operand in instruction.inputs
        if isinstance(operand, AddressOf) and operand.variable.space is Space.SHARED
    }
    return sum(variable.size for variable in variables)
