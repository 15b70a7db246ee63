"""What the device says of itself, under HIP's names."""

from __future__ import annotations

from functools import cache

from simwarp.hosts.cuda import attributes, driver_contexts, statuses
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.devices import check_device
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.standin.declarations import enumerator, ffi
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import NotServed, api
from simwarp.targets import Target

_VERSION = 60_400_000
_IN_CUDA = {
    "DeviceOverlap": "GpuOverlap",
    "MaxBlocksPerMultiProcessor": "MaxBlocksPerMultiprocessor",
    "MemoryBusWidth": "GlobalMemoryBusWidth",
    "MultiprocessorCount": "MultiProcessorCount",
    "PhysicalMultiProcessorCount": "MultiProcessorCount",
    "SharedMemPerBlockOptin": "MaxSharedMemoryPerBlockOptin",
    "SharedMemPerMultiprocessor": "MaxSharedMemoryPerMultiprocessor",
    "ClockInstructionRate": "ClockRate",
    "WallClockRate": "ClockRate",
    "CanUseStreamWaitValue": "UnifiedAddressing",
    "FineGrainSupport": "ManagedMemory",
}
"""The attribute of CUDA's that has the value, where that has another name."""
_ONLY_IN_HIP = {
    "clockRate": "ClockRate",
    "clockInstructionRate": "ClockRate",
    "memoryClockRate": "MemoryClockRate",
    "maxSharedMemoryPerMultiProcessor": "SharedMemPerMultiprocessor",
    "deviceOverlap": "DeviceOverlap",
    "singleToDoublePrecisionPerfRatio": "SingleToDoublePrecisionPerfRatio",
}
"""Members of `hipDeviceProp_t`, with their attributes."""
_LACKED = "hasSurfaceFuncs", "hasDynamicParallelism"


def _value(target: Target, name: str) -> int:
    """What is not known is 0, as are the limits of textures, which CDNA3 lacks."""
    twin = (
        ffi().typeof("enum cudaDeviceAttr").relements.get(f"cudaDevAttr{_IN_CUDA.get(name, name)}")
    )
    return 0 if name.startswith("MaxTexture") else attributes.attributes(target).get(twin, 0)


@cache
def _properties(target: Target) -> dict[str, object]:
    members = dict(ffi().typeof("hipDeviceProp_t").fields)
    shared = {
        name: value
        for name, value in attributes.properties(target).items()
        if name in members and not name.startswith("maxTexture")
    }
    return {
        **shared,
        **{member: _value(target, name) for member, name in _ONLY_IN_HIP.items()},
        "gcnArchName": f"{target.architecture}:sramecc+:xnack-".encode()[:255],
        "gcnArch": int(target.architecture.removeprefix("gfx")),
        "arch": {name: name not in _LACKED for name, _ in members["arch"].type.fields},
    }


@api("hipGetDeviceProperties", needs_context=False)
def describe(cuda: Context, result: Pointer, device: int) -> None:
    check_device(device)
    result.set(_properties(cuda.target))


@api("hipDeviceGetAttribute", needs_context=False)
def attribute(cuda: Context, result: Pointer, number: int, device: int) -> None:
    check_device(device)
    name = enumerator("hipDeviceAttribute_t", number) or ""
    require(name, f"there is no attribute {number}")
    result.set(_value(cuda.target, name.removeprefix("hipDeviceAttribute")))


@api("hipRuntimeGetVersion", "hipDriverGetVersion", needs_context=False)
def version(cuda: Context, result: Pointer) -> None:
    result.set(_VERSION)


@api("hipGetStreamDeviceId")
def device_of(cuda: Context, stream: int) -> int:
    return 0


@api("hipCtxCreate")
def create_context(cuda: Context, result: Pointer, flags: int, device: int) -> None:
    driver_contexts.create(cuda, result, Pointer.of(cuda.process, 0, "char"), flags, device)


@api("__hipUseTextures")
def use_textures(cuda: Context) -> None:
    raise NotServed("textures are not supported in HIP: an MI300X has no texture units")


api("hipExtGetLastError", needs_context=False)(statuses.take)
