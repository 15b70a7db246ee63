"""Identities that let a pure instruction be replaced by something simpler."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, lru_cache

import numpy as np

from simwarp.engine.handlers import evaluate
from simwarp.ir import AddressOf, Imm, Opcode, Operand, Space, Unit
from simwarp.ops import opcode

Expression = tuple[Opcode, tuple[Operand, ...]]
_COMMUTATIVE = ("add", "mul.lo", "and", "or", "xor")
_PLAIN = (*_COMMUTATIVE, "sub", "shl", "shr", "mad.lo", "div", "rem", "mul.wide", "mad.wide")
WIDENINGS = {"cvt.s64.s32": "s32", "cvt.u64.u32": "u32", "cvt.s64.u32": "u32", "cvt.u64.s32": "s32"}
"""By name, the type that each extends to 64 bits."""


@cache
def plain_integer(form: Opcode) -> str:
    """`add`, `shl` and the like, if it wraps at the width of its register. Otherwise nothing."""
    name = form.name.rpartition(".")[0]
    if name not in _PLAIN:
        return ""
    type = form.outputs[0]
    return name if type.bits == 1 or (type.is_integer and type.bits >= 32) else ""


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
    if len(form.inputs) != 1 or form.name.count(".") != 2:
        return None
    to, origin = form.outputs[0], form.inputs[0]
    if not (to.is_integer and origin.is_integer and min(to.bits, origin.bits) >= 32):
        return None
    packed = isinstance(source, AddressOf) and source.variable.space in (Space.SHARED, Space.LOCAL)
    if to.bits == origin.bits or (
        packed and isinstance(source, AddressOf) and 0 <= source.offset < 1 << 20
    ):
        return source
    inner, inputs = definitions.get(source, (None, ()))
    if to.bits == 32 and inner and inner.name in WIDENINGS:
        return inputs[0]
    return None


def simplify(
    form: Opcode, inputs: tuple[Operand, ...], definitions: Mapping[Operand, Expression]
) -> Operand | Expression:
    """An operand that has the same value, or an expression that is no worse."""
    name = plain_integer(form)
    if form.family == "selp" and isinstance(inputs[2], Imm) and form.outputs[0].bits >= 32:
        return inputs[0 if inputs[2].bits else 1]
    if form.family == "cvt":
        return _convert(form, inputs[0], definitions) or (form, inputs)
    if len(inputs) != 2 or not name:
        return form, inputs
    a, b = inputs[::-1] if name in _COMMUTATIVE and isinstance(inputs[0], Imm) else inputs
    if not isinstance(b, Imm) or name == "mul.wide":
        return form, inputs
    type = form.outputs[0]
    ones = (1 << type.bits) - 1
    value = b.bits & ones
    if (name, value) in (("mul.lo", 0), ("and", 0), ("or", ones)):
        return Imm(value)
    if value == {"mul.lo": 1, "div": 1, "and": ones, "rem": None}.get(name, 0):
        return a
    if name == "sub":
        return simplify(opcode(f"add.{type}"), (a, Imm(-value & ones)), definitions)
    if name in ("div", "rem") and not type.is_signed and value.bit_count() == 1:
        if name == "rem":
            return opcode(f"and.b{type.bits}"), (a, Imm(value - 1))
        return opcode(f"shr.{type}"), (a, Imm(value.bit_length() - 1))
    if name == "add":
        if isinstance(a, AddressOf):
            return AddressOf(a.variable, a.offset + signed(value, type.bits))
        inner, terms = definitions.get(a, (None, ()))
        if inner and plain_integer(inner) == "add" and isinstance(terms[1], Imm):
            return simplify(form, (terms[0], Imm((terms[1].bits + value) & ones)), definitions)
    return form, (a, b)
