"""Coalescing and banks: what one warp's addresses amount to."""

from simwarp.engine.state import MAX_LANES
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, clear, copy, greatest, least, lowest, popcount
from simwarp.native.structs import Int64s
from simwarp.timing.model.sets import GOLDEN, spread
from simwarp.timing.model.state import (
    CLAIMS,
    COMBINES,
    CONSTANT,
    LINE_SHIFT,
    PAIRS,
    PARTIAL,
    PATTERNS,
    READS,
    REPEATS_SHIFT,
    UPDATES,
    Model,
    Pattern,
)
from simwarp.timing.model.vectors import are_equal, lanes_holding, rebase, shift_lanes


@jitted
def _pair_up(offsets: Int64s, lanes: int, distance: int) -> bool:
    for lane in each_lane(lanes):
        if (lanes >> (lane ^ distance)) & 1 and offsets[lane] != offsets[lane ^ distance]:
            return False
    return True


@inlined
def _first_lane(model: Model, lane: int) -> int:
    """The first lane since the last stamp that had this lane's unit."""
    unit = model.units[lane]
    slot = spread(unit, GOLDEN, CLAIMS)
    while model.claims[slot] >= model.stamp:
        other = model.claims[slot] - model.stamp
        if model.units[other] == unit:
            return other
        slot = (slot + 1) & (CLAIMS - 1)
    model.claims[slot] = model.stamp + lane
    return lane


@jitted
def _count_wavefronts(model: Model, pattern: Pattern, size: int, kind: int, flags: int) -> None:
    """By the rule of `targets.banks`. Atomics on one word take a wavefront each."""
    figures, offsets, lanes = model.figures, pattern.offsets, pattern.lanes
    width = least(greatest(lowest(size) - 2, 0), 2)
    phase = (3 * int(kind == READS) + width) * (MAX_LANES + 1)
    merged = 0
    if flags & PAIRS and figures.paired_loads and model.phases[phase + 1]:
        merged = int(_pair_up(offsets, lanes, 1) or _pair_up(offsets, lanes, 2))
    # An access wider than a word covers whole runs of banks, which can stand for it.
    wider = greatest(lowest(size) - figures.bank_shift, 0)
    banks = greatest(figures.bank_count >> wider, 1)
    turns = greatest((1 << wider) >> lowest(figures.bank_count), 1)
    shift_lanes(model.units, offsets, figures.bank_shift + wider, lanes)
    pattern.wavefronts = pattern.conflicts = 0
    serial = (kind == UPDATES) & (flags & COMBINES == 0)
    while lanes:
        left = lanes & (model.phases[phase] | model.phases[phase + merged])
        lanes ^= left
        phase += 1 + merged
        clear(address(model.depths), 8 * banks)
        deepest = 0
        model.stamp += MAX_LANES
        for lane in each_lane(left):
            bank = model.units[lane] & (banks - 1)
            model.depths[bank] += int(serial or _first_lane(model, lane) == lane)
            deepest = greatest(deepest, model.depths[bank])
        pattern.wavefronts += deepest * turns
        pattern.conflicts += greatest(deepest - 1, 0) * turns


@jitted
def _repeats(model: Model, offsets: Int64s, lanes: int) -> int:
    """Further passes that atomics on one line need: a pass takes a sector's words once each."""
    figures, repeats = model.figures, 0
    last = (1 << (figures.line_shift - figures.sector_shift)) - 1
    clear(address(model.depths), 64)
    while lanes:
        offset = offsets[lowest(lanes)]
        same = lanes_holding(offsets, offset, lanes)
        lanes ^= same
        sector = (offset >> figures.sector_shift) & last
        more = greatest(popcount(same) - 1 - model.depths[sector], 0)
        model.depths[sector] += more
        repeats += more
    return repeats


@jitted
def _find_lines(model: Model, pattern: Pattern, size: int, kind: int, flags: int) -> None:
    figures, offsets, left = model.figures, pattern.offsets, pattern.lanes
    last = (1 << (figures.line_shift - figures.sector_shift)) - 1
    shift_lanes(model.units, offsets, figures.line_shift, left)
    count = total = firsts = 0
    model.stamp += MAX_LANES
    for lane in each_lane(left):
        first = _first_lane(model, lane)
        model.groups[lane] = 0
        model.groups[first] |= 1 << lane
        firsts |= 1 << first
    for first in each_lane(firsts):
        line, same, sectors = model.units[first], model.groups[first], 0
        for lane in each_lane(same):
            sectors |= 1 << ((offsets[lane] >> figures.sector_shift) & last)
        word = line << LINE_SHIFT | sectors
        if popcount(same) * size < popcount(sectors) << figures.sector_shift:
            word |= PARTIAL
        if kind == UPDATES and flags & COMBINES == 0 and same & (same - 1):
            word |= _repeats(model, offsets, same) << REPEATS_SHIFT
        pattern.lines[count] = word
        count += 1
        total += popcount(sectors)
    pattern.count = count
    pattern.sectors = total


@jitted
def distinct(values: Int64s, lanes: int) -> int:
    count = 0
    while lanes:
        lanes ^= lanes_holding(values, values[lowest(lanes)], lanes)
        count += 1
    return count


@rare
def _learn(model: Model, pattern: Pattern, size: int, kind: int, flags: int, cached: int) -> None:
    copy(address(pattern.offsets), address(model.offsets), 8 * model.worker.launch.warp_size)
    _count_wavefronts(model, pattern, size, kind, flags | COMBINES if cached else flags)
    if cached:
        _find_lines(model, pattern, size, kind, flags)
    if flags & CONSTANT:  # that cache serves one address at a time, and fetches whole lines
        pattern.wavefronts = 2 * distinct(pattern.offsets, pattern.lanes) - 1
        whole = (1 << (1 << (model.figures.line_shift - model.figures.sector_shift))) - 1
        for place in range(pattern.count):
            pattern.lines[place] |= whole


@jitted
def summarise(
    model: Model,
    addresses: Int64s,
    base: int,
    lanes: int,
    size: int,
    kind: int,
    flags: int,
    cached: int,
) -> Pattern:
    """`base` is the start of a line, from which the pattern's lines are numbered. They are found
    only for memory that is `cached`."""
    key = ((size * 16 + kind) * 256 + flags) * 2 + cached
    digest = (rebase(model.offsets, addresses, base, lanes) + key + 5 * lanes) * 0x2545F4914F6CDD1D
    pattern = model.patterns[(digest >> 48) & (PATTERNS - 1)]
    known = (pattern.key == key) & (pattern.lanes == lanes)
    if not (known and are_equal(model.offsets, pattern.offsets, lanes)):
        pattern.key = key
        pattern.lanes = lanes
        _learn(model, pattern, size, kind, flags, cached)
    return pattern


@inlined
def line_of(model: Model, addresses: Int64s, origin: int, lanes: int) -> int:
    """Where the first lane's line starts, as an offset from the origin."""
    return ((origin + addresses[lowest(lanes)]) & (-1 << model.figures.line_shift)) - origin
