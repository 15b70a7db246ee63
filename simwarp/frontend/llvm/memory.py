"""Addresses, loads, stores and copies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from simwarp.frontend.llvm.casts import generic, space_of
from simwarp.frontend.llvm.lowering import (
    Call,
    Cells,
    Lowering,
    Value,
    intrinsic,
    lowers,
    malformed,
)
from simwarp.frontend.llvm.orders import Ordering
from simwarp.frontend.llvm.syntax import Local, Statement, Typed
from simwarp.frontend.llvm.types import (
    GLOBAL,
    LDS,
    PRIVATE,
    Array,
    Float,
    Int,
    Pointer,
    Struct,
    Type,
    Vector,
)
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import AddressOf, Arg, Imm, Operand, Reg, Space, Width
from simwarp.ir.addresses import PARAM_ADDRESS

WIDEST_ACCESS = 16
_UNROLLED_BYTES = 256
"""A longer copy is a loop."""
_SPACES = {GLOBAL: ".global", LDS: ".shared", PRIVATE: ".local"}


@attrs.frozen
class Address:
    base: Operand
    space: str
    """As the op table spells it, with its dot."""


def address_of(lowering: Lowering, pointer: Value) -> Address:
    space, base = space_of(pointer), lowering.packed.get(pointer.one, pointer.one)
    if isinstance(base, AddressOf) and base.variable.space is not Space.CONST:
        return Address(base, f".{base.variable.space.name.lower()}")
    return Address(base, _SPACES.get(space, ""))


def steps(type: Type, indices: Sequence[Value]) -> Iterator[tuple[Value | None, int]]:
    """Each index of a `getelementptr` with its stride, or else None with an offset."""
    type = Array(type, 0)
    for index in indices:
        if not isinstance(index.type, Int):
            raise Refusal("vectors of addresses are not supported")
        if isinstance(type, Struct) and index.constant < len(type.members):
            yield None, type.offsets[index.constant]
            type = type.members[index.constant]
        elif isinstance(type, Array):
            type, bits = type.element, index.type.bits
            if isinstance(index.one, Imm):
                yield None, (index.one.bits - (index.one.bits >> bits - 1 << bits)) * type.size
            else:
                yield index, type.size
        else:
            raise malformed("getelementptr has an index that selects nothing")


def displaced(base: AddressOf | Imm, offset: int, bits: int = 64) -> AddressOf | Imm:
    if isinstance(base, Imm):
        return Imm((base.bits + offset) % (1 << bits))
    return AddressOf(base.variable, base.offset + offset)


@lowers("getelementptr")
def element_address(lowering: Lowering, statement: Statement) -> Value:
    pointer, *indices = lowering.operands(statement, len(statement.operands) or 1)
    space_of(pointer)
    lowering.linker.test_as_written(lowering, statement, [pointer, *indices])
    address, bits, offset = pointer.one, pointer.type.bits, 0
    for index, stride in steps(statement.type, indices):
        if index is None:
            offset += stride
            continue
        term = lowering.resize(index.one, index.type.bits, bits, signed=True)
        term = term if stride == 1 else lowering.value(f"mul.lo.s{bits}", term, stride)
        address = lowering.value(f"add.s{bits}", address, term)
    if isinstance(address, AddressOf | Imm) and abs(offset) < 1 << 31:
        address = displaced(address, offset, bits)
    elif offset:
        base, address = address, lowering.value(f"add.s{bits}", address, offset)
        if base in lowering.packed and 0 <= offset < lowering.packed[base].variable.size:
            known = lowering.packed[base]
            lowering.packed[address] = AddressOf(known.variable, known.offset + offset)
    return Value(pointer.type, (address,))


@lowers("alloca")
def allocate(lowering: Lowering, statement: Statement) -> Value:
    if statement.result not in lowering.variables:
        raise Refusal("alloca and arrays of variable length are not supported")
    return Value(Pointer(PRIVATE), (lowering.variables[statement.result],))


@attrs.frozen
class _Piece:
    """What one element of an access moves."""

    offset: int
    size: int
    type: str


def _aligned(offset: int, align: int) -> int:
    return min(align, offset & -offset or align)


def _pieces(cell: Type, offset: int, align: int) -> Iterator[_Piece]:
    """No access is wider than the alignment that the program promises."""
    end = offset + -(-cell.bits // 8)
    while offset < end:
        size = min(_aligned(offset, align), 1 << (end - offset).bit_length() - 1)
        is_native = isinstance(cell, Float) and cell.bits == 8 * size > 16
        yield _Piece(offset, size, f"{'f' if is_native else 'u'}{8 * size}")
        offset += size


def _accesses(pieces: list[_Piece], align: int) -> Iterator[tuple[str, slice]]:
    """Neighbours of one type go together, as far as they are aligned."""
    start = 0
    while start < len(pieces):
        first = pieces[start]
        count = min(_aligned(first.offset, align), WIDEST_ACCESS, 8 * first.size) // first.size
        while pieces[start : start + count] != [
            attrs.evolve(first, offset=first.offset + n * first.size) for n in range(count)
        ]:
            count //= 2
        yield f"{f'.v{count}' * (count > 1)}.{first.type}", slice(start, start + count)
        start += count


def _layout(type: Type, align: int) -> list[list[_Piece]]:
    if isinstance(type, Vector) and type.element.bits != 8 * type.element.size:
        raise Refusal(f"vectors of {type.element.bits}-bit elements in memory are not supported")
    return [list(_pieces(cell, offset, align)) for offset, cell in type.cells]


def load(lowering: Lowering, address: Address, type: Type, align: int, words: str = "") -> Cells:
    layout, base = _layout(type, align), address.base
    pieces, loaded = [piece for each in layout for piece in each], list[Operand]()
    start = base.bits - PARAM_ADDRESS if isinstance(base, Imm) else -1
    if 0 <= start <= lowering.unit.parameter_bytes - type.size:
        loaded += [Arg(start + piece.offset, piece.size) for piece in pieces]
    else:
        for form, part in _accesses(pieces, align):
            offset = pieces[part.start].offset
            loaded += lowering.emit(f"ld{words}{address.space}{form}", base, offset=offset)
    rest = iter(loaded)
    return tuple(
        lowering.regroup([(next(rest), 8 * piece.size) for piece in own], [cell.bits])[0]
        for own, (_, cell) in zip(layout, type.cells)
    )


def store(lowering: Lowering, address: Address, value: Value, align: int, words: str = "") -> None:
    layout, parts = _layout(value.type, align), list[Operand]()
    for own, cell, (_, type) in zip(layout, value.cells, value.type.cells):
        parts += lowering.regroup([(cell, type.bits)], [8 * piece.size for piece in own])
    pieces = [piece for each in layout for piece in each]
    for form, part in _accesses(pieces, align):
        spelling, offset = f"st{words}{address.space}{form}", pieces[part.start].offset
        lowering.emit(spelling, address.base, *parts[part], offset=offset)


def _held(lowering: Lowering, pointer: Typed) -> Value | None:
    return lowering.in_registers.get(pointer.value.name) if type(pointer.value) is Local else None


def _words(lowering: Lowering, statement: Statement) -> str:
    if "atomic" in statement.words:
        return Ordering.of(statement).begin(lowering, statement.opcode)
    return ".volatile" * ("volatile" in statement.words)


@lowers("load")
def read(lowering: Lowering, statement: Statement) -> Value:
    if statement.operands and (held := _held(lowering, statement.operands[0])):
        return Value(held.type, lowering.copied(held))
    address, type = address_of(lowering, *lowering.operands(statement, 1)), statement.type
    align, words = statement.align or type.align, _words(lowering, statement)
    return Value(type, load(lowering, address, type, align, words))


@lowers("store")
def write(lowering: Lowering, statement: Statement) -> None:
    if len(statement.operands) == 2 and (held := _held(lowering, statement.operands[1])):
        lowering.copy(held.cells, lowering.read(statement.operands[0]).cells)
        return
    value, pointer = lowering.operands(statement, 2)
    align, words = statement.align or value.type.align, _words(lowering, statement)
    store(lowering, address_of(lowering, pointer), value, align, words)


def _run_of(size: int, align: int) -> Type:
    """A type for so many bytes. Wide accesses move words, as most such structures are made of."""
    unit = 4 if align >= WIDEST_ACCESS else align
    tail = [Int(8 << n) for n in (2, 1, 0) if size % unit >> n & 1]
    return Struct((Array(Int(8 * unit), size // unit), *tail), is_packed=True)


def _filled(lowering: Lowering, type: Type, byte: Value) -> Value:
    sizes = {cell.bits for _, cell in type.cells}
    cells = {n: lowering.regroup([(byte.one, 8)] * (n // 8), [n])[0] for n in sorted(sizes)}
    return Value(type, tuple(cells[cell.bits] for _, cell in type.cells))


@intrinsic("llvm.", "memcpy memmove memset")
def move_bytes(
    lowering: Lowering, call: Call, to: Value, source: Value, length: Value, volatile: Value
) -> None:
    fills, words = call.name.endswith("set"), ".volatile" * bool(volatile.constant)
    aligns = to.align or 1, (to if fills else source).align or 1

    def move(to: Value, source: Value, size: int) -> None:
        type = _run_of(size, min(aligns))
        if fills:
            value = _filled(lowering, type, source)
        else:
            value = Value(
                type, load(lowering, address_of(lowering, source), type, aligns[1], words)
            )
        store(lowering, address_of(lowering, to), value, aligns[0], words)

    size = lowering.resize(length.one, length.type.bits, 64)
    if isinstance(size, Imm) and size.bits <= _UNROLLED_BYTES:
        move(to, source, size.bits)
        return
    step = min(*aligns, WIDEST_ACCESS, size.bits & -size.bits if isinstance(size, Imm) else 1)
    aligns, builder = (step, step), lowering.builder
    done = Reg(Width.DOUBLE)
    lowering.copy([done], [Imm(0)])
    test, body, after = (builder.new_block() for _ in range(3))
    builder.end_block(test)
    builder.block = test
    builder.end_block(body, after, selector=lowering.value("setp.lt.u64", done, size))
    builder.block = body
    offset: Operand = done
    if call.name.endswith("move"):
        upward = lowering.value("setp.gt.u64", generic(lowering, to), generic(lowering, source))
        from_end = lowering.value("sub.u64", lowering.value("sub.u64", size, step), done)
        offset = lowering.choose(upward, from_end, done, 64)

    def advanced(pointer: Value) -> Value:
        bits = pointer.type.bits
        moved = lowering.value(f"add.s{bits}", pointer.one, lowering.resize(offset, 64, bits))
        return Value(pointer.type, (moved,))

    move(advanced(to), source if fills else advanced(source), step)
    lowering.emit("add.u64", done, step, outputs=[done])
    builder.end_block(test)
    builder.block = after
