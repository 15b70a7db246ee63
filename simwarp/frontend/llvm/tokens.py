"""The tokens of one statement."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span

T = TypeVar("T")
MAX_DEPTH = 100
_TOKEN = re.compile(r';.*|[%@!$c]?"[^"]*"|[%@!$#]?[-+\w.$]+|\S', re.ASCII)
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def unquoted(token: str) -> bytes:
    text = token[token.find('"') + 1 : -1].encode(errors="replace")
    return _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text)


def name_in(token: str) -> str:
    """Without its sigil or its quotes."""
    return unquoted(token).decode(errors="replace") if token[-1:] == '"' else token.lstrip("%@")


class Tokens:
    def __init__(self, text: str, span: Span, depth: int = 0) -> None:
        self._rest: list[str] = [
            token for token in reversed(_TOKEN.findall(text)) if token[0] != ";"
        ]
        self._span, self.depth = span, depth

    @property
    def next(self) -> str:
        """Empty at the end."""
        return self._rest[-1] if self._rest else ""

    @property
    def second(self) -> str:
        return self._rest[-2] if len(self._rest) > 1 else ""

    def error(self, message: str) -> CompileError:
        return CompileError(f"malformed LLVM IR: {message}", self._span)

    def unexpected(self, wanted: str) -> CompileError:
        found = repr(self.next[:40]) if self.next else "the end of the line"
        return self.error(f"expected {wanted}, not {found}")

    def take(self) -> str:
        if not self._rest:
            raise self.error("the line ends too soon")
        return self._rest.pop()

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self._rest.pop())

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.accept(token):
                raise self.unexpected(repr(token))

    def natural(self) -> int:
        if not re.fullmatch(r"[0-9]{1,19}", self.next):
            raise self.unexpected("a number")
        return int(self.take())

    def alignment(self) -> int:
        if (number := self.natural()).bit_count() != 1:
            raise self.error("an alignment must be a power of two")
        return number

    def name(self, sigil: str) -> str:
        if len(self.next) < 2 or self.next[0] != sigil:
            raise self.unexpected(f"a name that starts with {sigil}")
        return name_in(self.take())

    def string(self) -> str:
        if len(self.next) < 2 or self.next[0] != '"':
            raise self.unexpected("a string")
        return name_in(self.take())

    def nested(self, read: Callable[[], T]) -> T:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.error(f"it is nested over {MAX_DEPTH} deep")
        found = read()
        self.depth -= 1
        return found

    def listed(self, read: Callable[[], T], end: str) -> tuple[T, ...]:
        """Items parted by commas, and the closing bracket."""
        items: list[T] = []
        while not self.accept(end):
            if items:
                self.expect(",")
            items.append(self.nested(read))
        return tuple(items)

    def skip(self) -> None:
        """One token, or a pair of brackets with all that is in them."""
        depth = 0
        while True:
            token = self.take()
            depth += (token in _CLOSERS) - (token in _CLOSERS.values())
            if depth <= 0:
                return
