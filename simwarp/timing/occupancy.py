"""How many blocks a multiprocessor holds."""

from __future__ import annotations

from simwarp.diagnostics.errors import LaunchError
from simwarp.targets import Target
from simwarp.targets.timing import TimingFigures
from simwarp.timing.model.state import MAX_WARPS


def figures_of(target: Target) -> TimingFigures:
    if target.timing is None:
        raise LaunchError(f"{target.name} has no [timing] table, so it cannot be timed")
    if target.max_threads_per_multiprocessor > MAX_WARPS * target.warp_size:
        raise LaunchError(
            f"the timing model holds at most {MAX_WARPS} warps on a multiprocessor, and "
            f"{target.name} has {target.max_threads_per_multiprocessor // target.warp_size}"
        )
    return target.timing


def rounded_up(number: int, granule: int) -> int:
    return number + -number % granule


def shared_taken(target: Target, shared_bytes: int) -> int:
    core = figures_of(target).core
    return rounded_up(shared_bytes + core.shared_reserved, core.shared_granule)


def most_registers(target: Target, warps: int) -> int:
    """That a thread may have if a multiprocessor is to hold so many warps."""
    core = figures_of(target).core
    lanes = rounded_up(warps, core.schedulers) * target.warp_size
    most = core.registers // lanes
    return min(most - most % core.register_granule, core.max_registers)


def block_limits(target: Target, warps: int, registers: int, shared_bytes: int) -> dict[str, int]:
    """The blocks that each resource has room for."""
    core = figures_of(target).core
    each = rounded_up(registers, core.register_granule) * target.warp_size
    return {
        "threads": max(target.max_threads_per_multiprocessor // target.warp_size // warps, 1),
        "blocks": target.max_blocks_per_multiprocessor,
        "shared memory": max(
            target.shared_per_multiprocessor // max(shared_taken(target, shared_bytes), 1), 1
        ),
        "registers": core.registers // core.schedulers // each * core.schedulers // warps,
    }
