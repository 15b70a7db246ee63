"""Hands blocks to multiprocessors as room comes free."""

from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import (
    address,
    at,
    clear,
    greatest,
    least,
    lowest,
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
    CacheSet,
    Gate,
    Model,
    Multiprocessor,
    Runner,
    Step,
    Tenant,
)

_FULL = 1 << 30


@inlined
def _vacate(model: Model, tenant: Tenant) -> None:
    tenant.next = at(Tenant, 0)
    if model.first_vacant:
        model.last_vacant.next = tenant
    else:
        model.first_vacant = tenant
    model.last_vacant = tenant


@rare
def set_up(model: Model, tenants: Tenant, runners: Runner, boards: int, l1: int) -> None:
    """Shares this zeroed memory out. The first blocks go round the multiprocessors."""
    warps, each, number = model.worker.launch.warps, model.tenants_each, 0
    while number < each:
        index = 0
        while index < model.used:
            home, tenant = model.multiprocessors[index], tenants[index * each + number]
            home.runners = runners[index * each * warps]
            home.tenants = tenants[index * each]
            home.l1 = at(CacheSet, l1)[index * model.l1_sets]
            home.index = index
            home.partition = remainder(index, model.figures.partitions)
            home.soonest = NEVER
            place = 0 if number else MAX_WARPS
            while place:
                place -= 1
                home.wakes[place] = NEVER
            tenant.home = home
            tenant.first = number * warps
            tenant.runners = home.runners[tenant.first]
            tenant.boards = boards + 8 * model.board_size * warps * (index * each + number)
            _vacate(model, tenant)
            index += 1
        number += 1


@jitted
def _favour_oldest(model: Model, home: Multiprocessor) -> None:
    """Schedulers look at warps in order, starting from the oldest block's."""
    oldest, number = NEVER, 0
    while number < model.tenants_each:
        tenant = home.tenants[number]
        if tenant.live and tenant.number < oldest:
            oldest = tenant.number
            home.favoured = -1 << tenant.first
        number += 1


@jitted
def retire(model: Model, home: Multiprocessor, runner: Runner) -> None:
    tenant = runner.tenant
    free_chunk(model, runner.reading)
    runner.backlog = _FULL
    model.finish = greatest(model.finish, runner.since)
    tenant.free_at = greatest(tenant.free_at, runner.since + model.figures.block_latency)
    tenant.live -= 1
    if tenant.live == 0:
        model.resident -= 1
        home.resident -= 1
        if home.resident == 0:
            home.active_cycles += greatest(runner.since - home.active_since, 0)
        _vacate(model, tenant)
        _favour_oldest(model, home)


@jitted
def _start(model: Model, tenant: Tenant, cycle: int) -> None:
    home, worker = tenant.home, model.worker
    tenant.number = worker.next_block
    worker.next_block += 1
    tenant.begun = 0
    tenant.live = worker.launch.warps
    while tenant.used_gates:
        clear(address(tenant.gates[lowest(tenant.used_gates)]), size_of(Gate))
        tenant.used_gates &= tenant.used_gates - 1
    model.resident += 1
    if home.resident == 0:
        home.active_since = cycle
    home.resident += 1
    home.soonest = least(home.soonest, cycle)
    _favour_oldest(model, home)
    index = 0
    while index < tenant.live:
        runner, chunk = tenant.runners[index], new_chunk(model)
        if not chunk:
            return
        # Queues that all began on a chunk's boundary would crowd a few sets of the host's cache.
        chunk = at(Int64s, address(chunk) + 64 * ((tenant.first + index) & 15))
        chunk[0] = EMPTY
        runner.reading = runner.header = chunk
        runner.writing = at(Int64s, address(chunk) + 8)
        runner.backlog = 1
        runner.step = runner.end = at(Step, 0)
        runner.tenant = tenant
        runner.board = at(Int64s, tenant.boards + 8 * model.board_size * index)
        runner.blame = WAITING
        runner.turn = runner.recorded = runner.waited = runner.longest = 0
        start = cycle + (index * model.figures.warp_ticks >> TICK_BITS)
        runner.since = home.wakes[tenant.first + index] = start
        index += 1


@jitted
def dispatch(model: Model, until: int) -> int:
    """Starts the blocks that are due before this cycle. Returns when the next one is."""
    worker = model.worker
    while model.first_vacant and worker.next_block < worker.launch.blocks and not model.draining:
        tenant = model.first_vacant
        due = greatest(model.dispatch_free, tenant.free_at << TICK_BITS)
        if due >> TICK_BITS >= until or worker.status:
            return due >> TICK_BITS
        model.first_vacant = tenant.next
        model.dispatch_free = due + model.figures.block_ticks
        _start(model, tenant, due >> TICK_BITS)
    return NEVER
