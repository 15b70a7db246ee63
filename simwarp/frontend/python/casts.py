"""Conversions between numbers, and the coercions that operations apply to their operands."""

from __future__ import annotations

import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Kind
from simwarp.frontend.python import types
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.types import Number, boolean
from simwarp.frontend.python.values import (
    FALSE,
    Complex,
    Host,
    Maybe,
    Member,
    Scalar,
    Tuple,
    Value,
    constant,
    is_constant,
    to_host,
    width_of,
)
from simwarp.ir import Failure, Imm, Width

Numeric = Scalar | Complex

_NONE_USED = Failure(Kind.TRAP, "TypeError: expected a value, got None", also=TypeError)


def negation(ctx: Context, value: Scalar) -> Scalar:
    if value.constant is not None:
        return constant(not value.constant, boolean)
    result = ctx.compute(boolean, "not.pred", value)
    result.facts = value.facts[1], value.facts[0]
    return result


def logical(ctx: Context, mnemonic: str, a: Scalar, b: Scalar) -> Scalar:
    """`and`, `or` or `xor` of two booleans."""
    if a.constant is not None:
        a, b = b, a
    if b.constant is None:
        return ctx.compute(boolean, f"{mnemonic}.pred", a, b)
    if mnemonic == "xor":
        return negation(ctx, a) if b.constant else a
    return a if b.constant == (mnemonic == "and") else b


def unwrap(ctx: Context, value: Value) -> Value:
    """The value in an optional, which must be there."""
    if not isinstance(value, Maybe):
        return value
    ctx.raise_if(negation(ctx, value.present), _NONE_USED)
    return value.value


def numeric(ctx: Context, value: Value, what: str = "this value") -> Numeric:
    """The value as a number, or a `CompileError`."""
    value = unwrap(ctx, value)
    if isinstance(value, Scalar | Complex):
        return value
    if isinstance(value, Host) and isinstance(value.object, int):
        if not types.int64.low <= value.object <= types.uint64.high:
            raise CompileError(f"the integer {value.object} does not fit in 64 bits")
        return constant(value.object)
    raise CompileError(f"{what} must be a number, not {value.type_name}")


def scalar(ctx: Context, value: Value, what: str = "this value") -> Scalar:
    """The value as a number that is not complex."""
    number = numeric(ctx, value, what)
    if isinstance(number, Complex):
        raise CompileError(f"{what} must be a real number, not {number.type}")
    return number


def integer(ctx: Context, value: Value, what: str = "this value") -> Scalar:
    """The value as an integer of its own type. A boolean counts as an int64."""
    number = numeric(ctx, value, what)
    if isinstance(number, Complex) or number.type.kind not in "biu":
        raise CompileError(f"{what} must be an integer, not {number.type}")
    return cast(ctx, number, types.int64) if number.type is boolean else number


def truth(ctx: Context, value: Value) -> Scalar:
    match value:
        case Scalar() if value.type is boolean:
            return value
        case Tuple():
            return constant(bool(value.items), boolean)
        case Maybe():
            return logical(ctx, "and", value.present, truth(ctx, value.value))
        case Member():
            return constant(True, boolean)
        case Complex():
            return logical(ctx, "or", truth(ctx, value.real), truth(ctx, value.imag))
        case _ if is_constant(value):
            return constant(bool(to_host(value)), boolean)
        case Scalar() if value.type.is_integer:
            return ctx.compute(boolean, f"setp.ne.u{value.width:d}", value, 0)
        case Scalar() if value.type.kind == "f":
            return ctx.compute(boolean, f"setp.neu.{value.type.ir}", value, Imm(0))
    raise CompileError(f"{value.described} has no truth value in a kernel")


def with_bounds(ctx: Context, value: Scalar, type: Number, low: int, high: int) -> Scalar:
    """The same integer under another type and other bounds, which must hold."""
    if value.constant is not None:
        return constant(value.constant, type)
    return Scalar(type, ctx.operand(value, width_of(type, low, high)), low, high)


def _between_integers(ctx: Context, value: Scalar, type: Number) -> Scalar:
    if type.low <= value.low and value.high <= type.high:
        return with_bounds(ctx, value, type, value.low, value.high)
    if type.bits >= 32:
        return Scalar(type, ctx.operand(value, type.ir.width))
    return ctx.compute(type, f"cvt.{type.ir}.u{value.width:d}", value)


