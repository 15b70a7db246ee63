"""`wgmma` and `setmaxnreg`."""

from __future__ import annotations

from collections.abc import Sequence

from simwarp.frontend.ptx.lowering import Lowering, Source, expect_operands, lowers
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Name, Node, Statement
from simwarp.ir import Opcode
from simwarp.ir.types import S32, U32
from simwarp.ops import UnknownOpcode, codes, opcode
from simwarp.ops.warpgroup import types_of

_SHAPES = (
    "a shape is m64nNkK, where N is a multiple of 8 up to 256 (of 16 above 32, for integers), and "
    "K elements of A fill 32 bytes, or 64 if it is sparse"
)


@lowers("wgmma.wait_group")
def wait_group(lowering: Lowering, statement: Statement) -> None:
    (groups,) = expect_operands(statement, 1)
    if not isinstance(groups, int) or groups < 0:
        raise Refusal(f"{statement.spelling} takes a constant number of groups")
    lowering.generic(statement.spelling, [groups])
    lowering.generic("wgmma.resume", [])


def _constant(statement: Statement, what: str, operand: Node, choices: Sequence[int]) -> int:
    """Its place among the choices."""
    value = (operand + 2**31) % 2**32 - 2**31 if isinstance(operand, int) else None
    if value is None or value not in choices:
        raise Refusal(f"{what} of {statement.spelling} is {' or '.join(map(str, choices))}")
    return choices.index(value)


def _form(statement: Statement, in_registers: bool) -> Opcode:
    try:
        return opcode(statement.spelling + ".registers" * in_registers)
    except UnknownOpcode:
        raise Refusal(f"{statement.spelling} does not exist: {_SHAPES}") from None


def _condition(lowering: Lowering, operand: Node) -> Source:
    register = lowering.register(operand.text) if isinstance(operand, Name) else None
    if register is None or register.type.bits == 1:
        return operand
    return lowering.value("setp.ne.u32", lowering.read(operand, U32), 0)


@lowers("wgmma.mma_async")
def multiply(lowering: Lowering, statement: Statement) -> None:
    in_registers = len(lowering.spread(statement.operands[1:2])) > 1
    form = _form(statement, in_registers)
    types = types_of(form)
    scales = 0 if types.d == S32 else 2
    transposes = [codes.TRANSPOSES_A, codes.TRANSPOSES_B][in_registers:] * (types.a.bits == 16)
    count = 4 + 2 * types.sparse + scales + len(transposes)
    totals, a, b, *rest = expect_operands(statement, count)
    if len(lowering.spread([totals])) != len(form.outputs):
        raise Refusal(f"{statement.spelling} takes {len(form.outputs)} registers of totals")
    metadata, modifiers = rest.pop(0) if types.sparse else 0, 0
    if types.sparse:
        selectors = (0,) if types.a.bits == 8 else (0, 1)
        modifiers = codes.SECOND_PAIR * _constant(statement, "the selector", rest.pop(0), selectors)
    adds = _condition(lowering, rest.pop(0))
    for _ in range(scales):
        modifiers ^= codes.NEGATES * _constant(statement, "a scale", rest.pop(0), (1, -1))
    for bit in transposes:
        modifiers |= bit * _constant(statement, "a transpose", rest.pop(0), (0, 1))
    lowering.apply(form, [totals], [totals, b, adds, modifiers, metadata, a])


@lowers("setmaxnreg")
def set_register_count(lowering: Lowering, statement: Statement) -> None:
    """Changes no value."""
    (count,) = expect_operands(statement, 1)
    if sorted(statement.words[1:]) not in (["aligned", w, "sync", "u32"] for w in ("inc", "dec")):
        raise lowering.unsupported()
    if not isinstance(count, int) or count not in range(24, 257, 8):
        raise Refusal(f"{statement.spelling} takes a multiple of 8 from 24 to 256")
