"""Compiles with NVRTC, which needs no toolkit, host compiler, driver or GPU.

It runs in a process of its own, so that Ctrl-C stops it and no source can crash the caller.
"""

from __future__ import annotations

import codecs
import importlib.metadata
import importlib.util
import json
import os
import pickle
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import attrs

from simwarp.diagnostics.errors import CompileError, OutOfMemory
from simwarp.diagnostics.memory import shortage
from simwarp.toolchains import cache as results
from simwarp.toolchains import installed, process
from simwarp.toolchains.constants import REDEFINITION, with_unset_constants
from simwarp.toolchains.flags import STEERS_HEADERS
from simwarp.toolchains.headers import FOLDER, HOST_ONLY, STANDARD, library_stand_in
from simwarp.toolchains.messages import Rejected, messages
from simwarp.toolchains.request import Compiled, Request
from simwarp.toolchains.survey import Survey

_PACKAGES = ("cuda-bindings", "nvidia-cuda-nvrtc", "nvidia-cuda-cccl", "nvidia-cuda-runtime")
_FIXED_WIDTH = re.compile(r"u?int(_least|_fast)?(\d+|ptr|max)_t")
_PROBE_HEADER, _MACROS_HEADER = "simwarp_probe.h", "simwarp_macros.h"


@attrs.frozen
class _Entry:
    compiled: Compiled
    files: dict[str, str | None]
    """What was at each path that NVRTC read, or may have looked at first."""


def is_installed() -> bool:
    try:
        return importlib.util.find_spec("cuda.bindings") is not None
    except ImportError:
        return False


def _missing(reason: object) -> CompileError | OutOfMemory:
    if "failed to map segment" in str(reason):
        return OutOfMemory(shortage("to load NVRTC"))
    if sys.platform == "darwin":
        return CompileError(
            "NVIDIA has no compiler of CUDA C++ for macOS: use simwarp's dev container. "
            "PTX and Python kernels run here."
        )
    return CompileError(
        f"CUDA C++ needs NVRTC ({reason}). Install it from simwarp's folder with: "
        "pip install '.[cuda]'\nPTX and Python kernels need nothing more."
    )


@cache
def version() -> str:
    found = (each for name in _PACKAGES for each in importlib.metadata.distributions(name=name))
    return " ".join(distribution.version for distribution in found)


def has_header(name: str) -> bool:
    """Whether kernels get from it what they would under nvcc."""
    if name in STANDARD:
        return True
    in_toolkit = any(Path(folder, name).is_file() for folder in installed.toolkit_folders())
    return in_toolkit and not HOST_ONLY.match(name) and not library_stand_in(name)


def compile_with_nvrtc(request: Request, survey: Survey) -> Compiled:
    if not is_installed():
        raise _missing("No module named 'cuda.bindings'")
    headers, options = _headers(request, survey), _options(request, survey)
    earlier = _as_first_compiled(request, survey)
    key = version(), request, options, sorted(headers.items()), earlier
    entry = results.entry_for("nvrtc", *key)
    known = results.read(entry, _Entry)
    if known is not None and known.files == results.contents(known.files):
        return known.compiled
    started = time.time_ns()
    answer = _call(request, options, headers, lists_headers=earlier is None)
    if request.flags.debug and earlier is None:
        answer = _call(request, options, headers) | {"read": answer["read"]}
    if not answer["ptx"]:
        raise CompileError(f"NVRTC makes no PTX with {' '.join(request.flags.unknown)}")
    probing = [*options, f"--pre-include={_PROBE_HEADER}", "--fdevice-syntax-only"]
    warnings, read = messages(answer["log"], "warning"), _users_headers(answer["read"] or [])

    def probe(qualifier: str) -> None:
        _call(request, probing, headers | {_PROBE_HEADER: REDEFINITION.format(qualifier).encode()})

    compiled = Compiled(answer["ptx"], answer["symbols"], warnings, read=read)
    compiled = with_unset_constants(compiled, probe)
    if (files := {} if earlier else _files(request, answer["read"], started)) is not None:
        results.write(entry, _Entry(compiled, files))
    return compiled


def _as_first_compiled(request: Request, survey: Survey) -> tuple[object, ...] | None:
    """For a `-G` form, what its optimised form read and made, which settles it too."""
    history = request.history
    optimised = history.results.get((attrs.evolve(request.flags, debug=False), request.templates))
    if not request.flags.debug or optimised is None:
        return None
    return optimised.ptx, sorted(((history.headers or {}) | survey.headers).items())


def assembler_log(request: Request, survey: Survey, machine: str, more: Sequence[str]) -> str:
    """What the ptxas inside NVRTC says. It takes no PTX, so the source is compiled again."""
    options = [f"-arch={machine}", *_options(request, survey)[1:], *more]
    return str(_call(request, options, _headers(request, survey))["log"])


