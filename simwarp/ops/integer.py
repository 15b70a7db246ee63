"""Integer arithmetic."""

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import F64, S32, U32, integer
from simwarp.ops.formats import on_elements
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op

NARROW = "u8 u16 u32 s8 s16 s32"
INTEGERS = f"{NARROW} u64 s64"
PAIRS = "u16x2 s16x2"
WORDS = "u32 s32"
CARRYING = "u32 s32 u64 s64"
UNARY, BINARY, TERNARY = "type <- type", "type <- type*2", "type <- type*3"


def limits(type: Type) -> tuple[int, int]:
    lowest = -(1 << type.bits - 1) if type.is_signed else 0
    return lowest, lowest + (1 << type.bits) - 1


def saturate(a: Lanes, type: Type) -> Lanes:
    """The nearest value that another integer type holds."""
    (low, high), (own_low, own_high) = limits(type), limits(a.type)
    return a.clamp(max(low, own_low), min(high, own_high)).to(type)


def _by_half(half: str) -> Pure:
    return Pure(Spread.LANE, op=Op.OTHER_HIGH_PRODUCT if half == "hi" else Op.OTHER_LOW_PRODUCT)


def _halves(a: Lanes) -> Lanes:
    return a.regroup(integer(16, a.type.name == "s16x2"))


@op("add.type", BINARY, type=INTEGERS, unit=Unit.INT, does=Pure(Spread.UPWARD, op=Op.ADD))
def add(a: Lanes, b: Lanes) -> Lanes:
    """Sum, wrapping."""
    return a + b


@op("add.type", BINARY, type=PAIRS, unit=Unit.INT, does=Pure(Spread.HALVES, op=Op.ADD))
def add_pairs(a: Lanes, b: Lanes) -> Lanes:
    """Sums of the two halves, each wrapping."""
    return (_halves(a) + _halves(b)).regroup(U32)


@op("sub.type", BINARY, type=INTEGERS, unit=Unit.INT, does=Pure(Spread.UPWARD, op=Op.SUB))
def sub(a: Lanes, b: Lanes) -> Lanes:
    """Difference, wrapping."""
    return a - b


@op(
    "name.sat.type",
    BINARY,
    name="add sub",
    type="s32",
    unit=Unit.INT,
    does=Pure(Spread.LANE, op=Op.SATURATING_SUM),
)
def add_saturating(a: Lanes, b: Lanes, *, name: str) -> Lanes:
    """Sum or difference, clamped to the type's range."""
    return a.intrinsic(f"s{name}.sat", b)


@op("neg.type", UNARY, type=INTEGERS, unit=Unit.INT, does=Pure(Spread.UPWARD, op=Op.NEG))
def neg(a: Lanes) -> Lanes:
    """Negation, wrapping."""
    return -a


@op("abs.type", UNARY, type="s8 s16 s32 s64", unit=Unit.INT, does=Pure(Spread.LANE, op=Op.ABS))
def absolute(a: Lanes) -> Lanes:
    """Magnitude. The most negative number stays as it is."""
    return abs(a)


@op(
    "name[.relu].type",
    BINARY,
    name="min max",
    type=f"{INTEGERS} {PAIRS}",
    valid=lambda relu, type: not relu or type.name in ("s32", "s16x2"),
    unit=Unit.INT,
    does=on_elements(Op.EXTREME),
)
def extreme(a: Lanes, b: Lanes, *, name: str, relu: bool, type: Type) -> Lanes:
    """The lesser or the greater. `.relu` turns a negative result into 0."""
    if not type.is_integer:
        a, b = _halves(a), _halves(b)
    result = a.minimum(b) if name == "min" else a.maximum(b)
    return (result.maximum(0) if relu else result).regroup(type)


@op(
    "mul.lo.type",
    BINARY,
    type=INTEGERS,
    unit=Unit.INT_MULTIPLY,
    does=Pure(Spread.UPWARD, op=Op.MUL_LO),
)
def mul_lo(a: Lanes, b: Lanes) -> Lanes:
    """Product, wrapping."""
    return a * b


