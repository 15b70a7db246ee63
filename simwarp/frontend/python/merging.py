"""Gives a variable one form where paths that assigned it differently meet.

A *shape* is a value some of whose scalars have no register yet. `join` finds the shape that holds
two values, `allocate` gives it registers, and `assign` fills them on one path.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import attrs

from simwarp.frontend.python import types
from simwarp.frontend.python.casts import cast, convert
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.promotion import unify
from simwarp.frontend.python.values import (
    FALSE,
    LARGE,
    SMALL,
    TRUE,
    Array,
    Complex,
    Conflict,
    Host,
    Maybe,
    Member,
    Range,
    Scalar,
    Tuple,
    Value,
    constant,
    is_none,
)
from simwarp.ir import Operand, Reg, Space, Width
from simwarp.ir.addresses import WINDOWS

_UNALLOCATED = Reg(Width.WORD)
_BOUNDS = ((0, SMALL), (-SMALL, SMALL), (0, LARGE))
"""What is tried for an integer that a loop changes, before its whole type."""


def _parts(value: Value) -> tuple[Value, ...]:
    match value:
        case Complex():
            return value.real, value.imag
        case Tuple():
            return value.items
        case Array():
            return value.base, *value.shape, *value.strides
        case Member():
            return (value.ordinal,)
        case Maybe():
            return value.present, value.value
        case Range():
            return value.start, value.stop, value.step
    return ()


def _with_parts(value: Value, parts: tuple[Value, ...]) -> Value:
    scalars = tuple(part for part in parts if isinstance(part, Scalar))
    match value:
        case Complex():
            return Complex(value.type, *scalars)
        case Tuple():
            return Tuple(parts, value.kind)
        case Array():
            shape, strides = scalars[1 : 1 + value.ndim], scalars[1 + value.ndim :]
            return attrs.evolve(value, base=scalars[0], shape=shape, strides=strides)
        case Member():
            return Member(value.kind, scalars[0])
        case Maybe():
            return Maybe(scalars[0], parts[1])
        case Range():
            return Range(*scalars)
    return value


def leaves(value: Value) -> Iterator[Scalar]:
    if isinstance(value, Scalar):
        yield value
    for part in _parts(value):
        yield from leaves(part)


def arrays_in(value: Value) -> Iterator[Array]:
    if isinstance(value, Array):
        yield value
    for part in _parts(value):
        yield from arrays_in(part)


def _map(value: Value, change: Callable[[Scalar, bool], Scalar], in_array: bool = False) -> Value:
    if isinstance(value, Scalar):
        return change(value, in_array)
    in_array = isinstance(value, Array)
    return _with_parts(value, tuple(_map(part, change, in_array) for part in _parts(value)))


def unrefined(value: Value) -> Value:
    return value.origin or value if isinstance(value, Scalar) else value


def _same_object(a: Host, b: Host) -> bool:
    return a.object is b.object or (isinstance(a.object, str) and a.object == b.object)


def _as_run_time(value: Value) -> Value:
    """An enum's member in the form that can vary from lane to lane."""
    if not isinstance(value, Host) or not isinstance(member := value.object, enum.Enum):
        return value
    if isinstance(member, int):
        return constant(member)
    return Member(type(member), constant(list(type(member)).index(member)))


def _join_numbers(a: Scalar | Complex, b: Scalar | Complex) -> Value | None:
    type = unify(a.type, b.type)
    if type is None:
        return None
    if isinstance(a, Complex) or isinstance(b, Complex):
        return Complex(type, Scalar(type.part, _UNALLOCATED), Scalar(type.part, _UNALLOCATED))
    low, high = (min(a.low, b.low), max(a.high, b.high)) if type.kind in "biu" else (0, 0)
    same = a.type is b.type and a.operand == b.operand and a.width is b.width
    return Scalar(type, a.operand if same else _UNALLOCATED, low, high)


def _join_parts(a: Value, b: Value) -> Value | None:
    parts = tuple(map(join, _parts(a), _parts(b)))
    return None if any(isinstance(part, Conflict) for part in parts) else _with_parts(a, parts)


def _join_arrays(a: Array, b: Array) -> Value | None:
    if a.dtype != b.dtype or a.ndim != b.ndim:
        return None
    if a.space is not b.space:
        base = Scalar(types.uint64, _UNALLOCATED)
        a, b = (attrs.evolve(array, space=Space.GENERIC, base=base) for array in (a, b))
    names = dict.fromkeys([*a.name.split(" or "), *b.name.split(" or ")])
    common = attrs.evolve(
        a,
        name=" or ".join(names),
        layout=a.layout if a.layout == b.layout else "A",
        alignment=min(a.alignment, b.alignment),
        read_only=a.read_only or b.read_only,
        depth=max(a.depth, b.depth),
    )
    return _join_parts(common, b)


def _optional(value: Value, other: Value) -> Maybe:
    if isinstance(value, Maybe):
        return value
    if is_none(value):
        return Maybe(FALSE, blank(other.value if isinstance(other, Maybe) else other))
    return Maybe(TRUE, value)


