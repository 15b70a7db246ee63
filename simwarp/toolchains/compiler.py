"""Chooses the compiler for a source, and calls it."""

from __future__ import annotations

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.toolchains import installed, nvrtc
from simwarp.toolchains.messages import Rejected
from simwarp.toolchains.nvcc import Nvcc, compile_with_nvcc
from simwarp.toolchains.request import Compiled, Request
from simwarp.toolchains.survey import Survey, take_survey

_FOREIGN = {"hip/": "HIP", "kernel_operator.h": "Ascend C", "simt_api/": "Ascend C"}
"""The headers that give another vendor's language away."""
_NO_HEADER = (
    "Name its folder with `include=`, or `-I` on the command line. If only host code needs it, "
    "put the #include under `#ifndef __CUDACC_RTC__`."
)


def foreign_language(language: str, span: Span | None = None) -> CompileError:
    return CompileError(
        f"{language} source is not supported: simwarp reads CUDA C++ and PTX, and runs "
        "Python kernels on every target",
        span,
    )


def compile_cxx(request: Request) -> Compiled:
    """PTX, or a `CompileError` with the compiler's own diagnostics."""
    survey = take_survey(request)
    need = _need_for_nvcc(request, survey)
    nvcc = Nvcc.find(request.flags.host_compiler) if need else None
    try:
        if nvcc is not None:
            return compile_with_nvcc(nvcc, request, survey)
        return nvrtc.compile_with_nvrtc(request, survey)
    except Rejected as rejected:
        advice = _how_to_get_nvcc(need, request) if need and nvcc is None else ""
        raise _error(rejected, advice) from None


def _need_for_nvcc(request: Request, survey: Survey) -> str | None:
    """Why the source is one for nvcc, if it is."""
    if request.flags.default_device:
        return None
    if not nvrtc.is_installed():
        return "NVRTC is not installed"
    if request.flags.host_compiler:
        return "The options name a host compiler"
    if survey.host_code is not None:
        return f"The source has host code ({survey.host_code})"
    lacking = (name for name in survey.outside if not nvrtc.has_header(name))
    return next((f"NVRTC does not have <{name}>" for name in lacking), None)


def _how_to_get_nvcc(need: str, request: Request) -> str:
    if installed.find_nvcc() is None:
        step = f"Install it from simwarp's folder with: {installed.INSTALL_NVCC}"
    else:
        step = f"It needs a host compiler: install {request.flags.host_compiler or 'g++'}"
    return (
        f"{need}, so this is a job for nvcc. {step}\n"
        "Or put all that only the host needs under `#ifndef __CUDACC_RTC__`."
    )


def _error(rejected: Rejected, advice: str) -> CompileError:
    first = rejected.errors[0] if rejected.errors else None
    if first and ("cannot open source file" in first.text or "No such file" in first.text):
        for header, language in _FOREIGN.items():
            if header in first.text:
                return foreign_language(language, first.span)
        advice = f"{_NO_HEADER}\n{advice}".strip()
    return rejected.as_error(advice)
