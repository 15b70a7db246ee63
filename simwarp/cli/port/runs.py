"""Runs a file on each target in turn, and reports."""

from __future__ import annotations

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from simwarp.cli import run
from simwarp.cli.outputs import OUTPUT_OPTIONS
from simwarp.cli.port import differences
from simwarp.cli.port.differences import Outcome, Tolerance
from simwarp.cli.port.journal import Found, Journal, Launch
from simwarp.cli.status import Status
from simwarp.diagnostics.errors import SimwarpError
from simwarp.targets import Target, get_target
from simwarp.toolchains.dialects import HIP

_OUTPUTS = (*OUTPUT_OPTIONS, "save")
_NOTES = {
    "hip": "built as HIP, with the mask 0xffffffff standing for a whole wave",
    "cuda": "built as CUDA C++, with a full mask for each vote or shuffle that has none",
}


def _build_as(file: str, target: Target) -> str | None:
    """The language of the target's vendor, if the file is in the other's."""
    if run.dialect_of(file, HIP.target) == HIP:
        return "cuda" if "ptx" in target.features else None
    return (
        "hip" if file.lower().endswith(".cu") and target.architecture == HIP.architecture else None
    )


def _input() -> int:
    """Only a file can be read twice."""
    with suppress(OSError):
        if not os.isatty(0):
            os.lseek(0, 0, os.SEEK_SET)
            return 0
    return subprocess.DEVNULL


def _run_on(arguments: argparse.Namespace, given: str, label: str, folder: Path) -> Outcome:
    own = {k: v for k, v in vars(arguments).items() if k not in ("parser", "command")}
    own |= {"target": given, "journal": folder, "owns_process": True}
    target = get_target(given)
    if language := _build_as(arguments.file, target):
        own |= {"build_as": language, "architecture": None}
        print(f"On {label} it is {_NOTES[language]}.", flush=True)
    for option in _OUTPUTS:
        if own[option]:
            stem, suffix = os.path.splitext(own[option].rstrip("/"))
            own[option] = f"{stem}.{label}{suffix}"
    folder.mkdir()
    (folder / "arguments").write_bytes(pickle.dumps(own))
    done = subprocess.run(
        [sys.executable, "-P", "-m", "simwarp.cli.port", folder / "arguments"],
        stdin=_input(),
        capture_output=True,
        env={"PYTHONHASHSEED": "0", **os.environ},
        text=True,
        errors="backslashreplace",
    )
    journal = Journal(folder)
    entries = list(journal.entries())
    if others := {each for each in entries if isinstance(each, str)} - {target.name}:
        raise SimwarpError(
            f"{arguments.file} names the target {min(others)} itself: leave that out"
        )
    return Outcome(
        label,
        done.returncode,
        done.stdout,
        done.stderr,
        [each for each in entries if isinstance(each, Launch)],
        list(dict.fromkeys(each for each in entries if isinstance(each, Found))),
        journal,
    )


def compare_runs(arguments: argparse.Namespace) -> int:
    if not os.path.isfile(arguments.file):
        raise SimwarpError(f"cannot read {arguments.file}: no such file")
    labels = [get_target(each).name for each in arguments.targets]
    if labels[0] == labels[1]:
        labels = [f"{label}-{number}" for number, label in enumerate(labels, 1)]
    with tempfile.TemporaryDirectory(prefix="simwarp-") as folder:
        a, b = (
            _run_on(arguments, given, label, Path(folder, str(number)))
            for number, (given, label) in enumerate(zip(arguments.targets, labels))
        )
        tolerance = Tolerance(arguments.rtol, arguments.atol)
        found = list(differences.between(a, b, tolerance, arguments.ignore))
    if arguments.timing:
        print(*(f"On {each.target}:\n{each.errors}" for each in (a, b)), sep="\n", file=sys.stderr)
    if a.has_failed and b.has_failed:
        shown = {each.errors: each for each in (b, a)}.values()
        raise SimwarpError("\n".join(["neither run succeeded", *map(differences.failure, shown)]))
    if found:
        print(*found, f"{a.target} and {b.target} differ.", sep="\n\n")
        return Status.FINDINGS
    if a.findings:
        print("Found on both targets:", *(each.text for each in a.findings), sep="\n", end="\n\n")
    print(f"{a.target} and {b.target} agree: {differences.compared(a)}.")
    return Status.SUCCESS
