"""Packs the arguments of a launch into a kernel's parameter buffer."""

from __future__ import annotations

import ctypes
import numbers
import re
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from simwarp.device.array_arguments import as_array
from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.address_map import Pointer
from simwarp.frontend.ptx.signature import DTYPES, Parameter
from simwarp.ir.addresses import FIRST_PERSISTENT, PARAM_ADDRESS

Packed = tuple[bytes, Sequence[tuple[int, Any]]]
"""Bytes, and arrays with the offset in those bytes at which the address of each belongs."""

MAX_STRUCT_DEPTH = 32
OBJECT_ALIGNMENT = 128
_ADDRESSES = ("u64", "b64", "s64")
_PTX_FLOATS = {"f16": np.float16, "f32": np.float32, "f64": np.float64}
_VECTOR = re.compile(r"(u?)(char|short|int|long|longlong|float|double)[1-4](_\d+a)?")


class PacksItself(Protocol):
    """An argument that gives its own bytes. Its arrays may have any layout."""

    def __simwarp_parameter__(self) -> Packed: ...


class _Wrong(Exception):
    """Completes a sentence that starts with the parameter."""


def pack(
    kernel: str, parameters: Sequence[Parameter], size: int, args: Sequence[Any]
) -> tuple[bytearray, list[Pointer]]:
    if len(args) != len(parameters):
        listed = f": {', '.join(map(str, parameters))}" if parameters else ""
        raise LaunchError(f"{kernel} takes {len(parameters)} arguments, not {len(args)}{listed}")
    buffer = bytearray(size)
    pointers: list[Pointer] = []
    for parameter, value in zip(parameters, args):
        try:
            pointers += _place(buffer, parameter, value)
        except (_Wrong, LaunchError) as wrong:
            raise LaunchError(f"{kernel}: {parameter} {wrong}") from None
    return buffer, pointers


def _place(buffer: bytearray, parameter: Parameter, value: Any) -> Iterator[Pointer]:
    data, arrays = _argument(parameter, value)
    start = parameter.offset
    by_address = len(data) > 8 and parameter.ptx_type in _ADDRESSES
    if by_address and parameter.is_pointer is not False:
        # Such as a tensor map for a `const CUtensorMap*`: it goes after the parameters.
        buffer += bytes(-len(buffer) % OBJECT_ALIGNMENT)
        start = len(buffer)
        buffer[parameter.offset : parameter.offset + 8] = _integer(PARAM_ADDRESS + start, 8)
    elif len(data) != parameter.size:
        raise _Wrong(f"has {parameter.size} bytes, but the value given has {len(data)}")
    buffer[start : start + len(data)] = data
    for offset, array in arrays:
        found = as_array(array)
        if found is None or not 0 <= offset <= len(data) - 8:
            raise _Wrong("holds a pointer that is outside it, or is not to an array")
        name = parameter.name + f" (the pointer at byte {offset})" * (len(data) > 8)
        yield Pointer(start + offset, name, *found)


def _argument(parameter: Parameter, value: Any) -> Packed:
    found = as_array(value)
    if found is None and hasattr(value, "__simwarp_parameter__"):
        packer: PacksItself = value
        return packer.__simwarp_parameter__()
    is_number = parameter.is_pointer is False or parameter.ptx_type not in _ADDRESSES
    if found and found[0].ndim == 0 and is_number:  # such as a tensor's sum
        value, found = found[0][()], None
    if not parameter.ptx_type or parameter.size > 8:
        return _aggregate(parameter, value)
    if found is None and value is not None:
        return _number(parameter, value), ()
    if is_number:
        raise _Wrong(f"is a number, but {'None' if value is None else 'an array'} was given")
    if found is None:
        return bytes(8), ()
    _check_layout(found[0])
    _check_elements(parameter, found[0].dtype)
    return bytes(8), [(0, value)]


def _check_layout(array: NDArray[Any]) -> None:
    """The kernel gets only an address, so the memory must be what the elements look like."""
    if array.dtype.hasobject:
        raise _Wrong("was given an array of Python objects")
    if not array.dtype.isnative:
        raise _Wrong("was given a big-endian array: pass x.astype(x.dtype.newbyteorder('='))")
    if not array.flags.c_contiguous:
        cure = "pass np.ascontiguousarray(x)"
        if array.flags.f_contiguous:
            cure += " to a row-major kernel, or x.T to a column-major one"
            raise _Wrong(f"was given an array in Fortran order: {cure}")
        raise _Wrong(f"was given a strided array, whose elements are not adjacent: {cure}")


def _is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def _check_elements(parameter: Parameter, given: np.dtype[Any]) -> None:
    wanted = parameter.dtype
    if wanted is None or given == wanted or given.names or given.type is np.void:
        return
    if given.kind == "c":
        given = np.dtype(f"f{given.itemsize // 2}")
    raw_bytes = any(dtype.kind in "iuS" and dtype.alignment == 1 for dtype in (given, wanted))
    integers = given.kind in "iubmM" and wanted.kind in "iub" and given.itemsize == wanted.itemsize
    # 16-bit values are often kept as their bits, or moved several to an unsigned word.
    as_bits = given.itemsize == 2 and (
        wanted.kind == "u" or (wanted.itemsize == 2 and _is_float(given) != _is_float(wanted))
    )
    if given == wanted or raw_bytes or integers or as_bits:
        return
    raise _Wrong(f"points to {wanted}, but the array holds {given}: pass x.astype({wanted.name!r})")


