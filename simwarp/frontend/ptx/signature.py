"""What is known about a kernel's parameters: from its PTX, its mangled name and its `-G` form."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import as_in_source
from simwarp.frontend.ptx.names import FunctionName
from simwarp.frontend.ptx.symbols import KernelParameter
from simwarp.toolchains import Compiled, Request, compile_cxx
from simwarp.toolchains.c_types import CType, known_type
from simwarp.toolchains.debug_types import DebugTypes
from simwarp.toolchains.syntax import written_parameters

_QUALIFIERS = re.compile(r"\b(const|volatile|restrict)\b")
Declared = tuple[str, CType | None]


@attrs.frozen(slots=False)
class Parameter:
    name: str
    offset: int
    size: int
    ptx_type: str
    """Such as `u32`; empty for a struct."""
    c_type: str
    """Without qualifiers; empty if it is unknown."""
    is_pointer: bool | None
    """None if it is unknown."""
    _known: CType | None
    _look_up: Callable[[], CType | None] = attrs.field(eq=False, repr=False)
    is_restricted: bool = False

    @cached_property
    def type(self) -> CType | None:
        """May compile the source again."""
        return self._known or self._look_up()

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """Of the value, or of what it points to, if that is a plain number."""
        type = self.type.element if self.type and self.type.kind == "pointer" else self.type
        while type and type.kind == "array":
            type = type.element
        return type.dtype if type and type.kind == "number" else None

    def __str__(self) -> str:
        type = self.c_type or (f".{self.ptx_type}" if self.ptx_type else f"{self.size} bytes")
        return f"{self.name} ({type})"


class DebugForm:
    """The `-G` form of a source, compiled for a checked launch, or when a mangled name does not
    settle a type."""

    def __init__(self, request: Request | None, compiled: Compiled) -> None:
        """`compiled` is what the request was compiled to."""
        self.request, self._loaded = request, compiled

    @cached_property
    def compiled(self) -> Compiled | str:
        """Or why there is none."""
        if self.request is None:
            return "there is no source"
        if self.request.flags.debug:
            return self._loaded
        try:
            return compile_cxx(self.request.unoptimised())
        except CompileError as error:  # inline PTX that needs the optimiser, or a lost header
            return str(error).partition("\n")[0]

    @cached_property
    def types(self) -> DebugTypes:
        return DebugTypes("" if isinstance(self.compiled, str) else self.compiled.ptx)

    @cached_property
    def _kernels(self) -> dict[str, Callable[[], list[tuple[str, CType]]]]:
        """By signature, since the symbols of an unnamed namespace may differ from form to form."""
        types = self.types
        signatures = {FunctionName.of(symbol).signature: symbol for symbol in types.functions}
        return {name: partial(types.parameters, symbol) for name, symbol in signatures.items()}

    def declared(self, function: FunctionName, placed: Sequence[KernelParameter]) -> list[Declared]:
        """The name and the type of each parameter, as far as they are known."""
        found = self._kernels.get(function.signature, list)()
        sizes = [parameter.declaration.size for parameter in placed]
        if sizes == [type.size for _, type in found]:
            return list(found)
        # nvcc leaves out a `__grid_constant__` structure that the kernel does not use.
        plain = [each for each in found if each[1].kind in ("pointer", "enum", "number")]
        places = [n for n, parameter in enumerate(placed) if not parameter.declaration.shape]
        known = dict(zip(places, plain)) if len(places) == len(plain) else {}
        return [known.get(place, ("", None)) for place in range(len(placed))]


def describe(
    placed: Sequence[KernelParameter], function: FunctionName, source: str, debug: DebugForm
) -> tuple[Parameter, ...]:
    """The C++ `source` gives names, for messages and for the command line."""
    spelt = written_parameters(source, function.identifier, len(placed))
    mangled = function.parameter_types or ()

    def from_debug(place: int) -> CType | None:
        return debug.declared(function, placed)[place][1]

    parameters = []
    for place, parameter in enumerate(placed):
        declaration, name = parameter.declaration, spelt[place].name
        if len(mangled) == len(placed):
            c_type = _unqualified(mangled[place])
            type = known_type(c_type)
        else:
            written, type = debug.declared(function, placed)[place]
            # With no `-G` form, plain types as written; but not from a file that PTX only names.
            if not type and spelt[place].type and debug.request and isinstance(debug.compiled, str):
                type = known_type(spelt[place].type)
            c_type, name = type.name if type else "", written or name
        is_pointer = type.kind == "pointer" if type else None
        if declaration.pointer or re.search(r"[*&]$|\(\*\)", c_type):
            is_pointer = True
        ptx_type = "" if declaration.shape or declaration.vector > 1 else declaration.type.name
        name = as_in_source(name) or _numbered(parameter)
        facts = name, parameter.offset, declaration.size, ptx_type, c_type, is_pointer
        parameters.append(
            Parameter(*facts, type, partial(from_debug, place), spelt[place].is_restricted)
        )
    return tuple(parameters)


def _unqualified(c_type: str) -> str:
    return re.sub(r" (?=[*&])", "", " ".join(_QUALIFIERS.sub(" ", c_type).split()))


def _numbered(parameter: KernelParameter) -> str:
    return re.sub(r".*_param_(\d+)$", r"argument \1", parameter.declaration.name)


def pointer_names(
    placed: Sequence[KernelParameter], function: FunctionName, source: str
) -> dict[int, tuple[str, int]]:
    """For each parameter that may be a pointer, what is known without compiling anything."""
    spelt = written_parameters(source, function.identifier, len(placed))
    mangled = function.parameter_types or ()
    types = mangled if len(mangled) == len(placed) else [each.type for each in spelt]
    return {
        parameter.offset: (
            written.name or _numbered(parameter),
            _item_size(known_type(_unqualified(c_type))),
        )
        for parameter, written, c_type in zip(placed, spelt, types)
        if parameter.declaration.size == 8
    }


def _item_size(pointer: CType | None) -> int:
    element = pointer.element if pointer and pointer.kind == "pointer" else None
    while element and element.kind == "array":
        element = element.element
    return element.size if element else 0


def pointers_in(name: str, offset: int, type: CType) -> Iterator[tuple[int, tuple[str, int]]]:
    """The offset, name and element size of each pointer, those in structures too."""
    if type.kind == "pointer":
        yield offset, (name, _item_size(type))
    for part in type.parts():
        dot = "." * part.name.isidentifier()
        yield from pointers_in(name + dot + part.name, offset + part.offset, part.type)


def pointers_within(
    placed: Sequence[KernelParameter], declared: Sequence[Declared]
) -> Iterator[tuple[int, tuple[str, int]]]:
    for parameter, (name, type) in zip(placed, declared):
        if type is not None:
            yield from pointers_in(name or _numbered(parameter), parameter.offset, type)
