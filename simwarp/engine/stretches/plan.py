"""Chooses the stretches of a program, and describes each as plain data."""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property

import attrs

from simwarp.diagnostics.findings import Index3
from simwarp.engine.encode import Encoded
from simwarp.engine.stretches.strides import Stride, Strides, certain_stride, chunk_of
from simwarp.ir import Arg, Effect, Imm, Instruction, Opcode, Operand, Reg, Space, Special, Width
from simwarp.ir.effects import LANE_EFFECTS
from simwarp.ir.operations import Op
from simwarp.ops.handlers import handler_size

COORDINATES = (Special.CTAID_X, Special.CTAID_Y, Special.CTAID_Z)
_LONGEST, _LONGEST_WHOLE = 96, 192
_USUAL_HANDLER, _LARGEST_HANDLER = 100, 700
"""In LLVM instructions. Beside more than the largest, a call costs next to nothing."""
_WIDEST_STRIDE = 16
_SELDOM = 8
"""A way that fewer than one warp in so many goes is left to the interpreter."""
_MOST_WASTE = 3
"""A stretch of the whole kernel computes at most so many times what the warps need."""
_ACROSS_ACTIVE_LANES = (Op.SHUFFLE, Op.VOTE, Op.BALLOT, Op.REDUCE)
_PASSED_BY = (Op.BRANCH, Op.EXIT, Op.CHECK, Op.TRAP)
_NEVER_FALLS = (Op.BRANCH, Op.EXIT, Op.JSR, Op.RETURN)


class Held(enum.Enum):
    IN_REGISTER = enum.auto()
    FIXED = enum.auto()
    """In a row that never changes, whose stride is therefore certain."""
    IN_BLOCK = enum.auto()
    """As one of `Block.coordinates`."""
    LITERALLY = enum.auto()


@attrs.frozen
class Source:
    held: Held
    where: int
    """The offset of its row, its axis, or its bits."""
    width: Width
    stride: Stride


@attrs.frozen
class Step:
    pc: int
    opcode: Opcode = attrs.field(repr=str)
    outputs: tuple[int, ...]
    inputs: tuple[Source, ...]
    guard: Source | None
    negated: bool
    displacement: int
    stride: Stride
    """As `certain_stride`."""
    target: int
    joins: tuple[int, ...]
    """Of a branch: where it leads, and where lanes are to wait if it parts them."""


@attrs.frozen
class Stretch:
    """Its `repr` says all that goes into its code."""

    steps: tuple[Step, ...]
    kept: tuple[int, ...]
    """The rows that it writes, and that may be read afterwards."""
    lanes: int
    chunk: int
    watched: bool
    is_whole: bool
    """Whether it runs from a warp's start to its `exit`, with nobody watching. It then lacks the
    steps that seldom run, and its last is an `exit`."""

    @property
    def first(self) -> int:
        return self.steps[0].pc

    @property
    def end(self) -> int:
        return self.steps[-1].pc + (not self.is_whole)


@cache
def _works_on_its_lanes(form: Opcode) -> bool:
    """Whether it ignores inactive lanes, of which a stretch knows nothing."""
    across = form.op in _ACROSS_ACTIVE_LANES and not form.reads_inactive
    return form.effect is Effect.PURE or (form.effect in LANE_EFFECTS and across)


def _falls_through(instruction: Instruction) -> bool:
    return instruction.guard is not None or instruction.opcode.op not in _NEVER_FALLS


def _is_dense(form: Opcode, stride: Stride) -> bool:
    """Whether a chunk's access is best done as one vector."""
    if stride is None or form.space is Space.LOCAL:
        return False
    if stride == 0:
        return form.effect is Effect.LOAD
    return stride % form.access_size == 0 and abs(stride) <= max(form.access_size, _WIDEST_STRIDE)


def may_overlap(a: Space, b: Space) -> bool:
    return a is b or Space.GENERIC in (a, b)


