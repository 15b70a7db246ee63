"""Marks the registers that a function may read before it writes them."""

from __future__ import annotations

from simwarp.analysis.graph import Graph
from simwarp.analysis.uses import Uses
from simwarp.ir import Function, Instruction, Reg
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.ops.unset import Unset


def _copies(instruction: Instruction) -> tuple[Reg, ...]:
    return instruction.outputs if instruction.opcode.op is Op.MOV else ()


def mark_unset_registers(function: Function) -> None:
    """Before inlining, so that each call starts afresh."""
    entry = function.blocks[0]
    unset = Graph(function).live_in[entry].difference(function.parameters)
    uses, marks = Uses(function.instructions()), []
    for reg in sorted(unset, key=lambda reg: reg.serial):
        copies = (
            copy for n in sorted(uses.dependents([reg], _copies)) for copy in _copies(uses.code[n])
        )
        held = next(filter(None, (function.holds.get(r.name) for r in (reg, *copies))), None)
        what = Unset(
            f"`{held.name}`" if held else "a variable", may_be_padding=not (held and held.is_scalar)
        )
        marks.append(
            Instruction(opcode("unset"), (reg,), (), held.span if held else entry.span, detail=what)
        )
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
