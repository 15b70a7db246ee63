"""L1, the network, L2 and DRAM: when each line of an access is done.

Nothing here is an event. A request books its work with everything on its way, and takes the
unloaded latency plus the longest of its waits.
"""

from simwarp.native.jit import inlined, jitted
from simwarp.native.primitives import greatest, least, lowest, popcount, shift_right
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

# A key's state: the valid sectors, the dirty ones, and the partitions that have a copy
_DIRTY_SHIFT, _COPIES_SHIFT, _KEY_SHIFT = 8, 16, 24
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
    return _book(model, model.slices[_spread(line, _GOLDEN, model.figures.slices)], now, work)


@inlined
def _use_dram(model: Model, line: int, now: int, sectors: int) -> int:
    channel = model.channels[_spread(line, _GOLDEN, model.figures.channels)]
    return _book(model, channel, now, sectors * model.figures.dram_ticks)


@inlined
def _bursts(model: Model, sectors: int) -> int:
    """The sectors that DRAM moves to get at these."""
    size, whole = model.figures.burst_sectors, 0
    while sectors:
        whole |= ((1 << size) - 1) << (lowest(sectors) & -size)
        sectors &= ~whole
    return whole


@jitted
def _l2_way(model: Model, ways: CacheSet, tally: Tally, line: int, now: int) -> int:
    """Finds the line, or makes room for it."""
    way = _find(ways, line)
    if way == WAYS:
        way = _oldest(ways)
        dirty = popcount((ways.keys[way] >> _DIRTY_SHIFT) & SECTORS)
        if dirty:
            tally.dram_write_sectors += dirty
            _use_dram(model, ways.keys[way] >> _KEY_SHIFT, now, dirty)
        ways.keys[way] = line << _KEY_SHIFT
        ways.times[way] = 0
    return way


@inlined
def _partition_of_line(model: Model, line: int) -> int:
    return _spread(line >> _PAGE_LINES, _OTHER, model.figures.partitions)


@jitted
def read_l2(model: Model, home: Multiprocessor, tally: Tally, word: int, cycle: int) -> int:
    """The cycle at which a line's sectors reach the multiprocessor."""
    figures, now = model.figures, cycle << TICK_BITS
    line, sectors = word >> LINE_SHIFT, word & SECTORS
    count = popcount(sectors)
    wait = greatest(_send(model, home, now, 1), _receive(model, home, now, count))
    wait = greatest(wait, _use_slice(model, line, now, count * figures.slice_ticks))
    ways = _set_of(model.l2, model.l2_sets, line)
    way = _l2_way(model, ways, tally, line, now)
    key, missing = ways.keys[way], sectors & ~ways.keys[way]
    tally.l2_sectors += count
    tally.l2_hits += count - popcount(missing)
    ready = greatest(ways.times[way], model.window + 1)
    if missing:
        missing = _bursts(model, missing) & ~key
        tally.dram_read_sectors += popcount(missing)
        queued = _use_dram(model, line, now, popcount(missing)) >> TICK_BITS
        ready = greatest(ready, cycle + queued + figures.dram_latency - figures.l2_latency)
        key &= ~(SECTORS << _COPIES_SHIFT)
    done = greatest(cycle + (wait >> TICK_BITS), ready) + figures.l2_latency
    copy = 1 << (_COPIES_SHIFT + home.partition)
    if home.partition != _partition_of_line(model, line) and (key & copy == 0 or ready > cycle):
        done += figures.far_latency
    ways.keys[way] = key | missing | copy
    ways.times[way] = ready
    return done


@jitted
def write_l2(model: Model, home: Multiprocessor, tally: Tally, word: int, cycle: int) -> int:
    """The cycle at which a line's sectors are past the queues on their way."""
    now, line, sectors = cycle << TICK_BITS, word >> LINE_SHIFT, word & SECTORS
    count = popcount(sectors)
    wait = _send(model, home, now, count + int(word & PARTIAL != 0))
    wait = greatest(wait, _use_slice(model, line, now, count * model.figures.slice_ticks))
    ways = _set_of(model.l2, model.l2_sets, line)
    evicted = tally.dram_write_sectors
    way = _l2_way(model, ways, tally, line, now)
    if tally.dram_write_sectors != evicted:
        wait = greatest(wait, _use_dram(model, line, now, 0))
    tally.l2_sectors += count
    tally.l2_hits += count
    key = ways.keys[way] & ~(SECTORS << _COPIES_SHIFT)
    ways.keys[way] = key | sectors | sectors << _DIRTY_SHIFT | 1 << (_COPIES_SHIFT + home.partition)
    ways.times[way] = greatest(ways.times[way], model.window + 1)
    return cycle + (wait >> TICK_BITS)


@jitted
def update_l2(
    model: Model, home: Multiprocessor, tally: Tally, word: int, cycle: int, flags: int
) -> int:
    """The cycle at which a line's atomics are done, or have answered if they return a value."""
    figures, now = model.figures, cycle << TICK_BITS
    line, sectors = word >> LINE_SHIFT, word & SECTORS
    count, repeats = popcount(sectors), (word & ((1 << LINE_SHIFT) - 1)) >> REPEATS_SHIFT
    work = count * figures.atomic_ticks
    work += repeats * (figures.float_repeat_ticks if flags & FLOAT_ATOMIC else figures.repeat_ticks)
    wait = _send(model, home, now, count + 1 + (repeats >> 3))
    wait = greatest(wait, _use_slice(model, line, now, work) + work)
    ways = _set_of(model.l2, model.l2_sets, line)
    way = _l2_way(model, ways, tally, line, now)
    key, ready = ways.keys[way], greatest(ways.times[way], model.window + 1)
    missing = sectors & ~key
    tally.l2_sectors += count
    tally.l2_hits += count - popcount(missing)
    if missing:
        missing = _bursts(model, missing) & ~key
        tally.dram_read_sectors += popcount(missing)
        queued = _use_dram(model, line, now, popcount(missing))
        wait = greatest(wait, queued)
        ready = cycle + (queued >> TICK_BITS) + figures.dram_latency - figures.l2_latency
    ways.keys[way] = (key | missing | sectors << _DIRTY_SHIFT) & ~(SECTORS << _COPIES_SHIFT)
    ways.times[way] = ready
    if flags & RETURNS == 0:
        return cycle + (wait >> TICK_BITS)
    wait = greatest(wait, _receive(model, home, now, count))
    far = figures.far_latency if home.partition != _partition_of_line(model, line) else 0
    return greatest(cycle + (wait >> TICK_BITS), ready) + figures.atomic_latency + far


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
