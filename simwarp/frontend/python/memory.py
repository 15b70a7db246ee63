"""Addresses, loads and stores of array elements."""

from __future__ import annotations

import math
from collections.abc import Sequence

import attrs

from simwarp.diagnostics.errors import CompileError, LaunchError
from simwarp.diagnostics.findings import Kind
from simwarp.frontend.python import integers, types
from simwarp.frontend.python.casts import cast, convert, integer, reinterpret, select, truth
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.types import DType, Number, Vector, int64
from simwarp.frontend.python.values import (
    ZERO,
    Array,
    Complex,
    Scalar,
    Tuple,
    Value,
    constant,
    fits_word,
)
from simwarp.ir import AddressOf, Failure, Space, Variable, Width


@attrs.frozen
class Address:
    space: Space
    base: Scalar
    offset: int = 0

    @property
    def suffix(self) -> str:
        """The space, as instructions spell it."""
        return "" if self.space is Space.GENERIC else f".{self.space.name.lower()}"

    def resolved(self, ctx: Context) -> Scalar:
        """With the offset added in."""
        base, operand = self.base, self.base.operand
        if not self.offset:
            return base
        if isinstance(operand, AddressOf):
            return Scalar(base.type, AddressOf(operand.variable, operand.offset + self.offset))
        return ctx.compute(base.type, f"add.s{base.type.bits}", base, self.offset)


def packed_strides(ctx: Context, shape: Sequence[Scalar], item_size: int) -> tuple[Scalar, ...]:
    strides = [constant(item_size)]
    for extent in reversed(shape[1:]):
        strides.append(integers.multiply(ctx, strides[-1], extent))
    return tuple(reversed(strides))[: len(shape)]


def array_in(ctx: Context, variable: Variable, dtype: DType, shape: Sequence[Scalar]) -> Array:
    """The C-ordered array that fills a variable."""
    short = variable.space in (Space.SHARED, Space.LOCAL)
    base = Scalar(types.uint32 if short else types.uint64, AddressOf(variable))
    strides = packed_strides(ctx, shape, dtype.itemsize)
    alignment = math.gcd(variable.align, dtype.itemsize)
    return Array(variable.name, dtype, variable.space, base, tuple(shape), strides, "C", alignment)


def _braces_escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def wrapped_index(ctx: Context, given: Value, extent: Scalar, array: Array, axis: int) -> Scalar:
    """An index counted from the start of its axis, checked against the extent."""
    if given.type_name == "bool":
        raise CompileError(f"an index of {array.name} must be an integer, not bool")
    original = integer(ctx, given, f"an index of {array.name}")
    index = cast(ctx, original, int64)
    if original.low < 0:
        from_end = integers.add(ctx, index, extent)
        index = select(ctx, integers.is_negative(ctx, index), from_end, index)
    if index.low < 0 or index.high >= extent.low:
        if index.constant is not None and extent.constant is not None:
            outside = constant(True, types.boolean)
        else:
            width = max(index.width, extent.width)
            outside = ctx.compute(types.boolean, f"setp.ge.u{width:d}", index, extent)
        place = f"axis {axis} of {array.name}" if array.ndim > 1 else array.name
        message = f"index {{0}} is out of bounds for {_braces_escaped(place)}, which has size {{1}}"
        help = "compare the index with the array's shape before using it"
        ctx.check(outside, Failure(Kind.OUT_OF_BOUNDS, message, help, IndexError), original, extent)
    return index


def displaced(ctx: Context, array: Array, steps: Sequence[tuple[Scalar, Scalar]]) -> Address:
    """The address at the sum of each index times its stride."""
    base, offset = array.base, 0
    for index, stride in steps:
        if index.constant == 0:
            continue
        if index.constant is not None and stride.constant is not None:
            further = offset + index.low * stride.low
            if fits_word(further - (1 << 20), further + (1 << 20)):
                offset = further
                continue
        if base.type.bits == 32:
            spelling = "mad.lo.s32"
        else:
            spelling = "mad.wide.s32" if index.width is stride.width is Width.WORD else "mad.lo.s64"
        base = ctx.compute(base.type, spelling, index, stride, base)
    return Address(array.space, base, offset)


def element_address(ctx: Context, array: Array, index: Value) -> Address:
    """Of `array[index]`, for an integer or a tuple with one for each axis. Checks the bounds."""
    indices = index.items if isinstance(index, Tuple) else (index,)
    if len(indices) != array.ndim:
        raise CompileError(
            f"{array.name} has {array.ndim} axes, but is indexed by {len(indices)} here"
        )
    wrapped = [
        wrapped_index(ctx, index, extent, array, axis)
        for axis, (index, extent) in enumerate(zip(indices, array.shape))
    ]
    return displaced(ctx, array, list(zip(wrapped, array.strides)))


