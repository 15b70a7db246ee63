"""Unrolls counted loops whose length is known only at run time, so that their loads overlap.

The tests of the next few rounds are worked out in advance, on copies of the counters, which needs
no reasoning about overflow. A compiler would compare a trip count, so those copies are free.
"""

from __future__ import annotations

import attrs

from simwarp.analysis.graph import Graph
from simwarp.analysis.uses import Uses
from simwarp.ir import Block, Effect, Function, Imm, Instruction, Reg, Unit, Width
from simwarp.ir.marks import UNMARKED
from simwarp.ir.types import S32
from simwarp.ops import opcode
from simwarp.passes.dead import remove_dead_code
from simwarp.passes.editing import is_copy, move, redirect, rename
from simwarp.passes.webs import split_webs
from simwarp.timing.assembler.marks import mark

_ROUNDS = 4
_LONGEST = 40
_COPYABLE = (Effect.PURE, Effect.LOAD, Effect.STORE, Effect.ATOMIC, Effect.NOTE)


def _counting(block: Block, test: Reg) -> list[Instruction] | None:
    """The instructions that decide whether the loop goes on, if they only count."""
    needed = Uses(block.instructions).needed_for([test])
    code = [i for i in block.instructions if not needed.isdisjoint(i.outputs)]
    counts = all(i.opcode.unit is Unit.INT and i.guard is None for i in code)
    return code if code and counts else None


def _was_unrolled(counting: list[Instruction]) -> bool:
    """Whether it counts down by four, as the loops do that nvcc unrolls and ptxas unrolls again."""
    code = [instruction for instruction in counting if not is_copy(instruction)]
    return len(code) == 2 and Imm.of(-_ROUNDS, S32) in code[0].inputs


def _copy(instructions: list[Instruction]) -> list[Instruction]:
    copies = [attrs.evolve(instruction) for instruction in instructions]
    markers = {opens: attrs.evolve(opens) for i in copies if (opens := i.marks.opens)}
    for copy in copies:
        if copy.marks.opens:
            mark(copy, opens=markers[copy.marks.opens])
        elif copy.marks.under:
            mark(copy, under=markers[copy.marks.under])
    return copies


def _look_ahead(block: Block, counting: list[Instruction], test: Reg, going: Reg) -> Reg:
    """Appends the test of whether `going` holds and all but the last of the rounds will go on."""
    names: dict[Reg, Reg] = {}
    for _ in range(_ROUNDS - 1):
        code = [attrs.evolve(instruction, marks=UNMARKED) for instruction in counting]
        for instruction in code:
            rename(instruction, names)
            names |= {reg: Reg(reg.width) for reg in instruction.outputs}
            instruction.outputs = tuple(names[reg] for reg in instruction.outputs)
        both = Reg(Width.PRED)
        code.append(Instruction(opcode("and.pred"), (both,), (going, names[test]), block.span))
        going = both
        for instruction in code:
            mark(instruction, folded=True)
        block.instructions += code
    return going


def _unroll(function: Function, graph: Graph, loop: Block, compiled: bool) -> bool:
    test, body = loop.selector, loop.instructions
    plain = [i for i in body if not i.marks.opens]
    if not isinstance(test, Reg) or not any(i.opcode.effect is Effect.LOAD for i in body):
        return False
    if any(i.opcode.effect not in _COPYABLE or i.opcode.polls for i in plain):
        return False
    counting = _counting(loop, test)
    if not counting or sum(i.opcode.unit is not Unit.NONE for i in body) > _LONGEST:
        return False
    if compiled and not _was_unrolled(counting):
        return False
    (after,) = (block for block in loop.successors if block is not loop)
    if loop.successors[0] is after:
        loop.selector = Reg(Width.PRED)
        body.append(Instruction(opcode("not.pred"), (loop.selector,), (test,), loop.span))
        loop.successors, test = (loop, after), loop.selector
    counting = _counting(loop, test) or []

    going = Reg(Width.PRED)
    rest = Block([], (loop, after), going, loop.span)
    entry = Block([move(going, Imm(1), loop.span)], span=loop.span)
    main = Block([i for _ in range(_ROUNDS) for i in _copy(body)], span=loop.span)
    for copy, original in zip(main.instructions, body * (_ROUNDS - 1)):
        if original in counting:  # the counters move once for all the rounds
            mark(copy, folded=True)
    main.instructions.append(move(going, test, loop.span))
    for block in entry, main:
        block.successors, block.selector = (main, rest), _look_ahead(block, counting, test, going)
    for source in graph.predecessors[loop]:
        if source is not loop:
            redirect(source, loop, entry)
    function.blocks += [entry, main, rest]
    return True


def unroll_counted_loops(function: Function, compiled: bool) -> None:
    """`compiled`: nvcc has already unrolled what it wanted to."""
    changed = False
    for block in function.blocks[1:]:
        if len(set(block.successors)) == 2 and block in block.successors:
            changed |= _unroll(function, Graph(function), block, compiled)
    if changed:
        split_webs(function)
        remove_dead_code(function)
