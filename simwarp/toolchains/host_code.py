"""Takes the host's part out of a whole program, so that NVRTC can compile its kernels."""

from __future__ import annotations

import bisect
import re
from collections.abc import Collection, Iterable, Iterator

_PIECES = re.compile(
    r"""(?P<skipped>//[^\n]*+ | /\*.*?(?:\*/|\Z) | ^[ \t]*+\#(?:\\\r?\n|[^\n])*+)
      | R"(?P<mark>\w{0,16})\(.*?(?:\)(?P=mark)"|\Z) | "(?:[^"\\\n]|\\.)*+"?
      | \d[\w'.]*+ | '(?:[^'\\\n]|\\.)*+'? | \w++ | \S""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
Pieces = list[re.Match[str]]
_DEVICE_WORDS = ("__global__", "__device__", "__constant__", "__shared__", "__managed__")


def device_marks(texts: Iterable[str]) -> set[str]:
    """The words that mark a declaration for the device, with the macros that stand for them."""
    macro = re.compile(rf"#\s*define\s+(\w+)(?:\\\r?\n|.)*?(?:{'|'.join(_DEVICE_WORDS)})")
    return {*_DEVICE_WORDS, *(name for text in texts for name in macro.findall(text))}


def without_host_code(text: str, lines: Collection[int], marks: set[str]) -> str:
    """Blanks the declarations that touch these lines, unless they are marked for the device.

    Every line keeps its number, and directives of the preprocessor stay.
    """
    breaks = [match.start() for match in re.finditer("\n", text)]

    def faulty(pieces: Pieces) -> Iterator[Pieces]:
        for each in _declarations(pieces):
            first, last = (bisect.bisect_left(breaks, each[at].start()) + 1 for at in (0, -1))
            if any(first <= number <= last for number in lines):
                yield each

    characters = list(text)
    for declaration in faulty([piece for piece in _PIECES.finditer(text) if not piece["skipped"]]):
        words = _words(declaration)
        members = list(faulty(declaration[words.index("{") + 1 :])) if _is_class(words) else []
        # A class may lose methods, but nothing that has a place in its layout.
        only_methods = all(_is_function(m) and "virtual" not in _words(m) for m in members)
        for part in members if members and only_methods else [declaration]:
            # The body of a host function may hold a lambda for the device.
            if marks.isdisjoint(_head(_words(part)) if _is_function(part) else _words(part)):
                for piece in part:
                    characters[piece.start() : piece.end()] = re.sub(r"[^\n]", " ", piece[0])
    return "".join(characters)


def _words(pieces: Pieces) -> list[str]:
    return [piece[0] for piece in pieces]


def _declarations(tokens: Pieces) -> Iterator[Pieces]:
    """The tokens of each declaration that stands outside every function and class among them."""
    pieces: Pieces = []
    depth = 0
    for piece in tokens:
        token = piece[0]
        if depth == 0 and (token == "}" or (token in ("{", ":") and _opens_part(pieces, token))):
            pieces = []
            continue
        pieces.append(piece)
        depth += (token == "{") - (token == "}")
        if depth == 0 and (token == ";" or (token == "}" and _is_function(pieces))):
            yield pieces
            pieces = []


def _opens_part(head: Pieces, mark: str) -> bool:
    words = _words(head[:3])
    if mark == ":":
        return words in (["public"], ["protected"], ["private"])
    return "namespace" in words[:2] or words == ["extern", '"C"']


def _head(words: list[str]) -> list[str]:
    return words[: words.index("{")] if "{" in words else []


def _is_class(words: list[str]) -> bool:
    head = _head(words)
    if head[:1] == ["template"] and "(" not in head:
        return True
    return not {"struct", "class", "union", "enum"}.isdisjoint(head[:2]) and head[-1] != ")"


def _is_function(pieces: Pieces) -> bool:
    """Whether it defines one."""
    words = _words(pieces)
    head = _head(words)
    return "(" in head and head[-1] != "=" and not _is_class(words)
