"""Decides whether threads that missed a barrier or collective went round it, or only exited."""

from __future__ import annotations

from simwarp.checks.dataflow import Dataflow
from simwarp.diagnostics.source import Span
from simwarp.ir import Effect, Instruction, Space
from simwarp.ir.operations import Op

_WORK = (Effect.STORE, Effect.ATOMIC, Effect.BARRIER)


def _is_work(instruction: Instruction) -> bool:
    form = instruction.opcode
    calls = form.op in (Op.JSR, Op.PRINT)
    return calls or (form.effect in _WORK and form.space is not Space.LOCAL)


def _work_at(flow: Dataflow, sync: int, witness: int) -> int | None:
    """What threads did at a write, were to do after a join, or had no part in before an exit."""
    code = flow.flat.instructions
    if _is_work(code[witness]):
        return witness
    pcs = sorted(flow.graph.ahead_of(witness), key=lambda pc: (pc < witness, pc))
    before, exits = witness - 1, code[witness].opcode.op is Op.EXIT
    while exits and code[before].opcode.effect is not Effect.CONTROL:
        pcs += [before] * bool(code[before].guard)
        before -= 1
    # A compiler may split a loop in two, and threads that leave the first then skip the second.
    loops = [range(to, pc) for pc, to in flow.flat.targets.items() if to <= sync < pc < witness]
    repeated = {code[pc].span for loop in loops for pc in loop if _is_work(code[pc])}
    return next((pc for pc in pcs if _is_work(code[pc]) and code[pc].span not in repeated), None)


def _position(span: Span) -> list[tuple[int, int]]:
    """Orders code as the text does, with each inlined function in the place of its call."""
    return [(each.line, each.column) for each in (*reversed(span.callers), span)]


def _exits(flow: Dataflow, loop: range) -> list[tuple[Span, set[int]]]:
    """Each branch out of a loop, and the code that it leads to."""
    code, graph = flow.flat.instructions, flow.graph
    return [
        (code[pc].span, graph.ahead_of(to) | {to} if to is not None else set())
        for pc in loop
        for to in ([None] if code[pc].opcode.op is Op.EXIT else graph.successors(pc))
        if to not in loop
    ]


def _returns_from(flow: Dataflow, loop: range, sync: int, work: int) -> bool:
    """Whether the work is part of a `return` from the loop, and not of what follows the loop."""
    code, exits = flow.flat.instructions, _exits(flow, loop)
    span, waiting = code[work].span, _position(code[sync].span)
    place, ways = _position(span), [branch for branch, ahead in exits if work in ahead]
    if work in loop or not ways or any(sync in ahead for _, ahead in exits if work in ahead):
        return False
    if place < waiting:
        return place >= min(_position(code[pc].span) for pc in loop)
    for branch, ahead in exits:
        later = (_position(code[pc].span) > place for pc in ahead if _is_work(code[pc]))
        if work not in ahead and (_position(branch) < min(map(_position, ways)) or any(later)):
            return True
    # With no other way out, the loop may end here. Then the work is the `if`'s if it is under it.
    return any(
        _position(way) > waiting
        and (way == span or (way.line <= span.line and way.column < span.column))
        and way.callers == span.callers
        for way in ways
    )


def _returns_early(flow: Dataflow, sync: int, work: int) -> bool:
    loops = [range(to, pc + 1) for pc, to in flow.flat.targets.items() if to <= sync < pc]
    return any(_returns_from(flow, loop, sync, work) for loop in loops)


def _is_copy_of_later_code(flow: Dataflow, sync: int, write: int) -> bool:
    """A compiler may give each side of a branch its own copy of what follows both."""
    code = flow.flat.instructions
    span, opcode, start = code[write].span, code[write].opcode, code[sync].span
    if sync in flow.graph.ahead_of(write) or span.file != start.file or span.line <= start.line:
        return False
    return any(
        code[pc].span == span and code[pc].opcode is opcode for pc in flow.graph.ahead_of(sync)
    )


def work_beyond(flow: Dataflow, sync: int, witness: int, in_step: bool) -> int | None:
    """An instruction that both those who wait and those who were seen at `witness` have ahead of
    them, or None if the latter were only on their way out.

    `in_step` says that, if both are in a loop, those threads kept up with it until they left.
    """
    follows = witness > sync and witness in flow.graph.ahead_of(sync)
    is_write = _is_work(flow.flat.instructions[witness])
    if not follows and not (is_write and _is_copy_of_later_code(flow, sync, witness)):
        return None
    if in_step and sync in flow.graph.ahead_of(witness):
        return None
    work = _work_at(flow, sync, witness)
    return None if work is None or _returns_early(flow, sync, work) else work


def runs_into(flow: Dataflow, first: int, second: int) -> bool:
    """Whether one instruction leads to a later one without going round a loop."""
    reached = {first}
    for pc in range(first, second):
        if pc in reached:
            reached.update(flow.graph.successors(pc))
    return second in reached
