"""Turns a branch round a few computations into guards, as any optimiser does.

`a > b ? a : b` is then a choice between two values, and no use of them, as it is once compiled.
"""

from __future__ import annotations

from simwarp.analysis.graph import Graph
from simwarp.analysis.uses import stable_registers
from simwarp.ir import Block, Effect, Function, Instruction, Reg, Width
from simwarp.ops import opcode

_LONGEST_ARM = 12


def _under(instruction: Instruction, predicate: Reg, negated: bool) -> list[Instruction]:
    if instruction.guard is None:
        instruction.guard, instruction.negated = predicate, negated
        return [instruction]
    code, terms = [], []
    for term, flipped in ((predicate, negated), (instruction.guard, instruction.negated)):
        terms.append(Reg(Width.PRED) if flipped else term)
        if flipped:
            code.append(Instruction(opcode("not.pred"), (terms[-1],), (term,), instruction.span))
    instruction.guard, instruction.negated = Reg(Width.PRED), False
    both = Instruction(opcode("and.pred"), (instruction.guard,), tuple(terms), instruction.span)
    return [*code, both, instruction]


def _merge(block: Block, arms: dict[Block, bool], stable: set[Reg]) -> None:
    """`arms` say whether they are taken on a false predicate."""
    assert isinstance(block.selector, Reg)
    first, last = next(iter(arms)), next(reversed(arms))
    # What the second arm only overwrites, the first may write in every lane.
    overwritten = {r for i in last.instructions if not i.guard for r in i.outputs}
    overwritten -= {r for i in last.instructions for r in i.registers_read()}
    for arm, negated in arms.items():
        free = overwritten if arm is first and arm is not last else set()
        for i in arm.instructions:
            is_free = all(reg in stable or reg in free for reg in i.outputs)
            block.instructions += [i] if is_free else _under(i, block.selector, negated)


def predicate_branches(function: Function) -> bool:
    """Needs numbered values. False if there was no such branch."""
    graph, changed = Graph(function), False
    stable = stable_registers(graph)

    def is_arm(block: Block) -> bool:
        return (
            len(graph.predecessors[block]) == len(block.successors) == 1
            and len(block.instructions) <= _LONGEST_ARM
            and all(i.opcode.effect is Effect.PURE for i in block.instructions)
        )

    for block in reversed(graph.order):
        if len(set(block.successors)) != 2 or block.selector not in stable:
            continue
        arms = {arm: bool(n) for n, arm in enumerate(block.successors) if is_arm(arm)}
        ends = {way.successors[0] if way in arms else way for way in block.successors}
        if len(ends) == 1:
            _merge(block, arms, stable)
            block.successors, block.selector, changed = tuple(ends), None, True
    return changed
