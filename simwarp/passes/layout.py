"""Lays a program out as one list of instructions, with branches, joins and register rows."""

from __future__ import annotations

from collections import Counter

from simwarp.analysis.graph import Graph
from simwarp.ir import Block, Function, Instruction, Program, Reg, Width
from simwarp.ir.flat import Flat
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.passes.calls import CallLowering
from simwarp.passes.editing import shape_loops
from simwarp.passes.flow import simplify_flow
from simwarp.passes.joins import find_joins
from simwarp.passes.registers import assign_rows


def _block_order(graph: Graph) -> list[Block]:
    """The graph's order, but with each loop's blocks together."""

    def key(block: Block) -> list[int]:
        ranks, loop = [graph.rank[block]], graph.loop_of.get(block)
        while loop:
            ranks.append(graph.rank[loop.header])
            loop = loop.parent
        return ranks[::-1]

    return sorted(graph.order, key=key)


def _branches(block: Block, following: Block | None) -> list[tuple[Instruction, Block]]:
    jumps = []
    successors = list(block.successors)
    if len(successors) == 2:
        assert isinstance(block.selector, Reg)
        negated = successors[0] is following
        branch = Instruction(opcode("bra"), span=block.span, guard=block.selector, negated=negated)
        jumps.append((branch, successors.pop(negated)))
    if successors and successors[0] is not following:
        jumps.append((Instruction(opcode("bra"), span=block.span), successors[0]))
    return jumps


def lay_out(program: Program) -> Flat:
    functions = program.functions()
    shared = CallLowering(program).shared_registers if len(functions) > 1 else []
    used, rows = Counter[Width](), {}
    for reg in shared:
        rows[reg] = used[reg.width]
        used[reg.width] += 1

    code: list[Instruction] = []
    starts: dict[Block | Function, int] = {}
    targets: dict[int, Block | Function] = {}
    meetings: dict[int, Block] = {}
    for function in functions:
        simplify_flow(function)
        graph = shape_loops(function)
        joins, order = find_joins(graph), _block_order(graph)
        rows |= assign_rows(graph, order, set(shared), used)
        marked = {*joins.of_branch.values(), *joins.enclosing.values()}
        starts[function] = len(code)
        for block, following in zip(order, [*order[1:], None]):
            starts[block] = len(code)
            if block in joins.enclosing:
                meetings[len(code)] = joins.enclosing[block]
            if block in marked:
                span = block.instructions[0].span if block.instructions else block.span
                code.append(Instruction(opcode("join"), span=span))
            for instruction in block.instructions:
                if instruction.opcode.op is Op.JSR:
                    targets[len(code)] = instruction.detail
                code.append(instruction)
            for jump, target in _branches(block, following):
                targets[len(code)] = target
                if jump.guard and block in joins.of_branch:
                    meetings[len(code)] = joins.of_branch[block]
                code.append(jump)
    return Flat(
        name=program.kernel.name,
        instructions=code,
        targets={pc: starts[target] for pc, target in targets.items()},
        joins={pc: starts[block] for pc, block in meetings.items()},
        rows=rows,
        row_counts=used,
        functions={starts[function]: function.name for function in functions},
        variables=program.variables,
    )
