"""Generates the code of a stretch, from the bodies of its instructions.

It first computes and loads everything, and changes nothing. So wherever a test fails, it just
returns, and the interpreter runs the same instructions from the first. Then it tells the watchers,
stores, and writes the rows that are needed.
"""

from __future__ import annotations

import ctypes
from typing import Any

import attrs
import llvmlite.binding
from llvmlite import ir as llvm

from simwarp.engine.movers import MemoryEmitter, Pattern
from simwarp.engine.state import Block, Instr, Launch, Region, Warp, Worker
from simwarp.engine.stretches.plan import Held, Source, Step, Stretch
from simwarp.ir import Effect, Opcode, Space, Type, Width
from simwarp.ir.operations import Op
from simwarp.ir.types import PRED, U64, integer
from simwarp.ops.emitter import extended, narrowed
from simwarp.ops.handlers import lane_inputs, results_of
from simwarp.ops.lanes import I32, I64, Lanes, concatenate, declare

_LINE, _AHEAD = 64, 2048
"""In bytes: a line of the host's cache, and how far ahead of a run it is fetched."""


@attrs.define(eq=False)
class _Value:
    """What a register holds. LLVM drops the vector of one that only serves as an address."""

    lanes: Lanes
    """A predicate, or the integers that fill the register."""
    heads: dict[int, Lanes] = attrs.Factory(dict)
    """By stride: what that gives for the first lane of each chunk, be that lane active or not."""
    made_by: tuple[Step, list[_Value], int] | None = None
    """With the inputs, and which output it is."""


@attrs.frozen
class _Access:
    step: Step
    pattern: Pattern
    """Of a chunk."""
    lanes: Any
    region: Any
    offsets: Lanes
    """Of each chunk."""
    places: list[Any]
    """Where each chunk's bytes are."""
    values: list[_Value]


def _of_register(width: Width) -> Type:
    return PRED if width is Width.PRED else integer(width)


def _read(register: Lanes, type: Type) -> Lanes:
    return register if type is PRED else narrowed(register, type)


def _held(value: Lanes, type: Type) -> Lanes:
    return value if type is PRED else extended(value, type)


