"""Takes the host's part out of a whole program, so that NVRTC can compile its kernels."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

_PIECES = re.compile(
    r"""(?P<skipped>//[^\n]*+ | /\*.*?(?:\*/|\Z) | ^[ \t]*+\#(?:\\\n|[^\n])*+)
      | R"(?P<mark>\w{0,16})\(.*?(?:\)(?P=mark)"|\Z) | "(?:[^"\\\n]|\\.)*+"?
      | \d[\w'.]*+ | '(?:[^'\\\n]|\\.)*+'? | \w++ | \S""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_DEVICE_WORDS = ("__global__", "__device__", "__constant__", "__shared__", "__managed__")


def without_host_code(text: str, lines: Collection[int]) -> str:
    """Blanks the declarations that touch these lines, unless they are marked for the device.

    Every line keeps its number, and directives of the preprocessor stay.
    """
    marked = rf"#\s*define\s+(\w+)(?:\\\n|.)*?(?:{'|'.join(_DEVICE_WORDS)})"
    device_words = {*_DEVICE_WORDS, *re.findall(marked, text)}
    characters, line, counted = list(text), 1, 0
    for pieces in _declarations(text):
        first = line + text.count("\n", counted, pieces[0].start())
        line, counted = (
            first + text.count("\n", pieces[0].start(), pieces[-1].end()),
            pieces[-1].end(),
        )
        faulty = any(first <= number <= line for number in lines)
        if faulty and device_words.isdisjoint(piece[0] for piece in pieces):
            for piece in pieces:
                characters[piece.start() : piece.end()] = re.sub(r"[^\n]", " ", piece[0])
    return "".join(characters)


def _declarations(text: str) -> Iterator[list[re.Match[str]]]:
    """The tokens of each declaration that stands outside every function and class."""
    pieces: list[re.Match[str]] = []
    depth = 0
    for piece in _PIECES.finditer(text):
        token = piece[0]
        if piece["skipped"]:
            continue
        if depth == 0 and (token == "}" or (token == "{" and _opens_namespace(pieces))):
            pieces = []
            continue
        pieces.append(piece)
        depth += (token == "{") - (token == "}")
        if depth == 0 and (token == ";" or (token == "}" and _is_function(pieces))):
            yield pieces
            pieces = []


def _opens_namespace(head: list[re.Match[str]]) -> bool:
    words = [piece[0] for piece in head]
    return "namespace" in words[:2] or words == ["extern", '"C"']


def _is_function(pieces: list[re.Match[str]]) -> bool:
    words = [piece[0] for piece in pieces]
    head = words[: words.index("{")]
    is_type = not {"struct", "class", "union", "enum"}.isdisjoint(head[:2]) and head[-1] != ")"
    return "(" in head and head[-1] != "=" and not is_type
