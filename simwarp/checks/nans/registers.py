"""Follows tags from an instruction's inputs to its outputs, by running it ahead of time."""

from simwarp.checks.nans.state import (
    CLEARS,
    COMPUTES,
    FINITE,
    MOVES,
    PLACE_TAGS,
    QUARTERS,
    ROW,
    ROWS,
    Nursery,
)
from simwarp.checks.nans.tags import (
    BORN,
    clear_outputs,
    element_in,
    inherited,
    kind_of,
    new_birth,
    slot_of,
    tag_register,
    tags_of,
    top_quarter,
)
from simwarp.engine.state import MAX_LANES, Instr, Warp
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import at, call, copy
from simwarp.native.structs import UInt16s

_EXPONENT = 0x7F80
_UNSIGNED = 0x7FFF


@inlined
def _give(n: Nursery, warp: Warp, quarter: int, tag: int) -> None:
    offset = at(Instr, n.parts[quarter >> 2 & 63]).operands[quarter >> 8]
    tag_register(n, warp, offset, quarter & PLACE_TAGS - 1, tag)


@rare
def _tag_of_result(n: Nursery, warp: Warp, instr: Instr, element: int, bits: int, kind: int) -> int:
    step, count = n.steps[instr.pc], 0
    for index in range(element * step.term_count, (element + 1) * step.term_count):
        number = step.terms[index]
        if n.gathered >> (number >> 2 & 63) & 1:
            format, term = step.formats[number >> 8], n.terms[count]
            term.bits = element_in(n.values, instr, number, format.bits)
            term.kind = FINITE if step.special >> (number >> 8) & 1 else kind_of(term.bits, format)
            term.tag = n.tags[top_quarter(number, format.bits)]
            count += 1
    tag = inherited(n, count, kind)
    return new_birth(n, warp, instr.pc, element, bits, count) if tag == BORN else tag


@jitted
def _compute(n: Nursery, warp: Warp, instr: Instr, lanes: int) -> None:
    for place in range(instr.outputs):
        format = n.steps[instr.pc].formats[place]
        for lane in each_lane(lanes):
            first = place * PLACE_TAGS + lane * QUARTERS
            for element in range(first, first + format.count):
                bits = element_in(n.values, instr, element, format.bits)
                kind = kind_of(bits, format)
                tag = _tag_of_result(n, warp, instr, element, bits, kind) if kind else 0
                if tag:
                    _give(n, warp, top_quarter(element, format.bits), tag)


@rare
def _keep(n: Nursery, warp: Warp, instr: Instr, lanes: int) -> None:
    """As when a float is rounded to bfloat16 by adding to its bits."""
    for lane in each_lane(lanes):
        for quarter in range(lane * QUARTERS, lane * QUARTERS + (instr.widths[0] >> 4)):
            for place in range(instr.outputs, instr.outputs + instr.inputs):
                source = place * PLACE_TAGS + quarter
                change = element_in(n.values, instr, source, 16)
                change ^= element_in(n.values, instr, quarter, 16)
                if n.tags[source] and change & _EXPONENT == 0:
                    _give(n, warp, quarter, n.tags[source])


@rare
def _move(n: Nursery, warp: Warp, instr: Instr, lanes: int) -> None:
    """Runs it again with each tagged quarter changed by its own number. Where a result changes by
    such a number, that quarter has gone."""
    end, marked = instr.outputs + instr.inputs, n.values + ROWS
    copy(marked, n.values, end * ROW)
    for place in range(instr.outputs, end):
        per_lane = instr.widths[place] >> 4
        for lane in each_lane(n.gathered):
            for which in range(per_lane):
                number = place * PLACE_TAGS + lane * QUARTERS + which
                if n.tags[number]:
                    at(UInt16s, marked + place * ROW)[lane * per_lane + which] ^= number
    call(instr.handler, n.staged, marked, 0, lanes)
    for place in range(instr.outputs):
        for lane in each_lane(lanes):
            first = place * PLACE_TAGS + lane * QUARTERS
            for quarter in range(first, first + (instr.widths[place] >> 4)):
                bits = element_in(n.values, instr, quarter, 16)
                source = bits ^ element_in(marked, instr, quarter, 16)
                tag = n.tags[source] if instr.outputs <= source >> 8 < end else 0
                if tag and (bits ^ element_in(n.values, instr, source, 16)) & _UNSIGNED == 0:
                    _give(n, warp, quarter, tag)


@rare
def _pick_special(n: Nursery, warp: Warp, instr: Instr, lanes: int) -> None:
    """A mathematical function may choose a constant as its result."""
    step, mine, width = n.steps[instr.pc], tags_of(n, warp), instr.widths[0]
    for lane in each_lane(lanes):
        element = lane * QUARTERS
        bits, picked = element_in(n.values, instr, element, width), 0
        for place in range(1, 1 + instr.inputs):
            given = element_in(n.values, instr, place * PLACE_TAGS + element, width)
            picked |= int(given == bits and instr.widths[place] == width) << place
        if picked and picked & ~step.special == 0:
            n.terms[0].bits, n.terms[1].bits = mine.compared[lane], mine.compared[MAX_LANES + lane]
            count = 2 * int(mine.compared_at == step.decided_by)
            tag = new_birth(n, warp, instr.pc, element, bits, count)
            if tag:
                _give(n, warp, top_quarter(element, width), tag)


@jitted
def follow(n: Nursery, warp: Warp, instr: Instr, lanes: int) -> None:
    """Once the inputs are gathered, and `Nursery.parts` has the instruction of each lane."""
    step = n.steps[instr.pc]
    for lane in each_lane(lanes if slot_of(n, warp).tagged else 0):
        clear_outputs(n, warp, at(Instr, n.parts[lane]), 1 << lane)
    if step.rule == COMPUTES or (n.has_tags | step.special and step.rule != CLEARS):
        call(instr.handler, n.staged, n.values, 0, lanes)
        if step.rule == COMPUTES:
            _compute(n, warp, instr, lanes)
        elif step.rule == MOVES:
            _move(n, warp, instr, lanes)
            if step.special:
                _pick_special(n, warp, instr, lanes)
        else:
            _keep(n, warp, instr, lanes)
    n.has_tags = n.gathered = 0
