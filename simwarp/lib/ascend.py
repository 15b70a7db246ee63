"""Ascend C's SIMT warp operations. None takes a mask: the active lanes take part."""

from __future__ import annotations

from typing import Any

from simwarp import cuda
from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python.extending import (
    Context,
    Intrinsic,
    Scalar,
    Value,
    cast,
    constant,
    intrinsic,
    truth,
    types,
)
from simwarp.lib import _lanes
from simwarp.lib._checks import integer_in, require_feature

__all__ = [
    "thread_barrier",
    "thread_fence",
    "uni",
    "warp_active_mask",
    "warp_all_sync",
    "warp_any_sync",
    "warp_ballot_sync",
    "warp_reduce_add_sync",
    "warp_reduce_max_sync",
    "warp_reduce_min_sync",
    "warp_shfl_down_sync",
    "warp_shfl_sync",
    "warp_shfl_up_sync",
    "warp_shfl_xor_sync",
]

_REDUCED = ("int32", "uint32", "float16", "float32")
_SHUFFLED = (*_REDUCED, "int64", "uint64", "half2", "bfloat16", "bfloat16x2")
_VENDOR_NAMES = {"float16": "float16 (half)", "float32": "float32 (float)"}
_LANES = 32
_WHOLE_WARP = constant(_LANES)


def _typed(name: str, value: Value, allowed: tuple[str, ...]) -> Scalar:
    if not isinstance(value, Scalar) or value.type.name not in allowed:
        listed = ", ".join(_VENDOR_NAMES.get(type, type) for type in allowed)
        raise CompileError(f"{name} does not take a value of type {value.type_name}, only {listed}")
    return value


def _vote(name: str, mode: str, summary: str) -> Intrinsic:
    def lower(ctx: Context, predicate: Value) -> Scalar:
        result = ctx.compute(types.boolean, f"vote.{mode}.pred", truth(ctx, predicate))
        return cast(ctx, result, types.int32)

    lower.__doc__ = summary
    return Intrinsic(lower, name)


warp_all_sync = _vote("warp_all_sync", "all", "1 if every active lane's predicate is nonzero.")
warp_any_sync = _vote("warp_any_sync", "any", "1 if some active lane's predicate is nonzero.")
uni = _vote("uni", "uni", "1 if the active lanes agree on whether the predicate is nonzero.")


@intrinsic
def warp_ballot_sync(ctx: Context, predicate: Value) -> Scalar:
    """The active lanes whose predicate is nonzero."""
    return _lanes.ballot(ctx, predicate, types.NUMBERS[f"uint{ctx.target.warp_size}"])


@intrinsic
def warp_active_mask(ctx: Context) -> Value:
    """The lanes on the path that is being executed."""
    return ctx.call(cuda.activemask)


def _shuffle(name: str, rule: Any, summary: str) -> Intrinsic:
    def lower(ctx: Context, value: Value, operand: Value, width: Value = _WHOLE_WARP) -> Value:
        sent = _typed(name, value, _SHUFFLED)
        given = integer_in(ctx, operand, range(_LANES), f"the operand of {name}")
        return _lanes.shuffle(ctx, rule, sent, cast(ctx, given, types.uint32), width, _LANES)

    lower.__doc__ = summary
    return Intrinsic(lower, name)


warp_shfl_sync = _shuffle(
    "warp_shfl_sync", _lanes.indexed, "The value in lane `operand % width` of this lane's group."
)
warp_shfl_up_sync = _shuffle(
    "warp_shfl_up_sync", _lanes.up, "The value so many lanes below, if that is in the group."
)
warp_shfl_down_sync = _shuffle(
    "warp_shfl_down_sync", _lanes.down, "The value so many lanes above, if that is in the group."
)
warp_shfl_xor_sync = _shuffle(
    "warp_shfl_xor_sync",
    _lanes.butterfly,
    "The value in `lane ^ operand`, unless in a later group.",
)


def _reduction(mode: str, summary: str) -> Intrinsic:
    name = f"warp_reduce_{mode}_sync"

    def lower(ctx: Context, value: Value) -> Scalar:
        given = _typed(name, value, _REDUCED)
        if mode == "add" and not given.type.is_integer:
            require_feature(ctx, "warp_reduce_float")
        return ctx.compute(given.type, f"warp_reduce.{mode}.{given.type.ir}", given)

    lower.__doc__ = summary
    return Intrinsic(lower, name)


warp_reduce_add_sync = _reduction("add", "The sum over the active lanes, as a binary tree.")
warp_reduce_max_sync = _reduction("max", "The greatest value among the active lanes.")
warp_reduce_min_sync = _reduction("min", "The least value among the active lanes.")


@intrinsic
def thread_barrier(ctx: Context) -> None:
    """Waits for every thread of the block, and orders memory among them."""
    ctx.call(cuda.syncthreads)


@intrinsic
def thread_fence(ctx: Context) -> None:
    """Orders this thread's earlier writes, as all other threads see them. It waits for nobody."""
    ctx.call(cuda.threadfence)
