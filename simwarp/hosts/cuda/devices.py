"""Choosing the one device, asking about it, and its settings."""

from __future__ import annotations

from contextlib import suppress

from simwarp.engine.heap import MAX_HEAP_BYTES
from simwarp.hosts.cuda.attributes import attributes, properties
from simwarp.hosts.cuda.context import Context, Part
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.events import Marker
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.modules import Modules
from simwarp.hosts.cuda.queues import Queue, Queues
from simwarp.hosts.standin.declarations import constant
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, NotServed, api

VERSION = 13000
_MAP_HOST, _DEVICE_FLAGS = 8, 0xFF
_HEAP_SIZE = 2
_LIMITS = {0: 1024, 1: 8650752, _HEAP_SIZE: 8 << 20, 4: 2048, 5: 64, 6: 9830400, 7: 232448}
"""By `cudaLimit`, as an H100 starts."""
_PCI_BUS = "0000:00:00.0"


class Settings(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self.reset()

    def reset(self) -> None:
        self.flags = self.cache_preference = 0
        self.limits = dict(_LIMITS)


def check_device(*numbers: int) -> None:
    for number in numbers:
        require(number == 0, f"there is one device, and no device {number}", Error.INVALID_DEVICE)


@api("cudaGetDeviceCount", "cuDeviceGetCount", needs_context=False)
def count(cuda: Context, result: Pointer) -> None:
    result.set(1)


@api("cudaGetDevice", "cudaChooseDevice", needs_context=False)
def current(cuda: Context, result: Pointer) -> None:
    result.set(0)


@api("cudaSetDevice", "cudaInitDevice", needs_context=False)
def choose(cuda: Context, device: int) -> None:
    check_device(device)


@api("cudaRuntimeGetVersion", "cudaDriverGetVersion", "cuDriverGetVersion", needs_context=False)
def version(cuda: Context, result: Pointer) -> None:
    result.set(VERSION)


@api("cudaDeviceGetAttribute", "cuDeviceGetAttribute", needs_context=False)
def attribute(cuda: Context, result: Pointer, number: int, device: int) -> None:
    check_device(device)
    require(0 < number < constant("cudaDevAttrMax"), f"there is no attribute {number}")
    result.set(attributes(cuda.target).get(number, 0))


@api("cudaGetDeviceProperties", needs_context=False)
def describe(cuda: Context, result: Pointer, device: int) -> None:
    check_device(device)
    result.set(properties(cuda.target))


@api("cudaDeviceGetPCIBusId", "cuDeviceGetPCIBusId", needs_context=False)
def bus(cuda: Context, result: Pointer, room: int, device: int) -> None:
    check_device(device)
    result.set_text(_PCI_BUS, room)


@api("cudaDeviceGetByPCIBusId", "cuDeviceGetByPCIBusId", needs_context=False)
def on_bus(cuda: Context, result: Pointer, name: Pointer) -> None:
    require(not name.text().strip("0:."), "no device is there", Error.INVALID_DEVICE)
    result.set(0)


@api("cudaSetValidDevices", needs_context=False)
def choose_among(cuda: Context, devices: Pointer, count: int) -> None:
    require(count >= 0)
    check_device(*devices.several(count))


@api("cudaDeviceGetSharedMemConfig", "cuCtxGetSharedMemConfig")
def bank_width(cuda: Context, result: Pointer) -> None:
    result.set(constant("cudaSharedMemBankSizeFourByte"))


@api("cudaDeviceCanAccessPeer", "cuDeviceCanAccessPeer", needs_context=False)
def has_peer(cuda: Context, result: Pointer, device: int, peer: int) -> None:
    check_device(device, peer)
    result.set(0)


@api("cudaDeviceEnablePeerAccess", "cudaDeviceDisablePeerAccess")
def use_peer(cuda: Context, peer: int) -> None:
    check_device(peer)
    raise Failure(constant("cudaErrorPeerAccessUnsupported"), "there is one device")


@api("cudaSetDeviceFlags")
def set_flags(cuda: Context, flags: int) -> None:
    require(not flags & ~_DEVICE_FLAGS, "the flags are not valid")
    cuda.part(Settings).flags = flags


@api("cudaGetDeviceFlags")
def flags(cuda: Context, result: Pointer) -> None:
    result.set(cuda.part(Settings).flags | _MAP_HOST)


@api("cudaDeviceSetCacheConfig", "cuCtxSetCacheConfig")
def prefer_cache(cuda: Context, preference: int) -> None:
    require(0 <= preference <= constant("cudaFuncCachePreferEqual"))
    cuda.part(Settings).cache_preference = preference


@api("cudaDeviceGetCacheConfig", "cuCtxGetCacheConfig")
def cache_preference(cuda: Context, result: Pointer) -> None:
    result.set(cuda.part(Settings).cache_preference)


@api("cudaDeviceGetLimit", "cuCtxGetLimit")
def limit(cuda: Context, result: Pointer, which: int) -> None:
    limits = cuda.part(Settings).limits
    require(which in limits, f"there is no limit {which}", Error.UNSUPPORTED_LIMIT)
    result.set(limits[which])


@api("cudaDeviceSetLimit", "cuCtxSetLimit")
def set_limit(cuda: Context, which: int, value: int) -> None:
    """Only the heap's has an effect."""
    limits, heap = cuda.part(Settings).limits, cuda.part(Modules).heap
    require(which in limits, f"there is no limit {which}", Error.UNSUPPORTED_LIMIT)
    if which == _HEAP_SIZE:
        require(not cuda.device.memory.placed(heap), "a kernel has used the heap already")
        if value > MAX_HEAP_BYTES:
            raise NotServed(f"a heap of {value} bytes is over the limit of {MAX_HEAP_BYTES}")
        heap.size = value
    limits[which] = value


@api("cudaDeviceReset", needs_context=False)
def reset(cuda: Context) -> None:
    """After a kernel's fault, the process cannot have the device again."""
    with suppress(Failure):
        cuda.part(Queues).synchronize()
    cuda.reset()
    cuda.part(Handles).remove_all(Queue, Marker)
    cuda.fault = cuda.fault and constant("cudaErrorDevicesUnavailable")


@api(
    *("cudaProfilerStart", "cudaProfilerStop", "cuProfilerStart", "cuProfilerStop"),
    *("cudaCtxResetPersistingL2Cache", "cuCtxResetPersistingL2Cache"),
    *("cudaDeviceSetSharedMemConfig", "cuCtxSetSharedMemConfig"),
)
def without_effect(cuda: Context) -> None:
    """No profiler listens, no line persists in L2, and the width of a bank is fixed."""
