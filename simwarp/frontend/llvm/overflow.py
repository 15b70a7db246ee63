"""The bit `FP16_OVFL` of the mode register, which Triton sets in a kernel that makes 8-bit floats.

With it, such a float or an f16 that overflows is the largest finite one. Infinities are kept.
"""

from __future__ import annotations

from functools import partial

from simwarp.frontend.llvm.lowering import Call, Lowering, Value, each_element, intrinsic
from simwarp.frontend.llvm.syntax import Global, Statement
from simwarp.frontend.llvm.types import Float
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Operand
from simwarp.ops.formats import FORMATS

_FP16_OVFL = 1 | 23 << 6
"""As `s_setreg` names it: the register, and the bit's place."""
_ROUNDING = ("fptrunc", "sitofp", "uitofp", "fadd", "fsub", "fmul")
_EXACT_CALLS = ("llvm.amdgcn.", "llvm.fabs", "llvm.copysign", "llvm.min", "llvm.max")
_ROUNDING_CALLS = ("llvm.fma.", "llvm.fmuladd.")


@intrinsic("llvm.amdgcn.", "s.setreg")
def set_register(lowering: Lowering, call: Call, field: Value, value: Value) -> None:
    is_at_start = lowering.unit.routine.is_kernel and len(lowering.unit.function.blocks) <= 2
    if (field.constant, value.constant) != (_FP16_OVFL, 1) or not is_at_start:
        raise Refusal("only setting FP16_OVFL, at the start of a kernel, is supported")
    lowering.saturates = True


def _clamped(lowering: Lowering, result: Value, *inputs: Value) -> Operand:
    def is_infinite(x: Value) -> Operand:
        assert isinstance(x.type, Float)
        format, bits = FORMATS[x.type.name], max(x.type.bits, 32)
        size = lowering.value(f"and.b{bits}", x.one, format.sign - 1)
        return lowering.value(f"setp.eq.b{bits}", size, format.infinity)

    overflows = is_infinite(result)
    for each in (x for x in inputs if isinstance(x.type, Float)):
        overflows = lowering.value(
            "and.pred", overflows, lowering.value("not.pred", is_infinite(each))
        )
    return lowering.choose(overflows, lowering.value("sub.u32", result.one, 1), result.one, 16)


def in_saturating_mode(lowering: Lowering, statement: Statement, result: Value) -> Value:
    callee = statement.operands[0].value if statement.opcode == "call" else None
    name = callee.name if isinstance(callee, Global) else ""
    if lowering.linker.routine(name) and name != "__triton_assert_fail":
        raise Refusal("a call of a function is not supported after FP16_OVFL is set")
    if not isinstance(type := result.type.scalar, Float) or type.name != "f16":
        return result
    if statement.opcode in _ROUNDING or name.startswith(_ROUNDING_CALLS):
        inputs = map(lowering.read, statement.operands[bool(name) :])
        return Value(result.type, each_element(partial(_clamped, lowering), result, *inputs))
    if statement.opcode == "fdiv" or (name and not name.startswith(_EXACT_CALLS)):
        raise Refusal(f"{name or 'division'} of f16 is not supported after FP16_OVFL is set")
    return result
