"""Joins pairs of integer instructions into one, which halves their cost in the interpreter."""

from __future__ import annotations

from simwarp.analysis.graph import Graph
from simwarp.analysis.uses import read_counts, stable_registers
from simwarp.ir import Function, Imm, Instruction, Operand
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.passes.algebra import WIDENINGS, Expression, plain_integer


def _as_product(instruction: Instruction, widened: dict[Operand, Instruction]) -> Expression | None:
    """The `mad`, and its factors, that would add this instruction's result to something."""
    form, op = instruction.opcode, plain_integer(instruction.opcode)
    if op is Op.MUL_WIDE:
        return opcode(f"mad.wide.{form.inputs[0]}"), instruction.inputs
    if op not in (Op.SHL, Op.MUL_LO):
        return None
    a, b = instruction.inputs
    if op is Op.SHL:
        if not isinstance(b, Imm) or b.bits > 30:
            return None
        b = Imm(1 << b.bits)
    if a in widened and isinstance(b, Imm) and b.bits < 1 << 31:
        return opcode(f"mad.wide.{widened[a].opcode.inputs[0]}"), (widened[a].inputs[0], b)
    return opcode(f"mad.lo.s{form.outputs[0].bits}"), (a, b)


def combine_pairs(function: Function) -> None:
    """Needs numbered values: what it reads must not change."""
    uses, stable = read_counts(function), stable_registers(Graph(function))
    widened: dict[Operand, Instruction] = {}
    for block in function.blocks:
        products: dict[Operand, Expression] = {}
        for instruction in block.instructions:
            if instruction.guard or not stable.issuperset(
                (*instruction.outputs, *instruction.registers_read())
            ):
                continue
            if instruction.opcode in WIDENINGS:
                widened[instruction.outputs[0]] = instruction
            elif product := _as_product(instruction, widened):
                # A wide product that several sums share is still cheaper redone than read back.
                if uses[instruction.outputs[0]] == 1 or product[0].op is Op.MAD_WIDE:
                    products[instruction.outputs[0]] = product
            elif plain_integer(instruction.opcode) is Op.ADD:
                for term, other in (instruction.inputs, instruction.inputs[::-1]):
                    if term in products:
                        instruction.opcode, factors = products[term]
                        instruction.inputs = (*factors, other)
                        break
