"""Marks the instructions that the machine does as part of another. They still run."""

from __future__ import annotations

from collections import Counter

from simwarp.engine.handlers import MEMORY_EFFECTS
from simwarp.ir import AddressOf, Block, Effect, Function, Imm, Instruction, Reg, Space, Unit
from simwarp.passes.editing import reads
from simwarp.timing.assembler.marks import mark, marks_of
from simwarp.timing.assembler.values import varying_operands

_LOGIC = ("and", "or", "xor", "not")
_SUMS = ("add", "sub", "neg")


def _is_free(instruction: Instruction) -> bool:
    """Modifiers of operands, and operands in constant memory."""
    form = instruction.opcode
    if form.effect is Effect.LOAD:
        is_fixed = isinstance(instruction.inputs[0], Imm | AddressOf)
        return is_fixed and form.space in (Space.CONST, Space.PARAM)
    return form.name == "not.pred" or (form.family in ("neg", "abs") and form.unit is not Unit.INT)


def _absorbs(user: Instruction, maker: Instruction) -> bool:
    """Whether one machine instruction does both."""
    outer, inner = user.opcode, maker.opcode
    if outer.unit not in (Unit.INT, Unit.INT_MULTIPLY) or inner.effect is not Effect.PURE:
        return False
    if outer.family in _LOGIC:
        return inner.family in _LOGIC or inner.family == "setp"
    if inner.unit is not Unit.INT:
        return False
    if outer.family == "setp":
        return inner.family in _LOGIC and user.inputs[1] == Imm(0)
    is_shift = inner.family in ("shl", "shr") and isinstance(maker.inputs[1], Imm)
    widens = inner.family == "cvt" and inner.inputs[0].bits == 32
    if outer.family in _SUMS:
        return inner.family in _SUMS or is_shift or widens
    return widens and outer.family in ("shl", "mad.lo", "mul.lo")


def _share_constants(block: Block) -> None:
    held: set[Imm] = set()
    for instruction in block.instructions:
        if instruction.opcode.unit in (Unit.FLOAT, Unit.DOUBLE):
            constants = {operand for operand in instruction.inputs if isinstance(operand, Imm)}
            if constants and constants <= held:
                mark(instruction, has_constants=True)
            held |= constants


def fold_instructions(function: Function) -> None:
    instructions, uses = list(function.instructions()), reads(function)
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
                instruction.opcode.family == "add"
                and isinstance(result, Reg)
                and uses[result] == as_address[result]
                and any(isinstance(operand, Imm | AddressOf) for operand in instruction.inputs)
            )
            if is_offset or _is_free(instruction):
                mark(instruction, folded=True)
            makers = [simple.pop(operand) for operand in instruction.inputs if operand in simple]
            maker = next((maker for maker in makers if _absorbs(instruction, maker)), None)
            if marks_of(instruction).folded:
                continue
            if maker:
                mark(maker, folded=True)
            elif result and uses[result] == 1 and not instruction.guard:
                simple[result] = instruction
