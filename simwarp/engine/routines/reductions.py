"""What a bulk reduction does to its destination."""

from llvmlite import ir as llvm

from simwarp.engine.async_state import ITEM_SIZES
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.pointers import I64
from simwarp.native.primitives import at, below, least, primitive
from simwarp.native.structs import Int64s, UInt16s, UInt32s
from simwarp.ops.codes import (
    ADD,
    AND,
    BFLOAT16,
    DEC,
    FLOAT16,
    FLOAT64,
    INC,
    INT32,
    INT64,
    MAX,
    MIN,
    OR,
    XOR,
)

_DOUBLE_FRACTION, _DOUBLE_BIAS = 52, 1023
_SIZE_OF_DOUBLE = (1 << 63) - 1


@primitive(lambda builder, bits: builder.bitcast(bits, llvm.DoubleType()))
def _as_float(bits: int) -> float:
    raise NotImplementedError


@primitive(lambda builder, number: builder.bitcast(number, I64))
def _as_bits(number: float) -> int:
    raise NotImplementedError


@inlined
def item_size(elemtype: int) -> int:
    return (ITEM_SIZES >> 4 * elemtype) & 15


@jitted
def _widen(bits: int, sign: int, fraction: int) -> float:
    """Of a format whose sign and whose exponent start at these bits."""
    size, infinity = bits & ((1 << sign) - 1), (1 << sign) - (1 << fraction)
    wide = (bits >> sign) << 63 | size << _DOUBLE_FRACTION - fraction
    if size >= infinity:
        return _as_float(wide | 0x7FF << _DOUBLE_FRACTION)
    return _as_float(wide) * _as_float(2 * _DOUBLE_BIAS - (infinity >> fraction + 1) << 52)


@jitted
def _narrow(number: float, sign: int, fraction: int) -> int:
    """Rounds to nearest. A double is so much wider that a sum may be rounded twice."""
    if number != number:
        return (1 << sign) - 1
    infinity, cut = (1 << sign) - (1 << fraction), _DOUBLE_FRACTION - fraction
    wide = _as_bits(number * _as_float((infinity >> fraction + 1) << _DOUBLE_FRACTION))
    size = wide & _SIZE_OF_DOUBLE
    size = (size + (1 << cut - 1) - 1 + (size >> cut & 1)) >> cut
    return int(wide < 0) << sign | least(size, infinity)


@jitted
def _floats(mode: int, elemtype: int, old: int, value: int) -> int:
    if elemtype == FLOAT64:
        if value & _SIZE_OF_DOUBLE > 0x7FF << _DOUBLE_FRACTION:
            return value  # of two NaNs, this one stays
        return _as_bits(_as_float(value) + _as_float(old))
    sign, fraction = 15, 10 if elemtype == FLOAT16 else 7
    if (elemtype != FLOAT16) & (elemtype != BFLOAT16):
        sign, fraction = 31, 23
    a, b = _widen(old, sign, fraction), _widen(value, sign, fraction)
    if mode == ADD:
        return _narrow(a + b, sign, fraction)
    if (a != a) | (b != b):
        return _narrow(b if a != a else a, sign, fraction)
    if a == b:  # -0 is below +0
        return old | value if mode == MIN else old & value
    return old if (a < b) == (mode == MIN) else value


@jitted
def _integers(mode: int, elemtype: int, old: int, value: int) -> int:
    if mode == ADD:
        return old + value
    if (mode == MIN) | (mode == MAX):
        sign = int((elemtype == INT32) | (elemtype == INT64)) << 8 * item_size(elemtype) - 1
        return old if below(old ^ sign, value ^ sign) == (mode == MIN) else value
    if mode == INC:
        return 0 if old >= value else old + 1
    if mode == DEC:
        return value if (old == 0) | (old > value) else old - 1
    return old & value if mode == AND else old | value if mode == OR else old ^ value


@rare
def round_to_tf32(start: int, size: int) -> None:
    words = at(UInt32s, start)
    for place in range(size >> 2):
        words[place] = _narrow(_widen(words[place], 31, 23), 18, 10) << 13


@rare
def can_reduce(mode: int, elemtype: int) -> bool:
    if elemtype > BFLOAT16:
        return False
    if elemtype >= FLOAT16:
        return mode == ADD or (mode <= MAX and item_size(elemtype) == 2)
    if (mode == INC) | (mode == DEC):
        return item_size(elemtype) == 4 and elemtype != INT32
    return item_size(elemtype) >= 4 and mode <= XOR


@jitted
def _element(start: int, size: int) -> int:
    if size == 2:
        return at(UInt16s, start)[0]
    return at(UInt32s, start)[0] if size == 4 else at(Int64s, start)[0]


@rare
def reduce_into(to: int, source: int, size: int, reduction: int) -> None:
    mode, elemtype, end = reduction & 15, reduction >> 4, to + size
    step = item_size(elemtype)
    while to < end:
        old, value = _element(to, step), _element(source, step)
        if elemtype >= FLOAT16:
            value = _floats(mode, elemtype, old, value)
        else:
            value = _integers(mode, elemtype, old, value)
        if step == 2:
            at(UInt16s, to)[0] = value
        elif step == 4:
            at(UInt32s, to)[0] = value
        else:
            at(Int64s, to)[0] = value
        to += step
        source += step
