"""Files that the command writes."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from simwarp.diagnostics.errors import KernelError, SimwarpError
from simwarp.diagnostics.findings import Finding

if TYPE_CHECKING:
    from simwarp.device.report import Report

_OUTPUTS = ("json", "sarif", "html", "perfetto")


@contextmanager
def writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SimwarpError(f"cannot write {path}: {error.strerror}") from None


def check_writable(path: str) -> None:
    if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise SimwarpError(f"cannot write {path}: it must be a file in a writable folder")


def check_outputs(arguments: argparse.Namespace) -> None:
    """Before the run, so that neither an input nor a long run is lost."""
    taken = {os.path.realpath(text) for text in (arguments.file, *arguments.arguments)}
    for option in _OUTPUTS:
        if path := getattr(arguments, option):
            check_writable(path)
            if os.path.realpath(path) in taken:
                raise SimwarpError(f"--{option} would overwrite {path}")
            taken.add(os.path.realpath(path))


def write_outputs(
    arguments: argparse.Namespace, reports: Sequence[Report], failure: KernelError | None
) -> None:
    if arguments.json or arguments.sarif:
        _write_findings(arguments, failure.findings if failure else ())
    if arguments.html or arguments.perfetto:
        _write_trace(arguments, reports, failure)


def _write_findings(arguments: argparse.Namespace, findings: Sequence[Finding]) -> None:
    from simwarp.checks.formats import to_json, to_sarif

    for path, convert in ((arguments.json, to_json), (arguments.sarif, to_sarif)):
        if path:
            with writing(path), open(path, "w", encoding="utf-8") as stream:
                stream.write(convert(findings))


def _write_trace(
    arguments: argparse.Namespace, reports: Sequence[Report], failure: KernelError | None
) -> None:
    if not reports:
        print("simwarp: nothing was launched, so no trace is written", file=sys.stderr)
        return
    from simwarp.views import perfetto, viewer

    if arguments.html:
        viewer(failure or reports[-1]).save(arguments.html)
    if arguments.perfetto:
        perfetto(failure.report if failure else reports[-1], arguments.perfetto)
