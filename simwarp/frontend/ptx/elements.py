"""Whether a kernel would read an array, or the bytes of a value, as what they are."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.toolchains.c_types import CType

DType = np.dtype[Any]


class WrongArgument(Exception):
    """Completes a sentence that starts with the parameter."""


def check_layout(array: NDArray[Any]) -> None:
    """The kernel gets only an address, so the memory must be what the elements look like."""
    if array.dtype.hasobject:
        raise WrongArgument("was given an array of Python objects")
    if not array.dtype.isnative:
        cure = "pass x.astype(x.dtype.newbyteorder('='))"
        raise WrongArgument(f"was given a big-endian array: {cure}")
    if not array.flags.c_contiguous:
        cure = "pass np.ascontiguousarray(x)"
        if array.flags.f_contiguous:
            cure += " to a row-major kernel, or x.T to a column-major one"
            raise WrongArgument(f"was given an array in Fortran order: {cure}")
        raise WrongArgument(f"was given a strided array, whose elements are not adjacent: {cure}")


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype.type.__name__ == "bfloat16"  # `dtype.name` is slow


def is_bytes(dtype: DType) -> bool:
    raw = dtype.type is np.void and not dtype.names and not dtype.subdtype
    return raw or (dtype.kind in "iuS" and dtype.alignment == 1)


def agrees(given: DType, wanted: DType) -> bool:
    """Whether one number may be read as the other."""
    integers = given.kind in "iubmM" and wanted.kind in "iub" and given.itemsize == wanted.itemsize
    # 16-bit values are often kept as their bits, or moved several to an unsigned word.
    as_bits = given.itemsize == 2 and (
        wanted.kind == "u" or (wanted.itemsize == 2 and is_float(given) != is_float(wanted))
    )
    return given == wanted or integers or as_bits or is_bytes(given)


def numbers_in(dtype: DType, offset: int = 0, name: str = "") -> Iterator[tuple[int, DType, str]]:
    """The offset, the type and the field of each number in one element."""
    if dtype.names:
        for field in dtype.names:
            inner, start, *_ = dtype.fields[field]  # type: ignore[index]
            yield from numbers_in(inner, offset + start, field)
    elif dtype.subdtype or dtype.kind == "c":
        inner = dtype.base if dtype.subdtype else np.dtype(f"f{dtype.itemsize // 2}")
        for start in range(0, dtype.itemsize, inner.itemsize or 1):
            yield from numbers_in(inner, offset + start, name)
    else:
        yield offset, dtype, name


def _at(type: CType, offset: int) -> Iterator[tuple[int, DType | None]]:
    """The numbers that hold a byte, with how far into them it lies. None stands for any bits."""
    if type.kind == "array" and type.element and type.element.size:
        yield from _at(type.element, offset % type.element.size)
    elif type.kind in ("opaque", "wide") or type.dtype is not None:
        yield offset, None if type.kind == "wide" else type.dtype
    for member in type.members:
        if 0 <= offset - member.offset < member.type.size:
            yield from [(0, None)] if member.bits else _at(member.type, offset - member.offset)


def misread_field(given: DType, wanted: CType) -> str | None:
    """The first field of a record that lies on something else in a structure. Padding takes any."""
    for offset, dtype, field in numbers_in(given):
        under = list(_at(wanted, offset % wanted.size))
        fits = (
            each is None or is_bytes(each) or (agrees(dtype, each) and not into % dtype.itemsize)
            for into, each in under
        )
        if under and not is_bytes(dtype) and not any(fits):
            return f"its field {field} ({dtype}, at byte {offset}) would be read as {under[0][1]}"
    return None


def _is_moved_as(given: DType, word: DType) -> bool:
    """A vector such as `uint4` is how kernels load any bits at once, as `int4` is for halves."""
    if word.kind == "u":
        return given.itemsize <= word.itemsize
    return word.kind == "i" and is_float(given) and given.itemsize == 2


@lru_cache(maxsize=1024)
def contradiction(given: DType, wanted: CType, by_value: bool = False) -> str | None:
    """Why elements of a type cannot be read as `wanted`, with what to do about it."""
    while wanted.kind == "array" and wanted.element:
        wanted = wanted.element
    numbers = sorted((each for each in wanted.dtypes() if not is_bytes(each)), key=str)
    if not numbers or wanted.kind == "wide" or is_bytes(given):
        return None
    if given.names and wanted.members and not wanted.is_vector:
        if given.itemsize % wanted.size:
            return (
                f"its records have {given.itemsize} bytes, not {wanted.size}: "
                "list every member, in np.dtype([...], align=True)"
            )
        return misread_field(given, wanted)
    for _, dtype, _ in numbers_in(given):
        moved = wanted.is_vector and not by_value and _is_moved_as(dtype, numbers[0])
        if moved or any(agrees(dtype, each) for each in numbers):
            return None
    if len(numbers) > 1 or given.names:
        return "pass records with the same members"
    cure = f"pass x.astype({numbers[0].name!r})"
    return cure + ", or x.view('uint8') for its bits" * bool(wanted.members)


def check_pointed_to(array: NDArray[Any], wanted: CType | None) -> None:
    check_layout(array)
    if wanted is not None and (reason := contradiction(array.dtype, wanted)):
        shown = wanted.dtype if wanted.kind == "number" else wanted.name
        raise WrongArgument(f"points to {shown}, but the array holds {array.dtype}: {reason}")
