"""What the checker learns from a program's text: where values come from and go, and what can run
after what."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from simwarp.analysis.graph import FlatGraph
from simwarp.analysis.uses import Uses
from simwarp.ir import Effect, Instruction, Operand
from simwarp.ir.effects import Atomic, Update
from simwarp.ir.flat import Flat
from simwarp.ir.operations import Op

_COMPUTING = (Effect.PURE, Effect.CROSS_LANE, Effect.COLLECTIVE, Effect.BARRIER)


def _computed_from(instruction: Instruction) -> tuple[Operand, ...]:
    return instruction.inputs if instruction.opcode.effect in _COMPUTING else ()


def _copies(instruction: Instruction) -> tuple[Operand, ...]:
    return instruction.outputs if instruction.opcode.op is Op.MOV else ()


class Dataflow:
    def __init__(self, flat: Flat) -> None:
        self.flat, self.uses, self.graph = flat, Uses(flat.instructions), FlatGraph(flat)

    def sources(self, operands: Iterable[Operand | None]) -> set[int]:
        """The pcs of the instructions from whose results these are computed, back to the loads."""
        return self.uses.sources(operands, _computed_from)

    @cached_property
    def flag_reads(self) -> set[int]:
        """Loads that steer the thread, as a flag does, rather than give it data."""
        code = self.flat.instructions
        branches = {pc: i.guard for pc, i in enumerate(code) if i.guard}
        loops = [(to, pc) for pc, to in self.flat.targets.items() if to <= pc]
        ending = [
            guard
            for pc, guard in branches.items()
            if pc in self.flat.targets
            and any(a <= pc <= b and not a < self.flat.targets[pc] < b for a, b in loops)
        ]
        stored = [o for i in code if i.opcode.effect is Effect.STORE for o in i.inputs[1:]]
        return self.sources(ending) | self.sources(branches.values()) - self.sources(stored)

    @cached_property
    def guesses(self) -> set[int]:
        """Loads whose value a compare-and-swap goes on to confirm."""
        swaps = [
            i
            for i in self.flat.instructions
            if isinstance(i.opcode.does, Atomic) and i.opcode.does.update is Update.CAS
        ]
        return self.sources(swap.inputs[1] for swap in swaps)

    def load_copied_by(self, store: Instruction) -> int | None:
        """The load, in the same space, whose value a store writes unchanged."""
        values = store.inputs[1:]
        if len(values) != 1 or (pc := self.uses.sole_writer(values[0])) is None:
            return None
        form = self.flat.instructions[pc].opcode
        return pc if form.effect is Effect.LOAD and form.space is store.opcode.space else None

    def keeps_only_low_half(self, ballot: Instruction) -> bool:
        """Whether a 64-bit result is cut to 32 bits, and its upper half never taken."""
        pcs = self.uses.dependents(ballot.outputs[:1], _copies)
        forms = [self.flat.instructions[pc].opcode for pc in pcs]
        is_cut = any(
            f.op in (Op.CONVERT, Op.CONVERT_SAT) and f.outputs[0].bits == 32 for f in forms
        )
        return is_cut and not any(form.op in (Op.SHR, Op.UNPACK, Op.BFE) for form in forms)
