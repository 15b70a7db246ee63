"""Places the spills that ptxas reports. Each runs as a real access of local memory, whose value
nothing uses.

ptxas tells the bytes that it stores and loads, and its listing has their places, but not which is
which. Without a listing, they go where the values in use exceed the registers.
"""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simwarp.analysis.graph import Graph
from simwarp.ir import (
    AddressOf,
    Block,
    Effect,
    Function,
    Imm,
    Instruction,
    Reg,
    Space,
    Variable,
    Width,
)
from simwarp.ir.marks import Marks
from simwarp.ir.usage import SPILL, Usage
from simwarp.ops import opcode
from simwarp.timing.assembler.listing import Stretch
from simwarp.timing.assembler.marks import delay

_WORD = 4
_STORED_BEFORE, _LOADED_AFTER = 1 / 2, 1 / 4
"""Of the slots, those that are written before the code that spills, and read after it."""
_AHEAD, _BEHIND, _RECENT = 24, 8, 16
"""The instructions from a reload to its use, those among which a store finds its value, and the
stores among which a reload finds its slot. Each is about the median in ptxas's code."""


class _Site(NamedTuple):
    block: Block
    place: int | None
    """It comes before this instruction. None in a further copy of the block."""


def _listed_sites(stretches: Mapping[Block, Stretch]) -> list[_Site]:
    sites = []
    for block, stretch in stretches.items():
        known = (stretch.places.get(i, -1) * (not i.marks.folded) for i in block.instructions)
        reached = list(accumulate(known, max))
        sites += [
            _Site(block, bisect.bisect(reached, at) if at < stretch.length else None)
            for at, line in enumerate(stretch.lines)
            if line == SPILL
        ]
    return sites


def _steps(amounts: Sequence[float] | NDArray[np.float64]) -> list[int]:
    """Whole numbers whose running sum keeps up with that of the amounts."""
    return [int(n) for n in np.diff(np.floor(np.cumsum(amounts) + 0.501), prepend=0)]


def _computes(instruction: Instruction) -> bool:
    is_arithmetic = instruction.opcode.effect in (Effect.PURE, Effect.COLLECTIVE)
    return is_arithmetic and not instruction.marks.folded