def _float_to_integer(ctx: Context, value: Scalar, type: Number) -> Scalar:
    if value.type is types.float16:  # the one conversion that Numba rounds
        return ctx.compute(type, f"cvt.rni.{type.ir}.f16", value)
    if value.type is types.bfloat16:
        value = cast(ctx, value, types.float32)
    if type.bits == 8:  # NVIDIA's compiler has no 8-bit registers, so it saturates at 16 bits
        wider = types.int16 if type is types.int8 else types.uint16
        return cast(ctx, _float_to_integer(ctx, value, wider), type)
    return ctx.compute(type, f"cvt.rzi.{type.ir}.{value.type.ir}", value)


def _folded(value: Scalar, type: Number) -> Scalar | None:
    known = value.constant
    if known is None:
        return None
    if type.kind == "f":
        # NumPy rounds to bfloat16 by way of float32, which is twice.
        twice = type is types.bfloat16 and float(constant(known, types.float32).constant) != known
        return None if twice else constant(known, type)
    if value.type is types.float16:
        known = np.rint(known)
    if value.type.kind == "f" and not (np.isfinite(known) and type.low <= int(known) <= type.high):
        return None
    return constant(int(known), type)


def cast(ctx: Context, given: Value, type: Number) -> Scalar:
    """Converts to a type that is not complex, as a store into an array of it would."""
    if type is boolean:
        return truth(ctx, numeric(ctx, given))
    value = numeric(ctx, given, f"what is converted to {type}")
    source = value.type
    if isinstance(value, Complex) or (source is not type and "p" in (source.kind, type.kind)):
        raise CompileError(f"cannot convert {source} to {type}")
    if source is type:
        return value
    if folded := _folded(value, type):
        return folded
    if source is boolean:
        if type.is_integer:
            return ctx.compute(type, "selp.u32", 1, 0, value, bounds=(0, 1))
        spelling = f"selp.b{type.ir.width:d}"
        return ctx.compute(type, spelling, constant(1, type).operand, Imm(0), value)
    if type.is_integer:
        convert = _between_integers if source.is_integer else _float_to_integer
        return convert(ctx, value, type)
    if source.is_integer:
        held = f"{'s' if value.low < 0 else 'u'}{value.width:d}"
        return ctx.compute(type, f"cvt.rn.{type.ir}.{held}", value)
    if source in types.HALVES and type is not types.float32:
        return cast(ctx, cast(ctx, value, types.float32), type)
    rounding = ".rn" if type.bits < source.bits else ""
    return ctx.compute(type, f"cvt{rounding}.{type.ir}.{source.ir}", value)


def convert(ctx: Context, given: Value, type: Number) -> Numeric:
    """`cast`, to any number type."""
    if type.kind != "c":
        return cast(ctx, given, type)
    value = numeric(ctx, given)
    real, imag = (value.real, value.imag) if isinstance(value, Complex) else (value, FALSE)
    return Complex(type, cast(ctx, real, type.part), cast(ctx, imag, type.part))


def reinterpret(ctx: Context, value: Scalar, type: Number) -> Scalar:
    """The same bits as another type of the same size."""
    if type.bits != value.type.bits or type.kind in "bc" or value.type is boolean:
        raise CompileError(f"cannot view a {value.type} as a {type}: their sizes must be equal")
    unsigned = types.NUMBERS[f"uint{type.bits}"]
    if value.type.is_integer:
        bits = cast(ctx, value, unsigned)
    elif isinstance(value.operand, Imm):
        bits = constant(value.operand.bits, unsigned)
    else:
        bits = Scalar(unsigned, value.operand)
    return cast(ctx, bits, type) if type.is_integer else Scalar(type, ctx.operand(bits))


def select(ctx: Context, condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
    """One of two values of the same type, both already computed."""
    if condition.constant is not None:
        return a if condition.constant else b
    if a.type is boolean:
        if b.constant is False:
            return logical(ctx, "and", condition, a)
        if a.constant is True:
            return logical(ctx, "or", condition, b)
        otherwise = logical(ctx, "and", negation(ctx, condition), b)
        return logical(ctx, "or", logical(ctx, "and", condition, a), otherwise)
    bounds = min(a.low, b.low), max(a.high, b.high)
    width: Width = width_of(a.type, *bounds)
    return ctx.compute(a.type, f"selp.b{width:d}", a, b, condition, bounds=bounds)
