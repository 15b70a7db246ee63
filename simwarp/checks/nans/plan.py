"""Tells the watcher what each instruction does to NaNs and infinities."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import attrs
import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from simwarp.checks.nans import state
from simwarp.diagnostics.source import Span
from simwarp.engine.state import MAX_LANES
from simwarp.ir import Imm, Instruction, Opcode, Type, Unit, Width
from simwarp.ir.effects import Atomic, Collective, CrossLane, Pure, Spread, WarpgroupProduct
from simwarp.ir.operations import Op
from simwarp.native.structs import address_of
from simwarp.ops import mfma
from simwarp.ops.matrix import layout_of, product_of
from simwarp.ops.matrix_layouts import LANES, fragment, quad_pair_places
from simwarp.ops.warpgroup import types_of

_FLOATS: dict[str, Any] = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "tf32": np.float32,
    "f64": np.float64,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "ue8m0": ml_dtypes.float8_e8m0fnu,
}
_FEWEST_COEFFICIENTS = 4
_GIVE_CONSTANTS = (Op.MOV, Op.SELECT, Op.OR, Op.XOR)
_SPECIALS = {
    Width.WORD: (0x7F80_0000, 0xFF80_0000, 0x7FFF_FFFF, 0xFFC0_0000),
    Width.DOUBLE: tuple(top << 48 for top in (0x7FF0, 0xFFF0, 0x7FF8, 0xFFF8)),
}


@attrs.frozen
class Elements:
    """What an operand holds in each lane."""

    dtype: np.dtype[Any]
    count: int = 1
    is_float: bool = False

    @staticmethod
    def of(type: Type, bits: int = 0) -> Elements:
        """`bits` of them, if more than the type has."""
        if known := _FLOATS.get(type.name.removesuffix("x2")):
            dtype = np.dtype(known)
            return Elements(dtype, (bits or type.bits) // (8 * dtype.itemsize), True)
        return Elements(np.dtype(f"{'i' if type.is_signed else 'u'}{max(1, type.size)}"))

    def format(self) -> tuple[int, ...]:
        """The fields of a `Format`."""
        bits, unsigned = 8 * self.dtype.itemsize, f"u{self.dtype.itemsize}"
        if not self.is_float:
            return bits, self.count, 0, 0, 0
        limits = ml_dtypes.finfo(self.dtype)
        greatest = int(np.array(limits.max, self.dtype).view(unsigned))
        has_infinity = np.isinf(np.array(greatest + 1, unsigned).view(self.dtype))
        magnitude = (1 << limits.nexp + limits.nmant) - 1
        return bits, self.count, magnitude, greatest, greatest + int(has_infinity)

    def number(self, bits: int) -> str:
        kept = bits & (1 << 8 * self.dtype.itemsize) - 1
        value = np.array(kept, f"u{self.dtype.itemsize}").view(self.dtype)[()]
        return str(np.float32(value) if self.is_float and self.dtype.itemsize < 4 else value)


@attrs.frozen(eq=False)
class Form:
    rule: int
    operands: Sequence[Elements] = ()
    terms: NDArray[np.int32] = attrs.Factory(lambda: np.zeros((0, 0), np.int32))
    formats: NDArray[np.int64] = attrs.Factory(
        lambda self: np.array([each.format() for each in self.operands], np.int64), takes_self=True
    )


def _numbered(place: int, lane: int, which: int) -> int:
    return (place * MAX_LANES + lane) * state.QUARTERS + which


def _table(outputs: int, terms: dict[int, list[int]]) -> NDArray[np.int32]:
    table = np.zeros((outputs * state.PLACE_TAGS, len(next(iter(terms.values())))), np.int32)
    table[list(terms)] = list(terms.values())
    return table


def _arithmetic(form: Opcode) -> Form:
    operands = [*map(Elements.of, (*form.outputs, *form.inputs))]
    first, is_own = len(form.outputs), isinstance(form.does, Pure)

    def terms(count: int, lane: int, which: int) -> list[int]:
        if not is_own:
            return [_numbered(first, other, 0) for other in range(MAX_LANES)]
        if count == 2 and operands[first].count == 1 and len(form.inputs) > 1:
            return [_numbered(first + 1 - which, lane, 0)]  # two floats are packed, high first
        places = range(first, len(operands))
        return [_numbered(p, lane, min(which, operands[p].count - 1)) for p in places]

    table = {
        _numbered(place, lane, which): terms(operands[place].count, lane, which)
        for place in range(first)
        for lane in range(MAX_LANES)
        for which in range(operands[place].count)
    }
    return Form(state.COMPUTES, operands, _table(first, table))


_Held = tuple[Type, int, Sequence[tuple[int, ...]]]
"""A matrix's type, its number of registers, and the block, row and column of each element."""


def _held_by_wave(product: mfma.Product, role: str) -> _Held:
    return product.element(role), product.registers(role), product.places(role)


