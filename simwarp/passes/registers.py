"""Packs virtual registers into few rows, so that a warp's state stays in the host's cache."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from simwarp.analysis.classes import Classes
from simwarp.analysis.graph import Graph
from simwarp.ir import Block, Effect, Function, Imm, Reg, Width
from simwarp.passes.editing import is_copy, move, pinned_registers, rename_everywhere


def clear_unset_registers(function: Function) -> None:
    """What a register holds before its first write must not depend on earlier blocks."""
    entry = function.blocks[0]
    unset = Graph(function).live_in[entry].difference(function.parameters)
    entry.instructions[:0] = [
        move(reg, Imm(0), entry.span) for reg in sorted(unset, key=lambda reg: reg.serial)
    ]


def coalesce_copies(function: Function) -> None:
    """Drops each copy whose two registers never hold different values that are both needed."""
    fixed = {*function.parameters, *function.results, *pinned_registers(function)}
    copies = [
        (i.outputs[0], i.inputs[0])
        for i in function.instructions()
        if is_copy(i) and isinstance(i.inputs[0], Reg) and fixed.isdisjoint((*i.outputs, *i.inputs))
    ]
    if not copies:
        return
    families = Classes[Reg]()
    for pair in copies:
        families.unite(*pair)
    family = {reg: families.find(reg) for pair in copies for reg in pair}
    graph, clashes = Graph(function), defaultdict[Reg, set[Reg]](set)
    for block in graph.order:
        live = defaultdict[Reg, set[Reg]](set)
        for reg in graph.live_at_end(block) & family.keys():
            live[family[reg]].add(reg)
        for instruction in reversed(block.instructions):
            written = [reg for reg in instruction.outputs if reg in family]
            same = instruction.inputs if written and is_copy(instruction) else ()
            for reg in written:
                for other in live[family[reg]].union(written).difference(same, [reg]):
                    clashes[reg].add(other)
                    clashes[other].add(reg)
            for reg in written if instruction.guard is None else ():
                live[family[reg]].discard(reg)
            for reg in instruction.registers_read():
                if reg in family:
                    live[family[reg]].add(reg)
    classes = Classes[Reg]()
    for pair in reversed(copies):
        keep, other = map(classes.find, pair)
        if keep is not other and all(classes.find(reg) is not other for reg in clashes[keep]):
            classes.unite(keep, other)
            clashes[keep] |= clashes.pop(other, set())
    rename_everywhere(function.blocks, classes.names())
    for block in function.blocks:
        block.instructions = [
            i for i in block.instructions if i.outputs != i.inputs or not is_copy(i)
        ]


def assign_rows(
    graph: Graph, order: Sequence[Block], skipped: Container[Reg], used: Counter[Width]
) -> dict[Reg, int]:
    """Numbers each register's row among those of its width, from `used` on, and updates `used`."""
    first: dict[Reg, int] = {}
    last: dict[Reg, int] = {}
    time = 0
    for block in order:
        marks = [(time, reg) for reg in graph.live_in[block].difference(first)]
        for instruction in block.instructions:
            time += 2
            # Only these are known to read every input before they write.
            overlaps = instruction.opcode.effect not in (Effect.PURE, Effect.LOAD)
            marks += [(time + overlaps, reg) for reg in instruction.registers_read()]
            marks += [(time + 1, reg) for reg in instruction.outputs]
        time += 2
        for moment, reg in marks:
            first.setdefault(reg, moment)
            last[reg] = moment
        last |= dict.fromkeys(graph.live_at_end(block), time)
        time += 1
    for reg in pinned_registers(graph.function):
        first[reg], last[reg] = 0, time
    rows: dict[Reg, int] = {}
    free: dict[Width, list[int]] = {width: [] for width in Width}
    busy: list[tuple[int, int, Width]] = []
    for reg in sorted(first, key=lambda reg: (first[reg], reg.serial)):
        if reg in skipped:
            continue
        while busy and busy[0][0] < first[reg]:
            _, row, width = heapq.heappop(busy)
            free[width].append(row)
        if not free[reg.width]:
            free[reg.width].append(used[reg.width])
            used[reg.width] += 1
        rows[reg] = free[reg.width].pop()
        heapq.heappush(busy, (last[reg], rows[reg], reg.width))
    return rows
