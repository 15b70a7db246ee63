"""`simwarp run` on a file that is a whole program."""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path

from simwarp.cli.command import Commands, Streams
from simwarp.cli.status import Status
from simwarp.device.options import current_options
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.waiting import waiting

_NAMES_AN_ARCHITECTURE = re.compile(r"-(arch|gencode|-gpu-architecture|-generate-code)\b")
_PLAIN_PATH = re.compile(r"[\w /.+-]+")
_PLAIN_MACRO = re.compile(r"\w+(=[\w.+-]*)?")
"""nvcc splits its arguments at commas and hands them to a shell, so other text goes round it."""


def run_program(arguments: argparse.Namespace, commands: Commands) -> int:
    program = build_program(arguments, commands, Streams(output=sys.__stderr__))
    return commands.run([str(program), *arguments.arguments]) if program else Status.BAD_INPUT


def build_program(arguments: argparse.Namespace, commands: Commands, log: Streams) -> Path | None:
    """It is built in the session's folder, where the compiler's own files go too."""
    folder = commands.session.folder / "build"
    folder.mkdir()
    program = folder / re.sub(r"\W", "_", Path(arguments.file).stem)
    with waiting(f"building {Path(arguments.file).name}"):
        if arguments.dialect:
            failed = commands.run(_hipcc(arguments, program), log, TMPDIR=str(folder))
        else:
            failed = _build_with_nvcc(arguments, commands, program, log)
    return None if failed else program


def _hipcc(arguments: argparse.Namespace, program: Path) -> list[str]:
    from simwarp.toolchains.clang import wheel

    wheel()  # which says how to install it
    dialect, target = arguments.dialect, current_options().target
    if target.architecture != dialect.architecture:
        raise SimwarpError(dialect.refusal(target.name))
    return [
        *(dialect.compiler, "-x", "hip", os.path.abspath(arguments.file), "-x", "none"),
        *(f"-D{each}" for each in arguments.define),
        *(f"-I{each}" for each in arguments.include),
        *["-ffp-contract=off"] * arguments.no_fmad,
        *[f"--offload-arch={arguments.architecture}"] * bool(arguments.architecture),
        *arguments.compiler_option,
        *("-o", str(program)),
    ]


def _build_with_nvcc(
    arguments: argparse.Namespace, commands: Commands, program: Path, log: Streams
) -> int:
    include = [os.path.abspath(each) for each in arguments.include]
    options = [
        *_macros(arguments.define, program.with_suffix(".h")),
        *(f"-I{each}" for each in include if _PLAIN_PATH.fullmatch(each)),
        *["-fmad=false"] * arguments.no_fmad,
        *arguments.compiler_option,
    ]
    if not any(map(_NAMES_AN_ARCHITECTURE.match, options)):
        options.append(f"-arch={arguments.architecture or 'native'}")
    searched = [each for each in include if not _PLAIN_PATH.fullmatch(each)]
    return commands.run(
        ["nvcc", _source(arguments.file, program.with_suffix(".cu")), *options, "-o", str(program)],
        log,
        TMPDIR=str(program.parent),
        CPATH=os.pathsep.join(filter(None, [*searched, os.environ.get("CPATH")])),
    )


def _macros(defined: list[str], header: Path) -> list[str]:
    """Options that define them in every file."""
    plain = [f"-D{each}" for each in defined if _PLAIN_MACRO.fullmatch(each)]
    others = [each.partition("=") for each in defined if not _PLAIN_MACRO.fullmatch(each)]
    lines = [f"#define {name} {body if equals else 1}\n" for name, equals, body in others]
    header.write_bytes(os.fsencode("".join(lines)))
    return plain + [f"-include={header}"] * bool(others)


def _source(file: str, wrapper: Path) -> str:
    """The user's file, or one that includes it."""
    path = os.path.abspath(file)
    if _PLAIN_PATH.fullmatch(file + path) and file.endswith(".cu"):
        return os.path.join(".", file) if file[0] == "-" else file
    if '"' in path or "\n" in path:
        raise SimwarpError(
            f"nvcc cannot take a path with a quotation mark or a line break: {path!r}"
        )
    wrapper.write_bytes(os.fsencode(f'#include "{path}"\n'))
    return str(wrapper)
