"""Rewrites of the control flow."""

from __future__ import annotations

from collections import Counter

from simwarp.analysis.graph import Graph
from simwarp.ir import Block, Effect, Function, Imm, Instruction, Operand, Reg, Width
from simwarp.ops import opcode

_WHOLE_PATH = (Effect.BARRIER, Effect.COLLECTIVE, Effect.CALL)


def lift_guards(function: Function) -> None:
    """Turns the guard of an instruction that stops or moves a whole path into a branch."""
    for block in list(function.blocks):
        instructions, block.instructions = block.instructions, []
        for instruction in instructions:
            if instruction.guard is None or instruction.opcode.effect not in _WHOLE_PATH:
                block.instructions.append(instruction)
                continue
            rest = Block([], block.successors, block.selector, block.span)
            body = Block([instruction], (rest,), None, instruction.span)
            block.successors = (rest, body) if instruction.negated else (body, rest)
            block.selector, block.span = instruction.guard, instruction.span
            instruction.guard, instruction.negated = None, False
            function.blocks += [body, rest]
            block = rest


def branch_on_equal(
    function: Function,
    block: Block,
    value: Operand,
    cases: list[tuple[int, Block]],
    otherwise: Block,
) -> None:
    """Ends the block with a chain of comparisons."""
    bits = value.width if isinstance(value, Reg) else 64
    for number, target in cases:
        equal, rest = Reg(Width.PRED), Block(span=block.span)
        compare = Instruction(
            opcode(f"setp.eq.b{bits}"), (equal,), (value, Imm(number)), block.span
        )
        block.instructions.append(compare)
        block.successors, block.selector = (target, rest), equal
        function.blocks.append(rest)
        block = rest
    block.successors, block.selector = (otherwise,), None


def expand_switches(function: Function) -> None:
    for block in list(function.blocks):
        selector = block.selector
        if selector is None or isinstance(selector, Imm):
            continue
        if not isinstance(selector, Reg) or selector.width is not Width.PRED:
            *cases, last = block.successors
            branch_on_equal(function, block, selector, list(enumerate(cases)), last)


def _skip_empty(block: Block) -> Block:
    seen = []
    while not block.instructions and len(block.successors) == 1 and block not in seen:
        seen.append(block)
        block = block.successors[0]
    for passed in seen:
        passed.successors = (block,)
    return block


def simplify_flow(function: Function) -> None:
    """Decides constant branches, and drops empty, unreachable and needlessly split blocks."""
    for block in function.blocks:
        if isinstance(block.selector, Imm):
            bits, count = block.selector.bits, len(block.successors)
            block.successors = (
                block.successors[int(not bits) if count == 2 else min(bits, count - 1)],
            )
    for block in function.blocks:
        block.successors = tuple(map(_skip_empty, block.successors))
        if len(set(block.successors)) <= 1:
            block.successors, block.selector = block.successors[:1], None
    order = Graph(function).order
    edges = Counter(successor for block in order for successor in block.successors)
    merged = set()
    for block in order:
        while (
            block not in merged and len(block.successors) == 1 and edges[block.successors[0]] == 1
        ):
            following = block.successors[0]
            merged.add(following)
            block.instructions += following.instructions
            block.successors, block.selector, block.span = (
                following.successors,
                following.selector,
                following.span,
            )
    function.blocks = [block for block in order if block not in merged]


def make_exits_explicit(kernel: Function) -> None:
    """Threads that have nothing left to do exit where they are, without waiting for the others."""
    bare = {block for block in kernel.blocks if not block.instructions and not block.successors}
    for block in kernel.blocks:
        staying = tuple(successor for successor in block.successors if successor not in bare)
        if staying and len(staying) == len(block.successors):
            continue
        leave = Instruction(opcode("exit"), span=block.span)
        if staying:
            assert isinstance(block.selector, Reg)
            leave.guard, leave.negated = block.selector, block.successors[1] in bare
        block.instructions.append(leave)
        block.successors, block.selector = staying, None
