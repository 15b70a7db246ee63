"""Arithmetic on integers of any size, and the intrinsics for it."""

from __future__ import annotations

from functools import partial, reduce

from simwarp.frontend.llvm import wide
from simwarp.frontend.llvm.lowering import (
    Call,
    Cells,
    Lowering,
    Value,
    constant,
    each_element,
    elements,
    intrinsic,
    lowers,
    malformed,
    word,
)
from simwarp.frontend.llvm.syntax import Statement
from simwarp.frontend.llvm.types import I1, Int, Pointer, Type, Vector
from simwarp.ir import Imm, Operand

_SPELLINGS = {
    **{name: f"{name}.b" for name in ("and", "or", "xor", "shl")},
    "add": "add.s",
    "sub": "sub.s",
    "mul": "mul.lo.s",
    "lshr": "shr.u",
    "ashr": "shr.s",
    **{f"{sign}{name}": f"{name}.{sign}" for sign in "su" for name in ("div", "rem", "min", "max")},
}
_SIGNED = ("ashr", "sdiv", "srem", "smin", "smax")
_SHIFTS = ("shl", "lshr", "ashr")
_RELATIONS = ("eq", "ne", *(sign + name for sign in "su" for name in ("lt", "le", "gt", "ge")))


def _bits(a: Value, b: Value) -> int:
    if a.type != b.type or not isinstance(a.type, Int | Pointer):
        raise malformed("expected two integers of one size")
    return a.type.bits


def compute(lowering: Lowering, name: str, a: Value, b: Value) -> Value:
    bits = _bits(a, b)
    if bits > 64:
        return wide.compute(lowering, name, a, b)
    size, signed = word(bits), name in _SIGNED
    if bits == 1 and name in ("and", "or", "xor"):
        return Value(a.type, (lowering.value(f"{name}.pred", a.one, b.one),))
    left = lowering.resize(a.one, bits, size, signed)
    right: Operand
    if name in _SHIFTS:  # the hardware reads only the low bits of a count
        count = lowering.resize(b.one, bits, 32)
        right = count if isinstance(count, Imm) else lowering.value("and.b32", count, size - 1)
    else:
        right = lowering.resize(b.one, bits, size, signed)
    result = lowering.value(f"{_SPELLINGS[name]}{size}", left, right)
    overflows = signed or bits == 1 or name in ("add", "sub", "mul", "shl")
    return Value(a.type, (lowering.cut(result, bits) if overflows else result,))


def compare(lowering: Lowering, relation: str, a: Value, b: Value) -> Operand:
    bits, signed = _bits(a, b), relation[0] == "s"
    if bits > 64:
        return wide.compare(lowering, relation, a, b)
    left, right = (lowering.resize(each.one, bits, word(bits), signed) for each in (a, b))
    return lowering.value(f"setp.{relation[-2:]}.{'s' if signed else 'u'}{word(bits)}", left, right)


def resized(lowering: Lowering, value: Value, bits: int, signed: bool = False) -> Value:
    old = value.type.bits
    if max(old, bits) <= 64:
        return Value(Int(bits), (lowering.resize(value.one, old, bits, signed),))
    return wide.resized(lowering, value, bits, signed)


def chosen(lowering: Lowering, condition: Operand, yes: Value, no: Value) -> Cells:
    return tuple(
        lowering.choose(condition, a, b, cell.bits)
        for a, b, (_, cell) in zip(yes.cells, no.cells, yes.type.cells)
    )


def tests_of(type: Type) -> Type:
    return Vector(I1, type.length) if isinstance(type, Vector) else I1


