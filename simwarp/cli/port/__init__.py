"""`simwarp port`"""

from __future__ import annotations

import argparse
import re

from simwarp.cli import run

_EPILOG = """\
A file and its arguments are given as to `simwarp run`. The status is 1 if the two runs differ.

examples:
  simwarp port sum.cu --grid 4 --block 256 random:1024 zeros:4
  simwarp port --targets mi300x,h100 program.hip -- its own arguments
  simwarp port --rtol 1e-5 --ignore seconds script.py
"""


def _two_targets(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if len(set(names)) != 2 or len(names) != 2 or not all(names):
        raise argparse.ArgumentTypeError(f"{text!r} is not two targets, like h100,mi300x")
    return names


def _tolerance(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number like 1e-5")
    return float(text)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the comparison").add_argument
    default = ["h100", "mi300x"]
    add("--targets", type=_two_targets, default=default, metavar="A,B", help="default: h100,mi300x")
    add("--rtol", type=_tolerance, default=0.0, metavar="X", help="for floats: relative")
    add("--atol", type=_tolerance, default=0.0, metavar="X", help="and absolute (default: 0)")
    ignored = "lines of output to pass over, such as times"
    add("--ignore", type=_pattern, action="append", default=[], metavar="REGEX", help=ignored)


def configure(parser: argparse.ArgumentParser) -> None:
    _add_options(parser)
    run.configure(parser)
    parser.epilog, parser.usage = _EPILOG, "simwarp port [options] FILE [arguments and options]"
    parser.set_defaults(command=_port)


def _port(arguments: argparse.Namespace) -> int:
    if run.is_script(arguments.file):
        # `--targets` is ours even after a script, since it would be lost there in silence.
        own = argparse.ArgumentParser("simwarp port", add_help=False, allow_abbrev=False)
        own.add_argument("--targets", type=_two_targets)
        words = arguments.arguments
        end = words.index("--") if "--" in words else len(words)
        arguments.arguments = own.parse_known_args(words[:end], arguments)[1] + words[end + 1 :]
    run.finish_parsing(arguments, _add_options)
    for name in ("target", "build_as", "list", "baseline"):
        if getattr(arguments, name):
            option = "--" + name.replace("_", "-")
            arguments.parser.error(
                f"{option} is for `simwarp run`; name two targets with --targets"
            )
    from simwarp.cli.port.runs import compare_runs

    return compare_runs(arguments)
