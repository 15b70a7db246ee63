"""Allocations and copies that have other names or flags in HIP."""

from __future__ import annotations

from typing import NamedTuple

from simwarp.engine.allocation import Residence
from simwarp.hosts.cuda import advice, copies, memory, streams, transfers
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.copies import MaybeStream
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.cuda.locations import Location
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

_NUMA_USER, _COHERENT, _NON_COHERENT = 1 << 29, 1 << 30, 1 << 31
_LAST_DEVICE_FLAG = 3
_CPU, _OF_GRAIN = -1, (100, 101)
_DIRECTIONS = {
    "hipMemcpyHtoD": transfers.HOST_TO_DEVICE,
    "hipMemcpyDtoH": transfers.DEVICE_TO_HOST,
    "hipMemcpyDtoD": transfers.DEVICE_TO_DEVICE,
}


@api("hipHostMalloc", "hipHostAlloc")
def allocate_pinned(cuda: Context, result: Pointer, size: int, flags: int) -> None:
    """Coherence changes nothing, since the host never runs beside a kernel."""
    require(not (flags & _COHERENT and flags & _NON_COHERENT), "the flags contradict each other")
    memory.allocate_pinned(cuda, result, size, flags & ~(_NUMA_USER | _COHERENT | _NON_COHERENT))


@api("hipExtMallocWithFlags")
def allocate_with_flags(cuda: Context, result: Pointer, size: int, flags: int) -> None:
    require(flags <= _LAST_DEVICE_FLAG, "the flags are not valid")
    memory.allocate(cuda, result, size)


api("hipHostFree")(memory.free_pinned)


@api("hipPointerGetAttributes")
def pointer_attributes(cuda: Context, result: Pointer, address: int) -> None:
    memory.pointer_attributes(cuda, result, address)
    found, described = memory.live_allocation(cuda, address), result.get()
    described.isManaged = found is not None and found.residence is Residence.MANAGED
    result.set(described)


class _Place(NamedTuple):
    type: Location
    id: int

    @staticmethod
    def of(device: int) -> _Place:
        return _Place(Location.HOST, 0) if device == _CPU else _Place(Location.DEVICE, device)


@api("hipMemPrefetchAsync")
def prefetch(cuda: Context, address: int, size: int, device: int, stream: int) -> None:
    advice.prefetch(cuda, address, size, _Place.of(device), 0, stream)


@api("hipMemAdvise")
def advise(cuda: Context, address: int, size: int, what: int, device: int) -> None:
    if what in _OF_GRAIN:
        cuda.part(advice.Pages).facts(address, size)
    else:
        advice.advise(cuda, address, size, what, _Place.of(device))


@api(*(name + ending for name in _DIRECTIONS for ending in ("", "Async")))
def copy(
    cuda: Context, destination: int, source: int, size: int, stream: MaybeStream = None
) -> None:
    direction = _DIRECTIONS[cuda.call.name.removesuffix("Async")]
    copies.copy(cuda, destination, source, size, direction, stream)


@api("hipMemcpyWithStream")
def copy_and_wait(
    cuda: Context, destination: int, source: int, size: int, kind: int, stream: int
) -> None:
    copies.copy(cuda, destination, source, size, kind, stream)
    streams.synchronize(cuda, stream)
