"""The tags of a cache. A set is one line of the host's own cache, with a word for each way.

A word holds the valid sectors, the dirty ones, those that other partitions have copied, a tag, and
a time: the later of when its data arrives and when it was last used.
"""

from simwarp.native.jit import inlined
from simwarp.native.primitives import address, at, greatest, least, lowest, quotient, shift_right
from simwarp.native.structs import Int64s
from simwarp.timing.model.state import WAYS, CacheSet

DIRTY_SHIFT, COPIES_SHIFT = 4, 8
_TAG_SHIFT, _TIME_SHIFT = 12, 32
_TAGS = (1 << (_TIME_SHIFT - _TAG_SHIFT)) - 1
_LATEST = (1 << 31) - 1
GOLDEN = 0x1E3779B97F4A7C15 - (1 << 63)


@inlined
def spread(number: int, multiplier: int, count: int) -> int:
    """Deals consecutive numbers evenly among so many places, and others as if at random."""
    return (shift_right(number * multiplier, 32) * count) >> 32


@inlined
def set_of(sets: CacheSet, count: int, line: int) -> CacheSet:
    tag = quotient(line, count)
    place = line - tag * count + spread(tag, GOLDEN, count)
    return sets[place if place < count else place - count]


@inlined
def empty_entry(count: int, line: int) -> int:
    """The word for a line that has no sector yet."""
    return ((quotient(line, count) + 1) & _TAGS) << _TAG_SHIFT


@inlined
def is_entry_of(entry: int, empty: int) -> bool:
    return entry & (_TAGS << _TAG_SHIFT) == empty


@inlined
def find_way(ways: CacheSet, empty: int) -> Int64s:
    """The word of this line, or else the one that was used longest ago."""
    found = 0
    for way in range(WAYS):
        found |= int(is_entry_of(ways.entries[way], empty)) << way
    if found == 0:
        oldest = _LATEST * WAYS
        for way in range(WAYS):
            oldest = least(oldest, time_of(ways.entries[way]) * WAYS + way)
        found = 1 << (oldest & (WAYS - 1))
    return at(Int64s, address(ways) + 8 * lowest(found))


@inlined
def time_of(entry: int) -> int:
    return entry >> _TIME_SHIFT


@inlined
def not_before(entry: int, cycle: int) -> int:
    return greatest(entry, entry & ((1 << _TIME_SHIFT) - 1) | least(cycle, _LATEST) << _TIME_SHIFT)
