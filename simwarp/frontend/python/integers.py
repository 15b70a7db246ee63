"""Arithmetic on 64-bit integers, done in 32 bits wherever their bounds allow.

Both operands have the type of the result, except for the count of a shift.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

from simwarp.frontend.python.casts import cast, logical, select, with_bounds
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.types import boolean, int64
from simwarp.frontend.python.values import FALSE, Fact, Scalar, constant, fits_word, width_of
from simwarp.ir import Width

Bounds = tuple[int, int]
OPPOSITE = {"lt": "ge", "ge": "lt", "gt": "le", "le": "gt", "eq": "ne", "ne": "eq"}


def _corners(function: Callable[[int, int], int], a: Scalar, b: Scalar) -> Bounds:
    results = [function(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    low, high = min(results), max(results)
    wraps = low < a.type.low or high > a.type.high
    return (a.type.low, a.type.high) if wraps else (low, high)


def _held(*values: Scalar) -> str:
    """The IR type that holds all these values exactly."""
    low, high = min(value.low for value in values), max(value.high for value in values)
    if low >= 0:
        return "u32" if high < 1 << 32 else "u64"
    return "s32" if fits_word(low, high) else "s64"


def _wrapping(ctx: Context, mnemonic: str, a: Scalar, b: Scalar, bounds: Bounds) -> Scalar:
    """An operation whose low bits depend on the operands' low bits alone."""
    return ctx.compute(a.type, f"{mnemonic}{width_of(a.type, *bounds):d}", a, b, bounds=bounds)


def _both_known(a: Scalar, b: Scalar) -> bool:
    return a.constant is not None and b.constant is not None


def add(ctx: Context, a: Scalar, b: Scalar) -> Scalar:
    if _both_known(a, b):
        return constant(a.low + b.low, a.type)
    if a.constant == 0 or b.constant == 0:
        return b if a.constant == 0 else a
    return _wrapping(ctx, "add.s", a, b, _corners(operator.add, a, b))


def subtract(ctx: Context, a: Scalar, b: Scalar) -> Scalar:
    if _both_known(a, b):
        return constant(a.low - b.low, a.type)
    return a if b.constant == 0 else _wrapping(ctx, "sub.s", a, b, _corners(operator.sub, a, b))


def multiply(ctx: Context, a: Scalar, b: Scalar) -> Scalar:
    if _both_known(a, b):
        return constant(a.low * b.low, a.type)
    if a.constant == 1 or b.constant == 1:
        return b if a.constant == 1 else a
    bounds = _corners(operator.mul, a, b)
    if a.width is b.width is Width.WORD and not fits_word(*bounds):
        return ctx.compute(a.type, "mul.wide.s32", a, b, bounds=bounds)
    return _wrapping(ctx, "mul.lo.s", a, b, bounds)


def bitwise(ctx: Context, mnemonic: str, a: Scalar, b: Scalar) -> Scalar:
    if _both_known(a, b):
        function = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}[mnemonic]
        return constant(function(a.low, b.low), a.type)
    ceiling = 1 << max(a.high, b.high, ~a.low, ~b.low, 0).bit_length()
    bounds = (0 if min(a.low, b.low) >= 0 else -ceiling), ceiling - 1
    if mnemonic == "and" and max(a.low, b.low) >= 0:
        bounds = 0, min(value.high for value in (a, b) if value.low >= 0)
    return _wrapping(ctx, f"{mnemonic}.b", a, b, bounds)


def shift_left(ctx: Context, a: Scalar, count: Scalar) -> Scalar:
    if count.low < 0 or count.high > 63:
        return ctx.compute(a.type, "shl.b64", a, count)
    if _both_known(a, count):
        return constant(a.low << count.low, a.type)
    return _wrapping(ctx, "shl.b", a, count, _corners(operator.lshift, a, count))


def shift_right(ctx: Context, a: Scalar, count: Scalar) -> Scalar:
    bounds = min(a.low, 0), max(a.high, 0)
    if count.low >= 0 and count.high <= 63:
        if _both_known(a, count):
            return constant(a.low >> count.low, a.type)
        bounds = _corners(operator.rshift, a, count)
    return ctx.compute(a.type, f"shr.{_held(a)}", a, count, bounds=bounds)


