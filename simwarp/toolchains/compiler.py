"""Chooses the compiler for a source, and calls it."""

from __future__ import annotations

import re

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.toolchains import again, installed, nvrtc
from simwarp.toolchains.dialects import DIALECTS
from simwarp.toolchains.headers import HOST_ONLY, library_stand_in
from simwarp.toolchains.messages import Rejected
from simwarp.toolchains.nvcc import Nvcc, compile_with_nvcc
from simwarp.toolchains.request import Compiled, Request
from simwarp.toolchains.snapshot import compile_from_copies, read_headers
from simwarp.toolchains.survey import Survey, take_survey

_FOREIGN = {"hip/": "hip", **dict.fromkeys(("kernel_operator.h", "simt_api/", "acl/acl.h"), "asc")}
"""The headers that give another vendor's language away."""
_NO_HEADER = (
    "Name its folder with `include=`, or `-I` on the command line. If only host code needs it, "
    "put the #include under `#ifndef __CUDACC_RTC__`."
)


def _foreign(suffix: str, span: Span | None = None) -> CompileError:
    name = DIALECTS[suffix].name
    return CompileError(f"this is {name} source: give the file the suffix .{suffix}", span)


def compile_cxx(request: Request) -> Compiled:
    """PTX, or a `CompileError` with the compiler's own diagnostics.

    Every form of a source is compiled from the headers as they were when it was first compiled.
    """
    if request.carried:
        return again.compile_as_written(request.carried)
    history, key = request.history, (request.flags, request.templates)
    if key in history.results:
        return history.results[key]
    survey, headers = take_survey(request), history.headers
    if headers is None:
        compiled = _compile(request, survey)
        history.headers = read_headers(compiled.read) | survey.headers
    elif read_headers(headers) | survey.headers == headers:
        compiled = _compile(request, survey)
    else:
        compiled = compile_from_copies(request, headers, compile_cxx)
    if not request.flags.debug:
        history.results[key] = compiled
    return compiled


def _compile(request: Request, survey: Survey) -> Compiled:
    need = _need_for_nvcc(request, survey)
    nvcc = Nvcc.find(request.flags.host_compiler) if need else None
    try:
        if nvcc is not None:
            return compile_with_nvcc(nvcc, request, survey)
        return nvrtc.compile_with_nvrtc(request, survey)
    except Rejected as rejected:
        advice = _how_to_get_nvcc(need, request) if need and nvcc is None else ""
        if re.search(r"invalid value for --gpu-arch|Unsupported gpu architecture", rejected.log):
            raise CompileError(f"the compiler has no {request.flags.architecture}") from None
        if any(name.startswith("hip/") for name in survey.outside):  # ROCm may be installed
            raise _foreign("hip") from None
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
    if survey.foreign_name is not None:
        return f"NVRTC reads no names outside ASCII ({survey.foreign_name})"
    needed = (name for name in survey.outside if not _is_only_for_the_host(name, survey))
    lacking = (name for name in needed if not nvrtc.has_header(name))
    return next((f"NVRTC does not have <{name}>" for name in lacking), None)


def _is_only_for_the_host(header: str, survey: Survey) -> bool:
    """Whether NVRTC's stand-in will do, in a source that has no host code outside a guard."""
    if survey.names_host_type or nvrtc.is_for_kernels_in_thrust(header):
        return False
    return bool(HOST_ONLY.match(header) or (survey.has_guard and library_stand_in(header)))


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
        for header, suffix in _FOREIGN.items():
            if header in first.text:
                return _foreign(suffix, first.span)
        advice = f"{_NO_HEADER}\n{advice}".strip()
    return rejected.as_error(advice)
