"""Builds and runs a cell that holds a whole program."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs

import simwarp
from simwarp.api.program import Program
from simwarp.cli.command import Commands, Streams
from simwarp.cli.program import build_program
from simwarp.cli.status import Status
from simwarp.device.children import including_child_processes
from simwarp.device.options import Settings, options_in_all_threads
from simwarp.device.report import Report
from simwarp.diagnostics.cells import environment_naming, name_after_cell, with_cell_names
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.source import remember_source
from simwarp.diagnostics.tally import Tally
from simwarp.notebook.printing import Printing
from simwarp.toolchains.messages import Rejected, messages, show_warnings


@attrs.define
class ProgramCell:
    name: str
    text: str
    arguments: argparse.Namespace
    load_module: Callable[[], Any]
    _status: int = Status.BAD_INPUT
    _output: str = ""
    _errors: str = ""
    _tally: Tally = attrs.Factory(Tally)
    _reports: list[Report] = attrs.Factory(list)
    _printing: list[Printing] = attrs.Factory(list)

    @property
    def program(self) -> Program:
        """However the run has ended."""
        found, reports = tuple(self._tally), tuple(self._reports)
        return Program(
            self.name, self._status, self._output, self._errors, found, reports, self.load_module
        )

    def _observe(self, report: Report | None, findings: Sequence[Finding]) -> None:
        self._tally.add(findings)
        self._reports += [report] if report else []

    def run(self, settings: Settings) -> None:
        with ExitStack() as stack:
            hear = stack.enter_context(including_child_processes(simwarp.serve, every_launch=True))
            stack.enter_context(options_in_all_threads(self._observe, **settings))
            stack.callback(hear)

            def attend() -> None:
                hear()
                for printing in self._printing:
                    printing.show()

            try:
                commands = Commands(attend, has_target=True)
                source = commands.session.folder / "cell.cu"
                self._execute(commands, source, self._build(commands, source))
            except KeyboardInterrupt:
                self._status = Status.INTERRUPTED
                raise

    def _build(self, commands: Commands, source: Path) -> Path:
        source.write_text(self.text, encoding="utf-8", errors="replace")
        remember_source(str(source), self.text)
        name_after_cell(str(source), self.name)
        include = [os.getcwd(), *self.arguments.include]
        fixed = {"file": str(source), "include": include, "dialect": None, "no_fmad": False}
        arguments = argparse.Namespace(**vars(self.arguments) | fixed)
        with (commands.session.folder / "log").open("w+", errors="replace") as stream:
            streams = Streams(subprocess.DEVNULL, stream, subprocess.STDOUT)
            program = build_program(arguments, commands, streams)
            stream.seek(0)
            log = stream.read()
        if program is None:
            self._errors = with_cell_names(log)
            raise Rejected(log).as_error()
        show_warnings(messages(log, "warning"))
        return program

    def _execute(self, commands: Commands, source: Path, program: Path) -> None:
        output, errors = self._printing = [Printing(sys.stdout), Printing(sys.stderr)]
        try:
            with output, errors:
                streams = Streams(subprocess.DEVNULL, output.descriptor, errors.descriptor)
                command = [str(program), *self.arguments.arguments]
                self._status = commands.run(command, streams, **environment_naming(str(source)))
        finally:
            self._output, self._errors = output.text, errors.text
