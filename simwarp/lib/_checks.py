"""What the library demands of targets and of arguments."""

from __future__ import annotations

import operator
from typing import Any

from simwarp import cuda
from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Kind
from simwarp.frontend.python.casts import negation
from simwarp.frontend.python.extending import (
    Array,
    Context,
    Scalar,
    Value,
    integer,
    intrinsic,
    to_host,
    truth,
    types,
)
from simwarp.ir import Failure, Space
from simwarp.targets.features import feature_refusal

INVALID, OUTSIDE = Kind.INVALID_OPERAND, Kind.OUT_OF_BOUNDS


class WrongArgument(CompileError, ValueError):
    """A library object cannot be built from these values."""


def require_feature(ctx: Context, feature: str) -> None:
    if reason := feature_refusal(feature, ctx.target):
        raise CompileError(reason)


def positive(value: Any, what: str) -> int:
    if not hasattr(value, "__index__") or operator.index(value) < 1:
        raise WrongArgument(f"{what} must be a positive integer, not {value!r}")
    return operator.index(value)


def constant_in(value: Value, allowed: range, what: str) -> int:
    number = to_host(value, what)
    if not isinstance(number, int) or number not in allowed:
        raise CompileError(f"{what} must be from {allowed[0]} to {allowed[-1]}, not {number!r}")
    return int(number)


def array_in(value: Value, space: Space, what: str) -> Array:
    if not isinstance(value, Array) or value.space is not space:
        given = value.type_name
        if isinstance(value, Array):
            given = f"{value.name}, which is in {value.space.name.lower()} memory"
        raise CompileError(f"{what} must be an array in {space.name.lower()} memory, not {given}")
    return value


def number_type_of(array: Array) -> types.Number:
    type = types.element_type(array.dtype)
    if not isinstance(type, types.Number) or type.kind in "bc":
        raise CompileError(
            f"{array.name} must hold integers or floats, but is an {array.type_name}"
        )
    return type


@intrinsic
def expect(ctx: Context, holds: Value, kind: Value, message: Value, *shown: Value) -> None:
    """A `CompileError` if the condition is known to be false, and otherwise a check as the kernel
    runs. The message formats the integers that follow it."""
    broken, numbers = negation(ctx, truth(ctx, holds)), [integer(ctx, x) for x in shown]
    text = to_host(message)
    if broken.constant and all(number.constant is not None for number in numbers):
        raise CompileError(text.format(*(number.constant for number in numbers)))
    ctx.check(broken, Failure(to_host(kind), text), *numbers)


def _is_between(number: Any, low: Any, high: Any) -> Any:
    return (number >= low) & (number <= high)


def integer_in(ctx: Context, value: Value, allowed: range, what: str) -> Scalar:
    """An operand that must be in this range, be it a constant or not."""
    number, low, high = integer(ctx, value, what), allowed[0], allowed[-1]
    if number.low < low or number.high > high:
        message = f"{what} must be from {low} to {high}, not {{0}}"
        ctx.call(expect, ctx.call(_is_between, number, low, high), INVALID, message, number)
    return number


def expect_room(view: Any, size: Any) -> None:
    """A copy takes only the view's address, so the view must be these bytes."""
    step = view.itemsize
    for axis in cuda.literal_unroll(range(view.ndim - 1, -1, -1)):
        adjacent = (view.strides[axis] == step) | (view.shape[axis] <= 1)
        expect(adjacent, INVALID, "a copy needs a view whose elements are adjacent")
        step *= view.shape[axis]
    expect(size <= step, OUTSIDE, "a copy of {0} bytes is given a view of only {1}", size, step)
