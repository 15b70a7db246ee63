"""Video instructions: arithmetic on chosen bytes and halves of words.

PTX writes the choices on the operands, as in `a.b0`. Here every form takes a, b, c and a last
operand that `selectors` makes from them. Where PTX has no c, any value will do.

Recent GPUs have no scalar video instructions. ptxas builds them from others, and departs from the
manual. These follow an H100 with ptxas 13.0:

- `.sat` to u32 clamps only from below, except in shifts and `vmad`.
- `.sat` to a byte or a half turns a negative result into the largest value.
- A merge into `.h1` takes the result's upper half.
- `vadd`, `vsub` and `vshl.sat` wrap to s32 before a secondary `.min` or `.max`.
- `vmad` takes its factors and c as s32.
"""

import re
from collections.abc import Callable
from typing import Any

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Pure, Spread
from simwarp.ir.types import S32, S64, U32, U64, integer
from simwarp.ops.compare import ORDER
from simwarp.ops.integer import WORDS, limits, mul_wide
from simwarp.ops.lanes import Lanes
from simwarp.ops.logic import bounded, concatenate, shl
from simwarp.ops.table import Body, op

OPERATIONS: dict[str, Callable[[Lanes, Lanes], Lanes]] = {
    "vadd": lambda a, b: a + b,
    "vsub": lambda a, b: a - b,
    "vabsdiff": lambda a, b: abs(a - b),
    "vmin": Lanes.minimum,
    "vmax": Lanes.maximum,
    "vavrg": lambda a, b: (a + b + (a + b >= 0).to(a.type)) >> 1,
}
SECONDARY = "add min max"
# A scalar form has a byte of the selectors for each of a, b and d. It holds the width of the part,
# in bytes, above two bits for its first byte.
PARTS = {None: 16, "h0": 8, "h1": 10, "b0": 4, "b1": 5, "b2": 6, "b3": 7}
NEGATE_PRODUCT, NEGATE_ADDEND = 24, 25
# A SIMD form has three bits for each element of a, then of b, then a mask of the results to keep.
B_ELEMENTS, KEPT = 12, 24


def selectors(
    mnemonic: str,
    d: str | None = None,
    a: str | None = None,
    b: str | None = None,
    *,
    negate_product: bool = False,
    negate_addend: bool = False,
) -> int:
    """The last operand, from the suffixes of d, a and b, such as `b0`, or a ValueError."""
    if mnemonic[-1] not in "24":
        if not {d, a, b} <= PARTS.keys():
            raise ValueError(f"the selectors of {mnemonic} are .b0 to .b3, .h0 and .h1")
        signs = negate_product << NEGATE_PRODUCT | negate_addend << NEGATE_ADDEND
        return PARTS[a] | PARTS[b] << 8 | PARTS[d] << 16 | signs
    count = int(mnemonic[-1])
    low, high = ("h10", "h32") if count == 2 else ("b3210", "b7654")
    d, a, b = d or low, a or low, b or high
    source, kept = rf"{low[0]}[0-{2 * count - 1}]{{{count}}}", rf"{low[0]}[0-{count - 1}]+"
    if not re.fullmatch(rf"{kept} {source} {source}", f"{d} {a} {b}"):
        raise ValueError(f"the selectors of {mnemonic} look like .{low}")
    mask = sum(1 << int(digit) for digit in set(d[1:]))
    return int(a[1:], 8) | int(b[1:], 8) << B_ELEMENTS | mask << KEPT


def _video(pattern: str, **slots: Any) -> Callable[[Body], Body]:
    return op(
        pattern,
        "b32 <- first second b32 u32",
        type=WORDS,
        first=WORDS,
        second=WORDS,
        unit=Unit.INT,
        does=Pure(Spread.LANE),
        **slots,
    )


def _place(code: Lanes) -> tuple[Lanes, Lanes]:
    """The first bit and the width of a scalar form's part."""
    return (code & 3) * 8, ((code >> 2) & 7) * 8


def _part(value: Lanes, code: Lanes) -> Lanes:
    start, width = _place(code)
    return ((value << ((32 - start - width) & 31)) >> ((32 - width) & 31)).to(S64)


def _saturate(result: Lanes, choice: Lanes, type: Type) -> Lanes:
    _, width = _place(choice >> 16)
    whole = result.clamp(*limits(type)) if type.is_signed else result.maximum(0)
    largest = (1 << (width - type.is_signed).to(U64)) - 1
    return (width == 32).where(whole, result.unsigned().minimum(largest))


def _deliver(result: Lanes, c: Lanes, choice: Lanes, type: Type, secondary: str | None) -> Lanes:
    if secondary:
        wide = integer(64, type.is_signed)
        return OPERATIONS[f"v{secondary}"](result.view(wide), c.view(type).to(wide)).to(U32)
    start, width = _place(choice >> 16)
    mask = shl(~shl(c.constant(-1), width), start)
    return (c & ~mask) | ((result.to(U32) << (width == 8).where(start, 0)) & mask)


