"""A machine that kernels can be run on."""

from __future__ import annotations

from typing import Literal

import attrs


@attrs.frozen(kw_only=True, cache_hash=True)
class Target:
    name: str
    vendor: str
    warp_size: int
    scheduling: Literal["independent", "lockstep"]
    """Whether a divergent path can let the warp's other paths run before it reaches their join."""
    barrier: Literal["live-threads", "live-warps", "all-threads"]
    """Who must arrive at a block barrier."""
    inactive_source: Literal["undefined", "zero"]
    """What a shuffle from a lane that does not take part gives."""
    lockstep_orders_memory: bool
    """Whether a warp's accesses are ordered by running in step."""
    multiprocessors: int
    clock_mhz: int
    max_threads_per_block: int
    max_block: tuple[int, int, int]
    max_grid: tuple[int, int, int]
    max_blocks_per_grid: int
    max_shared_per_block: int
    max_local_per_thread: int
    max_threads_per_multiprocessor: int
    max_blocks_per_multiprocessor: int
    shared_per_multiprocessor: int
