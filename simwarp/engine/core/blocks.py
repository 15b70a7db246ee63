"""Slots for resident blocks, which start and end a cluster at a time."""

from simwarp.engine.core.basics import mix, notify, random_bits
from simwarp.engine.core.collectives import release_served_lanes
from simwarp.engine.core.local_memory import (
    allocate_with_locals,
    fill_words,
    pieces_of,
    start_locals,
)
from simwarp.engine.core.paths import add_path, give_up_join
from simwarp.engine.state import (
    BARRIERS,
    BLOCK_ENDED,
    BLOCK_STARTED,
    JOINS_PER_LANE,
    Barrier,
    Block,
    Cluster,
    Instr,
    Join,
    Launch,
    Path,
    Warp,
    Worker,
)
from simwarp.ir.addresses import UNWRITTEN, Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import (
    address,
    at,
    clear,
    fill_32_words,
    least,
    quotient,
    remainder,
    shift_right,
    size_of,
)
from simwarp.native.structs import Int64s, UInt32s

_SHARED, _LOCAL = int(Space.SHARED), int(Space.LOCAL)
# Places in Launch.special_rows
_TID, _WARPID, _CTAID, _SMID = 0, 3, 4, 7


@inlined
def _fill_special(warp: Warp, which: int, value: int) -> None:
    launch = warp.worker.launch
    if launch.special_rows[which] >= 0:
        row = warp.registers + launch.special_rows[which]
        fill_32_words(row, value)
        if launch.warp_size == 64:
            fill_32_words(row + 128, value)


@jitted
def _set_thread_index(warp: Warp, lane: int, thread: int) -> None:
    launch = warp.worker.launch
    for axis in range(3):
        if launch.special_rows[_TID + axis] >= 0:
            row = at(UInt32s, warp.registers + launch.special_rows[_TID + axis])
            row[lane] = remainder(thread, launch.block[axis])
        thread = quotient(thread, launch.block[axis])


@rare
def _new_slots(worker: Worker) -> Cluster:
    """Null if the host has no memory for them."""
    launch = worker.launch
    lanes, size, warps = launch.warp_size, launch.cluster_size, launch.cluster_size * launch.warps
    paths_bytes = (lanes + 1) * size_of(Path) + JOINS_PER_LANE * lanes * size_of(Join)
    pieces = pieces_of(launch)
    locals_bytes = lanes * launch.local_bytes + 8 * pieces
    warp_bytes = (launch.register_bytes + paths_bytes + 8 * lanes + locals_bytes + 63) & -64
    headers = (size_of(Cluster) + size * size_of(Block) + warps * size_of(Warp) + 63) & -64
    shared_bytes = (launch.cluster_shared_bytes + 63) & -64
    memory = allocate_with_locals(worker, headers + shared_bytes + warps * warp_bytes)
    cluster = at(Cluster, memory)
    if memory == 0:
        return cluster
    cluster.blocks = at(Block, memory + size_of(Cluster))
    cluster.warps, cluster.warp_count = at(Warp, address(cluster.blocks[size])), warps
    for place in range(warps):
        rank, index = quotient(place, launch.warps), remainder(place, launch.warps)
        warp, block = cluster.warps[place], cluster.blocks[rank]
        if index == 0:
            block.warps, block.cluster, block.slot = warp, cluster, worker.slots + rank
            block.rank, block.shared_offset = rank, rank * launch.shared_stride
        warp.worker = worker
        warp.block = block
        warp.index = index
        warp.clock = -1
        warp.launched = shift_right(-1, 64 - least(lanes, launch.threads - index * lanes))
        warp.registers = memory + headers + shared_bytes + place * warp_bytes
        warp.constants = launch.constants[rank]
        warp.hints = at(Int64s, address(worker.hints) + 8 * rank * launch.instructions)
        warp.paths = at(Path, warp.registers + launch.register_bytes)
        warp.joins = at(Join, address(warp.paths[lanes + 1]))
        warp.spins = at(Int64s, address(warp.paths) + paths_bytes)
        warp.bases[_SHARED] = memory + headers
        warp.bases[_LOCAL] = address(warp.spins) + 8 * lanes
        if pieces:
            warp.backed = at(Int64s, warp.bases[_LOCAL] + lanes * launch.local_bytes)
        _fill_special(warp, _WARPID, index)
        for lane in range(lanes):
            _set_thread_index(warp, lane, index * lanes + lane)
    worker.slots += size
    return cluster


