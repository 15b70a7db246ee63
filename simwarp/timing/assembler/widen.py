"""Joins neighbouring accesses to shared memory into wide ones.

They are brought together and priced as one, but each still runs by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import attrs

from simwarp.ir import AddressOf, Block, Effect, Function, Instruction, Opcode, Operand, Reg, Space
from simwarp.ir.effects import Load, Marker, Order, Route, Store
from simwarp.timing.assembler.marks import mark
from simwarp.timing.assembler.values import WIDEST, Alignments

Run = dict[int, Instruction]
"""Accesses of one kind from one base, by offset, that can move to any place among each other."""
Group = list[Instruction]
"""Accesses at consecutive offsets."""
_HARMLESS = (Effect.PURE, Effect.NOTE, Effect.CROSS_LANE)


@attrs.frozen
class Rule:
    merge: Callable[[Run, int], Iterator[tuple[Group, Group]]]
    """From a run and the alignment of its base, what each machine instruction has at its address,
    and at its second address, if it has one."""
    of_any_sizes: bool = False
    """Otherwise the accesses of a run have one size, of a word or more."""


def is_ordinary(form: Opcode) -> bool:
    """Whether it is a weak load or store, of no special kind."""
    does = form.does
    return isinstance(does, Load | Store) and (does.order, does.route) == (Order.NONE, Route.PLAIN)


def base_and_offset(access: Instruction) -> tuple[Operand, int]:
    address = access.inputs[0]
    if isinstance(address, AddressOf):
        return AddressOf(address.variable), address.offset + access.offset
    return address, access.offset


def _runs(block: Block, of_any_sizes: bool) -> Iterator[Run]:
    open_runs: dict[tuple[object, ...], Run] = {}
    last_touched: dict[Reg, int] = {}
    began: dict[tuple[object, ...], int] = {}
    for place, instruction in enumerate(block.instructions):
        form, key = instruction.opcode, None
        is_access = is_ordinary(form)
        if is_access and form.space is Space.SHARED and (of_any_sizes or form.access_size >= 4):
            base, offset = base_and_offset(instruction)
            size = None if of_any_sizes else form.access_size
            key = form.effect, size, base, instruction.guard, instruction.negated
        elsewhere = is_access and form.space not in (Space.SHARED, Space.GENERIC)
        harmless = form.effect in _HARMLESS or elsewhere or isinstance(form.does, Marker)
        joins = key in open_runs and all(
            offset + form.access_size <= start or start + i.opcode.access_size <= offset
            for start, i in open_runs[key].items()
        )
        if joins and key:  # a load moves up, so nothing on its way may use what it writes
            joins = all(last_touched.get(reg, -1) < began[key] for reg in instruction.outputs)
        for other, run in list(open_runs.items()):
            both_read = other[0] is Effect.LOAD and is_access and form.effect is Effect.LOAD
            commutes = joins if other == key else harmless or both_read
            changed = any(
                r in i.registers_read() for r in instruction.outputs for i in run.values()
            )
            if not commutes or changed:
                yield open_runs.pop(other)
        if key and not set(instruction.outputs).intersection(instruction.registers_read()):
            if key not in open_runs:
                open_runs[key], began[key] = {}, place
            open_runs[key][offset] = instruction
            if len(open_runs[key]) >= 64:
                yield open_runs.pop(key)
        last_touched |= dict.fromkeys((*instruction.outputs, *instruction.registers_read()), place)
    yield from open_runs.values()


def _groups(run: Run, alignment: int) -> Iterator[tuple[Group, Group]]:
    size, left = next(iter(run.values())).opcode.access_size, dict(run)
    for width in WIDEST, WIDEST // 2:
        for start in sorted(left) if size < width <= alignment else ():
            offsets = range(start, start + width, size)
            if start % width == 0 and all(offset in left for offset in offsets):
                yield [left.pop(offset) for offset in offsets], []


PTXAS_RULE = Rule(_groups)


def _gather(block: Block, groups: Mapping[Instruction, list[Instruction]]) -> None:
    """A load's group goes where its first member is, and a store's where its last is."""
    seen: dict[Instruction, int] = {}
    instructions, block.instructions = block.instructions, []
    for instruction in instructions:
        group = groups.get(instruction, [instruction])
        count = seen[group[0]] = seen.get(group[0], 0) + 1
        if instruction.opcode.effect is not Effect.STORE:
            block.instructions += group if count == 1 else []
        elif count == len(group):
            block.instructions += reversed(group)


def bytes_of(group: Group) -> int:
    return sum(access.opcode.access_size for access in group)


def _width(group: Group) -> int:
    """Three words are served as four are."""
    return 1 << (bytes_of(group) - 1).bit_length()


def widen_shared_accesses(function: Function, rule: Rule) -> None:
    runs = {
        b: [run for run in _runs(b, rule.of_any_sizes) if len(run) > 1] for b in function.blocks
    }
    if not any(runs.values()):
        return
    alignments = Alignments(list(function.instructions()))
    for block in function.blocks:
        groups: dict[Instruction, Group] = {}
        for run in runs[block]:
            base, _ = base_and_offset(next(iter(run.values())))
            for first, second in rule.merge(run, alignments.of(base)):
                main, *others = group = first + second
                mark(main, merged_size=_width(first), merged_count=len(group))
                for other in others:
                    mark(other, folded=True)
                if second:
                    onward = len(first) if main.opcode.effect is Effect.STORE else -len(first)
                    mark(second[0], merged_size=_width(second), partner=onward)
                groups |= dict.fromkeys(group, group)
        _gather(block, groups)
