"""Looks for findings while a launch runs, for a process that may be killed before it ends."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from simwarp.diagnostics.findings import Finding

_PAUSE_SECONDS = 0.25


class Lookout:
    """To be called between the engine's slices. It tells once."""

    def __init__(
        self, so_far: Callable[[], Sequence[Finding]], tell: Callable[[Sequence[Finding]], object]
    ) -> None:
        self._so_far, self._tell = so_far, tell
        self._due = time.monotonic() + _PAUSE_SECONDS

    def __call__(self) -> None:
        if time.monotonic() < self._due:
            return
        if findings := self._so_far():
            self._tell(findings)
        self._due = float("inf") if findings else time.monotonic() + _PAUSE_SECONDS
