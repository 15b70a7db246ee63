"""A notebook's cells. Their files have made-up names, which tell the reader nothing."""

from __future__ import annotations

import json
import linecache
import os
import re
import sys
from typing import Any

_NAME = re.compile(r"cell \[\d+\]( \(\d+\))?$")
_VARIABLE = "SIMWARP_CELLS"
_compiled: dict[str, str] = json.loads(os.environ.get(_VARIABLE, "{}"))
"""By file, the names of the sources that cells have given to a compiler."""


def shell() -> Any:
    """IPython's, or None."""
    find = getattr(sys.modules.get("IPython"), "get_ipython", None)
    return find() if find else None


def in_a_notebook() -> bool:
    return hasattr(shell(), "kernel")


def cell_name(file: str) -> str | None:
    """Such as `cell [3]`, for the cell whose prompt is `[3]:`."""
    if file in _compiled:
        return _compiled[file]
    label = (running := shell()) and running.compile.format_code_name(file)
    return f"cell {label[1].removeprefix('In')}" if label else None


def calling_cell() -> str | None:
    frame: Any = shell() and sys._getframe(1)
    while frame and not cell_name(frame.f_code.co_filename):
        frame = frame.f_back
    return cell_name(frame.f_code.co_filename) if frame else None


def name_after_cell(file: str, name: str) -> None:
    _compiled[file] = name


def environment_naming(file: str) -> dict[str, str]:
    """For a child process, so that it calls the file by the same name."""
    return {_VARIABLE: json.dumps({file: _compiled[file]})}


def shown_name(file: str) -> str:
    """Python's warnings quote their line by this name."""
    name = cell_name(file)
    if name and file in linecache.cache:
        linecache.cache[name] = linecache.cache[file]
    return name or file


def place(file: str, line: int, column: int = 0) -> str:
    """`reduce.cu:14:5`, or `cell [3], line 14`."""
    name = cell_name(file) or file
    if _NAME.search(name):
        return f"{name}, line {line}"
    return f"{name}:{line}" + (f":{column}" if column else "")


def with_cell_names(text: str) -> str:
    """For what a compiler or a program has printed."""
    for file, name in _compiled.items():
        if file in text:
            located = rf"{re.escape(file)}(?:\((\d+)\)|:(\d+)(?::\d+)?)"
            text = re.sub(located, rf"{name}, line \1\2", text).replace(file, name)
    return text
