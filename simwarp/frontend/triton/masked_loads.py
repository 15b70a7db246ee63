"""Triton leaves the masked-off lanes of a load without `other` undefined, and its code zeroes them.

Such loads are found in Triton's IR, and tagged through the column of their place. From the lowered
program comes a second one, for the checker, in which those lanes are still zero, but undefined.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from simwarp.analysis.uses import Uses
from simwarp.diagnostics.source import Span
from simwarp.ir import (
    AddressOf,
    Block,
    Effect,
    Function,
    Imm,
    Instruction,
    Operand,
    Program,
    Reg,
    Space,
    Width,
)
from simwarp.ir.addresses import UNWRITTEN
from simwarp.ir.builder import Builder
from simwarp.ir.effects import LANE_EFFECTS, AsyncCopy
from simwarp.ops import opcode
from simwarp.ops.unset import Unset
from simwarp.passes.editing import copy_blocks, move

_WITHOUT_OTHER, _CONTROL = 1, 2
"""Tags: a masked load without `other`, and an `if` or a loop of the kernel's own."""
_TAG_BITS = 2
_CONTROL_OPS = ("scf.if", "scf.for", "scf.while", "scf.condition", "cf.cond_br")
_COLUMN = re.compile(
    r"((?:(?:\.loc|inlined_at)\s+\d+ |!DILocation\(line: )(\d+)(?: |, column: )|@\[ [^@\n]+?:\d+:)"
    r"(\d+)"
)
_MASKED_OFF = Unset(
    "a masked-off lane of tl.load", "give the load an `other`, or drop the lane with tl.where"
)

Tags = dict[tuple[int, int], int]
"""By line and column."""


def find_tags(module: Any) -> Tags:
    """Takes Triton's IR before it is pipelined, which masks more loads."""
    text = str(module)
    aliases = dict(re.findall(r"^(#loc\d*) = (.*)$", text, re.MULTILINE))

    def place(location: str) -> tuple[int, int]:
        """The innermost, which comes first."""
        found = re.search(r'":(\d+):(\d+)|#loc\d*', location)
        if found and not found[1]:
            return place(aliases[found[0]])
        return (int(found[1]), int(found[2])) if found else (0, 0)

    tags: Tags = {}
    opened: dict[str, str] = {}
    for line in text.splitlines():
        indent, location = line[: len(line) - len(line.lstrip())], line.rpartition(" loc(")[2]
        name = re.match(r' *(?:%\S+ = )?"?([\w.]*)', line)
        assert name
        op = opened.get(indent, "") if line.lstrip().startswith("}") else name[1]
        if line.endswith("{"):  # its location comes after its regions
            opened[indent] = op
        elif op == "tt.load":
            operands = line.partition("tt.load")[2].partition(" : ")[0].count("%")
            # A helper that is called with and without `other` gets the benefit of the doubt.
            tag = _WITHOUT_OTHER * (operands == 2)
            tags[place(location)] = min(tag, tags.get(place(location), tag))
        elif op in _CONTROL_OPS:
            tags.setdefault(place(location), _CONTROL)
    return tags


def tag_columns(code: str, tags: Tags) -> str:
    """Columns stay distinct, since PTX's `inlined_at` names an earlier `.loc` by its place."""

    def tagged(place: re.Match[str]) -> str:
        line, column = int(place[2] or 0), int(place[3])
        return f"{place[1]}{column << _TAG_BITS | tags.get((line, column), 0)}"

    return _COLUMN.sub(tagged, code)


def _tag(located: Block | Instruction) -> int:
    return located.span.column % (1 << _TAG_BITS)


def _untagged(span: Span) -> Span:
    """Nothing is lost: Triton's column is that of the last operand that it looked at."""
    return attrs.evolve(span, column=0, callers=tuple(map(_untagged, span.callers)))


def _is_copy(instruction: Instruction) -> bool:
    does = instruction.opcode.does
    return isinstance(does, AsyncCopy) and len(does.touches) == 2 and not does.writes_tensor


def _accesses(instruction: Instruction, effect: Effect, space: Space) -> bool:
    return instruction.opcode.effect is effect and instruction.opcode.space is space


def _opaque(uses: Uses) -> set[Instruction]:
    """Calls, which may branch, and accesses to libdevice's tables and local arrays."""
    named = {
        index
        for index, i in enumerate(uses.code)
        if any(isinstance(x, AddressOf) and x.variable.space is not Space.SHARED for x in i.inputs)
    }

    def pointers(i: Instruction) -> tuple[Reg, ...]:
        return i.outputs if i.opcode.effect is Effect.PURE else ()

    named |= uses.dependents(
        (reg for index in named for reg in pointers(uses.code[index])), pointers
    )
    return {
        i
        for index, i in enumerate(uses.code)
        if i.opcode.effect is Effect.CALL or (index in named and i.opcode.does.addresses)
    }


def _lane_inputs(instruction: Instruction) -> list[Reg]:
    return instruction.registers_read() if instruction.opcode.effect in LANE_EFFECTS else []


