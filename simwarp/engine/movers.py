"""Generates the handlers of loads, stores and atomics.

`handler(instr, registers, constants, mask, region, warp)` serves the lanes whose access is aligned
and lies wholly inside the region, and returns the rest. So no address goes untested.
"""

from __future__ import annotations

from typing import Any

import attrs
from llvmlite import ir as llvm

from simwarp.engine.state import Region, Warp, Watcher, Worker
from simwarp.ir import Effect, Opcode, Space, Width
from simwarp.ir.addresses import WINDOWS
from simwarp.ir.effects import Atomic, Update
from simwarp.ir.types import PRED, U64, integer
from simwarp.ops.emitter import Emitter, extended
from simwarp.ops.lanes import I32, I64, Lanes, joined
from simwarp.ops.table import run_body

_CHUNK = 16
"""Half a warp: in a 16-wide block it often reads one element or one run, unlike the warp."""


@attrs.frozen
class Pattern:
    """Where the elements lie that some lanes access, each `stride` bytes after the lane below."""

    opcode: Opcode
    lanes: int
    stride: int

    @property
    def below(self) -> int:
        """Bytes from the lowest of them to the first lane's."""
        return max(0, -self.stride) * (self.lanes - 1)

    @property
    def span(self) -> int:
        return abs(self.stride) * (self.lanes - 1) + self.opcode.access_size

    def _places(self, element: int) -> list[int]:
        starts = (self.below + lane * self.stride for lane in range(self.lanes))
        return [start // self.opcode.element.size + element for start in starts]

    def load(self, emitter: Emitter, memory: Any) -> list[Lanes]:
        """What each output's register gets."""
        type = self.opcode.element
        kind = llvm.VectorType(llvm.IntType(type.bits), self.span // type.size)
        elements = Lanes(emitter.builder, emitter.load(memory, kind), integer(type.bits))
        places = map(self._places, range(self.opcode.access.elements))
        return [extended(elements.pick(each), type) for each in places]

    def _sources(self) -> list[int | None]:
        """For each element of the span, which lane of the operands, laid end to end, has it."""
        sources: list[int | None] = [None] * (self.span // self.opcode.element.size)
        for element in range(self.opcode.access.elements):
            for lane, place in enumerate(self._places(element)):
                sources[place] = element * self.lanes + lane
        return sources

    def stored(self, registers: list[Lanes]) -> Any:
        """The span's elements, with any value in its gaps."""
        elements = joined(registers).pick([source or 0 for source in self._sources()])
        return elements.to(integer(self.opcode.element.bits)).value

    def written_by(self, builder: Any, lanes: Any) -> Any:
        """Which of the span's elements the lanes in this mask write."""
        bits = [0 if source is None else 1 << source % self.lanes for source in self._sources()]
        type = integer(max(32, self.lanes))
        mask = Lanes.splat(builder, builder.trunc(lanes, llvm.IntType(type.bits)), type, len(bits))
        return ((mask & mask.constant(bits)) != 0).value


class MemoryEmitter(Emitter):
    """For generated code that reaches memory. Its last arguments are one more, and the warp."""

    def __init__(self, symbol: str, lanes: int, outputs: int) -> None:
        super().__init__(symbol, lanes, outputs, extra_arguments=2)
        self.warp = self.extra[1]
        self.worker = self.field(self.warp, Warp, "worker")

    def splat(self, scalar: Any, like: Lanes) -> Lanes:
        narrow = self.builder.trunc(scalar, llvm.IntType(like.bits))
        return Lanes.splat(self.builder, narrow, like.type, like.count)

    def locate(
        self, opcode: Opcode, region: Any, addresses: Lanes, span: int
    ) -> tuple[Lanes, Lanes]:
        """Their offsets in the region, and whether each is aligned and has `span` bytes in it."""
        builder = self.builder
        start = builder.sub(self.field(region, Region, "start"), I64(WINDOWS.get(opcode.space, 0)))
        offsets = addresses - self.splat(start, addresses)
        limit = builder.sub(self.field(region, Region, "size"), I64(span - 1))
        limit = builder.select(builder.icmp_signed("<", limit, I64(0)), I64(0), limit)
        is_aligned = (addresses & (opcode.access_size - 1)) == 0
        return offsets, (offsets < self.splat(limit, addresses)) & is_aligned

    def is_watched(self, opcode: Opcode, region: Any) -> Any:
        """In a launch that has watchers."""
        if opcode.effect is not Effect.LOAD:
            return llvm.IntType(1)(1)
        unwatched = self.field(self.worker, Worker, "unwatched_loads")
        bit = self.builder.and_(unwatched, self.field(region, Region, "bit"))
        return self.builder.not_(self.is_set(bit))

    def tell_watchers(
        self, opcode: Opcode, instr: Any, region: Any, offsets: Lanes, lanes: Any
    ) -> None:
        builder = self.builder
        self.set_field(self.worker, Worker, "region", region)
        self.set_field(self.worker, Worker, "offsets", offsets.to(U64).value)
        below = offsets.pick([0, *range(self.lanes - 1)])
        follows = (offsets - below == opcode.access_size).mask()
        follows = builder.and_(follows, builder.shl(lanes, I64(1)))
        self.set_field(
            self.worker, Worker, "run_starts", builder.and_(lanes, builder.not_(follows))
        )
        first = self.field(self.worker, Worker, "watchers")
        with self.chain(first, lambda w: self.field(w, Watcher, "next")) as watcher:
            hook = self.field(watcher, Watcher, "on_access")
            with builder.if_then(self.is_set(hook)):
                function = self.pointer(hook, llvm.FunctionType(I64, [I64] * 4))
                builder.call(function, [watcher, self.warp, instr, lanes])

    def host_address(self, space: Space, region: Any) -> Any:
        builder, host = self.builder, self.field(region, Region, "host")
        if space not in (Space.SHARED, Space.LOCAL, Space.GENERIC):
            return host
        which = self.field(region, Region, "space") if space is Space.GENERIC else I64(space)
        bases = builder.add(self.warp, I64(vars(Warp)["bases"].offset))
        return builder.add(host, self.load(bases, I64, builder.mul(which, I64(8))))

    def count_changes(self, changes: Any) -> None:
        epoch = self.builder.add(self.field(self.worker, Worker, "epoch"), changes)
        self.set_field(self.worker, Worker, "epoch", epoch)


class Mover(MemoryEmitter):
    def __init__(self, symbol: str, opcode: Opcode, lanes: int, concurrent: bool) -> None:
        super().__init__(symbol, lanes, len(opcode.outputs))
        self.opcode, self.concurrent = opcode, concurrent
        self.region = self.extra[0]
        self.type = opcode.element
        self.element = llvm.IntType(self.type.bits)
        self.length = opcode.access.elements

    def emit(self, address_width: Width) -> None:
        builder, opcode = self.builder, self.opcode
        self.scratch = builder.alloca(llvm.ArrayType(I64, self.lanes))
        self.left, self.changes = builder.alloca(I64), builder.alloca(I64)
        builder.store(I64(int(opcode.effect is Effect.STORE)), self.changes)
        offsets, valid = self._locate(address_width)
        if opcode.space in (Space.LOCAL, Space.GENERIC):
            self._back(offsets, valid)
        has_watchers = self.is_set(self.field(self.worker, Worker, "watchers"))
        with (
            builder.if_then(builder.and_(has_watchers, self.is_set(valid)), likely=False),
            builder.if_then(self.is_watched(opcode, self.region)),
        ):
            self.tell_watchers(opcode, self.instr, self.region, offsets, valid)
        self.host = self.host_address(opcode.space, self.region)
        if opcode.space in (Space.LOCAL, Space.GENERIC):
            offsets = offsets.to(U64)
            stride = self.splat(self.field(self.region, Region, "lane_stride"), offsets)
            offsets += stride * stride.lane_ids(U64)
        self.output_rows = [self.output_row(place) for place in range(self.outputs)]
        self.input_rows = [self.input_row(place) for place in range(1, len(opcode.inputs))]

        scattered = valid
        if opcode.effect is not Effect.ATOMIC and opcode.space is not Space.LOCAL:
            scattered = self._move_chunks(offsets, valid)
        with builder.if_then(self.is_set(scattered)):
            self._move_lanes(offsets, scattered)
        if opcode.effect is not Effect.LOAD:
            self.count_changes(builder.load(self.changes))
        builder.ret(builder.xor(self.mask, valid))

    def _back(self, offsets: Lanes, lanes: Any) -> None:
        builder, back = self.builder, self.field(self.region, Region, "back")
        with builder.if_then(self.is_set(back), likely=False):
            self.set_field(self.worker, Worker, "offsets", offsets.to(U64).value)
            listed = builder.add(self.worker, I64(vars(Worker)["offsets"].offset))
            function = self.pointer(back, llvm.FunctionType(I64, [I64] * 4))
            builder.call(function, [self.warp, self.region, listed, lanes])

    def _locate(self, address_width: Width) -> tuple[Lanes, Any]:
        """Each lane's offset in the region, and the mask of lanes that may go ahead."""
        opcode = self.opcode
        addresses = self.read(self.input_row(0), integer(address_width))
        addresses += self.splat(self.operand(self.outputs + len(opcode.inputs)), addresses)
        offsets, valid = self.locate(opcode, self.region, addresses, opcode.access_size)
        return offsets, self.builder.and_(valid.mask(), self.mask)

    def _move_chunks(self, offsets: Lanes, valid: Any) -> Any:
        """Moves each full chunk that is one element or one run. Returns the lanes left."""
        builder, left = self.builder, self.left
        builder.store(valid, left)
        loading = self.opcode.effect is Effect.LOAD
        for first in range(0, self.lanes, _CHUNK):
            mine = I64(((1 << _CHUNK) - 1) << first)
            chunk = offsets.pick(range(first, first + _CHUNK))
            lowest = builder.zext(builder.extract_element(chunk.value, I32(0)), I64)
            steps = chunk - chunk.pick([0] * _CHUNK)
            done = builder.append_basic_block()
            # The highest lane's store wins, so none may overtake a lower one that is left.
            in_the_way = mine if loading else I64((1 << first + _CHUNK) - 1)
            due = builder.and_(builder.load(left), in_the_way)
            with builder.if_then(builder.icmp_unsigned("==", due, mine), likely=True):
                for stride in (
                    (self.opcode.access_size, 0) if loading else (self.opcode.access_size,)
                ):
                    differs = steps != steps.lane_ids(steps.type) * stride
                    with builder.if_then(builder.not_(self.is_set(differs.mask()))):
                        memory = builder.add(self.host, lowest)
                        self._move_chunk(Pattern(self.opcode, _CHUNK, stride), memory, first)
                        builder.store(builder.xor(builder.load(left), mine), left)
                        builder.branch(done)
            builder.branch(done)
            builder.position_at_end(done)
        return builder.load(left)

    def _move_chunk(self, pattern: Pattern, memory: Any, first: int) -> None:
        width = self.type.width
        if self.opcode.effect is Effect.LOAD:
            for row, value in zip(self.output_rows, pattern.load(self, memory)):
                self.store(value.value, row, first * width // 8)
            return
        kind = llvm.VectorType(llvm.IntType(width), _CHUNK)
        parts = [self.load(row, kind, first * width // 8) for row in self.input_rows]
        self.store(pattern.stored([Lanes(self.builder, p, integer(width)) for p in parts]), memory)

    def _move_lanes(self, offsets: Lanes, lanes: Any) -> None:
        builder = self.builder
        scratch = builder.ptrtoint(self.scratch, I64)
        self.store(offsets.value, scratch)
        with self.each_lane(lanes) as lane:
            offset = self.load(
                scratch, llvm.IntType(offsets.bits), builder.mul(lane, I64(offsets.type.size))
            )
            memory = builder.add(self.host, builder.zext(offset, I64))
            in_row = builder.mul(lane, I64(self.type.width // 8))
            operands = [self.load(row, self.element, in_row) for row in self.input_rows]
            found = self._compare_whole(memory, operands)
            for place in range(self.length):
                cell = builder.add(memory, I64(place * self.type.size))
                if self.opcode.effect is Effect.STORE:
                    self.store(operands[place], cell)
                    continue
                if self.opcode.effect is Effect.ATOMIC:
                    value = self._update(cell, operands[place :: self.length], found)
                else:
                    value = self.load(cell, self.element)
                if self.outputs:
                    extend = builder.sext if self.type.is_signed else builder.zext
                    self.store(
                        extend(value, llvm.IntType(self.type.width)),
                        self.output_rows[place],
                        in_row,
                    )

    def _compare_whole(self, memory: Any, operands: list[Any]) -> Any:
        """Whether a `cas` of several elements finds them all. It never runs on several threads."""
        builder, found = self.builder, llvm.IntType(1)(1)
        does = self.opcode.does
        if isinstance(does, Atomic) and does.update is Update.CAS and self.length > 1:
            for place in range(self.length):
                old = self.load(memory, self.element, place * self.type.size)
                found = builder.and_(found, builder.icmp_unsigned("==", old, operands[place]))
        return found

    def _update(self, cell: Any, operands: list[Any], found: Any) -> Any:
        """One lane's atomic. Returns the old value."""
        builder, bits = self.builder, integer(self.type.bits)
        pointer = self.pointer(cell, self.element)
        attempt = builder.append_basic_block()
        builder.branch(attempt)
        builder.position_at_end(attempt)
        old = builder.load(pointer, align=1)
        values = [Lanes.splat(builder, v, bits, 1).view(self.type) for v in (old, *operands)]
        in_global = builder.icmp_unsigned(
            "==", self.field(self.region, Region, "space"), I64(Space.GLOBAL)
        )
        in_global, found = (Lanes.splat(builder, truth, PRED, 1) for truth in (in_global, found))
        result = run_body(self.opcode, *values, in_global=in_global, found=found)
        new = builder.extract_element(result.view(bits).value, I32(0))
        if self.concurrent:
            swapped = builder.extract_value(builder.cmpxchg(pointer, old, new, "monotonic"), 1)
            done = builder.append_basic_block()
            builder.cbranch(swapped, done, attempt)
            builder.position_at_end(done)
        else:
            builder.store(new, pointer, align=1)
        changed = builder.zext(builder.icmp_unsigned("!=", old, new), I64)
        builder.store(builder.or_(builder.load(self.changes), changed), self.changes)
        return old
