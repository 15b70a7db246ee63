"""Bit counts, and the other intrinsics on one lane's numbers."""

from __future__ import annotations

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python.attributes import population_count
from simwarp.frontend.python.extending import (
    Context,
    Intrinsic,
    Scalar,
    Value,
    cast,
    integer,
    intrinsic,
    scalar,
    select,
    truth,
    types,
)
from simwarp.frontend.python.maths import c_function, real_type
from simwarp.frontend.python.promotion import alike, resolve, unify

popc = Intrinsic(population_count, "popc")


@intrinsic
def brev(ctx: Context, x: Value) -> Scalar:
    """The bits in reverse order, as a uint32 or a uint64."""
    value, choices = integer(ctx, x), (types.uint32, types.uint64)
    type = choices[resolve(alike(choices, 1), (value.type,)) or 0]
    return ctx.compute(type, f"brev.b{type.bits}", cast(ctx, value, type))


@intrinsic
def clz(ctx: Context, x: Value) -> Scalar:
    """The zeros above the highest set bit, in the width of the argument's type."""
    value = integer(ctx, x)
    bits, width = value.type.bits, value.type.ir.width
    unsigned = cast(ctx, value, types.NUMBERS[f"uint{bits}"])
    (zeros,) = ctx.emit(f"clz.b{width:d}", unsigned)
    if bits < width:
        (zeros,) = ctx.emit("sub.u32", zeros, width - bits)
    return Scalar(value.type, zeros, 0, bits)


@intrinsic
def ffs(ctx: Context, x: Value) -> Scalar:
    """The place of the lowest set bit, counted from 1; 0 if there is none."""
    value = integer(ctx, x)
    (negative,) = ctx.emit(f"neg.s{value.width:d}", value)
    (lowest,) = ctx.emit(f"and.b{value.width:d}", value, negative)
    (zeros,) = ctx.emit(f"clz.b{value.width:d}", lowest)
    return ctx.compute(types.uint32, "sub.u32", int(value.width), zeros, bounds=(0, 64))


@intrinsic
def fma(ctx: Context, a: Value, b: Value, c: Value) -> Scalar:
    """`a * b + c`, rounded once."""
    return c_function(ctx, "fma", real_type(ctx, (a, b, c)), a, b, c)


@intrinsic
def cbrt(ctx: Context, a: Value) -> Scalar:
    """The cube root."""
    return c_function(ctx, "cbrt", real_type(ctx, (a,)), a)


@intrinsic
def selp(ctx: Context, condition: Value, a: Value, b: Value) -> Scalar:
    """`a if condition else b`, with both computed and no branch."""
    type = unify(scalar(ctx, a).type, scalar(ctx, b).type)
    if type is None:
        raise CompileError(f"selp() cannot choose between {a.type_name} and {b.type_name}")
    return select(ctx, truth(ctx, condition), cast(ctx, a, type), cast(ctx, b, type))
