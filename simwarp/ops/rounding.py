"""Arithmetic in every rounding mode, on a host that only rounds to nearest.

Each operation takes the nearest result, finds exactly on which side of it the true one lies, and
steps to the neighbour if the mode asks for that. An *excess* has the sign of true minus nearest;
it is zero or NaN where the result is exact.
"""

import math
from collections.abc import Callable

from simwarp.ir import Type
from simwarp.ir.types import F32, F64, S64
from simwarp.ops.formats import FORMATS, NEAREST, encode, format_of, magnitude, with_sign
from simwarp.ops.lanes import Lanes

ROUNDINGS = "rn rz rm rp"
# Terms that lie more binades apart than this affect each other's rounding by their signs alone.
FAR_APART = 400


def step(nearest: Lanes, excess: Lanes, rounding: str | None) -> Lanes:
    """The directed result. `odd` keeps an inexact result odd, so that it can be rounded again."""
    bits, negative = nearest.unsigned(), nearest.sign_bit()
    above, below = excess > 0, excess < 0
    inward, outward = negative.where(above, below), negative.where(below, above)
    moves = {"rz": inward, "rp": above, "rm": below, "odd": ~bits.bit(0)}[rounding or ""]
    return (bits + (moves & outward).to(bits.type) - (moves & inward).to(bits.type)).view(
        nearest.type
    )


def _sum_error(a: Lanes, b: Lanes) -> Lanes:
    """a + b, less its nearest float (Dekker)."""
    a_leads = abs(a) > abs(b)
    return a_leads.where(b, a) - ((a + b) - a_leads.where(a, b))


def exponent_of(x: Lanes) -> Lanes:
    return ((x.signed() >> 52) & 0x7FF) - FORMATS["f64"].bias


def power_of_two(exponent: Lanes) -> Lanes:
    return ((exponent + FORMATS["f64"].bias).to(S64) << 52).view(F64)


def scale_down(x: Lanes, exponent: Lanes) -> Lanes:
    """x / 2**exponent, in steps that an f64 can hold."""
    for _ in range(3):
        part = exponent.clamp(-1000, 1000)
        x, exponent = x * power_of_two(-part), exponent - part
    return x


def _excess(a: Lanes, b: Lanes, c: Lanes, guess: Lanes) -> Lanes:
    """Has the sign of a * b + c - guess."""
    if a.type == F32:
        product, c, guess = a.to(F64) * b.to(F64), c.to(F64), guess.to(F64)
        return (product + c != guess).where(product + c - guess, _sum_error(product, c))
    # Boldo and Muller's error of a fused multiply-add, scaled clear of overflow and underflow.
    no_product, plain = (a == 0) | (b == 0), c - guess
    scale = (exponent_of(a) + exponent_of(b)).maximum(exponent_of(c) - FAR_APART)
    a, b = scale_down(a, exponent_of(a)), scale_down(b, exponent_of(b))
    c, guess = scale_down(c, scale.minimum(exponent_of(c) + FAR_APART)), scale_down(guess, scale)
    total, high = a.intrinsic("fma", b, c), a * b
    low = a.intrinsic("fma", b, -high)
    error = ((high + (c + low)) - total) + _sum_error(high, c + low) + _sum_error(c, low)
    return no_product.where(plain, (total != guess).where(total - guess, error))


def add(a: Lanes, b: Lanes, rounding: str | None) -> Lanes:
    if rounding in NEAREST:
        return a + b
    # Rounding down, an exact cancellation gives -0.
    return step(-(-a - b) if rounding == "rm" else a + b, _sum_error(a, b), rounding)


def multiply(a: Lanes, b: Lanes, rounding: str | None) -> Lanes:
    if rounding in NEAREST:
        return a * b
    return step(a * b, _excess(a, b, a.constant(0), a * b), rounding)


def fused(a: Lanes, b: Lanes, c: Lanes, rounding: str | None) -> Lanes:
    nearest = -(-a).intrinsic("fma", b, -c) if rounding == "rm" else a.intrinsic("fma", b, c)
    return nearest if rounding in NEAREST else step(nearest, _excess(a, b, c, nearest), rounding)


def divide(a: Lanes, b: Lanes, rounding: str | None) -> Lanes:
    nearest = a / b
    if rounding in NEAREST:
        return nearest
    remainder = _excess(-nearest, b, a, a.constant(0))
    ordinary = (b != 0) & (abs(b) < math.inf)
    return step(nearest, ordinary.where((b < 0).where(-remainder, remainder), 0), rounding)


def square_root(a: Lanes, rounding: str | None) -> Lanes:
    nearest = a.intrinsic("sqrt")
    if rounding in NEAREST:
        return nearest
    return step(nearest, _excess(-nearest, nearest, a, a.constant(0)), rounding)


def flush_tiny(result: Lanes, doubled: Callable[[], Lanes]) -> Lanes:
    """`.ftz` for a result, given the same operation at twice the scale.

    The hardware rounds as if exponents had no floor, so a result that would only reach the least
    normal number through the coarser rounding of subnormals is flushed too.
    """
    least = format_of(result.type).least_normal

    def judged() -> Lanes:
        tiny = (magnitude(result) < least) | (magnitude(doubled()) < 2 * least)
        return tiny.where(with_sign(result.constant(0), result), result)

    return (magnitude(result) - 1 < least).rarely(judged, result)


def round_to(x: Lanes, type: Type, rounding: str | None) -> Lanes:
    """An f32 or f64 as any other float type."""
    if not type.is_native_float:
        return encode(x, type, rounding)
    nearest = x if type == x.type else x.to(type)
    if rounding in NEAREST or type.bits >= x.bits:
        return nearest
    return step(nearest, x - nearest.to(x.type), rounding)
