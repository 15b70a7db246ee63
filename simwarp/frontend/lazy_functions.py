"""A module's functions, each lowered only when a kernel is found to reach it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Self

import attrs

from simwarp.diagnostics.source import Span
from simwarp.ir import Function

Problem = tuple[Span, str]


@attrs.define(eq=False, kw_only=True)
class LazyFunction:
    caller: Span | None
    """The user's line that stands for lines of a library."""
    function: Function
    callees: list[Self] = attrs.Factory(list)
    problems: list[Problem] = attrs.Factory(list)
    _is_lowered: bool = attrs.field(default=False, init=False)

    def with_all_callees(self, lower: Callable[[Self], None]) -> list[Self]:
        """This one comes first. Those that are not yet lowered are given to `lower`."""
        reached, seen = [self], {self}
        for each in reached:
            if not each._is_lowered:  # an interrupt may have left an earlier attempt half done
                each.function.blocks.clear()
                each.problems.clear()
                lower(each)
                each._is_lowered = True
            reached += [callee for callee in dict.fromkeys(each.callees) if callee not in seen]
            seen.update(each.callees)
        return reached
