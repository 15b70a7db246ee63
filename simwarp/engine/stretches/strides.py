"""How an integer changes from one lane to the next.

A warp is cut into chunks, in each of which only `tid.x` changes. A value has a stride if, in every
chunk, it is its first lane's value plus so much for each further lane, modulo its width. What is
found here are guesses: generated code tests whatever does not follow by `certain_stride`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from simwarp.analysis.uses import Uses
from simwarp.diagnostics.findings import Index3
from simwarp.ir import Effect, Imm, Instruction, Opcode, Operand, Reg, Special, Type
from simwarp.ir.operations import Op

Stride = int | None
"""None if the lanes follow no such rule."""

_LEAST_CHUNK = 8
_LONGEST = 1 << 16
"""So that a chunk spans far less than a word."""
_UNKNOWN = _LONGEST + 1
_THREAD_INDICES = (Special.TID_X, Special.TID_Y, Special.TID_Z)
_PRODUCTS = (Op.MUL_LO, Op.MUL_WIDE, Op.MAD_LO, Op.MAD_WIDE)


def chunk_of(block: Index3, lanes: int) -> int:
    """The lanes of a chunk, or 0 if the block's rows are too short or odd to have any."""
    chunk = lanes if block[1:] == (1, 1) else math.gcd(block[0], lanes)
    return chunk if chunk >= _LEAST_CHUNK else 0


def _is_of_integers(form: Opcode) -> bool:
    types = (*form.outputs, *form.inputs)
    return all(type.bits == 1 or (type.is_integer and type.bits >= 32) for type in types)


def _literal(operand: Operand, type: Type) -> int | None:
    """As a product of this type takes it."""
    if not isinstance(operand, Imm):
        return None
    value = operand.bits % (1 << type.bits)
    is_negative = value >> type.bits - 1 and (type.is_signed or type.bits == 64)
    return value - (1 << type.bits) if is_negative else value


def _product(instruction: Instruction, a: int, b: int) -> Stride:
    if not (a or b):
        return 0
    factor = _literal(instruction.inputs[1 if a else 0], instruction.opcode.inputs[0])
    return None if factor is None else (a or b) * factor


def _linear(instruction: Instruction, strides: Sequence[int]) -> Stride:
    form, first = instruction.opcode, strides[0]
    if form.op in (Op.MOV, Op.CONVERT):
        return first
    if form.op in (Op.NEG, Op.NOT):
        return -first
    if form.op is Op.ADD:
        return first + strides[1]
    if form.op is Op.SUB:
        return first - strides[1]
    if form.op is Op.SHL and (count := _literal(instruction.inputs[1], form.inputs[1])) is not None:
        return first << count if count < 32 else None
    if form.op in _PRODUCTS and (product := _product(instruction, *strides[:2])) is not None:
        return product + sum(strides[2:])
    return None


def certain_stride(instruction: Instruction, strides: Sequence[Stride]) -> Stride:
    """Of its result, if the inputs have these, and none that it widens wraps within a chunk. A
    predicate is taken to be the same throughout a chunk."""
    form = instruction.opcode
    if form.effect is not Effect.PURE or form.op is Op.SHUFFLE_SOURCE or not _is_of_integers(form):
        return None
    if form.op is Op.SELECT and strides[0] and strides[0] == strides[1]:
        return strides[0]
    known = [stride for stride in strides if stride is not None]
    if len(known) < len(strides):
        return None
    stride = _linear(instruction, known) if any(known) else 0
    return stride if stride is not None and abs(stride) <= _LONGEST else None


def _likely_stride(instruction: Instruction, strides: Sequence[Stride], chunk: int) -> Stride:
    """An index is seldom cut short, or wrapped round, within a chunk."""
    form = instruction.opcode
    if form.effect is Effect.LOAD:
        return 0 if strides[0] == 0 else None
    if form.effect is not Effect.PURE or not _is_of_integers(form) or None in strides[:2]:
        return None
    if form.op in (Op.EXTREME, Op.SELECT, Op.ABS, Op.OR):
        return next(filter(None, strides[:2]), None)
    if len(strides) != 2 or (stride := strides[0]) is None or strides[1]:
        return None
    other, span = _literal(instruction.inputs[1], form.inputs[1]), abs(stride) * chunk
    if form.op is Op.AND:
        moving = span - abs(stride)
        return (
            stride if other is None or other & moving == moving else None if other & moving else 0
        )
    if form.op is Op.SHR and other is not None and other < 64:
        return stride >> other if stride % (1 << other) == 0 else None if span >> other > 1 else 0
    if form.op in (Op.DIV, Op.REM, Op.MUL_HI, Op.SHR) and (other is None or abs(other) >= span):
        return stride if form.op is Op.REM else 0
    return None


class Strides:
    """Of each operand of a program. Unless `hopeful`, only of those that `certain_stride` gives."""

    def __init__(self, code: Sequence[Instruction], chunk: int, hopeful: bool) -> None:
        self._chunk, self._hopeful = chunk, hopeful
        self._of: dict[Reg, Stride] = {reg: _UNKNOWN for i in code for reg in i.outputs}
        Uses(code).settle(self._of, self._of_results, self._merge)
        self._of = {reg: stride for reg, stride in self._of.items() if stride != _UNKNOWN}

    @staticmethod
    def _merge(old: Stride, new: Stride) -> Stride:
        return new if old == _UNKNOWN else old if new in (old, _UNKNOWN) else None

    def _of_results(self, instruction: Instruction) -> Stride:
        strides = [self[operand] for operand in instruction.inputs]
        if _UNKNOWN in strides:
            return _UNKNOWN
        stride = certain_stride(instruction, strides)
        if stride is None and self._hopeful and self._chunk and strides:
            return _likely_stride(instruction, strides, self._chunk)
        return stride

    def __getitem__(self, operand: Operand) -> Stride:
        if isinstance(operand, Reg):
            return self._of.get(operand)
        if operand in _THREAD_INDICES and not self._chunk:
            return None
        return int(operand in (Special.TID_X, Special.LANEID))
