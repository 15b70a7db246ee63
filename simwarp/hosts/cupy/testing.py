"""`cupy.testing`: NumPy's assertions, for arrays on either side."""

from __future__ import annotations

from typing import Any

import numpy as np

from simwarp.hosts.cupy.creation import asnumpy


def __getattr__(name: str) -> Any:
    if not name.startswith("assert_") or not hasattr(np.testing, name):
        raise AttributeError(f"simwarp does not serve cupy.testing.{name}")

    def asserting(actual: Any, desired: Any, *args: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        return getattr(np.testing, name)(asnumpy(actual), asnumpy(desired), *args, **keywords)

    return asserting
