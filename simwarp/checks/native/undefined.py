"""Follows undefined bits from memory, absent lanes and `unset`, through registers, to their uses.

A warp is stepped only while one of its registers holds such bits: see also `lifetimes`.
"""

from simwarp.checks.native.block_state import ORIGINS, ROW_CLASSES, Row, WarpState
from simwarp.checks.native.flags import (
    CARRIES,
    CLEARS_BITS,
    COPIES,
    EXCHANGES,
    FLAG_BITS,
    MAY_BE_PADDING,
    MIXES_PARTS,
    MOVES_BITS,
    MULTIPLIES,
    OWN_LANE,
    SETS_BITS,
    SHUFFLES,
)
from simwarp.checks.native.marks import is_unpadded, marks_at
from simwarp.checks.native.records import ABSENT_LANE, COMPUTED, UNDEFINED_USE, UNPADDED
from simwarp.checks.native.stamps import stamp_of
from simwarp.checks.native.state import Monitor
from simwarp.checks.native.store import enter, look_up, report, slot_of, take
from simwarp.checks.native.vectors import fill
from simwarp.engine.core.basics import lane_value, store_lane
from simwarp.engine.core.paths import running_path
from simwarp.engine.state import (
    COLLECTIVE,
    GUARDED_LANES,
    MAX_LANES,
    MAX_OPERANDS,
    MEMORY,
    NO_GUARD,
    NOTE,
    PIECE_BITS,
    SPIN,
    Instr,
    Region,
    Warp,
)
from simwarp.engine.warpgroup_state import A_OPERAND
from simwarp.ir.addresses import PACKED_BITS, Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import (
    address,
    at,
    call,
    clear,
    greatest,
    least,
    lowest,
    quotient,
    remainder,
    shift_right,
    size_of,
)
from simwarp.native.structs import Bytes, Int32s, Int64s, UInt32s

_GLOBAL, _LOCAL = int(Space.GLOBAL), int(Space.LOCAL)
_FLAGS = (1 << FLAG_BITS) - 1
_PACKED = (1 << PACKED_BITS) - 1
_ROW = 8 * MAX_LANES
_ROWS = MAX_OPERANDS * _ROW


@jitted
def undefined_row(state: WarpState, offset: int) -> Row:
    """Null if no lane of the register is undefined."""
    if (offset < 0) | (state.undefined_classes == 0):
        return at(Row, 0)
    row = at(Row, state.rows[offset >> 3])
    return row if row and row.lanes else at(Row, 0)


@jitted
def _undefined_lanes(state: WarpState, offset: int) -> int:
    row = undefined_row(state, offset)
    return row.lanes if row else 0


@jitted
def _bits(state: WarpState, offset: int, lane: int) -> int:
    row = undefined_row(state, offset)
    return row.bits[lane] if row and row.lanes >> lane & 1 else 0


@inlined
def _define(m: Monitor, warp: Warp, state: WarpState, offset: int, lanes: int) -> None:
    row = undefined_row(state, offset)
    if row:
        row.lanes &= ~lanes
        if row.lanes == 0:
            _count_row(m, warp, state, offset, -1)


@jitted
def _count_row(m: Monitor, warp: Warp, state: WarpState, offset: int, change: int) -> None:
    """A row has got its first undefined lane, or lost its last."""
    which = remainder(offset >> 3, ROW_CLASSES)
    state.class_counts[which] += change
    state.undefined_classes &= ~(1 << which)
    state.undefined_classes |= int(state.class_counts[which] != 0) << which
    warp.stepped = warp.stepped | m.bit if state.undefined_classes else warp.stepped & ~m.bit


@rare
def _spoiled_row(m: Monitor, warp: Warp, state: WarpState, offset: int, lanes: int) -> Row:
    """Makes these lanes undefined, for the caller to say how. Null if the host has no memory."""
    if not state.rows:
        state.rows = at(Int64s, take(m, m.worker.launch.register_bytes))
        if not state.rows:
            return at(Row, 0)
    if state.rows[offset >> 3] == 0:
        state.rows[offset >> 3] = take(m, size_of(Row))
    row = at(Row, state.rows[offset >> 3])
    if row:
        if row.lanes == 0:
            _count_row(m, warp, state, offset, 1)
        row.lanes |= lanes
    return row


@rare
def spoil(
    m: Monitor, warp: Warp, offset: int, lane: int, bits: int, origin: int, place: int
) -> None:
    """Sets which bits of one lane of a register are undefined."""
    state = slot_of(m, warp).warps[warp.index]
    if bits == 0:
        _define(m, warp, state, offset, 1 << lane)
        return
    row = _spoiled_row(m, warp, state, offset, 1 << lane)
    if row:
        row.bits[lane], row.origins[lane], row.places[lane] = bits, origin, place


