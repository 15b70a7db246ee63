"""Errors as a notebook shows them: with the user's line, and none of simwarp's or IPython's."""

from __future__ import annotations

import os
import traceback
from types import TracebackType
from typing import Any

from simwarp.diagnostics.cells import cell_name, in_a_notebook, place
from simwarp.diagnostics.errors import CompileError, KernelError
from simwarp.resources import PACKAGE

_OURS = str(PACKAGE) + os.sep


def _users_call(frames: TracebackType) -> list[str]:
    """The last line in a cell, or else the line that called simwarp."""
    import IPython

    stack = traceback.extract_tb(frames)
    ours = next((n for n, f in enumerate(stack) if f.filename.startswith(_OURS)), len(stack))
    of_ipython = os.path.dirname(IPython.__file__) + os.sep
    calls = [
        frame
        for depth, frame in enumerate(stack)
        if cell_name(frame.filename) or (depth < ours and not frame.filename.startswith(of_ipython))
    ]
    if not calls or (calls[-1].line or "").startswith("get_ipython().run_cell_magic("):
        return []
    last = calls[-1]
    name = cell_name(last.filename) or os.path.basename(last.filename)
    return [f"{place(name, last.lineno or 0)}: {last.line}"]


def show_error(
    shell: Any,
    kind: type,
    error: BaseException,
    frames: TracebackType,
    tb_offset: int | None = None,
) -> list[str]:
    lines = [f"{kind.__name__}: {error}"]
    if isinstance(error, KeyboardInterrupt):
        if not any(frame.filename.startswith(_OURS) for frame in traceback.extract_tb(frames)):
            return shell.showtraceback((kind, error, frames), tb_offset=tb_offset) or []
        lines = ["KeyboardInterrupt: stopped before the end"]
    elif in_a_notebook() and isinstance(error, CompileError | KernelError):
        from IPython.display import HTML, display

        from simwarp.views.html import error_html

        display(HTML(error_html(error)))
        lines = [lines[0].partition("\n")[0]]
    lines[:0] = _users_call(frames)
    shell._showtraceback(kind, error, lines)
    return lines