def _held_by_warp(form: Opcode, role: str) -> _Held:
    product = product_of(form)
    type, registers = product.types[role], product.registers(role)
    if product.by_quad_pairs:
        return type, registers, quad_pair_places(role, layout_of(form, role), type.bits)
    places = fragment(product.shape, role, type.bits).places()
    return type, registers, [(0, *place) for place in places]


def _matrix_product(form: Opcode) -> Form:
    """The terms are a row of A, a column of B and an element of C."""
    wave = mfma.product_of(form)
    operands: list[Elements] = []
    held: dict[str, dict[tuple[int, ...], int]] = {}
    for role in "dabc":
        type, registers, places = _held_by_wave(wave, role) if wave else _held_by_warp(form, role)
        elements = Elements.of(type, max(32, type.bits))
        if not elements.is_float:
            return Form(state.CLEARS)
        slots = np.ndindex(64, mfma.LANES if wave else LANES, elements.count)
        held[role] = {
            place: _numbered(len(operands) + row, lane, which)
            for place, (row, lane, which) in zip(places, slots)
        }
        operands += [elements] * registers
    terms = range((wave or product_of(form)).shape.k)
    table = {
        number: [
            *(held["a"][block, row, k] for k in terms),
            *(held["b"][block, k, column] for k in terms),
            held["c"][block, row, column],
        ]
        for (block, row, column), number in held["d"].items()
    }
    return Form(state.COMPUTES, operands, _table(len(form.outputs), table))


@cache
def form_of(form: Opcode) -> Form:
    does = form.does
    if isinstance(does, Atomic):
        value = Elements.of(form.element)
        if not value.is_float:
            value = Elements(np.dtype(np.uint16), form.element.bits // 16)
        rule = state.COMPUTES if value.is_float else state.KEEPS
        return Form(rule, [value] * (len(form.outputs) + len(form.inputs)))
    if isinstance(does, WarpgroupProduct) and not (types := types_of(form)).d.is_integer:
        totals = [Elements.of(types.d, 32)] * len(form.outputs)
        return Form(state.MULTIPLIES, [*totals, Elements.of(types.a), Elements.of(types.b)])
    if not isinstance(does, Pure | CrossLane | Collective) or not (form.outputs and form.inputs):
        return Form(state.CLEARS)
    if form.unit is Unit.TENSOR:
        return _matrix_product(form)
    if does.spread is Spread.BITS:
        return Form(state.MOVES, [*map(Elements.of, form.outputs)])
    if Elements.of(form.outputs[0]).is_float:
        return _arithmetic(form)
    return Form(state.KEEPS if does.spread is Spread.UPWARD else state.CLEARS)


def _inlined_functions(code: Sequence[Instruction]) -> set[Span]:
    """PTX does not say where libdevice's functions were. Their polynomials show it: all of their
    code has the line and column of the call."""
    coefficients = defaultdict[Span, set[Imm]](set)
    for i in code:
        if i.opcode.op is Op.FMA and i.span.line:
            coefficients[i.span].update(x for x in i.inputs if isinstance(x, Imm))
    return {span for span, found in coefficients.items() if len(found) >= _FEWEST_COEFFICIENTS}


def _special_places(i: Instruction) -> int:
    if form_of(i.opcode).rule != state.COMPUTES and i.opcode.op not in _GIVE_CONSTANTS:
        return 0
    return sum(
        1 << place
        for place, (x, type) in enumerate(zip(i.inputs, i.opcode.inputs), len(i.outputs))
        if isinstance(x, Imm) and x.bits in _SPECIALS.get(type.width, ())
    )


def _comparison(code: Sequence[Instruction], pc: int) -> int:
    """Of floats, which decides a select; or -1."""
    for earlier in range(pc - 1, -1, -1) if code[pc].opcode.op is Op.SELECT else ():
        if code[pc].inputs[2] in code[earlier].outputs:
            form = code[earlier].opcode
            return earlier if form.op is Op.COMPARE and form.inputs[0].is_native_float else -1
    return -1


def steps_of(code: Sequence[Instruction]) -> NDArray[Any]:
    """A `Step` for each instruction. They point into the cache of `form_of`."""
    steps, functions = np.zeros(len(code), np.dtype(state.Step)), _inlined_functions(code)
    steps["decided_by"] = -1
    for pc, (step, instruction) in enumerate(zip(steps, code)):
        form = form_of(instruction.opcode)
        step["rule"], step["formats"] = form.rule, address_of(form.formats)
        step["terms"], step["term_count"] = address_of(form.terms), form.terms.shape[1]
        if functions and (special := _special_places(instruction)):
            # A compiler may move a function's last select into the caller's arithmetic.
            test = _comparison(code, pc)
            if code[pc if test < 0 else test].span in functions:
                step["special"], step["decided_by"] = special, test
                if test >= 0:
                    steps[test]["rule"] = state.COMPARES
    return steps
