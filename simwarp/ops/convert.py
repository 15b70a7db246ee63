"""Conversions. `type` is the destination and `source` the source."""

import math
from collections.abc import Callable
from typing import Any

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import BF16, F16, F32, F64, S32, U8, U16, U32, U64, integer
from simwarp.ops import rounding as rounded
from simwarp.ops.formats import (
    FORMATS,
    NEAREST,
    canonical,
    clamp_to_unit,
    decode,
    element_of,
    encode,
    format_of,
    is_pair,
    load,
    on_elements,
    rectify,
)
from simwarp.ops.integer import INTEGERS, limits, saturate
from simwarp.ops.lanes import Lanes
from simwarp.ops.rounding import ROUNDINGS, round_to
from simwarp.ops.table import Body, op

SCALARS = "f16 bf16 f32 f64"
TINY_PAIRS = "e4m3x2 e5m2x2 e2m3x2 e3m2x2 e2m1x2"
TO_WHOLE = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_CONVERTS = on_elements(Op.CONVERT)


def _conversion(
    modifiers: str,
    types: str,
    sources: str,
    *,
    signature: str = "type <- source",
    unit: Unit = Unit.CONVERT,
    does: Callable[..., Pure] = _CONVERTS,
    allowed: Callable[..., bool] | None = None,
    **slots: Any,
) -> Callable[[Body], Body]:
    return op(
        f"cvt{modifiers}.type.source",
        signature,
        type=types,
        source=sources,
        unit=unit,
        does=does,
        valid=allowed,
        **slots,
    )


@_conversion(
    "[.sat]",
    INTEGERS,
    INTEGERS,
    unit=Unit.INT,
    does=lambda sat: (
        Pure(Spread.LANE, op=Op.CONVERT_SAT) if sat else Pure(Spread.BITS, op=Op.CONVERT)
    ),
)
def integer_to_integer(a: Lanes, *, type: Type, sat: bool) -> Lanes:
    """Cuts, or extends by the source's sign. `.sat` clamps to the destination's range."""
    return saturate(a, type) if sat else a.to(type)


@_conversion(".rounding[.ftz][.sat]", SCALARS, INTEGERS, rounding=ROUNDINGS)
def integer_to_float(a: Lanes, *, type: Type, rounding: str, sat: bool) -> Lanes:
    """Rounds an integer to a float."""
    if sat:
        a = a.clamp(0, 1)
    if type.is_native_float and rounding in NEAREST:
        return a.to(type)
    if a.bits < 64:
        return round_to(a.to(F32 if a.bits < 32 and type != F64 else F64), type, rounding)
    low = a & 0xFFFF_FFFF
    total = rounded.add((a - low).to(F64), low.to(F64), rounding if type == F64 else "odd")
    return round_to((a == 0).where(0, total), type, rounding)


@_conversion(".rounding[.ftz][.sat]", INTEGERS, SCALARS, rounding=" ".join(TO_WHOLE))
def float_to_integer(a: Lanes, *, type: Type, rounding: str, ftz: bool) -> Lanes:
    """Rounds, and clamps to the destination's range.

    NaN gives 0, but just the top bit if the source or the destination has 64 bits.
    """
    x = load(a, ftz and a.type == F32)
    if rounding != "rzi":
        x = x.intrinsic(TO_WHOLE[rounding])
    low, high = limits(type)
    too_high = x >= high + 1
    whole = too_high.where(high, too_high.where(0, x.maximum(low)).to(type))
    return x.is_nan().where(1 << type.bits - 1 if 64 in (a.bits, type.bits) else 0, whole)


def _rounds_as_needed(type: Type, source: Type, rounding: str | None) -> bool:
    if rounding in TO_WHOLE:
        return type == source
    return rounding is not None or type.bits >= source.bits


@_conversion(
    "[.rounding][.ftz][.sat]",
    SCALARS,
    SCALARS,
    rounding=f"{ROUNDINGS} {' '.join(TO_WHOLE)}",
    allowed=_rounds_as_needed,
)
def float_to_float(a: Lanes, *, type: Type, rounding: str | None, ftz: bool, sat: bool) -> Lanes:
    """Changes format, or rounds to a whole number. `.ftz` flushes f32s, unless bound for f16."""
    x = load(a, ftz and a.type == F32 and type != F16)
    if rounding in TO_WHOLE:
        whole = x.intrinsic(TO_WHOLE[rounding])
        return canonical(round_to(clamp_to_unit(whole) if sat else whole, type, None), x)
    if sat:
        x = clamp_to_unit(x)
    result = round_to(x, type, rounding)
    if ftz and type == F32:
        result = rounded.flush_tiny(result, lambda: round_to(x + x, type, rounding))
    if (a.type == F64) != (type == F64):
        return _carry_nan(canonical(x) if ftz and a.type == F32 else x, result)
    is_copy = type.is_native_float and a.type in (type, BF16) and not ftz
    return result if is_copy else canonical(result)


def _carry_nan(x: Lanes, result: Lanes) -> Lanes:
    """To and from f64, a NaN is made quiet and keeps its sign and the top of its payload."""
    source, format = format_of(x.type), format_of(result.type)
    payload = (x.unsigned().to(U64) << (64 - source.fraction_bits)) >> (64 - format.fraction_bits)
    nan = payload | format.infinity | (format.least_normal >> 1)
    nan = x.sign_bit().where(nan | format.sign, nan).to(integer(result.bits))
    return x.is_nan().where(nan, result.unsigned())


