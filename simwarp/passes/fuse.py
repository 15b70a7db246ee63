"""Fuses multiplies with the additions that use them, where ptxas would."""

from __future__ import annotations

from collections import Counter

from simwarp.engine.ops import opcode
from simwarp.ir import Block, Function, Instruction, Operand, Reg
from simwarp.ir.graph import Graph
from simwarp.passes.editing import is_copy, move, stable_registers

_FLOATS = ("f16", "f16x2", "bf16", "bf16x2", "f32", "f64")


def _is_loose(instruction: Instruction, *families: str) -> bool:
    """Floating-point, with no rounding suffix."""
    form = instruction.opcode
    return (
        form.family in families
        and form.outputs[0].name in _FLOATS
        and form.modifiers.get("rounding") is None
        and form.inputs[0] == form.outputs[0]
    )


def fuse_multiplies(function: Function) -> None:
    if not any(_is_loose(instruction, "mul") for instruction in function.instructions()):
        return
    graph = Graph(function)
    stable = stable_registers(graph)
    # For a register that holds a product: the multiply, and whether it has been negated since.
    products: dict[Operand, tuple[Instruction, bool]] = {}
    homes: dict[Instruction, Block] = {}
    uses: Counter[Instruction] = Counter()
    sums: list[tuple[Instruction, list[tuple[int, Instruction, bool]]]] = []
    for block in graph.order:
        for instruction in block.instructions:
            form = instruction.opcode
            read = [(n, *products[o]) for n, o in enumerate(instruction.inputs) if o in products]
            for reg in instruction.outputs:
                products.pop(reg, None)
            plain = instruction.guard is None
            if (
                read
                and plain
                and (
                    is_copy(instruction)
                    or (form.family == "neg" and form.inputs == read[0][1].opcode.outputs)
                )
            ):
                products[instruction.outputs[0]] = read[0][1], read[0][2] ^ (form.family == "neg")
                continue
            if form.name != "note":
                uses.update(multiply for _, multiply, _ in read)
            if _is_loose(instruction, "mul") and plain and not form.modifiers.get("sat"):
                products[instruction.outputs[0]], homes[instruction] = (instruction, False), block
            elif _is_loose(instruction, "add", "sub"):
                alike = [
                    r
                    for r in read
                    if r[1].opcode.outputs == form.outputs
                    and r[1].opcode.modifiers.get("ftz") == form.modifiers.get("ftz")
                ]
                sums.append((instruction, [r for r in alike if homes[r[1]] is block]))
        for reg in [reg for reg in products if reg not in stable]:
            del products[reg]

    before: dict[Instruction, list[Instruction]] = {}
    factors: dict[Instruction, list[Reg]] = {}
    for total, candidates in sums:
        if not candidates:
            continue
        place, multiply, negated = min(candidates, key=lambda c: uses[c[1]])
        type = total.opcode.outputs[0]
        if multiply not in factors:  # its own inputs may be overwritten before the sum
            factors[multiply] = [Reg(type.width), Reg(type.width)]
            before[multiply] = [
                move(*pair, multiply.span) for pair in zip(factors[multiply], multiply.inputs)
            ]
        inputs: list[Operand] = [*factors[multiply], total.inputs[1 - place]]
        subtracts = total.opcode.family == "sub"
        before[total] = []
        for n, negate in ((0, negated ^ (subtracts and place == 1)), (2, subtracts and place == 0)):
            if negate:
                negative = Reg(type.width)
                before[total].append(
                    Instruction(opcode(f"neg.{type}"), (negative,), (inputs[n],), total.span)
                )
                inputs[n] = negative
        total.opcode, total.inputs = opcode("fma.rn" + total.opcode.name[3:]), tuple(inputs)
    for block in graph.order:
        block.instructions = [
            new for old in block.instructions for new in (*before.get(old, ()), old)
        ]
