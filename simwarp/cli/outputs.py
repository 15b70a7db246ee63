"""What `--json`, `--sarif`, `--html`, `--perfetto` and `--report` write."""

from __future__ import annotations

import argparse
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from simwarp.cli.files import Files, Output
from simwarp.diagnostics.errors import KernelError, SimwarpError
from simwarp.diagnostics.findings import Finding

# The engine is imported late, so that an early Ctrl-C finds the outputs claimed.
if TYPE_CHECKING:
    from simwarp.api.program import Program
    from simwarp.device.report import Report

SIGNATURES = {
    "json": rb'"format": "simwarp-findings"',
    "sarif": rb'"driver": \{\s*"name": "simwarp"',
    "html": rb", step by step</title>",
    "perfetto": rb'^\{"traceEvents": \[\{"ph": "M", "name": "process_name", "pid": 1, "tid": 0,',
    "report": rb'^\{\s*"format": \d+,\s*"kernel": ',
}
OUTPUT_OPTIONS = tuple(SIGNATURES)
_FORMATS = ("json", "sarif")


def _page(shown: Report | KernelError | Program, stream: BinaryIO) -> None:
    from simwarp.views import viewer

    stream.write(viewer(shown).html.encode())


def _timeline(shown: Report | KernelError, stream: BinaryIO) -> None:
    from simwarp.views import perfetto

    with tempfile.TemporaryDirectory() as folder:
        perfetto(shown, os.path.join(folder, "timeline"))
        with open(os.path.join(folder, "timeline"), "rb") as written:
            shutil.copyfileobj(written, stream)


def _saved(report: Report, stream: BinaryIO) -> None:
    stream.write(report.to_json().encode())


def _listed(option: str, findings: Sequence[Finding], stream: BinaryIO) -> None:
    from simwarp.checks.formats import to_json, to_sarif

    stream.write((to_json if option == "json" else to_sarif)(findings).encode())


_VIEWS = {"html": _page, "perfetto": _timeline}


class Outputs:
    def __init__(self, arguments: argparse.Namespace, files: Files) -> None:
        self._folder = os.getcwd()
        self._outputs: dict[str, Output] = {}
        self.program_name: str | None = os.path.basename(arguments.file)
        """None if the command launches one kernel."""
        self.refusals: list[SimwarpError] = []
        """One output's refusal must not leave the earlier run's file in the place of another."""
        for option, signature in SIGNATURES.items():
            try:
                if name := getattr(arguments, option):
                    self._outputs[option] = files.claim(f"--{option}", name, signature)
            except SimwarpError as error:
                self.refusals.append(error)

    @property
    def show_a_trace(self) -> bool:
        return not self._outputs.keys().isdisjoint(_VIEWS)

    @property
    def show_a_program(self) -> bool:
        return "html" in self._outputs and self.program_name is not None

    @property
    def save_a_report(self) -> bool:
        return "report" in self._outputs

    def write_so_far(self, findings: Sequence[Finding]) -> None:
        """In case the process is killed. `write` reports what fails."""
        for option, output in self._outputs.items():
            if option in _FORMATS and not output.is_stream and not output.is_foreign:
                with suppress(SimwarpError):
                    output.write(partial(_listed, option, findings))

    def write(
        self,
        findings: Sequence[Finding] | None,
        shown: Report | KernelError | None,
        longest: Report | None = None,
        program: Program | None = None,
    ) -> list[SimwarpError]:
        """Writes all that it can, and gives the failures. For None there is no file."""
        failures = []
        if self._outputs:
            with suppress(OSError):
                os.chdir(self._folder)  # the findings' paths start here
        for option, output in self._outputs.items():
            try:
                if option in _FORMATS and findings is not None:
                    output.write(partial(_listed, option, findings))
                elif option == "html" and program is not None:
                    output.write(partial(_page, program))
                elif option in _VIEWS and shown is not None:
                    output.write(partial(_VIEWS[option], shown))
                elif option == "report" and longest is not None:
                    output.write(partial(_saved, longest))
            except SimwarpError as error:
                failures.append(error)
        return failures
