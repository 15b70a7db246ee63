"""The `simwarp` command."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence

import simwarp
from simwarp.cli import demo, run, targets, warmup
from simwarp.cli.status import Status
from simwarp.diagnostics.errors import KernelError, SimwarpError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="simwarp", description=simwarp.__doc__)
    parser.add_argument("--version", action="version", version=f"simwarp {simwarp.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary, configure in [
        ("demo", "run a bundled program, or list them", demo.configure),
        ("run", "run a kernel of a .cu or .ptx file, or a Python script", run.configure),
        ("targets", "list the machines that can be simulated", targets.configure),
        ("warmup", "compile the engine now", warmup.configure),
    ]:
        configure(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _parser()
    arguments = parser.parse_args(argv)
    if "command" not in arguments:
        parser.print_help()
        return Status.BAD_INPUT
    try:
        status = int(arguments.command(arguments))
        sys.stdout.flush()
        return status
    except KernelError as error:
        print(error, file=sys.stderr)
        return Status.FINDINGS
    except SimwarpError as error:
        print(f"simwarp: {error}", file=sys.stderr)
        return Status.BAD_INPUT
    except KeyboardInterrupt:
        print("simwarp: interrupted", file=sys.stderr)
        return Status.INTERRUPTED
    except BrokenPipeError:
        # Or Python would fail again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Status.BROKEN_PIPE
