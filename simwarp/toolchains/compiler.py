"""Chooses how a source is compiled."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Mapping

import attrs

from simwarp.toolchains import cache, nvcc, nvrtc
from simwarp.toolchains.host_code import device_marks, without_host_code
from simwarp.toolchains.includes import find_includes
from simwarp.toolchains.request import Compiled, Rejected, Request

MAX_ROUNDS = 20
"""The compiler gives up after so many errors that a long program takes several rounds."""
_HOST_ERROR = re.compile(r"host(__)? (function|variable)|namespace scope variable")
_HOST_TEXT = re.compile(r"<<<|\bmain\s*\(")
_ON_DEMAND = {
    r'identifier "u?int(8|16|32|64|ptr)_t" is undefined': "--pre-include=simwarp_stdint.h",
    r"more than one instance of overloaded function": "--pre-include=simwarp_promote.h",
}
"""What the host's headers give nvcc, by the error that its lack causes. It is not always there, as
some sources written for NVRTC define their own."""
_ADVICE = (
    "This file has host code, which only nvcc can compile. If that is the cause, move the kernels "
    "to a file of their own, or put the host code under `#ifndef __CUDACC_RTC__`."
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
    """NVRTC; then nvcc, if there is one; then NVRTC on what is left without the host code."""
    try:
        return _compile_with(request, {})
    except Rejected as error:
        rejected = error
    has_host_code = bool(_HOST_ERROR.search(rejected.log) or _HOST_TEXT.search(request.text))
    if program := nvcc.find_nvcc():
        try:
            return nvcc.compile_with_nvcc(program, request)
        except Rejected as error:
            # With no error in the source, nvcc itself is at fault: it may have no host compiler.
            if error.errors and has_host_code:
                raise error.as_error() from None
    if not has_host_code:
        raise rejected.as_error()
    return _compile_device_part(request)


def _compile_with(request: Request, edited: Mapping[str, str]) -> Compiled:
    try:
        return nvrtc.compile_with_nvrtc(request, edited)
    except Rejected as error:
        cures = [option for sign, option in _ON_DEMAND.items() if re.search(sign, error.log)]
        if set(cures) <= set(request.options):
            raise
    return _compile_with(attrs.evolve(request, options=(*request.options, *cures)), edited)


def _compile_device_part(request: Request) -> Compiled:
    """Takes unmarked code for device code, and drops what of it does not compile."""
    request = attrs.evolve(request, options=(*request.options, "-default-device"))
    headers = find_includes(request).contents.items()
    texts = {path: content.decode("utf-8-sig", "replace") for path, content in headers}
    texts[request.file] = request.text
    marks = device_marks(texts.values())
    edited: dict[str, str] = {}
    for _ in range(MAX_ROUNDS):
        try:
            return _compile_with(request, edited)
        except Rejected as error:
            rejected = error
        lines: dict[str, set[int]] = defaultdict(set)
        for span, _ in rejected.errors:
            lines[span.file if span.file in texts else os.path.abspath(span.file)].add(span.line)
        cut = {f: without_host_code(texts[f], lines[f], marks) for f in lines.keys() & texts.keys()}
        if cut.items() <= texts.items():
            break
        texts |= cut
        edited |= cut
    raise rejected.as_error(_ADVICE)
