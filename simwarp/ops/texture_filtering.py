"""The second half of a texture fetch: from texels to a result, with an H100's arithmetic."""

from collections.abc import Sequence
from functools import reduce

from simwarp.ir import Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.types import F16, F32, F64, S32, S64, U16, U32, U64
from simwarp.ops import descriptors as d
from simwarp.ops.descriptors import FRACTION_BITS, ONE
from simwarp.ops.formats import decode
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

_CHANNELS = "r g b a"
_GUARD_BITS = 4
_SRGB_SIGNIFICANDS = bytes.fromhex(
    "0014283c5064788c505a646e7884909c555c636b737b838c969fa9b4bec9d5e0767d838a91989fa6"
    "aeb6bec6ced7e0e9797e83888d92979ca2a8adb3b9bfc5cc696c7073767a7d8185888c9094989ca0"
    "a4a9adb1b6babfc3c8cdd1d6dbe0e5ea787a7d808285888b8e9194979a9da0a3a6a9acb0b3b6babd"
    "c0c4c7cbced2d6d9dde1e5e8ecf0f4f87e80828486888a8d8f919395989a9c9ea1a3a5a8aaadafb2"
    "b4b6b9bcbec1c3c6c8cbced1d3d6d9dbdee1e4e7eaedf0f27b7c7e7f8182848587898a8c8d8f9192"
    "949697999b9c9ea0a1a3a5a7a9aaacaeb0b2b3b5b7b9bbbdbfc1c3c5c7c9cbcdcfd1d3d5d7d9dbdd"
    "dfe1e3e5e8eaecee78797a7b7d7e7f80"
)
_SRGB_EXPONENTS = (
    -8,
    -7,
    -6,
    -6,
    -5,
    -5,
    -4,
    -4,
    -3,
    -3,
    -3,
    -3,
    *[-2] * 5,
    *[-1] * 6,
    *[0] * 8,
    1,
)
"""Eight codes share one. A code stands for its significand over 256, times two to this power."""


