"""Tests of an index that cost nothing where the compiler knows its sign."""

from __future__ import annotations

from simwarp.frontend.python import integers
from simwarp.frontend.python.casts import logical, negation
from simwarp.frontend.python.extending import (
    Context,
    Scalar,
    Value,
    cast,
    constant,
    integer,
    intrinsic,
    to_host,
    types,
)


@intrinsic
def signed(ctx: Context, value: Value, what: Value) -> Scalar:
    """Any integer as an int64. A uint64 that does not fit stays huge."""
    number, most = integer(ctx, value, to_host(what)), types.int64.high
    if number.high > most:
        number = integers.extreme(ctx, "min", number, constant(most, number.type))
    return cast(ctx, number, types.int64)


@intrinsic
def may_be_negative(ctx: Context, index: Scalar) -> bool:
    return index.low < 0


@intrinsic
def within(ctx: Context, index: Scalar, extent: Scalar) -> Scalar:
    """`0 <= index < extent`."""
    is_below = integers.compare(ctx, "lt", index, extent)
    return logical(ctx, "and", is_below, negation(ctx, integers.is_negative(ctx, index)))