def join(a: Value, b: Value) -> Value:
    """The shape that can hold either value, or a `Conflict`."""
    if a is b or (isinstance(a, Host) and isinstance(b, Host) and _same_object(a, b)):
        return a
    if unrefined(a) is unrefined(b):
        return unrefined(a)
    joined: Value | None = None
    a, b = _as_run_time(a), _as_run_time(b)
    if isinstance(a, Conflict) or isinstance(b, Conflict):
        return a if isinstance(a, Conflict) else b
    if any(is_none(value) or isinstance(value, Maybe) for value in (a, b)):
        joined = _join_parts(_optional(a, b), _optional(b, a))
    elif isinstance(a, Scalar | Complex) and isinstance(b, Scalar | Complex):
        joined = _join_numbers(a, b)
    elif isinstance(a, Array) and isinstance(b, Array):
        joined = _join_arrays(a, b)
    elif isinstance(a, Tuple | Member | Range) and _outline(a) == _outline(b):
        joined = _join_parts(a, b)
    return joined or Conflict(f"cannot unify {a.type_name} and {b.type_name}")


def _outline(value: Value) -> Any:
    return type(value), getattr(value, "kind", None), len(_parts(value))


def blank(value: Value) -> Value:
    """What a variable holds on a path that never assigned it: zeros, as in Numba."""

    def zero(leaf: Scalar, in_array: bool) -> Scalar:
        fixed = in_array and not isinstance(leaf.operand, Reg)
        return leaf if fixed else constant(0, leaf.type)

    return _map(value, zero)


def loosen(value: Value) -> Value:
    """A shape for a variable that a loop changes, with room to grow."""

    def loosened(leaf: Scalar, in_array: bool) -> Scalar:
        if in_array and leaf.operand is not _UNALLOCATED:
            return leaf
        for low, high in _BOUNDS if leaf.type.bits == 64 and leaf.type.is_integer else ():
            if low <= leaf.low and leaf.high <= high:
                return Scalar(leaf.type, _UNALLOCATED, low, high)
        return Scalar(leaf.type, _UNALLOCATED)

    return _map(value, loosened)


def generalise(value: Value) -> Value:
    """The shape that holds every value of this type."""
    return _map(_as_run_time(value), lambda leaf, _: Scalar(leaf.type, _UNALLOCATED))


def outliving(value: Value) -> Value:
    """An argument as a function sees it: whatever arrays it holds last longer than the call."""
    if isinstance(value, Array):
        return attrs.evolve(value, depth=0)
    return _with_parts(value, tuple(map(outliving, _parts(value))))


def fingerprint(shape: Value) -> Hashable:
    """Equal for equal shapes."""
    match shape:
        case Scalar():
            return shape.type, shape.operand, shape.low, shape.high
        case Array():
            own: Hashable = shape.dtype, shape.space, shape.layout, shape.alignment, shape.read_only
            own = own, shape.depth
        case Host():
            own = shape.object if isinstance(shape.object, str) else id(shape.object)
        case Conflict():
            own = None
        case _:
            own = _outline(shape) if _parts(shape) or isinstance(shape, Tuple) else shape
    return own, *map(fingerprint, _parts(shape))


def allocate(shape: Value) -> Value:
    def allocated(leaf: Scalar, _: bool) -> Scalar:
        if leaf.operand is not _UNALLOCATED:
            return leaf
        return Scalar(leaf.type, Reg(leaf.width), leaf.low, leaf.high)

    return _map(shape, allocated)


def generic_address(ctx: Context, address: Scalar, space: Space) -> Scalar:
    if space not in WINDOWS:
        return address
    return ctx.compute(types.uint64, "add.s64", address, WINDOWS[space])


def pair_up(ctx: Context, shape: Value, value: Value) -> Iterator[tuple[Scalar, Operand]]:
    """Each scalar of the shape, with the operand that holds the value's part in its form."""
    if isinstance(shape, Maybe):
        value = _optional(value, shape)
    elif isinstance(shape, Complex):
        value = convert(ctx, value, shape.type)
    elif isinstance(shape, Array) and isinstance(value, Array) and shape.space is not value.space:
        value = attrs.evolve(value, base=generic_address(ctx, value.base, value.space))
    value = _as_run_time(value)
    if isinstance(shape, Scalar):
        unchanged = unrefined(value) is shape
        yield (
            shape,
            shape.operand if unchanged else ctx.operand(cast(ctx, value, shape.type), shape.width),
        )
    for part, given in zip(_parts(shape), _parts(value)):
        yield from pair_up(ctx, part, given)


def assign(ctx: Context, pairs: list[tuple[Value, Value]]) -> None:
    """Moves values into their allocated shapes, all at once, so that two can change places."""
    moves = [
        (leaf.operand, source)
        for shape, value in pairs
        for leaf, source in pair_up(ctx, shape, value)
        if isinstance(leaf.operand, Reg) and leaf.operand is not source
    ]
    written = {register for register, _ in moves}
    saved = {
        source: ctx.emit(_move(source), source)[0]
        for _, source in moves
        if isinstance(source, Reg) and source in written
    }
    for register, source in moves:
        source = saved.get(source, source) if isinstance(source, Reg) else source
        ctx.emit(_move(register), source, outputs=[register])


def _move(register: Reg) -> str:
    return "mov.pred" if register.width is Width.PRED else f"mov.b{register.width:d}"