def _options(request: Request, survey: Survey) -> list[str]:
    flags = request.flags
    options = [f"-arch={flags.architecture.replace('sm_', 'compute_')}", *flags.shared_arguments()]
    options += [f"-I{each}" for each in (*flags.folders, FOLDER, *installed.toolkit_folders())]
    early = (macro for macro in flags.macros if STEERS_HEADERS.match(macro[0]))
    options += [f"-U{name}" if body is None else f"-D{name}={body}" for name, body in early]
    first = ["simwarp_prelude.h", "simwarp_promote.h"]
    # nvcc's users have these without asking, and sources written for NVRTC often define them.
    first += ["simwarp_stdint.h"] * (not any(map(_FIXED_WIDTH.fullmatch, survey.types)))
    first += [
        _MACROS_HEADER,
        *flags.first_headers,
    ]  # so that no macro changes a name in the preludes
    options += [f"--pre-include={header}" for header in first]
    # With no other host code, this does what nvcc's --expt-relaxed-constexpr does.
    if flags.default_device or (survey.plain_constexpr and survey.host_code is None):
        options.append("-default-device")
    return [*options, "--device-int128", *flags.unknown]


def _headers(request: Request, survey: Survey) -> dict[str, bytes]:
    """What NVRTC takes from memory, before it looks in any folder."""
    texts = {**STANDARD, _MACROS_HEADER: request.flags.directives()}
    for name in survey.outside:
        is_empty = HOST_ONLY.match(name) and not is_for_kernels_in_thrust(name)
        if (text := library_stand_in(name)) or is_empty:
            texts[name] = text or ""
    if "curand_kernel.h" in survey.outside:
        texts.pop("curand.h", None)  # it has the types of both
    headers = {name: text.encode() for name, text in texts.items() if name not in survey.own}
    for name, (path, *others) in survey.own.items():
        # It stumbles on a byte-order mark, so it is handed such a header without one.
        if not others and survey.headers[path].startswith(codecs.BOM_UTF8):
            headers[name] = b'#include "%s"\n' % os.fsencode(path)
            headers[path] = survey.headers[path].removeprefix(codecs.BOM_UTF8)
    return headers


def is_for_kernels_in_thrust(name: str) -> bool:
    return re.match(r"thrust/(complex|functional|pair|swap|tuple)", name) is not None


def _call(
    request: Request, options: list[str], headers: dict[str, bytes], lists_headers: bool = False
) -> dict[str, Any]:
    source = {"file": request.file, "text": request.text, "templates": request.templates}
    answer = run_job(source | {"options": options, "headers": headers}, lists_headers)
    if answer["status"]:
        raise Rejected(answer["log"])
    return answer


def run_job(job: dict[str, Any], lists_headers: bool) -> dict[str, Any]:
    """With `-G`, listing the headers also makes NVRTC 13.0 optimise, which erases faults."""
    with tempfile.TemporaryDirectory() as scratch:
        # For its own cache it would start the driver, which may be a stand-in or a real one.
        more = ["--no-cache", *[f"--fdevice-time-trace={scratch}/trace"] * lists_headers]
        job = job | {
            "options": [*job["options"], *more],
            "path": [*map(os.path.abspath, sys.path)],
        }
        script = str(Path(__file__).with_name("nvrtc_process.py"))
        status, said = process.run(
            "NVRTC", [sys.executable, "-P", script], scratch, pickle.dumps(job)
        )
        if status:
            stopped = f"NVRTC stopped on {job['file']}, with status {status}"
            raise CompileError(f"{stopped}\n{said[-1000:]}")
        answer: dict[str, Any] = json.loads(Path(scratch, "answer.json").read_bytes())
    if "missing" in answer:
        raise _missing(answer["missing"])
    return answer


def _provided_folders() -> tuple[str, ...]:
    return tuple(os.path.join(each, "") for each in (str(FOLDER), *installed.toolkit_folders()))


def _users_headers(read: list[str]) -> tuple[str, ...]:
    provided = _provided_folders()
    found = filter(os.path.isabs, dict.fromkeys(read))
    return tuple(path for path in found if not path.startswith(provided))


def _files(request: Request, read: list[str] | None, started: int) -> dict[str, str | None] | None:
    """The headers that NVRTC reports, and the paths at which a new file would hide one of them.

    None if these do not settle the result: NVRTC does not report what `__has_include` looked for.
    """
    if read is None:
        return None
    found = [path for path in dict.fromkeys(read) if os.path.isabs(path)]
    provided, users = _provided_folders(), _users_headers(read)
    try:
        edited = any(os.stat(path).st_ctime_ns > started for path in users)
        texts = [repr(request).encode(), *(Path(path).read_bytes() for path in users)]
    except OSError:
        return None
    if edited or any(b"__has_include" in text for text in texts):
        return None
    homes: set[str] = {*request.flags.folders, *(os.path.dirname(path) for path in users)}
    searched = [*(os.path.join(home, "") for home in homes), *provided]
    names = {path[len(each) :] for path in found for each in searched if path.startswith(each)}
    names |= {name for name in read if not os.path.isabs(name)}
    return results.contents([*found, *(os.path.join(a, b) for a in homes for b in names)])
