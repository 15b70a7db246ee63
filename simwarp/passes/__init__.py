"""From a front end's program to the flat list that the engine's encoder takes."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar

import attrs

from simwarp.ir import Function, Instruction, Program
from simwarp.ir.flat import Flat
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.passes.calls import expand_indirect_calls
from simwarp.passes.combine import combine_pairs
from simwarp.passes.dead import remove_dead_code
from simwarp.passes.descriptors import shorten_addresses
from simwarp.passes.flow import expand_switches, make_exits_explicit, simplify_flow
from simwarp.passes.fuse import fuse_multiplies
from simwarp.passes.inline import copy_program, inline_calls
from simwarp.passes.layout import lay_out
from simwarp.passes.loops import hoist_invariants, unroll_loops
from simwarp.passes.overwrites import mark_overwrites
from simwarp.passes.predicate import predicate_branches
from simwarp.passes.promote import promote_locals
from simwarp.passes.registers import clear_unset_registers, coalesce_copies
from simwarp.passes.spins import mark_spins
from simwarp.passes.unset import drop_first_marks, mark_unset_registers
from simwarp.passes.values import number_values
from simwarp.passes.webs import isolate_interface, split_webs

enabled = ContextVar("simwarp.passes.enabled", default=True)
"""False leaves out every pass that only makes code faster: for testing those passes."""
_ROUNDS = 5
"""Each unrolls one more level of nested loops, or promotes the local arrays that this frees."""
_ROUNDS_UNOPTIMISED = 12
"""There, each also follows one more level of pointers that are kept in variables."""


@attrs.frozen(cache_hash=True)
class Recipe:
    """Which form of a program is wanted."""

    checks: bool = False
    """Keep `check` instructions, the marks of unset values, and the accesses that they need."""
    notes: bool = False
    optimise: bool = True
    machine: Callable[[Function, bool], None] | None = None
    """Runs last, on each function, and is told if that is the kernel: a timing model's picture of
    the vendor's assembler."""


def _tidy(function: Function, find_spaces: bool = False) -> None:
    number_values(function, find_spaces)
    simplify_flow(function)
    remove_dead_code(function)


def _win_back(function: Function) -> None:
    """Does for the code of `-G` what an optimiser can do without hiding a fault."""
    _tidy(function, find_spaces=True)
    for _ in range(_ROUNDS_UNOPTIMISED):
        promoted = promote_locals(function, checks=True)
        if not (promoted or unroll_loops(function)):
            break
        simplify_flow(function)
        split_webs(function)
        _tidy(function, find_spaces=True)
    simplify_flow(function)
    for _ in range(_ROUNDS):
        if not predicate_branches(function):
            break
        simplify_flow(function)


def _unroll_and_promote(function: Function, recipe: Recipe, unroll: bool) -> None:
    _tidy(function)
    for _ in range(_ROUNDS):
        changed = unroll and unroll_loops(function)
        if not (changed or (not recipe.checks and promote_locals(function))):
            break
        simplify_flow(function)
        split_webs(function)
        _tidy(function)


def _optimise(function: Function, recipe: Recipe, source: Program) -> None:
    if recipe.checks and source.unoptimised:
        _win_back(function)
    else:
        _unroll_and_promote(function, recipe, source.unroll)
    hoist_invariants(function, keep_spans=recipe.machine is not None or not recipe.notes)
    combine_pairs(function)
    remove_dead_code(function)


def _add_exit_work(functions: list[Function]) -> None:
    forms = {i.opcode for function in functions for i in function.instructions()}
    work = sorted({form.definition.at_exit for form in forms} - {None})
    for block in [block for function in functions for block in function.blocks] if work else ():
        instructions, block.instructions = block.instructions, []
        for i in instructions:
            if i.opcode.op is Op.EXIT:
                block.instructions += [
                    Instruction(opcode(name), (), (), i.span, i.guard, i.negated) for name in work
                ]
            block.instructions.append(i)


def prepare(source: Program, recipe: Recipe) -> Flat:
    dropped = set() if recipe.checks else {Op.CHECK, Op.UNSET_LOCAL}
    program = copy_program(source, dropped | (set() if recipe.notes else {Op.NOTE}))
    for function in program.functions():
        expand_indirect_calls(function)
        if source.unoptimised:
            simplify_flow(function)  # it has a label at every statement
        if recipe.checks and source.starts_unset:
            mark_unset_registers(function, source.unoptimised)
        if recipe.checks and source.in_source_order and not source.unoptimised:
            mark_overwrites(function)
    inline_calls(program)
    for function in program.functions():
        expand_switches(function)
        simplify_flow(function)
        isolate_interface(function)
        split_webs(function)
        if program.fmad:
            fuse_multiplies(function)
        if recipe.optimise:
            _optimise(function, recipe, source)
        shorten_addresses(function)
        if recipe.machine:
            recipe.machine(function, function is program.kernel)
        clear_unset_registers(function)
        if recipe.optimise:
            coalesce_copies(function)
        simplify_flow(function)
    functions = program.functions()
    drop_first_marks(program.kernel)
    make_exits_explicit(program.kernel)
    _add_exit_work(functions)
    calls_poll = any(i.opcode.polls for function in functions[1:] for i in function.instructions())
    for function in functions:
        mark_spins(function, calls_poll)
    return lay_out(program)
