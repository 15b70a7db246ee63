"""Sorts options, as a build gives them to nvcc or NVRTC, by what they mean for device code."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.targets.gates import Architecture
from simwarp.toolchains.architectures import to_compile_for

_SYNONYMS = {
    "I": "include-path isystem system-include",
    "D": "define-macro",
    "U": "undefine-macro",
    "include": "pre-include",
    "arch": "gpu-architecture",
    "gencode": "generate-code",
    "G": "device-debug",
    "ccbin": "compiler-bindir",
    "Xcompiler": "compiler-options",
    "Xptxas": "ptxas-options",
    "default-device": "device-as-default-execution-space",
    "dc": "device-c",
    "rdc": "relocatable-device-code",
    "Ofast-compile": "Ofc",
    "disable-warnings": "w",
}
_NAMES = {other: name for name, others in _SYNONYMS.items() for other in others.split()}
_COMMON_SWITCHES = "use_fast_math extra-device-vectorization restrict disable-warnings"
_COMMON_WITH_VALUE = (
    "fmad ftz prec-div prec-sqrt dopt Ofast-compile diag-error diag-suppress diag-warn "
    "jump-table-density device-stack-protector"
)
_NVCC_WITH_VALUE = "ftemplate-depth Werror default-stream"
_OURS_WITH_VALUE = "I D U include arch gencode ccbin Xcompiler Xptxas rdc std maxrregcount"
_IGNORED_WITH_VALUE = (
    "o output-file odir output-directory l library L library-path O optimize x m machine t threads "
    "code gpu-code cudart cudadevrt Xlinker linker-options Xnvlink nvlink-options Xarchive "
    "Xfatbin Xcudafe MF MT dependency-output keep-dir split-compile compress-mode "
    "ftemplate-backtrace-limit static-global-template-stub device-entity-has-hidden-visibility"
)
"""They steer the host's compiler, the linker or the files that a build writes."""
_IGNORED = re.compile(
    r"(expt-)?(relaxed-constexpr|extended-lambda)|lineinfo|generate-line-info|device-int128"
    r"|c|compile|ptx|cubin|fatbin|link|dlink|device-link|dw|device-w|lib|shared|run|g\d?|debug|pg"
    r"|v|verbose|keep|save-temps|res-usage|resource-usage|src-in-ptx|source-in-ptx|no-compress"
    r"|M[A-Z]*|generate-dependencies.*|forward-unknown-.*|use-local-env|display-error-number"
    r"|err-no|W.*|pthread|pedantic|pipe|m64|march|mtune|f(no-)?(PIC|pic|PIE|pie|openmp|visibility"
    r"|strict-aliasing|omit-frame-pointer|diagnostics-.*)"
)
_WITH_VALUE = {
    name
    for names in (_COMMON_WITH_VALUE, _NVCC_WITH_VALUE, _OURS_WITH_VALUE, _IGNORED_WITH_VALUE)
    for name in names.split()
}
_JOINED = re.compile(r"-([IDUL]|l(?!ineinfo$|ink$|ib$|ibrary|to$)|O(?=\d)|t(?=\d))=?\s*(.+)", re.S)
_CHANGES_TYPES = re.compile(r"-f(unsigned-char|short-|pack-struct)|-m32")
_REFUSED = {
    **dict.fromkeys(("dlto", "lto", "dlink-time-opt", "ltoir", "optix-ir"), "it makes no PTX"),
    **dict.fromkeys(("optf", "options-file"), "give the options themselves"),
}
_QUOTED = r""""[^"]*"|'[^']*'"""
_MACRO = r"[^\W\d]\w*(\([\w, .]*\))?"
_WORD = re.compile(rf"(?:{_QUOTED}|\S)+")
_OPTION = re.compile(r"""['"]*--?[A-Za-z]""")
_INPUT_FILE = re.compile(r"""[\w"')/]\s+([\w./~-]*\w\.(?:cuh?|c|cc|cpp|cxx|o|a|so|ptx))(?:\s|$)""")
STEERS_HEADERS = re.compile(r"_|CUDA|NDEBUG$")
"""The macros that must come before the headers that a compiler includes unasked."""


@attrs.frozen
class Flags:
    architecture: str = "sm_90"
    standard: str = "c++17"
    debug: bool = False
    folders: tuple[str, ...] = ()
    """Where the user's headers are, the source's own folder first."""
    macros: tuple[tuple[str, str | None], ...] = ()
    """In order, each with its body, or None to undefine it."""
    first_headers: tuple[str, ...] = ()
    common: tuple[str, ...] = ()
    """Options that both compilers take."""
    nvcc: tuple[str, ...] = ()
    ptxas: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    """The compiler serves or refuses these."""
    host_compiler: str | None = None
    default_device: bool = False

    def shared_arguments(self) -> list[str]:
        return [f"--std={self.standard}", "-G" if self.debug else "-lineinfo", *self.common]

    def directives(self) -> str:
        """The macros, as source."""
        lines = []
        for name, body in self.macros:
            lines += [f"#undef {name.partition('(')[0]}\n"]
            lines += [] if body is None else [f"#define {name} {body}\n"]
        return "".join(lines)


def read_flags(options: Iterable[str], folders: Iterable[str], architecture: str) -> Flags:
    """Each text may hold several options. Paths are taken from the current folder."""
    flags = Flags(architecture, folders=tuple(map(os.path.abspath, folders)))
    offered: list[str] = []
    for name, value, written in _options(options):
        if name in ("arch", "gencode"):
            offered += re.findall(r"(?:sm|compute)_\d+[af]?", value)[:1]
            if not re.search(r"(sm|compute)_\d|^(native|all|all-major)$", value):
                raise CompileError(f"the option {written} names no architecture, such as sm_90")
        else:
            for item in _listed(name, value, written):
                flags = _with(flags, name, item, written)
    machine, *choices = map(_architecture, (architecture, *offered))
    return attrs.evolve(flags, architecture=str(to_compile_for(choices or [machine], machine)))


