"""Turns the Python objects that a kernel names into values."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.device.device_array import DeviceArray, order_like, reachable
from simwarp.diagnostics.errors import CompileError, SimwarpError
from simwarp.frontend.python import types
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.intrinsic import Intrinsic, IntrinsicValue
from simwarp.frontend.python.types import Number
from simwarp.frontend.python.values import (
    Array,
    Complex,
    Host,
    Range,
    Scalar,
    Slice,
    Tuple,
    Value,
    constant,
    to_host,
)
from simwarp.ir import AddressOf, Space, Variable


def number_type(number: Any) -> Number | None:
    """The type that Numba gives a Python or NumPy number."""
    if isinstance(number, np.generic):
        found = types.element_type(number.dtype)
        return found if isinstance(found, Number) and found.kind != "p" else None
    if isinstance(number, bool):
        return types.boolean
    if isinstance(number, enum.Enum):
        return None
    if isinstance(number, int):
        fitting = (type for type in (types.int64, types.uint64) if type.low <= number <= type.high)
        return next(fitting, None)
    if isinstance(number, float):
        return types.float64
    return types.complex128 if isinstance(number, complex) else None


def layout_of(array: NDArray[Any]) -> str:
    return "C" if array.flags.c_contiguous else "F" if array.flags.f_contiguous else "A"


def alignment_of(array: NDArray[Any]) -> int:
    """What `Array.alignment` is for this array, if its allocation is aligned."""
    if not array.flags.aligned:
        return 1
    if types.element_type(array.dtype) is None:
        return math.gcd(16, array.itemsize, *array.strides)
    return 16


def _described(name: str, array: NDArray[Any], space: Space, base: Scalar) -> Array:
    dtype = types.as_dtype(array.dtype)
    shape, strides = tuple(map(constant, array.shape)), tuple(map(constant, array.strides))
    layout, alignment = layout_of(array), alignment_of(array)
    return Array(name, dtype, space, base, shape, strides, layout, alignment, space is Space.CONST)


def _constant_array(name: str, array: NDArray[Any]) -> Array:
    packed = np.array(array, types.as_dtype(array.dtype.newbyteorder("=")), order=order_like(array))
    variable = Variable(name, Space.CONST, packed.nbytes, 16, item_size=packed.itemsize)
    variable.initial += packed.tobytes("A")
    return _described(name, packed, Space.CONST, Scalar(types.uint64, AddressOf(variable)))


def capture(ctx: Context, thing: Any, name: str = "a constant") -> Value:
    if isinstance(thing, Value):
        return thing
    if type := number_type(thing):
        if type.kind == "c":
            return Complex(type, constant(thing.real, type.part), constant(thing.imag, type.part))
        return constant(thing, type)
    if isinstance(thing, IntrinsicValue):
        return capture(ctx, thing.lower(ctx))
    if isinstance(thing, tuple):
        kind = thing.__class__ if hasattr(thing, "_fields") else None
        return Tuple(tuple(capture(ctx, item, name) for item in thing), kind)
    if isinstance(thing, slice):
        limits = thing.start, thing.stop, thing.step
        return Slice(*(None if limit is None else constant(limit) for limit in limits))
    if isinstance(thing, range):
        return Range(constant(thing.start), constant(thing.stop), constant(thing.step))
    if isinstance(thing, np.ndarray | np.void | DeviceArray):
        if id(thing) not in ctx.frozen:
            if (on_device := reachable(thing)) is not None:
                base = constant(on_device.address, types.uint64)
                array = _described(name, on_device._array, Space.GLOBAL, base)
            else:
                array = _constant_array(name, np.asarray(thing))
            ctx.frozen[id(thing)] = array, thing  # the object is kept so that its id stays its own
        captured: Array = ctx.frozen[id(thing)][0]
        return captured
    home = thing._key[0] if isinstance(thing, Intrinsic) else getattr(thing, "__module__", None)
    ctx.uses_library |= str(home).startswith("simwarp.lib.")
    return Host(thing)


def on_host(ctx: Context, function: Callable[..., Any], *args: Value, **kwargs: Value) -> Value:
    """Calls a Python function on constants, now."""
    positional = [to_host(arg) for arg in args]
    named = {name: to_host(arg, name) for name, arg in kwargs.items()}
    try:
        result = function(*positional, **named)
    except CompileError:
        raise
    except SimwarpError as error:
        raise CompileError(str(error)) from None
    except Exception as error:
        raise CompileError(f"{type(error).__name__}: {error}") from None
    return capture(ctx, result)
