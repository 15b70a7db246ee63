"""Shuffles, votes and matches. Masks have as many bits as the target's warp has lanes."""

from __future__ import annotations

from functools import partial

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import integers
from simwarp.frontend.python.extending import (
    Context,
    Intrinsic,
    Scalar,
    Tuple,
    Value,
    cast,
    constant,
    integer,
    intrinsic,
    intrinsic_value,
    scalar,
    select,
    truth,
)
from simwarp.frontend.python.types import Number, boolean, int32, uint32, uint64
from simwarp.ir import Operand, Special


def _unsigned_mask(ctx: Context) -> Number:
    return uint32 if ctx.target.warp_size == 32 else uint64


def _lanes(ctx: Context, register: Operand, signed_at_32: bool = False) -> Scalar:
    """Numba's ballots and matches are int32, and its other masks uint32."""
    type = int32 if signed_at_32 and ctx.target.warp_size == 32 else _unsigned_mask(ctx)
    return Scalar(type, register)


def _members(ctx: Context, mask: Value) -> Operand:
    return ctx.operand(cast(ctx, integer(ctx, mask, "the mask"), _unsigned_mask(ctx)))


@intrinsic_value
def warpsize(ctx: Context) -> Scalar:
    """The number of lanes in a warp of the target."""
    return constant(ctx.target.warp_size, int32)


@intrinsic_value
def laneid(ctx: Context) -> Scalar:
    """The thread's index in its warp."""
    return Scalar(int32, Special.LANEID, 0, ctx.target.warp_size - 1)


@intrinsic_value
def full_mask(ctx: Context) -> Scalar:
    """Every lane of the warp."""
    return constant(-1, _unsigned_mask(ctx))


@intrinsic
def activemask(ctx: Context) -> Scalar:
    """The mask of the lanes that are executing this instruction together."""
    return _lanes(ctx, ctx.emit(f"activemask.b{ctx.target.warp_size}")[0])


@intrinsic
def lanemask_lt(ctx: Context) -> Scalar:
    """The lanes below this one."""
    bits = ctx.target.warp_size
    (own,) = ctx.emit(f"shl.b{bits}", 1, Special.LANEID)
    return _lanes(ctx, ctx.emit(f"sub.u{bits}", own, 1)[0])


@intrinsic
def syncwarp(ctx: Context, mask: Value | None = None) -> None:
    """Waits for the lanes in the mask, by default all, and orders memory among them."""
    ctx.emit("bar.warp.sync", _members(ctx, mask or full_mask.lower(ctx)))


def _exchanged(ctx: Context, given: Value) -> tuple[Scalar, int]:
    """A value for other lanes to see, and the bits of the register that carries it."""
    value = scalar(ctx, given, "a value that lanes exchange")
    if value.type is boolean:
        value = cast(ctx, value, int32)
    return value, value.type.ir.width


def _shuffle(mode: str, ctx: Context, mask: Value, value: Value, operand: Value) -> Scalar:
    size = ctx.target.warp_size
    sent, bits = _exchanged(ctx, value)
    lane = cast(ctx, integer(ctx, operand, "the lane or distance"), uint32)
    if mode != "idx" and ctx.target.long_shuffle == "keeps-own" and lane.high >= size:
        lane = select(ctx, integers.compare(ctx, "lt", lane, constant(size)), lane, constant(0))
    source, _ = ctx.emit(f"lane.source.{mode}", lane, 0 if mode == "up" else size - 1)
    return ctx.compute(sent.type, f"shfl.sync.b{bits}", sent, source, _members(ctx, mask))


@intrinsic
def shfl_sync(ctx: Context, mask: Value, value: Value, src_lane: Value) -> Scalar:
    """The value that `src_lane` has."""
    return _shuffle("idx", ctx, mask, value, src_lane)


@intrinsic
def shfl_up_sync(ctx: Context, mask: Value, value: Value, delta: Value) -> Scalar:
    """The value `delta` lanes below; the lowest lanes keep their own."""
    return _shuffle("up", ctx, mask, value, delta)


@intrinsic
def shfl_down_sync(ctx: Context, mask: Value, value: Value, delta: Value) -> Scalar:
    """The value `delta` lanes above; the highest lanes keep their own."""
    return _shuffle("down", ctx, mask, value, delta)


@intrinsic
def shfl_xor_sync(ctx: Context, mask: Value, value: Value, lane_mask: Value) -> Scalar:
    """The value in lane `laneid ^ lane_mask`."""
    return _shuffle("bfly", ctx, mask, value, lane_mask)


def _predicate(ctx: Context, predicate: Value) -> Scalar:
    if scalar(ctx, predicate, "the predicate").type.kind not in "biu":
        raise CompileError(
            f"the predicate must be a boolean or an integer, not {predicate.type_name}"
        )
    return truth(ctx, predicate)


def _vote(mode: str, ctx: Context, mask: Value, predicate: Value) -> Scalar:
    """Whether the predicate is true in all or in any lanes of the mask, or equal in all."""
    spelling = f"vote.sync.{mode}.pred"
    return ctx.compute(boolean, spelling, _predicate(ctx, predicate), _members(ctx, mask))


all_sync = Intrinsic(partial(_vote, "all"), "all_sync")
any_sync = Intrinsic(partial(_vote, "any"), "any_sync")
eq_sync = Intrinsic(partial(_vote, "uni"), "eq_sync")


@intrinsic
def ballot_sync(ctx: Context, mask: Value, predicate: Value) -> Scalar:
    """The lanes of the mask whose predicate is true."""
    spelling = f"vote.sync.ballot.b{ctx.target.warp_size}"
    (lanes,) = ctx.emit(spelling, _predicate(ctx, predicate), _members(ctx, mask))
    return _lanes(ctx, lanes, signed_at_32=True)


def _match(ctx: Context, mode: str, mask: Value, value: Value) -> tuple[Operand, ...]:
    sent, bits = _exchanged(ctx, value)
    spelling = f"match.{mode}.sync.b{bits}.b{ctx.target.warp_size}"
    return ctx.emit(spelling, sent, _members(ctx, mask))


@intrinsic
def match_any_sync(ctx: Context, mask: Value, value: Value) -> Scalar:
    """The lanes of the mask that have the same value as this one."""
    return _lanes(ctx, _match(ctx, "any", mask, value)[0], signed_at_32=True)


@intrinsic
def match_all_sync(ctx: Context, mask: Value, value: Value) -> Tuple:
    """The mask and True if all its lanes have the same value, otherwise 0 and False."""
    lanes, same = _match(ctx, "all", mask, value)
    return Tuple((_lanes(ctx, lanes, signed_at_32=True), Scalar(boolean, same)))
