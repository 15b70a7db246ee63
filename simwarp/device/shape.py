"""Holds a launch's grid, block and memory against the target's limits."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from simwarp.device.binding import Binding
from simwarp.device.clusters import check_division, check_size
from simwarp.device.options import whole_number
from simwarp.diagnostics.errors import LaunchError
from simwarp.diagnostics.findings import Index3
from simwarp.engine.encode import Encoded, check_room_for_ranks
from simwarp.engine.layout import Shape
from simwarp.engine.occupancy import most_registers, shared_without_opt_in
from simwarp.targets import Target


def dimensions(name: str, given: Any, limits: Index3, target: Target) -> Index3:
    if type(given) is int and 1 <= given <= limits[0]:
        return given, 1, 1
    is_sequence = isinstance(given, tuple | list) or (
        isinstance(given, np.ndarray) and given.ndim > 0
    )
    sizes = list(given) if is_sequence else [given]
    if not 1 <= len(sizes) <= 3:
        raise LaunchError(f"{name} must have one to three dimensions, not {given!r}")
    for axis, (size, limit) in enumerate(zip(sizes, limits)):
        if type(size) is not int or not 1 <= size <= limit:
            label = f"{name}.{'xyz'[axis]}" if is_sequence else name
            sizes[axis] = whole_number(label, size, 1)
            if size > limit:
                raise LaunchError(f"{label} is {size}, over the limit of {limit} on {target.name}")
    x, y, z = [*sizes, 1, 1][:3]
    return x, y, z


def make_shape(
    grid: Any,
    block: Any,
    shared_bytes: Any,
    registers: int | None,
    binding: Binding,
    target: Target,
    cluster: Any = None,
) -> Shape:
    if block is None and binding.required_block:
        block = binding.required_block
    rules = binding.cluster_rules
    asked = None if cluster is None else dimensions("cluster", cluster, target.max_grid, target)
    if rules.counts_clusters:
        grid = rules.in_blocks(dimensions("grid", grid, target.max_grid, target))
        block = binding.required_block if block in (1, (1, 1, 1)) else block
    return _accepted(
        dimensions("grid", grid, target.max_grid, target),
        dimensions("block", block, target.max_block, target),
        max(whole_number("shared_bytes", shared_bytes, 0), binding.shared_bytes),
        registers,
        rules.choose(asked),
        target,
        binding.max_threads,
        binding.required_block,
    )


@lru_cache(256)
def _accepted(
    grid: Index3,
    block: Index3,
    shared_bytes: int,
    registers: int | None,
    cluster: Index3 | None,
    target: Target,
    max_threads: int | None,
    required_block: Index3 | None,
) -> Shape:
    shape = Shape(grid, block, shared_bytes, registers, cluster=cluster)
    if shape.cluster:
        check_size(shape.cluster, target)
        check_division(shape.grid, shape.cluster)
    for count, what, limit, whose in (
        (shape.threads, "threads in a block", target.max_threads_per_block, f"on {target.name}"),
        (shape.threads, "threads in a block", max_threads, "that the kernel declares"),
        (shape.blocks, "blocks", target.max_blocks_per_grid, f"on {target.name}"),
    ):
        if limit is not None and count > limit:
            raise LaunchError(f"{count} {what} are over the limit of {limit} {whose}")
    if required_block is not None and required_block != block:
        threads = math.prod(required_block)
        raise LaunchError(
            f"the kernel needs a block of {required_block} ({threads} threads), not {shape.block}"
        )
    if registers and target.timing:
        most = most_registers(target, -(-shape.threads // target.warp_size))
        if registers > most:
            raise LaunchError(
                f"registers is {registers}, but on {target.name} a block of {shape.threads} "
                f"threads can have at most {most} for each: use a smaller block, or have the "
                "compiler use fewer, with __launch_bounds__"
            )
    return shape


def check_resources(
    encoded: Encoded, shape: Shape, binding: Binding, target: Target, opts_in: bool
) -> None:
    shared = encoded.static_shared_bytes + shape.shared_bytes
    reserved = sum(variable.size for variable in encoded.placed if variable.races_by_design)
    static, unasked = encoded.static_shared_bytes - reserved, shared_without_opt_in(target)
    if shared > target.max_shared_per_block:
        raise LaunchError(
            f"{shared} bytes of shared memory ({encoded.static_shared_bytes} static, "
            f"{shape.shared_bytes} dynamic) are over the limit of {target.max_shared_per_block} "
            f"on {target.name}"
        )
    if static > unasked and not binding.large_static_shared:
        raise LaunchError(
            f"{static} bytes of static shared memory are over the limit of {unasked} on "
            f"{target.name}: only dynamic shared memory can be larger"
        )
    if static + shape.shared_bytes > unasked and not opts_in:
        raise LaunchError(
            f"{shared} bytes of shared memory ({static} static, {shape.shared_bytes} dynamic) are "
            f"over the {unasked} that a Numba launch can have on {target.name}: "
            "simwarp.launch(..., shared_bytes=...) opts in to more"
        )
    if encoded.local_bytes > target.max_local_per_thread:
        raise LaunchError(
            f"{encoded.local_bytes} bytes of local memory a thread are over the limit of "
            f"{target.max_local_per_thread} on {target.name}"
        )
    if shape.cluster_size > 1:
        check_room_for_ranks(encoded.placed)
        if not shape.residency(target, shared):
            raise LaunchError(f"{target.name} has no room for a cluster of {shape.cluster} blocks")
    if binding.cooperative:
        most = shape.residency(target, shared) * shape.cluster_size
        if shape.blocks > most:
            raise LaunchError(
                f"a grid sync needs every block resident, and {target.name} holds {most} of "
                f"these blocks, not {shape.blocks}"
            )
