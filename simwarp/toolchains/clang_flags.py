"""Sorts options, as a build gives them to hipcc, by what they mean for device code."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.toolchains.dialects import HIP, Dialect

_WITH_VALUE = re.compile(r"(-I|-isystem|-D|-U|-include|-o|-x|-L|-l)(.*)", re.DOTALL)
_KEPT = re.compile(
    r"-std=.+|-w|-W(?![lpa],).+|-f(no-)?(fast-math|finite-math-only|unsafe-math-optimizations|wrapv"
    r"|strict-aliasing|unroll-loops)|-ffp-contract=.+|-f(template|constexpr)-(depth|steps)=\d+"
    r"|-m(no-)?unsafe-fp-atomics|--gpu-max-threads-per-block=\d+"
)
_IGNORED = re.compile(
    r"-O[0-3sz]?|-g\w*|-c|-v|-Wl,.*|-pthread|-shared|-f(PIC|pic|PIE|pie|no-gpu-rdc)|--hip-link"
    r"|--(rocm|hip)-path=.*|--?save-temps|--enable-simt"
)
"""They steer the host's code, the linker, or the level of optimisation, which simwarp chooses."""


@attrs.frozen
class ClangFlags:
    dialect: Dialect
    folders: tuple[str, ...]
    """Where the user's headers are, the source's own folder first."""
    arguments: tuple[str, ...]

    @property
    def architecture(self) -> str:
        """What clang compiles for, whatever the dialect."""
        return HIP.architecture


def _words(options: Iterable[str]) -> Iterator[str]:
    for text in options:
        try:
            yield from shlex.split(text) if re.match(r"\s*-.*\s-", text, re.S) else [text.strip()]
        except ValueError as error:
            raise CompileError(f"cannot read the options {text}: {error}") from None


def _check(offered: Sequence[str], dialect: Dialect) -> None:
    names = {each.partition(":")[0].replace("-", "_") for each in offered}
    if names and names.isdisjoint((dialect.architecture, "native")):
        raise CompileError(
            f"{dialect.name} is compiled for {dialect.architecture} alone, not for {offered[0]}"
        )


def read_clang_flags(
    options: Iterable[str],
    folders: Iterable[str],
    macros: Iterable[tuple[str, str]],
    architecture: str | None = None,
    dialect: Dialect = HIP,
) -> ClangFlags:
    """Each text may hold several options. Paths are taken from the current folder."""
    searched, words, offered = list(folders), filter(None, _words(options)), []
    arguments = [f"-D{name}={body}" for name, body in macros]
    for word in words:
        if word.startswith(("--offload-arch=", "--npu-arch=")):
            offered += word.partition("=")[2].split(",")
        elif _KEPT.fullmatch(word):
            arguments.append(word)
        elif match := _WITH_VALUE.fullmatch(word):
            name, value = match[1], match[2].strip() or next(words, "")
            if not value:
                raise CompileError(f"the option {name} needs a value")
            if name in ("-I", "-isystem"):
                searched.append(value)
            elif name == "-include":
                arguments += [name, os.path.abspath(value) if os.path.isfile(value) else value]
            elif name in ("-D", "-U"):
                arguments.append(name + value)
        elif not _IGNORED.fullmatch(word):
            raise CompileError(f"the option {word} is not supported for {dialect.name}")
    _check(offered, dialect)
    _check([architecture] if architecture else [], dialect)
    return ClangFlags(dialect, tuple(map(os.path.abspath, searched)), tuple(arguments))
