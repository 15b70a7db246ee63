"""The driver's allocations, its copies and fills in one dimension, and its view of pointers."""

from __future__ import annotations

import re

from simwarp.engine.allocation import Allocation, Residence
from simwarp.hosts.cuda import copies, memory, transfers
from simwarp.hosts.cuda.boxes import Box
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.copies import MaybeStream
from simwarp.hosts.cuda.current import Current
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.memory import live_allocation
from simwarp.hosts.cuda.pools import Pools
from simwarp.hosts.standin.declarations import constant, enumerator
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, NotServed, api

_DIRECTIONS = {
    "cuMemcpy": transfers.DEFAULT,
    "cuMemcpyHtoD": transfers.HOST_TO_DEVICE,
    "cuMemcpyDtoH": transfers.DEVICE_TO_HOST,
    "cuMemcpyDtoD": transfers.DEVICE_TO_DEVICE,
}
_BITS = 8, 16, 32
_NO_DEVICE, _READ_AND_WRITE = -2, 3


def _with_async(*names: str) -> list[str]:
    return [name + ending for name in names for ending in ("", "Async")]


@api("cuMemAlloc")
def allocate(cuda: Context, result: Pointer, size: int) -> None:
    require(size, "the size is 0")
    memory.allocate(cuda, result, size)


@api("cuMemAllocPitch")
def allocate_rows(
    cuda: Context, result: Pointer, pitch: Pointer, width: int, rows: int, item_size: int
) -> None:
    require(width and rows, "the size is 0")
    require(item_size in (4, 8, 16), "an element has 4, 8 or 16 bytes")
    memory.allocate_rows(cuda, result, pitch, width, rows)


@api("cuMemAllocManaged")
def allocate_managed(cuda: Context, result: Pointer, size: int, flags: int) -> None:
    require(size, "the size is 0")
    memory.allocate_managed(cuda, result, size, flags)


@api(*_with_async(*_DIRECTIONS))
def copy(
    cuda: Context, destination: int, source: int, size: int, stream: MaybeStream = None
) -> None:
    direction = _DIRECTIONS[cuda.call.name.removesuffix("Async")]
    copies.copy(cuda, destination, source, size, direction, stream)


@api(*_with_async("cuMemcpyPeer"))
def copy_between_contexts(
    cuda: Context,
    destination: int,
    its_context: int,
    source: int,
    source_context: int,
    size: int,
    stream: MaybeStream = None,
) -> None:
    copies.copy(cuda, destination, source, size, transfers.DEVICE_TO_DEVICE, stream)


api("cuMemcpyBatchAsync")(copies.copy_batch)


@api(*_with_async(*(f"cuMemsetD2D{bits}" for bits in _BITS)))
def fill_rows(
    cuda: Context,
    address: int,
    pitch: int,
    value: int,
    width: int,
    rows: int,
    stream: MaybeStream = None,
) -> None:
    size = int(re.findall(r"\d+", cuda.call.name)[-1]) // 8
    require(rows <= 1 or pitch % size == 0, f"the pitch is not a multiple of {size}")
    transfers.fill(cuda, Box(address, width * size, rows, pitch), value, size, stream)


@api(*_with_async(*(f"cuMemsetD{bits}" for bits in _BITS)))
def fill(cuda: Context, address: int, value: int, count: int, stream: MaybeStream = None) -> None:
    fill_rows(cuda, address, 0, value, count, 1, stream)


@api("cuMemGetAddressRange")
def address_range(cuda: Context, start: Pointer, size: Pointer, address: int) -> None:
    if (found := live_allocation(cuda, address)) is None:
        raise Failure(Error.NOT_FOUND, f"no allocation has {address:#x}")
    start.set_if_given(found.address)
    size.set_if_given(found.size)


def _described(cuda: Context, found: Allocation, address: int) -> dict[str, int]:
    current, is_pinned = cuda.part(Current), found.residence is Residence.PINNED
    return {
        "CONTEXT": id(current.owners().get(found, current.primary)),
        "MEMORY_TYPE": constant("CU_MEMORYTYPE_HOST" if is_pinned else "CU_MEMORYTYPE_DEVICE"),
        "DEVICE_POINTER": address,
        "HOST_POINTER": 0 if found.residence is Residence.DEVICE else address,
        "BUFFER_ID": found.address,
        "IS_MANAGED": found.residence is Residence.MANAGED,
        "RANGE_START_ADDR": found.address,
        "RANGE_SIZE": found.size,
        "MAPPED": True,
        "ACCESS_FLAGS": _READ_AND_WRITE,
        "MEMPOOL_HANDLE": cuda.part(Pools).handle_for(found),
    }


_TYPES = {
    **dict.fromkeys(("CONTEXT", "DEVICE_POINTER", "HOST_POINTER", "BUFFER_ID"), "uint64_t"),
    **dict.fromkeys(("RANGE_START_ADDR", "RANGE_SIZE", "MEMPOOL_HANDLE"), "uint64_t"),
    **dict.fromkeys(("MEMORY_TYPE", "IS_MANAGED", "DEVICE_ORDINAL", "ACCESS_FLAGS"), "int"),
    **dict.fromkeys(("MAPPED", "IS_LEGACY_CUDA_IPC_CAPABLE", "IS_GPU_DIRECT_RDMA_CAPABLE"), "bool"),
}


def _give(cuda: Context, result: int, attribute: int, address: int) -> int:
    full_name = enumerator("CUpointer_attribute", attribute) or ""
    require(full_name, f"there is no attribute {attribute}")
    if (name := full_name.removeprefix("CU_POINTER_ATTRIBUTE_")) not in _TYPES:
        raise NotServed(f"{full_name} is not implemented")
    found = live_allocation(cuda, address)
    unknown = {"DEVICE_ORDINAL": _NO_DEVICE, "HOST_POINTER": address}
    value = (_described(cuda, found, address) if found else unknown).get(name, 0)
    Pointer.of(cuda.process, result, _TYPES[name]).set(value)
    return value


@api("cuPointerGetAttribute")
def attribute(cuda: Context, result: int, attribute: int, address: int) -> None:
    require(live_allocation(cuda, address), f"no allocation has {address:#x}")
    value = _give(cuda, result, attribute, address)
    is_for_host = attribute == constant("CU_POINTER_ATTRIBUTE_HOST_POINTER")
    require(value or not is_for_host, "the host cannot reach the memory")


@api("cuPointerGetAttributes")
def attributes(cuda: Context, count: int, asked: Pointer, results: Pointer, address: int) -> None:
    """An address that CUDA does not know is no error here."""
    for result, each in zip(results.several(count), asked.several(count)):
        _give(cuda, result, each, address)
