"""The `cmath` module, as kernel code.

The formulas are Kahan's ("Branch Cuts for Complex Elementary Functions"), and infinities and NaNs
follow Annex G of C99. Everything is computed in double precision.
"""

from __future__ import annotations

import cmath
from collections.abc import Callable
from math import (
    asinh,
    atan2,
    copysign,
    cos,
    cosh,
    exp,
    hypot,
    inf,
    isfinite,
    isinf,
    isnan,
    log,
    log1p,
    nan,
    pi,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
)
from typing import Any

from simwarp.frontend.python import types
from simwarp.frontend.python.casts import convert, numeric
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.intrinsic import Intrinsic, implement
from simwarp.frontend.python.values import Complex, Scalar, Tuple, Value

_HUGE = 1e150
"""Squares overflow not far above this."""
_LN2, _LN10 = log(2), log(10)


def _times_i(z: complex) -> complex:
    return complex(-z.imag, z.real)


def _over_i(z: complex) -> complex:
    return complex(z.imag, -z.real)


def _is_huge(z: complex) -> bool:
    """With a NaN in one part, only if the other is infinite."""
    return abs(z) > _HUGE


def _log_of_twice(z: complex) -> float:
    return log(hypot(z.real / 2, z.imag / 2)) + 2 * _LN2


def _sqrt(z: complex) -> complex:
    x, y = z.real, z.imag
    if isinf(y):
        return complex(inf, y)
    if isinf(x):
        return complex(x, copysign(y - y, y)) if x > 0 else complex(y - y, copysign(x, y))
    if x == 0 and y == 0:
        return complex(0.0, y)
    scale = 2.0**54 if abs(x) < 1e-300 and abs(y) < 1e-300 else 1.0
    a, b = abs(x) * scale * scale / 8, abs(y) * scale * scale / 8
    larger = 2 * sqrt(a + hypot(a, b)) / scale
    smaller = abs(y) / (2 * larger)
    return (
        complex(larger, copysign(smaller, y)) if x >= 0 else complex(smaller, copysign(larger, y))
    )


def _exp(z: complex) -> complex:
    x, y = z.real, z.imag
    if y == 0:
        return complex(exp(x), y)
    if isinf(x) and not isfinite(y):
        return complex(inf, nan) if x > 0 else 0j
    return complex(exp(x) * cos(y), exp(x) * sin(y))


def _log(z: complex, base: Any = None) -> complex:
    natural = complex(log(abs(z)), atan2(z.imag, z.real))
    if base is None:
        return natural
    return natural / complex(log(abs(base)), atan2(base.imag, base.real))


def _log10(z: complex) -> complex:
    natural = _log(z)
    return complex(natural.real / _LN10, natural.imag / _LN10)


def _cosh(z: complex) -> complex:
    x, y = z.real, z.imag
    if y == 0:
        return complex(cosh(x), 0.0 if isnan(x) else y * copysign(1.0, x))
    if not isfinite(y) and (x == 0 or isinf(x)):
        return complex(nan, 0.0) if x == 0 else complex(inf, nan)
    return complex(cos(y) * cosh(x), sin(y) * sinh(x))


def _sinh(z: complex) -> complex:
    x, y = z.real, z.imag
    if y == 0:
        return complex(sinh(x), y)
    if not isfinite(y) and (x == 0 or isinf(x)):
        return complex(abs(x), nan)
    return complex(cos(y) * sinh(x), sin(y) * cosh(x))


def _tanh(z: complex) -> complex:
    x, y = z.real, z.imag
    if y == 0:
        return complex(tanh(x), y)
    if isinf(x):
        return complex(copysign(1.0, x), copysign(0.0, sin(2 * y)) if isfinite(y) else 0.0)
    across, along, secant = tanh(x), tan(y), 1 / cosh(x)
    scale = 1 + (across * along) ** 2
    return complex(across * (1 + along * along) / scale, along / scale * secant * secant)


