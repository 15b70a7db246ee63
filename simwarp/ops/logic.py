"""Logic and shifts."""

from simwarp.ir import Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import U32, U64
from simwarp.ops.integer import BINARY, INTEGERS, UNARY
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

BITS = f"b8 b16 b32 b64 {INTEGERS}"


@op("and.type", BINARY, type=f"pred {BITS}", unit=Unit.INT, does=Pure(Spread.BITS, op=Op.AND))
def bitwise_and(a: Lanes, b: Lanes) -> Lanes:
    """Bits set in both."""
    return a & b


@op("or.type", BINARY, type=f"pred {BITS}", unit=Unit.INT, does=Pure(Spread.BITS, op=Op.OR))
def bitwise_or(a: Lanes, b: Lanes) -> Lanes:
    """Bits set in either."""
    return a | b


@op("xor.type", BINARY, type=f"pred {BITS}", unit=Unit.INT, does=Pure(Spread.BITS, op=Op.XOR))
def bitwise_xor(a: Lanes, b: Lanes) -> Lanes:
    """Bits set in just one."""
    return a ^ b


@op("not.type", UNARY, type=f"pred {BITS}", unit=Unit.INT, does=Pure(Spread.BITS, op=Op.NOT))
def bitwise_not(a: Lanes) -> Lanes:
    """Every bit flipped."""
    return ~a


@op("cnot.type", UNARY, type=BITS, unit=Unit.INT, does=Pure(Spread.LANE))
def cnot(a: Lanes) -> Lanes:
    """1 for zero, otherwise 0."""
    return (a == 0).to(a.type)


@op("lop3.type", "type <- type*4", type="b32", unit=Unit.INT, does=Pure(Spread.BITS))
def lop3(a: Lanes, b: Lanes, c: Lanes, table: Lanes) -> Lanes:
    """Any function of three bits: bit 4a + 2b + c of the last operand is the result."""
    rows = [-((table >> row) & 1) for row in range(8)]
    for choice in (c, b, a):
        rows = [low ^ (choice & (low ^ high)) for low, high in zip(rows[::2], rows[1::2])]
    return rows[0]


@op(
    "lop3.mode.type",
    "type pred <- type*4 pred",
    mode="and or",
    type="b32",
    unit=Unit.INT,
    does=Pure(Spread.BITS),
)
def lop3_testing(
    a: Lanes, b: Lanes, c: Lanes, table: Lanes, other: Lanes, *, mode: str
) -> tuple[Lanes, Lanes]:
    """`lop3`, and whether its result is not zero, combined with a predicate."""
    result = lop3(a, b, c, table)
    return result, (result != 0) & other if mode == "and" else (result != 0) | other


@op("shl.type", "type <- type u32", type=BITS, unit=Unit.INT, does=Pure(Spread.BITS, op=Op.SHL))
def shl(a: Lanes, count: Lanes) -> Lanes:
    """Shift left. A count of the width or more gives 0."""
    return (count < a.bits).where(a << (count & (a.bits - 1)).to(a.type), 0)


@op("shr.type", "type <- type u32", type=BITS, unit=Unit.INT, does=Pure(Spread.BITS, op=Op.SHR))
def shr(a: Lanes, count: Lanes) -> Lanes:
    """Shift right, filling with the sign of a signed type. The count is clamped to the width."""
    shifted = a >> count.minimum(a.bits - 1).to(a.type)
    return shifted if a.type.is_signed else (count < a.bits).where(shifted, 0)


def bounded(count: Lanes, mode: str) -> Lanes:
    """A count of bits in a word, by PTX's `.clamp` or `.wrap`."""
    return count.minimum(32) if mode == "clamp" else count & 31


def concatenate(low: Lanes, high: Lanes) -> Lanes:
    return low.unsigned().to(U64) | (high.unsigned().to(U64) << 32)


@op(
    "shf.direction.mode.type",
    "type <- type type u32",
    direction="l r",
    mode="clamp wrap",
    type="b32",
    unit=Unit.INT,
    does=Pure(Spread.BITS),
)
def funnel_shift(low: Lanes, high: Lanes, count: Lanes, *, direction: str, mode: str) -> Lanes:
    """Shifts the 64 bits b:a, and keeps the upper word for `.l` or the lower for `.r`."""
    count = bounded(count, mode).view(U32)
    shifted = high.intrinsic(f"fsh{direction}", low, count)
    return (count == 32).where(low if direction == "l" else high, shifted)
