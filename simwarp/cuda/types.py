"""Types for signatures, casts and arrays, so that a kernel needs no import of Numba."""

from typing import Any

from simwarp.frontend.python.types import SPELLINGS, VECTORS

_C_NAMES = {
    "char": "int8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "longlong": "int64",
    "uchar": "uint8",
    "ushort": "uint16",
    "uint": "uint32",
    "ulong": "uint64",
    "ulonglong": "uint64",
    "float": "float32",
    "double": "float64",
}
_TYPES = {
    **SPELLINGS,
    **VECTORS,
    **{f"{c}{n}": VECTORS[f"{name}x{n}"] for c, name in _C_NAMES.items() for n in range(1, 5)},
}
del _TYPES["bool"]  # `from ... import *` must not hide Python's
__all__ = sorted(_TYPES)


def __getattr__(name: str) -> Any:
    if name not in _TYPES:
        raise AttributeError(f"simwarp has no type {name}")
    return _TYPES[name]