def _likely_sites(function: Function, usage: Usage, excess: Mapping[Block, float]) -> list[_Site]:
    excess = {b: lack for b, lack in excess.items() if any(map(_computes, b.instructions))}
    if not any(excess.values()):
        return []
    count = (usage.spill_store_bytes + usage.spill_load_bytes) // _WORD
    looped, blocks = Graph(function).loop_of, [*excess]
    spilling = [place for place, b in enumerate(blocks) if excess[b] and b in looped]
    counts = np.zeros(len(blocks))
    if spilling:
        outside = np.array([(len(b.instructions) + 1) * (b not in looped) for b in blocks])
        is_later = np.arange(len(blocks)) >= spilling[0]
        for share, part in (_STORED_BEFORE, ~is_later), (_LOADED_AFTER, is_later):
            counts += share * spilt_words(usage) * outside * part / max(outside @ part, 1)
    counts += (count - counts.sum()) * np.array([*excess.values()]) / sum(excess.values())
    return [
        _Site(block, (2 * turn + 1) * len(block.instructions) // (2 * own))
        for block, own in zip(blocks, _steps(counts))
        for turn in range(own)
    ]


def _which_store(in_loop: Sequence[bool], stores: float, slots: float) -> list[int]:
    """What is spilt before the loops is mostly stored, and after them loaded, until the slots
    are full. Between, stores and loads take turns."""
    count = len(in_loop)
    if any(in_loop):
        head, tail = in_loop.index(True), in_loop[::-1].index(True)
        first, last = min(head, (head + slots) / 2), min(tail, (tail + slots) / 2)
    else:
        first = last = head = tail = int(min(slots * _STORED_BEFORE, stores / 2, count - stores))
    first = min(first, stores)
    between = min(max(stores - first - (tail - last), 0), count - head - tail)
    parts = (first, head), (between, count - head - tail), (tail - last, tail)
    return _steps([part / length for part, length in parts for _ in range(length)])


def _held(operands: Sequence[object]) -> Reg | None:
    return next((o for o in operands if isinstance(o, Reg) and o.width is not Width.PRED), None)


class _Spiller:
    def __init__(self, slots: int) -> None:
        self._frame = Variable("spilt registers", Space.LOCAL, -(-slots // 4) * 4 * _WORD, 16)
        self._written: list[int] = []
        self._next = self._loads = 0

    @staticmethod
    def _marks(words: int) -> Marks:
        return Marks(spills=True, merged_size=words * _WORD)

    def _store(self, value: Reg | None, words: int, near: Instruction) -> Instruction:
        slot = -(-self._next // words) * words * _WORD % self._frame.size
        self._next = slot // _WORD + words
        self._written.append(slot)
        type = f"b{value.width.value if value and words > 1 else 32}"
        stored = value if value and (words > 1 or value.width is Width.WORD) else Imm(0)
        operands, marks = (AddressOf(self._frame, slot), stored), self._marks(words)
        return Instruction(opcode(f"st.local.{type}"), (), operands, near.span, marks=marks)

    def _reload(self, words: int, user: Instruction) -> tuple[Instruction, list[Instruction]]:
        """The load, and what makes the user wait for it."""
        self._loads += 1
        word, value, span = Reg(Width.WORD), _held(user.inputs), user.span
        recent = self._written[-_RECENT:] or [0]
        slot = AddressOf(self._frame, recent[self._loads % len(recent)])
        marks = self._marks(words)
        load = Instruction(opcode("ld.local.b32"), (word,), (slot,), span, marks=marks)
        if value is None or user.opcode.effect not in (Effect.PURE, Effect.COLLECTIVE):
            return load, []
        return load, delay(value, word, span, spills=True)

    def fill(self, block: Block, spills: Sequence[tuple[int, int, int]]) -> None:
        """Each has its place, whether it stores, and its words."""
        code, before = block.instructions, defaultdict[int, list[Instruction]](list)
        real = [
            place
            for place, i in enumerate(code)
            if i.opcode.effect in (Effect.PURE, Effect.COLLECTIVE, Effect.LOAD)
            and not i.marks.folded
        ]
        users = [place for place in real if _computes(code[place])] or [0]
        next_use, wanted = dict[Reg, int](), dict[int, int]()
        for place, instruction in reversed([*enumerate(code)]):
            if made := _held(instruction.outputs):
                wanted[place] = next_use.pop(made, len(code))
            next_use |= dict.fromkeys(instruction.registers_read(), place)
        for place, stores, words in spills if code else ():
            while place < len(code) and code[place].marks.folded:  # merged accesses stay together
                place += 1
            place += (
                place < len(code)
                and code[place].marks.merged_count > 1
                and (code[place].opcode.effect is Effect.STORE)
            )
            if stores:  # of the latest values, the one that is needed last
                turn = bisect.bisect_left(real, place)
                makers = [p for p in real[max(turn - _BEHIND, 0) : turn] if p in wanted]
                maker = max(makers, key=wanted.__getitem__, default=users[0])
                value = _held(code[maker].outputs) if makers else None
                wanted.pop(maker, None)
                before[place].append(self._store(value, words, code[maker]))
            else:
                user = users[min(bisect.bisect_left(users, place) + _AHEAD, len(users) - 1)]
                load, waits = self._reload(words, code[user])
                before[place].append(load)
                before[user] += waits * (user >= place)
        block.instructions = [i for place, own in enumerate(code) for i in (*before[place], own)]
        block.instructions += before[len(code)]


def spilt_words(usage: Usage | None) -> int:
    """The stack holds them, and any local arrays."""
    return min(usage.stack_bytes, usage.spill_store_bytes) // _WORD if usage else 0


def spill(
    function: Function,
    usage: Usage,
    stretches: Mapping[Block, Stretch],
    excess: Mapping[Block, float],
) -> None:
    """`excess` has, for each block, the registers that are lacking, summed over its code."""
    if not (slots := spilt_words(usage)):
        return
    sites = _listed_sites(stretches) or _likely_sites(function, usage, excess)
    if not sites:
        return
    total = usage.spill_store_bytes + usage.spill_load_bytes
    words = total / _WORD / (usage.listing.count(SPILL) or len(sites))
    looped = Graph(function).loop_of
    in_loop = [site.block in looped for site in sites]
    kinds = _which_store(in_loop, len(sites) * usage.spill_store_bytes / total, slots / words)
    narrow = 1 if words < 2 else 2
    share = min(max(words / narrow - 1, 0), 1)
    wide = [iter(_steps([share] * len(sites))) for _ in range(2)]
    by_block = defaultdict[Block, list[tuple[int, int, int]]](list)
    for site, stores in zip(sites, kinds):
        if site.place is not None:
            by_block[site.block].append((site.place, stores, narrow << next(wide[stores])))
    spiller = _Spiller(slots)
    for block, own in by_block.items():
        spiller.fill(block, own)
