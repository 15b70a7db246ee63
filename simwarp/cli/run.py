"""`simwarp run`"""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from simwarp.cli.arrays import SavedArrays
from simwarp.cli.files import Files, paths_in
from simwarp.cli.outputs import Outputs
from simwarp.diagnostics.errors import SimwarpError

_LAUNCH_OPTIONS = ("target", "seed", "check", "nans", "timing", "workers", "max_steps", "allow")
_KERNEL_OPTIONS = (
    *("kernel", "grid", "block", "shared_bytes", "save", "list"),
    *("define", "include", "architecture", "no_fmad", "compiler_option"),
)
_EPILOG = """\
arguments of a kernel, in order or as name=value:
  x.npy                  an array from a file, which is left as it is
  zeros:float32:32x32    a new array: zeros, ones, arange, random or empty; the type
                         may be left out where the C++ signature gives it
  42  -1.5  1,2,3,4      numbers, and vectors such as float4
  null                   a null pointer

examples:
  simwarp run add.cu --grid 4 --block 256 a.npy b.npy zeros:1000 1000 --save out.npz
  simwarp run --target mi300x script.py its own arguments
"""


def _extents(text: str) -> tuple[int, ...]:
    # With a leading zero it is more likely a thousand and more, as in 1,024.
    if not re.fullmatch(r"\d{1,18}( *[,x] *(?!0\d)\d{1,18}){0,2}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 256, 16x16 or 8,8,4")
    return tuple(map(int, re.split("[,x]", text)))


def _natural(text: str) -> int:
    if not re.fullmatch(r"\d(_?\d){0,25}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("any launch").add_argument
    add("--target", help="a target's name or file (default: h100)")
    add("--seed", type=_natural, help="for the schedule and for random arrays (default: 0)")
    add("--check", choices=["compiled"], help="judge only the optimised form of C++")
    add("--no-check", dest="check", action="store_false", default=None, help="run unchecked")
    add("--allow", action="append", metavar="WHAT", help="findings to pass over, as race@k.cu:14")
    add("--nans", action="store_true", default=None, help="find where stored NaNs were born")
    add("--timing", action="store_true", default=None, help="model cycles and counters")
    add("--workers", type=_natural, metavar="N", help="host threads (default: 1)")
    add("--max-steps", type=_natural, metavar="N", help="stop after so many warp instructions")
    add("--json", metavar="FILE", help="write the findings as JSON")
    add("--sarif", metavar="FILE", help="write the findings as SARIF, for code scanning")
    add("--html", metavar="FILE", help="write a page that steps through a launch")
    add("--perfetto", metavar="FILE", help="write its timeline, for ui.perfetto.dev")
    add("--trace-block", action="append", type=_natural, metavar="N", help="for both (default: 0)")
    add = parser.add_argument_group("a .cu or .ptx file").add_argument
    add("-k", "--kernel", metavar="NAME", help="needed if the file has several")
    add("-g", "--grid", type=_extents, default=(1,), metavar="X[,Y[,Z]]", help="default: 1")
    add("-b", "--block", type=_extents, metavar="X[,Y[,Z]]")
    add("--shared-bytes", type=_natural, default=0, metavar="N", help="dynamic shared memory")
    add("-o", "--save", metavar="PATH", help="keep the arrays, in a .npz file or a folder")
    add("--list", action="store_true", help="only list the kernels and their parameters")
    add("-D", "--define", action="append", default=[], metavar="NAME[=VALUE]")
    add("-I", "--include", action="append", default=[], metavar="FOLDER")
    add("--architecture", metavar="SM", help="to compile C++ for (default: sm_90)")
    add("--no-fmad", action="store_true", help="keep multiplies and adds apart")
    add("--compiler-option", action="append", default=[], metavar="OPTION", help="as in ...=-G")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EPILOG, argparse.RawDescriptionHelpFormatter
    parser.usage = "simwarp run [options] FILE [arguments and options]"
    parser.add_argument("file", metavar="FILE", help="a .cu, .ptx or .py file")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="of the kernel or the script")
    _add_options(parser)
    parser.set_defaults(command=_run, parser=parser)


