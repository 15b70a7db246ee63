"""Python's operators."""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Kind
from simwarp.frontend.python import arithmetic, integers, types
from simwarp.frontend.python.casts import (
    Numeric,
    cast,
    convert,
    logical,
    negation,
    numeric,
    truth,
    unwrap,
)
from simwarp.frontend.python.constants import on_host
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.intrinsic import Intrinsic, implement
from simwarp.frontend.python.promotion import MACHINE_INTEGERS, Cases, alike, resolve
from simwarp.frontend.python.types import Number, boolean, float64, int64, uint64
from simwarp.frontend.python.values import (
    FALSE,
    TRUE,
    Array,
    Complex,
    Host,
    Maybe,
    Member,
    Scalar,
    Tuple,
    Value,
    constant,
    is_constant,
    is_none,
    to_host,
)
from simwarp.ir import Failure

_REAL = MACHINE_INTEGERS + alike(types.REALS)
_ARITHMETIC = _REAL + alike(types.COMPLEXES + types.HALVES + types.PAIRS)
_POWERS = (
    MACHINE_INTEGERS
    + tuple((real, count) for real in types.REALS for count in (types.int32, int64, uint64))
    + alike(types.REALS + types.COMPLEXES)
)
_SHIFTS = tuple((value, count) for value in types.INTEGERS for count in (uint64, int64))
_BITWISE = ((boolean, boolean), *MACHINE_INTEGERS)
_ORDERED = alike((boolean, *types.INTEGERS, *types.REALS, *types.HALVES))
_EQUATED = _ORDERED + alike(types.COMPLEXES + types.PAIRS)

_BINARY: dict[str, tuple[str, Cases]] = {
    "add": ("+", _ARITHMETIC),
    "sub": ("-", _ARITHMETIC),
    "mul": ("*", _ARITHMETIC),
    "truediv": ("/", _REAL + alike(types.COMPLEXES + types.HALVES)),
    "floordiv": ("//", _REAL),
    "mod": ("%", _REAL),
    "pow": ("**", _POWERS),
    "lshift": ("<<", _SHIFTS),
    "rshift": (">>", _SHIFTS),
    "and_": ("&", _BITWISE),
    "or_": ("|", _BITWISE),
    "xor": ("^", _BITWISE),
    "matmul": ("@", ()),
    "lt": ("<", _ORDERED),
    "le": ("<=", _ORDERED),
    "gt": (">", _ORDERED),
    "ge": (">=", _ORDERED),
    "eq": ("==", _EQUATED),
    "ne": ("!=", _EQUATED),
}
_ZERO_DIVISION = Failure(Kind.TRAP, "ZeroDivisionError: division by zero", also=ZeroDivisionError)


def _is_object(value: Value) -> bool:
    """A constant that only Python knows what to do with."""
    if isinstance(value, Tuple):
        return isinstance(value.kind, type) or any(map(_is_object, value.items))
    return isinstance(value, Host) and not isinstance(value.object, int)


def _for_host(*operands: Value) -> bool:
    return any(map(_is_object, operands)) and all(map(is_constant, operands))


def _unsupported(symbol: str, *operands: Value) -> CompileError:
    message = f"{symbol} is not supported for {' and '.join(x.type_name for x in operands)}"
    if any(isinstance(operand, Array) for operand in operands):
        message += ": a kernel cannot allocate arrays, so work on one element at a time"
    return CompileError(message)


def _promoted(ctx: Context, symbol: str, cases: Cases, a: Value, b: Value) -> list[Numeric]:
    if not all(isinstance(x, Scalar | Complex | Host) and not _is_object(x) for x in (a, b)):
        raise _unsupported(symbol, a, b)
    operands = numeric(ctx, a), numeric(ctx, b)
    given = operands[0].type, operands[1].type
    place = resolve(cases, given, cases is not _SHIFTS and cases is not _BITWISE)
    if place is None:
        raise _unsupported(symbol, a, b)
    return [convert(ctx, operand, type) for operand, type in zip(operands, cases[place])]


