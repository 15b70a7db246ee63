"""One multiprocessor, cycle by cycle: schedulers, scoreboards, pipes and barriers."""

from simwarp.engine.core.paths import running_path
from simwarp.engine.state import RUNNING
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_bit
from simwarp.native.primitives import address, at, clear, greatest, least, lowest
from simwarp.timing.model.dispatch import retire
from simwarp.timing.model.feed import refill, wake, waking_before
from simwarp.timing.model.memory import execute, expect_access, moment
from simwarp.timing.model.queues import peek, skip
from simwarp.timing.model.state import (
    ARRIVE,
    BARRIER,
    BLAME,
    BLAME_BITS,
    BRANCH,
    DEPENDENCY,
    EMPTY,
    END,
    MAX_WARPS,
    MEMORY_PIPE,
    MEMORY_QUEUE,
    NEVER,
    NOT_SELECTED,
    PC_MASK,
    PIPE,
    REASON_SLOTS,
    RUN,
    SCHEDULER,
    VALUE_SHIFT,
    WAIT,
    WAITING,
    WINDOW,
    BarrierState,
    Model,
    Multiprocessor,
    Step,
    WarpSlot,
)
from simwarp.timing.model.vectors import prefetch, smallest

_LONGEST_WAIT = (1 << 27) - 1
"""That a row of the timeline can show."""


@rare
def _record(model: Model, warp_slot: WarpSlot, step: Step, place: int, cycle: int) -> None:
    if model.timeline_rows < warp_slot.recorded:
        row, block_slot = model.timeline[model.timeline_rows], warp_slot.block_slot
        model.timeline_rows += 1
        row.cycle = cycle
        row.block = block_slot.number
        row.warp = place - block_slot.first
        row.multiprocessor = block_slot.sm.index
        row.pc = step.pc
        if step.slots:
            row.stall = warp_slot.waited
            row.reason = warp_slot.longest & (REASON_SLOTS - 1) if row.stall else 0
            warp_slot.waited = warp_slot.longest = 0


@inlined
def _account(model: Model, warp_slot: WarpSlot, until: int) -> None:
    """Blames the warp's wait up to this moment."""
    cycles = greatest((until >> BLAME_BITS) - warp_slot.since, 0)
    model.stalls[until & BLAME] += cycles
    warp_slot.since += cycles
    if warp_slot.recorded:
        warp_slot.waited = least(warp_slot.waited + cycles, _LONGEST_WAIT)
        reason = least(cycles, _LONGEST_WAIT) * REASON_SLOTS + (until & (REASON_SLOTS - 1))
        warp_slot.longest = greatest(warp_slot.longest, reason)


@inlined
def _operands_ready(model: Model, warp_slot: WarpSlot, step: Step) -> int:
    scoreboard = warp_slot.scoreboard
    ready = greatest(scoreboard[step.first], scoreboard[step.second])
    ready = greatest(ready, scoreboard[step.third])
    ready = greatest(ready, scoreboard[step.guard] + (model.figures.guard_delay << BLAME_BITS))
    place = step.more
    while place and model.lists[place]:
        ready = greatest(ready, scoreboard[model.lists[place]])
        place += 1
    return ready


@inlined
def _write_results(model: Model, warp_slot: WarpSlot, step: Step, result: int) -> None:
    warp_slot.scoreboard[step.output] = result
    place = step.more - 1
    while place > 0 and model.lists[place]:
        warp_slot.scoreboard[model.lists[place]] = result
        place -= 1


@inlined
def _open_barrier(model: Model, barrier: BarrierState, arrivals: int) -> None:
    if barrier.passed < arrivals:
        barrier.passed = arrivals
        barrier.opened = barrier.latest + model.figures.barrier_latency


@inlined
def _arrive(model: Model, sm: Multiprocessor, warp_slot: WarpSlot, barrier: BarrierState) -> None:
    sm.barrier_free = greatest(sm.barrier_free, warp_slot.since) + model.figures.barrier_interval
    barrier.latest = greatest(barrier.latest, greatest(sm.barrier_free, warp_slot.shared_done))
    barrier.arrived += 1
    if barrier.waiters and barrier.arrived >= barrier.needed:
        _open_barrier(model, barrier, barrier.needed)
        for place in each_bit(barrier.waiters):
            wake(model, sm, place, barrier.opened)
        barrier.waiters = 0


