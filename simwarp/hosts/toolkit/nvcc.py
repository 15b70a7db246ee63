"""NVIDIA's nvcc, with its command line changed so that what it builds runs on simwarp."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from simwarp.hosts.toolkit.tool import (
    ASSEMBLER_OPTIONS,
    CUBIN_FOLDER,
    VENDORS,
    become_a_compiler,
    machine,
)

_SHORT = {
    "gpu-architecture": "arch",
    "gpu-code": "code",
    "generate-code": "gencode",
    "options-file": "optf",
    "device-debug": "G",
    "generate-line-info": "lineinfo",
    "debug": "g",
    "dlink-time-opt": "dlto",
    "ptxas-options": "Xptxas",
    "compiler-options": "Xcompiler",
    "linker-options": "Xlinker",
    "nvlink-options": "Xnvlink",
    "archive-options": "Xarchive",
    "output-file": "o",
}
_WITH_VALUE = {
    *("arch", "code", "gencode", "optf", "maxrregcount", "fmad", "cudart", "o", "run-args"),
    *("Xptxas", "Xcompiler", "Xlinker", "Xnvlink", "Xarchive", "Xfatbin", "Xcudafe", "Xcicc"),
}
"""Those that are read here, and those whose value may look like an option."""
_ARCHITECTURES = ("arch", "code", "gencode")
_AT_LINK_TIME = ("dlto", "lto")
_DROPPED = (*_AT_LINK_TIME, "gen-opt-lto", "cudart")
"""Optimisation at link time leaves no PTX."""
_WHOLE_LISTS = ("native", "all", "all-major")
_MAX_NESTING = 15
_WORD_IN_A_VARIABLE = re.compile(r'(?:"[^"]*"|\S)+')
_WORD_IN_A_FILE = re.compile(r'(?:"(?:\\.|[^"\\])*"|\\.|\S)+')
"""nvcc knows only double quotes. It keeps them in a variable, and drops all of them in a file."""


class Option(NamedTuple):
    name: str
    value: str
    words: tuple[str, ...]
    """What stands for it on the new command line."""


def read_options(arguments: Iterable[str], depth: int = 0) -> list[Option]:
    return list(_options(arguments, depth))


def _options(arguments: Iterable[str], depth: int) -> Iterator[Option]:
    for word in (words := iter(arguments)):
        spelt, equals, value = word.partition("=")
        name = _SHORT.get(spelt.lstrip("-"), spelt.lstrip("-")) if word[:1] == "-" else ""
        written = [word]
        if name in _WITH_VALUE and not equals:
            written += [value] if (value := next(words, "")) else []
        if name == "optf" and value and depth < _MAX_NESTING:
            for file in value.split(","):
                yield from _options_file(file, depth)
        else:
            yield Option(name if value or name not in _WITH_VALUE else "", value, tuple(written))


def _options_file(file: str, depth: int) -> Iterator[Option]:
    """nvcc reads the file itself, unless something in it has to change."""
    inside: list[Option] = []
    with suppress(OSError), open(file, errors="surrogateescape") as stream:
        words = (re.sub(r"\\(.)", r"\1", word) for word in _WORD_IN_A_FILE.findall(stream.read()))
        inside = read_options((word.replace('"', "") for word in words), depth + 1)
    if any(option.name in (*_ARCHITECTURES, *_DROPPED) for option in inside):
        yield from inside
    else:
        yield Option("optf", file, ("--options-file", file))
        yield from (option._replace(words=()) for option in inside)


def _architectures(options: list[Option], target: str) -> tuple[str, str] | None:
    """Those to make PTX and machine code for, such as `80` and `90`. None leaves the options for
    nvcc to refuse.

    Machine code is for the target, as a driver would make it. So objects link even if different
    architectures were picked from their lists.
    """
    offered = [option.value.strip('"') for option in options if option.name == "arch"][-1:]
    for option in options:
        if option.name == "gencode":
            virtual = re.search(r"arch=[\"']?(\w*)", option.value)
            offered.append(virtual[1] if virtual else "")
    names = {target if name in _WHOLE_LISTS else name.replace("lto_", "sm_") for name in offered}
    if names == {target}:
        return target.removeprefix("sm_"), target.removeprefix("sm_")
    # These take longer to import than all the rest.
    from simwarp.targets.gates import Architecture
    from simwarp.toolchains.architectures import OLDEST, to_compile_for

    own, *known = filter(None, map(Architecture.parse, (target, *names)))
    if len(known) < len(names):
        return None
    chosen = to_compile_for(known or [OLDEST], own)  # the oldest is nvcc's default
    real = chosen if chosen.suffix else max(chosen, own)
    return str(chosen).removeprefix("sm_"), str(real).removeprefix("sm_")


def command_line(options: list[Option], target: str, libraries: str) -> list[str]:
    names = {option.name for option in options}
    if not names.isdisjoint(("ltoir", "optix-ir")):  # simwarp loads neither
        return [word for option in options for word in option.words]
    # With DWARF 5, addr2line 2.40 names the wrong file for inline functions and templates.
    first = ["-Xcompiler=-gdwarf-4"]
    first += [] if "g" in names else ["-Xcompiler=-g1"]  # a later -g of the user's asks for more
    first.append("-Xcompiler=-fno-optimize-sibling-calls")  # a tail call has no line
    if names.isdisjoint(("G", "lineinfo")):
        first.append("-lineinfo")
    if not names.isdisjoint(_AT_LINK_TIME):
        first.append("-rdc=true")  # which it implies
    if picked := _architectures(options, target):
        ptx, real = picked
        if "cubin" in names:
            first.append(f"-arch=sm_{ptx}")
        elif "ptx" in names:
            first.append(f"-arch=compute_{ptx}")
        else:
            first.append(f"-gencode=arch=compute_{ptx},code=[sm_{real},compute_{ptx}]")
    if re.fullmatch(r"[\w/.+-]+", libraries):  # nvcc hands it to a shell
        first.append(f"-Xlinker=-rpath={libraries}")
    dropped = (*_DROPPED, *(_ARCHITECTURES if picked else ()))
    return first + [word for each in options if each.name not in dropped for word in each.words]


def assembler_options(options: list[Option]) -> list[str]:
    found = []
    for option in options:
        if option.name == "maxrregcount":
            found.append(f"--maxrregcount={option.value}")
        elif option.name == "Xptxas":
            found += re.findall(r"""[^\s,"']+""", option.value)
        elif option.name == "fmad":
            found.append(f"--fmad={option.value}")
    return found


def main(root: str, arguments: list[str]) -> None:
    # The compilers name files from PWD, and a path through a link would not be the carried one.
    variables = os.environ | {"PWD": os.getcwd()}
    before, after = (
        _WORD_IN_A_VARIABLE.findall(variables.pop(f"NVCC_{end}_FLAGS", ""))
        for end in ("PREPEND", "APPEND")
    )
    options = read_options([*before, *arguments, *after])
    variables[ASSEMBLER_OPTIONS] = shlex.join(assembler_options(options))
    if any(option.name == "cubin" for option in options):
        variables[CUBIN_FOLDER] = f"{root}/bin:"
    changed = command_line(options, machine(), f"{root}/lib64")
    become_a_compiler(f"{root}/{VENDORS}/nvcc", changed, variables)
