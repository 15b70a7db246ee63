"""Reads and writes `.param` variables, which live in registers and not in memory."""

from __future__ import annotations

from simwarp.frontend.ptx.lowering import Lowering, Source
from simwarp.frontend.ptx.symbols import KernelParameter, Refusal, Slot
from simwarp.frontend.ptx.syntax import Node
from simwarp.ir import Arg, Opcode, Operand, Type, Width
from simwarp.ir.types import integer


def _elements(
    lowering: Lowering, form: Opcode, node: Node, parameter: KernelParameter | Slot, offset: int
) -> list[tuple[Source, int]]:
    """Each element of the operand, with its offset in the parameter."""
    type = form.element
    items, declaration = lowering.spread([node]), parameter.declaration
    if len(items) * type.size != form.access_size:
        raise Refusal(f"{lowering.spelling} has the wrong number of operands")
    # Compilers round a vector access up, past the end of an oddly sized parameter.
    limit = declaration.size + -declaration.size % declaration.align
    if not 0 <= offset <= limit - form.access_size or offset % type.size:
        raise Refusal(f"{lowering.spelling} at offset {offset} does not fit {declaration.name}")
    return [(item, offset + place * type.size) for place, item in enumerate(items)]


def load_parameter(
    lowering: Lowering, form: Opcode, result: Node, parameter: KernelParameter | Slot, offset: int
) -> None:
    type = form.element
    for item, at in _elements(lowering, form, result, parameter, offset):
        if isinstance(parameter, KernelParameter):
            bits: Operand = Arg(parameter.offset + at, type.size)
        else:
            bits = _extract(lowering, parameter, at, type)
        cell = lowering.written(item, type, loose=True)
        whole, part = integer(cell.width, type.is_signed), integer(type.bits, type.is_signed)
        extend = f"mov.b{whole.bits}" if whole == part else f"cvt.{whole}.{part}"
        lowering.emit(lowering.opcode(extend), [cell], [bits])


def _cell_number(slot: Slot, offset: int, type: Type) -> int:
    if offset + type.size > len(slot.cells) * slot.cell_size:
        raise Refusal(f"offset {offset} is outside {slot.declaration.name}")
    return offset // slot.cell_size


def _extract(lowering: Lowering, slot: Slot, offset: int, type: Type) -> Operand:
    first, shift = _cell_number(slot, offset, type), 8 * (offset % slot.cell_size)
    cell = slot.cells[first]
    if type.width > cell.width:
        return lowering.value("pack.b64.b32", *slot.cells[first : first + 2])
    cell = lowering.value(f"shr.u{cell.width}", cell, shift) if shift else cell
    return lowering.value("cvt.u32.u64", cell) if cell.width > type.width else cell


def store_parameter(
    lowering: Lowering, form: Opcode, source: Node, slot: Slot, offset: int
) -> None:
    type = form.element
    for item, at in _elements(lowering, form, source, slot, offset):
        value, first = lowering.read(item, type, loose=True), _cell_number(slot, at, type)
        cell = slot.cells[first]
        if type.width > cell.width:
            lowering.emit(lowering.opcode("unpack.b64.b32"), slot.cells[first : first + 2], [value])
        elif type.bits == cell.width:
            lowering.emit(lowering.opcode(f"mov.b{cell.width}"), [cell], [value])
        else:
            value = lowering.value("cvt.u64.u32", value) if cell.width == Width.DOUBLE else value
            position = 8 * (at % slot.cell_size)
            lowering.generic(f"bfi.b{cell.width}", [cell, value, cell, position, type.bits])
