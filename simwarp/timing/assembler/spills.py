"""Places the spills that ptxas reports.

It tells their bytes and not their places. They go where the values in use exceed the registers,
spread evenly. Each runs as a real access of local memory, whose value nothing uses.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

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
from simwarp.ir.usage import Usage
from simwarp.ops import opcode

_WORD = 4
_STORED_BEFORE, _LOADED_AFTER = 1 / 2, 1 / 4
"""Of the slots, those that are also written before the loop that spills, and read after it."""
_AHEAD = 24
"""Instructions between a reload and its use."""
_SPILL = Marks(spills=True)


def _apportion(count: int, weights: Mapping[Block, float]) -> dict[Block, int]:
    ends = np.cumsum([*weights.values()])
    return dict(zip(weights, np.diff(np.rint(ends / ends[-1] * count), prepend=0).astype(int)))


def _evenly(count: int, places: list[int]) -> list[int]:
    return [places[(2 * n + 1) * len(places) // (2 * count)] for n in range(count)]


def _held(operands: tuple[object, ...]) -> Reg | None:
    return next((o for o in operands if isinstance(o, Reg) and o.width is not Width.PRED), None)


class _Spiller:
    def __init__(self, slots: int) -> None:
        self._frame = Variable("spilt registers", Space.LOCAL, slots * _WORD, _WORD)
        self._stores = self._loads = 0

    def _slot(self, number: int) -> AddressOf:
        return AddressOf(self._frame, number * _WORD % self._frame.size)

    def _store(self, after: Instruction) -> Instruction:
        self._stores += 1
        value = _held(after.outputs)
        is_word = value and value.width is Width.WORD and after.opcode.effect is Effect.PURE
        operands = self._slot(self._stores - 1), value if value and is_word else Imm(0)
        return Instruction(opcode("st.local.b32"), (), operands, after.span, marks=_SPILL)

    def _reload(self, user: Instruction) -> tuple[Instruction, list[Instruction]]:
        """The load, and what makes the user wait for it."""
        self._loads += 1
        word, value, span = Reg(Width.WORD), _held(user.inputs), user.span
        slot = self._slot(self._loads % max(self._stores, 1))  # one that has been written
        load = Instruction(opcode("ld.local.b32"), (word,), (slot,), span, marks=_SPILL)
        if value is None:
            return load, []
        never, free = Reg(Width.PRED), Marks(folded=True, spills=True)
        select = opcode(f"selp.b{value.width.value}")
        return load, [
            Instruction(opcode("setp.lo.u32"), (never,), (word, Imm(0)), span, marks=free),
            Instruction(select, (value,), (Imm(0), value, never), span, marks=free),
        ]

    def fill(self, block: Block, stores: int, loads: int) -> None:
        code, before = block.instructions, defaultdict[int, list[Instruction]](list)
        places = [
            place
            for place, i in enumerate(code)
            if i.opcode.effect in (Effect.PURE, Effect.COLLECTIVE) and not i.marks.folded
        ]
        for place in _evenly(stores, places) if places else ():
            before[place + 1].append(self._store(code[place]))
        for turn in _evenly(loads, [*range(len(places))]) if places else ():
            load, waits = self._reload(code[places[turn]])
            before[places[max(turn - _AHEAD, 0)]].append(load)
            before[places[turn]] += waits
        block.instructions = [i for place, own in enumerate(code) for i in (*before[place], own)]
        block.instructions += before[len(code)]


def spilt_words(usage: Usage | None) -> int:
    """The stack holds them, and any local arrays."""
    return min(usage.stack_bytes, usage.spill_store_bytes) // _WORD if usage else 0


def spill(function: Function, usage: Usage, excess: Mapping[Block, float]) -> None:
    """`excess` has, for each block, the registers that are lacking, summed over its code."""
    stores, loads = usage.spill_store_bytes // _WORD, usage.spill_load_bytes // _WORD
    if not (stores and any(excess.values())):
        return
    slots = max(spilt_words(usage), 1)
    looped = Graph(function).loop_of
    in_loops = {block: weight for block, weight in excess.items() if weight and block in looped}
    if not in_loops:
        by_block = _apportion(stores, excess), _apportion(loads, excess)
    else:
        first, last = round(slots * _STORED_BEFORE), round(min(slots, loads) * _LOADED_AFTER)
        by_block = _apportion(stores - first, excess), _apportion(loads - last, excess)
        blocks = [*excess]
        first_loop = blocks.index(next(iter(in_loops)))
        for count, part, counts in zip(
            (first, last), (blocks[:first_loop], blocks[first_loop:]), by_block
        ):
            if outside := {b: len(b.instructions) + 1 for b in part if b not in looped}:
                counts.update({b: counts[b] + n for b, n in _apportion(count, outside).items()})
    spiller = _Spiller(slots)
    for block in excess:
        spiller.fill(block, *(counts.get(block, 0) for counts in by_block))
