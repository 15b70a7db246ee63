"""NVIDIA's special function unit, to the last bit.

It cuts a function's range into segments, holds a quadratic for each, and truncates the sum (Oberman
and Siu, 2005). Every function here takes f32 lanes and gives f32 lanes. All but `tanh` treat
subnormals as zeros.
"""

import itertools
import math

from simwarp.ir.types import F32, F64, S32, U16, U32
from simwarp.ops.coefficients import TABLES
from simwarp.ops.formats import flush, with_sign
from simwarp.ops.lanes import Lanes
from simwarp.ops.rounding import power_of_two

FRACTION, STEP_BITS = (1 << 23) - 1, 17
_LOW = 12
# Each binade of tanh, from 2**-8 up to 8, has 2**n segments.
TANH_SPLITS = (0, 0, 0, 1, 1, 2, 2, 2, 3, 4, 3)


def _quadratic(name: str, position: Lanes) -> Lanes:
    """The exact sum, as f64. `position` holds the segment above the step within it."""
    rows = [[int(number) for number in row.split(",")] for row in TABLES[name].split()]
    segment, step = position >> STEP_BITS, position & ((1 << STEP_BITS) - 1)
    # The squarer drops the low bits of each partial product, and so the step's lowest two.
    kept, top = (step >> 2).to(U16), STEP_BITS - 3
    square = sum((kept.bit(n).where(kept >> top - n, 0) for n in range(top + 1)), kept.constant(0))
    # Words are the quickest to look up, so the low bits of c0 go with c2.
    columns = zip(*((c0 >> _LOW, c1, c2 << _LOW | c0 % (1 << _LOW)) for c0, c1, c2 in rows))
    high, c1, rest = (segment.look_up(column, S32) for column in columns)
    low, c2 = rest & (1 << _LOW) - 1, rest >> _LOW
    high, low, c1, c2, step, square = (
        each.to(S32).to(F64) for each in (high, low, c1, c2, step, square >> 1)
    )
    exact = c2.intrinsic("fmuladd", square, c1.intrinsic("fmuladd", step, low))
    return high.intrinsic("fmuladd", 2.0**_LOW, exact) * 2.0**-40


def _truncate(x: Lanes) -> Lanes:
    kept = (x.unsigned() >> 29 << 29).view(F64)
    return (abs(kept) < 2.0**-126).where(0, kept).to(F32)


def _fields(x: Lanes) -> tuple[Lanes, Lanes]:
    return ((x.signed() >> 23) & 0xFF) - 127, x.unsigned() & FRACTION


def _ends(x: Lanes, result: Lanes, at_zero: Lanes | float, at_infinity: float) -> Lanes:
    """Completes a function that is defined from zero up."""
    x = flush(x)
    return (x == 0).where(
        at_zero, (x > 0).where((x < math.inf).where(result, at_infinity), math.nan)
    )


def rcp(x: Lanes) -> Lanes:
    exponent, fraction = _fields(x)
    result = _truncate(_quadratic("rcp", fraction << 1) * power_of_two(-exponent))
    return with_sign(_ends(abs(x), result, math.inf, 0), x)


def _root(name: str, x: Lanes) -> tuple[Lanes, Lanes]:
    """The function of x brought into [1, 4), and the power of four that this took."""
    exponent, fraction = _fields(x)
    position = fraction | ((exponent & 1) << 23)
    return (position == 0).where(1, _quadratic(name, position)), exponent >> 1


def sqrt(x: Lanes) -> Lanes:
    root, exponent = _root("sqrt", x)
    return _ends(x, _truncate(root * power_of_two(exponent)), flush(x), math.inf)


def rsqrt(x: Lanes) -> Lanes:
    root, exponent = _root("rsqrt", x)
    return _ends(
        x, _truncate(root * power_of_two(-exponent)), with_sign(x.constant(math.inf), x), 0
    )


def lg2(x: Lanes) -> Lanes:
    exponent, fraction = _fields(x)
    total = (_quadratic("lg2", fraction) * 2.0**36).intrinsic("floor") * 2.0**-36 + exponent.to(F64)
    total = (total < 0).where(total + 2.0**-36, total)  # negated as a ones' complement
    return _ends(x, (x == 1).where(0, _truncate(total)), -math.inf, math.inf)


def ex2(x: Lanes) -> Lanes:
    fixed = (abs(x).minimum(255) * 2.0**23).to(S32)
    fixed = (x < 0).where(((fixed & FRACTION) == 0).where(-fixed, ~fixed), fixed)
    power = _quadratic("ex2", (fixed & FRACTION).unsigned()) * power_of_two(fixed >> 23)
    return x.is_nan().where(x, _truncate(power))


def _wave(turns: Lanes, quarters_ahead: int) -> Lanes:
    size = abs(turns).minimum(2.0**23)
    phase = ((size - size.to(S32).to(F32)) * 2.0**25).to(S32).unsigned() + (quarters_ahead << 23)
    height = _truncate(_quadratic("sin", phase.bit(23).where(~phase, phase) & FRACTION))
    return (abs(turns) < math.inf).where(phase.bit(24).where(-height, height), math.nan)


def sin(turns: Lanes) -> Lanes:
    height = _wave(turns, 0)
    return turns.sign_bit().where(-height, height)


def cos(turns: Lanes) -> Lanes:
    return _wave(turns, 1)


def tanh(x: Lanes) -> Lanes:
    exponent, fraction = _fields(x)
    binade = (exponent + 8).clamp(0, len(TANH_SPLITS) - 1).view(U32)
    firsts = itertools.accumulate((1 << split for split in TANH_SPLITS), initial=0)
    layout = binade.look_up([f << STEP_BITS | s for f, s in zip(firsts, TANH_SPLITS)], U32)
    position = (layout & ~7) + (fraction >> (23 - STEP_BITS - (layout & 7)))
    result = with_sign((abs(x) < 8).where(_truncate(_quadratic("tanh", position)), 1), x)
    return (abs(x) >= 2.0**-8).where(result, x)
