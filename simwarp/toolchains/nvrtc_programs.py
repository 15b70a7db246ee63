"""Compiles for a program that calls NVRTC itself: with its own options, and no prelude."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.native.store import digest
from simwarp.targets.gates import Architecture
from simwarp.toolchains import cubins, nvrtc
from simwarp.toolchains.architectures import OLDEST
from simwarp.toolchains.carried import Carried, attach, encoded
from simwarp.toolchains.constants import REDEFINITION
from simwarp.toolchains.libraries import is_library
from simwarp.toolchains.messages import Rejected, messages
from simwarp.toolchains.nvrtc import version as version
from simwarp.toolchains.request import Compiled

_DEBUG = ("-G", "--device-debug")
_LINES = ("-lineinfo", "--generate-line-info")
_DROPPED = re.compile(r"--?(dlto|dlink-time-opt|gen-opt-lto|(create-|use-)?pch\b.*)")
"""Optimisation at link time leaves no PTX, and a precompiled header hides what was read."""
_NOT_AS_WRITTEN = re.compile(r"--?(w|disable-warnings|warning-as-error=.*|(dopt|Ofc|Ofast-.*)=.*)")
_ASSEMBLER = re.compile(r"--?(?:Xptxas|ptxas-options)[= ](.*)|(--?(?:maxrregcount|fmad)=.*)")
_ARCHITECTURE = re.compile(r"(--?(?:arch|gpu-architecture)[= ]|)(sm|compute)_(\d+[af]?)")
_WITH_VALUE = re.compile(
    r"--?(dopt|Ofc|Ofast-compile|warning-as-error|Xptxas|ptxas-options|maxrregcount|fmad)"
)
"""Of those that are read here."""
_FILE = re.compile(r'^(\s*\.file\s+\d+\s+)"(.*)"', re.MULTILINE)
_PROBE_HEADER = "simwarp_probe.h"


@attrs.frozen
class Made:
    status: int = 0
    """An `nvrtcResult`."""
    log: str = ""
    ptx: bytes = b""
    cubin: bytes = b""
    """Empty for a virtual architecture."""
    symbols: Mapping[str, str] = attrs.Factory(dict)


def compile_program(
    name: str,
    text: str,
    headers: Mapping[str, str],
    expressions: Sequence[str],
    options: Sequence[str],
    folder: str,
) -> Made:
    """`folder` is the program's working folder. The PTX carries the source, as the cubin does."""
    name = name.replace('"', "'")  # NVRTC writes it into the line information unescaped
    options = [
        _not_too_old(option) for option in _joined(options) if not _DROPPED.fullmatch(option)
    ]
    job = {"file": name, "headers": dict(headers), "templates": expressions, "folder": folder}
    carried = Carried(name, text, options, _assembler_options(options), {}, nvrtc=job)
    lines = [] if is_debug(carried) or not set(_LINES).isdisjoint(options) else [_LINES[0]]
    answer = _call(carried, [*options, *lines], lists_headers=not is_debug(carried))
    if answer["status"]:
        return Made(answer["status"], answer["log"])
    given = {_whole(folder, each): content for each, content in {**headers, name: text}.items()}
    mark = f"nvrtc-{digest(given)[:8]}"
    # Programs give many sources one name, which is often no file's.
    shown = {
        path: path if _read(path) == _lines(content) else f"{mark}/{os.path.relpath(path, folder)}"
        for path, content in given.items()
    }
    read = [*(answer["read"] or ()), *(path for _, path in _FILE.findall(answer["ptx"]))]
    paths = {_whole(folder, each) for each in read}.difference(given)
    on_disk = {p: found for p in sorted(paths) if not is_library(p) and (found := _read(p))}
    carried = carried._replace(
        file=shown[_whole(folder, name)],
        texts=on_disk | {shown[path]: _lines(content) for path, content in given.items()},
        nvrtc=job | {"shown": shown, "on_disk": list(on_disk)},
    )
    ptx = encoded(attach(_renamed(carried, answer["ptx"]), carried))
    cubin = bytes.fromhex(answer["cubin"])
    return Made(0, answer["log"], ptx, cubin and cubins.with_ptx(cubin, ptx), answer["symbols"])


def _joined(options: Sequence[str]) -> list[str]:
    """A value may also be the word after its option."""
    words = iter(options)
    return [f"{word}={next(words, '')}" if _WITH_VALUE.fullmatch(word) else word for word in words]


def _not_too_old(option: str) -> str:
    match = _ARCHITECTURE.fullmatch(option)
    named = Architecture.parse(f"sm_{match[3]}") if match else None
    return f"{match[1]}{match[2]}_{OLDEST.number}" if match and named and named < OLDEST else option


def _assembler_options(options: Sequence[str]) -> list[str]:
    matches = filter(None, map(_ASSEMBLER.fullmatch, options))
    return [
        word for match in matches for word in re.findall(r"[^\s,]+", match[1] or match[2] or "")
    ]


def _whole(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, name))


def _lines(content: str) -> str:
    return content.removeprefix("\ufeff").replace("\r\n", "\n")


def _read(path: str) -> str | None:
    with suppress(OSError):
        if os.path.isfile(path):
            return _lines(os.fsdecode(Path(path).read_bytes()))
    return None


def _shown(carried: Carried, name: str) -> str:
    assert carried.nvrtc is not None
    path = _whole(carried.nvrtc["folder"], name)
    return str(carried.nvrtc["shown"].get(path, path))


def _renamed(carried: Carried, ptx: str) -> str:
    return _FILE.sub(lambda match: f'{match[1]}"{_shown(carried, match[2])}"', ptx)


def _call(
    carried: Carried, options: Sequence[str], lists_headers: bool = False, **more: str
) -> dict[str, Any]:
    assert carried.nvrtc is not None
    headers = {name: encoded(text) for name, text in (carried.nvrtc["headers"] | more).items()}
    job = {"text": carried.program, "options": options, "headers": headers}
    return nvrtc.run_job(carried.nvrtc | job, lists_headers)


def is_debug(carried: Carried) -> bool:
    is_optimised = any(re.match("--?dopt", option) for option in carried.options)
    return not set(_DEBUG).isdisjoint(carried.options) and not is_optimised


def _again(carried: Carried, *more: str, **headers: str) -> dict[str, Any]:
    assert carried.nvrtc is not None
    for path in carried.nvrtc["on_disk"]:
        if _read(path) != carried.texts[path]:
            raise CompileError(f"{path} has changed since NVRTC read it")
    kept = (each for each in carried.options if each not in (*_DEBUG, *_LINES))
    options = [
        _ARCHITECTURE.sub(r"\1compute_\3", each) if _ARCHITECTURE.fullmatch(each) else each
        for each in kept
        if not _NOT_AS_WRITTEN.fullmatch(each)
    ]
    answer = _call(carried, [*options, *more], False, **headers)
    if answer["status"]:
        raise Rejected(answer["log"])
    return answer


def compile_debug(carried: Carried) -> Compiled:
    answer = _again(carried, _DEBUG[0])
    warnings = (
        attrs.evolve(each, span=attrs.evolve(each.span, file=_shown(carried, each.span.file)))
        for each in messages(answer["log"], "warning")
    )
    return Compiled(_renamed(carried, answer["ptx"]), warnings=tuple(warnings))


def probe(carried: Carried, qualifier: str) -> None:
    options = f"--pre-include={_PROBE_HEADER}", "--fdevice-syntax-only"
    _again(carried, *options, **{_PROBE_HEADER: REDEFINITION.format(qualifier)})
