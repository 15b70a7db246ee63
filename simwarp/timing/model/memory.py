"""The memory pipe of a multiprocessor: loads, stores, atomics, shuffles and fences."""

from simwarp.native.jit import inlined, jitted
from simwarp.native.loops import each_bit
from simwarp.native.primitives import address, at, greatest
from simwarp.native.structs import Int64s
from simwarp.timing.model.caches import keep_in_l1, read_l1, read_through_l1, update_l2, write_l2
from simwarp.timing.model.feed import waking_before
from simwarp.timing.model.queues import peek, skip
from simwarp.timing.model.sets import set_of
from simwarp.timing.model.state import (
    AFTER_LOADS,
    BLAME_BITS,
    CONSTANT,
    DEPENDENCY,
    EXCHANGE,
    FENCES,
    GLOBAL_ACCESS,
    GLOBAL_MEMORY,
    LATEST_LOAD,
    LINE_SHIFT,
    LOCAL_ACCESS,
    MEMORY_PIPE,
    PARTIAL,
    PC_MASK,
    PIPE,
    READS,
    REMOTE,
    REPEATS_SHIFT,
    RETRIES,
    RETURNS,
    SECTORS,
    SHARED_ACCESS,
    SHARED_MEMORY,
    SKIPS_L1,
    STALL_FOR,
    STALL_UNTIL,
    SWAPS,
    TICK_BITS,
    UPDATES,
    VALUE_SHIFT,
    WAITING,
    WRITES,
    Model,
    Multiprocessor,
    Step,
    WarpSlot,
)
from simwarp.timing.model.vectors import prefetch

COUNT_BITS = 8
"""The value of a cached access is its wavefronts above its count of lines."""
_ABOUT_TO = 4
"""Cycles."""
_STAGGERED_SHIFT = 3
"""Warps get their loads one after another, so only one in eight stores at the same time."""


@inlined
def moment(cycle: int, blame: int) -> int:
    return cycle << BLAME_BITS | blame


@inlined
def occupy(model: Model, sm: Multiprocessor, cycle: int, cycles: int) -> int:
    """Takes the pipe for so many cycles. Returns the first."""
    start = greatest(cycle, sm.memory_free)
    sm.memory_free = start + cycles
    sm.memory_busy += cycles
    sm.opens[MEMORY_PIPE] = start + cycles - model.figures.queue_cycles
    return start


@inlined
def pipe_cycles(model: Model, wavefronts: int, lines: int) -> int:
    """L1 has banks as shared memory does, and looks up only so many lines in a cycle."""
    return greatest(wavefronts, -((-lines * model.figures.l1_line_ticks) >> TICK_BITS))


@inlined
def expect_access(model: Model, sm: Multiprocessor, warp_slot: WarpSlot, step: Step) -> None:
    """Has the host fetch the tags that the warp's next access will look at."""
    word, tally = warp_slot.reading[0], model.tallies[step.pc]
    if word & 15 == GLOBAL_ACCESS:
        for place in range((word >> VALUE_SHIFT) & ((1 << COUNT_BITS) - 1)):
            line = warp_slot.reading[1 + place] >> LINE_SHIFT
            if step.kind == READS:
                prefetch(address(set_of(sm.l1, model.l1_sets, line)))
            if 4 * tally.l2_sectors >= tally.l1_sectors:
                prefetch(address(set_of(model.l2, model.l2_sets, line)))


@jitted
def read_lines(
    model: Model, sm: Multiprocessor, step: Step, lines: Int64s, count: int, start: int
) -> int:
    tally, done = model.tallies[step.pc], start
    for place in range(count):
        if step.flags & SKIPS_L1:
            done = greatest(done, read_through_l1(model, sm, tally, lines[place], start))
        else:
            done = greatest(done, read_l1(model, sm, tally, lines[place], start))
    return done


@jitted
def _storing_warps(sm: Multiprocessor, cycle: int) -> int:
    """The other warps that are about to store, and so take turns with this one."""
    ready, count = waking_before(sm, cycle + _ABOUT_TO), 0
    for place in each_bit((ready | sm.throttled) & sm.wants[MEMORY_PIPE]):
        count += int(sm.warp_slots[place].step.chain != 0)
    return count


