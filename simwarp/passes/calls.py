"""Turns the calls that were not inlined into moves and jumps.

Every function has registers of its own, so only a call that can lead back to the caller has to
save any. Those, and the caller's local variables, go on a stack in local memory.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from simwarp.analysis.graph import Graph
from simwarp.diagnostics.findings import Kind
from simwarp.diagnostics.source import Span
from simwarp.ir import (
    AddressOf,
    Block,
    Failure,
    Function,
    Imm,
    Instruction,
    Operand,
    Program,
    Reg,
    Space,
    Variable,
    Width,
)
from simwarp.ir.operations import Op
from simwarp.ops import opcode
from simwarp.passes.editing import move
from simwarp.passes.flow import branch_on_equal
from simwarp.passes.inline import reachable_functions

STACK_BYTES = 16 * 1024
_OVERFLOW = Failure(
    Kind.STACK_OVERFLOW,
    f"calls are nested so deep that they fill the thread's stack of {STACK_BYTES} bytes",
    "check that the recursion ends, or turn it into a loop",
)
_WILD_CALL = Failure(Kind.INVALID_OPERAND, "call through a pointer that is no function's address")


def _make(
    name: str, outputs: Iterable[Reg], inputs: Iterable[Operand], span: Span, **fields: Any
) -> Instruction:
    return Instruction(opcode(name), tuple(outputs), tuple(inputs), span, **fields)


def expand_indirect_calls(function: Function) -> None:
    for block in list(function.blocks):
        instructions, block.instructions = block.instructions, []
        for call in instructions:
            if call.opcode.op is not Op.CALL_INDIRECT:
                block.instructions.append(call)
                continue
            rest = Block([], block.successors, block.selector, block.span)
            pointer, *arguments = call.inputs
            cases = [
                (
                    f.address,
                    Block(
                        [_make("call", call.outputs, arguments, call.span, detail=f)],
                        (rest,),
                        None,
                        call.span,
                    ),
                )
                for f in call.detail
            ]
            wild = Block(
                [_make("trap", (), (), call.span, detail=_WILD_CALL)], (rest,), None, call.span
            )
            function.blocks += [*(case for _, case in cases), wild, rest]
            block.span = call.span
            branch_on_equal(function, block, pointer, cases, wild)
            block = rest


class CallLowering:
    def __init__(self, program: Program) -> None:
        self.reachable = reachable_functions(program)
        self.stack = Variable("the call stack", Space.LOCAL, STACK_BYTES, 32, is_stack=True)
        self.top, self.link = Reg(Width.WORD, "sp"), Reg(Width.WORD, "link")
        self._mailboxes: dict[tuple[Width, int], Reg] = {}
        for function in self.reachable:
            if function is not program.kernel:
                self._add_entry_and_exit(function)
        for function in self.reachable:
            self._lower_calls(function)
        if any(function in callees for function, callees in self.reachable.items()):
            entry = program.kernel.blocks[0]
            entry.instructions.insert(0, move(self.top, AddressOf(self.stack), entry.span))
        for function in self.reachable:
            function.parameters = function.results = ()

    @property
    def shared_registers(self) -> list[Reg]:
        """Those that carry values between functions."""
        return [self.top, self.link, *self._mailboxes.values()]

    def _mailboxes_for(self, registers: Iterable[Reg]) -> list[Reg]:
        used, boxes = Counter[Width](), []
        for reg in registers:
            boxes.append(self._mailboxes.setdefault((reg.width, used[reg.width]), Reg(reg.width)))
            used[reg.width] += 1
        return boxes

    def _add_entry_and_exit(self, function: Function) -> None:
        entry, way_back = function.blocks[0], Reg(Width.WORD)
        received = zip(
            (*function.parameters, way_back), (*self._mailboxes_for(function.parameters), self.link)
        )
        entry.instructions[:0] = [move(*pair, entry.span) for pair in received]
        returning = [block for block in function.blocks if not block.successors]
        last = Block(span=returning[0].span if returning else entry.span)
        for block in returning:
            block.successors = (last,)
        sent = zip(self._mailboxes_for(function.results), function.results)
        last.instructions += [
            *(move(*pair, last.span) for pair in sent),
            _make("ret", (), [way_back], last.span),
        ]
        function.blocks.append(last)

    def _lower_calls(self, function: Function) -> None:
        frame = self._move_locals_to_stack(function) if function in self.reachable[function] else 0
        graph = Graph(function)
        for block in graph.order:
            live, lowered = graph.live_at_end(block), list[Instruction]()
            for instruction in reversed(block.instructions):
                if instruction.guard is None:
                    live.difference_update(instruction.outputs)
                if instruction.opcode.op is Op.CALL:
                    lowered += reversed(self._call(function, instruction, live, frame))
                else:
                    lowered.append(instruction)
                live.update(instruction.registers_read())
            block.instructions = lowered[::-1]
        if frame:
            function.blocks[0].instructions[:0] = self._room_check(frame, function.blocks[0].span)

    def _move_locals_to_stack(self, function: Function) -> int:
        """They lie just above the stack pointer. Returns their bytes."""
        places: dict[Variable, int] = {}
        size = 0
        for block in function.blocks:
            instructions, block.instructions = block.instructions, []
            for instruction in instructions:
                inputs = list(instruction.inputs)
                for n, operand in enumerate(inputs):
                    if isinstance(operand, AddressOf) and operand.variable.space is Space.LOCAL:
                        if operand.variable not in places:
                            places[operand.variable] = size
                            size += -operand.variable.size // 32 * -32
                        offset = places[operand.variable] + operand.offset
                        inputs[n] = self._stack_address(block, instruction, n, offset)
                instruction.inputs = tuple(inputs)
                block.instructions.append(instruction)
        return size

    def _stack_address(self, block: Block, user: Instruction, place: int, offset: int) -> Reg:
        """Computes it, at the width of the input that it is for."""
        base = self.top
        if user.opcode.variadic or user.opcode.inputs[place].bits == 64:
            base = Reg(Width.DOUBLE)
            block.instructions.append(_make("cvt.u64.u32", [base], [self.top], user.span))
        address = Reg(base.width)
        block.instructions.append(
            _make(f"add.u{base.width}", [address], [base, Imm(offset)], user.span)
        )
        return address

    def _room_check(self, needed: int, span: Span) -> list[Instruction]:
        full = Reg(Width.PRED)
        limit = AddressOf(self.stack, STACK_BYTES - needed)
        return [
            _make("setp.gt.u32", [full], [self.top, limit], span),
            _make("trap", (), (), span, guard=full, detail=_OVERFLOW),
        ]

    def _call(
        self, caller: Function, call: Instruction, live: set[Reg], frame: int
    ) -> list[Instruction]:
        callee, span = call.detail, call.span
        code = [
            move(*pair, span) for pair in zip(self._mailboxes_for(callee.parameters), call.inputs)
        ]
        code.append(_make("jsr", [self.link], (), span, detail=callee))
        restore: list[Instruction] = []
        if caller is callee or caller in self.reachable[callee]:
            save, size = [], frame
            for reg in sorted(
                live.difference(self.shared_registers), key=lambda reg: (-reg.width, reg.serial)
            ):
                bits = max(reg.width, 32)
                held = Reg(Width.WORD) if reg.width is Width.PRED else reg
                restore.append(_make(f"ld.local.b{bits}", [held], [self.top], span, offset=size))
                if held is not reg:
                    save.append(_make("selp.b32", [held], [Imm(1), Imm(0), reg], span))
                    restore.append(_make("setp.ne.b32", [reg], [held, Imm(0)], span))
                save.append(_make(f"st.local.b{bits}", (), [self.top, held], span, offset=size))
                size += bits // 8
            frame = -size // 32 * -32
            code[:0] = [*self._room_check(frame, span), *save]
        if frame:
            code.insert(-1, _make("add.u32", [self.top], [self.top, Imm(frame)], span))
            code.append(_make("sub.u32", [self.top], [self.top, Imm(frame)], span))
        results = zip(call.outputs, self._mailboxes_for(callee.results))
        return [*code, *restore, *(move(*pair, span) for pair in results)]