@op(
    "mul.hi.type",
    BINARY,
    type=INTEGERS,
    unit=Unit.INT_MULTIPLY,
    does=Pure(Spread.LANE, op=Op.MUL_HI),
)
def mul_hi(a: Lanes, b: Lanes) -> Lanes:
    """Upper half of the double-width product."""
    return (mul_wide(a, b) >> a.bits).narrow()


@op(
    "mul.wide.type",
    "wide(type) <- type*2",
    type=NARROW,
    unit=Unit.INT_MULTIPLY,
    does=Pure(Spread.LANE, op=Op.MUL_WIDE),
)
def mul_wide(a: Lanes, b: Lanes) -> Lanes:
    """Double-width product."""
    return a.widen() * b.widen()


@op(
    "mad.lo.type",
    TERNARY,
    type=INTEGERS,
    unit=Unit.INT_MULTIPLY,
    does=Pure(Spread.UPWARD, op=Op.MAD_LO),
)
def mad_lo(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a * b + c, wrapping."""
    return a * b + c


@op(
    "mad.hi[.sat].type",
    TERNARY,
    type=INTEGERS,
    valid=lambda sat, type: not sat or type == S32,
    unit=Unit.INT_MULTIPLY,
    does=Pure(Spread.LANE, op=Op.MAD_HI),
)
def mad_hi(a: Lanes, b: Lanes, c: Lanes, *, sat: bool) -> Lanes:
    """Upper half of the product, plus c."""
    return add_saturating(mul_hi(a, b), c, name="add") if sat else mul_hi(a, b) + c


@op(
    "mad.wide.type",
    "wide(type) <- type*2 wide(type)",
    type=NARROW,
    unit=Unit.INT_MULTIPLY,
    does=Pure(Spread.LANE, op=Op.MAD_WIDE),
)
def mad_wide(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """Double-width product, plus c."""
    return mul_wide(a, b) + c


@op("mul24.half.type", BINARY, half="lo hi", type=WORDS, unit=Unit.INT_MULTIPLY, does=_by_half)
def mul24(a: Lanes, b: Lanes, *, half: str) -> Lanes:
    """The lowest or highest 32 bits of the 48-bit product of the operands' low 24 bits."""
    product = mul_wide((a << 8) >> 8, (b << 8) >> 8)
    return (product >> (16 if half == "hi" else 0)).narrow()


@op(
    "mad24.half[.sat].type",
    TERNARY,
    half="lo hi",
    type=WORDS,
    valid=lambda half, sat, type: not sat or (half, type) == ("hi", S32),
    unit=Unit.INT_MULTIPLY,
    does=_by_half,
)
def mad24(a: Lanes, b: Lanes, c: Lanes, *, half: str, sat: bool) -> Lanes:
    """`mul24`, plus c."""
    product = mul24(a, b, half=half)
    return add_saturating(product, c, name="add") if sat else product + c


@op("sad.type", TERNARY, type=INTEGERS, unit=Unit.INT, does=Pure(Spread.LANE, op=Op.SAD))
def sad(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """|a - b| + c."""
    return (a < b).where(b - a, a - b) + c


def _quotient(a: Lanes, b: Lanes) -> Lanes:
    """Any value where b is 0. The host never sees a division that would stop it."""
    negates = (b == -1) & a.type.is_signed
    b = ((b == 0) | negates).where(1, b)
    # Hosts have no vector division of integers, and a double holds a 32-bit quotient well enough.
    quotient = a / b if a.bits == 64 else (a.to(F64) / b.to(F64)).to(a.type)
    return negates.where(-a, quotient)


@op("div.type", BINARY, type=INTEGERS, unit=Unit.SPECIAL, does=Pure(Spread.LANE, op=Op.DIV))
def div(a: Lanes, b: Lanes) -> Lanes:
    """Quotient, cut towards zero. Division by zero sets every bit."""
    return (b == 0).where(-1, _quotient(a, b))


@op("rem.type", BINARY, type=INTEGERS, unit=Unit.SPECIAL, does=Pure(Spread.LANE, op=Op.REM))
def rem(a: Lanes, b: Lanes) -> Lanes:
    """Remainder, with the sign of a. Division by zero sets every bit."""
    return (b == 0).where(-1, a - _quotient(a, b) * b)


def _element(a: Lanes, index: int, bits: int) -> Lanes:
    return ((a << (32 - bits * (index + 1))) >> (32 - bits)).unsigned()


@op(
    "dp4a.type.second",
    "b32 <- type second b32",
    type=WORDS,
    second=WORDS,
    unit=Unit.INT_MULTIPLY,
    does=Pure(Spread.LANE),
)
def dp4a(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """Dot product of the four bytes of a and b, plus c."""
    return sum((_element(a, n, 8) * _element(b, n, 8) for n in range(4)), c)


@op(
    "dp2a.half.type.second",
    "b32 <- type second b32",
    half="lo hi",
    type=WORDS,
    second=WORDS,
    unit=Unit.INT_MULTIPLY,
    does=_by_half,
)
def dp2a(a: Lanes, b: Lanes, c: Lanes, *, half: str) -> Lanes:
    """Dot product of the two halves of a with the low or high two bytes of b, plus c."""
    first = 2 if half == "hi" else 0
    return sum((_element(a, n, 16) * _element(b, first + n, 8) for n in range(2)), c)


def _with_carry(a: Lanes, b: Lanes, carry: Lanes | None, cc: bool) -> tuple[Lanes, ...]:
    a, b = a.unsigned(), b.unsigned()
    if carry is None:
        return a + b, a + b < a
    total = a + b + carry.to(a.type)
    return (total, carry.where(total <= a, total < a)) if cc else (total,)


def _carry_signature(inputs: int) -> dict[bool, str]:
    return {cc: f"type {'pred' * cc} <- type*{inputs} pred" for cc in (False, True)}


@op(
    "add.cc.type",
    "type pred <- type*2",
    type=CARRYING,
    unit=Unit.INT,
    does=Pure(Spread.LANE, op=Op.CARRIED_SUM),
)
@op(
    "addc[.cc].type",
    lambda cc: _carry_signature(2)[cc],
    type=CARRYING,
    unit=Unit.INT,
    does=Pure(Spread.LANE, op=Op.CARRIED_SUM),
)
def add_carrying(
    a: Lanes, b: Lanes, carry: Lanes | None = None, *, cc: bool = True
) -> tuple[Lanes, ...]:
    """Sum. `addc` adds the carry, its last input; `.cc` gives the carry as a last output."""
    return _with_carry(a, b, carry, cc)


@op(
    "sub.cc.type",
    "type pred <- type*2",
    type=CARRYING,
    unit=Unit.INT,
    does=Pure(Spread.LANE, op=Op.CARRIED_SUM),
)
@op(
    "subc[.cc].type",
    lambda cc: _carry_signature(2)[cc],
    type=CARRYING,
    unit=Unit.INT,
    does=Pure(Spread.LANE, op=Op.CARRIED_SUM),
)
def sub_borrowing(
    a: Lanes, b: Lanes, carry: Lanes | None = None, *, cc: bool = True
) -> tuple[Lanes, ...]:
    """Difference, as a + ~b + carry: as in the hardware, a set carry means no borrow."""
    return _with_carry(a, ~b, a == a if carry is None else carry, cc)


@op(
    "mad.half.cc.type",
    "type pred <- type*3",
    half="lo hi",
    type=CARRYING,
    unit=Unit.INT_MULTIPLY,
    does=_by_half,
)
@op(
    "madc.half[.cc].type",
    lambda cc: _carry_signature(3)[cc],
    half="lo hi",
    type=CARRYING,
    unit=Unit.INT_MULTIPLY,
    does=_by_half,
)
def mad_carrying(
    a: Lanes, b: Lanes, c: Lanes, carry: Lanes | None = None, *, half: str, cc: bool = True
) -> tuple[Lanes, ...]:
    """Half of the product, plus c, with carries as for `addc`."""
    return _with_carry(mul_hi(a, b) if half == "hi" else a * b, c, carry, cc)
