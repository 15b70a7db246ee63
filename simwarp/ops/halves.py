"""Arithmetic on f16 and bf16, alone or in pairs.

It is done in a format that has more than twice the precision, where rounding twice does no harm.
"""

import operator

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Pure
from simwarp.ir.operations import Op
from simwarp.ir.types import BF16, F16, F32, F64
from simwarp.ops import floats
from simwarp.ops import rounding as rounded
from simwarp.ops.formats import clamp_to_unit, element_of, encode, load, on_elements, rectify
from simwarp.ops.integer import BINARY, TERNARY
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

HALVES = "f16 f16x2 bf16 bf16x2"
OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
# The NaN with which a tensor copy fills what lies out of bounds.
OUT_OF_BOUNDS_NAN = 0x7FF7


def _allowed(type: Type, ftz: bool, sat: bool, relu: bool = False) -> bool:
    return not (sat and relu) and (element_of(type) == F16 or not (ftz or sat))


def _named(name: str, type: Type) -> Pure:
    return on_elements(Op[name.upper()])(type)


def _store(x: Lanes, type: Type, ftz: bool, sat: bool) -> Lanes:
    x, half = clamp_to_unit(x) if sat else x, element_of(type)
    result = (
        rounded.flush_tiny(encode(x, half), lambda: encode(x + x, half)) if ftz else encode(x, half)
    )
    return result.regroup(type)


@op(
    "name[.rounding][.ftz][.sat].type",
    BINARY,
    name=" ".join(OPERATORS),
    rounding="rn",
    type=HALVES,
    valid=_allowed,
    unit=Unit.HALF,
    does=_named,
)
def arithmetic(a: Lanes, b: Lanes, *, name: str, ftz: bool = False, sat: bool = False) -> Lanes:
    """Sum, difference or product."""
    return _store(OPERATORS[name](load(a, ftz), load(b, ftz)), a.type, ftz, sat)


@op(
    "fma.rounding[.ftz][.sat][.oob][.relu].type",
    TERNARY,
    rounding="rn",
    type=HALVES,
    valid=_allowed,
    unit=Unit.HALF,
    does=on_elements(Op.FMA),
)
def fma(a: Lanes, b: Lanes, c: Lanes, *, ftz: bool, sat: bool, oob: bool, relu: bool) -> Lanes:
    """a * b + c, rounded once. `.oob` gives 0 if a factor is the out-of-bounds NaN."""
    exact = F64 if element_of(a.type) == BF16 else F32  # holds any product
    x, y, z = (load(operand, ftz) for operand in (a, b, c))
    if exact == F64:
        x, y, z = x.to(F64), y.to(F64), z.to(F64)
    total = rounded.add(x * y, z, "odd")
    if oob:
        first, second = ((v.regroup(F16).unsigned() & 0x7FFF) == OUT_OF_BOUNDS_NAN for v in (a, b))
        total = (first | second).where(0, total)
    return _store(rectify(total) if relu else total, a.type, ftz, sat)


@op(
    "name[.rounding][.sat].type.source",
    "type <- source type",
    name="add sub",
    rounding=rounded.ROUNDINGS,
    type="f32",
    source="f16 bf16",
    unit=Unit.FLOAT,
    does=_named,
)
@op(
    "name.rounding[.sat].type.source",
    "type <- source source type",
    name="fma",
    rounding=rounded.ROUNDINGS,
    type="f32",
    source="f16 bf16",
    unit=Unit.FLOAT,
    does=_named,
)
def mixed(*operands: Lanes, name: str, rounding: str | None, sat: bool) -> Lanes:
    """f32 arithmetic whose operands, all but the last, are halves."""
    body = getattr(floats, name)
    result: Lanes = body(*map(load, operands), type=F32, rounding=rounding, ftz=False, sat=sat)
    return result
