"""Subscripts: elements, slices and fields of arrays, and items of tuples."""

from __future__ import annotations

import math
import operator
from functools import reduce

import attrs
import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Kind
from simwarp.frontend.python import array_code, integers, memory, types
from simwarp.frontend.python.casts import cast, integer, select, unwrap, with_bounds
from simwarp.frontend.python.constants import capture, on_host
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.flow import choose
from simwarp.frontend.python.intrinsic import implements
from simwarp.frontend.python.iteration import range_length
from simwarp.frontend.python.memory import Address
from simwarp.frontend.python.merging import join
from simwarp.frontend.python.types import DType, int64
from simwarp.frontend.python.values import (
    ONE,
    ZERO,
    Array,
    Conflict,
    Host,
    Range,
    Scalar,
    Slice,
    Tuple,
    Value,
    constant,
    is_constant,
    is_none,
    to_host,
)
from simwarp.ir import Failure

_LONG_TUPLE = 8
"""A longer tuple of constants is looked up in memory, not by comparing the index with each."""
_WHOLE = Slice(None, None, None)
_ZERO_STEP = Failure(Kind.TRAP, "ValueError: slice step cannot be zero", also=ValueError)
_PAST_TUPLE = Failure(Kind.OUT_OF_BOUNDS, "tuple index out of range: {0}", also=IndexError)


def _slice_limits(ctx: Context, part: Slice, extent: Scalar) -> Range:
    """Python's `slice.indices`."""
    step = part.step or ONE
    ctx.raise_if(integers.is_zero(ctx, step), _ZERO_STEP)
    backwards = integers.is_negative(ctx, step)
    least = select(ctx, backwards, constant(-1), ZERO)
    most = integers.add(ctx, extent, least)

    def clamped(limit: Scalar | None, forwards: Scalar, reverse: Scalar) -> Scalar:
        if limit is None:
            return select(ctx, backwards, reverse, forwards)
        if limit.low < 0:
            from_end = integers.add(ctx, limit, extent)
            limit = select(ctx, integers.is_negative(ctx, limit), from_end, limit)
        if limit.low < least.high:
            limit = integers.extreme(ctx, "max", limit, least)
        return limit if limit.high <= most.low else integers.extreme(ctx, "min", limit, most)

    return Range(clamped(part.start, least, most), clamped(part.stop, most, least), step)


def _is_ellipsis(value: Value) -> bool:
    return isinstance(value, Host) and value.object is ...


def _per_axis(array: Array, index: Value) -> list[Value]:
    """One integer or slice for each axis, with None for each new one."""
    parts = list(index.items) if isinstance(index, Tuple) else [index]
    missing = array.ndim - sum(not is_none(part) and not _is_ellipsis(part) for part in parts)
    if missing < 0:
        raise CompileError(
            f"{array.name} has {array.ndim} axes, but is indexed by {array.ndim - missing} here"
        )
    gap = next((place for place, part in enumerate(parts) if _is_ellipsis(part)), len(parts))
    parts[gap : gap + 1] = [_WHOLE] * missing
    return parts


def _layout_of_view(layout: str, parts: list[Value]) -> str:
    """Contiguous if, from the slowest axis, come integers, one range of neighbours, whole axes."""
    ordered = [part for part in (parts[::-1] if layout == "F" else parts) if not is_none(part)]
    while ordered and not isinstance(ordered[0], Slice):
        del ordered[0]
    for place, part in enumerate(ordered):
        if not isinstance(part, Slice) or (part.step or ONE).constant != 1:
            return "A"
        if place and (part.start or part.stop):
            return "A"
    return "C" if layout == "F" and len(ordered) == 1 else layout


def view(ctx: Context, array: Array, parts: list[Value]) -> Array:
    steps, shape, strides = [], [], []
    axes = enumerate(zip(array.shape, array.strides))
    for part in parts:
        if is_none(part):
            shape.append(ONE)
            strides.append(ZERO)
            continue
        axis, (extent, stride) = next(axes)
        if not isinstance(part, Slice):
            steps.append((memory.wrapped_index(ctx, part, extent, array, axis), stride))
        elif part.start is part.stop is part.step is None:
            shape.append(extent)
            strides.append(stride)
        else:
            limits = _slice_limits(ctx, part, extent)
            steps.append((limits.start, stride))
            length = range_length(ctx, limits)
            shape.append(with_bounds(ctx, length, int64, 0, extent.high))
            strides.append(integers.multiply(ctx, stride, limits.step))
    return attrs.evolve(
        array,
        name=f"a view of {array.name.removeprefix('a view of ')}",
        base=memory.displaced(ctx, array, steps).resolved(ctx),
        shape=tuple(shape),
        strides=tuple(strides),
        layout=_layout_of_view(array.layout, parts),
    )


