"""The names that CuPy shares with NumPy."""

from __future__ import annotations

import inspect
from functools import wraps
from typing import Any

import attrs
import numpy as np

from simwarp.hosts.cupy.arrays import apply
from simwarp.hosts.cupy.creation import asarray

_CLASSES = "dtype", "finfo", "iinfo", "LinAlgError", "ndindex", "printoptions"
_NOT_SERVED = {
    *("apply_along_axis", "apply_over_axes", "fromfunction", "piecewise", "frompyfunc"),
    *("info", "show_config", "show_runtime", "test"),
}
"""They would give host arrays to the program's function, or tell of NumPy itself."""
_TAKE_HOST_ARRAYS = "allclose", "isclose"


@attrs.frozen
class Ufunc:
    _own: np.ufunc

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if any(isinstance(each, list) for each in args):
            raise TypeError("Unsupported type <class 'list'>: copy it with cupy.asarray")
        return apply(self._own, args, keywords)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._own, name)
        return on_device(found) if callable(found) else found


def on_device(function: Any) -> Any:
    @wraps(function)
    def applied(*args: Any, **keywords: Any) -> Any:
        if function.__name__ in _TAKE_HOST_ARRAYS:
            args = (*map(asarray, args[:2]), *args[2:])
        return apply(function, args, keywords)

    return applied


def from_numpy(module: str, name: str) -> Any:
    missing = AttributeError(f"simwarp does not serve cupy.{module}{'.' * bool(module)}{name}")
    found = getattr(getattr(np, module) if module else np, name, missing)
    if isinstance(found, np.ufunc):
        return Ufunc(found)
    if name in _CLASSES or (isinstance(found, type) and issubclass(found, np.generic)):
        return found
    if found is None or isinstance(found, float):
        return found
    if name.startswith("_") or name in _NOT_SERVED or inspect.isclass(found) or not callable(found):
        raise missing
    return on_device(found)
