"""Which instructions write and read each register, and the walks along those links.

They take no notice of the order of the instructions, so what they find holds on every path.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TypeVar, cast

from simwarp.analysis.graph import Graph
from simwarp.ir import Effect, Function, Instruction, Operand, Reg

Fact = TypeVar("Fact")


class Uses:
    """A snapshot: make a new one after changing operands. Instructions go by their index."""

    def __init__(self, instructions: Iterable[Instruction]) -> None:
        self.code = list(instructions)

    @cached_property
    def writers(self) -> Mapping[Operand | None, list[int]]:
        writers = defaultdict[Operand | None, list[int]](list)
        for index, instruction in enumerate(self.code):
            for reg in instruction.outputs:
                writers[reg].append(index)
        return dict(writers)

    @cached_property
    def readers(self) -> Mapping[Operand | None, list[int]]:
        """As an input or as the guard. What only a trace reads is left out."""
        readers = defaultdict[Operand | None, list[int]](list)
        for index, instruction in enumerate(self.code):
            if instruction.opcode.effect is not Effect.NOTE:
                for reg in instruction.registers_read():
                    readers[reg].append(index)
        return dict(readers)

    def sole_writer(self, operand: Operand) -> int | None:
        writers = self.writers.get(operand, [])
        return writers[0] if len(writers) == 1 else None

    def sources(
        self,
        operands: Iterable[Operand | None],
        through: Callable[[Instruction], Iterable[Operand]] = Instruction.registers_read,
    ) -> set[int]:
        """The instructions from whose results these are computed. `through` gives the operands of
        each that count."""
        return self._walk(operands, self.writers, through)[0]

    def dependents(
        self, operands: Iterable[Operand], through: Callable[[Instruction], Iterable[Operand]]
    ) -> set[int]:
        """The instructions that read these, or what is computed from them. `through` gives the
        results of each that count."""
        return self._walk(operands, self.readers, through)[0]

    def _walk(
        self,
        operands: Iterable[Operand | None],
        links: Mapping[Operand | None, list[int]],
        through: Callable[[Instruction], Iterable[Operand]],
    ) -> tuple[set[int], set[Operand | None]]:
        """The instructions and the operands that it comes to."""
        found, seen, pending = set[int](), set[Operand | None](), list(operands)
        while pending:
            if (operand := pending.pop()) not in seen:
                seen.add(operand)
                for index in links.get(operand, ()):
                    if index not in found:
                        found.add(index)
                        pending += through(self.code[index])
        return found, seen

    def needed_for(self, roots: Iterable[Reg]) -> set[Reg]:
        """The roots, and every register from which they are computed."""
        _, needed = self._walk(roots, self.writers, Instruction.registers_read)
        return cast(set[Reg], needed)

    def settle(
        self,
        facts: dict[Reg, Fact],
        of_results: Callable[[Instruction], Fact],
        merge: Callable[[Fact, Fact], Fact],
    ) -> None:
        """Merges what each instruction gives into the `facts` of its outputs, until none changes.

        It is linear in the code if a register's fact can change only a few times.
        """
        pending, queued = deque(range(len(self.code))), [True] * len(self.code)
        while pending:
            index = pending.popleft()
            queued[index], instruction = False, self.code[index]
            if not instruction.outputs:
                continue
            found = of_results(instruction)
            for reg in instruction.outputs:
                if (merged := merge(facts[reg], found)) != facts[reg]:
                    facts[reg] = merged
                    for reader in self.readers.get(reg, ()):
                        if not queued[reader]:
                            queued[reader] = True
                            pending.append(reader)


def stable_registers(graph: Graph) -> set[Reg]:
    """Those written once, unguarded, before any read: they are values, as in SSA form."""
    writes = Counter(reg for b in graph.order for i in b.instructions for reg in i.outputs)
    writes.update(graph.function.parameters)
    unset = graph.live_in[graph.order[0]].difference(graph.function.parameters)
    return {reg for reg, count in writes.items() if count == 1} - unset


def read_counts(function: Function) -> Counter[Operand | None]:
    """How often each register is read, by branches and by the caller too."""
    readers = Uses(function.instructions()).readers
    counts = Counter({reg: len(indices) for reg, indices in readers.items()})
    counts.update(block.selector for block in function.blocks if isinstance(block.selector, Reg))
    counts.update(function.results)
    return counts
