"""The checker's few operations on whole vectors."""

from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils

from simwarp.checks.native.flags import STRONG, WRITES
from simwarp.native.pointers import I64
from simwarp.native.primitives import primitive

_I8, _I32 = llvm.IntType(8), llvm.IntType(32)
_NATIVE = "only jitted code can call this"
HALF = 32
"""Lanes that one operation serves."""


def vector_at(builder: Any, address: Any, element: Any, count: int) -> Any:
    return builder.inttoptr(address, llvm.VectorType(element, count).as_pointer())


def broadcast(builder: Any, scalar: Any, count: int) -> Any:
    undefined = llvm.Constant(llvm.VectorType(scalar.type, count), llvm.Undefined)
    first = builder.insert_element(undefined, scalar, _I32(0))
    return builder.shuffle_vector(
        first, undefined, llvm.Constant(llvm.VectorType(_I32, count), None)
    )


def truths(builder: Any, mask: Any) -> Any:
    return builder.bitcast(builder.trunc(mask, _I32), llvm.VectorType(llvm.IntType(1), HALF))


def _chunks(b: Any, offsets: Any, lanes: Any, skew: Any, shift: Any) -> Any:
    def splat(scalar: Any) -> Any:
        return broadcast(b, scalar, HALF)

    places = b.add(b.load(vector_at(b, offsets, I64, HALF), align=1), splat(skew))
    bits = b.shl(splat(I64(1)), b.and_(b.lshr(places, splat(shift)), splat(I64(63))))
    active = truths(b, lanes)
    name = f"llvm.vector.reduce.or.v{HALF}i64"
    union = b.module.globals.get(name) or llvm.Function(
        b.module, llvm.FunctionType(I64, [bits.type]), name
    )
    return b.call(union, [b.select(active, bits, splat(I64(0)))])


@primitive(_chunks)
def chunks_of(offsets: int, lanes: int, skew: int, shift: int) -> int:
    """Has bit `(offset + skew) >> shift`, modulo 64, for each of the lanes."""
    raise NotImplementedError(_NATIVE)


def _narrow(b: Any, to: Any, offsets: Any) -> None:
    wide = b.load(vector_at(b, offsets, I64, HALF), align=1)
    b.store(b.trunc(wide, llvm.VectorType(_I32, HALF)), vector_at(b, to, _I32, HALF), align=1)


@primitive(_narrow)
def copy_offsets(to: int, offsets: int) -> None:
    """From 64 bits each to 32."""
    raise NotImplementedError(_NATIVE)


def _number(b: Any, to: Any, lanes: Any, first: Any, shift: Any) -> None:
    pointer, ids = vector_at(b, to, I64, HALF), llvm.VectorType(I64, HALF)(list(range(HALF)))
    numbers = b.or_(broadcast(b, first, HALF), b.shl(ids, broadcast(b, shift, HALF)))
    b.store(b.select(truths(b, lanes), numbers, b.load(pointer, align=1)), pointer, align=1)


@primitive(_number)
def number_lanes(to: int, lanes: int, first: int, shift: int) -> None:
    """Stores `first | lane << shift` in 64 bits for each of the lanes."""
    raise NotImplementedError(_NATIVE)


def _classify(b: Any, cell: Any, me: Any, who: Any, low: Any, span: Any, inside: Any) -> Any:
    def splat(scalar: Any) -> Any:
        return broadcast(b, scalar, 4)

    def where(relation: str, left: Any, right: Any) -> Any:
        return b.zext(b.bitcast(b.icmp_unsigned(relation, left, right), llvm.IntType(4)), I64)

    stamps, zero = b.load(vector_at(b, cell, I64, 4), align=1), splat(I64(0))
    recent = b.xor(where(">=", b.sub(stamps, splat(low)), splat(span)), inside)
    others = where("!=", b.and_(b.xor(stamps, splat(me)), splat(who)), zero)
    strangers = b.and_(b.and_(recent, others), where("!=", stamps, zero))
    writing = where("!=", b.and_(b.or_(stamps, splat(me)), splat(I64(WRITES))), zero)
    weak = where("==", b.and_(stamps, splat(b.and_(me, I64(STRONG)))), zero)
    return b.or_(strangers, b.shl(b.and_(strangers, b.and_(writing, weak)), I64(4)))


@primitive(_classify)
def classify(cell: int, me: int, who: int, low: int, span: int, inside: int) -> int:
    """Bits 0 to 3: the cell's stamps that are by other threads, with no barrier since.
    Bits 4 to 7: those of them that conflict with the stamp `me`, and are not strong as it is.

    These are four rules of the PTX manual: "Program Order", a block's barrier in "Memory
    synchronization", "Conflict and Data-races" (one of the two writes) and "Morally strong
    operations". The rest are in `rules`.
    """
    raise NotImplementedError(_NATIVE)


def _fill(b: Any, to: Any, size: Any, byte: Any) -> None:
    cgutils.memset(b, b.inttoptr(to, _I8.as_pointer()), size, b.trunc(byte, _I8))


@primitive(_fill)
def fill(to: int, size: int, byte: int) -> None:
    raise NotImplementedError(_NATIVE)
