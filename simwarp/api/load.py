"""Loads CUDA C++ and PTX."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict, Unpack

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.frontend.module import Module
from simwarp.toolchains import Compiled, Request, compile_cxx

MAX_SOURCE_BYTES = 64 << 20
StrPath = str | os.PathLike[str]

_LANGUAGES = {"ptx": "ptx"} | dict.fromkeys(("cu", "cuh", "cuda", "cuda-c++", "c++", "cpp"), "cu")
_FOREIGN = {
    "HIP": (("hip",), r"hip/"),
    "Ascend C": (("asc", "ascend", "ascendc", "ascend-c", "cce"), r"kernel_operator\.h|simt_api/"),
}
"""Each with its suffixes, and the headers that give it away."""


class Settings(TypedDict, total=False):
    defines: Mapping[str, object]
    """Macros. None defines one with no value given, as `-DNAME` does."""
    include: Iterable[StrPath] | StrPath
    """Folders to search for headers, after the source's own."""
    templates: Iterable[str] | str
    """Kernel templates to compile at once, such as `reduce<float, 256>`."""
    architecture: str
    """What C++ is compiled for; `sm_90` unless given."""
    options: Iterable[str] | str
    """More options for the compiler, such as `--use_fast_math`."""
    fmad: bool
    """False keeps multiplies and adds apart, as nvcc's `-fmad=false` does."""


def load(path: StrPath, **settings: Unpack[Settings]) -> Module:
    """Reads a `.cu` or `.ptx` file. `Settings` lists the keywords; only `fmad` applies to PTX."""
    file = os.fspath(path)
    language = _language(Path(file).suffix.removeprefix("."), file)
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise CompileError(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None
    return _module(text, language, os.path.abspath(file), settings)


def load_source(text: str | bytes, language: str = "cu", **settings: Unpack[Settings]) -> Module:
    """Like `load`, for text. The language is `cu` (also called `cuda`) or `ptx`."""
    data = text if isinstance(text, bytes) else text.encode(errors="replace")
    language = _language(language.removeprefix("."), repr(language))
    file = f"source-{hashlib.sha256(data).hexdigest()[:8]}.{language}"
    return _module(
        re.sub("\r\n?", "\n", data.decode("utf-8-sig", "replace")), language, file, settings
    )


def _foreign(language: str, span: Span | None = None) -> CompileError:
    return CompileError(
        f"{language} source is not supported: simwarp reads CUDA C++ and PTX, and runs "
        "Python kernels on every target",
        span,
    )


def _language(name: str, shown: str) -> str:
    for language, (suffixes, _) in _FOREIGN.items():
        if name.lower() in suffixes:
            raise _foreign(language)
    if name.lower() not in _LANGUAGES:
        raise CompileError(f"{shown} is neither CUDA C++ (cu) nor PTX (ptx)")
    return _LANGUAGES[name.lower()]


def _several(value: Iterable[StrPath] | StrPath) -> tuple[str, ...]:
    items = [value] if isinstance(value, str | os.PathLike) else value
    return tuple(os.fspath(item) for item in items)


def _options(given: Iterable[str] | str) -> list[str]:
    """Without `-O`, which NVRTC does not know and nvcc applies to host code alone."""
    options = re.split(r"\s+(?=-)", given.strip()) if isinstance(given, str) else _several(given)
    return [option for option in options if not re.fullmatch(r"(-O\d)?", option)]


def _definition(name: str, value: object) -> str:
    if not re.fullmatch(r"[^\W\d]\w*(\([\w, .]*\))?", name):
        raise CompileError(f"{name!r} is not a name for a macro")
    if value is None:
        return f"-D{name}"
    return f"-D{name}={int(value) if isinstance(value, bool) else value}"


def _module(text: str, language: str, file: str, settings: Settings) -> Module:
    if unknown := settings.keys() - Settings.__annotations__.keys():
        known = ", ".join(Settings.__annotations__)
        raise TypeError(f"unexpected keyword {min(unknown)!r}; the keywords are {known}")
    if len(text) > MAX_SOURCE_BYTES:
        raise CompileError(f"{file} is over the limit of {MAX_SOURCE_BYTES >> 20} MiB")
    text = text.rstrip("\0\n\x1a") + "\n"
    if "\0" in text:
        raise CompileError(
            f"{file} is not UTF-8 text: it holds NUL bytes, as UTF-16 and binaries do"
        )
    fmad = settings.get("fmad", True)
    if language == "ptx":
        if given := [key for key, value in settings.items() if value and key != "fmad"]:
            raise CompileError(f"{given[0]} applies to CUDA C++, but {file} is PTX")
        return Module(Compiled(text), file, fmad)
    options = [_definition(*item) for item in settings.get("defines", {}).items()]
    options += ["--fmad=false"] * (not fmad) + _options(settings.get("options", ()))
    folders = [os.path.dirname(file), *_several(settings.get("include", ()))]
    request = Request(
        file,
        text,
        tuple(map(os.path.abspath, folders)),
        tuple(options),
        _several(settings.get("templates", ())),
        settings.get("architecture", "sm_90"),
    )
    try:
        return Module(compile_cxx(request), file, fmad, request)
    except CompileError:
        # Portable source names these headers too, under conditions that leave them out here.
        for foreign, (_, header) in _FOREIGN.items():
            match = re.search(rf'^[ \t]*#[ \t]*include[ \t]*["<]({header})', text, re.MULTILINE)
            if match and not re.search(r"#\s*(if|el).*(HIP|ASCEND|CUDA|NVCC)", text):
                raise _foreign(foreign, Span(file, text.count("\n", 0, match.end()) + 1)) from None
        raise
