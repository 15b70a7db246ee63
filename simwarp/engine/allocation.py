"""The one description of memory that the engine, the checker, the tracer and the timer share."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any, Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.findings import Site
from simwarp.engine.heap import Heap
from simwarp.engine.patterned import TILE_BYTES, repeated
from simwarp.ir import Space, Variable
from simwarp.ir.addresses import UNWRITTEN
from simwarp.native.structs import aligned_bytes, view_array


def unwritten_pattern(item_size: int = 0) -> bytes:
    """What is NaN as any float, and large as any integer."""
    return UNWRITTEN.to_bytes(8, "little")[item_size == 1 : 2]


def fill_unwritten(storage: NDArray[np.uint8], item_size: int = 0) -> None:
    storage[:] = UNWRITTEN >> 8 & 0xFF
    if item_size != 1:
        storage[: storage.size & -2].view(np.uint16)[:] = UNWRITTEN & 0xFFFF


def unwritten_bytes(size: int, item_size: int = 0) -> NDArray[np.uint8]:
    if size >= TILE_BYTES:
        return repeated(unwritten_pattern(item_size), size)
    fill_unwritten(storage := aligned_bytes(size), item_size)
    return storage


def unwritten_marks(size: int) -> NDArray[np.uint8]:
    return repeated(b"\xff", size) if size >= TILE_BYTES else np.full(size, 0xFF, np.uint8)


class Residence(enum.Enum):
    DEVICE = enum.auto()
    MANAGED = enum.auto()
    PINNED = enum.auto()
    HOST = enum.auto()
    """The host's own memory, wrapped so that a kernel can reach it."""


@attrs.define(eq=False)
class Allocation:
    """Bytes at a simulated address that never changes."""

    address: int
    host: int
    """Where the bytes really are."""
    size: int
    keeper: Any = attrs.field(repr=False)
    """What keeps them there."""
    residence: Residence = Residence.DEVICE
    space: Space = Space.GLOBAL
    name: str = ""
    undefined: NDArray[np.uint8] | None = attrs.field(default=None, repr=False)
    """For each byte, the bits that nothing has written; None if there are none."""
    memory: Memory | None = attrs.field(default=None, repr=False)
    """Its owner. An argument that is wrapped for one launch has none."""
    exposed: bool = False
    """Whether its address has been handed out, so that any pointer may reach all of it."""
    borrowed: bool = False
    """Whether the bytes were the host's before they got an address."""
    heap: Heap | None = attrs.field(default=None, repr=False)
    """If `malloc` takes its blocks from here."""
    item_size: int = 0
    """Of its elements, if the last kernel that was given its address took them for numbers."""
    freed: Callable[[], Site] | None = attrs.field(default=None, repr=False)
    """Where it was freed. It then keeps its address, and has no bytes."""
    before_use: Callable[[], None] | None = attrs.field(default=None, repr=False)
    """Brings it up to date with what the host did, before a launch maps it."""

    @property
    def is_plain_host_memory(self) -> bool:
        """Then it is as any host array, and another allocation may have the same bytes."""
        return self.borrowed and not self.exposed and self.undefined is None

    @property
    def storage(self) -> NDArray[np.uint8]:
        """It does not keep the bytes alive."""
        return view_array(np.uint8, self.host, self.size)

    def define(self, start: int, size: int) -> None:
        """Counts these bytes as written. Large marks are made anew, since fresh zeros take no
        memory."""
        if (marks := self.undefined) is None:
            return
        if size < max(TILE_BYTES, self.size - size):
            marks[start : start + size] = 0
            return
        self.undefined = np.zeros(self.size, np.uint8)
        for rest in (slice(start), slice(start + size, None)):
            self.undefined[rest] = marks[rest]


class Memory(Protocol):
    """What a launch asks of the device."""

    def find(self, address: int) -> Allocation | None:
        """The allocation that an address is in, or is a stray from."""

    def own(self, allocation: Allocation) -> Allocation:
        """This device's allocation for an argument's. Raises `LaunchError` if it has none."""

    def variable(self, variable: Variable) -> Allocation: ...
