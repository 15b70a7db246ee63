"""Functions that were written for Numba's own compiler. Numba has been imported if one exists."""

from __future__ import annotations

import sys
from types import FunctionType
from typing import Any

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python.iteration import literal_unroll
from simwarp.frontend.python.values import Array, Complex, Scalar, Tuple, Value, is_none

_SPECIAL = {"literal_unroll": literal_unroll, "prange": range, "literally": lambda value: value}


def _is_numbas(thing: Any) -> bool:
    return (getattr(thing, "__module__", None) or "").partition(".")[0] == "numba"


def counterpart(callee: Any) -> Any:
    """What stands here for one of Numba's special functions, or None."""
    return _SPECIAL.get(getattr(callee, "__name__", "")) if _is_numbas(callee) else None


def jitted_function(callee: Any) -> FunctionType | None:
    """The function inside a `numba.njit` one."""
    return getattr(callee, "py_func", None) if _is_numbas(type(callee)) else None


def _numba_type(value: Value) -> Any:
    numba = sys.modules["numba"]
    if isinstance(value, Scalar | Complex) and value.type.name in vars(numba.types):
        return getattr(numba.types, value.type.name)
    if isinstance(value, Array):
        element = numba.from_dtype(value.dtype)
        is_record = value.dtype.names and not value.shape
        return element if is_record else numba.types.Array(element, value.ndim, value.layout)
    if isinstance(value, Tuple):
        return numba.types.BaseTuple.from_types(list(map(_numba_type, value.items)))
    return numba.types.none if is_none(value) else numba.types.Opaque(value.type_name)


def _may_be_undecorated(function: FunctionType) -> bool:
    """Under NUMBA_DISABLE_JIT, `njit` gives back the plain function."""
    disabled = getattr(sys.modules.get("numba.core.config"), "DISABLE_JIT", False)
    return bool(disabled) and function.__qualname__.rpartition("<locals>.")[2] == function.__name__


def overload(
    function: FunctionType, args: tuple[Value, ...], kwargs: dict[str, Value]
) -> FunctionType | None:
    """What `numba.extending.overload` or `register_jitable` has given for these arguments."""
    templates = sys.modules.get("numba.core.typing.templates")
    for registered, type in reversed(templates.builtin_registry.globals if templates else []):
        for template in getattr(type, "templates", ()) if registered is function else ():
            if choose := getattr(template, "_overload_func", None):
                named = {name: _numba_type(value) for name, value in kwargs.items()}
                try:
                    chosen = choose(*map(_numba_type, args), **named)
                except Exception as error:
                    raise CompileError(f"the overload of {function.__name__}: {error}") from None
                if isinstance(chosen, FunctionType):
                    return chosen
    return function if _may_be_undecorated(function) else None
