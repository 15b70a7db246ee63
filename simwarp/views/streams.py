"""A program's launches and copies: a row for each stream, in the order that CUDA promises."""

from __future__ import annotations

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from simwarp.api.program import Program
from simwarp.device.activities import MOST_LISTED, Activity
from simwarp.device.report import STOPPED
from simwarp.diagnostics.cells import place
from simwarp.diagnostics.findings import Finding, Site
from simwarp.diagnostics.paths import without_folders
from simwarp.diagnostics.tally import Tally
from simwarp.views.evidence import Origin
from simwarp.views.parts import shape_text
from simwarp.views.picture import counted


def listed(activities: Sequence[Activity]) -> list[Activity]:
    tally = Tally()
    return [
        each
        for number, each in enumerate(activities)
        if tally.add(each.findings) or number < MOST_LISTED or (each.report and each.report.trace)
    ]


def summary(program: Program, shown: Sequence[Activity]) -> str:
    kinds = Counter(each.kind for each in shown)
    counts = [
        counted(kinds["launch"], "launch", "launches"),
        counted(kinds["copy"], "copy", "copies"),
    ]
    counts += [counted(kinds["operation"], "other operation")] * bool(kinds["operation"])
    total = sum({each.process: each.serial + 1 for each in program.activities}.values())
    rest = f" ({total - len(shown):,} later ones are not listed)" * (total > len(shown))
    found = counted(len(program.findings), "finding") if program.findings else "no findings"
    return f"{', '.join(counts)}{rest}; {found}; exit status {program.status}"


def _predecessors(activities: Sequence[Activity]) -> list[list[int]]:
    """For each, the last that it follows in each chain. It follows no others but through those."""
    devices: dict[object, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    found = []
    for number, activity in enumerate(activities):
        chains, latest = devices[activity.process, activity.device], []
        for members in chains.values():
            count = bisect.bisect(members, False, key=lambda n: not activity.follows(activities[n]))
            latest += members[count - 1 : count]
        found.append(latest)
        chains[activity.chain].append(number)
    return found


def _facts(activity: Activity) -> list[str]:
    if (report := activity.report) is None:
        size = counted(activity.size, "byte") if activity.size else ""
        return [*filter(None, [size, activity.direction])]
    grid, block = shape_text(report.grid), shape_text(report.block)
    facts = [
        f"grid {grid}",
        f"block {block}",
        counted(report.warp_instructions, "warp instruction"),
    ]
    if report.timing:
        end, length = activity.end.microseconds, report.timing.microseconds
        facts += [f"{report.cycles:,} cycles", f"from {max(end - length, 0):,.1f} to {end:,.1f} µs"]
    return facts


def _caption(activity: Activity) -> str:
    if (report := activity.report) is None:
        return activity.direction or (counted(activity.size, "byte") if activity.size else "")
    if report.timing:
        return f"{report.timing.microseconds:,.1f} µs"
    return f"{math.prod(report.grid):,} \N{MULTIPLICATION SIGN} {math.prod(report.block):,}"


def timeline(activities: Sequence[Activity], names: Mapping[str, str]) -> dict[str, Any]:
    """Work is in the first column after all that it follows."""
    processes = {each: n for n, each in enumerate(dict.fromkeys(a.process for a in activities), 1)}
    rows: dict[str, int] = {}
    row_ends: dict[int, int] = {}
    starts: dict[object, int] = {}
    items: list[dict[str, Any]] = []
    for activity, follows in zip(activities, _predecessors(activities)):
        label = activity.stream.removeprefix("the ")
        label = f"process {processes[activity.process]}, " * (len(processes) > 1) + label
        row = rows.setdefault(label, len(rows))
        start = starts.setdefault((activity.process, activity.device), max([0, *row_ends.values()]))
        column = max(start, row_ends.get(row, 0), *(items[n]["column"] + 1 for n in follows))
        row_ends[row], report, span = column + 1, activity.report, activity.span
        notes = [STOPPED] * bool(report and report.stopped)
        items.append(
            {
                "kind": activity.kind,
                "name": activity.name,
                "caption": _caption(activity),
                "row": row,
                "column": column,
                "follows": follows,
                "device": [*starts].index((activity.process, activity.device)),
                "facts": _facts(activity),
                "cycles": report.cycles if report and report.timing else 0,
                "report": without_folders("\n".join([*notes, str(report.timing)]), names)
                if report and report.timing
                else "\n".join(notes),
                "place": place(names[span.file], span.line) if span.line else "",
                "source": without_folders(activity.source, names),
                "traced": bool(report and report.trace),
                "fails": bool(activity.findings),
            }
        )
    return {"rows": list(rows), "items": items}


def _is_at(activity: Activity, site: Site) -> bool:
    """A race between streams names the work of each side in its action."""
    if site.block is not None:
        told = f"({activity.name}, launched in {activity.stream}"
        at = place(activity.span.file, activity.span.line)
        return f"{told} at {at})" in site.action or f"{told})" in site.action
    is_there = (activity.span.file, activity.span.line) == (site.file, site.line)
    return is_there and site.action.endswith(f" in {activity.stream}")


def origins(finding: Finding, activities: Sequence[Activity]) -> list[Origin]:
    """The launch or copy of each site."""
    holders = (
        n for n, a in enumerate(activities) if finding.sites in [f.sites for f in a.findings]
    )
    owner, found = next(holders, None), []
    for position, site in enumerate(finding.sites):
        number = owner
        if ", launched in " in site.action or site.block is None:
            end = len(activities) if owner is None else owner + (position > 0)
            number = next((n for n in reversed(range(end)) if _is_at(activities[n], site)), None)
            number = owner if number is None and site.action.startswith("launches") else number
        report = None if number is None else activities[number].report
        found.append(Origin(number, report.trace if report else None))
    return found
