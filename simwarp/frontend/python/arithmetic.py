"""Kernel code for the operators that take more than a few instructions."""

from __future__ import annotations

import math
from typing import Any

from simwarp.frontend.python.context import Context
from simwarp.frontend.python.intrinsic import intrinsic
from simwarp.frontend.python.values import Scalar

MAX_SQUARED_EXPONENT = 1 << 16
"""Above this, Numba leaves a whole power to `pow`."""


@intrinsic
def _fused(ctx: Context, a: Scalar, b: Scalar, c: Scalar) -> Scalar:
    return ctx.compute(a.type, f"fma.rn.{a.type.ir}", a, b, c)


def _truncated_remainder(a: Any, b: Any) -> Any:
    """As NVIDIA's compiler has it. Unlike `fmod`, it is off where the quotient rounds up."""
    rest = _fused(-math.floor(abs(a) / abs(b)), abs(b), abs(a))
    return -rest if a < 0 else rest


def float_remainder(a: Any, b: Any) -> Any:
    """Has the sign of the divisor."""
    rest = _truncated_remainder(a, b)
    if rest == 0:
        return math.copysign(rest, b)
    return rest + b if (rest < 0) != (b < 0) else rest


def float_quotient(a: Any, b: Any) -> Any:
    """The floor of the exact quotient, which the rounded one may miss by one."""
    one = type(a)(1)
    if b == 0:
        return a / b
    rest = _truncated_remainder(a, b)
    quotient = (a - rest) / b
    if rest != 0 and (rest < 0) != (b < 0):
        quotient -= one
    if quotient == 0:
        return math.copysign(quotient, a / b)
    whole = math.floor(quotient)
    return whole + one if quotient - whole > 0.5 else whole


def _by_squaring(base: Any, count: Any) -> Any:
    result = type(base)(1)
    while count:
        if count & 1:
            result *= base
        count >>= 1
        base *= base
    return result


def integer_power(base: Any, exponent: Any) -> Any:
    kind = type(base)
    if exponent < 0:
        if base == 0:
            return kind(-(2**63))
        if base != 1 and base != -1:
            return kind(0)
    count = abs(exponent + type(exponent)(0))
    if count > MAX_SQUARED_EXPONENT:
        return kind(math.pow(float(base), float(exponent)))
    return _by_squaring(base, count)


def float_power(base: Any, exponent: Any) -> Any:
    kind = type(base)
    count = abs(exponent + type(exponent)(0))
    if count > MAX_SQUARED_EXPONENT:
        return kind(math.pow(base, float(exponent)))
    result = _by_squaring(base, count)
    return kind(1.0 / result) if exponent < 0 else result


def complex_product(a: Any, b: Any) -> Any:
    return complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def complex_quotient(a: Any, b: Any) -> Any:
    """Smith's method, which scales by the divisor's larger part so that nothing overflows."""
    if not b:
        raise ZeroDivisionError("complex division by zero")
    if abs(b.real) >= abs(b.imag):
        slope = b.imag / b.real
        scale = b.real + b.imag * slope
        return complex((a.real + a.imag * slope) / scale, (a.imag - a.real * slope) / scale)
    slope = b.real / b.imag
    scale = b.real * slope + b.imag
    return complex((a.real * slope + a.imag) / scale, (a.imag * slope - a.real) / scale)


def complex_power(a: Any, b: Any) -> Any:
    """In polar form even for a whole power, as on a GPU."""
    kind = type(a)
    if not b:
        return kind(1)
    if not a:
        return kind(0)
    radius, angle = abs(a), math.atan2(a.imag, a.real)
    length, turn = math.pow(radius, b.real), angle * b.real
    if b.imag != 0:
        length /= math.exp(angle * b.imag)
        turn += b.imag * math.log(radius)
    return complex(length * math.cos(turn), length * math.sin(turn))


def rounded_to_digits(x: Any, digits: Any) -> Any:
    """`round(x, digits)`. The scale is applied in two steps, since only 10**22 is exact."""
    if not math.isfinite(x):
        return x
    if digits < 0:
        scale = 10.0**-digits
        return type(x)(round(x / scale) * scale)
    first, second = (10.0 ** (digits - 22), 1e22) if digits > 22 else (10.0**digits, 1.0)
    scaled = x * first * second
    return x if math.isinf(scaled) else type(x)(round(scaled) / second / first)


def found_in(container: Any, item: Any) -> bool:
    for candidate in container:
        if candidate == item:
            return True
    return False


def summed(items: Any, total: Any) -> Any:
    for item in items:
        total += item
    return total
