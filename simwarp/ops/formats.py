"""Floating-point formats, and moving values between them and the host's f32 and f64.

LLVM's own 16-bit floats need runtime routines that a JIT lacks, so this works on the bits.
"""

import math
from collections.abc import Callable

import attrs

from simwarp.ir import Type
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import F32, F64, TYPES, U32, integer
from simwarp.ops.lanes import Lanes


@attrs.frozen
class Format:
    exponent_bits: int
    fraction_bits: int
    specials: str = "ieee"
    """`ieee`; `nan`, with one NaN and no infinity; or `none`."""

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @property
    def sign(self) -> int:
        return 1 << self.exponent_bits + self.fraction_bits

    @property
    def nan(self) -> int:
        """The NaN that the hardware makes: every bit but the sign."""
        return self.sign - 1

    @property
    def least_normal(self) -> int:
        return 1 << self.fraction_bits

    @property
    def infinity(self) -> int:
        return self.sign - self.least_normal

    @property
    def largest(self) -> int:
        return {"ieee": self.infinity - 1, "nan": self.nan - 1, "none": self.nan}[self.specials]


FORMATS = {
    "f64": Format(11, 52),
    "f32": Format(8, 23),
    "tf32": Format(8, 10),
    "f16": Format(5, 10),
    "bf16": Format(8, 7),
    "e5m2": Format(5, 2),
    "e4m3": Format(4, 3, "nan"),
    "e3m2": Format(3, 2, "none"),
    "e2m3": Format(2, 3, "none"),
    "e2m1": Format(2, 1, "none"),
}
NEAREST = (None, "rn")
QUIET_F64, DEFAULT_NAN_F64 = 1 << 51, 0xFFF8 << 48


def on_elements(op: Op | None = None) -> Callable[[Type], Pure]:
    """What arithmetic does whose `type` may be a pair."""
    return lambda type: Pure(Spread.HALVES if is_pair(type) else Spread.LANE, op=op)


def is_pair(type: Type) -> bool:
    return type.name.endswith("x2")