def require_writable(array: Array) -> None:
    if array.space is Space.CONST:
        raise CompileError(f"cannot write to {array.name}, which is in constant memory")
    if array.read_only:
        raise LaunchError(f"argument {array.name} is read-only, but the kernel writes to it")


def _pieces(array: Array) -> tuple[Number, int, int]:
    """The type and number of the scalars in an element, and how many one access moves."""
    element = types.element_type(array.dtype)
    assert element is not None
    if isinstance(element, Vector):
        count = len(element._fields)
        whole = count != 3 and array.dtype.itemsize <= array.alignment
        return element.part, count, count if whole else 1
    if element.kind == "c":
        return element.part, 2, 1
    return types.uint8 if element is types.boolean else element, 1, 1


def _spelling(mnemonic: str, address: Address, type: Number, count: int, modifiers: str) -> str:
    held = type.ir if type.is_integer or type in types.REALS else f"b{type.bits}"
    return f"{mnemonic}{address.suffix}{modifiers}{f'.v{count}' if count > 1 else ''}.{held}"


def _load_bytes(ctx: Context, address: Address, type: Number, offset: int) -> Scalar:
    """A field of a packed record need not be aligned."""
    value = cast(ctx, ZERO, types.uint64)
    for place in range(type.bits // 8):
        spelling = f"ld{address.suffix}.u8"
        byte = ctx.compute(types.uint8, spelling, address.base.operand, offset=offset + place)
        shifted = integers.shift_left(ctx, cast(ctx, byte, types.uint64), constant(8 * place))
        value = integers.bitwise(ctx, "or", value, shifted)
    return reinterpret(ctx, cast(ctx, value, types.NUMBERS[f"uint{type.bits}"]), type)


def _store_bytes(ctx: Context, address: Address, value: Scalar, offset: int) -> None:
    bits = cast(ctx, reinterpret(ctx, value, types.NUMBERS[f"uint{value.type.bits}"]), types.uint64)
    for place in range(value.type.bits // 8):
        byte = integers.shift_right(ctx, bits, constant(8 * place))
        ctx.emit(f"st{address.suffix}.u8", address.base.operand, byte, offset=offset + place)


def load(ctx: Context, array: Array, address: Address, modifiers: str = "") -> Value:
    """The element at this address. A record is not read, only referred to."""
    element = types.element_type(array.dtype)
    if element is None:
        return attrs.evolve(array, base=address.resolved(ctx), shape=(), strides=(), layout="C")
    type, count, together = _pieces(array)
    scalars: list[Scalar] = []
    for first in range(0, count, together):
        offset = address.offset + first * type.dtype.itemsize
        if array.alignment < type.dtype.itemsize:
            scalars.append(_load_bytes(ctx, address, type, offset))
        else:
            spelling = _spelling("ld", address, type, together, modifiers)
            registers = ctx.emit(spelling, address.base.operand, offset=offset)
            scalars += [Scalar(type, register) for register in registers]
    if isinstance(element, Vector):
        return Tuple(tuple(scalars), element)
    if element.kind == "c":
        return Complex(element, *scalars)
    return truth(ctx, scalars[0]) if element is types.boolean else scalars[0]


def _copy_record(ctx: Context, array: Array, address: Address, source: Value) -> None:
    if not isinstance(source, Array) or source.shape or source.dtype != array.dtype:
        raise CompileError(f"cannot assign {source.described} to a record of {array.name}")
    size = math.gcd(8, array.dtype.itemsize, array.alignment, source.alignment)
    origin = Address(source.space, source.base)
    for offset in range(0, array.dtype.itemsize, size):
        (piece,) = ctx.emit(f"ld{origin.suffix}.b{8 * size}", origin.base.operand, offset=offset)
        spelling = f"st{address.suffix}.b{8 * size}"
        ctx.emit(spelling, address.base.operand, piece, offset=address.offset + offset)


def store(ctx: Context, array: Array, address: Address, value: Value, modifiers: str = "") -> None:
    """Converts the value to the array's type, and writes it at this address."""
    require_writable(array)
    element = types.element_type(array.dtype)
    if element is None:
        return _copy_record(ctx, array, address, value)
    type, count, together = _pieces(array)
    if isinstance(element, Vector):
        if not isinstance(value, Tuple) or value.kind is not element:
            raise CompileError(f"cannot convert {value.type_name} to {element}")
        parts = value.items
    else:
        number = convert(ctx, value, element)
        parts = (number.real, number.imag) if isinstance(number, Complex) else (number,)
    scalars = [cast(ctx, part, type) for part in parts]
    for first in range(0, count, together):
        offset = address.offset + first * type.dtype.itemsize
        if array.alignment < type.dtype.itemsize:
            _store_bytes(ctx, address, scalars[first], offset)
        else:
            spelling = _spelling("st", address, type, together, modifiers)
            moved = scalars[first : first + together]
            ctx.emit(spelling, address.base.operand, *moved, offset=offset)
