"""Who holds which item before and after an exchange.

An item is a value that was loaded from global memory. It is followed through registers, shuffles,
and shared and local memory, so its value does not matter.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from simwarp.ir.operations import Op
from simwarp.tracing import Access, Step, TraceError
from simwarp.views.parts import (
    BlockName,
    Row,
    Traced,
    at_least,
    matching,
    of_first_warp,
    trace_of,
    whereabouts,
)
from simwarp.views.picture import MARGIN, Canvas, Picture, counted

Item = tuple[str, int]
"""An array's name, and the element."""
Holdings = dict[int, list[Item | None]]
"""By lane."""
_MOST_ITEMS = 16


class _Flow:
    """Replays a block's steps on the names of items in place of their values."""

    def __init__(self) -> None:
        self.loaded: dict[int, Holdings] = defaultdict(lambda: defaultdict(list))
        self.stored: dict[tuple[int, str], Holdings] = defaultdict(lambda: defaultdict(list))
        """By warp; the second also by array."""
        self._registers: dict[tuple[int, str], dict[int, Item | None]] = defaultdict(dict)
        self._memory: dict[object, Item | None] = {}

    def _move(self, step: Step, access: Access) -> None:
        instruction, lane, warp = step.instruction, access.lane, step.warp
        operands = instruction.outputs if step.action == "load" else instruction.inputs[1:]
        size = access.size // len(operands)
        for place, operand in enumerate(operands):
            register = self._registers[warp, operand.name]
            cell = access.address + place * size, access.space == "local" and (warp, lane)
            if access.space != "global":
                if step.action == "load":
                    register[lane] = self._memory.get((access.space, cell))
                else:
                    self._memory[access.space, cell] = register.get(lane)
            elif step.action == "load":
                register[lane] = access.array, access.offset // size + place
                self.loaded[warp][lane].append(register[lane])
            else:
                self.stored[warp, access.array][lane].append(register.get(lane))

    def run(self, step: Step) -> None:
        if step.action in ("load", "store"):
            for access in step.accesses:
                self._move(step, access)
            return
        instruction = step.instruction
        inputs = [self._registers[step.warp, operand.name] for operand in instruction.inputs]
        if step.action == "shuffle":
            results = {lane: inputs[0].get(source) for lane, source in step.sources.items()}
        elif step.action in ("warp", "atomic"):
            results = dict.fromkeys(step.lanes)
        elif instruction.does.op is Op.SELECT:
            first = step.inputs[2].data
            results = {lane: inputs[0 if first[lane] else 1].get(lane) for lane in step.lanes}
        else:
            # What is computed from one item alone, such as its conversion, is still that item.
            parents = {lane: {held.get(lane) for held in inputs} - {None} for lane in step.lanes}
            results = {lane: i.pop() if len(i) == 1 else None for lane, i in parents.items()}
        for operand in instruction.outputs:
            self._registers[step.warp, operand.name].update(results)


def _arrangement(held: dict[int, list[int | None]]) -> str:
    rows = [[item for item in items if item is not None] for items in held.values()]
    strides = {b - a for items in rows for a, b in pairwise(items)}
    if strides == {1}:
        return "blocked"
    across = [b[0] - a[0] for a, b in pairwise(rows) if a and b]
    return "striped" if len(strides) == 1 and 2 * across.count(1) > len(across) else ""


def _draw(
    row: Row, heading: str, held: dict[int, list[int | None]], marked: Sequence[object]
) -> None:
    canvas, numbers = row.canvas, [n for items in held.values() for n in items if n is not None]
    low, span = min(numbers), max(max(numbers) - min(numbers), 1)
    height = row.height_for([str(max(numbers))])
    canvas.text(MARGIN, canvas.bottom + 20, heading, size=13, mono=False, bold=True)
    row.numbers(canvas.bottom + 14, "lane")
    top = canvas.bottom + 4
    for place in range(min(max(map(len, held.values())), _MOST_ITEMS)):
        y, items = top + place * (height + 1), {n: h[place] for n, h in held.items() if h[place:]}
        row.label(y + height / 2, f"item {place}")
        for lane, item in items.items():
            x, is_marked = row.left + lane * row.cell, item is not None and item in marked
            shade = 1 if is_marked or item is None else 0.08 + 0.47 * (item - low) / span
            fill = "orange" if is_marked else "panel" if item is None else "blue"
            canvas.rect(x + 0.5, y, row.cell - 1, height, fill, opacity=shade)
            canvas.text(
                row.middle(lane),
                y + height / 2,
                "?" if item is None else item,
                "paper" if is_marked else "ink",
                size=11 if row.cell > 22 and max(numbers) < 1000 else 9,
                anchor="middle",
                upright=height > 20,
            )


def exchange(
    source: Traced, *, block: BlockName = None, warp: int | None = None, follow: int = 1
) -> Picture:
    """The items that each lane loads from global memory, and those that it stores in the end.

    The items that lane `follow` starts with are marked.
    """
    at_least("follow", follow, 0)
    trace = trace_of(source)
    first = of_first_warp(matching(trace, "store", lambda s: s.action == "store", block, warp))[0]
    flow = _Flow()
    for step in trace.steps(block=first.block):
        flow.run(step)
    routes = Counter(
        (item[0], array)
        for (its_warp, array), held in flow.stored.items()
        for items in held.values()
        for item in items
        if item and its_warp == first.warp
    )
    origin, destination = max(routes, key=routes.__getitem__, default=("", ""))
    before: dict[int, list[int | None]] = {
        lane: list(numbers)
        for lane, items in flow.loaded[first.warp].items()
        if (numbers := [item[1] for item in items if item and item[0] == origin])
    }
    if not before:
        raise TraceError(
            "the warp does not load items from global memory and store them again, so there is "
            f"no exchange to show. {trace.notice}".rstrip(". ")
        )
    after = {
        lane: [item[1] if item and item[0] == origin else None for item in items]
        for lane, items in flow.stored[first.warp, destination].items()
    }
    was, now = _arrangement(before), _arrangement(after)
    moved = sum(item not in before.get(lane, ()) for lane in after for item in after[lane])
    story = f"{moved:,} of {counted(sum(map(len, after.values())), 'item')} change lanes"
    canvas = Canvas(
        f"From {was} to {now}: {story}" if was and now and was != now else story,
        f"{whereabouts(first)}. A number is the item's place in {origin}.",
    )
    row, marked = Row(canvas, trace.warp_size), before.get(follow, [])
    _draw(row, f"Before: loaded from {origin}{was and ', '}{was}", before, marked)
    _draw(row, f"After: stored to {destination}{now and ', '}{now}", after, marked)
    legend = [
        ("orange", f"began in lane {follow}"),
        ("mist", "the stronger, the later in the array"),
    ]
    unknown = any(None in items for items in after.values())
    canvas.legend(legend + [("panel", f"? is not an item of {origin}")] * unknown)
    if max(map(len, (*before.values(), *after.values()))) > _MOST_ITEMS:
        canvas.remark(f"Only each lane's first {_MOST_ITEMS} items are shown.")
    if trace.cut:
        canvas.remark(trace.notice, "orange")
    return canvas.picture()