def _acos(z: complex) -> complex:
    x, y = z.real, z.imag
    if _is_huge(z):
        return complex(
            atan2(abs(y), x), inf if isnan(y) and isinf(x) else copysign(_log_of_twice(z), -y)
        )
    if x == 0 and isnan(y):
        return complex(pi / 2, y)
    below, above = _sqrt(complex(1 - x, -y)), _sqrt(complex(1 + x, y))
    height = asinh(above.real * below.imag - above.imag * below.real)
    return complex(2 * atan2(below.real, above.real), height)


def _acosh(z: complex) -> complex:
    x, y = z.real, z.imag
    if _is_huge(z):
        return complex(_log_of_twice(z), atan2(y, x))
    below, above = _sqrt(complex(x - 1, y)), _sqrt(complex(x + 1, y))
    width = asinh(below.real * above.real + below.imag * above.imag)
    return complex(width, 2 * atan2(below.imag, above.real))


def _asinh(z: complex) -> complex:
    x, y = z.real, z.imag
    if _is_huge(z):
        size = _log_of_twice(z)
        return complex(size if isnan(x) else copysign(size, x), atan2(y, abs(x)))
    if isnan(x) and y == 0:
        return z
    above, below = _sqrt(complex(1 + y, -x)), _sqrt(complex(1 - y, x))
    width = asinh(above.real * below.imag - below.real * above.imag)
    return complex(width, atan2(y, above.real * below.real - above.imag * below.imag))


def _atanh(z: complex) -> complex:
    x, y = abs(z.real), z.imag
    if _is_huge(z):
        width = 0.0 if isinf(x) or isinf(y) else x / abs(z) / abs(z)
        height = y if isnan(y) else copysign(pi / 2, y)
    elif x == 0 and isnan(y):
        return z
    else:
        width = log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4
        height = atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2
    return complex(width if isnan(x) else copysign(width, z.real), height)


def _rect(radius: complex, angle: complex) -> complex:
    r, phi = radius.real, angle.real
    if not isfinite(phi) and (r == 0 or isinf(r)):
        return 0j if r == 0 else complex(inf, nan)
    if phi == 0:
        return complex(r, 0.0 if isnan(r) else phi * copysign(1.0, r))
    return complex(r * cos(phi), r * sin(phi))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": _sqrt,
    "exp": _exp,
    "log": _log,
    "log10": _log10,
    "cosh": _cosh,
    "sinh": _sinh,
    "tanh": _tanh,
    "acos": _acos,
    "acosh": _acosh,
    "asinh": _asinh,
    "atanh": _atanh,
    "rect": _rect,
    "cos": lambda z: _cosh(_times_i(z)),
    "sin": lambda z: _over_i(_sinh(_times_i(z))),
    "tan": lambda z: _over_i(_tanh(_times_i(z))),
    "asin": lambda z: _over_i(_asinh(_times_i(z))),
    "atan": lambda z: _over_i(_atanh(_times_i(z))),
    "phase": lambda z: atan2(z.imag, z.real),
    "polar": lambda z: (abs(z), atan2(z.imag, z.real)),
    "isnan": lambda z: isnan(z.real) or isnan(z.imag),
    "isinf": lambda z: isinf(z.real) or isinf(z.imag),
    "isfinite": lambda z: isfinite(z.real) and isfinite(z.imag),
}


def _in_single(ctx: Context, result: Value) -> Value:
    if isinstance(result, Tuple):
        return Tuple(tuple(_in_single(ctx, item) for item in result.items))
    if isinstance(result, Scalar) and result.type is types.boolean:
        return result
    return convert(ctx, result, types.complex64 if isinstance(result, Complex) else types.float32)


def _register(name: str, code: Callable[..., Any]) -> None:
    def lower(ctx: Context, *args: Value) -> Value:
        numbers = [numeric(ctx, arg, f"an argument of cmath.{name}()") for arg in args]
        result = ctx.call(code, *(convert(ctx, number, types.complex128) for number in numbers))
        single = all(number.type.part is types.float32 for number in numbers)
        return _in_single(ctx, result) if single else result

    implement(getattr(cmath, name), Intrinsic(lower, f"cmath.{name}"))


for _name, _code in _FUNCTIONS.items():
    _register(_name, _code)
