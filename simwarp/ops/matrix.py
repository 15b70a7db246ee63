"""Tensor-core products. Each takes all 32 lanes of a warp."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs

from simwarp.ir import Opcode, Type, Unit
from simwarp.ir.effects import Collective, Spread
from simwarp.ir.types import B32, F16, F32, F64, S32, integer
from simwarp.ops import matrix_sums as sums
from simwarp.ops import rounding as rounded
from simwarp.ops.formats import canonical, decode
from simwarp.ops.lanes import Lanes
from simwarp.ops.matrix_lanes import elements_of, rearranged, split
from simwarp.ops.matrix_layouts import (
    LANES,
    WMMA_SHAPES,
    Shape,
    element_type,
    fragment,
    quad_pair_places,
    register_type,
    wmma_registers,
)
from simwarp.ops.table import call_with, op

Element = Type | str


@attrs.frozen
class Product:
    """The operands of one form."""

    shape: Shape
    types: dict[str, Type]
    """Of the elements of `a`, `b`, `c` and `d`."""
    is_wmma: bool

    @property
    def by_quad_pairs(self) -> bool:
        return self.shape.k == 4 and self.types["a"] == F16

    def registers(self, role: str) -> int:
        type = self.types[role]
        if self.by_quad_pairs:
            return 2 if role in "ab" else type.bits // 4
        if self.is_wmma:
            return wmma_registers(self.shape, role, type)
        return fragment(self.shape, role, type.bits).registers

    def operands(self, registers: Sequence[Lanes]) -> list[Sequence[Lanes]]:
        a, b = self.registers("a"), self.registers("b")
        return [registers[:a], registers[a : a + b], registers[a + b :]]

    def matrices(self, registers: Sequence[Lanes], ks: Sequence[int] = ()) -> list[Lanes]:
        """A, B and C, column by column. `ks` reorders the terms of each sum."""
        m, n, k = self.shape
        ks = ks or range(k)
        extents = [(range(m), ks), (ks, range(n)), (range(m), range(n))]
        matrices = []
        for role, held, (rows, columns) in zip("abc", self.operands(registers), extents):
            layout = fragment(self.shape, role, self.types[role].bits)
            values = elements_of(held[: layout.registers], self.types[role])
            wanted = [(row, column) for column in columns for row in rows]
            matrices.append(rearranged(values, layout.places(), wanted))
        return matrices

    def result(self, d: Lanes) -> list[Lanes]:
        """The registers of a matrix given column by column."""
        held = [(row, column) for column in range(self.shape.n) for row in range(self.shape.m)]
        elements = rearranged(d, held, fragment(self.shape, "d", d.bits).places())
        return split(elements.regroup(register_type(d.type)), LANES)


def _product(
    name: str, shape: str, dtype: Type, ctype: Type, atype: Element = F16, btype: Element = F16
) -> Product:
    types = map(element_type, (atype, btype, ctype, dtype))
    return Product(Shape.parse(shape), dict(zip("abcd", types)), name == "wmma")


def _signature(
    name: str, shape: str, dtype: Type, ctype: Type, atype: Element = F16, btype: Element = F16
) -> str:
    product = _product(name, shape, dtype, ctype, atype, btype)
    d, a, b, c = (f"{register_type(product.types[r])}*{product.registers(r)}" for r in "dabc")
    return f"{d} <- {a} {b} {c} b64"


def multiply(
    *registers: Lanes,
    name: str,
    shape: str,
    alayout: str,
    blayout: str,
    dtype: Type,
    ctype: Type,
    atype: Element = F16,
    btype: Element = F16,
    rounding: str | None = None,
    satfinite: bool = False,
    logic: str | None = None,
) -> list[Lanes]:
    """D = A B + C, on fragments spread over the warp, with the rounding of an H100."""
    product = _product(name, shape, dtype, ctype, atype, btype)
    if product.by_quad_pairs:
        return _by_quad_pairs(product, registers, {"a": alayout, "b": blayout})
    if dtype == S32:
        return _integers(product, registers, satfinite, logic)
    if dtype == F64:
        return _doubles(product, registers, rounding)
    return (_bytes if product.types["a"].bits == 8 else _floats)(product, registers)


def _floats(product: Product, registers: Sequence[Lanes]) -> list[Lanes]:
    a, b, c = product.matrices(registers)
    # A tf32 `wmma` runs as two instructions, each with half of the terms.
    block = 4 if product.is_wmma and a.bits == 32 else product.shape.k
    c = sums.converted(c, F16 if c.type == product.types["d"] == F16 else F32)
    d = sums.aligned(product.shape, a, b, c, block)
    return product.result(sums.converted(d, product.types["d"]))


def _bytes(product: Product, registers: Sequence[Lanes]) -> list[Lanes]:
    """8-bit floats run as two f16 products, on the low and then the high half of each register,
    and C is added last."""
    shape = product.shape
    a, b, c = product.matrices(registers, sorted(range(shape.k), key=lambda k: k & 2))
    a, b = sums.converted(a, F16), sums.converted(b, F16)
    products = sums.aligned(shape, a, b, c.constant(0), shape.k // 2)
    return product.result(sums.converted(canonical(decode(products) + decode(c)), c.type))


def _doubles(product: Product, registers: Sequence[Lanes], rounding: str | None) -> list[Lanes]:
    def add(a: Lanes, b: Lanes, total: Lanes) -> Lanes:
        return canonical(rounded.fused(a, b, total, rounding), b, total, a)

    a, b, c = product.matrices(registers)
    return product.result(sums.in_order(product.shape, a, b, c, add))


def _integers(
    product: Product, registers: Sequence[Lanes], satfinite: bool, logic: str | None
) -> list[Lanes]:
    bits = product.types["a"].bits
    a_part, b_part = (integer(bits, product.types[role].is_signed) for role in "ab")

    def add(a: Lanes, b: Lanes, total: Lanes) -> Lanes:
        if logic:
            return total + (a & b if logic == "and" else a ^ b).intrinsic("ctpop").signed()
        for shift in range(0, 32, bits):
            total += (a >> shift).to(a_part).to(S32) * (b >> shift).to(b_part).to(S32)
        return total

    # Each register of A and B is taken as one element.
    shape = product.shape._replace(k=product.shape.k * bits // 32)
    words = Product(shape, product.types | {"a": B32, "b": B32}, product.is_wmma)
    a, b, c = words.matrices(registers)
    products = sums.in_order(shape, a, b, c.constant(0), add)
    return words.result(sums.add_integers(c, products, satfinite))


def _by_quad_pairs(
    product: Product, registers: Sequence[Lanes], layouts: dict[str, str]
) -> list[Lanes]:
    """Volta's shape, which later GPUs run as f32 arithmetic."""
    places = {r: quad_pair_places(r, layouts.get(r), t.bits) for r, t in product.types.items()}
    a, b, c = (
        decode(elements_of(held, product.types[role]))
        for role, held in zip("abc", product.operands(registers))
    )
    dtype, c = product.types["d"], rearranged(c, places["c"], places["d"])
    p0, p1, p2, p3 = (
        rearranged(a, places["a"], [(pair, row, k) for pair, row, _ in places["d"]])
        * rearranged(b, places["b"], [(pair, k, column) for pair, _, column in places["d"]])
        for k in range(product.shape.k)
    )
    d = canonical(c + (p0 + p1) + (p2 + p3) if dtype == F16 else p0 + 0.0 + p1 + p2 + p3 + c)
    return split(sums.converted(d, dtype).regroup(B32), LANES)


