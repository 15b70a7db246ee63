"""Marks the loops in which a thread may be waiting for another."""

from __future__ import annotations

from simwarp.analysis.graph import Graph, Loop
from simwarp.analysis.uses import Uses
from simwarp.ir import Effect, Function, Instruction, Reg
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.passes.editing import entries, shape_loops

_READS_MEMORY = (Effect.LOAD, Effect.ATOMIC, Effect.ROUTINE, Effect.CALL, Effect.BARRIER)
_ACTS = (Effect.STORE, Effect.ATOMIC, Effect.ROUTINE, Effect.CALL, Effect.HOST, Effect.BARRIER)
_STEPS = {
    *(Op.ADD, Op.SUB, Op.SATURATING_SUM, Op.CARRIED_SUM, Op.SHL, Op.SHR),
    *(Op.DIV, Op.DIV_APPROX, Op.REM, Op.MUL, Op.FMA),
    *(Op.MUL_LO, Op.MUL_HI, Op.MUL_WIDE, Op.MAD_LO, Op.MAD_HI, Op.MAD_WIDE),
}
_POLLING = opcode("spin.polls")
_MOST_HASHED = 16


def _marker(graph: Graph, loop: Loop, calls_poll: bool) -> Instruction | None:
    body = [instruction for block in loop.blocks for instruction in block.instructions]
    conditions = [block.selector for block in loop.blocks if isinstance(block.selector, Reg)]
    conditions += [i.guard for i in body if i.guard and i.opcode.op is Op.EXIT]
    uses = Uses(body)
    deciding = uses.needed_for(conditions)
    polls = any(i.opcode.polls or (calls_poll and i.opcode.effect is Effect.CALL) for i in body)
    polls &= any(
        i.opcode.effect in _READS_MEMORY and not deciding.isdisjoint(i.outputs) for i in body
    )

    acting = [reg for i in body if i.opcode.effect in _ACTS for reg in i.registers_read()]
    relevant = uses.needed_for([*conditions, *acting]) & graph.live_in[loop.header]
    carried = tuple(dict.fromkeys(reg for i in body for reg in i.outputs if reg in relevant))
    counts = any(i.opcode.op in _STEPS and i.outputs[0] in deciding for i in body)
    if not polls and carried and (counts or len(carried) > _MOST_HASHED):
        return None  # an ordinary loop, which should not pay for the test
    return Instruction(_POLLING if polls else opcode("spin"), (), carried, loop.latches[0].span)


def mark_spins(function: Function, calls_poll: bool) -> None:
    """`calls_poll`: whether a function that this one calls may poll."""
    graph = shape_loops(function)
    polling: set[Loop | None] = set()
    edits = []
    for loop in graph.loops:
        marker = _marker(graph, loop, calls_poll)
        if (marker and marker.opcode is _POLLING) or loop.parent in polling:
            polling.add(loop)
        if marker:
            edits.append((loop, marker))
    for loop, marker in edits:
        outermost = loop in polling and loop.parent not in polling
        enter = Instruction(opcode("spin.enter" + ".outermost" * outermost), span=marker.span)
        entries(graph, loop)[0].instructions.append(enter)
        loop.header.instructions.insert(0, marker)
