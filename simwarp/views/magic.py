"""The IPython extension: `%%cuda`, and errors shown as simwarp's own pages."""

from __future__ import annotations

import argparse
import keyword
import os
import shlex
import traceback
from pathlib import Path
from types import TracebackType
from typing import Any, NoReturn

from simwarp.api.load import load_source
from simwarp.diagnostics.errors import CompileError, KernelError, SimwarpError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CompileError(f"%%cuda: {message}\n{self.format_usage().strip()}")


def _arguments(line: str) -> argparse.Namespace:
    parser = _Parser(prog="%%cuda", add_help=False)
    parser.add_argument("name", nargs="?", default="module")
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]")
    parser.add_argument("-I", dest="include", action="append", default=[], metavar="FOLDER")
    parser.add_argument("--option", dest="options", action="append", default=[])
    parser.add_argument("--architecture", default="sm_90")
    try:
        arguments = parser.parse_args(shlex.split(line))
    except ValueError as error:
        parser.error(str(error).lower())
    if not arguments.name.isidentifier() or keyword.iskeyword(arguments.name):
        parser.error(f"{arguments.name!r} cannot be the name of a variable")
    return arguments


def _show_error(
    shell: Any, kind: type, error: SimwarpError, frames: TracebackType, tb_offset: int | None = None
) -> list[str]:
    """Of the frames only the user's call is shown: simwarp's own say nothing about a kernel."""
    lines = [f"{kind.__name__}: {error}"]
    if hasattr(shell, "kernel"):  # a notebook, not a terminal
        from IPython.display import HTML, display

        from simwarp.views.html import error_html

        display(HTML(error_html(error)))
        lines = [lines[0].partition("\n")[0]]
    own = str(Path(__file__).parents[1]) + os.sep
    calls = [
        frame for frame in traceback.extract_tb(frames)[1:] if not frame.filename.startswith(own)
    ]
    lines[:0] = [f"line {frame.lineno}: {frame.line}" for frame in calls[-1:]]
    shell._showtraceback(kind, error, lines)
    return lines


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext simwarp` calls."""

    def cuda(line: str, cell: str) -> None:
        """Compiles the cell as CUDA C++, into the variable `module` or the one that is named.

        %%cuda [name] [-D NAME[=VALUE]] [-I FOLDER] [--option=OPTION] [--architecture sm_90]
        """
        arguments = _arguments(line)
        shell.user_ns[arguments.name] = load_source(
            "\n" + cell,  # so that lines are numbered as in the cell
            include=arguments.include,
            options=[*(f"-D{define}" for define in arguments.defines), *arguments.options],
            architecture=arguments.architecture,
        )

    shell.register_magic_function(cuda, "cell")
    shell.set_custom_exc((CompileError, KernelError), _show_error)
