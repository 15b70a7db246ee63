"""C's mathematical functions, for kernels that come without NVIDIA's library of them."""

import math

from simwarp.ir import Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import F32, F64, PRED, S32, U32
from simwarp.ops.floats import FLOATS
from simwarp.ops.formats import canonical, with_sign
from simwarp.ops.integer import BINARY, UNARY
from simwarp.ops.lanes import Lanes
from simwarp.ops.rounding import power_of_two
from simwarp.ops.table import op

OF_ONE = (
    "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 "
    "log log2 log10 log1p logb cbrt erf erfc tgamma lgamma round"
)
OF_TWO = "pow atan2 hypot fmod remainder fdim nextafter"
_TERMS = 11
_DROPPED, _MARGIN = 1 << 29, 1 << 12
"""In last places of an f64: one of an f32, and far more than a series or any C library errs."""


def _double(x: Lanes) -> Lanes:
    return x.to(F64) if x.type == F32 else x


def _like(result: Lanes, operand: Lanes) -> Lanes:
    return canonical(result.to(F32) if operand.type == F32 else result)


def _exponential(x: Lanes) -> tuple[Lanes, Lanes]:
    """A power of two p and a small f, such that exp(x) is p + p * f. For an f64 within 128."""
    twos = (x * (1 / math.log(2)) + x.sign_bit().where(-0.5, 0.5, F64)).to(S32)
    rest = twos.to(F64).intrinsic("fmuladd", -math.log(2), x)
    series = rest.constant(1 / math.factorial(_TERMS))
    for term in reversed(range(1, _TERMS)):
        series = series.intrinsic("fmuladd", rest, 1 / math.factorial(term))
    return power_of_two(twos), series * rest


def _by_series(a: Lanes, name: str) -> Lanes:
    """`exp` or `tanh` of an f32, for all lanes at once. The C library decides where the result is
    subnormal, or so near a tie that the last places of the f64 matter. So the bits are its own."""
    if name == "exp":
        power, excess = _exponential(a.clamp(-110, 110).to(F64))
        near, is_subnormal = power.intrinsic("fmuladd", excess, power), (a < -87) & (a > -105)
    else:
        power, excess = _exponential((abs(a).minimum(20) * 2).to(F64))
        less_one = power.intrinsic("fmuladd", excess, power - 1)
        near, is_subnormal = less_one / (less_one + 2), a.constant(0, PRED)
    from_tie = near.unsigned().to(U32) + (_MARGIN - _DROPPED // 2) & _DROPPED - 1
    result = with_sign(near.to(F32), a) if name == "tanh" else near.to(F32)
    is_unsure = (from_tie < 2 * _MARGIN) | is_subnormal
    return is_unsure.rarely(lambda: a.to(F64).call(name).to(F32), a.is_nan().where(a, result))


@op(
    "libm.name.type",
    UNARY,
    name=OF_ONE,
    type=FLOATS,
    unit=Unit.SPECIAL,
    does=Pure(Spread.LANE, op=Op.LIBRARY),
)
@op(
    "libm.name.type",
    BINARY,
    name=OF_TWO,
    type=FLOATS,
    unit=Unit.SPECIAL,
    does=Pure(Spread.LANE, op=Op.LIBRARY),
)
@op(
    "libm.name.type",
    "type <- type s32",
    name="ldexp",
    type=FLOATS,
    unit=Unit.SPECIAL,
    does=Pure(Spread.LANE, op=Op.LIBRARY),
)
def libm(a: Lanes, *others: Lanes, name: str) -> Lanes:
    """The host's C function of that name. An f32 is computed as an f64, and rounded."""
    if name == "nextafter" and a.type == F32:
        return canonical(a.call("nextafterf", *others))
    if name in ("exp", "tanh") and a.type == F32:
        return canonical(_by_series(a, name))
    if name == "exp10":  # not in every C library
        return _like(a.constant(10, F64).call("pow", _double(a)), a)
    return _like(_double(a).call(name, *map(_double, others)), a)


@op(
    "libm.frexp.type",
    "type s32 <- type",
    type=FLOATS,
    unit=Unit.SPECIAL,
    does=Pure(Spread.LANE, op=Op.LIBRARY),
)
def frexp(a: Lanes) -> tuple[Lanes, Lanes]:
    """A fraction in [0.5, 1) and its power of two. Zero, infinity and NaN come back with 0."""
    power = _double(a).call("logb") + 1
    exponent = (abs(power) < 2048).where(power, 0).to(S32)
    return libm(a, -exponent, name="ldexp"), exponent
