"""Walks the body of a function: its blocks, their phis and their branches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs

from simwarp.diagnostics.findings import Kind
from simwarp.diagnostics.source import Span
from simwarp.frontend.llvm import (  # noqa: F401  (they fill the tables)
    amdgpu,
    amdgpu_arithmetic,
    ascend,
    atomics,
    calls,
    matrix,
    ockl,
    packed,
)
from simwarp.frontend.llvm.frame import lay_out_frame
from simwarp.frontend.llvm.integers import compare
from simwarp.frontend.llvm.lowering import Lowering, Value, malformed, registers_for
from simwarp.frontend.llvm.memory import Address, load
from simwarp.frontend.llvm.overflow import in_saturating_mode
from simwarp.frontend.llvm.syntax import Body, Routine, Statement
from simwarp.frontend.llvm.types import I1, round_up
from simwarp.frontend.ptx.lifetimes import mark_lifetimes
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import Block, Failure, Imm, Reg
from simwarp.ir.addresses import PARAM_ADDRESS
from simwarp.toolchains.libraries import is_library

if TYPE_CHECKING:
    from simwarp.frontend.llvm.linker import Linker, Unit

_UNREACHABLE = Failure(
    Kind.TRAP,
    "the kernel has come to code that the compiler takes to be unreachable",
    "look for a function that ends without its `return`, or for other undefined behaviour",
)


def parameter_places(kernel: Routine) -> list[tuple[int, int]]:
    """The offset and the size of each in the kernel's arguments, as HIP lays them out."""
    places, end = [], 0
    for argument in kernel.arguments:
        type = argument.by_reference or argument.type
        start = round_up(end, (argument.by_reference and argument.align) or type.align)
        places.append((start, type.size))
        end = start + type.size
    return places


def _in_order(body: Body) -> list[str]:
    """The blocks that can be reached, each after all those that dominate it."""
    entry = next(iter(body.blocks))
    seen, order, stack = {entry}, [], [(entry, reversed(body.blocks[entry][-1].labels))]
    while stack:
        label = next((each for each in stack[-1][1] if each not in seen), None)
        if label is None:
            order.append(stack.pop()[0])
        elif label not in body.blocks:
            raise malformed(f"there is no block {label}")
        else:
            seen.add(label)
            stack.append((label, reversed(body.blocks[label][-1].labels)))
    return order[::-1]


