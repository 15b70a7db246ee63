"""Sends Triton's functions to the workers of a sweep."""

from __future__ import annotations

import linecache
import sys
from typing import Any

from triton.runtime.jit import JITCallable

from simwarp.diagnostics.source import remember_source

_JIT_OPTIONS = (
    "version",
    "do_not_specialize",
    "do_not_specialize_on_alignment",
    "debug",
    "noinline",
)


def reduce_jitted(value: Any) -> Any:
    """Triton's functions hold a lock, and read their source from a file. One goes by its name if it
    can, and otherwise with the text of that file."""
    if not isinstance(value, JITCallable):
        return None
    home, name = sys.modules.get(value.__module__), value.__name__
    if value.__module__ != "__main__" and getattr(home, name, None) is value:
        return name
    given = {option: getattr(value, option) for option in _JIT_OPTIONS if hasattr(value, option)}
    file = value.fn.__code__.co_filename
    return _jitted, (type(value), value.fn, given, file, "".join(linecache.getlines(file)))


def _jitted(kind: Any, function: Any, given: dict[str, Any], file: str, text: str) -> Any:
    function.__code__ = function.__code__.replace(co_filename=file)  # cloudpickle may drop it
    if "".join(linecache.getlines(file)) != text:
        remember_source(file, text)
    return kind(function, **given)
