"""Groups one warp's steps into visits to source lines."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from simwarp.ir.operations import Op
from simwarp.tracing import Step, Trace


@attrs.define
class Visit:
    """The same lanes run a line once."""

    place: Step
    """A step on the line."""
    steps: list[Step]
    mask: int = 0
    """The lanes that executed something."""
    splits: bool = False
    """It ends in a branch at which the lanes part."""
    acts: bool = False
    """It does more than compute."""


def _is_plain_jump(step: Step) -> bool:
    """Also the exit at the end of a kernel, which has no line of its own."""
    returns = step.instruction.does.op is Op.EXIT and "return" in step.source
    return step.action == "branch" and not step.instruction.guarded and not returns


def _is_early_work(visit: Visit, step: Step) -> bool:
    """Compilers start on a later line's arithmetic before they finish this one."""
    later = visit.place.file == step.file and visit.place.line > step.line
    return later and not visit.acts and visit.place.path == step.path


def _is_late_work(visit: Visit, before: Visit) -> bool:
    """Or they leave an earlier line's arithmetic until its result is needed."""
    place, steps = visit.place, visit.steps
    earlier = place.line < before.place.line and steps[0].pc > before.steps[-1].pc
    only_computes = all(not step.action or _is_plain_jump(step) for step in steps)
    return earlier and only_computes and place.path == before.place.path


def _is_loop_head(visit: Visit, before: Visit, after: Visit) -> bool:
    """A `for` line tests, then sets its variable in the lanes that go on: that is one visit."""
    only_assigns = all(step.action in ("", "note") for step in visit.steps)
    place = visit.place
    return only_assigns and before.place.line == place.line and after.place.path == place.path


def _tidied(found: list[Visit]) -> list[Visit]:
    kept = found[:1]
    for visit, after in zip(found[1:], [*found[2:], None]):
        if _is_late_work(visit, kept[-1]):
            kept[-1].steps += visit.steps
        elif after and _is_loop_head(visit, kept[-1], after):
            after.steps[:0] = visit.steps
        else:
            kept.append(visit)
    return kept


def visits(steps: Iterable[Step]) -> list[Visit]:
    found: list[Visit] = []
    last_pc = -1
    for step in steps:
        went_back, last_pc = step.pc <= last_pc, step.pc
        if found and (_is_plain_jump(step) or not step.mask):
            found[-1].steps.append(step)
            found[-1].acts |= bool(step.mask)
            continue
        carried: list[Step] = []
        while found and not went_back and _is_early_work(found[-1], step):
            carried[:0] = found.pop().steps
        place = found[-1].place if found and not went_back else None
        if not place or (place.file, place.line, place.path) != (step.file, step.line, step.path):
            found.append(Visit(step, []))
        visit = found[-1]
        visit.steps += [*carried, step]
        visit.mask |= step.mask
        visit.splits |= step.taken not in (0, step.mask)
        visit.acts |= bool(step.action)
    return _tidied(found)


def visits_by_warp(trace: Trace) -> list[list[Visit]]:
    """In the order of `trace.warps`."""
    steps: dict[object, list[Step]] = {warp: [] for warp in trace.warps}
    for step in trace:
        steps[step.block, step.warp].append(step)
    return [visits(of_warp) for of_warp in steps.values()]
