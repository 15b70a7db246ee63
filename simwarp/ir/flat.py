"""A program as one list of instructions, and its text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs

from simwarp.diagnostics import cells
from simwarp.ir import AddressOf, Arg, Imm, Instruction, Operand, Reg, Variable, Width

_PREFIXES = {Width.PRED: "%p", Width.WORD: "%r", Width.DOUBLE: "%d"}


@attrs.frozen(eq=False)
class Flat:
    """An instruction's index is its pc. The kernel starts at 0."""

    name: str
    instructions: Sequence[Instruction]
    targets: Mapping[int, int]
    """Where each `bra` and `jsr` goes."""
    joins: Mapping[int, int]
    """As `Instr.join`."""
    rows: Mapping[Reg, int]
    """Each register's row among those of its width. Registers share rows."""
    row_counts: Mapping[Width, int]
    functions: Mapping[int, str]
    """Names by first pc."""
    variables: tuple[Variable, ...]

    def operand(self, operand: Operand) -> str:
        match operand:
            case Reg():
                return f"{_PREFIXES[operand.width]}{self.rows[operand]}"
            case Imm(bits):
                return str(bits) if bits < 1024 else hex(bits)
            case Arg(offset, _):
                return f"param[{offset}]"
            case AddressOf(variable, offset):
                return f"&{variable.name}" + (f"{offset:+}" if offset else "")
        return f"%{operand.value}"

    def text(self, pc: int) -> str:
        instruction = self.instructions[pc]
        operands = [self.operand(o) for o in (*instruction.outputs, *instruction.inputs)]
        if instruction.offset:
            operands[len(instruction.outputs)] += f"{instruction.offset:+}"
        if pc in self.targets:
            operands.append(f"-> {self.targets[pc]}")
        guard = instruction.guard
        prefix = f"@{'!' * instruction.negated}{self.operand(guard)} " if guard else ""
        return f"{prefix}{instruction.opcode} {', '.join(operands)}".rstrip()

    def listing(self) -> str:
        """The instructions, under the source lines that they come from."""
        lines, place = [], None
        for pc, instruction in enumerate(self.instructions):
            if pc in self.functions:
                lines.append(f"{self.functions[pc]}:")
            span = instruction.span
            if (span.file, span.line) != place:
                place = span.file, span.line
                lines.append(f"  // {cells.place(*place)}: {span.text.strip()}".rstrip(": "))
            lines.append(f"  {pc:5}  {self.text(pc)}")
        return "\n".join(lines)