def _parse_after_file(arguments: argparse.Namespace) -> None:
    """What follows a script is the script's, but options may follow a kernel's file."""
    parser = argparse.ArgumentParser("simwarp run", add_help=False, allow_abbrev=False)
    parser.usage = arguments.parser.usage
    _add_options(parser)
    # argparse takes numbers such as -1e-3 for unknown options, so it is told of no arguments.
    rest = parser.parse_known_args(arguments.arguments, arguments)[1]
    for text in rest:
        if text in ("-h", "--help"):
            arguments.parser.parse_args([text])
        if re.match(r"-(-.|(?!inf|nan)[A-Za-z])", text):
            parser.error(f"unrecognized option: {text}")
    arguments.arguments = [text for text in rest if text != "--"]


def _refuse_kernel_options(arguments: argparse.Namespace) -> None:
    for name in _KERNEL_OPTIONS:
        if getattr(arguments, name) != arguments.parser.get_default(name):
            option = "--" + name.replace("_", "-")
            arguments.parser.error(f"{option} is for a .cu or .ptx file, not for a script")


def _is_script(file: str) -> bool:
    return file.lower().endswith(".py")


def _settings(arguments: argparse.Namespace) -> Any:
    given = {name: getattr(arguments, name) for name in _LAUNCH_OPTIONS}
    if arguments.allow:
        # A rule names the end of a source's absolute path, which has no `..` in it.
        upward = re.compile(r"(?:^|(?<=@))[^@]*\.\.[/\\].*(?=:\d+$)")
        given["allow"] = [upward.sub(lambda m: os.path.abspath(m[0]), r) for r in arguments.allow]
    if arguments.html or arguments.perfetto:
        given["trace"] = {"blocks": arguments.trace_block or [0]}
    return {name: value for name, value in given.items() if value is not None}


@contextmanager
def _claimed(arguments: argparse.Namespace) -> Iterator[tuple[Files, Outputs]]:
    """However the run ends, no earlier report is left to pass for its own."""
    words = [arguments.file, *arguments.arguments]
    if arguments.target and os.path.isfile(arguments.target):
        words.append(arguments.target)
    files = Files(paths_in(words))
    try:
        outputs = Outputs(arguments, files)
        if outputs.refusals:
            raise outputs.refusals[0]
        yield files, outputs
    finally:
        files.remove_stale()


def remove_earlier_outputs(words: Sequence[str]) -> None:
    """After a usage error, reads the little that says which reports the run would have written."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for name in ("--json", "--sarif", "--html", "--perfetto", "--target"):
        parser.add_argument(name, nargs="?")
    end = next((place for place, word in enumerate(words) if _is_script(word)), len(words))
    with suppress(argparse.ArgumentError, SimwarpError):
        arguments, rest = parser.parse_known_args(words[:end])
        arguments.file, arguments.arguments = "", [*rest, *words[end:]]
        with _claimed(arguments):
            pass


def _run(arguments: argparse.Namespace) -> int:
    if _is_script(arguments.file):
        _refuse_kernel_options(arguments)
    else:
        _parse_after_file(arguments)
    if arguments.list:
        from simwarp.cli.kernel import list_kernels

        return list_kernels(arguments)
    with _claimed(arguments) as (files, outputs):
        saved = SavedArrays(arguments, files) if arguments.save else None
        if not _is_script(arguments.file):  # a script may yet read one
            files.remove_stale()
        return _supervise(arguments, files, outputs, saved)


def _supervise(
    arguments: argparse.Namespace, files: Files, outputs: Outputs, saved: SavedArrays | None
) -> int:
    from simwarp.cli.collector import Collector
    from simwarp.cli.kernel import run_kernel
    from simwarp.cli.script import run_script
    from simwarp.cli.supervisor import Supervisor

    is_script = _is_script(arguments.file)
    collector = Collector(outputs, shows_reports=is_script and bool(arguments.timing))
    supervisor = Supervisor(collector, files, _settings(arguments))
    if is_script:
        script = arguments.file, arguments.arguments
        return supervisor.run(lambda: run_script(*script, supervisor, arguments.owns_process))
    return supervisor.run(lambda: run_kernel(arguments, files, saved))
