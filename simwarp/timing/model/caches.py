"""L1, the network, L2 and DRAM: when each line of an access is done.

Nothing here is an event. A request books its work with everything on its way, and takes the
unloaded latency plus the longest of its waits.
"""

from simwarp.native.jit import inlined, jitted
from simwarp.native.primitives import greatest, least, lowest, popcount, remainder, shift_right
from simwarp.timing.model.state import (
    FLOAT_ATOMIC,
    LINE_SHIFT,
    PARTIAL,
    REPEATS_SHIFT,
    RETURNS,
    SECTORS,
    TICK_BITS,
    WAYS,
    CacheSet,
    Model,
    Multiprocessor,
    Server,
    Tally,
)

# A key's state: the valid sectors, the dirty ones, and those that other partitions have copied
_DIRTY_SHIFT, _COPIES_SHIFT, _KEY_SHIFT = 8, 16, 24
_COPIES = SECTORS << _COPIES_SHIFT
_GOLDEN = 0x1E3779B97F4A7C15 - (1 << 63)
_OTHER = 0x2545F4914F6CDD1D
_PAGE_LINES = 5
"""Log2 of the lines in a row that have the same home partition."""


@inlined
def _spread(number: int, multiplier: int, count: int) -> int:
    """Deals consecutive numbers evenly among so many places, and others as if at random."""
    return (shift_right(number * multiplier, 32) * count) >> 32


@inlined
def _set_of(sets: CacheSet, count: int, line: int) -> CacheSet:
    mixed = (line >> 10) * _OTHER
    return sets[_spread(line + shift_right(mixed, 44), _GOLDEN, count)]


@inlined
def _find(ways: CacheSet, line: int) -> int:
    """The way that holds the line, or WAYS."""
    found, way = 1 << WAYS, 0
    while way < WAYS:
        found |= int(ways.keys[way] >> _KEY_SHIFT == line) << way
        way += 1
    return lowest(found)


@inlined
def _oldest(ways: CacheSet) -> int:
    best, way = ways.times[0] * WAYS, 1
    while way < WAYS:
        best = least(best, ways.times[way] * WAYS + way)
        way += 1
    return best & (WAYS - 1)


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
def _send(model: Model, home: Multiprocessor, now: int, packets: int) -> int:
    """Ticks that packets wait on their way to L2."""
    start, work = greatest(home.send_free, now), packets * model.figures.send_ticks
    home.send_free = start + work
    home.send_busy += work
    wait = _book(model, model.requests, now, packets * model.figures.packet_ticks)
    return greatest(wait, start - now)


@inlined
def _receive(model: Model, home: Multiprocessor, now: int, sectors: int) -> int:
    start, work = greatest(home.receive_free, now), sectors * model.figures.receive_ticks
    home.receive_free = start + work
    home.receive_busy += work
    return greatest(
        _book(model, model.replies, now, sectors * model.figures.reply_ticks), start - now
    )


@inlined
def _use_slice(model: Model, line: int, now: int, work: int) -> int:
    figures = model.figures
    number = _spread(line >> figures.interleave_shift, _GOLDEN, figures.slices)
    return _book(model, model.slices[number], now, work)


@inlined
def _is_far(model: Model, home: Multiprocessor, line: int) -> bool:
    return home.partition != _spread(line >> _PAGE_LINES, _GOLDEN, model.figures.partitions)


@inlined
def _use_dram(model: Model, line: int, now: int, before: int, sectors: int) -> int:
    """Ticks of waiting, to move these sectors of a line of which `before` were moved already."""
    figures = model.figures
    work = greatest(popcount(before | sectors), figures.least_sectors)
    work -= greatest(popcount(before), figures.least_sectors) if before else 0
    channel = model.channels[_spread(line, _GOLDEN, figures.channels)]
    return _book(model, channel, now, work * figures.dram_ticks)


@jitted
def _fill(model: Model, ways: CacheSet, way: int, tally: Tally, sectors: int, cycle: int) -> None:
    """Fetches missing sectors from DRAM, in whole bursts."""
    figures, key = model.figures, ways.keys[way]
    line, size, moved = key >> _KEY_SHIFT, figures.burst_sectors, 0
    while sectors:
        moved |= ((1 << size) - 1) << (lowest(sectors) & -size)
        sectors &= ~moved
    moved &= ~key
    tally.dram_read_sectors += popcount(moved)
    start = cycle + (_use_dram(model, line, cycle << TICK_BITS, key & SECTORS, moved) >> TICK_BITS)
    phase = start + _spread(line, _OTHER, figures.refresh_interval)  # each bank has its own turn
    start += greatest(figures.refresh_cycles - remainder(phase, figures.refresh_interval), 0)
    ways.keys[way] = (key | moved) & ~_COPIES
    ways.times[way] = greatest(ways.times[way], start + figures.dram_latency - figures.l2_latency)


@inlined
def _touch(model: Model, ways: CacheSet, tally: Tally, line: int, now: int) -> int:
    """Finds the line's way in L2, or makes room for it."""
    way = _find(ways, line)
    if way == WAYS:
        way = _oldest(ways)
        dirty = (ways.keys[way] >> _DIRTY_SHIFT) & SECTORS
        if dirty:
            tally.dram_write_sectors += popcount(dirty)
            model.evicting = _use_dram(model, ways.keys[way] >> _KEY_SHIFT, now, 0, dirty)
        ways.keys[way] = line << _KEY_SHIFT
        ways.times[way] = 0
    ways.times[way] = greatest(ways.times[way], model.window + 1)
    return way


