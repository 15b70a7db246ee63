"""What the command gives a CI job: annotations, and the verdict of a baseline."""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Callable, Iterable, Sequence

from simwarp.ci import gathering
from simwarp.ci.annotations import Annotation, commands, of_error, of_finding
from simwarp.ci.baseline import Measured, chosen_baseline
from simwarp.cli.files import Files
from simwarp.cli.status import Status
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.paths import path_within, repository_root


class Job:
    def __init__(self, arguments: argparse.Namespace, files: Files) -> None:
        self.measured, self._root = Measured(), repository_root()
        self._gathering = os.environ.get(gathering.VARIABLE)
        self._annotations: list[Annotation] = []
        self._baseline = chosen_baseline(arguments, files.claim)
        self._run = self._name_of_the_run(arguments)

    def _name_of_the_run(self, arguments: argparse.Namespace) -> str:
        """A file's is the same from any folder. Another command's has the folder where it runs."""
        file = os.path.isfile(arguments.file) and path_within(arguments.file, self._root)
        kernel = getattr(arguments, "kernel", None)
        macros = [f"-D{macro}" for macro in getattr(arguments, "define", ())]
        chosen = ["-k", kernel] if kernel else []
        words = shlex.join([file or arguments.file, *chosen, *macros, *arguments.arguments])
        folder = None if file else path_within(".", self._root)
        return f"cd {shlex.quote(folder)} && {words}" if folder else words

    def failed(self, error: BaseException) -> None:
        self._annotations += of_error(error)

    def finish(
        self, findings: Sequence[Finding], status: int, say: Callable[[object], None]
    ) -> int:
        """Gives the status."""
        if findings or status == Status.SUCCESS:
            gathering.contribute(findings, self._gathering)
        verdicts: Iterable[Annotation] = ()
        if self._baseline and status == Status.SUCCESS:
            try:
                verdicts = list(self._baseline.judge(self._run, self.measured))
                self._baseline.enter(self._run, self.measured)
                for note in self._baseline.settle(has_passed=True):
                    say(f"simwarp: {note}")
                status = Status.FINDINGS * any(each.level == "error" for each in verdicts)
            except SimwarpError as error:
                verdicts, status = [Annotation("error", str(error))], Status.BAD_INPUT
        elif self._baseline and self._baseline.updates:
            say(f"simwarp: the run failed, so {self._baseline.name} is not written")
        for verdict in verdicts:
            say(f"simwarp: {verdict.message}")
        marks = [*map(of_finding, findings), *self._annotations, *verdicts]
        if lines := commands(marks, self._root):
            say("\n".join(["", *lines]))  # the program may have left a line open
        return status
