"""Owns the memory that a program allocates, until it frees it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from simwarp.device.streams import Moment
from simwarp.diagnostics.findings import Kind
from simwarp.engine import patterned
from simwarp.engine.allocation import (
    Allocation,
    Residence,
    fill_unwritten,
    unwritten_marks,
    unwritten_pattern,
)
from simwarp.hosts.cuda.context import Call, Context, Part
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.standin.process import BadPointer
from simwarp.hosts.standin.table import NotServed
from simwarp.ir.addresses import MAX_ALLOCATION
from simwarp.native.structs import aligned_bytes, view_array

_FREED_BY = {
    Residence.DEVICE: "cudaFree",
    Residence.MANAGED: "cudaFree",
    Residence.PINNED: "cudaFreeHost",
}


def _unwrite(allocation: Allocation) -> None:
    """Left until the first use, since that is mostly a copy into all of it."""
    allocation.before_use = None
    if allocation.size < patterned.TILE_BYTES:
        fill_unwritten(allocation.storage)
    else:
        patterned.cover(allocation.storage, unwritten_pattern())
    allocation.undefined = unwritten_marks(allocation.size)


class Allocations(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self.flags: dict[Allocation, int] = {}
        """Of each that is live."""
        self.registered: set[Allocation] = set()
        self.pooled: dict[Allocation, Moment] = {}
        """Those allocated in a stream, and when. They are of no context, and outlast a reset."""
        self.device_bytes = 0
        self.on_free: list[Callable[[Allocation], None]] = []
        self._mirrored: dict[Allocation, bytes] = {}

    def reset(self) -> None:
        for allocation in [each for each in self.flags if each not in self.pooled]:
            self.free(allocation, action="resets the device, which frees it")

    def allocate(self, size: int, residence: Residence, flags: int = 0) -> Allocation:
        cuda, room = self.cuda, self.cuda.target.memory_bytes - self.device_bytes
        require(size <= room, f"{size} bytes are more than the {room} free", Error.OUT_OF_MEMORY)
        if size > MAX_ALLOCATION:
            raise NotServed(
                f"{size} bytes are over the limit of {MAX_ALLOCATION} for an allocation"
            )
        try:
            if residence is Residence.DEVICE:
                make = aligned_bytes if size < patterned.TILE_BYTES else patterned.coverable
                allocation = cuda.device.memory.allocate(size, make=make)
                allocation.exposed, allocation.before_use = True, partial(_unwrite, allocation)
                self.device_bytes += size
            else:
                allocation = self.shared(size, residence)
                allocation.before_use = partial(self._mark_untouched, allocation)
        except MemoryError:
            raise NotServed(f"the host has no room for an allocation of {size} bytes") from None
        self.flags[allocation] = flags
        return allocation

    def shared(self, size: int, residence: Residence) -> Allocation:
        address, storage = self.cuda.process.share(size)
        return self.cuda.device.memory.map(storage, residence, address)

    def _mark_untouched(self, allocation: Allocation) -> None:
        """The host's writes are not seen, but a page that it has never touched has had none. That
        holds only up to the first launch, which touches pages itself."""
        allocation.before_use = None
        ranges = self.cuda.process.untouched(allocation.address, allocation.size)
        if ranges and self.cuda.options.check:
            allocation.undefined = np.zeros(allocation.size, np.uint8)
            for start, end in ranges:
                allocation.undefined[start:end] = 0xFF
            self._mirrored[allocation] = b""

    def register(self, address: int, size: int, flags: int) -> None:
        """Pins the program's own memory. Kernels get a copy of it, unless it is this process's."""
        cuda = self.cuda
        known = (each for each in self.flags if address < each.address + each.size)
        require(
            not any(each.address < address + size for each in known),
            "the range is pinned already",
            Error.ALREADY_REGISTERED,
        )
        for byte in (address, address + size - 1):
            cuda.process.read(byte, 1)
        is_here = cuda.process.is_this_one
        storage = view_array(np.uint8, address, size) if is_here else aligned_bytes(size)
        allocation = cuda.device.memory.map(storage, Residence.PINNED, address)
        if not is_here:
            allocation.before_use = partial(self._mirror, allocation)
        self.flags[allocation] = flags
        self.registered.add(allocation)

    def _mirror(self, allocation: Allocation) -> None:
        if allocation not in self._mirrored:
            try:
                self.cuda.process.read_into(allocation.address, allocation.storage)
            except BadPointer:
                raise NotServed("memory was unmapped while it was registered") from None
            self._mirrored[allocation] = allocation.storage.tobytes()

    def after_launch(self) -> None:
        """Writes back just the bytes that changed, since the host's threads may write others."""
        while self._mirrored:
            allocation, before = self._mirrored.popitem()
            allocation.undefined = None
            if before:
                changed = allocation.storage != np.frombuffer(before, np.uint8)
                edges = np.flatnonzero(np.diff(changed, prepend=False, append=False)).tolist()
                for start, end in zip(edges[::2], edges[1::2]):
                    self.cuda.process.write(
                        allocation.address + start, allocation.storage[start:end]
                    )

    def to_free(self, address: int, *residences: Residence) -> Allocation:
        """What a call that frees is given. Anything else is a finding."""
        cuda, name = self.cuda, self.cuda.call.name
        found = cuda.device.memory.find(address)
        if found and found.freed and found.address == address:
            message = f"{name} is given memory that has been freed already"
            cuda.refuse(Kind.USE_AFTER_FREE, message, "free it once", found.freed())
        if found is None or found not in self.flags or found in self.registered:
            problem = f"{address:#x}, which CUDA did not allocate"
            cure = "free memory with the function that matches its allocation"
        elif found.address != address:
            problem = f"byte {address - found.address} of an allocation, and not its start"
            cure = "keep the pointer that the allocation gave"
        elif found.residence not in residences:
            problem = f"{found.residence.name.lower()} memory"
            cure = f"free it with {_FREED_BY[found.residence]}"
        else:
            return found
        cuda.refuse(Kind.OUT_OF_BOUNDS, f"{name} is given {problem}", cure)

    def free(
        self,
        allocation: Allocation,
        after: Moment | None = None,
        call: Call | None = None,
        action: str = "frees it",
    ) -> None:
        """Once the host has waited for all work; or in a stream, `after` what that has."""
        cuda, call = self.cuda, call or self.cuda.call
        del self.flags[allocation]
        self.pooled.pop(allocation, None)
        for listener in self.on_free:
            listener(allocation)
        after = after or cuda.device.timeline.waited
        cuda.report(cuda.device.hazards.free(after, allocation, call.later()))
        if allocation in self.registered:
            self.registered.remove(allocation)
            cuda.device.memory.unmap(allocation)
            return
        if allocation.residence is Residence.DEVICE:
            self.device_bytes -= allocation.size
        else:
            cuda.process.unshare(allocation.address, allocation.size)
        cuda.device.memory.free(allocation, call.later(action))
