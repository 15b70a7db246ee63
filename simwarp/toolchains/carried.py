"""The source that PTX from a build carries, so that it can be compiled again as it is written.

It is a debug section of the PTX. ptxas passes over it, and fatbinary, which drops comments, keeps
it. So it goes wherever the PTX does: into objects, libraries and programs.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import cramjam

from simwarp.toolchains.libraries import is_library

_SECTION = ".section .debug_simwarp_1\n"
"""It ends in the version of the format."""
_ROW_BYTES = 512
_SEPARATORS = str.maketrans("{,", "  ")
_LINE_MARKER = re.compile(r'^(# \d+ )"([^<].*)"', re.MULTILINE)
_STRING_OR_COMMENT = re.compile(rb'"[^"\n]*"|//[^\n]*|/\*.*?\*/', re.DOTALL)


class Carried(NamedTuple):
    """Bytes that are not UTF-8 are kept as `os.fsdecode` keeps them."""

    file: str
    program: str
    """For cicc it is preprocessed, with whole paths in its line markers."""
    options: Sequence[str]
    """Of the compiler proper: cicc's, without those that name files, or NVRTC's."""
    assembler_options: Sequence[str]
    texts: dict[str, str]
    """The user's files, by their paths."""
    module_id: str = ""
    """What nvcc makes the names of a file's private symbols from."""
    nvrtc: dict[str, Any] | None = None
    """If NVRTC compiled it: the rest of what the program gave it."""
    fingerprint: str = ""
    """Of the PTX that was made from it."""

    def made(self, ptx: str) -> bool:
        """False if the PTX has been edited since."""
        return self.fingerprint == _fingerprint(ptx)


def decoded(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def with_whole_paths(program: str) -> tuple[str, dict[str, str]]:
    """A preprocessed program that means the same in any folder, and the user's files in it."""
    texts, spelt = {}, {}
    for name in {name for _, name in _LINE_MARKER.findall(program)}:
        path = os.path.abspath(found := re.sub(r"\\(.)", r"\1", name))
        spelt[name] = re.sub(r'["\\]', r"\\\g<0>", path)
        if not is_library(path) and os.path.isfile(found):
            with open(found, encoding="utf-8-sig", errors="replace") as stream:
                texts[path] = stream.read()
    whole = _LINE_MARKER.sub(lambda marker: f'{marker[1]}"{spelt[marker[2]]}"', program)
    return whole, dict(sorted(texts.items()))


def _fingerprint(ptx: str) -> str:
    """Without the comments and white space, which fatbinary changes."""
    return hashlib.sha256(
        _STRING_OR_COMMENT.sub(b"", encoded(ptx)).translate(None, b" \t\r\n")
    ).hexdigest()


def attach(ptx: str, carried: Carried) -> str:
    carried = carried._replace(fingerprint=_fingerprint(ptx))
    packed = bytes(cramjam.zstd.compress(json.dumps(carried).encode()))
    data = len(packed).to_bytes(8) + packed + bytes(-len(packed) % 8)
    rows = (data[start : start + _ROW_BYTES] for start in range(0, len(data), _ROW_BYTES))
    lines = (f".b64 0x{row.hex(',', 8).replace(',', ',0x')}\n" for row in rows)
    return f"{ptx}{_SECTION}{{\n{''.join(lines)}}}\n"


def split(ptx: str) -> tuple[str, Carried | None]:
    """The PTX as the compiler made it, and what it carries. `ValueError` if that is damaged."""
    code, found, section = ptx.partition(_SECTION)
    if not found:
        return ptx, None
    digits, _, rest = section.partition("}")
    try:
        data = bytes.fromhex(digits.replace(".b64", "").replace("0x", "").translate(_SEPARATORS))
        packed = data[8 : 8 + int.from_bytes(data[:8])]
        return code + rest, Carried(*json.loads(bytes(cramjam.zstd.decompress(packed))))
    except cramjam.DecompressionError as error:
        raise ValueError(error) from None
