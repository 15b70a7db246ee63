"""`alloca`, which takes bytes from a fixed reserve in the function's frame."""

from __future__ import annotations

from simwarp.diagnostics.findings import Kind
from simwarp.frontend.ptx.lowering import Lowering, Source, expect_operands, lowers
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Node, Statement
from simwarp.ir import AddressOf, Failure, Instruction, Reg, Space, Variable, Width
from simwarp.ir.types import U64

RESERVE_BYTES = 4096
"""Four times the stack that CUDA gives a thread by default."""
MAX_ALIGNMENT = 256


def _operands(lowering: Lowering, statement: Statement, *counts: int) -> tuple[Node, ...]:
    if statement.words[1:] != ("u64",):
        raise lowering.unsupported()
    return expect_operands(statement, *counts)


def _stack(lowering: Lowering) -> tuple[Variable, Reg]:
    """The reserve, and the register that holds the address of its first free byte."""
    if lowering.stack is None:
        reserve = Variable("the memory from alloca", Space.LOCAL, RESERVE_BYTES, MAX_ALIGNMENT)
        top = Reg(Width.DOUBLE, "stack")
        start = Instruction(lowering.opcode("mov.u64"), (top,), (AddressOf(reserve),))
        lowering.prologue.instructions.append(start)
        lowering.stack = reserve, top
    return lowering.stack


@lowers("stacksave")
def save(lowering: Lowering, statement: Statement) -> None:
    lowering.assign(_operands(lowering, statement, 1)[0], U64, _stack(lowering)[1])


@lowers("stackrestore")
def restore(lowering: Lowering, statement: Statement) -> None:
    lowering.assign(_stack(lowering)[1], U64, _operands(lowering, statement, 1)[0])


@lowers("alloca")
def allocate(lowering: Lowering, statement: Statement) -> None:
    result, wanted, align, *_ = *_operands(lowering, statement, 2, 3), 8
    if not isinstance(align, int) or align.bit_count() != 1 or not 0 < align <= MAX_ALIGNMENT:
        raise Refusal(f"alloca aligns to a power of two, at most {MAX_ALIGNMENT}")
    take_from_stack(lowering, result, wanted, align)


def take_from_stack(lowering: Lowering, result: Source, wanted: Source, align: int) -> None:
    reserve, top = _stack(lowering)
    rejoin = lowering.branch_on_guard()
    size = lowering.read(wanted, U64)
    start = lowering.value("and.b64", lowering.value("add.u64", top, align - 1), -align)
    room = lowering.value("sub.u64", AddressOf(reserve, RESERVE_BYTES), start)
    message = f"alloca of {{}} bytes overflows the {RESERVE_BYTES} that a function may take"
    lowering.builder.emit(
        lowering.opcode("trap"),
        size,
        guard=lowering.value("setp.gt.u64", size, room),
        detail=Failure(Kind.STACK_OVERFLOW, message),
    )
    lowering.generic("add.u64", [top, start, size])
    lowering.assign(result, U64, start)
    rejoin()
