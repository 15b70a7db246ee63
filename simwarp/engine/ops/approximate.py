"""The special function unit's approximations."""

from simwarp.engine.lanes import Lanes
from simwarp.engine.ops.formats import canonical, element_of, flush, load
from simwarp.engine.ops.halves import HALVES, store
from simwarp.engine.ops.integer import BINARY, UNARY
from simwarp.engine.table import op
from simwarp.ir import Type, Unit
from simwarp.ir.types import BF16, F32, F64


def _exact(name: str, x: Lanes) -> Lanes:
    if name in ("rcp", "sqrt", "rsqrt"):
        x = x if name == "rcp" else x.intrinsic("sqrt")
        return x if name == "sqrt" else 1 / x
    return x.call({"lg2": "log2", "ex2": "exp2"}.get(name, name))


@op(
    "name.approx[.ftz].type",
    UNARY,
    name="rcp sqrt rsqrt sin cos lg2 ex2 tanh",
    type="f32",
    unit=Unit.SPECIAL,
)
def approximate(a: Lanes, *, name: str, ftz: bool) -> Lanes:
    """Within the manual's bounds."""
    return canonical(flush(_exact(name, flush(a, ftz).to(F64)).to(F32), ftz))


@op("name.approx[.ftz].type", UNARY, name="rcp rsqrt", type="f64", unit=Unit.SPECIAL)
def approximate_double(a: Lanes, *, name: str, ftz: bool) -> Lanes:
    """With `.ftz`, only the upper words of the operand and of the result count."""
    if not ftz:
        return canonical(_exact(name, a), a)
    result = flush(_exact(name, (flush(a).unsigned() >> 32 << 32).view(F64)))
    return result.is_nan().where(0x7FFF_FFFF << 32, result.unsigned() >> 32 << 32)


@op("name.approx[.ftz].type", UNARY, name="ex2 tanh", type=HALVES, unit=Unit.SPECIAL)
def approximate_half(a: Lanes, *, name: str, type: Type) -> Lanes:
    """Within the manual's bounds."""
    ftz = name == "ex2" and element_of(type) == BF16
    return store(_exact(name, load(a, ftz).to(F64)), type, ftz)


@op("div.mode[.ftz].type", BINARY, mode="approx full", type="f32", unit=Unit.SPECIAL)
def approximate_quotient(a: Lanes, b: Lanes, *, mode: str, ftz: bool) -> Lanes:
    """a times the reciprocal of b. `.approx` takes a b above 2**126 as infinite."""
    a, b = flush(a, ftz), flush(b, ftz)
    if mode == "approx":
        b = (abs(b) > 2.0**126).where(b * 2.0**126, b)
    return canonical(flush(a / b, ftz))
