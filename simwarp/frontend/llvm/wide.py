"""Integers of over 64 bits, as limbs of 64, lowest first."""

from __future__ import annotations

from collections.abc import Sequence

from simwarp.frontend.llvm.lowering import Cells, Lowering, Value, pieces_of
from simwarp.frontend.llvm.types import Int, Type
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Imm, Operand

MAX_PRODUCT_BITS = 512


def _limbs(lowering: Lowering, value: Value, signed: bool = False) -> Cells:
    return tuple(lowering.resize(cell, bits, 64, signed) for cell, bits in pieces_of(value))


def _joined(lowering: Lowering, limbs: Sequence[Operand], type: Type) -> Value:
    cells = (lowering.resize(limb, 64, cell.bits) for limb, (_, cell) in zip(limbs, type.cells))
    return Value(type, tuple(cells))


def resized(lowering: Lowering, value: Value, bits: int, signed: bool) -> Value:
    limbs = _limbs(lowering, value, signed)
    fill = lowering.value("shr.s64", limbs[-1], 63) if signed else Imm(0)
    return _joined(lowering, [*limbs, *[fill] * len(Int(bits).cells)], Int(bits))


def _chain(lowering: Lowering, name: str, a: Sequence[Operand], b: Sequence[Operand]) -> Cells:
    """A sum or a difference."""
    limbs: list[Operand] = []
    carry: Operand = Imm(0)
    for x, y in zip(a, b):
        partial = lowering.value(f"{name}.u64", x, y)
        total = lowering.value(f"{name}.u64", partial, carry)
        wraps = "setp.lt.u64" if name == "add" else "setp.gt.u64"
        first, second = lowering.value(wraps, partial, x), lowering.value(wraps, total, partial)
        carry = lowering.value("selp.b64", 1, 0, lowering.value("or.pred", first, second))
        limbs.append(total)
    return tuple(limbs)


def _product(lowering: Lowering, a: Cells, b: Cells) -> Cells:
    total: Cells = (Imm(0),) * len(a)
    for place, x in enumerate(a):
        for half, start in (("lo", place), ("hi", place + 1)):
            row = [lowering.value(f"mul.{half}.u64", x, y) for y in b[: len(a) - start]]
            total = (*total[:start], *_chain(lowering, "add", total[start:], row))
    return total


def _shifted(lowering: Lowering, name: str, limbs: Cells, count: int) -> Cells:
    fill = lowering.value("shr.s64", limbs[-1], 63) if name == "ashr" else Imm(0)
    pieces = [(limb, 64) for limb in limbs]
    count = min(count, 64 * len(limbs))
    whole, part = divmod(count, 64)
    if name == "shl":
        zeros = [(Imm(0), size) for size in [64] * whole + [part] * bool(part)]
        return lowering.regroup([*zeros, *pieces], [64] * len(limbs))
    pieces = [*pieces[whole:], *[(fill, 64)] * (whole + 1)]
    return lowering.regroup(pieces, [part] + [64] * len(limbs))[1:]


def _shift(lowering: Lowering, name: str, limbs: Cells, count: Operand) -> Cells:
    if isinstance(count, Imm):
        return _shifted(lowering, name, limbs, count.bits)
    for step in (1 << n for n in range((64 * len(limbs) - 1).bit_length())):
        applies = lowering.value("setp.ne.b64", lowering.value("and.b64", count, step), 0)
        moved = _shifted(lowering, name, limbs, step)
        limbs = tuple(lowering.choose(applies, new, old, 64) for new, old in zip(moved, limbs))
    return limbs


def _divided(lowering: Lowering, a: Cells, b: Cells) -> tuple[Cells, Cells]:
    """The quotient and the remainder. A loop shifts each bit of `a` into the remainder, which has
    a limb to spare, and a bit of the quotient into its place."""
    builder, size = lowering.builder, len(a)
    *state, steps = (
        lowering.value("mov.b64", each) for each in (*a, *[Imm(0)] * (size + 1), Imm(64 * size))
    )
    body, after = builder.new_block(), builder.new_block()
    builder.end_block(body)
    builder.block = body
    lowest, *limbs = _shifted(lowering, "shl", tuple(state), 1)
    quotient, rest = limbs[: size - 1], limbs[size - 1 :]
    less = _chain(lowering, "sub", rest, (*b, Imm(0)))
    fits = lowering.value("setp.ge.s64", less[-1], 0)
    lowest = lowering.value("or.b64", lowest, lowering.resize(fits, 1, 64))
    kept = [lowering.choose(fits, x, y, 64) for x, y in zip(less, rest)]
    lowering.copy([*state, steps], [lowest, *quotient, *kept, lowering.value("sub.u64", steps, 1)])
    builder.end_block(body, after, selector=lowering.value("setp.ne.b64", steps, 0))
    builder.block = after
    return tuple(state[:size]), tuple(state[size:-1])


def _divided_with_signs(lowering: Lowering, a: Cells, b: Cells) -> tuple[Cells, Cells]:
    def negated(limbs: Cells, sign: Operand) -> Cells:
        flipped = [lowering.value("xor.b64", limb, sign) for limb in limbs]
        return _chain(lowering, "sub", flipped, [sign] * len(limbs))

    first, second = (lowering.value("shr.s64", each[-1], 63) for each in (a, b))
    quotient, rest = _divided(lowering, negated(a, first), negated(b, second))
    return negated(quotient, lowering.value("xor.b64", first, second)), negated(rest, first)


def compute(lowering: Lowering, name: str, a: Value, b: Value) -> Value:
    signed = name in ("ashr", "sdiv", "srem")
    left, right = _limbs(lowering, a, signed), _limbs(lowering, b, signed)
    if name in ("and", "or", "xor"):
        limbs: Cells = tuple(lowering.value(f"{name}.b64", x, y) for x, y in zip(left, right))
    elif name in ("add", "sub"):
        limbs = _chain(lowering, name, left, right)
    elif name in ("shl", "lshr", "ashr"):
        limbs = _shift(lowering, name, left, right[0])
    elif name[1:] in ("min", "max"):
        first = compare(lowering, name[0] + ("lt" if name[1:] == "min" else "gt"), a, b)
        limbs = tuple(lowering.choose(first, x, y, 64) for x, y in zip(left, right))
    elif name == "mul" and a.type.bits <= MAX_PRODUCT_BITS:
        limbs = _product(lowering, left, right)
    elif name[1:] in ("div", "rem"):
        limbs = (_divided_with_signs if signed else _divided)(lowering, left, right)["rem" in name]
    else:
        raise Refusal(f"{name} of integers of {a.type.bits} bits is not supported")
    return _joined(lowering, limbs, a.type)


def compare(lowering: Lowering, relation: str, a: Value, b: Value) -> Operand:
    """The highest limbs that differ decide."""
    signed, name = relation[0] == "s", relation[-2:]
    pairs = list(zip(_limbs(lowering, a, signed), _limbs(lowering, b, signed)))
    holds: Operand = lowering.value(f"setp.{name}.u64", *pairs[0])
    for place, pair in enumerate(pairs[1:], 2):
        here = lowering.value(
            f"setp.{name}.{'s' if signed and place == len(pairs) else 'u'}64", *pair
        )
        holds = lowering.choose(lowering.value("setp.eq.b64", *pair), holds, here, 1)
    return holds
