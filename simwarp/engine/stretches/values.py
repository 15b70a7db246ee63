"""The registers of a stretch, as LLVM values.

Each value is computed for all lanes, by its instruction's body. Where an address is wanted, the
same bodies run again for just the first lane of each chunk, and LLVM drops what is then unused.
"""

from __future__ import annotations

import ctypes
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import attrs
from llvmlite import ir as llvm

from simwarp.engine.movers import MemoryEmitter
from simwarp.engine.state import Block, Instr, Region, Warp, Worker
from simwarp.engine.stretches.plan import Held, Source, Step, Stretch
from simwarp.ir import Opcode, Type, Width
from simwarp.ir.types import PRED, integer
from simwarp.ops.emitter import extended, narrowed
from simwarp.ops.handlers import lane_inputs, results_of
from simwarp.ops.lanes import I32, I64, Lanes, joined


@attrs.define(eq=False)
class Value:
    lanes: Lanes
    """A predicate, or the integers that fill the register."""
    heads: dict[int, list[Lanes]] = attrs.Factory(dict)
    """By stride: what that gives for the first lane of each chunk, if that is certain."""
    made_by: tuple[Step, list[Value], int] | None = None
    """With the inputs, and which output it is."""


def _of_register(width: Width) -> Type:
    return PRED if width is Width.PRED else integer(width)


def _read(register: Lanes, type: Type) -> Lanes:
    return register if type is PRED else narrowed(register, type)


def compute(form: Opcode, registers: list[Lanes], active: Lanes | None = None) -> list[Lanes]:
    """From what the inputs' registers hold, what the outputs' get."""
    results = results_of(form, map(_read, registers, lane_inputs(form)), active)
    return [
        result if type is PRED else extended(result, type)
        for result, type in zip(results, form.outputs, strict=True)
    ]