_MULTIPLIES = Collective(
    Spread.SOME_LANES, uniform=False, orders_memory=False, needs_whole_warp=True
)


def _define(
    name: str,
    shapes: str,
    factors: str,
    totals: str,
    before: str = "",
    after: str = "",
    valid: Callable[..., bool] | None = None,
    **slots: str,
) -> None:
    is_wmma = name == "wmma"
    start = "name.mma.sync.aligned" if is_wmma else "name.sync.aligned"
    middle = "alayout.blayout.shape" if is_wmma else "shape.alayout.blayout"
    types = "dtype.ctype" if is_wmma and factors == "f16" else "dtype.atype.btype.ctype"
    fields: dict[str, Any] = {"name": name, "shape": shapes, "alayout": "row", "blayout": "col"}
    fields |= {"dtype": totals, "ctype": totals, "atype": factors, "btype": factors, **slots}
    pattern = f"{start}.{middle}{before}.{types}{after}"
    op(pattern, _signature, unit=Unit.TENSOR, does=_MULTIPLIES, valid=valid, **fields)(multiply)


def _same_totals(dtype: Type, ctype: Type) -> bool:
    return dtype == ctype


def _never_narrows(dtype: Type, ctype: Type) -> bool:
    return dtype.bits >= ctype.bits


