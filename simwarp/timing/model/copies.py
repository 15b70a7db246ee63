"""Asynchronous copies and mbarriers. The engine runs these at their simulated time, so a copy is
priced as it starts."""

from simwarp.engine.async_state import (
    ARRIVAL,
    BULK_COPY,
    BY_WAIT,
    COPY_ISSUED,
    COPY_LANDED,
    COPY_READ,
    MBARRIER_ARRIVED,
    MBARRIER_INITIALIZED,
    MBARRIER_PASSED,
    MBARRIER_SIGNALLED,
    Asynchrony,
    Copy,
)
from simwarp.engine.state import Warp
from simwarp.ir.addresses import Space
from simwarp.native.jit import jitted, rare
from simwarp.native.primitives import address, at, greatest, least, popcount
from simwarp.timing.model.caches import read_l2, write_l2
from simwarp.timing.model.memory import occupy, pipe_cycles, read_lines
from simwarp.timing.model.patterns import line_of, summarise
from simwarp.timing.model.queues import reserve, word_of
from simwarp.timing.model.state import (
    LINE_SHIFT,
    READS,
    SECTORS,
    SKIPS_L1,
    STALL_FOR_PIPE,
    STALL_UNTIL,
    TICK_BITS,
    WRITES,
    Model,
    Step,
    WarpSlot,
)

_SHARED = int(Space.SHARED)


@jitted
def _copy_by_lanes(model: Model, warp_slot: WarpSlot, step: Step, copy: Copy, now: int) -> int:
    sm, tally = warp_slot.block_slot.sm, model.tallies[step.pc]
    lanes = reading = 0
    for place in range(copy.count):
        piece = copy.pieces[place]
        model.held[piece.lane] = piece.destination.host + piece.destination_offset
        lanes |= 1 << piece.lane
    if lanes == 0:
        return now
    size = copy.pieces.size
    base = line_of(model, model.held, 0, lanes)
    cycles = summarise(model, model.held, base, lanes, size, WRITES, 0, 0).wavefronts
    for place in range(copy.count - 1, -1, -1):
        piece = copy.pieces[place]
        if piece.read:
            model.held[piece.lane] = piece.source.physical + piece.source_offset
            reading |= 1 << piece.lane
    if reading == 0:
        return occupy(model, sm, now, cycles) + model.figures.shared_latency
    base = line_of(model, model.held, 0, reading)
    pattern = summarise(model, model.held, base, reading, size, READS, 0, 1)
    tally.global_requests += 1
    tally.global_sectors += pattern.sectors
    for place in range(pattern.count):
        model.units[place] = pattern.lines[place] + (base >> model.figures.line_shift << LINE_SHIFT)
    if step.flags & SKIPS_L1:
        cycles = pipe_cycles(model, cycles, pattern.count)
    else:  # it moves from L1 a line at a time
        cycles = (1 + greatest(cycles, pattern.count)) * model.figures.l1_copy_ticks >> TICK_BITS
    start = occupy(model, sm, now, cycles)
    done = read_lines(model, sm, step, model.units, pattern.count, start)
    return done + (cycles - 1) * model.figures.replay_latency


@jitted
def _move_line(
    model: Model, warp_slot: WarpSlot, step: Step, word: int, stores: int, now: int
) -> int:
    sm, tally = warp_slot.block_slot.sm, model.tallies[step.pc]
    tally.bulk_sectors += popcount(word & SECTORS)
    if stores:
        return write_l2(model, sm, tally, word, now) + model.figures.l2_latency
    return read_l2(model, sm, tally, word, now)


@jitted
def _copy_in_bulk(model: Model, warp_slot: WarpSlot, step: Step, copy: Copy, now: int) -> int:
    """The copy engine moves whole lines, past L1 and the memory pipe."""
    figures, done = model.figures, now
    word = stores = 0
    for place in range(copy.count):
        piece = copy.pieces[place]
        if piece.destination.space != _SHARED:
            stores, start = 1, piece.destination.physical + piece.destination_offset
            end = start + piece.size
        elif piece.read and piece.source.space != _SHARED:
            start = piece.source.physical + piece.source_offset
            end = start + piece.read
        else:
            continue
        while start < end:
            line = start >> figures.line_shift
            if word and word >> LINE_SHIFT != line:
                done = greatest(done, _move_line(model, warp_slot, step, word, stores, now))
                word = 0
            first = line << figures.line_shift
            stop = least(end, first + (1 << figures.line_shift))
            upto = 2 << ((stop - 1 - first) >> figures.sector_shift)
            word |= line << LINE_SHIFT | (upto - (1 << ((start - first) >> figures.sector_shift)))
            start = stop
    if word:
        done = greatest(done, _move_line(model, warp_slot, step, word, stores, now))
    if stores:
        model.finish = greatest(model.finish, done)
    return done


@jitted
def _issue_in_bulk(model: Model, warp_slot: WarpSlot, step: Step, copy: Copy, now: int) -> int:
    """The lanes of a warp issue theirs one by one. Returns when the next may."""
    follows = model.bulk_issuer == address(warp_slot)
    turn = greatest(model.bulk_issued, now) if follows else now
    done = _copy_in_bulk(model, warp_slot, step, copy, now)
    model.bulk_done = greatest(done, turn + model.figures.l2_latency) if turn > now else done
    model.bulk_issuer = address(warp_slot)
    model.bulk_issued = turn + model.figures.bulk_interval
    return model.bulk_issued


@rare
def on_asynchrony(model: Model, warp_slot: WarpSlot, warp: Warp, step: Step, event: int) -> None:
    details, now = at(Asynchrony, warp.block.routine_state), warp.clock
    copy, mbarrier, until, stall = details.copy, details.mbarrier, 0, STALL_UNTIL
    if event == COPY_ISSUED:
        if copy.kind == BULK_COPY:
            if not copy.repeats:  # a multicast reads its source once
                until, stall = _issue_in_bulk(model, warp_slot, step, copy, now), STALL_FOR_PIPE
            copy.timer = model.bulk_done + model.figures.bulk_latency
        else:
            if copy.kind != ARRIVAL:
                now = _copy_by_lanes(model, warp_slot, step, copy, now)
            copy.timer = warp_slot.copies_done = greatest(warp_slot.copies_done, now)
    elif event == COPY_LANDED and details.cause == BY_WAIT:
        until = copy.timer
    elif event == COPY_READ and details.cause == BY_WAIT:
        until = copy.timer - model.figures.l2_latency
    elif event == MBARRIER_INITIALIZED:
        mbarrier.timer = 0
    elif event == MBARRIER_ARRIVED:
        mbarrier.timer = greatest(mbarrier.timer, now)
    elif event == MBARRIER_SIGNALLED:
        mbarrier.timer = greatest(mbarrier.timer, copy.timer)
    elif event == MBARRIER_PASSED:
        until = mbarrier.timer
    if until > now and step.slots:
        reserve(model, warp_slot, 1)[0] = word_of(stall, step.pc, until)
