"""Holds a launch's figures against limits, for tests."""

from __future__ import annotations

import numbers
from collections.abc import Mapping

from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.source import Span
from simwarp.targets.errors import suggestion
from simwarp.timing.results import Counters, Line, Timing

_TIMES = ("cycles", "microseconds")
_LINES_BLAMED = 3


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def _shares(timing: Timing, name: str) -> list[tuple[float, Line]]:
    """Of the lines that have most of a figure."""
    shares = [
        (line.cycles if name in _TIMES else getattr(line.counters, name), line)
        for line in timing.lines
    ]
    return [share for share in sorted(shares, key=lambda each: -each[0]) if share[0]]


def lines_to_blame(timing: Timing, name: str = "cycles") -> tuple[Span, ...]:
    return tuple(Span(line.file, line.line) for _, line in _shares(timing, name)[:_LINES_BLAMED])


def overruns(timing: Timing, budgets: Mapping[str, float]) -> list[str]:
    """Lines of text about each figure that is over its budget."""
    known = [*_TIMES, *(name for name in dir(Counters) if not name.startswith("_"))]
    if not budgets:
        raise SimwarpError("give at least one budget, such as cycles=20_000 or bank_conflicts=0")
    problems: list[str] = []
    for name, budget in budgets.items():
        if name not in known:
            raise SimwarpError(f"there is no figure `{name}`; {suggestion(name, known)}")
        if not isinstance(budget, numbers.Real) or not budget >= 0:
            raise SimwarpError(f"the budget of {name} must be a number from 0 up, not {budget!r}")
        value = getattr(timing if name in _TIMES else timing.counters, name)
        if value <= budget:
            continue
        problems.append(f"  {name} is {_number(value)}, over {_number(budget)}")
        if name in _TIMES:
            problems.append(f"    {timing.verdict}")
            continue
        problems += [
            f"    {line.place} has {_number(share)}: {line.text}".rstrip(": ")
            for share, line in _shares(timing, name)[:_LINES_BLAMED]
        ]
    return problems
