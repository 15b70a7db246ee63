"""The options that `run` and `exec` share."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from simwarp.ci.options import add_baseline_options
from simwarp.cli.files import Files, paths_in
from simwarp.cli.outputs import Outputs

_LAUNCH_OPTIONS = (
    "target",
    "seed",
    "check",
    "nans",
    "timing",
    "workers",
    "max_steps",
    "max_work",
    "allow",
)


def natural(text: str) -> int:
    if not re.fullmatch(r"\d(_?\d){0,25}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def add_launch_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("any launch").add_argument
    add("--target", help="a target's name or file (default: h100)")
    add("--seed", type=natural, help="for the schedule and for random arrays (default: 0)")
    add("--check", choices=["compiled"], help="judge only the optimised form of C++")
    add("--no-check", dest="check", action="store_false", default=None, help="run unchecked")
    add("--allow", action="append", metavar="WHAT", help="findings to pass over, as race@k.cu:14")
    add("--nans", action="store_true", default=None, help="find where stored NaNs were born")
    add("--timing", action="store_true", default=None, help="model cycles and counters")
    add("--workers", type=natural, metavar="N", help="host threads (default: all, if checked)")
    add("--max-steps", type=natural, metavar="N", help="stop after so many warp instructions")
    add(
        "--max-work",
        type=natural,
        metavar="N",
        help="give up a launch that needs more than so many",
    )
    add("--json", metavar="FILE", help="write the findings as JSON")
    add("--sarif", metavar="FILE", help="write the findings as SARIF, for code scanning")
    add("--html", metavar="FILE", help="write a page of the launches, to step through")
    add("--perfetto", metavar="FILE", help="write its timeline, for ui.perfetto.dev")
    add("--report", metavar="FILE", help="time the launches, and save the longest's report")
    add("--trace-block", action="append", type=natural, metavar="N", help="to show (default: 0)")
    add_baseline_options(add)


def restore_dashes(arguments: argparse.Namespace) -> None:
    """argparse drops a `--` that follows the file."""
    if arguments.words[-len(arguments.arguments) - 1] == "--" != arguments.file:
        arguments.arguments.insert(0, "--")


def settings(arguments: argparse.Namespace) -> Any:
    given = {name: getattr(arguments, name) for name in _LAUNCH_OPTIONS}
    if arguments.allow:
        # A rule names the end of a source's absolute path, which has no `..` in it.
        upward = re.compile(r"(?:^|(?<=@))[^@]*\.\.[/\\].*(?=:\d+$)")
        given["allow"] = [upward.sub(lambda m: os.path.abspath(m[0]), r) for r in arguments.allow]
    if arguments.report or arguments.baseline:
        given["timing"] = True
    if arguments.html or arguments.perfetto:
        given["trace"] = {"blocks": arguments.trace_block} if arguments.trace_block else True
    return {name: value for name, value in given.items() if value is not None}


@contextmanager
def claimed(arguments: argparse.Namespace) -> Iterator[tuple[Files, Outputs]]:
    """However the run ends, no earlier report is left to pass for its own."""
    words = [arguments.file, *arguments.arguments]
    if arguments.target and os.path.isfile(arguments.target):
        words.append(arguments.target)
    if arguments.baseline and not arguments.update_baseline:
        words.append(arguments.baseline)
    files = Files(paths_in(words))
    try:
        outputs = Outputs(arguments, files)
        if outputs.refusals:
            raise outputs.refusals[0]
        yield files, outputs
    finally:
        files.remove_stale()
