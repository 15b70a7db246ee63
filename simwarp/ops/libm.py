"""C's mathematical functions, for kernels that come without NVIDIA's library of them."""

from simwarp.ir import Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import F32, F64, S32
from simwarp.ops.floats import FLOATS
from simwarp.ops.formats import canonical
from simwarp.ops.integer import BINARY, UNARY
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

OF_ONE = (
    "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 "
    "log log2 log10 log1p logb cbrt erf erfc tgamma lgamma round"
)
OF_TWO = "pow atan2 hypot fmod remainder fdim nextafter"


def _double(x: Lanes) -> Lanes:
    return x.to(F64) if x.type == F32 else x


def _like(result: Lanes, operand: Lanes) -> Lanes:
    return canonical(result.to(F32) if operand.type == F32 else result)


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