@jitted
def _next_run(
    model: Model, sm: Multiprocessor, warp_slot: WarpSlot, place: int, earliest: int
) -> int:
    """Reads the queue up to its next run, and sets `WarpSlot.step`. Returns the moment from which
    that may issue, or 0 if the warp has no run for now."""
    while True:
        word = peek(model, warp_slot)
        kind, number = word & 15, (word >> 4) & PC_MASK
        if kind == RUN:
            skip(warp_slot, 1)
            warp_slot.step = model.steps[number]
            if warp_slot.end and address(warp_slot.step) != address(warp_slot.end):
                last = warp_slot.end[-1]
                jumped = moment(warp_slot.issued + last.jump, last.blame + BRANCH)
                earliest = greatest(earliest, jumped)
            warp_slot.end = model.steps[word >> VALUE_SHIFT]
            return earliest
        if kind == EMPTY:
            break
        barrier = warp_slot.block_slot.barriers[number & 15]
        if kind == ARRIVE:
            _arrive(model, sm, warp_slot, barrier)
            warp_slot.blame = warp_slot.end[-1].blame + BARRIER
        elif kind == WAIT:
            arrivals = word >> VALUE_SHIFT
            if barrier.arrived < arrivals:
                barrier.needed = least(barrier.needed, arrivals) if barrier.waiters else arrivals
                barrier.waiters |= 1 << place
                return 0
            _open_barrier(model, barrier, arrivals)
            earliest = greatest(earliest, moment(barrier.opened, warp_slot.blame))
            warp_slot.blame = (warp_slot.blame & -REASON_SLOTS) + WAITING
        elif kind == END:
            _account(model, warp_slot, earliest)
            retire(model, sm, warp_slot)
            return 0
        skip(warp_slot, 1)
    if model.draining:
        return 0
    block = warp_slot.block_slot.block
    if model.pauses and block:
        warp = block.warps[place - warp_slot.block_slot.first]
        if warp.path_count and model.worker.launch.code[running_path(warp).pc].pauses:
            following = model.steps[running_path(warp).pc]
            earliest = greatest(earliest, _operands_ready(model, warp_slot, following))
    if warp_slot.blame & (REASON_SLOTS - 1) != BARRIER:
        warp_slot.blame = (earliest & BLAME & -REASON_SLOTS) + WAITING
    _account(model, warp_slot, earliest)
    wake(model, sm, place, warp_slot.since)
    return 0


@inlined
def _fetch(model: Model, sm: Multiprocessor, step: Step, now: int) -> None:
    """The code is read in order, a little ahead of the first warp. What that jumps over is not."""
    ahead = model.figures.fetch_ahead
    skipped = greatest(step.fetched - sm.fetched - ahead, 0)
    sm.fetch_start = greatest(sm.fetch_start - skipped, now - step.fetched - ahead)
    sm.fetched = step.fetched


@inlined
def _prepare(
    model: Model, sm: Multiprocessor, warp_slot: WarpSlot, place: int, step: Step, earliest: int
) -> None:
    """Finds the warp's next machine instruction from `step` on, and when it is ready."""
    while True:
        if address(step) == address(warp_slot.end):
            earliest = _next_run(model, sm, warp_slot, place, earliest)
            if earliest == 0:
                warp_slot.step = at(Step, 0)
                return
            step = warp_slot.step
        ready = _operands_ready(model, warp_slot, step)
        if step.slots:
            break
        _write_results(model, warp_slot, step, ready)
        if warp_slot.recorded:
            _record(model, warp_slot, step, place, warp_slot.since)
        step = step[1]
    warp_slot.step = step
    if step.fetched > sm.fetched:
        _fetch(model, sm, step, warp_slot.since)
    ready = greatest(ready, moment(sm.fetch_start + step.fetched, step.blame + BRANCH))
    _account(model, warp_slot, greatest(ready, earliest))
    sm.wants[step.pipe] |= 1 << place
    if step.pipe == MEMORY_PIPE:
        expect_access(model, sm, warp_slot, step)
    wake(model, sm, place, warp_slot.since)


@inlined
def _issue(
    model: Model, sm: Multiprocessor, warp_slot: WarpSlot, step: Step, place: int, cycle: int
) -> int:
    """Returns the moment until which it holds the warp."""
    reason = NOT_SELECTED
    if (sm.throttled >> place) & 1:
        reason = MEMORY_QUEUE if step.pipe == MEMORY_PIPE else PIPE
    sm.throttled &= ~(1 << place)
    sm.wants[step.pipe] ^= 1 << place
    _account(model, warp_slot, moment(cycle, step.blame + reason))
    if warp_slot.recorded:
        _record(model, warp_slot, step, place, cycle)
    warp_slot.issued = cycle
    warp_slot.since = cycle + step.slots
    result = moment(cycle + step.latency, step.blame + DEPENDENCY)
    held = moment(cycle + step.hold, step.blame + BRANCH)
    if step.kind:
        free = greatest(sm.memory_free, cycle)
        result = execute(model, sm, warp_slot, step, cycle)
        model.tallies[step.pc].pipe_cycles += greatest(sm.memory_free - free, 0)
        held = greatest(held, warp_slot.stalled)
        if step.writeback:
            pipe = model.scheduler_of[place] + model.figures.float_pipe
            sm.pipes[pipe] = greatest(sm.pipes[pipe], cycle) + step.slots + step.writeback
    _write_results(model, warp_slot, step, result)
    return held


