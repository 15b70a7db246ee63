"""The one table of the functions that the stand-ins serve.

    @api("cudaMalloc", "cuMemAlloc")
    def allocate(cuda: Context, result: Pointer, size: int) -> None: ...

The header gives the types. Numbers, enums, handles, `void*` and pointers to functions arrive as
numbers, other pointers as `Pointer`, and structs as cffi's. A function returns None for success, or
raises `Failure`. One whose C result is no status returns a number or a string. It may leave off
arguments at the end that it has no use for.
"""

from __future__ import annotations

import importlib
import pkgutil
import re
import struct
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import attrs

from simwarp.diagnostics.errors import SimwarpError
from simwarp.hosts.standin.catalog import Library, library_of
from simwarp.hosts.standin.declarations import ffi
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.process import Process

F = TypeVar("F", bound=Callable[..., Any])
_PER_THREAD = re.compile(r"_(ptsz|ptds|spt)$")
_VERSION = re.compile(r"_v\d$")


class Failure(Exception):
    """The call returns this status. The reason is for a finding, if nobody reads the status."""

    def __init__(self, status: int, reason: str = "") -> None:
        self.status, self.reason = status, reason


class NotServed(SimwarpError):
    """The program needs what simwarp does not implement, and ends."""


@attrs.frozen
class Entry:
    serve: Callable[..., Any]
    needs_context: bool
    """Whether it fails once a kernel has faulted."""


TABLE: dict[str, Entry] = {}


def api(*names: str, needs_context: bool = True) -> Callable[[F], F]:
    """The names are as a program spells them, so without the `_v2` that a macro adds."""

    def enter(serve: F) -> F:
        for name in names:
            assert name not in TABLE, name
            TABLE[name] = Entry(serve, needs_context)
        return serve

    return enter


def import_all(library: Library) -> None:
    package = importlib.import_module(library.package)
    for module in pkgutil.iter_modules(getattr(package, "__path__", [])):
        importlib.import_module(f"{library.package}.{module.name}")


def served_as(name: str, library: Library) -> str:
    """The function's own name if that has an entry, or else that of a twin which has."""
    for each in (name, *(name.replace(library.prefixes[0], twin, 1) for twin in library.twins)):
        if each not in TABLE:
            import_all(library_of(each) or library)
        if each in TABLE:
            return each
    return name


def is_declared(name: str) -> bool:
    try:
        return bool(ffi().typeof(name))
    except ffi().error:
        return False


def _is_complete(type: Any) -> bool:
    try:
        return bool(ffi().sizeof(type))
    except (ffi().error, ValueError):
        return False


Reader = Callable[[Process, Any], Any]


def _passing(type: Any) -> tuple[str, Reader | None]:
    """How `struct` reads an argument's words, and what then makes its value."""
    size = ffi().sizeof(type)
    if type.kind == "struct":
        pointer = ffi().getctype(type, "*")

        def copy(_: Process, data: bytes) -> Any:
            value = ffi().new(pointer)
            ffi().buffer(value)[:] = data
            return value[0]

        return f"{size}s{-size % 8}x", copy
    if type.kind == "pointer" and type.item.kind != "void" and _is_complete(type.item):
        return "Q", lambda process, address: Pointer(process, address, type.item)
    if type.kind in ("pointer", "function"):
        return "Q", None
    is_signed = type.kind == "enum" or int(ffi().cast(type, -1)) < 0
    integer = {1: "b", 2: "h", 4: "i", 8: "q"}[size]
    code = {"float": "f", "double": "d"}.get(type.cname, integer if is_signed else integer.upper())
    return f"{code}{8 - size}x", None


@attrs.frozen
class Function:
    name: str
    """As a program spells it."""
    library: Library
    per_thread: bool
    """Whether stream 0 is the calling thread's own."""
    entry: Entry | None
    _layout: struct.Struct
    _readers: list[Reader | None]

    def arguments(self, process: Process, words: bytes) -> list[Any]:
        values = zip(self._readers, self._layout.unpack_from(words))
        return [read(process, value) if read else value for read, value in values]


@cache
def function(symbol: str) -> Function:
    """Its entry is None if it is not served."""
    declared = _PER_THREAD.sub("", symbol)
    library, name = library_of(symbol), _VERSION.sub("", declared)
    assert library is not None
    if not is_declared(declared):
        return Function(f"an old form of {name}", library, False, None, struct.Struct(""), [])
    name = declared if is_declared(name) else name
    entry = TABLE.get(served_as(name, library))
    taken = entry.serve.__code__.co_argcount - 1 if entry else 0
    passings = [_passing(each) for each in ffi().typeof(declared).args[:taken]]
    layout = struct.Struct("=" + "".join(code for code, _ in passings))
    return Function(name, library, declared != symbol, entry, layout, [r for _, r in passings])
