"""The device's attributes and properties, from one table.

Limits that a target does not give are an H100's. What simwarp does not serve is reported as absent,
so that a program takes its other path: any attribute that is not here is 0.
"""

from __future__ import annotations

from functools import cache

from simwarp.engine.occupancy import shared_without_opt_in
from simwarp.hosts.card import card_of
from simwarp.hosts.standin.declarations import constant
from simwarp.targets import Target

Row = tuple[str, str, tuple[int, ...]]
"""A member of `cudaDeviceProp`, the end of each attribute's name, and the values."""
_REGISTERS = 65536

_FIXED: list[Row] = [
    ("totalConstMem", "TotalConstantMemory", (65536,)),
    ("memPitch", "MaxPitch", (2147483647,)),
    ("textureAlignment", "TextureAlignment", (512,)),
    ("texturePitchAlignment", "TexturePitchAlignment", (32,)),
    ("surfaceAlignment", "SurfaceAlignment", (512,)),
    ("asyncEngineCount", "AsyncEngineCount", (3,)),
    ("persistingL2CacheMaxSize", "MaxPersistingL2CacheSize", (32768000,)),
    ("accessPolicyMaxWindowSize", "MaxAccessPolicyWindowSize", (134217728,)),
    ("hostNumaId", "HostNumaId", (-1,)),
    ("deviceNumaId", "NumaId", (-1,)),
    ("", "SingleToDoublePrecisionPerfRatio", (2,)),
    ("", "MemSyncDomainCount", (4,)),
    ("", "MaxTexture1DLinearWidth", (268435456,)),
    ("maxTexture1D", "MaxTexture1DWidth", (131072,)),
    ("maxTexture1DMipmap", "MaxTexture1DMipmappedWidth", (32768,)),
    ("maxTexture2D", "MaxTexture2D Width Height", (131072, 65536)),
    ("maxTexture2DMipmap", "MaxTexture2DMipmapped Width Height", (32768, 32768)),
    ("maxTexture2DLinear", "MaxTexture2DLinear Width Height Pitch", (131072, 65000, 2097120)),
    ("maxTexture2DGather", "MaxTexture2DGather Width Height", (32768, 32768)),
    ("maxTexture3D", "MaxTexture3D Width Height Depth", (16384, 16384, 16384)),
    ("maxTexture3DAlt", "MaxTexture3D WidthAlt HeightAlt DepthAlt", (8192, 8192, 32768)),
    ("maxTextureCubemap", "MaxTextureCubemapWidth", (32768,)),
    ("maxTexture1DLayered", "MaxTexture1DLayered Width Layers", (32768, 2048)),
    ("maxTexture2DLayered", "MaxTexture2DLayered Width Height Layers", (32768, 32768, 2048)),
    ("maxTextureCubemapLayered", "MaxTextureCubemapLayered Width Layers", (32768, 2046)),
    ("maxSurface1D", "MaxSurface1DWidth", (32768,)),
    ("maxSurface2D", "MaxSurface2D Width Height", (131072, 65536)),
    ("maxSurface3D", "MaxSurface3D Width Height Depth", (16384, 16384, 16384)),
    ("maxSurface1DLayered", "MaxSurface1DLayered Width Layers", (32768, 2048)),
    ("maxSurface2DLayered", "MaxSurface2DLayered Width Height Layers", (32768, 32768, 2048)),
    ("maxSurfaceCubemap", "MaxSurfaceCubemapWidth", (32768,)),
    ("maxSurfaceCubemapLayered", "MaxSurfaceCubemapLayered Width Layers", (32768, 2046)),
    ("", "GpuOverlap", (1,)),
    ("ECCEnabled", "EccEnabled", (1,)),
    *(
        (member, member[0].upper() + member[1:], (1,))
        for member in (
            *("canMapHostMemory", "concurrentKernels", "unifiedAddressing", "managedMemory"),
            *("streamPrioritiesSupported", "globalL1CacheSupported", "localL1CacheSupported"),
            *("concurrentManagedAccess", "computePreemptionSupported", "cooperativeLaunch"),
            *("canUseHostPointerForRegisteredMem", "hostRegisterSupported", "memoryPoolsSupported"),
        )
    ),
]


def _rows(target: Target) -> list[Row]:
    timing = target.timing
    registers = timing.core.registers if timing else _REGISTERS
    single = [
        ("maxThreadsPerBlock", "MaxThreadsPerBlock", target.max_threads_per_block),
        ("sharedMemPerBlock", "MaxSharedMemoryPerBlock", shared_without_opt_in(target)),
        ("sharedMemPerBlockOptin", "MaxSharedMemoryPerBlockOptin", target.max_shared_per_block),
        (
            "sharedMemPerMultiprocessor",
            "MaxSharedMemoryPerMultiprocessor",
            target.shared_per_multiprocessor,
        ),
        (
            "reservedSharedMemPerBlock",
            "ReservedSharedMemoryPerBlock",
            target.shared_per_multiprocessor - target.max_shared_per_block,
        ),
        (
            "maxThreadsPerMultiProcessor",
            "MaxThreadsPerMultiProcessor",
            target.max_threads_per_multiprocessor,
        ),
        (
            "maxBlocksPerMultiProcessor",
            "MaxBlocksPerMultiprocessor",
            target.max_blocks_per_multiprocessor,
        ),
        ("clusterLaunch", "ClusterLaunch", int(target.clusters is not None)),
        ("warpSize", "WarpSize", target.warp_size),
        ("regsPerBlock", "MaxRegistersPerBlock", registers),
        ("regsPerMultiprocessor", "MaxRegistersPerMultiprocessor", registers),
        ("multiProcessorCount", "MultiProcessorCount", target.multiprocessors),
        ("major", "ComputeCapabilityMajor", target.version.major),
        ("minor", "ComputeCapabilityMinor", target.version.minor),
        ("l2CacheSize", "L2CacheSize", timing.l2.bytes if timing else 0),
        ("memoryBusWidth", "GlobalMemoryBusWidth", target.memory_bus_bits),
        ("", "MemoryClockRate", target.memory_mhz * 1000),
        ("", "ClockRate", target.clock_mhz * 1000),
    ]
    return [
        *_FIXED,
        *((member, name, (value,)) for member, name, value in single),
        ("maxThreadsDim", "MaxBlockDim X Y Z", target.max_block),
        ("maxGridSize", "MaxGridDim X Y Z", target.max_grid),
    ]


@cache
def attributes(target: Target) -> dict[int, int]:
    """By number, which is the same for the runtime and the driver."""
    found: dict[int, int] = {}
    for _, names, values in _rows(target):
        stem, *ends = names.split()
        found |= {constant(f"cudaDevAttr{stem}{end}"): v for end, v in zip(ends or [""], values)}
    return found


def properties(target: Target) -> dict[str, object]:
    """The members of `cudaDeviceProp` that are not 0."""
    card, rows = card_of(target), (row for row in _rows(target) if row[0])
    members: dict[str, object] = {m: v if len(v) > 1 else v[0] for m, _, v in rows}
    own = {"name": card.name.encode()[:255], "uuid": [card.uuid]}
    return members | own | {"totalGlobalMem": target.memory_bytes}
