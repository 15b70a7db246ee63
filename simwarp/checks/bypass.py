"""Decides whether threads that missed a barrier or collective went round it, or only exited."""

from __future__ import annotations

from simwarp.checks.dataflow import Dataflow
from simwarp.checks.early_returns import is_merged_tail, is_on_way_out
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


def _returns_early(flow: Dataflow, sync: int, work: int) -> bool:
    code = flow.flat.instructions
    if is_on_way_out(code[work].span, code[sync].span):
        return True
    branches = [
        code[pc].span
        for pc, target in flow.flat.targets.items()
        if pc < sync < target and code[pc].guard and work in flow.graph.ahead_of(target) | {target}
    ]
    spans = code[sync].span, code[work].span
    return bool(branches) and all(is_merged_tail(branch, *spans) for branch in branches)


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
