"""Shuffles and ballots among the active lanes, which HIP and Ascend C define alike."""

from __future__ import annotations

from typing import Any

from simwarp import cuda
from simwarp.frontend.python.casts import negation
from simwarp.frontend.python.extending import (
    Context,
    Scalar,
    Value,
    cast,
    integer,
    intrinsic,
    truth,
    types,
)
from simwarp.frontend.shuffles import INACTIVE_SOURCE, wrong_width
from simwarp.lib._checks import INVALID, expect
from simwarp.lib._words import each_word


def indexed(lane: Any, source: Any, width: Any) -> Any:
    return (lane & -width) + (source & (width - 1))


def up(lane: Any, delta: Any, width: Any) -> Any:
    return lane if lane - delta < lane & -width else lane - delta


def down(lane: Any, delta: Any, width: Any) -> Any:
    return lane if lane + delta >= (lane & -width) + width else lane + delta


def butterfly(lane: Any, mask: Any, width: Any) -> Any:
    return lane if lane ^ mask >= (lane & -width) + width else lane ^ mask


def is_active(lane: Any) -> Any:
    return (cuda.activemask() >> lane) & 1 != 0


@intrinsic
def from_lane(ctx: Context, value: Value, source: Value) -> Value:
    """The value in another lane, by the target's own instruction."""
    last = ctx.target.warp_size - 1
    lane = ctx.compute(types.int32, "and.b32", integer(ctx, source), last, bounds=(0, last))
    if ctx.target.inactive_source == "undefined":
        ctx.check(negation(ctx, truth(ctx, ctx.call(is_active, lane))), INACTIVE_SOURCE, lane)
    if "ds_permute" in ctx.target.features:
        (address,) = ctx.emit("shl.b32", lane, 2)
        return each_word(ctx, value, lambda word: ctx.emit("ds_bpermute_b32", address, word)[0])
    return each_word(ctx, value, lambda word: ctx.emit("shfl.b32", word, lane)[0])


def _is_power_of_two_up_to(width: Any, most: Any) -> Any:
    return (width >= 1) & (width <= most) & (width & (width - 1) == 0)


def shuffle(
    ctx: Context, rule: Any, value: Value, operand: Scalar, width: Value, widest: int
) -> Value:
    lanes = cast(ctx, integer(ctx, width, "the width"), types.int64)
    message = wrong_width(widest)
    ctx.call(expect, ctx.call(_is_power_of_two_up_to, lanes, widest), INVALID, message, width)
    source = ctx.call(rule, cuda.laneid, cast(ctx, operand, types.int64), lanes)
    return ctx.call(from_lane, value, source)


def ballot(ctx: Context, predicate: Value, type: types.Number) -> Scalar:
    (lanes,) = ctx.emit(f"vote.ballot.b{type.bits}", truth(ctx, predicate))
    return Scalar(type, lanes)
