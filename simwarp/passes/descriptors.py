"""Gives a matrix descriptor a shared address as short as a GPU's.

There such an address has 18 bits, so a program may shift it into a descriptor with no mask. Here
the bits above it hold the variable's number, which would spill into the next field.
"""

from __future__ import annotations

from simwarp.analysis.uses import Uses
from simwarp.ir import AddressOf, Effect, Function, Imm, Instruction, Operand, Reg, Space, Width
from simwarp.ir.addresses import PACKED_BITS
from simwarp.ir.effects import LANE_EFFECTS, WarpgroupProduct
from simwarp.ir.operations import Op
from simwarp.ops import opcode


def _is_shared_address(operand: Operand) -> bool:
    return isinstance(operand, AddressOf) and operand.variable.space is Space.SHARED


def _scales_to_chunks(i: Instruction) -> bool:
    shifts = i.opcode.op in (Op.SHR, Op.BFE) and i.inputs[1] == Imm(4)
    return shifts or (i.opcode.op is Op.DIV and i.inputs[1] == Imm(16))


def shorten_addresses(function: Function) -> None:
    descriptors = [
        operand
        for i in function.instructions()
        if isinstance(i.opcode.does, WarpgroupProduct)
        for operand, type in zip(i.inputs, i.opcode.inputs)
        if type.width is Width.DOUBLE
    ]
    if not descriptors:
        return
    uses = Uses(function.instructions())

    def computed(i: Instruction) -> tuple[Reg, ...]:
        return i.outputs if i.opcode.effect in LANE_EFFECTS and not _scales_to_chunks(i) else ()

    def computed_from(i: Instruction) -> list[Reg]:
        return i.registers_read() if computed(i) else []

    named = [i for i in uses.code if any(map(_is_shared_address, i.inputs))]
    derived = uses.dependents([reg for i in named for reg in computed(i)], computed)
    addresses = {reg for i in (*named, *(uses.code[n] for n in derived)) for reg in computed(i)}
    shifts = {
        i
        for i in (uses.code[n] for n in uses.sources(descriptors, computed_from))
        if i.opcode.effect is Effect.PURE
        and _scales_to_chunks(i)
        and (i.inputs[0] in addresses or _is_shared_address(i.inputs[0]))
    }
    for block in function.blocks:
        instructions, block.instructions = block.instructions, []
        for i in instructions:
            if i in shifts:
                short = Reg(i.opcode.inputs[0].width)
                inputs = i.inputs[0], Imm((1 << PACKED_BITS) - 1)
                mask = Instruction(opcode(f"and.b{short.width:d}"), (short,), inputs, i.span)
                block.instructions.append(mask)
                i.inputs = (short, *i.inputs[1:])
            block.instructions.append(i)
