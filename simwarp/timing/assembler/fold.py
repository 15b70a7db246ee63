"""Marks the instructions that the machine does as part of another. They still run."""

from __future__ import annotations

from collections import Counter

from simwarp.analysis.uses import read_counts
from simwarp.ir import AddressOf, Block, Effect, Function, Imm, Instruction, Reg, Space, Unit
from simwarp.ir.effects import MEMORY_EFFECTS
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.timing.assembler.marks import mark
from simwarp.timing.assembler.values import varying_operands

_LOGIC = (Op.AND, Op.OR, Op.XOR, Op.NOT)
_SUMS = (Op.ADD, Op.SUB, Op.NEG, Op.SATURATING_SUM)
_NOT = opcode("not.pred")


def _is_free(instruction: Instruction) -> bool:
    """Modifiers of operands, and operands in constant memory."""
    form = instruction.opcode
    if form.effect is Effect.LOAD:
        is_fixed = isinstance(instruction.inputs[0], Imm | AddressOf)
        return is_fixed and form.space in (Space.CONST, Space.PARAM)
    return form is _NOT or (form.op in (Op.NEG, Op.ABS) and form.unit is not Unit.INT)


def _absorbs(user: Instruction, maker: Instruction) -> bool:
    """Whether one machine instruction does both."""
    outer, inner = user.opcode, maker.opcode
    if outer.unit not in (Unit.INT, Unit.INT_MULTIPLY) or inner.effect is not Effect.PURE:
        return False
    if outer.op in _LOGIC:
        return inner.op in _LOGIC or inner.op is Op.COMPARE
    if inner.unit is not Unit.INT:
        return False
    if outer.op is Op.COMPARE:
        return inner.op in _LOGIC and user.inputs[1] == Imm(0)
    is_shift = inner.op in (Op.SHL, Op.SHR) and isinstance(maker.inputs[1], Imm)
    widens = inner.op in (Op.CONVERT, Op.CONVERT_SAT) and inner.inputs[0].bits == 32
    if outer.op in _SUMS:
        return inner.op in _SUMS or is_shift or widens
    return widens and outer.op in (Op.SHL, Op.MAD_LO, Op.MUL_LO)


def _share_constants(block: Block) -> None:
    held: set[Imm] = set()
    for instruction in block.instructions:
        if instruction.opcode.unit in (Unit.FLOAT, Unit.DOUBLE):
            constants = {operand for operand in instruction.inputs if isinstance(operand, Imm)}
            if constants and constants <= held:
                mark(instruction, has_constants=True)
            held |= constants


def fold_instructions(function: Function) -> None:
    instructions, uses = list(function.instructions()), read_counts(function)
    accesses = [i for i in instructions if i.opcode.effect in MEMORY_EFFECTS]
    as_address = Counter(access.inputs[0] for access in accesses)
    varying = varying_operands(instructions)
    for access in accesses:
        if access.inputs[0] not in varying:
            mark(access, uniform=True)
    for block in function.blocks:
        _share_constants(block)
        simple: dict[object, Instruction] = {}
        for instruction in block.instructions:
            result = instruction.outputs[0] if len(instruction.outputs) == 1 else None
            is_offset = (
                instruction.opcode.op is Op.ADD
                and isinstance(result, Reg)
                and uses[result] == as_address[result]
                and any(isinstance(operand, Imm | AddressOf) for operand in instruction.inputs)
            )
            if is_offset or _is_free(instruction):
                mark(instruction, folded=True)
            makers = [simple.pop(operand) for operand in instruction.inputs if operand in simple]
            maker = next((maker for maker in makers if _absorbs(instruction, maker)), None)
            if instruction.marks.folded:
                continue
            if maker:
                mark(maker, folded=True)
            elif result and uses[result] == 1 and not instruction.guard:
                simple[result] = instruction
