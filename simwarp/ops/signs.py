"""Signs and extremes of floats, in every format. These work on the bits and never round."""

from functools import reduce

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import F16, F32, F64
from simwarp.ops.floats import FLOATS, float_unit
from simwarp.ops.formats import (
    canonical,
    element_of,
    elements,
    flush,
    format_of,
    is_nan,
    magnitude,
    on_elements,
    with_sign,
)
from simwarp.ops.halves import HALVES
from simwarp.ops.integer import BINARY, TERNARY, UNARY
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

REALS = f"{FLOATS} {HALVES}"


def may_flush(type: Type, ftz: bool) -> bool:
    return not ftz or element_of(type) in (F16, F32)


@op("neg[.ftz].type", UNARY, type=REALS, valid=may_flush, unit=float_unit, does=on_elements(Op.NEG))
def neg(a: Lanes, *, type: Type, ftz: bool) -> Lanes:
    """Negation."""
    a = flush(elements(a), ftz)
    return canonical((a.unsigned() ^ format_of(type).sign).view(a.type), a).regroup(type)


@op("abs[.ftz].type", UNARY, type=REALS, valid=may_flush, unit=float_unit, does=on_elements(Op.ABS))
def absolute(a: Lanes, *, type: Type, ftz: bool) -> Lanes:
    """Magnitude."""
    a = flush(elements(a), ftz)
    return canonical(magnitude(a).view(a.type), a).regroup(type)


@op("copysign.type", BINARY, type=FLOATS, unit=Unit.INT, does=Pure(Spread.LANE))
def copysign(a: Lanes, b: Lanes) -> Lanes:
    """b with the sign of a: the reverse of C's order."""
    return with_sign(b, a)


def _rank(a: Lanes) -> Lanes:
    """Integers in the order of the floats, with -0 below +0."""
    return a.sign_bit().where(~magnitude(a), magnitude(a)).signed()


def _choose(a: Lanes, b: Lanes, name: str, nan_wins: bool) -> Lanes:
    better = _rank(a) < _rank(b) if name == "min" else _rank(a) > _rank(b)
    takes_a, takes_b = (is_nan(a), is_nan(b)) if nan_wins else (is_nan(b), is_nan(a))
    return canonical((takes_a | (better & ~takes_b)).where(a, b), b, a)


def _allowed(type: Type, ftz: bool, NaN: bool, xorsign: bool, abs: bool) -> bool:
    return may_flush(type, ftz) and xorsign == abs and not (type == F64 and (NaN or abs))


@op(
    "name[.ftz][.NaN][.xorsign][.abs].type",
    BINARY,
    name="min max",
    type=REALS,
    valid=_allowed,
    unit=float_unit,
    does=on_elements(Op.EXTREME),
)
@op(
    "name[.ftz][.NaN][.abs].type",
    TERNARY,
    name="min3 max3",
    type="f32",
    unit=Unit.FLOAT,
    does=on_elements(Op.EXTREME),
)
def extreme(
    *operands: Lanes,
    name: str,
    ftz: bool = False,
    NaN: bool = False,
    xorsign: bool = False,
    abs: bool = False,
) -> Lanes:
    """The least or greatest, with -0 below +0. A NaN is passed over unless `.NaN` is given.

    `.abs` compares magnitudes, and `.xorsign` gives the result the sign of the operands' product.
    `min3` and `max3` are PTX's `min` and `max` of three inputs.
    """
    values = [flush(elements(operand), ftz) for operand in operands]
    compared = [magnitude(value).view(value.type) if abs else value for value in values]
    result = reduce(lambda a, b: _choose(a, b, name[:3], NaN), compared)
    if xorsign:
        signed = with_sign(result, values[0].unsigned() ^ values[1].unsigned())
        result = is_nan(result).where(result, signed)
    return result.regroup(operands[0].type)
