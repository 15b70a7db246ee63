"""Device memory that outlives a launch."""

from __future__ import annotations

import weakref

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.ir.addresses import fresh_address

_exposed: weakref.WeakValueDictionary[int, Allocation] = weakref.WeakValueDictionary()


@attrs.define(eq=False)
class Allocation:
    """The bytes behind a device array and its views."""

    storage: NDArray[np.uint8]
    undefined: NDArray[np.uint8] | None = None
    """Nonzero for each byte that nothing has written; None if there is no such byte."""
    address: int = attrs.Factory(fresh_address)

    def expose(self) -> int:
        """The address, for storing in other memory. From now on every kernel can reach it."""
        _exposed[self.address] = self
        return self.address


def exposed_allocations() -> list[Allocation]:
    return list(_exposed.values()) if _exposed else []
