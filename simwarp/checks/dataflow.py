"""What the checker learns from a program's text: where values come from and go, and what can run
after what."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from simwarp.ir import AddressOf, Arg, Effect, Imm, Instruction, Operand, Reg, Variable
from simwarp.ir.addresses import FIRST_ARGUMENT, FIRST_CONST, Space
from simwarp.ir.flat import Flat

_COMPUTING = (Effect.PURE, Effect.CROSS_LANE, Effect.COLLECTIVE, Effect.BARRIER)


def _computed_from(instruction: Instruction) -> tuple[Operand, ...]:
    return instruction.inputs if instruction.opcode.effect in _COMPUTING else ()


def _unscaled(instruction: Instruction) -> tuple[Operand, ...]:
    """The inputs that may be pointers: only an index is ever multiplied."""
    name, inputs = instruction.opcode.name, _computed_from(instruction)
    scales = name.startswith("shl.") and isinstance(inputs[1], Imm) and inputs[1].bits < 8
    if scales or name.startswith(("mul.", "setp.")):
        return ()
    return inputs[-1:] if name.startswith("mad.") else inputs


class Dataflow:
    """Follows registers with no regard to the order of instructions."""

    def __init__(self, flat: Flat) -> None:
        self.flat = flat
        self.writers: dict[Reg, list[int]] = defaultdict(list)
        self.readers: dict[Reg, list[int]] = defaultdict(list)
        for pc, instruction in enumerate(flat.instructions):
            for reg in instruction.outputs:
                self.writers[reg].append(pc)
            if instruction.opcode.effect is not Effect.NOTE:
                for reg in instruction.registers_read():
                    self.readers[reg].append(pc)
        self._ahead: dict[int, set[int]] = {}

    def sources(
        self,
        operands: Iterable[Operand | None],
        inputs_of: Callable[[Instruction], Iterable[Operand]] = _computed_from,
    ) -> set[int]:
        """The pcs of the instructions from whose results these operands are computed."""
        found: set[int] = set()
        pending = list(operands)
        while pending:
            operand = pending.pop()
            for pc in self.writers.get(operand, ()) if isinstance(operand, Reg) else ():
                if pc not in found:
                    found.add(pc)
                    pending += inputs_of(self.flat.instructions[pc])
        return found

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
        swaps = [i for i in self.flat.instructions if i.opcode.modifiers.get("mode") == "cas"]
        return self.sources(swap.inputs[1] for swap in swaps)

    def load_copied_by(self, store: Instruction) -> int | None:
        """The load, in the same space, whose value a store writes unchanged."""
        values = store.inputs[1:]
        if len(values) != 1 or not isinstance(values[0], Reg) or len(self.writers[values[0]]) != 1:
            return None
        (pc,) = self.writers[values[0]]
        form = self.flat.instructions[pc].opcode
        return pc if form.effect is Effect.LOAD and form.space is store.opcode.space else None

    def written_pointers(self) -> set[int | Variable] | None:
        """Where the global pointers that are written through come from: variables, and offsets in
        the parameters. None if one may come from memory."""
        code, addresses = self.flat.instructions, list[Operand]()
        for instruction in code:
            form = instruction.opcode
            if form.effect in (Effect.STORE, Effect.ATOMIC):
                addresses += instruction.inputs[: form.space in (Space.GLOBAL, Space.GENERIC)]
            elif form.effect is Effect.ROUTINE and ".global.shared" in form.name:
                return None
        unscaled = self.sources(addresses, _unscaled)
        if any(code[pc].opcode.effect not in _COMPUTING for pc in unscaled):
            return None
        pointers = set[int | Variable]()
        parts = [o for pc in self.sources(addresses) for o in _computed_from(code[pc])]
        for operand in addresses + parts:
            if isinstance(operand, Arg):
                pointers.add(operand.offset & -8)
            elif isinstance(operand, AddressOf) and operand.variable.space is Space.GLOBAL:
                pointers.add(operand.variable)
            elif isinstance(operand, Imm) and FIRST_ARGUMENT <= operand.bits < FIRST_CONST:
                return None
        return pointers

    def keeps_only_low_half(self, ballot: Instruction) -> bool:
        """Whether a 64-bit result is cut to 32 bits, and its upper half never taken."""
        regs, uses = [ballot.outputs[0]], []
        for reg in regs:
            for use in (self.flat.instructions[pc] for pc in self.readers[reg]):
                if use.opcode.family != "mov":
                    uses.append(use)
                elif use.outputs[0] not in regs:
                    regs.append(use.outputs[0])
        return any(
            use.opcode.family == "cvt" and use.opcode.outputs[0].bits == 32 for use in uses
        ) and not any(use.opcode.family in ("shr", "unpack", "bfe") for use in uses)

    def ahead_of(self, start: int) -> set[int]:
        """The pcs in its function that can run after this one."""
        if start not in self._ahead:
            found = self._ahead[start] = set()
            pending = self.successors(start)
            while pending:
                if (pc := pending.pop()) not in found:
                    found.add(pc)
                    pending += self.successors(pc)
        return self._ahead[start]

    def successors(self, pc: int) -> list[int]:
        instruction = self.flat.instructions[pc]
        family = instruction.opcode.family
        jumps = [self.flat.targets[pc]] if family == "bra" else []
        ends = family in ("bra", "exit", "ret", "trap") and not instruction.guard
        return jumps if ends or pc + 1 == len(self.flat.instructions) else [*jumps, pc + 1]
