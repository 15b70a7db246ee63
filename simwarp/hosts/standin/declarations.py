"""The toolkit's types, constants and functions, as its own headers declare them."""

from __future__ import annotations

import importlib.util
from functools import cache
from typing import Any

from simwarp.hosts.standin.build import DECLARATIONS, libraries


@cache
def ffi() -> Any:
    """A cffi `FFI`. Each function's type is named as the function is."""
    spec = importlib.util.spec_from_file_location(DECLARATIONS, libraries() / f"{DECLARATIONS}.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.ffi


@cache
def constant(name: str) -> int:
    """An enumerator, such as `cudaMemcpyDefault`."""
    return int(ffi().integer_const(name))


def enumerator(enum: str, value: int) -> str | None:
    """The name of a value of `enum cudaLimit`, say."""
    name: str | None = ffi().typeof(enum).elements.get(value)
    return name


def address_in(pointer: Any) -> int:
    """Of a pointer that is a member of a struct."""
    return int(ffi().cast("uintptr_t", pointer))


def as_pointer(address: int) -> Any:
    """For a member of a struct."""
    return ffi().cast("void*", address)
