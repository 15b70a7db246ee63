"""Compares what a lane stores with what is there, or with what its twin stores: a lower lane that
writes the same bytes in the same instruction."""

from simwarp.checks.native.flags import IN_FLIGHT
from simwarp.checks.native.stamps import lane_of, pc_of, same_warp
from simwarp.checks.native.state import Monitor
from simwarp.engine.core.basics import lane_value
from simwarp.engine.state import MEMORY
from simwarp.native.jit import jitted, rare
from simwarp.native.primitives import at, quotient
from simwarp.native.structs import Bytes

NO_TWIN = -1


@rare
def twin_of(m: Monitor, old: int, new: int) -> int:
    """The lane of `old`, if that is the twin of `new`, the access being checked."""
    if same_warp(m, old, new) & (old & IN_FLIGHT == 0) & (pc_of(m, old) == pc_of(m, new)):
        lane, other, offsets = lane_of(m, new), lane_of(m, old), m.worker.offsets
        together = (other < lane) & (m.access.lanes >> other & 1 != 0)
        if together & (m.access.instr.kind == MEMORY) & (offsets[other] == offsets[lane]):
            return other
    return NO_TWIN


@jitted
def _stored_byte(m: Monitor, lane: int, byte: int) -> int:
    instr = m.access.instr
    element = quotient(instr.size, instr.inputs - 1)
    part = quotient(byte, element)
    return lane_value(m.access.warp, instr, 1 + part, lane) >> 8 * (byte - part * element) & 0xFF


@rare
def stores_the_same(m: Monitor, lane: int, twin: int, offset: int, width: int) -> int:
    """Whether a lane stores what its twin in the same instruction does, or else what is there."""
    memory = at(Bytes, m.access.warp.bases[m.access.region.space] + m.access.region.host + offset)
    first = offset - m.worker.offsets[lane]
    for byte in range(width):
        before = memory[byte] if twin == NO_TWIN else _stored_byte(m, twin, first + byte)
        if before != _stored_byte(m, lane, first + byte):
            return 0
    return 1
