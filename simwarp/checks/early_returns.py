"""Recognises an early return whose end a C++ compiler has merged with the normal path's.

`if (i >= n) { out[i] = 0; return; } ... barrier ... out[i] = v;` may compile to the same PTX as a
barrier inside an `if`, which is a fault. Only the source tells them apart.
"""

from __future__ import annotations

import linecache
import re

from simwarp.source import Span

_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_IF = re.compile(r"[^\n]*?\bif\s*(?=\()")
_ELSE = re.compile(r"\s*else\b")
_ENDS_IN_RETURN = re.compile(r"(?:^|[;{}])\s*return\s*;\s*\}?$")


def _end(code: str, start: int, last: str) -> int:
    """Just after the first of the `last` characters that leaves no bracket open."""
    depth = 0
    for place in range(start, len(code)):
        depth += (code[place] in "({") - (code[place] in ")}")
        if depth == 0 and code[place] in last:
            return place + 1
    return len(code)


def is_merged_tail(branch: Span, sync: Span, write: Span) -> bool:
    """Whether, in the source, threads that go round `sync` at `branch` never get to `write`."""
    text = "".join(linecache.getlines(branch.file)[branch.line - 1 :])
    code = _NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), text)
    head = _IF.match(code)
    if head is None or branch.file.endswith(".py"):
        return False

    def holds(span: Span, start: int, end: int) -> bool:
        first, last = (branch.line + code.count("\n", 0, place) for place in (start, end))
        return span.file == branch.file and first <= span.line <= last

    start = _end(code, head.end(), ")")
    end = _end(code, start, ";}")
    if _ENDS_IN_RETURN.search(code[start:end]) and not holds(sync, start, end):
        return True
    while otherwise := _ELSE.match(code, end):
        end = _end(code, otherwise.end(), ";}")
    return write.line != branch.line and holds(write, start, end)