def _facts(relation: str, a: Scalar, b: Scalar) -> tuple[Fact, ...]:
    if relation in ("gt", "ge"):
        return _facts({"gt": "lt", "ge": "le"}[relation], b, a)
    if relation in ("lt", "le"):
        gap = relation == "lt"
        return (a, a.low, b.high - gap), (b, a.low + gap, b.high)
    return ((a, b.low, b.high), (b, a.low, a.high)) if relation == "eq" else ()


def compare(ctx: Context, relation: str, a: Scalar, b: Scalar) -> Scalar:
    """Of any two integers, unless one may be negative and the other may pass 2**63."""
    if _both_known(a, b):
        return constant(getattr(operator, relation)(a.low, b.low), boolean)
    result = ctx.compute(boolean, f"setp.{relation}.{_held(a, b)}", a, b)
    result.facts = _facts(OPPOSITE[relation], a, b), _facts(relation, a, b)
    return result


def is_negative(ctx: Context, a: Scalar) -> Scalar:
    return FALSE if a.low >= 0 else compare(ctx, "lt", a, constant(0, a.type))


def is_zero(ctx: Context, a: Scalar) -> Scalar:
    return compare(ctx, "eq", a, constant(0, a.type)) if a.low <= 0 <= a.high else FALSE


def extreme(ctx: Context, mnemonic: str, a: Scalar, b: Scalar) -> Scalar:
    """`min` or `max`."""
    pick = min if mnemonic == "min" else max
    if _both_known(a, b):
        return constant(pick(a.low, b.low), a.type)
    bounds = pick(a.low, b.low), pick(a.high, b.high)
    held = _held(a, b)
    if held == "u32" and a.type.bits == 64 and not fits_word(*bounds):
        held = "u64"
    return ctx.compute(a.type, f"{mnemonic}.{held}", a, b, bounds=bounds)


def floor_divide(ctx: Context, a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    """Python's quotient and remainder. As in Numba, 0 for a zero divisor or an overflow."""
    type, zero = a.type, constant(0, a.type)
    if _both_known(a, b):
        fails = b.low == 0 or a.low // b.low > type.high
        return (
            (zero, zero)
            if fails
            else (constant(a.low // b.low, type), constant(a.low % b.low, type))
        )
    if b.constant is not None and b.low > 0 and b.low.bit_count() == 1:
        quotient = shift_right(ctx, a, constant(b.low.bit_length() - 1))
        return quotient, bitwise(ctx, "and", a, constant(b.low - 1, type))

    magnitude = max(a.high, -a.low)
    if a.low >= 0 and b.low >= 0:
        held = _held(a, b)
        quotient = ctx.compute(type, f"div.{held}", a, b, bounds=(0, a.high // max(b.low, 1)))
        remainder = ctx.compute(
            type, f"rem.{held}", a, b, bounds=(0, min(a.high, max(b.high - 1, 0)))
        )
    else:
        bounds = max(-magnitude, type.low), min(magnitude, type.high)
        held = "s32" if fits_word(*bounds) and b.width is Width.WORD else "s64"
        reach = min(magnitude, max(b.high - 1, -b.low - 1, 0))
        quotient = ctx.compute(type, f"div.{held}", a, b, bounds=bounds)
        remainder = ctx.compute(type, f"rem.{held}", a, b, bounds=(-reach, reach))
        if b.low >= 0:
            rounded_up = is_negative(ctx, remainder)
        else:
            signs_differ = is_negative(ctx, bitwise(ctx, "xor", remainder, b))
            rounded_up = logical(ctx, "and", signs_differ, compare(ctx, "ne", remainder, zero))
        quotient = subtract(ctx, quotient, cast(ctx, rounded_up, type))
        remainder = add(ctx, remainder, select(ctx, rounded_up, b, zero))
        quotient = with_bounds(ctx, quotient, type, *bounds)
        remainder = with_bounds(ctx, remainder, type, min(b.low + 1, 0), max(b.high - 1, 0))

    fails_at = is_zero(ctx, b)
    if a.low == int64.low and b.low <= -1 <= b.high:
        least, minus_one = (
            compare(ctx, "eq", a, constant(a.low)),
            compare(ctx, "eq", b, constant(-1)),
        )
        fails_at = logical(ctx, "or", fails_at, logical(ctx, "and", least, minus_one))
    return select(ctx, fails_at, zero, quotient), select(ctx, fails_at, zero, remainder)
