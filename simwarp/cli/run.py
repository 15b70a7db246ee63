"""`simwarp run`"""

from __future__ import annotations

import argparse
import re
import sys
from typing import Any

from simwarp.cli.output import check_outputs, write_outputs
from simwarp.cli.status import Status
from simwarp.diagnostics.errors import KernelError

_LAUNCH_OPTIONS = ("target", "seed", "check", "timing", "workers", "max_steps", "allow")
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
    if not re.fullmatch(r"\d{1,18}( *[,x] *\d{1,18}){0,2}", text):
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
    add("--no-check", dest="check", action="store_false", default=None, help="run unchecked")
    add("--allow", action="append", metavar="WHAT", help="findings to pass over, as race@k.cu:14")
    add("--timing", action="store_true", default=None, help="model cycles and counters")
    add("--workers", type=_natural, metavar="N", help="host threads (default: 1)")
    add("--max-steps", type=_natural, metavar="N", help="stop after so many warp instructions")
    add("--json", metavar="FILE", help="write the findings as JSON")
    add("--sarif", metavar="FILE", help="write the findings as SARIF, for code scanning")
    add("--html", metavar="FILE", help="write a page that steps through the last launch")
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


def _settings(arguments: argparse.Namespace) -> Any:
    given = {name: getattr(arguments, name) for name in _LAUNCH_OPTIONS}
    if arguments.html or arguments.perfetto:
        given["trace"] = {"blocks": arguments.trace_block or [0]}
    return {name: value for name, value in given.items() if value is not None}


def _run(arguments: argparse.Namespace) -> int:
    from simwarp.cli.kernel import run_kernel
    from simwarp.cli.script import run_script
    from simwarp.device.options import options

    is_script = arguments.file.lower().endswith(".py")
    if is_script:
        _refuse_kernel_options(arguments)
    else:
        _parse_after_file(arguments)
    check_outputs(arguments)
    status: int = Status.SUCCESS
    failure = None
    with options(**_settings(arguments)) as run:
        try:
            if is_script:
                status = run_script(arguments.file, arguments.arguments)
            else:
                run_kernel(arguments)
        except KernelError as error:
            print(error, file=sys.stderr)
            status, failure = Status.FINDINGS, error
    if is_script and arguments.timing:
        for report in run.reports:
            print(report, file=sys.stderr)
    write_outputs(arguments, run.reports, failure)
    return status
