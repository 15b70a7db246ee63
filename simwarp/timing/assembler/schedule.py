"""Orders each block for an in-order machine: loads early, dependent instructions apart.

Like ptxas, it first settles on a number of registers that keeps occupancy high, and then moves an
instruction up only if its result fits in them.
"""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from simwarp.analysis.graph import Graph
from simwarp.engine.occupancy import most_registers
from simwarp.ir import Block, Effect, Function, Instruction, Operand, Reg, Space, Width
from simwarp.ir.effects import Clock, WarpgroupStep
from simwarp.ir.operations import Op
from simwarp.targets import Target
from simwarp.targets.timing import TimingFigures
from simwarp.timing.assembler.dependences import Node, link, nodes_of, on_demand
from simwarp.timing.assembler.listing import Stretch
from simwarp.timing.assembler.values import reads_lane, tainted
from simwarp.timing.costs import FREE, cost_of
from simwarp.timing.figures import figures_of

_RESERVED = 3
"""Registers that hold none of the kernel's values."""
_SPARE = 2
"""Room for an address, without which no global load could move up."""
_ROOM = 4
_FEWEST = 16
_CANDIDATES = 12
_REACH = 400
"""How far an instruction may move."""


@attrs.define(eq=False)
class _Value:
    """What a register holds from one write to the next."""

    size: int
    born: int
    readers: list[int]
    """Places of those that are not scheduled yet; the region's length if it is needed later."""


def _split(instructions: Sequence[Instruction]) -> Iterator[list[Instruction]]:
    """Nothing crosses a reading of the clock, or a wait that may free a product's registers."""
    region: list[Instruction] = []
    for instruction in instructions:
        does = instruction.opcode.does
        if isinstance(does, Clock) or (
            isinstance(does, WarpgroupStep) and does.op is Op.WAIT_GROUP
        ):
            yield from (region, [instruction])
            region = []
        else:
            region.append(instruction)
    yield region


