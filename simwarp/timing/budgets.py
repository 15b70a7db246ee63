"""Holds a launch's figures against limits, for tests."""

from __future__ import annotations

import numbers
from collections.abc import Mapping

from simwarp.diagnostics.errors import SimwarpError
from simwarp.targets.errors import suggestion
from simwarp.timing.results import Counters, Timing

_TIMES = ("cycles", "microseconds")
_LINES_BLAMED = 3


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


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
        shares = [(getattr(line.counters, name), line) for line in timing.lines]
        shares.sort(key=lambda share: -share[0])
        problems += [
            f"    {line.place} has {_number(share)}: {line.text}".rstrip(": ")
            for share, line in shares[:_LINES_BLAMED]
            if share
        ]
    return problems
