"""Turns a flat program into the model's table of steps."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, get_args

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.encode import Encoded
from simwarp.ir import Effect, Imm, Instruction, Reg, Space, Unit, Width
from simwarp.ir.effects import (
    MEMORY_EFFECTS,
    AsyncCopy,
    Atomic,
    Cached,
    ClusterBarrier,
    Fence,
    Order,
    Route,
    Scope,
    Sleep,
    Update,
    WarpgroupProduct,
)
from simwarp.ir.flat import Flat
from simwarp.ir.marks import Marks
from simwarp.ir.operations import Op
from simwarp.native.structs import aligned_bytes
from simwarp.ops import opcode
from simwarp.targets.timing import Pipe, TimingFigures
from simwarp.timing.assembler.values import varying_operands
from simwarp.timing.costs import FREE, cost_of, product_cycles
from simwarp.timing.model import state

PIPES: tuple[Pipe, ...] = get_args(Pipe)
"""`Step.pipe` counts them from `state.ANY_PIPE`."""
_KINDS = {Effect.LOAD: state.READS, Effect.STORE: state.WRITES, Effect.ATOMIC: state.UPDATES}
_POLLING = opcode("spin.polls")
_COMBINING_INSTRUCTIONS = 5
"""Votes, elects a lane and reduces, before an atomic whose lanes all have one address."""
_RETRY_INSTRUCTIONS = 5
_WRAPPING_INSTRUCTIONS = 5
"""A shift, and a 64-bit `and` and add."""
_SPILL_HOLD = 12
"""Cycles until a store has read its register, which a spill frees for the next value."""
_MOST_INSTRUCTIONS = state.BLAME // state.REASON_SLOTS


@attrs.frozen(eq=False)
class Steps:
    table: NDArray[Any]
    """Of `Step`."""
    lists: NDArray[np.int32]
    scoreboard_size: int
    registers: int
    """An estimate of what the vendor's assembler would give a thread."""
    pauses: bool
    code: NDArray[Any]
    """A copy of the encoded program, with `Instr.pauses` set."""
    waits: bool
    """Whether a thread may wait for another."""


