"""Watches the engine, counts, and fills the warps' queues."""

from simwarp.engine.async_state import COPY_ISSUED
from simwarp.engine.core.basics import lane_value
from simwarp.engine.core.paths import running_path
from simwarp.engine.core.regions import is_a_peers
from simwarp.engine.state import (
    AT_BARRIER,
    BARRIER_OPENED,
    BARRIER_REACHED,
    DIVERGED,
    FENCED,
    LANES_MET,
    NO_GUARD,
    READY,
    Instr,
    Warp,
    Watcher,
)
from simwarp.engine.warpgroup_state import PRODUCT_ISSUED
from simwarp.ir.addresses import Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_bit, each_lane
from simwarp.native.primitives import address, at, greatest, least, lowest, popcount, quotient
from simwarp.native.structs import Int64s
from simwarp.timing.model.copies import on_asynchrony
from simwarp.timing.model.memory import COUNT_BITS
from simwarp.timing.model.patterns import distinct, line_of, summarise
from simwarp.timing.model.products import on_products
from simwarp.timing.model.queues import close_run, reserve, word_of
from simwarp.timing.model.state import (
    ARRIVE,
    FOLLOWS,
    GLOBAL_ACCESS,
    LINE_SHIFT,
    LOCAL_ACCESS,
    MATCHES,
    MAX_WARPS,
    REMOTE,
    REPEATS_SHIFT,
    RUN,
    SECTORS,
    SHARED_ACCESS,
    STALL_FOR,
    STALLS,
    WAIT,
    Model,
    Step,
    WarpSlot,
)

_SHARED, _LOCAL, _CONST = int(Space.SHARED), int(Space.LOCAL), int(Space.CONST)
_LONGEST_SLEEP = 1_000_000
"""Nanoseconds, as PTX has it."""


@inlined
def _slot_of(model: Model, warp: Warp) -> WarpSlot:
    return model.feeding.warp_slots[warp.index]


@jitted
def on_run(watcher: Watcher, warp: Warp, first: int, end: int, lanes: int) -> None:
    if first != end:
        model = at(Model, watcher.state)
        model.tallies[first].lanes += popcount(lanes)
        model.tallies[end].lanes -= popcount(lanes)
        close_run(model, _slot_of(model, warp), word_of(RUN, first, end))


@jitted
def _queue_shared(
    model: Model, warp_slot: WarpSlot, step: Step, addresses: Int64s, origin: int, lanes: int
) -> None:
    base = line_of(model, addresses, origin, lanes)
    pattern = summarise(model, addresses, base, lanes, step.size, step.kind, step.flags, 0)
    pc = step.pc + step.partner
    tally = model.tallies[pc]
    tally.shared_requests += int(step.partner == 0)
    tally.wavefronts += pattern.wavefronts
    tally.conflicts += pattern.conflicts
    value, model.held_remote = pattern.wavefronts | model.held_remote, 0
    reserve(model, warp_slot, 1)[0] = word_of(SHARED_ACCESS, pc, value)


@jitted
def _note_repeats(model: Model, warp_slot: WarpSlot, step: Step, words: Int64s, count: int) -> None:
    """Notes in a store's lines the sectors that the one before it has too."""
    follows = step.chain & FOLLOWS != 0 and model.stored_by == address(warp_slot)
    follows = follows and model.stored_count == count
    model.stored_by = address(warp_slot)
    model.stored_count = count
    for place in range(count):
        earlier, word = model.stored[place], words[1 + place]
        model.stored[place] = word
        if follows and earlier >> LINE_SHIFT == word >> LINE_SHIFT:
            words[1 + place] = word | (earlier & SECTORS) << REPEATS_SHIFT


@jitted
def _queue_cached(
    model: Model,
    warp_slot: WarpSlot,
    step: Step,
    addresses: Int64s,
    origin: int,
    lanes: int,
    kind: int,
) -> int:
    """Returns the sectors."""
    base = line_of(model, addresses, origin, lanes)
    pattern = summarise(model, addresses, base, lanes, step.size, step.kind, step.flags, 1)
    count, first = pattern.count, (origin + base) >> model.figures.line_shift << LINE_SHIFT
    words = reserve(model, warp_slot, count + 1)
    words[0] = word_of(kind, step.pc, pattern.wavefronts << COUNT_BITS | count)
    for place in range(count):
        words[1 + place] = pattern.lines[place] + first
    if step.chain:
        _note_repeats(model, warp_slot, step, words, count)
    return pattern.sectors


