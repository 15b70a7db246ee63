"""Which clusters a launch may have."""

from __future__ import annotations

import math

import attrs

from simwarp.diagnostics.errors import LaunchError
from simwarp.diagnostics.findings import Index3
from simwarp.targets import Target


@attrs.frozen
class ClusterRules:
    """What a kernel declares."""

    required: Index3 | None = None
    must_be_set: bool = False
    most_blocks: int | None = None
    counts_clusters: bool = False
    """A launch gives the grid in clusters, as with `__block_size__`."""

    def choose(self, asked: Index3 | None) -> Index3 | None:
        if asked and self.required not in (None, asked):
            raise LaunchError(f"the kernel needs clusters of {self.required} blocks, not {asked}")
        cluster = asked or self.required
        if cluster is None and self.must_be_set:
            raise LaunchError("the kernel needs clusters, and the launch does not give their size")
        if cluster and self.most_blocks and math.prod(cluster) > self.most_blocks:
            raise LaunchError(
                f"a cluster of {math.prod(cluster)} blocks is over the limit of "
                f"{self.most_blocks} that the kernel declares"
            )
        return cluster

    def in_blocks(self, grid: Index3) -> Index3:
        if not (self.counts_clusters and self.required):
            return grid
        x, y, z = (clusters * size for clusters, size in zip(grid, self.required))
        return x, y, z


NO_RULES = ClusterRules()


def check_division(grid: Index3, cluster: Index3) -> None:
    if not all(cluster) or any(blocks % size for blocks, size in zip(grid, cluster)):
        raise LaunchError(f"a grid of {grid} blocks does not divide into clusters of {cluster}")


def check_size(cluster: Index3, target: Target) -> None:
    size = math.prod(cluster)
    if size > 1 and target.clusters is None:
        raise LaunchError(f"{target.name} does not have thread-block clusters")
    if target.clusters and size > target.clusters.max_blocks:
        raise LaunchError(
            f"a cluster of {size} blocks is over the limit of {target.clusters.max_blocks} on "
            f"{target.name}"
        )
