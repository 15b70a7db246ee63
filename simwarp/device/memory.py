"""The one owner of a device's allocations, and of its modules' variables and heaps."""

from __future__ import annotations

import bisect
import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.errors import LaunchError, explaining_shortages
from simwarp.diagnostics.findings import Site
from simwarp.engine.allocation import Allocation, Residence, unwritten_bytes, unwritten_marks
from simwarp.ir import Space, Variable
from simwarp.ir.addresses import FIRST_PERSISTENT, MAX_ALLOCATION, SLOT_BITS, fresh_address
from simwarp.native.locks import ProcessLock
from simwarp.native.structs import address_of, aligned_bytes

_KEPT_FREED = 1 << 16
"""A pointer to an older one is taken for a stray."""


class _HostAddresses:
    """Allocations at addresses that the host chose, which have no slots to themselves."""

    def __init__(self) -> None:
        self._by_start = weakref.WeakValueDictionary[int, Allocation]()
        self._starts: list[int] = []
        """In order. It may hold some that are gone."""

    def enter(self, allocation: Allocation) -> None:
        """It replaces those that it overlaps, since the host has given their memory out again."""
        start, end = allocation.address, allocation.address + max(allocation.size, 1)
        if len(self._starts) > 2 * len(self._by_start) + 64:
            self._starts = sorted(self._by_start)
        if (below := self.find(start)) and start < below.address + below.size:
            start = below.address
        first, last = (bisect.bisect_left(self._starts, each) for each in (start, end))
        for replaced in self._starts[first:last]:
            self._by_start.pop(replaced, None)
        self._starts[first:last] = [allocation.address]
        self._by_start[allocation.address] = allocation

    def remove(self, allocation: Allocation) -> None:
        del self._by_start[allocation.address]

    def find(self, address: int) -> Allocation | None:
        """The one that the address is in, or at the end of."""
        place = bisect.bisect_right(self._starts, address)
        found = self._by_start.get(self._starts[place - 1]) if place else None
        return found if found and address <= found.address + found.size else None


