"""`simwarp run`"""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from simwarp.cli import options
from simwarp.cli.arrays import SavedArrays
from simwarp.cli.files import Files
from simwarp.cli.outputs import OUTPUT_OPTIONS, Outputs
from simwarp.diagnostics.errors import SimwarpError
from simwarp.hosts import need_linux
from simwarp.toolchains.dialects import DIALECTS, HIP, Dialect

AddsOptions = Callable[[argparse.ArgumentParser], None]
_OF_A_LAUNCH = ("kernel", "grid", "block", "cluster", "shared_bytes", "save", "list")
_OF_A_BUILD = ("define", "include", "architecture", "no_fmad", "compiler_option", "build_as")
_LINKED = re.compile(r"-l.+|[^-].*\.(cu|hip|cpp|cxx|cc|c|o|a|so)")
"""A compiler's option that may bring a `main`."""
_INCLUDES_HIP = re.compile(rb'#\s*include\s*[<"](hip|rocprim)/')
_EPILOG = """\
arguments of a kernel, in order or as name=value:
  x.npy                  an array from a file, which is left as it is
  zeros:float32:32x32    a new array: zeros, ones, arange, random or empty; the type
                         may be left out where the C++ signature gives it
  42  -1.5  1,2,3,4      numbers, and vectors such as float4
  null                   a null pointer

examples:
  simwarp run program.cu -- its own arguments
  simwarp run add.cu --grid 4 --block 256 a.npy b.npy zeros:1000 1000 --save out.npz
  simwarp run --target mi300x script.py its own arguments
"""


def _extents(text: str) -> tuple[int, ...]:
    # With a leading zero it is more likely a thousand and more, as in 1,024.
    if not re.fullmatch(r"\d{1,18}( *[,x] *(?!0\d)\d{1,18}){0,2}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 256, 16x16 or 8,8,4")
    return tuple(map(int, re.split("[,x]", text)))


def _add_options(parser: argparse.ArgumentParser) -> None:
    options.add_launch_options(parser)
    add = parser.add_argument_group("a .cu, .ptx, .hip or .asc file").add_argument
    add("-k", "--kernel", metavar="NAME", help="needed if the file has several")
    add("-g", "--grid", type=_extents, default=(1,), metavar="X[,Y[,Z]]", help="default: 1")
    add("-b", "--block", type=_extents, metavar="X[,Y[,Z]]")
    add("--cluster", type=_extents, metavar="X[,Y[,Z]]", help="in blocks")
    add(
        "--shared-bytes", type=options.natural, default=0, metavar="N", help="dynamic shared memory"
    )
    add("-o", "--save", metavar="PATH", help="keep the arrays, in a .npz file or a folder")
    add("--list", action="store_true", help="only list the kernels and their parameters")
    add("-D", "--define", action="append", default=[], metavar="NAME[=VALUE]")
    add("-I", "--include", action="append", default=[], metavar="FOLDER")
    add("--architecture", metavar="SM", help="to compile C++ for (default: sm_90)")
    add("--no-fmad", action="store_true", help="keep multiplies and adds apart")
    add("--build-as", choices=["cuda", "hip"], help="for a source in the other language")
    add("--compiler-option", action="append", default=[], metavar="OPTION", help="as in ...=-G")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EPILOG, argparse.RawDescriptionHelpFormatter
    parser.usage = "simwarp run [options] FILE [arguments and options]"
    parser.add_argument("file", metavar="FILE", help="a .cu, .ptx, .hip, .asc or .py file")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="of the kernel or the program")
    _add_options(parser)
    parser.set_defaults(command=_run, parser=parser)


def _parse_after_file(arguments: argparse.Namespace, *more: AddsOptions) -> None:
    """What follows a script is the script's, but options may follow a kernel's file."""
    parser = argparse.ArgumentParser("simwarp run", add_help=False, allow_abbrev=False)
    parser.usage = arguments.parser.usage
    for add_options in (_add_options, *more):
        add_options(parser)
    # argparse takes numbers such as -1e-3 for unknown options, so it is told of no arguments.
    options.restore_dashes(arguments)
    words = arguments.arguments
    end = words.index("--") if "--" in words else len(words)
    rest = parser.parse_known_args(words[:end], arguments)[1]
    for text in rest:
        if text in ("-h", "--help"):
            arguments.parser.parse_args([text])
        if re.match(r"-(-.|(?!inf|nan)[A-Za-z])", text):
            parser.error(f"unrecognized option: {text}. A program's own options go after --")
    arguments.arguments, arguments.has_dashes = [*rest, *words[end + 1 :]], "--" in words


def _given(arguments: argparse.Namespace, *names: str) -> list[str]:
    return [n for n in names if getattr(arguments, n) != arguments.parser.get_default(n)]


