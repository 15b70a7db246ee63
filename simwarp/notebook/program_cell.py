"""Builds and runs a cell that holds a whole program."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

import simwarp
from simwarp.api.program import Program
from simwarp.cli.command import Commands, Streams
from simwarp.cli.program import build_program
from simwarp.cli.status import Status
from simwarp.device import activities, mailbox
from simwarp.device.activities import Activity
from simwarp.device.children import including_child_processes
from simwarp.device.options import Settings, options_in_all_threads
from simwarp.device.report import Report
from simwarp.diagnostics import status_line
from simwarp.diagnostics.cells import environment_naming, in_a_notebook, with_cell_names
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
    _activities: tuple[Activity, ...] = ()
    _printing: list[Printing] = attrs.Factory(list)

    @property
    def program(self) -> Program:
        """However the run has ended."""
        reports = tuple(each.report for each in self._activities if each.report)
        facts = self._status, self._output, self._errors, tuple(self._tally), reports, self.cell
        name = self.cell.name or "the cell"
        return Program(name, *facts, activities=self._activities)

    def _observe(self, report: Report | None, findings: Sequence[Finding]) -> None:
        self._tally.add(findings)

    def _collect(self, collect: Callable[[], tuple[Activity, ...]]) -> None:
        self._activities = collect()

    def run(self, settings: Settings) -> None:
        with ExitStack() as stack:
            hear = stack.enter_context(including_child_processes(simwarp.serve))
            stack.enter_context(options_in_all_threads(self._observe, **settings))
            stack.callback(self._collect, activities.keep())
            stack.callback(hear)
            stack.callback((line := status_line.StatusLine()).close)
            status_file = Path(os.environ[mailbox.VARIABLE], "status")

            def attend() -> None:
                hear()
                line.relay(status_file)
                for printing in self._printing:
                    printing.show()

            try:
                commands = Commands(attend, has_target=True)
                if in_a_notebook():
                    commands.environment[status_line.VARIABLE] = str(status_file)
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
