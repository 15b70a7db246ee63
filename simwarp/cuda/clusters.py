"""The group of a cluster's threads, with the members that it has in CUDA C++."""

from __future__ import annotations

from typing import Any

import attrs

from simwarp.cuda.threads import Dim3, blockDim, blockIdx, threadIdx
from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Kind
from simwarp.frontend.python.extending import (
    Array,
    Context,
    Scalar,
    Tuple,
    Value,
    cast,
    integer,
    intrinsic,
    to_host,
)
from simwarp.frontend.python.merging import generic_address
from simwarp.frontend.python.types import boolean, int32, int64, uint32, uint64
from simwarp.frontend.python.values import FALSE
from simwarp.ir import Failure, Space, Special

_NO_RANK = Failure(Kind.OUT_OF_BOUNDS, "there is no rank {0} in a cluster of {1} blocks")


def _count(ctx: Context, special: Special, least: int) -> Scalar:
    assert ctx.target.clusters is not None
    return Scalar(int32, special, least, ctx.target.clusters.max_blocks - 1 + least)


def _generic_address(ctx: Context, array: Value) -> Scalar:
    if not isinstance(array, Array) or array.space not in (Space.SHARED, Space.GENERIC):
        raise CompileError("only an array in shared memory has a place in each block of a cluster")
    return generic_address(ctx, array.base, array.space)


@intrinsic
def _block_rank(ctx: Context) -> Scalar:
    return _count(ctx, Special.CLUSTER_CTARANK, 0)


@intrinsic
def _num_blocks(ctx: Context) -> Scalar:
    return _count(ctx, Special.CLUSTER_NCTARANK, 1)


@intrinsic
def _dim_blocks(ctx: Context) -> Tuple:
    return Tuple(tuple(_count(ctx, Special(f"cluster_nctaid.{axis}"), 1) for axis in "xyz"), Dim3)


@intrinsic
def _arrive(ctx: Context, relaxed: Value = FALSE) -> None:
    ctx.emit("barrier.cluster.arrive" + ".relaxed" * bool(to_host(relaxed, "relaxed")))


@intrinsic
def _wait(ctx: Context) -> None:
    ctx.emit("barrier.cluster.wait")


@intrinsic
def _map(ctx: Context, array: Value, rank: Value) -> Array:
    address, blocks = _generic_address(ctx, array), _count(ctx, Special.CLUSTER_NCTARANK, 1)
    assert isinstance(array, Array)
    number = cast(ctx, integer(ctx, rank, "the rank"), int64)
    ctx.check(ctx.compute(boolean, "setp.ge.u64", number, blocks), _NO_RANK, number, blocks)
    base = ctx.compute(uint64, "mapa.u64", address, cast(ctx, number, uint32))
    return attrs.evolve(array, space=Space.GENERIC, base=base)


@intrinsic
def _rank_of(ctx: Context, array: Value) -> Scalar:
    return ctx.compute(int32, "getctarank.u64", _generic_address(ctx, array))


class ClusterGroup:
    """The threads of a cluster. In a launch that asks for none, each block is a cluster."""

    block_rank, num_blocks, dim_blocks = map(staticmethod, (_block_rank, _num_blocks, _dim_blocks))
    barrier_arrive, barrier_wait = staticmethod(_arrive), staticmethod(_wait)
    map_shared_rank, query_shared_rank = staticmethod(_map), staticmethod(_rank_of)

    @staticmethod
    def sync() -> None:
        """Waits for every thread of the cluster, and orders memory among them."""
        _arrive()
        _wait()

    @staticmethod
    def block_index() -> Any:
        size = _dim_blocks()
        return Dim3(blockIdx.x % size.x, blockIdx.y % size.y, blockIdx.z % size.z)

    @staticmethod
    def num_threads() -> Any:
        return _num_blocks() * blockDim.x * blockDim.y * blockDim.z

    @staticmethod
    def thread_rank() -> Any:
        plane = _block_rank() * blockDim.z + threadIdx.z
        return (plane * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x


_CLUSTER = ClusterGroup()


@intrinsic
def this_cluster(ctx: Context) -> ClusterGroup:
    """The group of the blocks in this thread's cluster."""
    if ctx.target.clusters is None:
        raise CompileError(f"{ctx.target.name} does not have thread-block clusters")
    return _CLUSTER