@rare
def forget_registers(m: Monitor, state: WarpState) -> None:
    for number in range(m.worker.launch.register_bytes >> 3):
        if state.rows[number]:
            at(Row, state.rows[number]).lanes = 0
    state.undefined_classes = 0
    clear(address(state.class_counts), 8 * ROW_CLASSES)


@rare
def _unset_local(m: Monitor, warp: Warp, instr: Instr, lanes: int) -> None:
    slot, local_bytes = slot_of(m, warp), m.worker.launch.local_bytes
    state = slot.warps[warp.index]
    for lane in each_lane(lanes):
        first = least(lane_value(warp, instr, 0, lane) & _PACKED, local_bytes)
        size = least(lane_value(warp, instr, 1, lane), local_bytes - first)
        end = first + size
        is_lazy = bool(warp.backed)
        while first < end:
            piece = first >> PIECE_BITS
            size = (least(end, piece + 1 << PIECE_BITS) if is_lazy else end) - first
            if not is_lazy or warp.backed[piece] >> lane & 1:
                marks = state.local_marks + lane * local_bytes + first
                fill(marks, size, 0xFF)
                for word in range(marks >> 2, (marks + size + 3 >> 2) * state.has_local_origins):
                    look_up(m, slot.table, word, ORIGINS).value = 0
            first += size


@jitted
def unset(m: Monitor, warp: Warp, instr: Instr, lanes: int) -> None:
    """For `unset`, and for `unset.local`, which has no outputs."""
    if instr.inputs:
        _unset_local(m, warp, instr, lanes)
    slot = slot_of(m, warp)
    state, whole = slot.warps[warp.index], 0 if m.facts[instr.pc] & MAY_BE_PADDING else UNPADDED
    first = stamp_of(m, slot, state, instr.pc, 0) | whole
    for place in range(instr.outputs):
        row = _spoiled_row(m, warp, state, instr.operands[place], lanes)
        bits = shift_right(-1, 64 - instr.widths[place])
        for lane in each_lane(lanes if row else 0):
            row.bits[lane], row.origins[lane] = bits, first | lane << m.stamps.thread_shift


@rare
def _use(m: Monitor, warp: Warp, instr: Instr, offset: int, lanes: int) -> None:
    """Reports the lanes in which a register is undefined. Then it counts as defined, so that one
    fault makes one finding."""
    slot = slot_of(m, warp)
    state = slot.warps[warp.index]
    row, left = undefined_row(state, offset), _undefined_lanes(state, offset) & lanes
    for lane in each_lane(left):
        stamp = stamp_of(m, slot, state, instr.pc, lane)
        report(m, UNDEFINED_USE, row.origins[lane] | COMPUTED, stamp, row.places[lane], 0)
    _define(m, warp, state, offset, lanes)


@inlined
def _computes_in_memory(m: Monitor, instr: Instr) -> bool:
    """An atomic uses the value that it finds, unless it only replaces some or all of its bits."""
    return (instr.writes != 0) & (m.facts[instr.pc] & (EXCHANGES | CLEARS_BITS | SETS_BITS) == 0)


@rare
def _load_element(m: Monitor, warp: Warp, instr: Instr, lane: int, part: int, marks: int) -> None:
    slot, region = slot_of(m, warp), m.worker.region
    element = quotient(instr.size, greatest(instr.outputs, 1))
    offset = m.worker.offsets[lane] + part * element
    bits = marks_at(marks + offset, element)
    if bits == 0:
        return
    offset += lowest(bits) >> 3
    entry = look_up(m, slot.table, (marks + offset) >> 2, ORIGINS)
    origin, place = entry.value, entry.extra
    stamp = stamp_of(m, slot, slot.warps[warp.index], instr.pc, lane)
    if origin == 0:
        origin, place = stamp | int(is_unpadded(region, marks, offset)), region.start + offset
    if _computes_in_memory(m, instr):
        report(m, UNDEFINED_USE, origin | COMPUTED, stamp, place, 0)
    elif instr.outputs:
        spoil(m, warp, instr.operands[part], lane, bits, origin, place)


@jitted
def load_marks(m: Monitor, warp: Warp, instr: Instr, lanes: int, marks: int) -> None:
    """For the lanes of a load or an atomic that meet undefined bits."""
    for lane in each_lane(lanes):
        for part in range(greatest(instr.outputs, 1) - 1, -1, -1):
            _load_element(m, warp, instr, lane, part, marks + lane * m.worker.region.lane_stride)


@inlined
def _is_result(region: Region, origin: int, marks: int) -> bool:
    """Undefined bits may rest in shared and local memory. In global memory they are a result,
    unless they are a mere copy and either can be followed there or may be padding."""
    return (region.space == _GLOBAL) & (origin & (COMPUTED if marks else COMPUTED | UNPADDED) != 0)