def part_view(ctx: Context, array: Array, name: str, dtype: DType, offset: int) -> Array:
    """The same piece of each element."""
    inner = tuple(map(constant, dtype.shape))
    return attrs.evolve(
        array,
        name=f"{array.name}.{name}",
        dtype=types.as_dtype(dtype.base),
        base=Address(array.space, array.base, offset).resolved(ctx),
        shape=array.shape + inner,
        strides=array.strides + memory.packed_strides(ctx, inner, dtype.base.itemsize),
        layout="A" if array.shape else "C",
        alignment=math.gcd(array.alignment, offset, array.dtype.itemsize),
    )


def is_record(array: Array) -> bool:
    return types.element_type(array.dtype) is None


def _field(ctx: Context, array: Array, index: Value) -> Array | None:
    """The field that a subscript names, if it does."""
    if not is_record(array):
        return None
    names = array.dtype.names or ()
    if isinstance(index, Host) and isinstance(index.object, str):
        name = index.object
    elif not array.shape and isinstance(index, Scalar):
        place = to_host(index, "the number of a field")
        name = names[place] if -len(names) <= place < len(names) else str(place)
    else:
        return None
    if array.dtype.fields is None or name not in names:
        raise CompileError(f"{array.name} has no field {name!r}; it has {', '.join(names)}")
    return part_view(ctx, array, name, *array.dtype.fields[name][:2])


def _is_element(array: Array, index: Value) -> bool:
    parts = index.items if isinstance(index, Tuple) else (index,)
    return len(parts) == array.ndim and not any(
        isinstance(part, Slice) or is_none(part) or _is_ellipsis(part) for part in parts
    )


def _tuple_item(ctx: Context, items: tuple[Value, ...], given: Value) -> Value:
    if isinstance(given, Slice):
        return Tuple(items[to_host(given, "a slice of a tuple")])
    index, count = cast(ctx, integer(ctx, given, "the index of a tuple"), int64), len(items)
    if not items or (index.constant is not None and not -count <= index.constant < count):
        raise CompileError(f"tuple index out of range: the tuple has {count} items")
    if index.constant is not None:
        return items[index.low]
    if len({item.type_name for item in items}) > 1 or isinstance(reduce(join, items), Conflict):
        raise CompileError("a tuple of mixed types can be indexed only by a constant")
    place = select(
        ctx, integers.is_negative(ctx, index), integers.add(ctx, index, constant(count)), index
    )
    if place.low < 0 or place.high >= count:
        outside = ctx.compute(types.boolean, f"setp.ge.u{place.width:d}", place, count)
        ctx.raise_if(outside, _PAST_TUPLE, index)
    if count > _LONG_TUPLE and all(isinstance(x, Scalar) and is_constant(x) for x in items):
        numbers = [item for item in items if isinstance(item, Scalar)]
        table = np.array([number.constant for number in numbers], numbers[0].type.dtype)
        array = ctx.once((table.dtype, table.tobytes()), lambda: capture(ctx, table, "a tuple"))
        return get_item(ctx, array, place)
    result = items[0]
    for number, item in enumerate(items[1:], 1):
        chosen = integers.compare(ctx, "eq", place, constant(number))
        result = choose(ctx, chosen, lambda: item, lambda: result)  # noqa: B023 (called at once)
    return result


@implements(operator.getitem)
def get_item(ctx: Context, container: Value, index: Value) -> Value:
    container = unwrap(ctx, container)
    if isinstance(container, Tuple):
        return _tuple_item(ctx, container.items, index)
    if not isinstance(container, Array):
        if is_constant(container) and not isinstance(container, Scalar):
            to_host(index, f"an index of {container.described}")
            return on_host(ctx, operator.getitem, container, index)
        raise CompileError(f"{container.described} cannot be indexed")
    if field := _field(ctx, container, index):
        return field if field.shape else memory.load(ctx, field, Address(field.space, field.base))
    if _is_element(container, index):
        return memory.load(ctx, container, memory.element_address(ctx, container, index))
    return view(ctx, container, _per_axis(container, index))


def fill(ctx: Context, array: Array, value: Value) -> None:
    """`array[...] = value`."""
    if not array.shape:
        return memory.store(ctx, array, Address(array.space, array.base), value)
    is_sequence = isinstance(value, Tuple) and not isinstance(value.kind, types.Vector)
    axes = value.ndim if isinstance(value, Array) else int(is_sequence)
    if axes > array.ndim:
        raise CompileError(f"cannot assign {value.type_name} to {array.type_name}")
    ctx.call(array_code.copy_rows if axes == array.ndim else array_code.fill_rows, array, value)


@implements(operator.setitem)
def set_item(ctx: Context, container: Value, index: Value, value: Value) -> None:
    container = unwrap(ctx, container)
    if not isinstance(container, Array):
        raise CompileError(f"the items of {container.described} cannot be assigned in a kernel")
    if field := _field(ctx, container, index):
        fill(ctx, field, value)
    elif _is_element(container, index):
        memory.store(ctx, container, memory.element_address(ctx, container, index), value)
    else:
        fill(ctx, view(ctx, container, _per_axis(container, index)), value)