def _check_divisor(ctx: Context, divisor: Scalar) -> None:
    if ctx.debug:
        ctx.raise_if(negation(ctx, truth(ctx, divisor)), _ZERO_DIVISION)


def _integer_binary(ctx: Context, name: str, a: Scalar, b: Scalar) -> Value:
    if name in ("lshift", "rshift"):
        shift = integers.shift_left if name == "lshift" else integers.shift_right
        return shift(ctx, cast(ctx, a, int64 if a.type.kind == "i" else uint64), b)
    if name == "truediv":
        return _float_binary(ctx, name, cast(ctx, a, float64), cast(ctx, b, float64))
    type = uint64 if a.type is b.type is uint64 else int64
    if name == "pow":
        return power(ctx, cast(ctx, a, type), b)
    a, b = cast(ctx, a, type), cast(ctx, b, type)
    if name in ("floordiv", "mod"):
        _check_divisor(ctx, b)
        return integers.floor_divide(ctx, a, b)[name == "mod"]
    if name in ("and_", "or_", "xor"):
        return integers.bitwise(ctx, name.rstrip("_"), a, b)
    return {"add": integers.add, "sub": integers.subtract, "mul": integers.multiply}[name](
        ctx, a, b
    )


def _float_binary(ctx: Context, name: str, a: Scalar, b: Scalar) -> Value:
    type = a.type
    if name in ("truediv", "floordiv", "mod"):
        _check_divisor(ctx, b)
    if name in ("floordiv", "mod"):
        function = arithmetic.float_remainder if name == "mod" else arithmetic.float_quotient
        return ctx.call(function, a, b)
    if name == "pow":
        if b.type.is_integer:
            return power(ctx, a, b)
        return ctx.compute(type, f"libm.pow.{type.ir}", a, b)
    if type in types.REALS and a.constant is not None and b.constant is not None:
        with np.errstate(all="ignore"):
            return constant(getattr(operator, name)(a.constant, b.constant), type)
    if name != "truediv":
        return ctx.compute(type, f"{name}.{type.ir}", a, b)
    if type in types.HALVES:
        singles = cast(ctx, a, types.float32), cast(ctx, b, types.float32)
        return cast(ctx, ctx.compute(types.float32, "div.rn.f32", *singles), type)
    return ctx.compute(type, f"div.rn.{type.ir}", a, b)


def power(ctx: Context, base: Scalar, exponent: Scalar) -> Value:
    """To a whole power, by squaring, in the type of the base."""
    count = exponent.constant
    if count is None or not 0 <= count <= arithmetic.MAX_SQUARED_EXPONENT:
        function = arithmetic.integer_power if base.type.is_integer else arithmetic.float_power
        return convert(ctx, ctx.call(function, base, exponent), base.type)
    result: Value | None = None
    square: Value = base
    for place in range(count.bit_length()):
        square = binary(ctx, "mul", square, square) if place else square
        if count >> place & 1:
            result = square if result is None else binary(ctx, "mul", result, square)
    return result or constant(1, base.type)


def _complex_binary(ctx: Context, name: str, a: Complex, b: Complex) -> Value:
    if name in ("add", "sub"):
        real, imag = binary(ctx, name, a.real, b.real), binary(ctx, name, a.imag, b.imag)
        return Complex(a.type, cast(ctx, real, a.type.part), cast(ctx, imag, a.type.part))
    function = {
        "mul": arithmetic.complex_product,
        "truediv": arithmetic.complex_quotient,
        "pow": arithmetic.complex_power,
    }[name]
    return convert(ctx, ctx.call(function, a, b), a.type)


