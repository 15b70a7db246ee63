"""Hoists what does not change out of loops, and unrolls short constant ones."""

from __future__ import annotations

from collections.abc import Callable

from simwarp.analysis.graph import Graph, Loop
from simwarp.analysis.uses import Uses, stable_registers
from simwarp.ir import Block, Effect, Function, Imm, Instruction, Reg
from simwarp.ir.operations import Op
from simwarp.passes.algebra import fold
from simwarp.passes.editing import copy_blocks, entries, is_copy, redirect, shape_loops

MAX_TRIPS = 32
MAX_UNROLLED = 2048
"""Instructions that one loop may become."""
_COPYABLE = (Effect.PURE, Effect.LOAD, Effect.STORE, Effect.ATOMIC, Effect.HOST, Effect.NOTE)


def _is_copyable(instruction: Instruction) -> bool:
    form = instruction.opcode
    return (form.effect in _COPYABLE and not form.polls) or form.op in (Op.UNSET, Op.UNSET_LOCAL)


def _every_round(graph: Graph, loop: Loop) -> list[Block]:
    return [block for block in loop.blocks if graph.dominates(block, loop.latches[0])]


def hoist_invariants(function: Function, keep_spans: bool) -> None:
    """Without `keep_spans`, what is hoisted takes the line before the loop, for a trace."""
    graph = shape_loops(function)
    if not graph.loops:
        return
    stable = stable_registers(graph)
    for loop in reversed(graph.loops):
        changing = {reg for block in loop.blocks for i in block.instructions for reg in i.outputs}
        before = entries(graph, loop)[0]
        for block in _every_round(graph, loop):
            instructions, block.instructions = block.instructions, []
            for instruction in instructions:
                movable = instruction.opcode.effect is Effect.PURE and stable.issuperset(
                    instruction.outputs
                )
                if movable and changing.isdisjoint(instruction.registers_read()):
                    changing.difference_update(instruction.outputs)
                    instruction.span = instruction.span if keep_spans else before.span
                    before.instructions.append(instruction)
                else:
                    block.instructions.append(instruction)


def _run_on_constants(instruction: Instruction, known: dict[Reg, Imm]) -> None:
    values = [known.get(o) if isinstance(o, Reg) else o for o in instruction.inputs]
    constants = tuple(value for value in values if isinstance(value, Imm))
    results = None
    if (
        len(constants) == len(values)
        and instruction.opcode.effect is Effect.PURE
        and not instruction.guard
    ):
        results = (
            constants
            if is_copy(instruction)
            else fold(instruction.opcode, tuple(c.bits for c in constants))
        )
    for reg in instruction.outputs:
        known.pop(reg, None)
    known.update(zip(instruction.outputs, results or ()))


def _trips(graph: Graph, loop: Loop) -> tuple[int, Block] | None:
    """How often the loop goes round before a test of constants leaves it, and where that is."""
    chain = _every_round(graph, loop)
    tests = [b for b in chain if not loop.blocks.keys() >= set(b.successors)]
    body = [instruction for block in loop.blocks for instruction in block.instructions]
    needed = Uses(body).needed_for([b.selector for b in tests if isinstance(b.selector, Reg)])
    uncertain = {
        r for b in loop.blocks if b not in chain for i in b.instructions for r in i.outputs
    }
    lead_in = entries(graph, loop)
    while len(sources := graph.predecessors[lead_in[-1]]) == 1 and len(lead_in) < 4:
        lead_in += sources
    known: dict[Reg, Imm] = {}

    def run(block: Block) -> None:
        for instruction in block.instructions:
            if not needed.isdisjoint(instruction.outputs):
                _run_on_constants(instruction, known)
                for reg in uncertain.intersection(instruction.outputs):
                    known.pop(reg, None)

    for block in reversed(lead_in):
        run(block)
    for trip in range(MAX_TRIPS + 1 if known else 0):
        for block in chain:
            run(block)
            decided = (
                known.get(block.selector)
                if block in tests and isinstance(block.selector, Reg)
                else None
            )
            if decided and block.successors[not decided.bits] not in loop.blocks:
                return trip, block
    return None


def _is_short(body: list[Instruction], trips: int) -> bool:
    return trips * len(body) <= MAX_UNROLLED


def unroll_loops(
    function: Function, is_wanted: Callable[[list[Instruction], int], bool] = _is_short
) -> bool:
    """Unrolls the innermost loops that qualify. False if none did."""
    graph, changed = shape_loops(function), False
    for loop in graph.loops:
        body = [instruction for block in loop.blocks for instruction in block.instructions]
        if not loop.innermost or not all(map(_is_copyable, body)):
            continue
        found = _trips(graph, loop)
        if not found or not is_wanted(body, found[0]):
            continue
        trips, test = found
        source, header = entries(graph, loop)[0], loop.header
        for trip in range(trips + 1):
            copies = copy_blocks(loop.blocks)
            redirect(source, header, copies[loop.header])
            source, header = copies[loop.latches[0]], copies[loop.header]
            chosen = tuple(
                new
                for old, new in zip(test.successors, copies[test].successors)
                if (old in loop.blocks) == (trip < trips)
            )
            copies[test].successors, copies[test].selector = chosen, None
            function.blocks += copies.values()
        changed = True
    return changed
