"""Identities that let a pure instruction be replaced by something simpler."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, lru_cache

import numpy as np

from simwarp.ir import AddressOf, Imm, Opcode, Operand, Space, Unit
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.ops.handlers import evaluate

Expression = tuple[Opcode, tuple[Operand, ...]]
_COMMUTATIVE = (Op.ADD, Op.MUL_LO, Op.AND, Op.OR, Op.XOR)
_PLAIN = (
    *_COMMUTATIVE,
    Op.SUB,
    Op.SHL,
    Op.SHR,
    Op.MAD_LO,
    Op.DIV,
    Op.REM,
    Op.MUL_WIDE,
    Op.MAD_WIDE,
)
WIDENINGS = {opcode(f"cvt.{to}.{origin}") for to in ("s64", "u64") for origin in ("s32", "u32")}


@cache
def plain_integer(form: Opcode) -> Op | None:
    """ADD, SHL and the like, if it wraps at the width of its register."""
    if form.op not in _PLAIN:
        return None
    type = form.outputs[0]
    return form.op if type.bits == 1 or (type.is_integer and type.bits >= 32) else None


@lru_cache(maxsize=4096)
def fold(form: Opcode, inputs: tuple[int, ...]) -> tuple[Imm, ...] | None:
    """The results for constant inputs, from the instruction's own handler."""
    if form.unit in (Unit.NONE, Unit.TENSOR) or not inputs:  # these may depend on the lane
        return None
    results = evaluate(form, *(np.array([bits], np.uint64) for bits in inputs))
    folded = []
    for lanes, type in zip(results, form.outputs):
        value = signed(int(lanes[0]), type.bits) if type.is_signed else int(lanes[0])
        folded.append(Imm(value & ((1 << type.width) - 1)))
    return tuple(folded)


def signed(value: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


def _convert(
    form: Opcode, source: Operand, definitions: Mapping[Operand, Expression]
) -> Operand | None:
    to, origin = form.outputs[0], form.inputs[0]
    if not (to.is_integer and origin.is_integer and min(to.bits, origin.bits) >= 32):
        return None
    packed = isinstance(source, AddressOf) and source.variable.space in (Space.SHARED, Space.LOCAL)
    if to.bits == origin.bits or (
        packed and isinstance(source, AddressOf) and 0 <= source.offset < 1 << 20
    ):
        return source
    inner, inputs = definitions.get(source, (None, ()))
    if to.bits == 32 and inner in WIDENINGS:
        return inputs[0]
    return None


def simplify(
    form: Opcode, inputs: tuple[Operand, ...], definitions: Mapping[Operand, Expression]
) -> Operand | Expression:
    """An operand that has the same value, or an expression that is no worse."""
    op = plain_integer(form)
    if form.op is Op.SELECT and isinstance(inputs[2], Imm) and form.outputs[0].bits >= 32:
        return inputs[0 if inputs[2].bits else 1]
    if form.op is Op.CONVERT:
        return _convert(form, inputs[0], definitions) or (form, inputs)
    if len(inputs) != 2 or not op:
        return form, inputs
    a, b = inputs[::-1] if op in _COMMUTATIVE and isinstance(inputs[0], Imm) else inputs
    if not isinstance(b, Imm) or op is Op.MUL_WIDE:
        return form, inputs
    type = form.outputs[0]
    ones = (1 << type.bits) - 1
    value = b.bits & ones
    if (op, value) in ((Op.MUL_LO, 0), (Op.AND, 0), (Op.OR, ones)):
        return Imm(value)
    if value == {Op.MUL_LO: 1, Op.DIV: 1, Op.AND: ones, Op.REM: None}.get(op, 0):
        return a
    if op is Op.SUB:
        return simplify(opcode(f"add.{type}"), (a, Imm(-value & ones)), definitions)
    if op in (Op.DIV, Op.REM) and not type.is_signed and value.bit_count() == 1:
        if op is Op.REM:
            return opcode(f"and.b{type.bits}"), (a, Imm(value - 1))
        return opcode(f"shr.{type}"), (a, Imm(value.bit_length() - 1))
    if op is Op.OR and isinstance(a, AddressOf) and value < a.variable.align:
        return AddressOf(a.variable, a.offset | value)
    if op is Op.ADD:
        if isinstance(a, AddressOf):
            return AddressOf(a.variable, a.offset + signed(value, type.bits))
        inner, terms = definitions.get(a, (None, ()))
        if inner and plain_integer(inner) is Op.ADD and isinstance(terms[1], Imm):
            return simplify(form, (terms[0], Imm((terms[1].bits + value) & ones)), definitions)
    return form, (a, b)
