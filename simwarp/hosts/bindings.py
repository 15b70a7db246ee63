"""NVIDIA's `cuda.bindings`, on the stand-in libraries.

Its driver module loads `libcuda.so.1` by name, and so finds the stand-in. Its runtime is linked
statically and its NVRTC is found by path, so their functions are exchanged in the tables through
which Cython's modules call each other. PyTorch imports them, so little is done until a call.
"""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import ModuleType
from typing import Any

from simwarp.diagnostics.errors import SimwarpError, without_our_frames
from simwarp.diagnostics.source import Span
from simwarp.hosts import standin
from simwarp.hosts.standin.catalog import library_of

_set_pointer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)
_exchanged: set[str] = set()


def _exchange(module: ModuleType, prefix: str) -> None:
    library = library_of(prefix)
    assert library is not None
    stand_in = ctypes.CDLL(str(standin.libraries() / library.file))
    for name, capsule in module.__pyx_capi__.items():
        if hasattr(stand_in, name):
            _set_pointer(capsule, ctypes.cast(stand_in[name], ctypes.c_void_p))


def _raising(function: Callable[..., Any]) -> Callable[..., Any]:
    """A finding is an exception, as in any other Python program."""

    @without_our_frames
    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        served, caller, thread = (
            standin.serve_in_process(),
            sys._getframe(2),
            threading.get_native_id(),
        )
        served.calls.python_lines[thread] = Span(caller.f_code.co_filename, caller.f_lineno)
        try:
            result = function(*args, **keywords)
        finally:
            served.calls.python_lines.pop(thread, None)
        served.raise_any()
        return result

    return call


def _wrap(module: ModuleType, prefix: str) -> None:
    for name, value in list(vars(module).items()):
        if name.startswith(prefix) and callable(value) and not isinstance(value, type):
            setattr(module, name, _raising(value))


def install(library: str) -> None:
    module, name = sys.modules[library], library.rpartition(".")[2]
    prefix = {"driver": "cu", "runtime": "cuda", "nvrtc": "nvrtc"}[name.removeprefix("cy")]
    if name.startswith("cy"):
        with suppress(SimwarpError):  # the first call tells what is missing
            _exchange(module, prefix)
            _exchanged.add(prefix)
    elif prefix != "nvrtc" or prefix in _exchanged:  # NVIDIA's own NVRTC needs no GPU
        _wrap(module, prefix)