@rare
def store_marks(m: Monitor, warp: Warp, instr: Instr, lanes: int, marks: int) -> bool:
    """Follows a store's undefined bits into memory, and says whether there are any."""
    slot, region = slot_of(m, warp), m.worker.region
    state, element = slot.warps[warp.index], quotient(instr.size, instr.inputs - 1)
    found = False
    for part in range(instr.inputs - 1):
        row = undefined_row(state, instr.operands[1 + part])
        left = row.lanes & lanes if row else 0
        for lane in each_lane(left):
            bits, origin = row.bits[lane] & shift_right(-1, 64 - 8 * element), row.origins[lane]
            if _is_result(region, origin, marks):
                if bits:
                    stamp = stamp_of(m, slot, state, instr.pc, lane)
                    report(m, UNDEFINED_USE, origin, stamp, row.places[lane], region.index)
                continue
            to = marks + lane * region.lane_stride + m.worker.offsets[lane] + part * element
            while bits and marks:
                at(Bytes, to)[0] = bits
                if bits & 0xFF and region.space != _GLOBAL:
                    entry = enter(m, slot.table, to >> 2, ORIGINS)
                    entry.value, entry.extra = origin, row.places[lane]
                    state.has_local_origins |= int(region.space == _LOCAL)
                to, bits, found = to + 1, shift_right(bits, 8), True
    return found


@rare
def _try_values(m: Monitor, warp: Warp, state: WarpState, model: Instr, lanes: int) -> None:
    """Runs the instruction with zeros, ones and both in the undefined bits. Leaves the bits of
    the results that changed in the staging area's third set of rows."""
    rows = m.collective.staging
    staged, end = at(Instr, rows + 3 * _ROWS), model.outputs + model.inputs
    staged.operands = at(Int32s, address(staged[1]))
    for trial in range(3):
        for place in range(end):
            staged.operands[place] = place * _ROW
            left = lanes if place >= model.outputs else 0
            pattern = -trial if trial < 2 else -(place & 1)
            for lane in each_lane(left):
                instr = at(Instr, m.collective.parts[lane])
                bits = _bits(state, instr.operands[place], lane)
                value = lane_value(warp, instr, place, lane) & ~bits | pattern & bits
                store_lane(rows + place * _ROW, model.widths[place], lane, value)
        call(model.handler, staged, rows, 0, lanes)
        for word in range(model.outputs * MAX_LANES):
            result, first = at(Int64s, rows)[word], at(Int64s, rows + _ROWS)
            changed = at(Int64s, rows + 2 * _ROWS)
            if trial == 0:
                first[word], changed[word] = result, 0
            changed[word] |= result ^ first[word]


@inlined
def _changed_bits(m: Monitor, place: int, width: int, lane: int) -> int:
    start = m.collective.staging + 2 * _ROWS + place * _ROW
    if width == 1:
        return at(Int64s, start)[0] >> lane & 1
    return at(Int64s, start)[lane] if width == 64 else at(UInt32s, start)[lane]


@rare
def _propagate(m: Monitor, warp: Warp, model: Instr, lanes: int) -> None:
    """Gives the results their undefined bits. `Collective.parts` has each lane's instruction."""
    if m.collective.staging == 0:
        m.collective.staging = take(m, 3 * _ROWS + size_of(Instr) + 4 * MAX_OPERANDS + size_of(Row))
        if m.collective.staging == 0:
            return
    state, fact = slot_of(m, warp).warps[warp.index], m.facts[model.pc]
    inputs = at(Row, m.collective.staging + 3 * _ROWS + size_of(Instr) + 4 * MAX_OPERANDS)
    inputs.lanes = 0
    for lane in each_lane(lanes):
        instr = at(Instr, m.collective.parts[lane])
        inputs.bits[lane] = inputs.origins[lane] = 0
        for place in range(model.outputs, model.outputs + model.inputs):
            bits = _bits(state, instr.operands[place], lane)
            row = undefined_row(state, instr.operands[place])
            if bits:
                inputs.lanes |= 1 << lane
                inputs.bits[lane] |= bits
                if row.origins[lane] & _FLAGS >= inputs.origins[lane] & _FLAGS:
                    inputs.origins[lane], inputs.places[lane] = row.origins[lane], row.places[lane]
    tried = fact & (MOVES_BITS | MIXES_PARTS) if inputs.lanes else 0
    if tried:
        _try_values(m, warp, state, model, lanes)
    for lane in each_lane(lanes):
        instr, source = at(Instr, m.collective.parts[lane]), lane
        if fact & SHUFFLES:
            source = lane_value(warp, instr, 2, lane) & (m.worker.launch.warp_size - 1)
        if inputs.lanes >> source & 1 == 0:
            source = lowest(inputs.lanes) & (MAX_LANES - 1)
        origin = inputs.origins[source] | (0 if fact & MOVES_BITS else COMPUTED)
        for place in range(model.outputs):
            width, bits = model.widths[place], inputs.bits[lane]
            if tried:
                bits = _changed_bits(m, place, width, lane)
            if fact & CARRIES:
                bits |= -bits
            elif bits and fact & MOVES_BITS == 0:
                bits = -1
            bits &= shift_right(-1, 64 - width)
            spoil(m, warp, instr.operands[place], lane, bits, origin, inputs.places[source])


