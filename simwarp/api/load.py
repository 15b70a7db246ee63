"""Loads CUDA C++, PTX, HIP and Ascend C."""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict, Unpack

import attrs

from simwarp.diagnostics.cells import calling_cell, name_after_cell
from simwarp.diagnostics.errors import CompileError, without_our_frames
from simwarp.diagnostics.source import remember_source
from simwarp.diagnostics.waiting import waiting
from simwarp.frontend.module import Module
from simwarp.frontend.ptx_module import PtxModule
from simwarp.toolchains import Compiled, Request, compile_cxx
from simwarp.toolchains.dialects import DIALECTS
from simwarp.toolchains.flags import definition, read_flags
from simwarp.toolchains.messages import show_warnings

MAX_SOURCE_BYTES = 64 << 20
StrPath = str | os.PathLike[str]

_LANGUAGES = {
    "ptx": "ptx",
    "hip": "hip",
    **dict.fromkeys(("cu", "cuh", "cuda", "cuda-c++", "c++", "cpp"), "cu"),
    **dict.fromkeys(("asc", "ascend", "ascendc", "ascend-c", "cce"), "asc"),
}


class Settings(TypedDict, total=False):
    defines: Mapping[str, object]
    """Macros. None defines one with no value given, as `-DNAME` does."""
    include: Iterable[StrPath] | StrPath
    """Folders to search for headers, after the source's own."""
    templates: Iterable[str] | str
    """Kernel templates to compile at once, such as `reduce<float, 256>`."""
    architecture: str
    """What C++ is compiled for; `sm_90` unless given. HIP is compiled for `gfx942`."""
    options: Iterable[str] | str
    """More options for the compiler, such as `--use_fast_math`."""
    fmad: bool
    """False keeps multiplies and adds apart, as nvcc's `-fmad=false` does."""


@without_our_frames
def load(path: StrPath, **settings: Unpack[Settings]) -> Module:
    """Compiles a `.cu`, `.ptx`, `.hip` or `.asc` file, and returns its `Module`.

    The keywords are `defines` (macros), `include` (folders of headers), `templates` (kernel
    templates to instantiate), `architecture`, `options` (for the compiler) and `fmad`. Raises
    `CompileError` if the source does not compile.
    """
    return load_as(os.fspath(path), None, settings)


def load_as(file: str, language: str | None, settings: Settings) -> Module:
    """For None, the file's suffix gives the language."""
    language = _language(language or Path(file).suffix.removeprefix("."), file)
    try:
        with open(file, "rb") as stream:
            data = stream.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise CompileError(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None
    with waiting(f"loading {file}"):
        return _module(data, language, os.path.abspath(file), settings)


@without_our_frames
def load_source(text: str | bytes, language: str = "cu", **settings: Unpack[Settings]) -> Module:
    """Like `load`, for text. The language is `cu` (or `cuda`), `ptx`, `hip` or `asc`."""
    cell = calling_cell()
    return load_text(text, language, cell and f"the source in {cell}", settings)


def load_text(text: str | bytes, language: str, name: str | None, settings: Settings) -> Module:
    """`name` is what a notebook calls it."""
    data = text if isinstance(text, bytes) else text.encode(errors="replace")
    language = _language(language.removeprefix("."), repr(language))
    file = f"source-{hashlib.sha256(data).hexdigest()[:8]}.{language}"
    if name:
        name_after_cell(file, name)
    with waiting(f"loading {name or file}"):
        return _module(data, language, file, settings)


def _language(name: str, shown: str) -> str:
    if name.lower() not in _LANGUAGES:
        raise CompileError(
            f"{shown} is neither CUDA C++ (cu) nor PTX (ptx) nor HIP (hip) nor Ascend C (asc)"
        )
    return _LANGUAGES[name.lower()]


def _several(value: Iterable[StrPath] | StrPath) -> tuple[str, ...]:
    items = [value] if isinstance(value, str | os.PathLike) else value
    return tuple(os.fspath(item) for item in items)


def _text(data: bytes, file: str) -> str:
    if len(data) > MAX_SOURCE_BYTES:
        raise CompileError(f"{file} is over the limit of {MAX_SOURCE_BYTES >> 20} MiB")
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read().rstrip("\0\n\x1a")
    if "\0" in text:
        raise CompileError(
            f"{file} is not UTF-8 text: it holds NUL bytes, as UTF-16 and binaries do"
        )
    return text + "\n"


def _module(data: bytes, language: str, file: str, settings: Settings) -> Module:
    if unknown := settings.keys() - Settings.__annotations__.keys():
        known = ", ".join(Settings.__annotations__)
        raise TypeError(f"unexpected keyword {min(unknown)!r}; the keywords are {known}")
    text, fmad = _text(data, file), settings.get("fmad", True)
    if language == "ptx":
        if given := [key for key, value in settings.items() if value and key != "fmad"]:
            raise CompileError(f"{given[0]} applies to CUDA C++, but {file} is PTX")
        return PtxModule(Compiled(text), file, fmad)
    folders = os.path.dirname(file), *_several(settings.get("include", ()))
    defined = tuple(definition(*item) for item in settings.get("defines", {}).items())
    options = _several(settings.get("options", ()))
    templates = _several(settings.get("templates", ()))
    if language in DIALECTS:
        from simwarp.frontend.llvm.module import HipModule
        from simwarp.toolchains.clang import HipSource
        from simwarp.toolchains.clang_flags import read_clang_flags

        options += ("-ffp-contract=off",) * (not fmad)
        architecture = settings.get("architecture")
        for_clang = read_clang_flags(options, folders, defined, architecture, DIALECTS[language])
        return HipModule.compile(HipSource(file, text, for_clang, templates))
    flags = read_flags(
        ("--fmad=false",) * (not fmad) + options, folders, settings.get("architecture", "sm_90")
    )
    flags = attrs.evolve(flags, macros=defined + flags.macros)
    request = Request(file, text, flags, templates)
    remember_source(file, text)
    compiled = compile_cxx(request)
    show_warnings(compiled.warnings)
    return PtxModule(compiled, file, fmad, request)
