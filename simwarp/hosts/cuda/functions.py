"""A kernel's attributes and its occupancy."""

from __future__ import annotations

import weakref

from simwarp.device.kernel import Kernel
from simwarp.engine.occupancy import most_registers, resident_blocks, shared_without_opt_in
from simwarp.frontend.ptx.kernel import Attributes
from simwarp.hosts.cuda import clusters
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.cuda.modules import Function, Modules
from simwarp.hosts.standin.declarations import constant
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api
from simwarp.targets import Target

_DYNAMIC_SHARED_LIMIT, _CARVEOUT = 8, 9
_usages = weakref.WeakKeyDictionary[Kernel, dict[Target, Attributes]]()


def usage_of(function: Function, target: Target) -> Attributes:
    """Kept, since each launch asks."""
    known = _usages.setdefault(function.kernel, {})
    if target not in known:
        known[target] = function.kernel.usage(target)
    return known[target]


def threads_that_registers_allow(function: Function, target: Target) -> int:
    registers, warps = usage_of(function, target).registers, target.max_threads_per_block
    warps //= target.warp_size
    while target.timing and warps > 1 and registers > most_registers(target, warps):
        warps -= 1
    return warps * target.warp_size


def most_threads(function: Function, target: Target) -> int:
    allowed = threads_that_registers_allow(function, target)
    return min(allowed, usage_of(function, target).max_threads or allowed)


def most_dynamic_shared(function: Function, target: Target) -> int:
    if function.dynamic_shared_limit is not None:
        return function.dynamic_shared_limit
    return max(shared_without_opt_in(target) - usage_of(function, target).static_shared_bytes, 0)


def active_blocks(function: Function, target: Target, threads: int, dynamic_bytes: int) -> int:
    """On one multiprocessor."""
    usage = usage_of(function, target)
    if threads > threads_that_registers_allow(function, target):
        return 0
    if dynamic_bytes > most_dynamic_shared(function, target):
        return 0
    shared = usage.static_shared_bytes + dynamic_bytes
    return resident_blocks(target, threads, shared, usage.registers)


def described(function: Function, target: Target) -> dict[str, int]:
    """The members of `cudaFuncAttributes`."""
    usage = usage_of(function, target)
    return {
        "maxThreadsPerBlock": most_threads(function, target),
        "sharedSizeBytes": usage.static_shared_bytes,
        "constSizeBytes": usage.constant_bytes,
        "localSizeBytes": usage.local_bytes,
        "numRegs": usage.registers,
        "ptxVersion": usage.ptx_version,
        "binaryVersion": usage.binary_version,
        "cacheModeCA": 0,
        "maxDynamicSharedSizeBytes": most_dynamic_shared(function, target),
        "preferredShmemCarveout": function.carveout,
    }


@api("cudaFuncGetAttributes")
def attributes(cuda: Context, result: Pointer, handle: int) -> None:
    function = cuda.part(Modules).function(handle)
    of_clusters = clusters.described(function) if cuda.target.clusters else {}
    result.set(described(function, cuda.target) | of_clusters)


@api("cuFuncGetAttribute")
def attribute(cuda: Context, result: Pointer, number: int, handle: int) -> None:
    """The driver numbers them in the order of the two `described`."""
    require(0 <= number < constant("CU_FUNC_ATTRIBUTE_MAX"), f"there is no attribute {number}")
    function = cuda.part(Modules).function(handle)
    members = described(function, cuda.target) | clusters.described(function)
    members["nonPortableClusterSizeAllowed"] = bool(function.allows_large_clusters)
    result.set([*members.values(), 0][min(number, len(members))])


@api("cudaFuncSetAttribute", "cuFuncSetAttribute")
def set_attribute(cuda: Context, handle: int, number: int, value: int) -> None:
    function, target = cuda.part(Modules).function(handle), cuda.target
    if number == _DYNAMIC_SHARED_LIMIT:
        most = target.max_shared_per_block - usage_of(function, target).static_shared_bytes
        require(0 <= value <= most, f"the kernel can have {most} bytes of dynamic shared memory")
        function.dynamic_shared_limit = value
    elif number == _CARVEOUT:
        require(-1 <= value <= 100, "the carve-out is a percentage")
        function.carveout = value
    else:
        clusters.set_attribute(function, number, value)


@api(
    *("cudaFuncSetCacheConfig", "cuFuncSetCacheConfig"),
    *("cudaFuncSetSharedMemConfig", "cuFuncSetSharedMemConfig"),
)
def prefer(cuda: Context, handle: int) -> None:
    """The driver is free to pass over such a preference."""
    cuda.part(Modules).function(handle)


@api("cudaFuncGetParamInfo", "cuFuncGetParamInfo")
def parameter(cuda: Context, handle: int, place: int, offset: Pointer, size: Pointer) -> None:
    places = cuda.part(Modules).function(handle).kernel.parameter_places
    require(place < len(places), f"the kernel has {len(places)} parameters")
    offset.set(places[place][0])
    size.set_if_given(places[place][1])


@api("cudaFuncGetName", "cuFuncGetName")
def name(cuda: Context, result: Pointer, handle: int) -> None:
    result.set(cuda.process.constant(cuda.part(Modules).function(handle).symbol.encode()))


@api(
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor",
    "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
    "cuOccupancyMaxActiveBlocksPerMultiprocessor",
    "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
)
def occupancy(cuda: Context, result: Pointer, handle: int, threads: int, shared: int) -> None:
    function = cuda.part(Modules).function(handle)
    require(threads > 0, "a block needs a thread")
    result.set(active_blocks(function, cuda.target, threads, shared))


@api("cudaOccupancyAvailableDynamicSMemPerBlock", "cuOccupancyAvailableDynamicSMemPerBlock")
def shared_available(
    cuda: Context, result: Pointer, handle: int, blocks: int, threads: int
) -> None:
    function, target = cuda.part(Modules).function(handle), cuda.target
    require(threads > 0 and 0 < blocks <= active_blocks(function, target, threads, 0))
    # The driver leaves out what it reserves for each block.
    share = target.shared_per_multiprocessor // blocks
    share -= usage_of(function, target).static_shared_bytes
    result.set(min(share, most_dynamic_shared(function, target)))
