"""A kernel's attributes for clusters, and the clusters that a launch of it gets."""

from __future__ import annotations

import math

import attrs

from simwarp.device.clusters import check_division, check_size
from simwarp.diagnostics.errors import LaunchError
from simwarp.diagnostics.findings import Index3
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.modules import Function
from simwarp.hosts.standin.table import Failure
from simwarp.targets import Target

LOAD_BALANCING = 2
"""The last of the scheduling policies."""
_WIDTH, _HEIGHT, _DEPTH, _NON_PORTABLE, _POLICY = range(11, 16)


def described(function: Function) -> dict[str, int]:
    """Members of `cudaFuncAttributes`, in the order of the driver's numbers."""
    rules = function.kernel.cluster_rules
    width, height, depth = rules.required or function.cluster
    return {
        "clusterDimMustBeSet": rules.must_be_set,
        "requiredClusterWidth": width,
        "requiredClusterHeight": height,
        "requiredClusterDepth": depth,
        "nonPortableClusterSizeAllowed": function.allows_large_clusters,
        "clusterSchedulingPolicyPreference": function.cluster_policy,
    }


def check_policy(policy: int) -> None:
    require(0 <= policy <= LOAD_BALANCING, f"{policy} is no policy for scheduling clusters")


def set_attribute(function: Function, number: int, value: int) -> None:
    require(_WIDTH <= number <= _POLICY, f"{number} cannot be set")
    if number == _NON_PORTABLE:
        function.allows_large_clusters = value
    elif number == _POLICY:
        check_policy(value)
        function.cluster_policy = value
    else:
        axis, compiled = number - _WIDTH, function.kernel.cluster_rules.required
        require(value >= 0, "the size is negative")
        require(not compiled or compiled[axis] == value, f"the kernel's clusters are {compiled}")
        function.cluster[axis] = value if compiled is None else 0


def most_blocks(function: Function, target: Target) -> int:
    if target.clusters is None:
        return 1
    limits = target.clusters
    return limits.max_blocks if function.allows_large_clusters else limits.portable_blocks


def chosen(
    function: Function, target: Target, grid: Index3 | None, asked: Index3 | None, runs: bool = True
) -> Index3 | None:
    """Fails as the driver does. `runs`: it is for a launch, and not a query."""
    rules = function.kernel.cluster_rules
    if any(function.cluster):
        x, y, z = function.cluster
        rules = attrs.evolve(rules, required=(x, y, z))
    try:
        if (cluster := rules.choose(asked)) is None:
            return None
        if grid:
            check_division(rules.in_blocks(grid), cluster)
        if runs:
            check_size(cluster, target)
    except LaunchError as error:
        raise Failure(Error.INVALID_CLUSTER_SIZE, str(error)) from None
    size, most = math.prod(cluster), most_blocks(function, target)
    require(
        size <= most or function.allows_large_clusters,
        f"a cluster of {size} blocks is over the {most} that the kernel may have until "
        "cudaFuncAttributeNonPortableClusterSizeAllowed is set",
        Error.INVALID_CLUSTER_SIZE,
    )
    return cluster
