"""The second half of a texture fetch: from texels to a result."""

from functools import reduce

from simwarp.ir import Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.types import F16, F32, F64, U16, U32
from simwarp.ops import descriptors as d
from simwarp.ops.descriptors import ONE, WITHIN_FETCH
from simwarp.ops.formats import decode
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

CHANNELS = "r g b a"


def _from_srgb(code: int) -> float:
    level = code / 255
    return level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4


@op(
    "tex.unpack.channel",
    "b32 <- u32 u32*4 pred u32",
    channel=CHANNELS,
    unit=Unit.NONE,
    does=Pure(Spread.SOME_LANES),
)
def channel_of(flags: Lanes, *operands: Lanes, channel: str) -> Lanes:
    """One channel of a texel, or of the border, as a 32-bit integer or float."""
    *words, in_border, border = operands
    place, shift, kind = (
        CHANNELS.split().index(channel),
        d.CHANNEL_SHIFT.of(flags),
        d.KIND.of(flags),
    )

    def narrow() -> Lanes:
        is_byte = shift == 0
        top = is_byte.where(words[0] << 24 - 8 * place, words[place // 2] << 16 - 16 * (place % 2))
        spare = is_byte.where(24, 16, U32)
        value = (kind == d.SIGNED).where((top.signed() >> spare.signed()).unsigned(), top >> spare)
        largest = (flags.constant(-1) >> spare + kind).to(F32)
        unit = (value.signed().to(F32) / largest).maximum(-1.0)
        if channel != "a":
            table = [*map(_from_srgb, range(256))]
            unit = d.SRGB.is_set(flags).where((value & 255).look_up(table, F32), unit)
        value = d.NORMALISED_VALUES.is_set(flags).where(unit.unsigned(), value)
        value = (kind == d.FLOAT).where(decode(value.to(U16).view(F16)).unsigned(), value)
        return (shift < 2).where(value, words[place])

    return in_border.where(border, (shift < 2).rarely(narrow, words[place]))


@op(
    "tex.filter.channel.texels",
    lambda texels: f"b32 <- u32 s32*{texels[1:]} b32*{texels[1:]}",
    channel=CHANNELS,
    texels="x1 x2 x4 x8 x16",
    **WITHIN_FETCH,
)
def blend(flags: Lanes, *operands: Lanes) -> Lanes:
    """The sum of one channel of some texels, given their weights and then their values."""
    weights, values = operands[: len(operands) // 2], operands[len(operands) // 2 :]
    terms = [
        (weight != 0).where(value.view(F32).to(F64) * weight.to(F64), 0.0)
        for weight, value in zip(weights, values)
    ]
    total = (reduce(Lanes.__add__, terms) / ONE).to(F32).unsigned()
    return (d.FILTERS.is_set(flags) | d.FILTERS_LEVELS.is_set(flags)).where(total, values[0])
