"""The figures of a target that can be timed."""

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
