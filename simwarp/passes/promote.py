"""Keeps in registers the local variables that are only ever indexed by constants."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise

from simwarp.ir import AddressOf, Effect, Function, Imm, Instruction, Reg, Space, Variable, Width
from simwarp.ir.addresses import UNWRITTEN
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.passes.editing import move
from simwarp.passes.overwrites import mark_overwrites

_Piece = tuple[int, int]
"""An offset and a size."""


def _pieces(instruction: Instruction, address: AddressOf) -> list[_Piece] | None:
    """The elements that a valid load or store touches."""
    form = instruction.opcode
    if form.effect not in (Effect.LOAD, Effect.STORE) or form.space is not Space.LOCAL:
        return None
    offset, size, element = address.offset + instruction.offset, form.access_size, form.element.size
    fits = (
        0 <= offset <= address.variable.size - size
        and offset % size == 0
        and size <= max(address.variable.align, element)
    )
    return [(at, element) for at in range(offset, offset + size, element)] if fits else None


def _promotable(function: Function, checks: bool) -> dict[Variable, dict[_Piece, Reg]]:
    """With checks, only those whose lifetimes are marked, since the marks can then be kept."""
    touched = defaultdict[Variable, set[_Piece]](set)
    marked, escaped = set[Variable](), set[Variable]()
    for instruction in function.instructions():
        for place, operand in enumerate(instruction.inputs):
            if type(operand) is not AddressOf or operand.variable.space is not Space.LOCAL:
                continue
            pieces = touched[operand.variable]
            if instruction.opcode.op is Op.UNSET_LOCAL:
                marked.add(operand.variable)
            elif not place and (found := _pieces(instruction, operand)):
                pieces.update(found)
            else:
                escaped.add(operand.variable)

    def is_regular(pieces: set[_Piece]) -> bool:
        if checks:
            return all(sum(a) <= b[0] for a, b in pairwise(sorted(pieces)))
        return len({size for _, size in pieces}) == 1

    return {
        variable: {p: Reg(Width.DOUBLE if p[1] == 8 else Width.WORD) for p in sorted(pieces)}
        for variable, pieces in touched.items()
        if variable not in escaped and (variable in marked or not checks) and is_regular(pieces)
    }


def _as_copies(access: Instruction, cells: list[Reg]) -> list[Instruction]:
    copies, type = [], access.opcode.element
    for n, cell in enumerate(cells):
        if access.outputs:
            copy = move(access.outputs[n], cell, access.span)
            if type.bits < 32:
                sign = "s" if type.is_signed else "u"
                copy.opcode = opcode(f"cvt.{sign}32.{sign}{type.bits}")
        else:
            copy = move(cell, access.inputs[1 + n], access.span)
        copy.guard, copy.negated = access.guard, access.negated
        copies.append(copy)
    return copies


def promote_locals(function: Function, checks: bool = False) -> bool:
    """False if there was none to promote."""
    promoted = _promotable(function, checks)
    for block in function.blocks if promoted else ():
        instructions, block.instructions = block.instructions, []
        for i in instructions:
            address = i.inputs[0] if i.inputs else None
            if type(address) is not AddressOf or address.variable not in promoted:
                block.instructions.append(i)
                continue
            cells = promoted[address.variable]
            if i.opcode.op is Op.UNSET_LOCAL:
                block.instructions += [
                    Instruction(opcode("unset"), (cell,), (), i.span, detail=i.detail)
                    for cell in cells.values()
                ]
            else:
                block.instructions += _as_copies(i, [cells[p] for p in _pieces(i, address) or ()])
    if checks and promoted:  # a scalar may be a parameter, which each call sets afresh
        arrays = (cells for cells in promoted.values() if len(cells) > 1)
        mark_overwrites(function, {cell for cells in arrays for cell in cells.values()})
    entry = function.blocks[0]
    entry.instructions[:0] = [
        move(cell, Imm(UNWRITTEN & (1 << cell.width) - 1), entry.span)
        for cells in (() if checks else promoted.values())
        for cell in cells.values()
    ]
    return bool(promoted)
