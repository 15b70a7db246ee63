"""Generates a stretch that is all of a kernel, for each warp of a block in turn.

Both sides of a branch are computed, each for its own lanes, and their values are merged where they
meet. The core counts every instruction up to the last `exit` once, so the stretch adds the
difference from what the interpreter would have counted.
"""

from __future__ import annotations

import ctypes
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import pairwise, product
from typing import Any

import attrs

from simwarp.engine.state import Warp, Worker
from simwarp.engine.stretches.emit import Access, Writer
from simwarp.engine.stretches.plan import Step, Stretch, may_overlap
from simwarp.engine.stretches.values import Value
from simwarp.ir import Effect
from simwarp.ir.operations import Op
from simwarp.ops.lanes import I64


@attrs.frozen
class _Edge:
    """Lanes on their way to an instruction."""

    lanes: Any
    written: dict[int, Value]
    passed: frozenset[int]
    """The pcs of the accesses that lie on some way to here."""
    parted: Any = None
    """At a branch: whether other lanes went the other way."""


class WholeWriter(Writer):
    def __init__(self, symbol: str, stretch: Stretch) -> None:
        super().__init__(symbol, stretch)
        self._pcs = {step.pc for step in stretch.steps}
        self._edges = defaultdict[int, list[_Edge]](list)
        self._passed = frozenset[int]()
        self._opened: dict[int, Any] = {}
        """By the pc of a join: whether lanes are to wait there."""
        self._runs: dict[int, Any] = {0: I64(1)}
        """How often each instruction runs, from these pcs on."""

    def emit(self) -> None:
        with self._each_warp():
            for step in self.stretch.steps:
                self.pc = step.pc
                if step.pc in self._edges:
                    self._arrive(step)
                self._follow(step)
            self.commit()
            self._correct_counts()
        self.go_on_at(self.stretch.end)
        self.emit_refusal()

    @contextmanager
    def _each_warp(self) -> Iterator[None]:
        """A warp that has just started has no join, so that argument counts further warps to run.
        After a refusal, `Worker.stopped_warp` is the one that did not."""
        builder, size = self.builder, I64(ctypes.sizeof(Warp))
        last, self.join = builder.add(self.warp, builder.mul(self.join, size)), I64(0)

        def following(warp: Any) -> Any:
            is_last = builder.icmp_unsigned("==", warp, last)
            return builder.select(is_last, I64(0), builder.add(warp, size))

        with self.chain(self.first_warp, following) as self.warp:
            self.registers = self.field(self.warp, Warp, "registers")
            self.active = self.mask = self.field(self.warp, Warp, "launched")
            yield

    def _give_up_if(self, condition: Any) -> None:
        """For what no one instruction is to blame for."""
        pc, self.pc = self.pc, self.stretch.end
        self.refuse_if(condition)
        self.pc = pc

    def _count(self, truth: Any) -> Any:
        return self.builder.zext(truth, I64)

    def _send(self, lanes: Any, pc: int, parted: Any = None) -> None:
        if pc in self._pcs:
            self._edges[pc].append(_Edge(lanes, dict(self.written), self._passed, parted))
        else:
            self._give_up_if(lanes)

    def _follow(self, step: Step) -> None:
        builder, op, following = self.builder, step.opcode.op, step.pc + 1
        if op not in (Op.BRANCH, Op.EXIT):
            self.prepare(step)
            if self.accesses and self.accesses[-1].step is step:
                self._keep_order(*self.accesses[::-1])
            is_a_meeting = following in self._edges or following in self._opened
            if op is Op.JOIN or is_a_meeting or following not in self._pcs:
                self._send(self.active, following)
                self._runs[following] = I64(0)
            return
        leaving, parted = self.enabled_for(step), None
        staying = builder.xor(self.active, leaving)
        if op is Op.BRANCH:
            parted = builder.and_(self.is_set(leaving), self.is_set(staying))
            for join in step.joins:
                self._opened[join] = builder.or_(parted, self._opened.get(join, parted))
            self._send(leaving, step.target, parted)
        if step.guard:
            self._send(staying, following, parted)
        self._runs[following] = I64(0)

    def _arrive(self, step: Step) -> None:
        builder, edges = self.builder, self._edges.pop(step.pc)
        used = [self.is_set(edge.lanes) for edge in edges]
        self.active = reduce(builder.or_, (edge.lanes for edge in edges))
        self._passed = frozenset().union(*(edge.passed for edge in edges))
        self.written = self._merged(edges)
        self.tested_heads.clear()
        runs, ways = (
            self._count(self.is_set(self.active)),
            reduce(builder.add, map(self._count, used)),
        )
        opened = self._opened.get(step.pc, used[0].type(0))
        if len(edges) > 1:  # or the interpreter would run on with each way's lanes apart
            self._give_up_if(builder.select(opened, I64(0), builder.sub(ways, runs)))
        if step.pc in self._opened:
            # Each way runs the `join` to wait there, unless a branch sends it there as it parts.
            for edge, is_used in zip(edges, used):
                comes = builder.and_(opened, is_used)
                if edge.parted:
                    comes = builder.and_(comes, builder.not_(edge.parted))
                runs = builder.add(runs, self._count(comes))
        self._runs[step.pc] = runs

    def _merged(self, edges: list[_Edge]) -> dict[int, Value]:
        """No row is read on a way that has not written it, since the passes clear those."""
        merged: dict[int, Value] = {}
        for edge in edges:
            for row, value in edge.written.items():
                if (other := merged.setdefault(row, value)) is not value:
                    merged[row] = Value(self.truth(edge.lanes).where(value.lanes, other.lanes))
        return merged

    def _keep_order(self, access: Access, *earlier: Access) -> None:
        """All loads come before all stores, and the sides of a branch in the order of their code.
        Where the interpreter's order may be another, the two must not share a byte."""
        form = access.step.opcode
        for other in earlier:
            effects = other.step.opcode.effect, form.effect
            is_in_order = other.step.pc in self._passed and effects != (Effect.STORE, Effect.LOAD)
            may_clash = Effect.STORE in effects and may_overlap(form.space, other.step.opcode.space)
            if may_clash and not is_in_order:
                self._give_up_if(self._clash(access, other))
        self._passed |= {access.step.pc}

    def _clash(self, a: Access, b: Access) -> Any:
        builder, clashes = self.builder, []
        size, stride = a.step.opcode.access_size, abs(a.pattern.stride)
        are_alike = stride and (size, a.pattern.stride) == (
            b.step.opcode.access_size,
            b.pattern.stride,
        )
        for (m, of_a), (n, of_b) in product(enumerate(self.chunks), repeat=2):
            distance = builder.sub(a.places[m], b.places[n])
            shifted = builder.add(distance, I64(a.pattern.span - 1))
            clash = builder.icmp_unsigned("<", shifted, I64(a.pattern.span + b.pattern.span - 1))
            for lanes, chunk in (a.lanes, of_a), (b.lanes, of_b):
                bits = I64(sum(1 << lane for lane in chunk))
                clash = builder.and_(clash, self.is_set(builder.and_(lanes, bits)))
            if are_alike and stride > size:  # one may lie in the other's gaps, being aligned
                ahead = builder.add(distance, I64(stride * len(of_a)))
                clash = builder.and_(
                    clash, builder.not_(self.is_set(builder.urem(ahead, I64(stride))))
                )
            if are_alike and m == n:  # at one place, only a lane that makes both meets itself
                meeting = builder.or_(distance, builder.and_(a.lanes, b.lanes))
                clash = builder.and_(clash, self.is_set(meeting))
            clashes.append(clash)
        return reduce(builder.or_, clashes)

    def _correct_counts(self) -> None:
        builder = self.builder
        runs = sorted((self._runs | {self.stretch.end + 1: I64(1)}).items())
        extras = [(pc, builder.sub(count, I64(1))) for pc, count in runs]
        with builder.if_then(self.is_set(reduce(builder.or_, (extra for _, extra in extras)))):
            counts, steps = (self.field(self.worker, Worker, name) for name in ("counts", "steps"))
            for (first, extra), (end, next_extra) in pairwise(extras):
                steps = builder.add(steps, builder.mul(extra, I64(end - first)))
                change = builder.sub(next_extra, extra)
                self.store(builder.add(self.load(counts, I64, 8 * end), change), counts, 8 * end)
            self.set_field(self.worker, Worker, "steps", steps)