@lowers("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "and", "or", "xor", *_SHIFTS)
def binary(lowering: Lowering, statement: Statement) -> Value:
    a, b = lowering.operands(statement, 2)
    lowering.linker.test_as_written(lowering, statement, [a, b])
    cells = each_element(lambda x, y: compute(lowering, statement.opcode, x, y).cells, a, b)
    return Value(a.type, cells)


@lowers("icmp")
def comparison(lowering: Lowering, statement: Statement) -> Value:
    a, b = lowering.operands(statement, 2)
    if not statement.words or statement.words[-1] not in _RELATIONS:
        raise malformed("icmp has no relation")
    cells = each_element(partial(compare, lowering, statement.words[-1]), a, b)
    return Value(tests_of(a.type), cells)


@intrinsic("llvm.", "smin smax umin umax")
def extreme(lowering: Lowering, call: Call, a: Value, b: Value) -> Cells:
    return each_element(lambda x, y: compute(lowering, call.name[-4:], x, y).cells, a, b)


@intrinsic("llvm.", "scmp ucmp")
def three_way(lowering: Lowering, call: Call, a: Value, b: Value) -> Cells:
    def one(x: Value, y: Value) -> Cells:
        tests = (compare(lowering, call.name[-4] + each, x, y) for each in ("gt", "lt"))
        more, less = (resized(lowering, Value(I1, (t,)), call.type.scalar.bits) for t in tests)
        return compute(lowering, "sub", more, less).cells

    return each_element(one, a, b)


@intrinsic("llvm.", "abs")
def absolute(lowering: Lowering, call: Call, a: Value, _: Value) -> Cells:
    def one(x: Value) -> Cells:
        negated = compute(lowering, "sub", constant(0, x.type.bits), x)
        return compute(lowering, "smax", x, negated).cells

    return each_element(one, a)


@intrinsic("llvm.", "ctpop ctlz cttz bitreverse bswap")
def on_bits(lowering: Lowering, call: Call, a: Value, _: Value | None = None) -> Cells:
    def one(x: Value) -> Operand | Cells:
        name, bits, size = call.name.removeprefix("llvm."), x.type.bits, word(x.type.bits)
        cell = lowering.resize(x.one, bits, size)
        if name == "bswap":
            parts = lowering.regroup([(cell, size)], [8] * (bits // 8))
            return lowering.regroup([(part, 8) for part in reversed(parts)], [bits])
        if name in ("bitreverse", "cttz"):
            cell = lowering.value(
                f"shr.u{size}", lowering.value(f"brev.b{size}", cell), size - bits
            )
        if name == "bitreverse":
            return lowering.resize(cell, size, bits)
        count = lowering.value(f"{'popc' if name == 'ctpop' else 'clz'}.b{size}", cell)
        count = count if name == "ctpop" else lowering.value("sub.u32", count, size - bits)
        return lowering.resize(count, 32, bits)

    return each_element(one, a)


@intrinsic("llvm.", "fshl fshr")
def funnel_shift(lowering: Lowering, call: Call, a: Value, b: Value, n: Value) -> Cells:
    def one(high: Value, low: Value, count: Value) -> Operand:
        bits, size = _bits(high, low), word(high.type.bits)
        by = lowering.resize(compute(lowering, "urem", count, constant(bits, bits)).one, bits, 32)
        if bits == 32:
            return lowering.value(f"shf.{call.name[-1]}.wrap.b32", low.one, high.one, by)
        other = lowering.value("sub.u32", bits, by)
        left, right = (by, other) if call.name[-1] == "l" else (other, by)
        upper = lowering.value(f"shl.b{size}", lowering.resize(high.one, bits, size), left)
        lower = lowering.value(f"shr.u{size}", lowering.resize(low.one, bits, size), right)
        return lowering.cut(lowering.value(f"or.b{size}", upper, lower), bits)

    return each_element(one, a, b, n)


def _exactly(lowering: Lowering, name: str, a: Value, b: Value) -> tuple[Value, Value, Operand]:
    """For such as `sadd`: the result, the result in twice the bits, and whether they differ."""
    bits, signed = _bits(a, b), name[0] == "s"
    exact = compute(lowering, name[1:], *(resized(lowering, x, 2 * bits, signed) for x in (a, b)))
    result = resized(lowering, exact, bits)
    return (
        result,
        exact,
        compare(lowering, "ne", resized(lowering, result, 2 * bits, signed), exact),
    )


@intrinsic("llvm.", " ".join(f"{s}{n}.with.overflow" for s in "su" for n in ("add", "sub", "mul")))
def with_overflow(lowering: Lowering, call: Call, a: Value, b: Value) -> Cells:
    pairs = zip(elements(a), elements(b))
    results = [_exactly(lowering, call.name.split(".")[1], x, y) for x, y in pairs]
    return *(cell for each in results for cell in each[0].cells), *(each[2] for each in results)


@intrinsic("llvm.", "sadd.sat ssub.sat uadd.sat usub.sat")
def saturating(lowering: Lowering, call: Call, a: Value, b: Value) -> Cells:
    def one(x: Value, y: Value) -> Cells:
        name, bits = call.name.split(".")[1], x.type.bits
        result, exact, overflows = _exactly(lowering, name, x, y)
        least = 1 << bits - 1 if name[0] == "s" else 0
        negative = compare(lowering, "slt", exact, constant(0, 2 * bits))
        limit = chosen(lowering, negative, constant(least, bits), constant(least - 1, bits))
        return chosen(lowering, overflows, Value(x.type, limit), result)

    return each_element(one, a, b)


@intrinsic("llvm.vector.reduce.", "add mul and or xor smin smax umin umax")
def reduction(lowering: Lowering, call: Call, a: Value) -> Cells:
    return reduce(partial(compute, lowering, call.name.rpartition(".")[2]), elements(a)).cells
