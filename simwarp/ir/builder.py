"""Writes a function, instruction by instruction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from simwarp.diagnostics.source import NOWHERE
from simwarp.ir.code import Block, Function, Instruction
from simwarp.ir.opcode import Opcode
from simwarp.ir.operands import Imm, Operand, Reg


class Builder:
    """Appends to `block`, and gives what it writes the place `span`."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.span = NOWHERE
        self.block = self.new_block()

    def new_block(self) -> Block:
        block = Block(span=self.span)
        self.function.blocks.append(block)
        return block

    def emit(
        self,
        opcode: Opcode,
        *inputs: Operand | float,
        outputs: Sequence[Reg] | None = None,
        **fields: Any,
    ) -> tuple[Reg, ...]:
        """Adds an instruction, with fresh outputs unless given some. Numbers take their input's
        type. `fields` are those of `Instruction`."""
        operands = tuple(
            Imm.of(operand, opcode.inputs[place]) if isinstance(operand, int | float) else operand
            for place, operand in enumerate(inputs)
        )
        written = tuple(
            [Reg(type.width) for type in opcode.outputs] if outputs is None else outputs
        )
        self.block.instructions.append(Instruction(opcode, written, operands, self.span, **fields))
        return written

    def value(self, opcode: Opcode, *inputs: Operand | float, **fields: Any) -> Reg:
        """`emit`, for the first output."""
        return self.emit(opcode, *inputs, **fields)[0]

    def end_block(self, *successors: Block, selector: Operand | None = None) -> None:
        """Says where the current block goes: see `Block`."""
        self.block.successors, self.block.selector = successors, selector
        self.block.span = self.span
