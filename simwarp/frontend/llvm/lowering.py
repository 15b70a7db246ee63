"""The state of a function that is being lowered, and the table of what lowers each instruction.

A value is a tuple of cells, one for each scalar in it. An integer is kept extended by zeros.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from simwarp.frontend.llvm.syntax import Global, Local, Statement, Typed
from simwarp.frontend.llvm.types import Int, Type
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import AddressOf, Imm, Opcode, Operand, Reg, Width
from simwarp.ir.builder import Builder
from simwarp.ops import UnknownOpcode, opcode

if TYPE_CHECKING:
    from simwarp.frontend.llvm.linker import Linker, Unit

Cells = tuple[Operand, ...]
F = TypeVar("F", bound=Callable[..., Any])


@attrs.frozen
class Value:
    type: Type
    cells: Cells
    align: int = 0
    """Of what an argument of a call points to, if the call says."""

    @property
    def one(self) -> Operand:
        if len(self.cells) != 1:
            raise Refusal("this is supported only for a single value of up to 64 bits")
        return self.cells[0]

    @property
    def constant(self) -> int:
        if not isinstance(one := self.one, Imm):
            raise Refusal("an operand must be a constant")
        return one.bits


INSTRUCTIONS: dict[str, Callable[[Lowering, Statement], Value | None]] = {}
INTRINSICS: dict[str, Callable[..., Sequence[Operand] | None]] = {}
"""By name, without the types at its end. Each takes a `Lowering`, a `Call` and the arguments."""


@attrs.frozen
class Call:
    name: str
    """As it is registered."""
    type: Type
    """Of the result."""


def _registering(table: dict[str, Any], names: Sequence[str]) -> Callable[[F], F]:
    def register(function: F) -> F:
        table.update(dict.fromkeys(names, function))
        return function

    return register


def lowers(*names: str) -> Callable[[F], F]:
    return _registering(INSTRUCTIONS, names)


def intrinsic(prefix: str, names: str) -> Callable[[F], F]:
    return _registering(INTRINSICS, [prefix + name for name in names.split()])


def malformed(what: str) -> Refusal:
    return Refusal(f"malformed LLVM IR: {what}")


def word(bits: int) -> int:
    """The size of the arithmetic that serves an integer."""
    return 32 if bits <= 32 else 64


class Lowering:
    def __init__(self, linker: Linker, unit: Unit) -> None:
        self.linker, self.unit = linker, unit
        self.builder = Builder(unit.function)
        self.values: dict[str, Value] = {}
        self.in_registers: dict[str, Value] = {}
        """The variables that need no memory, by each name of their address."""
        self.variables: dict[str, AddressOf] = {}
        """The others."""
        self.packed: dict[Operand, AddressOf] = {}
        """For a generic address that is known, the shared or local one."""
        self.choices: dict[Operand, Cells] = {}
        """For the result of a `select`, its condition and its two values."""
        self.messages: dict[Operand, tuple[bool, Cells]] = {}
        """By its handle, whether a message is an error, and its words so far."""
        self.saturates = False
        """Whether the mode register has `FP16_OVFL`."""
        self.in_users_line = False

    def lower(self, statement: Statement) -> Value | None:
        if statement.opcode not in INSTRUCTIONS:
            raise Refusal(f"the instruction {statement.opcode} is not supported")
        return INSTRUCTIONS[statement.opcode](self, statement)

    def read(self, operand: Typed) -> Value:
        type, given = operand.type, operand.value
        found: Value | None = None
        if isinstance(given, Local):
            found = self.values.get(given.name)
        elif isinstance(given, Statement):
            found = self.lower(given)
        elif isinstance(given, Global):
            found = Value(type, (self.linker.address(given.name),))
        elif isinstance(given, tuple):
            found = Value(type, tuple(cell for item in given for cell in self.read(item).cells))
        elif isinstance(given, bytes):
            found = Value(type, tuple(map(Imm, given)))
        elif given is None or isinstance(given, int):
            found = Value(type, tuple(Imm((given or 0) >> 8 * at) for at, _ in type.cells))
        if found is None or found.type != type or len(found.cells) != len(type.cells):
            raise malformed("an operand is not defined, or has another type")
        return attrs.evolve(found, align=operand.align) if operand.align else found

    def operands(self, statement: Statement, count: int) -> list[Value]:
        if len(statement.operands) != count:
            raise malformed(f"{statement.opcode} takes {count} operands")
        return [self.read(operand) for operand in statement.operands]

    def opcode(self, spelling: str) -> Opcode:
        try:
            return opcode(spelling)
        except UnknownOpcode:
            raise Refusal(f"{spelling} is not supported") from None

    def emit(self, spelling: str, *inputs: Operand | float, **fields: Any) -> tuple[Reg, ...]:
        form = self.opcode(spelling)
        if not form.variadic:
            wanted = [type.width for type in form.inputs]
            widths = [each.width if type(each) is Reg else None for each in inputs]
            if form.does.addresses and widths[:1] == [Width.WORD]:
                widths[0] = None
            if len(wanted) != len(widths) or any(
                b not in (a, None) for a, b in zip(wanted, widths)
            ):
                raise malformed(f"the operands do not fit {spelling}")
        return self.builder.emit(form, *inputs, **fields)

    def value(self, spelling: str, *inputs: Operand | float) -> Reg:
        return self.emit(spelling, *inputs)[0]

    def copy(self, targets: Sequence[Operand], sources: Sequence[Operand]) -> None:
        for target, source in zip(targets, sources):
            assert isinstance(target, Reg)
            move = "mov.pred" if target.width is Width.PRED else f"mov.b{target.width}"
            self.emit(move, source, outputs=[target])

    def copied(self, value: Value) -> tuple[Reg, ...]:
        cells = registers_for(value.type)
        self.copy(cells, value.cells)
        return cells

    def choose(self, condition: Operand, yes: Operand, no: Operand, bits: int) -> Operand:
        if bits > 1:
            chosen = self.value(f"selp.b{word(bits)}", yes, no, condition)
            self.choices[chosen] = condition, yes, no
            return chosen
        otherwise = self.value("and.pred", self.value("not.pred", condition), no)
        return self.value("or.pred", self.value("and.pred", condition, yes), otherwise)

    def cut(self, cell: Operand, bits: int) -> Operand:
        """Clears what lies above so many bits, in a register of their `word`."""
        if bits == 1:
            return self.value("setp.ne.b32", self.value("and.b32", cell, 1), 0)
        if bits == word(bits):
            return cell
        return self.value(f"and.b{word(bits)}", cell, (1 << bits) - 1)

    def resize(self, cell: Operand, old: int, new: int, signed: bool = False) -> Operand:
        """An integer of up to 64 bits, cut or extended."""
        if old == new:
            return cell
        if isinstance(cell, Imm):
            return Imm((cell.bits - (signed * cell.bits >> old - 1 << old)) % (1 << new))
        if old == 1:
            return self.choose(cell, Imm((1 << new) - 1 if signed else 1), Imm(0), new)
        signed, size = signed and new > old, word(old)
        if signed and old != size:
            cell = self.value(
                f"shr.s{size}", self.value(f"shl.b{size}", cell, size - old), size - old
            )
        if size != word(new):
            kind = "s" if signed else "u"
            cell = self.value(f"cvt.{kind}{word(new)}.{kind}{size}", cell)
        return self.cut(cell, new) if signed or new < old else cell

    def regroup(self, pieces: Sequence[tuple[Operand, int]], sizes: Sequence[int]) -> Cells:
        """The bits of the pieces, lowest first, in cells of other sizes. Zeros follow them."""
        cells, rest = [], [(cell, bits, 0) for cell, bits in reversed(pieces)]
        for size in sizes:
            total: Operand = Imm(0)
            filled = 0
            while rest and filled < size:
                cell, bits, used = rest.pop()
                taken = min(bits - used, size - filled)
                if used + taken < bits:
                    rest.append((cell, bits, used + taken))
                if cell != Imm(0):
                    part = self.value(f"shr.u{word(bits)}", cell, used) if used else cell
                    part = self.resize(self.resize(part, bits, taken), taken, size)
                    part = self.value(f"shl.b{word(size)}", part, filled) if filled else part
                    is_first = total == Imm(0)
                    total = part if is_first else self.value(f"or.b{word(size)}", total, part)
                filled += taken
            cells.append(total)
        return tuple(cells)

    def recast(self, value: Value, type: Type) -> Value:
        """The same bits as another type, cut or with zeros above them."""
        return Value(type, self.regroup(pieces_of(value), [cell.bits for _, cell in type.cells]))

    def words(self, value: Value) -> Cells:
        """Its bits, 32 at a time."""
        return self.regroup(pieces_of(value), [32] * -(-value.type.bits // 32))

    def from_words(self, words: Sequence[Operand], type: Type) -> Cells:
        return self.regroup([(each, 32) for each in words], [cell.bits for _, cell in type.cells])


def pieces_of(value: Value) -> list[tuple[Operand, int]]:
    return [(cell, type.bits) for cell, (_, type) in zip(value.cells, value.type.cells)]


def registers_for(type: Type, name: str = "") -> tuple[Reg, ...]:
    return tuple(Reg(cell.width, name) for _, cell in type.cells)


def elements(value: Value) -> list[Value]:
    """Of a vector. Any other value is its own one element."""
    type = value.type.scalar
    if not type.count:
        raise malformed("an operand has no value")
    starts = range(0, len(value.cells), type.count)
    return [Value(type, value.cells[start : start + type.count]) for start in starts]


def each_element(compute: Callable[..., Sequence[Operand] | Operand], *values: Value) -> Cells:
    parts = [elements(value) for value in values]
    if len(set(map(len, parts))) > 1:
        raise malformed("the operands have different lengths")
    results = (compute(*items) for items in zip(*parts))
    return tuple(c for r in results for c in (r if isinstance(r, Sequence) else (r,)))


def constant(number: int, bits: int) -> Value:
    type = Int(bits)
    return Value(type, tuple(Imm(number % (1 << bits) >> 8 * at) for at, _ in type.cells))
