"""Finds the memory behind an address. A bad access is reported and never performed."""

from simwarp.engine.core.basics import lane_value, stop
from simwarp.engine.state import (
    MEMORY,
    MISALIGNED,
    OF_A_PEER,
    OUT_OF_BOUNDS,
    REACHED_ENTRIES,
    READ_ONLY,
    Instr,
    Region,
    RegionTable,
    Warp,
)
from simwarp.ir.addresses import GRANULE_BITS, LOCAL_WINDOW, SHARED_WINDOW, SLOT_BITS, Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address as address_of
from simwarp.native.primitives import at, below, call, lowest, shift_right
from simwarp.native.structs import Bytes, Int64s, UInt32s

_GENERIC, _SHARED, _LOCAL = int(Space.GENERIC), int(Space.SHARED), int(Space.LOCAL)


@inlined
def _nearest_below(table: RegionTable, address: int) -> Region:
    low, high = 0, table.count
    while high - low > 1:
        middle = (low + high) >> 1
        if below(address, at(Region, table.named[middle]).start):
            high = middle
        else:
            low = middle
    return at(Region, table.named[low])


@inlined
def _recent(table: RegionTable, address: int, key_bits: int) -> Region:
    region = at(Region, table.reached[shift_right(address, key_bits) & (REACHED_ENTRIES - 1)])
    return region if region and below(address - region.start, region.size) else at(Region, 0)


@rare
def _reached(table: RegionTable, address: int) -> Region:
    """Of memory that the launch does not name; the empty region if there is none."""
    while True:
        if table.reached:
            region = _recent(table, address, GRANULE_BITS)
            if not region:
                region = _recent(table, address, SLOT_BITS)
            if region:
                return region
        if call(table.reach, table.owner, address) == 0:
            return at(Region, table.named[0])


@inlined
def is_a_peers(warp: Warp, region: Region) -> bool:
    """Whether it is the shared memory of another block of the cluster."""
    return (region.space == _SHARED) & (region.rank != warp.block.rank)


@inlined
def _reaches_peers(instr: Instr, writing: int) -> bool:
    return (instr.reaches_peers != 0) & ((instr.kind == MEMORY) | (writing != 0))


@jitted
def locate(
    warp: Warp,
    instr: Instr,
    lane: int,
    space: int,
    address: int,
    size: int,
    alignment: int,
    writing: int,
) -> Region:
    """The region that holds a lane's access, given its generic address. Null after a fault."""
    worker = warp.worker
    region = _nearest_below(worker.launch.regions, address)
    if not below(address - region.start, region.size):
        region = _reached(worker.launch.regions, address)
    status = OUT_OF_BOUNDS
    in_space = (space == _GENERIC) | (space == region.space)
    is_its_own = region.origins & worker.launch.regions.masks[instr.pc] != 0
    if (
        in_space
        & is_its_own
        & (region.size >= size)
        & below(address - region.start, region.size - size + 1)
    ):
        status = MISALIGNED
        if address & (alignment - 1) == 0:
            status = READ_ONLY
            if region.writable >= writing:
                status = OF_A_PEER
                if not is_a_peers(warp, region) or _reaches_peers(instr, writing):
                    return region
    worker.bad_address = address
    worker.bad_size = alignment if status == MISALIGNED else size
    worker.bad_writing = writing
    stop(warp, instr, 1 << lane, status)
    return at(Region, 0)


@inlined
def host_address(warp: Warp, region: Region, lane: int, address: int) -> int:
    """Where a lane's bytes at a located address really are."""
    base = warp.bases[region.space] + lane * region.lane_stride
    return base + region.host + address - region.start


@inlined
def has_marks(marks: int, size: int) -> bool:
    """Whether any bit is undefined in so many bytes, given the address of their marks."""
    if size == 4:
        return at(UInt32s, marks)[0] != 0
    found = 0
    for word in range(size >> 3):
        found |= at(Int64s, marks)[word]
    for byte in range(size & -8, size):
        found |= at(Bytes, marks)[byte]
    return found != 0


@inlined
def generic_address(space: int, address: int) -> int:
    """Of an address in this space."""
    if space == _SHARED:
        return address + SHARED_WINDOW
    return address + LOCAL_WINDOW if space == _LOCAL else address


@rare
def access_by_region(warp: Warp, instr: Instr, lanes: int) -> None:
    """Serves lanes that lie outside the region that this instruction touched last."""
    while lanes:
        lane, first = lowest(lanes), instr.outputs
        address = lane_value(warp, instr, first, lane) + instr.operands[first + instr.inputs]
        if instr.widths[first] == 32:
            address &= 0xFFFF_FFFF
        address = generic_address(instr.space, address)
        region = locate(
            warp, instr, lane, instr.space, address, instr.size, instr.size, instr.writes
        )
        if not region:
            return
        warp.hints[instr.pc] = address_of(region)
        lanes = call(instr.handler, instr, warp.registers, warp.constants, lanes, region, warp)
