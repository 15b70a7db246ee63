"""What a page shows of a finding: its steps, and for a race the array and the reason."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from simwarp.diagnostics.cells import place
from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.diagnostics.paths import without_folders
from simwarp.tracing import Access, Step, Trace
from simwarp.views.parts import index_text, value_text, who
from simwarp.views.races import Side, racing_steps, site_steps

_AROUND = 8
"""Elements of the array that are shown."""
_BETWEEN_BLOCKS = (
    "Blocks run in any order, or at the same time, and a block's barrier does not hold another "
    "block back. So either access can come first."
)
_BETWEEN_STREAMS = (
    "No stream, event or wait of the host puts one of these after the other, so either can come "
    "first."
)


class Origin(NamedTuple):
    """Where a site ran."""

    activity: int | None
    """The number of the launch or copy on the page."""
    trace: Trace | None


def _step_of(trace: Trace, site: Site) -> tuple[Step | None, Access | None, int]:
    """The access to the element that the site names, or else a like step on its line."""
    steps, lane = site_steps(trace, site)
    like = None
    for step in steps:
        for access in (each for each in step.accesses if each.lane == lane):
            verb = "writes" if access.writes else "reads"
            if f"{verb} {access.element} " in f"{site.action} ":
                return step, access, lane
            like = step if site.action.startswith(verb) else like
    return like or (steps[-1] if steps else None), None, lane


def _value(step: Step, access: Access) -> str:
    """That a plain load or store of one element moves."""
    operands = {"load": step.outputs, "store": step.inputs[1:]}.get(step.action, ())
    if len(operands) != 1 or operands[0].ndim != 1 or operands[0][access.lane] is np.ma.masked:
        return ""
    return value_text(operands[0][access.lane])


def _last_barrier(step: Step) -> tuple[int, int]:
    """How many barriers the warp has passed, and the line of the last."""
    barriers = step.trace.steps(block=step.block, warp=step.warp, action="barrier")
    passed = [each for each in barriers if each.index < step.index]
    return len(passed), passed[-1].line if passed else 0


def _reason(finding: Finding, sides: Sequence[Side], origins: Sequence[Origin]) -> str:
    first, last = finding.sites[0], finding.sites[-1]
    if origins[0].activity != origins[-1].activity or None in (first.block, last.block):
        return _BETWEEN_STREAMS
    if "between blocks" in finding.message:
        return _BETWEEN_BLOCKS
    if not sides or " between " not in finding.message:
        return ""
    one, other = (side.step for side in sides)
    if (barrier := _last_barrier(one)) != _last_barrier(other):
        return ""
    since = f"After the barrier at line {barrier[1]}, no other" if barrier[0] else "No barrier"
    if one.warp == other.warp:
        actors = f"lanes {sides[0].access.lane} and {sides[1].access.lane} of warp {one.warp}"
        return f"{since} separates these accesses, and {actors} need not run in step."
    actors = f"warps {one.warp} and {other.warp}"
    return f"{since} separates these accesses, and {actors} run in any order."


def _around(sides: Sequence[Side]) -> dict[str, Any] | None:
    """Some elements of the array, and the lanes of each side's warp that reach them."""
    access, trace = (
        max((side.access for side in sides), key=lambda a: a.offset),
        sides[0].step.trace,
    )
    array = next(
        (a for a in trace.arrays if (a.name, a.space) == (access.array, access.space)), None
    )
    if array is None:
        return None
    item = array.item_size
    clash, length = access.offset // item, -(-array.size // item)
    first = max(0, min(clash - _AROUND // 2, length - _AROUND))
    shown, rows = range(first, min(first + _AROUND, length)), []
    for letter, (step, own) in zip("AB", ((side.step, side.access) for side in sides)):
        reached = [a for a in step.accesses if (a.array, a.writes) == (own.array, own.writes)]
        lanes = {
            n: each.lane
            for each in (*reached, own)
            for n in shown
            if each.offset < (n + 1) * item and n * item < each.offset + each.size
        }
        label = f"{letter}: warp {step.warp} {'writes' if own.writes else 'reads'}"
        rows.append({"label": label, "lanes": [lanes.get(n) for n in shown]})
    name = f"{array.name}, in {array.space} memory"
    return {"name": name, "elements": list(shown), "clash": clash, "rows": rows}


def evidence(
    finding: Finding, origins: Sequence[Origin], names: Mapping[str, str]
) -> dict[str, Any]:
    """`origins` has an entry for each site, and `names` for each file."""
    found = [
        _step_of(origin.trace, site) if origin.trace else (None, None, 0)
        for site, origin in zip(finding.sites, origins)
    ]
    is_race, sides = finding.kind is Kind.RACE and len(finding.sites) > 1, list[Side]()
    if is_race and (trace := origins[0].trace) and trace is origins[-1].trace:
        sides = list(racing_steps(trace, finding) or ())
    if sides:
        found[0], found[-1] = ((side.step, side.access, side.access.lane) for side in sides)
    sites = []
    for site, origin, (step, access, lane) in zip(finding.sites, origins, found):
        missing = ""
        if site.block is not None and step is None:
            missing = f"The trace does not hold this access of block {index_text(site.block)}."
        sites.append(
            {
                "place": place(names[site.file], site.line),
                "file": names[site.file],
                "line": site.line,
                "text": f"{who(site)} {without_folders(site.action, names)}".strip(),
                "source": without_folders((step.source if step else site.span.text).strip(), names),
                "value": _value(step, access) if step and access else "",
                "missing": missing,
                "activity": origin.activity,
                "step": step and step.index,
                "lane": lane,
            }
        )
    return {
        "text": f"{finding.kind}: {without_folders(finding.message, names)}",
        "count": finding.count,
        "help": without_folders(finding.help, names),
        "reason": _reason(finding, sides, origins) if is_race else "",
        "around": _around(sides) if sides else None,
        "sites": sites,
    }
