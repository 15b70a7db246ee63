"""Recognises the early returns that compiled code does not show.

`if (i >= n) { out[i] = 0; return; } ... barrier ... out[i] = v;` may compile to the same PTX as a
barrier inside an `if`, which is a fault, and a `return` from a loop looks like a `break`. Only the
source tells them apart.
"""

from __future__ import annotations

import linecache
import re

from simwarp.diagnostics.source import Span

_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_IF = re.compile(r"[^\n]*?\bif\s*(?=\()")
_ELSE = re.compile(r"\s*else\b")
_ENDS_IN_RETURN = re.compile(r"(?:^|[;{}])\s*return\s*;\s*\}?$")
_ARM = re.compile(r"\s*(?:\}\s*)?(?:if|elif|else)\b")
_RETURN = re.compile(r"(?:^|[;{:])\s*return\s*(?:[;#]|$)")


def is_on_way_out(write: Span, sync: Span) -> bool:
    """Whether its indentation puts it in an arm of an `if` that returns and has no `sync`."""
    lines = dict(enumerate(linecache.getlines(write.file), 1))
    depths = {
        n: len(line) - len(line.lstrip()) for n, line in lines.items() if line.strip(" \t{\n")
    }
    head = write.line
    while head in depths:
        end = next((n for n in depths if n > head and depths[n] <= depths[head]), len(lines) + 1)
        if sync.file == write.file and head <= sync.line < end:
            return False
        last = max(n for n in depths if head <= n < end)
        own = depths[last] <= min(
            (depths[n] for n in depths if head < n < end), default=depths[last]
        )
        if _ARM.match(lines[head]) and own and _RETURN.search(lines[last].rstrip()):
            return True
        head = max((n for n in depths if n < head and depths[n] < depths[head]), default=0)
    return False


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