def needed_rows(encoded: Encoded) -> list[int]:
    """For each pc, the rows that may be read from there on. Bit n is the row at offset 8n."""
    flat, bits = encoded.flat, {r: 1 << at // 8 for r, at in encoded.register_offsets.items()}
    code, reads, spared, always = flat.instructions, [], [], 0
    for instruction in code:
        form, read, written = instruction.opcode, 0, 0
        for reg in instruction.registers_read():
            read |= bits[reg]
        is_plain = _works_on_its_lanes(form) or form.effect is Effect.LOAD
        for reg in instruction.outputs if is_plain and not instruction.guard else ():
            written |= bits[reg]
        if not is_plain and (form.effect in (*LANE_EFFECTS, Effect.ROUTINE) or form.op is Op.SPIN):
            always |= read  # in lanes that never come to it, too
        reads.append(read)
        spared.append(~written)
    returns = [pc + 1 for pc, i in enumerate(code) if i.opcode.op is Op.JSR]
    following = [
        [pc + 1] * _falls_through(i)
        + ([flat.targets[pc]] if pc in flat.targets else returns * (i.opcode.op is Op.RETURN))
        for pc, i in enumerate(code)
    ]
    needed, changed = [0] * (len(code) + 1), True
    while changed:
        changed = False
        for pc in reversed(range(len(code))):
            later = 0
            for successor in following[pc]:
                later |= needed[successor]
            now = later & spared[pc] | reads[pc]
            changed |= now != needed[pc]
            needed[pc] = now
    return [rows | always for rows in needed]


@attrs.define(slots=False)
class Planner:
    encoded: Encoded
    block: Index3
    watched: bool
    is_seeded: bool
    counts: Sequence[float]
    """How often each instruction runs."""
    refused: Collection[int]
    """The instructions for which stretches were often given up."""

    @property
    def chunk(self) -> int:
        return chunk_of(self.block, self.encoded.warp_size)

    @cached_property
    def _refused_accesses(self) -> list[Opcode]:
        """One hides the next, so each counts against all of its kind."""
        forms = (self.encoded.flat.instructions[pc].opcode for pc in self.refused)
        return [form for form in forms if form.does.addresses]

    @cached_property
    def _closely_watched(self) -> set[Space]:
        """The spaces in which a watcher may want the steps after a load."""
        loads = (form for form in self._refused_accesses if form.effect is Effect.LOAD)
        return {form.space for form in loads if self.watched}

    @cached_property
    def _strides(self) -> Strides:
        return Strides(self.encoded.flat.instructions, self.chunk, not self._refused_accesses)

    @cached_property
    def _needed(self) -> list[int]:
        return needed_rows(self.encoded)

    def _jumps_to(self, pc: int) -> float:
        falls = pc and _falls_through(self.encoded.flat.instructions[pc - 1])
        return self.counts[pc] - self.counts[pc - 1] * falls

    def _is_jumped_to(self, pc: int) -> bool:
        """Often, that is."""
        return self._jumps_to(pc) * _SELDOM > self.counts[pc]

    def _is_passed_by(self, pc: int) -> bool:
        """Whether no lane takes this branch or exit, as a rule."""
        targets, count = self.encoded.flat.targets, self.counts[pc]
        taken = max(
            count - self.counts[pc + 1], self._jumps_to(targets[pc]) if pc in targets else 0
        )
        return taken * _SELDOM <= count

    def _fits(self, pc: int, stored: Sequence[Space]) -> bool:
        """Whether a stretch that has stored to these spaces can go on with this instruction."""
        instruction = self.encoded.flat.instructions[pc]
        form = instruction.opcode
        if pc in self.refused or pc + 1 == len(self.counts):
            return False
        if form.op is Op.JOIN:
            return not self._is_jumped_to(pc)
        if form.op in _PASSED_BY:
            return instruction.guard is not None and self._is_passed_by(pc)
        if form.effect in (Effect.LOAD, Effect.STORE):
            if not _is_dense(form, self._strides[instruction.inputs[0]]):
                return False
            return form.effect is Effect.STORE or not (
                any(may_overlap(form.space, space) for space in stored)
                or form.space in self._closely_watched
            )
        if form.effect is Effect.COLLECTIVE and (
            self.watched or instruction.guard or not isinstance(instruction.inputs[-1], Imm | Arg)
        ):
            return False
        return (
            _works_on_its_lanes(form)
            and form.op is not Op.LIBRARY  # LLVM would fold some calls, to other bits
            and handler_size(form, self.encoded.warp_size) <= _LARGEST_HANDLER
        )

    def ranges(self, least_count: float) -> Iterator[range]:
        """Of the stretches among the instructions that run so often."""
        code, first, stored = self.encoded.flat.instructions, 0, list[Space]()
        for pc, instruction in enumerate(code):
            is_hot = self.counts[pc] >= least_count
            goes_on = is_hot and pc - first < _LONGEST and not self._is_jumped_to(pc)
            if not (goes_on and self._fits(pc, stored)):
                if pc - first > 1:
                    yield range(first, pc)
                starts = is_hot and instruction.opcode.op is not Op.JOIN and self._fits(pc, ())
                first, stored = pc + (not starts), []
            if pc >= first and instruction.opcode.effect is Effect.STORE:
                stored.append(instruction.opcode.space)

    def _fits_whole(self, pc: int, branches: bool) -> bool:
        flat = self.encoded.flat
        form = flat.instructions[pc].opcode
        if form.op is Op.BRANCH:
            return flat.targets[pc] > pc
        if form.effect is Effect.COLLECTIVE and branches:
            return False
        return form.op in (Op.JOIN, Op.EXIT) or self._fits(pc, ())

    def _branches(self, pcs: Collection[int]) -> bool:
        """Whether some guarded branch has both of its sides among them."""
        flat = self.encoded.flat
        guarded = (pc for pc in pcs if pc in flat.targets and flat.instructions[pc].guard)
        return any(pc + 1 in pcs and flat.targets[pc] in pcs for pc in guarded)

    def whole(self, least_count: float) -> list[int] | None:
        """The instructions that warps commonly run, if one stretch can have them all."""
        flat, starts = self.encoded.flat, self.counts[0]
        if self.watched or starts < least_count or 0 in flat.targets.values():
            return None
        pcs, reached = [], {0}
        for pc, instruction in enumerate(flat.instructions):
            if pc in reached and self.counts[pc] * 2 * _SELDOM > starts:
                pcs.append(pc)
                reached |= {pc + _falls_through(instruction), flat.targets.get(pc, pc)}
        last, branches = flat.instructions[pcs[-1]], self._branches(pcs)
        is_one = (
            1 < len(pcs) <= _LONGEST_WHOLE
            and last.opcode.op is Op.EXIT
            and not last.guard
            and sum(self.counts[pc] for pc in pcs) * _MOST_WASTE >= starts * len(pcs)
            and not (branches and self.is_seeded)  # which orders the sides at random
            and all(self._fits_whole(pc, branches) for pc in pcs)
        )
        return pcs if is_one else None

    def cost(self, pcs: Sequence[int]) -> int:
        """Of compiling them, in usual instructions."""
        forms = (self.encoded.flat.instructions[pc].opcode for pc in pcs)
        sizes = (handler_size(f, self.encoded.warp_size) for f in forms if f.effect in LANE_EFFECTS)
        return len(pcs) + sum(size // _USUAL_HANDLER for size in sizes)

    def _source(self, operand: Operand, row: int, width: Width, is_float: bool) -> Source:
        stride = self._strides[operand]
        if isinstance(operand, Imm) and not is_float:  # LLVM's folding may change a NaN
            return Source(Held.LITERALLY, operand.bits, width, stride)
        if operand in COORDINATES:
            return Source(Held.IN_BLOCK, COORDINATES.index(operand), width, stride)
        held = Held.IN_REGISTER if isinstance(operand, Reg) else Held.FIXED
        return Source(held, row, width, stride)

    def _step(self, pc: int) -> Step:
        encoded, instruction = self.encoded, self.encoded.flat.instructions[pc]
        form, guard, count = instruction.opcode, instruction.guard, len(instruction.outputs)
        rows, inputs = encoded.rows_of(pc), []
        if form.op not in _PASSED_BY:
            for operand, row, type in zip(instruction.inputs, rows[count:], form.inputs):
                inputs.append(self._source(operand, *row, type.is_native_float))
        strides, joins = [source.stride for source in inputs], [pc]
        while form.op is Op.BRANCH and joins[-1] in encoded.flat.joins:
            joins.append(encoded.flat.joins[joins[-1]])
        return Step(
            pc,
            form,
            tuple(row for row, _ in rows[:count]),
            tuple(inputs),
            self._source(guard, encoded.register_offsets[guard], Width.PRED, False)
            if guard
            else None,
            instruction.negated,
            instruction.offset,
            None if guard else certain_stride(instruction, strides),
            encoded.flat.targets.get(pc, 0),
            tuple(joins[1:]),
        )

    def stretch(self, pcs: Sequence[int], is_whole: bool = False) -> Stretch:
        steps, lanes = tuple(map(self._step, pcs)), self.encoded.warp_size
        written = () if is_whole else sorted({row for step in steps for row in step.outputs})
        kept = tuple(row for row in written if self._needed[pcs[-1] + 1] >> row // 8 & 1)
        return Stretch(steps, kept, lanes, self.chunk or lanes, self.watched, is_whole)
