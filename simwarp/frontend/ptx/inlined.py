"""Finds the callers of code that was inlined even by `-G`, whose `.loc` names none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import attrs

from simwarp.diagnostics.source import Span
from simwarp.toolchains.debug_scopes import InlinedCall
from simwarp.toolchains.libraries import is_library


class InlinedCalls:
    """Is told a function's labels in order. `start` is where the function itself is written."""

    def __init__(self, calls: Iterable[InlinedCall], start: Span | None) -> None:
        self._start = start
        self._by_first_label = defaultdict[str, list[InlinedCall]](list)
        for call in calls:
            self._by_first_label[call.first_label].append(call)
        self._open: list[InlinedCall] = []
        self._spans: dict[Span, Span | None] = {}

    def reach(self, label: str) -> None:
        entered = self._open + self._by_first_label.get(label, [])
        still_open = [call for call in entered if call.last_label != label]
        if still_open != self._open:
            self._open, self._spans = still_open, {}

    def users_span(self, line: Span) -> Span | None:
        """The innermost of the user's lines that leads to this one, with its callers."""
        if line not in self._spans:
            frames, call = [line], self._call_of(line)
            while call and call.site:
                frames, call = [*frames, call.site], call.within
            own = [frame for frame in frames if not is_library(frame.file)]
            self._spans[line] = attrs.evolve(own[0], callers=tuple(own[1:])) if own else None
        return self._spans[line]

    def _call_of(self, line: Span) -> InlinedCall | None:
        """Between a call's labels there may be code of its callers too. A line belongs to the
        function that starts last before it."""

        def start(function: Span | None) -> int:
            precedes = function and function.file == line.file and function.line <= line.line
            return function.line if function and precedes else 0

        call = max(reversed(self._open), key=lambda call: start(call.callee), default=None)
        return call if call and start(call.callee) >= max(start(self._start), 1) else None
