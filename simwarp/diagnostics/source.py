"""Places in the user's source, and how they are shown."""

from __future__ import annotations

import linecache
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


def remember_source(file: str, text: str) -> None:
    """Lets spans quote source that is not, or may not stay, on disk under this name."""
    linecache.cache[file] = (len(text), None, [line + "\n" for line in text.split("\n")], file)


def remembered_sources(files: Iterable[str]) -> dict[str, str]:
    """Those that were given to `remember_source`, for another process to quote."""
    entries = {file: linecache.cache.get(file, ()) for file in files}
    return {
        file: "".join(entry[2])
        for file, entry in entries.items()
        if len(entry) == 4 and entry[1] is None
    }
