"""Ascend's reductions over the active lanes."""

from simwarp.ir import Type, Unit
from simwarp.ir.effects import CrossLane, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import F32
from simwarp.ops import floats, halves, signs
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op
from simwarp.ops.warp import redux


def _combine(a: Lanes, b: Lanes, mode: str) -> Lanes:
    if mode != "add":
        return signs.extreme(a, b, name=mode)
    if a.type == F32:
        return floats.add(a, b, type=F32, rounding="rn", ftz=False, sat=False)
    return halves.arithmetic(a, b, name=mode)


@op(
    "warp_reduce.mode.type",
    "type <- type",
    mode="add min max",
    type="s32 u32 f16 f32",
    unit=Unit.WARP,
    does=CrossLane(Spread.SOME_LANES, uniform=False, reads_inactive=False, op=Op.REDUCE),
)
def warp_reduce(value: Lanes, *, active: Lanes, mode: str, type: Type) -> Lanes:
    """Combines the active lanes, and gives each the result. Floats go through a binary tree,
    neighbours first, rounded at each level. `min` and `max` skip NaNs."""
    if type.is_integer:
        return redux(value, active=active, mode=mode)
    minus_zero = 1 << type.bits - 1
    neutral = minus_zero if mode == "add" else minus_zero - 1  # the second is a NaN
    value = active.where(value.unsigned(), neutral).view(type)
    for level in range(value.count.bit_length() - 1):
        partners = [lane ^ 1 << level for lane in range(value.count)]
        value = _combine(value, value.pick(partners), mode).view(type)
    return value