class _Rewriter:
    """Functions such as `sin`, and 64-bit division, branch on an element or look it up in a table.
    That is no use of it, so what decides those is computed again, in twins that stay defined."""

    def __init__(self, kernel: Function) -> None:
        self._kernel, self._out = kernel, Builder(Function(""))
        uses = Uses(kernel.instructions())
        self._opaque = _opaque(uses)
        self._inner = [block for block in kernel.blocks if _tag(block) != _CONTROL]
        deciding = uses.sources(
            [block.selector for block in self._inner]
            + [reg for i in self._opaque for reg in i.registers_read()],
            _lane_inputs,
        )
        loads = {
            index
            for index, i in enumerate(uses.code)
            if _tag(i) == _WITHOUT_OTHER
            and (_is_copy(i) or (i.guard and _accesses(i, Effect.LOAD, Space.GLOBAL)))
        }
        if any(_accesses(uses.code[index], Effect.LOAD, Space.SHARED) for index in deciding):
            # Shared memory has no twin, so nothing that goes into it may be undefined.
            stores = [i for i in uses.code if _accesses(i, Effect.STORE, Space.SHARED)]
            loads -= uses.sources(reg for i in stores for reg in i.inputs)
            loads = {index for index in loads if not _is_copy(uses.code[index])}
        self.loads = {uses.code[index] for index in loads}
        loaded = [reg for index in loads for reg in uses.code[index].outputs]
        spoiled = loads | uses.dependents(loaded, lambda i: i.outputs)
        self._twins: dict[Any, Reg] = {
            reg: Reg(reg.width)
            for index in sorted(spoiled & deciding)
            for reg in uses.code[index].outputs
        }

    def rewrite(self) -> None:
        for block in self._kernel.blocks:
            self._out.block = Block()
            for instruction in block.instructions:
                self._out.span = instruction.span
                self._instruction(instruction)
            block.instructions = self._out.block.instructions
        for block in self._inner:
            block.selector = self._twins.get(block.selector, block.selector)

    def _twinned(self, instruction: Instruction, outputs: Iterable[Reg]) -> Instruction:
        inputs = tuple(self._twins.get(operand, operand) for operand in instruction.inputs)
        guard = self._twins.get(instruction.guard, instruction.guard)
        return attrs.evolve(instruction, outputs=tuple(outputs), inputs=inputs, guard=guard)

    def _instruction(self, i: Instruction) -> None:
        code, twins = self._out.block.instructions, self._twins
        repeats = i.opcode.effect in LANE_EFFECTS
        if repeats and any(reg in twins for reg in i.outputs):
            code.append(self._twinned(i, (twins.get(reg) or Reg(reg.width) for reg in i.outputs)))
        if _is_copy(i):
            return self._copy(i)
        code.append(self._twinned(i, i.outputs) if i in self._opaque else i)
        for reg in () if repeats else i.outputs:
            if reg in twins:
                copy = move(twins[reg], reg, i.span)
                code.append(attrs.evolve(copy, guard=i.guard, negated=i.negated))
        if i in self.loads:
            self._undefined_zeros(i.outputs, guard=i.guard, negated=not i.negated)

    def _undefined_zeros(self, registers: tuple[Reg, ...], **guarded: Any) -> None:
        self._out.emit(opcode("unset"), outputs=registers, detail=_MASKED_OFF, **guarded)
        for reg in registers:
            pattern = Imm(UNWRITTEN & (1 << reg.width) - 1)
            self._out.emit(opcode(f"xor.b{reg.width:d}"), reg, pattern, outputs=[reg], **guarded)

    def _copy(self, copy: Instruction) -> None:
        """A masked-off lane of `cp.async` reads nothing, from an address that may be undefined."""
        out, (to, source, size, read) = self._out, copy.inputs
        reads = out.value(opcode("setp.ne.u32"), read, 0)
        if copy not in self.loads:
            inputs: tuple[Operand, ...] = (source, Imm(0), reads)
            inputs = to, out.value(opcode("selp.b64"), *inputs), size, read
            return out.block.instructions.append(attrs.evolve(copy, inputs=inputs))
        fills = out.value(opcode("not.pred"), reads)
        if runs := copy.guard:
            runs = out.value(opcode("not.pred"), runs) if copy.negated else runs
            reads, fills = (out.value(opcode("and.pred"), runs, p) for p in (reads, fills))
        out.block.instructions.append(attrs.evolve(copy, guard=reads, negated=False))
        assert isinstance(size, Imm)
        words, zero = size.bits // 4, Reg(Width.WORD)
        self._undefined_zeros((zero,), guard=fills)
        store = opcode(f"st.shared{f'.v{words}' * (words > 1)}.b32")
        out.emit(store, to, *[zero] * words, guard=fills)
        out.emit(opcode("fence.proxy.async.shared"), guard=fills)  # as it stands for the copy


def _located(program: Program) -> Iterator[Block | Instruction]:
    for function in program.functions():
        yield from function.blocks
        yield from function.instructions()


def for_checking(program: Program) -> Program | None:
    """The second program, if it differs. Takes the tags off the first."""
    kernel = attrs.evolve(program.kernel, blocks=[*copy_blocks(program.kernel.blocks).values()])
    rewriter, checked = _Rewriter(kernel), attrs.evolve(program, kernel=kernel)
    if rewriter.loads:
        rewriter.rewrite()
    for located in (*_located(program), *_located(checked)):
        if located.span.column:
            located.span = _untagged(located.span)
    return checked if rewriter.loads else None
