"""hipRTC. Its programs are kept as NVRTC's are, and its code is what `hipcc --genco` makes."""

from __future__ import annotations

import contextlib
import os

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.llvm.outline import Outline
from simwarp.frontend.llvm.syntax import Global, Statement
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.nvrtc import Program, program_of, texts_at
from simwarp.hosts.standin.declarations import enumerator
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import TABLE, Failure, api
from simwarp.native.store import digest
from simwarp.toolchains.carried import encoded
from simwarp.toolchains.clang import TEMPLATE_POINTER, HipSource, compile_hip
from simwarp.toolchains.clang_flags import read_clang_flags
from simwarp.toolchains.hip_images import Image
from simwarp.toolchains.nvrtc_programs import Made

_VERSION = 9, 0
"""hipRTC numbers its releases as the NVRTC that it follows."""
_INVALID_OPTION, _COMPILATION = 5, 6


def _symbol(outline: Outline, number: int) -> str:
    pointer = outline.variables.get(TEMPLATE_POINTER.format(number))
    target = pointer and pointer.initial.value
    while isinstance(target, Statement) and target.operands:  # a variable's address is cast
        target = target.operands[0].value
    return target.name if isinstance(target, Global) else ""


def _make(program: Program, options: list[str]) -> Made:
    """The source and its headers are files of a folder that is not on disk."""
    folder = f"/hiprtc-{digest(program.text, program.headers)[:8]}"
    file = os.path.join(folder, program.name)
    texts = {os.path.join(folder, name): text for name, text in program.headers.items()}
    spelt = (each.replace("--gpu-architecture=", "--offload-arch=") for each in options)
    try:
        flags = read_clang_flags(["-includehip/hip_runtime.h", *spelt], [folder], [])
    except CompileError as error:
        return Made(_INVALID_OPTION, str(error))
    names = tuple(each.strip().removeprefix("&") for each in program.expressions)
    headers = {path: os.fsencode(text) for path, text in texts.items()}
    source = HipSource(file, program.text, flags, names, headers)
    try:
        optimised, written = compile_hip(source), compile_hip(source, optimise=False)
    except CompileError as error:
        return Made(_COMPILATION, str(error))
    image = Image(file, optimised.ir, written.ir, (*texts.items(), (file, program.text)))
    outline = Outline(optimised.ir, file)
    return Made(
        log="".join(f"{each.span}: warning: {each.text}\n" for each in optimised.warnings),
        cubin=image.packed(),
        symbols={name: _symbol(outline, n) for n, name in enumerate(program.expressions)},
    )


@api("hiprtcCompileProgram", needs_context=False)
def compile_it(cuda: Context, handle: int, count: int, options: Pointer) -> None:
    program = program_of(cuda, handle)
    with contextlib.chdir(f"/proc/{cuda.process.pid}/cwd"):
        program.made = _make(program, texts_at(cuda, options, count))
    if program.made.status:
        raise Failure(program.made.status, program.made.log)


@api("hiprtcGetErrorString", needs_context=False)
def error_string(cuda: Context, status: int) -> str:
    return enumerator("hiprtcResult", status) or "Invalid HIPRTC error code"


@api("hiprtcVersion", needs_context=False)
def version(cuda: Context, major: Pointer, minor: Pointer) -> None:
    major.set(_VERSION[0])
    minor.set(_VERSION[1])


@api("hiprtcGetProgramLogSize", needs_context=False)
def log_size(cuda: Context, handle: int, result: Pointer) -> None:
    """Unlike NVRTC's, it is 0 for an empty log."""
    log = program_of(cuda, handle).result.log
    result.set(len(encoded(log)) + 1 if log else 0)


@api("hiprtcGetProgramLog", needs_context=False)
def log(cuda: Context, handle: int, buffer: Pointer) -> None:
    if text := program_of(cuda, handle).result.log:
        cuda.process.write(buffer.address, encoded(text) + b"\0")


for _end in ("", "Size"):
    TABLE[f"hiprtcGetCode{_end}"] = TABLE[f"nvrtcGetCUBIN{_end}"]
