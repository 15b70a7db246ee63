"""Writes the `Marks` that the passes leave for the table of steps."""

from __future__ import annotations

from typing import Any

import attrs

from simwarp.diagnostics.source import Span
from simwarp.ir import Imm, Instruction, Reg, Width
from simwarp.ir.marks import Marks
from simwarp.ops import opcode


def mark(instruction: Instruction, **marks: Any) -> None:
    instruction.marks = attrs.evolve(instruction.marks, **marks)


def delay(value: Reg, awaited: Reg, span: Span, spills: bool = False) -> list[Instruction]:
    """Free code that leaves a value as it is, but makes its users wait for another."""
    never, free = Reg(Width.PRED), Marks(folded=True, spills=spills)
    test, select = opcode(f"setp.lo.u{awaited.width.value}"), opcode(f"selp.b{value.width.value}")
    return [
        Instruction(test, (never,), (awaited, Imm(0)), span, marks=free),
        Instruction(select, (value,), (Imm(0), value, never), span, marks=free),
    ]
