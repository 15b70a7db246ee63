"""How many blocks a multiprocessor holds. Every scheduler, and every check of a launch, asks here.

A target with no timing figures says nothing of its registers or of reserved shared memory.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import cycle

from simwarp.targets import Target

_SHARED_WITHOUT_OPT_IN = 48 << 10


def rounded_up(number: int, granule: int) -> int:
    return number + -number % granule


def shared_without_opt_in(target: Target) -> int:
    """The bytes that a block may have unless its program asks for more, as CUDA demands."""
    most = target.max_shared_per_block
    return min(most, _SHARED_WITHOUT_OPT_IN) if "ptx" in target.features else most


def shared_taken(target: Target, shared_bytes: int) -> int:
    if target.timing is None:
        return shared_bytes
    core = target.timing.core
    return rounded_up(shared_bytes + core.shared_reserved, core.shared_granule)


def most_registers(target: Target, warps: int) -> int:
    """That a thread may have if a multiprocessor is to hold so many warps."""
    assert target.timing is not None
    core = target.timing.core
    lanes = rounded_up(warps, core.schedulers) * target.warp_size
    most = core.registers // lanes
    return min(most - most % core.register_granule, core.max_registers)


def block_limits(
    target: Target, warps: int, shared_bytes: int, registers: int | None
) -> dict[str, int]:
    """The blocks that each resource has room for."""
    limits = {
        "threads": target.max_threads_per_multiprocessor // target.warp_size // warps,
        "blocks": target.max_blocks_per_multiprocessor,
        "shared memory": target.shared_per_multiprocessor
        // max(shared_taken(target, shared_bytes), 1),
    }
    if registers and target.timing is not None:
        core = target.timing.core
        each = rounded_up(registers, core.register_granule) * target.warp_size
        limits["registers"] = core.registers // core.schedulers // each * core.schedulers // warps
    return {resource: max(blocks, 1) for resource, blocks in limits.items()}


@lru_cache(256)
def resident_blocks(
    target: Target, threads: int, shared_bytes: int, registers: int | None = None
) -> int:
    warps = -(-threads // target.warp_size)
    return min(block_limits(target, warps, shared_bytes, registers).values())


@lru_cache(256)
def resident_clusters(target: Target, blocks_each: int, size: int, spreads: bool = True) -> int:
    """On the whole machine, if a multiprocessor has room for `blocks_each`. A cluster lies within
    one group of multiprocessors. `spreads`: it needs one of them for each of its blocks."""
    assert target.clusters is not None
    blocks_each = min(blocks_each, target.clusters.max_blocks_per_multiprocessor)
    left, count = target.multiprocessors, 0
    for group in cycle(target.clusters.groups):
        group = min(group, left)
        count += group * blocks_each // size if group >= size or not spreads else 0
        if not (left := left - group):
            break
    return count
