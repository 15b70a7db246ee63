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


@attrs.frozen(eq=False)
class UnownedMemory:
    """Another library's, which `owner` keeps."""

    ptr: int
    size: int
    owner: object
    device_id: int = 0


@attrs.frozen
class MemoryPointer:
    mem: Allocation | UnownedMemory
    offset: int = 0

    @property
    def ptr(self) -> int:
        if isinstance(self.mem, UnownedMemory):
            return self.mem.ptr + self.offset
        self.mem.exposed = True
        return self.mem.address + self.offset

    def place(self) -> tuple[Allocation, int]:
        if not isinstance(self.mem, UnownedMemory):
            return self.mem, self.offset
        allocation = current_device().memory.find(self.ptr)
        if not allocation or allocation.freed:
            raise ValueError(f"no memory of the device is at {self.ptr:#x}")
        return allocation, self.ptr - allocation.address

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
