"""Value types, in PTX's spelling, and the three widths of register that hold them."""

from __future__ import annotations

import enum
from functools import cache, cached_property

import attrs


class Width(enum.IntEnum):
    """Bits per lane of a register.

    A value of under 32 bits lives in a WORD. An instruction reads only the low bits that its type
    has, and extends what it writes: by the sign for a signed type, otherwise by zeros.
    """

    PRED = 1
    WORD = 32
    DOUBLE = 64


@attrs.frozen(cache_hash=True)
class Type:
    name: str
    bits: int

    def __str__(self) -> str:
        return self.name

    @cached_property
    def width(self) -> Width:
        return Width.PRED if self.bits == 1 else Width.WORD if self.bits <= 32 else Width.DOUBLE

    @cached_property
    def size(self) -> int:
        return self.bits // 8

    @cached_property
    def is_signed(self) -> bool:
        return self.name == f"s{self.bits}"

    @cached_property
    def is_integer(self) -> bool:
        """Signed, unsigned or untyped bits; not packed."""
        return self.name[1:] == str(self.bits) and self.name[0] in "sub"

    @cached_property
    def is_native_float(self) -> bool:
        """f32 or f64. Every other float format is held as its bits."""
        return self.name in ("f32", "f64")


@cache
def integer(bits: int, signed: bool = False) -> Type:
    return Type(f"{'s' if signed else 'u'}{bits}", bits)


TYPES = {
    name: Type(name, bits)
    for bits, names in {
        1: "pred",
        8: "b8 u8 s8 e2m1x2",
        16: "b16 u16 s16 f16 bf16 e4m3x2 e5m2x2 e2m3x2 e3m2x2 ue8m0x2",
        32: "b32 u32 s32 f32 tf32 f16x2 bf16x2 u16x2 s16x2",
        64: "b64 u64 s64 f64 f32x2",
    }.items()
    for name in names.split()
}

PRED = TYPES["pred"]
B8, B16, B32, B64 = (TYPES[f"b{bits}"] for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (TYPES[f"u{bits}"] for bits in (8, 16, 32, 64))
S8, S16, S32, S64 = (TYPES[f"s{bits}"] for bits in (8, 16, 32, 64))
F16, BF16, F32, F64 = (TYPES[name] for name in ("f16", "bf16", "f32", "f64"))
