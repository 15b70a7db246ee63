"""What a running launch shows: its printed output, and progress if it takes long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

MAX_OUTPUT = 1 << 24
"""Characters that one launch may print."""
MAX_PRINTS_IF_LIMITED = 250_000
"""Prints, in a launch that has `max_steps`. Each costs as much as thousands of steps, so an endless
loop would take hours to reach that limit. A GPU's buffer holds no more."""
_PROGRESS_AFTER_SECONDS = 1.0
FIRST_LINE_SECONDS = 10.0
"""The wait for each further line of progress is twice as long, up to a minute."""
_listeners: list[Callable[[str], None]] = []


@cache
def say_once(note: str) -> None:
    print(f"simwarp: {note}", file=sys.stderr)


@contextmanager
def progress_in_lines(listener: Callable[[str], None]) -> Iterator[None]:
    """For launches that can draw no bar, because standard error is no terminal."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


class Terminal:
    def __init__(self, name: str, blocks: int, quiet: bool, limited: bool) -> None:
        self._most_prints = MAX_PRINTS_IF_LIMITED if limited else MAX_OUTPUT
        self._name, self._blocks, self._quiet = name, blocks, quiet
        self._began = time.perf_counter()
        self._pieces: list[str] = []
        self._room = MAX_OUTPUT
        self._bar: Any = None
        self._next_line = FIRST_LINE_SECONDS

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

    def _tell(self, finished_blocks: int, waited: float) -> None:
        self._next_line = waited + min(waited, 60)
        text = (
            f"{self._name} has run {finished_blocks:,} of {self._blocks:,} blocks in {waited:.0f} s"
        )
        if finished_blocks:
            text += f", and needs about {waited * (self._blocks / finished_blocks - 1):.0f} s more"
        _listeners[-1](text)

    def progress(self, finished_blocks: int) -> None:
        if self._bar is None:
            waited = time.perf_counter() - self._began
            if waited < min(_PROGRESS_AFTER_SECONDS, self._next_line):
                return
            if not (sys.stderr and sys.stderr.isatty()):
                if _listeners and waited >= self._next_line:
                    self._tell(finished_blocks, waited)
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
