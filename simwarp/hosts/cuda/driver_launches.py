"""The driver's launches, and the size of block that it suggests."""

from __future__ import annotations

from itertools import count

from simwarp.diagnostics.findings import Index3
from simwarp.hosts.cuda import functions, launches
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.launches import COOPERATIVE, PLAIN, Attributes, KernelLaunch
from simwarp.hosts.cuda.modules import Function, Modules
from simwarp.hosts.standin.declarations import address_in
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

_END, _BUFFER, _SIZE = range(3)


def _packed(cuda: Context, function: Function, extra: Pointer) -> bytes:
    """From the buffer that `extra` names."""
    given = {}
    for place in count(extra.address, 16):
        key = Pointer.of(cuda.process, place, "size_t").get()
        if key == _END:
            break
        require(key in (_BUFFER, _SIZE), f"{key:#x} is no key of `extra`")
        given[key] = Pointer.of(cuda.process, place + 8, "size_t").get()
    places = function.kernel.parameter_places
    if not places:
        return b""
    require(len(given) == 2, "`extra` must give a buffer and its size")
    size, needed = Pointer.of(cuda.process, given[_SIZE], "size_t").get(), sum(places[-1])
    reason = f"the buffer has {size} bytes, and the kernel's parameters have {needed}"
    require(size <= needed or cuda.speaks_hip, reason, Error.OUT_OF_RESOURCES)
    require(size >= needed, reason)
    return cuda.process.read(given[_BUFFER], needed)


def submit(
    cuda: Context,
    handle: int,
    shape: tuple[Index3, Index3, int],
    stream: int,
    arguments: Pointer,
    extra: Pointer | None,
    attributes: Attributes = PLAIN,
) -> None:
    function = cuda.part(Modules).function(handle)
    require(not (arguments and extra), "the parameters are given in two ways")
    packed = _packed(cuda, function, extra) if extra else launches.gather(cuda, function, arguments)
    launches.submit(cuda, stream, KernelLaunch(cuda.call, function, *shape, packed, attributes))


@api("cuLaunchKernel", "cuLaunchCooperativeKernel")
def launch(
    cuda: Context,
    handle: int,
    grid_x: int,
    grid_y: int,
    grid_z: int,
    block_x: int,
    block_y: int,
    block_z: int,
    shared_bytes: int,
    stream: int,
    arguments: Pointer,
    extra: Pointer | None = None,
) -> None:
    shape = (grid_x, grid_y, grid_z), (block_x, block_y, block_z), shared_bytes
    attributes = COOPERATIVE if "Cooperative" in cuda.call.name else PLAIN
    submit(cuda, handle, shape, stream, arguments, extra, attributes)


@api("cuLaunchKernelEx")
def launch_configured(
    cuda: Context, given: Pointer, handle: int, arguments: Pointer, extra: Pointer
) -> None:
    config = given.get()
    grid = config.gridDimX, config.gridDimY, config.gridDimZ
    block = config.blockDimX, config.blockDimY, config.blockDimZ
    shape, stream = (grid, block, config.sharedMemBytes), address_in(config.hStream)
    submit(cuda, handle, shape, stream, arguments, extra, launches.attributes_of(cuda, config))


@api("cuOccupancyMaxPotentialBlockSize", "cuOccupancyMaxPotentialBlockSizeWithFlags")
def suggest(
    cuda: Context,
    grid: Pointer,
    block: Pointer,
    handle: int,
    shared_for: int,
    shared_bytes: int,
    limit: int,
) -> None:
    """The largest of the blocks that keep the most threads resident."""
    function, target = cuda.part(Modules).function(handle), cuda.target
    require(limit >= 0, "the limit is negative")
    most = functions.most_threads(function, target)
    most, best = min(limit or most, most), (0, 0)
    for whole_warps in range(most + -most % target.warp_size, 0, -target.warp_size):
        threads = min(whole_warps, most)
        shared = cuda.process.call(shared_for, threads) if shared_for else shared_bytes
        blocks = functions.active_blocks(function, target, threads, shared)
        if blocks * threads > best[0] * best[1]:
            best = blocks, threads
    grid.set(best[0] * target.multiprocessors)
    block.set(best[1])
