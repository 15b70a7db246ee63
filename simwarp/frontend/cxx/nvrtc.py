"""Compiles with NVRTC, which needs no toolkit, driver or GPU."""

from __future__ import annotations

import os
from functools import cache
from typing import Any

from simwarp.errors import CompileError
from simwarp.frontend.cxx.headers import FOLDER, PRELUDE, STAND_INS
from simwarp.frontend.cxx.request import Compiled, Rejected, Request


@cache
def _library() -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        raise CompileError(
            f"CUDA C++ needs NVRTC ({error}). Install it with: pip install 'simwarp[cuda]'\n"
            "PTX and Python kernels need nothing more."
        ) from None
    return nvrtc


def version() -> str:
    _, major, minor = _library().nvrtcVersion()
    return f"{major}.{minor}"


@cache
def _toolkit_folders() -> list[str]:
    from cuda.pathfinder import find_nvidia_header_directory

    found = map(find_nvidia_header_directory, ("cudart", "cccl"))
    return [str(FOLDER), *filter(None, found)]


def compile_with_nvrtc(request: Request) -> Compiled:
    nvrtc = _library()
    arguments = [*request.arguments(), *(f"-I{folder}" for folder in _toolkit_folders())]
    arguments += ["--device-int128", f"--pre-include={PRELUDE}"]
    headers = {
        name.encode(): text.encode()
        for name, text in STAND_INS.items()
        if not any(os.path.isfile(os.path.join(folder, name)) for folder in request.folders)
    }
    _, program = nvrtc.nvrtcCreateProgram(
        request.text.encode(),
        os.fsencode(request.file),
        len(headers),
        list(headers.values()),
        list(headers),
    )
    try:
        for template in request.templates:
            nvrtc.nvrtcAddNameExpression(program, template.encode())
        options = list(map(os.fsencode, arguments))
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status:
            raise Rejected(_text(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog))
        symbols = {
            template: nvrtc.nvrtcGetLoweredName(program, template.encode())[1].decode()
            for template in request.templates
        }
        return Compiled(_text(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX), symbols)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _text(program: Any, get_size: Any, get_text: Any) -> str:
    buffer = bytearray(get_size(program)[1])
    get_text(program, buffer)
    return buffer.rstrip(b"\0").decode(errors="replace")