def binary(ctx: Context, name: str, a: Value, b: Value) -> Value:
    """The arithmetic or comparison that has this name in the `operator` module."""
    if _for_host(a, b):
        return on_host(ctx, getattr(operator, name), a, b)
    if name in integers.OPPOSITE:
        return compare(ctx, name, a, b)
    a, b = unwrap(ctx, a), unwrap(ctx, b)
    if isinstance(a, Tuple) and isinstance(b, Tuple) and name == "add" and a.kind is b.kind is None:
        return Tuple(a.items + b.items)
    a, b = _promoted(ctx, *_BINARY[name], a, b)
    if isinstance(a, Complex) and isinstance(b, Complex):
        return _complex_binary(ctx, name, a, b)
    assert isinstance(a, Scalar) and isinstance(b, Scalar)
    if a.type is boolean:
        return logical(ctx, name.rstrip("_"), a, b)
    return (_integer_binary if a.type.is_integer else _float_binary)(ctx, name, a, b)


def divide_with_remainder(ctx: Context, a: Value, b: Value) -> Value:
    cases = alike((int64, uint64, *types.REALS))
    a, b = _promoted(ctx, "divmod", cases, unwrap(ctx, a), unwrap(ctx, b))
    return Tuple((binary(ctx, "floordiv", a, b), binary(ctx, "mod", a, b)))


def halves(ctx: Context, pair: Scalar) -> tuple[Scalar, Scalar]:
    low, high = ctx.emit("unpack.b32.b16", pair)
    return Scalar(pair.type.part, low), Scalar(pair.type.part, high)


def _compare_tuples(ctx: Context, name: str, a: tuple[Value, ...], b: tuple[Value, ...]) -> Scalar:
    result = constant(getattr(operator, name)(len(a), len(b)), boolean)
    for x, y in reversed(list(zip(a, b))):
        same = compare(ctx, "eq", x, y)
        decided = logical(ctx, "and", negation(ctx, same), compare(ctx, name, x, y))
        result = logical(ctx, "or", decided, logical(ctx, "and", same, result))
    return result


def _ordinal(value: Value) -> tuple[type[enum.Enum], Scalar] | None:
    if isinstance(value, Host) and isinstance(member := value.object, enum.Enum):
        return type(member), constant(list(type(member)).index(member))
    return (value.kind, value.ordinal) if isinstance(value, Member) else None


def compare(ctx: Context, name: str, a: Value, b: Value) -> Scalar:
    if _for_host(a, b):
        return truth(ctx, on_host(ctx, getattr(operator, name), a, b))
    if name in ("eq", "ne") and any(is_none(x) or isinstance(x, Member) for x in (a, b)):
        same = identical(ctx, a, b)
        return same if name == "eq" else negation(ctx, same)
    a, b = unwrap(ctx, a), unwrap(ctx, b)
    if isinstance(a, Tuple) and isinstance(b, Tuple):
        return _compare_tuples(ctx, name, a.items, b.items)
    symbol, cases = _BINARY[name]
    if isinstance(a, Scalar) and isinstance(b, Scalar) and a.type.is_integer and b.type.is_integer:
        place = resolve(cases, (a.type, b.type))
        if place is not None and cases[place][0].is_integer:
            return integers.compare(ctx, name, a, b)
    a, b = _promoted(ctx, symbol, cases, a, b)
    if isinstance(a, Complex) and isinstance(b, Complex):
        return _compare_tuples(ctx, name, (a.real, a.imag), (b.real, b.imag))
    assert isinstance(a, Scalar) and isinstance(b, Scalar)
    if a.type.kind == "p":
        return _compare_tuples(ctx, name, halves(ctx, a), halves(ctx, b))
    if a.type.kind != "f":
        if a.type is boolean:
            a, b = cast(ctx, a, int64), cast(ctx, b, int64)
        return integers.compare(ctx, name, a, b)
    if a.constant is not None and b.constant is not None:
        return constant(getattr(operator, name)(float(a.constant), float(b.constant)), boolean)
    return ctx.compute(boolean, f"setp.{'neu' if name == 'ne' else name}.{a.type.ir}", a, b)