def _refuse_kernel_options(arguments: argparse.Namespace) -> None:
    for name in _given(arguments, *_OF_A_LAUNCH, *_OF_A_BUILD):
        option = "--" + name.replace("_", "-")
        arguments.parser.error(f"{option} is for a .cu, .ptx, .hip or .asc file, not for a script")


def _is_program(arguments: argparse.Namespace) -> bool:
    if not (arguments.file.lower().endswith(".cu") or arguments.dialect or arguments.build_as):
        return False
    if _given(arguments, *_OF_A_LAUNCH):
        return False
    from simwarp.toolchains.host_code import has_main

    # Its `main` may be in a header, or in what is linked with it.
    is_linked = any(map(_LINKED.fullmatch, arguments.compiler_option))
    return arguments.has_dashes or is_linked or has_main(arguments.file)


def is_script(file: str) -> bool:
    return file.lower().endswith(".py")


def dialect_of(file: str, target: str | None) -> Dialect | None:
    """HIP is often kept in a `.cpp` file, and hipify leaves it in a `.cu` file."""
    suffix, is_for_amd = file.lower().rpartition(".")[2], target == HIP.target
    if suffix in ("cpp", "cc", "cxx") and is_for_amd:
        return HIP
    if suffix in ("cpp", "cc", "cxx", *["cu"] * is_for_amd) and os.path.isfile(file):
        with suppress(OSError), open(file, "rb") as source:
            return HIP if any(map(_INCLUDES_HIP.search, source)) else None
    return DIALECTS.get(suffix)


def remove_earlier_outputs(words: Sequence[str]) -> None:
    """After a usage error, reads the little that says which reports the run would have written."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for name in (*OUTPUT_OPTIONS, "target", "baseline"):
        parser.add_argument(f"--{name}", nargs="?")
    end = next((place for place, word in enumerate(words) if is_script(word)), len(words))
    with suppress(argparse.ArgumentError, SimwarpError):
        arguments, rest = parser.parse_known_args(words[:end])
        arguments.file, arguments.arguments = "", [*rest, *words[end:]]
        arguments.update_baseline = False
        with options.claimed(arguments):
            pass


def finish_parsing(arguments: argparse.Namespace, *more: AddsOptions) -> None:
    if is_script(arguments.file):
        _refuse_kernel_options(arguments)
    else:
        _parse_after_file(arguments, *more)


def _run(arguments: argparse.Namespace) -> int:
    finish_parsing(arguments)
    return perform(arguments)


def _adapt(arguments: argparse.Namespace) -> None:
    from simwarp.toolchains.porting import adapter

    if arguments.dialect != (HIP if arguments.build_as == "cuda" else None):
        other = "HIP" if arguments.build_as == "cuda" else "CUDA C++"
        arguments.parser.error(f"--build-as {arguments.build_as} is for a file of {other}")
    added = adapter(arguments.build_as)
    arguments.dialect = DIALECTS.get(arguments.build_as)
    arguments.define = [*added.defines, *arguments.define]
    arguments.include = [added.folder, *arguments.include]
    arguments.compiler_option = [*added.options, *arguments.compiler_option]


def perform(arguments: argparse.Namespace) -> int:
    arguments.dialect = dialect_of(
        arguments.file, HIP.target if arguments.build_as else arguments.target
    )
    if arguments.build_as:
        _adapt(arguments)
    if arguments.dialect:
        arguments.target = arguments.target or arguments.dialect.target
    if arguments.list:
        from simwarp.cli.kernel import list_kernels

        return list_kernels(arguments)
    with options.claimed(arguments) as (files, outputs):
        saved = SavedArrays(arguments, files) if arguments.save else None
        if not is_script(arguments.file):  # a script may yet read one
            files.remove_stale()
        return _supervise(arguments, files, outputs, saved)


def _supervise(
    arguments: argparse.Namespace, files: Files, outputs: Outputs, saved: SavedArrays | None
) -> int:
    from simwarp.cli.collector import Collector, Shows
    from simwarp.cli.job import Job
    from simwarp.cli.supervisor import Supervisor

    def supervisor(shows: Shows) -> Supervisor:
        job = None if "journal" in arguments else Job(arguments, files)
        collector = Collector(outputs, shows, job)
        return Supervisor(collector, files, options.settings(arguments))

    if is_script(arguments.file):
        from simwarp.cli.script import run_script

        over = supervisor(Shows.EACH_REPORT if arguments.timing else Shows.FINDINGS)
        script = arguments.file, arguments.arguments
        return over.run(lambda: run_script(*script, over, arguments.owns_process))
    if _is_program(arguments):
        need_linux("With --kernel, --grid and --block, one kernel of the file runs here.")
        from simwarp.cli.command import Commands
        from simwarp.cli.program import run_program

        over = supervisor(Shows.TABLE)
        return over.run(lambda: run_program(arguments, Commands(over.hear_children, True)))
    from simwarp.cli.kernel import run_kernel

    outputs.program_name = None
    return supervisor(Shows.FINDINGS).run(lambda: run_kernel(arguments, files, saved))
