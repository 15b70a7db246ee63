"""The memory that one launch may touch, as the engine's regions.

What the launch names is mapped at the start. Any other allocation of the device is mapped when a
thread first reaches it, so that a launch costs nothing for those that it leaves alone.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.analysis.pointers import Root
from simwarp.diagnostics.errors import LaunchError
from simwarp.diagnostics.findings import Site
from simwarp.engine.allocation import Allocation, Memory, Residence
from simwarp.engine.encode import Encoded
from simwarp.engine.heap import HeapBlock
from simwarp.engine.provenance import provenance, space_bit
from simwarp.engine.state import EAGER_LOCAL_BYTES, REACHED_ENTRIES, Region, RegionTable, Warp
from simwarp.ir import Arg, Space
from simwarp.ir.addresses import (
    FIRST_PERSISTENT,
    GRANULE_BITS,
    MAX_ALLOCATION,
    PACKED_BITS,
    PARAM_ADDRESS,
    RANK_SHIFT,
    SLOT_BITS,
    WINDOWS,
    argument_address,
)
from simwarp.native.structs import address_of
from simwarp.native.units import entry_points

ALIGNED = 256
"""What the start of an allocation is a multiple of, in CUDA."""
_NAMELESS = "a device array"
_STRAY = 1 << 31
"""A number that is this near an allocation is taken for a pointer to it."""


@attrs.frozen(eq=False)
class Pointer:
    """An array argument. The launch maps the bytes that it spans, and gives it an address."""

    offset: int
    """Where in the parameter buffer the address of the element at index 0 goes."""
    name: str
    array: NDArray[Any]
    allocation: Allocation | None = None
    """For a device array, the memory that `array` is a view of."""
    copied: bool = False
    """On a GPU a host array would be copied, and so be aligned even if it is a slice."""


class NamedRegion(Region):
    """A `Region`, with what messages and traces say of it."""

    __hash__ = object.__hash__
    if TYPE_CHECKING:
        name: str
        item_size: int
        """0 if unknown."""
        array: NDArray[Any] | None
        """The argument that covers it, if one does."""
        allocation: Allocation | None
        """None for shared and local memory, of which each block has its own, and for a block of
        a heap."""
    else:
        name, item_size, array, allocation = "null", 0, None, None

    @property
    def space_name(self) -> str:
        return Space(self.space).name.lower()

    def part(self, whole: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Its share of its allocation's bytes, or of their marks."""
        assert self.allocation is not None
        offset = self.start - self.allocation.address
        return whole[offset : offset + self.size]

    def element(self, offset: int, item_size: int = 0) -> str:
        """Names a byte as the user would: `x[2, 3]`, `x[7]` or `byte 28 of x`."""
        array, item_size = self.array, item_size or self.item_size
        if array is not None and array.ndim > 1 and 0 <= offset < self.size:
            index, rest = [0] * array.ndim, offset - (address_of(array) - _bounds(array)[0])
            for axis in sorted(range(array.ndim), key=lambda axis: -array.strides[axis]):
                if array.strides[axis] > 0 and array.shape[axis] > 1:
                    index[axis], rest = divmod(rest, array.strides[axis])
            if 0 <= rest < array.itemsize and all(0 <= i < n for i, n in zip(index, array.shape)):
                return f"{self.name}{index}"
        if item_size and (array is None or array.flags.c_contiguous):
            return f"{self.name}[{offset // item_size}]"
        return f"byte {offset} of {self.name}"


class HostRead(NamedTuple):
    """By a host instruction, which the engine's watchers do not see."""

    warp: Warp
    lane: int
    region: NamedRegion
    offset: int
    size: int
    site: Callable[[], Site]


def local_backing() -> dict[str, int]:
    return entry_points("simwarp.engine.core.local_memory", "back_lanes", "back_piece")


def shared_stride(shared_bytes: int) -> int:
    """From a block's shared memory to the next rank's. It keeps banks and swizzles."""
    return shared_bytes + -shared_bytes % 1024


def _region(allocation: Allocation, offset: int, size: int, writable: bool) -> NamedRegion:
    if allocation.before_use:
        allocation.before_use()
    marks = allocation.undefined
    region = NamedRegion(
        allocation.address + offset, size, allocation.host + offset, allocation.space, 0, writable
    )
    region.name, region.allocation = allocation.name or _NAMELESS, allocation
    if marks is not None:
        region.fill(undefined=marks[offset:])
    return region


def _whole(allocation: Allocation) -> NamedRegion:
    if allocation.freed:
        return _region(allocation, 0, 0, False)
    writable = allocation.space is Space.GLOBAL and allocation.keeper.flags.writeable
    return _region(allocation, 0, allocation.size, writable)


