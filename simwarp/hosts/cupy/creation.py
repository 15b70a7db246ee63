"""Arrays from the host and from other libraries, and back."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from simwarp.device.device_array import reachable
from simwarp.hosts.cupy.arrays import apply, issue, ndarray


def _on_device(value: Any) -> ndarray | None:
    if isinstance(value, ndarray):
        return value
    found = reachable(value)
    return None if found is None else ndarray.on(found._array, found._allocation)


def _has_device_arrays(value: Any) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return isinstance(value, ndarray)


def array(
    obj: Any,
    dtype: Any = None,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    blocking: bool = False,
) -> Any:
    source, wanted = _on_device(obj), {"dtype": dtype, "order": order or "K", "ndmin": ndmin}
    if source is not None:
        return apply(np.array, (source,), wanted | {"copy": copy or None})
    if wanted["order"].upper() in "KA":
        wanted["order"] = "F" if isinstance(obj, np.ndarray) and obj.flags.fnc else "C"
    if _has_device_arrays(obj):
        return apply(np.array, (obj,), wanted)
    result = ndarray.holding(np.array(obj, copy=None, **wanted), "K")
    issue([], [result], is_copy=True)
    return result


def asarray(
    a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, blocking: bool = False
) -> Any:
    return array(a, dtype, copy, order)


asanyarray = asarray


def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, None, "C", ndmin=1)


def asfortranarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, None, "F", ndmin=1)


def asnumpy(
    a: Any, stream: Any = None, order: Any = "C", out: Any = None, *, blocking: bool = True
) -> Any:
    source = _on_device(a)
    return np.asarray(a, order=order) if source is None else source.get(stream, order, out)


def empty(shape: Any, dtype: Any = float, order: str = "C") -> ndarray:
    return ndarray(shape, dtype, order=order)


def empty_like(
    prototype: Any, dtype: Any = None, order: Any = "K", subok: Any = None, shape: Any = None
) -> ndarray:
    model = prototype._values if isinstance(prototype, ndarray) else prototype
    return ndarray.like(np.empty_like(model, dtype, order, shape=shape))


def get_array_module(*args: Any) -> Any:
    return sys.modules[__package__] if any(isinstance(each, ndarray) for each in args) else np


def fuse(function: Any = None, **_: Any) -> Any:
    """The function's operations run one by one."""
    return function or fuse
