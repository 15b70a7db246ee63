"""The `simwarp` command."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence

import simwarp
from simwarp.cli import cache, compare, demo, exec, grade, lessons, port, run, targets, warmup
from simwarp.cli.status import Status, status_after
from simwarp.diagnostics.errors import SimwarpError, explaining_shortages


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="simwarp", description=simwarp.__doc__)
    parser.add_argument("--version", action="version", version=f"simwarp {simwarp.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary, configure in [
        ("demo", "run a bundled program, or list them", demo.configure),
        ("run", "run a CUDA program, one kernel of a file, or a Python script", run.configure),
        ("exec", "run a command that builds for simwarp, or runs on it", exec.configure),
        ("port", "run a file on two targets, and show where they differ", port.configure),
        ("compare", "set the cycles of several versions side by side", compare.configure),
        ("lessons", "copy the course's notebooks into a folder", lessons.configure),
        ("grade", "run a folder of submissions against a teacher's tests", grade.configure),
        ("targets", "list the machines that can be simulated", targets.configure),
        ("cache", "show the folder, key and size of the cache", cache.configure),
        ("warmup", "compile the engine now", warmup.configure),
    ]:
        configure(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _perform(argv)
    except SystemExit as stop:
        words = sys.argv[1:] if argv is None else list(argv)
        if stop.code and words[:1] in (["run"], ["exec"]):
            run.remove_earlier_outputs(words[1:])
        raise


def _perform(argv: Sequence[str] | None) -> int:
    parser = _parser()
    words = sys.argv[1:] if argv is None else list(argv)
    arguments = parser.parse_args(words, argparse.Namespace(owns_process=argv is None, words=words))
    if "command" not in arguments:
        parser.print_help()
        return Status.BAD_INPUT
    return performed(arguments)


def performed(arguments: argparse.Namespace) -> int:
    """Runs the subcommand, and tells the user what has stopped it."""
    status: int = Status.SUCCESS
    try:
        with explaining_shortages():
            status = int(arguments.command(arguments))
        if not sys.stdout.closed:
            sys.stdout.flush()
    except (SimwarpError, KeyboardInterrupt, BrokenPipeError) as error:
        failure = status_after(error)
        return status or failure
    return status