@jitted
def _write_lines(
    model: Model, sm: Multiprocessor, warp_slot: WarpSlot, step: Step, word: int, start: int
) -> int:
    tally, done = model.tallies[step.pc], start
    count, merged = (word >> VALUE_SHIFT) & ((1 << COUNT_BITS) - 1), 0
    if step.chain:  # L1 keeps the latest lines, and sends each of their sectors once
        others = _storing_warps(sm, warp_slot.issued)
        others >>= _STAGGERED_SHIFT if step.chain & AFTER_LOADS else 0
        merged = -int(count * (1 + others) <= model.figures.merged_lines)
    for place in range(count):
        line = warp_slot.reading[1 + place]
        line &= ~(merged & (line >> REPEATS_SHIFT & SECTORS | PARTIAL))
        if step.kind == UPDATES:
            done = greatest(done, update_l2(model, sm, tally, line, start, step.flags))
        elif line & SECTORS:
            done = greatest(done, write_l2(model, sm, tally, line, start))
            if word & 15 == LOCAL_ACCESS:
                keep_in_l1(model, sm, line, start)
    warp_slot.writes_done = greatest(warp_slot.writes_done, done)
    model.finish = greatest(model.finish, done + (model.figures.l2_latency >> 1))
    if step.flags & RETURNS == 0:  # nobody waits for it, but only so much fits on the way
        sm.memory_free = greatest(sm.memory_free, done - model.figures.write_backlog)
        occupy(model, sm, start, 0)
    return done


@inlined
def _use_shared(
    model: Model, sm: Multiprocessor, warp_slot: WarpSlot, step: Step, wavefronts: int, cycle: int
) -> int:
    figures = model.figures
    if wavefronts & REMOTE:
        cycles = (wavefronts ^ REMOTE) * figures.remote_interval << int(step.kind == UPDATES)
        warp_slot.shared_done = occupy(model, sm, cycle, cycles) + cycles
        return warp_slot.shared_done + figures.shared_latency + figures.remote_latency
    if step.flags & RETRIES:  # a loop that loads, computes and swaps until every lane has won
        start = occupy(model, sm, cycle, wavefronts * (wavefronts + 3))
        done = greatest(start + wavefronts * figures.retry_latency, sm.memory_free)
        warp_slot.stalled = moment(done, step.blame + SHARED_MEMORY)
        return done
    cycles = wavefronts << int(step.flags & SWAPS != 0)  # a swap passes twice, with two operands
    start = occupy(model, sm, cycle, cycles)
    warp_slot.shared_done = start + cycles
    return start + figures.shared_latency + (wavefronts - 1) * figures.replay_latency


@inlined
def execute(model: Model, sm: Multiprocessor, warp_slot: WarpSlot, step: Step, cycle: int) -> int:
    """Issues anything but plain arithmetic. Returns the moment of its result, and may hold the
    warp until the moment `WarpSlot.stalled`."""
    if step.kind == EXCHANGE:
        start = occupy(model, sm, cycle, step.size)
        return moment(start + step.latency, step.blame + SHARED_MEMORY)
    if step.kind == FENCES:
        done = greatest(cycle, warp_slot.shared_done)
        if step.flags & SKIPS_L1:
            done = greatest(done, warp_slot.writes_done)
        warp_slot.stalled = moment(done + step.latency, step.blame + WAITING)
        return 0
    result = moment(cycle + step.latency, step.blame + DEPENDENCY)
    unread = warp_slot.backlog
    while True:
        word = peek(model, warp_slot)
        kind, value = word & 15, word >> VALUE_SHIFT
        if (kind < SHARED_ACCESS) | ((word >> 4) & PC_MASK != step.pc):
            if warp_slot.backlog == unread and step.pipe == MEMORY_PIPE:
                occupy(model, sm, cycle, 1)  # even with no lane, it passes through the pipe
            return result
        words = 1
        if kind == SHARED_ACCESS:
            done = _use_shared(model, sm, warp_slot, step, value, cycle)
            result = greatest(result, moment(done, step.blame + SHARED_MEMORY))
        elif kind == STALL_FOR:
            warp_slot.stalled = moment(cycle + value, step.blame + WAITING)
        elif kind >= STALL_UNTIL:
            until = moment(value, step.blame + (GLOBAL_MEMORY if kind == STALL_UNTIL else PIPE))
            warp_slot.stalled = greatest(warp_slot.stalled, until)
        else:
            count = value & ((1 << COUNT_BITS) - 1)
            cycles = pipe_cycles(model, value >> COUNT_BITS, count)
            start = occupy(model, sm, cycle, cycles)
            if step.kind == READS:
                lines = at(Int64s, address(warp_slot.reading) + 8)
                done = read_lines(model, sm, step, lines, count, start)
            else:
                done = _write_lines(model, sm, warp_slot, step, word, start)
            if step.kind != WRITES:
                done += (cycles - 1) * model.figures.replay_latency
                result = greatest(result, moment(done, step.blame + GLOBAL_MEMORY))
            if step.kind == READS and kind == GLOBAL_ACCESS and step.flags & CONSTANT == 0:
                result = greatest(result, warp_slot.scoreboard[LATEST_LOAD])  # they return in order
                warp_slot.scoreboard[LATEST_LOAD] = result
            words += count
        skip(warp_slot, words)
