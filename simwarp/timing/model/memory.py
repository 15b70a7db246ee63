"""The memory pipe of a multiprocessor: loads, stores, atomics, shuffles and fences."""

from simwarp.native.jit import inlined, jitted
from simwarp.native.primitives import address, at, greatest
from simwarp.native.structs import Int64s
from simwarp.timing.model.caches import keep_in_l1, read_l1, read_l2, update_l2, write_l2
from simwarp.timing.model.queues import peek, skip
from simwarp.timing.model.sets import set_of
from simwarp.timing.model.state import (
    BLAME_BITS,
    DEPENDENCY,
    EXCHANGE,
    FENCES,
    GLOBAL_ACCESS,
    GLOBAL_MEMORY,
    LINE_SHIFT,
    LOCAL_ACCESS,
    MEMORY_PIPE,
    PC_MASK,
    READS,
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
    Runner,
    Step,
)
from simwarp.timing.model.vectors import prefetch

COUNT_BITS = 8
"""The value of a cached access is its wavefronts above its count of lines."""


@inlined
def moment(cycle: int, blame: int) -> int:
    return cycle << BLAME_BITS | blame


@inlined
def occupy(model: Model, home: Multiprocessor, cycle: int, cycles: int) -> int:
    """Takes the pipe for so many cycles. Returns the first."""
    start = greatest(cycle, home.memory_free)
    home.memory_free = start + cycles
    home.memory_busy += cycles
    home.opens[MEMORY_PIPE] = start + cycles - model.figures.queue_cycles
    return start


@inlined
def pipe_cycles(model: Model, wavefronts: int, lines: int) -> int:
    """L1 has banks as shared memory does, and looks up only so many lines in a cycle."""
    return greatest(wavefronts, -((-lines * model.figures.l1_line_ticks) >> TICK_BITS))


@inlined
def expect_access(model: Model, home: Multiprocessor, runner: Runner, step: Step) -> None:
    """Has the host fetch the tags that the warp's next access will look at."""
    word, tally = runner.reading[0], model.tallies[step.pc]
    if word & 15 == GLOBAL_ACCESS:
        count = (word >> VALUE_SHIFT) & ((1 << COUNT_BITS) - 1)
        while count:
            line = runner.reading[count] >> LINE_SHIFT
            count -= 1
            if step.kind == READS:
                prefetch(address(set_of(home.l1, model.l1_sets, line)))
            if 4 * tally.l2_sectors >= tally.l1_sectors:
                prefetch(address(set_of(model.l2, model.l2_sets, line)))


@jitted
def read_lines(
    model: Model, home: Multiprocessor, step: Step, lines: Int64s, count: int, start: int
) -> int:
    tally, done, place = model.tallies[step.pc], start, 0
    while place < count:
        if step.flags & SKIPS_L1:
            done = greatest(done, read_l2(model, home, tally, lines[place], start))
        else:
            done = greatest(done, read_l1(model, home, tally, lines[place], start))
        place += 1
    return done


@jitted
def _write_lines(
    model: Model, home: Multiprocessor, runner: Runner, step: Step, word: int, start: int
) -> int:
    tally, done = model.tallies[step.pc], start
    count, place = (word >> VALUE_SHIFT) & ((1 << COUNT_BITS) - 1), 0
    while place < count:
        place += 1
        line = runner.reading[place]
        if step.kind == UPDATES:
            done = greatest(done, update_l2(model, home, tally, line, start, step.flags))
        elif line & SECTORS:
            done = greatest(done, write_l2(model, home, tally, line, start))
            if word & 15 == LOCAL_ACCESS:
                keep_in_l1(model, home, line, start)
    runner.writes_done = greatest(runner.writes_done, done)
    model.finish = greatest(model.finish, done + (model.figures.l2_latency >> 1))
    if step.flags & RETURNS == 0:  # nobody waits for it, but only so much fits on the way
        home.memory_free = greatest(home.memory_free, done - model.figures.write_backlog)
        occupy(model, home, start, 0)
    return done


@inlined
def _use_shared(
    model: Model, home: Multiprocessor, runner: Runner, step: Step, wavefronts: int, cycle: int
) -> int:
    figures = model.figures
    if step.flags & RETRIES:  # a loop that loads, computes and swaps until every lane has won
        start = occupy(model, home, cycle, wavefronts * (wavefronts + 3))
        done = greatest(start + wavefronts * figures.retry_latency, home.memory_free)
        runner.stalled = moment(done, step.blame + SHARED_MEMORY)
        return done
    cycles = wavefronts << int(step.flags & SWAPS != 0)  # a swap passes twice, with two operands
    start = occupy(model, home, cycle, cycles)
    runner.shared_done = start + cycles
    return start + figures.shared_latency + (wavefronts - 1) * figures.replay_latency


@inlined
def execute(model: Model, home: Multiprocessor, runner: Runner, step: Step, cycle: int) -> int:
    """Issues anything but plain arithmetic. Returns the moment of its result, and may hold the
    warp until the moment `Runner.stalled`."""
    if step.kind == EXCHANGE:
        start = occupy(model, home, cycle, step.size)
        return moment(start + step.latency, step.blame + SHARED_MEMORY)
    if step.kind == FENCES:
        done = greatest(cycle, runner.shared_done)
        if step.flags & SKIPS_L1:
            done = greatest(done, runner.writes_done)
        runner.stalled = moment(done + step.latency, step.blame + WAITING)
        return 0
    result = moment(cycle + step.latency, step.blame + DEPENDENCY)
    unread = runner.backlog
    while True:
        word = peek(model, runner)
        kind, value = word & 15, word >> VALUE_SHIFT
        if (kind < SHARED_ACCESS) | ((word >> 4) & PC_MASK != step.pc):
            if runner.backlog == unread and step.pipe == MEMORY_PIPE:
                occupy(model, home, cycle, 1)  # even with no lane, it passes through the pipe
            return result
        words = 1
        if kind == SHARED_ACCESS:
            done = _use_shared(model, home, runner, step, value, cycle)
            result = greatest(result, moment(done, step.blame + SHARED_MEMORY))
        elif kind == STALL_FOR:
            runner.stalled = moment(cycle + value, step.blame + WAITING)
        elif kind == STALL_UNTIL:
            runner.stalled = greatest(runner.stalled, moment(value, step.blame + GLOBAL_MEMORY))
        else:
            count = value & ((1 << COUNT_BITS) - 1)
            cycles = pipe_cycles(model, value >> COUNT_BITS, count)
            start = occupy(model, home, cycle, cycles)
            if step.kind == READS:
                lines = at(Int64s, address(runner.reading) + 8)
                done = read_lines(model, home, step, lines, count, start)
            else:
                done = _write_lines(model, home, runner, step, word, start)
            if step.kind != WRITES:
                done += (cycles - 1) * model.figures.replay_latency
                result = greatest(result, moment(done, step.blame + GLOBAL_MEMORY))
            words += count
        skip(runner, words)
