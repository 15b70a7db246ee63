"""What an assembler can tell about a register without running the code."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from simwarp.analysis.uses import Uses
from simwarp.ir import AddressOf, Effect, Imm, Instruction, Operand, Reg, Space, Special
from simwarp.ir.effects import Collective, CrossLane
from simwarp.ir.operations import Op

_BY_LANE = (Special.TID_X, Special.TID_Y, Special.TID_Z, Special.LANEID)
WIDEST = 16
"""Bytes of the widest access, and so the most alignment that matters."""


def _results_by_lane(instruction: Instruction) -> tuple[Reg, ...]:
    does = instruction.opcode.does
    return () if isinstance(does, CrossLane | Collective) and does.uniform else instruction.outputs


def tainted(
    instructions: Sequence[Instruction], is_source: Callable[[Instruction], bool]
) -> set[Operand]:
    """The outputs of the sources, and everything that is computed from them."""
    found: set[Operand] = {r for i in instructions if is_source(i) for r in _results_by_lane(i)}
    reached = Uses(instructions).dependents(found, _results_by_lane)
    return found.union(*(_results_by_lane(instructions[index]) for index in reached))


def reads_lane(instruction: Instruction) -> bool:
    form = instruction.opcode
    if form.effect not in (Effect.PURE, Effect.LOAD) or form.op is Op.SHUFFLE_SOURCE:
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
        Uses(instructions).settle(self._known, self._of_result, min)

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
        known = [self.of(operand) for operand in instruction.inputs]
        match form.op:
            case Op.ADD | Op.SUB | Op.OR | Op.XOR | Op.MOV | Op.NEG:
                return min(known)
            case Op.CONVERT if form.inputs[0].is_integer:
                return known[0]
            case Op.SELECT:
                return min(known[:2])
            case Op.AND:
                return max(known)
            case Op.MUL_LO | Op.MUL_WIDE:
                return known[0] * known[1]
            case Op.MAD_LO | Op.MAD_WIDE:
                return min(known[0] * known[1], known[2])
            case Op.SHL:
                count = instruction.inputs[1]
                return known[0] << min(count.bits if isinstance(count, Imm) else 0, 4)
        return 1
