"""A picture of what the vendor's assembler does to a kernel. No pass changes a kernel's values."""

from __future__ import annotations

from collections.abc import Callable

import attrs

from simwarp.engine.address_map import AddressMap
from simwarp.ir import Arg, Function, Instruction, Reg, Space, Special
from simwarp.ir.effects import MEMORY_EFFECTS
from simwarp.ir.flat import Flat
from simwarp.ir.marks import Entry, Marks
from simwarp.ir.usage import Usage
from simwarp.ops import opcode
from simwarp.targets import Target
from simwarp.timing.assembler.arrays import keep_arrays_in_registers
from simwarp.timing.assembler.dependences import is_promised
from simwarp.timing.assembler.fold import fold_instructions
from simwarp.timing.assembler.lds import LDS_RULE
from simwarp.timing.assembler.listing import match_length, stretches_of
from simwarp.timing.assembler.marks import mark
from simwarp.timing.assembler.predicate import predicate_short_branches
from simwarp.timing.assembler.reloads import fold_reloads
from simwarp.timing.assembler.schedule import schedule
from simwarp.timing.assembler.spills import spill, spilt_words
from simwarp.timing.assembler.stores import chain_stores
from simwarp.timing.assembler.unroll import unroll_constant_loops, unroll_counted_loops
from simwarp.timing.assembler.widen import PTXAS_RULE, widen_shared_accesses
from simwarp.timing.figures import figures_of

_SET_UP = 2
"""Instructions that every kernel starts with: the stack pointer and the memory descriptor."""


def _prologue(function: Function) -> int:
    """Indices and pointers have to be fetched into registers; other parameters are operands."""
    fetched = {
        operand
        for instruction in function.instructions()
        for operand in instruction.inputs
        if isinstance(operand, Special) or (isinstance(operand, Arg) and operand.size == 8)
    }
    return _SET_UP + len(fetched)


def _mark_indexing(function: Function) -> None:
    for instruction in function.instructions():
        form = instruction.opcode
        is_global = form.effect in MEMORY_EFFECTS and form.space in (Space.GLOBAL, Space.GENERIC)
        if is_global and isinstance(instruction.inputs[0], Reg):
            mark(instruction, indexed=True)


@attrs.frozen
class _Assembler:
    target: Target
    like_numba: bool
    usage: Usage | None
    changing: frozenset[int]

    def __call__(self, function: Function, is_kernel: bool) -> None:
        for instruction in function.instructions() if self.changing else ():
            if instruction.line in self.changing and is_promised(instruction):
                mark(instruction, may_change=True)
        listing = self.usage.listing if self.usage and is_kernel else ()
        costs = figures_of(self.target).costs
        if not self.like_numba:
            unroll_constant_loops(function, listing)
        predicate_short_branches(function, costs, listing)
        if self.like_numba:
            _mark_indexing(function)
        unroll_counted_loops(function, listing, compiled=not self.like_numba)
        fold_instructions(function)
        fold_reloads(function, listing)
        is_lds = "ds_read2" in self.target.features
        widen_shared_accesses(function, LDS_RULE if is_lds else PTXAS_RULE)
        in_arrays = keep_arrays_in_registers(function)
        given = self.usage.registers - in_arrays if self.usage else None
        stretches = stretches_of(function, listing) if listing else {}
        pressure = schedule(function, self.target, given, spilt_words(self.usage), stretches)
        prologue, first = _prologue(function), function.blocks[0]
        for block, stretch in stretches.items():
            match_length(block, stretch, costs, prologue * (block is first))
        chain_stores(function)
        if self.usage and is_kernel:
            spill(function, self.usage, stretches, pressure.excess)
        entry = Entry(in_arrays + pressure.registers, prologue)
        span = first.instructions[0].span if first.instructions else first.span
        first.instructions.insert(
            0, Instruction(opcode("assembled"), span=span, marks=Marks(entry=entry))
        )


def machine_pass(
    target: Target,
    like_numba: bool = False,
    usage: Usage | None = None,
    changing: frozenset[int] = frozenset(),
) -> Callable[[Function, bool], None]:
    """Equal for equal arguments. `like_numba`: for code that no compiler has seen before.
    `changing` is from `changing_lines`."""
    figures_of(target)
    return _Assembler(target, like_numba, usage, changing)


def changing_lines(flat: Flat, memory: Callable[[], AddressMap]) -> frozenset[int]:
    """`Instruction.line` of the read-only loads whose memory this launch may write. They have to
    stay in order, or timing would change what they read."""
    loads = [(pc, i.line) for pc, i in enumerate(flat.instructions) if is_promised(i)]
    if not loads:
        return frozenset()
    address_map = memory()
    written = {r for r in address_map.regions if r.written and r.space == Space.GLOBAL}
    is_unknown = address_map.provenance.possibly_written is None

    def may_change(pc: int) -> bool:
        roots = address_map.roots_of(pc)
        return not written.isdisjoint(roots) if roots else is_unknown or bool(written)

    return frozenset(line for pc, line in loads if may_change(pc))
