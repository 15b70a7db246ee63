"""L1, the network, L2 and DRAM: when each line of an access is done.

Nothing here is an event. A request books its work with everything on its way, and takes the
unloaded latency plus the longest of its waits.
"""

from simwarp.native.jit import inlined, jitted
from simwarp.native.primitives import greatest, least, lowest, popcount, quotient, remainder
from simwarp.native.structs import Int64s
from simwarp.timing.model.sets import (
    COPIES_SHIFT,
    DIRTY_SHIFT,
    GOLDEN,
    empty_entry,
    find_way,
    is_entry_of,
    not_before,
    set_of,
    spread,
    time_of,
)
from simwarp.timing.model.state import (
    FLOAT_ATOMIC,
    LINE_SHARE_BITS,
    LINE_SHIFT,
    PARTIAL,
    REPEATS_SHIFT,
    RETURNS,
    SECTORS,
    SUMS,
    TICK_BITS,
    Model,
    Multiprocessor,
    Server,
    Tally,
)

_COPIES = SECTORS << COPIES_SHIFT
_WHOLE = 1 << TICK_BITS
_OTHER = 0x2545F4914F6CDD1D
_PAGE_LINES = 5
"""Log2 of the lines in a row that have the same home partition."""


@inlined
def _book(model: Model, server: Server, now: int, work: int) -> int:
    """Ticks that a request made at tick `now` waits.

    Within a window requests come out of order, so work counts from the earliest of them.
    """
    start, free = server.start, server.free
    if free < model.window << TICK_BITS:
        start = free = now
    free -= greatest(start - now, 0)
    server.start = least(start, now)
    server.free = free + work
    server.busy += work
    return greatest(free - now, 0)


@inlined
def _send(model: Model, sm: Multiprocessor, now: int, packets: int) -> int:
    """Ticks that packets wait on their way to L2. One packet is given as `_WHOLE`."""
    start, work = greatest(sm.send_free, now), packets * model.figures.send_ticks >> TICK_BITS
    sm.send_free = start + work
    sm.send_busy += work
    wait = _book(model, model.requests, now, packets * model.figures.packet_ticks >> TICK_BITS)
    return greatest(wait, start - now)


@inlined
def _receive(model: Model, sm: Multiprocessor, now: int, sectors: int, share: int) -> int:
    """`share` of the network's work is this reply's own, in ticks of the whole."""
    start, work = greatest(sm.receive_free, now), sectors * model.figures.receive_ticks
    sm.receive_free = start + work
    sm.receive_busy += work
    work = sectors * model.figures.reply_ticks * share >> TICK_BITS
    return greatest(_book(model, model.replies, now, work), start - now)


@inlined
def _use_slice(model: Model, line: int, now: int, work: int) -> int:
    figures = model.figures
    run = (line & ~figures.twin_lines) >> figures.interleave_shift
    return _book(model, model.slices[spread(run, GOLDEN, figures.slices)], now, work)


@inlined
def _is_far(model: Model, sm: Multiprocessor, line: int) -> bool:
    return sm.partition != spread(line >> _PAGE_LINES, GOLDEN, model.figures.partitions)


@inlined
def _use_dram(model: Model, line: int, now: int, before: int, sectors: int) -> int:
    """Ticks of waiting, to move these sectors of a line of which `before` were moved already."""
    figures = model.figures
    work = greatest(popcount(before | sectors), figures.least_sectors)
    work -= greatest(popcount(before), figures.least_sectors) if before else 0
    channel = model.channels[spread(line, GOLDEN, figures.channels)]
    return _book(model, channel, now, work * figures.dram_ticks)


