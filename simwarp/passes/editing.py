"""Small edits that several passes make."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from simwarp.analysis.graph import Graph, Loop
from simwarp.diagnostics.source import Span
from simwarp.ir import Block, Function, Instruction, Operand, Reg, Width
from simwarp.ir.operations import Op
from simwarp.ops import opcode

_MOVES = {Width.PRED: "mov.pred", Width.WORD: "mov.b32", Width.DOUBLE: "mov.b64"}


def move(to: Reg, source: Operand, span: Span) -> Instruction:
    return Instruction(opcode(_MOVES[to.width]), (to,), (source,), span)


def is_copy(instruction: Instruction) -> bool:
    """An unguarded move of a whole register."""
    form = instruction.opcode
    return form.op is Op.MOV and instruction.guard is None and form.outputs[0].bits != 16


def rename(instruction: Instruction, names: Mapping[Any, Any]) -> None:
    """Replaces the registers that it reads."""
    instruction.inputs = tuple(
        [names.get(o, o) if type(o) is Reg else o for o in instruction.inputs]
    )
    instruction.guard = names.get(instruction.guard, instruction.guard)


def rename_everywhere(blocks: Iterable[Block], names: Mapping[Any, Any]) -> None:
    for block in blocks:
        for instruction in block.instructions:
            rename(instruction, names)
            instruction.outputs = tuple([names.get(reg, reg) for reg in instruction.outputs])
        block.selector = names.get(block.selector, block.selector)


def copy_blocks(blocks: Iterable[Block]) -> dict[Block, Block]:
    """Copies that use the same registers. Edges among the blocks go to the copies."""
    copies = {
        block: Block(
            [
                Instruction(
                    i.opcode,
                    i.outputs,
                    i.inputs,
                    i.span,
                    i.guard,
                    i.negated,
                    i.offset,
                    i.detail,
                    i.marks,
                    i.line,
                )
                for i in block.instructions
            ],
            block.successors,
            block.selector,
            block.span,
        )
        for block in blocks
    }
    for copy in copies.values():
        copy.successors = tuple(copies.get(successor, successor) for successor in copy.successors)
    return copies


def redirect(block: Block, old: Block, new: Block) -> None:
    block.successors = tuple(
        new if successor is old else successor for successor in block.successors
    )


def insert_before(function: Function, block: Block, sources: Iterable[Block]) -> Block:
    """A new empty block, on the edges from `sources` to `block`."""
    between = Block([], (block,), None, block.span)
    for source in sources:
        redirect(source, block, between)
        between.span = source.span
    function.blocks.append(between)
    return between


def entries(graph: Graph, loop: Loop) -> list[Block]:
    return [block for block in graph.predecessors[loop.header] if block not in loop.blocks]


def shape_loops(function: Function) -> Graph:
    """Gives each loop one latch, and one block that enters it and goes nowhere else."""
    graph, before = Graph(function), len(function.blocks)
    for loop in graph.loops:
        outside = entries(graph, loop)
        if len(outside) > 1 or len(outside[0].successors) > 1:
            insert_before(function, loop.header, outside)
        if len(loop.latches) > 1:
            insert_before(function, loop.header, loop.latches)
    return graph if len(function.blocks) == before else Graph(function)


def pinned_registers(function: Function) -> set[Reg]:
    """Those that are read in inactive lanes, so that another path must not reuse their rows."""
    readers = (i for i in function.instructions() if i.opcode.reads_inactive)
    return {i.inputs[0] for i in readers if isinstance(i.inputs[0], Reg)}
