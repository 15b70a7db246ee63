"""Turns the statements of one function into the IR.

An instruction that the op table has under PTX's spelling needs nothing more. Any other is lowered
by a function marked `@lowers`, in any module of this package.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from simwarp.frontend.ptx.constants import constant
from simwarp.frontend.ptx.frame import BASES, Frame, address_taken, sets_base
from simwarp.frontend.ptx.special_registers import special_register
from simwarp.frontend.ptx.symbols import (
    KernelParameter,
    Namespace,
    Refusal,
    Register,
    Slot,
    Symbol,
)
from simwarp.frontend.ptx.syntax import Address, Group, Name, Node, Pair, Single, Statement, Vector
from simwarp.ir import (
    AddressOf,
    Effect,
    Function,
    Imm,
    Instruction,
    Opcode,
    Operand,
    Reg,
    Space,
    Type,
    Variable,
    Width,
)
from simwarp.ir.addresses import PARAM_ADDRESS, WINDOWS
from simwarp.ir.builder import Builder
from simwarp.ir.effects import MEMORY_EFFECTS
from simwarp.ir.operations import Op
from simwarp.ir.types import B32, PRED, U32, U64
from simwarp.ops import UnknownOpcode, opcode

if TYPE_CHECKING:
    from simwarp.frontend.ptx.inlined import InlinedCalls
    from simwarp.frontend.ptx.linker import Linker, Unit
    from simwarp.frontend.ptx.source_rules import SourceRules

Source = Node | Operand
"""An operand as it is written, or one that is already lowered."""
Rule = Callable[["Lowering", Statement], None]
RULES: dict[tuple[str, ...], Rule] = {}
SINK = Name("_")

_CONVERSIONS = (Op.CONVERT, Op.CONVERT_SAT, Op.CONVERT_PACK)
_ELEMENTS = dict(zip("xyzwrgba", [0, 1, 2, 3] * 2))


def lowers(*prefixes: str) -> Callable[[Rule], Rule]:
    """Registers the lowering of statements that start with these words. The longest match wins.

    It raises `Refusal` for a form that is wrong or not implemented.
    """

    def register(rule: Rule) -> Rule:
        RULES.update({tuple(prefix.split(".")): rule for prefix in prefixes})
        return rule

    return register


def rule_for(words: tuple[str, ...]) -> Rule | None:
    for length in range(min(len(words), 6), 0, -1):
        if rule := RULES.get(words[:length]):
            return rule
    return None


def expect_operands(statement: Statement, *counts: int) -> tuple[Node, ...]:
    if len(statement.operands) not in counts:
        wanted = " or ".join(map(str, counts))
        raise Refusal(f"{statement.spelling} takes {wanted} operands")
    return statement.operands


def without_hints(statement: Statement) -> tuple[list[str], list[Node]]:
    """The words and operands of a memory instruction, without what only tunes caches, and with
    `shared` for `shared::cta`."""
    words = [
        word.partition("::")[0] if word.startswith(("shared::cta", "param::")) else word
        for word in statement.words
        if word != "weak" and not word.startswith(("L1::", "L2::"))
    ]
    has_policy = "L2::cache_hint" in statement.words
    return words, list(statement.operands[: -1 if has_policy else None])


class Lowering:
    """The state of one function as it is lowered, and the tools that rules use."""

    def __init__(self, linker: Linker, unit: Unit) -> None:
        self.linker = linker
        self.unit = unit
        self.builder = Builder(unit.function)
        self.prologue = self.builder.block
        self.names = Namespace()
        self.guard: Reg | None = None
        self.negated = False
        self.carry = Reg(Width.PRED, "carry")
        self.spelling = ""
        self.stack: tuple[Variable, Reg] | None = None
        self.frame: Frame | None = None
        self.inlined: InlinedCalls | None = None
        self.rules: SourceRules | None = None
        """These three are for what `-G` made of C++."""

    def statement(self, statement: Statement) -> None:
        self.spelling = statement.spelling
        self.guard, self.negated = None, False
        if statement.guard is not None:
            self.guard = self._cell(Name(statement.guard.text), PRED)
            self.negated = bool(statement.guard.prefix)
            if self._writes_guard(statement):
                self.guard = self.value("mov.pred", self.guard)
        if self.frame and sets_base(statement):
            return
        rule = rule_for(statement.words)
        if self.frame and (taken := address_taken(statement)):
            self.assign(statement.operands[0], U64, self.address(taken, Space.GENERIC)[0])
        elif rule is None:
            self.generic(self.spelling, statement.operands)
        else:
            rule(self, statement)

    def _writes_guard(self, statement: Statement) -> bool:
        """A rule may emit several guarded instructions, which must all see the old value."""
        first = statement.operands[0] if statement.operands else None
        names = first.items if isinstance(first, Pair) else [first]
        guard = statement.guard
        return guard is not None and Name(guard.text) in names

    def opcode(self, spelling: str) -> Opcode:
        try:
            return opcode(spelling)
        except UnknownOpcode:
            raise self.unsupported() from None

    def unsupported(self) -> Refusal:
        return Refusal(f"{self.spelling} is not supported")

    def generic(self, spelling: str, operands: Sequence[Source]) -> None:
        """Emits an instruction whose operands, results first, are in PTX's order."""
        form = self.opcode(spelling)
        if form.variadic or form.effect is Effect.CONTROL:
            raise self.unsupported()
        cut = 1 if form.outputs else 0
        self.apply(form, operands[:cut], operands[cut:])

    def apply(
        self, form: Opcode, results: Iterable[Source], sources: Iterable[Source], **fields: Any
    ) -> None:
        """Emits an instruction under the statement's guard.

        Vectors are spread out, literals take their input's type, and a last predicate result may
        be left out. `fields` are those of `Instruction`.
        """
        written, read = self.spread(results), self.spread(sources)
        if len(written) == len(form.outputs) - 1 > 0 and form.outputs[-1] == PRED:
            written.append(SINK)
        if (len(written), len(read)) != (len(form.outputs), len(form.inputs)):
            raise Refusal(f"{self.spelling} has the wrong number of operands")
        loose = form.effect in (Effect.LOAD, Effect.STORE) or form.op in _CONVERSIONS
        inputs = []
        for place, (source, type) in enumerate(zip(read, form.inputs)):
            if place == 0 and form.effect in MEMORY_EFFECTS:
                base, fields["offset"] = self.address(source, form.space)
                inputs.append(base)
            elif place == len(read) - 1 and form.effect is Effect.COLLECTIVE:
                inputs.append(self.read(source, B32))
            else:
                inputs.append(self.read(source, type, loose))
        cells = [self.written(result, type, loose) for result, type in zip(written, form.outputs)]
        outputs = [
            cell if cell.width == type.width else Reg(type.width)
            for cell, type in zip(cells, form.outputs)
        ]
        self.emit(form, outputs, inputs, **fields)
        for cell, output, type in zip(cells, outputs, form.outputs):
            if cell is not output:
                self.emit(
                    opcode("cvt.s64.s32" if type.is_signed else "cvt.u64.u32"), [cell], [output]
                )

    def emit(
        self, form: Opcode, outputs: Iterable[Reg], inputs: Iterable[Operand], **fields: Any
    ) -> None:
        """Emits an instruction under the statement's guard, with its operands as they are."""
        span, guard, negated = self.builder.span, self.guard, self.negated
        self.builder.block.instructions.append(
            Instruction(form, tuple(outputs), tuple(inputs), span, guard, negated, **fields)
        )

    def value(self, spelling: str, *inputs: Operand | float) -> Reg:
        """Computes into a fresh register, in every lane whatever the guard."""
        return self.builder.value(self.opcode(spelling), *inputs)

    def assign(self, result: Source, type: Type, source: Source) -> None:
        move = "mov.pred" if type == PRED else f"mov.b{max(type.bits, 16)}"
        self.apply(self.opcode(move), [result], [source])

    def spread(self, sources: Iterable[Source]) -> list[Source]:
        """With vectors, vector registers and `a|b` replaced by their elements."""
        items: list[Source] = []
        for source in sources:
            if isinstance(source, Vector | Pair):
                items += source.items
                continue
            symbol = self.names.find(source.text) if isinstance(source, Name) else None
            several = isinstance(symbol, Register) and len(symbol.cells) > 1
            items += symbol.cells if several and isinstance(symbol, Register) else [source]
        return items

    def find(self, name: str) -> Symbol | Function | None:
        return self.names.find(name) or self.linker.symbol(name)

    def register(self, name: str) -> Register | None:
        symbol = self.names.find(name)
        if symbol is None and name[-2:-1] == "." and name[-1] in _ELEMENTS:
            whole, element = self.names.find(name[:-2]), _ELEMENTS[name[-1]]
            if isinstance(whole, Register) and element < len(whole.cells):
                return Register(whole.type, whole.cells[element : element + 1])
        return symbol if isinstance(symbol, Register) else None

    def _cell(self, name: Name, type: Type, loose: bool = False) -> Reg:
        register = self.register(name.text)
        if register is None:
            raise Refusal(f"{name.text} is not a declared register")
        cell = register.cells[0]
        wider = loose and type != PRED and cell.width > type.width
        if (
            len(register.cells) > 1
            or register.type.bits < type.bits
            or (cell.width != type.width and not wider)
        ):
            raise Refusal(f"{name.text} is a .{register.type}, but {self.spelling} needs a .{type}")
        return cell

    def written(self, result: Source, type: Type, loose: bool = False) -> Reg:
        """The register that takes a result. If `loose`, it may be wider than the type."""
        if isinstance(result, Reg) and (
            result.width == type.width or (loose and result.width > type.width)
        ):
            return result
        if result == SINK:
            return Reg(type.width)
        if not isinstance(result, Name) or result.offset or result.prefix:
            raise Refusal(f"the result of {self.spelling} must be a .{type} register")
        return self._cell(result, type, loose)

    def read(self, source: Source, type: Type, loose: bool = False) -> Operand:
        """The operand as a value of this type. If `loose`, a wider register is cut down."""
        if isinstance(source, Name):
            source = self._read_name(source, type, loose)
        elif isinstance(source, int | float | Single):
            return constant(source, type)
        elif isinstance(source, Vector) and len(source.items) == 1:
            return self.read(source.items[0], type, loose)
        elif isinstance(source, Address) and type.is_integer and type.bits >= 32:
            base = self.read(source.base or 0, type)
            return self.value(f"add.u{type.bits}", base, source.offset) if source.offset else base
        if isinstance(source, Vector | Pair | Group | Address):
            raise Refusal(f"{self.spelling} needs a single .{type} here")
        if not isinstance(source, Reg) or source.width == type.width:
            return source
        if loose and source.width == Width.DOUBLE and type != PRED:
            return self.value("cvt.u32.u64", source)
        raise Refusal(f"an operand of {self.spelling} is not a .{type}")

    def _read_name(self, name: Name, type: Type, loose: bool) -> Operand:
        if name.prefix and (name.prefix, type) != ("!", PRED):
            raise Refusal(f"{self.spelling} does not take '{name.prefix}' before {name.text}")
        if self.register(name.text) is None:
            return self._address_or_special(name, type)
        cell = self._cell(name, type, loose)
        if name.offset:
            return self.value(f"add.u{cell.width}", cell, name.offset)
        return self.value("not.pred", cell) if name.prefix else cell

    def _address_or_special(self, name: Name, type: Type) -> Operand:
        symbol = self.find(name.text)
        if symbol is None:
            return special_register(self, name, type)
        if isinstance(symbol, Slot):
            symbol = self._local_copy(symbol)
        if isinstance(symbol, KernelParameter) and type.is_integer and type.bits == 32:
            return Imm(symbol.offset + name.offset)  # `cvta.param` gives it the rest
        short = isinstance(symbol, Variable) and symbol.space in WINDOWS
        if not type.is_integer or type.bits < (32 if short else 64):
            raise Refusal(f"the address of {name.text} does not fit a .{type}")
        if isinstance(symbol, Variable):
            return AddressOf(symbol, name.offset)
        if isinstance(symbol, KernelParameter):
            return Imm(PARAM_ADDRESS + symbol.offset + name.offset)
        if isinstance(symbol, Function):
            return Imm(symbol.address + name.offset)
        raise Refusal(f"{name.text} is a label, not a value")

    def _local_copy(self, slot: Slot) -> Variable:
        """Taking the address of a function's parameter puts it on the stack."""
        declaration = slot.declaration
        if declaration not in self.unit.routine.parameters:
            raise Refusal(f"the address of {declaration.name} cannot be taken")
        if slot.copy is None:
            size, align = len(slot.cells) * slot.cell_size, max(declaration.align, slot.cell_size)
            slot.copy = Variable(declaration.name, Space.LOCAL, size, align)
            store = opcode(f"st.local.b{slot.cells[0].width}")
            for place, cell in enumerate(slot.cells):
                inputs = (AddressOf(slot.copy, place * slot.cell_size), cell)
                self.prologue.instructions.append(Instruction(store, (), inputs, self.builder.span))
            self.unit.parameters_on_stack = True
        return slot.copy

    def address(self, source: Source, space: Space) -> tuple[Operand, int]:
        """The base and the offset of `[base+offset]`. A shared or local base may be a WORD."""
        if isinstance(source, Reg | Imm | AddressOf):
            return source, 0
        if not isinstance(source, Address):
            raise Refusal(f"{self.spelling} needs an address in square brackets")
        if source.base is None:
            return Imm(source.offset), 0
        if self.frame and source.base.text in BASES:
            place = self.frame.place(source.offset)
            return self.value("add.u64", place, BASES[source.base.text]), 0
        register = self.register(source.base.text)
        short = register is not None and register.type.bits == 32 and space in WINDOWS
        base = self.read(source.base, U32 if short else U64)
        if isinstance(base, AddressOf) and base.variable.space is not space:
            home = base.variable.space
            if space is not Space.GENERIC:
                raise Refusal(f"{source.base.text} is in .{home.name.lower()} memory")
            base = self.value("add.u64", base, WINDOWS[home]) if home in WINDOWS else base
        if -(1 << 31) <= source.offset < 1 << 31:
            return base, int(source.offset)
        return self.value("add.u32" if short else "add.u64", base, source.offset), 0

    def whole_address(self, source: Source, space: Space) -> Operand:
        """`[base+offset]` as one 64-bit value, for an instruction that has several addresses."""
        base, offset = self.address(source, space)
        if isinstance(base, Reg) and base.width == Width.WORD:
            return self.value("cvt.u64.u32", self.value("add.u32", base, offset))
        return self.value("add.u64", base, offset) if offset else base

    def branch_on_guard(self) -> Callable[[], None]:
        """Makes the guard a branch round what follows, until the function returned is called."""
        if self.guard is None:
            return lambda: None
        builder = self.builder
        inside, after = builder.new_block(), builder.new_block()
        builder.end_block(
            *((after, inside) if self.negated else (inside, after)), selector=self.guard
        )
        builder.block, self.guard, self.negated = inside, None, False

        def rejoin() -> None:
            builder.end_block(after)
            builder.block = after

        return rejoin
