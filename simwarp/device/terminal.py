"""What a running launch shows: its printed output, and progress if it takes long."""

from __future__ import annotations

import sys
import time
from typing import Any, Self

MAX_OUTPUT = 1 << 24
"""Characters that one launch may print."""
MAX_PRINTS_IF_LIMITED = 250_000
"""Prints, in a launch that has `max_steps`. Each costs as much as thousands of steps, so an endless
loop would take hours to reach that limit. A GPU's buffer holds no more."""
_PROGRESS_AFTER_SECONDS = 1.0


class Terminal:
    def __init__(self, name: str, blocks: int, quiet: bool, limited: bool) -> None:
        self._most_prints = MAX_PRINTS_IF_LIMITED if limited else MAX_OUTPUT
        self._name, self._blocks, self._quiet = name, blocks, quiet
        self._began = time.perf_counter()
        self._pieces: list[str] = []
        self._room = MAX_OUTPUT
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    @property
    def output(self) -> str:
        return "".join(self._pieces)

    @property
    def is_full(self) -> bool:
        return self._room < 0

    def write(self, text: str) -> None:
        if self.is_full:
            return
        if len(text) > self._room:
            text = f"{text[: self._room]}\n[output cut at {MAX_OUTPUT} characters]\n"
        elif len(self._pieces) == self._most_prints:
            text, self._room = f"[output cut after {self._most_prints} prints]\n", 0
        self._room -= len(text)
        self._pieces.append(text)
        if not self._quiet:
            sys.stdout.write(text)

    def progress(self, finished_blocks: int) -> None:
        if self._bar is None:
            waited = time.perf_counter() - self._began
            if waited < _PROGRESS_AFTER_SECONDS or not (sys.stderr and sys.stderr.isatty()):
                return
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import MofNCompleteColumn, Progress

            self._bar = Progress(
                *Progress.get_default_columns(),
                MofNCompleteColumn(),
                "blocks",
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            self._bar.add_task(escape(self._name), total=self._blocks)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=finished_blocks)
