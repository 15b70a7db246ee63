"""Follows ptxas's own listing, which has the line of PTX that each machine instruction comes from.

It shows how often ptxas copied a loop, in what order it put each block, and what it added.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from statistics import median_low
from typing import NamedTuple

import attrs

from simwarp.ir import Block, Effect, Function, Instruction, Opcode, Space, Unit
from simwarp.ir.effects import MEMORY_EFFECTS, WarpgroupProduct
from simwarp.ir.operations import Op
from simwarp.ir.usage import BRANCH, SPILL
from simwarp.targets.timing import Cost
from simwarp.timing.assembler.dependences import Node
from simwarp.timing.assembler.marks import mark
from simwarp.timing.assembler.widen import is_ordinary
from simwarp.timing.costs import FREE, cost_of

_SWITCH = 2.5
"""Arithmetic instructions that it takes to tell that another block has begun, since ptxas moves
some from block to block. Any other instruction is enough."""
ROUNDS = 4
"""That ptxas unrolls a loop by, and more than the machine instructions of most addresses."""
_ARITHMETIC = (Unit.FLOAT, Unit.DOUBLE, Unit.HALF)
_INTEGER = (Unit.INT, Unit.INT_MULTIPLY)


def _is_one_for_one(instruction: Instruction) -> bool:
    """Whether it is a single machine instruction, which ptxas seldom merges or repeats."""
    form = instruction.opcode
    if form.effect in (*MEMORY_EFFECTS, Effect.BARRIER, Effect.COLLECTIVE):
        return form.unit is not Unit.NONE
    return form.unit in _ARITHMETIC


def _has_a_place(instruction: Instruction) -> bool:
    """The line of a `wgmma` also goes to what prepares the others of its kind."""
    form = instruction.opcode
    is_real = form.unit is not Unit.NONE and form.op is not Op.MOV
    return is_real and instruction.line > 0 and not isinstance(form.does, WarpgroupProduct)


def _may_be_merged(form: Opcode) -> bool:
    return form.unit in _ARITHMETIC or (is_ordinary(form) and form.space is not Space.GLOBAL)


def _copies(code: Sequence[Instruction], listed: Counter[int], own: Counter[int]) -> float | None:
    """A line may have more machine instructions than it has copies, but seldom has fewer."""
    code = [i for i in code if i.line and listed[i.line]]
    exact = [(i.opcode, listed[i.line] / own[i.line]) for i in code if _is_one_for_one(i)]
    if not exact:
        integers = Counter(i.line for i in code if i.opcode.unit in _INTEGER and _has_a_place(i))
        ratio = median_low([listed[line] / count for line, count in integers.items()] or [0])
        return ratio if ratio >= ROUNDS else None
    arithmetic = [ratio for form, ratio in exact if form.unit in _ARITHMETIC]
    bounds = [max(ratio, 1) for form, ratio in exact if not _may_be_merged(form)]
    copies = min([median_low(arithmetic or [ratio for _, ratio in exact]), *bounds])
    if all(form.effect in MEMORY_EFFECTS for form, _ in exact):  # their lines have addresses too
        is_unrolled = min(listed[i.line] for i in code if _is_one_for_one(i)) >= ROUNDS
        return copies if is_unrolled else min(copies, 1)
    return copies


def _lines(code: Iterable[Instruction]) -> Counter[int]:
    return Counter(i.line for i in code if i.line and _is_one_for_one(i))


class Copies:
    """How many times ptxas has the code of a loop."""

    def __init__(self, function: Function, listing: Sequence[int]) -> None:
        self._listed, self._own = Counter(listing), _lines(function.instructions())

    def of(self, body: Sequence[Instruction]) -> float | None:
        """None if the listing does not show."""
        return _copies(body, self._listed, self._own)


class Branches:
    """Where ptxas has kept branches."""

    def __init__(self, listing: Sequence[int]) -> None:
        self._parts = defaultdict[int, set[int]](set)
        for line, part in zip(listing, accumulate(line == BRANCH for line in listing)):
            self._parts[line].add(part)

    def lacks_one(self, test: Instruction, guarded: Sequence[Instruction]) -> bool:
        """Whether it has this code, and no branch between it and the test that it depends on."""
        near = self._parts[test.line]
        parts = [own for i in guarded if i.line and (own := self._parts[i.line])]
        return bool(parts) and 4 * sum(own <= near for own in parts) >= 3 * len(parts)


@attrs.define
class Stretch:
    """The machine instructions of a block."""

    lines: list[int]
    copies: float
    """Of the block, as when ptxas has unrolled or peeled a loop. The first is followed."""
    places: dict[Instruction, int] = attrs.Factory(dict)

    @property
    def length(self) -> int:
        return round(len(self.lines) / self.copies)

    def locate(self, code: Sequence[Instruction]) -> None:
        """A load is the last of what its line becomes, and anything else starts at the first."""
        found, own = defaultdict[int, list[int]](list), defaultdict[int, list[Instruction]](list)
        for place, line in enumerate(self.lines):
            found[line].append(place)
        for instruction in code:
            if instruction.line in found and _has_a_place(instruction):
                own[instruction.line].append(instruction)
        for line, instructions in own.items():
            places = found[line]
            each = len(places) / self.copies / len(instructions)
            for turn, instruction in enumerate(instructions):
                last = (instruction.opcode.unit is Unit.MEMORY) * max(int(each) - 1, 0)
                self.places[instruction] = places[int(turn * each) + last]

    def order(self, nodes: Sequence[Node]) -> list[Instruction]:
        """As near to ptxas's as the links allow. Arithmetic goes before its first use at the
        latest."""
        keys: dict[Node, int] = {}
        for node in reversed(nodes):
            listed = [self.places[i] for i in node.code if i in self.places]
            if listed and node.main.opcode.effect is not Effect.PURE:
                keys[node] = min(listed)
            else:
                own = [] if node.main.marks.folded else listed
                later = [keys[other] for other in node.after if other.before[node] or not own]
                keys[node] = min(own + later, default=len(self.lines))
        blockers = {node: len(node.before) for node in nodes}
        free = sorted((keys[node], node.place) for node in nodes if not node.before)
        code: list[Instruction] = []
        while free:
            node = nodes[heapq.heappop(free)[1]]
            code += node.code
            for other in node.after:
                blockers[other] -= 1
                if not blockers[other]:
                    heapq.heappush(free, (keys[other], other.place))
        return code


class _Run(NamedTuple):
    """The best way to give blocks to the listing so far that ends in this block."""

    score: float
    block: Block | None
    first: int
    last: int
    before: _Run | None
    has_fixed: bool = False


def _runs(function: Function, listing: Sequence[int]) -> list[_Run]:
    """By Viterbi's method. Of blocks with the same lines, the largest has them."""
    holders = defaultdict[int, dict[Block, float]](dict)
    for block in sorted(function.blocks, key=lambda block: -len(block.instructions)):
        for instruction in block.instructions:
            if instruction.line:
                is_fixed = instruction.opcode.effect is not Effect.PURE
                weight = max(holders[instruction.line].get(block, 1), 3 * _SWITCH * is_fixed)
                holders[instruction.line][block] = weight
    best, runs = _Run(0, None, 0, 0, None), dict[Block, _Run]()
    for place, line in enumerate(listing):
        leader = best
        for block, weight in holders.get(line, {}).items():
            run = runs.get(block)
            if run is None or run.score < leader.score - _SWITCH:
                run = _Run(leader.score - _SWITCH, block, place, place, leader)
            has_fixed = run.has_fixed or weight > 1
            run = runs[block] = run._replace(
                score=run.score + weight, last=place, has_fixed=has_fixed
            )
            best = run if run.score > best.score else best
    chain = [best]
    while chain[-1].before:
        chain.append(chain[-1].before)
    longest = {run.block: run for run in sorted(chain, key=lambda run: run.last - run.first)}
    # Elsewhere, a block's arithmetic is only being done again.
    return [run for run in chain[-2::-1] if run.has_fixed or longest[run.block] is run]


