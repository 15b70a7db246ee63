"""Joins neighbouring accesses to shared memory into wide ones.

They are brought together and priced as one, but each still runs by itself.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import attrs

from simwarp.ir import AddressOf, Block, Effect, Function, Instruction, Opcode, Operand, Reg, Space
from simwarp.ir.effects import Load, Marker, Order, Route, Store
from simwarp.timing.assembler.marks import mark
from simwarp.timing.assembler.values import WIDEST, Alignments

Run = dict[int, Instruction]
"""Accesses of one kind from one base, by offset, that can move to any place among each other."""
Group = list[Instruction]
"""Accesses at consecutive offsets."""
_Key = tuple[object, ...]
"""What the accesses of a run have in common. It begins with their effect."""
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


@attrs.define
class _OpenRun:
    began: int
    run: Run = attrs.Factory(dict)
    covered: set[int] = attrs.Factory(set)
    """The offsets of its bytes."""
    read: set[Reg] = attrs.Factory(set)


def _runs(block: Block, of_any_sizes: bool) -> Iterator[Run]:
    open_runs: dict[_Key, _OpenRun] = {}
    readers = defaultdict[Reg, set[_Key]](set)
    last_touched: dict[Reg, int] = {}
    for place, instruction in enumerate(block.instructions):
        form, key, covers = instruction.opcode, None, range(0)
        is_access = is_ordinary(form)
        is_shared = is_access and form.space is Space.SHARED and not instruction.marks.folded
        if is_shared and (of_any_sizes or form.access_size >= 4):
            base, offset = base_and_offset(instruction)
            size = None if of_any_sizes else form.access_size
            key = form.effect, size, base, instruction.guard, instruction.negated
            covers = range(offset, offset + form.access_size)
        elsewhere = is_access and form.space not in (Space.SHARED, Space.GENERIC)
        harmless = form.effect in _HARMLESS or elsewhere or isinstance(form.does, Marker)
        ending = [other for reg in instruction.outputs for other in readers.pop(reg, ())]
        if not harmless:  # a run of stores is never open together with another run
            is_load = is_access and form.effect is Effect.LOAD
            are_loads = all(other[0] is Effect.LOAD for other in islice(open_runs, 1))
            ending += () if is_load and are_loads else open_runs.keys() - {key}
        if key and (own := open_runs.get(key)):
            # A load moves up, so nothing on its way may use what it writes.
            is_used = any(last_touched.get(reg, -1) >= own.began for reg in instruction.outputs)
            ending += [key] * (is_used or not own.covered.isdisjoint(covers))
        for other in ending:
            if ended := open_runs.pop(other, None):
                for reg in ended.read:
                    readers[reg].discard(other)
                yield ended.run
        if key and not set(instruction.outputs).intersection(instruction.registers_read()):
            own = open_runs.setdefault(key, _OpenRun(place))
            own.run[covers.start] = instruction
            own.covered.update(covers)
            for reg in instruction.registers_read():
                own.read.add(reg)
                readers[reg].add(key)
        last_touched |= dict.fromkeys((*instruction.outputs, *instruction.registers_read()), place)
    yield from (each.run for each in open_runs.values())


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
