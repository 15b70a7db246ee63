"""Keeps in registers the local arrays that are only ever indexed by constants."""

from __future__ import annotations

from collections import defaultdict

from simwarp.ir import AddressOf, Effect, Function, Imm, Instruction, Reg, Space, Variable
from simwarp.ir.addresses import UNWRITTEN
from simwarp.ops import opcode
from simwarp.passes.editing import move


def _is_whole_element(instruction: Instruction, place: int, address: AddressOf) -> bool:
    form = instruction.opcode
    if place or form.effect not in (Effect.LOAD, Effect.STORE) or form.space is not Space.LOCAL:
        return False
    offset, size = address.offset + instruction.offset, form.access_size
    return (
        0 <= offset <= address.variable.size - size
        and offset % size == 0
        and size <= max(address.variable.align, form.element.size)
    )


def promote_locals(function: Function) -> bool:
    """False if there was none to promote."""
    sizes = defaultdict[Variable, set[int]](set)
    for instruction in function.instructions():
        for place, operand in enumerate(instruction.inputs):
            if isinstance(operand, AddressOf) and operand.variable.space is Space.LOCAL:
                fits = _is_whole_element(instruction, place, operand)
                sizes[operand.variable].add(instruction.opcode.element.size if fits else 0)
    promoted = {variable for variable, found in sizes.items() if len(found) == 1 and 0 not in found}
    cells: dict[tuple[Variable, int], Reg] = {}
    for block in function.blocks if promoted else ():
        instructions, block.instructions = block.instructions, []
        for access in instructions:
            address = access.inputs[0] if access.inputs else None
            if not isinstance(address, AddressOf) or address.variable not in promoted:
                block.instructions.append(access)
                continue
            type = access.opcode.element
            for n in range(access.opcode.access.elements):
                offset = address.offset + access.offset + n * type.size
                cell = cells.setdefault((address.variable, offset), Reg(type.width))
                if access.outputs:
                    copy = move(access.outputs[n], cell, access.span)
                    if type.bits < 32:
                        sign = "s" if type.is_signed else "u"
                        copy.opcode = opcode(f"cvt.{sign}32.{sign}{type.bits}")
                else:
                    copy = move(cell, access.inputs[1 + n], access.span)
                copy.guard, copy.negated = access.guard, access.negated
                block.instructions.append(copy)
    entry = function.blocks[0]
    entry.instructions[:0] = [
        move(cell, Imm(UNWRITTEN & (1 << cell.width) - 1), entry.span) for cell in cells.values()
    ]
    return bool(promoted)
