"""Compiles with NVRTC, which needs no toolkit, driver or GPU.

It runs in a process of its own, so that Ctrl-C stops it and no source can crash the caller.
"""

from __future__ import annotations

import codecs
import importlib.metadata
import importlib.util
import json
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from simwarp.diagnostics.errors import CompileError
from simwarp.toolchains.headers import FOLDER, HOST_LIBRARY, PRELUDE, STAND_INS
from simwarp.toolchains.includes import find_includes
from simwarp.toolchains.request import TIMEOUT_SECONDS, Compiled, Rejected, Request

_PACKAGES = ("cuda-bindings", "nvidia-cuda-nvrtc", "nvidia-cuda-cccl", "nvidia-cuda-runtime")


def _missing(reason: object) -> CompileError:
    return CompileError(
        f"CUDA C++ needs NVRTC ({reason}). Install it from simwarp's folder with: "
        "pip install '.[cuda]'\nPTX and Python kernels need nothing more."
    )


def version() -> str:
    """Changes when the compiler or its headers do."""
    try:
        if importlib.util.find_spec("cuda.bindings") is None:
            raise ImportError("No module named 'cuda.bindings'")
    except ImportError as error:
        raise _missing(error) from None
    return _installed()


@cache
def _installed() -> str:
    found = (each for name in _PACKAGES for each in importlib.metadata.distributions(name=name))
    return " ".join(distribution.version for distribution in found)


def _headers(request: Request, edited: Mapping[str, str]) -> dict[str, str]:
    """What NVRTC takes from memory, before it looks in any folder."""
    includes, headers = find_includes(request), dict(STAND_INS)
    for name, paths in includes.paths.items():
        if paths:
            headers.pop(name, None)
        elif HOST_LIBRARY.match(name):
            headers[name] = ""
        for path in paths if len(paths) == 1 else ():
            content = includes.contents[path]
            # It stumbles on a byte-order mark, so it is handed such a header without one.
            if path in edited or content.startswith(codecs.BOM_UTF8):
                headers[name] = f'#include "{path}"\n'
                headers[path] = edited.get(path, content.decode("utf-8-sig", "replace"))
    if "curand_kernel.h" in includes.paths:
        headers.pop("curand.h", None)  # it has the types of both
    return headers


def compile_with_nvrtc(request: Request, edited: Mapping[str, str]) -> Compiled:
    """`edited` has, by path, the text to take in place of the source's or a header's."""
    own = [f"-I{FOLDER}", f"--pre-include={PRELUDE}", "--device-int128"]
    job = {
        "path": list(map(str, sys.path)),
        "file": request.file,
        "text": edited.get(request.file, request.text),
        "options": request.arguments() + own,
        "templates": request.templates,
        "headers": _headers(request, edited),
    }
    try:
        done = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("nvrtc_process.py")],
            input=json.dumps(job).encode(),
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CompileError(f"{request.file} took over {TIMEOUT_SECONDS} s to compile") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace")[-1000:]
        raise CompileError(
            f"NVRTC stopped on {request.file}, with status {done.returncode}\n{said}"
        )
    answer = json.loads(done.stdout.splitlines()[-1])
    if "missing" in answer:
        raise _missing(answer["missing"])
    if "log" in answer:
        raise Rejected(answer["log"])
    if not answer["ptx"]:
        raise CompileError(f"NVRTC makes no PTX with the options {' '.join(request.options)}")
    return Compiled(**answer)
