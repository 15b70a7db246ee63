"""Atomic updates. A body turns one lane's old value and operands into the new value."""

from collections.abc import Callable
from typing import Any

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Atomic, Route, Update
from simwarp.ir.types import F32
from simwarp.ops import floats, halves, signs
from simwarp.ops.formats import canonical, flush
from simwarp.ops.lanes import Lanes
from simwarp.ops.memory import SCOPES, VECTORS, access, vector_length
from simwarp.ops.table import op

WHOLE = "b32 b64 u32 u64 s32 s64"
TYPES_OF_MODE = {
    "add": f"{WHOLE} {floats.FLOATS} {halves.HALVES}",
    "min": f"{WHOLE} {floats.FLOATS} {halves.HALVES}",
    "max": f"{WHOLE} {floats.FLOATS} {halves.HALVES}",
    "nanmin": floats.FLOATS,
    "nanmax": floats.FLOATS,
    "inc": "u32 u64",
    "dec": "u32 u64",
    "and": WHOLE,
    "or": WHOLE,
    "xor": WHOLE,
    "exch": f"{WHOLE} {floats.FLOATS}",
    "cas": f"b16 {WHOLE}",
}
MODIFIERS = "[.order][.scope][.space].mode[.noftz][.vector].type"
SLOTS: dict[str, Any] = {
    "order": "relaxed acquire release acq_rel",
    "scope": SCOPES,
    "space": "global shared shared::cluster",
    "vector": VECTORS,
    "type": f"b16 {TYPES_OF_MODE['add']}",
}


def _allowed(mode: str, vector: str | None, type: Type) -> bool:
    if (vector, type.name) == ("v2", "b64"):
        return mode in ("exch", "cas")
    fits = vector is None or (not type.is_integer and type.size * vector_length(vector) <= 16)
    return fits and type.name in TYPES_OF_MODE[mode].split()


def _operands(mode: str, vector: str | None) -> str:
    return f"u64 type*{vector_length(vector) * (2 if mode == 'cas' else 1)}"


def _updates(returns: bool) -> Callable[..., Atomic]:
    return lambda space, vector, order, scope, mode: Atomic(
        **access(space, vector, order, scope),
        route=Route.PLAIN,
        update=Update[mode.upper()],
        returns=returns,
    )


def _float_sum(old: Lanes, value: Lanes, in_global: Lanes) -> Lanes:
    """The adder in global memory flushes f32 subnormals, and hands on an f64 NaN as it is."""
    in_shared = canonical(old + value, old, value).unsigned()
    if old.type == F32:
        return in_global.where(canonical(flush(flush(old) + flush(value))).unsigned(), in_shared)
    passed = value.is_nan().where(value.unsigned(), old.is_nan().where(old.unsigned(), in_shared))
    return in_global.where(passed, in_shared)


@op(
    f"atom{MODIFIERS}",
    lambda mode, vector: f"type*{vector_length(vector)} <- {_operands(mode, vector)}",
    mode=" ".join(TYPES_OF_MODE),
    valid=_allowed,
    unit=Unit.MEMORY,
    does=_updates(returns=True),
    **SLOTS,
)
@op(
    f"red{MODIFIERS}",
    lambda mode, vector: f"<- {_operands(mode, vector)}",
    mode=" ".join(mode for mode in TYPES_OF_MODE if mode not in ("exch", "cas")),
    valid=_allowed,
    unit=Unit.MEMORY,
    does=_updates(returns=False),
    **SLOTS,
)
def atomic(
    old: Lanes,
    value: Lanes,
    *swap: Lanes,
    mode: str,
    type: Type,
    in_global: Lanes,
    found: Lanes,
    noftz: bool = False,
) -> Lanes:
    """Updates memory in one step, lane by lane. `atom` gives the old value.

    `inc` and `dec` count round from 0 to the operand. `cas` stores its second operand where it
    finds its first. An f32 `add` flushes subnormals in global memory, but not in shared memory.
    `.v2.b64` is PTX's `.b128`.
    Beyond PTX, for f32 and f64: `min` and `max` store nothing if either value is NaN, and `nanmin`
    and `nanmax` replace a NaN in memory. `add.noftz` flushes nowhere.
    """
    if type.name in halves.HALVES.split():
        combine = halves.arithmetic if mode == "add" else signs.extreme
        return combine(old, value, name=mode)
    match mode:
        case "add" if noftz and type.is_native_float:
            return canonical(old + value, old, value).unsigned()
        case "add":
            return old + value if type.is_integer else _float_sum(old, value, in_global)
        case "min" | "max":
            return (value < old if mode == "min" else value > old).where(value, old)
        case "nanmin" | "nanmax":
            stays = value >= old if mode == "nanmin" else value <= old
            return (stays | value.is_nan()).where(old, value)
        case "inc":
            return (old >= value).where(0, old + 1)
        case "dec":
            return ((old == 0) | (old > value)).where(value, old - 1)
        case "and":
            return old & value
        case "or":
            return old | value
        case "xor":
            return old ^ value
        case "cas":
            return (found & (old == value)).where(swap[0], old)
    return value