@_conversion(".rounding[.relu][.satfinite]", "f16 bf16", "f32", rounding="rn rz")
@_conversion(
    ".rounding[.relu][.satfinite]",
    "f16x2 bf16x2",
    "f32",
    signature="type <- source*2",
    rounding="rn rz",
)
@_conversion(".rounding.satfinite[.relu]", TINY_PAIRS, "f16x2 bf16x2", rounding="rn")
@_conversion(
    ".rounding.satfinite[.relu]", TINY_PAIRS, "f32", signature="type <- source*2", rounding="rn"
)
def narrow(*values: Lanes, type: Type, rounding: str, relu: bool, satfinite: bool = True) -> Lanes:
    """Rounds to a small format. Of two inputs, the first makes the upper half.

    `.satfinite` stops at the largest finite number, and `.relu` turns a negative one into 0.
    """
    element = element_of(type)
    if is_pair(values[0].type):
        values = tuple(
            (values[0] >> shift).to(U16).view(element_of(values[0].type)) for shift in (16, 0)
        )
    result = values[0].constant(0, integer(type.bits))
    for place, value in enumerate(reversed(values)):
        x = rectify(decode(value)) if relu else decode(value)
        bits = encode(x, Type(element.name, type.bits), rounding, satfinite).unsigned()
        result |= bits << (place * element.bits)
    return result


@_conversion(".rs[.relu][.satfinite]", "bf16x2", "f32", signature="type <- source*2 b32")
def narrow_stochastically(
    a: Lanes, b: Lanes, random: Lanes, *, type: Type, relu: bool, satfinite: bool
) -> Lanes:
    """Rounds away from zero where the dropped bits and 16 random ones carry, and else towards it.

    The upper half of the result comes from a and the upper half of c, the lower from b and the
    lower. `.relu` and `.satfinite` are as for the other roundings.
    """

    def nudged(x: Lanes, bits: Lanes) -> Lanes:
        return x.is_nan().where(x.unsigned(), (x.unsigned() + bits) & 0xFFFF_0000).view(F32)

    random = random.unsigned()
    values = nudged(a, random >> 16), nudged(b, random & 0xFFFF)
    return narrow(*values, type=type, rounding="rz", relu=relu, satfinite=satfinite)


@_conversion(".rounding[.relu]", "f16x2", TINY_PAIRS, rounding="rn")
def widen_pair(a: Lanes, *, type: Type, relu: bool) -> Lanes:
    """Two small floats as halves, exactly."""
    element = element_of(a.type)
    result = a.constant(0, U32)
    for place in (0, 1):
        x = decode((a >> (place * element.bits)).to(U8).view(Type(element.name, 8)))
        result |= encode(rectify(x) if relu else x, element_of(type)).to(U32) << (16 * place)
    return result


@_conversion(".rounding[.satfinite][.relu]", "tf32", "f32", rounding="rna rn rz")
def to_tf32(a: Lanes, *, type: Type, rounding: str, satfinite: bool, relu: bool) -> Lanes:
    """Rounds to 10 fraction bits, in the layout of an f32. `rna` rounds ties away from zero."""
    spare = FORMATS["f32"].fraction_bits - FORMATS["tf32"].fraction_bits
    a = rectify(a) if relu else a
    if rounding != "rna":
        return encode(a, type, rounding, satfinite) << spare
    # ptxas does this with integers, so a NaN is only cut short.
    bits = a.unsigned() >> spare
    bits = (abs(a) < math.inf).where(bits + a.unsigned().bit(spare - 1).to(U32), bits)
    finite = abs((bits << spare).view(F32)) < math.inf
    return finite.where(bits, bits - int(satfinite)) << spare


@_conversion(
    ".rounding[.satfinite]", "ue8m0x2", "f32", signature="type <- source*2", rounding="rz rp"
)
@_conversion(".rounding[.satfinite]", "ue8m0x2", "bf16x2", rounding="rz rp")
def to_scales(*values: Lanes, rounding: str, satfinite: bool) -> Lanes:
    """Two magnitudes as powers of two, 2^(n - 127). 255 is NaN."""
    if is_pair(values[0].type):
        values = ((values[0] & 0xFFFF_0000).view(F32), (values[0] << 16).view(F32))
    result = values[0].constant(0, U32)
    for value in values:
        size = abs(value).unsigned()
        # The least scale, 2**-127, is a subnormal f32.
        rounded_up = (size > 1 << 22).where(size + 0x7F_FFFF, 0)
        exponent = ((rounded_up if rounding == "rp" else size) >> 23).minimum(255 - satfinite)
        result = (result << 8) | value.is_nan().where(255, exponent)
    return result.to(U16)


@_conversion(".rounding", "bf16x2", "ue8m0x2", rounding="rn")
def from_scales(a: Lanes) -> Lanes:
    """Two powers of two as bf16, exactly."""
    scale = a.regroup(U8).to(U16)
    return (scale == 255).where(0x7FFF, (scale << 7).maximum(1 << 6)).regroup(U32)


@op(
    "cvt.pack.sat.field.s32",
    "b32 <- s32 s32",
    field="u16 s16",
    unit=Unit.INT,
    does=Pure(Spread.LANE, op=Op.CONVERT_PACK),
)
@op(
    "cvt.pack.sat.field.s32.b32",
    "b32 <- s32 s32 b32",
    field="u8 s8 u4 s4 u2 s2",
    unit=Unit.INT,
    does=Pure(Spread.LANE, op=Op.CONVERT_PACK),
)
def pack_saturating(a: Lanes, b: Lanes, rest: Lanes | None = None, *, field: Type | str) -> Lanes:
    """Clamps a and b to a narrow type and packs them, b lowest, below the low bits of c."""
    bits = int(str(field)[1:])
    low, high = limits(integer(bits, str(field)[0] == "s"))
    upper, lower = (value.clamp(low, high) & ((1 << bits) - 1) for value in (a, b))
    packed = (upper << bits) | lower
    return packed if rest is None else packed | (rest.view(S32) << (2 * bits))