@jitted
def _fill(model: Model, tally: Tally, entry: int, line: int, sectors: int, cycle: int) -> int:
    """Fetches missing sectors from DRAM, in whole bursts. Returns the line's new entry."""
    figures = model.figures
    size, moved = figures.burst_sectors, 0
    while sectors:
        moved |= ((1 << size) - 1) << (lowest(sectors) & -size)
        sectors &= ~moved
    moved &= ~entry
    tally.dram_read_sectors += popcount(moved)
    wait = _use_dram(model, line, cycle << TICK_BITS, entry & SECTORS, moved)
    start = cycle + (wait >> TICK_BITS)
    phase = start + spread(line, _OTHER, figures.refresh_interval)  # each bank has its own turn
    start += greatest(figures.refresh_cycles - remainder(phase, figures.refresh_interval), 0)
    return not_before(entry | moved, start + figures.dram_latency - figures.l2_latency)


@inlined
def _touch(model: Model, tally: Tally, line: int, now: int) -> Int64s:
    """Finds the line's entry in L2, or makes room for it."""
    empty = empty_entry(model.l2_sets, line)
    way = find_way(set_of(model.l2, model.l2_sets, line), empty)
    entry = way[0]
    if not is_entry_of(entry, empty):
        dirty, entry = (entry >> DIRTY_SHIFT) & SECTORS, empty
        if dirty:
            tally.dram_write_sectors += popcount(dirty)
            model.evicting = _use_dram(model, line, now, 0, dirty)
    model.was_in_use = int(time_of(entry) >= model.window)
    way[0] = not_before(entry, model.window)
    return way


@inlined
def _fetch(model: Model, tally: Tally, word: int, cycle: int) -> Int64s:
    """As `_touch`, and sees to it that the sectors are there or on their way."""
    way = _touch(model, tally, word >> LINE_SHIFT, cycle << TICK_BITS)
    missing = word & SECTORS & ~way[0]
    tally.l2_sectors += popcount(word & SECTORS)
    tally.l2_hits += popcount((word & SECTORS) ^ missing)
    if missing:
        way[0] = _fill(model, tally, way[0], word >> LINE_SHIFT, missing, cycle)
    return way


@jitted
def read_l2(model: Model, sm: Multiprocessor, tally: Tally, word: int, cycle: int) -> int:
    """The cycle at which a line's sectors reach the multiprocessor."""
    figures, now = model.figures, cycle << TICK_BITS
    line, count = word >> LINE_SHIFT, popcount(word & SECTORS)
    way, far = _fetch(model, tally, word, cycle), -int(_is_far(model, sm, line))
    share = figures.merged_share if model.was_in_use else _WHOLE
    wait = greatest(_send(model, sm, now, _WHOLE), _receive(model, sm, now, count, share))
    work = count * figures.slice_ticks * share >> TICK_BITS
    wait = greatest(wait, _use_slice(model, line, now, work))
    uncopied, ready = far & word & SECTORS & ~(way[0] >> COPIES_SHIFT), time_of(way[0])
    way[0] |= uncopied << COPIES_SHIFT
    if uncopied:
        wait = greatest(
            wait, _book(model, model.link, now, popcount(uncopied) * figures.link_ticks)
        )
    further = far & figures.far_latency if (uncopied != 0) | (ready > cycle) else 0
    return greatest(cycle + (wait >> TICK_BITS), ready) + figures.l2_latency + further


@jitted
def write_l2(model: Model, sm: Multiprocessor, tally: Tally, word: int, cycle: int) -> int:
    """The cycle at which a line's sectors are past the queues on their way."""
    figures, now = model.figures, cycle << TICK_BITS
    line, sectors, count = word >> LINE_SHIFT, word & SECTORS, popcount(word & SECTORS)
    packets = greatest((count + int(word & PARTIAL != 0)) * _WHOLE, figures.least_write)
    wait = _send(model, sm, now, packets)
    wait = greatest(wait, _use_slice(model, line, now, count * figures.slice_ticks))
    if _is_far(model, sm, line):
        work = packets * figures.link_ticks >> TICK_BITS
        wait = greatest(wait, _book(model, model.link, now, work))
    model.evicting = 0
    way = _touch(model, tally, line, now)
    way[0] |= sectors | sectors << DIRTY_SHIFT | sectors << COPIES_SHIFT
    tally.l2_sectors += count
    tally.l2_hits += count
    return cycle + (greatest(wait, model.evicting) >> TICK_BITS)


