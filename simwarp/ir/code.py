"""Programs: functions made of blocks of instructions on virtual registers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from simwarp.diagnostics.source import NOWHERE, Span
from simwarp.ir.marks import UNMARKED, Marks
from simwarp.ir.opcode import Opcode
from simwarp.ir.operands import Operand, Reg, Variable
from simwarp.ir.operations import Op


@attrs.define(eq=False)
class Instruction:
    opcode: Opcode
    outputs: tuple[Reg, ...] = ()
    inputs: tuple[Operand, ...] = ()
    span: Span = NOWHERE
    """The user's line: for code inlined from a library, the line that called it."""
    guard: Reg | None = None
    """Only lanes where this predicate is true (false, if `negated`) execute it."""
    negated: bool = False
    offset: int = 0
    """Added to the address of a load, store or atomic. It fits in 32 signed bits."""
    detail: Any = None
    """For `call` a `Function`, for `call.indirect` a tuple of the functions that it may reach,
    for a host instruction a `HostCall`, for `note` a `Note`. See also `passes.overwrites`."""
    marks: Marks = UNMARKED
    line: int = 0
    """Of the PTX that it was lowered from, if its statement has a line to itself. Or else 0."""

    def registers_read(self) -> list[Reg]:
        read = [operand for operand in self.inputs if type(operand) is Reg]
        return read if self.guard is None else [*read, self.guard]


@attrs.frozen
class Note:
    """The inputs of a `note` are the new value of a variable of the source program."""

    name: str
    dtype: str
    """NumPy's name for the value. A complex value has two inputs, any other one."""


@attrs.frozen
class Held:
    """The variable of the source that a register holds."""

    name: str
    span: Span
    is_scalar: bool


@attrs.define(eq=False)
class Block:
    """Straight-line code, and where it goes next.

    With no successor the function returns, which in the kernel itself ends the thread. With one,
    it jumps. With more, `selector` picks: a predicate picks the first if true and the second if
    false, and a WORD picks by index (the last, if out of range).
    """

    instructions: list[Instruction] = attrs.Factory(list)
    successors: tuple[Block, ...] = attrs.field(default=(), repr=False)
    selector: Operand | None = None
    span: Span = NOWHERE
    """Of the branch or return."""


@attrs.define(eq=False)
class Function:
    name: str
    blocks: list[Block] = attrs.field(factory=list, repr=False)
    """The first is the entry."""
    parameters: tuple[Reg, ...] = ()
    results: tuple[Reg, ...] = ()
    """What these registers hold at a return goes to the outputs of the call."""
    address: int = 0
    """The value of a pointer to the function."""
    holds: Mapping[str, Held] = attrs.field(factory=dict, repr=False)
    """By the registers' names, as far as it is known."""
    computed_unset: tuple[Held, ...] = ()
    """Variables that, by the compiler's warning, a line computes with before they are set, each
    with that line. Even `-G` makes a constant of such a result."""

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def callees(self) -> list[Function]:
        found: dict[Function, None] = {}
        for instruction in self.instructions():
            if instruction.opcode.op is Op.CALL:
                found[instruction.detail] = None
            elif instruction.opcode.op is Op.CALL_INDIRECT:
                found |= dict.fromkeys(instruction.detail)
        return list(found)


@attrs.define(eq=False)
class Program:
    """A kernel and all that it calls. A front end builds it once; launches never change it."""

    kernel: Function
    variables: tuple[Variable, ...] = ()
    """Global and constant variables of its module, named by it or not."""
    fmad: bool = True
    """Whether a `mul` and an `add` or `sub`, with no rounding suffix, are fused."""
    unroll: bool = False
    """Whether short constant loops are unrolled: for code that no compiler has seen before."""
    replicates: bool = False
    """Whether several threads may hold one element of a tensor, as in what Triton compiles."""
    starts_unset: bool = False
    """Whether, to the checker, a register has no value until it is written."""
    unoptimised: bool = False
    """Whether it is as `-G` leaves it, so that a checked launch gains by optimising it first."""
    in_source_order: bool = False
    """Whether no optimiser has moved its instructions, or shared its registers among variables."""

    def functions(self) -> list[Function]:
        """The kernel, then everything that it can call."""
        found = [self.kernel]
        seen = {self.kernel}
        for function in found:
            found += [callee for callee in function.callees() if callee not in seen]
            seen.update(found[len(seen) :])
        return found
