"""Lanes to shared-memory banks, pass by pass."""

from __future__ import annotations

from collections import Counter, defaultdict

import attrs

from simwarp.ir.effects import Load, Route
from simwarp.tracing import Step
from simwarp.views.parts import (
    BlockName,
    Row,
    Traced,
    accesses_to,
    lanes_text,
    quote_step,
    whereabouts,
)
from simwarp.views.picture import Canvas, Picture, counted, text_width


@attrs.frozen
class Pass:
    """Each bank serves one word."""

    is_replay: bool
    lanes: dict[int, list[int]] = attrs.Factory(lambda: defaultdict(list))
    """By bank."""


def passes_of(step: Step) -> list[Pass]:
    """By the target's rule: see `Banks`."""
    rule, size = step.trace.banks, step.instruction.size
    addresses = {a.lane: a.address for a in step.accesses if a.space == "shared"}
    loads = step.action == "load"
    phases = (rule.load if loads else rule.store).of_lanes(size, step.trace.warp_size)
    does = step.instruction.does
    merge = rule.paired_loads and isinstance(does, Load) and does.route is not Route.MATRIX
    merge &= any(all(addresses.get(n ^ d, a) == a for n, a in addresses.items()) for d in (1, 2))
    turns: dict[tuple[int, int], int] = {}
    queues = Counter[tuple[int, int]]()
    passes: dict[tuple[int, int], Pass] = {}
    for lane, address in addresses.items():
        phase = phases[lane] >> merge
        for word in range(address // rule.word_bytes, (address + size - 1) // rule.word_bytes + 1):
            bank = word % rule.count
            if (phase, word) not in turns:
                turns[phase, word] = queues[phase, bank]
                queues[phase, bank] += 1
            turn = turns[phase, word]
            passes.setdefault((phase, turn), Pass(turn > 0)).lanes[bank].append(lane)
    return [passes[key] for key in sorted(passes)]


def _draw_pass(row: Row, y: float, height: float, served: Pass) -> None:
    """A lane's wide access is one box across its banks."""
    canvas, banks = row.canvas, dict(sorted(served.lanes.items()))
    while banks:
        first, count = next(iter(banks)), 1
        lanes = banks.pop(first)
        while banks.get(first + count) == lanes:
            del banks[first + count]
            count += 1
        x, width = row.left + first * row.cell, count * row.cell
        tip = f"bank {first}: lane {lanes_text(lanes)}"
        canvas.rect(x + 1, y, width - 2, height, "orange" if served.is_replay else "blue", tip=tip)
        text = lanes_text(lanes)
        if text_width(text, 9) > width - 3:
            text = f"{lanes[0]}+" if lanes[1:] else text
        size = 11 if text_width(text, 11) <= width - 3 and height > 13 else 9
        canvas.text(x + width / 2, y + height / 2, text, "paper", size=size, anchor="middle")


def banks(
    source: Traced | Step,
    *,
    line: int | None = None,
    block: BlockName = None,
    warp: int | None = None,
) -> Picture:
    """How the banks serve one access to shared memory: the worst that is found, or a given step."""
    steps = accesses_to("shared", ("load", "store"), source, block, warp, line)
    step = max(steps, key=lambda step: sum(served.is_replay for served in passes_of(step)))
    passes, rule = passes_of(step), step.trace.banks
    least = sum(not served.is_replay for served in passes)
    took = f"the {step.action} takes {counted(len(passes), 'pass', 'passes')}"
    conflict = least < len(passes)
    title = f"Bank conflict: {took} instead of {least}" if conflict else f"No bank conflict: {took}"
    canvas = Canvas(title, f"{whereabouts(step)}, {counted(step.instruction.size, 'byte')} a lane")
    quote_step(canvas, 76, step)
    lanes, columns = Row(canvas, step.trace.warp_size), Row(canvas, rule.count)
    accesses = [access for access in step.accesses if access.space == "shared"]
    late = {n for p in passes if p.is_replay for served in p.lanes.values() for n in served}
    fills = dict.fromkeys(late, "sand")
    bank_of = {a.lane: a.address // rule.word_bytes % rule.count for a in accesses}
    lanes.numbers(98, "lane")
    words = {a.lane: str(a.address // rule.word_bytes) for a in accesses}
    top = lanes.cells(108, "word", words, fills)
    ends = {n: (lanes.middle(n), top, columns.middle(b), top + 52) for n, b in bank_of.items()}
    canvas.lines([end for lane, end in ends.items() if lane in late], "amber")
    canvas.lines([end for lane, end in ends.items() if lane not in late], "blue")
    top += 72
    columns.numbers(top - 10, "bank")
    height = 20 if len(passes) <= 8 else 15 if len(passes) <= 32 else 12
    canvas.rect(columns.left, top, columns.width, height * len(passes), "panel")
    columns.dividers(top, top + height * len(passes))
    for number, served in enumerate(passes):
        y = top + number * height
        if height > 12 or number % 2:
            columns.label(y + height / 2, f"pass {number + 1}")
        _draw_pass(columns, y + 0.5, height - 1, served)
    legend = [("blue", "the lane that the bank serves")]
    canvas.legend(legend + [("orange", "had to wait for the bank")] * conflict)
    remark = f"A bank serves one {rule.word_bytes}-byte word in a pass"
    remark += f"; word w is in bank w % {rule.count}."
    if any(lanes[1:] for served in passes for lanes in served.lanes.values()):
        remark += " Lanes that want the same word share a pass: 4+ stands for lane 4 and others."
    if least > 1:
        remark += f" {step.trace.target} serves such an access in {least} groups of lanes."
    canvas.remark(remark)
    return canvas.picture()
