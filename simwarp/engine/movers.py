"""Generates the handlers of loads, stores and atomics.

`handler(instr, registers, constants, mask, region, warp)` serves the lanes whose access is aligned
and lies wholly inside the region, and returns the rest. So no address goes untested.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir as llvm

from simwarp.engine.state import Region, Warp, Watcher, Worker
from simwarp.ir import Effect, Opcode, Space, Width
from simwarp.ir.addresses import WINDOWS
from simwarp.ir.effects import Atomic, Update
from simwarp.ir.types import PRED, U32, U64, integer
from simwarp.ops.emitter import Emitter, extended
from simwarp.ops.lanes import I32, I64, Lanes, concatenate
from simwarp.ops.table import run_body

_CHUNK = 16
"""Half a warp: in a 16-wide block it often reads one element or one run, unlike the warp."""


class Mover(Emitter):
    def __init__(self, symbol: str, opcode: Opcode, lanes: int, concurrent: bool) -> None:
        super().__init__(symbol, lanes, len(opcode.outputs), extra_arguments=2)
        self.opcode, self.concurrent = opcode, concurrent
        self.region, self.warp = self.extra
        self.type = opcode.element
        self.element = llvm.IntType(self.type.bits)
        self.length = opcode.access.elements

    def emit(self, address_width: Width) -> None:
        builder, opcode = self.builder, self.opcode
        self.worker = self.field(self.warp, Warp, "worker")
        self.scratch = builder.alloca(llvm.ArrayType(I64, self.lanes))
        self.left, self.changes = builder.alloca(I64), builder.alloca(I64)
        builder.store(I64(int(opcode.effect is Effect.STORE)), self.changes)
        offsets, valid = self._locate(address_width)
        self._tell_watchers(offsets, valid)
        self.host = self._host_address()
        if opcode.space in (Space.LOCAL, Space.GENERIC):
            stride = self._splat(self.field(self.region, Region, "lane_stride"), U64)
            offsets = offsets.to(U64) + stride * stride.lane_ids(U64)
        self.output_rows = [self.output_row(place) for place in range(self.outputs)]
        self.input_rows = [self.input_row(place) for place in range(1, len(opcode.inputs))]

        scattered = valid
        if opcode.effect is not Effect.ATOMIC and opcode.space is not Space.LOCAL:
            scattered = self._move_chunks(offsets, valid)
        with builder.if_then(self.is_set(scattered)):
            self._move_lanes(offsets, scattered)
        if opcode.effect is not Effect.LOAD:
            epoch = builder.add(
                self.field(self.worker, Worker, "epoch"), builder.load(self.changes)
            )
            self.set_field(self.worker, Worker, "epoch", epoch)
        builder.ret(builder.xor(self.mask, valid))

    def _splat(self, scalar: Any, type: Any) -> Lanes:
        narrow = self.builder.trunc(scalar, llvm.IntType(type.bits))
        return Lanes.splat(self.builder, narrow, type, self.lanes)

    def _locate(self, address_width: Width) -> tuple[Lanes, Any]:
        """Each lane's offset in the region, and the mask of lanes that may go ahead."""
        builder, size = self.builder, self.opcode.access_size
        type = U32 if address_width is Width.WORD else U64
        displacement = self.operand(self.outputs + len(self.opcode.inputs))
        addresses = self.read(self.input_row(0), type) + self._splat(displacement, type)
        start = builder.sub(
            self.field(self.region, Region, "start"), I64(WINDOWS.get(self.opcode.space, 0))
        )
        offsets = addresses - self._splat(start, type)
        limit = builder.sub(self.field(self.region, Region, "size"), I64(size - 1))
        limit = builder.select(builder.icmp_signed("<", limit, I64(0)), I64(0), limit)
        valid = (offsets < self._splat(limit, type)) & ((addresses & (size - 1)) == 0)
        return offsets, builder.and_(valid.mask(), self.mask)

    def _tell_watchers(self, offsets: Lanes, valid: Any) -> None:
        builder = self.builder
        first = self.field(self.worker, Worker, "watchers")
        with builder.if_then(builder.and_(self.is_set(first), self.is_set(valid)), likely=False):
            self.set_field(self.worker, Worker, "region", self.region)
            self.set_field(self.worker, Worker, "offsets", offsets.to(U64).value)
            below = offsets.pick([0, *range(self.lanes - 1)])
            follows = (offsets - below == self.opcode.access_size).mask()
            follows = builder.and_(follows, builder.shl(valid, I64(1)))
            starts = builder.and_(valid, builder.not_(follows))
            self.set_field(self.worker, Worker, "run_starts", starts)
            with self.chain(first, lambda w: self.field(w, Watcher, "next")) as watcher:
                hook = self.field(watcher, Watcher, "on_access")
                with builder.if_then(self.is_set(hook)):
                    function = self.pointer(hook, llvm.FunctionType(I64, [I64] * 4))
                    builder.call(function, [watcher, self.warp, self.instr, valid])

    def _host_address(self) -> Any:
        builder, space = self.builder, self.opcode.space
        host = self.field(self.region, Region, "host")
        if space not in (Space.SHARED, Space.LOCAL, Space.GENERIC):
            return host
        which = self.field(self.region, Region, "space") if space is Space.GENERIC else I64(space)
        bases = builder.add(self.warp, I64(vars(Warp)["bases"].offset))
        return builder.add(host, self.load(bases, I64, builder.mul(which, I64(8))))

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
            with builder.if_then(
                builder.icmp_unsigned("==", builder.and_(valid, mine), mine), likely=True
            ):
                for stride in (
                    (self.opcode.access_size, 0) if loading else (self.opcode.access_size,)
                ):
                    differs = steps != steps.lane_ids(steps.type) * stride
                    with builder.if_then(builder.not_(self.is_set(differs.mask()))):
                        memory = builder.add(self.host, lowest)
                        if loading:
                            self._load_chunk(memory, first, broadcast=stride == 0)
                        else:
                            self._store_chunk(memory, first)
                        builder.store(builder.xor(builder.load(left), mine), left)
                        builder.branch(done)
            builder.branch(done)
            builder.position_at_end(done)
        return builder.load(left)

    def _load_chunk(self, memory: Any, first: int, broadcast: bool) -> None:
        count = self.length * (1 if broadcast else _CHUNK)
        loaded = self.load(memory, llvm.VectorType(self.element, count))
        elements = Lanes(self.builder, loaded, integer(self.type.bits))
        for place, row in enumerate(self.output_rows):
            sources = [place] * _CHUNK if broadcast else range(place, count, self.length)
            self.store(
                extended(elements.pick(sources), self.type).value, row, first * self.type.width // 8
            )

    def _store_chunk(self, memory: Any, first: int) -> None:
        builder = self.builder
        kind = llvm.VectorType(llvm.IntType(self.type.width), _CHUNK)
        parts = [self.load(row, kind, first * self.type.width // 8) for row in self.input_rows]
        order = [place * _CHUNK + lane for lane in range(_CHUNK) for place in range(self.length)]
        elements = Lanes(builder, concatenate(builder, parts), integer(self.type.width)).pick(order)
        self.store(elements.to(integer(self.type.bits)).value, memory)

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
