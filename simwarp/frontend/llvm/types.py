"""LLVM's types, with AMDGPU's data layout, and the scalars that registers hold of each."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import attrs

from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Width

GENERIC, GLOBAL, LDS, CONSTANT, PRIVATE, BUFFER = 0, 1, 3, 4, 5, 8
"""Address spaces."""
MAX_CELLS = 4096
FLOAT_NAMES = {
    "half": ("f16", 16),
    "bfloat": ("bf16", 16),
    "float": ("f32", 32),
    "double": ("f64", 64),
}


def round_up(size: int, align: int) -> int:
    return size + -size % align


def _power_of_two(bits: int) -> int:
    """The least that holds them, in bytes."""
    return 1 << (max(bits - 1, 0) // 8).bit_length()


@attrs.frozen(slots=False, cache_hash=True)
class Type:
    """Its subclasses are all the types. It stands itself for `void`, and for what has no value."""

    @cached_property
    def bits(self) -> int:
        return 0

    @cached_property
    def align(self) -> int:
        return _power_of_two(self.bits)

    @cached_property
    def size(self) -> int:
        """With its padding."""
        return round_up(-(-self.bits // 8), self.align)

    @cached_property
    def count(self) -> int:
        """Of its cells."""
        return -(-self.bits // 64)

    def parts(self) -> Iterator[tuple[int, Type]]:
        """Each element or member, with its offset."""
        return iter(())

    @cached_property
    def cells(self) -> tuple[tuple[int, Type], ...]:
        """What it is in registers: scalars of up to 64 bits, each with its offset in memory."""
        if self.count > MAX_CELLS:
            raise Refusal(f"a value may have {MAX_CELLS} elements, and this has {self.count}")
        if not self.count:
            return ()
        if not isinstance(self, Scalar):
            return tuple((at + n, cell) for at, part in self.parts() for n, cell in part.cells)
        if self.count == 1:
            return ((0, self),)
        return tuple((n // 8, Int(min(self.bits - n, 64))) for n in range(0, self.bits, 64))

    @cached_property
    def width(self) -> Width:
        return Width.PRED if self.bits == 1 else Width.WORD if self.bits <= 32 else Width.DOUBLE

    @property
    def scalar(self) -> Type:
        """A vector's element, or else itself."""
        return self


@attrs.frozen(slots=False, cache_hash=True)
class Scalar(Type):
    pass


@attrs.frozen(slots=False, cache_hash=True)
class Int(Scalar):
    length: int

    @cached_property
    def bits(self) -> int:
        return self.length

    @cached_property
    def align(self) -> int:
        return min(_power_of_two(self.bits), 8)


@attrs.frozen(slots=False, cache_hash=True)
class Float(Scalar):
    name: str
    """In the op table's spelling."""
    length: int

    @cached_property
    def bits(self) -> int:
        return self.length


@attrs.frozen(slots=False, cache_hash=True)
class Pointer(Scalar):
    space: int

    @cached_property
    def bits(self) -> int:
        return {LDS: 32, PRIVATE: 32, BUFFER: 128}.get(self.space, 64)


@attrs.frozen(slots=False, cache_hash=True)
class Array(Type):
    element: Type
    length: int

    @cached_property
    def align(self) -> int:
        return self.element.align

    @cached_property
    def size(self) -> int:
        return self.element.size * self.length

    @cached_property
    def count(self) -> int:
        return self.element.count * self.length

    def parts(self) -> Iterator[tuple[int, Type]]:
        return ((n * self.element.size, self.element) for n in range(self.length))


@attrs.frozen(slots=False, cache_hash=True)
class Vector(Array):
    @cached_property
    def bits(self) -> int:
        return self.element.bits * self.length

    @cached_property
    def align(self) -> int:
        return _power_of_two(self.bits)

    @cached_property
    def size(self) -> int:
        return self.align

    @property
    def scalar(self) -> Type:
        return self.element


@attrs.frozen(slots=False, cache_hash=True)
class Struct(Type):
    members: tuple[Type, ...]
    is_packed: bool = False

    @cached_property
    def align(self) -> int:
        return 1 if self.is_packed else max((each.align for each in self.members), default=1)

    @cached_property
    def offsets(self) -> list[int]:
        """Of each member, and then of the end."""
        offsets, end = [], 0
        for member in self.members:
            offsets.append(end if self.is_packed else round_up(end, member.align))
            end = offsets[-1] + member.size
        return [*offsets, end]

    @cached_property
    def size(self) -> int:
        return round_up(self.offsets[-1], self.align)

    @cached_property
    def count(self) -> int:
        return sum(member.count for member in self.members)

    def parts(self) -> Iterator[tuple[int, Type]]:
        return zip(self.offsets, self.members)


VOID, I1, I32, I64 = Type(), Int(1), Int(32), Int(64)
