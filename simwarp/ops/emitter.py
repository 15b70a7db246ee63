"""What every generated handler shares: its arguments, and reading and writing rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir as llvm

from simwarp.ir import Type, Width
from simwarp.ir.types import integer
from simwarp.ops.lanes import I32, I64, Lanes

OPERANDS_AT = 16
"""Where a handler's first argument holds the address of its operands' offsets."""


class Emitter:
    """Writes `handler(instr, registers, constants, mask, ...)`."""

    def __init__(self, symbol: str, lanes: int, outputs: int, extra_arguments: int = 0) -> None:
        self.module = llvm.Module()
        kind = llvm.FunctionType(I64, [I64] * (4 + extra_arguments))
        function = llvm.Function(self.module, kind, symbol)
        function.attributes.add("nounwind")
        self.builder = llvm.IRBuilder(function.append_basic_block())
        self.instr, self.registers, self.constants, self.mask, *self.extra = function.args
        self.lanes = lanes
        self.outputs = outputs
        self.all_lanes = I64((1 << lanes) - 1)
        self.operands = self.load(self.instr, I64, OPERANDS_AT)

    def pointer(self, address: Any, kind: Any, offset: Any = 0) -> Any:
        offset = I64(offset) if isinstance(offset, int) else offset
        return self.builder.inttoptr(self.builder.add(address, offset), kind.as_pointer())

    def load(self, address: Any, kind: Any, offset: Any = 0) -> Any:
        return self.builder.load(self.pointer(address, kind, offset), align=1)

    def store(self, value: Any, address: Any, offset: Any = 0) -> None:
        self.builder.store(value, self.pointer(address, value.type, offset), align=1)

    def field(self, address: Any, struct: type, name: str) -> Any:
        """A 64-bit field."""
        return self.load(address, I64, getattr(struct, name).offset)

    def set_field(self, address: Any, struct: type, name: str, value: Any) -> None:
        self.store(value, address, getattr(struct, name).offset)

    def operand(self, place: int) -> Any:
        return self.builder.sext(self.load(self.operands, I32, 4 * place), I64)

    def output_row(self, place: int) -> Any:
        return self.builder.add(self.registers, self.operand(place))

    def input_row(self, place: int) -> Any:
        builder, offset = self.builder, self.operand(self.outputs + place)
        is_constant = builder.icmp_signed("<", offset, I64(0))
        return builder.add(builder.select(is_constant, self.constants, self.registers), offset)

    def row_type(self, type: Type) -> Any:
        return llvm.VectorType(llvm.IntType(type.width), self.lanes)

    def read(self, row: Any, type: Type) -> Lanes:
        if type.width is Width.PRED:
            return Lanes.from_mask(self.builder, self.load(row, I64), self.lanes)
        whole = Lanes(self.builder, self.load(row, self.row_type(type)), integer(type.width))
        return narrowed(whole, type)

    def write(self, rows: list[Any], values: list[Lanes], types: tuple[Type, ...]) -> None:
        """Stores results in the active lanes."""
        builder, mask = self.builder, self.mask
        wide = []
        for row, value, type in zip(rows, values, types, strict=True):
            if type.width is Width.PRED:
                kept = builder.and_(self.load(row, I64), builder.not_(mask))
                self.store(builder.or_(kept, builder.and_(value.mask(), mask)), row)
            else:
                wide.append((row, extended(value, type).value))
        if not wide:
            return
        with builder.if_else(self.is_everyone(mask), likely=True) as (everyone, some):
            with everyone:
                for row, vector in wide:
                    self.store(vector, row)
            with some:
                active = Lanes.from_mask(builder, mask, self.lanes).value
                for row, vector in wide:
                    self.store(builder.select(active, vector, self.load(row, vector.type)), row)

    def is_everyone(self, mask: Any) -> Any:
        return self.builder.icmp_unsigned("==", mask, self.all_lanes)

    def is_set(self, value: Any) -> Any:
        return self.builder.icmp_unsigned("!=", value, I64(0))

    @contextmanager
    def chain(self, first: Any, following: Any) -> Iterator[Any]:
        """Loops over `first`, `following(first)` and so on, until that is 0."""
        builder = self.builder
        before, body, after = (
            builder.block,
            builder.append_basic_block(),
            builder.append_basic_block(),
        )
        builder.cbranch(self.is_set(first), body, after)
        builder.position_at_end(body)
        current = builder.phi(I64)
        current.add_incoming(first, before)
        yield current
        rest = following(current)
        current.add_incoming(rest, builder.block)
        builder.cbranch(self.is_set(rest), body, after)
        builder.position_at_end(after)

    @contextmanager
    def each_lane(self, mask: Any) -> Iterator[Any]:
        builder = self.builder
        with self.chain(mask, lambda left: builder.and_(left, builder.sub(left, I64(1)))) as left:
            yield builder.cttz(left, llvm.IntType(1)(1))


def narrowed(register: Lanes, type: Type) -> Lanes:
    """What an instruction reads as this type in the integer that fills a register."""
    return register.to(integer(type.bits)).view(type)


def extended(value: Lanes, type: Type) -> Lanes:
    """A value of this type as the integer that fills its register."""
    return value.view(integer(type.bits, type.is_signed)).to(integer(type.width))
