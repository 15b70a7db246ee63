"""Hands blocks to multiprocessors as room comes free."""

from simwarp.engine.core.blocks import block_number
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
        if model.ends:
            model.ends[model.ended] = warp_slot.since
        model.ended += 1
        model.resident -= 1
        sm.resident -= 1
        if sm.resident == 0:
            sm.active_cycles += greatest(warp_slot.since - sm.active_since, 0)
        _vacate(model, block_slot)
        _favour_oldest(model, sm)


@jitted
def _start(model: Model, block_slot: BlockSlot, cycle: int) -> None:
    sm, worker = block_slot.sm, model.worker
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
    """Starts the clusters that are due before this cycle. Returns when the next one is."""
    worker = model.worker
    size = worker.launch.cluster_size
    while worker.next_cluster < worker.launch.clusters and not model.draining:
        if size > 1 and model.resident + size > size * worker.launch.residency:
            return NEVER  # no GPC has room for it
        lead = block_slot = model.first_vacant
        due = model.dispatch_free
        for _ in range(size):
            if not block_slot:
                return NEVER
            due, block_slot = greatest(due, block_slot.free_at << TICK_BITS), block_slot.next
        if due >> TICK_BITS >= until or worker.status:
            return due >> TICK_BITS
        for rank in range(size):
            block_slot = model.first_vacant
            model.first_vacant = block_slot.peer = block_slot.next
            block_slot.cluster, block_slot.lead = worker.next_cluster, lead
            block_slot.number = block_number(worker.launch, worker.next_cluster, rank)
            _start(model, block_slot, due >> TICK_BITS)
        model.dispatch_free = due + size * model.figures.block_ticks
        worker.next_cluster += 1
    return NEVER
