"""Advice and prefetches for managed memory. They change no result, and are kept for queries."""

from __future__ import annotations

import enum
import mmap
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.device.streams import LEGACY
from simwarp.engine.allocation import Allocation, Residence
from simwarp.hosts.cuda.allocations import Allocations
from simwarp.hosts.cuda.context import Context, Part
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.cuda.locations import Location, location_of
from simwarp.hosts.cuda.memory import live_allocation
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

_CPU, _NO_DEVICE = -1, -2
_DEVICE_NUMBERS = {Location.DEVICE: 0, Location.HOST: _CPU, Location.HOST_NODE: _CPU}


class _Fact(enum.IntEnum):
    """What is kept for each page."""

    READ_MOSTLY = 0
    PREFERRED = 1
    PREFETCHED = 2
    USED_BY_DEVICE = 3
    USED_BY_HOST = 4


class _Advice(enum.IntEnum):
    """`cudaMemoryAdvise`. The number after each undoes it."""

    READ_MOSTLY = 1
    PREFERRED_LOCATION = 3
    ACCESSED_BY = 5


class Pages(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self._facts: dict[Allocation, NDArray[np.int8]] = {}
        cuda.part(Allocations).on_free.append(self._forget)

    def _forget(self, allocation: Allocation) -> None:
        self._facts.pop(allocation, None)

    def facts(self, address: int, size: int) -> NDArray[np.int8]:
        """A row for each `_Fact`, and a column for each page that the range touches."""
        found = live_allocation(self.cuda, address)
        require(found and found.residence is Residence.MANAGED, "the memory is not managed")
        assert found is not None
        require(0 < size <= found.address + found.size - address, "the range leaves its allocation")
        if found not in self._facts:
            self._facts[found] = np.zeros((len(_Fact), found.size // mmap.PAGESIZE + 2), np.int8)
        base, first, last = (
            n // mmap.PAGESIZE for n in (found.address, address, address + size - 1)
        )
        return self._facts[found][:, first - base : last - base + 1]


@api("cudaMemAdvise", "cuMemAdvise")
def advise(cuda: Context, address: int, size: int, advice: int, location: Any) -> None:
    facts, is_set = cuda.part(Pages).facts(address, size), advice % 2
    subject = advice if is_set else advice - 1
    if subject == _Advice.READ_MOSTLY:
        facts[_Fact.READ_MOSTLY] = is_set
    elif subject == _Advice.PREFERRED_LOCATION:
        facts[_Fact.PREFERRED] = location_of(location) if is_set else Location.NONE
    else:
        require(subject == _Advice.ACCESSED_BY, f"there is no advice {advice}")
        user = location_of(location)
        require(user is not Location.HOST_NODE, "only a device or the host can be named")
        facts[_Fact.USED_BY_DEVICE if user is Location.DEVICE else _Fact.USED_BY_HOST] = is_set


@api("cudaMemPrefetchAsync", "cuMemPrefetchAsync")
def prefetch(
    cuda: Context, address: int, size: int, location: Any, flags: int, stream: int
) -> None:
    cuda.part(Queues).named(stream)
    require(not flags, "the flags must be 0")
    cuda.part(Pages).facts(address, size)[_Fact.PREFETCHED] = location_of(location)


@api("cudaMemPrefetchBatchAsync", "cuMemPrefetchBatchAsync")
def prefetch_batch(
    cuda: Context,
    addresses: Pointer,
    sizes: Pointer,
    count: int,
    locations: Pointer,
    firsts: Pointer,
    location_count: int,
    flags: int,
    stream: int,
) -> None:
    """Each location holds from its first range up to the next location's."""
    is_legacy = stream == LEGACY or not (stream or cuda.call.per_thread)
    require(not is_legacy, "a batch cannot be in the legacy default stream")
    require(0 < location_count <= count, "there must be a location, and no more than ranges")
    spans = list(pairwise([*firsts.several(location_count), count]))
    is_rising = spans[0][0] == 0 and all(start < end for start, end in spans)
    require(is_rising, "the locations' indices must rise from 0, and stay below the count")
    ranges = list(zip(addresses.several(count), sizes.several(count)))
    for location, (start, end) in zip(locations.several(location_count), spans):
        for address, size in ranges[start:end]:
            prefetch(cuda, address, size, location, flags, stream)


@api("cudaStreamAttachMemAsync", "cuStreamAttachMemAsync")
def attach(cuda: Context, stream: int, address: int, size: int) -> None:
    """The host may use managed memory while kernels run, whatever it is attached to."""
    cuda.part(Queues).named(stream)
    cuda.part(Pages).facts(address, size or 1)


@api("cudaMemRangeGetAttribute", "cuMemRangeGetAttribute")
def attribute(cuda: Context, result: int, room: int, number: int, address: int, size: int) -> None:
    """A fact holds for a range only if it does for every page."""
    facts = cuda.part(Pages).facts(address, size)
    read_mostly, preferred, prefetched, by_device, by_host = (
        int(row[0]) * bool((row == row[0]).all()) for row in facts
    )
    users = [0] * by_device + [_CPU] * by_host
    answers: list[int | list[int]] = [  # in the order of `cudaMemRangeAttribute`
        read_mostly,
        _device_number(preferred),
        users,
        _device_number(prefetched),
        preferred,
        _location_id(preferred),
        prefetched,
        _location_id(prefetched),
    ]
    require(1 <= number <= len(answers), f"there is no attribute {number}")
    values = Pointer.of(cuda.process, result, "int")
    if isinstance(answer := answers[number - 1], list):
        require(room and room % 4 == 0, "the size of the result must be a multiple of 4")
        values.set_several((answer + [_NO_DEVICE] * (room // 4))[: room // 4])
    else:
        require(room == 4, "the size of the result must be 4")
        values.set(answer)


def _device_number(location: int) -> int:
    return _DEVICE_NUMBERS.get(Location(location), _NO_DEVICE)


def _location_id(location: int) -> int:
    return 0 if location == Location.HOST_NODE else _device_number(location)


@api("cudaMemRangeGetAttributes", "cuMemRangeGetAttributes")
def attributes(
    cuda: Context,
    results: Pointer,
    rooms: Pointer,
    numbers: Pointer,
    count: int,
    address: int,
    size: int,
) -> None:
    for each in zip(results.several(count), rooms.several(count), numbers.several(count)):
        attribute(cuda, *each, address, size)
