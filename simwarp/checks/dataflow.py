"""What the checker learns from a program's text: where values come from and go, and what can run
after what."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from simwarp.analysis.graph import FlatGraph, reachable
from simwarp.analysis.pointers import address_origins
from simwarp.analysis.uses import Uses
from simwarp.ir import Effect, Imm, Instruction, Opcode, Operand, Special, Variable
from simwarp.ir.addresses import WINDOWS
from simwarp.ir.effects import MEMORY_EFFECTS, Atomic, Update
from simwarp.ir.flat import Flat
from simwarp.ir.operations import Op

_COMPUTING = (Effect.PURE, Effect.CROSS_LANE, Effect.COLLECTIVE, Effect.BARRIER)


def _computed_from(instruction: Instruction) -> tuple[Operand, ...]:
    return instruction.inputs if instruction.opcode.effect in _COMPUTING else ()


def _computes(instruction: Instruction) -> tuple[Operand, ...]:
    return instruction.outputs if instruction.opcode.effect in _COMPUTING else ()


def _copies(instruction: Instruction) -> tuple[Operand, ...]:
    return instruction.outputs if instruction.opcode.op is Op.MOV else ()


def _keeps_upper_half(instruction: Instruction) -> tuple[Operand, ...]:
    """A copy does, and so may the `and` with a mask, as in counting the lanes below one's own."""
    is_low = any(isinstance(each, Imm) and not each.bits >> 32 for each in instruction.inputs)
    is_masked = instruction.opcode.op is Op.AND and not is_low
    return instruction.outputs if is_masked else _copies(instruction)


class Dataflow:
    def __init__(self, flat: Flat) -> None:
        self.flat, self.uses, self.graph = flat, Uses(flat.instructions), FlatGraph(flat)
        self._reached_by: dict[int, set[int]] = {}

    def sources(self, operands: Iterable[Operand | None]) -> set[int]:
        """The pcs of the instructions from whose results these are computed, back to the loads."""
        return self.uses.sources(operands, _computed_from)

    @cached_property
    def variables(self) -> dict[int, set[Variable]]:
        """By pc, the shared and local variables that an access is aimed at."""
        return {
            pc: {r for r in by_place[0].roots if isinstance(r, Variable) and r.space in WINDOWS}
            for pc, by_place in address_origins(self.flat, ()).items()
            if self.flat.instructions[pc].opcode.effect in MEMORY_EFFECTS
        }

    @cached_property
    def _stored_in(self) -> dict[Variable | None, set[int]]:
        """The `sources` of what is stored in each such variable, and in all other memory."""
        values = defaultdict[Variable | None, list[Operand]](list)
        for pc, variables in self.variables.items():
            if (store := self.flat.instructions[pc]).opcode.effect is Effect.STORE:
                for variable in variables or (None,):
                    values[variable] += store.inputs[1:]
        return {variable: self.sources(stored) for variable, stored in values.items()}

    def _read_by(self, pcs: Iterable[int]) -> set[Variable]:
        return {variable for pc in pcs for variable in self.variables.get(pc, ())}

    def _relayed(self, pcs: set[int]) -> set[int]:
        """With the sources of what reaches these through shared or local variables. What a variable
        gets from itself is its own data, and not a relay."""

        def brought_into(variable: Variable) -> list[int]:
            stored = self._stored_in.get(variable, ())
            return [pc for pc in stored if variable not in self.variables.get(pc, ())]

        variables = reachable(self._read_by(pcs), lambda v: self._read_by(brought_into(v)))
        return pcs.union(*map(brought_into, variables))

    @cached_property
    def waits(self) -> set[int]:
        """The sources of what ends a loop."""
        code, targets = self.flat.instructions, self.flat.targets
        loops = [(to, pc) for pc, to in targets.items() if to <= pc]
        ending = [
            code[pc].guard
            for pc, to in targets.items()
            if code[pc].guard and any(a <= pc <= b and not a < to < b for a, b in loops)
        ]
        return self._relayed(self.sources(ending))

    @cached_property
    def flag_reads(self) -> set[int]:
        """Loads that steer the thread, as a flag does, rather than give it data."""
        steering = self._relayed(self.sources(i.guard for i in self.flat.instructions if i.guard))
        relays = self._read_by(steering)
        data = {
            pc
            for variable, stored in self._stored_in.items()
            for pc in stored
            if variable not in relays or variable in self.variables.get(pc, ())
        }
        return self.waits | steering - self._relayed(data) - self._tested_and_replaced(steering)

    def _tested_and_replaced(self, pcs: set[int]) -> set[int]:
        """Loads that decide a store of data to their address, as in `if (x > most) most = x`."""
        code, loads = self.flat.instructions, defaultdict[object, list[int]](list)
        for pc in pcs:
            if code[pc].opcode.effect is Effect.LOAD and code[pc].opcode.polls:
                loads[code[pc].inputs[0], code[pc].offset].append(pc)
        return {
            load
            for pc, i in enumerate(code)
            if i.opcode.effect is Effect.STORE
            for load in loads.get((i.inputs[0], i.offset), ())
            if load < pc and self.decides(load, pc) and not self.is_constant(i.inputs[1:])
        }

    def is_constant(self, operands: Sequence[Operand]) -> bool:
        """Whether they come from nothing but numbers and parameters."""
        steps = [self.flat.instructions[pc] for pc in self.sources(operands)]
        leaves = [*operands, *(operand for step in steps for operand in step.inputs)]
        is_pure = all(step.opcode.effect is Effect.PURE for step in steps)
        return is_pure and not any(isinstance(leaf, Special) for leaf in leaves)

    def decides(self, load: int, store: int) -> bool:
        """Whether a load's value goes into a store, or into whether it runs."""
        code = self.flat.instructions
        if load not in self._reached_by:
            self._reached_by[load] = self.uses.dependents(code[load].outputs, _computes)
        reached = self._reached_by[load]
        between = (code[pc].opcode.effect for pc in reached if load < pc < store)
        return store in reached or Effect.CONTROL in between

    def shuffle_mode(self, shuffle: Instruction) -> Opcode | None:
        """The form that chooses its source lanes, if there is just one."""
        pcs = self.uses.sources(shuffle.inputs[1:2], lambda i: i.inputs if _copies(i) else ())
        forms = {self.flat.instructions[pc].opcode for pc in pcs}
        forms = {form for form in forms if form.op is not Op.MOV}
        return forms.pop() if [form.op for form in forms] == [Op.SHUFFLE_SOURCE] else None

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

    def cuts_to_low_half(self, ballot: Instruction) -> list[int]:
        """Where a 64-bit result is cut to 32 bits, unless its upper half is taken too."""
        pcs = sorted(self.uses.dependents(ballot.outputs[:1], _keeps_upper_half))
        forms = {pc: self.flat.instructions[pc].opcode for pc in pcs}
        if any(form.op in (Op.SHR, Op.UNPACK, Op.BFE) for form in forms.values()):
            return []
        converts = Op.CONVERT, Op.CONVERT_SAT
        return [pc for pc, f in forms.items() if f.op in converts and f.outputs[0].bits == 32]
