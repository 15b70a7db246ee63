"""A student's whole program, as a function that a test calls."""

from __future__ import annotations

import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simwarp.diagnostics.cells import environment_naming, with_cell_names
from simwarp.diagnostics.errors import SimwarpError
from simwarp.hosts import need_linux
from simwarp.toolchains.dialects import DIALECTS

if TYPE_CHECKING:
    from simwarp.cli.command import Commands
    from simwarp.notebook.magic import CudaCell

_SIGNALS = 128
"""A status above this tells of a signal."""

hear_programs: ContextVar[Callable[[], None]] = ContextVar("simwarp.hear", default=lambda: None)
"""Tells the exercise of a program's launches so far."""


class Crashed(SimwarpError):
    pass


class Runnable:
    """It is built at its first call, and runs under the options of the exercise."""

    def __init__(self, source: Path | CudaCell, include: Sequence[str] = ()) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="simwarp-")
        self._built: dict[tuple[str, ...], Path] = {}
        self._environment: dict[str, str] = {}
        self._given: dict[str, Any]
        if isinstance(source, Path):
            self._file = source
            self._given = {
                "define": [],
                "include": include,
                "architecture": None,
                "compiler_option": _linked_with(source),
                "dialect": DIALECTS.get(source.suffix.lower()[1:]),
            }
        else:
            self._file, self._given = Path(self._folder.name, "cell.cu"), vars(source.arguments)
            source.save_as(self._file)
            self._environment = environment_naming(str(self._file))

    def __call__(self, *arguments: object, input: str = "", options: Sequence[str] = ()) -> str:
        """Gives its standard output. `options` are for the compiler, such as `-lcublas`."""
        need_linux()
        from simwarp.cli.command import Commands, Streams

        given, output, errors = (Path(self._folder.name, name) for name in ("in", "out", "errors"))
        given.write_text(input, encoding="utf-8")
        with ExitStack() as stack:
            modes = zip((given, output, errors), "rww")
            streams = Streams(*(stack.enter_context(open(p, mode)).fileno() for p, mode in modes))
            readers = [stack.enter_context(open(p, errors="replace")) for p in (output, errors)]

            def pass_on() -> None:
                """So that it counts against a limit on output, after the findings before it."""
                printed = [each.read(1 << 24) for each in readers]
                hear_programs.get()()
                print(*printed, sep="", end="", flush=True)

            commands = Commands(pass_on, has_target=True)
            command = [str(self._build(commands, tuple(options))), *map(str, arguments)]
            status = commands.run(command, streams, **self._environment)
            pass_on()
        if _SIGNALS < status < _SIGNALS + signal.NSIG:
            raise Crashed(f"a signal ended the program: {signal.strsignal(status - _SIGNALS)}")
        if status:
            said = errors.read_text(errors="replace") or output.read_text(errors="replace")
            last = with_cell_names("\n".join(said.splitlines()[-3:]))
            raise AssertionError(f"the program ended with status {status}\n{last}")
        return output.read_text(encoding="utf-8", errors="replace")

    def _build(self, commands: Commands, options: tuple[str, ...]) -> Path:
        from simwarp.notebook.program_cell import build

        if options not in self._built:
            given = self._given | {"compiler_option": [*self._given["compiler_option"], *options]}
            built = build(self._file, given, commands)
            kept = Path(self._folder.name, f"build-{len(self._built)}")
            self._built[options] = Path(shutil.move(built.parent, kept), built.name)
        return self._built[options]


def _linked_with(main: Path) -> list[str]:
    """The sources beside it that have no `main`, unless it includes them."""
    from simwarp.toolchains.host_code import has_main

    text = main.read_bytes()
    return [
        str(path)
        for path in sorted(main.parent.iterdir())
        if path.suffix in (main.suffix, ".cpp", ".cc", ".c")
        and not (has_main(str(path)) or os.fsencode(f'{path.name}"') in text)
    ]
