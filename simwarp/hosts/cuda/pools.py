"""Memory that is allocated and freed in a stream's order. A pool keeps none of it for later."""

from __future__ import annotations

import attrs

from simwarp.device.hazards import ALLOCATES, Extent
from simwarp.device.streams import Stream
from simwarp.engine.allocation import Allocation, Residence
from simwarp.hosts.cuda.allocations import Allocations
from simwarp.hosts.cuda.capture import Captures
from simwarp.hosts.cuda.context import Call, Context, Part
from simwarp.hosts.cuda.devices import check_device
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.cuda.graph import Graph
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.locations import Location, location_of
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.standin.declarations import constant
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import NotServed, api

_SWITCHES, _THRESHOLD = (1, 2, 3), 4
_CURRENT, _HIGHEST = (5, 7), (6, 8)
"""The attributes for the bytes reserved and for those used."""


@attrs.define(eq=False)
class Pool:
    settings: dict[int, int] = attrs.Factory(lambda: dict.fromkeys(_SWITCHES, 1) | {_THRESHOLD: 0})
    used: int = 0
    highest: int = 0


class Pools(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self.default = self.current = cuda.part(Handles).add(Pool())
        self.of_graphs = Pool()
        self.reserved: dict[int, Allocate] = {}
        """What graphs allocate, by its address."""
        self._owners: dict[Allocation, Pool] = {}
        cuda.part(Allocations).on_free.append(self._give_back)

    def allocate(self, call: Call, stream: Stream, size: int, pool: Pool, address: int = 0) -> int:
        """It counts as a write, so that a use which does not follow it is a race."""
        device, allocations = self.cuda.device, self.cuda.part(Allocations)
        allocation = allocations.allocate(size, Residence.DEVICE)
        if address:
            device.memory.move(allocation, address)
        self._owners[allocation], pool.used = pool, pool.used + size
        pool.highest = max(pool.highest, pool.used)
        with device.running:
            work, whole = device.timeline.issue(stream), Extent(allocation, 0, size)
            device.hazards.copy(work, [], [whole], call.later(), verb=ALLOCATES)
        allocations.pooled[allocation] = work.end
        return allocation.address

    def reserve(self, size: int) -> Allocate:
        """An address for each launch of a graph. Until the first, its memory counts as freed."""
        memory, call = self.cuda.device.memory, self.cuda.call
        place = memory.allocate(0)
        memory.free(place, call.later("allocates it, but only when its graph is launched"))
        return self.reserved.setdefault(place.address, Allocate(call, place.address, size))

    def handle_for(self, allocation: Allocation) -> int:
        pool = self._owners.get(allocation, self.of_graphs)
        return 0 if pool is self.of_graphs else id(pool)

    def _give_back(self, allocation: Allocation) -> None:
        if pool := self._owners.pop(allocation, None):
            pool.used -= allocation.size


@attrs.define(eq=False)
class Allocate:
    """In a graph."""

    call: Call
    address: int
    size: int
    freed_by: set[Graph] = attrs.Factory(set)

    def run(self, cuda: Context, stream: Stream) -> None:
        pools = cuda.part(Pools)
        pools.allocate(self.call, stream, self.size, pools.of_graphs, self.address)


@attrs.frozen
class Free:
    call: Call
    address: int

    def run(self, cuda: Context, stream: Stream) -> None:
        allocations = cuda.part(Allocations)
        allocation = allocations.to_free(self.address, Residence.DEVICE)
        allocations.free(allocation, cuda.device.timeline.mark(stream), self.call)


def free_in(cuda: Context, graph: Graph, address: int) -> Free:
    """For a new node of the graph."""
    found = cuda.part(Pools).reserved.get(address)
    require(found, "a graph can free only what a graph allocates")
    assert found is not None
    require(graph not in found.freed_by, "the graph frees it already")
    found.freed_by.add(graph)
    return Free(cuda.call, address)


@api("cudaMallocFromPoolAsync", "cuMemAllocFromPoolAsync")
def allocate_from(cuda: Context, result: Pointer, size: int, pool: int, handle: int) -> None:
    stream, pools = cuda.part(Queues).named(handle).stream, cuda.part(Pools)
    source = cuda.part(Handles).get(pool, Pool)
    result.set(0)
    cuda.part(Captures).check_implicit(stream)
    if size and stream in cuda.part(Captures).of:
        cuda.part(Queues).submit(handle, later := pools.reserve(size))
        result.set(later.address)
    elif size:
        result.set(pools.allocate(cuda.call, stream, size, source))


@api("cudaMallocAsync", "cuMemAllocAsync")
def allocate(cuda: Context, result: Pointer, size: int, stream: int) -> None:
    allocate_from(cuda, result, size, cuda.part(Pools).current, stream)


@api("cudaFreeAsync", "cuMemFreeAsync")
def free(cuda: Context, address: int, stream: int) -> None:
    if address:
        capture = cuda.part(Captures).of.get(cuda.part(Queues).named(stream).stream)
        work = free_in(cuda, capture.graph, address) if capture else Free(cuda.call, address)
        cuda.part(Queues).submit(stream, work)


@api("cudaDeviceGetDefaultMemPool", "cuDeviceGetDefaultMemPool")
def default(cuda: Context, result: Pointer, device: int) -> None:
    check_device(device)
    result.set(cuda.part(Pools).default)


@api("cudaDeviceGetMemPool", "cuDeviceGetMemPool")
def current(cuda: Context, result: Pointer, device: int) -> None:
    check_device(device)
    result.set(cuda.part(Pools).current)


@api("cudaDeviceSetMemPool", "cuDeviceSetMemPool")
def set_current(cuda: Context, device: int, pool: int) -> None:
    check_device(device)
    cuda.part(Handles).get(pool, Pool)
    cuda.part(Pools).current = pool


def _check_kind(location: Pointer, kind: int) -> None:
    """Of pool: the device's own memory is the only one."""
    is_managed = kind == constant("cudaMemAllocationTypeManaged")
    require(is_managed or kind == constant("cudaMemAllocationTypePinned"), "the type is not valid")
    if is_managed or location_of(location.get()) is not Location.DEVICE:
        raise NotServed("a pool of managed memory, or of the host's, is not implemented")


@api("cudaMemGetDefaultMemPool", "cuMemGetDefaultMemPool")
def default_at(cuda: Context, result: Pointer, location: Pointer, kind: int) -> None:
    _check_kind(location, kind)
    default(cuda, result, 0)


@api("cudaMemGetMemPool", "cuMemGetMemPool")
def current_at(cuda: Context, result: Pointer, location: Pointer, kind: int) -> None:
    _check_kind(location, kind)
    current(cuda, result, 0)


@api("cudaMemSetMemPool", "cuMemSetMemPool")
def set_current_at(cuda: Context, location: Pointer, kind: int, pool: int) -> None:
    _check_kind(location, kind)
    set_current(cuda, 0, pool)


@api("cudaMemPoolGetAccess", "cuMemPoolGetAccess")
def access(cuda: Context, result: Pointer, pool: int, location: Pointer) -> None:
    cuda.part(Handles).get(pool, Pool)
    rights = "ReadWrite" if location_of(location.get()) is Location.DEVICE else "None"
    result.set(constant(f"cudaMemAccessFlagsProt{rights}"))


@api("cudaMemPoolCreate", "cuMemPoolCreate")
def create(cuda: Context, result: Pointer, properties: Pointer) -> None:
    given = properties.get()
    if given.handleTypes or given.location.type != constant("cudaMemLocationTypeDevice"):
        raise NotServed("a pool that is exported, or is not on the device, is not implemented")
    check_device(given.location.id)
    result.set(cuda.part(Handles).add(Pool()))


@api("cudaMemPoolDestroy", "cuMemPoolDestroy")
def destroy(cuda: Context, pool: int) -> None:
    pools = cuda.part(Pools)
    require(pool != pools.default, "the default pool cannot be destroyed")
    cuda.part(Handles).remove(pool, Pool)
    pools.current = pools.default if pools.current == pool else pools.current


@api("cudaMemPoolTrimTo", "cuMemPoolTrimTo", "cudaMemPoolSetAccess", "cuMemPoolSetAccess")
def without_effect(cuda: Context, pool: int) -> None:
    """It has nothing to give back, and there is no other device."""
    cuda.part(Handles).get(pool, Pool)


def _value(cuda: Context, attribute: int, address: int) -> Pointer:
    return Pointer.of(cuda.process, address, "int" if attribute in _SWITCHES else "uint64_t")


@api("cudaMemPoolGetAttribute", "cuMemPoolGetAttribute")
def attribute(cuda: Context, handle: int, attribute: int, address: int) -> None:
    pool = cuda.part(Handles).get(handle, Pool)
    values = (
        pool.settings | dict.fromkeys(_CURRENT, pool.used) | dict.fromkeys(_HIGHEST, pool.highest)
    )
    require(attribute in values, f"there is no attribute {attribute}")
    _value(cuda, attribute, address).set(values[attribute])


@api("cudaMemPoolSetAttribute", "cuMemPoolSetAttribute")
def set_attribute(cuda: Context, handle: int, attribute: int, address: int) -> None:
    pool, value = cuda.part(Handles).get(handle, Pool), _value(cuda, attribute, address).get()
    if attribute in pool.settings:
        pool.settings[attribute] = value
    else:
        require(attribute in _HIGHEST and not value, "only a high-water mark can be set, to 0")
        pool.highest = pool.used


@api("cudaDeviceGetGraphMemAttribute", "cuDeviceGetGraphMemAttribute")
def graph_attribute(cuda: Context, device: int, attribute: int, address: int) -> None:
    check_device(device)
    pool = cuda.part(Pools).of_graphs
    values = pool.used, pool.highest, pool.used, pool.highest
    require(0 <= attribute < len(values), f"there is no attribute {attribute}")
    Pointer.of(cuda.process, address, "uint64_t").set(values[attribute])


@api("cudaDeviceSetGraphMemAttribute", "cuDeviceSetGraphMemAttribute")
def set_graph_attribute(cuda: Context, device: int, attribute: int, address: int) -> None:
    check_device(device)
    pool, value = cuda.part(Pools).of_graphs, Pointer.of(cuda.process, address, "uint64_t").get()
    require(attribute in (1, 3) and not value, "only a high-water mark can be set, to 0")
    pool.highest = pool.used


@api("cudaDeviceGraphMemTrim", "cuDeviceGraphMemTrim")
def trim_graph_memory(cuda: Context, device: int) -> None:
    check_device(device)
