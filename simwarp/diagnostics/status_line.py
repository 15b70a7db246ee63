"""A line under a notebook's cell that says what simwarp is busy with, and then goes away.

It needs no widgets. A program that a cell runs writes its line to a file, which the cell shows.
"""

from __future__ import annotations

import html
import json
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from simwarp.diagnostics.cells import in_a_notebook, shell

VARIABLE = "SIMWARP_STATUS_FILE"
Line = tuple[str, float | None]


def has_status_line() -> bool:
    """A fork of a notebook's process has none: it is a worker of what has."""
    if VARIABLE in os.environ or not in_a_notebook():
        return VARIABLE in os.environ
    import multiprocessing

    return multiprocessing.parent_process() is None


class _Board:
    """The lines of one process. They share one output of the cell, since a notebook keeps even an
    empty one, and hides all outputs after the first few dozen."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lines: dict[object, list[Line]] = {}
        self._lock = threading.RLock()
        self._output: Any = None
        self._cell = -1

    def set(self, owner: object, lines: list[Line]) -> None:
        with self._lock:
            if self._lines.get(owner, []) == lines:
                return
            self._lines[owner] = lines
            self._lines = {key: value for key, value in self._lines.items() if value}
            shown = [line for each in self._lines.values() for line in each]
            if file := os.environ.get(VARIABLE):
                self._write(Path(file), shown)
            else:
                self._display(shown)

    def _write(self, file: Path, lines: list[Line]) -> None:
        with suppress(OSError):
            part = file.with_suffix(f".{os.getpid()}")
            part.write_text(json.dumps(lines))
            part.replace(file)

    def _display(self, lines: list[Line]) -> None:
        from IPython.display import display

        forms = {
            "text/plain": "\n".join(text for text, _ in lines),
            "text/html": "".join(_html(*line) for line in lines),
        }
        if self._output and (self._cell == shell().execution_count or not lines):
            self._output.update(forms, raw=True)
        elif lines:
            self._output = display(forms, raw=True, display_id=True)
            self._cell = shell().execution_count


def _html(text: str, fraction: float | None) -> str:
    value = "" if fraction is None else f' value="{fraction:.3f}"'
    look = "width:90px;vertical-align:middle;margin-right:8px"
    return f'<div><progress{value} style="{look}"></progress>{html.escape(text)}</div>'


_board = _Board()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_board.forget)


class StatusLine:
    def show(self, text: str, fraction: float | None = None) -> None:
        """Without a fraction, the bar shows only that work goes on."""
        _board.set(self, [(text, fraction)] if text else [])

    def relay(self, file: Path) -> None:
        """Shows what a child process has written there."""
        with suppress(FileNotFoundError):
            _board.set(self, [(text, part) for text, part in json.loads(file.read_text())])

    def close(self) -> None:
        _board.set(self, [])
