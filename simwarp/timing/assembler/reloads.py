"""Finds the loads that ptxas leaves out, because it has their values already. They still run.

nvcc repeats a load after inline assembly, for example, where ptxas sees that nothing was written.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle

from simwarp.ir import Block, Effect, Function, Instruction, Operand, Reg
from simwarp.timing.assembler.marks import delay, mark
from simwarp.timing.assembler.widen import base_and_offset, is_ordinary


def _fold(block: Block, listed: set[int]) -> Iterator[Instruction]:
    """What uses such a load waits for a register that the earlier access loaded or stored."""
    reached = defaultdict[Operand, dict[tuple[object, ...], list[tuple[Reg, int]]]](dict)
    writes = Counter[Reg]()
    for instruction in block.instructions:
        form = instruction.opcode
        writes.update(instruction.outputs)
        yield instruction
        if is_ordinary(form):
            base, offset = base_and_offset(instruction)
            known, place = reached[base], (form.space, offset, form.access_size)
            if instruction.line in listed:
                data = instruction.outputs or instruction.inputs[1:]
                known[place] = [(reg, writes[reg]) for reg in data if isinstance(reg, Reg)]
            elif instruction.line and form.effect is Effect.LOAD and place in known:
                mark(instruction, folded=True)
                holders = [reg for reg, count in known[place] if writes[reg] == count]
                for reg, holder in zip(instruction.outputs, cycle(holders)):
                    yield from delay(reg, holder, instruction.span)
        for reg in instruction.outputs:
            reached.pop(reg, None)


def fold_reloads(function: Function, listing: Sequence[int]) -> None:
    listed = set(listing)
    for block in function.blocks if listed else ():
        block.instructions = [*_fold(block, listed)]