@jitted
def update_l2(
    model: Model, sm: Multiprocessor, tally: Tally, word: int, cycle: int, flags: int
) -> int:
    """The cycle at which a line's atomics are done, or have answered if they return a value."""
    figures, now = model.figures, cycle << TICK_BITS
    line, sectors = word >> LINE_SHIFT, word & SECTORS
    count, repeats = popcount(sectors), (word & ((1 << LINE_SHIFT) - 1)) >> REPEATS_SHIFT
    work = count * figures.atomic_ticks + (figures.partial_ticks if word & PARTIAL else 0)
    work += repeats * figures.repeat_ticks
    packets = (count + 1 + 2 * repeats) * _WHOLE  # each further pass is a request with a sector
    wait = greatest(_send(model, sm, now, packets), _use_slice(model, line, now, work) + work)
    if flags & FLOAT_ATOMIC:  # it has to wait for the last sum in its own sector, but not in others
        adder = model.sums[spread(4 * line + lowest(sectors), GOLDEN, SUMS)]
        work = figures.float_repeat_ticks + quotient(repeats * figures.float_repeat_ticks, count)
        wait = greatest(wait, _book(model, adder, now, work) + work)
    way = _fetch(model, tally, word, cycle)
    way[0] = (way[0] | sectors << DIRTY_SHIFT) & ~_COPIES
    if flags & RETURNS == 0:  # only a queue for DRAM holds it up, and not the latency
        return greatest(cycle + (wait >> TICK_BITS), time_of(way[0]) - figures.dram_latency)
    wait = greatest(wait, _receive(model, sm, now, count, _WHOLE))
    latency = figures.atomic_latency + (figures.far_latency if _is_far(model, sm, line) else 0)
    return greatest(cycle + (wait >> TICK_BITS), time_of(way[0])) + latency


@inlined
def read_through_l1(model: Model, sm: Multiprocessor, tally: Tally, word: int, cycle: int) -> int:
    """A miss holds a line of L1 until its data have come, and with none left the pipe waits."""
    done = read_l2(model, sm, tally, word, cycle)
    held = (done - cycle) * model.line_share
    sm.lines_free = greatest(sm.lines_free, cycle << LINE_SHARE_BITS) + held
    late = greatest((sm.lines_free >> LINE_SHARE_BITS) - done, 0)
    if late:
        sm.memory_free = greatest(sm.memory_free, cycle + late)
    return done + late


@inlined
def _l1_way(model: Model, sm: Multiprocessor, line: int) -> Int64s:
    empty = empty_entry(model.l1_sets, line)
    way = find_way(set_of(sm.l1, model.l1_sets, line), empty)
    way[0] = way[0] if is_entry_of(way[0], empty) else empty
    return way


@inlined
def read_l1(model: Model, sm: Multiprocessor, tally: Tally, word: int, cycle: int) -> int:
    """The cycle at which a line's sectors are in registers."""
    way, sectors = _l1_way(model, sm, word >> LINE_SHIFT), word & SECTORS
    missing, done = sectors & ~way[0], greatest(cycle + model.figures.l1_latency, time_of(way[0]))
    tally.l1_sectors += popcount(sectors)
    tally.l1_hits += popcount(sectors ^ missing)
    if missing:
        done = greatest(done, read_through_l1(model, sm, tally, word ^ sectors ^ missing, cycle))
    way[0] = not_before(way[0] | missing, done)
    return done


@inlined
def keep_in_l1(model: Model, sm: Multiprocessor, word: int, cycle: int) -> None:
    """A write to local memory leaves its sectors in L1."""
    way = _l1_way(model, sm, word >> LINE_SHIFT)
    way[0] = not_before(way[0] | word & SECTORS, cycle)
