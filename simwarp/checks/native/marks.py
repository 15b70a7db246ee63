"""Marks: for each byte of memory, which of its bits are undefined."""

from simwarp.checks.native.races import SHARED
from simwarp.checks.native.state import SETS_BITS, Monitor, Slot
from simwarp.engine.core.basics import lane_value
from simwarp.engine.state import Instr, Region, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import at, clear, greatest, least, lowest
from simwarp.native.structs import Bytes, Int64s, UInt16s, UInt32s

_GRANULE = 16
"""Padding never fills so many aligned bytes."""


@jitted
def marks_of(m: Monitor, slot: Slot, region: Region) -> int:
    """Of shared or global memory; 0 if all of it is defined for ever."""
    return slot.marks + region.host if region.space == SHARED else region.undefined


@inlined
def marks_at(marks: int, size: int) -> int:
    """Up to eight bytes of marks."""
    if size == 4:
        return at(UInt32s, marks)[0]
    if size >= 8:
        return at(Int64s, marks)[0]
    return at(UInt16s, marks)[0] if size == 2 else at(Bytes, marks)[0]


@rare
def is_unpadded(region: Region, marks: int, offset: int) -> bool:
    """Whether the whole granule around a byte is undefined. `marks` are the region's."""
    first = offset - ((region.start + offset) & (_GRANULE - 1))
    place, end = greatest(first, 0), least(first + _GRANULE, region.size)
    while place < end:
        if at(Bytes, marks)[place] != 0xFF:
            return False
        place += 1
    return True


@jitted
def clear_marks(m: Monitor, instr: Instr, lanes: int, marks: int) -> None:
    size, stride, offsets = instr.size, m.worker.region.lane_stride, m.worker.offsets
    while lanes:
        mine = marks + lowest(lanes) * stride + offsets[lowest(lanes)]
        lanes &= lanes - 1
        if size == 4:
            at(UInt32s, mine)[0] = 0
        else:
            clear(mine, size)


@rare
def mask_marks(m: Monitor, warp: Warp, instr: Instr, lanes: int, marks: int) -> None:
    """For an atomic `and` or `or`."""
    flip = -1 if m.facts[instr.pc] & SETS_BITS else 0
    while lanes:
        lane, byte = lowest(lanes), instr.size
        lanes &= lanes - 1
        mine = at(Bytes, marks + lane * m.worker.region.lane_stride + m.worker.offsets[lane])
        kept = lane_value(warp, instr, instr.outputs + 1, lane) ^ flip
        while byte:
            byte -= 1
            mine[byte] &= kept >> 8 * byte


@jitted
def marked_lanes(m: Monitor, instr: Instr, lanes: int, marks: int) -> int:
    """Those that access undefined bits. `marks` are those of the region, in lane 0."""
    size, stride, offsets, marked = instr.size, m.worker.region.lane_stride, m.worker.offsets, 0
    while lanes:
        mine = marks + lowest(lanes) * stride + offsets[lowest(lanes)]
        found, done = marks_at(mine, size), 8
        while done < size:
            found |= marks_at(mine + done, 8)
            done += 8
        if found:
            marked |= lanes & -lanes
        lanes &= lanes - 1
    return marked
