"""HIP's wave functions, and the instructions under them."""

from __future__ import annotations

from typing import Any

from simwarp import cuda
from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python.extending import (
    Context,
    Scalar,
    Value,
    cast,
    constant,
    convert,
    integer,
    intrinsic,
    numeric,
    scalar,
    to_host,
    types,
)
from simwarp.frontend.python.merging import unrefined
from simwarp.frontend.python.values import FALSE, NONE, ZERO, is_none
from simwarp.lib import _lanes
from simwarp.lib._checks import INVALID, constant_in, expect, integer_in, require_feature
from simwarp.lib._words import each_word, to_words

_ALL_FOUR = constant(0xF)
_DPP_CONTROLS = {
    *range(0x100),
    *(family + distance for family in (0x100, 0x110, 0x120) for distance in range(1, 16)),
    *(0x130, 0x134, 0x138, 0x13C),
    *range(0x140, 0x144),
    *range(0x150, 0x160),
}


def _shuffle(ctx: Context, rule: Any, value: Value, operand: Value, width: Value) -> Value:
    if rule is not _lanes.indexed:  # which takes any lane, modulo the width
        integer_in(ctx, operand, range(1 << 31), "a shuffle's distance or mask")
    signed = cast(ctx, integer(ctx, operand, "the lane"), types.int32)
    wave = ctx.target.warp_size
    lanes = constant(wave) if is_none(width) else width
    return _lanes.shuffle(ctx, rule, value, signed, lanes, wave)


@intrinsic
def shfl(ctx: Context, value: Value, source: Value, width: Value = NONE) -> Value:
    """The value in lane `source % width` of this lane's group."""
    return _shuffle(ctx, _lanes.indexed, value, source, width)


@intrinsic
def shfl_up(ctx: Context, value: Value, delta: Value, width: Value = NONE) -> Value:
    """The value so many lanes below, if that is in the group, and otherwise its own."""
    return _shuffle(ctx, _lanes.up, value, delta, width)


@intrinsic
def shfl_down(ctx: Context, value: Value, delta: Value, width: Value = NONE) -> Value:
    """The value so many lanes above, if that is in the group, and otherwise its own."""
    return _shuffle(ctx, _lanes.down, value, delta, width)


@intrinsic
def shfl_xor(ctx: Context, value: Value, mask: Value, width: Value = NONE) -> Value:
    """The value in `lane ^ mask`, unless that is in a later group."""
    return _shuffle(ctx, _lanes.butterfly, value, mask, width)


@intrinsic
def ballot(ctx: Context, predicate: Value) -> Scalar:
    """The active lanes whose predicate is true, as a uint64 at every wave size."""
    return _lanes.ballot(ctx, predicate, types.uint64)


@intrinsic
def wave_barrier(ctx: Context) -> None:
    """Orders memory among the lanes of a wave. It is no barrier for the workgroup."""
    in_step = ctx.target.scheduling == "lockstep"
    ctx.call(cuda.syncwarp, ctx.call(cuda.activemask) if in_step else cuda.full_mask)


def _permute(ctx: Context, spelling: str, address: Value, value: Value, offset: Value) -> Value:
    require_feature(ctx, "ds_permute")
    (place,) = ctx.emit("mov.b32", integer(ctx, address, "the address"))
    if added := constant_in(offset, range(1 << 16), "the offset"):
        (place,) = ctx.emit("add.u32", place, added)
    return each_word(ctx, value, lambda word: ctx.emit(spelling, place, word)[0])


@intrinsic
def ds_bpermute(ctx: Context, address: Value, value: Value, offset: Value = ZERO) -> Value:
    """The value in lane `(address + offset) // 4`, or 0 if that lane is inactive."""
    return _permute(ctx, "ds_bpermute_b32", address, value, offset)


