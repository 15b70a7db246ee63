"""The matrix instructions of AMD's CDNA3. Each takes all 64 lanes of a wave."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import attrs

from simwarp.ir import TYPES, Opcode, Type, Unit
from simwarp.ir.effects import Collective, Spread
from simwarp.ir.types import F32, F64, S32, U32, integer
from simwarp.ops import matrix_sums as sums
from simwarp.ops import rounding as rounded
from simwarp.ops.formats import canonical, decode
from simwarp.ops.lanes import Lanes
from simwarp.ops.matrix_lanes import elements_of, joined, rearranged, split
from simwarp.ops.matrix_layouts import Shape
from simwarp.ops.table import call_with, op

LANES = 64
MOST_RESULTS = 16
"""Registers that one form writes. An instruction that writes twice as many is two forms."""
_SIXTEEN_BITS = {"32x32x4": (2, 16), "16x16x4": (4, 8), "4x4x4": (16, 2)}
_EIGHT_BITS = {"32x32x16": (1, 8), "16x16x32": (1, 4)}
SHAPES = {
    "f32": {"32x32x1": (2, 16), "16x16x1": (4, 8), "4x4x1": (16, 2)}
    | {"32x32x2": (1, 16), "16x16x4": (1, 8)},
    "xf32": {"32x32x4": (1, 8), "16x16x8": (1, 4)},
    "f64": {"16x16x4": (1, 8), "4x4x4": (4, 4)},
    **dict.fromkeys(("f16", "bf16"), _SIXTEEN_BITS | {"32x32x8": (1, 8), "16x16x16": (1, 4)}),
    "i8": _SIXTEEN_BITS | _EIGHT_BITS,
    **dict.fromkeys(("fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8"), _EIGHT_BITS),
}
"""By the factors and the shape: the number of blocks, which are separate products, and the passes
of four cycles that the instruction takes."""
_FRACTION_AND_BIAS = {"fp8": (3, 8), "bf8": (2, 16)}
_ELEMENTS = {"xf32": F32, "i8": TYPES["s8"]} | {name: Type(name, 8) for name in _FRACTION_AND_BIAS}
Place = tuple[int, int, int]
"""A block, a row and a column."""


@attrs.frozen
class Product:
    shape: Shape
    factors: str
    all_blocks: int
    blocks: range
    """Those that this form computes."""
    passes: int

    def element(self, role: str) -> Type:
        """Of `a`, `b`, `c` or `d`."""
        if role in "cd":
            return {"f64": F64, "i8": S32}.get(self.factors, F32)
        name = self.factors.split("_")[-(role == "b")]
        return _ELEMENTS.get(name) or TYPES[name]

    def register(self, role: str) -> Type:
        element = self.element(role)
        return element if element.bits >= 32 else TYPES["b32"]

    def registers(self, role: str) -> int:
        return len(self.places(role)) * self.element(role).bits // self.register(role).bits // LANES

    def places(self, role: str) -> list[Place]:
        """By register, then lane, then from the low bits."""
        return _places(self, role)


@cache
def _places(product: Product, role: str) -> list[Place]:
    (m, _, k), blocks = product.shape, product.all_blocks
    held: dict[tuple[int, int, int], Place] = {}
    if role in "ab":  # a lane has a run of the terms of one row of A, or of one column of B
        run = k * m * blocks // LANES
        packed = product.register(role).bits // product.element(role).bits
        for lane, item in ((lane, item) for lane in range(LANES) for item in range(run)):
            block, line, term = lane // m % blocks, lane % m, lane // (m * blocks) * run + item
            place = (block, line, term) if role == "a" else (block, term, line)
            held[item // packed, lane, item % packed] = place
    else:  # a lane has runs of the rows of one column
        run = 1 if product.factors == "f64" else 4
        abreast = blocks if m == 4 else 1
        groups, per_block = LANES // (m * abreast), m * m * abreast // LANES
        for block in product.blocks:
            for row, column in ((row, column) for row in range(m) for column in range(m)):
                register = block // abreast * per_block + row // (run * groups) * run + row % run
                lane = (row // run % groups * abreast + block % abreast) * m + column
                held[register, lane, 0] = block, row, column
    return [held[key] for key in sorted(held)]


def _product(shape: str, factors: Type | str, half: str | None) -> Product:
    blocks, passes = SHAPES[str(factors)][shape]
    own = range(blocks) if half is None else range(2)[half == "hi" :][:1]
    extents = Shape(*map(int, shape.split("x")))
    return Product(extents, str(factors), blocks, own, passes * len(own) // blocks)


def comes_in_halves(shape: str, factors: Type | str) -> bool:
    return shape.startswith("32x32") and SHAPES[str(factors)][shape][0] == 2


def _is_valid(shape: str, factors: Type | str, half: str | None) -> bool:
    return shape in SHAPES[str(factors)] and comes_in_halves(shape, factors) == (half is not None)


def _signature(shape: str, factors: Type | str, half: str | None) -> str:
    product = _product(shape, factors, half)
    d, a, b, c = (f"{product.register(role)}*{product.registers(role)}" for role in "dabc")
    return f"{d} <- {a} {b} {c} b64"


def _value(x: Lanes, factors: str) -> Lanes:
    """In the type in which the terms are added."""
    if factors in ("f32", "f64"):
        return x
    if factors == "i8":
        return x.to(S32)
    if x.type.name not in _FRACTION_AND_BIAS:
        return decode(x).to(F64)
    fraction, bias = _FRACTION_AND_BIAS[x.type.name]
    bits = x.view(integer(8)).to(U32)
    scaled = ((bits & 0x80) << 24 | (bits & 0x7F) << 23 - fraction).view(F32).to(F64)
    return (bits == 0x80).where(float("nan"), scaled * 2.0 ** (127 - bias))


def _add(a: Lanes, b: Lanes, total: Lanes) -> Lanes:
    return total + a * b if total.type == S32 else rounded.fused(a, b, total, "rn")


@op(
    "v_mfma.shape.factors[.half]",
    _signature,
    shape=" ".join(dict.fromkeys(shape for shapes in SHAPES.values() for shape in shapes)),
    factors=" ".join(SHAPES),
    half="lo hi",
    valid=_is_valid,
    unit=Unit.TENSOR,
    does=Collective(Spread.SOME_LANES, uniform=False, orders_memory=False, needs_whole_warp=True),
)
def multiply(*registers: Lanes, shape: str, factors: Type | str, half: str | None) -> list[Lanes]:
    """D = A B + C for each block, on matrices spread over a wave. `.lo` and `.hi` are the two
    blocks of a 32 by 32 instruction. f32 and f64 terms are added in order, each by a fused
    multiply-add. Narrower floats are added as f64, and rounded once; xf32 keeps 10 fraction bits.
    """
    product = _product(shape, factors, half)
    (m, n, k), rest = product.shape, iter(registers)
    held: dict[str, Sequence[Lanes]] = {
        role: [next(rest) for _ in range(product.registers(role))] for role in "abc"
    }
    if product.factors == "xf32":
        held |= {role: [(x.unsigned() & -(1 << 13)).view(F32) for x in held[role]] for role in "ab"}

    def by_columns(block: int, rows: int, columns: int) -> list[Place]:
        return [(block, row, column) for column in range(columns) for row in range(rows)]

    def matrix(role: str, block: int, rows: int, columns: int) -> Lanes:
        values = elements_of(held[role], product.element(role))
        values = rearranged(values, product.places(role), by_columns(block, rows, columns))
        return _value(values, product.factors)

    totals = [
        sums.in_order(
            product.shape, matrix("a", b, m, k), matrix("b", b, k, n), matrix("c", b, m, n), _add
        )
        for b in product.blocks
    ]
    order = [place for block in product.blocks for place in by_columns(block, m, n)]
    parts = split(rearranged(joined(totals), order, product.places("d")), LANES)
    result = product.element("d")
    return parts if result == S32 else [canonical(part.to(result)) for part in parts]


def product_of(form: Opcode) -> Product | None:
    """None for another vendor's instruction."""
    is_mfma = form.definition.body is multiply
    product: Product | None = call_with(_product, form.modifiers) if is_mfma else None
    return product
