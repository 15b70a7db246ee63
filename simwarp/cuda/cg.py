"""Cooperative groups: a barrier across the whole grid, and the group of a cluster."""

from __future__ import annotations

from simwarp.cuda.clusters import ClusterGroup, this_cluster
from simwarp.cuda.threads import gridDim, syncthreads, threadfence, threadIdx
from simwarp.frontend.python.extending import Context, Scalar, intrinsic
from simwarp.frontend.python.types import int64

__all__ = ["ClusterGroup", "GridGroup", "this_cluster", "this_grid"]


@intrinsic
def _arrive(ctx: Context) -> Scalar:
    return ctx.compute(int64, "atom.relaxed.gpu.global.add.u64", ctx.grid_counter, 1)


@intrinsic
def _arrivals(ctx: Context) -> Scalar:
    return ctx.compute(int64, "ld.acquire.gpu.global.s64", ctx.grid_counter)


class GridGroup:
    """All the threads of a launch."""

    @staticmethod
    def sync() -> None:
        """Waits for every thread of the grid, and orders memory among them."""
        syncthreads()
        if threadIdx.x + threadIdx.y + threadIdx.z == 0:
            blocks = gridDim.x * gridDim.y * gridDim.z
            threadfence()
            everyone = (_arrive() // blocks + 1) * blocks
            while _arrivals() < everyone:
                pass
        syncthreads()


_GRID = GridGroup()


@intrinsic
def this_grid(ctx: Context) -> GridGroup:
    """The group of all threads. Its `sync()` needs all blocks to be resident at once."""
    ctx.cooperative = True
    return _GRID
