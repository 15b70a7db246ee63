"""Branches, calls and returns."""

from __future__ import annotations

from collections.abc import Sequence

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.ptx.externals import EXTERNALS, call_external
from simwarp.frontend.ptx.linking import BUILD_TOGETHER
from simwarp.frontend.ptx.lowering import Lowering, expect_operands, lowers
from simwarp.frontend.ptx.names import FunctionName
from simwarp.frontend.ptx.symbols import Refusal, Register, Slot, cell_widths
from simwarp.frontend.ptx.syntax import Declaration, Group, Name, Node, Routine, Statement, Targets
from simwarp.ir import Block, Failure, Operand, Reg, Width
from simwarp.ir.types import U32, U64


def _plain(lowering: Lowering, statement: Statement, *words: str) -> None:
    if [word for word in statement.words[1:] if word != "uni"] != list(words):
        raise lowering.unsupported()


def _label(lowering: Lowering, node: Node) -> Block:
    block = lowering.names.find(node.text) if isinstance(node, Name) else None
    if not isinstance(block, Block):
        raise Refusal(f"{node.text if isinstance(node, Name) else 'the target'} is not a label")
    return block


def _targets(lowering: Lowering, node: Node) -> Targets | None:
    symbol = lowering.names.find(node.text) if isinstance(node, Name) else None
    return symbol if isinstance(symbol, Targets) else None


def _leave(lowering: Lowering, *successors: Block, selector: Operand | None = None) -> None:
    lowering.builder.end_block(*successors, selector=selector)
    lowering.builder.block = lowering.builder.new_block()


@lowers("bra")
def branch(lowering: Lowering, statement: Statement) -> None:
    _plain(lowering, statement)
    target, builder = _label(lowering, expect_operands(statement, 1)[0]), lowering.builder
    if lowering.guard is None:
        _leave(lowering, target)
        return
    onward = builder.new_block()
    successors = (onward, target) if lowering.negated else (target, onward)
    builder.end_block(*successors, selector=lowering.guard)
    builder.block = onward


@lowers("brx")
def indexed_branch(lowering: Lowering, statement: Statement) -> None:
    _plain(lowering, statement, "idx")
    index, table = expect_operands(statement, 2)
    targets = _targets(lowering, table)
    if targets is None or not targets.items:
        raise Refusal("brx.idx needs the label of a .branchtargets list")
    blocks = [_label(lowering, Name(item)) for item in targets.items]
    selector = lowering.value("mov.u32", lowering.read(index, U32))
    rejoin = lowering.branch_on_guard()
    lowering.builder.emit(
        lowering.opcode("trap"),
        selector,
        guard=lowering.value("setp.ge.u32", selector, len(blocks)),
        detail=Failure(Kind.INVALID_OPERAND, f"brx.idx to entry {{}} of {len(blocks)}"),
    )
    _leave(lowering, *blocks, selector=selector if len(blocks) > 1 else None)
    rejoin()


@lowers("ret", "exit")
def leave(lowering: Lowering, statement: Statement) -> None:
    _plain(lowering, statement)
    expect_operands(statement, 0)
    rejoin = lowering.branch_on_guard()
    if statement.words[0] == "exit" and not lowering.unit.routine.is_kernel:
        lowering.emit(lowering.opcode("exit"), [], [])
    _leave(lowering)
    rejoin()


@lowers("trap", "brkpt")
def trap(lowering: Lowering, statement: Statement) -> None:
    _plain(lowering, statement)
    failure = Failure(Kind.TRAP, f"the kernel executed {statement.words[0]}")
    lowering.emit(lowering.opcode("trap"), [], [], detail=failure)


@lowers("call")
def call(lowering: Lowering, statement: Statement) -> None:
    _plain(lowering, statement)
    operands = list(statement.operands)
    results, callee, arguments = _group(operands), operands[:1], _group(operands, 1)
    if not callee or not isinstance(callee[0], Name) or len(operands) > 2:
        raise Refusal("call needs the name or the address of a function")
    name = callee[0].text
    rejoin = lowering.branch_on_guard()
    if lowering.register(name) is None:
        _call_directly(lowering, name, results, arguments)
    else:
        _call_indirectly(lowering, operands, results, arguments)
    rejoin()


def _group(operands: list[Node], place: int = 0) -> tuple[Node, ...]:
    """Takes the bracketed list at this place, if there is one."""
    found = operands[place] if place < len(operands) else None
    if not isinstance(found, Group):
        return ()
    del operands[place]
    return found.items


def _cells(lowering: Lowering, node: Node) -> tuple[Reg, ...] | None:
    symbol = lowering.names.find(node.text) if isinstance(node, Name) else None
    return symbol.cells if isinstance(symbol, Slot | Register) else None


def _registers(lowering: Lowering, nodes: Sequence[Node]) -> list[Reg]:
    cells = [_cells(lowering, node) for node in nodes]
    if None in cells:
        raise Refusal("this call must pass declared registers or .param variables")
    return [cell for each in cells for cell in each or ()]


def _widths(declarations: Sequence[Declaration]) -> list[Width]:
    return [width for declaration in declarations for width in cell_widths(declaration)]


def _fits(routine: Routine, outputs: Sequence[Reg], inputs: Sequence[Reg]) -> bool:
    given = [cell.width for cell in outputs], [cell.width for cell in inputs]
    return given == (_widths(routine.results), _widths(routine.parameters))


def _call_directly(
    lowering: Lowering, name: str, results: Sequence[Node], arguments: Sequence[Node]
) -> None:
    routine, shown = lowering.linker.routine(name), FunctionName.of(name).name
    if routine is None or routine.is_kernel:
        raise Refusal(f"{shown} is not a declared function")
    if routine.body is None and name not in EXTERNALS:
        if name.removeprefix("__").startswith("cuda"):
            raise Refusal(
                f"{shown}: launching kernels from the device (dynamic parallelism) and the rest "
                "of the device's runtime API are not supported"
            )
        raise Refusal(f"{shown} is not defined in this module. {BUILD_TOGETHER}")
    inputs: list[Reg] = []
    for argument, declared in zip(arguments, routine.parameters):
        inputs += _cells(lowering, argument) or [
            lowering.value(f"mov.b{declared.type.width}", lowering.read(argument, declared.type))
        ]
    outputs = _registers(lowering, results)
    if len(arguments) != len(routine.parameters) or not _fits(routine, outputs, inputs):
        raise Refusal(f"the call does not match the parameters of {shown}")
    if routine.body is None:
        call_external(lowering, name, outputs, inputs)
        return
    unit = lowering.linker.unit(routine, lowering.builder.span)
    lowering.unit.callees.append(unit)
    lowering.emit(lowering.opcode("call"), outputs, inputs, detail=unit.function)


def _call_indirectly(
    lowering: Lowering, operands: Sequence[Node], results: Sequence[Node], arguments: Sequence[Node]
) -> None:
    linker = lowering.linker
    outputs, inputs = _registers(lowering, results), _registers(lowering, arguments)
    targets = _targets(lowering, operands[-1])
    listed = map(linker.routine, targets.items) if targets and targets.items else None
    units = [
        linker.unit(routine)
        for routine in listed or linker.pointed_to
        if routine and routine.body and not routine.is_kernel and _fits(routine, outputs, inputs)
    ]
    lowering.unit.callees += units
    pointer, functions = lowering.read(operands[0], U64), tuple(unit.function for unit in units)
    lowering.emit(lowering.opcode("call.indirect"), outputs, [pointer, *inputs], detail=functions)
