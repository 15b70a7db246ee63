"""Gathers the findings of all the runs of a job, since code scanning takes one list from a tool.

`python -m simwarp.ci.gathering FOLDER FILE OUTCOME` writes that list as SARIF. The outcome is
that of the step that ran the commands, as GitHub spells it.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from cattrs.preconf.json import make_converter

from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.tally import Tally

VARIABLE = "SIMWARP_FINDINGS_FOLDER"
JSON = make_converter()
"""For what one process of a job hands to another."""


def contribute(findings: Sequence[Finding], folder: str | None) -> None:
    """Runs may end at the same time, so each has its own file."""
    if folder:
        os.makedirs(folder, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as stream:
            stream.write(JSON.dumps(list(findings)))
        os.replace(stream.name, f"{stream.name}.json")


def write_sarif(folder: Path, file: Path, has_passed: bool) -> None:
    """An empty list closes the alerts, so it takes a run that got far enough, and no failure."""
    from simwarp.checks.formats import to_sarif

    tally = Tally()
    runs = sorted(folder.glob("*.json"), key=os.path.getmtime)
    for run in runs:
        tally.add(JSON.loads(run.read_bytes(), list[Finding]))
    if list(tally) or (runs and has_passed):
        file.write_bytes(to_sarif(tally).encode())


if __name__ == "__main__":
    write_sarif(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3] == "success")
