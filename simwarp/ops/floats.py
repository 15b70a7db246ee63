"""Arithmetic on f32 and f64.

`.ftz` turns subnormal inputs and results into zeros, and `.sat` clamps the result to [0, 1].
"""

from collections.abc import Callable

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import F32, F64
from simwarp.ops import rounding as rounded
from simwarp.ops.formats import canonical, clamp_to_unit, element_of, flush, load, on_elements
from simwarp.ops.integer import BINARY, TERNARY, UNARY
from simwarp.ops.lanes import Lanes
from simwarp.ops.rounding import ROUNDINGS, flush_tiny
from simwarp.ops.table import Body, op

FLOATS = "f32 f64"


def float_unit(type: Type) -> Unit:
    return {"f64": Unit.DOUBLE, "f32": Unit.FLOAT}.get(element_of(type).name, Unit.HALF)


def _allowed(type: Type, ftz: bool, sat: bool = False) -> bool:
    return type == F32 or not (sat or (ftz and type == F64))


def _finish(result: Lanes, type: Type, sat: bool, *operands: Lanes) -> Lanes:
    return (clamp_to_unit(result) if sat else canonical(result, *operands)).regroup(type)


def _arithmetic(pattern: str, signature: str, operation: Op) -> Callable[[Body], Body]:
    return op(
        pattern,
        signature,
        rounding=ROUNDINGS,
        type=f"{FLOATS} f32x2",
        valid=_allowed,
        unit=float_unit,
        does=on_elements(operation),
    )


@_arithmetic("add[.rounding][.ftz][.sat].type", BINARY, Op.ADD)
def add(a: Lanes, b: Lanes, *, type: Type, rounding: str | None, ftz: bool, sat: bool) -> Lanes:
    """Sum. With no rounding word it may be fused with the `mul` that feeds it."""
    a, b = load(a, ftz), load(b, ftz)
    return _finish(flush(rounded.add(a, b, rounding), ftz), type, sat, b, a)


@_arithmetic("sub[.rounding][.ftz][.sat].type", BINARY, Op.SUB)
def sub(a: Lanes, b: Lanes, *, type: Type, rounding: str | None, ftz: bool, sat: bool) -> Lanes:
    """Difference. With no rounding word it may be fused with the `mul` that feeds it."""
    a, b = load(a, ftz), load(b, ftz)
    return _finish(flush(rounded.add(a, -b, rounding), ftz), type, sat, b, a)


@_arithmetic("mul[.rounding][.ftz][.sat].type", BINARY, Op.MUL)
def mul(a: Lanes, b: Lanes, *, type: Type, rounding: str | None, ftz: bool, sat: bool) -> Lanes:
    """Product."""
    a, b = load(a, ftz), load(b, ftz)
    result = rounded.multiply(a, b, rounding)
    if ftz:
        result = flush_tiny(result, lambda: rounded.multiply(a + a, b, rounding))
    return _finish(result, type, sat, b, a)


@_arithmetic("fma.rounding[.ftz][.sat].type", TERNARY, Op.FMA)
@_arithmetic("mad.rounding[.ftz][.sat].type", TERNARY, Op.FMA)
def fma(a: Lanes, b: Lanes, c: Lanes, *, type: Type, rounding: str, ftz: bool, sat: bool) -> Lanes:
    """a * b + c, rounded once."""
    a, b, c = load(a, ftz), load(b, ftz), load(c, ftz)
    result = rounded.fused(a, b, c, rounding)
    if ftz:
        result = flush_tiny(result, lambda: rounded.fused(a + a, b, c + c, rounding))
    return _finish(result, type, sat, b, c, a)


def _iterated(name: str, signature: str) -> Callable[[Body], Body]:
    return op(
        f"{name}.rounding[.ftz].type",
        signature,
        rounding=ROUNDINGS,
        type=FLOATS,
        valid=None if name == "rcp" else _allowed,
        unit=Unit.SPECIAL,
        does=Pure(Spread.LANE, op=Op[name.upper()]),
    )


@_iterated("div", BINARY)
def div(a: Lanes, b: Lanes, *, rounding: str, ftz: bool) -> Lanes:
    """Quotient, correctly rounded."""
    a, b = flush(a, ftz), flush(b, ftz)
    result = rounded.divide(a, b, rounding)
    if ftz:
        result = flush_tiny(result, lambda: rounded.divide(a, b * 0.5, rounding))
    return canonical(result, a, b)


@_iterated("rcp", UNARY)
def rcp(a: Lanes, *, rounding: str, ftz: bool) -> Lanes:
    """Reciprocal, correctly rounded."""
    return div(a.constant(1), a, rounding=rounding, ftz=ftz and a.type == F32)


@_iterated("sqrt", UNARY)
def sqrt(a: Lanes, *, rounding: str, ftz: bool) -> Lanes:
    """Square root, correctly rounded."""
    return canonical(rounded.square_root(flush(a, ftz), rounding), a)
