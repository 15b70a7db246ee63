"""The `math` module, and NumPy's functions of numbers."""

from __future__ import annotations

import cmath
import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import array_code, operators, types
from simwarp.frontend.python.casts import cast, integer, logical, negation, scalar, select, truth
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.intrinsic import Intrinsic, implement, implements
from simwarp.frontend.python.promotion import Cases, alike, resolve
from simwarp.frontend.python.types import Number, float32, float64, int32
from simwarp.frontend.python.values import Array, Complex, Scalar, Tuple, Value, constant

_LIBM = (
    "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 "
    "log10 log1p logb cbrt erf erfc tgamma lgamma round pow atan2 hypot fmod remainder fdim "
    "nextafter"
)
SPELLINGS = {name: f"libm.{name}.{{0}}" for name in _LIBM.split()} | {
    "sqrt": "sqrt.rn.{0}",
    "fabs": "abs.{0}",
    "floor": "cvt.rmi.{0}.{0}",
    "ceil": "cvt.rpi.{0}.{0}",
    "trunc": "cvt.rzi.{0}.{0}",
    "rint": "cvt.rni.{0}.{0}",
    "fmin": "min.{0}",
    "fmax": "max.{0}",
    "fma": "fma.rn.{0}",
    "copysign": "copysign.{0}",
}
"""The instruction for each of C's functions, given the type."""
ROUNDINGS = {"rn": "rn", "rz": "rz", "ru": "rp", "rd": "rm"}
"""PTX's word for each suffix of CUDA's functions."""
_BINARY = (
    "pow",
    "atan2",
    "hypot",
    "fmod",
    "remainder",
    "fdim",
    "nextafter",
    "fmin",
    "fmax",
    "copysign",
)
_IN_HALF = (
    "sin",
    "cos",
    "tanh",
    "exp",
    "exp2",
    "log",
    "log2",
    "log10",
    "sqrt",
    "fabs",
    "floor",
    "ceil",
    "trunc",
)
_INTEGER_FIRST = (types.int64, types.uint64, float32, float64)


def arity(name: str) -> int:
    return 3 if name == "fma" else 2 if name in _BINARY else 1


def c_function(ctx: Context, name: str, type: Number, *args: Value) -> Scalar:
    """One of C's functions, in this type. In 16 bits it is computed in 32 and rounded."""
    if len(args) != arity(name):
        raise CompileError(f"{name}() takes {arity(name)} arguments in a kernel, not {len(args)}")
    operands = [cast(ctx, arg, type) for arg in args]
    if type in types.HALVES:
        return cast(ctx, c_function(ctx, name, float32, *operands), type)
    ordered = operands[::-1] if name == "copysign" else operands
    return ctx.compute(type, SPELLINGS[name].format(type.ir), *ordered)


def real_type(ctx: Context, args: tuple[Value, ...], cases: Cases | None = None) -> Number:
    """float32 or float64, whichever Numba picks for these arguments."""
    given = tuple(scalar(ctx, arg, "an argument of this function").type for arg in args)
    cases = cases or alike(types.REALS, len(args))
    place = resolve(cases, given)
    if place is None:
        raise CompileError(f"this function takes real numbers, not {', '.join(map(str, given))}")
    return float32 if cases[place][0] is float32 else float64


def _math_function(name: str, ctx: Context, *args: Value) -> Scalar:
    if name in _IN_HALF and len(args) == 1 and args[0].type_name in ("float16", "bfloat16"):
        return c_function(ctx, name, types.NUMBERS[args[0].type_name], *args)
    takes_integers = arity(name) == 1 or name in ("atan2", "hypot")
    cases = alike(_INTEGER_FIRST, len(args)) if takes_integers else None
    return c_function(ctx, name, real_type(ctx, args, cases), *args)


def _register_c_function(name: str, function: Any) -> None:
    implement(function, Intrinsic(lambda ctx, *args: _math_function(name, ctx, *args), name))


for _name in SPELLINGS:
    if _function := getattr(math, {"tgamma": "gamma"}.get(_name, _name), None):
        _register_c_function(_name, _function)


def _real(ctx: Context, x: Value) -> Scalar:
    return cast(ctx, x, real_type(ctx, (x,), alike(_INTEGER_FIRST, 1)))


@implements(math.pow)
def _pow(ctx: Context, x: Value, y: Value) -> Value:
    cases = (*alike(types.REALS), (float32, int32), (float64, int32))
    given = scalar(ctx, x).type, scalar(ctx, y).type
    base, exponent = cases[resolve(cases, given) or 0]
    if exponent is int32:
        return operators.power(ctx, cast(ctx, x, base), cast(ctx, y, int32))
    return c_function(ctx, "pow", base, x, y)


@implements(math.isnan)
def is_nan(ctx: Context, x: Value) -> Scalar:
    value = _real(ctx, x)
    return operators.compare(ctx, "ne", value, value)


def _magnitude_against_infinity(relation: str, ctx: Context, x: Value) -> Scalar:
    value = _real(ctx, x)
    magnitude = c_function(ctx, "fabs", value.type, value)
    return operators.compare(ctx, relation, magnitude, constant(math.inf, value.type))


@implements(math.isinf)
def is_infinite(ctx: Context, x: Value) -> Scalar:
    return _magnitude_against_infinity("eq", ctx, x)


@implements(math.isfinite)
def is_finite(ctx: Context, x: Value) -> Scalar:
    return _magnitude_against_infinity("lt", ctx, x)


@implements(math.degrees)
def _degrees(ctx: Context, x: Value) -> Value:
    value = _real(ctx, x)
    return operators.binary(ctx, "mul", value, constant(180 / math.pi, value.type))


