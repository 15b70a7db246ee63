"""Kernel arguments, as they are written on the command line."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from simwarp.device.device_array import device_array
from simwarp.diagnostics.errors import LaunchError
from simwarp.frontend.ptx.signature import Parameter, dtype_named

FILLS = ("zeros", "ones", "arange", "random", "empty")
MAX_GENERATED_BYTES = 1 << 34
_SHORT_TYPES = {"f": "float", "i": "int", "s": "int", "u": "uint", "bf": "bfloat"}
_WORDS = {"null": None, "true": True, "false": False}


def parse_value(text: str, parameter: Parameter, random: np.random.Generator) -> Any:
    try:
        if text.lower().endswith(".npy"):
            return _read(text)
        fill, *rest = text.split(":")
        if fill in FILLS:
            return _generate(fill, rest, parameter, random)
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        numbers = tuple(map(_number, text.split(",")))
        return numbers[0] if len(numbers) == 1 else numbers
    except (OSError, ValueError, EOFError, MemoryError) as error:
        raise LaunchError(f"{parameter}: cannot use {text!r}: {error}") from None


def _read(path: str) -> Any:
    """A file says how its elements are stored, so any order will do."""
    with open(path, "rb") as stream:
        array = np.lib.format.read_array(stream)
    if array.ndim == 0:
        return array[()]
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def _number(text: str) -> float:
    for convert in (int, lambda digits: int(digits, 0), float):
        try:
            return convert(text)
        except ValueError:
            continue
    raise ValueError(f"it is no number, .npy file or array such as {FILLS[0]}:float32:1024")


def _dtype(name: str) -> np.dtype[Any]:
    # NumPy would read `i8` and `f16` as counts of bytes.
    short = re.fullmatch(r"(f|i|s|u|bf)(\d+)", name)
    full = _SHORT_TYPES[short[1]] + short[2] if short else name
    if not re.fullmatch(r"u?int(8|16|32|64)|float(16|32|64)|bfloat16|bool", full):
        raise ValueError(f"{name} is not a type such as float32, int32 or uint8")
    return dtype_named(full)


def _generate(fill: str, rest: list[str], parameter: Parameter, random: np.random.Generator) -> Any:
    if not 1 <= len(rest) <= 2 or not re.fullmatch(r"\d+(x\d+)*", rest[-1]):
        raise ValueError(f"write {fill}:TYPE:SHAPE, as in {fill}:float32:32x32")
    dtype = _dtype(rest[0]) if len(rest) == 2 else parameter.dtype
    if dtype is None:
        raise ValueError(f"the kernel does not say its type: write {fill}:float32:{rest[-1]}")
    shape = tuple(map(int, rest[-1].split("x")))
    if math.prod(shape) * dtype.itemsize > MAX_GENERATED_BYTES:
        raise ValueError(f"it is over the limit of {MAX_GENERATED_BYTES >> 30} GiB")
    if fill == "empty":
        return device_array(shape, dtype)
    if fill == "arange":
        return np.arange(math.prod(shape)).astype(dtype).reshape(shape)
    if fill == "random":
        if dtype.kind in "iub":
            return random.integers(0, 2 if dtype.kind == "b" else 100, shape, dtype)
        return random.random(shape).astype(dtype)
    return np.full(shape, fill == "ones", dtype)