class _Region:
    def __init__(self, code: list[Instruction], live: set[Reg], varying: set[Operand]) -> None:
        """`live` goes from what is needed after the code to what is needed before it."""
        self.nodes = nodes = nodes_of(code)

        def value(reg: Reg, readers: list[int]) -> _Value:
            # Values that are the same in every lane have registers of their own.
            return _Value(reg.width // Width.WORD if reg in varying else 0, 0, readers)

        values = {reg: value(reg, [len(nodes)]) for reg in live}
        every = list(values.values())
        self.inputs: list[list[_Value]] = [[] for _ in nodes]
        self.sizes = [0] * len(nodes)
        for node in reversed(nodes):
            for reg in node.writes:
                if reg in values:
                    values[reg].born = node.place
                    self.sizes[node.place] += values.pop(reg).size
            for reg in node.reads if node.main.opcode.effect is not Effect.NOTE else ():
                if reg not in values:
                    values[reg] = value(reg, [])
                    every.append(values[reg])
                values[reg].readers.insert(0, node.place)
                self.inputs[node.place].append(values[reg])
        live.clear()
        live.update(values)
        changes = np.zeros(len(nodes) + 1, np.int64)
        for one in every:
            changes[one.born] += one.size
            changes[one.readers[-1]] -= one.size
        self.pressure = changes.cumsum()[:-1]
        """Registers in use after each node, were the rest to run in their present order."""
        self.peak = int(self.pressure.max(initial=0))

    def _fits(self, node: Node, front: int, budget: int) -> bool:
        freed = sum(v.size for v in self.inputs[node.place] if len(v.readers) == 1)
        growth = self.sizes[node.place] - freed
        if node.place == front or growth <= 0:
            return True
        return bool(self.pressure[front : node.place].max() + growth <= budget)

    def _take(self, node: Node, front: int) -> None:
        self.pressure[front : node.place] += self.sizes[node.place]
        for value in self.inputs[node.place]:
            last = value.readers[-1]
            value.readers.remove(node.place)
            if last == node.place:
                self.pressure[value.readers[-1] if value.readers else front : last] -= value.size
        self.peak = max(self.peak, int(self.pressure[front]))

    def ordered(self, budget: int, target: Target) -> list[Instruction]:
        nodes, figures = self.nodes, figures_of(target)
        urgency, ready = _urgencies(nodes), [0] * len(nodes)
        blockers, done = [len(node.before) for node in nodes], [False] * len(nodes)
        free = [node.place for node in nodes if not node.before]
        code: list[Instruction] = []
        front = now = pipe_free = 0
        is_access = [_is_shared_load(node.main) for node in nodes]
        while free:
            near = free[: bisect.bisect(free, front + _REACH)]
            near.sort(key=lambda p: (max(ready[p], now, pipe_free * is_access[p]), urgency[p]))
            fitting = (p for p in near[:_CANDIDATES] if self._fits(nodes[p], front, budget))
            node = nodes[next(fitting, front)]
            self._take(node, front)
            free.remove(node.place)
            code += node.code
            slots, latency = _expected(node.main, figures)
            start = max(now, ready[node.place]) if slots else ready[node.place]
            now = max(now, start + slots) if slots else now
            if is_access[node.place]:
                pipe_free = start + figures.costs["access"].interval
            for other in node.after:
                ready[other.place] = max(ready[other.place], start + latency * other.before[node])
                blockers[other.place] -= 1
                if not blockers[other.place]:
                    bisect.insort(free, other.place)
            done[node.place] = True
            while front < len(nodes) - 1 and done[front]:
                front += 1
        return code


def _is_shared_load(instruction: Instruction) -> bool:
    is_load = instruction.opcode.effect is Effect.LOAD and not instruction.marks.folded
    return is_load and instruction.opcode.space is Space.SHARED


def _urgencies(nodes: Sequence[Node]) -> list[int]:
    """0 for global loads and what they wait for, 1 for the same with shared loads, or else 2."""
    urgency = [2] * len(nodes)
    for node in reversed(nodes):
        form = node.main.opcode
        own = int(form.space is Space.SHARED) if form.effect is Effect.LOAD else 2
        urgency[node.place] = min([own, *(urgency[other.place] for other in node.after)])
    return urgency


def _expected(instruction: Instruction, figures: TimingFigures) -> tuple[int, int]:
    """Issue cycles and latency, as far as they can be known beforehand."""
    form, cost = instruction.opcode, cost_of(instruction, figures.costs)
    if cost is FREE or instruction.marks.folded:
        return 0, 0
    if form.effect in (Effect.LOAD, Effect.ATOMIC):
        return 1, figures.core.shared_latency if form.space is Space.SHARED else figures.l2.latency
    return max(cost.count, min(cost.interval, 2)), cost.latency


def _leanest(
    code: list[Instruction], live: set[Reg], varying: set[Operand], target: Target
) -> _Region:
    """The code as it is, unless that costs occupancy and on demand it needs fewer registers."""
    after = set(live)
    region = _Region(code, live, varying)
    if _budget(region.peak + _RESERVED + 1, target) == _budget(1, target):
        return region
    lazy = _Region(on_demand(code, target.lockstep_orders_memory), after, varying)
    return lazy if lazy.peak < region.peak else region


def _budget(needed: int, target: Target) -> int:
    """The most registers that allow as many warps as the needed ones do."""
    schedulers = figures_of(target).core.schedulers
    most_warps = target.max_threads_per_multiprocessor // target.warp_size
    steps = (most_registers(target, warps) for warps in range(most_warps, 0, -schedulers))
    return next((step for step in steps if step >= needed), needed)


class Pressure(NamedTuple):
    registers: int
    """That a thread needs."""
    excess: dict[Block, float]
    """For each block, by how much its values exceed the given registers, summed over its code."""


def schedule(
    function: Function,
    target: Target,
    registers: int | None,
    spilt: int,
    stretches: Mapping[Block, Stretch],
) -> Pressure:
    """Within the registers that the vendor's assembler gave the kernel, if it has said, and
    the words that it spills. A block with a stretch of its listing takes that order."""
    graph = Graph(function)
    varying = tainted(
        list(function.instructions()), lambda i: reads_lane(i) or i.opcode.effect is Effect.LOAD
    )
    varying -= {  # a shuffle works its source lane out by itself
        reg
        for i in function.instructions()
        if i.opcode.op is Op.SHUFFLE_SOURCE and varying.isdisjoint(i.inputs)
        for reg in i.outputs
    }
    regions = {}
    for block in graph.order:
        live = graph.live_at_end(block)
        parts = reversed(list(_split(block.instructions)))
        regions[block] = [_leanest(part, live, varying, target) for part in parts if part][::-1]
    every = [region for parts in regions.values() for region in parts]
    needed = max((region.peak for region in every), default=0) + _RESERVED
    budget = (registers or _budget(needed + _SPARE, target)) - _RESERVED
    level = min(budget, needed - _RESERVED - _SPARE)
    excess = {
        block: float(sum(np.maximum(region.pressure - level, 0).sum() for region in own))
        for block, own in regions.items()
    }
    # What the assembler has fitted in its registers leaves some room, whatever is counted here.
    budget = max(budget, needed + _ROOM) if registers and not spilt else budget + spilt // 2
    for block, own in regions.items():
        # ptxas moves code across a split, so its order does not hold for the parts.
        block.instructions, stretch = [], stretches.get(block) if len(own) == 1 else None
        for region in own:
            link(region.nodes, target.lockstep_orders_memory)
            code = stretch.order(region.nodes) if stretch else region.ordered(budget, target)
            block.instructions += code
    peak = max((region.peak for region in every), default=0)
    return Pressure(max(peak + _RESERVED, _FEWEST), excess)
