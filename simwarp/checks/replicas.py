"""The reads that Triton's compiler makes for nothing.

A tensor with fewer elements than the block has threads is replicated: several threads load and
compute each element, and a test of the thread's index lets only one of them store it. A read that
can reach nothing in its own thread cannot race. A set of threads is here a bit for each.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cache, reduce
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.analysis.graph import reachable
from simwarp.checks.dataflow import Dataflow
from simwarp.ir import Effect, Imm, Instruction, Operand, Space, Special
from simwarp.ir.effects import LANE_EFFECTS, Marker
from simwarp.ir.operations import Op
from simwarp.ops.handlers import evaluate

_IDLE = (Op.BRANCH, Op.JOIN, Op.EXIT, Op.RETURN, Op.SPIN, Op.SPIN_ENTER, Op.NOTE, Op.CHECK)


class _Tests:
    """What a thread's index alone says of each predicate."""

    def __init__(self, flow: Dataflow, threads: int, lanes: int) -> None:
        self.everyone, code, index = (1 << threads) - 1, flow.flat.instructions, np.arange(threads)
        self._threads, self._lanes, self._writers = threads, lanes, flow.uses.writers
        self._values: dict[Operand, NDArray[Any]] = {Special.TID_X: index}
        self._values |= {Special.LANEID: index % lanes, Special.WARPID: index // lanes}
        self._written = defaultdict[Operand, list[NDArray[Any]]](list)
        self._bounds: dict[Operand, tuple[int, int]] = {}
        tests = [i.guard for i in code] + [i.inputs[2] for i in code if i.opcode.op is Op.SELECT]
        left = [code[pc] for pc in sorted(flow.sources(tests)) if _is_value(code[pc])]
        while len(left) > len(left := [i for i in left if not self._compute(i)]):
            pass
        for i in left:
            if i.opcode.outputs[0].bits == 1 and all(len(self._writers[r]) == 1 for r in i.outputs):
                self._combine(i)

    def _compute(self, i: Instruction) -> bool:
        """False if an input is not known yet. LLVM may compute one value on each way to a join."""
        form, values = i.opcode, self._values
        inputs = i.inputs[: -1 if form.op is Op.SHUFFLE else None]
        if not all(type(o) is Imm or o in values for o in inputs):
            return False
        given = [
            np.full(self._threads, o.bits % 2**64, np.uint64) if type(o) is Imm else values[o]
            for o in inputs
        ]
        results = evaluate(form, *given, warp_size=self._lanes)
        for reg, kind, result in zip(i.outputs, form.outputs, results):
            (written := self._written[reg]).append(value := _extended(result, kind.is_signed))
            if sum(np.array_equal(each, value) for each in written) == len(self._writers[reg]):
                values[reg] = value
                if kind.bits == 1:
                    true = int.from_bytes(np.packbits(result, bitorder="little"), "little")
                    self._bounds[reg] = self.everyone ^ true, true
        return True

    def _combine(self, i: Instruction) -> None:
        parts = [(self.may_be(o, False), self.may_be(o, True)) for o in i.inputs]
        match i.opcode.op, parts:
            case Op.AND, [(a_false, a_true), (b_false, b_true)]:
                self._bounds[i.outputs[0]] = a_false | b_false, a_true & b_true
            case Op.OR, [(a_false, a_true), (b_false, b_true)]:
                self._bounds[i.outputs[0]] = a_false & b_false, a_true | b_true
            case Op.NOT, [(false, true)]:
                self._bounds[i.outputs[0]] = true, false
            case Op.MOV, [bounds]:
                self._bounds[i.outputs[0]] = bounds

    def may_be(self, predicate: Operand, value: bool) -> int:
        return self._bounds[predicate][value] if predicate in self._bounds else self.everyone

    def may_run(self, i: Instruction) -> int:
        return self.may_be(i.guard, not i.negated) if i.guard else self.everyone

    def may_pass(self, i: Instruction) -> int:
        return self.may_be(i.guard, i.negated) if i.guard else 0


def _is_value(i: Instruction) -> bool:
    moves_lanes = i.opcode.op in (Op.SHUFFLE, Op.FIRST_LANE)
    return not i.guard and (i.opcode.effect is Effect.PURE or moves_lanes)


def _extended(bits: NDArray[Any], is_signed: bool) -> NDArray[Any]:
    """As a register holds them."""
    return bits.view(f"i{bits.itemsize}").astype(np.int64) if is_signed else bits


def _reaching(flow: Dataflow, tests: _Tests) -> list[int]:
    """By pc, the threads that may come there."""
    flat = flow.flat
    reach, pending = [0] * len(flat.instructions), [(pc, tests.everyone) for pc in flat.functions]
    while pending:
        pc, threads = pending.pop()
        if threads & ~reach[pc]:
            reach[pc] |= threads
            i = flat.instructions[pc]
            if i.opcode.op is Op.BRANCH:
                pending.append((flat.targets[pc], reach[pc] & tests.may_run(i)))
            if pc + 1 in flow.graph.successors(pc):
                leaves = i.opcode.op in (Op.BRANCH, Op.EXIT) and i.guard
                pending.append((pc + 1, reach[pc] & tests.may_pass(i) if leaves else reach[pc]))
    return reach


def _controlled(flow: Dataflow, branch: int) -> set[int]:
    """The pcs that run, or run again, according to a guarded branch or exit."""
    join, code = flow.flat.joins.get(branch), flow.flat.instructions
    starts = flow.graph.successors(branch)
    inside = reachable(starts, lambda pc: [] if pc == join else flow.graph.successors(pc))
    ends = any(code[pc].opcode.op in (Op.EXIT, Op.RETURN) for pc in inside | {branch})
    return flow.graph.ahead_of(branch) if ends else inside


def _is_local(flow: Dataflow, pc: int) -> bool:
    space = flow.flat.instructions[pc].opcode.space
    if space is Space.GENERIC:
        return {variable.space for variable in flow.variables[pc]} == {Space.LOCAL}
    return space is Space.LOCAL


def spare_readers(flow: Dataflow, threads: int, lanes: int) -> dict[int, int]:
    """By the pc of a load, the threads in which nothing depends on it, if there are any."""
    code, tests = flow.flat.instructions, _Tests(flow, threads, lanes)
    runs = [tests.may_run(i) & reach for i, reach in zip(code, _reaching(flow, tests))]
    controlled = cache(lambda pc: _controlled(flow, pc))
    warps = [(1 << lanes) - 1 << first for first in range(0, threads, lanes)]
    needs = defaultdict[Operand | Space, int](int)  # local memory counts as one more register
    matters = [0] * len(code)

    def wanted(pc: int, i: Instruction) -> int:
        """The threads in which it would matter, if they ran it."""
        form = i.opcode
        if form.effect is Effect.STORE and _is_local(flow, pc):
            return needs[Space.LOCAL]
        if form.op is Op.JSR:
            called = flow.flat.targets[pc]
            return reduce(or_, (matters[n] for n in flow.graph.ahead_of(called)), matters[called])
        if form.effect not in (*LANE_EFFECTS, Effect.LOAD):
            return 0 if form.op in _IDLE or isinstance(form.does, Marker) else tests.everyone
        needed = reduce(or_, (needs[reg] for reg in i.outputs), 0)
        is_alone = form.effect in (Effect.PURE, Effect.LOAD)
        return needed if is_alone else sum(warp for warp in warps if warp & needed)

    before = None
    while before != (now := (sum(needs.values()), sum(matters))):
        before = now
        for pc, i in reversed(list(enumerate(code))):
            matters[pc] = wanted(pc, i) & runs[pc]
            for place, operand in enumerate(i.inputs):
                is_choice = i.opcode.op is Op.SELECT and place < 2
                chosen = tests.may_be(i.inputs[2], place == 0) if is_choice else tests.everyone
                needs[operand] |= matters[pc] & chosen
            if i.opcode.effect is Effect.LOAD and i.opcode.space in (Space.LOCAL, Space.GENERIC):
                needs[Space.LOCAL] |= matters[pc]
            if i.guard and i.opcode.op in (Op.BRANCH, Op.EXIT):
                needs[i.guard] |= reduce(or_, (matters[inner] for inner in controlled(pc)), 0)
            elif i.guard:
                needs[i.guard] |= matters[pc]
    forms = enumerate(i.opcode for i in code)
    loads = [pc for pc, f in forms if f.effect is Effect.LOAD and not f.access.order.acquires]
    return {pc: spare for pc in loads if (spare := runs[pc] & ~matters[pc])}
