"""Where a thread is, and barriers and fences across a block or the grid."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import integers
from simwarp.frontend.python.extending import (
    Context,
    Intrinsic,
    Scalar,
    Tuple,
    Value,
    cast,
    intrinsic,
    intrinsic_value,
    to_host,
    truth,
)
from simwarp.frontend.python.types import int32, int64, uint32
from simwarp.ir import Special
from simwarp.targets import Target


class Dim3(NamedTuple):
    x: Any
    y: Any
    z: Any


def _special(register: str, limits: tuple[int, ...], is_index: bool) -> Tuple:
    axes = (
        Scalar(int32, Special(f"{register}.{axis}"), 1 - is_index, min(most - is_index, int32.high))
        for axis, most in zip("xyz", limits)
    )
    return Tuple(tuple(axes), Dim3)


@intrinsic_value
def threadIdx(ctx: Context) -> Tuple:
    """The thread's index in its block, as `.x`, `.y` and `.z`."""
    return _special("tid", ctx.target.max_block, is_index=True)


@intrinsic_value
def blockDim(ctx: Context) -> Tuple:
    """The size of a block in threads, as `.x`, `.y` and `.z`."""
    return _special("ntid", ctx.target.max_block, is_index=False)


@intrinsic_value
def blockIdx(ctx: Context) -> Tuple:
    """The block's index in the grid, as `.x`, `.y` and `.z`."""
    return _special("ctaid", ctx.target.max_grid, is_index=True)


@intrinsic_value
def gridDim(ctx: Context) -> Tuple:
    """The size of the grid in blocks, as `.x`, `.y` and `.z`."""
    return _special("nctaid", ctx.target.max_grid, is_index=False)


@intrinsic_value
def target(ctx: Context) -> Target:
    """The target that the kernel is being compiled for, as a constant."""
    return ctx.target


def _axes(ctx: Context, ndim: Value, *registers: Any) -> list[list[Scalar]]:
    count = to_host(ndim, "the number of dimensions")
    if count not in (1, 2, 3):
        raise CompileError(f"the number of dimensions must be 1, 2 or 3, not {count}")
    triples = [register.lower(ctx).items[:count] for register in registers]
    return [[cast(ctx, part, int64) for part in axis] for axis in zip(*triples)]


def _one_or_tuple(values: list[Scalar]) -> Value:
    return values[0] if len(values) == 1 else Tuple(tuple(values))


@intrinsic
def grid(ctx: Context, ndim: Value) -> Value:
    """The thread's place in the whole grid: an integer, or a tuple of two or three."""
    return _one_or_tuple(
        [
            integers.add(ctx, integers.multiply(ctx, block, size), thread)
            for block, size, thread in _axes(ctx, ndim, blockIdx, blockDim, threadIdx)
        ]
    )


@intrinsic
def gridsize(ctx: Context, ndim: Value) -> Value:
    """The grid's size in threads."""
    axes = _axes(ctx, ndim, gridDim, blockDim)
    return _one_or_tuple([integers.multiply(ctx, blocks, size) for blocks, size in axes])


@intrinsic
def syncthreads(ctx: Context) -> None:
    """Waits for the block's other threads, and orders memory among them."""
    ctx.emit("bar.sync.aligned", 0, 0)


@intrinsic
def syncthreads_count(ctx: Context, predicate: Value) -> Value:
    """`syncthreads`, which also counts the threads whose predicate is true."""
    bounds = 0, ctx.target.max_threads_per_block
    return ctx.compute(
        int32, "bar.red.aligned.popc.u32", 0, 0, truth(ctx, predicate), bounds=bounds
    )


def _barrier_vote(mode: str, ctx: Context, predicate: Value) -> Value:
    """`syncthreads`, which also returns 1 if the predicate is true in all or in any threads."""
    (result,) = ctx.emit(f"bar.red.aligned.{mode}.pred", 0, 0, truth(ctx, predicate))
    return ctx.compute(int32, "selp.u32", 1, 0, result, bounds=(0, 1))


def _fence(scope: str, ctx: Context) -> None:
    """Orders this thread's memory accesses, as the device, the block or the system sees them."""
    ctx.emit(f"fence.sc.{scope}")


syncthreads_and = Intrinsic(partial(_barrier_vote, "and"), "syncthreads_and")
syncthreads_or = Intrinsic(partial(_barrier_vote, "or"), "syncthreads_or")
threadfence_block = Intrinsic(partial(_fence, "cta"), "threadfence_block")
threadfence = Intrinsic(partial(_fence, "gpu"), "threadfence")
threadfence_system = Intrinsic(partial(_fence, "sys"), "threadfence_system")


@intrinsic
def nanosleep(ctx: Context, ns: Value) -> None:
    """Suspends the thread for about `ns` nanoseconds."""
    ctx.emit("nanosleep.u32", cast(ctx, ns, uint32))
