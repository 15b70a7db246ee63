"""Operations on 32 integers at once, such as the addresses of a warp."""

import random
from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils

from simwarp.native.jit import inlined
from simwarp.native.primitives import address, primitive, shift_right
from simwarp.native.structs import Int64s

_LANES = 32
_I32, _I64 = llvm.IntType(32), llvm.IntType(64)
_VECTOR = llvm.VectorType(_I64, _LANES)
_ODD = [n | 1 for n in random.Random(0).sample(range(1 << 31), _LANES)]


def _pointer(builder: Any, place: Any) -> Any:
    return builder.inttoptr(place, _VECTOR.as_pointer())


def _load(builder: Any, place: Any) -> Any:
    return builder.load(_pointer(builder, place), align=8)


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, _I32(0))
    return builder.shuffle_vector(first, first, llvm.VectorType(_I32, _LANES)(None))


def _mask(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, _I32), _I64)


def _intrinsic(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = llvm.FunctionType(result, arguments)
    return cgutils.get_or_insert_function(builder.module, kind, name)


def _emit_rebase(builder: Any, to: Any, source: Any, base: Any, lanes: Any) -> Any:
    active = builder.bitcast(builder.trunc(lanes, _I32), llvm.VectorType(llvm.IntType(1), _LANES))
    offsets = builder.sub(_load(builder, source), _splat(builder, base))
    offsets = builder.select(active, offsets, _VECTOR(None))
    builder.store(offsets, _pointer(builder, to), align=8)
    words = llvm.VectorType(_I32, _LANES)
    terms = builder.mul(builder.trunc(offsets, words), words(_ODD))
    total = _intrinsic(builder, f"llvm.vector.reduce.add.v{_LANES}i32", _I32, words)
    return builder.zext(builder.call(total, [terms]), _I64)


def _emit_shift(builder: Any, to: Any, source: Any, count: Any) -> None:
    shifted = builder.ashr(_load(builder, source), _splat(builder, count))
    builder.store(shifted, _pointer(builder, to), align=8)


def _emit_smallest(builder: Any, values: Any) -> Any:
    name = f"llvm.vector.reduce.smin.v{_LANES}i64"
    return builder.call(_intrinsic(builder, name, _I64, _VECTOR), [_load(builder, values)])


def _emit_prefetch(builder: Any, place: Any) -> None:
    byte = llvm.IntType(8).as_pointer()
    function = _intrinsic(builder, "llvm.prefetch.p0", llvm.VoidType(), byte, _I32, _I32, _I32)
    builder.call(function, [builder.inttoptr(place, byte), _I32(0), _I32(3), _I32(1)])


@primitive(_emit_prefetch)
def prefetch(place: int) -> None:
    """Asks the host for memory that will be needed soon. Any address will do."""
    raise NotImplementedError


@primitive(_emit_smallest)
def smallest(values: int) -> int:
    """Of the 32 integers at this address."""
    raise NotImplementedError


@primitive(lambda b, values, one: _mask(b, b.icmp_signed("<", _load(b, values), _splat(b, one))))
def lanes_below(values: int, one: int) -> int:
    raise NotImplementedError


@primitive(_emit_rebase)
def _rebase(to: int, source: int, base: int, lanes: int) -> int:
    raise NotImplementedError


@primitive(_emit_shift)
def _shift(to: int, source: int, count: int) -> None:
    raise NotImplementedError


@primitive(lambda b, one, other: _mask(b, b.icmp_signed("!=", _load(b, one), _load(b, other))))
def _differing(one: int, other: int) -> int:
    raise NotImplementedError


@primitive(lambda b, values, one: _mask(b, b.icmp_signed("==", _load(b, values), _splat(b, one))))
def _holding(values: int, one: int) -> int:
    raise NotImplementedError


@inlined
def rebase(to: Int64s, source: Int64s, base: int, lanes: int) -> int:
    """Subtracts the base in these lanes and clears the others. Returns a hash of the result."""
    digest = _rebase(address(to), address(source), base, lanes)
    upper = shift_right(lanes, _LANES)
    if upper:
        digest += 3 * _rebase(address(to) + 8 * _LANES, address(source) + 8 * _LANES, base, upper)
    return digest


@inlined
def shift_lanes(to: Int64s, source: Int64s, count: int, lanes: int) -> None:
    _shift(address(to), address(source), count)
    if shift_right(lanes, _LANES):
        _shift(address(to) + 8 * _LANES, address(source) + 8 * _LANES, count)


@inlined
def are_equal(one: Int64s, other: Int64s, lanes: int) -> bool:
    """Of two results of `rebase` for these lanes."""
    differing = _differing(address(one), address(other))
    if shift_right(lanes, _LANES):
        differing |= _differing(address(one) + 8 * _LANES, address(other) + 8 * _LANES)
    return differing == 0


@inlined
def lanes_holding(values: Int64s, one: int, lanes: int) -> int:
    found = _holding(address(values), one)
    if shift_right(lanes, _LANES):
        found |= _holding(address(values) + 8 * _LANES, one) << _LANES
    return found & lanes
