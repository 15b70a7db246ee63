"""What an expression stands for while a kernel is compiled."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import types
from simwarp.frontend.python.types import ArrayType, DType, Number, Vector
from simwarp.ir import Imm, Operand, Space, Width

SMALL = 1 << 30
"""Integers below this can be added in 32 bits. Kernels are specialised on it."""
LARGE = 1 << 62

Fact = tuple["Scalar", int, int]


def fits_word(low: int, high: int) -> bool:
    return low >= -(1 << 31) and high < 1 << 31


def width_of(type: Number, low: int, high: int) -> Width:
    return Width.WORD if type.is_integer and fits_word(low, high) else type.ir.width


class Value:
    """Values never change. The registers of a loop's variables do, but only between iterations."""

    __slots__ = ()

    @property
    def type_name(self) -> str:
        return type(self).__name__.lower()

    @property
    def described(self) -> str:
        """The type's name with its article."""
        return f"{'an' if self.type_name[0] in 'aeioAEIO' else 'a'} {self.type_name}"


@attrs.define(eq=False)
class Scalar(Value):
    """A boolean, an integer, a float, or a pair of 16-bit floats.

    An integer lies between `low` and `high`. If these fit in 32 signed bits it lives in a WORD,
    whatever its type: most indices do, and need neither 64-bit lanes nor a test of their sign.
    """

    type: Number
    operand: Operand
    low: int = attrs.Factory(lambda self: self.type.low, takes_self=True)
    high: int = attrs.Factory(lambda self: self.type.high, takes_self=True)
    origin: Scalar | None = None
    """The same number, before a branch narrowed its bounds."""
    facts: tuple[tuple[Fact, ...], tuple[Fact, ...]] = ((), ())
    """Bounds that other values have when this boolean is false, and when it is true."""
    measured: bool = False
    """It comes from an array's shape, so it is no constant to Numba even if it is one here."""

    @property
    def type_name(self) -> str:
        return self.type.name

    @property
    def width(self) -> Width:
        return width_of(self.type, self.low, self.high)

    @property
    def constant(self) -> Any:
        """The Python integer or boolean, or NumPy float, if it is known; otherwise None."""
        if not isinstance(self.operand, Imm) or self.type.kind == "p":
            return None
        if self.type.kind == "f":
            bits = np.array(self.operand.bits, f"u{self.type.dtype.itemsize}")
            return bits.view(self.type.dtype)[()]
        return bool(self.operand.bits) if self.type is types.boolean else self.low


@attrs.define(eq=False)
class Complex(Value):
    type: Number
    real: Scalar
    imag: Scalar

    @property
    def type_name(self) -> str:
        return self.type.name


@attrs.define(eq=False)
class Tuple(Value):
    items: tuple[Value, ...]
    kind: Any = None
    """A named tuple's class, or a `Vector`."""

    @property
    def type_name(self) -> str:
        if isinstance(self.kind, Vector):
            return self.kind.name
        return f"tuple({', '.join(item.type_name for item in self.items)})"


@attrs.define(eq=False)
class Array(Value):
    """A view of memory. A record is an array with no axes."""

    name: str
    dtype: DType
    space: Space
    base: Scalar
    """The address in its space: a uint32 for shared and local memory, otherwise a uint64."""
    shape: tuple[Scalar, ...]
    strides: tuple[Scalar, ...]
    layout: str
    alignment: int = 16
    """What the address of each element is known to be a multiple of, unless it is smaller."""
    read_only: bool = False
    depth: int = 0
    """If it may be a local array, the place in `Context.scopes` of the call that it ends with."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def type_name(self) -> str:
        if not self.shape and types.element_type(self.dtype) is None:
            return f"record({self.dtype})"
        return str(ArrayType(self.dtype, self.ndim, self.layout))


@attrs.define(eq=False)
class Host(Value):
    """Any Python object, as a compile-time constant."""

    object: Any

    @property
    def type_name(self) -> str:
        return "None" if self.object is None else type(self.object).__name__


@attrs.define(eq=False)
class Member(Value):
    """A member of an enum that is chosen at run time."""

    kind: type[enum.Enum]
    ordinal: Scalar

    @property
    def type_name(self) -> str:
        return self.kind.__name__


@attrs.define(eq=False)
class Maybe(Value):
    """A value or None."""

    present: Scalar
    value: Value

    @property
    def type_name(self) -> str:
        return f"optional({self.value.type_name})"


@attrs.define(eq=False)
class Range(Value):
    start: Scalar
    stop: Scalar
    step: Scalar


@attrs.define(eq=False)
class Slice(Value):
    start: Scalar | None
    stop: Scalar | None
    step: Scalar | None


@attrs.define(eq=False)
class Iterator(Value):
    """What a `for` loop goes through."""

    length: Scalar
    item: Callable[[Scalar], Value]
    unrolled: bool = False
    """The length is a constant, and `item` wants one."""
    uniform: bool = True
    """Numba would make a real loop of it, in which each variable has one type."""


@attrs.define(eq=False)
class Method(Value):
    """A callable that is given `receiver` as its first argument."""

    function: Any
    receiver: Value


@attrs.define(eq=False)
class Conflict(Value):
    """A variable that has no one type. It is an error only if it is read."""

    reason: str


NONE = Host(None)


def is_none(value: Value) -> bool:
    return isinstance(value, Host) and value.object is None


def constant(number: Any, type: Number = types.int64) -> Scalar:
    """A constant of a real type. Integers wrap."""
    if type.kind == "f":
        with np.errstate(all="ignore"):
            return Scalar(type, Imm(np.array(number).astype(type.dtype).view(f"u{type.bits // 8}")))
    if type is types.boolean:
        return Scalar(type, Imm(bool(number)))
    if type.kind == "p":
        return Scalar(type, Imm(number))
    wrapped = (int(number) - type.low) % (1 << type.bits) + type.low
    return Scalar(type, Imm(wrapped), wrapped, wrapped)


TRUE, FALSE = constant(True, types.boolean), constant(False, types.boolean)
ZERO, ONE = constant(0), constant(1)


def is_constant(value: Value) -> bool:
    match value:
        case Scalar():
            return value.constant is not None
        case Complex():
            return is_constant(value.real) and is_constant(value.imag)
        case Tuple():
            return all(map(is_constant, value.items))
        case Range() | Slice():
            return all(part is None or is_constant(part) for part in _limits(value))
    return isinstance(value, Host)


def _limits(value: Range | Slice) -> tuple[Scalar | None, ...]:
    return value.start, value.stop, value.step


def to_host(value: Value, what: str = "this value") -> Any:
    """The Python object that a compile-time constant stands for, or a `CompileError`."""
    if not is_constant(value):
        raise CompileError(
            f"{what} must be a compile-time constant, but is {value.described} "
            "that is known only at run time"
        )
    match value:
        case Scalar():
            return float(value.constant) if value.type is types.float64 else value.constant
        case Complex():
            return complex(value.real.constant, value.imag.constant)
        case Tuple():
            items = tuple(map(to_host, value.items))
            return value.kind(*items) if isinstance(value.kind, type) else items
        case Range() | Slice():
            kind: Any = range if isinstance(value, Range) else slice
            return kind(*(part and part.constant for part in _limits(value)))
    assert isinstance(value, Host)
    return value.object
