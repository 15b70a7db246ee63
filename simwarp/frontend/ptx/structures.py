"""Structures, vectors and arrays that a kernel takes by value."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from simwarp.device.array_arguments import as_array
from simwarp.frontend.ptx import scalars
from simwarp.frontend.ptx.elements import (
    WrongArgument,
    check_layout,
    check_pointed_to,
    contradiction,
    is_float,
    misread_field,
    numbers_in,
)
from simwarp.toolchains.c_types import CType, Member

MAX_DEPTH = 32
_FORMS = "a tuple of NumPy scalars and arrays, a NumPy record or a ctypes structure"


@attrs.define
class Structure:
    """Bytes, and arrays with the offset in those bytes at which the address of each belongs."""

    data: bytearray
    arrays: list[tuple[int, Any]] = attrs.Factory(list)
    dtype: np.dtype[Any] | None = None
    """How the value that was given lays the bytes out, if it says."""


def by_its_own_layout(value: Any) -> Structure:
    """For a value that has sizes of its own."""
    if isinstance(value, tuple):
        return _laid_out_as_in_c(value, 0)
    if isinstance(value, np.ndarray | np.generic):
        check_layout(np.ascontiguousarray(value))
        return Structure(bytearray(value.tobytes()), [], np.dtype((value.dtype, value.shape)))
    if isinstance(value, bytes | bytearray | ctypes.Structure | ctypes.Union | ctypes.Array):
        built = Structure(bytearray(bytes(value)))
        with contextlib.suppress(TypeError, ValueError):  # NumPy has no pointers or bit fields
            built.dtype = np.dtype(type(value)) if isinstance(value, ctypes.Structure) else None
        return built
    hint = "; a dict needs the kernel's CUDA C++" * isinstance(value, Mapping)
    raise WrongArgument(f"cannot take a {type(value).__name__}: pass {_FORMS}{hint}")


def _laid_out_as_in_c(items: tuple[Any, ...], depth: int) -> Structure:
    """With a pointer for each array."""
    parts = []
    for item in items:
        if isinstance(item, tuple) and depth < MAX_DEPTH:
            parts.append(_laid_out_as_in_c(item, depth + 1))
        elif isinstance(item, np.generic | bool):
            parts.append(by_its_own_layout(np.array(item)))
        elif item is None:
            parts.append(by_its_own_layout(np.uint64(0)))
        elif found := as_array(item):
            check_layout(found[0])
            parts.append(Structure(bytearray(8), [(0, item)], np.dtype("u8")))
        else:
            kind = type(item).__name__
            raise WrongArgument(f"has a member of type {kind}: give it a size, as with np.int32(1)")
    dtype = np.dtype([(str(n), part.dtype) for n, part in enumerate(parts)], align=True)
    whole = Structure(bytearray(dtype.itemsize), [], dtype)
    for (_, offset, *_), part in zip((dtype.fields or {}).values(), parts):
        _copy(part, whole, offset)
    return whole


def _copy(part: Structure, whole: Structure, offset: int) -> None:
    whole.data[offset : offset + len(part.data)] = part.data
    whole.arrays += [(offset + inner, array) for inner, array in part.arrays]


def by_the_compilers_layout(value: Any, type: CType) -> Structure:
    built = Structure(bytearray(type.size))
    _put(built, Member("", 0, type), "", value)
    return built


class _InMember(WrongArgument):
    """It names the member already."""


def _put(whole: Structure, member: Member, path: str, value: Any) -> None:
    """`member` has its offset in the whole."""
    try:
        _put_value(whole, member, path, value)
    except _InMember:
        raise
    except WrongArgument as wrong:
        raise _InMember(f"has a member {path}, which {wrong}" if path else str(wrong)) from None


def _put_value(whole: Structure, member: Member, path: str, value: Any) -> None:
    type, offset = member.type, member.offset
    found = as_array(value)
    if found is None and hasattr(value, "__simwarp_parameter__"):
        data, arrays = value.__simwarp_parameter__()
        part = _sized(Structure(bytearray(data), list(arrays)), type)
    elif type.kind == "pointer":
        if found:
            check_pointed_to(found[0], type.element)
        bits = bytes(8) if found or value is None else scalars.address(scalars.real(value))
        part = Structure(bytearray(bits), [(0, value)] * bool(found))
    elif type.dtype is not None:
        value = found[0][()] if found and found[0].ndim == 0 else value
        part = Structure(bytearray(_number(whole, member, value)))
    elif (given := _by_member(type, path, value)) is not None:
        for inner, item in given:
            placed = attrs.evolve(inner, offset=offset + inner.offset)
            _put(whole, placed, _joined(path, inner.name), item)
        return
    else:
        part = _checked(by_its_own_layout(value), type, path)
    _copy(part, whole, offset)


def _number(whole: Structure, member: Member, value: Any) -> bytes:
    type, bits = member.type, member.bits
    assert type.dtype is not None
    if bits is not None:
        field = scalars.integer_bits(scalars.real(value), len(bits), scalars.is_signed(type))
        others = int.from_bytes(whole.data[member.offset : member.offset + type.size], "little")
        return (others | field << bits.start).to_bytes(type.size, "little")
    if is_float(type.dtype) and type.size == 2 and isinstance(value, np.int16 | np.uint16):
        return value.tobytes()  # a 16-bit float, kept as its bits
    return scalars.number(value, type)


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path and name[:1] not in ("", "[") else path + name


def _names(type: CType) -> list[str]:
    return [
        name for each in type.members for name in ([each.name] if each.name else _names(each.type))
    ]


def _by_member(type: CType, path: str, value: Any) -> list[tuple[Member, Any]] | None:
    """Each member with its value; None if the value does not give them one by one."""
    if isinstance(value, Mapping) and type.kind in ("struct", "union"):
        if unknown := [name for name in value if name not in _names(type)]:
            raise WrongArgument(f"has no member {unknown[0]!r}; it has {', '.join(_names(type))}")
        return _by_name(type, path, value)
    if type.kind == "array" and isinstance(value, np.ndarray) and not value.dtype.names:
        is_flat = value.ndim == 1 and type.element is not None and type.element.dtype is None
        value = value if is_flat or not value.ndim else list(value)
    if isinstance(value, complex) and not isinstance(value, np.generic):
        value = value.real, value.imag
    if not isinstance(value, tuple | list) or type.kind not in ("struct", "array"):
        return None
    members = list(type.parts())
    if len(value) != len(members):
        members = list(_flattened(type))
    if len(value) == len(members):
        return list(zip(members, value))
    if isinstance(value, tuple) and not any(item.__class__ in (int, float) for item in value):
        return None
    if len(value) < len(members):
        raise _left_out(path, members[len(value)].name)
    raise WrongArgument(f"has {len(members)} members, but {len(value)} values were given")


def _by_name(type: CType, path: str, value: Mapping[str, Any]) -> list[tuple[Member, Any]]:
    given: list[tuple[Member, Any]] = []
    for member in type.members:
        inherited = {} if member.name else {n: value[n] for n in _names(member.type) if n in value}
        if member.name in value or inherited:
            given.append((member, inherited or value[member.name]))
        elif type.kind == "struct" and (missing := next(_leaves(member), None)):
            raise _left_out(path, member.name or missing.name)
    if type.kind == "union" and len(given) != 1:
        raise WrongArgument(f"takes exactly one of {', '.join(_names(type))}")
    return given


def _left_out(path: str, name: str) -> WrongArgument:
    return _InMember(f"was given without its member {_joined(path, name)}")


def _flattened(type: CType, offset: int = 0) -> Iterator[Member]:
    """With the members of base classes in their place, and without those that hold nothing."""
    for member in type.parts():
        if not member.name and member.type.kind == "struct":
            yield from _flattened(member.type, offset + member.offset)
        elif next(_leaves(member), None):
            yield attrs.evolve(member, offset=offset + member.offset)


def _leaves(member: Member) -> Iterator[Member]:
    """The numbers, pointers and unions in a member, each with its whole path and offset."""
    if member.type.kind not in ("struct", "array"):
        yield member
        return
    for inner in member.type.parts():
        name, offset = _joined(member.name, inner.name), member.offset + inner.offset
        yield from _leaves(attrs.evolve(inner, name=name, offset=offset))


def _sized(given: Structure, type: CType) -> Structure:
    if len(given.data) != type.size:
        raise WrongArgument(f"has {type.size} bytes, but the value given has {len(given.data)}")
    return given


def _checked(given: Structure, type: CType, path: str) -> Structure:
    """A value with a layout of its own must agree with the compiler's."""
    dtype = given.dtype
    if dtype is None or type.kind == "opaque":
        return _sized(given, type)
    if not dtype.base.names:
        if reason := contradiction(dtype.base, type, by_value=True):
            raise WrongArgument(f"was given {dtype.base}, which it would misread: {reason}")
        return _sized(given, type)
    if reason := misread_field(dtype, type):
        raise WrongArgument(f"would misread the value given: {reason}")
    numbers = {start: each for start, each, _ in numbers_in(dtype)}
    filled = {
        byte for start, each in numbers.items() for byte in range(start, start + each.itemsize)
    }
    leaves, pointers = list(_leaves(Member("", 0, type))), dict(given.arrays)
    for leaf in leaves:
        if leaf.offset not in filled:
            raise _left_out(path, leaf.name)
        own = numbers.get(leaf.offset)
        if leaf.offset in pointers and leaf.type.kind == "pointer":
            _put(
                Structure(bytearray(type.size)),
                leaf,
                _joined(path, leaf.name),
                pointers[leaf.offset],
            )
        elif own is not None and own.kind in "iu" and _is_integer(leaf, own.itemsize):
            value = np.frombuffer(given.data, own, 1, leaf.offset)[0]
            _put(Structure(bytearray(type.size)), leaf, _joined(path, leaf.name), value)
    if len(given.data) >= max((leaf.offset + leaf.type.size for leaf in leaves), default=0):
        given.data += bytes(max(type.size - len(given.data), 0))  # the padding at its end
    return _sized(given, type)


def _is_integer(member: Member, size: int) -> bool:
    type = member.type
    is_integer = type.kind == "number" and type.dtype is not None and type.dtype.kind in "iu"
    return is_integer and type.size == size > 1 and member.bits is None