@inlined
def _fetch(model: Model, ways: CacheSet, tally: Tally, word: int, cycle: int) -> int:
    """As `_touch`, and sees to it that the sectors are there or on their way."""
    way = _touch(model, ways, tally, word >> LINE_SHIFT, cycle << TICK_BITS)
    missing = word & SECTORS & ~ways.keys[way]
    tally.l2_sectors += popcount(word & SECTORS)
    tally.l2_hits += popcount((word & SECTORS) ^ missing)
    if missing:
        _fill(model, ways, way, tally, missing, cycle)
    return way


@jitted
def read_l2(model: Model, home: Multiprocessor, tally: Tally, word: int, cycle: int) -> int:
    """The cycle at which a line's sectors reach the multiprocessor."""
    figures, now = model.figures, cycle << TICK_BITS
    line, count = word >> LINE_SHIFT, popcount(word & SECTORS)
    ways = _set_of(model.l2, model.l2_sets, line)
    wait = greatest(_send(model, home, now, 1), _receive(model, home, now, count))
    wait = greatest(wait, _use_slice(model, line, now, count * figures.slice_ticks))
    way = _fetch(model, ways, tally, word, cycle)
    latency = figures.l2_latency
    if _is_far(model, home, line):
        uncopied = word & SECTORS & ~(ways.keys[way] >> _COPIES_SHIFT)
        ways.keys[way] |= uncopied << _COPIES_SHIFT
        if uncopied:
            wait = greatest(
                wait, _book(model, model.link, now, popcount(uncopied) * figures.link_ticks)
            )
        if uncopied or ways.times[way] > greatest(cycle, model.window + 1):
            latency += figures.far_latency
    return greatest(cycle + (wait >> TICK_BITS), ways.times[way]) + latency


@jitted
def write_l2(model: Model, home: Multiprocessor, tally: Tally, word: int, cycle: int) -> int:
    """The cycle at which a line's sectors are past the queues on their way."""
    figures, now = model.figures, cycle << TICK_BITS
    line, sectors = word >> LINE_SHIFT, word & SECTORS
    ways, count = _set_of(model.l2, model.l2_sets, line), popcount(sectors)
    packets = count + int((word & PARTIAL != 0) | (count == 1))
    wait = _send(model, home, now, packets)
    wait = greatest(wait, _use_slice(model, line, now, count * figures.slice_ticks))
    if _is_far(model, home, line):
        wait = greatest(wait, _book(model, model.link, now, packets * figures.link_ticks))
    model.evicting = 0
    way = _touch(model, ways, tally, line, now)
    tally.l2_sectors += count
    tally.l2_hits += count
    ways.keys[way] |= sectors | sectors << _DIRTY_SHIFT | sectors << _COPIES_SHIFT
    return cycle + (greatest(wait, model.evicting) >> TICK_BITS)


@jitted
def update_l2(
    model: Model, home: Multiprocessor, tally: Tally, word: int, cycle: int, flags: int
) -> int:
    """The cycle at which a line's atomics are done, or have answered if they return a value."""
    figures, now = model.figures, cycle << TICK_BITS
    line, sectors = word >> LINE_SHIFT, word & SECTORS
    count, repeats = popcount(sectors), (word & ((1 << LINE_SHIFT) - 1)) >> REPEATS_SHIFT
    work = count * figures.atomic_ticks + (figures.partial_ticks if word & PARTIAL else 0)
    work += repeats * (figures.float_repeat_ticks if flags & FLOAT_ATOMIC else figures.repeat_ticks)
    wait = greatest(_send(model, home, now, count + 1), _use_slice(model, line, now, work) + work)
    ways = _set_of(model.l2, model.l2_sets, line)
    way = _fetch(model, ways, tally, word, cycle)
    ways.keys[way] = (ways.keys[way] | sectors << _DIRTY_SHIFT) & ~_COPIES
    if flags & RETURNS == 0:  # only a queue for DRAM holds it up, and not the latency
        return greatest(cycle + (wait >> TICK_BITS), ways.times[way] - figures.dram_latency)
    wait = greatest(wait, _receive(model, home, now, count))
    latency = figures.atomic_latency + (figures.far_latency if _is_far(model, home, line) else 0)
    return greatest(cycle + (wait >> TICK_BITS), ways.times[way]) + latency


@inlined
def read_l1(model: Model, home: Multiprocessor, tally: Tally, word: int, cycle: int) -> int:
    """The cycle at which a line's sectors are in registers."""
    line, sectors = word >> LINE_SHIFT, word & SECTORS
    ways = _set_of(home.l1, model.l1_sets, line)
    way, done = _find(ways, line), cycle + model.figures.l1_latency
    if way == WAYS:
        way = _oldest(ways)
        ways.keys[way] = line << _KEY_SHIFT
    else:
        done = greatest(done, ways.times[way])
    missing = sectors & ~ways.keys[way]
    tally.l1_sectors += popcount(sectors)
    tally.l1_hits += popcount(sectors ^ missing)
    if missing:
        done = greatest(done, read_l2(model, home, tally, line << LINE_SHIFT | missing, cycle))
        ways.keys[way] |= missing
    ways.times[way] = done
    return done


@inlined
def keep_in_l1(model: Model, home: Multiprocessor, word: int, cycle: int) -> None:
    """A write to local memory leaves its sectors in L1."""
    line = word >> LINE_SHIFT
    ways = _set_of(home.l1, model.l1_sets, line)
    way = _find(ways, line)
    if way == WAYS:
        way = _oldest(ways)
        ways.keys[way] = line << _KEY_SHIFT
        ways.times[way] = cycle
    ways.keys[way] |= word & SECTORS
    ways.times[way] = greatest(ways.times[way], cycle)