def identical(ctx: Context, a: Value, b: Value) -> Scalar:
    """`a is b`."""
    if isinstance(a, Host) and isinstance(b, Host):
        kinds = types.as_number_type(a.object), types.as_number_type(b.object)
        return constant(a.object is b.object or kinds[0] is kinds[1] is not None, boolean)
    if is_none(a) or is_none(b):
        other = b if is_none(a) else a
        return negation(ctx, other.present) if isinstance(other, Maybe) else FALSE
    if (first := _ordinal(a)) and (second := _ordinal(b)):
        return integers.compare(ctx, "eq", first[1], second[1]) if first[0] is second[0] else FALSE
    if isinstance(a, Array) and isinstance(b, Array) and a.type_name == b.type_name:
        described = [(array.base, *array.shape, *array.strides) for array in (a, b)]
        return _compare_tuples(ctx, "eq", *described) if a.space is b.space else FALSE
    if isinstance(a, Host) and isinstance(a.object, int):
        a = numeric(ctx, a)
    if isinstance(b, Host) and isinstance(b.object, int):
        b = numeric(ctx, b)
    return compare(ctx, "eq", a, b) if a.type_name == b.type_name else FALSE


def contains(ctx: Context, container: Value, item: Value) -> Scalar:
    if isinstance(container, Host) and is_constant(item):
        return truth(ctx, on_host(ctx, operator.contains, container, item))
    if isinstance(container, Tuple):
        if _for_host(container, item):
            return constant(to_host(item) in to_host(container), boolean)
        matches = (compare(ctx, "eq", item, candidate) for candidate in container.items)
        return reduce(partial(logical, ctx, "or"), matches, FALSE)
    return truth(ctx, ctx.call(arithmetic.found_in, container, item))


def _unary_type(symbol: str, operand: Numeric) -> Number:
    if symbol == "~" and operand.type.kind not in "biu":
        raise _unsupported(symbol, operand)
    return {"b": int64, "i": int64, "u": uint64}.get(operand.type.kind, operand.type)


def unary(ctx: Context, name: str, given: Value) -> Value:
    """`neg`, `pos`, `invert` or `not_`."""
    if name == "not_":
        return negation(ctx, truth(ctx, given))
    if _for_host(given):
        return on_host(ctx, getattr(operator, name), given)
    symbol = {"neg": "-", "pos": "+", "invert": "~"}[name]
    value = numeric(ctx, given, f"the operand of {symbol}")
    type = _unary_type(symbol, value)
    if name == "pos":
        return convert(ctx, value, type)
    if isinstance(value, Complex):
        real, imag = (cast(ctx, unary(ctx, name, x), type.part) for x in (value.real, value.imag))
        return Complex(type, real, imag)
    if not type.is_integer:
        if value.constant is not None:
            return constant(-value.constant, type)
        return ctx.compute(type, f"neg.{type.ir}", value)
    if value.type is boolean and name == "invert":
        return logical(ctx, "xor", value, TRUE)
    result = integers.subtract(ctx, constant(-(name == "invert")), cast(ctx, value, int64))
    # Numba wraps at the operand's width, and only then widens.
    return cast(ctx, result if value.type is boolean else cast(ctx, result, value.type), type)


def _register(function: Any, lower: Callable[..., Value]) -> None:
    implement(function, Intrinsic(lower, function.__name__))


def _register_binary(name: str) -> None:
    for spelling in (name, f"i{name.rstrip('_')}"):
        if hasattr(operator, spelling):
            _register(getattr(operator, spelling), lambda ctx, a, b: binary(ctx, name, a, b))


def _register_unary(name: str) -> None:
    _register(getattr(operator, name), lambda ctx, a: unary(ctx, name, a))


for _name in _BINARY:
    _register_binary(_name)
for _name in ("neg", "pos", "invert", "not_"):
    _register_unary(_name)
_register(pow, lambda ctx, a, b: binary(ctx, "pow", a, b))
_register(divmod, divide_with_remainder)
_register(operator.truth, truth)
_register(operator.contains, contains)
_register(operator.is_, identical)
_register(operator.is_not, lambda ctx, a, b: negation(ctx, identical(ctx, a, b)))
