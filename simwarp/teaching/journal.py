"""What a submission's processes leave for the grader, which reads it even if they are killed."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from simwarp.diagnostics.findings import Finding
from simwarp.grading.keeper import JOURNAL, OUTPUT
from simwarp.grading.results import Result
from simwarp.teaching import failures

_LONGEST_MESSAGE = 4000


def plain(result: Result, *folders: Path) -> dict[str, Any]:
    message = result.message
    for folder in folders:
        message = message.replace(f"{folder}{os.sep}", "")
    return attrs.asdict(attrs.evolve(result, message=message[:_LONGEST_MESSAGE], picture=None))


def _add(folder: Path, **entry: Any) -> None:
    """In one write, since several processes may be at it."""
    with open(folder / JOURNAL, "ab", buffering=0) as journal:
        journal.write(f"{json.dumps(entry)}\n".encode())


class Journal:
    def __init__(self, folder: Path, most_output: float) -> None:
        self._folder, self._most_output = folder, most_output
        self._process, self._printed = os.getpid(), 0

    def write(self, **entry: Any) -> None:
        """Ends one step and begins the next, unless the step has printed too much."""
        for stream in sys.__stdout__, sys.__stderr__:
            with suppress(OSError, ValueError):  # the submission has closed it
                if stream:
                    stream.flush()
        printed = (self._folder / OUTPUT).stat().st_size
        is_fork = os.getpid() != self._process
        if is_fork or (self._printed + self._most_output < printed and "result" in entry):
            os._exit(0)
        self._printed = printed
        _add(self._folder, printed=printed, **entry)


@attrs.define
class FirstFinding:
    """Notes it within a step. Each child process gets a copy of this."""

    folder: Path
    left_out: Sequence[Path]
    """The folders that a message does not spell."""
    hints: Mapping[str, str]
    hint: str
    is_noted: bool = False

    def __call__(self, findings: Sequence[Finding]) -> None:
        if not self.is_noted:
            self.is_noted, found = True, failures.of_findings(findings, None)
            result = failures.hinted(found, findings[0].kind, self.hints, self.hint)
            _add(self.folder, finding=plain(result, *self.left_out))
