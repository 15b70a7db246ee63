"""What goes into a compilation, and what comes out."""

from __future__ import annotations

import re

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span

_ERROR = re.compile(
    r"^(.+?)\((\d+)\): (?:catastrophic |internal )?error[^:\n]*: (.*)", re.MULTILINE
)
_NO_HEADER = (
    "Name its folder with `include=`, or `-I` on the command line. If only host code needs it, "
    "put the #include under `#ifndef __CUDACC_RTC__`."
)
MAX_LOG = 20_000
TIMEOUT_SECONDS = 300


@attrs.frozen
class Request:
    file: str
    text: str
    folders: tuple[str, ...] = ()
    """Where the user's headers are."""
    options: tuple[str, ...] = ()
    templates: tuple[str, ...] = ()
    architecture: str = "sm_90"

    def arguments(self) -> list[str]:
        """The options that NVRTC and nvcc share. Those that the user gives win."""
        given = " " + " ".join(self.options)
        defaults = {
            "-arch|--gpu-architecture": f"-arch={self.architecture.replace('sm_', 'compute_')}",
            "--?std": "-std=c++17",
            r"-G\b|--device-debug|-lineinfo|--generate-line-info": "-lineinfo",
        }
        kept = [option for names, option in defaults.items() if not re.search(f" ({names})", given)]
        return [*kept, *(f"-I{folder}" for folder in self.folders), *self.options]


@attrs.frozen
class Compiled:
    ptx: str
    symbols: dict[str, str] = attrs.Factory(dict)
    """The symbol of each template that was asked for."""


class Rejected(Exception):
    """The compiler found errors."""

    def __init__(self, log: str) -> None:
        super().__init__(log)
        self.log = log.strip()
        self.errors = [
            (Span(match[1], int(match[2])), match[3].strip()) for match in _ERROR.finditer(log)
        ]

    def as_error(self, advice: str = "") -> CompileError:
        """Points at the first error, and quotes all that the compiler said."""
        span, first = self.errors[0] if self.errors else (None, "the compiler failed")
        if first.startswith("cannot open source file"):
            advice = _NO_HEADER
        log = self.log[:MAX_LOG] + "\n..." * (len(self.log) > MAX_LOG)
        return CompileError("\n\n".join(filter(None, [first, advice, log])), span)
