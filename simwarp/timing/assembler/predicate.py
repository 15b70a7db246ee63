"""Turns short branches into predicates, and longer ones that ptxas has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from simwarp.analysis.graph import Graph
from simwarp.ir import Block, Effect, Function, Imm, Instruction, Reg, Width
from simwarp.ir.effects import Access, Order
from simwarp.ir.marks import Marks, Predicate
from simwarp.ops import opcode
from simwarp.passes.editing import move
from simwarp.passes.flow import simplify_flow
from simwarp.targets.timing import Cost
from simwarp.timing.assembler.listing import Branches
from simwarp.timing.assembler.marks import mark
from simwarp.timing.costs import FREE, cost_of

_LONGEST = 12
"""Machine instructions on the two sides together."""
_DEEPEST = 4
_SAFE = (Effect.PURE, Effect.LOAD, Effect.STORE, Effect.NOTE)


def _can_guard(instruction: Instruction) -> bool:
    form = instruction.opcode
    if instruction.marks.opens:
        return True
    is_ordered = isinstance(form.does, Access) and form.does.order is not Order.NONE
    return form.effect in _SAFE and not form.polls and not is_ordered


def _sides(graph: Graph, head: Block) -> tuple[list[Block], Block] | None:
    """The one or two blocks that only this branch leads to, and where they go on."""
    sides = [
        block
        for block in head.successors
        if graph.predecessors[block] == [head] and len(block.successors) == 1
    ]
    for chosen in (sides, sides[:1], sides[1:]):
        after = {block.successors[0] if block in chosen else block for block in head.successors}
        if chosen and len(after) == 1:
            return chosen, after.pop()
    return None


def _guarded(
    side: Block, guard: Reg, negated: bool, counts: bool, kept: set[Reg]
) -> list[Instruction]:
    """The side's code under a guard. What writes only its own temporaries needs none."""
    predicate, span = Predicate(counts), side.span
    code = [
        Instruction(opcode("assembled"), (), (), span, guard, negated, marks=Marks(opens=predicate))
    ]
    both: dict[tuple[Reg, bool], Reg] = {}

    def truth(reg: Reg, inverted: bool) -> Reg:
        if inverted:
            code.append(Instruction(opcode("not.pred"), (Reg(Width.PRED),), (reg,), span))
        return code[-1].outputs[0] if inverted else reg

    for instruction in side.instructions:
        span = instruction.span
        if not (instruction.marks.under or instruction.marks.opens):
            mark(instruction, under=predicate)
        is_temporary = kept.isdisjoint(instruction.outputs)
        if is_temporary and instruction.opcode.effect is Effect.PURE:
            pass
        elif instruction.guard:
            key = instruction.guard, instruction.negated
            if key not in both:
                both[key], inputs = Reg(Width.PRED), (truth(guard, negated), truth(*key))
                code.append(Instruction(opcode("and.pred"), (both[key],), inputs, span))
            instruction.guard, instruction.negated = both[key], False
        else:
            # Without this, a guarded write would keep its register live from the function's start.
            fresh = [reg for reg in instruction.outputs if reg not in kept]
            code += [move(reg, Imm(0), span) for reg in fresh if reg not in instruction.inputs]
            instruction.guard, instruction.negated = guard, negated
        code.append(instruction)
        both = {key: reg for key, reg in both.items() if key[0] not in instruction.outputs}
    return code


def _convert(graph: Graph, head: Block, costs: Mapping[str, Cost], branches: Branches) -> bool:
    guard, found = head.selector, _sides(graph, head)
    if not found or not isinstance(guard, Reg):
        return False
    sides, after = found
    code = [instruction for side in sides for instruction in side.instructions]
    if not after.instructions and not after.successors:
        return False  # the other lanes simply exit
    if not all(_can_guard(i) and guard not in i.outputs for i in code):
        return False
    if sum(cost.count for i in code if (cost := cost_of(i, costs)) is not FREE) > _LONGEST:
        tests = [instruction for instruction in head.instructions if guard in instruction.outputs]
        if not (tests and branches.lacks_one(tests[-1], code)):
            return False
    before = set().union(*(graph.live_in[block] for block in head.successors))
    written = dict.fromkeys(reg for i in code for reg in i.outputs if reg in graph.live_in[after])
    head.instructions += [move(reg, Imm(0), head.span) for reg in written if reg not in before]
    for side in sides:
        needed = graph.live_in[after].union(*(graph.live_in[s] for s in sides if s is not side))
        guarded = _guarded(side, guard, side is head.successors[1], side is sides[0], needed)
        guarded[0].span = head.span
        head.instructions += guarded
    head.successors, head.selector = (after,), None
    return True


def predicate_short_branches(
    function: Function, costs: Mapping[str, Cost], listing: Sequence[int]
) -> None:
    branches = Branches(listing)
    for _ in range(_DEEPEST):
        graph = Graph(function)
        heads = [block for block in graph.order if len(block.successors) == 2]
        if not heads or not graph.live_in:  # asked for here, before any block changes
            return
        converted = [head for head in heads if _convert(graph, head, costs, branches)]
        if not converted:
            return
        simplify_flow(function)