class _Writer(MemoryEmitter):
    def __init__(self, symbol: str, stretch: Stretch) -> None:
        super().__init__(symbol, stretch.lanes, 0)
        self.stretch, self.chunk = stretch, stretch.chunk
        self.chunks = stretch.lanes // stretch.chunk
        self.values: dict[tuple[Held, int, int], _Value] = {}
        self.written: dict[int, _Value] = {}
        self.accesses: list[_Access] = []
        self.active = Lanes.from_mask(self.builder, self.mask, self.lanes)
        # For a chunk with no lane to serve: a guarded access may have any address there.
        self.nowhere = self.builder.ptrtoint(self.builder.alloca(I64, 4 * self.chunk), I64)
        self.refusal = self.builder.append_basic_block()
        self.refused = llvm.IRBuilder(self.refusal).phi(I64)
        self.pc = stretch.first

    def emit(self) -> None:
        builder = self.builder
        for step in self.stretch.steps:
            self.pc = step.pc
            self._prepare(step)
        for access in self.accesses:
            self._commit(access)
        self._write_rows({row: self.written[row] for row in self.stretch.kept})
        builder.ret(self._instr(self.stretch.end))

        builder.position_at_end(self.refusal)
        counter = builder.add(self.instr, self.refused)
        self.store(builder.add(self.load(counter, I32), I32(1)), counter)
        builder.ret(I64(0))

    def _instr(self, pc: int) -> Any:
        return self.builder.add(self.instr, I64((pc - self.stretch.first) * ctypes.sizeof(Instr)))

    def _refuse_if(self, bits: Any) -> None:
        builder, going_on = self.builder, self.builder.append_basic_block()
        distance = (self.pc - self.stretch.first) * ctypes.sizeof(Instr)
        self.refused.add_incoming(I64(distance + vars(Instr)["refusals"].offset), builder.block)
        builder.cbranch(self.is_set(bits), self.refusal, going_on).set_weights([1, 1000])
        builder.position_at_end(going_on)

    def _row(self, offset: int) -> Any:
        return self.builder.add(self.constants if offset < 0 else self.registers, I64(offset))

    def _write_rows(self, values: dict[int, _Value]) -> None:
        lanes = [value.lanes for value in values.values()]
        self.write([*map(self._row, values)], lanes, tuple(each.type for each in lanes))

    def _uniform(self, scalar: Any, type: Type) -> _Value:
        vector, heads = (
            Lanes.splat(self.builder, scalar, type, count) for count in (self.lanes, self.chunks)
        )
        return _Value(vector, {0: heads})

    def _fetch(self, source: Source) -> _Value:
        type, element = _of_register(source.width), llvm.IntType(source.width)
        if source.held is Held.LITERALLY:
            bits = source.where != 0 if type is PRED else source.where % (1 << source.width)
            return self._uniform(element(int(bits)), type)
        if source.held is Held.IN_BLOCK:
            place = vars(Block)["coordinates"].offset + 8 * source.where
            coordinate = self.load(self.field(self.warp, Warp, "block"), I64, place)
            return self._uniform(self.builder.trunc(coordinate, element), type)
        row = self._row(source.where)
        if source.held is Held.IN_REGISTER or source.stride is None or type is PRED:
            return _Value(self.read(row, type))
        if source.where < 0 and source.stride == 0:
            return self._uniform(self.load(row, element), type)
        starts = range(0, self.lanes * type.size, self.chunk * type.size)
        firsts = [self.load(row, llvm.VectorType(element, 1), start) for start in starts]
        heads = Lanes(self.builder, concatenate(self.builder, firsts), type)
        return _Value(self.read(row, type), {source.stride: heads})

    def _value(self, source: Source) -> _Value:
        if source.held is Held.IN_REGISTER and source.where in self.written:
            return self.written[source.where]
        key = source.held, source.where, source.width
        if key not in self.values:
            self.values[key] = self._fetch(source)
        return self.values[key]

    def _spread(self, heads: Lanes, stride: int) -> Lanes:
        """Every lane's value."""
        lanes = heads.pick([lane // self.chunk for lane in range(self.lanes)])
        steps = [lane % self.chunk * stride for lane in range(self.lanes)]
        return lanes + lanes.constant(steps) if stride else lanes

    def _heads(self, value: _Value, stride: int) -> Lanes:
        """Refuses the stretch unless the value has this stride in the active lanes."""
        if stride not in value.heads:
            if value.made_by and value.made_by[0].stride == stride:
                heads = self._derive(*value.made_by)
            else:
                heads = value.lanes.pick(range(0, self.lanes, self.chunk))
                if heads.type is PRED:
                    heads = self._in_chunks(value.lanes & self.active)
                differs = value.lanes != self._spread(heads, stride)
                self._refuse_if((differs & self.active).mask())
            value.heads[stride] = heads
        return value.heads[stride]

    def _derive(self, step: Step, inputs: list[_Value], place: int) -> Lanes:
        """Runs the instruction's body on the heads of its inputs."""
        form, operands = step.opcode, []
        for value, source, type in zip(inputs, step.inputs, form.inputs):
            stride = 0 if type is PRED else source.stride
            assert stride is not None
            first = _read(self._heads(value, stride), type)
            if stride and type.bits < form.outputs[place].bits:
                last = first + stride * (self.chunk - 1)
                self._refuse_if((last < first if stride > 0 else last > first).mask())
            operands.append(first)
        return _held(results_of(form, operands, None)[place], form.outputs[place])

    def _prepare(self, step: Step) -> None:
        builder, form, enabled = self.builder, step.opcode, self.active
        if step.guard:
            guard = self._value(step.guard).lanes
            enabled &= ~guard if step.negated else guard
        inputs = [self._value(source) for source in step.inputs]
        results = []
        if form.op is Op.JOIN:
            self._refuse_if(self.extra[0])
        elif form.op is Op.EXIT and self.stretch.is_whole:
            # Nothing can tell if these lanes only leave with the rest, at the end.
            self.active &= ~enabled
            self._refuse_if(builder.zext(builder.not_(self.is_set(self.active.mask())), I64))
        elif form.effect in (Effect.CONTROL, Effect.HOST):
            self._refuse_if(enabled.mask())
        elif form.effect in (Effect.LOAD, Effect.STORE):
            access = self._find(step, inputs, enabled)
            self.accesses.append(access)
            results = self._load(access) if form.effect is Effect.LOAD else []
        else:
            if form.effect is Effect.COLLECTIVE:
                members = builder.extract_element(inputs[-1].lanes.to(U64).value, I32(0))
                absent = builder.and_(self.field(self.warp, Warp, "live"), builder.not_(self.mask))
                self._refuse_if(builder.and_(members, absent))
            operands = [_read(value.lanes, type) for value, type in zip(inputs, lane_inputs(form))]
            results = [*map(_held, results_of(form, operands, enabled), form.outputs)]
        for place, (row, result) in enumerate(zip(step.outputs, results, strict=True)):
            type = _of_register(form.outputs[place].width)
            result = Lanes(builder, result.value, type)
            if step.guard:
                old = self._value(Source(Held.IN_REGISTER, row, type.width, None))
                result = enabled.where(result, old.lanes)
            self.written[row] = _Value(result, made_by=(step, inputs, place))

    def _in_chunks(self, truth: Lanes) -> Lanes:
        """For each chunk, whether this holds in any of its lanes."""
        parts = llvm.VectorType(llvm.IntType(self.chunk), self.chunks)
        return (
            Lanes(self.builder, self.builder.bitcast(truth.value, parts), integer(self.chunk)) != 0
        )

    def _find(self, step: Step, inputs: list[_Value], enabled: Lanes) -> _Access:
        """Each chunk must lie wholly in the region that the instruction touched last."""
        builder, form, stride = self.builder, step.opcode, step.inputs[0].stride
        assert stride is not None
        pattern = Pattern(form, self.chunk, stride)
        addresses = self._heads(inputs[0], stride) + (step.displacement - pattern.below)
        region = self.load(self.field(self.warp, Warp, "hints"), I64, 8 * step.pc)
        offsets, valid = self.locate(form, region, addresses, pattern.span)
        places = offsets.to(U64)
        places += self.splat(self.host_address(form.space, region), places)
        if step.guard:
            is_used = self._in_chunks(enabled)
            valid, places = (
                valid | ~is_used,
                is_used.where(places, self.splat(self.nowhere, places)),
            )
        self._refuse_if((~valid).mask())
        if form.space is Space.GENERIC:
            self._refuse_if(self.field(region, Region, "lane_stride"))
        if self.stretch.watched and form.effect is Effect.LOAD:
            self._refuse_if_stepping_may_follow(form, region)
        each = [builder.extract_element(places.value, I32(n)) for n in range(self.chunks)]
        for place in each if form.space is Space.GLOBAL and stride else ():
            self._prefetch(place, pattern)
        return _Access(
            step, pattern, enabled.mask(), region, offsets + pattern.below, each, inputs[1:]
        )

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
        self._refuse_if(builder.select(self.is_watched(load, region), doubts, I64(0)))

    def _prefetch(self, place: Any, pattern: Pattern) -> None:
        """For later warps. The host's own prefetching stops at the end of each page."""
        first = _AHEAD if pattern.stride > 0 else -_AHEAD
        for distance in range(first, first + pattern.span, _LINE):
            self._call("prefetch.p0", self.pointer(place, I64, distance), I32(0), I32(3), I32(1))

    def _call(self, intrinsic: str, *operands: Any) -> None:
        kinds = [operand.type for operand in operands]
        function = declare(self.builder, f"llvm.{intrinsic}", llvm.VoidType(), *kinds)
        self.builder.call(function, operands)

    def _load(self, access: _Access) -> list[Lanes]:
        chunks = [access.pattern.load(self, place) for place in access.places]
        return [
            attrs.evolve(parts[0], value=concatenate(self.builder, [part.value for part in parts]))
            for parts in zip(*chunks)
        ]

    def _store_chunks(self, access: _Access, masked: bool) -> None:
        pattern = access.pattern
        enabled = Lanes.from_mask(self.builder, access.lanes, self.lanes)
        for start, place in zip(range(0, self.lanes, self.chunk), access.places):
            lanes = range(start, start + self.chunk)
            vector = pattern.stored([value.lanes.pick(lanes) for value in access.values])
            if not masked:
                self.store(vector, place)
                continue
            mine = enabled.pick(lanes)
            mask = pattern.arrange([mine] * len(access.values), gap=mine.constant(0))
            name = f"masked.store.v{vector.type.count}{vector.type.element}.p0"
            self._call(name, vector, self.pointer(place, vector.type), I32(1), mask.value)

    def _store(self, access: _Access) -> None:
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

    def _commit(self, access: _Access) -> None:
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
                builder.ret(self._instr(access.step.pc + 1))

    def _tell(self, access: _Access) -> None:
        step = access.step
        operands = zip(step.inputs[1:], access.values)
        self._write_rows({source.where: value for source, value in operands if value.made_by})
        code = self.field(self.field(self.worker, Worker, "launch"), Launch, "code")
        instr = self.builder.add(code, I64(step.pc * ctypes.sizeof(Instr)))
        offsets = self._spread(access.offsets, access.pattern.stride)
        self.tell_watchers(step.opcode, instr, access.region, offsets, access.lanes)


def generate(symbol: str, stretch: Stretch) -> Any:
    writer = _Writer(symbol, stretch)
    writer.emit()
    if not writer.refused.incomings:
        writer.builder.function.blocks.remove(writer.refusal)
    return llvmlite.binding.parse_assembly(str(writer.module))
