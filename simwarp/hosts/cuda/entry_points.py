"""The driver's functions by name, and the texts of its errors."""

from __future__ import annotations

import os
import re
from functools import cache

from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.devices import VERSION
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.standin.build import include_folders, libraries
from simwarp.hosts.standin.catalog import DRIVER, RUNTIME, Library
from simwarp.hosts.standin.declarations import enumerator
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import NotServed, api, is_declared

_FOUND, _NOT_FOUND, _TOO_OLD = range(3)
_PER_THREAD = 2
_ENDINGS = "_v5", "_v4", "_v3", "_v2", ""
_TYPEDEF = re.compile(r"\*PFN_(\w+?)_v(\d+)(?:_pt..)?\)\s*(\(.*\))")


def _exported(cuda: Context, library: Library, symbol: str) -> int:
    """Its address in the program, or 0."""
    process = cuda.process
    path = process.constant(os.fsencode(libraries() / library.file))
    loaded = process.run("dlopen", path, os.RTLD_NOW)
    return process.run("dlsym", loaded, process.constant(symbol.encode()))


@cache
def _forms() -> dict[str, dict[int, str]]:
    """Of each function, its parameters by the version of CUDA that brought them."""
    forms: dict[str, dict[int, str]] = {}
    header = (include_folders()[0] / "cudaTypedefs.h").read_text()
    for name, version, parameters in _TYPEDEF.findall(header):
        forms.setdefault(name, {})[int(version)] = parameters
    return forms


def _symbol(name: str, version: int) -> str | None:
    """None for an old form that the headers no longer declare."""
    declared = [name + ending for ending in _ENDINGS if is_declared(name + ending)]
    forms = _forms().get(name, {0: ""})
    wanted = forms[max(each for each in forms if each <= version)]
    is_newest = wanted == forms[max(forms)]
    return next(iter(declared if is_newest else declared[1:]), None)


@api("cuGetProcAddress", "cudaGetDriverEntryPointByVersion", needs_context=False)
def look_up(
    cuda: Context, given: Pointer, result: Pointer, version: int, flags: int, outcome: Pointer
) -> None:
    require(flags <= _PER_THREAD, "the flags are not valid")
    name, address = given.text(), 0
    is_too_old = version < min(_forms().get(name, [0]))
    if not is_too_old and name.isidentifier() and (symbol := _symbol(name, max(version, 0))):
        if flags == _PER_THREAD or (not flags and cuda.call.per_thread):
            address = _exported(cuda, DRIVER, f"{symbol}_ptsz")
            address = address or _exported(cuda, DRIVER, f"{symbol}_ptds")
        address = address or _exported(cuda, DRIVER, symbol)
    result.set(address)
    outcome.set_if_given(_FOUND if address else _TOO_OLD if is_too_old else _NOT_FOUND)


@api("cudaGetDriverEntryPoint", needs_context=False)
def look_up_newest(
    cuda: Context, name: Pointer, result: Pointer, flags: int, outcome: Pointer
) -> None:
    look_up(cuda, name, result, VERSION, flags, outcome)


@api("cuGetExportTable", needs_context=False)
def private_table(cuda: Context) -> None:
    """NVIDIA's runtime asks for one as it starts."""
    raise NotServed(
        "this program has NVIDIA's static CUDA runtime linked into it, or into a library that it "
        "uses, and that needs a real driver. Build it again under `simwarp exec`, as in: simwarp "
        "exec make -B, or simwarp exec nvcc program.cu"
    )


@api("cuGetErrorName", needs_context=False)
def error_name(cuda: Context, status: int, result: Pointer) -> None:
    name = enumerator("CUresult", status)
    result.set(cuda.process.constant(name.encode()) if name else 0)
    require(name, f"{status} is no status")


@api("cuGetErrorString", needs_context=False)
def error_text(cuda: Context, status: int, result: Pointer) -> None:
    """The runtime's, where it has the status too."""
    error_name(cuda, status, result)
    if enumerator("cudaError_t", status):
        result.set(cuda.process.call(_exported(cuda, RUNTIME, "cudaGetErrorString"), status))
