"""Entry points into jitted code. Numba is imported only when they have to be compiled."""

from __future__ import annotations

import ctypes
import importlib
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from simwarp.native import cache as objects

_SHARED_SOURCES = ("engine/*state.py", "engine/core/*.py", "ir/addresses.py", "ops/codes.py")


def sources_of(module: str) -> tuple[str, ...]:
    """Patterns for the files that a module's jitted code may take anything from: those of its own
    folder and, if that is inside another folder of jitted code, of that one too."""
    folders = module.split(".")[1:-1]
    depths = range(min(len(folders), 2), len(folders) + 1)
    return *_SHARED_SOURCES, *("/".join([*folders[:depth], "*.py"]) for depth in depths)


@cache
def entry_points(module: str, *names: str) -> dict[str, int]:
    """Addresses of a module's `@jitted` functions, compiled together on first use.

    Each takes and returns 64-bit integers or pointers.
    """
    digest = objects.source_digest(*sources_of(module))
    unit = f"{module}:{','.join(names)}"
    symbols = [f"{unit}:{name}" for name in names]

    def build() -> Any:
        from simwarp.native.jit import build_module

        print(f"simwarp: compiling {module} (only the first time)", file=sys.stderr, flush=True)
        source = importlib.import_module(module)
        return build_module({s: getattr(source, name) for s, name in zip(symbols, names)})

    objects.load(digest, {unit: build})
    return dict(zip(names, objects.addresses(symbols)))


@cache
def callable_at(address: int, arguments: int) -> Callable[..., int]:
    """An entry point as a Python function. The GIL is released while it runs."""
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arguments)(address)