@op(
    "tex.unpack.channel",
    "b32 <- u32 u32*4 pred u32",
    channel=_CHANNELS,
    unit=Unit.NONE,
    does=Pure(Spread.SOME_LANES),
)
def unpack(flags: Lanes, *operands: Lanes, channel: str) -> Lanes:
    """One channel of a texel, or of the border, widened to 32 bits."""
    *words, in_border, border = operands
    place, shift = _CHANNELS.split().index(channel), d.CHANNEL_SHIFT.of(flags)

    def narrow() -> Lanes:
        is_byte, kind = shift == 0, d.KIND.of(flags)
        top = is_byte.where(words[0] << 24 - 8 * place, words[place // 2] << 16 - 16 * (place % 2))
        spare = is_byte.where(24, 16, U32)
        value = (kind == d.SIGNED).where((top.signed() >> spare.signed()).unsigned(), top >> spare)
        value = (kind == d.FLOAT).where(decode(value.to(U16).view(F16)).unsigned(), value)
        return (shift < 2).where(value, words[place])

    return in_border.where(border, (shift < 2).rarely(narrow, words[place]))


def _total(terms: Sequence[Lanes]) -> Lanes:
    return reduce(Lanes.__add__, terms)


def _two_to(exponent: Lanes) -> Lanes:
    return ((exponent + 1023).to(U64) << 52).view(F64)


def _weighted(
    weights: Sequence[Lanes], significands: Sequence[Lanes], exponents: Sequence[Lanes]
) -> tuple[Lanes, Lanes]:
    """An integer, and the exponent that it has.

    Four texels are summed at a time, each cut towards zero to the last place of the greatest. Such
    sums are then cut downwards to a common place, whose exponent is a multiple of 4.
    """
    sums = []
    for first in range(0, len(weights), 4):
        four = range(first, min(first + 4, len(weights)))
        top = reduce(Lanes.maximum, [(weights[n] > 0).where(exponents[n], 0) for n in four])
        terms = []
        for n in four:
            size = abs(significands[n]) >> (top - exponents[n]).clamp(0, 31)
            weight = weights[n].maximum(0)
            terms.append(size.to(F64) * (significands[n] < 0).where(-weight, weight).to(F64))
        sums.append((_total(terms), top))
    if len(sums) == 1:
        return sums[0]
    top = reduce(Lanes.maximum, [exponent for _, exponent in sums]) & -4
    return _total([(each * _two_to(own - top)).intrinsic("floor") for each, own in sums]), top


def _rounded(x: Lanes, is_half: Lanes) -> Lanes:
    """The bits of the nearest float or half, with ties away from zero. Tiny floats become zeros."""
    exponent = ((x.unsigned() >> 52).to(S32) & 0x7FF) - 1023
    last = is_half.where(exponent.maximum(-14) - 10, exponent.maximum(-200) - 23)
    size = (abs(x) * _two_to(-last) + 0.5).intrinsic("floor") * _two_to(last)
    bits = (size < 2.0**-126).where(0.0, size).to(F32).unsigned()
    return (x < 0).where(bits | 1 << 31, bits)


def _of_floats(weights: Sequence[Lanes], values: Sequence[Lanes], is_half: Lanes) -> Lanes:
    """A weight of 0 hides neither an infinity nor a NaN."""
    dropped, least = is_half.where(13, 0, S32), is_half.where(127 - 14, 1, S32)
    significands, exponents = [], []
    for value in (each.signed() for each in values):
        exponent = (value >> 23) & 0xFF
        size = (value & 0x7F_FFFF | 1 << 23) << _GUARD_BITS >> dropped
        size = (exponent == 0).where(0, size >> (least - exponent).clamp(0, 31))
        significands.append((value < 0).where(-size, size))
        exponents.append(exponent.maximum(least))
    total, top = _weighted(weights, significands, exponents)
    scale = _two_to(top + dropped - (127 + 23 + _GUARD_BITS + FRACTION_BITS))
    keep_minus_zero = [
        (weight > 0).where(value.sign_bit(), (weight < 0) | (significand == 0))
        for weight, value, significand in zip(weights, values, significands)
    ]
    result = _rounded(total * scale, is_half) | reduce(Lanes.__and__, keep_minus_zero).to(U32) << 31
    are_special = [(w >= 0) & (exponent == 0xFF) for w, exponent in zip(weights, exponents)]
    has_special = reduce(Lanes.__or__, are_special)

    def special() -> Lanes:
        found = _total([is_it.where(v, 0).view(F32) for is_it, v in zip(are_special, values)])
        nan = 0x7FFF_FFFF >> dropped.unsigned() << dropped.unsigned()
        return has_special.where(found.is_nan().where(nan, found.unsigned()), result)

    return has_special.rarely(special, result)


def _of_srgb(weights: Sequence[Lanes], codes: Sequence[Lanes]) -> Lanes:
    exponents = [each + 126 for each in _SRGB_EXPONENTS]
    total, top = _weighted(
        weights,
        [(code & 255).look_up(_SRGB_SIGNIFICANDS, S32) for code in codes],
        [(code >> 3 & 31).look_up(exponents, S32) for code in codes],
    )
    return _rounded(total * _two_to(top - (126 + 8 + FRACTION_BITS)), top == top)


def _of_integers(
    flags: Lanes, weights: Sequence[Lanes], values: Sequence[Lanes], blends: Lanes
) -> Lanes:
    """What is normalised is filtered in 16 bits."""
    is_signed, is_byte = d.KIND.of(flags) == d.SIGNED, d.CHANNEL_SHIFT.of(flags) == 0
    terms = [w.maximum(0) * value.signed() for w, value in zip(weights, values)]
    total = _total(terms)

    def wide() -> Lanes:
        extended = [is_signed.where(v.signed().to(S64), v.to(S64)) for v in values]
        terms = [weight.maximum(0).to(S64) * value for weight, value in zip(weights, extended)]
        return is_wide.where((_total(terms) >> FRACTION_BITS).to(S32), rounded)

    is_wide, rounded = d.CHANNEL_SHIFT.of(flags) == 2, total + ONE // 2 >> FRACTION_BITS
    nearest = is_wide.rarely(wide, rounded)
    of_signed = total + ((total >> 4) + (total >> 12) + 4 >> 3)
    stretched = is_signed.where(of_signed, total * 257 + ONE // 2 >> FRACTION_BITS)
    unit = is_byte.where(stretched, nearest).to(F32) / is_signed.where(32767, 65535, F32)
    unit = (is_signed & is_byte & ~blends).where(nearest.to(F32) / 127.0, unit)
    return d.NORMALISED_VALUES.is_set(flags).where(
        unit.maximum(-1.0).unsigned(), nearest.unsigned()
    )


@op(
    "tex.filter.channel[.gather].texels",
    lambda texels: f"b32 <- u32 s32*{texels[1:]} b32*{texels[1:]}",
    channel=_CHANNELS,
    texels="x1 x2 x4 x8 x16",
    **d.WITHIN_FETCH,
)
def blend(flags: Lanes, *operands: Lanes, channel: str, gather: bool) -> Lanes:
    """One channel of the result, from some texels' weights and then their values.

    Whatever the sampler says, a single texel is only converted, unless it is for `.gather`.
    """
    weights, values = operands[: len(operands) // 2], operands[len(operands) // 2 :]
    is_float, is_half = d.KIND.of(flags) == d.FLOAT, d.CHANNEL_SHIFT.of(flags) == 1
    blends = (d.FILTERS.is_set(flags) | d.FILTERS_LEVELS.is_set(flags)) & (len(values) > 1) | gather
    is_srgb = d.SRGB_CHANNELS.of(flags) > _CHANNELS.split().index(channel)
    is_normal = (abs(values[0].view(F32)) >= 2.0**-126) | (values[0] == 0)
    is_plain = reduce(Lanes.__and__, [weight < 0 for weight in weights[1:]], is_normal) | ~blends
    result = values[0]
    for applies, compute in (
        (is_float & ~is_plain, lambda: _of_floats(weights, values, is_half)),
        (~is_float, lambda: _of_integers(flags, weights, values, blends)),
        (is_srgb, lambda: _of_srgb(weights, values)),
    ):
        result = applies.where(applies.rarely(compute, result), result)
    return result
