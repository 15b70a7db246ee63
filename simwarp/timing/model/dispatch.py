"""Hands blocks to multiprocessors as room comes free."""

from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_bit
from simwarp.native.primitives import (
    address,
    at,
    clear,
    greatest,
    least,
    remainder,
    size_of,
)
from simwarp.native.structs import Int64s
from simwarp.timing.model.queues import free_chunk, new_chunk
from simwarp.timing.model.state import (
    EMPTY,
    MAX_WARPS,
    NEVER,
    TICK_BITS,
    WAITING,
    BarrierState,
    BlockSlot,
    CacheSet,
    Model,
    Multiprocessor,
    Step,
    WarpSlot,
)

_FULL = 1 << 30


@inlined
def _vacate(model: Model, block_slot: BlockSlot) -> None:
    block_slot.next = at(BlockSlot, 0)
    if model.first_vacant:
        model.last_vacant.next = block_slot
    else:
        model.first_vacant = block_slot
    model.last_vacant = block_slot


@rare
def set_up(
    model: Model, block_slots: BlockSlot, warp_slots: WarpSlot, scoreboards: int, l1: int
) -> None:
    """Shares this zeroed memory out. The first blocks go round the multiprocessors."""
    warps, each = model.worker.launch.warps, model.slots_each
    block_bytes = 8 * model.scoreboard_size * warps
    for number in range(each):
        for index in range(model.used):
            sm, block_slot = model.multiprocessors[index], block_slots[index * each + number]
            sm.warp_slots = warp_slots[index * each * warps]
            sm.block_slots = block_slots[index * each]
            sm.l1 = at(CacheSet, l1)[index * model.l1_sets]
            sm.index = index
            sm.partition = remainder(index, model.figures.partitions)
            sm.soonest = NEVER
            for place in range(0 if number else MAX_WARPS):
                sm.wakes[place] = NEVER
            block_slot.sm = sm
            block_slot.first = number * warps
            block_slot.warp_slots = sm.warp_slots[block_slot.first]
            block_slot.scoreboards = scoreboards + block_bytes * (index * each + number)
            _vacate(model, block_slot)


@jitted
def _favour_oldest(model: Model, sm: Multiprocessor) -> None:
    """Schedulers look at warps in order, starting from the oldest block's."""
    oldest = NEVER
    for number in range(model.slots_each):
        block_slot = sm.block_slots[number]
        if block_slot.live and block_slot.number < oldest:
            oldest = block_slot.number
            sm.favoured = -1 << block_slot.first


@jitted
def retire(model: Model, sm: Multiprocessor, warp_slot: WarpSlot) -> None:
    block_slot = warp_slot.block_slot
    free_chunk(model, warp_slot.reading)
    warp_slot.backlog = _FULL
    model.finish = greatest(model.finish, warp_slot.since)
    block_slot.free_at = greatest(block_slot.free_at, warp_slot.since + model.figures.block_latency)
    block_slot.live -= 1
    if block_slot.live == 0:
        model.resident -= 1
        sm.resident -= 1
        if sm.resident == 0:
            sm.active_cycles += greatest(warp_slot.since - sm.active_since, 0)
        _vacate(model, block_slot)
        _favour_oldest(model, sm)


@jitted
def _start(model: Model, block_slot: BlockSlot, cycle: int) -> None:
    sm, worker = block_slot.sm, model.worker
    block_slot.number = worker.next_block
    worker.next_block += 1
    block_slot.begun = 0
    block_slot.live = worker.launch.warps
    for number in each_bit(block_slot.used_barriers):
        clear(address(block_slot.barriers[number]), size_of(BarrierState))
    block_slot.used_barriers = 0
    model.resident += 1
    if sm.resident == 0:
        sm.active_since = cycle
    sm.resident += 1
    sm.soonest = least(sm.soonest, cycle)
    _favour_oldest(model, sm)
    for index in range(block_slot.live):
        warp_slot, chunk = block_slot.warp_slots[index], new_chunk(model)
        if not chunk:
            return
        # Queues that all began on a chunk's boundary would crowd a few sets of the host's cache.
        chunk = at(Int64s, address(chunk) + 64 * ((block_slot.first + index) & 15))
        chunk[0] = EMPTY
        warp_slot.reading = warp_slot.header = chunk
        warp_slot.writing = at(Int64s, address(chunk) + 8)
        warp_slot.backlog = 1
        warp_slot.step = warp_slot.end = at(Step, 0)
        warp_slot.block_slot = block_slot
        scoreboard = block_slot.scoreboards + 8 * model.scoreboard_size * index
        warp_slot.scoreboard = at(Int64s, scoreboard)
        warp_slot.blame = WAITING
        warp_slot.turn = warp_slot.recorded = warp_slot.waited = warp_slot.longest = 0
        start = cycle + (index * model.figures.warp_ticks >> TICK_BITS)
        warp_slot.since = sm.wakes[block_slot.first + index] = start


@jitted
def dispatch(model: Model, until: int) -> int:
    """Starts the blocks that are due before this cycle. Returns when the next one is."""
    worker = model.worker
    while model.first_vacant and worker.next_block < worker.launch.blocks and not model.draining:
        block_slot = model.first_vacant
        due = greatest(model.dispatch_free, block_slot.free_at << TICK_BITS)
        if due >> TICK_BITS >= until or worker.status:
            return due >> TICK_BITS
        model.first_vacant = block_slot.next
        model.dispatch_free = due + model.figures.block_ticks
        _start(model, block_slot, due >> TICK_BITS)
    return NEVER
