"""What `for` can go through."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import partial, reduce

import attrs
import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Kind
from simwarp.frontend.python import integers, types
from simwarp.frontend.python.casts import cast, integer, scalar, select, unwrap, with_bounds
from simwarp.frontend.python.constants import on_host
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.intrinsic import implements, intrinsic
from simwarp.frontend.python.promotion import alike, resolve
from simwarp.frontend.python.types import int64, uint64
from simwarp.frontend.python.values import (
    LARGE,
    ONE,
    ZERO,
    Array,
    Host,
    Iterator,
    Range,
    Scalar,
    Tuple,
    Value,
    constant,
    to_host,
)
from simwarp.ir import Failure

MAX_UNROLLED = 4096
_ZERO_STEP = Failure(Kind.TRAP, "ValueError: range() arg 3 must not be zero", also=ValueError)
_COUNTERS = (types.int32, int64, uint64)


@implements(range)
def make_range(ctx: Context, first: Value, *others: Value) -> Range:
    if len(others) > 2:
        raise CompileError("range() takes at most 3 arguments")
    limits = [scalar(ctx, limit, "an argument of range()") for limit in (first, *others)]
    place = resolve(alike(_COUNTERS, len(limits)), tuple(limit.type for limit in limits))
    type = _COUNTERS[place or 0]
    start, stop, step = (*([] if others else [ZERO]), *limits, ONE)[:3]
    result = Range(*(cast(ctx, limit, type) for limit in (start, stop, step)))
    ctx.raise_if(integers.is_zero(ctx, result.step), _ZERO_STEP)
    return result


def as_int64(ctx: Context, limits: Range) -> tuple[Scalar, Scalar, Scalar]:
    start, stop, step = (cast(ctx, x, int64) for x in (limits.start, limits.stop, limits.step))
    return start, stop, step


def range_length(ctx: Context, limits: Range) -> Scalar:
    start, stop, step = as_int64(ctx, limits)
    backwards = integers.is_negative(ctx, step)
    low, high = select(ctx, backwards, stop, start), select(ctx, backwards, start, stop)
    distance = integers.extreme(ctx, "max", integers.subtract(ctx, high, low), ZERO)
    pace = select(ctx, backwards, integers.subtract(ctx, ZERO, step), step)
    if pace.constant == 1:
        return distance
    pace = cast(ctx, integers.extreme(ctx, "max", pace, ONE), uint64)
    padded = integers.add(ctx, cast(ctx, distance, uint64), pace)
    padded = integers.subtract(ctx, padded, constant(1, uint64))
    length = integers.floor_divide(ctx, padded, pace)[0]
    return with_bounds(ctx, length, int64, 0, distance.high)


def _range_item(ctx: Context, limits: Range, index: Scalar) -> Scalar:
    start, _, step = as_int64(ctx, limits)
    item = integers.add(ctx, start, integers.multiply(ctx, index, step))
    ends = limits.start, limits.stop
    low, high = min(end.low for end in ends), max(end.high for end in ends)
    return with_bounds(ctx, item, limits.start.type, low, high)


def iterate(ctx: Context, value: Value) -> Iterator:
    value = unwrap(ctx, value)
    if isinstance(value, Host) and isinstance(value.object, Iterable):
        value = on_host(ctx, tuple, value)
    if isinstance(value, Iterator):
        return value
    if isinstance(value, Range):
        return Iterator(range_length(ctx, value), partial(_range_item, ctx, value))
    item = partial(ctx.call, operator.getitem, value)
    if isinstance(value, Tuple):
        uniform = len({item.type_name for item in value.items}) == 1
        uniform = uniform and not isinstance(value.items[0], Host)
        return Iterator(constant(len(value.items)), item, True, uniform)
    if isinstance(value, Array) and value.shape:
        return Iterator(value.shape[0], item)
    raise CompileError(f"cannot iterate over {value.described}")


def unpack(ctx: Context, value: Value) -> tuple[Value, ...]:
    """All the items, of which there must be a constant number."""
    if isinstance(value, Tuple):
        return value.items
    iterator = iterate(ctx, value)
    count = to_host(iterator.length, f"the length of this {value.type_name}")
    if count > MAX_UNROLLED:
        raise CompileError(f"cannot unroll {count} items: the limit is {MAX_UNROLLED}")
    return tuple(iterator.item(constant(place)) for place in range(count))


@implements(enumerate)
def _enumerate(ctx: Context, iterable: Value, start: Value = ZERO) -> Iterator:
    items, first = iterate(ctx, iterable), cast(ctx, integer(ctx, start, "start"), int64)

    def item(index: Scalar) -> Value:
        return Tuple((integers.add(ctx, first, index), items.item(index)))

    return attrs.evolve(items, item=item)


@implements(zip)
def _zip(ctx: Context, first: Value, *others: Value) -> Iterator:
    parts = [iterate(ctx, iterable) for iterable in (first, *others)]
    length = reduce(partial(integers.extreme, ctx, "min"), (part.length for part in parts))
    return Iterator(
        length,
        lambda index: Tuple(tuple(part.item(index) for part in parts)),
        length.constant is not None and any(part.unrolled for part in parts),
        all(part.uniform for part in parts),
    )


@implements(np.ndindex)
def _ndindex(ctx: Context, *shape: Value) -> Iterator:
    given = shape[0].items if len(shape) == 1 and isinstance(shape[0], Tuple) else shape
    extents = [cast(ctx, integer(ctx, extent, "an extent"), int64) for extent in given]

    def item(index: Scalar) -> Value:
        places = []
        for extent in reversed(extents):
            index, place = integers.floor_divide(ctx, index, extent)
            places.append(place)
        return Tuple(tuple(reversed(places)))

    return Iterator(reduce(partial(integers.multiply, ctx), extents, ONE), item)


@implements(np.ndenumerate)
def _ndenumerate(ctx: Context, array: Value) -> Iterator:
    if not isinstance(array, Array):
        raise CompileError(f"np.ndenumerate() takes an array, not {array.type_name}")
    places = _ndindex(ctx, *array.shape)

    def item(index: Scalar) -> Value:
        place = places.item(index)
        return Tuple((place, ctx.call(operator.getitem, array, place)))

    return attrs.evolve(places, item=item)


@implements(reversed)
def _reversed(ctx: Context, sequence: Value) -> Iterator:
    items = iterate(ctx, sequence)
    last = integers.subtract(ctx, items.length, ONE)

    def item(index: Scalar) -> Value:
        place = integers.subtract(ctx, last, index)
        return items.item(with_bounds(ctx, place, int64, 0, min(max(last.high, 0), LARGE)))

    return attrs.evolve(items, item=item)


@intrinsic
def literal_unroll(ctx: Context, iterable: Value) -> Iterator:
    """Makes a `for` loop compile its body afresh for each item, which may differ in type.

    It takes a tuple, or anything else of constant length: the items of a constant `range` are
    then constants too.
    """
    items = iterate(ctx, iterable)
    to_host(items.length, "the length of an unrolled loop")
    return attrs.evolve(items, unrolled=True, uniform=False)
