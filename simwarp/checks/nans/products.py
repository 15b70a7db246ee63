"""Follows tags through a warpgroup's product, a warp's rows at a time."""

from simwarp.checks.nans.state import QUARTERS, Format, Nursery, Term
from simwarp.checks.nans.tags import (
    BORN,
    inherited,
    kind_of,
    memory_tags,
    new_birth,
    row_tags,
    tag_register,
    top_quarter,
)
from simwarp.engine.core.basics import lane_value
from simwarp.engine.core.warpgroups import warpgroup_of
from simwarp.engine.state import MAX_LANES, Instr, Warp
from simwarp.engine.warpgroup_state import (
    A_OPERAND,
    ADDS,
    CHUNK,
    ROWS,
    TERM_BYTES,
    WARPS,
    Tile,
    Warpgroup,
)
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, at, quotient
from simwarp.native.structs import Bytes, UInt32s
from simwarp.ops.codes import SPARSE

_WARP_ROWS = ROWS // WARPS


@inlined
def _register_tag(n: Nursery, warp: Warp, offset: int, quarter: int) -> int:
    tags = row_tags(n, warp, offset)
    return tags[quarter] if tags else 0


@rare
def _read_factor(
    n: Nursery, warp: Warp, tile: Tile, lines: Bytes, line: int, last: int, format: Format, to: Term
) -> None:
    """`last` is the element's highest byte in its line."""
    to.bits = to.tag = 0
    for byte in range(last, last - (format.bits >> 3), -1):
        to.bits = to.bits << 8 | lines[line * tile.line_bytes + byte]
    to.kind = kind_of(to.bits, format)
    if to.kind and tile.count:
        offset = tile.chunks[quotient(line * tile.line_bytes + last, CHUNK)] + (last & CHUNK - 1)
        if tile.transposed:
            offset = tile.chunks[((line >> 3) * tile.line_bytes + last) >> 1] + 2 * (line & 7)
        tags = memory_tags(n, warp, tile.region, 0, offset)
        to.tag = tags[0] if tags else 0


@rare
def _read_factors(
    n: Nursery, group: Warpgroup, warp: Warp, instr: Instr, row: int, column: int
) -> int:
    """Into `Nursery.terms`: the row of A, then the column of B. Returns the length of each."""
    a, b = n.steps[instr.pc].formats[instr.outputs], n.steps[instr.pc].formats[instr.outputs + 1]
    size, line = a.bits >> 3, (warp.index & WARPS - 1) * _WARP_ROWS + row
    count, unit = quotient(TERM_BYTES, size), int(size > 1)
    for k in range(count):
        last = (k + 1) * size - 1
        _read_factor(n, warp, group.a, group.a_lines, line, last, a, n.terms[k])
        if group.a.count == 0:
            place = 2 * instr.outputs + A_OPERAND + (row >> 3) + 2 * (last >> 4)
            quarter = (4 * (row & 7) + (last >> 2 & 3)) * QUARTERS + (last >> 1 & 1)
            n.terms[k].tag = _register_tag(n, warp, instr.operands[place], quarter)
        if instr.mode & SPARSE:
            term = last >> unit
            last = (4 * (term >> 1) + group.choices[term * _WARP_ROWS + row] + 1 << unit) - 1
        _read_factor(n, warp, group.b, group.b_lines, column, last, b, n.terms[count + k])
    return count


@jitted
def follow_product(n: Nursery, warp: Warp, instr: Instr) -> None:
    group = warpgroup_of(warp)
    format, adds = n.steps[instr.pc].formats, lane_value(warp, instr, 2 * instr.outputs + ADDS, 0)
    mask = (1 << format.bits) - 1
    for word in range(32 * instr.outputs):
        place, lane = word >> 5, word & 31
        for which in range(format.count):
            element, number = place * format.count + which, lane * QUARTERS + which
            bits = at(UInt32s, address(group.totals))[word] >> which * format.bits & mask
            kind, tag, quarter = kind_of(bits, format), 0, top_quarter(number, format.bits)
            if kind:
                row = (lane >> 2) + 4 * (element & 2)
                column = 8 * (element >> 2) + 2 * (lane & 3) + (element & 1)
                count = 2 * _read_factors(n, group, warp, instr, row, column) + 1
                old, total = instr.outputs + place, n.terms[count - 1]
                total.bits = (
                    lane_value(warp, instr, old, lane) >> which * format.bits & mask
                ) * adds
                total.kind = kind_of(total.bits, format)
                total.tag = _register_tag(n, warp, instr.operands[old], quarter)
                tag = inherited(n, count, kind)
                if tag == BORN:
                    number += place * MAX_LANES * QUARTERS
                    tag = new_birth(n, warp, instr.pc, number, bits, count)
            if tag or _register_tag(n, warp, instr.operands[place], quarter):
                tag_register(n, warp, instr.operands[place], quarter, tag)
