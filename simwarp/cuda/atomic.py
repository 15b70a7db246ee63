"""Atomic updates of an array's element. Each returns the old value."""

from __future__ import annotations

from functools import partial

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import operators
from simwarp.frontend.python.extending import (
    Array,
    Context,
    Intrinsic,
    Scalar,
    Value,
    cast,
    constant,
    element_address,
    intrinsic,
    require_writable,
    types,
)
from simwarp.frontend.python.types import Number, int32, int64, uint32, uint64
from simwarp.ir import Space

_INTEGERS = (int32, uint32, int64, uint64)
_NUMBERS = (*_INTEGERS, *types.REALS)
_TYPES: dict[str, tuple[Number, ...]] = {
    **dict.fromkeys(("add", "sub"), (*_NUMBERS, *types.HALVES, *types.PAIRS)),
    **dict.fromkeys(("max", "min", "nanmax", "nanmin"), _NUMBERS),
    **dict.fromkeys(("and", "or", "xor", "exch", "cas"), _INTEGERS),
    **dict.fromkeys(("inc", "dec"), (uint32, uint64)),
}


def _spelling(mode: str, type: Number) -> str:
    if mode in ("and", "or", "xor", "exch", "cas"):
        return f"{mode}.b{type.bits}"
    if mode in ("add", "sub"):
        return f"add.{f'u{type.bits}' if type.is_integer else type.ir}"
    return f"{mode.removeprefix('nan') if type.is_integer else mode}.{type.ir}"


def _update(mode: str, ctx: Context, array: Value, index: Value, *operands: Value) -> Scalar:
    type = types.element_type(array.dtype) if isinstance(array, Array) else None
    if not isinstance(array, Array) or not isinstance(type, Number) or type not in _TYPES[mode]:
        names = ", ".join(map(str, _TYPES[mode]))
        raise CompileError(f"atomic {mode} needs an array of {names}, not {array.type_name}")
    if array.space is Space.LOCAL:
        raise CompileError(f"atomics cannot work on {array.name}, which is in local memory")
    require_writable(array)
    if array.ndim == 1 and isinstance(index, Scalar) and not index.type.is_integer:
        index = cast(ctx, index, int64)  # Numba allows it here, though not in a subscript
    address = element_address(ctx, array, index)
    values = [cast(ctx, operand, type) for operand in operands]
    if mode == "sub":
        values = [cast(ctx, operators.unary(ctx, "neg", values[0]), type)]
    # Numba leaves the address of a float's atomic generic, unless it is shared.
    space = "" if address.space is Space.GLOBAL and not type.is_integer else address.suffix
    spelling = f"atom{space}.{_spelling(mode, type)}"
    if type in (*types.HALVES, *types.PAIRS):
        spelling += ".noftz"
    return ctx.compute(type, spelling, address.base.operand, *values, offset=address.offset)


def _with_value(mode: str, ctx: Context, array: Value, idx: Value, val: Value) -> Scalar:
    """Updates `array[idx]` atomically, and returns its old value."""
    return _update(mode, ctx, array, idx, val)


def _atomic(mode: str) -> Intrinsic:
    return Intrinsic(partial(_with_value, mode), f"atomic.{mode}")


add, sub, inc, dec, exch = map(_atomic, ("add", "sub", "inc", "dec", "exch"))
and_, or_, xor = map(_atomic, ("and", "or", "xor"))
max, min, nanmax, nanmin = map(_atomic, ("max", "min", "nanmax", "nanmin"))


@intrinsic
def cas(ctx: Context, array: Value, idx: Value, old: Value, val: Value) -> Scalar:
    """Writes `val` to `array[idx]` if that equals `old`, and returns its old value."""
    return _update("cas", ctx, array, idx, old, val)


@intrinsic
def compare_and_swap(ctx: Context, array: Value, old: Value, val: Value) -> Scalar:
    """`cas` on the first element."""
    return _update("cas", ctx, array, constant(0), old, val)
