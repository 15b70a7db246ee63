"""One multiprocessor, cycle by cycle: schedulers, scoreboards, pipes and barriers."""

from simwarp.engine.core.paths import running_path
from simwarp.engine.state import RUNNING
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, at, clear, greatest, least, lowest
from simwarp.timing.model.dispatch import retire
from simwarp.timing.model.feed import refill, wake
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
    Gate,
    Model,
    Multiprocessor,
    Runner,
    Step,
)
from simwarp.timing.model.vectors import lanes_below, prefetch, smallest

_LONGEST_WAIT = (1 << 27) - 1
"""That a row of the timeline can show."""


@rare
def _record(model: Model, runner: Runner, step: Step, place: int, cycle: int) -> None:
    if model.timeline_rows < runner.recorded:
        row, tenant = model.timeline[model.timeline_rows], runner.tenant
        model.timeline_rows += 1
        row.cycle = cycle
        row.block = tenant.number
        row.warp = place - tenant.first
        row.multiprocessor = tenant.home.index
        row.pc = step.pc
        if step.slots:
            row.stall = runner.waited
            row.reason = runner.longest & (REASON_SLOTS - 1) if row.stall else 0
            runner.waited = runner.longest = 0


@inlined
def _account(model: Model, runner: Runner, until: int) -> None:
    """Blames the warp's wait up to this moment."""
    cycles = greatest((until >> BLAME_BITS) - runner.since, 0)
    model.stalls[until & BLAME] += cycles
    runner.since += cycles
    if runner.recorded:
        runner.waited = least(runner.waited + cycles, _LONGEST_WAIT)
        reason = least(cycles, _LONGEST_WAIT) * REASON_SLOTS + (until & (REASON_SLOTS - 1))
        runner.longest = greatest(runner.longest, reason)


@inlined
def _operands_ready(model: Model, runner: Runner, step: Step) -> int:
    board = runner.board
    ready = greatest(greatest(board[step.first], board[step.second]), board[step.third])
    ready = greatest(ready, board[step.guard] + (model.figures.guard_delay << BLAME_BITS))
    place = step.more
    while place and model.lists[place]:
        ready = greatest(ready, board[model.lists[place]])
        place += 1
    return ready


@inlined
def _write_results(model: Model, runner: Runner, step: Step, result: int) -> None:
    runner.board[step.output] = result
    place = step.more - 1
    while place > 0 and model.lists[place]:
        runner.board[model.lists[place]] = result
        place -= 1


@inlined
def _open_gate(model: Model, gate: Gate, arrivals: int) -> None:
    if gate.passed < arrivals:
        gate.passed = arrivals
        gate.opened = gate.latest + model.figures.barrier_latency


@inlined
def _arrive(model: Model, home: Multiprocessor, runner: Runner, gate: Gate) -> None:
    home.barrier_free = greatest(home.barrier_free, runner.since) + model.figures.barrier_interval
    gate.latest = greatest(gate.latest, greatest(home.barrier_free, runner.shared_done))
    gate.arrived += 1
    if gate.waiters and gate.arrived >= gate.needed:
        _open_gate(model, gate, gate.needed)
        while gate.waiters:
            wake(model, home, lowest(gate.waiters), gate.opened)
            gate.waiters &= gate.waiters - 1


@jitted
def _next_run(model: Model, home: Multiprocessor, runner: Runner, place: int, earliest: int) -> int:
    """Reads the queue up to its next run, and sets `Runner.step`. Returns the moment from which
    that may issue, or 0 if the warp has no run for now."""
    while True:
        word = peek(model, runner)
        kind, number = word & 15, (word >> 4) & PC_MASK
        if kind == RUN:
            skip(runner, 1)
            runner.step = model.steps[number]
            if runner.end and address(runner.step) != address(runner.end):
                last = runner.end[-1]
                jumped = moment(runner.issued + last.jump, last.blame + BRANCH)
                earliest = greatest(earliest, jumped)
            runner.end = model.steps[word >> VALUE_SHIFT]
            return earliest
        if kind == EMPTY:
            break
        gate = runner.tenant.gates[number & 15]
        if kind == ARRIVE:
            _arrive(model, home, runner, gate)
            runner.blame = runner.end[-1].blame + BARRIER
        elif kind == WAIT:
            arrivals = word >> VALUE_SHIFT
            if gate.arrived < arrivals:
                gate.needed = least(gate.needed, arrivals) if gate.waiters else arrivals
                gate.waiters |= 1 << place
                return 0
            _open_gate(model, gate, arrivals)
            earliest = greatest(earliest, moment(gate.opened, runner.blame))
            runner.blame = (runner.blame & -REASON_SLOTS) + WAITING
        elif kind == END:
            _account(model, runner, earliest)
            retire(model, home, runner)
            return 0
        skip(runner, 1)
    if model.draining:
        return 0
    block = runner.tenant.block
    if model.pauses and block:
        warp = block.warps[place - runner.tenant.first]
        if warp.path_count and model.worker.launch.code[running_path(warp).pc].pauses:
            following = model.steps[running_path(warp).pc]
            earliest = greatest(earliest, _operands_ready(model, runner, following))
    if runner.blame & (REASON_SLOTS - 1) != BARRIER:
        runner.blame = (earliest & BLAME & -REASON_SLOTS) + WAITING
    _account(model, runner, earliest)
    wake(model, home, place, runner.since)
    return 0


