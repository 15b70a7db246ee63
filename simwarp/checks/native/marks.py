"""Marks: for each byte of memory, which of its bits are undefined."""

from simwarp.checks.native.block_state import BlockSlot
from simwarp.checks.native.flags import CLEARS_BITS, SETS_BITS, UPDATES
from simwarp.checks.native.lazy_units import LOAD_MARKS, STORE_MARKS
from simwarp.checks.native.state import SHARED, Monitor
from simwarp.checks.native.store import lazy
from simwarp.engine.core.basics import lane_value
from simwarp.engine.state import Instr, Region, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import at, call, clear, greatest, least
from simwarp.native.structs import Bytes, Int64s, UInt16s, UInt32s

_MASKING = CLEARS_BITS | SETS_BITS
_GRANULE = 16
"""Padding never fills so many aligned bytes."""


@jitted
def marks_of(m: Monitor, slot: BlockSlot, region: Region) -> int:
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
    end = least(first + _GRANULE, region.size)
    for place in range(greatest(first, 0), end):
        if at(Bytes, marks)[place] != 0xFF:
            return False
    return True


@jitted
def clear_marks(m: Monitor, instr: Instr, lanes: int, marks: int) -> None:
    size, stride, offsets = instr.size, m.worker.region.lane_stride, m.worker.offsets
    for lane in each_lane(lanes):
        mine = marks + lane * stride + offsets[lane]
        if size == 4:
            at(UInt32s, mine)[0] = 0
        else:
            clear(mine, size)


@rare
def mask_marks(m: Monitor, warp: Warp, instr: Instr, lanes: int, marks: int) -> None:
    """For an atomic `and` or `or`."""
    flip = -1 if m.facts[instr.pc] & SETS_BITS else 0
    for lane in each_lane(lanes):
        mine = at(Bytes, marks + lane * m.worker.region.lane_stride + m.worker.offsets[lane])
        kept = lane_value(warp, instr, instr.outputs + 1, lane) ^ flip
        for byte in range(instr.size):
            mine[byte] &= kept >> 8 * byte


@jitted
def marked_lanes(m: Monitor, instr: Instr, lanes: int, marks: int) -> int:
    """Those that access undefined bits. `marks` are those of the region, in lane 0."""
    size, stride, offsets, marked = instr.size, m.worker.region.lane_stride, m.worker.offsets, 0
    for lane in each_lane(lanes):
        mine = marks + lane * stride + offsets[lane]
        found = marks_at(mine, size)
        for done in range(8, size, 8):
            found |= marks_at(mine + done, 8)
        if found:
            marked |= 1 << lane
    return marked


@rare
def follow_marks(m: Monitor, warp: Warp, instr: Instr, lanes: int, marks: int) -> bool:
    """Whether it stores undefined bits."""
    updates = m.facts[instr.pc] & UPDATES
    if marks and (updates or instr.writes == 0):
        marked = marked_lanes(m, instr, lanes, marks)
        if marked:
            call(lazy(m, LOAD_MARKS), m, warp, instr, marked, marks)
    if marks and m.facts[instr.pc] & _MASKING:
        mask_marks(m, warp, instr, lanes, marks)
    elif marks and instr.writes:
        clear_marks(m, instr, lanes, marks)
    if instr.writes and warp.stepped & m.bit and updates == 0:
        return call(lazy(m, STORE_MARKS), m, warp, instr, lanes, marks) != 0
    return False
