"""NVIDIA's cuRAND, of which only the part that needs no GPU is called."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

from simwarp.hosts.cuda.libraries import LibraryFailure
from simwarp.hosts.standin.catalog import RAND
from simwarp.hosts.standin.declarations import as_pointer, enumerator, ffi
from simwarp.hosts.standin.table import NotServed
from simwarp.toolchains import installed


@cache
def _library() -> ctypes.CDLL:
    path = installed.find_in_wheels(f"lib/{RAND.file}")
    if path is None:
        raise NotServed(f"cuRAND needs NVIDIA's library. Install it with: {installed.INSTALL_NVCC}")
    return ctypes.CDLL(path)


def call(name: str, *arguments: Any) -> None:
    """A pointer may be given as its address."""
    type = ffi().typeof(name)
    function = ffi().cast(type, ctypes.cast(_library()[name], ctypes.c_void_p).value)
    passed = (
        as_pointer(value) if each.kind == "pointer" else value
        for each, value in zip(type.args, arguments)
    )
    if status := function(*passed):
        raise LibraryFailure(status, enumerator("curandStatus_t", status) or "")


def result_of(name: str, *arguments: Any, place: int = 0) -> int:
    """What the function stores through a pointer, which goes at this place among the arguments."""
    result = ffi().new("uint64_t*")
    call(name, *arguments[:place], result, *arguments[place:])
    return int(result[0])
