"""The instructions of warpgroups."""

from simwarp.engine.core.basics import allocate, complain, lane_value, notify, row
from simwarp.engine.core.paths import running_path
from simwarp.engine.core.regions import host_address
from simwarp.engine.core.warpgroups import warpgroup_of
from simwarp.engine.routines.tiles import (
    DESCRIPTOR_FIELDS,
    find_chunks,
    gather,
    gather_fragment,
    read_metadata,
)
from simwarp.engine.state import AT_WARPGROUP, READY, Instr, Warp
from simwarp.engine.warpgroup_state import (
    A_OPERAND,
    ADDS,
    B_DESCRIPTOR,
    METADATA,
    MODIFIERS,
    PRODUCT_ISSUED,
    PRODUCTS_AWAITED,
    PRODUCTS_COMMITTED,
    PRODUCTS_FENCED,
    ROWS,
    ROWS_SUMMED,
    TERM_BYTES,
    WARP_RESUMED,
    WARPS,
    Tile,
    Warpgroup,
)
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, at, call, clear, copy, greatest, popcount, size_of
from simwarp.native.structs import Int64s
from simwarp.ops.codes import (
    A_IN_REGISTERS,
    NEGATES,
    OF_BYTES,
    SECOND_PAIR,
    SPARSE,
    TRANSPOSES_A,
    TRANSPOSES_B,
    UNEQUAL_DESCRIPTORS,
    UNEQUAL_SCALES,
)

_ROW_BYTES = 128


@rare
def _meet(warp: Warp, instr: Instr, lanes: int) -> Warpgroup:
    """Null unless these lanes are the last. Those at another instruction wait for ever."""
    first = warp.block.warps[warp.index & -WARPS]
    if first.routine_state == 0:
        first.routine_state = allocate(warp.worker, size_of(Warpgroup))
    group = warpgroup_of(warp)
    if not group:
        return group
    if group.arrived == 0:
        group.warps, group.pc = first, instr.pc
    if group.pc == instr.pc:
        group.arrived += popcount(lanes)
    if group.arrived < 32 * WARPS:
        running_path(warp).state = AT_WARPGROUP
        return at(Warpgroup, 0)
    group.arrived = 0
    for index in range(WARPS):
        for place in range(first[index].path_count):
            first[index].paths[place].state = READY
    return group


@jitted
def fence(warp: Warp, instr: Instr, lanes: int) -> None:
    if _meet(warp, instr, lanes):
        notify(warp, instr, lanes, PRODUCTS_FENCED)


@jitted
def commit(warp: Warp, instr: Instr, lanes: int) -> None:
    group = _meet(warp, instr, lanes)
    if group:
        group.committed += 1
        notify(warp, instr, lanes, PRODUCTS_COMMITTED)


@jitted
def wait(warp: Warp, instr: Instr, lanes: int) -> None:
    group = _meet(warp, instr, lanes)
    if group:
        group.completed = greatest(group.completed, group.committed - lane_value(warp, instr, 0, 0))
        notify(warp, instr, lanes, PRODUCTS_AWAITED)


@jitted
def resume(warp: Warp, instr: Instr, lanes: int) -> None:
    notify(warp, instr, lanes, WARP_RESUMED)


@rare
def _fetch(group: Warpgroup, instr: Instr, place: int, tile: Tile, lines: int) -> bool:
    """Reads the tile that an operand describes. False after a fault."""
    first = group.warps
    descriptor = lane_value(first, instr, place, 0)
    for index in range(WARPS):
        values = at(Int64s, row(first[index], instr, place))
        for lane in range(32):
            if (values[lane] ^ descriptor) & DESCRIPTOR_FIELDS:
                complain(first[index], instr, 1 << lane, UNEQUAL_DESCRIPTORS, 0)
                return False
    if not find_chunks(first, instr, descriptor, tile):
        return False
    gather(tile, host_address(first, tile.region, 0, tile.region.start), lines)
    return True


@rare
def _scales_agree(group: Warpgroup, instr: Instr, place: int) -> bool:
    for index in range(WARPS):
        warp = group.warps[index]
        adding = at(Int64s, row(warp, instr, place))[0]
        others = (~adding if adding & 1 else adding) & warp.launched
        if others:
            complain(warp, instr, others, UNEQUAL_SCALES, 0)
            return False
    return True


@inlined
def _multiply(group: Warpgroup, warp: Warp, instr: Instr, modifiers: int) -> None:
    """One warp's rows. An output may share its register with any input, so both are copied."""
    totals, rest = address(group.totals), 2 * instr.outputs
    lines = address(group.a_lines) + (warp.index & WARPS - 1) * ROWS // WARPS * TERM_BYTES
    if instr.mode & A_IN_REGISTERS:
        gather_fragment(warp, instr, rest + A_OPERAND, lines)
    if instr.mode & SPARSE:
        selector, of_bytes = int(modifiers & SECOND_PAIR != 0), instr.mode & OF_BYTES
        read_metadata(warp, instr, rest + METADATA, selector, of_bytes, group.choices)
    if lane_value(warp, instr, rest + ADDS, 0):
        for place in range(instr.outputs):
            copy(totals + place * _ROW_BYTES, row(warp, instr, instr.outputs + place), _ROW_BYTES)
    else:
        clear(totals, instr.outputs * _ROW_BYTES)
    sums = at(Int64s, row(warp, instr, instr.outputs + instr.inputs))[0]
    call(sums, lines, group.b_lines, group.choices, totals, instr.target, modifiers & NEGATES)
    notify(warp, instr, warp.launched, ROWS_SUMMED)
    for place in range(instr.outputs):
        copy(row(warp, instr, place), totals + place * _ROW_BYTES, _ROW_BYTES)


@jitted
def multiply(warp: Warp, instr: Instr, lanes: int) -> None:
    """`Instr.target` is the number of columns."""
    group = _meet(warp, instr, lanes)
    rest = 2 * instr.outputs
    if not group or not _scales_agree(group, instr, rest + ADDS):
        return
    a, b, modifiers = group.a, group.b, lane_value(warp, instr, rest + MODIFIERS, 0)
    a.lines, a.line_bytes, a.transposed, a.count = ROWS, TERM_BYTES, modifiers & TRANSPOSES_A, 0
    b.lines, b.transposed = instr.target, modifiers & TRANSPOSES_B
    b.line_bytes = 2 * TERM_BYTES if instr.mode & SPARSE else TERM_BYTES
    a_is_shared = instr.mode & A_IN_REGISTERS == 0
    if a_is_shared and not _fetch(group, instr, rest + A_OPERAND, a, address(group.a_lines)):
        return
    if not _fetch(group, instr, rest + B_DESCRIPTOR, b, address(group.b_lines)):
        return
    notify(warp, instr, lanes, PRODUCT_ISSUED)
    for index in range(WARPS):
        _multiply(group, group.warps[index], instr, modifiers)
