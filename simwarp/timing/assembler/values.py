"""What an assembler can tell about a register without running the code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from simwarp.ir import AddressOf, Effect, Imm, Instruction, Operand, Reg, Space, Special

_BY_LANE = (Special.TID_X, Special.TID_Y, Special.TID_Z, Special.LANEID)
_SAME_FOR_ALL = ("vote", "redux", "activemask")
WIDEST = 16
"""Bytes of the widest access, and so the most alignment that matters."""


def _readers(instructions: Iterable[Instruction]) -> dict[Reg, list[Instruction]]:
    readers = defaultdict(list)
    for instruction in instructions:
        for reg in instruction.registers_read():
            readers[reg].append(instruction)
    return readers


def tainted(
    instructions: Sequence[Instruction], is_source: Callable[[Instruction], bool]
) -> set[Operand]:
    """The outputs of the sources, and everything that is computed from them."""
    readers, found = _readers(instructions), set[Operand]()
    pending = [instruction for instruction in instructions if is_source(instruction)]
    while pending:
        instruction = pending.pop()
        for reg in instruction.outputs:
            if reg not in found and not instruction.opcode.name.startswith(_SAME_FOR_ALL):
                found.add(reg)
                pending += readers.get(reg, ())
    return found


def reads_lane(instruction: Instruction) -> bool:
    form = instruction.opcode
    if form.effect not in (Effect.PURE, Effect.LOAD) or form.family == "lane.source":
        return True
    is_private = form.effect is Effect.LOAD and form.space is Space.LOCAL
    return is_private or any(operand in _BY_LANE for operand in instruction.inputs)


def varying_operands(instructions: Sequence[Instruction]) -> set[Operand]:
    """Those that may differ between the lanes of a warp, leaving aside what control flow does."""
    return tainted(instructions, reads_lane).union(_BY_LANE)


class Alignments:
    """The largest power of two, up to `WIDEST`, that surely divides each value."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self._known = {reg: WIDEST for i in instructions for reg in i.outputs}
        readers, pending = _readers(instructions), list(reversed(instructions))
        while pending:
            instruction = pending.pop()
            found = min(self._of_result(instruction), WIDEST)
            for reg in instruction.outputs:
                if found < self._known[reg]:
                    self._known[reg] = found
                    pending += readers.get(reg, ())

    def of(self, operand: Operand) -> int:
        if isinstance(operand, Reg):
            return self._known.get(operand, 1)
        if not isinstance(operand, Imm | AddressOf):
            return 1
        # The assembler places the variables itself.
        bits = (operand.bits if isinstance(operand, Imm) else operand.offset) | WIDEST
        return bits & -bits

    def _of_result(self, instruction: Instruction) -> int:
        form = instruction.opcode
        if form.effect is not Effect.PURE or not all(type.is_integer for type in form.outputs):
            return 1
        if form.modifiers.get("sat") or len(form.outputs) != 1:
            return 1
        known = [self.of(operand) for operand in instruction.inputs]
        match form.family:
            case "add" | "sub" | "or" | "xor" | "mov" | "neg":
                return min(known)
            case "cvt" if form.inputs[0].is_integer:
                return known[0]
            case "selp":
                return min(known[:2])
            case "and":
                return max(known)
            case "mul.lo" | "mul.wide":
                return known[0] * known[1]
            case "mad.lo" | "mad.wide":
                return min(known[0] * known[1], known[2])
            case "shl":
                count = instruction.inputs[1]
                return known[0] << min(count.bits if isinstance(count, Imm) else 0, 4)
        return 1
