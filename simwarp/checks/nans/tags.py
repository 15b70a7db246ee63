"""Where tags are kept, how they are made, and which one a result inherits."""

from simwarp.checks.nans.state import (
    FINITE,
    INFINITE,
    NAN,
    PLACE_TAGS,
    QUARTERS,
    ROW,
    Birth,
    Format,
    Nursery,
    Slot,
    WarpTags,
)
from simwarp.engine.core.basics import allocate, lane_value, store_lane
from simwarp.engine.state import Instr, Region, Warp
from simwarp.ir.addresses import Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, clear, copy, shift_right, size_of
from simwarp.native.structs import Int32s, Int64s, UInt32s

GLOBAL, SHARED, LOCAL = int(Space.GLOBAL), int(Space.SHARED), int(Space.LOCAL)
BORN = -1


@inlined
def slot_of(n: Nursery, warp: Warp) -> Slot:
    return at(Slot, n.slots[warp.block.slot - warp.block.rank])


@inlined
def tags_of(n: Nursery, warp: Warp) -> WarpTags:
    return slot_of(n, warp).warps[warp.block.rank * n.worker.launch.warps + warp.index]


@jitted
def row_tags(n: Nursery, warp: Warp, offset: int) -> Int32s:
    """Null if the register has never had one."""
    rows = tags_of(n, warp).rows
    return at(Int32s, rows[offset >> 3] if rows and offset >= 0 else 0)


@rare
def tag_register(n: Nursery, warp: Warp, offset: int, quarter: int, tag: int) -> None:
    """`quarter` counts from the first lane's."""
    mine = tags_of(n, warp)
    if not mine.rows:
        mine.rows = at(Int64s, allocate(n.worker, n.worker.launch.register_bytes))
    if mine.rows and mine.rows[offset >> 3] == 0:
        mine.rows[offset >> 3] = allocate(n.worker, 4 * PLACE_TAGS)
    if row_tags(n, warp, offset):
        row_tags(n, warp, offset)[quarter] = tag
        slot_of(n, warp).tagged = 1


@jitted
def clear_outputs(n: Nursery, warp: Warp, instr: Instr, lanes: int) -> None:
    for place in range(instr.outputs * slot_of(n, warp).tagged):
        tags = row_tags(n, warp, instr.operands[place])
        for lane in each_lane(lanes if tags else 0):
            clear(address(tags) + 4 * QUARTERS * lane, 4 * QUARTERS)


@jitted
def memory_tags(n: Nursery, warp: Warp, region: Region, lane: int, offset: int) -> Int32s:
    """From a byte on. Null in global memory, and until `tag_memory` needs them."""
    start = address(slot_of(n, warp).shared) if region.space == SHARED else 0
    if region.space == LOCAL:
        start = address(tags_of(n, warp).local)
    byte = lane * region.lane_stride + region.host + offset
    return at(Int32s, start + 4 * (byte >> 1) if start else 0)


@rare
def tag_memory(
    n: Nursery, warp: Warp, pc: int, region: Region, lane: int, offset: int, tag: int
) -> None:
    """In global memory, that is what is to be found."""
    launch, slot, mine = n.worker.launch, slot_of(n, warp), tags_of(n, warp)
    if region.space == GLOBAL:
        step = n.steps[at(Birth, n.births + 8 * tag).pc]
        step.count += 1
        if step.birth == 0 or tag < step.birth:
            step.birth, step.store_pc, step.store_block = tag, pc, warp.block.number
            step.store_thread = warp.index * launch.warp_size + lane
            step.region, step.offset = region.index, offset
        return
    if region.space == SHARED and not slot.shared:
        slot.shared = at(Int32s, allocate(n.worker, 2 * launch.cluster_shared_bytes + 4))
    if region.space == LOCAL and not mine.local:
        mine.local = at(Int32s, allocate(n.worker, 2 * launch.warp_size * launch.local_bytes + 4))
    if memory_tags(n, warp, region, lane, offset):
        memory_tags(n, warp, region, lane, offset)[0] = tag
        slot.tagged = 1


@jitted
def gather(n: Nursery, warp: Warp, instr: Instr, lanes: int) -> None:
    """Copies the inputs of these lanes, and their tags, to where the instruction can be tried."""
    for place in range(instr.outputs, instr.outputs + instr.inputs):
        tags = row_tags(n, warp, instr.operands[place])
        for lane in each_lane(lanes):
            value = lane_value(warp, instr, place, lane)
            store_lane(n.values + place * ROW, instr.widths[place], lane, value)
            for quarter in range(QUARTERS * lane, QUARTERS * (lane + 1)):
                tag = tags[quarter] if tags else 0
                n.tags[place * PLACE_TAGS + quarter] = tag
                n.has_tags |= tag


@jitted
def element_in(rows: int, instr: Instr, number: int, bits: int) -> int:
    """Of staged rows."""
    place, lane = number >> 8, number >> 2 & 63
    start = rows + place * ROW
    value = at(Int64s, start)[lane] if instr.widths[place] == 64 else at(UInt32s, start)[lane]
    return shift_right(value, (number & 3) * bits) & shift_right(-1, 64 - bits)


@inlined
def top_quarter(number: int, bits: int) -> int:
    """The number of the quarter that holds an element's exponent."""
    return number & -QUARTERS | ((number & 3) + 1) * bits - 1 >> 4


@inlined
def kind_of(bits: int, format: Format) -> int:
    if bits & format.magnitude <= format.greatest:
        return FINITE
    return NAN if bits & format.magnitude > format.infinity else INFINITE


@rare
def inherited(n: Nursery, count: int, kind: int) -> int:
    """The tag of a result that is not finite, given `Nursery.terms`; or BORN. An infinity that
    turns into a NaN hands on its tag, since its birth is the cause."""
    worst, tag = FINITE, 0
    for number in range(count):
        term = n.terms[number]
        if worst < term.kind <= kind:
            worst, tag = term.kind, term.tag
        elif term.kind == worst != FINITE and term.tag and (tag == 0 or term.tag < tag):
            tag = term.tag
    return BORN if tag == 0 and worst != kind else tag


@rare
def new_birth(n: Nursery, warp: Warp, pc: int, element: int, result: int, count: int) -> int:
    """Its operands are `Nursery.terms`."""
    size = size_of(Birth) + 8 * count
    if n.used > n.most_bytes and n.steps[pc].last_birth:
        return n.steps[pc].last_birth
    if n.used + size > n.room:
        log = allocate(n.worker, 2 * n.used + (1 << 16))
        if log == 0:
            return 0
        copy(log, n.births, n.used if n.births else 0)
        n.births, n.room = log, 2 * n.used + (1 << 16)
    birth = at(Birth, n.births + n.used)
    birth.pc, birth.block, birth.element, birth.result = pc, warp.block.number, element, result
    birth.thread = warp.index * n.worker.launch.warp_size + (element >> 2 & 63)
    birth.count = count
    for number in range(count):
        at(Int64s, address(birth[1]))[number] = n.terms[number].bits
    n.steps[pc].last_birth = n.used >> 3
    n.used += size
    return n.steps[pc].last_birth
