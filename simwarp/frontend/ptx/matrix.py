"""`ldmatrix`, `stmatrix`, `movmatrix`, `mma` and `wmma`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from simwarp.frontend.ptx.lowering import Lowering, Source, expect_operands, lowers, without_hints
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Statement
from simwarp.ir import Effect, Imm, Operand, Reg, Space, Special, Width
from simwarp.ir.types import U32
from simwarp.ops import opcode
from simwarp.ops.matrix_layouts import (
    WMMA_SHAPES,
    Fragment,
    Shape,
    element_type,
    fragment,
    register_type,
    wmma_registers,
)

EVERY_LANE = Imm(0xFFFF_FFFF)
_MEET = opcode("bar.warp.sync.matrix")
_TRANSPOSE = "movmatrix.sync.aligned.m8n8.trans.b16"
_TOTAL_SHAPES = {
    "f16": WMMA_SHAPES["f16"],
    "f32": f"{WMMA_SHAPES['f16']} {WMMA_SHAPES['tf32']}",
    "s32": f"{WMMA_SHAPES['s8']} {WMMA_SHAPES['s4']} {WMMA_SHAPES['b1']}",
    "f64": WMMA_SHAPES["f64"],
}


@lowers("mma", "wmma.mma", "movmatrix")
def on_registers(lowering: Lowering, statement: Statement) -> None:
    if any(word.partition("::")[0] == "sp" for word in statement.words):
        raise Refusal(f"{statement.spelling}: sparse matrices are not supported")
    lowering.generic(statement.spelling, [*statement.operands, EVERY_LANE])


@contextmanager
def _as_one_warp(lowering: Lowering) -> Iterator[None]:
    """The lanes make the access together, so it is ordered against every access of theirs."""
    rejoin = lowering.branch_on_guard()
    earlier = (
        instruction.opcode
        for instruction in reversed(lowering.builder.block.instructions)
        if instruction.opcode.effect not in (Effect.PURE, Effect.COLLECTIVE)
        or instruction.opcode is _MEET
    )
    if next(earlier, None) is not _MEET:
        lowering.apply(_MEET, [], [EVERY_LANE])
    yield
    lowering.apply(_MEET, [], [EVERY_LANE])
    rejoin()


def _choose(words: list[str], *choices: str) -> str | None:
    """Takes the first of the words that is one of the choices."""
    word = next((word for word in words if word in choices), None)
    if word is not None:
        words.remove(word)
    return word


@lowers("ldmatrix", "stmatrix")
def by_rows(lowering: Lowering, statement: Statement) -> None:
    name, *words = without_hints(statement)[0]
    operands, loading = expect_operands(statement, 2), name == "ldmatrix"
    registers, address = operands if loading else reversed(operands)
    count, transposed = _choose(words, "x1", "x2", "x4"), _choose(words, "trans") is not None
    space = Space.SHARED if _choose(words, "shared") else Space.GENERIC
    if count is None or sorted(words) != ["aligned", "b16", "m8n8", "sync"]:
        raise lowering.unsupported()
    held = lowering.spread([registers])
    if len(held) != int(count[1:]):
        raise Refusal(f"{statement.spelling} takes {count[1:]} registers")
    with _as_one_warp(lowering):
        _move_rows(lowering, loading, held, *lowering.address(address, space), space, transposed)


def _move_rows(
    lowering: Lowering,
    loading: bool,
    registers: Sequence[Source],
    base: Operand,
    offset: int,
    space: Space,
    transposed: bool,
) -> None:
    builder, count = lowering.builder, f"x{len(registers)}"
    owners, row = None, [Reg(Width.WORD) for _ in range(4)]
    if count != "x4":  # a row that only guarded loads wrote would stay live from the kernel's start
        owners, *row = builder.emit(lowering.opcode(f"matrix.owner.{count}"))
    access = f"matrix{'.shared' * (space is Space.SHARED)}.v4.b32"
    form = f"{count}{'.trans' * transposed}"
    if loading:
        builder.emit(lowering.opcode(f"ld{access}"), base, outputs=row, guard=owners, offset=offset)
        lowering.apply(lowering.opcode(f"matrix.deal.{form}"), registers, [*row, EVERY_LANE])
    else:
        lowering.apply(lowering.opcode(f"matrix.gather.{form}"), row, [*registers, EVERY_LANE])
        builder.emit(lowering.opcode(f"st{access}"), base, *row, guard=owners, offset=offset)


@lowers("wmma.load", "wmma.store")
def by_fragments(lowering: Lowering, statement: Statement) -> None:
    _, action, *words = without_hints(statement)[0]
    first, second, *stride = expect_operands(statement, 2, 3)
    loading = action == "load"
    registers, address = (first, second) if loading else (second, first)
    role, layout = _choose(words, *("abc" if loading else "d")), _choose(words, "row", "col")
    space = Space[(_choose(words, "global", "shared") or "generic").upper()]
    shapes = WMMA_SHAPES if role in ("a", "b") else _TOTAL_SHAPES
    element = _choose(words, *shapes)
    extents = _choose(words, *shapes.get(element or "", "").split())
    if not (role and layout and element and extents) or sorted(words) != ["aligned", "sync"]:
        raise lowering.unsupported()
    type, shape = element_type(element), Shape.parse(extents)
    tiles = fragment(shape, role, type.bits)
    along_lines = (layout == "col") == tiles.lines_are_columns
    if type.bits < 8 and not along_lines:
        raise lowering.unsupported()
    held = lowering.spread([registers])
    if len(held) != (count := wmma_registers(shape, role, type)):
        raise Refusal(f"{statement.spelling} takes {count} registers")
    rows, columns = shape.extents(role)
    pitch = lowering.read(stride[0] if stride else columns if layout == "row" else rows, U32)

    with _as_one_warp(lowering):
        # The results may include the address or the stride, so they are written last.
        kind = register_type(type)
        if loading:
            values = [Reg(kind.width) for _ in range(tiles.registers)]
        else:
            values = [lowering.value(f"mov.b{kind.bits}", lowering.read(r, kind)) for r in held]
        memory = _Matrix(lowering, address, space, pitch, tiles, loading)
        if type.bits == 16 and role in "ab" and space is Space.SHARED:
            memory.load_by_rows(values, along_lines)
        else:
            memory.move(values, along_lines)
        for place, register in enumerate(held if loading else ()):
            lowering.assign(register, kind, values[place % len(values)])


class _Matrix:
    """A matrix in memory, moved by the accesses that ptxas would make.

    Rows here are those of memory: the columns of a `col` matrix. `along_lines` says whether they
    run the way that the fragment's lines do.
    """

    def __init__(
        self,
        lowering: Lowering,
        address: Source,
        space: Space,
        stride: Operand,
        tiles: Fragment,
        loading: bool,
    ) -> None:
        self.lowering, self.space, self.fragment, self.loading = lowering, space, tiles, loading
        self.base, self.offset = lowering.address(address, space)
        self.pitch = self._in_bytes(stride)
        short = isinstance(self.base, Reg) and self.base.width is Width.WORD
        self._advance = "mad.lo.u32" if short else "mad.wide.u32"
        self._rows: dict[int, Operand] = {}

    def move(self, registers: list[Reg], along_lines: bool) -> None:
        lowering, (tiles, run, bits, _) = self.lowering, self.fragment
        my_line = lowering.value("shr.u32", Special.LANEID, 2)
        my_run = lowering.value("mul.lo.u32", lowering.value("and.b32", Special.LANEID, 3), run)
        self._start(*((my_line, my_run) if along_lines or bits == 16 else (my_run, my_line)))
        each = len(registers) // len(tiles)
        for number, (line, start) in enumerate(tiles):
            mine = registers[number * each : (number + 1) * each]
            if along_lines:
                self._access(mine, line, start, max(bits, 32))
            elif bits == 16:
                self._access_transposed(mine, start, line)
            else:
                parts = [Reg(Width.WORD) for _ in range(run)] if bits == 8 else mine
                for step, part in enumerate(parts):
                    self._access([part], start + step, line, bits)
                if bits == 8:
                    lowering.apply(lowering.opcode("pack.b32.b8"), mine, parts)

    def load_by_rows(self, registers: list[Reg], along_lines: bool) -> None:
        """By `ldmatrix`. Each four tiles lie as the first four do."""
        value = self.lowering.value
        corners = [(a, b) if along_lines else (b, a) for a, b in self.fragment.tiles]
        # Lane n addresses tile n // 8, so byte n // 8 of a constant can hold that tile's corner.
        byte = value("and.b32", Special.LANEID, 24)
        row, column = (
            value("bfe.u32", int.from_bytes(bytes(places), "little"), byte, 8)
            for places in zip(*corners[:4])
        )
        self._start(value("add.u32", row, value("and.b32", Special.LANEID, 7)), column)
        for first in range(0, len(registers), 4):
            place, some = self._address(*corners[first]), registers[first : first + 4]
            _move_rows(self.lowering, True, some, *place, self.space, not along_lines)

    def _in_bytes(self, elements: Operand) -> Reg:
        shift = self.fragment.bits.bit_length() - 4
        return self.lowering.value("shl.b32" if shift > 0 else "shr.u32", elements, abs(shift))

    def _start(self, row: Operand, column: Operand) -> None:
        """Sets each lane's place, from which `_address` counts."""
        value = self.lowering.value
        within = value("mad.lo.u32", row, self.pitch, self._in_bytes(column))
        self._rows = {0: value(self._advance, within, 1, self.base)}

    def _address(self, row: int, column: int) -> tuple[Operand, int]:
        if row not in self._rows:
            self._rows[row] = self.lowering.value(self._advance, self.pitch, row, self._rows[0])
        return self._rows[row], self.offset + column * self.fragment.bits // 8

    def _access(self, registers: Sequence[Reg], row: int, column: int, bits: int) -> None:
        space = "" if self.space is Space.GENERIC else f".{self.space.name.lower()}"
        form = f"{space}{'.v2' * (len(registers) == 2)}.b{bits}"
        (base, offset), lowering = self._address(row, column), self.lowering
        if self.loading:
            lowering.emit(lowering.opcode(f"ld{form}"), registers, [base], offset=offset)
        else:
            lowering.emit(lowering.opcode(f"st{form}"), [], [base, *registers], offset=offset)

    def _access_transposed(self, registers: Sequence[Reg], row: int, column: int) -> None:
        if self.loading:
            self._access(registers, row, column, 32)
        self.lowering.generic(_TRANSPOSE, [*registers, *registers, EVERY_LANE])
        if not self.loading:
            self._access(registers, row, column, 32)
