"""`simwarp exec`"""

from __future__ import annotations

import argparse

from simwarp.cli import options
from simwarp.hosts import need_linux

_EPILOG = """\
examples:
  simwarp exec nvcc -o add add.cu
  simwarp exec --json findings.json ./add
  simwarp exec make test
  simwarp exec sh -c 'cmake -B build && cmake --build build && ctest --test-dir build'
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EPILOG, argparse.RawDescriptionHelpFormatter
    parser.usage = "simwarp exec [options] COMMAND [arguments]"
    parser.add_argument("file", metavar="COMMAND", help="such as nvcc, hipcc, make or ./a.out")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="of the command")
    options.add_launch_options(parser)
    parser.set_defaults(command=_exec)


def _exec(arguments: argparse.Namespace) -> int:
    options.restore_dashes(arguments)
    with options.claimed(arguments) as (files, outputs):
        need_linux()
        from simwarp.cli.collector import Collector, Shows
        from simwarp.cli.command import Commands
        from simwarp.cli.job import Job
        from simwarp.cli.supervisor import Supervisor

        collector = Collector(outputs, Shows.TABLE, Job(arguments, files))
        supervisor = Supervisor(collector, files, options.settings(arguments))
        command = [arguments.file, *arguments.arguments]
        has_target = bool(arguments.target)
        return supervisor.run(lambda: Commands(supervisor.hear_children, has_target).run(command))