@implements(math.radians)
def _radians(ctx: Context, x: Value) -> Value:
    value = _real(ctx, x)
    return operators.binary(ctx, "mul", value, constant(math.pi / 180, value.type))


@implements(math.frexp)
def frexp(ctx: Context, x: Value) -> Value:
    value = _real(ctx, x)
    fraction, exponent = ctx.emit(f"libm.frexp.{value.type.ir}", value)
    return Tuple((Scalar(value.type, fraction), Scalar(int32, exponent)))


@implements(math.ldexp)
def ldexp(ctx: Context, x: Value, i: Value) -> Value:
    value, exponent = _real(ctx, x), cast(ctx, integer(ctx, i, "the exponent"), int32)
    return ctx.compute(value.type, f"libm.ldexp.{value.type.ir}", value, exponent)


@implements(math.modf)
def modf(ctx: Context, x: Value) -> Value:
    value = _real(ctx, x)
    type, whole = value.type, c_function(ctx, "trunc", value.type, value)
    difference = ctx.compute(type, f"sub.rn.{type.ir}", value, whole)
    fraction = select(ctx, is_infinite(ctx, value), constant(0, type), difference)
    return Tuple((c_function(ctx, "copysign", type, fraction, value), whole))


def _numpy_typed(ctx: Context, ufunc: np.ufunc, lower: Callable[..., Any], *args: Value) -> Value:
    """NumPy's choice of types, around an implementation."""
    if any(isinstance(arg, Array) for arg in args):
        raise CompileError(
            f"np.{ufunc.__name__}() of an array needs an output array: a kernel cannot allocate one"
        )
    numbers = [arg if isinstance(arg, Complex) else scalar(ctx, arg) for arg in args]
    floats = [x.type for x in numbers if x.type in types.REALS]
    # Unlike NumPy, Numba lets an integer of any width take the type of a float beside it.
    given = [floats[0] if floats and x.type.is_integer else x.type for x in numbers]
    try:
        chosen = ufunc.resolve_dtypes((*(type.dtype for type in given), None))
    except TypeError:
        names = ", ".join(x.type_name for x in numbers)
        raise CompileError(f"np.{ufunc.__name__}() is not supported for {names}") from None
    *inputs, output = (types.NUMBERS[dtype.name] for dtype in chosen)
    return ctx.call(output, lower(ctx, *(ctx.call(type, x) for type, x in zip(inputs, numbers))))


def _register_ufunc(ufunc: np.ufunc, lower: Callable[..., Any]) -> None:
    def apply(ctx: Context, *args: Value, out: Value | None = None) -> Value:
        if len(args) == ufunc.nin + 1 and out is None:
            args, out = args[:-1], args[-1]
        if len(args) != ufunc.nin or not isinstance(out, Array | None):
            raise CompileError(
                f"np.{ufunc.__name__}() takes {ufunc.nin} inputs and an output array"
            )
        if out is None:
            return _numpy_typed(ctx, ufunc, lower, *args)
        ctx.call(array_code.map_one if ufunc.nin == 1 else array_code.map_two, ufunc, *args, out)
        return out

    implement(ufunc, Intrinsic(apply, f"np.{ufunc.__name__}"))


def _calling(function: Any) -> Callable[..., Value]:
    return lambda ctx, *args: ctx.call(function, *args)


def _elementary(name: str, ctx: Context, *args: Value) -> Value:
    first = args[0]
    if isinstance(first, Complex):
        if not hasattr(cmath, name):
            raise CompileError(f"{name} of a complex number is not supported in a kernel")
        return ctx.call(getattr(cmath, name), *args)
    assert isinstance(first, Scalar)
    if first.type.kind != "f":
        return first if arity(name) == 1 else ctx.call(min if name == "fmin" else max, *args)
    return c_function(ctx, name, first.type, *args)


def _keeping_nan(relation: str, ctx: Context, a: Scalar, b: Scalar) -> Value:
    keep = logical(
        ctx, "or", operators.compare(ctx, relation, a, b), operators.compare(ctx, "ne", a, a)
    )
    return select(ctx, keep, a, b)


def _on_truths(mnemonic: str, ctx: Context, a: Value, b: Value) -> Value:
    return logical(ctx, mnemonic, truth(ctx, a), truth(ctx, b))


# Numba has no others on a GPU: not even `sqrt` or `add`.
_ELEMENTARY_UFUNCS = (
    "sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh "
    "log log2 log10 hypot fmin fmax"
)
_OPERATOR_UFUNCS = (
    "divide:truediv less:lt less_equal:le greater:gt greater_equal:ge equal:eq "
    "not_equal:ne bitwise_and:and_ bitwise_or:or_ bitwise_xor:xor invert:invert "
    "left_shift:lshift right_shift:rshift"
)
_UFUNCS: dict[str, Callable[..., Any]] = {
    **{name: partial(_elementary, name.replace("arc", "a")) for name in _ELEMENTARY_UFUNCS.split()},
    **{
        name: _calling(getattr(operator, function))
        for name, function in (pair.split(":") for pair in _OPERATOR_UFUNCS.split())
    },
    **{f"logical_{name}": partial(_on_truths, name) for name in ("and", "or", "xor")},
    "logical_not": lambda ctx, a: negation(ctx, truth(ctx, a)),
    "minimum": partial(_keeping_nan, "le"),
    "maximum": partial(_keeping_nan, "ge"),
    "isnan": lambda ctx, a: operators.compare(ctx, "ne", a, a),
    **dict.fromkeys(("deg2rad", "radians"), _radians),
    **dict.fromkeys(("rad2deg", "degrees"), _degrees),
}
for _name, _lower in _UFUNCS.items():
    _register_ufunc(getattr(np, _name), _lower)
