"""An undefined element of a factor spoils its row or column of the product, and no more."""

from simwarp.checks.native.block_state import ORIGINS, BlockSlot
from simwarp.checks.native.marks import marks_of
from simwarp.checks.native.products.state import Doubt, Products
from simwarp.checks.native.records import COMPUTED
from simwarp.checks.native.stamps import stamp_of
from simwarp.checks.native.state import Monitor
from simwarp.checks.native.store import look_up
from simwarp.checks.native.undefined import spoil, undefined_row
from simwarp.engine.core.basics import lane_value
from simwarp.engine.state import Instr, Warp
from simwarp.engine.warpgroup_state import A_OPERAND, ADDS, CHUNK, ROWS, WARPS, Tile, Warpgroup
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, clear, lowest, size_of
from simwarp.native.structs import Bytes, Int64s
from simwarp.ops.codes import A_IN_REGISTERS


@rare
def _doubt_lines(m: Monitor, slot: BlockSlot, tile: Tile, stamp: int, doubts: Doubt) -> bool:
    """Whether any is undefined."""
    marks, found = marks_of(m, slot, tile.region), False
    for number in range(tile.count):
        chunk = marks + tile.chunks[number]
        for byte in range(CHUNK if at(Int64s, chunk)[0] | at(Int64s, chunk)[1] else 0):
            line = number >> lowest(tile.line_bytes) - 4
            if tile.transposed:
                line = (number >> lowest(tile.line_bytes) - 1) * 8 + (byte >> 1)
            if at(Bytes, chunk)[byte] and doubts[line].origin == 0:
                entry, found = look_up(m, slot.table, chunk + byte >> 2, ORIGINS), True
                place = tile.region.start + chunk + byte - marks
                doubts[line].origin = entry.value or stamp
                doubts[line].place = entry.extra if entry.value else place
    return found


@inlined
def _doubt_fragment(slot: BlockSlot, warp: Warp, instr: Instr, rows: Doubt) -> None:
    for register in range(4):
        offset = instr.operands[2 * instr.outputs + A_OPERAND + register]
        held = undefined_row(slot.warps[warp.index], offset)
        for lane in each_lane(held.lanes if held else 0):
            doubt = rows[(lane >> 2) + 8 * (register & 1)]
            doubt.origin, doubt.place = held.origins[lane], held.places[lane]


@rare
def _spoil_totals(
    m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, rows: Doubt, columns: Doubt
) -> None:
    adds = lane_value(warp, instr, 2 * instr.outputs + ADDS, 0)
    halves = int(2 * instr.outputs < instr.target)
    for place in range(instr.outputs):
        old = undefined_row(slot.warps[warp.index], instr.operands[instr.outputs + place])
        for lane in range(32):
            bits = origin = source = 0
            if adds and old and old.lanes >> lane & 1:
                bits, origin, source = old.bits[lane], old.origins[lane], old.places[lane]
            for element in range(place << halves, place + 1 << halves):
                doubt = rows[(lane >> 2) + 4 * (element & 2)]
                if doubt.origin == 0:
                    doubt = columns[8 * (element >> 2) + 2 * (lane & 3) + (element & 1)]
                own = 0xFFFF << 16 * (element & 1) if halves else 0xFFFF_FFFF
                if doubt.origin:
                    origin, source = doubt.origin, doubt.place
                if doubt.origin | bits & own:
                    bits |= own
            spoil(m, warp, instr.operands[place], lane, bits, origin | COMPUTED, source)


@inlined
def _names_undefined(slot: BlockSlot, warp: Warp, instr: Instr) -> bool:
    for place in range(instr.outputs + instr.inputs):
        if undefined_row(slot.warps[warp.index], instr.operands[place]):
            return True
    return False


@jitted
def follow_undefined(p: Products, slot: BlockSlot, group: Warpgroup, instr: Instr) -> None:
    m, columns = p.monitor, p.doubts[ROWS]
    stamp = stamp_of(m, slot, slot.warps[group.warps.index], instr.pc, 0)
    clear(address(p.doubts), (ROWS + instr.target) * size_of(Doubt))
    found = _doubt_lines(m, slot, group.b, stamp, columns)
    if group.a.count:
        found |= _doubt_lines(m, slot, group.a, stamp, p.doubts)
    for index in range(WARPS):
        warp, rows = group.warps[index], p.doubts[index * ROWS // WARPS]
        if found or _names_undefined(slot, warp, instr):
            if instr.mode & A_IN_REGISTERS:
                _doubt_fragment(slot, warp, instr, rows)
            _spoil_totals(m, slot, warp, instr, rows, columns)
