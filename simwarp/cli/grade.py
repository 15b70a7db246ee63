"""`simwarp grade`"""

from __future__ import annotations

import argparse
import math
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from simwarp.cli.files import Files, same_file
from simwarp.cli.status import Status
from simwarp.diagnostics.errors import SimwarpError
from simwarp.resources import cache_folder

_WORKER = "simwarp.teaching.worker"
_FORMATS = {"csv": b"submission.*for speed", "html": b"<title>Grades<", "json": b"simwarp-grades"}
"""Each with what tells an earlier table from a student's file."""
_EPILOG = """\
examples:
  simwarp grade tests.py submissions --csv grades.csv --html grades.html
  simwarp grade 05-coalescing.ipynb submissions
  simwarp grade tests.py my_answer.cu

The limits hold for loading a submission, and anew for each exercise. They stop mistakes, not
attacks: a submission runs with all of your rights.
"""


def _positive(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EPILOG, argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("tests", type=Path, metavar="TESTS", help="a .py or .ipynb file with the exercises")
    add("places", type=Path, nargs="+", metavar="FOLDER", help="of submissions, or a single file")
    add("--file", default="*", metavar="NAME", help="grade only such files, as in '*.cu'")
    for name, default, unit, what in [
        ("time", 60, "SECONDS", "of processor time"),
        ("memory", 2048, "MIB", "resident"),
        ("output", 1024, "KIB", "printed"),
    ]:
        add(
            f"--{name}-limit",
            type=_positive,
            default=default,
            metavar=unit,
            help=f"{what} (default: {default})",
        )
    add("-j", "--jobs", type=_positive, default=1, metavar="N", help="at a time (default: 1)")
    for name in _FORMATS:
        add(f"--{name}", metavar="FILE", help=f"also write the table as {name.upper()}")
    parser.set_defaults(command=_grade)


@contextmanager
def _writable_cache() -> Iterator[None]:
    """Without one, every submission would compile the engine."""
    with ExitStack() as stack:
        with suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
        if not os.access(cache_folder(), os.W_OK):
            os.environ["SIMWARP_CACHE_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        yield


def _grade(arguments: argparse.Namespace) -> int:
    from simwarp.grading import tables
    from simwarp.grading.grader import Grader
    from simwarp.grading.keeper import Limits
    from simwarp.grading.submissions import submissions

    files = Files(map(str, [arguments.tests, *arguments.places]))
    outputs = {}
    for kind in _FORMATS:
        if name := getattr(arguments, kind):
            if name.lower().endswith((".py", ".cu", ".ipynb", ".zip")):
                raise SimwarpError(f"--{kind} {name} has the name of a submission")
            output = outputs[kind] = files.claim(f"--{kind}", name, _FORMATS[kind])
            if output.is_foreign and any(map(files.is_input, map(str, Path(output.path).parents))):
                raise SimwarpError(f"--{kind} would overwrite {name}, which was handed in")
    own = [str(arguments.tests), *(output.path for output in outputs.values())]
    found = submissions(arguments.places, lambda path: any(same_file(str(path), o) for o in own))
    if len(found) == 1 and (name := min(found)).lower().endswith(".zip"):
        note = f"{tables.visible(name)} is one submission: unpack it if it holds a whole class"
        print(f"simwarp: {note}", file=sys.stderr)
    limits = Limits(
        arguments.time_limit, arguments.memory_limit * 2**20, arguments.output_limit * 2**10
    )
    grades = []
    with _writable_cache():
        print("simwarp: loading the tests and compiling the engine", file=sys.stderr, flush=True)
        grader = Grader(_WORKER, arguments.tests, limits, arguments.file)
        with closing(grader.grade(found, math.ceil(arguments.jobs))) as graded:
            for grade in graded:
                grades.append(grade)
                verdict = f"{tables.visible(grade.name)}: {grade.worst.verdict}"
                print(f"[{len(grades)}/{len(found)}] {verdict}", file=sys.stderr, flush=True)
    try:
        for kind, output in outputs.items():
            data = getattr(tables, f"as_{kind}")(grades).encode()
            output.write(lambda stream, data=data: stream.write(data))  # type: ignore[misc]
    finally:
        print(tables.as_text(grades))
    return Status.SUCCESS
