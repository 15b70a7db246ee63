"""Bit fields, bit counts and byte permutations."""

from simwarp.ir import Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import U32
from simwarp.ops.integer import TERNARY, UNARY
from simwarp.ops.lanes import Lanes
from simwarp.ops.logic import bounded, concatenate, shl, shr
from simwarp.ops.table import op

UNTYPED, TYPED = "b32 b64", "u32 u64 s32 s64"

# For each value of the selector's low two bits, the bytes that `prmt` takes, highest first.
PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


def _low_bits(like: Lanes, count: Lanes) -> Lanes:
    return ~shl(like.constant(-1), count)


@op("popc.type", "u32 <- type", type=UNTYPED, unit=Unit.SPECIAL, does=Pure(Spread.LANE))
def popc(a: Lanes) -> Lanes:
    """The number of set bits."""
    return a.intrinsic("ctpop").to(U32)


@op("clz.type", "u32 <- type", type=UNTYPED, unit=Unit.SPECIAL, does=Pure(Spread.LANE))
def clz(a: Lanes) -> Lanes:
    """The number of leading zeros."""
    return a.intrinsic("ctlz", flag=False).to(U32)


@op("brev.type", UNARY, type=UNTYPED, unit=Unit.SPECIAL, does=Pure(Spread.BITS))
def brev(a: Lanes) -> Lanes:
    """The bits in reverse order."""
    return a.intrinsic("bitreverse")


@op("bfind[.shiftamt].type", "u32 <- type", type=TYPED, unit=Unit.SPECIAL, does=Pure(Spread.LANE))
def bfind(a: Lanes, *, shiftamt: bool) -> Lanes:
    """The place of the highest bit that is not a sign bit, or all ones if there is none.

    `.shiftamt` counts from the top.
    """
    a = (a < 0).where(~a, a)
    return (a == 0).where(-1, clz(a) if shiftamt else (a.bits - 1) - clz(a))


@op("fns.type", "type <- type u32 s32", type="b32", unit=Unit.SPECIAL, does=Pure(Spread.LANE))
def fns(mask: Lanes, base: Lanes, offset: Lanes) -> Lanes:
    """The place of the c-th set bit from place b, downwards if c is negative; else all ones."""
    down = offset < 0
    ahead = down.where(brev(mask), mask)
    ahead &= ~_low_bits(mask, down.where(31 - base, base))
    ahead = (offset == 0).where(mask & shl(mask.constant(1), base), ahead)
    wanted = abs(offset).unsigned().maximum(1)
    place = base.constant(0)
    for step in (16, 8, 4, 2, 1):
        place += (popc(ahead & _low_bits(mask, place + step)) < wanted).where(step, 0, U32)
    return (popc(ahead).signed() < wanted).where(-1, down.where(31 - place, place))


def _field(a: Lanes, start: Lanes, length: Lanes) -> tuple[Lanes, Lanes]:
    """Only the 32-bit forms ignore the upper bytes of these, whatever the manual says."""
    return (start & 0xFF, length & 0xFF) if a.bits == 32 else (start, length)


@op(
    "bfe.type", "type <- type u32 u32", type=TYPED, unit=Unit.INT, does=Pure(Spread.BITS, op=Op.BFE)
)
def bfe(a: Lanes, start: Lanes, length: Lanes) -> Lanes:
    """The field of c bits from place b, extended by its top bit for a signed type."""
    start, length = _field(a, start, length)
    return _extend(shr(a, start), length)


def _extend(a: Lanes, length: Lanes) -> Lanes:
    spare = a.bits - length.minimum(a.bits)
    return shr(shl(a, spare), spare)


@op(
    "bfi.type",
    "type <- type type u32 u32",
    type=UNTYPED,
    unit=Unit.INT,
    does=Pure(Spread.BITS, op=Op.BFI),
)
def bfi(field: Lanes, base: Lanes, start: Lanes, length: Lanes) -> Lanes:
    """b, with the d bits from place c replaced by the low bits of a."""
    start, length = _field(base, start, length)
    mask = shl(_low_bits(base, length), start)
    return (base & ~mask) | (shl(field, start) & mask)


@op(
    "bmsk.mode.type",
    "type <- u32 u32",
    mode="clamp wrap",
    type="b32",
    unit=Unit.INT,
    does=Pure(Spread.LANE),
)
def bmsk(start: Lanes, length: Lanes, *, mode: str) -> Lanes:
    """A mask of b bits from place a."""
    return shl(_low_bits(start, bounded(length, mode)), bounded(start, mode))


@op(
    "szext.mode.type",
    "type <- type u32",
    mode="clamp wrap",
    type="u32 s32",
    unit=Unit.INT,
    does=Pure(Spread.BITS),
)
def szext(a: Lanes, length: Lanes, *, mode: str) -> Lanes:
    """The low b bits, extended by their top bit for a signed type."""
    return _extend(a, bounded(length, mode))


@op(
    "prmt.type[.mode]",
    TERNARY,
    type="b32",
    mode=" ".join(PERMUTATIONS),
    unit=Unit.INT,
    does=Pure(Spread.BITS),
)
def prmt(a: Lanes, b: Lanes, selector: Lanes, *, mode: str | None) -> Lanes:
    """Four of the eight bytes of b:a. Each nibble of c names one; its top bit spreads the sign.

    With a mode, the low two bits of c choose among four fixed patterns.
    """
    if mode:
        patterns = sum(pattern << 16 * n for n, pattern in enumerate(PERMUTATIONS[mode]))
        both = concatenate(a.constant(patterns), a.constant(patterns >> 32))
        selector = shr(both, (selector & 3) * 16).to(U32)
    result = a.constant(0)
    for place in range(4):
        nibble = selector >> (4 * place)
        byte = nibble.bit(2).where(b, a) >> ((nibble & 3) * 8)
        byte = nibble.bit(3).where(-((byte >> 7) & 1), byte)
        result |= (byte & 0xFF) << (8 * place)
    return result