@rare
def _spoil_absent_sources(m: Monitor, warp: Warp, group: int) -> None:
    """For a shuffle, after `_propagate`."""
    slot = slot_of(m, warp)
    for lane in each_lane(group):
        instr = at(Instr, m.collective.parts[lane])
        source = lane_value(warp, instr, 2, lane) & (m.worker.launch.warp_size - 1)
        if group >> source & 1 == 0:
            origin = stamp_of(m, slot, slot.warps[warp.index], instr.pc, lane)
            bits = shift_right(-1, 64 - instr.widths[0])
            spoil(m, warp, instr.operands[0], lane, bits, origin | ABSENT_LANE | COMPUTED, source)


@jitted
def _set_parts(m: Monitor, instr: Instr, lanes: int) -> None:
    for lane in each_lane(lanes):
        m.collective.parts[lane] = address(instr)


@inlined
def _uses_only_address(m: Monitor, instr: Instr) -> bool:
    """A store does. What it stores is left to `store_marks`."""
    return (instr.kind == MEMORY) & (instr.outputs == 0) & (m.facts[instr.pc] & MOVES_BITS != 0)


@inlined
def _copy_row(m: Monitor, warp: Warp, state: WarpState, instr: Instr, lanes: int) -> None:
    source = undefined_row(state, instr.operands[1])
    row = _spoiled_row(m, warp, state, instr.operands[0], lanes)
    for lane in each_lane(lanes if row else 0):
        row.bits[lane], row.origins[lane] = source.bits[lane], source.origins[lane]
        row.places[lane] = source.places[lane]


@jitted
def step(m: Monitor, warp: Warp, instr: Instr, lanes: int) -> None:
    kind = instr.kind
    state = slot_of(m, warp).warps[warp.index]
    for number in range(m.plan.first_dead[instr.pc], m.plan.first_dead[instr.pc + 1]):
        _define(m, warp, state, m.plan.dead_rows[number], running_path(warp).mask)
    if (kind == NOTE) | (kind == SPIN):
        return
    end, undecided = instr.outputs + instr.inputs, 0
    if instr.guard != NO_GUARD:
        undecided = _undefined_lanes(state, instr.guard) & running_path(warp).mask
        if undecided and kind != GUARDED_LANES:
            _use(m, warp, instr, instr.guard, undecided)
            undecided = 0
    if kind == COLLECTIVE:  # the rest waits until its members have met
        _use(m, warp, instr, instr.operands[end - 1], lanes)
        return
    if m.facts[instr.pc] & MULTIPLIES:  # its matrices are left to `products`
        for place in range(2 * instr.outputs, end):
            if place < 2 * instr.outputs + A_OPERAND or instr.widths[place] == 64:
                _use(m, warp, instr, instr.operands[place], lanes)
        return
    if _uses_only_address(m, instr):
        end = 1
    undefined = 0
    for place in range(instr.outputs, end):
        found = _undefined_lanes(state, instr.operands[place]) & lanes
        if found and kind > GUARDED_LANES:
            _use(m, warp, instr, instr.operands[place], lanes)
        else:
            undefined |= found
    guard = undefined_row(state, instr.guard)
    if undefined and m.facts[instr.pc] & COPIES:
        _copy_row(m, warp, state, instr, undefined)
    elif undefined:
        undefined = undefined if m.facts[instr.pc] & OWN_LANE else lanes
        _set_parts(m, instr, undefined)
        _propagate(m, warp, instr, undefined)
    for place in range(instr.outputs):
        _define(m, warp, state, instr.operands[place], lanes & ~undefined)
        bits = shift_right(-1, 64 - instr.widths[place])
        for lane in each_lane(undecided):
            origin = guard.origins[lane] | COMPUTED
            spoil(m, warp, instr.operands[place], lane, bits, origin, guard.places[lane])


@jitted
def exchange(m: Monitor, warp: Warp, instr: Instr, lanes: int, holes: int) -> None:
    """These lanes have come to a collective. `holes`: it is a shuffle with absent lanes."""
    _set_parts(m, instr, lanes)
    group = m.worker.group
    if m.collective.met == group:
        if warp.stepped & m.bit:
            _propagate(m, warp, instr, group)
        if holes:
            _spoil_absent_sources(m, warp, group)
