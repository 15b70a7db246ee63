"""The bits that a literal has as a value of some type."""

from __future__ import annotations

from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Single
from simwarp.ir import Imm, Type
from simwarp.ir.types import B32, B64, F32, F64, PRED


def constant(literal: Single | int | float, type: Type) -> Imm:
    if isinstance(literal, int):
        return Imm.of(literal != 0 if type == PRED else literal, type)
    if isinstance(literal, Single):
        if type.bits == 32:
            return Imm(literal.bits)
        # ptxas takes it for an f64, but keeps its bits and not its value.
        raise Refusal(f"a 0f constant has 32 bits, and cannot stand for a .{type}")
    if type in (F32, B32, F64, B64):
        return Imm.of(literal, F32 if type.bits == 32 else F64)
    raise Refusal(f"a float constant cannot stand for a .{type}")
