"""Follows `.loc` directives back to the user's own line."""

from __future__ import annotations

import re
from collections.abc import Mapping

from simwarp.diagnostics.source import Span
from simwarp.frontend.ptx.scanner import Scanner
from simwarp.toolchains.libraries import is_library

_CALLERS = re.compile(r"@\[ ([^@\n]{1,1000}?):(\d{1,9}):(\d{1,9})")

Place = tuple[int, int, int]


class Locations:
    """Reads the `.loc` directives of one function, in order."""

    def __init__(self, files: Mapping[int, str]) -> None:
        self._files = files
        self._seen: dict[Place, Span | None] = {}
        self.current: Span | None = None
        """The innermost frame outside libraries, or failing that the outermost frame."""
        self.named: Span | None = None
        """The innermost frame of all."""

    def read(self, scanner: Scanner) -> None:
        place = _place(scanner)
        caller = None
        if scanner.accept(","):
            scanner.expect("function_name")
            scanner.take()
            if scanner.accept("+"):
                scanner.integer()
            scanner.expect(",")
            scanner.expect("inlined_at")
            at = _place(scanner)
            caller = self._seen.get(at) or self._span(at)
        span = self._span(place)
        self.named = span or self.named
        if span and caller and not (is_library(span.file) or is_library(caller.file)):
            span = span.called_from(caller)
        elif span is None or is_library(span.file):
            comment = scanner.text.content[scanner.previous_end : scanner.position]
            caller = caller or self._commented_caller(comment.partition("\n")[0])
            # Debug builds name no caller: the user's last line is the best that is known.
            if caller is None and self.current and not is_library(self.current.file):
                caller = self.current
            span = caller or span
        self._seen[place] = span
        self.current = span or self.current

    def _span(self, place: Place) -> Span | None:
        file, line, column = place
        return Span(self._files[file], line, column) if line and file in self._files else None

    def _commented_caller(self, comment: str) -> Span | None:
        """LLVM's own back end, and so Triton, lists the callers in a comment, innermost first."""
        for name, line, column in _CALLERS.findall(comment):
            for file in self._files.values():
                if f"/{file}".endswith(f"/{name.lstrip('/')}") and not is_library(file):
                    return Span(file, int(line), int(column))
        return None


def _place(scanner: Scanner) -> Place:
    return scanner.integer(), scanner.integer(), scanner.integer()
