"""The barrier of a cluster. It is complete when every thread has arrived or exited."""

from simwarp.engine.core.basics import notify
from simwarp.engine.core.paths import merge_paths, running_path
from simwarp.engine.state import (
    AT_CLUSTER_BARRIER,
    CLUSTER_ARRIVE,
    CLUSTER_ARRIVED,
    CLUSTER_OPENED,
    CLUSTER_PASSED,
    READY,
    Cluster,
    Instr,
    Path,
    Warp,
)
from simwarp.native.jit import rare
from simwarp.native.primitives import at


@rare
def _pass(warp: Warp, path: Path) -> None:
    notify(warp, warp.worker.launch.code[path.pc], path.mask, CLUSTER_PASSED)
    warp.cluster_due &= ~path.mask
    path.state = READY
    path.pc += 1


@rare
def open_if_complete(cluster: Cluster) -> None:
    while cluster.arrived_warps < cluster.warp_count:
        warp = cluster.warps[cluster.arrived_warps]
        if warp.live & ~warp.cluster_arrived:
            return
        cluster.arrived_warps += 1
    cluster.phase += 1
    cluster.arriving = cluster.arrived_warps = 0
    cluster.warps.worker.epoch += 1
    notify(cluster.warps, at(Instr, 0), 0, CLUSTER_OPENED)
    for index in range(cluster.warp_count):
        warp = cluster.warps[index]
        warp.cluster_due, warp.cluster_arrived = warp.cluster_arrived, 0
        for place in range(warp.path_count):
            if warp.paths[place].state == AT_CLUSTER_BARRIER:
                _pass(warp, warp.paths[place])
        merge_paths(warp)


@rare
def reach_cluster_barrier(warp: Warp, instr: Instr) -> None:
    path, cluster = running_path(warp), warp.block.cluster
    if instr.mode == CLUSTER_ARRIVE:
        notify(warp, instr, path.mask, CLUSTER_ARRIVED)
        warp.cluster_arrived |= path.mask
        warp.cluster_due &= ~path.mask
        path.pc += 1
        cluster.arriving = 1
        open_if_complete(cluster)
    elif path.mask & ~warp.cluster_due:
        path.state = AT_CLUSTER_BARRIER
    else:
        _pass(warp, path)
