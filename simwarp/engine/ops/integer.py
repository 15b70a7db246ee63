"""Integer arithmetic."""

from simwarp.engine.lanes import Lanes
from simwarp.engine.table import op
from simwarp.ir import Unit

INTEGERS = "u16 u32 u64 s16 s32 s64"


@op("add.type", "type <- type type", type=INTEGERS, unit=Unit.INT)
def add(a: Lanes, b: Lanes) -> Lanes:
    """Sum, wrapping."""
    return a + b


@op("mul.hi.type", "type <- type type", type=INTEGERS, unit=Unit.INT_MULTIPLY)
def mul_hi(a: Lanes, b: Lanes) -> Lanes:
    """Upper half of the double-width product."""
    return ((a.widen() * b.widen()) >> a.bits).narrow()
