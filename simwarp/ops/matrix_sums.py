"""How an H100's tensor cores add up products, bit for bit.

The work goes column by column of D, with a lane for each row. See docs/tensor-cores.md.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from simwarp.ir import Type
from simwarp.ir.types import F16, F32, F64, S32, S64, U32
from simwarp.ops import rounding as rounded
from simwarp.ops.formats import FORMATS, canonical, decode, encode, format_of
from simwarp.ops.lanes import I32, Lanes
from simwarp.ops.matrix_lanes import Stash, fold
from simwarp.ops.matrix_layouts import Shape

ALIGNED_BITS = 25
"""Bits that a term keeps below the largest exponent of its sum: two more than an f32."""
LEAST_EXPONENTS = {F32: -133, F16: -21}
"""By the type of the sum: its largest exponent is taken to be at least this."""
_EXPONENT_OF_ZERO = -1000


class Column:
    """One column of D."""

    def __init__(self, shape: Shape, number: Any, builder: Any) -> None:
        self.shape, self.number, self.builder = shape, number, builder
        self.first = builder.mul(number, I32(shape.k))

    def factor(self, b: Stash, k: Any) -> Lanes:
        return b.spread(self.builder.add(self.first, k), self.shape.m)


def by_columns(shape: Shape, c: Lanes, update: Callable[[Column, Lanes], Lanes]) -> Lanes:
    """All three matrices are given column by column."""
    totals, builder = Stash(c), c.builder

    def step(number: Any) -> Sequence[Lanes]:
        totals.set_row(number, update(Column(shape, number, builder), totals.row(number, shape.m)))
        return ()

    fold(builder, range(shape.n), step)
    return totals.everything()


def in_order(
    shape: Shape, a: Lanes, b: Lanes, c: Lanes, add: Callable[[Lanes, Lanes, Lanes], Lanes]
) -> Lanes:
    """`total = add(a, b, total)` for each k in turn."""
    left, right = Stash(a), Stash(b)

    def update(column: Column, start: Lanes) -> Lanes:
        def step(k: Any, total: Lanes) -> Sequence[Lanes]:
            return [add(left.row(k, shape.m), column.factor(right, k), total)]

        return fold(c.builder, range(shape.k), step, start)[0]

    return by_columns(shape, c, update)


def parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """A significand below 2, as an f32, and an exponent. Infinity and NaN stay as they are."""
    format = format_of(x.type)
    bits = x.unsigned().to(U32).signed()
    if x.type.name == "tf32":
        bits = bits >> (FORMATS["f32"].fraction_bits - format.fraction_bits)
    size = bits & (format.sign - 1)
    exponent = (size >> format.fraction_bits).maximum(1)
    whole = size - ((exponent - 1) << format.fraction_bits)
    significand = whole.to(F32) * 2.0**-format.fraction_bits
    special = (size == format.infinity).where(math.inf, math.nan, F32)
    significand = (size > format.largest).where(special, significand)
    return (
        ((bits & format.sign) != 0).where(-significand, significand),
        (size == 0).where(_EXPONENT_OF_ZERO, exponent - format.bias),
    )


def _power_of_two(exponent: Lanes, type: Type) -> Lanes:
    format = format_of(type)
    biased = (exponent + format.bias).to(S64 if type == F64 else S32)
    return (biased << format.fraction_bits).view(type)


def add_aligned(
    a: Callable[[Any], Sequence[Lanes]],
    b: Callable[[Any], Sequence[Lanes]],
    ks: range,
    total: Lanes,
    bits: int = ALIGNED_BITS,
) -> Lanes:
    """Adds exact products to a total, given the `parts` of the factors for each k. The terms are
    aligned to the largest exponent and cut towards zero; their exact sum is cut to f32, or rounded
    to the nearest f16."""

    def product(k: Any) -> tuple[Lanes, Lanes]:
        (left, left_exponent), (right, right_exponent) = a(k), b(k)
        return left * right, left_exponent + right_exponent

    def cut(value: Lanes, exponent: Lanes) -> Lanes:
        # A product is below 4, so two places under the last kept bit nothing is left of it.
        return (value * _power_of_two((exponent - unit).maximum(-2), F32)).to(S32)

    def add(k: Any, part: Lanes, special: Lanes) -> Sequence[Lanes]:
        value, exponent = product(k)
        return part + cut(value, exponent), special + value

    # `special` matters only if it ends as an infinity or a NaN.
    builder, (special, exponent) = total.builder, parts(total)
    least = exponent.maximum(LEAST_EXPONENTS[total.type])
    [largest] = fold(builder, ks, lambda k, top: [top.maximum(product(k)[1])], least)
    unit = largest - bits
    exact = cut(special, exponent).to(F64)
    products, special = fold(builder, ks, add, unit.constant(0), special)
    exact = (exact + products.to(F64)) * _power_of_two(unit, F64)
    if total.type == F32 and bits < FORMATS["f32"].fraction_bits:
        exact = (exact.signed() & -1 << FORMATS["f64"].fraction_bits - bits).view(F64)
    return _narrowed((abs(special) < math.inf).where(exact, special.to(F64)), total.type)


def aligned(shape: Shape, a: Lanes, b: Lanes, c: Lanes, block: int) -> Lanes:
    """`add_aligned`, for `block` terms at a time."""
    left, right = [*map(Stash, parts(a))], [*map(Stash, parts(b))]

    def update(column: Column, total: Lanes) -> Lanes:
        for first in range(0, shape.k, block):
            total = add_aligned(
                lambda k: [stash.row(k, shape.m) for stash in left],
                lambda k: [column.factor(stash, k) for stash in right],
                range(first, first + block),
                total,
            )
        return total

    return by_columns(shape, c, update)


def add_integers(total: Lanes, products: Lanes, saturates: bool) -> Lanes:
    if saturates:
        return (total.to(S64) + products.to(S64)).clamp(-(2**31), 2**31 - 1).to(S32)
    return total + products


def _narrowed(exact: Lanes, type: Type) -> Lanes:
    if type == F16:
        result = encode(exact, F16)
    else:
        overflows = abs(exact) >= 2.0**128
        result = canonical(overflows.where(exact.to(F32), rounded.round_to(exact, F32, "rz")))
    is_zero = (result.unsigned() & (format_of(type).sign - 1)) == 0
    return is_zero.where(0, result)


def converted(x: Lanes, type: Type) -> Lanes:
    """To f16 or f32, by the nearest."""
    if x.type == type:
        return x
    return canonical(decode(x)) if type == F32 else encode(decode(x), type)