@_video(
    "name.type.first.second[.sat][.secondary]",
    name="vadd vsub vabsdiff vmin vmax",
    secondary=SECONDARY,
)
def scalar(
    a: Lanes,
    b: Lanes,
    c: Lanes,
    choice: Lanes,
    *,
    name: str,
    type: Type,
    sat: bool,
    secondary: str | None,
) -> Lanes:
    """Works exactly on a part of a and of b. The result is combined with c, or merged into it."""
    result = OPERATIONS[name](_part(a, choice), _part(b, choice >> 8))
    if sat:
        result = _saturate(result, choice, type)
    if name in ("vadd", "vsub"):
        result = result.to(S32).to(S64)
    return _deliver(result, c, choice, type, secondary)


@_video(
    "name.type.first.second[.sat].mode[.secondary]",
    name="vshl vshr",
    mode="clamp wrap",
    secondary=SECONDARY,
)
def shift(
    a: Lanes,
    b: Lanes,
    c: Lanes,
    choice: Lanes,
    *,
    name: str,
    type: Type,
    sat: bool,
    mode: str,
    secondary: str | None,
) -> Lanes:
    """Shifts a part of a by a part of b; otherwise as `vadd`."""
    value, count = _part(a, choice), bounded(_part(b, choice >> 8), mode) & 63
    result = value << count if name == "vshl" else value >> count
    if sat:  # from 34 bits, and to a whole word even where a part is wanted
        result = ((result << 30) >> 30).clamp(*limits(type))
        result = result.to(S32).to(S64) if name == "vshl" else result
    return _deliver(result, c, choice, type, secondary)


@_video("vset.first.second.relation[.secondary]", relation=" ".join(ORDER), secondary=SECONDARY)
def scalar_set(
    a: Lanes, b: Lanes, c: Lanes, choice: Lanes, *, relation: str, secondary: str | None
) -> Lanes:
    """Compares a part of a with a part of b, giving 1 or 0; otherwise as `vadd`."""
    holds = ORDER[relation](_part(a, choice), _part(b, choice >> 8))
    return _deliver(holds.to(S64), c, choice, a.type, secondary)


@_video("vmad.type.first.second[.po][.sat][.scale]", scale="shr7 shr15")
def multiply_add(
    a: Lanes, b: Lanes, c: Lanes, choice: Lanes, *, po: bool, sat: bool, scale: str | None
) -> Lanes:
    """A part of a times a part of b, plus c, plus one with `.po`; then shifted right."""
    minus_product, minus_c = choice.bit(NEGATE_PRODUCT), choice.bit(NEGATE_ADDEND)
    product = mul_wide(_part(a, choice).to(S32), _part(b, choice >> 8).to(S32))
    addend = c.signed().to(S64)
    total = minus_product.where(-product, product) + minus_c.where(-addend, addend) + int(po)
    signed = minus_product | minus_c | (a.type.is_signed or b.type.is_signed)
    if scale:
        total = signed.where(total >> int(scale[3:]), total.unsigned() >> int(scale[3:]))
    if sat:
        total = signed.where(total.clamp(*limits(S32)), total.clamp(*limits(U32)))
    return total.to(U32)


def _simd(
    operation: Callable[[Lanes, Lanes], Lanes],
    name: str,
    add: bool,
    a: Lanes,
    b: Lanes,
    c: Lanes,
    choice: Lanes,
) -> Lanes:
    count = int(name[-1])
    bits, both = 32 // count, concatenate(a, b)

    def element(place: int, signed: bool) -> Lanes:
        index = ((choice >> place) & (2 * count - 1)).to(both.type)
        return (both >> (index * bits)).to(integer(bits, signed)).to(S32)

    for n in range(count):
        result = operation(
            element(3 * n, a.type.is_signed), element(B_ELEMENTS + 3 * n, b.type.is_signed)
        )
        mask = ((1 << bits) - 1) << (n * bits)
        merged = c + result if add else (c & ~mask) | ((result << (n * bits)) & mask)
        c = choice.bit(KEPT + n).where(merged, c)
    return c


@_video(
    "name.type.first.second[.sat][.add]",
    name=" ".join(f"{name}{count}" for count in (2, 4) for name in OPERATIONS),
)
def simd(*operands: Lanes, name: str, type: Type, sat: bool, add: bool) -> Lanes:
    """Works on two halves or four bytes of b:a. The results are merged into c, or added to it."""

    def operation(a: Lanes, b: Lanes) -> Lanes:
        result = OPERATIONS[name[:-1]](a, b)
        return (
            result.clamp(*limits(integer(32 // int(name[-1]), type.is_signed))) if sat else result
        )

    return _simd(operation, name, add, *operands)


@_video("name.first.second.relation[.add]", name="vset2 vset4", relation=" ".join(ORDER))
def simd_set(*operands: Lanes, name: str, relation: str, add: bool) -> Lanes:
    """Compares halves or bytes, giving 1 or 0 for each; otherwise as `vadd2`."""
    return _simd(lambda a, b: ORDER[relation](a, b).to(S32), name, add, *operands)
