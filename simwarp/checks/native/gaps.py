"""The gaps of a strided view are outside it. A write there is a fault. What a read finds there is
followed as undefined bits are, since a wide load may take in a gap and drop it."""

from simwarp.checks.native.block_state import ORIGINS, BlockSlot
from simwarp.checks.native.records import COMPUTED, FROM_GAP, GAP_WRITTEN, UNDEFINED_USE
from simwarp.checks.native.stamps import stamp_of
from simwarp.checks.native.state import SHARED, Monitor, View
from simwarp.checks.native.store import enter, report, slot_of
from simwarp.checks.native.undefined import spoil
from simwarp.engine.async_state import Piece
from simwarp.engine.state import Instr, Region, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import at, least, lowest, quotient
from simwarp.native.structs import Bytes


@inlined
def _bytes_from(view: View, offset: int) -> int:
    """How many of the view's bytes lie side by side from this offset in its region."""
    rest = offset - view.first
    if rest < 0:
        return 0
    for axis in range(view.axes):
        index = quotient(rest, view.strides[axis])
        if index >= view.shape[axis]:
            return 0
        rest -= index * view.strides[axis]
    return view.run - rest


@rare
def _gap_bits(m: Monitor, region: Region, pc: int, offset: int, size: int) -> int:
    """Of up to eight bytes, the bits that are in no view which the instruction may touch."""
    bits, byte, mask = 0, 0, m.worker.launch.regions.masks[pc]
    while byte < size:
        view, inside = at(View, m.views[region.index]), 0
        while view and inside <= 0:
            inside = _bytes_from(view, offset + byte) if view.origins & mask else 0
            view = view.next
        if inside <= 0:
            bits, inside = bits | 0xFF << 8 * byte, 1
        byte += inside
    return bits


@rare
def _check_write(m: Monitor, region: Region, pc: int, offset: int, size: int, stamp: int) -> None:
    for done in range(0, size, 8):
        bits = _gap_bits(m, region, pc, offset + done, least(size - done, 8))
        if bits:
            place = region.start + offset + done + (lowest(bits) >> 3)
            report(m, GAP_WRITTEN, stamp, stamp, place, 0)
            return


@jitted
def access_gaps(m: Monitor, warp: Warp, instr: Instr, lanes: int) -> None:
    slot, region = slot_of(m, warp), m.worker.region
    for lane in each_lane(lanes):
        stamp = stamp_of(m, slot, slot.warps[warp.index], instr.pc, lane)
        if instr.writes:
            _check_write(m, region, instr.pc, m.worker.offsets[lane], instr.size, stamp)
            continue
        element = quotient(instr.size, instr.outputs)
        for part in range(instr.outputs):
            offset = m.worker.offsets[lane] + part * element
            bits = _gap_bits(m, region, instr.pc, offset, element)
            if bits:
                origin, place = stamp | FROM_GAP | COMPUTED, region.start + offset
                spoil(
                    m, warp, instr.operands[part], lane, bits, origin, place + (lowest(bits) >> 3)
                )


@jitted
def copy_gaps(m: Monitor, slot: BlockSlot, piece: Piece, pc: int, stamp: int) -> bool:
    """For an asynchronous copy. Whether it brings undefined bits into shared memory."""
    source, target, found = piece.source, piece.destination, False
    if target.index < m.view_count and m.views[target.index]:
        _check_write(m, target, pc, piece.destination_offset, piece.size, stamp)
    if piece.read == 0 or source.index >= m.view_count or m.views[source.index] == 0:
        return False
    origin = stamp | FROM_GAP | COMPUTED
    for done in range(0, piece.read, 4):
        offset = piece.source_offset + done
        bits = _gap_bits(m, source, pc, offset, least(piece.read - done, 4))
        place = source.start + offset + (lowest(bits) >> 3)
        if bits and target.space != SHARED:
            report(m, UNDEFINED_USE, origin, stamp, place, target.index)
        elif bits:
            marks, found = slot.marks + target.host + piece.destination_offset + done, True
            entry = enter(m, slot.table, marks >> 2, ORIGINS)
            entry.value, entry.extra = origin, place
            for byte in range(least(piece.read - done, 4)):
                at(Bytes, marks)[byte] |= bits >> 8 * byte
    return found
