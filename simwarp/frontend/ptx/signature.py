"""What is known about a kernel's parameters, from its PTX, its mangled name and its source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from simwarp.frontend.ptx.names import FunctionName, split_outside_brackets
from simwarp.frontend.ptx.symbols import KernelParameter

_C_TYPES = {
    "bool": "bool",
    "int8": "char, signed char, int8_t",
    "uint8": "unsigned char, uint8_t",
    "int16": "short, short int, int16_t",
    "uint16": "unsigned short, unsigned short int, uint16_t",
    "int32": "int, signed int, int32_t",
    "uint32": "unsigned, unsigned int, uint32_t",
    "int64": "long, long int, long long, long long int, int64_t, ptrdiff_t",
    "uint64": "unsigned long, unsigned long int, unsigned long long, unsigned long long int, "
    "uint64_t, size_t",
    "float16": "__half, half",
    "bfloat16": "__nv_bfloat16, nv_bfloat16",
    "float32": "float",
    "float64": "double",
}
DTYPES = {name: type for type, names in _C_TYPES.items() for name in names.split(", ")}
_QUALIFIERS = re.compile(
    r"\b(const|volatile|restrict|__restrict|__restrict__|__grid_constant__)\b|\bstd::"
)
_COMMENTS = re.compile(r"//[^\n]*+|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DECLARATOR = re.compile(r"(.*[\s*&])(\w+) ?((?:\[[^\]]*\] ?)*)")
MAX_DECLARATION = 10_000


def dtype_named(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import ml_dtypes  # slow to import

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    return np.dtype(name)


@attrs.frozen(slots=False)
class Parameter:
    name: str
    offset: int
    size: int
    ptx_type: str
    """Such as `u32`; empty for a struct."""
    c_type: str = ""
    """Without qualifiers; empty if it is unknown."""
    is_pointer: bool | None = None
    """None if it is unknown."""

    @cached_property
    def dtype(self) -> np.dtype[Any] | None:
        """Of the value, or of what it points to, if that is a plain number."""
        name = DTYPES.get(re.sub(r"\*$| ?\(\*\)( ?\[\d+\])+$", "", self.c_type))
        return dtype_named(name) if name else None

    def __str__(self) -> str:
        type = self.c_type or (f".{self.ptx_type}" if self.ptx_type else f"{self.size} bytes")
        return f"{self.name} ({type})"


def describe(
    placed: Sequence[KernelParameter], function: FunctionName, source: str, trusted: bool
) -> tuple[Parameter, ...]:
    """Names come from the C++ `source`; so do types, if it is `trusted` to match the PTX."""
    declared = _declared(source, function.identifier, len(placed))
    mangled = function.parameter_types or ()
    parameters = []
    for place, parameter in enumerate(placed):
        declaration = parameter.declaration
        written, name = declared[place] if declared else ("", "")
        c_type = _plain(mangled[place] if len(mangled) == len(placed) else written * trusted)
        is_pointer = None
        if declaration.pointer or re.search(r"[*&]$|\(\*\)", c_type):
            is_pointer = True
        elif c_type in DTYPES:
            is_pointer = False
        ptx_type = "" if declaration.shape or declaration.vector > 1 else declaration.type.name
        name = name or re.sub(r".*_param_(\d+)$", r"argument \1", declaration.name)
        parameters.append(
            Parameter(name, parameter.offset, declaration.size, ptx_type, c_type, is_pointer)
        )
    return tuple(parameters)


def _plain(c_type: str) -> str:
    return re.sub(r" (?=[*&])", "", " ".join(_QUALIFIERS.sub(" ", c_type).split()))


def _declared(source: str, identifier: str, count: int) -> list[tuple[str, str]] | None:
    """The type and name of each parameter, if the source defines the kernel in only one way."""
    source = _COMMENTS.sub(" ", source)
    head = rf"\b__global__\b[^;{{}}]{{0,300}}?\b{re.escape(identifier)}\s*+\("
    found = set()
    for match in re.finditer(rf"{head}([^;{{}}#]{{0,{MAX_DECLARATION}}}+)\{{", source):
        texts = split_outside_brackets(match[1].rpartition(")")[0], ",")
        if len(texts) == count:
            found.add(tuple(map(_type_and_name, texts)))
    return list(found.pop()) if len(found) == 1 else None


def _type_and_name(text: str) -> tuple[str, str]:
    text = _plain(text.partition("=")[0])
    match = _DECLARATOR.fullmatch(text)
    if match is None or text in DTYPES:
        return text, ""
    return match[1] + "*" * bool(match[3]), match[2]
