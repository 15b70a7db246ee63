"""`simwarp run` on a `.cu` file that is a whole program."""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path

from simwarp.cli.command import Commands
from simwarp.cli.status import Status
from simwarp.diagnostics.errors import SimwarpError

_NAMES_AN_ARCHITECTURE = re.compile(r"-(arch|gencode|-gpu-architecture|-generate-code)\b")
_PLAIN_PATH = re.compile(r"[\w /.+-]+")
_PLAIN_MACRO = re.compile(r"\w+(=[\w.+-]*)?")
"""nvcc splits its arguments at commas and hands them to a shell, so other text goes round it."""


def run_program(arguments: argparse.Namespace, commands: Commands) -> int:
    """It is built in the session's folder, where the compiler's own files go too."""
    folder = commands.session.folder / "build"
    folder.mkdir()
    program = folder / re.sub(r"\W", "_", Path(arguments.file).stem)
    include = [os.path.abspath(each) for each in arguments.include]
    options = [
        *(f"-D{each}" for each in arguments.define if _PLAIN_MACRO.fullmatch(each)),
        *(f"-I{each}" for each in include if _PLAIN_PATH.fullmatch(each)),
        *["-fmad=false"] * arguments.no_fmad,
        *arguments.compiler_option,
    ]
    if not any(map(_NAMES_AN_ARCHITECTURE.match, options)):
        options.append(f"-arch={arguments.architecture or 'native'}")
    searched = [each for each in include if not _PLAIN_PATH.fullmatch(each)]
    failed = commands.run(
        ["nvcc", _source(arguments, program.with_suffix(".cu")), *options, "-o", str(program)],
        sys.__stderr__,
        TMPDIR=str(folder),
        CPATH=os.pathsep.join(filter(None, [*searched, os.environ.get("CPATH")])),
    )
    return Status.BAD_INPUT if failed else commands.run([str(program), *arguments.arguments])


def _source(arguments: argparse.Namespace, wrapper: Path) -> str:
    """The user's file, or one that defines the remaining macros and includes it."""
    path = os.path.abspath(arguments.file)
    macros = [each.partition("=") for each in arguments.define if not _PLAIN_MACRO.fullmatch(each)]
    if not macros and _PLAIN_PATH.fullmatch(path):
        return (
            os.path.join(".", arguments.file) if arguments.file[0] == "-" else str(arguments.file)
        )
    if '"' in path or "\n" in path:
        raise SimwarpError(
            f"nvcc cannot take a path with a quotation mark or a line break: {path!r}"
        )
    lines = [f"#define {name} {body if equals else 1}\n" for name, equals, body in macros]
    wrapper.write_bytes(os.fsencode("".join(lines) + f'#include "{path}"\n'))
    return str(wrapper)
