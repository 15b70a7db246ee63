"""Where the elements of a warpgroup's factors are: PTX "Shared Memory Matrix Layout"."""

from simwarp.engine.core.basics import lane_value
from simwarp.engine.core.regions import generic_address, locate
from simwarp.engine.state import Instr, Region, Warp
from simwarp.engine.warpgroup_state import CHUNK, ROWS, TERM_BYTES, WARPS, Tile
from simwarp.ir.addresses import Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import at, copy, lowest
from simwarp.native.structs import Bytes, UInt16s, UInt32s

_SHARED = int(Space.SHARED)
DESCRIPTOR_FIELDS = -1 << 62 | 7 << 49 | 0x3FFF_3FFF_3FFF


@inlined
def _field(descriptor: int, place: int) -> int:
    return (descriptor >> place & 0x3FFF) * CHUNK


@rare
def _variable_at(warp: Warp, place: int) -> Region:
    """The last that starts no later. A descriptor has no room for a variable's number."""
    table, found = warp.worker.launch.regions, at(Region, 0)
    place += warp.block.shared_offset
    for index in range(table.count):
        region = at(Region, table.named[index])
        is_later = not found or region.host + region.size >= found.host + found.size
        is_own = (region.space == _SHARED) & (region.rank == warp.block.rank)
        if is_own & (region.host <= place) & is_later:
            found = region
    return found


@jitted
def find_chunks(warp: Warp, instr: Instr, descriptor: int, tile: Tile) -> bool:
    """For a tile whose shape is set. False after a fault."""
    start, leading, stride = _field(descriptor, 0), _field(descriptor, 16), _field(descriptor, 32)
    mode, base = descriptor >> 62 & 3, descriptor >> 49 & 7
    row_bits = 8 - mode if mode else 4
    if tile.transposed and mode == 0:
        leading, stride = stride, leading
    region = tile.region = _variable_at(warp, start)
    first, size = (region.host - warp.block.shared_offset, region.size) if region else (0, 0)
    tile.count = tile.lines * tile.line_bytes // CHUNK
    inner_bits = lowest(tile.line_bytes) - (1 if tile.transposed else 4)
    for number in range(tile.count):
        outer, inner = number >> inner_bits, number & (1 << inner_bits) - 1
        row, along = (inner, outer * CHUNK) if tile.transposed else (outer, inner * CHUNK)
        place = start + (row >> 3) * stride + ((row & 7) << row_bits)
        place += (along >> row_bits) * leading + (along & (1 << row_bits) - 1)
        offset = (place ^ ((place >> 7) - base << 4 & (1 << row_bits) - 1)) - first
        if (offset < 0) | (offset > size - CHUNK):
            origin = region.start if region else generic_address(_SHARED, 0)
            locate(warp, instr, 0, _SHARED, origin + offset, CHUNK, 1, 0)
            return False
        tile.chunks[number] = offset
    return True


@jitted
def gather(tile: Tile, source: int, lines: int) -> None:
    """Copies it line by line, from the region's bytes at `source`."""
    if tile.transposed == 0:
        for number in range(tile.count):
            copy(lines + number * CHUNK, source + tile.chunks[number], CHUNK)
        return
    terms = tile.line_bytes >> 1
    for number in range(tile.count):
        k = number & terms - 1
        to, chunk = at(UInt16s, lines + 16 * (number - k) + 2 * k), source + tile.chunks[number]
        for line in range(8):
            to[line * terms] = at(UInt16s, chunk)[line]


@inlined
def fragment_byte(register: int, lane: int) -> int:
    """Where a word of A in registers is, among the lines of its warp."""
    return ((lane >> 2) + 8 * (register & 1)) * TERM_BYTES + 16 * (register >> 1) + 4 * (lane & 3)


@jitted
def gather_fragment(warp: Warp, instr: Instr, place: int, lines: int) -> None:
    for register in range(4):
        for lane in range(32):
            word = at(UInt32s, lines + fragment_byte(register, lane))
            word[0] = lane_value(warp, instr, place + register, lane)


@jitted
def read_metadata(
    warp: Warp, instr: Instr, place: int, selector: int, of_bytes: int, choices: Bytes
) -> None:
    """By term and then row, which of four terms of B each one of a sparse A meets. A tf32 counts as
    two terms of 16 bits."""
    for term in range(TERM_BYTES if of_bytes else TERM_BYTES // 2):
        for row in range(ROWS // WARPS):
            quad, lower = 4 * (row & 7), row >> 3
            if of_bytes:
                lane, shift = quad + lower + 2 * (term >> 4), 2 * (term & 15)
            else:
                lane, shift = quad + 2 * selector + (term >> 3), 16 * lower + 2 * (term & 7)
            choices[term * (ROWS // WARPS) + row] = (
                lane_value(warp, instr, place, lane) >> shift & 3
            )