def _with_inner_loops_repeated(lines: Sequence[int], code: Sequence[Instruction]) -> list[int]:
    """For a block with loops that are unrolled further here than in the listing."""
    own, listed = _lines(code), Counter(lines)
    borders = {
        i.line
        for i in code
        if i.opcode.effect is not Effect.PURE and 0 < own[i.line] <= listed[i.line] < 2
    }
    repeated: list[int] = []
    for _, group in groupby(lines, borders.__contains__):
        part = [*group]
        ratios = [round(own[line] / listed[line]) for line in part if own[line]]
        times = median_low(ratios) if ratios else 1
        if times > 1:
            inside = [place for place, line in enumerate(part) if own[line] > listed[line]]
            part[inside[0] : inside[-1] + 1] *= times
        repeated += part
    return repeated


def stretches_of(function: Function, listing: Sequence[int]) -> dict[Block, Stretch]:
    """For the blocks that can be found in it."""
    runs, starts = _runs(function, listing), [0]
    for run, following in pairwise(runs):
        branches = [p for p in range(run.last + 1, following.first) if listing[p] == BRANCH]
        starts.append(max(branches, default=run.last) + 1)
    stretches: dict[Block, Stretch] = {}
    for run, start, end in zip(runs, starts, [*starts[1:], len(listing)]):
        if run.block:
            stretches.setdefault(run.block, Stretch([], 1)).lines += listing[start:end]
    for block, stretch in stretches.items():
        code = block.instructions
        stretch.lines = _with_inner_loops_repeated(stretch.lines, code)
        stretch.copies = max(_copies(code, Counter(stretch.lines), _lines(code)) or 1, 1)
        stretch.locate(code)
    return stretches


