"""Ascend C's qualifiers, which no one macro can stand for.

`__ubuf__` gives a variable its place in the Unified Buffer, but before a `*` only describes what is
pointed to. `__aicore__` marks a device function, unless that is `__global__`. Our header turns each
use into a numbered word. This reads the words in the preprocessor's output, and defines each.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span

_TOKEN = re.compile(
    r"""^\#.*|"(?:\\.|[^"\\\n])*"|\w[\w']*|'(?:\\.|[^'\\\n])*'|::|\S""", re.MULTILINE
)
_USE = re.compile(r"__simwarp_(ubuf|aicore|bound)_\d+")
_LINE_MARKER = re.compile(r'^# (\d+) "(.*)".*\n', re.MULTILINE)
_TAKE_PARENTHESES = ("__attribute__", "alignas", "decltype", "sizeof")
_CLOSING = {"(": ")", "[": "]", "{": "}", "<": ">"}
_ENDS = (";", "{", "}")


def _after_brackets(tokens: Sequence[str], at: int) -> int:
    closing, at = _CLOSING[tokens[at]], at + 1
    while at < len(tokens) - 1 and tokens[at] != closing:
        nests = tokens[at] in _CLOSING and (tokens[at] != "<" or closing == ">")
        at = _after_brackets(tokens, at) if nests else at + 1
    return min(at + 1, len(tokens) - 1)


def _declarator(tokens: Sequence[str], at: int) -> int:
    """Passes over the rest of a type, and the name that follows it."""
    while tokens[at].isidentifier() or tokens[at] in ("::", "<"):
        takes = tokens[at] in _TAKE_PARENTHESES and tokens[at + 1] == "("
        at = _after_brackets(tokens, at + takes) if takes or tokens[at] == "<" else at + 1
    return at


def _opens_a_template(tokens: Sequence[str], at: int) -> bool:
    """A `<` is taken to, if a `>` follows in its statement."""
    if tokens[at] != "<":
        return False
    rest = tokens[at : tokens.index(";", at) + 1]
    return rest[_after_brackets(rest, 0) - 1] == ">"


def _are_pointers(tokens: Sequence[str], at: int) -> set[bool]:
    """For each thing that a declaration declares."""
    found = set()
    while True:
        at = _declarator(tokens, at)
        found.add(tokens[at] in ("*", "&", "("))
        while tokens[at] not in (",", ";", ")"):
            nests = tokens[at] in "([{" or _opens_a_template(tokens, at)
            at = _after_brackets(tokens, at) if nests else at + 1
        if tokens[at] == ")":  # the list was of parameters, each with a type of its own
            return {True}
        if tokens[at] != ",":
            return found
        at += 1


def _gives_storage(tokens: Sequence[str], at: int) -> bool | None:
    """None if it would to some of the names in its declaration."""
    start = at
    while tokens[start - 1].isidentifier() or tokens[start - 1] == "::":
        start -= 1
    if tokens[start - 1] in ("(", ",", "<", "=") or "typedef" in tokens[start:at]:
        return False
    name = _declarator(tokens, at)
    while tokens[name] in ("*", "&"):
        name = _declarator(tokens, name + 1)
    if tokens[name] == "(":  # a function, or a pointer to an array
        return False
    pointers = _are_pointers(tokens, at)
    return None if len(pointers) > 1 else not pointers.pop()


def _is_of_a_kernel(tokens: Sequence[str], at: int) -> bool:
    for step in (-1, 1):
        place = at
        while tokens[place] not in _ENDS:
            if tokens[place - 3 : place + 1] == ["__attribute__", "(", "(", "global"]:
                return True
            place += step
    return False


def _span(text: str, position: int) -> Span:
    *_, marker = _LINE_MARKER.finditer(text, 0, position)
    return Span(marker[2], int(marker[1]) + text.count("\n", marker.end(), position))


def definitions(preprocessed: str) -> list[str]:
    """Options for the compiler."""
    first = _USE.search(preprocessed)
    if first is None:
        return []
    start = max(preprocessed.rfind(";\n", 0, first.start()), 0)
    found = [each for each in _TOKEN.finditer(preprocessed, start) if each[0][0] != "#"]
    tokens, meanings = [*(each[0] for each in found), ";"], dict[str, str]()
    for at, token in enumerate(tokens):
        if not (use := _USE.fullmatch(token)):
            continue
        meaning: str | None
        if use[1] == "ubuf":
            meaning = {True: "__shared__", False: "", None: None}[_gives_storage(tokens, at)]
        elif use[1] == "aicore":
            meaning = "" if _is_of_a_kernel(tokens, at) else "__device__"
        else:
            meaning = "__SIMWARP_BOUND" if _is_of_a_kernel(tokens, at) else "__SIMWARP_NO_BOUND"
        if meaning is None or meanings.setdefault(token, meaning) != meaning:
            raise CompileError(
                f"one `__{use[1]}__` serves things of different kinds here, such as an array and a "
                "pointer: declare them apart",
                _span(preprocessed, found[at].start()),
            )
    return [f"-D{word}={meaning}" for word, meaning in meanings.items()]