@jitted
def block_number(launch: Launch, cluster: int, rank: int) -> int:
    """Its place in the grid. Clusters, and the blocks within one, are counted x fastest too."""
    if launch.chosen:
        cluster = launch.chosen[cluster]
    if launch.cluster_size == 1:
        return cluster
    number, stride = 0, 1
    for axis in range(3):
        size = launch.cluster[axis]
        clusters = quotient(launch.grid[axis], size)
        number += (remainder(cluster, clusters) * size + remainder(rank, size)) * stride
        cluster, rank = quotient(cluster, clusters), quotient(rank, size)
        stride *= launch.grid[axis]
    return number


@inlined
def put_on(block: Block, multiprocessor: int) -> None:
    for index in range(block.warps.worker.launch.warps):
        _fill_special(block.warps[index], _SMID, multiprocessor)


@inlined
def place_in_grid(block: Block, number: int) -> None:
    grid, coordinates = block.warps.worker.launch.grid, block.coordinates
    block.number = number
    rest = quotient(number, grid[0]) if number >= grid[0] else 0
    z = quotient(rest, grid[1]) if rest >= grid[1] else 0
    coordinates[0] = number - rest * grid[0]
    coordinates[1] = rest - z * grid[1]
    coordinates[2] = z


@inlined
def _start(block: Block, number: int) -> None:
    """Readies a slot to run the block with this place in the grid."""
    launch = block.warps.worker.launch
    place_in_grid(block, number)
    block.live_warps = launch.warps
    if block.open_barriers:  # threads may exit after `bar.arrive`
        clear(address(block.barriers), BARRIERS * size_of(Barrier))
        block.open_barriers = 0
    fill_words(block.warps.bases[_SHARED] + block.shared_offset, launch.shared_bytes, UNWRITTEN)
    x, y, z = block.coordinates[0], block.coordinates[1], block.coordinates[2]
    for index in range(launch.warps):
        warp = block.warps[index]
        warp.live = warp.launched
        warp.joins_used = warp.polls = warp.stepped = warp.cluster_due = 0
        if warp.arriving:
            clear(address(warp.arrived), 8 * BARRIERS)
            warp.arriving = 0
        add_path(warp, 0, warp.launched, at(Join, 0), 0)
        _fill_special(warp, _CTAID, x)
        _fill_special(warp, _CTAID + 1, y)
        _fill_special(warp, _CTAID + 2, z)
        start_locals(warp)
    notify(block.warps, at(Instr, 0), 0, BLOCK_STARTED)


@jitted
def admit(worker: Worker, number: int) -> Cluster:
    """Starts a cluster in free slots, and makes it the current one of the resident ring. Null if
    the host has no memory for it. The scheduler then puts each block on a multiprocessor."""
    launch, cluster = worker.launch, worker.spare
    if cluster:
        worker.spare = cluster.next
    else:
        cluster = _new_slots(worker)
        if not cluster:
            return cluster
    before = worker.current if worker.resident else cluster
    cluster.next = before.next if worker.resident else cluster
    cluster.previous = before
    cluster.next.previous = before.next = cluster
    worker.current = cluster
    worker.resident += 1
    cluster.live_warps = cluster.warp_count
    cluster.phase = cluster.cursor = cluster.ran = cluster.patience = 0
    if launch.seed:
        worker.random = mix(launch.seed, number)  # so its schedule is the same on any worker
        cluster.first_warp = remainder(random_bits(worker), cluster.warp_count)
    for rank in range(launch.cluster_size):
        _start(cluster.blocks[rank], block_number(launch, number, rank))
    return cluster


@inlined
def retire(cluster: Cluster) -> None:
    """Ends a cluster whose threads have all exited, and frees its slots."""
    worker = cluster.warps.worker
    worker.finished_blocks += worker.launch.cluster_size
    for rank in range(worker.launch.cluster_size):
        notify(cluster.blocks[rank].warps, at(Instr, 0), 0, BLOCK_ENDED)
    cluster.previous.next = cluster.next
    cluster.next.previous = cluster.previous
    worker.resident -= 1
    worker.current = cluster.previous if worker.resident else at(Cluster, 0)
    cluster.next = worker.spare
    worker.spare = cluster


@rare
def unstick(warps: Warp, count: int) -> bool:
    """When none of these warps can run: lets some lanes stop waiting for their own warp.

    False if there are none, so that only other warps can help.
    """
    if warps.worker.launch.lockstep:
        return False
    for index in range(count):
        if release_served_lanes(warps[index]) or give_up_join(warps[index]):
            return True
    return False
