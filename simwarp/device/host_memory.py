"""NumPy arrays in managed and pinned allocations, which the host uses directly."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.engine.allocation import Allocation


class _Holder:
    """The `base` that every view leads back to, so that the allocation lives while one does."""

    def __init__(self, allocation: Allocation) -> None:
        self.allocation = allocation
        self.__array_interface__ = allocation.keeper.__array_interface__


def host_bytes(allocation: Allocation) -> NDArray[np.uint8]:
    return np.asarray(_Holder(allocation))


def allocation_of(array: Any) -> Allocation | None:
    """The allocation whose `host_bytes` the array is a view of."""
    while isinstance(array, np.ndarray):
        array = array.base
    return array.allocation if isinstance(array, _Holder) else None
