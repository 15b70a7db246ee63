"""Unrolls loops so that their loads overlap: short constant ones fully, and counted ones in part.

The tests of the next few rounds are worked out in advance, on copies of the counters, which needs
no reasoning about overflow. A compiler would compare a trip count, so those copies are free.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import attrs

from simwarp.analysis.uses import Uses
from simwarp.ir import Block, Effect, Function, Imm, Instruction, Reg, Unit, Width
from simwarp.ir.effects import Load
from simwarp.ir.marks import UNMARKED
from simwarp.ir.types import S32
from simwarp.ops import opcode
from simwarp.passes.dead import remove_dead_code
from simwarp.passes.editing import is_copy, move, redirect, rename
from simwarp.passes.flow import simplify_flow
from simwarp.passes.loops import unroll_loops
from simwarp.passes.values import number_values
from simwarp.passes.webs import split_webs
from simwarp.timing.assembler.listing import ROUNDS, Copies
from simwarp.timing.assembler.marks import mark
from simwarp.timing.assembler.values import varying_operands

_LONGEST, _LONGEST_WITH_BARRIERS, _LONGEST_IN_FULL = 40, 100, 800
"""Instructions: of one round, and for the last, of all."""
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
    return len(code) == 2 and Imm.of(-ROUNDS, S32) in code[0].inputs


def _length(body: list[Instruction]) -> int:
    return sum(i.opcode.unit is not Unit.NONE and not is_copy(i) for i in body)


def _stages_tiles(body: list[Instruction]) -> bool:
    """Whether it has barriers, and read-only loads that can then move up past them."""
    forms = [instruction.opcode for instruction in body]
    return (
        any(form.effect is Effect.BARRIER for form in forms)
        and any(isinstance(form.does, Load) and form.does.read_only for form in forms)
        and not any(instruction.marks.rolled for instruction in body)
        and _length(body) <= _LONGEST_WITH_BARRIERS
    )


def _can_be_copied(function: Function, body: list[Instruction], test: Reg) -> bool:
    """With barriers or warp operations, whole warps must go round together."""
    effects = {instruction.opcode.effect for instruction in body}.difference(_COPYABLE)
    if any(i.opcode.polls for i in body) or effects - {Effect.BARRIER, Effect.COLLECTIVE}:
        return False
    return not effects or test not in varying_operands([*function.instructions()])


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
    for _ in range(ROUNDS - 1):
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


def _unroll(function: Function, loop: Block, copies: Copies, compiled: bool) -> bool:
    test, body = loop.selector, loop.instructions
    plain = [i for i in body if not i.marks.opens]
    if not isinstance(test, Reg) or not (counting := _counting(loop, test)):
        return False
    if listed := copies.of(plain):
        is_due = listed >= ROUNDS
    elif not any(i.opcode.effect is Effect.LOAD for i in body):
        is_due = False
    else:
        is_short = sum(i.opcode.unit is not Unit.NONE for i in body) <= _LONGEST
        is_plain = is_short and all(i.opcode.effect in _COPYABLE for i in plain)
        is_due = (is_plain and (not compiled or _was_unrolled(counting))) or _stages_tiles(plain)
    if not (is_due and _can_be_copied(function, plain, test)):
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
    main = Block([i for _ in range(ROUNDS) for i in _copy(body)], span=loop.span)
    for copy, original in zip(main.instructions, body * (ROUNDS - 1)):
        if original in counting:  # the counters move once for all the rounds
            mark(copy, folded=True)
    main.instructions.append(move(going, test, loop.span))
    for block in entry, main:
        block.successors, block.selector = (main, rest), _look_ahead(block, counting, test, going)
    for source in function.blocks:
        if source is not loop and loop in source.successors:
            redirect(source, loop, entry)
    function.blocks += [entry, main, rest]
    return True


def unroll_counted_loops(function: Function, listing: Sequence[int], compiled: bool) -> None:
    """`compiled`: nvcc has already unrolled what it wanted to."""
    changed, copies = False, Copies(function, listing)
    for block in function.blocks[1:]:
        if len(set(block.successors)) == 2 and block in block.successors:
            changed |= _unroll(function, block, copies, compiled)
    if changed:
        split_webs(function)
        remove_dead_code(function)


def _gains_in_full(copies: Copies, body: list[Instruction], repeats: int) -> bool:
    """One that ptxas unrolls in part has its accesses merged as if it were unrolled in full."""
    if listed := copies.of(body):
        is_short = (repeats + 1) * _length(body) <= _LONGEST_IN_FULL
        return listed > (1 if is_short else repeats)
    return (
        (repeats + 1) * _length(body) <= _LONGEST_IN_FULL
        and any(instruction.opcode.effect is Effect.LOAD for instruction in body)
        and not any(instruction.marks.rolled for instruction in body)
    )


def unroll_constant_loops(function: Function, listing: Sequence[int]) -> None:
    """Those that nvcc has left to ptxas."""
    if unroll_loops(function, partial(_gains_in_full, Copies(function, listing))):
        simplify_flow(function)
        split_webs(function)
        number_values(function, False)
    simplify_flow(function)
    remove_dead_code(function)
