"""Joins pairs of integer instructions into one, which halves their cost in the interpreter."""

from __future__ import annotations

from simwarp.analysis.graph import Graph
from simwarp.ir import Function, Imm, Instruction, Operand
from simwarp.ops import opcode
from simwarp.passes.algebra import WIDENINGS, Expression, plain_integer
from simwarp.passes.editing import reads, stable_registers


def _as_product(instruction: Instruction, widened: dict[Operand, Instruction]) -> Expression | None:
    """The `mad`, and its factors, that would add this instruction's result to something."""
    form, name = instruction.opcode, plain_integer(instruction.opcode)
    if name == "mul.wide":
        return opcode(f"mad.wide.{form.inputs[0]}"), instruction.inputs
    if name not in ("shl", "mul.lo"):
        return None
    a, b = instruction.inputs
    if name == "shl":
        if not isinstance(b, Imm) or b.bits > 30:
            return None
        b = Imm(1 << b.bits)
    if a in widened and isinstance(b, Imm) and b.bits < 1 << 31:
        return opcode(f"mad.wide.{WIDENINGS[widened[a].opcode.name]}"), (widened[a].inputs[0], b)
    return opcode(f"mad.lo.s{form.outputs[0].bits}"), (a, b)


def combine_pairs(function: Function) -> None:
    """Needs numbered values: what it reads must not change."""
    uses, stable = reads(function), stable_registers(Graph(function))
    widened: dict[Operand, Instruction] = {}
    for block in function.blocks:
        products: dict[Operand, Expression] = {}
        for instruction in block.instructions:
            if instruction.guard or not stable.issuperset(
                (*instruction.outputs, *instruction.registers_read())
            ):
                continue
            if instruction.opcode.name in WIDENINGS:
                widened[instruction.outputs[0]] = instruction
            elif product := _as_product(instruction, widened):
                # A wide product that several sums share is still cheaper redone than read back.
                if uses[instruction.outputs[0]] == 1 or product[0].family == "mad.wide":
                    products[instruction.outputs[0]] = product
            elif plain_integer(instruction.opcode) == "add":
                for term, other in (instruction.inputs, instruction.inputs[::-1]):
                    if term in products:
                        instruction.opcode, factors = products[term]
                        instruction.inputs = (*factors, other)
                        break
