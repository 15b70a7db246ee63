"""Memory that is allocated and freed in a stream's order. A pool keeps none of it for later."""

from __future__ import annotations

import attrs

from simwarp.device.streams import Stream
from simwarp.engine.allocation import Allocation, Residence
from simwarp.hosts.cuda.allocations import Allocations
from simwarp.hosts.cuda.context import Call, Context, Part
from simwarp.hosts.cuda.devices import check_device
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.cuda.handles import Handles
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
        self._owners: dict[Allocation, Pool] = {}
        cuda.part(Allocations).on_free.append(self._give_back)

    def allocate(self, size: int, handle: int) -> Allocation:
        pool = self.cuda.part(Handles).get(handle, Pool)
        allocation = self.cuda.part(Allocations).allocate(size, Residence.DEVICE)
        self._owners[allocation], pool.used = pool, pool.used + size
        pool.highest = max(pool.highest, pool.used)
        return allocation

    def _give_back(self, allocation: Allocation) -> None:
        if pool := self._owners.pop(allocation, None):
            pool.used -= allocation.size


@attrs.frozen
class Free:
    call: Call
    address: int

    def run(self, cuda: Context, stream: Stream) -> None:
        allocations = cuda.part(Allocations)
        allocation = allocations.to_free(self.address, Residence.DEVICE)
        allocations.free(allocation, cuda.device.timeline.mark(stream), self.call)


@api("cudaMallocFromPoolAsync", "cuMemAllocFromPoolAsync")
def allocate_from(cuda: Context, result: Pointer, size: int, pool: int, stream: int) -> None:
    cuda.part(Queues).named(stream)
    result.set(0)
    if size:
        result.set(cuda.part(Pools).allocate(size, pool).address)


@api("cudaMallocAsync", "cuMemAllocAsync")
def allocate(cuda: Context, result: Pointer, size: int, stream: int) -> None:
    allocate_from(cuda, result, size, cuda.part(Pools).current, stream)


@api("cudaFreeAsync", "cuMemFreeAsync")
def free(cuda: Context, address: int, stream: int) -> None:
    if address:
        cuda.part(Queues).submit(stream, Free(cuda.call, address))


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
