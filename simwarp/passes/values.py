"""Value numbering: propagates copies and constants, and computes each expression once.

A register that is written more than once is only ever copied to and from, so that everything else
works on values that never change. Coalescing removes those copies again.
"""

from __future__ import annotations

from collections import defaultdict

from simwarp.analysis.graph import Graph
from simwarp.analysis.uses import stable_registers
from simwarp.diagnostics.source import NOWHERE
from simwarp.ir import (
    AddressOf,
    Arg,
    Block,
    Effect,
    Function,
    Imm,
    Instruction,
    Opcode,
    Operand,
    Reg,
    Space,
    Width,
)
from simwarp.ir.addresses import PACKED_BITS, WINDOWS
from simwarp.ir.effects import MEMORY_EFFECTS
from simwarp.ir.operations import Op
from simwarp.ops import opcode, relatives
from simwarp.passes.algebra import WIDENINGS, Expression, fold, plain_integer, signed, simplify
from simwarp.passes.editing import is_copy, move

_ADDRESS_DEPTH = 6
_NOT = opcode("not.pred")
_NARROWED = {
    Op.ADD: "add.s32",
    Op.SUB: "sub.s32",
    Op.MUL_LO: "mul.lo.s32",
    Op.MUL_WIDE: "mul.lo.s32",
    Op.MAD_LO: "mad.lo.s32",
    Op.MAD_WIDE: "mad.lo.s32",
}


