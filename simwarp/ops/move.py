"""Copies, choices and packing."""

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import integer
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

WORDS = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64"


@op(
    "mov.type",
    "type <- type",
    type=f"pred {WORDS}",
    unit=Unit.INT,
    does=Pure(Spread.BITS, op=Op.MOV),
)
def mov(a: Lanes) -> Lanes:
    """Copy."""
    return a


@op(
    "selp.type",
    "type <- type type pred",
    type=WORDS,
    unit=Unit.INT,
    does=Pure(Spread.BITS, op=Op.SELECT),
)
def selp(a: Lanes, b: Lanes, choice: Lanes) -> Lanes:
    """The first value where the predicate is true, otherwise the second."""
    return choice.where(a, b)


def _splits(whole: Type, part: Type) -> bool:
    return whole.bits // part.bits in (2, 4)


@op(
    "pack.whole.part",
    lambda whole, part: f"whole <- part*{whole.bits // part.bits}",
    whole="b16 b32 b64",
    part="b8 b16 b32",
    valid=_splits,
    unit=Unit.INT,
    does=Pure(Spread.BITS, op=Op.PACK),
)
def pack(*parts: Lanes, whole: Type) -> Lanes:
    """Joins two or four parts, lowest first: PTX's `mov` from a vector."""
    result = parts[0].to(whole)
    for place, part in enumerate(parts[1:], 1):
        result |= part.to(whole) << (place * part.bits)
    return result


@op(
    "unpack.whole.part",
    lambda whole, part: f"part*{whole.bits // part.bits} <- whole",
    whole="b16 b32 b64",
    part="b8 b16 b32",
    valid=_splits,
    unit=Unit.INT,
    does=Pure(Spread.BITS, op=Op.UNPACK),
)
def unpack(a: Lanes, *, part: Type) -> tuple[Lanes, ...]:
    """Cuts a value into two or four parts, lowest first: PTX's `mov` to a vector."""
    return tuple((a >> shift).to(integer(part.bits)) for shift in range(0, a.bits, part.bits))
