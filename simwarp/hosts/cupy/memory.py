"""CuPy's pointers and pools. Each array has an allocation of its own size, so no pool hides an
index that is too large."""

from __future__ import annotations

import weakref
from typing import Any

import attrs

from simwarp.device.options import current_device
from simwarp.engine.allocation import Allocation

_live = weakref.WeakSet[Allocation]()


def counted(allocation: Allocation) -> Allocation:
    _live.add(allocation)
    return allocation


@attrs.frozen
class MemoryPointer:
    mem: Allocation
    offset: int = 0

    @property
    def ptr(self) -> int:
        self.mem.exposed = True
        return self.mem.address + self.offset

    def __int__(self) -> int:
        return self.ptr

    def __add__(self, distance: int) -> MemoryPointer:
        return MemoryPointer(self.mem, self.offset + distance)


def alloc(size: int) -> MemoryPointer:
    return MemoryPointer(counted(current_device().memory.allocate_unwritten(size)))


class MemoryPool:
    """It keeps nothing for later."""

    malloc = staticmethod(alloc)

    def used_bytes(self) -> int:
        return sum(each.size for each in _live)

    total_bytes = used_bytes

    def free_bytes(self) -> int:
        return 0

    n_free_blocks = free_bytes

    def free_all_blocks(self, stream: Any = None) -> None:
        pass
