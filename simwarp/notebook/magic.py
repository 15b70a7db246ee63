"""`%load_ext simwarp`, and its `%%cuda`."""

from __future__ import annotations

import argparse
import keyword
import shlex
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from simwarp.api.load import load_text
from simwarp.cli.options import natural
from simwarp.diagnostics.cells import calling_cell, in_a_notebook, name_after_cell
from simwarp.diagnostics.errors import CompileError, SimwarpError, Unmet
from simwarp.diagnostics.source import remember_source
from simwarp.frontend.module import Module
from simwarp.hosts import need_linux
from simwarp.notebook.errors import show_error
from simwarp.toolchains.host_code import defines_main

_OF_A_RUN = ("target", "seed", "check", "allow", "nans", "timing", "max_steps", "trace")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CompileError(f"%%cuda: {message}\n{self.format_usage().strip()}")


def _parser() -> _Parser:
    parser = _Parser(prog="%%cuda", add_help=False)
    add = parser.add_argument
    add("name", nargs="?")
    add("-D", dest="define", action="append", default=[], metavar="NAME[=VALUE]")
    add("-I", dest="include", action="append", default=[], metavar="FOLDER")
    add("--option", dest="compiler_option", action="append", default=[], metavar="OPTION")
    add("--architecture", metavar="SM")
    add("--no-run", action="store_true")
    add("--target")
    add("--seed", type=natural)
    add("--no-check", dest="check", action="store_false", default=None)
    add("--allow", action="append", metavar="WHAT")
    add("--max-steps", type=natural, metavar="N")
    for flag in ("--nans", "--timing", "--trace"):
        add(flag, action="store_true", default=None)
    return parser


def _arguments(line: str) -> argparse.Namespace:
    parser = _parser()
    try:
        words = shlex.split(line)
    except ValueError as error:
        parser.error(str(error).lower())
    end = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:end], argparse.Namespace(arguments=words[end + 1 :]))
    name = arguments.name
    if name is not None and (not name.isidentifier() or keyword.iskeyword(name)):
        parser.error(f"{name!r} cannot be the name of a variable")
    return arguments


class CudaCell:
    def __init__(self, line: str, cell: str, name: str | None) -> None:
        self.name, self.arguments = name, _arguments(line)
        self.text = "\n" + cell  # so that lines are numbered as in the cell

    @property
    def is_program(self) -> bool:
        return not self.arguments.no_run and defines_main(self.text.encode(errors="replace"))

    @cached_property
    def module(self) -> Module:
        arguments = self.arguments
        options = [*(f"-D{each}" for each in arguments.define), *arguments.compiler_option]
        architecture = arguments.architecture or "sm_90"
        return load_text(
            self.text,
            "cu",
            self.name,
            {"include": arguments.include, "options": options, "architecture": architecture},
        )

    def save_as(self, source: Path) -> None:
        """For nvcc. Messages call the file by the cell's name."""
        source.write_text(self.text, encoding="utf-8", errors="replace")
        remember_source(str(source), self.text)
        name_after_cell(str(source), self.name or "the cell")


def _run_cell(shell: Any, cell: CudaCell) -> None:
    arguments = cell.arguments
    settings: Any = {key: v for key in _OF_A_RUN if (v := getattr(arguments, key)) is not None}
    if not cell.is_program:
        if settings or arguments.arguments:
            _parser().error(
                "the options of a run are for a cell that has a main. "
                "Give a kernel's options to simwarp.launch"
            )
        shell.user_ns[arguments.name or "module"] = cell.module
        return
    need_linux("With --no-run, the cell gives its kernels.")
    from IPython.display import display

    from simwarp.notebook.program_cell import ProgramCell

    run = ProgramCell(cell)
    try:
        run.run(settings)
    finally:  # so that nobody checks an earlier run in its place
        program = run.program
        names = [arguments.name] if arguments.name else ["program", "module"]
        shell.user_ns.update(dict.fromkeys(names, program))
    if in_a_notebook():
        display(program)
    else:
        print(*program.findings, repr(program), sep="\n\n")


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext simwarp` calls."""

    def cuda(line: str, cell: str) -> None:
        """Compiles the cell as CUDA C++, into the variable `module` or the one that is named.

        %%cuda [name] [-D NAME[=VALUE]] [-I FOLDER] [--option=OPTION] [--architecture sm_90]

        A cell that has a `main` is built and run, and the variable is `program`. It also takes:

        [--timing] [--trace] [--target NAME] [--seed N] [--no-check] [--allow WHAT] [--nans]
        [--max-steps N] [--no-run] [-- ARGUMENTS]
        """
        _run_cell(shell, CudaCell(line, cell, calling_cell()))

    shell.register_magic_function(cuda, "cell")
    shell.set_custom_exc((SimwarpError, Unmet, KeyboardInterrupt), show_error)
