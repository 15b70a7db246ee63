"""Python's and NumPy's numbers as the bytes of a parameter, with their values kept."""

from __future__ import annotations

import ctypes
import numbers
from typing import Any

import numpy as np

from simwarp.frontend.ptx.elements import WrongArgument, is_float
from simwarp.ir.addresses import FIRST_PERSISTENT
from simwarp.toolchains.c_types import CType


def real(value: Any) -> Any:
    """The number in a value, which may be one of ctypes."""
    if isinstance(value, ctypes._SimpleCData):
        value = value.value or 0
    if isinstance(value, np.generic):
        is_real = value.dtype.kind in "iub" or is_float(value.dtype)
    else:
        is_real = isinstance(value, numbers.Real)
    if not is_real:
        raise WrongArgument(f"cannot take a {type(value).__name__}")
    return value


def is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral | np.bool_)


def integer_bits(value: Any, bits: int, signed: bool | None) -> int:
    """Where it is not known whether the type is `signed`, either range will do."""
    if not is_whole(value):
        raise WrongArgument(f"is an integer, but the {type(value).__name__} {value} was given")
    number = int(value)
    lowest, highest = -(1 << bits - 1) * (signed is not False), (1 << bits - bool(signed)) - 1
    if not lowest <= number <= highest:
        shown = number if number.bit_length() < 200 else "the value given"
        raise WrongArgument(f"holds {lowest} to {highest}, which leaves out {shown}")
    return number % (1 << bits)


def integer(value: Any, size: int, signed: bool | None) -> bytes:
    return integer_bits(value, 8 * size, signed).to_bytes(size, "little")


def is_signed(type: CType) -> bool | None:
    """The compiler does not say it of an enumeration."""
    return None if type.kind == "enum" or type.dtype is None else type.dtype.kind == "i"


def floating(value: Any, dtype: np.dtype[Any]) -> bytes:
    try:
        with np.errstate(over="raise"):
            exact = value if isinstance(value, np.generic) else float(value)
            return np.array(exact, dtype).tobytes()
    except (FloatingPointError, OverflowError):
        raise WrongArgument(f"cannot hold the value given: it is too large for {dtype}") from None


def address(value: Any) -> bytes:
    if not is_whole(value) or not (value == 0 or int(value) >= FIRST_PERSISTENT):
        raise WrongArgument(f"is a pointer, but {value} is not the address of a device array")
    return integer(value, 8, signed=False)


def number(value: Any, type: CType) -> bytes:
    value, dtype = real(value), type.dtype
    assert dtype is not None
    if is_float(dtype):
        return floating(value, dtype)
    if dtype.kind == "b" and value not in (0, 1):
        raise WrongArgument(f"is true or false, but {value} was given")
    return integer(value, type.size, is_signed(type))