@inlined
def _prepare(
    model: Model, home: Multiprocessor, runner: Runner, place: int, step: Step, earliest: int
) -> None:
    """Finds the warp's next machine instruction from `step` on, and when it is ready."""
    while True:
        if address(step) == address(runner.end):
            earliest = _next_run(model, home, runner, place, earliest)
            if earliest == 0:
                runner.step = at(Step, 0)
                return
            step = runner.step
        ready = _operands_ready(model, runner, step)
        if step.slots:
            break
        _write_results(model, runner, step, ready)
        if runner.recorded:
            _record(model, runner, step, place, runner.since)
        step = step[1]
    runner.step = step
    _account(model, runner, greatest(ready, earliest))
    home.wants[step.pipe] |= 1 << place
    if step.pipe == MEMORY_PIPE:
        expect_access(model, home, runner, step)
    wake(model, home, place, runner.since)


@inlined
def _issue(
    model: Model, home: Multiprocessor, runner: Runner, step: Step, place: int, cycle: int
) -> int:
    """Returns the moment until which it holds the warp."""
    reason = NOT_SELECTED
    if (home.throttled >> place) & 1:
        reason = MEMORY_QUEUE if step.pipe == MEMORY_PIPE else PIPE
    home.throttled &= ~(1 << place)
    home.wants[step.pipe] ^= 1 << place
    _account(model, runner, moment(cycle, step.blame + reason))
    if runner.recorded:
        _record(model, runner, step, place, cycle)
    runner.issued = cycle
    runner.since = cycle + step.slots
    result = moment(cycle + step.latency, step.blame + DEPENDENCY)
    held = moment(cycle + step.hold, step.blame + BRANCH)
    if step.kind:
        free = greatest(home.memory_free, cycle)
        result = execute(model, home, runner, step, cycle)
        model.tallies[step.pc].pipe_cycles += greatest(home.memory_free - free, 0)
        held = greatest(held, runner.stalled)
    _write_results(model, runner, step, result)
    return held


@inlined
def _fill_wheel(model: Model, home: Multiprocessor) -> int:
    """Returns the first cycle in which a warp wakes."""
    if home.epoch != model.worker.epoch:
        home.epoch = model.worker.epoch
        while home.sleepers:
            place = lowest(home.sleepers)
            home.sleepers &= home.sleepers - 1
            home.parked ^= 1 << place
            wake(model, home, place, home.now)
    wakes, end = address(home.wakes), model.window + WINDOW
    soonest = greatest(least(smallest(wakes), smallest(wakes + 4 * MAX_WARPS)), home.now)
    due = left = lanes_below(wakes, end) | lanes_below(wakes + 4 * MAX_WARPS, end) << 32
    while left:
        place = lowest(left)
        left &= left - 1
        model.wheel[greatest(home.wakes[place], home.now) - model.window] |= 1 << place
        prefetch(address(home.runners[place]))
        prefetch(address(home.runners[place]) + 64)
    while due:
        runner = home.runners[lowest(due)]
        due &= due - 1
        prefetch(address(runner.reading))
        prefetch(address(runner.reading) + 64)
        prefetch(address(runner.board))
        prefetch(address(runner.board) + 64)
        prefetch(address(runner.board) + 128)
    return soonest


@jitted
def run_window(model: Model, home: Multiprocessor) -> None:
    """Stops early if the engine's status changes; a second call then goes on from there."""
    window, wheel = model.window, model.wheel
    home.now = greatest(home.now, window)
    home.soonest = _fill_wheel(model, home)
    slot = home.soonest - window
    if slot >= WINDOW:
        return
    home.soonest = window + WINDOW
    wheel[WINDOW] = 1
    ready, allowed = 0, -1
    while slot < WINDOW:
        ready |= wheel[slot]
        wheel[slot] = 0
        candidates = ready & allowed
        if candidates == 0:
            slot += 1
            allowed = -1
            while (ready | wheel[slot]) == 0:
                slot += 1
            continue
        cycle = home.now = window + slot
        favoured = candidates & home.favoured
        place = lowest(favoured if favoured else candidates)
        runner = home.runners[place]
        step = runner.step
        if step:
            pipes, pipe = model.scheduler_of[place], step.pipe
            free = greatest(home.pipes[pipes + SCHEDULER], home.pipes[pipes + pipe])
            free = greatest(free, home.opens[pipe])
            if free > cycle:
                blocked = candidates & model.peers[place] & home.wants[pipe]
                ready ^= blocked
                home.throttled |= blocked
                wheel[least(free - window, WINDOW)] |= blocked
                while blocked and free >= window + WINDOW:
                    home.wakes[lowest(blocked)] = free
                    blocked &= blocked - 1
                continue
            allowed &= ~model.peers[place]
            home.pipes[pipes + SCHEDULER] = cycle + step.slots
            home.pipes[pipes + pipe] = cycle + step.interval
            home.issued += step.slots
        ready ^= 1 << place
        home.wakes[place] = NEVER
        if step:
            earliest = _issue(model, home, runner, step, place, cycle)
            step = step[1]
        else:
            earliest = moment(cycle, runner.blame)
            _account(model, runner, earliest)
            if runner.backlog == 1 and not model.draining:
                refill(model, runner, place)
                if model.worker.status != RUNNING:
                    home.wakes[place] = cycle
                    home.soonest = cycle
                    clear(address(wheel), 8 * WINDOW)
                    return
                if runner.backlog == 1:
                    continue
            step = runner.end
        _prepare(model, home, runner, place, step, earliest)
