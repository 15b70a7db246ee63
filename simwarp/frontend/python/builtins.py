"""Python's built-in functions, and the constructors of numbers and tuples."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import attrs
import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import arithmetic, array_code, integers, operators, types
from simwarp.frontend.python.casts import (
    cast,
    convert,
    integer,
    logical,
    numeric,
    scalar,
    select,
    truth,
    unwrap,
    with_bounds,
)
from simwarp.frontend.python.constants import on_host
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.expressions import make_slice
from simwarp.frontend.python.indexing import get_item
from simwarp.frontend.python.intrinsic import implements
from simwarp.frontend.python.iteration import range_length, unpack
from simwarp.frontend.python.promotion import unify
from simwarp.frontend.python.types import Number, Vector, float32, float64, int64
from simwarp.frontend.python.values import (
    FALSE,
    TRUE,
    ZERO,
    Array,
    Complex,
    Host,
    Range,
    Scalar,
    Tuple,
    Value,
    constant,
    is_constant,
    to_host,
)
from simwarp.ir import HostThread


def _pair(ctx: Context, type: Number, args: tuple[Value, ...]) -> Value:
    if len(args) == 1:
        return cast(ctx, args[0], type)
    if len(args) != 2:
        raise CompileError(f"{type}() takes two numbers")
    return ctx.compute(type, "pack.b32.b16", *(cast(ctx, arg, type.part) for arg in args))


def _vector(ctx: Context, type: Vector, args: tuple[Value, ...]) -> Value:
    parts = [part for arg in args for part in (arg.items if isinstance(arg, Tuple) else [arg])]
    if len(parts) != len(type._fields):
        raise CompileError(f"{type}() takes {len(type._fields)} numbers, not {len(parts)}")
    return Tuple(tuple(cast(ctx, part, type.part) for part in parts), type)


def _named_tuple(
    ctx: Context, kind: Any, args: tuple[Value, ...], kwargs: dict[str, Value]
) -> Value:
    try:
        bound = inspect.signature(kind).bind(*args, **kwargs)
    except TypeError as error:
        raise CompileError(f"{kind.__name__}(): {error}") from None
    bound.apply_defaults()
    return Tuple(unpack(ctx, ctx.call(tuple, tuple(bound.arguments.values()))), kind)


def construct(
    ctx: Context, kind: Any, args: tuple[Value, ...], kwargs: dict[str, Value]
) -> Value | None:
    """A call of a type; None if `kind` is not one that kernels can make."""
    if isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return _named_tuple(ctx, kind, args, kwargs)
    number = types.as_number_type(kind)
    if not number and not isinstance(kind, Vector):
        return None
    if kwargs:
        raise CompileError(f"{number or kind}() takes no keyword arguments")
    if number is None:
        return _vector(ctx, kind, args)
    if number.kind == "p":
        return _pair(ctx, number, args)
    if len(args) != 1:
        raise CompileError(f"{number}() takes one number")
    is_boxed = isinstance(args[0], Array) and not args[0].shape
    return convert(ctx, get_item(ctx, args[0], Tuple(())) if is_boxed else args[0], number)


@implements(bool)
def _bool(ctx: Context, value: Value = FALSE) -> Value:
    return truth(ctx, value)


@implements(int)
def _int(ctx: Context, value: Value = ZERO) -> Value:
    number = scalar(ctx, value, "the argument of int()")
    return number if number.type.is_integer else cast(ctx, number, int64)


@implements(float)
def _float(ctx: Context, value: Value = ZERO) -> Value:
    if isinstance(value, Host) and isinstance(value.object, str):
        return on_host(ctx, float, value)
    number = scalar(ctx, value, "the argument of float()")
    return number if number.type.kind == "f" else cast(ctx, number, float64)


@implements(complex)
def _complex(ctx: Context, real: Value = ZERO, imag: Value | None = None) -> Value:
    single = all(part.type_name == "float32" for part in (real, imag) if part)
    type = types.complex64 if single else types.complex128
    if imag is None:
        return convert(ctx, real, type)
    return Complex(type, cast(ctx, real, type.part), cast(ctx, imag, type.part))


@implements(tuple)
def _tuple(ctx: Context, items: Value | None = None) -> Value:
    return Tuple(unpack(ctx, items) if items else ())


@implements(slice)
def _slice(
    ctx: Context, first: Value, stop: Value | None = None, step: Value | None = None
) -> Value:
    return make_slice(ctx, first, stop, step) if stop else make_slice(ctx, None, first, None)


@implements(type)
def _type(ctx: Context, value: Value) -> Any:
    if isinstance(value, Scalar | Complex):
        return value.type
    return type(to_host(value, "an argument of type() that is not a number"))


def _is_instance(value: Value, kind: Any) -> bool:
    if isinstance(kind, tuple):
        return any(_is_instance(value, one) for one in kind)
    if isinstance(value, Scalar | Complex):
        python = {"b": (bool, int), "i": (int,), "u": (int,), "f": (float,), "c": (complex,)}
        return types.as_number_type(kind) is value.type or kind in python.get(value.type.kind, ())
    if not isinstance(kind, type):
        return False
    if isinstance(value, Tuple):
        return kind is tuple or kind is value.kind
    return (
        isinstance(value.object, kind)
        if isinstance(value, Host)
        else (isinstance(value, Array) and kind is np.ndarray)
    )


@implements(isinstance)
def _isinstance(ctx: Context, value: Value, kind: Value) -> bool:
    return _is_instance(value, to_host(kind, "the type"))


@implements(len)
def _len(ctx: Context, value: Value) -> Value:
    value = unwrap(ctx, value)
    if isinstance(value, Array) and value.shape:
        return value.shape[0]
    if isinstance(value, Tuple):
        return constant(len(value.items))
    if isinstance(value, Range):
        return cast(ctx, range_length(ctx, value), value.start.type)
    if isinstance(value, Host):
        return on_host(ctx, len, value)
    raise CompileError(f"{value.described} has no len()")


@implements(abs)
def absolute(ctx: Context, given: Value) -> Value:
    value = numeric(ctx, given, "the argument of abs()")
    if isinstance(value, Complex):
        part = value.type.part
        return ctx.compute(part, f"libm.hypot.{part.ir}", value.real, value.imag)
    type = value.type
    if type is types.boolean:
        return cast(ctx, value, types.int8)
    if value.constant is not None:
        return constant(abs(value.constant), type)
    if not type.is_integer:
        return ctx.compute(type, f"abs.{type.ir}", value)
    if value.low >= 0:
        return value
    wide = cast(ctx, value, int64)
    result = integers.extreme(ctx, "max", wide, integers.subtract(ctx, ZERO, wide))
    if wide.low > int64.low:
        result = with_bounds(ctx, result, int64, 0, result.high)
    return cast(ctx, result, type)


def _better(ctx: Context, mnemonic: str, best: Value, other: Value) -> Scalar:
    a, b = (scalar(ctx, x, f"an argument of {mnemonic}()") for x in (best, other))
    type = unify(a.type, b.type)
    if type is None:
        raise CompileError(f"{mnemonic}() cannot compare {a.type} and {b.type}")
    a, b = cast(ctx, a, type), cast(ctx, b, type)
    if type.is_integer:
        return integers.extreme(ctx, mnemonic, a, b)
    wins = operators.compare(ctx, "lt" if mnemonic == "min" else "gt", b, a)
    return select(ctx, wins, b, a)


def _extreme(ctx: Context, mnemonic: str, args: Sequence[Value]) -> Value:
    if len(args) == 1 and isinstance(args[0], Array):
        return ctx.call(array_code.least if mnemonic == "min" else array_code.greatest, args[0])
    floats = [x for x in args if isinstance(x, Scalar) and x.type in types.REALS]
    if len(floats) == len(args) == 2 and not all(map(is_constant, args)):
        type = float32 if floats[0].type is floats[1].type is float32 else float64
        return ctx.compute(type, f"{mnemonic}.{type.ir}", *(cast(ctx, x, type) for x in args))
    candidates = unpack(ctx, args[0]) if len(args) == 1 else args
    if not candidates:
        raise CompileError(f"{mnemonic}() needs something to compare")
    return reduce(partial(_better, ctx, mnemonic), candidates)


@implements(min)
def _min(ctx: Context, *args: Value) -> Value:
    return _extreme(ctx, "min", args)


@implements(max)
def _max(ctx: Context, *args: Value) -> Value:
    return _extreme(ctx, "max", args)


@implements(sum)
def _sum(ctx: Context, items: Value, start: Value = ZERO) -> Value:
    return ctx.call(arithmetic.summed, items, start)


@implements(all)
def _all(ctx: Context, items: Value) -> Value:
    return reduce(partial(logical, ctx, "and"), (truth(ctx, x) for x in unpack(ctx, items)), TRUE)


@implements(any)
def _any(ctx: Context, items: Value) -> Value:
    return reduce(partial(logical, ctx, "or"), (truth(ctx, x) for x in unpack(ctx, items)), FALSE)


@implements(round)
def _round(ctx: Context, number: Value, ndigits: Value | None = None) -> Value:
    value = scalar(ctx, number, "the argument of round()")
    if value.type not in types.REALS:
        fits_single = value.type.bits <= 16
        value = cast(ctx, value, float32 if fits_single else float64)
    if ndigits is None:
        return ctx.compute(int64, "cvt.rni.s64.f64", cast(ctx, value, float64))
    digits = cast(ctx, integer(ctx, ndigits, "ndigits"), int64)
    return cast(ctx, ctx.call(arithmetic.rounded_to_digits, value, digits), value.type)


@attrs.frozen
class _Printer:
    """Prints text and numbers in turn, as Numba's calls of `printf` do."""

    pieces: tuple[str | Number, ...]

    def __call__(self, thread: HostThread) -> None:
        inputs = iter(thread.inputs)
        texts = (x if isinstance(x, str) else self._number(x, next(inputs)) for x in self.pieces)
        thread.print("".join(texts))

    @staticmethod
    def _number(type: Number, bits: int) -> str:
        if type is types.boolean:
            return str(bool(bits))
        value = np.uint64(bits).view(type.dtype)
        return f"{value:f}" if type is float64 else str(value)


def _printed(
    ctx: Context, value: Value, text: Callable[[str | Number], None], inputs: list[Scalar]
) -> None:
    value = unwrap(ctx, value)
    if isinstance(value, Scalar) and value.type.kind != "p":
        type = {"f": float64, "u": types.uint64}.get(value.type.kind, int64)
        text(value.type if value.type is types.boolean else type)
        inputs.append(cast(ctx, value, type))
    elif isinstance(value, Tuple):
        text("(")
        for place, item in enumerate(value.items):
            text(", " if place else "")
            _printed(ctx, item, text, inputs)
        text(",)" if len(value.items) == 1 else ")")
    elif isinstance(value, Host):
        text(str(value.object))
    else:
        raise CompileError(f"{value.described} cannot be printed in a kernel")


@implements(print)
def _print(ctx: Context, *values: Value) -> None:
    pieces: list[str | Number] = []
    inputs: list[Scalar] = []
    for place, value in enumerate(values):
        pieces.append(" " if place else "")
        _printed(ctx, value, pieces.append, inputs)
    ctx.emit("printf", *inputs, detail=_Printer((*pieces, "\n")))