@intrinsic
def ds_permute(ctx: Context, address: Value, value: Value, offset: Value = ZERO) -> Value:
    """Sends the value to lane `(address + offset) // 4`, and gives what came here, or 0."""
    return _permute(ctx, "ds_permute_b32", address, value, offset)


@intrinsic
def ds_swizzle(ctx: Context, value: Value, pattern: Value) -> Value:
    """The value in the lane that a constant pattern names, in its bit-mask or its quad mode."""
    require_feature(ctx, "ds_permute")
    bits = constant_in(pattern, range(1 << 16), "the pattern")
    if bits >= 0xC000:
        raise CompileError(f"the rotate and FFT modes of ds_swizzle ({bits:#x}) are not supported")
    return each_word(ctx, value, lambda word: ctx.emit("ds_swizzle_b32", word, bits)[0])


@intrinsic
def mov_dpp(
    ctx: Context,
    value: Value,
    control: Value,
    row_mask: Value = _ALL_FOUR,
    bank_mask: Value = _ALL_FOUR,
    bound_ctrl: Value = FALSE,
    old: Value = NONE,
) -> Value:
    """The value in the lane that a constant control names. A lane whose write is suppressed gets
    `old`, by default its own value. With `bound_ctrl`, an invalid source reads as 0."""
    require_feature(ctx, "dpp")
    code = constant_in(control, range(0x160), "the DPP control")
    if code not in _DPP_CONTROLS:
        raise CompileError(f"{code:#x} is not a DPP control")
    masks = (
        constant_in(row_mask, range(16), "row_mask"),
        constant_in(bank_mask, range(16), "bank_mask"),
    )
    spelling = "v_mov_b32_dpp" + ".bound_ctrl" * bool(to_host(bound_ctrl, "bound_ctrl"))
    kept = iter(
        to_words(ctx, value if is_none(old) else convert(ctx, old, numeric(ctx, value).type))
    )
    return each_word(ctx, value, lambda word: ctx.emit(spelling, next(kept), word, code, *masks)[0])


@intrinsic
def readfirstlane(ctx: Context, value: Value) -> Value:
    """The value in the lowest active lane."""
    return each_word(ctx, value, lambda word: ctx.emit("v_readfirstlane_b32", word)[0])


@intrinsic
def expect_uniform(ctx: Context, value: Value, what: Value) -> None:
    """For an operand that the hardware takes from a scalar register."""
    word = cast(ctx, integer(ctx, value, to_host(what)), types.uint32)
    if word.constant is None:
        first = ctx.call(readfirstlane, word)
        message = f"{to_host(what)} must be the same in every lane, but is both {{0}} and {{1}}"
        ctx.call(expect, ctx.call(_equal, word, first), INVALID, message, first, word)


def _equal(a: Any, b: Any) -> Any:
    return a == b


def _is_launched(lane: Any) -> Any:
    size, place = cuda.blockDim, cuda.threadIdx
    thread = (place.z * size.y + place.y) * size.x + place.x
    return thread - cuda.laneid + lane < size.x * size.y * size.z


@intrinsic
def readlane(ctx: Context, value: Value, lane: Value) -> Scalar:
    """What the value's register holds in one lane, even an inactive one."""
    # The register is read as it is: a conversion here would leave the inactive lanes out.
    held = scalar(ctx, unrefined(value), "the value of readlane")
    if held.type is types.boolean:
        held = cast(ctx, held, types.int32)
    is_new = any(held.operand in each.outputs for each in ctx.builder.block.instructions)
    source = integer_in(ctx, lane, range(ctx.target.warp_size), "the lane of readlane")
    ctx.call(expect_uniform, source, "the lane of readlane")
    has_value = ctx.call(_lanes.is_active if is_new else _is_launched, source)
    message = "readlane reads lane {0}, which has not computed the value"
    ctx.call(expect, has_value, INVALID, message, source)
    (result,) = ctx.emit(f"v_readlane.b{held.width:d}", held, source)
    return Scalar(held.type, result, held.low, held.high)
