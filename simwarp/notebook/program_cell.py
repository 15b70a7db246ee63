"""Builds and runs a cell that holds a whole program."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

import simwarp
from simwarp.api.program import Program
from simwarp.cli.command import Commands, Streams
from simwarp.cli.program import build_program
from simwarp.cli.status import Status
from simwarp.device.children import including_child_processes
from simwarp.device.options import Settings, options_in_all_threads
from simwarp.device.report import Report
from simwarp.diagnostics.cells import environment_naming, with_cell_names
from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.tally import Tally
from simwarp.notebook.printing import Printing
from simwarp.toolchains.messages import Rejected, messages, show_warnings

if TYPE_CHECKING:
    from simwarp.notebook.magic import CudaCell


def build(source: Path, given: Mapping[str, Any], commands: Commands) -> Path:
    """Raises `CompileError`, and shows warnings. `given` has the options of `simwarp run`."""
    include = [os.getcwd(), *given["include"]]
    fixed = {"file": str(source), "include": include, "no_fmad": False}
    arguments = argparse.Namespace(**{"dialect": None, **given, **fixed})
    with (commands.session.folder / "log").open("w+", errors="replace") as stream:
        streams = Streams(subprocess.DEVNULL, stream, subprocess.STDOUT)
        program = build_program(arguments, commands, streams)
        stream.seek(0)
        log = stream.read()
    if program is None:
        raise Rejected(log).as_error()
    show_warnings(messages(log, "warning"))
    return program


@attrs.define
class ProgramCell:
    cell: CudaCell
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
        name = self.cell.name or "the cell"
        return Program(name, self._status, self._output, self._errors, found, reports, self.cell)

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
        self.cell.save_as(source)
        try:
            return build(source, vars(self.cell.arguments), commands)
        except CompileError as error:
            self._errors = with_cell_names(str(error))
            raise

    def _execute(self, commands: Commands, source: Path, program: Path) -> None:
        output, errors = self._printing = [Printing(sys.stdout), Printing(sys.stderr)]
        try:
            with output, errors:
                streams = Streams(subprocess.DEVNULL, output.descriptor, errors.descriptor)
                command = [str(program), *self.cell.arguments.arguments]
                self._status = commands.run(command, streams, **environment_naming(str(source)))
        finally:
            self._output, self._errors = output.text, errors.text