class _Walk:
    def __init__(self, linker: Linker, unit: Unit) -> None:
        self._lowering = Lowering(linker, unit)
        self._unit, self._builder = unit, self._lowering.builder
        self._body = linker.outline.body(unit.routine)
        self._blocks: dict[str, Block] = {}
        self._incoming: dict[Statement, tuple[Reg, ...]] = {}
        """For each phi, what the blocks before it write. So phis may read each other."""
        self._has_failed = False

    def _locate(self, frames: Sequence[Span]) -> None:
        own = [frame for frame in frames if not is_library(frame.file)]
        self._lowering.in_users_line = own[:1] == list(frames[:1]) != []
        if own:
            self._builder.span = attrs.evolve(own[0], callers=tuple(own[1:]))
        elif frames:
            self._builder.span = self._unit.caller or frames[-1]

    def run(self) -> None:
        lowering, routine, builder = self._lowering, self._unit.routine, self._builder
        linker, function = lowering.linker, self._unit.function
        self._locate([linker.debug.start(routine) or linker.outline.span(routine.lines.start)])
        try:
            order = _in_order(self._body)
            in_memory = lay_out_frame(lowering, self._body)
            self._receive(routine)
        except Refusal as refusal:
            self._unit.problems.append((builder.span, str(refusal)))
            return
        builder.block.span = builder.span
        self._blocks = {label: Block() for label in order}
        builder.end_block(self._blocks[order[0]])
        for label, block in self._blocks.items():
            builder.block = block
            function.blocks.append(block)
            for statement in self._body.blocks[label]:
                self._statement(label, statement)
        mark_lifetimes(function, in_memory, routine.is_kernel)

    def _receive(self, routine: Routine) -> None:
        lowering, function = self._lowering, self._unit.function
        if not routine.is_kernel:
            values = [Value(each.type, registers_for(each.type)) for each in routine.arguments]
            lowering.values |= {each.name: value for each, value in zip(routine.arguments, values)}
            function.parameters = tuple(c for v in values for c in v.cells if isinstance(c, Reg))
            function.results = registers_for(routine.result)
            lowering.copy(function.results, [Imm(0)] * len(function.results))
            return
        places = parameter_places(routine)
        self._unit.parameter_bytes = sum(places[-1]) if places else 0
        for argument, (offset, _) in zip(routine.arguments, places):
            address, type = Address(Imm(PARAM_ADDRESS + offset), ""), argument.type
            cells = (
                (address.base,)
                if argument.by_reference
                else load(lowering, address, type, type.align)
            )
            lowering.values[argument.name] = Value(type, cells)

    def _statement(self, label: str, statement: Statement) -> None:
        lowering = self._lowering
        if statement.location:
            self._locate(lowering.linker.debug.frames(statement.location))
        if statement.result in lowering.in_registers:
            return
        try:
            if statement.opcode in ("br", "switch", "ret", "unreachable"):
                self._leave(label, statement)
                return
            value = self._phi(statement) if statement.opcode == "phi" else lowering.lower(statement)
            if lowering.saturates and value is not None:
                value = in_saturating_mode(lowering, statement, value)
            if statement.result is not None:
                lowering.values[statement.result] = _checked(value)
        except Refusal as refusal:
            # What uses a result that was refused is not at fault itself.
            if not (self._has_failed and "malformed" in str(refusal)):
                self._unit.problems.append((self._builder.span, str(refusal)))
            self._has_failed = True

    def _incoming_of(self, phi: Statement) -> tuple[Reg, ...]:
        if phi not in self._incoming:
            self._incoming[phi] = registers_for(phi.type)
        return self._incoming[phi]

    def _phi(self, phi: Statement) -> Value:
        return Value(phi.type, self._lowering.copied(Value(phi.type, self._incoming_of(phi))))

    def _leave(self, label: str, statement: Statement) -> None:
        lowering, builder, opcode = self._lowering, self._builder, statement.opcode
        for successor in dict.fromkeys(statement.labels):
            for phi in self._body.blocks[successor]:
                if phi.opcode != "phi":
                    break
                if label not in phi.labels:
                    raise malformed(f"a phi has no value for the block {label}")
                value = lowering.read(phi.operands[phi.labels.index(label)])
                lowering.copy(self._incoming_of(phi), value.cells)
        targets = [self._blocks[each] for each in statement.labels]
        values = [lowering.read(each) for each in statement.operands]
        types = [value.type for value in values]
        if opcode == "switch":
            for case, target in zip(values[1:], targets[1:]):
                onward = builder.new_block()
                builder.end_block(target, onward, selector=compare(lowering, "eq", values[0], case))
                builder.block = onward
            builder.end_block(targets[0])
        elif opcode == "br" and (types, len(targets)) in (([], 1), ([I1], 2)):
            builder.end_block(*targets, selector=lowering.copied(values[0])[0] if values else None)
        elif opcode == "ret" and not targets and types in ([], [self._unit.routine.result]):
            lowering.copy(self._unit.function.results, values[0].cells if values else ())
            builder.end_block()
        elif opcode == "unreachable" and not targets:
            lowering.emit("trap", detail=_UNREACHABLE)
            builder.end_block()
        else:
            raise malformed(f"the operands do not fit {opcode}")


def _checked(value: Value | None) -> Value:
    if value is None or len(value.cells) != len(value.type.cells):
        raise malformed("the instruction gives no such value")
    for cell, (_, type) in zip(value.cells, value.type.cells):
        if isinstance(cell, Reg) and cell.width is not type.width:
            raise malformed("the instruction gives a value of another size")
    return value


def lower_function(linker: Linker, unit: Unit) -> None:
    """Fills in the unit's function, or else its problems."""
    _Walk(linker, unit).run()
