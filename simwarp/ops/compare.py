"""Comparisons and selection."""

import operator
from collections.abc import Callable

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import F32, integer
from simwarp.ops.floats import FLOATS, float_unit
from simwarp.ops.formats import flush, format_of, is_pair, load, magnitude, on_elements
from simwarp.ops.lanes import Lanes
from simwarp.ops.logic import BITS
from simwarp.ops.move import WORDS
from simwarp.ops.signs import REALS, may_flush
from simwarp.ops.table import op

Relation = Callable[[Lanes, Lanes], Lanes]
ORDER: dict[str, Relation] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
FLOAT_RELATIONS: dict[str, Relation] = {
    **ORDER,
    "ne": lambda a, b: (a < b) | (a > b),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": operator.ne,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: ~(a.is_nan() | b.is_nan()),
    "nan": lambda a, b: a.is_nan() | b.is_nan(),
}
INTEGER_RELATIONS = " ".join([*ORDER, *UNSIGNED])
SET_TYPES = f"{BITS} {REALS}"


def _holds(a: Lanes, b: Lanes, relation: str, ftz: bool) -> Lanes:
    if not a.type.is_integer:
        return FLOAT_RELATIONS[relation](load(a, ftz), load(b, ftz))
    if relation in UNSIGNED:
        a, b, relation = a.unsigned(), b.unsigned(), UNSIGNED[relation]
    return ORDER[relation](a, b)


@op(
    "setp.relation.type",
    "pred <- type*2",
    relation=INTEGER_RELATIONS,
    type=BITS,
    unit=Unit.INT,
    does=Pure(Spread.LANE, op=Op.COMPARE),
)
@op(
    "setp.relation[.ftz].type",
    lambda type: f"pred*{1 + is_pair(type)} <- type*2",
    relation=" ".join(FLOAT_RELATIONS),
    type=REALS,
    valid=may_flush,
    unit=float_unit,
    does=on_elements(Op.COMPARE),
)
def setp(a: Lanes, b: Lanes, *, relation: str, ftz: bool = False) -> tuple[Lanes, ...]:
    """Compares. With a NaN, only `nan` and the relations that end in `u` hold.

    A pair gives a predicate for each half, the lower first.
    """
    holds = _holds(a, b, relation, ftz)
    if is_pair(a.type):
        return tuple(holds.pick(range(half, holds.count, 2)) for half in (0, 1))
    return (holds,)


def _settable(relation: str, ftz: bool, result: Type, type: Type) -> bool:
    relations = INTEGER_RELATIONS.split() if type.is_integer else FLOAT_RELATIONS
    if is_pair(type):
        fits = result == type or result.name in ("u32", "s32")
    else:
        fits = result.bits <= 32 and not is_pair(result)
    return fits and relation in relations


@op(
    "set.relation[.ftz].result.type",
    "result <- type*2",
    relation=" ".join([*FLOAT_RELATIONS, *UNSIGNED]),
    result=SET_TYPES,
    type=SET_TYPES,
    valid=_settable,
    unit=lambda type: Unit.INT if type.is_integer else float_unit(type),
    does=lambda result: on_elements(Op.OTHER_TEST)(result),
)
def set_value(a: Lanes, b: Lanes, *, relation: str, ftz: bool, result: Type) -> Lanes:
    """Compares as `setp` does. True is 1.0 as a float and all ones as an integer; false is 0."""
    true = -1
    if not result.is_integer:
        format = format_of(result)
        true = format.bias << format.fraction_bits
    part = integer(16 if is_pair(a.type) else result.bits)
    return _holds(a, b, relation, ftz).where(true, 0, part).regroup(result)


@op(
    "slct[.ftz].type.selector",
    "type <- type type selector",
    type=WORDS,
    selector=WORDS,
    valid=lambda ftz, selector: selector == F32 or (selector.name == "s32" and not ftz),
    unit=Unit.INT,
    does=Pure(Spread.BITS),
)
def slct(a: Lanes, b: Lanes, c: Lanes, *, ftz: bool) -> Lanes:
    """a if c is zero or more, otherwise b."""
    return (flush(c, ftz) >= 0).where(a, b)


@op(
    "testp.property.type",
    "pred <- type",
    property="finite infinite number notanumber normal subnormal",
    type=FLOATS,
    unit=float_unit,
    does=Pure(Spread.LANE, op=Op.OTHER_TEST),
)
def testp(a: Lanes, *, property: str) -> Lanes:
    """Classifies a float. Zero counts as normal."""
    size, format = magnitude(a), format_of(a.type)
    subnormal = (size != 0) & (size < format.least_normal)
    return {
        "finite": size < format.infinity,
        "infinite": size == format.infinity,
        "number": size <= format.infinity,
        "notanumber": size > format.infinity,
        "normal": (size < format.infinity) & ~subnormal,
        "subnormal": subnormal,
    }[property]
