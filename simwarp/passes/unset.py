"""Marks the registers that a function may read before it writes them."""

from __future__ import annotations

from simwarp.analysis.graph import Graph
from simwarp.analysis.uses import Uses
from simwarp.diagnostics.findings import Kind
from simwarp.ir import Failure, Function, Imm, Instruction, Reg, Width
from simwarp.ir.code import Held
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.ops.unset import Unset


def _copies(instruction: Instruction) -> tuple[Reg, ...]:
    return instruction.outputs if instruction.opcode.op is Op.MOV else ()


def _held_in(reg: Reg, function: Function, uses: Uses) -> Held | None:
    copies = (
        copy for n in sorted(uses.dependents([reg], _copies)) for copy in _copies(uses.code[n])
    )
    return next(filter(None, (function.holds.get(each.name) for each in (reg, *copies))), None)


def _restore_use(function: Function, folded: Held) -> None:
    """Puts a test of an unset value before the last instruction of the line."""
    line = folded.span.file, folded.span.line
    for block in reversed(function.blocks):
        for place, last in reversed(list(enumerate(block.instructions))):
            if (last.span.file, last.span.line) == line:
                value, test, span = Reg(Width.WORD), Reg(Width.PRED), last.span
                failure = Failure(Kind.UNINITIALIZED, f"`{folded.name}` has no value")
                block.instructions[place:place] = [
                    Instruction(
                        opcode("unset"), (value,), (), span, detail=Unset(f"`{folded.name}`")
                    ),
                    Instruction(opcode("setp.eq.b32"), (test,), (value, Imm(0)), span),
                    Instruction(opcode("check"), (), (), span, test, detail=failure),
                ]
                return


def mark_unset_registers(function: Function, unoptimised: bool) -> None:
    """Before inlining, so that each call starts afresh. Only an optimiser keeps padding in one."""
    entry = function.blocks[0]
    unset = Graph(function).live_in[entry].difference(function.parameters)
    uses, marks, names = Uses(function.instructions()), [], set[str | None]()
    for reg in sorted(unset, key=lambda reg: reg.serial):
        held = _held_in(reg, function, uses)
        names.add(held.name if held else None)
        is_scalar = held.is_scalar if held else unoptimised
        what = Unset(f"`{held.name}`" if held else "a variable", may_be_padding=not is_scalar)
        span = held.span if held else entry.span
        marks.append(Instruction(opcode("unset"), (reg,), (), span, detail=what))
    for folded in function.computed_unset:
        if names.isdisjoint((folded.name, None)):  # or else a register may tell what happens
            _restore_use(function, folded)
    entry.instructions[:0] = marks


def drop_first_marks(kernel: Function) -> None:
    """Local memory starts unset anyway."""
    entry = kernel.blocks[0]
    touched, kept = False, []
    for instruction in entry.instructions:
        touched |= bool(instruction.opcode.does.addresses) or instruction.opcode.op is Op.CALL
        if touched or instruction.opcode.op is not Op.UNSET_LOCAL:
            kept.append(instruction)
    entry.instructions = kept
