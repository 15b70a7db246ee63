"""Kernel arguments, as they are written on the command line."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np

from simwarp.device.device_array import device_array
from simwarp.diagnostics.errors import LaunchError
from simwarp.frontend.ptx.signature import Parameter
from simwarp.toolchains.c_types import dtype_named

FILLS = ("zeros", "ones", "arange", "random", "empty")
MAX_GENERATED_BYTES = 1 << 34
_SHORT_TYPES = {"f": "float", "i": "int", "s": "int", "u": "uint", "bf": "bfloat"}
_PTX_FLOATS = {"f16": "float16", "f32": "float32", "f64": "float64"}
_WORDS = {"null": None, "true": True, "false": False}


def parse_value(text: str, parameter: Parameter, random: np.random.Generator) -> Any:
    try:
        if text.lower().endswith(".npy"):
            return _read(text, parameter)
        fill, *rest = text.split(":")
        if fill in FILLS:
            return _generate(fill, rest, parameter, random)
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        numbers = tuple(_number(part, parameter) for part in text.split(","))
        return numbers[0] if len(numbers) == 1 else numbers
    except (OSError, ValueError, EOFError, MemoryError) as error:
        raise LaunchError(f"{parameter}: cannot use {text!r}: {error}") from None


def _read(path: str, parameter: Parameter) -> Any:
    """A file says how its elements are stored, so any order will do."""
    with open(path, "rb") as stream:
        stored = np.lib.format.read_array(stream)
        if stream.read(1):
            raise ValueError("there is more in it than one array")
    array = stored.astype(stored.dtype.newbyteorder("="), order="C", copy=False)
    wanted = parameter.dtype
    if array.dtype.kind == "V" and not array.dtype.names and wanted is not None:
        # NumPy saves bfloat16, and other types that are not its own, as plain bytes.
        if wanted.name == "bfloat16" and array.itemsize == 2:
            array = array.view(wanted)
        elif wanted.kind == "f":
            raise ValueError(f"it holds {array.itemsize}-byte elements of no type, not {wanted}")
    if array.ndim == 0:
        return array.reshape(1) if parameter.is_pointer else array[()]
    return array


def _number(text: str, parameter: Parameter) -> float:
    if re.fullmatch(r"\s*[+-]?0\d+\s*", text) and abs(int(text)) > 7:
        raise ValueError(f"{text} could be octal, as in C: leave out the leading zero")
    dtype: Any = _PTX_FLOATS.get(parameter.ptx_type, parameter.dtype)
    is_float = dtype is not None and np.dtype(dtype).kind not in "iub"
    for base in (10, 0):
        with suppress(ValueError):
            whole = int(text, base)
            return -0.0 if is_float and whole == 0 and "-" in text else whole
    try:
        number = float(text)
    except ValueError:
        raise ValueError(
            f"it is no number, .npy file or array such as {FILLS[0]}:float32:1024"
        ) from None
    if math.isinf(number) and "inf" not in text.lower():
        raise ValueError("it is too large for any float")
    is_fraction = abs(number) < 1 and re.match(r"[^eE]*[1-9]", text)
    if is_fraction and np.array(number, dtype if is_float else float) == 0:
        raise ValueError("it is so small that it would be 0")
    return number


def _dtype(name: str) -> np.dtype[Any]:
    # NumPy would read `i8` and `f16` as counts of bytes.
    short = re.fullmatch(r"(f|i|s|u|bf)(\d+)", name)
    full = _SHORT_TYPES[short[1]] + short[2] if short else name
    if not re.fullmatch(r"u?int(8|16|32|64)|float(16|32|64)|bfloat16|bool", full):
        raise ValueError(f"{name} is not a type such as float32, int32 or uint8")
    return dtype_named(full)


def _arange(count: int, dtype: np.dtype[Any]) -> Any:
    with np.errstate(over="ignore"):
        last = np.array(max(count - 1, 0)).astype(dtype)
    if last != max(count - 1, 0) if dtype.kind in "iub" else np.isinf(last):
        raise ValueError(f"{dtype} cannot hold {count - 1}")
    return np.arange(count).astype(dtype)


def _generate(fill: str, rest: list[str], parameter: Parameter, random: np.random.Generator) -> Any:
    if not 1 <= len(rest) <= 2 or not re.fullmatch(r"(?!0x)\d+(x\d+)*", rest[-1]):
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
        return _arange(math.prod(shape), dtype).reshape(shape)
    if fill == "random":
        if dtype.kind in "iub":
            return random.integers(0, 2 if dtype.kind == "b" else 100, shape, dtype)
        return random.random(shape).astype(dtype)
    return np.full(shape, fill == "ones", dtype)
