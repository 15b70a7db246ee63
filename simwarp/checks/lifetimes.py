"""Which rows of the registers each instruction names, and where their values die.

With these a warp that holds undefined bits pays only for the instructions that can meet them, and
only for as long as something may read them.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from simwarp.analysis.graph import FlatGraph
from simwarp.checks.native.block_state import ROW_CLASSES
from simwarp.engine.encode import Encoded
from simwarp.ir import Effect
from simwarp.ir.flat import Flat
from simwarp.ir.operations import Op


def _successors(flat: Flat) -> list[list[int]]:
    """A call leads into its function, and a return to just after each call of that function."""
    graph, code = FlatGraph(flat), flat.instructions
    returns = defaultdict[int, list[int]](list)
    for pc, target in flat.targets.items():
        if code[pc].opcode.op is Op.JSR:
            returns[target].append(pc + 1)
    found, function = [], 0
    for pc, instruction in enumerate(code):
        function = pc if pc in flat.functions else function
        following = graph.successors(pc)
        if instruction.opcode.op is Op.JSR:
            following = [flat.targets[pc], *following]
        elif instruction.opcode.op is Op.RETURN:
            following = [*returns[function], *following]
        found.append(following)
    return found


def _dying(flat: Flat, reads: list[int], writes: list[int]) -> list[int]:
    """By pc, the rows that may have held a value just before, and that nothing reads from here."""
    successors, count = _successors(flat), len(reads)
    kept = [-1 if i.guard else ~written for i, written in zip(flat.instructions, writes)]
    live, after, changed = [0] * count, [0] * count, True
    while changed:
        changed = False
        for pc in reversed(range(count)):
            for following in successors[pc]:
                after[pc] |= live[following]
            before = after[pc] & kept[pc] | reads[pc]
            changed |= before != live[pc]
            live[pc] = before
    dying = [0] * count
    for pc in range(count):
        for following in successors[pc]:
            dying[following] |= (live[pc] | after[pc] | writes[pc]) & ~live[following]
    return dying


def _rows_in(bits: int) -> list[int]:
    rows = []
    while bits:
        rows.append(bits.bit_length() - 1)
        bits ^= 1 << rows[-1]
    return rows


def row_tables(encoded: Encoded) -> dict[str, NDArray[np.int64]]:
    """The fields of `Plan` that are about rows. They repay their making only in code that leaves
    values unset on purpose; in any other, every instruction is looked at."""
    flat, offsets = encoded.flat, encoded.register_offsets
    code = flat.instructions
    classes, starts, dead = [-1] * len(code), [0] * (len(code) + 1), list[int]()
    if any(i.opcode.op in (Op.UNSET, Op.UNSET_LOCAL) for i in code):
        rows = sorted(set(offsets.values()))
        bit = {offset: 1 << number for number, offset in enumerate(rows)}
        read = [i.registers_read() if i.opcode.effect is not Effect.NOTE else [] for i in code]
        reads = [sum({bit[offsets[reg]] for reg in regs}) for regs in read]
        writes = [sum({bit[offsets[reg]] for reg in i.outputs}) for i in code]
        for pc, dying in enumerate(_dying(flat, reads, writes)):
            named = _rows_in(reads[pc] | writes[pc] | dying)
            classes[pc] = sum({1 << (rows[n] >> 3) % ROW_CLASSES for n in named})
            dead += [rows[n] for n in _rows_in(dying)]
            starts[pc + 1] = len(dead)
    tables = {"row_classes": classes, "first_dead": starts, "dead_rows": dead}
    return {name: np.array(values, np.int64) for name, values in tables.items()}
