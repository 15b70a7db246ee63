"""Gives each `alloca` of a function its place: registers where they will do, or local memory."""

from __future__ import annotations

import math
from collections.abc import Iterator

from simwarp.frontend.llvm.lowering import Lowering, Value, registers_for
from simwarp.frontend.llvm.syntax import Body, Local, Statement
from simwarp.frontend.llvm.types import Array, Scalar, Type, Vector
from simwarp.frontend.ptx.lifetimes import declared_at
from simwarp.ir import AddressOf, Space, Variable
from simwarp.ir.code import Held
from simwarp.toolchains import debug_scopes


def shape_of(type: Type) -> tuple[tuple[int, ...], int]:
    """The extents of an array, and the size of an element."""
    shape = []
    while isinstance(type, Array) and not isinstance(type, Vector):
        shape.append(type.length)
        type = type.element
    return tuple(shape), type.size


def _names_used(statement: Statement) -> Iterator[tuple[int, str]]:
    for place, operand in enumerate(statement.operands):
        if isinstance(operand.value, Local):
            yield place, operand.value.name


def _moves_whole(statement: Statement, place: int, type: Type) -> bool:
    """Whether the operand is the address of a plain load or store of such a value."""
    if statement.words:
        return False
    if statement.opcode == "load":
        return place == 0 and statement.type == type
    return statement.opcode == "store" and place == 1 and statement.operands[0].type == type


def lay_out_frame(lowering: Lowering, body: Body) -> dict[Variable, debug_scopes.Local | None]:
    """Gives the variables that are in memory, with what the source says of each."""
    entry = next(iter(body.blocks.values()))
    fixed = (s for s in entry if s.opcode == "alloca" and s.result)
    allocas = {
        s.result or "": s for s in fixed if all(isinstance(o.value, int) for o in s.operands)
    }
    owners, escaped = {name: name for name in allocas}, set[str]()
    code = [statement for block in body.blocks.values() for statement in block]
    for statement in (s for s in code if s.opcode == "addrspacecast"):
        for _, name in _names_used(statement):
            if name in allocas and statement.result:
                owners[statement.result] = name
    for statement in (s for s in code if s.opcode != "addrspacecast" or s.result not in owners):
        for place, name in _names_used(statement):
            if name in owners and not _moves_whole(statement, place, allocas[owners[name]].type):
                escaped.add(owners[name])
    declared = {owners[name]: node for name, node in body.declared.items() if name in owners}
    in_memory, holds = dict[Variable, debug_scopes.Local | None](), dict[str, Held]()
    for name, statement in allocas.items():
        type = statement.type
        local = lowering.linker.debug.variable(declared[name]) if name in declared else None
        if isinstance(type, Scalar) and name not in escaped and not statement.operands:
            lowering.in_registers[name] = Value(type, registers_for(type, f"%{name}"))
            if local and local.name:
                holds[f"%{name}"] = Held(
                    local.name, declared_at(local, lowering.builder.span), True
                )
            continue
        count = math.prod(each.value for each in statement.operands if isinstance(each.value, int))
        shape, item_size = shape_of(type)
        variable = Variable(
            local.name if local and local.name else "a temporary",
            Space.LOCAL,
            max(type.size * count, 1),
            statement.align or type.align,
            item_size=item_size,
            shape=shape,
        )
        lowering.variables[name], in_memory[variable] = AddressOf(variable), local
    held = lowering.in_registers
    held |= {name: held[owner] for name, owner in owners.items() if owner in held}
    lowering.unit.function.holds = holds
    return in_memory
