"""Arithmetic on floats, and the intrinsics and library functions for it."""

from __future__ import annotations

from functools import partial, reduce

from simwarp.frontend.llvm.integers import tests_of
from simwarp.frontend.llvm.lowering import (
    Call,
    Cells,
    Lowering,
    Value,
    each_element,
    elements,
    intrinsic,
    lowers,
    malformed,
    word,
)
from simwarp.frontend.llvm.syntax import Statement
from simwarp.frontend.llvm.types import Float, Type
from simwarp.ir import Imm, Operand
from simwarp.ops.formats import FORMATS
from simwarp.ops.libm import OF_ONE, OF_TWO

_RELATIONS = {
    **{f"o{name}": name for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{f"u{name}": f"{name}u" for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "ord": "num",
    "uno": "nan",
}
_SPELLINGS = {
    **{name: f"libm.{name}.{{0}}" for name in f"{OF_ONE} {OF_TWO} ldexp".split()},
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), "cvt.rni.{0}.{0}"),
    "floor": "cvt.rmi.{0}.{0}",
    "ceil": "cvt.rpi.{0}.{0}",
    "trunc": "cvt.rzi.{0}.{0}",
    "sqrt": "sqrt.rn.{0}",
    "fdiv": "div.rn.{0}",
    "frem": "libm.fmod.{0}",
    **dict.fromkeys(("minnum", "minimumnum"), "min.{0}"),
    **dict.fromkeys(("maxnum", "maximumnum"), "max.{0}"),
}
"""For f32 and f64. A 16-bit float goes through f32, which is wide enough to round twice."""


def name_of(type: Type) -> str:
    if not isinstance(type, Float):
        raise malformed("expected a float")
    return type.name


def through_native(lowering: Lowering, spelling: str, x: Value, *others: Value) -> Operand:
    name = name_of(x.type)
    if x.type.bits > 16:
        return lowering.value(spelling.format(name), *(each.one for each in (x, *others)))
    inputs = [
        lowering.value(f"cvt.f32.{name}", each.one) if each.type == x.type else each.one
        for each in (x, *others)
    ]
    return lowering.value(f"cvt.rn.{name}.f32", lowering.value(spelling.format("f32"), *inputs))


def _sign(x: Value) -> int:
    return FORMATS[name_of(x.type)].sign


def _magnitude(lowering: Lowering, x: Value) -> Operand:
    return lowering.value(f"and.b{word(x.type.bits)}", x.one, _sign(x) - 1)


@lowers("fadd", "fsub", "fmul", "fdiv", "frem")
def binary(lowering: Lowering, statement: Statement) -> Value:
    a, b = lowering.operands(statement, 2)
    if statement.opcode in _SPELLINGS:
        cells = each_element(partial(through_native, lowering, _SPELLINGS[statement.opcode]), a, b)
        return Value(a.type, cells)
    may_fuse = "contract" in statement.words or "fast" in statement.words
    spelling = f"{statement.opcode[1:]}{'' if may_fuse else '.rn'}.{name_of(a.type.scalar)}"
    return Value(a.type, each_element(lambda x, y: lowering.value(spelling, x.one, y.one), a, b))


@lowers("fneg")
def negation(lowering: Lowering, statement: Statement) -> Value:
    """Only the sign changes, of a NaN too: the optimiser makes this of an integer's `xor`."""
    (a,) = lowering.operands(statement, 1)
    flip = f"xor.b{word(a.type.scalar.bits)}"
    return Value(a.type, each_element(lambda x: lowering.value(flip, x.one, _sign(x)), a))


@lowers("fcmp")
def comparison(lowering: Lowering, statement: Statement) -> Value:
    a, b = lowering.operands(statement, 2)
    relation = statement.words[-1] if statement.words else ""
    if relation in ("true", "false"):
        return Value(tests_of(a.type), each_element(lambda _: Imm(relation == "true"), a))
    if relation not in _RELATIONS:
        raise malformed("fcmp has no relation")
    test = f"setp.{_RELATIONS[relation]}.{name_of(a.type.scalar)}"
    cells = each_element(lambda x, y: lowering.value(test, x.one, y.one), a, b)
    return Value(tests_of(a.type), cells)


