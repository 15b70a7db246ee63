"""A bar for work that takes long, on a terminal or in a notebook. Elsewhere, a few lines."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any, Self

from simwarp.diagnostics import waiting
from simwarp.diagnostics.status_line import StatusLine, has_status_line

_REDRAW_SECONDS = 0.5


class Progress:
    def __init__(
        self,
        name: str,
        total: int,
        unit: str,
        after: float = 1.0,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        """It appears `after` so many seconds."""
        self._name, self._total, self._unit = name, total, unit
        self._clock, self._began = clock, clock()
        self._next_line = waiting.PATIENCE_SECONDS
        self._next_drawing = min(after, self._next_line)
        self._bar: Any = None
        self._line: StatusLine | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        if self._line:
            self._line.close()

    @property
    def seconds(self) -> float:
        return self._clock() - self._began

    def text(self, done: int) -> str:
        waited, total = self.seconds, self._total
        text = f"{self._name} has run {done:,} of {total:,} {self._unit} in {waited:.0f} s"
        return text + (
            f", and needs about {waited * (total / done - 1):.0f} s more" if done else ""
        )

    def update(self, done: int) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done)
        elif (waited := self.seconds) >= self._next_drawing:
            self._next_drawing = waited + _REDRAW_SECONDS
            if has_status_line():
                self._line = self._line or StatusLine()
                self._line.show(self.text(done), done / self._total if done else None)
            elif sys.stderr and sys.stderr.isatty():
                self._start_bar(done)
            elif waited >= self._next_line:
                self._next_line = waited + min(max(waited, 10), 60)
                waiting.say(self.text(done))

    def _start_bar(self, done: int) -> None:
        from rich import markup, progress
        from rich.console import Console

        self._bar = progress.Progress(
            *progress.Progress.get_default_columns(),
            progress.MofNCompleteColumn(),
            self._unit,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        self._bar.add_task(markup.escape(self._name), total=self._total, completed=done)
        self._bar.start()