def match_length(block: Block, stretch: Stretch, costs: Mapping[str, Cost], priced: int) -> None:
    """Prices the machine instructions that the block lacks, beyond the `priced` ones: moves, and
    values that are worked out again for want of registers. If it has too many, those that ptxas has
    made part of others are free. What has a slow path has a length that tells nothing."""
    code = [(i, cost_of(i, costs)) for i in block.instructions if not i.marks.folded]
    long = {i.line for i, cost in code if cost.count > 8 and cost is not costs["divide"]} | {SPILL}
    short = [(i, cost) for i, cost in code if cost is not FREE and i.line not in long]
    lines = {i.line for i, _ in short if i in stretch.places}
    own = [place for place, line in enumerate(stretch.lines) if line in lines] or [0]
    between = stretch.lines[0 if priced else own[0] : own[-1] + 1]
    listed = sum(line not in long for line in between) / stretch.copies
    counted = priced + sum(cost.count for _, cost in short)
    lacking = max(round(listed - counted), 0)
    surplus = counted - sum(line not in long for line in stretch.lines) / stretch.copies
    for turn, (instruction, _) in enumerate(short):
        if added := lacking * (turn + 1) // len(short) - lacking * turn // len(short):
            mark(instruction, added=added)
    spare = Counter({line: -n / stretch.copies for line, n in Counter(stretch.lines).items()})
    for instruction, cost in short:
        spare[instruction.line] += cost.count
    for instruction, cost in sorted(short, key=lambda pair: pair[0] in stretch.places):
        form = instruction.opcode
        is_integer = form.unit in _INTEGER and form.effect is Effect.PURE
        if instruction.line and is_integer and min(surplus, spare[instruction.line]) >= cost.count:
            mark(instruction, folded=True)
            spare[instruction.line] -= cost.count
            surplus -= cost.count
