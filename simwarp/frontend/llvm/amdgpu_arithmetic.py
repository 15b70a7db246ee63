"""AMD's intrinsics for fields of bits, comparisons across a wave, and parts of floats."""

from __future__ import annotations

import math

from simwarp.frontend.llvm.amdgpu import ballot, clock
from simwarp.frontend.llvm.floats import is_in_classes, name_of
from simwarp.frontend.llvm.integers import compare
from simwarp.frontend.llvm.lowering import Call, Cells, Lowering, Value, intrinsic, malformed
from simwarp.frontend.llvm.types import I1
from simwarp.ir import Imm
from simwarp.ops.formats import FORMATS

_PREFIX = "llvm.amdgcn."
_RELATIONS = "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"
_FIRST_RELATION = 32
"""LLVM numbers them from here."""

intrinsic(_PREFIX, "class")(is_in_classes)
intrinsic(_PREFIX, "s.memrealtime")(clock)


@intrinsic(_PREFIX, "ubfe sbfe")
def field(lowering: Lowering, call: Call, x: Value, start: Value, width: Value) -> Cells:
    counts = (lowering.value("and.b32", each.one, x.type.bits - 1) for each in (start, width))
    return lowering.emit(f"bfe.{call.name[-4]}{x.type.bits}", x.one, *counts)


@intrinsic(_PREFIX, "alignbyte")
def align_bytes(lowering: Lowering, call: Call, high: Value, low: Value, count: Value) -> Cells:
    return lowering.emit(
        "shf.r.wrap.b32", low.one, high.one, lowering.value("shl.b32", count.one, 3)
    )


@intrinsic(_PREFIX, "icmp")
def compare_in_wave(lowering: Lowering, call: Call, a: Value, b: Value, relation: Value) -> Cells:
    if not 0 <= (place := relation.constant - _FIRST_RELATION) < len(_RELATIONS):
        raise malformed(f"there is no relation {relation.constant}")
    holds = compare(lowering, _RELATIONS[place], a, b)
    return ballot(lowering, call, Value(I1, (holds,)))


@intrinsic(_PREFIX, "fract")
def fraction(lowering: Lowering, call: Call, x: Value) -> Cells:
    """It stays under 1, though a tiny negative number's would round to that."""
    name = name_of(x.type)
    whole = lowering.value(f"cvt.rmi.{name}.{name}", x.one)
    rest = lowering.value(f"sub.rn.{name}", x.one, whole)
    one = FORMATS[name].infinity >> 1 & FORMATS[name].infinity
    is_one = lowering.value(f"setp.eq.{name}", rest, Imm(one))
    return (lowering.choose(is_one, Imm(one - 1), rest, x.type.bits),)


@intrinsic(_PREFIX, "sin cos")
def of_turns(lowering: Lowering, call: Call, x: Value) -> Cells:
    name = name_of(x.type)
    turns = lowering.value(f"cvt.f64.{name}", x.one)
    part = lowering.value("sub.rn.f64", turns, lowering.value("cvt.rni.f64.f64", turns))
    value = lowering.value(
        f"libm.{call.name[-3:]}.f64", lowering.value("mul.rn.f64", part, math.tau)
    )
    return lowering.emit(f"cvt.rn.{name}.f64", value)
