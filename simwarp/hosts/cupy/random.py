"""`cupy.random`. A seed gives NumPy's numbers, which are not a GPU's."""

from __future__ import annotations

from typing import Any

import numpy as np

from simwarp.hosts.cupy.arrays import apply, ndarray

_OWN_DTYPE = "randint", "integers"
_NO_RESULT = "seed", "shuffle"


class _OnDevice:
    def __init__(self, source: Any) -> None:
        self._source = source

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not callable(draw := getattr(self._source, name, None)):
            raise AttributeError(f"simwarp does not serve cupy.random.{name}")

        def drawn(*args: Any, **keywords: Any) -> Any:
            if args and isinstance(args[-1], type | np.dtype):
                args, keywords["dtype"] = args[:-1], args[-1]
            dtype = None if name in _OWN_DTYPE else keywords.pop("dtype", None)
            if name in ("random", "rand", "random_sample") and np.dtype(dtype) == np.float32:
                return _below_one(apply(draw, args, keywords))
            result = apply(draw, args, keywords)
            if name in _NO_RESULT:
                return None
            result = result if isinstance(result, ndarray) else ndarray.holding(result)
            return result if dtype is None else result.astype(dtype, copy=False)

        return drawn


def _below_one(values: Any) -> Any:
    """Rounding to float32 could give 1."""
    return apply(lambda x: np.float32(np.floor(x * 2**24) / 2**24), (values,))


def RandomState(seed: int | None = None) -> Any:
    return _OnDevice(np.random.RandomState(seed))


def default_rng(seed: int | None = None) -> Any:
    return _OnDevice(np.random.default_rng(seed))


_global = RandomState()


def __getattr__(name: str) -> Any:
    return getattr(_global, name)
