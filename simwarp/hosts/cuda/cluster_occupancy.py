"""How many clusters fit the device, and how large they may be."""

from __future__ import annotations

import math

from simwarp.diagnostics.findings import Index3
from simwarp.engine.occupancy import resident_clusters
from simwarp.hosts.cuda import clusters, functions
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.cuda.launches import attributes_of, index3
from simwarp.hosts.cuda.modules import Function, Modules
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api


def _configuration(
    cuda: Context, handle: int, given: Pointer
) -> tuple[Function, Index3, Index3 | None, int]:
    """With the grid, the cluster that is asked for, and the blocks that a multiprocessor holds. The
    runtime and the driver lay a configuration out alike."""
    function, config = cuda.part(Modules).function(handle), given.to("cudaLaunchConfig_t").get()
    grid, threads = index3(config.gridDim), math.prod(index3(config.blockDim))
    require(all(grid) and threads, "the grid or the block is empty")
    each = functions.active_blocks(function, cuda.target, threads, config.dynamicSmemBytes)
    return function, grid, attributes_of(cuda, config).cluster, each


def _count(cuda: Context, function: Function, blocks_each: int, size: int) -> int:
    if cuda.target.clusters is None:
        return 0
    spreads = function.cluster_policy != clusters.LOAD_BALANCING
    return resident_clusters(cuda.target, blocks_each, size, spreads)


@api("cudaOccupancyMaxActiveClusters", "cuOccupancyMaxActiveClusters")
def active(cuda: Context, result: Pointer, handle: int, given: Pointer) -> None:
    function, grid, asked, each = _configuration(cuda, handle, given)
    cluster = clusters.chosen(function, cuda.target, grid, asked, runs=False)
    result.set(_count(cuda, function, each, math.prod(cluster)) if cluster else 0)


@api("cudaOccupancyMaxPotentialClusterSize", "cuOccupancyMaxPotentialClusterSize")
def largest(cuda: Context, result: Pointer, handle: int, given: Pointer) -> None:
    function, _, asked, each = _configuration(cuda, handle, given)
    clusters.chosen(function, cuda.target, None, asked, runs=False)
    sizes = range(clusters.most_blocks(function, cuda.target), 0, -1)
    result.set(next((size for size in sizes if _count(cuda, function, each, size)), 0))
