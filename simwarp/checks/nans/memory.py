"""Follows tags through loads, stores, atomics and asynchronous copies."""

from simwarp.checks.nans.state import PLACE_TAGS, QUARTERS, Format, Nursery
from simwarp.checks.nans.tags import (
    BORN,
    SHARED,
    clear_outputs,
    element_in,
    gather,
    inherited,
    kind_of,
    memory_tags,
    new_birth,
    row_tags,
    tag_memory,
    tag_register,
    top_quarter,
)
from simwarp.engine.async_state import Asynchrony
from simwarp.engine.core.basics import lane_value
from simwarp.engine.core.regions import host_address
from simwarp.engine.state import Instr, Warp
from simwarp.native.jit import jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, clear, copy, lowest, quotient, shift_right
from simwarp.native.structs import Bytes


@rare
def load(n: Nursery, warp: Warp, instr: Instr, lanes: int) -> None:
    clear_outputs(n, warp, instr, lanes)
    quarters = quotient(instr.size, instr.outputs) >> 1
    for lane in each_lane(lanes):
        tags = memory_tags(n, warp, n.worker.region, lane, n.worker.offsets[lane])
        for place in range(instr.outputs if tags else 0):
            for which in range(quarters):
                tag = tags[place * quarters + which]
                if tag:
                    tag_register(n, warp, instr.operands[place], lane * QUARTERS + which, tag)


@rare
def store(n: Nursery, warp: Warp, instr: Instr, lanes: int) -> None:
    region, quarters = n.worker.region, quotient(instr.size, instr.inputs - 1) >> 1
    for lane in each_lane(lanes):
        offset = n.worker.offsets[lane]
        old = memory_tags(n, warp, region, lane, offset)
        if old:
            clear(address(old), 4 * (instr.size + 1 >> 1))
        for part in range(instr.inputs - 1):
            tags = row_tags(n, warp, instr.operands[1 + part])
            for which in range(quarters if tags else 0):
                tag, byte = tags[lane * QUARTERS + which], offset + 2 * (part * quarters + which)
                if tag:
                    tag_memory(n, warp, instr.pc, region, lane, byte, tag)


@rare
def begin_update(n: Nursery, warp: Warp, instr: Instr, lanes: int) -> None:
    update, region = n.update[0], n.worker.region
    update.warp, update.instr, update.lanes, update.region = warp, instr, lanes, region
    gather(n, warp, instr, lanes)
    clear_outputs(n, warp, instr, lanes)
    n.has_tags = 0
    for lane in each_lane(lanes):
        update.offsets[lane] = n.worker.offsets[lane]
        cell = host_address(warp, region, lane, region.start + update.offsets[lane])
        copy(address(update.before) + 16 * lane, cell, instr.size)


@jitted
def _bits_at(start: int, index: int, bits: int) -> int:
    """Reads no byte beyond the element."""
    value = 0
    for byte in range(bits >> 3):
        value |= at(Bytes, start)[index * (bits >> 3) + byte] << 8 * byte
    return value


@rare
def _collect_terms(n: Nursery, format: Format, lanes: int, part: int, which: int) -> int:
    """The old value of an element, and what these lanes update it with."""
    update, lane = n.update[0], lowest(lanes)
    instr, index, count = update.instr, part * format.count + which, 1
    tags = memory_tags(n, update.warp, update.region, lane, update.offsets[lane])
    n.terms[0].bits = _bits_at(address(update.before) + 16 * lane, index, format.bits)
    n.terms[0].tag = tags[(index + 1) * (format.bits >> 4) - 1] if tags else 0
    # A compare-and-swap stores the last of its operands.
    place = (
        instr.outputs + instr.inputs - quotient(8 * instr.size, format.count * format.bits) + part
    )
    for lane in each_lane(lanes):
        number = place * PLACE_TAGS + lane * QUARTERS + which
        n.terms[count].bits = element_in(n.values, instr, number, format.bits)
        n.terms[count].tag = n.tags[top_quarter(number, format.bits)]
        count += 1
    for number in range(count):
        n.terms[number].kind = kind_of(n.terms[number].bits, format)
    return count


@rare
def _tag_of(n: Nursery, format: Format, count: int, lane: int, bits: int) -> int:
    """Of a value that the element has had. The elements of an integer are its quarters."""
    for number in range(count):
        if n.terms[number].bits == bits and n.terms[number].tag:
            return n.terms[number].tag
    kind = kind_of(bits, format)
    tag = inherited(n, count, kind) if kind else 0
    update = n.update[0]
    if tag == BORN:
        return new_birth(n, update.warp, update.instr.pc, lane * QUARTERS, bits, count)
    return tag


@rare
def _settle(n: Nursery, format: Format, lanes: int, part: int, which: int) -> None:
    """One element, which these lanes have updated in turn."""
    update, first = n.update[0], lowest(lanes)
    warp, instr, region, offset = update.warp, update.instr, update.region, update.offsets[first]
    count, index = _collect_terms(n, format, lanes, part, which), part * format.count + which
    now = _bits_at(host_address(warp, region, first, region.start + offset), index, format.bits)
    tag, storer = _tag_of(n, format, count, first, now), first
    number = 1
    for lane in each_lane(lanes):
        if tag and n.terms[number].tag == tag:
            storer = lane
        number += 1
    byte = offset + (index + 1) * (format.bits >> 3) - 2
    if tag:
        tag_memory(n, warp, instr.pc, region, storer, byte, tag)
    elif memory_tags(n, warp, region, first, byte):
        memory_tags(n, warp, region, first, byte)[0] = 0
    for lane in each_lane(lanes if instr.outputs else 0):
        seen = shift_right(lane_value(warp, instr, part, lane), which * format.bits)
        seen &= shift_right(-1, 64 - format.bits)
        given = n.terms[0].tag
        if seen != n.terms[0].bits:
            given = tag if seen == now else _tag_of(n, format, count, first, seen)
        if given:
            quarter = top_quarter(lane * QUARTERS + which, format.bits)
            tag_register(n, warp, instr.operands[part], quarter, given)


@rare
def end_update(n: Nursery) -> None:
    """Before anything else runs."""
    update = n.update[0]
    instr, left = update.instr, update.lanes
    format = n.steps[instr.pc].formats[instr.outputs + 1]
    while left:
        together = 1 << lowest(left)
        for lane in each_lane(0 if update.region.lane_stride else left):
            together |= int(update.offsets[lane] == update.offsets[lowest(left)]) << lane
        for part in range(quotient(8 * instr.size, format.count * format.bits)):
            for which in range(format.count):
                _settle(n, format, together, part, which)
        left ^= together
    update.lanes = 0


@rare
def copied(n: Nursery, warp: Warp, lanes: int, landed: bool) -> None:
    """A copy takes its tags from shared memory as it is issued."""
    issued = at(Asynchrony, warp.block.routine_state).copy
    for number in range(issued.count):
        piece = issued.pieces[number]
        from_shared = piece.read != 0 and piece.source.space == SHARED
        if lanes >> piece.lane & 1 == 0 or from_shared == landed:
            continue
        to, offset = piece.destination, piece.destination_offset
        if memory_tags(n, warp, to, 0, offset):
            clear(address(memory_tags(n, warp, to, 0, offset)), 2 * piece.size)
        if from_shared:
            tags = memory_tags(n, warp, piece.source, 0, piece.source_offset)
            for quarter in range(piece.read >> 1 if tags else 0):
                if tags[quarter]:
                    byte = offset + 2 * quarter
                    tag_memory(n, issued.warp, issued.pc, to, piece.lane, byte, tags[quarter])
