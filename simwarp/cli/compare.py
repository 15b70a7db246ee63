"""`simwarp compare`"""

from __future__ import annotations

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from simwarp.cli.status import Status
from simwarp.diagnostics.errors import SimwarpError

if TYPE_CHECKING:
    from simwarp.device.report import Report

_SUFFIXES = (".json", ".cu", ".ptx", ".hip", ".asc", ".py")
_EPILOG = """\
Each file is a report that --report saved, or a source. A source is run as by `simwarp run`, with
the arguments and options that follow the files. A program counts by its longest launch.

examples:
  simwarp compare before.json after.json
  simwarp compare naive.cu tiled.cu --grid 32,32 --block 32,8 random:1048576 zeros:1048576
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EPILOG, argparse.RawDescriptionHelpFormatter
    parser.usage = "simwarp compare FILE FILE... [arguments and options of `simwarp run`]"
    parser.add_argument("file", metavar="FILE", help="a saved report, a source or a script")
    parser.add_argument("rest", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.set_defaults(command=_compare, parser=parser)


def _read(path: Path, name: str) -> Report:
    from simwarp.device.report import Report

    try:
        return Report.from_json(path.read_bytes())
    except OSError as error:
        raise SimwarpError(f"cannot read {name}: {error.strerror}") from None
    except SimwarpError as error:
        raise SimwarpError(f"{name}: {error}") from None


def _run(file: str, words: Sequence[str], saved: Path) -> int:
    """In a process of its own, whose output is shown only if it fails."""
    command = [sys.executable, "-P", "-m", "simwarp", "run", f"--report={saved}", file, *words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode or not saved.exists():
        sys.stderr.buffer.write(done.stdout + done.stderr)
        print(f"simwarp: {file} cannot be compared", file=sys.stderr)
        return Status.FINDINGS if done.returncode == Status.FINDINGS else Status.BAD_INPUT
    return Status.SUCCESS


def _compare(arguments: argparse.Namespace) -> int:
    from simwarp.api.compare import compare

    given = arguments.words[1:]  # argparse would drop a `--`
    files = [*itertools.takewhile(lambda word: word.lower().endswith(_SUFFIXES), given)]
    words, sources = given[len(files) :], [f for f in files if not f.lower().endswith(".json")]
    if len(files) < 2:
        arguments.parser.error("give two or more files, before any option")
    if words and not sources:
        arguments.parser.error(f"saved reports take no arguments, such as {words[0]}")
    variants = []
    with tempfile.TemporaryDirectory(prefix="simwarp-") as folder:
        for number, file in enumerate(files):
            path = Path(folder, f"{number}.json") if file in sources else Path(file)
            if file in sources and (status := _run(file, words, path)):
                return status
            variants.append({file: _read(path, file)})
    comparison = compare(*variants)
    print(comparison, comparison.by_line(), sep="\n\n")
    return Status.SUCCESS
