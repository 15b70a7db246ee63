"""Generates the code of a stretch, from the bodies of its instructions.

It first computes and loads everything, and changes nothing. So wherever a test fails, it just
returns, and the interpreter runs the same instructions from the first. Then it tells the watchers,
stores, and writes the rows that are needed.
"""

from __future__ import annotations

import ctypes
from typing import Any

import attrs
from llvmlite import ir as llvm

from simwarp.engine.movers import Pattern
from simwarp.engine.state import Instr, Launch, Region, Warp, Worker
from simwarp.engine.stretches.plan import Step, Stretch
from simwarp.engine.stretches.values import Value, ValueEmitter, compute
from simwarp.ir import Effect, Opcode, Space
from simwarp.ir.operations import Op
from simwarp.ir.types import U64
from simwarp.ops.lanes import I32, I64, Lanes, declare, joined

_LINE, _AHEAD = 64, 2048
"""In bytes: a line of the host's cache, and how far ahead of a run it is fetched."""


@attrs.frozen
class Access:
    step: Step
    pattern: Pattern
    lanes: Any
    region: Any
    offsets: list[Lanes]
    """Of each chunk's first lane."""
    places: list[Any]
    """Where each chunk's bytes are."""
    values: list[Value]


class Writer(ValueEmitter):
    def __init__(self, symbol: str, stretch: Stretch) -> None:
        super().__init__(symbol, stretch)
        self.join = self.extra[0]
        self.accesses: list[Access] = []
        # For a chunk with no lane to serve: a guarded access may have any address there.
        self.nowhere = self.builder.ptrtoint(self.builder.alloca(I64, 4 * stretch.chunk), I64)

    def emit(self) -> None:
        for step in self.stretch.steps:
            self.pc = step.pc
            self.prepare(step)
        self.commit()
        self.go_on_at(self.stretch.end)
        self.emit_refusal()

    def commit(self) -> None:
        for access in self.accesses:
            self._commit(access)
        self.write_rows({row: self.written[row] for row in self.stretch.kept})

    def go_on_at(self, pc: int) -> None:
        self.builder.ret(self.builder.add(self.instr, I64(self.distance_to(pc))))

    def enabled_for(self, step: Step) -> Any:
        if not step.guard:
            return self.active
        guard = self.value_of(step.guard).lanes.mask()
        return self.builder.and_(self.active, self.builder.not_(guard) if step.negated else guard)

    def prepare(self, step: Step) -> None:
        builder, form, enabled = self.builder, step.opcode, self.enabled_for(step)
        inputs = [self.value_of(source) for source in step.inputs]
        if form.op is Op.JOIN:
            self.refuse_if(self.join)
        elif form.effect in (Effect.CONTROL, Effect.HOST):
            self.refuse_if(enabled)
        elif form.effect is Effect.STORE:
            self._find(step, inputs, enabled)
        elif form.effect is Effect.LOAD:
            self.assign(step, inputs, self._load(self._find(step, inputs, enabled)), enabled)
        else:
            if form.effect is Effect.COLLECTIVE:
                members = builder.extract_element(inputs[-1].lanes.to(U64).value, I32(0))
                absent = builder.and_(self.field(self.warp, Warp, "live"), builder.not_(self.mask))
                self.refuse_if(builder.and_(members, absent))
            results = compute(form, [value.lanes for value in inputs], self.truth(enabled))
            self.assign(step, inputs, results, enabled)

    def _find(self, step: Step, inputs: list[Value], enabled: Any) -> Access:
        """Each chunk must lie wholly in the region that the instruction touched last."""
        form, stride = step.opcode, step.inputs[0].stride
        assert stride is not None
        pattern, heads = Pattern(form, self.stretch.chunk, stride), self.heads_of(inputs[0], stride)
        with self.once():
            region = self.load(self.field(self.first_warp, Warp, "hints"), I64, 8 * step.pc)
        access = Access(step, pattern, enabled, region, [], [], inputs[1:])
        host = self.host_address(form.space, region)
        uses = self.in_each_chunk(enabled) if step.guard or self.stretch.is_whole else []
        for chunk, head in enumerate(heads):
            lowest = head + (step.displacement - pattern.below)
            offset, valid = self.locate(form, region, lowest, pattern.span)
            place = offset.to(U64)
            place += self.splat(host, place)
            if uses:
                valid |= ~uses[chunk]
                place = uses[chunk].where(place, self.splat(self.nowhere, place))
            self.refuse_if((~valid).mask())
            access.offsets.append(offset + pattern.below)
            access.places.append(self.builder.extract_element(place.value, I32(0)))
            if form.space in (Space.GLOBAL, Space.GENERIC) and stride:
                self._prefetch(access.places[-1], pattern)
        if form.space is Space.GENERIC:
            self.refuse_if(self.field(region, Region, "lane_stride"))
        if self.stretch.watched and form.effect is Effect.LOAD:
            self._refuse_if_stepping_may_follow(form, region)
        self.accesses.append(access)
        return access

    def _refuse_if_stepping_may_follow(self, load: Opcode, region: Any) -> None:
        """A watcher may want each step after a load of bits that nothing has written."""
        builder, doubts = self.builder, I64(1)
        if load.space is not Space.SHARED:
            doubts = self.field(region, Region, "undefined")
        if load.space is Space.GENERIC:
            space = self.field(region, Region, "space")
            doubts = builder.select(
                builder.icmp_signed("==", space, I64(Space.SHARED)), I64(1), doubts
            )
        self.refuse_if(builder.select(self.is_watched(load, region), doubts, I64(0)))

    def _prefetch(self, place: Any, pattern: Pattern) -> None:
        """For later warps. The host's own prefetching stops at the end of each page."""
        first = _AHEAD if pattern.stride > 0 else -_AHEAD
        for distance in range(first, first + pattern.span, _LINE):
            self._call("prefetch.p0", self.pointer(place, I64, distance), I32(0), I32(3), I32(1))

    def _call(self, intrinsic: str, *operands: Any) -> None:
        kinds = [operand.type for operand in operands]
        function = declare(self.builder, f"llvm.{intrinsic}", llvm.VoidType(), *kinds)
        self.builder.call(function, operands)

    def _load(self, access: Access) -> list[Lanes]:
        chunks = [access.pattern.load(self, place) for place in access.places]
        return [joined(parts) for parts in zip(*chunks)]

    def _store_chunks(self, access: Access, masked: bool) -> None:
        pattern = access.pattern
        for lanes, place in zip(self.chunks, access.places):
            vector = pattern.stored([value.lanes.pick(lanes) for value in access.values])
            if not masked:
                self.store(vector, place)
                continue
            mask = pattern.written_by(
                self.builder, self.builder.lshr(access.lanes, I64(lanes.start))
            )
            name = f"masked.store.v{vector.type.count}{vector.type.element}.p0"
            self._call(name, vector, self.pointer(place, vector.type), I32(1), mask)

    def _store(self, access: Access) -> None:
        builder = self.builder
        if abs(access.pattern.stride) > access.step.opcode.access_size:
            self._store_chunks(access, masked=True)
        else:
            with builder.if_else(self.is_everyone(access.lanes), likely=True) as (everyone, some):
                with everyone:
                    self._store_chunks(access, masked=False)
                with some:
                    self._store_chunks(access, masked=True)
        self.count_changes(builder.zext(self.is_set(access.lanes), I64))

    def _commit(self, access: Access) -> None:
        builder, form = self.builder, access.step.opcode
        is_store = form.effect is Effect.STORE
        is_told = self.stretch.watched and (is_store or form.space is not Space.SHARED)
        if is_told:
            is_watched = self.is_watched(form, access.region)
            with builder.if_then(builder.and_(is_watched, self.is_set(access.lanes))):
                self._tell(access)
        if is_store:
            self._store(access)
        if is_told:
            is_stopped = self.is_set(self.field(self.worker, Worker, "status"))
            with builder.if_then(is_stopped, likely=False):
                self.go_on_at(access.step.pc + 1)

    def _tell(self, access: Access) -> None:
        step = access.step
        operands = zip(step.inputs[1:], access.values)
        self.write_rows({source.where: value for source, value in operands if value.made_by})
        code = self.field(self.field(self.worker, Worker, "launch"), Launch, "code")
        instr = self.builder.add(code, I64(step.pc * ctypes.sizeof(Instr)))
        offsets = self.spread(access.offsets, access.pattern.stride)
        self.tell_watchers(step.opcode, instr, access.region, offsets, access.lanes)
