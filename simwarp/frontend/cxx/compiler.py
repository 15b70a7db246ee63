"""Chooses how a source is compiled."""

from __future__ import annotations

import re

import attrs

from simwarp.frontend.cxx import cache, nvcc, nvrtc
from simwarp.frontend.cxx.host_code import without_host_code
from simwarp.frontend.cxx.request import Compiled, Rejected, Request
from simwarp.frontend.ptx.locations import is_library

MAX_ROUNDS = 20
"""The compiler gives up after so many errors that a long program takes several rounds."""
_HOST_ERROR = re.compile(r"host (function|variable)|namespace scope variable")
_HOST_TEXT = re.compile(r"<<<|\bmain\s*\(")
_ADVICE = (
    "This file has host code, which NVRTC cannot compile. If that is the cause, move the kernels "
    "to a file of their own, put the host code under `#ifndef __CUDACC_RTC__`, or install nvcc."
)


def compile_cxx(request: Request) -> Compiled:
    """PTX, or a `CompileError` with the compiler's own diagnostics."""
    entry = cache.entry_for(request, nvrtc.version())
    compiled = cache.read(entry) if entry else None
    if compiled is None:
        compiled = _compile(request)
        if entry:
            cache.write(entry, compiled)
    return compiled


def _compile(request: Request) -> Compiled:
    try:
        return nvrtc.compile_with_nvrtc(request)
    except Rejected as error:
        rejected = error
    has_host_code = bool(_HOST_ERROR.search(rejected.log) or _HOST_TEXT.search(request.text))
    needs_toolkit = any(
        is_library(span.file) or "open source file" in message for span, message in rejected.errors
    )
    if (has_host_code or needs_toolkit) and (program := nvcc.find_nvcc()):
        try:
            return nvcc.compile_with_nvcc(program, request)
        except Rejected as error:
            # With no error in the source, nvcc itself is at fault: it may have no host compiler.
            if error.errors:
                raise error.as_error() from None
    if not has_host_code:
        raise rejected.as_error()
    return _compile_device_part(request)


def _compile_device_part(request: Request) -> Compiled:
    """Takes unmarked code for device code, and drops what of it does not compile."""
    request = attrs.evolve(request, options=(*request.options, "-default-device"))
    for _ in range(MAX_ROUNDS):
        try:
            return nvrtc.compile_with_nvrtc(request)
        except Rejected as error:
            rejected = error
        lines = {span.line for span, _ in rejected.errors if span.file == request.file}
        text = without_host_code(request.text, lines)
        if text == request.text:
            break
        request = attrs.evolve(request, text=text)
    raise rejected.as_error(_ADVICE)