def _architecture(name: str) -> Architecture:
    if (architecture := Architecture.parse(name)) is None:
        raise CompileError(f"{name} is not an architecture, such as sm_90")
    return architecture


def _options(texts: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """The name, the value and the spelling of each. A value may hold spaces, as paths do."""
    pieces: list[str] = []
    for text in texts:
        # An item that follows an option, and is none, is all of that option's value.
        words = _WORD.finditer(text) if _OPTION.match(text.lstrip()) else ()
        starts = [
            word.start()
            for word in words
            if _OPTION.match(word[0]) and not _is_inside_brackets(text[: word.start()])
        ]
        pieces += (text[a:b].strip() for a, b in zip([0, *starts], [*starts, len(text)]))
    rest = map(_unquoted, filter(None, pieces))
    for written in rest:
        match = _JOINED.fullmatch(written) or re.fullmatch(r"--?([\w+-]+)[=,]?\s*(.*)", written)
        if match is None:
            raise _not_an_option(written)
        name, value = _NAMES.get(match[1], match[1]), match[2]
        if name in _WITH_VALUE and not value:
            value = next(rest, "")
            if not value:
                raise CompileError(f"the option {written} needs a value")
            written += f" {value}"
        if value and name not in _WITH_VALUE and _IGNORED.fullmatch(name) and " " in written:
            raise _not_an_option(value)
        if name in ("O", "l", "std", "arch") and len(value.split()) > 1:
            raise _not_an_option(value.split()[-1])
        is_whole = _unquoted(value) != value or os.path.exists(value)
        if not is_whole and (file := _INPUT_FILE.search(re.sub(_QUOTED, '""', value))):
            raise _not_an_option(file[1])
        yield name, _unquoted(value), written


def _is_inside_brackets(before: str) -> bool:
    bare = re.sub(_QUOTED, "", before)
    return bare.count('"') % 2 == 1 or sum(map(bare.count, "([{")) > sum(map(bare.count, ")]}"))


def _listed(name: str, value: str, written: str) -> list[str]:
    """nvcc parts these values at commas, and NVRTC does not."""
    if name not in ("D", "U", "I", "include") or (name != "D" and os.path.exists(value)):
        return [value]
    commas = (match.start() for match in re.finditer(r"(?<!\\),", value))
    cuts = [place for place in commas if not _is_inside_brackets(value[:place])]
    items = [value[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(value)])]
    if name == "D" and cuts:
        if not all(re.fullmatch(rf"{_MACRO}(=.*)?", item) for item in items):
            items = [value]
        elif "=" in items[0] and not any("=" in item for item in items[1:]):
            raise CompileError(
                f"the option {written} may mean one macro or several: "
                "give each its own -D, or write a comma in a macro as \\,"
            )
    return [item.replace("\\,", ",") for item in items if item]


def _unquoted(text: str) -> str:
    return text[1:-1] if text[:1] in ("'", '"') and text.endswith(text[0]) else text


def _not_an_option(word: str) -> CompileError:
    return CompileError(f"{word} is not an option; simwarp compiles one file at a time")


def _with(flags: Flags, name: str, value: str, written: str) -> Flags:
    def more(field: str, *items: object) -> Flags:
        changes: dict[str, Any] = {field: (*getattr(flags, field), *items)}
        return attrs.evolve(flags, **changes)

    spelled = f"--{name}={value}" if value else f"--{name}"
    if name in _REFUSED or _CHANGES_TYPES.match(written):
        reason = _REFUSED.get(name, "it changes the size or sign of types")
        raise CompileError(f"the option {written} is not supported: {reason}")
    match name:
        case "I":
            return more("folders", os.path.abspath(value))
        case "D":
            macro, equals, body = value.partition("=")
            return more("macros", definition(macro, body if equals else None))
        case "U":
            return more("macros", (definition(value, None)[0], None))
        case "include":
            return more("first_headers", os.path.abspath(value) if os.path.isfile(value) else value)
        case "std":
            return attrs.evolve(flags, standard=value.replace("gnu", "c"))
        case "G":
            return attrs.evolve(flags, debug=True)
        case "ccbin":
            return attrs.evolve(flags, host_compiler=value)
        case "default-device":
            return attrs.evolve(flags, default_device=True)
        case "dc" | "rdc":
            return more("common", f"--relocatable-device-code={value or 'true'}")
        case "maxrregcount":
            return more("ptxas", spelled)
        case "Xptxas":
            return more("ptxas", *re.split(r"[\s,]+", value))
        case "Xcompiler":
            for inner in _options(part for part in value.split(",") if part.startswith("-")):
                if inner[0] in ("I", "D", "U", "include") or _CHANGES_TYPES.match(inner[2]):
                    flags = _with(flags, *inner)
            return flags
    if name in (*_COMMON_SWITCHES.split(), *_COMMON_WITH_VALUE.split()):
        return more("common", spelled)
    if name in (*_NVCC_WITH_VALUE.split(), "allow-unsupported-compiler"):
        return more("nvcc", spelled)
    if name in _IGNORED_WITH_VALUE.split() or _IGNORED.fullmatch(name):
        return flags
    return more("unknown", re.sub(r"\s+", "=", written, count=1))


def definition(name: str, value: object) -> tuple[str, str]:
    """A macro and its body. With no value the body is 1, as for `-DNAME`."""
    if not re.fullmatch(_MACRO, name):
        raise CompileError(f"{name!r} is not a name for a macro")
    return name, "1" if value is None else str(int(value) if isinstance(value, bool) else value)
