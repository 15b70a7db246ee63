"""Makes a private copy of a program, with most calls inlined."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from functools import cache

import attrs

from simwarp.analysis.graph import reachable
from simwarp.diagnostics.source import Span
from simwarp.ir import Block, Function, Instruction, Program, Reg
from simwarp.ir.operations import Op
from simwarp.passes.editing import copy_blocks, move, rename_everywhere
from simwarp.passes.flow import lift_guards

_GROWTH_PER_FUNCTION = 4000
"""Instructions that inlining one function at all of its calls may add."""
_UNCOUNTED = (Op.NOTE, Op.CHECK, Op.UNSET, Op.UNSET_LOCAL)


def _copy_function(function: Function) -> Function:
    blocks = list(copy_blocks(function.blocks).values())
    used = [*function.parameters, *function.results]
    for block in blocks:
        used += [block.selector] if isinstance(block.selector, Reg) else []
        for instruction in block.instructions:
            used += [*instruction.outputs, *instruction.registers_read()]
    fresh = {reg: Reg(reg.width, reg.name) for reg in dict.fromkeys(used)}
    rename_everywhere(blocks, fresh)
    parameters = tuple(fresh[reg] for reg in function.parameters)
    results = tuple(fresh[reg] for reg in function.results)
    return attrs.evolve(function, blocks=blocks, parameters=parameters, results=results)


def copy_program(program: Program, dropped: Container[Op | None]) -> Program:
    """A copy that passes may edit, without these operations."""
    copies = {function: _copy_function(function) for function in program.functions()}
    for function in copies.values():
        for block in function.blocks:
            block.instructions = [i for i in block.instructions if i.opcode.op not in dropped]
        for instruction in function.instructions():
            if instruction.opcode.op is Op.CALL:
                instruction.detail = copies[instruction.detail]
            elif instruction.opcode.op is Op.CALL_INDIRECT:
                instruction.detail = tuple(copies[callee] for callee in instruction.detail)
        # An entry that nothing jumps back to.
        function.blocks.insert(0, Block([], (function.blocks[0],), None, function.blocks[0].span))
        lift_guards(function)
    return Program(copies[program.kernel], program.variables, program.fmad, program.unroll)


def reachable_functions(program: Program) -> dict[Function, set[Function]]:
    """All that each function can call, directly or not."""
    direct = {function: function.callees() for function in program.functions()}
    return {f: reachable(callees, direct.__getitem__) for f, callees in direct.items()}


def _note_caller(callee: Function, call: Span) -> None:
    @cache
    def called(span: Span, _callers: tuple[Span, ...]) -> Span:
        return span.called_from(call)

    for block in callee.blocks:
        block.span = called(block.span, block.span.callers)
        for instruction in block.instructions:
            instruction.span = called(instruction.span, instruction.span.callers)


def _splice(function: Function, block: Block, call: Instruction) -> Block:
    """Ends the block with the callee's body. Returns the block in which the caller goes on."""
    callee, rest = (
        _copy_function(call.detail),
        Block([], block.successors, block.selector, block.span),
    )
    _note_caller(callee, call.span)
    block.instructions += [move(*pair, call.span) for pair in zip(callee.parameters, call.inputs)]
    block.successors, block.selector, block.span = (callee.blocks[0],), None, call.span
    for inner in callee.blocks:
        inner.successors = inner.successors or (rest,)
    rest.instructions += [move(*pair, call.span) for pair in zip(call.outputs, callee.results)]
    function.blocks += [*callee.blocks, rest]
    return rest


def inline_calls(program: Program) -> None:
    below = reachable_functions(program)
    calls = Counter(i.detail for f in below for i in f.instructions() if i.opcode.op is Op.CALL)
    inlinable = set()
    for function in sorted(below, key=lambda f: len(below[f] | {f})):  # callees first
        for block in list(function.blocks):
            instructions, block.instructions = block.instructions, []
            for instruction in instructions:
                if instruction.opcode.op is Op.CALL and instruction.detail in inlinable:
                    block = _splice(function, block, instruction)
                else:
                    block.instructions.append(instruction)
        # Notes, checks and marks are not counted, so that every mode inlines, and so fuses, alike.
        size = sum(i.opcode.op not in _UNCOUNTED for i in function.instructions())
        if function not in below[function] and size * (calls[function] - 1) <= _GROWTH_PER_FUNCTION:
            inlinable.add(function)