def _bounds(array: NDArray[Any]) -> tuple[int, int, int]:
    """The host addresses of the lowest byte, of the end, and of the element at index 0."""
    origin = address_of(array)
    if array.flags.forc or not array.size:
        return origin, origin + array.nbytes, origin
    return *np.lib.array_utils.byte_bounds(array), origin


def start_of_owner(array: NDArray[Any]) -> int:
    """The host address that stands for the start of an allocation: that of the array of which this
    one is a view."""
    owner, base = array, array.base
    while base is not None:  # `as_strided` puts an object of its own between two arrays
        owner = base if isinstance(base, np.ndarray) else owner
        base = getattr(base, "base", None)
    return _bounds(owner)[0]


@attrs.define(eq=False)
class Overlap:
    """Arrays that share bytes, directly or through others, and so must keep their distances."""

    allocation: Allocation | None
    low: int
    end: int
    """Host addresses."""
    members: dict[int, tuple[int, int, int]]
    """By each array's place, its bounds."""


def overlaps(arrays: Sequence[tuple[NDArray[Any], Allocation | None]]) -> list[Overlap]:
    """In the order of their first members. Views of an exposed allocation count as all of it."""
    spans = []
    for place, (array, owner) in enumerate(arrays):
        bounds = low, end, _ = _bounds(array)
        if owner is not None and owner.is_plain_host_memory:
            owner = None
        elif owner is not None and owner.exposed:
            low, end = owner.host, owner.host + owner.size
        spans.append((id(owner), low, end, place, bounds, owner))
    found: list[Overlap] = []
    for _, low, end, place, bounds, owner in sorted(spans):
        last = found[-1] if found else None
        if last and last.allocation is owner and (low < last.end or low == last.low):
            last.end, last.members[place] = max(last.end, end), bounds
        else:
            found.append(Overlap(owner, low, end, {place: bounds}))
    return sorted(found, key=lambda overlap: min(overlap.members))


def map_arguments(
    pointers: Sequence[Pointer], memory: Memory
) -> tuple[list[tuple[NamedRegion, list[Pointer]]], list[int]]:
    """A region for each set of arrays that overlap, with those; and each pointer's address."""
    regions, addresses = [], [0] * len(pointers)
    for overlap in overlaps([(pointer.array, pointer.allocation) for pointer in pointers]):
        low, size, places = overlap.low, overlap.end - overlap.low, [*overlap.members]
        members = [*map(pointers.__getitem__, places)]
        widest, writable = places[0], False
        for place, member in zip(places, members):
            writable |= member.array.flags.writeable
            widest = place if member.array.itemsize > pointers[widest].array.itemsize else widest
        lead, (lead_low, lead_end, _) = pointers[widest], overlap.members[widest]
        if size > MAX_ALLOCATION:
            raise LaunchError(f"{lead.name} spans {size} bytes; the limit is {MAX_ALLOCATION}")
        if overlap.allocation is None:
            skew = 0 if lead.copied else lead_low - start_of_owner(lead.array)
            start = argument_address(min(places)) + (low - lead_low + skew) % ALIGNED
            wrapped = Allocation(start, low, size, members, Residence.HOST)
            region = _region(wrapped, 0, size, writable)
        else:
            offset = low - overlap.allocation.host
            owned = memory.own(overlap.allocation)
            region = _region(owned, offset, size, writable and owned.space is Space.GLOBAL)
        if lead_end - lead_low == size:
            region.name, region.item_size, region.array = lead.name, lead.array.itemsize, lead.array
        else:
            region.name = " or ".join(dict.fromkeys(member.name for member in members))
        for place, (_, _, origin) in overlap.members.items():
            addresses[place] = region.start + origin - low
        regions.append((region, members))
    return regions, addresses


def _reach(address_map: AddressMap, address: int) -> bool:
    """Called by native code, which no exception can pass through."""
    try:
        return address_map.enter(address)
    except BaseException as failure:
        address_map.failure = failure
        return False


_REACH = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.c_uint64)(_reach)
_REACH_ADDRESS = ctypes.cast(_REACH, ctypes.c_void_p).value