def element_of(type: Type) -> Type:
    """One of a pair's two parts. Any other type is its own element."""
    name = type.name.removesuffix("x2")
    return TYPES.get(name) or Type(name, type.bits // 2)


def format_of(type: Type) -> Format:
    return FORMATS[element_of(type).name]


def elements(a: Lanes) -> Lanes:
    """A pair as twice as many lanes."""
    return a.regroup(element_of(a.type))


def magnitude(a: Lanes) -> Lanes:
    return a.unsigned() & (format_of(a.type).sign - 1)


def is_nan(a: Lanes) -> Lanes:
    return a.is_nan() if a.type.is_native_float else magnitude(a) > format_of(a.type).infinity


def with_sign(a: Lanes, sign: Lanes) -> Lanes:
    return (magnitude(a) | (sign.unsigned() & format_of(a.type).sign)).view(a.type)


def flush(a: Lanes, ftz: bool = True) -> Lanes:
    """Subnormals become zeros of the same sign."""
    if not ftz:
        return a
    format, bits = format_of(a.type), a.unsigned()
    return ((bits & format.infinity) == 0).where(bits & format.sign, bits).view(a.type)


def canonical(result: Lanes, *operands: Lanes) -> Lanes:
    """The hardware's NaN in place of the host's. Only f64 hands on an operand's: the first."""
    bits = result.unsigned()  # among floats, LLVM may take any NaN for any other
    if result.type != F64:
        return is_nan(result).where(format_of(result.type).nan, bits).view(result.type)

    def handed_on() -> Lanes:
        nan = bits.constant(DEFAULT_NAN_F64)
        for operand in reversed(operands):
            nan = operand.is_nan().where(operand.unsigned() | QUIET_F64, nan)
        return result.is_nan().where(nan, bits)

    # A sum shows any NaN, and is cheaper to test than each lane.
    total = result
    while total.count > 4:
        total = total.pick(range(total.count // 2)) + total.pick(
            range(total.count // 2, total.count)
        )
    return total.is_nan().rarely(handed_on, bits).view(F64)


def decode(a: Lanes) -> Lanes:
    """The exact value, as f32 unless it is an f64. A NaN keeps its sign and payload."""
    if a.type.is_native_float:
        return a
    format, single = format_of(a.type), FORMATS["f32"]
    bits = a.unsigned().to(U32)
    spare = single.fraction_bits - format.fraction_bits
    if format.exponent_bits == single.exponent_bits:
        return (bits << spare).view(F32)
    size = bits & (format.sign - 1)
    normal = (size << spare) + ((single.bias - format.bias) << single.fraction_bits)
    subnormal = size.signed().to(F32) * 2.0 ** (1 - format.bias - format.fraction_bits)
    value = (size < format.least_normal).where(subnormal.unsigned(), normal)
    value = (size > format.largest).where((size << spare) | single.infinity, value)
    return (value | ((bits & format.sign) != 0).where(single.sign, 0, U32)).view(F32)


def _nearest(size: Lanes, format: Format) -> Lanes:
    """The bits of a magnitude rounded to nearest even, before any limit on the exponent."""
    source = format_of(size.type)
    spare, bits = source.fraction_bits - format.fraction_bits, size.signed()
    rebased = bits - ((source.bias - format.bias) << source.fraction_bits)
    normal = (rebased + ((1 << spare - 1) - 1) + ((bits >> spare) & 1)) >> spare
    if source.bias == format.bias:
        return normal
    # The last place of this number is the format's least subnormal, so a sum with it rounds there.
    anchor = size.constant(2.0 ** (1 - format.bias + spare))
    return (size < 2.0 ** (1 - format.bias)).where(
        (size + anchor).signed() - anchor.signed(), normal
    )


def _directed(size: Lanes, format: Format, outward: Lanes) -> Lanes:
    """As `_nearest`, but rounded up where `outward` holds and down elsewhere."""
    source, bits = format_of(size.type), size.signed()
    exponent = (bits >> source.fraction_bits).maximum(1)
    significand = bits - ((exponent - 1) << source.fraction_bits)
    exponent -= source.bias - format.bias
    dropped = (1 - exponent).maximum(0) + (source.fraction_bits - format.fraction_bits)
    dropped = dropped.minimum(source.fraction_bits + 1)
    significand += outward.where((1 << dropped) - 1, 0)
    return ((exponent.maximum(1) - 1) << format.fraction_bits) + (significand >> dropped)


def encode(x: Lanes, type: Type, rounding: str | None = "rn", finite: bool = False) -> Lanes:
    """Rounds an f32 or f64 to a format with fewer bits. `finite` stops at the largest number."""
    format, size, negative = format_of(type), abs(x), x.sign_bit()
    if rounding in NEAREST:
        bits = _nearest(size, format).minimum(format.largest if finite else format.infinity)
    else:
        outward = {"rz": negative & 0, "rm": negative, "rp": ~negative}[rounding or ""]
        bits = _directed(size, format, outward)
        overflows = (outward | (size == math.inf)) & (not finite)
        bits = bits.minimum(overflows.where(format.infinity, format.largest, bits.type))
    bits = x.is_nan().where(format.nan, negative.where(bits | format.sign, bits))
    return bits.to(integer(type.bits)).view(type)


def load(a: Lanes, ftz: bool = False) -> Lanes:
    """An operand of any float type as host floats, with a lane for each element."""
    return decode(flush(elements(a), ftz))


def clamp_to_unit(x: Lanes) -> Lanes:
    """PTX's `.sat`: into [+0, 1], with NaN as 0."""
    return x.maximum(0).minimum(1)


def rectify(x: Lanes) -> Lanes:
    """PTX's `.relu`: a negative number becomes +0, and NaN stays."""
    return (x <= 0).where(0, x)
