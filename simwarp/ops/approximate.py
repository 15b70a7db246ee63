"""Approximate functions: the special function unit, with the scaling that ptxas puts round it."""

import math

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import BF16, F16, F32, F64, U64
from simwarp.ops import floats, special_unit
from simwarp.ops import rounding as rounded
from simwarp.ops.formats import canonical, element_of, encode, flush, load, on_elements
from simwarp.ops.halves import HALVES
from simwarp.ops.integer import BINARY, UNARY
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

LEAST_NORMAL, BOOST = 2.0**-126, 2.0**24
UPPER_WORD = 0xFFFF_FFFF << 32


def _divisor_scale(b: Lanes, boosts_small: bool, shrinks_large: bool) -> Lanes:
    """Keeps both b and its reciprocal clear of the subnormals."""
    scale = ((abs(b) < LEAST_NORMAL) & boosts_small).where(BOOST, 1, F32)
    return ((abs(b) > 1 / LEAST_NORMAL) & shrinks_large).where(0.25, scale)


@op("rcp.approx[.ftz].type", UNARY, type="f32", unit=Unit.SPECIAL, does=Pure(Spread.LANE))
def rcp(a: Lanes, *, ftz: bool) -> Lanes:
    """Reciprocal, within 1 ulp."""
    scale = _divisor_scale(a, not ftz, not ftz)
    return canonical(special_unit.rcp(a * scale) * scale)


@op(
    "factors.mode[.ftz].f32",
    "f32 f32 <- f32 f32",
    mode="approx full",
    unit=Unit.SPECIAL,
    does=Pure(Spread.LANE),
)
def quotient_factors(a: Lanes, b: Lanes, *, mode: str, ftz: bool) -> tuple[Lanes, Lanes]:
    """The two numbers that `div` multiplies, for when ptxas fuses that multiply into a sum."""
    scale = _divisor_scale(b, not ftz, mode == "full")
    return a * scale, special_unit.rcp(b * scale)


@op(
    "div.mode[.ftz].type",
    BINARY,
    mode="approx full",
    type="f32",
    unit=Unit.SPECIAL,
    does=Pure(Spread.LANE, op=Op.DIV_APPROX),
)
def div(a: Lanes, b: Lanes, *, mode: str, ftz: bool) -> Lanes:
    """a times the reciprocal of b. `.approx` takes a b above 2^126 as infinite."""
    factors = quotient_factors(a, b, mode=mode, ftz=ftz)
    return floats.mul(*factors, type=F32, rounding="rn", ftz=ftz, sat=False)


@op(
    "name.approx[.ftz].type",
    UNARY,
    name="sqrt rsqrt lg2",
    type="f32",
    unit=Unit.SPECIAL,
    does=Pure(Spread.LANE),
)
def root_or_logarithm(a: Lanes, *, name: str, ftz: bool) -> Lanes:
    """Square root, its reciprocal, or the logarithm to base 2."""
    small = (abs(a) < LEAST_NORMAL) & (not ftz)
    result = getattr(special_unit, name)(small.where(a * BOOST, a))
    undone = {"sqrt": result * BOOST**-0.5, "rsqrt": result * BOOST**0.5, "lg2": result - 24}
    return canonical(small.where(undone[name], result))


@op("ex2.approx[.ftz].type", UNARY, type="f32", unit=Unit.SPECIAL, does=Pure(Spread.LANE))
def ex2(a: Lanes, *, ftz: bool) -> Lanes:
    """2 to the power of a."""
    small = (a < -126) & (not ftz)
    result = special_unit.ex2(small.where(a * 0.5, a))
    return canonical(small.where(result * result, result))


@op(
    "name.approx[.ftz].type",
    UNARY,
    name="sin cos",
    type="f32",
    unit=Unit.SPECIAL,
    does=Pure(Spread.LANE, op=Op.SIN_OR_COS),
)
def wave(a: Lanes, *, name: str) -> Lanes:
    """Sine or cosine. The error is absolute, and grows with the angle."""
    turns = rounded.multiply(a, a.constant(0.5 / math.pi), "rz")
    return canonical(getattr(special_unit, name)(turns))


@op("tanh.approx.type", UNARY, type="f32", unit=Unit.SPECIAL, does=Pure(Spread.LANE, op=Op.TANH))
def tanh(a: Lanes) -> Lanes:
    """Hyperbolic tangent, to about 16 bits."""
    return canonical(special_unit.tanh(a))


@op(
    "name.approx[.ftz].type",
    UNARY,
    name="ex2 tanh",
    type=HALVES,
    valid=lambda name, ftz, type: ftz == (name == "ex2" and element_of(type) == BF16),
    unit=Unit.SPECIAL,
    does=lambda name, type: on_elements(Op.TANH if name == "tanh" else None)(type),
)
def of_halves(a: Lanes, *, name: str, type: Type, ftz: bool) -> Lanes:
    """The f32 function, cut to a half."""
    result = getattr(special_unit, name)(load(a))
    if element_of(type) == F16:
        result = (result >= 2.0**16).where(math.inf, result)
    return flush(encode(result, element_of(type), "rz"), ftz).regroup(type)


@op(
    "name.approx.ftz.type",
    UNARY,
    name="rcp rsqrt",
    type="f64",
    unit=Unit.SPECIAL,
    does=Pure(Spread.LANE),
)
def of_upper_word(a: Lanes, *, name: str) -> Lanes:
    """A first guess: it reads only the upper word, and leaves the result's lower word 0."""
    a = flush((a.unsigned() & UPPER_WORD).view(F64))
    exponent = rounded.exponent_of(a) & (-1 if name == "rcp" else -2)
    ordinary = (a != 0) & (abs(a) < math.inf)
    near_one = ordinary.where(rounded.scale_down(a, exponent), a).to(F32)
    result = getattr(special_unit, name)(near_one).to(F64)
    result = flush(rounded.scale_down(result, exponent >> (name == "rsqrt")))
    return result.is_nan().where(UPPER_WORD >> 1, result.view(U64)) & UPPER_WORD


@op("rsqrt.approx.type", UNARY, type="f64", unit=Unit.SPECIAL, does=Pure(Spread.LANE))
def rsqrt_double(a: Lanes) -> Lanes:
    """The `.ftz` form's guess, refined by one step of third order."""
    small = a < 2.0**-1022
    x = small.where(a * 2.0**54, a)
    guess = of_upper_word(x, name="rsqrt").view(F64)
    error = x.intrinsic("fma", -(guess * guess), 1)
    result = error.intrinsic("fma", 0.375, 0.5).intrinsic("fma", guess * error, guess)
    result = ((a == 0) | (a == math.inf)).where(guess, small.where(result * 2.0**27, result))
    return canonical(result, a)
