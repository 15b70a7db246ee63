"""Floating-point formats, and moving values between them and the host's f32 and f64.

LLVM's own 16-bit floats need runtime routines that a JIT lacks, so this works on the bits.
"""

import attrs

from simwarp.engine.lanes import Lanes
from simwarp.ir import Type
from simwarp.ir.types import F32, F64, TYPES, U32, integer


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
QUIET_F64, DEFAULT_NAN_F64 = 1 << 51, 0xFFF8 << 48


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
    if result.type != F64:
        nan = result.unsigned().constant(format_of(result.type).nan)
    else:
        nan = result.unsigned().constant(DEFAULT_NAN_F64)
        for operand in reversed(operands):
            nan = operand.is_nan().where(operand.unsigned() | QUIET_F64, nan)
    # Chosen as integers: among floats, LLVM may take any NaN for any other.
    return is_nan(result).where(nan, result.unsigned()).view(result.type)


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


def encode(x: Lanes, type: Type, rounding: str | None = "rn", finite: bool = False) -> Lanes:
    """Rounds an f32 or f64 to a format with fewer bits. `finite` stops at the largest number."""
    source, format = format_of(x.type), format_of(type)
    size, negative = magnitude(x).signed(), x.sign_bit()
    exponent = (size >> source.fraction_bits).maximum(1)
    significand = size - ((exponent - 1) << source.fraction_bits)
    exponent -= source.bias - format.bias
    dropped = (1 - exponent).maximum(0) + (source.fraction_bits - format.fraction_bits)
    dropped = dropped.minimum(source.fraction_bits + 2)
    unit = 1 << dropped
    if rounding in ("rz", "rm", "rp"):
        away = {"rz": negative & 0, "rm": negative, "rp": ~negative}[rounding]
        significand += away.where(unit - 1, 0)
        overflows = away | (size == source.infinity)
    else:
        significand += (unit >> 1) - (0 if rounding == "rna" else ~(significand >> dropped) & 1)
        overflows = negative | 1
    bits = ((exponent.maximum(1) - 1) << format.fraction_bits) + (significand >> dropped)
    bits = bits.minimum(
        (overflows & (not finite)).where(format.infinity, format.largest, bits.type)
    )
    bits = x.is_nan().where(format.nan, bits | negative.where(format.sign, 0, bits.type))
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