def _same_factors(atype: Element, btype: Element) -> bool:
    return atype == btype


_ANY_LAYOUT: dict[str, Any] = {"alayout": "row col", "blayout": "row col"}
_ROUNDED: dict[str, Any] = {"before": "[.rounding]", "rounding": rounded.ROUNDINGS}
_BITWISE: dict[str, Any] = {"after": ".logic.popc", "logic": "xor and"}
_SATURATED: dict[str, Any] = {"before": "[.satfinite]"}

_define("mma", "m8n8k4", "f16", "f16 f32", valid=_never_narrows, **_ANY_LAYOUT)
_define("mma", "m16n8k8 m16n8k16", "f16", "f16 f32", valid=_same_totals)
_define("mma", "m16n8k8 m16n8k16", "bf16", "f32")
_define("mma", "m16n8k4 m16n8k8", "tf32", "f32")
_define("mma", "m16n8k16 m16n8k32", "e4m3 e5m2", "f16 f32", valid=_same_totals)
_define("mma", "m8n8k4 m16n8k4 m16n8k8 m16n8k16", "f64", "f64", **_ROUNDED)
_define("mma", "m8n8k16 m16n8k16 m16n8k32", "s8 u8", "s32", **_SATURATED)
_define("mma", "m8n8k32 m16n8k32 m16n8k64", "s4 u4", "s32", **_SATURATED)
_define("mma", "m8n8k128 m16n8k128 m16n8k256", "b1", "s32", **_BITWISE)

_define("wmma", WMMA_SHAPES["f16"], "f16", "f16 f32", **_ANY_LAYOUT)
_define("wmma", WMMA_SHAPES["bf16"], "bf16", "f32", **_ANY_LAYOUT)
_define("wmma", WMMA_SHAPES["tf32"], "tf32", "f32", **_ANY_LAYOUT)
_define("wmma", WMMA_SHAPES["f64"], "f64", "f64", **_ROUNDED, **_ANY_LAYOUT)
_define("wmma", WMMA_SHAPES["s8"], "s8 u8", "s32", valid=_same_factors, **_SATURATED, **_ANY_LAYOUT)
_define("wmma", WMMA_SHAPES["s4"], "s4 u4", "s32", valid=_same_factors, **_SATURATED)
_define("wmma", WMMA_SHAPES["b1"], "b1", "s32", **_BITWISE)


def product_of(opcode: Opcode) -> Product:
    """Of a `Unit.TENSOR` instruction."""
    product: Product = call_with(_product, opcode.modifiers)
    return product


def layout_of(opcode: Opcode, role: str) -> str | None:
    """Of the matrix `a` or `b`, where the instruction says it."""
    return opcode.modifiers.get(f"{role}layout")


def multiply_adds(opcode: Opcode) -> tuple[int, Type]:
    """How many a `Unit.TENSOR` instruction does, and the type of their factors."""
    product = product_of(opcode)
    m, n, k = product.shape
    return m * n * k * (4 if product.by_quad_pairs else 1), product.types["a"]
