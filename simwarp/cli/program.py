"""`simwarp run` on a file that is a whole program."""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path

from simwarp.cli.command import Commands
from simwarp.cli.status import Status
from simwarp.device.options import current_options
from simwarp.diagnostics.errors import SimwarpError
from simwarp.toolchains.dialects import HIP

_NAMES_AN_ARCHITECTURE = re.compile(r"-(arch|gencode|-gpu-architecture|-generate-code)\b")
_PLAIN_PATH = re.compile(r"[\w /.+-]+")
_PLAIN_MACRO = re.compile(r"\w+(=[\w.+-]*)?")
"""nvcc splits its arguments at commas and hands them to a shell, so other text goes round it."""


def run_program(arguments: argparse.Namespace, commands: Commands) -> int:
    """It is built in the session's folder, where the compiler's own files go too."""
    folder = commands.session.folder / "build"
    folder.mkdir()
    program = folder / re.sub(r"\W", "_", Path(arguments.file).stem)
    if arguments.is_hip:
        failed = commands.run(_hipcc(arguments, program), sys.__stderr__, TMPDIR=str(folder))
    else:
        failed = _build_with_nvcc(arguments, commands, program)
    return Status.BAD_INPUT if failed else commands.run([str(program), *arguments.arguments])


def _hipcc(arguments: argparse.Namespace, program: Path) -> list[str]:
    from simwarp.toolchains.clang import wheel

    wheel()  # which says how to install it
    if (target := current_options().target).architecture != HIP.architecture:
        raise SimwarpError(HIP.refusal(target.name))
    return [
        *("hipcc", "-x", "hip", os.path.abspath(arguments.file), "-x", "none"),
        *(f"-D{each}" for each in arguments.define),
        *(f"-I{each}" for each in arguments.include),
        *["-ffp-contract=off"] * arguments.no_fmad,
        *[f"--offload-arch={arguments.architecture}"] * bool(arguments.architecture),
        *arguments.compiler_option,
        *("-o", str(program)),
    ]


def _build_with_nvcc(arguments: argparse.Namespace, commands: Commands, program: Path) -> int:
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
    return commands.run(
        ["nvcc", _source(arguments, program.with_suffix(".cu")), *options, "-o", str(program)],
        sys.__stderr__,
        TMPDIR=str(program.parent),
        CPATH=os.pathsep.join(filter(None, [*searched, os.environ.get("CPATH")])),
    )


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
