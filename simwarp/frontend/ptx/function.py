"""Walks the body of a function: its declarations, labels and statements."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from simwarp.diagnostics.source import Span
from simwarp.frontend.ptx.body import Body
from simwarp.frontend.ptx.frame import Frame
from simwarp.frontend.ptx.inlined import InlinedCalls
from simwarp.frontend.ptx.lifetimes import declared_at, mark_lifetimes
from simwarp.frontend.ptx.lowering import Lowering
from simwarp.frontend.ptx.source_rules import SourceRules
from simwarp.frontend.ptx.special_registers import WORKSPACE
from simwarp.frontend.ptx.symbols import (
    KernelParameter,
    Namespace,
    Refusal,
    Register,
    Slot,
    lay_out,
)
from simwarp.frontend.ptx.syntax import Declaration, Label, Routine, Scope, Statement, Targets
from simwarp.ir import Block, Reg
from simwarp.ir.code import Held
from simwarp.ir.marks import ROLLED
from simwarp.toolchains.libraries import is_library

if TYPE_CHECKING:
    from simwarp.frontend.ptx.linker import Linker, Unit


def kernel_parameters(routine: Routine) -> tuple[list[KernelParameter], int]:
    return lay_out(routine.parameters, WORKSPACE.size)


def lower_function(linker: Linker, unit: Unit, body: Body) -> None:
    """Fills in the unit's function, or else its problems."""
    lowering = Lowering(linker, unit)
    builder, routine, function = lowering.builder, unit.routine, unit.function
    builder.span = _span(lowering, body.source, routine.position)
    if linker.scopes:
        scope = linker.scopes.of(routine.name)
        lowering.frame = Frame.of(body.scope, scope)
        lowering.inlined = InlinedCalls(scope.inlined, body.source)
        lowering.rules = SourceRules(lowering, body.scope)
        in_memory = {local.name for local in scope.in_frame.values()}
        function.computed_unset = tuple(h for h in linker.computed_unset if h.name not in in_memory)
        function.holds = {
            register: Held(
                local.name, declared_at(local, builder.span), local.type.dtype is not None
            )
            for register, local in scope.in_registers.items()
        }
    try:
        if routine.is_kernel:
            for parameter in kernel_parameters(routine)[0]:
                lowering.names.define(parameter.declaration.name, parameter)
        else:
            function.parameters = _declare_cells(lowering, routine.parameters)
            function.results = _declare_cells(lowering, routine.results)
    except Refusal as refusal:
        unit.problems.append((builder.span, str(refusal)))
        return
    _clear(lowering, function.results)
    _continue_at(lowering, builder.new_block())
    _walk(lowering, body.scope)
    builder.end_block()
    _drop_unreachable(function.blocks)
    if linker.starts_unset:
        mark_lifetimes(function, lowering.frame.locals if lowering.frame else {}, routine.is_kernel)


def _span(lowering: Lowering, source: Span | None, position: int) -> Span:
    if source is not None and not is_library(source.file):
        return source
    return lowering.unit.caller or source or lowering.linker.outline.text.span(position)


def _declare_cells(lowering: Lowering, declarations: Iterable[Declaration]) -> tuple[Reg, ...]:
    cells: list[Reg] = []
    for declared in declarations:
        if declared.space not in ("reg", "param"):
            raise Refusal(f"{declared.name} must be a .reg or a .param")
        in_register = declared.space == "reg"
        symbol = (
            Register.declared(declared, declared.name) if in_register else Slot.declared(declared)
        )
        lowering.names.define(declared.name, symbol)
        cells += symbol.cells
    return tuple(cells)


def _clear(lowering: Lowering, cells: Iterable[Reg]) -> None:
    """A parameter is written piece by piece, and its padding never."""
    for cell in cells:
        move = "mov.pred" if cell.width == 1 else f"mov.b{cell.width}"
        lowering.builder.emit(lowering.opcode(move), 0, outputs=[cell])


def _declare(lowering: Lowering, declaration: Declaration) -> None:
    if declaration.count is not None:
        if declaration.space != "reg":
            raise Refusal(f"a range of .{declaration.space} variables is not supported")
        lowering.names.define_range(declaration)
    elif declaration.space == "reg":
        _declare_cells(lowering, [declaration])
    elif declaration.space == "param":
        _clear(lowering, _declare_cells(lowering, [declaration]))
    else:
        lowering.names.define(declaration.name, lowering.linker.variable(declaration))


def _continue_at(lowering: Lowering, block: Block) -> None:
    lowering.builder.end_block(block)
    lowering.builder.block = block
    lowering.builder.function.blocks.append(block)


def _walk(lowering: Lowering, scope: Scope) -> None:
    outer, unit, builder = lowering.names, lowering.unit, lowering.builder
    lowering.names = Namespace(outer)
    labels = {item: Block() for item in scope.items if isinstance(item, Label)}
    for named in scope.items:
        if isinstance(named, Label | Targets):
            try:
                lowering.names.define(
                    named.name, labels[named] if isinstance(named, Label) else named
                )
            except Refusal as refusal:
                unit.problems.append((builder.span, str(refusal)))
    for item in scope.items:
        if isinstance(item, Scope):
            _walk(lowering, item)
        elif isinstance(item, Label):
            _continue_at(lowering, labels[item])
            if lowering.inlined:
                lowering.inlined.reach(item.name)
        elif not isinstance(item, Targets):
            _lower(lowering, item)
    for label in scope.rolled:
        for instruction in labels[label].instructions:
            instruction.marks = ROLLED
    lowering.names = outer


def _lower(lowering: Lowering, item: Statement | Declaration) -> None:
    unit, builder = lowering.unit, lowering.builder
    try:
        if isinstance(item, Declaration):
            _declare(lowering, item)
        else:
            known = lowering.inlined and item.line and lowering.inlined.users_span(item.line)
            builder.span = known or _span(lowering, item.source, item.position)
            if lowering.rules:
                lowering.rules.before(item)
            code, first = builder.block.instructions, len(builder.block.instructions)
            lowering.statement(item)
            line = lowering.linker.outline.text.own_line(item.position)
            for instruction in code[first:]:
                instruction.line = line
            unit.spellings.setdefault(lowering.spelling, builder.span)
    except Refusal as refusal:
        in_ptx = lowering.linker.outline.text.span(item.position)
        unit.problems.append(
            (builder.span if isinstance(item, Statement) else in_ptx, str(refusal))
        )


def _drop_unreachable(blocks: list[Block]) -> None:
    """Also leaves each block where it was last appended, which is the order of the text."""
    reached, waiting = {blocks[0]}, [blocks[0]]
    while waiting:
        fresh = set(waiting.pop().successors) - reached
        reached |= fresh
        waiting += fresh
    blocks[:] = [block for block in dict.fromkeys(reversed(blocks)) if block in reached][::-1]
