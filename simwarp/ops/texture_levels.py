"""Which levels of a mipmapped texture a fetch reads."""

import math
from collections.abc import Sequence

from simwarp.ir.types import F32, F64, S32
from simwarp.ops import descriptors as d
from simwarp.ops.descriptors import FRACTION_BITS, ONE, WITHIN_FETCH
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

_DIGITS = 10
"""Of the floats in which gradients are measured."""
_HUGE = 2.0**60
_ROUNDED_DOWN = {0, 61, 86, 108, 109, 110, 111, 115, 116, 117, 141, 162, 170, 255}
"""The entries of the table of logarithms that are 1 below the nearest."""


def _binade(x: Lanes) -> Lanes:
    """The power of two at or below its size. For 0, a tiny one."""
    return (x.unsigned() & 0x7FF << 52).view(F64).maximum(2.0**-200)


def _cut(x: Lanes, digits: int = _DIGITS, like: Lanes | None = None) -> Lanes:
    last = _binade(x if like is None else like) * 2.0 ** (1 - digits)
    return (x / last).intrinsic("trunc") * last


def _times(x: Lanes, factor: Lanes | float, carry: float = 0.5) -> Lanes:
    """By a factor from 1 to 2, rounded at the last place of x."""
    last = _binade(x) * 2.0 ** (1 - _DIGITS)
    return (abs(x) / last * factor + carry).intrinsic("floor") * last


def _length(parts: Sequence[Lanes]) -> Lanes:
    """The longest, 11/32 of the next, and a quarter of the shortest."""
    a, b, c = (*map(abs, parts), *[parts[0].constant(0)] * (3 - len(parts)))
    low, high = a.minimum(b), a.maximum(b)
    middle, longest = _times(c.clamp(low, high), 11 / 8) * 0.25, high.maximum(c)
    if len(parts) == 3:
        middle = _sum(middle, low.minimum(c) * 0.25, _DIGITS)
    return longest + middle


def _sum(a: Lanes, b: Lanes, digits: int) -> Lanes:
    greater = abs(a).maximum(abs(b))
    return _cut(_cut(a, digits, greater) + _cut(b, digits, greater))


@op(
    "tex.detail.geometry",
    lambda geometry: f"f32 <- s32*{geometry[0]} f32*{3 * int(geometry[0])}",
    geometry="1d 2d 3d",
    **WITHIN_FETCH,
)
def level_of_detail(*operands: Lanes, geometry: str) -> Lanes:
    """From the first level's extents, the coordinates, and two gradients.

    It is the logarithm of the greatest length, in texels, among the gradients and 11/16 of their
    sum and of their difference. In three dimensions the hardware is given neighbouring points
    instead of gradients, so a great coordinate swallows its own, and a huge one gives the last
    level.
    """
    axes = int(geometry[0])
    steps, gradients = [], operands[2 * axes :]
    if axes == 3:
        pairs = zip(operands[3:6] * 2, gradients)
        gradients = tuple((abs(x) > _HUGE).where(x, x + each - x) for x, each in pairs)
    for given, extent in zip(gradients, [each.to(F64) for each in operands[:axes]] * 2):
        step = _cut(given.is_nan().where(0.0, given).clamp(-_HUGE, _HUGE).to(F64))
        size = _cut(_times(step, extent / _binade(extent), 7 / 8)) * _binade(extent)
        steps.append((step < 0).where(-size, size))
    across, down = steps[:axes], steps[axes:]
    longest = _length(across).maximum(_length(down))
    for sign in (1, -1):
        diagonal = [_sum(a, b * sign, _DIGITS + 1) for a, b in zip(across, down)]
        longest = longest.maximum(_length([_cut(_times(each, 11 / 8)) * 0.5 for each in diagonal]))
    table = [round(ONE * math.log2(1 + (n + 0.5) / ONE)) - (n in _ROUNDED_DOWN) for n in range(ONE)]
    bits = (longest.unsigned() >> 52 - FRACTION_BITS).to(S32) - (1023 << FRACTION_BITS)
    return ((bits & -ONE) + (bits & ONE - 1).look_up(table, S32)).to(F32) / ONE


@op("tex.levels", "s32 s32 s32 s32 <- u32 s32 s32 s32 f32", **WITHIN_FETCH)
def levels(flags: Lanes, bias: Lanes, least: Lanes, most: Lanes, lod: Lanes) -> tuple[Lanes, ...]:
    """The two levels around a level of detail, and the weight of each. An unused one's is -1."""
    last = d.LEVELS.of(flags).signed() - 1
    fixed = (lod.is_nan().where(0.0, lod).clamp(-64.0, 64.0) * ONE).to(S32)
    fixed = (fixed + bias).minimum(most).maximum(least).clamp(0, last << FRACTION_BITS)
    fixed = d.FILTERS_LEVELS.is_set(flags).where(fixed, fixed + ONE // 2 & -ONE)
    first, share = fixed >> FRACTION_BITS, fixed & ONE - 1
    return first, (first + 1).minimum(last), ONE - share, (share == 0).where(-1, share)