class _Numbering:
    def __init__(self, function: Function, find_spaces: bool) -> None:
        self.find_spaces = find_spaces
        self.maps_ranks = any(i.opcode.op is Op.MAP_RANK for i in function.instructions())
        self.graph = Graph(function)
        self.stable = stable_registers(self.graph) - set(function.results)
        self.aliases: dict[Reg, Operand] = {}
        self.definitions: dict[Operand, Expression] = {}
        self.computed: dict[Expression, list[tuple[Block, tuple[Reg, ...]]]] = defaultdict(list)
        self.without_offset: set[Operand] = set()
        self.held: dict[Reg, Operand] = {}
        """What is known to be in each changing register, at this point."""
        self.block, self.span, self.line = self.graph.order[0], NOWHERE, 0

    def run(self) -> None:
        held_at_end: dict[Block, dict[Reg, Operand]] = {}
        for block in self.graph.order:
            sources = self.graph.predecessors[block]
            inherited = held_at_end[sources[0]] if len(sources) == 1 else {}
            self.held = {
                reg: inherited[reg] for reg in self.graph.live_in[block] & inherited.keys()
            }
            self.block, instructions, block.instructions = block, block.instructions, []
            for instruction in instructions:
                self.span, self.line = instruction.span, instruction.line
                self.visit(instruction)
            if block.selector is not None:
                self.span, self.line = block.span, 0
                block.selector, negated = self.condition(block.selector)
                block.successors = block.successors[::-1] if negated else block.successors
            held_at_end[block] = self.held

    def value(self, operand: Operand) -> Operand:
        if type(operand) is not Reg:
            return operand
        if operand in self.stable:
            return self.aliases.get(operand, operand)
        if operand not in self.held:
            self.held[operand] = snapshot = Reg(operand.width)
            self.block.instructions.append(move(snapshot, operand, self.span))
        return self.held[operand]

    def condition(self, predicate: Operand) -> tuple[Operand, bool]:
        predicate, negated = self.value(predicate), False
        while (found := self.definitions.get(predicate)) and found[0] is _NOT:
            predicate, negated = found[1][0], not negated
        return predicate, negated

    def assign(self, reg: Reg, value: Operand) -> None:
        if isinstance(value, Imm):
            value = Imm(
                bool(value.bits) if reg.width is Width.PRED else value.bits & ((1 << reg.width) - 1)
            )
        elif (isinstance(value, Arg) and 8 * value.size > reg.width) or (
            reg.width is Width.PRED and not isinstance(value, Reg)
        ):
            self.block.instructions.append(move(cut := Reg(reg.width), value, self.span))
            value = cut
        if reg in self.stable:
            self.aliases[reg] = value
        else:
            self.block.instructions.append(move(reg, value, self.span))
            self.block.instructions[-1].line = self.line
            self.held[reg] = value

    def compute(self, form: Opcode, inputs: tuple[Operand, ...]) -> tuple[Operand, ...]:
        constants = tuple([operand.bits for operand in inputs if type(operand) is Imm])
        if len(constants) == len(inputs) and (folded := fold(form, constants)):
            return folded
        expression = simplify(form, inputs, self.definitions)
        if not isinstance(expression, tuple):
            return (expression,)
        for block, outputs in self.computed[expression][-8:]:
            if self.graph.dominates(block, self.block):
                return outputs
        outputs = tuple([Reg(type.width) for type in form.outputs])
        self.block.instructions.append(
            Instruction(expression[0], outputs, expression[1], self.span, line=self.line)
        )
        self.computed[expression].append((self.block, outputs))
        if len(outputs) == 1:
            self.definitions[outputs[0]] = expression
        return outputs

    def narrow(self, value: Operand, depth: int = _ADDRESS_DEPTH) -> Operand | None:
        """The low half of a 64-bit value, if 32-bit arithmetic, which is cheaper, can give it."""
        if isinstance(value, Imm | AddressOf):
            return Imm(value.bits & 0xFFFF_FFFF) if isinstance(value, Imm) else value
        form, inputs = self.definitions.get(value, (None, ()))
        if form is None or not depth:
            return None
        if form in WIDENINGS:
            return inputs[0]
        op = plain_integer(form)
        if op is Op.SHL and isinstance(inputs[1], Imm):
            narrowed = "shl.b32"
        elif op in _NARROWED and form.inputs[0].bits >= 32:
            narrowed = _NARROWED[op]
        else:
            return None
        halves = []
        for operand, type in zip(inputs, form.inputs):
            if (half := self.narrow(operand, depth - 1) if type.bits == 64 else operand) is None:
                return None
            halves.append(half)
        return self.compute(opcode(narrowed), tuple(halves))[0]

    def split_offset(self, address: Operand, depth: int = _ADDRESS_DEPTH) -> tuple[Operand, int]:
        """The address as a base and a constant, so that neighbouring accesses share the base."""
        if isinstance(address, AddressOf):
            return AddressOf(address.variable), address.offset
        form, inputs = self.definitions.get(address, (None, ()))
        if form is None or not depth or address in self.without_offset:
            return address, 0
        op = plain_integer(form)
        constant = inputs[1].bits if len(inputs) > 1 and isinstance(inputs[1], Imm) else None
        scales: dict[int, int] = {}
        if op is Op.ADD and constant is not None:
            base, offset = self.split_offset(inputs[0], depth - 1)
            return base, offset + constant
        if op is Op.ADD:
            scales = {0: 1, 1: 1}
        elif op is Op.SHL and constant is not None and constant < 32:
            scales = {0: 1 << constant}
        elif op in (Op.MUL_LO, Op.MAD_LO) and constant is not None:
            scales = {0: constant}
        if op is Op.MAD_LO:
            scales[2] = 1
        bases, total = list(inputs), 0
        for place, scale in scales.items():
            term = inputs[place]
            bases[place], offset = (
                (Imm(0), term.bits) if isinstance(term, Imm) else self.split_offset(term, depth - 1)
            )
            total += scale * offset
        if not total:
            self.without_offset.add(address)
            return address, 0
        return self.compute(form, tuple(bases))[0], total

    def find_space(self, access: Instruction) -> None:
        """Gives a generic access the space whose window has been added to its address."""
        base, offset = self.split_offset(access.inputs[0])
        offset = signed(offset + access.offset, 64)
        for space, window in WINDOWS.items():
            if abs(offset - window) < 1 << PACKED_BITS and (
                form := relatives.in_space(access.opcode, space, self.maps_ranks)
            ):
                access.opcode, access.offset = form, offset - window
                access.inputs = (base, *access.inputs[1:])

    def visit(self, instruction: Instruction) -> None:
        form, outputs = instruction.opcode, instruction.outputs
        if instruction.guard is not None:
            guard, negated = self.condition(instruction.guard)
            instruction.negated ^= negated
            if isinstance(guard, Reg):
                instruction.guard = guard
            elif isinstance(guard, Imm) and bool(guard.bits) == instruction.negated:
                return
            else:
                instruction.guard, instruction.negated = None, False
        inputs = tuple([self.value(operand) for operand in instruction.inputs])
        if form.reads_inactive:  # a copy made on this path lacks the other lanes
            holders = [reg for reg, value in self.held.items() if value is inputs[0]]
            inputs = (*(holders[:1] or inputs[:1]), *inputs[1:])
        instruction.inputs = inputs
        if form.effect is Effect.PURE and instruction.guard is None:
            for reg, value in zip(
                outputs, inputs if is_copy(instruction) else self.compute(form, inputs)
            ):
                self.assign(reg, value)
            return
        if form.effect in MEMORY_EFFECTS:
            if self.find_spaces and form.space is Space.GENERIC:
                self.find_space(instruction)
                form, inputs = instruction.opcode, instruction.inputs
            address = inputs[0]
            if form.space in WINDOWS and isinstance(address, Reg) and address.width is Width.DOUBLE:
                address = self.narrow(address) or address  # the hardware keeps only 32 bits too
            base, offset = self.split_offset(address)
            offset = signed(
                offset + instruction.offset, address.width if isinstance(address, Reg) else 64
            )
            if -(1 << 31) <= offset < 1 << 31:
                instruction.inputs, instruction.offset = (base, *inputs[1:]), offset
        self.block.instructions.append(instruction)
        for reg in outputs:
            self.held.pop(reg, None)


def number_values(function: Function, find_spaces: bool = False) -> None:
    _Numbering(function, find_spaces).run()
