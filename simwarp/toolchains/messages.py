"""The errors and warnings in what NVRTC, nvcc and the host's preprocessor print."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable

import attrs

from simwarp.diagnostics.cells import shown_name
from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.toolchains.libraries import is_library

MAX_LOG = 20_000
_MESSAGE = re.compile(
    r"^(?P<file>\S.*?)(?:\((?P<line>\d+)\)|:(?P<row>\d+)(?::\d+)?): "
    r"(?:catastrophic |internal |fatal )?(?P<kind>error|warning)[^:\n]*: (?P<text>.*)",
    re.MULTILINE,
)
_FOLLOWED_FROM = re.compile(
    r"\bat line (\d+)(?: of (.+))?$|^(?:In file included| +) from (.+?):(\d+)[:,]", re.MULTILINE
)
_USED_BEFORE_SET = re.compile(r'variable "(\w+)" is used before its value is set')


@attrs.frozen
class Message:
    span: Span
    text: str


def messages(log: str, kind: str) -> tuple[Message, ...]:
    """Each `error` or each `warning`, once."""
    return tuple(
        dict.fromkeys(
            Message(Span(match["file"], int(match["line"] or match["row"])), match["text"].strip())
            for match in _MESSAGE.finditer(log)
            if match["kind"] == kind
        )
    )


def used_before_set(found: Iterable[Message]) -> list[tuple[str, Span]]:
    """The variables, in the user's files, that the compiler warns of so."""
    matches = ((_USED_BEFORE_SET.match(each.text), each.span) for each in found)
    return [(match[1], span) for match, span in matches if match and not is_library(span.file)]


class Rejected(Exception):
    """The compiler found errors."""

    def __init__(self, log: str) -> None:
        super().__init__(log)
        self.log = log.strip()
        self.errors = messages(log, "error")

    def as_error(self, advice: str = "") -> CompileError:
        """Points at the first error, and quotes all that the compiler said."""
        log = self.log[:MAX_LOG] + "\n..." * (len(self.log) > MAX_LOG)
        if not self.errors:
            return CompileError("\n\n".join(filter(None, [log or "the compiler failed", advice])))
        first = self.errors[0]
        text = "\n\n".join(filter(None, [first.text, advice, log]))
        return CompileError(text, self._users_line(first.span))

    def _users_line(self, span: Span) -> Span:
        """An error inside a library is put where the user instantiated or included it."""
        if is_library(span.file):
            for line, file, including, row in _FOLLOWED_FROM.findall(self.log):
                if not is_library(file or including or span.file):
                    return Span(file or including, int(line or row))
        return span


class CompileWarning(UserWarning):
    """A compiler's warning about a source that it accepts."""


def show_warnings(found: Iterable[Message]) -> None:
    """Those about the user's own files, each time that they are loaded."""
    for message in found:
        if not is_library(message.span.file):
            warnings.warn_explicit(
                message.text, CompileWarning, shown_name(message.span.file), message.span.line
            )
