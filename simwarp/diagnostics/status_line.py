"""A line under a notebook's cell that says what simwarp is busy with, and then goes away.

It needs no widgets. A program that a cell runs writes its line to a file, which the cell shows.
"""

from __future__ import annotations

import html
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from simwarp.diagnostics.cells import in_a_notebook

VARIABLE = "SIMWARP_STATUS_FILE"


def has_status_line() -> bool:
    """A fork of a notebook's process has none: it is a worker of what has."""
    if VARIABLE in os.environ or not in_a_notebook():
        return VARIABLE in os.environ
    import multiprocessing

    return multiprocessing.parent_process() is None


class StatusLine:
    def __init__(self) -> None:
        self._shown: tuple[str, float | None] = "", None
        self._display: Any = None

    def show(self, text: str, fraction: float | None = None) -> None:
        """Without a fraction, the bar shows only that work goes on."""
        if (text, fraction) == self._shown:
            return
        self._shown = text, fraction
        if file := os.environ.get(VARIABLE):
            with suppress(OSError):
                part = Path(f"{file}.{os.getpid()}")
                part.write_text(json.dumps(self._shown))
                part.replace(file)
            return
        from IPython.display import display

        value = "" if fraction is None else f' value="{fraction:.3f}"'
        bar = f'<progress{value} style="vertical-align:middle;margin-right:8px"></progress>'
        forms = {"text/plain": text, "text/html": bar + html.escape(text) if text else ""}
        if self._display is None:
            self._display = display(forms, raw=True, display_id=True)
        else:
            self._display.update(forms, raw=True)

    def relay(self, file: Path) -> None:
        """Shows what a child process has written there."""
        with suppress(FileNotFoundError):
            self.show(*json.loads(file.read_text()))

    def close(self) -> None:
        self.show("")