def _access(instruction: Instruction, marks: Marks, figures: TimingFigures) -> dict[str, int]:
    form, does = instruction.opcode, instruction.opcode.access
    size, flags = marks.merged_size or form.access_size, 0
    slots, fields = 1 + _WRAPPING_INSTRUCTIONS * marks.indexed, {}
    if form.effect is Effect.LOAD:
        words = max(size // 4, len(instruction.outputs))
        fields["writeback"] = round(words * figures.core.writeback_interval)
        flags |= state.PAIRS * (does.route is not Route.MATRIX)
        flags |= state.CONSTANT * (form.space in (Space.CONST, Space.PARAM))
        is_coherent = does.order is not Order.NONE and does.scope is not Scope.CTA
        if is_coherent or does.cached is not Cached.ANYWHERE:
            flags |= state.SKIPS_L1
    elif marks.spills:
        fields["hold"] = _SPILL_HOLD
    elif isinstance(does, Atomic):
        type, update = form.element, does.update
        flags |= state.RETURNS * bool(form.outputs) | state.FLOAT_ATOMIC * (not type.is_integer)
        flags |= state.SWAPS * (update is Update.CAS)
        is_native = update in (Update.CAS, Update.EXCH) or (type.is_integer and type.bits == 32)
        counts = update is Update.ADD and instruction.inputs[1] == Imm(1) and not form.outputs
        if not is_native and figures.core.retry_latency:
            flags |= state.RETRIES
            slots += _RETRY_INSTRUCTIONS * (form.space is Space.SHARED)
        elif type.is_integer and update.commutes and marks.uniform:
            flags |= state.COMBINES
            slots += _COMBINING_INSTRUCTIONS
        elif type.is_integer and counts and form.space is Space.SHARED:
            flags |= state.COMBINES  # the hardware counts the lanes on each word
    fields |= {"kind": _KINDS[form.effect], "size": size, "flags": flags, "slots": slots}
    chain = state.LEADS * marks.leads | state.FOLLOWS * marks.follows
    chain |= state.AFTER_LOADS * marks.after_loads
    return fields | {"latency": figures.core.shared_latency, "chain": chain}


def _control(
    flat: Flat, pc: int, parting: set[int], meeting: set[int], figures: TimingFigures
) -> dict[str, int]:
    """`parting`: the branches with a join at which lanes may part. `meeting`: those joins."""
    instruction, core = flat.instructions[pc], figures.core
    slots = 1
    if instruction.opcode.op is Op.JOIN:
        slots = int(pc in meeting)
    elif pc in parting and flat.targets[pc] > pc:
        slots = 2  # the first of them prepares the join
    elif instruction.opcode.unit is Unit.NONE:
        slots = 0
    return {"slots": slots, "hold": slots and slots - 1 + core.branch_latency, "interval": 0}


def _fields(
    flat: Flat, pc: int, parting: set[int], meeting: set[int], figures: TimingFigures
) -> dict[str, int]:
    instruction, core = flat.instructions[pc], figures.core
    form, marks = instruction.opcode, instruction.marks
    cost = cost_of(instruction, figures.costs)
    if marks.entry:
        slots = marks.entry.prologue
        return {"slots": slots, "hold": slots and figures.launch.prologue}
    if marks.partner:
        access = _access(instruction, marks, figures)
        return {name: access[name] for name in ("kind", "size", "flags")} | {
            "partner": marks.partner
        }
    if marks.folded or (cost is FREE and form.effect is not Effect.CONTROL):
        return {}
    fields = {
        "slots": cost.count,
        "latency": cost.latency,
        "interval": cost.interval,
        "pipe": state.ANY_PIPE + PIPES.index(cost.pipe),
    }
    if marks.moves:
        return fields
    if form.effect in MEMORY_EFFECTS:
        fields |= _access(instruction, marks, figures)
    elif form.effect is Effect.CONTROL:
        fields |= _control(flat, pc, parting, meeting, figures)
    elif isinstance(form.does, ClusterBarrier) and form.does.waits:
        is_fenced = any(
            isinstance(does := each.opcode.does, ClusterBarrier) and does.order.releases
            for each in flat.instructions
        )
        fields["hold"] = core.cluster_latency + core.fence_latency * is_fenced
    elif isinstance(form.does, Sleep):
        fields["kind"] = state.STALLS
    elif form.effect is Effect.FENCE:
        is_wide = isinstance(form.does, Fence) and form.does.scope >= Scope.GPU
        fields["kind"], fields["flags"] = state.FENCES, state.SKIPS_L1 * is_wide
        fields["latency"] = core.fence_latency if is_wide else core.shared_latency
    elif isinstance(form.does, WarpgroupProduct):
        fields["size"] = product_cycles(form.does)
    elif form.effect is Effect.ROUTINE and form.unit is Unit.MEMORY:
        fields["kind"], fields["latency"] = state.READS, core.shared_latency
        skips_l1 = isinstance(form.does, AsyncCopy) and form.does.cached is Cached.IN_L2
        fields["flags"] = state.SKIPS_L1 * skips_l1
    elif form.effect is Effect.ROUTINE:
        fields["kind"] = state.READS
    elif cost.pipe == "memory":
        kind = state.MATCHES if form.op is Op.MATCH else state.EXCHANGE
        fields |= {"kind": kind, "size": cost.interval, "interval": cost.count}
    return fields


def _pausing(instructions: Sequence[Instruction], waits: bool) -> list[bool]:
    """What has to run at its simulated time, since its effect depends on the time or shows it."""

    def pauses(instruction: Instruction) -> bool:
        form = instruction.opcode
        if form.effect is Effect.ROUTINE:
            is_count = form.unit is Unit.NONE or form.op in (Op.COMMIT_GROUP, Op.WAIT_GROUP)
            return not is_count
        if form.effect not in MEMORY_EFFECTS:
            return isinstance(form.does, ClusterBarrier)
        if waits:
            return form.polls or form.effect is Effect.ATOMIC or form.access.order is not Order.NONE
        return form.effect is Effect.ATOMIC and form.polls and form.space is not Space.SHARED

    return [pauses(instruction) for instruction in instructions]


def _time_fetches(table: NDArray[Any], flat: Flat, figures: TimingFigures) -> None:
    """A loop that is larger than the cache misses in each round, as with random replacement."""
    core, ends = figures.core, table["slots"].cumsum()
    table["fetched"] = ends * core.fetch_interval
    lost = np.zeros(len(table))
    for pc, start in flat.targets.items():
        if (excess := (ends[pc] - ends[start]) / core.cached_instructions - 1) > 0:
            missed = 1 - math.exp(-2 * excess)
            lost[start:pc] = np.maximum(lost[start:pc], missed * max(core.fetch_interval - 1, 0))
    table["hold"] += np.diff(np.rint((lost * table["slots"]).cumsum()), prepend=0).astype(np.int32)


def _build(encoded: Encoded, figures: TimingFigures) -> Steps:
    flat = encoded.flat
    if len(flat.instructions) > _MOST_INSTRUCTIONS:
        raise LaunchError(f"a kernel of over {_MOST_INSTRUCTIONS} instructions cannot be timed")
    starts, scoreboard_size = {}, state.FIRST_REGISTER
    for width in Width:
        starts[width], scoreboard_size = (
            scoreboard_size,
            scoreboard_size + flat.row_counts.get(width, 0),
        )

    def places(operands: Sequence[object]) -> list[int]:
        regs = [operand for operand in operands if isinstance(operand, Reg)]
        return list(dict.fromkeys([starts[reg.width] + flat.rows[reg] for reg in regs]))

    varying = varying_operands(flat.instructions)
    parting = {pc for pc in flat.joins if flat.instructions[pc].guard in varying}
    meeting = {flat.joins[pc] for pc in parting}
    lists, records = [0, 0], []
    for pc, instruction in enumerate(flat.instructions):
        record = {"pipe": state.ANY_PIPE, **_fields(flat, pc, parting, meeting, figures)}
        slots, count = record.get("slots", 0), instruction.marks.merged_count
        if slots and (added := instruction.marks.added):
            record["slots"] = slots = slots + added
        first = pc - count + 1 if instruction.opcode.effect is Effect.STORE else pc
        merged = flat.instructions[first : first + count]
        written = [reg for member in merged for reg in member.outputs]
        read = [operand for member in merged for operand in member.inputs]
        if instruction.marks.folded and instruction.opcode.effect in MEMORY_EFFECTS:
            read, written = [], []
        sources, outputs = places([*read, *(written if instruction.guard else ())]), places(written)
        if len(sources) > 3 or len(outputs) > 1:
            lists += outputs[1:]
            record["more"] = len(lists)
            lists += [*sources[3:], 0]
        record |= dict(zip(("first", "second", "third"), sources))
        record["guard"] = places([instruction.guard])[0] if instruction.guard and slots else 0
        record["output"] = outputs[0] if outputs else state.UNUSED_OUTPUT
        record["hold"] = max(record.get("hold", 0), slots)
        record["jump"] = max(slots - 1, 0) + figures.core.jump_latency
        records.append(record | {"pc": pc, "blame": pc * state.REASON_SLOTS})
    for pc, (leave, jump) in enumerate(pairwise(flat.instructions)):
        ends_loop = leave.opcode.op is Op.EXIT and jump.opcode.op is Op.BRANCH
        if ends_loop and leave.guard and not jump.guard:  # the machine has one branch there
            records[pc + 1]["guard"], records[pc]["slots"] = records[pc]["guard"], 0
    table = np.zeros(len(records), np.dtype(state.Step))
    for name in table.dtype.names or ():
        table[name] = [record.get(name, 0) for record in records]
    _time_fetches(table, flat, figures)

    waits = any(i.opcode is _POLLING for i in flat.instructions)
    code = aligned_bytes(encoded.code.nbytes).view(encoded.code.dtype)
    code[:] = encoded.code
    code["pauses"] = _pausing(flat.instructions, waits)
    entries = [i.marks.entry for i in flat.instructions if i.marks.entry]
    return Steps(
        table=table,
        lists=np.array(lists, np.int32),
        scoreboard_size=scoreboard_size,
        registers=max(entry.registers for entry in entries),
        pauses=bool(code["pauses"].any()),
        code=code,
        waits=waits,
    )


_built: weakref.WeakKeyDictionary[Encoded, Steps] = weakref.WeakKeyDictionary()


def steps_of(encoded: Encoded, figures: TimingFigures) -> Steps:
    """`encoded` must come from this target's `machine_pass`."""
    if encoded not in _built:
        _built[encoded] = _build(encoded, figures)
    return _built[encoded]
