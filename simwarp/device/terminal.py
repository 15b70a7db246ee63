"""What a running launch shows: its printed output, and progress if it takes long."""

from __future__ import annotations

import sys
from functools import cache
from typing import Self

from simwarp.device.progress import Progress
from simwarp.diagnostics.waiting import working_clock

MAX_OUTPUT = 1 << 24
"""Characters that one launch may print."""
MAX_PRINTS_IF_LIMITED = 250_000
"""Prints, in a launch that has `max_steps`. Each costs as much as thousands of steps, so an endless
loop would take hours to reach that limit. A GPU's buffer holds no more."""


@cache
def say_once(note: str) -> None:
    print(f"simwarp: {note}", file=sys.stderr)


class Terminal:
    def __init__(self, name: str, blocks: int, quiet: bool, limited: bool) -> None:
        self._most_prints = MAX_PRINTS_IF_LIMITED if limited else MAX_OUTPUT
        self._progress, self._quiet = Progress(name, blocks, "blocks", clock=working_clock), quiet
        self._pieces: list[str] = []
        self._room = MAX_OUTPUT

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.close()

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
        self._progress.update(finished_blocks)
