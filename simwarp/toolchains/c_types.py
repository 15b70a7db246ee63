"""The types of a kernel's parameters, with the layout that the compiler gave them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Literal

import attrs
import numpy as np

_SPELLINGS = {
    "bool": "bool",
    "int8": "char, signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned int",
    "int64": "long, long long",
    "uint64": "unsigned long, unsigned long long",
    "float16": "__half, c10::Half",
    "bfloat16": "__nv_bfloat16, c10::BFloat16",
    "float32": "float",
    "float64": "double",
}
_DTYPES = {name: dtype for dtype, names in _SPELLINGS.items() for name in names.split(", ")}
_VECTOR = re.compile(r"(u?)(char|short|int|long|longlong|float|double|__half|__nv_bfloat16)([1-4])")
_COMPLEX = re.compile(r"(?:cuda::std|std|thrust|c10)::(?:\w+::)*complex<(float|double)>")


def dtype_named(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import ml_dtypes  # slow to import

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    return np.dtype(name)


@attrs.frozen
class Member:
    name: str
    """Empty for a base class or an anonymous member, whose own members count as its owner's."""
    offset: int
    type: CType
    bits: range | None = None
    """Those of its type that a bit field has."""


@attrs.define(eq=False, repr=False)
class CType:
    name: str
    kind: Literal["number", "enum", "wide", "pointer", "array", "struct", "union", "opaque"]
    """A `wide` is an integer of 128 bits."""
    size: int
    dtype: np.dtype[Any] | None = None
    """Of a number, and of a pointer as a number. For a wide integer, of its upper half."""
    element: CType | None = None
    """What a pointer points to, or an array holds."""
    members: tuple[Member, ...] = ()

    @property
    def is_vector(self) -> bool:
        return _vector(self.name) is not None

    def parts(self) -> Iterator[Member]:
        """The members, or an array's elements."""
        yield from self.members
        if self.kind == "array" and self.element and self.element.size:
            for index, offset in enumerate(range(0, self.size, self.element.size)):
                yield Member(f"[{index}]", offset, self.element)

    def dtypes(self) -> set[np.dtype[Any]]:
        """Of all the numbers in it."""
        if self.kind == "array" and self.element:
            return self.element.dtypes()
        own = set() if self.dtype is None else {self.dtype}
        return own.union(*(member.type.dtypes() for member in self.members))


def _vector(name: str) -> re.Match[str] | None:
    return _VECTOR.fullmatch(re.sub(r"_\d+a$", "", name))


def number(name: str, dtype: str) -> CType:
    return CType(name, "number", dtype_named(dtype).itemsize, dtype_named(dtype))


def wide(name: str, signed: bool) -> CType:
    return CType(name, "wide", 16, np.dtype("i8" if signed else "u8"))


def pointer(element: CType | None) -> CType:
    return CType(f"{element.name if element else 'void'}*", "pointer", 8, np.dtype("u8"), element)


def known_type(name: str) -> CType | None:
    """One that a mangled name settles: the language's, the toolkit's, and pointers to them."""
    if name in _DTYPES:
        return number(name, _DTYPES[name])
    if name in ("__int128", "unsigned __int128"):
        return wide(name, name == "__int128")
    if name == "void":
        return CType(name, "opaque", 0)
    if match := re.fullmatch(r"(.+?)(\*| ?\(\*\)( ?\[\d+\])+)", name):
        element = known_type(match[1])
        return element and pointer(element)
    if match := _vector(name):
        dtype = match[1] + _DTYPES[match[2].replace("longlong", "long")]
        return _alike(name, number(match[2], dtype), *"xyzw"[: int(match[3])])
    if match := _COMPLEX.fullmatch(name):
        return _alike(name, number(match[1], _DTYPES[match[1]]), "real", "imag")
    return None


def _alike(name: str, element: CType, *names: str) -> CType:
    members = tuple(Member(each, n * element.size, element) for n, each in enumerate(names))
    return CType(name, "struct", len(names) * element.size, members=members)