@rare
def _queue_by_space(model: Model, warp_slot: WarpSlot, warp: Warp, step: Step, lanes: int) -> None:
    """Collects the lanes of an access that reaches several regions, or local memory."""
    worker, launch, block_slot = warp.worker, warp.worker.launch, warp_slot.block_slot
    region, instr = worker.region, launch.code[step.pc]
    model.held_lanes |= lanes
    model.held_shared |= lanes if region.space == _SHARED else 0
    model.held_local |= lanes if region.space == _LOCAL else 0
    for lane in each_lane(lanes):
        place = worker.offsets[lane] + region.host
        if region.space == _LOCAL:  # the lanes' copies are interleaved, and each warp has its own
            owner = block_slot.sm.index * MAX_WARPS + block_slot.first + warp.index
            unit = greatest(step.size, 4)
            place = ((place & -unit) + owner * launch.local_bytes) * launch.warp_size
            place += model.local_memory + lane * unit
        elif region.space != _SHARED:
            place = worker.offsets[lane] + region.physical
        model.held[lane] = place
    if model.held_lanes != _enabled(warp, instr):
        return
    tally, others = model.tallies[step.pc], model.held_lanes ^ model.held_shared ^ model.held_local
    if model.held_shared:
        _queue_shared(model, warp_slot, step, model.held, 0, model.held_shared)
    if model.held_local:
        tally.local_requests += 1
        _queue_cached(model, warp_slot, step, model.held, 0, model.held_local, LOCAL_ACCESS)
    if others:
        sectors = _queue_cached(model, warp_slot, step, model.held, 0, others, GLOBAL_ACCESS)
        if instr.space < _CONST:
            tally.global_requests += 1
            tally.global_sectors += sectors
    model.held_lanes = model.held_shared = model.held_local = 0


@inlined
def _enabled(warp: Warp, instr: Instr) -> int:
    lanes = running_path(warp).mask
    if instr.guard == NO_GUARD:
        return lanes
    return lanes & (at(Int64s, warp.registers + instr.guard)[0] ^ instr.flip)


@jitted
def on_access(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    model, worker = at(Model, watcher.state), warp.worker
    step, region, warp_slot = model.steps[instr.pc], worker.region, _slot_of(model, warp)
    if step.size == 0:  # merged into another access, or an operand in constant memory
        return
    model.held_remote |= REMOTE * int(is_a_peers(warp, region))
    if lanes != _enabled(warp, instr) or region.space >= _LOCAL:
        _queue_by_space(model, warp_slot, warp, step, lanes)
    elif region.space == _SHARED:
        _queue_shared(model, warp_slot, step, worker.offsets, region.host, lanes)
    else:
        tally, origin = model.tallies[instr.pc], region.physical
        tally.global_requests += 1
        tally.global_sectors += _queue_cached(
            model, warp_slot, step, worker.offsets, origin, lanes, GLOBAL_ACCESS
        )


@jitted
def _queue_waits(model: Model, first: Warp) -> None:
    """The warps at a barrier that has just opened wait for every arrival queued so far."""
    number = first.worker.barrier
    arrivals = model.feeding.barriers[number].queued
    for index in each_bit(first.block.barriers[number].warps):
        warp = first[index]
        for place in range(warp.path_count):
            if warp.paths[place].state == AT_BARRIER and warp.paths[place].waits_for == number:
                close_run(model, _slot_of(model, warp), word_of(WAIT, number, arrivals))
                break


@rare
def _queue_match(model: Model, warp: Warp, instr: Instr, lanes: int) -> None:
    """A match takes a round for each distinct value."""
    warp_slot = _slot_of(model, warp)
    if lanes != _enabled(warp, instr) or running_path(warp).state != READY:
        return  # met in parts or across paths, and priced as one round
    for lane in each_lane(lanes):
        model.units[lane] = lane_value(warp, instr, instr.outputs, lane)
    cycles = distinct(model.units, lanes) * model.steps[instr.pc].size
    reserve(model, warp_slot, 1)[0] = word_of(SHARED_ACCESS, instr.pc, cycles)


@jitted
def on_event(watcher: Watcher, warp: Warp, instr: Instr, lanes: int, event: int) -> None:
    model = at(Model, watcher.state)
    if event == FENCED:
        tally, step = model.tallies[instr.pc], model.steps[instr.pc]
        tally.entered += 1
        tally.entering_lanes += popcount(lanes)
        tally.divergent += int(lanes != running_path(warp).mask)
        if step.kind == STALLS:
            asked = least(lane_value(warp, instr, 0, lowest(lanes)), _LONGEST_SLEEP)
            cycles = quotient(asked * warp.worker.launch.clock_mhz, 1000)
            reserve(model, _slot_of(model, warp), 1)[0] = word_of(STALL_FOR, instr.pc, cycles)
    elif event == BARRIER_REACHED:
        number = warp.worker.barrier
        model.feeding.used_barriers |= 1 << number
        model.feeding.barriers[number].queued += 1
        close_run(model, _slot_of(model, warp), word_of(ARRIVE, number, 0))
    elif event == BARRIER_OPENED:
        _queue_waits(model, warp)
    elif event == LANES_MET:
        if model.steps[instr.pc].kind == MATCHES:
            _queue_match(model, warp, instr, lanes)
    elif event == DIVERGED:
        model.tallies[instr.pc].divergent += 1
    elif event >= COPY_ISSUED:
        on_asynchrony(model, _slot_of(model, warp), warp, model.steps[instr.pc], event)
    elif event >= PRODUCT_ISSUED:
        on_products(model, _slot_of(model, warp), warp, model.steps[instr.pc], event)