class AddressMap:
    """Making one writes the pointers' addresses into the parameters."""

    def __init__(
        self,
        encoded: Encoded,
        memory: Memory,
        pointers: Sequence[Pointer],
        parameters: bytearray,
        dynamic_shared_bytes: int,
        cluster_size: int = 1,
    ) -> None:
        self.memory, self.parameters = memory, parameters
        self.failure: BaseException | None = None
        self.regions: list[NamedRegion] = [NamedRegion(space=Space.GLOBAL)]
        """By `Region.index`: an empty one, then shared, local, parameter and other memory."""
        self.origins: dict[Root, NamedRegion] = {}
        self.checker: Callable[[HostRead], None] | None = None
        """Set if the launch is checked: then what it writes loses its marks."""
        self.cluster_size = cluster_size
        self._twins: dict[NamedRegion, list[NamedRegion]] = {}
        """For a shared variable's region, those of the same variable at the higher ranks."""
        self._wholes: dict[Allocation, NamedRegion] = {}
        self._reached: dict[Allocation, NamedRegion] = {}
        self._blocks: dict[tuple[int, HeapBlock], NamedRegion] = {}
        self._visitors: list[Callable[[NamedRegion], None]] = []
        self._lock = threading.Lock()

        self._map_packed(encoded, dynamic_shared_bytes)
        packed = np.frombuffer(parameters, np.uint8)
        own = PARAM_ADDRESS, address_of(packed), packed.size, packed, Residence.HOST, Space.PARAM
        self._add(_whole(Allocation(*own, "the parameters")))
        regions, addresses = map_arguments(pointers, memory)
        for pointer, address in zip(pointers, addresses):
            parameters[pointer.offset : pointer.offset + 8] = address.to_bytes(8, "little")
        for region, members in regions:
            self._add(region)
            if region.allocation and region.size == region.allocation.size:
                self._wholes[region.allocation] = region
            for member in members:
                self.origins[member.offset] = region
        for variable in encoded.persistent:
            region = self.origins[variable] = self._map_whole(memory.variable(variable))
            region.item_size = region.item_size or variable.item_size
        self._map_addresses(encoded)
        self._grant(encoded, pointers)

        self._named = sorted(self.regions, key=attrgetter("start"))
        self._listed = (ctypes.c_int64 * len(self._named))(*map(ctypes.addressof, self._named))
        self.table = RegionTable(
            named=ctypes.addressof(self._listed),
            masks=address_of(self.provenance.masks),
            count=len(self._named),
            reach=_REACH_ADDRESS,
            owner=id(self),
        )

    @cached_property
    def _named_allocations(self) -> set[Allocation | None]:
        return {region.allocation for region in self._named}

    def _add(self, region: NamedRegion) -> NamedRegion:
        region.index, region.written = len(self.regions), region.writable
        is_freed = region.allocation is not None and region.allocation.freed is not None
        region.origins = 0 if is_freed else space_bit(region.space)
        self.regions.append(region)
        return region

    def _map_packed(self, encoded: Encoded, dynamic_shared_bytes: int) -> None:
        by_start: dict[int, NamedRegion] = {}
        is_lazy = encoded.local_bytes > EAGER_LOCAL_BYTES
        for variable, address in encoded.placed.items():
            start, space = WINDOWS[variable.space] + address, variable.space
            if start not in by_start:
                size = dynamic_shared_bytes if variable.dynamic else variable.size
                stride = encoded.local_bytes if space is Space.LOCAL else 0
                packed = address & ((1 << PACKED_BITS) - 1)
                by_start[start] = self._add(NamedRegion(start, size, packed, space, stride, True))
                by_start[start].name, by_start[start].item_size = variable.name, variable.item_size
                if space is Space.LOCAL and is_lazy:
                    by_start[start].back = local_backing()["back_lanes"]
            self.origins[variable] = by_start[start]
        stride = shared_stride(encoded.static_shared_bytes + dynamic_shared_bytes)
        for rank in range(1, self.cluster_size):
            for first in (each for each in by_start.values() if each.space == Space.SHARED):
                place = first.start + (rank << RANK_SHIFT), first.size, first.host + rank * stride
                twin = self._add(NamedRegion(*place, Space.SHARED, 0, True, rank=rank))
                twin.name, twin.item_size = first.name, first.item_size
                self._twins.setdefault(first, []).append(twin)

    def _map_whole(self, allocation: Allocation) -> NamedRegion:
        """An argument may have mapped it already."""
        if allocation not in self._wholes:
            self._wholes[allocation] = self._add(_whole(allocation))
        return self._wholes[allocation]

    def _map_addresses(self, encoded: Encoded) -> None:
        """For parameters that were given as numbers, and are addresses."""
        for key, _ in encoded.launch_constants:
            if type(key) is not Arg or key.size != 8 or key.offset in self.origins:
                continue
            value = int.from_bytes(self.parameters[key.offset : key.offset + 8], "little")
            found = self.memory.find(value) if value >> PACKED_BITS else None
            if found and not found.heap and -_STRAY < value - found.address < found.size + _STRAY:
                self.origins[key.offset] = self._map_whole(found)

    def _grant(self, encoded: Encoded, pointers: Sequence[Pointer]) -> None:
        offsets = frozenset([root for root in self.origins if isinstance(root, int)])
        self.provenance = known = provenance(encoded, offsets)
        for pointer in pointers:
            if pointer.offset in known.certainly_written and not pointer.array.flags.writeable:
                raise LaunchError(
                    f"argument {pointer.name} is read-only, but the kernel writes to it"
                )
        for root, bit in known.bits.items():
            if self.origins[root].origins:
                self.origins[root].origins |= bit
        for first, twins in self._twins.items():
            for twin in twins:
                twin.origins = first.origins
        if known.possibly_written is not None:
            written = {self.origins.get(root) for root in known.possibly_written}
            for region in self.regions:
                region.written &= region in written

    def name(self, pointers: Mapping[int, tuple[str, int]]) -> None:
        """Gives memory that has no name that of a parameter which holds its address as a number.
        `pointers` has each one's name and element size, by offset."""
        for offset, (name, item_size) in pointers.items():
            region = self.origins.get(offset)
            if region and region.allocation and region.name == _NAMELESS:
                value = int.from_bytes(self.parameters[offset : offset + 8], "little")
                region.name = name if value == region.start else f"the allocation of {name}"
                region.allocation.item_size = item_size
                region.item_size = item_size if value == region.start else 0

    def roots_of(self, pc: int) -> list[NamedRegion]:
        """The regions that an instruction's pointers come from, if that is certain."""
        mask = int(self.provenance.masks[pc])
        if mask & space_bit(Space.GENERIC):
            return []
        firsts = [self.origins[root] for root, bit in self.provenance.bits.items() if bit & mask]
        return [region for first in firsts for region in (first, *self._twins.get(first, ()))]

    def first_of(self, region: NamedRegion) -> NamedRegion:
        """For a shared variable, its region in the cluster's first block."""
        if not region.rank:
            return region
        return next(first for first, twins in self._twins.items() if region in twins)

    def visit(self, visitor: Callable[[NamedRegion], None]) -> None:
        """Calls it for each region, now or before the first access to it."""
        self._visitors.append(visitor)
        for region in self.regions:
            visitor(region)

    def reach(self, address: int) -> NamedRegion | None:
        """The region for all of an allocation that the launch does not name."""
        allocation = self.memory.find(address)
        if allocation is None or allocation in self._named_allocations:
            return None
        if allocation not in self._reached:
            region = self._add(_whole(allocation))
            for visitor in self._visitors:
                visitor(region)
            self._reached[allocation] = region  # no worker may use one that a visitor has missed
        return self._reached[allocation]

    def near(self, address: int) -> NamedRegion | None:
        """As `reach`, but in a heap, the region for one block. A freed one has no `origins`."""
        whole = self.reach(address)
        heap = whole.allocation.heap if whole and whole.allocation else None
        if whole is None or heap is None:
            return whole
        if (block := heap.near(address - whole.start)) is None:
            return None
        if (whole.index, block) not in self._blocks:
            place = whole.start + block.distance, block.size, whole.host + block.offset
            region = self._add(NamedRegion(*place, Space.GLOBAL, 0, True))
            region.name, region.physical = "a block from malloc", whole.physical + block.offset
            region.undefined = whole.undefined and whole.undefined + block.offset
            region.origins *= heap.is_live(block)
            self._blocks[whole.index, block] = region
        return self._blocks[whole.index, block]

    def enter(self, address: int) -> bool:
        """Puts the region that holds an address, if one does, in `RegionTable.reached`."""
        with self._lock:
            region = self.near(address)
            if region is None or not 0 <= address - region.start < region.size:
                return False
            if not self.table.reached:
                self._recent = np.zeros(REACHED_ENTRIES, np.int64)
                self.table.fill(reached=self._recent)
            has_a_slot = region.allocation and address >= FIRST_PERSISTENT
            key = address >> (SLOT_BITS if has_a_slot else GRANULE_BITS)
            self._recent[key % REACHED_ENTRIES] = ctypes.addressof(region)
            return True

    def holding(self, address: int, size: int = 1) -> NamedRegion | None:
        for region in self._named:
            if 0 <= address - region.start <= region.size - size:
                return region
        other = self.near(address)
        return other if other and 0 <= address - other.start <= other.size - size else None
