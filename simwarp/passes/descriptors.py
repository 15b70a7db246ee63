"""Gives a matrix descriptor a shared address as short as a GPU's.

There such an address has 18 bits, so a program may shift it into a descriptor with no mask. Here
the bits above it hold the variable's number, which would spill into the next field.
"""

from __future__ import annotations

from collections.abc import Container

from simwarp.analysis.uses import Uses
from simwarp.ir import AddressOf, Effect, Function, Imm, Instruction, Operand, Reg, Space, Width
from simwarp.ir.addresses import PACKED_BITS, SHARED_WINDOW
from simwarp.ir.effects import LANE_EFFECTS, WarpgroupProduct
from simwarp.ir.operations import Op
from simwarp.ops import opcode

_SCALING = Op.SHL, Op.MUL_LO, Op.MUL_WIDE, Op.MAD_LO, Op.MAD_WIDE


def _is_shared_address(operand: Operand) -> bool:
    return isinstance(operand, AddressOf) and operand.variable.space is Space.SHARED


def _gives_shared_address(i: Instruction) -> bool:
    """It names one, or is a `cvta.to.shared`."""
    converts = i.opcode.op is Op.ADD and i.inputs[1] == Imm(-SHARED_WINDOW)
    return converts or any(map(_is_shared_address, i.inputs))


def _scales_to_chunks(i: Instruction) -> bool:
    shifts = i.opcode.op in (Op.SHR, Op.BFE) and i.inputs[1] == Imm(4)
    return shifts or (i.opcode.op is Op.DIV and i.inputs[1] == Imm(16))


def _shifts_towards(
    uses: Uses, ends: list[Operand], not_from: Container[Op | None], not_to: Container[Op | None]
) -> set[Instruction]:
    """Those that turn a shared address into chunks for one of the `ends`. No operation of
    `not_from` lies before them, and none of `not_to` after."""

    def passes(i: Instruction, barred: Container[Op | None]) -> bool:
        is_barred = i.opcode.op in barred or _scales_to_chunks(i)
        return i.opcode.effect in LANE_EFFECTS and not is_barred

    def computed(i: Instruction) -> tuple[Reg, ...]:
        return i.outputs if passes(i, not_from) else ()

    named = [i for i in uses.code if _gives_shared_address(i)]
    derived = uses.dependents([reg for i in named for reg in computed(i)], computed)
    addresses = {reg for i in (*named, *(uses.code[n] for n in derived)) for reg in computed(i)}
    sources = uses.sources(ends, lambda i: i.registers_read() if passes(i, not_to) else [])
    return {
        i
        for i in (uses.code[n] for n in sources)
        if i.opcode.effect is Effect.PURE
        and _scales_to_chunks(i)
        and (i.inputs[0] in addresses or _is_shared_address(i.inputs[0]))
    }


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
    # What is stored may be a descriptor too, unless it comes of a distance or is scaled back.
    stored = [x for i in uses.code if i.opcode.effect is Effect.STORE for x in i.inputs[1:]]
    shifts = _shifts_towards(uses, descriptors, (), ())
    shifts |= _shifts_towards(uses, stored, (Op.SUB, Op.COMPARE), _SCALING)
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