@inlined
def _fill_wheel(model: Model, sm: Multiprocessor) -> int:
    """Returns the first cycle in which a warp wakes."""
    if sm.epoch != model.worker.epoch:
        sm.epoch = model.worker.epoch
        for place in each_bit(sm.sleepers):
            sm.parked ^= 1 << place
            wake(model, sm, place, sm.now)
        sm.sleepers = 0
    wakes = address(sm.wakes)
    soonest = greatest(least(smallest(wakes), smallest(wakes + 4 * MAX_WARPS)), sm.now)
    due = waking_before(sm, model.window + WINDOW)
    for place in each_bit(due):
        model.wheel[greatest(sm.wakes[place], sm.now) - model.window] |= 1 << place
        prefetch(address(sm.warp_slots[place]))
        prefetch(address(sm.warp_slots[place]) + 64)
    for place in each_bit(due):
        warp_slot = sm.warp_slots[place]
        prefetch(address(warp_slot.reading))
        prefetch(address(warp_slot.reading) + 64)
        prefetch(address(warp_slot.scoreboard))
        prefetch(address(warp_slot.scoreboard) + 64)
        prefetch(address(warp_slot.scoreboard) + 128)
    return soonest


@inlined
def _choose(model: Model, sm: Multiprocessor, candidates: int) -> int:
    """A scheduler prefers the oldest block, whose warps take turns."""
    favoured = candidates & sm.favoured
    place = lowest(favoured if favoured else candidates)
    due = candidates & sm.turns & model.siblings[place]
    return lowest(due) if due else place


@jitted
def run_window(model: Model, sm: Multiprocessor) -> None:
    """Stops early if the engine's status changes; a second call then goes on from there."""
    window, wheel = model.window, model.wheel
    sm.now = greatest(sm.now, window)
    sm.soonest = _fill_wheel(model, sm)
    elapsed = sm.soonest - window
    if elapsed >= WINDOW:
        return
    sm.soonest = window + WINDOW
    wheel[WINDOW] = 1
    ready, allowed = 0, -1
    while elapsed < WINDOW:
        ready |= wheel[elapsed]
        wheel[elapsed] = 0
        candidates = ready & allowed
        if candidates == 0:
            elapsed += 1
            allowed = -1
            while (ready | wheel[elapsed]) == 0:
                elapsed += 1
            continue
        cycle = sm.now = window + elapsed
        place = _choose(model, sm, candidates)
        warp_slot = sm.warp_slots[place]
        step = warp_slot.step
        if step:
            pipes, pipe = model.scheduler_of[place], step.pipe
            free = greatest(sm.pipes[pipes + SCHEDULER], sm.pipes[pipes + pipe])
            free = greatest(free, sm.opens[pipe])
            if free > cycle:
                blocked = candidates & model.peers[place] & sm.wants[pipe]
                ready ^= blocked
                sm.throttled |= blocked
                wheel[least(free - window, WINDOW)] |= blocked
                if free >= window + WINDOW:
                    for other in each_bit(blocked):
                        sm.wakes[other] = free
                continue
            allowed &= ~model.peers[place]
            sm.turns = sm.turns & ~model.siblings[place] | model.siblings[place] & -2 << place
            sm.pipes[pipes + SCHEDULER] = cycle + step.slots
            sm.pipes[pipes + pipe] = cycle + step.interval
            sm.issued += step.slots
        ready ^= 1 << place
        sm.wakes[place] = NEVER
        if step:
            earliest = _issue(model, sm, warp_slot, step, place, cycle)
            step = step[1]
        else:
            earliest = moment(cycle, warp_slot.blame)
            _account(model, warp_slot, earliest)
            if warp_slot.backlog == 1 and not model.draining:
                refill(model, warp_slot, place)
                if model.worker.status != RUNNING:
                    sm.wakes[place] = cycle
                    sm.soonest = cycle
                    clear(address(wheel), 8 * WINDOW)
                    return
                if warp_slot.backlog == 1:
                    continue
            step = warp_slot.end
        _prepare(model, sm, warp_slot, place, step, earliest)
