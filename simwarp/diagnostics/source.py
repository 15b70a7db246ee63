"""Places in the user's source, and how they are shown."""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterable

import attrs

from simwarp.diagnostics.cells import place


@attrs.frozen(cache_hash=True)
class Span:
    """A line of source. Columns count characters from 1; 0 means unknown."""

    file: str
    line: int
    column: int = 0
    end_column: int = 0
    """One past the last character."""
    callers: tuple[Span, ...] = attrs.field(default=(), eq=False, repr=False)
    """Of code that was inlined, innermost first. A line is the same line whoever calls it."""

    def called_from(self, call: Span) -> Span:
        """A library's code has its caller's line already."""
        if self == call and not self.callers:
            return call
        own = self.callers[:-1] if self.callers[-1:] == (call,) else self.callers
        return attrs.evolve(self, callers=(*own, attrs.evolve(call, callers=()), *call.callers))

    def __str__(self) -> str:
        return place(self.file, self.line, self.column)

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.line).rstrip()

    def excerpt(self) -> str:
        """The line with carets under the span, or nothing if the source cannot be read."""
        text = self.text.replace("\t", " ")
        indent = len(text) - len(text.lstrip())
        if not text:
            return ""
        start = self.column - 1 if indent < self.column <= len(text) else indent
        end = self.end_column - 1 if start < self.end_column - 1 <= len(text) else len(text)
        return f"    {text[indent:]}\n    {' ' * (start - indent)}{'^' * (end - start)}"


NOWHERE = Span("<unknown>", 0)


_ESCAPE = re.compile(r"_[uU][0-9a-f]{4}")
_ESCAPED_NAME = re.compile(rf"\b(?=\w*?{_ESCAPE.pattern})\w+")
_WORD = re.compile(r"(?:\w|[^\0-\x7f])+")
"""The vowel signs of Devanagari and Thai are no word characters to `re`."""
_unescaped: dict[str, str] = {}
"""The sources' names that are not ASCII, by their spelling in PTX."""


def _escaped(name: str) -> str:
    """As nvcc spells it: `gr_u00f6_u00dfe`."""
    codes = map(ord, name)
    return "".join(
        chr(c) if c < 128 else f"_u{c:04x}" if c < 1 << 16 else f"_U{c:08x}" for c in codes
    )


def as_in_source(text: str) -> str:
    """With nvcc's escapes undone. Only the source can tell one from a name such as `cvt_u8f32`."""
    return _ESCAPED_NAME.sub(lambda m: _unescaped.get(m[0], m[0]), text) if _unescaped else text


def _note_names(text: str) -> None:
    if not text.isascii():
        words = set(_WORD.findall(text))
        _unescaped.update({_escaped(word): word for word in words if not word.isascii()})


def note_names_behind(ptx: str, files: Iterable[str]) -> None:
    """For `as_in_source`. The files are those that the PTX was compiled from, with its headers."""
    for file in files if _ESCAPE.search(ptx) else ():
        linecache.checkcache(file)
        _note_names("".join(linecache.getlines(file)))


def remember_source(file: str, text: str) -> None:
    """Lets spans quote source that is not, or may not stay, on disk under this name."""
    _note_names(text)
    linecache.cache[file] = (len(text), None, [line + "\n" for line in text.split("\n")], file)


def remembered_sources(files: Iterable[str]) -> dict[str, str]:
    """Those that were given to `remember_source`, for another process to quote."""
    entries = {file: linecache.cache.get(file, ()) for file in files}
    return {
        file: "".join(entry[2])
        for file, entry in entries.items()
        if len(entry) == 4 and entry[1] is None
    }
