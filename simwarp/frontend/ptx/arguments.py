"""Packs the arguments of a launch into a kernel's parameter buffer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from simwarp.device.array_arguments import as_array
from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.address_map import Pointer
from simwarp.frontend.ptx import scalars
from simwarp.frontend.ptx.elements import WrongArgument, check_pointed_to
from simwarp.frontend.ptx.signature import Parameter
from simwarp.frontend.ptx.structures import by_its_own_layout, by_the_compilers_layout
from simwarp.ir.addresses import PARAM_ADDRESS

Packed = tuple[bytes, Sequence[tuple[int, Any]]]
"""Bytes, and arrays with the offset in those bytes at which the address of each belongs."""

OBJECT_ALIGNMENT = 128
_ADDRESSES = ("u64", "b64", "s64")
_PTX_FLOATS = {f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)}


class PacksItself(Protocol):
    """An argument that gives its own bytes. Its arrays may have any layout."""

    def __simwarp_parameter__(self) -> Packed: ...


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
        except (WrongArgument, LaunchError) as wrong:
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
        buffer[parameter.offset : parameter.offset + 8] = (PARAM_ADDRESS + start).to_bytes(
            8, "little"
        )
    elif len(data) != parameter.size:
        raise WrongArgument(f"has {parameter.size} bytes, but the value given has {len(data)}")
    buffer[start : start + len(data)] = data
    for offset, array in arrays:
        found = as_array(array)
        if found is None or not 0 <= offset <= len(data) - 8:
            raise WrongArgument("holds a pointer that is outside it, or is not to an array")
        name = parameter.name + f" (the pointer at byte {offset})" * (len(data) > 8)
        yield Pointer(start + offset, name, *found)


def _argument(parameter: Parameter, value: Any) -> Packed:
    found = as_array(value)
    if found is None and hasattr(value, "__simwarp_parameter__"):
        packer: PacksItself = value
        return packer.__simwarp_parameter__()
    if not parameter.ptx_type or parameter.size > 8:
        return _aggregate(parameter, value)
    is_number = parameter.is_pointer is False or parameter.ptx_type not in _ADDRESSES
    if found and found[0].ndim == 0 and is_number:  # such as a tensor's sum
        value, found = found[0][()], None
    if found is None and value is not None:
        return _number(parameter, value), ()
    if is_number:
        raise WrongArgument(f"is a number, but {'None' if value is None else 'an array'} was given")
    if found is None:
        return bytes(8), ()
    check_pointed_to(found[0], parameter.type and parameter.type.element)
    return bytes(8), [(0, value)]


def _number(parameter: Parameter, value: Any) -> bytes:
    if isinstance(value, list | tuple) and parameter.size == 8:
        raise WrongArgument(f"cannot take a {type(value).__name__}: pass a NumPy array")
    value = scalars.real(value)
    if parameter.is_pointer:
        return scalars.address(value)
    if (
        parameter.type
        and parameter.type.dtype is not None
        and parameter.type.size == parameter.size
    ):
        return scalars.number(value, parameter.type)
    kind = parameter.ptx_type[0]
    # Recent compilers declare floats as untyped bits, and all declare signed integers as unsigned.
    dtype = _PTX_FLOATS.get(f"f{8 * parameter.size}")
    if dtype is not None and (kind == "f" or (kind == "b" and not scalars.is_whole(value))):
        return scalars.floating(value, dtype)
    return scalars.integer(value, parameter.size, True if kind == "s" else None)


def _aggregate(parameter: Parameter, value: Any) -> Packed:
    """A struct, a vector, a 16-bit float or a 128-bit integer."""
    type = parameter.type if not isinstance(value, bytes | bytearray) else None
    if type is not None and type.dtype is not None:
        found = as_array(value)
        return scalars.number(found[0][()] if found else value, type), ()
    if type is None and parameter.ptx_type == "b128":
        return scalars.integer(value, parameter.size, None), ()
    built = by_the_compilers_layout(value, type) if type else by_its_own_layout(value)
    return bytes(built.data), built.arrays
