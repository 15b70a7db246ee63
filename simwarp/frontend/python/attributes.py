"""Attributes and methods of numbers, tuples, arrays and constants."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import attrs
import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Kind
from simwarp.frontend.python import array_code, indexing, integers, memory, operators, types
from simwarp.frontend.python.casts import cast, convert, integer, reinterpret, unwrap
from simwarp.frontend.python.constants import capture
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.intrinsic import Intrinsic, implement, implements
from simwarp.frontend.python.types import int64
from simwarp.frontend.python.values import (
    ONE,
    Array,
    Complex,
    Host,
    Member,
    Method,
    Range,
    Scalar,
    Slice,
    Tuple,
    Value,
    constant,
    is_constant,
    to_host,
)
from simwarp.ir import Failure

_WRONG_SIZE = Failure(Kind.TRAP, "ValueError: the array's size would change", also=ValueError)


class NoAttribute(CompileError):
    pass


def _product(ctx: Context, extents: tuple[Scalar, ...]) -> Scalar:
    return reduce(partial(integers.multiply, ctx), extents, ONE)


def _reshape(ctx: Context, array: Array, *shape: Value) -> Array:
    if array.layout != "C":
        raise CompileError("only a C-contiguous array can be reshaped in a kernel")
    given = shape[0].items if len(shape) == 1 and isinstance(shape[0], Tuple) else shape
    extents = [cast(ctx, integer(ctx, extent, "an extent"), int64) for extent in given]
    size = _product(ctx, array.shape)
    for place, extent in enumerate(extents):
        if extent.constant == -1:
            others = _product(ctx, (*extents[:place], *extents[place + 1 :]))
            extents[place] = integers.floor_divide(ctx, size, others)[0]
    ctx.raise_if(integers.compare(ctx, "ne", size, _product(ctx, tuple(extents))), _WRONG_SIZE)
    strides = memory.packed_strides(ctx, extents, array.dtype.itemsize)
    return attrs.evolve(array, shape=tuple(extents), strides=strides)


def _ravel(ctx: Context, array: Array) -> Array:
    return _reshape(ctx, array, _product(ctx, array.shape))


def _transpose(ctx: Context, array: Array) -> Array:
    layout = {"C": "F", "F": "C", "A": "A"}[array.layout] if array.ndim > 1 else array.layout
    return attrs.evolve(array, shape=array.shape[::-1], strides=array.strides[::-1], layout=layout)


def _view_array(ctx: Context, array: Array, dtype: Value) -> Array:
    wanted = types.as_dtype(to_host(dtype, "the type of a view"))
    # Widening a packed record's elements does not align them; anything else is the user's promise.
    alignment = 16 if array.alignment >= min(array.dtype.itemsize, 8) else array.alignment
    if types.element_type(wanted) is None:
        alignment = math.gcd(alignment, wanted.itemsize)
    viewed = attrs.evolve(array, dtype=wanted, alignment=alignment)
    if wanted.itemsize == array.dtype.itemsize:
        return viewed
    if not array.shape or array.strides[-1].constant != array.dtype.itemsize:
        raise CompileError("to change the size of its elements, the last axis must be contiguous")
    size = integers.multiply(ctx, array.shape[-1], array.strides[-1])
    extent, rest = integers.floor_divide(ctx, size, constant(wanted.itemsize))
    ctx.raise_if(integers.compare(ctx, "ne", rest, constant(0)), _WRONG_SIZE)
    shape, strides = (*array.shape[:-1], extent), (*array.strides[:-1], constant(wanted.itemsize))
    return attrs.evolve(viewed, shape=shape, strides=strides)


def _complex_part(ctx: Context, array: Array, name: str) -> Array | None:
    element = types.element_type(array.dtype)
    if not isinstance(element, types.Number) or element.kind != "c":
        return array if name == "real" else None
    part = element.part.dtype
    return indexing.part_view(ctx, array, name, part, part.itemsize * (name == "imag"))


_ARRAY_PROPERTIES: dict[str, Callable[[Context, Array], Any]] = {
    "shape": lambda _, array: Tuple(array.shape),
    "strides": lambda _, array: Tuple(array.strides),
    "ndim": lambda _, array: array.ndim,
    "dtype": lambda _, array: array.dtype,
    "itemsize": lambda _, array: array.dtype.itemsize,
    "size": lambda ctx, array: _product(ctx, array.shape),
    "nbytes": lambda ctx, array: _product(ctx, (*array.shape, constant(array.dtype.itemsize))),
    "T": _transpose,
    "flat": lambda ctx, array: array if array.ndim == 1 else _ravel(ctx, array),
    "real": lambda ctx, array: _complex_part(ctx, array, "real"),
    "imag": lambda ctx, array: _complex_part(ctx, array, "imag"),
}
_ARRAY_METHODS = {
    "reshape": Intrinsic(_reshape, "reshape"),
    "ravel": Intrinsic(_ravel, "ravel"),
    "transpose": Intrinsic(_transpose, "transpose"),
    "view": Intrinsic(_view_array, "view"),
    "fill": Intrinsic(indexing.fill),
    "sum": array_code.total,
    "prod": array_code.product,
    "mean": array_code.mean,
    "min": array_code.least,
    "max": array_code.greatest,
    "any": array_code.any_true,
    "all": array_code.all_true,
}


def _call_method(name: str, ctx: Context, a: Value) -> Value:
    return ctx.call(get_attribute(ctx, a, name))


for _name in ("sum", "prod", "mean", "min", "max", "any", "all"):
    implement(getattr(np, _name), Intrinsic(partial(_call_method, _name), f"np.{_name}"))


def _of_array(ctx: Context, array: Array, name: str) -> Any:
    is_field = indexing.is_record(array) and name in (array.dtype.names or ())
    if is_field and (not array.shape or name not in _ARRAY_PROPERTIES):
        return indexing.get_item(ctx, array, Host(name))
    if name in _ARRAY_METHODS:
        return Method(_ARRAY_METHODS[name], array)
    return _ARRAY_PROPERTIES[name](ctx, array) if name in _ARRAY_PROPERTIES else None


def _conjugate(ctx: Context, number: Value) -> Value:
    if not isinstance(number, Complex):
        return number
    imag = cast(ctx, operators.unary(ctx, "neg", number.imag), number.type.part)
    return Complex(number.type, number.real, imag)


def _view_number(ctx: Context, number: Scalar, dtype: Value) -> Scalar:
    wanted = types.element_type(types.as_dtype(to_host(dtype, "the type of a view")))
    if not isinstance(wanted, types.Number):
        raise CompileError(f"cannot view a {number.type} as a {wanted or 'record'}")
    return reinterpret(ctx, number, wanted)


def population_count(ctx: Context, number: Value) -> Scalar:
    """The number of bits that are set."""
    bits = integer(ctx, number)
    unsigned = cast(ctx, bits, types.NUMBERS[f"uint{bits.type.bits}"])
    return ctx.compute(bits.type, f"popc.b{unsigned.width:d}", unsigned, bounds=(0, 64))


_NUMBER_METHODS = {
    "conjugate": Intrinsic(_conjugate, "conjugate"),
    "item": Intrinsic(lambda _, number: number, "item"),
    "view": Intrinsic(_view_number, "number.view"),
    "bit_count": Intrinsic(population_count, "bit_count"),
}


def _of_number(ctx: Context, number: Scalar | Complex, name: str) -> Any:
    if isinstance(number, Complex):
        own = {"real": number.real, "imag": number.imag}
        return Method(_NUMBER_METHODS[name], number) if name == "conjugate" else own.get(name)
    if name in _NUMBER_METHODS:
        return Method(_NUMBER_METHODS[name], number)
    if number.type.kind == "p":
        return operators.halves(ctx, number)["xy".index(name)] if name in ("x", "y") else None
    return {"real": number, "imag": convert(ctx, constant(0), number.type)}.get(name)


def _of_constant(ctx: Context, owner: Any, name: str) -> Value:
    described = getattr(owner, "__name__", None) or f"a {type(owner).__name__}"
    try:
        # Frozen, because `module.SIZE` is a global as much as `SIZE` is.
        key = id(owner), name
        if key not in ctx.frozen:
            ctx.frozen[key] = getattr(owner, name), owner
    except AttributeError:
        raise NoAttribute(f"{described} has no attribute {name!r}") from None
    except Exception as error:
        raise CompileError(f"{described}.{name} raised {error!r}") from None
    return capture(ctx, ctx.frozen[key][0], name)


def get_attribute(ctx: Context, owner: Value, name: str) -> Value:
    owner = unwrap(ctx, owner)
    found: Any = None
    match owner:
        case Host():
            return _of_constant(ctx, owner.object, name)
        case Array():
            found = _of_array(ctx, owner, name)
        case Scalar() | Complex():
            found = _of_number(ctx, owner, name)
        case Tuple() if name in getattr(owner.kind, "_fields", ()):
            found = owner.items[owner.kind._fields.index(name)]
        case Tuple() if owner.kind and is_constant(owner):
            return _of_constant(ctx, to_host(owner), name)
        case Range() | Slice() if name in ("start", "stop", "step"):
            return capture(ctx, getattr(owner, name))
        case Member():
            choices = tuple(_of_constant(ctx, member, name) for member in owner.kind)
            found = indexing.get_item(ctx, Tuple(choices), owner.ordinal)
    if found is None:
        raise NoAttribute(f"{owner.described} has no attribute {name!r} in a kernel")
    return capture(ctx, found)


def set_attribute(ctx: Context, owner: Value, name: str, value: Value) -> None:
    if not isinstance(owner, Array) or not indexing.is_record(owner):
        raise CompileError(f"the attributes of {owner.described} cannot be assigned in a kernel")
    indexing.set_item(ctx, owner, Host(name), value)


@implements(getattr)
def _getattr(ctx: Context, owner: Value, name: Value, default: Value | None = None) -> Value:
    try:
        return get_attribute(ctx, owner, to_host(name, "the name of an attribute"))
    except NoAttribute:
        if default is None:
            raise
        return default


@implements(hasattr)
def _hasattr(ctx: Context, owner: Value, name: Value) -> bool:
    missing = Host(...)
    return _getattr(ctx, owner, name, missing) is not missing
