"""Allocating and freeing, and what programs ask about their pointers."""

from __future__ import annotations

import math
from typing import Any

from simwarp.engine.allocation import Allocation, Residence
from simwarp.engine.occupancy import rounded_up
from simwarp.hosts.cuda.allocations import Allocations
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.standin.declarations import as_pointer
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api
from simwarp.ir.addresses import MAX_ALLOCATION

PITCH = 512
MEMORY_TYPES = {Residence.PINNED: 1, Residence.DEVICE: 2, Residence.MANAGED: 3}
"""The runtime's `cudaMemoryType`."""
_ATTACH_GLOBAL, _ATTACH_HOST = 1, 2
_MAPPED, _HOST_ALLOC_FLAGS, _REGISTER_FLAGS = 2, 7, 15
_NO_DEVICE = -2


def live_allocation(cuda: Context, address: int) -> Allocation | None:
    """The one that holds a byte."""
    found = cuda.device.memory.find(address)
    return (
        found if found and not found.freed and 0 <= address - found.address < found.size else None
    )


def _allocate(cuda: Context, result: Pointer, size: int, where: Residence, flags: int = 0) -> None:
    result.set(0)
    cuda.part(Queues).forbid_in_capture()
    if size:
        result.set(cuda.part(Allocations).allocate(size, where, flags).address)


@api("cudaMalloc")
def allocate(cuda: Context, result: Pointer, size: int) -> None:
    _allocate(cuda, result, size, Residence.DEVICE)


@api("cudaMallocManaged")
def allocate_managed(cuda: Context, result: Pointer, size: int, flags: int) -> None:
    require(flags in (_ATTACH_GLOBAL, _ATTACH_HOST), "the flags are not valid")
    _allocate(cuda, result, size, Residence.MANAGED)


@api("cudaHostAlloc", "cuMemHostAlloc")
def allocate_pinned(cuda: Context, result: Pointer, size: int, flags: int = 0) -> None:
    require(not flags & ~_HOST_ALLOC_FLAGS, "the flags are not valid")
    _allocate(cuda, result, size, Residence.PINNED, flags | _MAPPED)


@api("cudaMallocHost", "cuMemAllocHost")
def allocate_pinned_plainly(cuda: Context, result: Pointer, size: int) -> None:
    allocate_pinned(cuda, result, size)


@api("cudaMallocPitch")
def allocate_rows(cuda: Context, result: Pointer, pitch: Pointer, width: int, rows: int) -> None:
    pitch.set(rounded_up(width, PITCH) % 2**64)
    allocate(cuda, result, rounded_up(width, PITCH) * rows)


@api("cudaMalloc3D")
def allocate_volume(cuda: Context, result: Pointer, extent: Any) -> None:
    pitch = rounded_up(extent.width, PITCH)
    allocate(cuda, result.to("void*"), math.prod((pitch, extent.height, extent.depth)))
    result.set([as_pointer(result.to("void*").get()), pitch, extent.width, extent.height])


def _free(cuda: Context, address: int, *residences: Residence) -> None:
    """It waits for the device, so that no work can still be using the memory, unless that is a
    pool's."""
    if address:
        cuda.part(Queues).forbid_in_capture()
        allocations = cuda.part(Allocations)
        allocation = allocations.to_free(address, *residences)
        if allocation not in allocations.pooled:
            cuda.part(Queues).synchronize()
        allocations.free(allocation, allocations.pooled.get(allocation))


@api("cudaFree", "cuMemFree")
def free(cuda: Context, address: int) -> None:
    _free(cuda, address, Residence.DEVICE, Residence.MANAGED)


@api("cudaFreeHost", "cuMemFreeHost")
def free_pinned(cuda: Context, address: int) -> None:
    _free(cuda, address, Residence.PINNED)


@api("cudaHostRegister", "cuMemHostRegister")
def register(cuda: Context, address: int, size: int, flags: int) -> None:
    require(address and size and not flags & ~_REGISTER_FLAGS)
    cuda.part(Allocations).register(address, size, flags)


@api("cudaHostUnregister", "cuMemHostUnregister")
def unregister(cuda: Context, address: int) -> None:
    found, allocations = live_allocation(cuda, address), cuda.part(Allocations)
    require(found in allocations.registered, "the memory is not registered", Error.NOT_REGISTERED)
    assert found is not None
    require(found.address == address, "the address is not the one that was registered")
    cuda.part(Queues).synchronize()
    allocations.free(found)


def _pinned(cuda: Context, address: int) -> Allocation:
    found = live_allocation(cuda, address)
    require(found and found.residence is not Residence.DEVICE, "the memory is not pinned")
    assert found is not None
    return found


@api("cudaHostGetDevicePointer", "cuMemHostGetDevicePointer")
def device_pointer(cuda: Context, result: Pointer, address: int, flags: int) -> None:
    require(not flags, "the flags must be 0")
    _pinned(cuda, address)
    result.set(address)


@api("cudaHostGetFlags", "cuMemHostGetFlags")
def pinned_flags(cuda: Context, result: Pointer, address: int) -> None:
    result.set(cuda.part(Allocations).flags.get(_pinned(cuda, address), 0))


@api("cudaPointerGetAttributes")
def pointer_attributes(cuda: Context, result: Pointer, address: int) -> None:
    found, described = live_allocation(cuda, address), result.new()
    described.device = 0 if found else _NO_DEVICE
    if found:
        described.type = MEMORY_TYPES.get(found.residence, 0)
        described.devicePointer = as_pointer(address)
    if not found or found.residence is not Residence.DEVICE:
        described.hostPointer = as_pointer(address)
    result.set(described)


@api("cudaMemGetInfo", "cuMemGetInfo")
def room(cuda: Context, free: Pointer, total: Pointer) -> None:
    """A program may allocate all that is free at once, so that is no more than simwarp's limit."""
    size = cuda.target.memory_bytes
    free.set_if_given(min(size - cuda.part(Allocations).device_bytes, MAX_ALLOCATION))
    total.set_if_given(size)
