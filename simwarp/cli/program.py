"""`simwarp run` on a `.cu` file that is a whole program."""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path

from simwarp.cli.command import Commands
from simwarp.cli.status import Status

_NAMES_AN_ARCHITECTURE = re.compile(r"-(arch|gencode|-gpu-architecture|-generate-code)\b")


def run_program(arguments: argparse.Namespace, commands: Commands) -> int:
    """It is built in the session's folder, where the compiler's own files go too."""
    folder = commands.session.folder / "build"
    folder.mkdir()
    program = str(folder / Path(arguments.file).stem)
    options = [
        *(f"-D{each}" for each in arguments.define),
        *(f"-I{each}" for each in arguments.include),
        *["-fmad=false"] * arguments.no_fmad,
        *arguments.compiler_option,
    ]
    if not any(map(_NAMES_AN_ARCHITECTURE.match, options)):
        options.append(f"-arch={arguments.architecture or 'native'}")
    source = os.path.join(".", arguments.file) if arguments.file[0] == "-" else arguments.file
    if commands.run(["nvcc", source, *options, "-o", program], sys.__stderr__, TMPDIR=str(folder)):
        return Status.BAD_INPUT
    return commands.run([program, *arguments.arguments])