def _is_real(value: Any) -> bool:
    if isinstance(value, np.generic):
        return value.dtype.kind in "iub" or _is_float(value.dtype)
    return isinstance(value, numbers.Real)


def _number(parameter: Parameter, value: Any) -> bytes:
    if isinstance(value, ctypes._SimpleCData):
        value = value.value or 0
    if not _is_real(value):
        hint = ": pass a NumPy array" * (isinstance(value, list | tuple) and parameter.size == 8)
        raise _Wrong(f"cannot take a {type(value).__name__}{hint}")
    whole = isinstance(value, numbers.Integral | np.bool_)
    if parameter.is_pointer:
        if not whole or not (value == 0 or int(value) >= FIRST_PERSISTENT):
            raise _Wrong(f"is a pointer, but {value} is not the address of a device array")
        return _integer(value, 8)
    dtype: Any = _PTX_FLOATS.get(parameter.ptx_type, parameter.dtype)
    if dtype is None and not whole and parameter.ptx_type[0] == "b":
        # Recent compilers declare floats as untyped bits.
        dtype = _PTX_FLOATS.get(f"f{8 * parameter.size}")
    if dtype is not None and np.dtype(dtype).itemsize == parameter.size:
        return _convert(value, np.dtype(dtype))
    return _integer(value, parameter.size)


def _convert(value: Any, dtype: np.dtype[Any]) -> bytes:
    if not _is_real(value):
        raise _Wrong(f"cannot take a {type(value).__name__}")
    if dtype.kind == "b" and value not in (0, 1):
        raise _Wrong(f"is true or false, but {value} was given")
    if not _is_float(dtype):
        return _integer(value, dtype.itemsize)
    try:
        with np.errstate(over="raise"):
            return np.array(
                value if isinstance(value, np.generic) else float(value), dtype
            ).tobytes()
    except (FloatingPointError, OverflowError):
        raise _Wrong(f"cannot hold the value given: it is too large for {dtype}") from None


def _integer(value: Any, size: int) -> bytes:
    """PTX does not say whether a parameter is signed, so either range will do."""
    if not isinstance(value, numbers.Integral | np.bool_):
        raise _Wrong(f"is an integer, but the {type(value).__name__} {value} was given")
    number, bits = int(value), 8 * size
    if not -(1 << bits - 1) <= number < 1 << bits:
        shown = number if number.bit_length() < 200 else "the value given"
        raise _Wrong(f"has {bits} bits, which cannot hold {shown}")
    return (number % (1 << bits)).to_bytes(size, "little")


def _aggregate(parameter: Parameter, value: Any) -> Packed:
    """A struct, a vector, a 16-bit float or a 128-bit integer."""
    if parameter.dtype is not None and parameter.dtype.itemsize == parameter.size:
        return _convert(value, parameter.dtype), ()
    if "__int128" in parameter.c_type or parameter.ptx_type == "b128":
        return _integer(value, parameter.size), ()
    if isinstance(value, tuple | list) and (vector := _VECTOR.fullmatch(parameter.c_type)):
        dtype = np.dtype(DTYPES[vector[2].replace("longlong", "long")])
        return b"".join(_convert(item, dtype) for item in value), ()
    if isinstance(value, tuple):
        data, arrays, _ = _struct(value, 0)
        return data, arrays
    if isinstance(value, np.ndarray | np.generic):
        _check_layout(np.ascontiguousarray(value))
        return value.tobytes(), ()
    if isinstance(value, bytes | bytearray | ctypes.Structure | ctypes.Union | ctypes.Array):
        return bytes(value), ()
    raise _Wrong(
        f"cannot take a {type(value).__name__}: pass a tuple of NumPy scalars and arrays, "
        "a NumPy record or a ctypes structure"
    )


def _struct(members: tuple[Any, ...], depth: int) -> tuple[bytes, list[tuple[int, Any]], int]:
    """Lays out a tuple as C does, with a pointer for each array. Also gives its alignment."""
    data, arrays, widest = b"", [], 1
    for member in members:
        inner: list[tuple[int, Any]] = []
        if isinstance(member, tuple) and depth < MAX_STRUCT_DEPTH:
            part, inner, align = _struct(member, depth + 1)
        elif isinstance(member, np.generic | bool):
            part, align = np.array(member).tobytes(), np.array(member).dtype.alignment
        elif member is None:
            part, align = bytes(8), 8
        elif found := as_array(member):
            _check_layout(found[0])
            part, inner, align = bytes(8), [(0, member)], 8
        else:
            kind = type(member).__name__
            raise _Wrong(f"has a member of type {kind}: give it a size, as with np.int32(...)")
        data += bytes(-len(data) % align)
        arrays += [(len(data) + offset, array) for offset, array in inner]
        data, widest = data + part, max(widest, align)
    return data + bytes(-len(data) % widest), arrays, widest
