"""Chooses which cluster and warp run, when nothing is timed.

A cluster, which is usually one block, runs to its end, its warps in turn. One that waits for others
is parked, and another is admitted, up to what the target holds at once.
"""

from simwarp.engine.core.basics import free_allocations, mix, random_bits
from simwarp.engine.core.blocks import admit, block_number, place_in_grid, put_on, retire, unstick
from simwarp.engine.core.interpreter import advance, count_run
from simwarp.engine.core.paths import yield_path
from simwarp.engine.state import (
    DEADLOCK,
    FINISHED,
    RUNNING,
    WAITED,
    Cluster,
    Instr,
    Launch,
    Worker,
)
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, call, fetch_and_add, least, remainder, shift_right

__all__ = ["free_allocations", "run"]

_TURN = 4096
"""Steps that a warp runs before the next one gets its turn."""
_PATIENCE = 16
"""Rounds in which a cluster may poll in vain before another cluster runs."""


@rare
def _shuffled(launch: Launch, place: int) -> int:
    """Clusters swap places only with those that could be resident with them, as on the hardware."""
    start = place - remainder(place, launch.residency)
    count = least(launch.residency, launch.clusters - start)
    key, size = shift_right(mix(launch.seed, start), 8), 1
    while size < count:
        size *= 2
    place -= start
    while True:  # a bijection on `size` numbers, repeated until it lands among the `count`
        place = (place * (key >> 24 | 1) + key) & (size - 1)
        place ^= place >> 1
        if place < count:
            return start + place


@inlined
def _claim_next(worker: Worker) -> None:
    launch = worker.launch
    worker.next_cluster += 1
    if launch.chunk and remainder(worker.next_cluster, launch.chunk) == 0:
        worker.next_cluster = fetch_and_add(address(launch.unclaimed), launch.chunk)


@jitted
def _admit_next(worker: Worker) -> bool:
    launch, place = worker.launch, worker.next_cluster
    if place >= launch.clusters or worker.resident >= launch.residency:
        return False
    _claim_next(worker)
    number = _shuffled(launch, place) if launch.seed else place
    cluster, size = admit(worker, number), launch.cluster_size
    for rank in range(size if cluster else 0):
        put_on(cluster.blocks[rank], remainder(number * size + rank, launch.multiprocessors))
    return True


@rare
def _sweep(worker: Worker, stretch: Instr, limit: int) -> None:
    """Runs blocks in a free slot without admitting them. One in which a warp is refused is
    admitted after all, with the warps before that one at their `exit`."""
    launch, block = worker.launch, worker.spare.blocks
    warps, end, handler = launch.warps, stretch.target, stretch.handler
    steps = warps * (end + 1)
    # The stretch corrects the counts. A warp that diverges runs some joins more than once.
    while worker.next_cluster < launch.clusters and worker.steps + 2 * steps < limit:
        place_in_grid(block, block_number(launch, worker.next_cluster, 0))
        if call(handler, stretch, 0, block.warps.constants, 0, warps - 1, block.warps) == 0:
            done = worker.stopped_warp.index
            _admit_next(worker)
            for index in range(done):
                block.warps[index].paths.pc = end
                count_run(worker, block.warps[index], 0, end, block.warps[index].launched)
            return
        _claim_next(worker)
        worker.counts[0] += warps
        worker.counts[end + 1] -= warps
        worker.steps += steps
        worker.finished_blocks += 1


@inlined
def _end_round(worker: Worker, cluster: Cluster) -> None:
    """Every warp of the cluster has had a turn."""
    ran, waited = cluster.ran, int(cluster.ran & WAITED != 0)
    cluster.cursor = cluster.ran = 0
    if cluster.live_warps == 0:
        worker.idle_clusters = 0
        retire(cluster)
        return
    if ran or unstick(cluster.warps, cluster.warp_count):
        worker.idle_clusters = 0
        cluster.patience += waited
        if worker.launch.seed:
            cluster.first_warp = remainder(random_bits(worker), cluster.warp_count)
        if cluster.patience < _PATIENCE:
            # Clusters that wait for each other take turns. If one ran on to its next grid barrier,
            # the others would acquire that arrival too, which hides races between the two.
            if worker.next_cluster >= worker.launch.clusters:
                worker.current = cluster.previous
            return
    else:
        worker.idle_clusters += 1
    cluster.patience = 0
    if not _admit_next(worker):
        worker.current = cluster.previous
        if worker.idle_clusters >= worker.resident:
            worker.status = DEADLOCK


@inlined
def _take_turns(worker: Worker, cluster: Cluster, limit: int) -> None:
    """The rest of a round, unless the status changes or the steps reach the limit."""
    warps, count, first = cluster.warps, cluster.warp_count, cluster.first_warp
    for cursor in range(cluster.cursor, count):
        index = cursor + first
        warp, began = warps[index if index < count else index - count], worker.steps
        outcome = advance(warp, _TURN)
        cluster.ran |= outcome
        if worker.status != RUNNING:
            return
        cluster.cursor = cursor + 1
        if worker.steps - began >= _TURN:
            yield_path(warp)
        if worker.steps >= limit:
            return


@jitted
def run(worker: Worker, limit: int) -> None:
    """Runs until the status changes or `Worker.steps` reaches the limit. Where it stops for the
    limit has no effect on the schedule."""
    while worker.status == RUNNING and worker.steps < limit:
        cluster = worker.current
        if not cluster:
            stretch = worker.launch.sweep
            if stretch and worker.spare:
                _sweep(worker, stretch, limit)
            if not worker.current and not _admit_next(worker):
                worker.status = FINISHED
        elif cluster.cursor == cluster.warp_count:
            _end_round(worker, cluster)
        else:
            _take_turns(worker, cluster, limit)