class Memory:
    """An allocation lives while the program holds it, and a variable while its module does.

    A fork starts as its parent is: it copies each of the parent's allocations as it first needs it.
    """

    def __init__(self, parent: Memory | None = None) -> None:
        self._parent = parent
        self._lock = ProcessLock()
        self._slots = weakref.WeakValueDictionary[int, Allocation]()
        self._mapped = _HostAddresses()
        self._freed = deque[Allocation](maxlen=_KEPT_FREED)
        self._variables = weakref.WeakKeyDictionary[Variable, Allocation]()
        self._copies: list[Allocation] = []

    def wrap(self, storage: NDArray[np.uint8], residence: Residence) -> Allocation:
        """Gives an address to bytes that exist already."""
        place = address_of(storage), storage.size, storage
        return self._enter_anew(Allocation(0, *place, residence, borrowed=True))

    def map(self, storage: NDArray[np.uint8], residence: Residence, address: int) -> Allocation:
        """Makes bytes the memory at a host's address, so that both sides use one pointer."""
        place = address, address_of(storage), storage.size, storage
        with self._lock:
            return self._enter(Allocation(*place, residence, exposed=True))

    def move(self, allocation: Allocation, address: int) -> None:
        """Gives a new allocation the address of one that has been freed."""
        with self._lock:
            del self._slots[allocation.address >> SLOT_BITS]
            allocation.address = address
            self._enter(allocation)

    def unmap(self, allocation: Allocation) -> None:
        """Its bytes are the host's alone again."""
        with self._lock:
            self._mapped.remove(allocation)

    def free(self, allocation: Allocation, site: Callable[[], Site]) -> None:
        """Drops its bytes. A later use of its address is a finding, which names the site."""
        with self._lock:
            allocation.freed, allocation.host, allocation.keeper = site, 0, None
            allocation.undefined = allocation.before_use = None
            self._freed.append(allocation)

    def _enter_anew(self, allocation: Allocation) -> Allocation:
        with self._lock:
            allocation.address = fresh_address(allocation.space)
            while self._peek(allocation.address):
                allocation.address = fresh_address(allocation.space)
            return self._enter(allocation)

    @explaining_shortages()
    def allocate(
        self,
        size: int,
        residence: Residence = Residence.DEVICE,
        space: Space = Space.GLOBAL,
        make: Callable[[int], NDArray[np.uint8]] = aligned_bytes,
    ) -> Allocation:
        """By default zeros, for the caller to fill."""
        if size > MAX_ALLOCATION:
            raise LaunchError(f"{size} bytes are over the limit of {MAX_ALLOCATION} for an array")
        storage = make(size)
        return self._enter_anew(Allocation(0, address_of(storage), size, storage, residence, space))

    @explaining_shortages()
    def allocate_unwritten(
        self, size: int, item_size: int = 0, residence: Residence = Residence.DEVICE
    ) -> Allocation:
        """The host writes managed and pinned memory unseen, so only the device's own is marked."""
        allocation = self.allocate(
            size, residence, make=partial(unwritten_bytes, item_size=item_size)
        )
        if residence is Residence.DEVICE:
            allocation.undefined = unwritten_marks(size)
        return allocation

    def _enter(self, allocation: Allocation) -> Allocation:
        allocation.memory = self
        if allocation.address < FIRST_PERSISTENT:
            self._mapped.enter(allocation)
        else:
            self._slots[allocation.address >> SLOT_BITS] = allocation
        return allocation

    def _peek(self, address: int) -> Allocation | None:
        found = self.copy_at(address)
        return self._parent._peek(address) if found is None and self._parent is not None else found

    def adopt(self, original: Allocation) -> Allocation:
        """A copy at the same address, which lives as long as this memory."""
        storage, marks = aligned_bytes(original.size), original.undefined
        storage[:] = original.storage
        changes: dict[str, Any] = {"host": address_of(storage), "keeper": storage}
        changes["undefined"] = None if marks is None else marks.copy()
        changes["heap"] = original.heap and original.heap.copy()
        with self._lock:
            self._copies.append(self._enter(attrs.evolve(original, **changes)))
            return self._copies[-1]

    def copy_at(self, address: int) -> Allocation | None:
        if address < FIRST_PERSISTENT:
            return self._mapped.find(address)
        return self._slots.get(address >> SLOT_BITS)

    def find(self, address: int) -> Allocation | None:
        with self._lock:
            found = self._peek(address)
            if found is None or found.memory is self or found.freed:
                return found
            return self.adopt(found)

    def addressed_by(self, words: NDArray[np.uint64]) -> list[Allocation]:
        """The allocations that these may be pointers into. Addresses are so scattered that other
        data hardly ever looks like one."""
        with self._lock:
            live = dict(self._slots.items())  # by keys, one may be collected before it is looked up
        slots = words >> np.uint64(SLOT_BITS)
        slots = np.unique(slots[np.isin(slots, np.array(list(live), np.uint64))])
        return [live[slot] for slot in slots.tolist()]

    def _has(self, allocation: Allocation) -> bool:
        return allocation.memory is self or bool(self._parent and self._parent._has(allocation))

    def leave_to_parent(self) -> None:
        """Ends a fork. What is still held of it becomes the parent's, at new addresses."""
        assert self._parent is not None
        self._copies.clear()
        self._variables.clear()
        for allocation in list(self._slots.values()):
            self._parent._enter_anew(allocation)

    def own(self, allocation: Allocation) -> Allocation:
        if allocation.memory is self:
            return allocation
        inherited = self._parent is not None and self._parent._has(allocation)
        found = self.find(allocation.address) if inherited else None
        if found is None:
            raise LaunchError(
                "an array of another device was given: copy it with "
                "cuda.to_device(x.copy_to_host()) while this device is in use"
            )
        return found

    def forget_variables(self) -> None:
        """Each starts anew when it is next used."""
        self._variables.clear()

    def placed(self, variable: Variable) -> Allocation | None:
        """None until the variable is first used."""
        found = self._variables.get(variable)
        inherited = self._parent.placed(variable) if self._parent is not None else None
        return found or (inherited and self.own(inherited))

    @staticmethod
    def place(variable: Variable, allocation: Allocation) -> None:
        """Makes the allocation the variable's, on the device that has it."""
        assert isinstance(allocation.memory, Memory)
        allocation.memory._variables[variable] = allocation

    def variable(self, variable: Variable) -> Allocation:
        """The memory of a global or constant variable, which lasts from launch to launch."""
        with self._lock:
            if found := self.placed(variable):
                return found
            pending = [self._initialised(variable)]
            for each in pending:  # variables may point at each other
                for link in each.links:
                    if self.placed(link.target.variable) is None:
                        pending.append(self._initialised(link.target.variable))
                    address = self.variable(link.target.variable).address
                    link.write(self._variables[each].storage, address)
            return self._variables[variable]

    def _initialised(self, variable: Variable) -> Variable:
        allocation = self._variables[variable] = self.allocate(variable.size, space=variable.space)
        allocation.name, allocation.exposed = variable.name, True
        allocation.storage[: len(variable.initial)] = np.frombuffer(variable.initial, np.uint8)
        if variable.unset:
            allocation.undefined = unwritten_marks(variable.size)
        return variable
