"""AMD's intrinsics for the parts of a word: bytes, 8-bit floats and short dot products."""

from __future__ import annotations

from simwarp.frontend.llvm.floats import name_of
from simwarp.frontend.llvm.lowering import Call, Cells, Lowering, Value, intrinsic
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Imm, Operand

_PREFIX = "llvm.amdgcn."
_FRACTION_AND_BIAS = {"fp8": (3, 8), "bf8": (2, 16)}
"""CDNA3's have no infinity and no negative zero."""
_NAN = 0x80


def _chosen_bytes(lowering: Lowering, high: Operand, low: Operand, choice: Operand) -> Operand:
    word: Operand = Imm(0)
    for start in range(0, 32, 8):
        selector = lowering.value("bfe.u32", choice, start, 8)
        sign = lowering.value("or.b32", lowering.value("shl.b32", selector, 1), 9)
        nibble = lowering.choose(lowering.value("setp.lt.u32", selector, 8), selector, sign, 32)
        byte: Operand = lowering.value("prmt.b32", low, high, nibble)
        for test, filled in (("eq", 0), ("gt", 0xFF)):
            applies = lowering.value(f"setp.{test}.u32", selector, 12)
            byte = lowering.choose(applies, Imm(filled), byte, 32)
        word = lowering.value("bfi.b32", byte, word, start, 8)
    return word


@intrinsic(_PREFIX, "perm")
def permute_bytes(lowering: Lowering, call: Call, high: Value, low: Value, choice: Value) -> Cells:
    """A selector under 8 names a byte, 8 to 11 the sign of an odd one, 12 zeros, and more ones."""
    if not isinstance(choice.one, Imm):
        return (_chosen_bytes(lowering, high.one, low.one, choice.one),)
    nibbles = kept = ones = 0
    for place, selector in enumerate(choice.constant.to_bytes(4, "little")):
        nibbles |= (selector if selector < 8 else 8 | 2 * selector + 1 & 7) << 4 * place
        kept |= 0xFF * (selector < 12) << 8 * place
        ones |= 0xFF * (selector > 12) << 8 * place
    word = lowering.value("prmt.b32", low.one, high.one, nibbles)
    word = word if kept == 0xFFFF_FFFF else lowering.value("and.b32", word, kept)
    return lowering.emit("or.b32", word, ones) if ones else (word,)


def _widened(lowering: Lowering, name: str, word: Operand, place: int) -> Operand:
    fraction, bias = _FRACTION_AND_BIAS[name[-3:]]
    byte = lowering.value("bfe.u32", word, 8 * place, 8)
    magnitude = lowering.value("shl.b32", lowering.value("and.b32", byte, 0x7F), 23 - fraction)
    sign = lowering.value("shl.b32", lowering.value("and.b32", byte, 0x80), 24)
    bits = lowering.value("or.b32", magnitude, sign)
    number = lowering.value("mul.rn.f32", bits, 2.0 ** (127 - bias))
    return lowering.choose(lowering.value("setp.eq.b32", byte, _NAN), Imm(0x7FC0_0000), number, 32)


@intrinsic(_PREFIX, "cvt.f32.fp8 cvt.f32.bf8")
def widen(lowering: Lowering, call: Call, word: Value, place: Value) -> Cells:
    return (_widened(lowering, call.name, word.one, place.constant),)


@intrinsic(_PREFIX, "cvt.pk.f32.fp8 cvt.pk.f32.bf8")
def widen_two(lowering: Lowering, call: Call, word: Value, is_high: Value) -> Cells:
    return tuple(_widened(lowering, call.name, word.one, 2 * is_high.constant + n) for n in (0, 1))


def _narrowed(lowering: Lowering, name: str, x: Operand) -> Operand:
    """To nearest. What does not fit is a NaN. Scaled so, a double has the byte's exponent."""
    fraction, bias = _FRACTION_AND_BIAS[name]
    wide = lowering.value("cvt.f64.f32", lowering.value("and.b32", x, 0x7FFF_FFFF))
    bits, dropped = lowering.value("mul.rn.f64", wide, 2.0 ** (bias - 1023)), 52 - fraction
    is_odd = lowering.value("bfe.u64", bits, dropped, 1)
    raised = lowering.value(
        "add.u64", lowering.value("add.u64", bits, is_odd), (1 << dropped - 1) - 1
    )
    size = lowering.resize(lowering.value("shr.u64", raised, dropped), 64, 32)
    if lowering.saturates:
        is_finite = lowering.value("setp.lt.f64", wide, float("inf"))
        size = lowering.choose(is_finite, lowering.value("min.u32", size, _NAN - 1), size, 32)
    sign = lowering.value("shl.b32", lowering.value("shr.u32", x, 31), 7)
    signed = lowering.value("or.b32", size, sign)
    number = lowering.choose(lowering.value("setp.eq.b32", size, 0), Imm(0), signed, 32)
    return lowering.choose(lowering.value("setp.ge.u32", size, _NAN), Imm(_NAN), number, 32)


@intrinsic(_PREFIX, "cvt.pk.fp8 cvt.pk.bf8")
def narrow_two(
    lowering: Lowering, call: Call, a: Value, b: Value, old: Value, is_high: Value
) -> Cells:
    word = old.one
    for place, x in enumerate((a, b), 2 * is_high.constant):
        byte = _narrowed(lowering, call.name[-3:], x.one)
        word = lowering.value("bfi.b32", byte, word, 8 * place, 8)
    return (word,)


@intrinsic(_PREFIX, "cvt.pkrtz")
def narrow_towards_zero(lowering: Lowering, call: Call, a: Value, b: Value) -> Cells:
    return tuple(lowering.value("cvt.rz.f16.f32", each.one) for each in (a, b))


def _refuse_clamp(clamp: Value) -> None:
    if clamp.constant:
        raise Refusal("the clamp is not supported")


@intrinsic(_PREFIX, "sdot4 udot4")
def dot_of_bytes(
    lowering: Lowering, call: Call, a: Value, b: Value, total: Value, clamp: Value
) -> Cells:
    _refuse_clamp(clamp)
    type = f"{call.name[-5]}32"
    return lowering.emit(f"dp4a.{type}.{type}", a.one, b.one, total.one)


@intrinsic(_PREFIX, "fdot2")
def dot_of_halves(
    lowering: Lowering, call: Call, a: Value, b: Value, total: Value, clamp: Value
) -> Cells:
    """In f64, and rounded once, as for MFMA."""
    _refuse_clamp(clamp)
    wide = lowering.value("cvt.f64.f32", total.one)
    for pair in zip(a.cells, b.cells):
        wide = lowering.value("fma.rn.f64", *(lowering.value("cvt.f64.f16", x) for x in pair), wide)
    return lowering.emit("cvt.rn.f32.f64", wide)


@intrinsic(_PREFIX, "fmed3")
def median(lowering: Lowering, call: Call, a: Value, b: Value, c: Value) -> Cells:
    """With a NaN among them, it is the least of the others."""
    name = name_of(a.type)
    low, high = (lowering.value(f"{end}.{name}", a.one, b.one) for end in ("min", "max"))
    middle = lowering.value(f"max.{name}", low, lowering.value(f"min.{name}", high, c.one))
    tests = (lowering.value(f"setp.nan.{name}", x.one, c.one) for x in (a, b))
    least = lowering.value(f"min.{name}", low, c.one)
    return (lowering.choose(lowering.value("or.pred", *tests), least, middle, a.type.bits),)
