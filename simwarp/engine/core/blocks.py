"""Slots for resident blocks, and starting and ending the blocks that run in them."""

from simwarp.engine.core.basics import allocate, mix, notify, random_bits
from simwarp.engine.core.collectives import release_served_lanes
from simwarp.engine.core.paths import add_path, give_up_join
from simwarp.engine.state import (
    BARRIERS,
    BLOCK_ENDED,
    BLOCK_STARTED,
    JOINS_PER_LANE,
    Barrier,
    Block,
    Instr,
    Join,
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
def _new_slot(worker: Worker) -> Block:
    """Null if the host has no memory for it."""
    launch = worker.launch
    lanes, warps = launch.warp_size, launch.warps
    paths_bytes = (lanes + 1) * size_of(Path) + JOINS_PER_LANE * lanes * size_of(Join)
    warp_bytes = (launch.register_bytes + paths_bytes + lanes * (8 + launch.local_bytes) + 63) & -64
    headers = (size_of(Block) + warps * size_of(Warp) + 63) & -64
    shared_bytes = (launch.shared_bytes + 63) & -64
    memory = allocate(worker, headers + shared_bytes + warps * warp_bytes)
    block = at(Block, memory)
    if memory == 0:
        return block
    block.warps = at(Warp, memory + size_of(Block))
    block.slot = worker.slots
    worker.slots += 1
    for index in range(warps):
        warp = block.warps[index]
        warp.worker = worker
        warp.block = block
        warp.index = index
        warp.clock = -1
        warp.launched = shift_right(-1, 64 - least(lanes, launch.threads - index * lanes))
        warp.registers = memory + headers + shared_bytes + index * warp_bytes
        warp.paths = at(Path, warp.registers + launch.register_bytes)
        warp.joins = at(Join, address(warp.paths[lanes + 1]))
        warp.spins = at(Int64s, address(warp.paths) + paths_bytes)
        warp.bases[_SHARED] = memory + headers
        warp.bases[_LOCAL] = address(warp.spins) + 8 * lanes
        _fill_special(warp, _WARPID, index)
        for lane in range(lanes):
            _set_thread_index(warp, lane, index * lanes + lane)
    return block


@jitted
def _unwrite(start: int, size: int) -> None:
    """The size is rounded up to eight bytes."""
    for word in range((size + 7) >> 3):
        at(Int64s, start)[word] = UNWRITTEN


@inlined
def _start(block: Block, number: int, multiprocessor: int) -> None:
    """Readies a slot to run the block with this place in the grid."""
    worker = block.warps.worker
    launch = worker.launch
    block.number = number
    block.live_warps = launch.warps
    block.cursor = block.ran = block.waited = block.patience = 0
    if launch.seed:
        worker.random = mix(launch.seed, number)  # so a block's schedule is the same on any worker
        block.first_warp = remainder(random_bits(worker), launch.warps)
    if block.open_barriers:  # threads may exit after `bar.arrive`
        clear(address(block.barriers), BARRIERS * size_of(Barrier))
        block.open_barriers = 0
    _unwrite(block.warps.bases[_SHARED], launch.shared_bytes)
    x, rest = remainder(number, launch.grid[0]), quotient(number, launch.grid[0])
    y, z = remainder(rest, launch.grid[1]), quotient(rest, launch.grid[1])
    for index in range(launch.warps):
        warp = block.warps[index]
        warp.live = warp.launched
        warp.joins_used = warp.polls = warp.stepped = 0
        if warp.arriving:
            clear(address(warp.arrived), 8 * BARRIERS)
            warp.arriving = 0
        add_path(warp, 0, warp.launched, at(Join, 0), 0)
        _fill_special(warp, _CTAID, x)
        _fill_special(warp, _CTAID + 1, y)
        _fill_special(warp, _CTAID + 2, z)
        _fill_special(warp, _SMID, multiprocessor)
        for lane in range(launch.warp_size if launch.cleared_local_bytes else 0):
            _unwrite(warp.bases[_LOCAL] + lane * launch.local_bytes, launch.cleared_local_bytes)
    notify(block.warps, at(Instr, 0), 0, BLOCK_STARTED)


@jitted
def admit(worker: Worker, number: int, multiprocessor: int) -> Block:
    """Starts a block in a free slot, and makes it the current one of the resident ring. Null if the
    host has no memory for it."""
    block = worker.spare
    if block:
        worker.spare = block.next
    else:
        block = _new_slot(worker)
        if not block:
            return block
    before = worker.current if worker.resident else block
    block.next = before.next if worker.resident else block
    block.previous = before
    block.next.previous = before.next = block
    worker.current = block
    worker.resident += 1
    _start(block, number, multiprocessor)
    return block


@inlined
def retire(block: Block) -> None:
    """Ends a block whose threads have all exited, and frees its slot."""
    worker = block.warps.worker
    worker.finished_blocks += 1
    notify(block.warps, at(Instr, 0), 0, BLOCK_ENDED)
    block.previous.next = block.next
    block.next.previous = block.previous
    worker.resident -= 1
    worker.current = block.previous if worker.resident else at(Block, 0)
    block.next = worker.spare
    worker.spare = block


@rare
def unstick(block: Block) -> bool:
    """When no warp of the block can run: lets some lanes stop waiting for their own warp.

    False if there are none, so that only another block can help.
    """
    launch = block.warps.worker.launch
    if launch.lockstep:
        return False
    for index in range(launch.warps):
        if release_served_lanes(block.warps[index]) or give_up_join(block.warps[index]):
            return True
    return False