class ValueEmitter(MemoryEmitter):
    def __init__(self, symbol: str, stretch: Stretch) -> None:
        super().__init__(symbol, stretch.lanes, 0)
        self.stretch, self.pc = stretch, stretch.first
        self.chunks = [range(n, n + stretch.chunk) for n in range(0, self.lanes, stretch.chunk)]
        self.active = self.mask
        """Masks stay scalars if they can: a host without AVX-512 is slow to make them vectors."""
        self.entry, self.first_warp = self.builder.block, self.warp
        self.written: dict[int, Value] = {}
        """By row."""
        self.tested_heads: dict[tuple[Value, int], list[Lanes]] = {}
        """As `Value.heads`, for strides that hold in the active lanes. The first may be another."""
        self._fetched: dict[tuple[Held, int, int], Value] = {}
        self._refusals: list[tuple[Any, int]] = []
        self._refusal = llvm.Block(self.builder.function)

    def truth(self, mask: Any) -> Lanes:
        return Lanes.from_mask(self.builder, mask, self.lanes)

    def once(self) -> AbstractContextManager[None]:
        """For code that is the same for all the warps of a block, where one call runs them all."""
        return self.builder.goto_block(self.entry) if self.stretch.is_whole else nullcontext()

    def field(self, address: Any, struct: type, name: str) -> Any:
        with self.once() if struct is Region else nullcontext():
            return super().field(address, struct, name)

    def distance_to(self, pc: int) -> int:
        """In bytes of code, from the stretch's first instruction."""
        return (pc - self.stretch.first) * ctypes.sizeof(Instr)

    def refuse_if(self, condition: Any) -> None:
        """Returns null unless this integer is 0, and blames the instruction at `pc`."""
        builder, going_on = self.builder, self.builder.append_basic_block()
        self._refusals.append((builder.block, self.distance_to(self.pc)))
        holds = builder.icmp_unsigned("!=", condition, condition.type(0))
        builder.cbranch(holds, self._refusal, going_on).set_weights([1, 1000])
        builder.position_at_end(going_on)

    def emit_refusal(self) -> None:
        if not self._refusals:
            return
        builder = self.builder
        builder.function.blocks.append(self._refusal)
        builder.position_at_end(self._refusal)
        blamed = builder.phi(I64)
        for block, distance in self._refusals:
            blamed.add_incoming(I64(distance + vars(Instr)["refusals"].offset), block)
        self.store(builder.add(self.load(self.instr, I32, blamed), I32(1)), self.instr, blamed)
        if self.stretch.is_whole:
            self.set_field(self.worker, Worker, "stopped_warp", self.warp)
        builder.ret(I64(0))

    def _row(self, offset: int) -> Any:
        return self.builder.add(self.constants if offset < 0 else self.registers, I64(offset))

    def write_rows(self, values: dict[int, Value]) -> None:
        lanes = [value.lanes for value in values.values()]
        self.write([*map(self._row, values)], lanes, tuple(each.type for each in lanes))

    def _uniform(self, scalar: Any, type: Type) -> Value:
        lanes, head = (Lanes.splat(self.builder, scalar, type, n) for n in (self.lanes, 1))
        return Value(lanes, {0: [head] * len(self.chunks)})

    def _fetch(self, source: Source) -> Value:
        type, element = _of_register(source.width), llvm.IntType(source.width)
        if source.held is Held.LITERALLY:
            bits = source.where != 0 if type is PRED else source.where % (1 << source.width)
            return self._uniform(element(int(bits)), type)
        if source.held is Held.IN_BLOCK:
            place = vars(Block)["coordinates"].offset + 8 * source.where
            with self.once():
                coordinate = self.load(self.field(self.first_warp, Warp, "block"), element, place)
            return self._uniform(coordinate, type)
        if source.where < 0 and source.stride == 0 and type is not PRED:
            with self.once():
                constant = self.load(self._row(source.where), element)
            return self._uniform(constant, type)
        row = self._row(source.where)
        if source.held is Held.IN_REGISTER or source.stride is None or type is PRED:
            return Value(self.read(row, type))
        firsts = (self.load(row, element, chunk.start * type.size) for chunk in self.chunks)
        heads = [Lanes.splat(self.builder, first, type, 1) for first in firsts]
        return Value(self.read(row, type), {source.stride: heads})

    def value_of(self, source: Source) -> Value:
        if source.held is Held.IN_REGISTER and source.where in self.written:
            return self.written[source.where]
        key = source.held, source.where, source.width
        if key not in self._fetched:
            self._fetched[key] = self._fetch(source)
        return self._fetched[key]

    def assign(self, step: Step, inputs: list[Value], results: list[Lanes], enabled: Any) -> None:
        for place, (row, result) in enumerate(zip(step.outputs, results, strict=True)):
            width = step.opcode.outputs[place].width
            result = attrs.evolve(result, type=_of_register(width))
            if step.guard:
                old = self.value_of(Source(Held.IN_REGISTER, row, width, None))
                result = self.truth(enabled).where(result, old.lanes)
            self.written[row] = Value(result, made_by=(step, inputs, place))

    def in_each_chunk(self, lanes: Any) -> list[Lanes]:
        """Whether it has any of these."""
        mask = Lanes.splat(self.builder, lanes, integer(64), 1)
        return [(mask & sum(1 << lane for lane in chunk)) != 0 for chunk in self.chunks]

    def spread(self, heads: list[Lanes], stride: int) -> Lanes:
        """Every lane's value."""
        lanes = joined([head.pick([0] * self.stretch.chunk) for head in heads])
        steps = [lane % self.stretch.chunk * stride for lane in range(self.lanes)]
        return lanes + lanes.constant(steps) if stride else lanes

    def heads_of(self, value: Value, stride: int) -> list[Lanes]:
        """Refuses the stretch unless the value has this stride in the active lanes."""
        if stride in value.heads:
            return value.heads[stride]
        if (value, stride) not in self.tested_heads:
            if value.made_by and value.made_by[0].stride == stride:
                heads = self._derive(*value.made_by)
            else:
                heads = (
                    self.in_each_chunk(self.builder.and_(value.lanes.mask(), self.active))
                    if value.lanes.type is PRED
                    else [value.lanes.pick(chunk[:1]) for chunk in self.chunks]
                )
                differs = value.lanes != self.spread(heads, stride)
                self.refuse_if(self.builder.and_(differs.mask(), self.active))
            self.tested_heads[value, stride] = heads
        return self.tested_heads[value, stride]

    def _derive(self, step: Step, inputs: list[Value], place: int) -> list[Lanes]:
        form, columns = step.opcode, []
        for value, source, type in zip(inputs, step.inputs, form.inputs):
            stride = 0 if type is PRED else source.stride
            assert stride is not None
            columns.append(self.heads_of(value, stride))
            for head in columns[-1] if stride and type.bits < form.outputs[place].bits else ():
                first = _read(head, type)
                last = first + stride * (self.stretch.chunk - 1)
                self.refuse_if((last < first if stride > 0 else last > first).mask())
        return [compute(form, [*operands])[place] for operands in zip(*columns)]
