"""Numba's rules for the type in which an operation is done."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterable
from functools import cache

import numpy as np

from simwarp.frontend.python import types
from simwarp.frontend.python.types import NUMBERS, Number

Cases = tuple[tuple[Number, ...], ...]


class Conversion(enum.IntEnum):
    EXACT = 0
    PROMOTE = 1
    SAFE = 2
    UNSAFE = 3


_WIDENINGS = {
    Conversion.PROMOTE: "int8>int16 int16>int32 int32>int64 uint8>uint16 uint16>uint32 "
    "uint32>uint64 float16>float32 bfloat16>float32 float32>float64 complex64>complex128",
    Conversion.SAFE: "bool>int8 bool>uint8 uint8>int16 uint16>int32 uint32>int64 int8>float16 "
    "int8>bfloat16 int16>float32 int32>float64 int64>float64 uint64>float64 float32>complex64 "
    "float64>complex128",
}


@cache
def conversion(source: Number, wanted: Number) -> Conversion | None:
    """How good the best chain of implicit conversions is, by its worst link."""
    if source is wanted:
        return Conversion.EXACT
    if "p" in (source.kind, wanted.kind) or (source.kind == "c" and wanted.kind != "c"):
        return None
    chains = [Conversion.UNSAFE]
    for first, pairs in _WIDENINGS.items():
        for narrow, wide in (pair.split(">") for pair in pairs.split()):
            if narrow == source.name and (rest := conversion(NUMBERS[wide], wanted)) is not None:
                chains.append(max(first, rest))
    return min(chains)


@cache
def resolve(cases: Cases, given: tuple[Number, ...], unsafe: bool = True) -> int | None:
    """The first of the cases that need the fewest unsafe, then safe, then promoting conversions."""
    rated = []
    for place, case in enumerate(cases):
        steps = list(map(conversion, given, case))
        if None not in steps and (unsafe or Conversion.UNSAFE not in steps):
            rated.append(([steps.count(step) for step in reversed(Conversion)][:3], place))
    return min(rated)[1] if rated else None


def alike(numbers: Iterable[Number], count: int = 2) -> Cases:
    """Cases in which all the operands have one type."""
    return tuple((type,) * count for type in numbers)


MACHINE_INTEGERS: Cases = tuple(itertools.product((types.int64, types.uint64), repeat=2))


@cache
def unify(first: Number, second: Number) -> Number | None:
    """The type of a variable that may hold either, or None."""
    if first is second:
        return first
    if "p" in (first.kind, second.kind):
        return None
    if types.boolean in (first, second):
        return second if first is types.boolean else first
    dtypes = (np.float32 if type is types.bfloat16 else type.dtype for type in (first, second))
    return NUMBERS[np.promote_types(*dtypes).name]