@intrinsic("llvm.", " ".join(_SPELLINGS))
@intrinsic("__ocml_", " ".join(f"{name}_f{bits}" for name in _SPELLINGS for bits in (32, 64)))
def function(lowering: Lowering, call: Call, x: Value, *others: Value) -> Cells:
    name = call.name.removeprefix("llvm.").removeprefix("__ocml_").partition("_")[0]
    return each_element(partial(through_native, lowering, _SPELLINGS[name]), x, *others)


@intrinsic("llvm.", "fma fmuladd")
def fused(lowering: Lowering, call: Call, a: Value, b: Value, c: Value) -> Cells:
    spelling = f"fma.rn.{name_of(a.type.scalar)}"
    return each_element(lambda *xs: lowering.value(spelling, *(x.one for x in xs)), a, b, c)


@intrinsic("llvm.", "minimum maximum")
def extreme_or_nan(lowering: Lowering, call: Call, a: Value, b: Value) -> Cells:
    def one(x: Value, y: Value) -> Operand:
        name = name_of(x.type)
        unordered = lowering.value(f"setp.nan.{name}", x.one, y.one)
        number = lowering.value(f"{call.name[5:8]}.{name}", x.one, y.one)
        return lowering.choose(unordered, Imm(FORMATS[name].nan), number, x.type.bits)

    return each_element(one, a, b)


@intrinsic("llvm.vector.reduce.", "fmin fmax fadd fmul")
def reduction(lowering: Lowering, call: Call, first: Value, rest: Value | None = None) -> Cells:
    """In order. A sum and a product have a value to start from."""
    name, (total, *others) = call.name[-3:], [*elements(first), *(elements(rest) if rest else [])]
    spelling = f"{name}{'.rn' * (name in ('add', 'mul'))}.{name_of(total.type)}"
    return (reduce(lambda cell, x: lowering.value(spelling, cell, x.one), others, total.one),)


@intrinsic("llvm.", "canonicalize")
def quieted(lowering: Lowering, call: Call, a: Value) -> Cells:
    return each_element(lambda x: lowering.value(f"max.{name_of(x.type)}", x.one, x.one), a)


@intrinsic("llvm.", "fabs")
def absolute(lowering: Lowering, call: Call, a: Value) -> Cells:
    return each_element(partial(_magnitude, lowering), a)


@intrinsic("llvm.", "copysign")
def with_sign(lowering: Lowering, call: Call, a: Value, b: Value) -> Cells:
    def one(x: Value, y: Value) -> Operand:
        sign = lowering.value(f"and.b{word(x.type.bits)}", y.one, _sign(y))
        return lowering.value(f"or.b{word(x.type.bits)}", _magnitude(lowering, x), sign)

    return each_element(one, a, b)


@intrinsic("llvm.", "frexp")
def fraction_and_exponent(lowering: Lowering, call: Call, a: Value) -> Cells:
    pairs = [lowering.emit(f"libm.frexp.{name_of(x.type)}", x.one) for x in elements(a)]
    return *(fraction for fraction, _ in pairs), *(exponent for _, exponent in pairs)


@intrinsic("llvm.", "is.fpclass")
def is_in_classes(lowering: Lowering, call: Call, a: Value, classes: Value) -> Cells:
    """Each class, of each sign, is a range of bit patterns."""

    def one(x: Value) -> Operand:
        format, size = FORMATS[name_of(x.type)], word(x.type.bits)
        infinity, normal = format.infinity, format.least_normal
        nans = [(infinity + 1, infinity + normal // 2), (infinity + normal // 2, format.sign)]
        numbers = [(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)]
        ranges = [(_magnitude(lowering, x), *each) for each in nans]
        ranges += [(x.one, low + format.sign, end + format.sign) for low, end in reversed(numbers)]
        ranges += [(x.one, *each) for each in numbers]
        found: Operand = Imm(0)
        for place, (bits, low, end) in enumerate(ranges):
            if classes.constant >> place & 1:
                above = lowering.value(f"sub.u{size}", bits, low)
                within = lowering.value(f"setp.lt.u{size}", above, end - low)
                found = lowering.value("or.pred", found, within)
        return found

    return each_element(one, a)
