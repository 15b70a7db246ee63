"""C++ names and signatures, from mangled symbols."""

from __future__ import annotations

import re
from collections.abc import Iterator

import attrs
import pycxxfilt

from simwarp.diagnostics.source import as_in_source

MAX_MANGLED = 4096
LIBRARY_KERNELS = ("_ZN3cub", "_ZN6thrust")
"""How the symbols start of the kernels that a program's calls of CUB and Thrust bring in."""
_ANONYMOUS = re.compile(r"\(anonymous namespace\)::|_INTERNAL_\w+::")
_MADE_PUBLIC = re.compile(r"__nv_static_(\d{1,4})_")
"""Separate compilation puts it, and so many characters for the file, before a static name."""
_OUTERMOST = re.compile(r"(?<![\w:])[A-Za-z_]\w*")
_NOT_THE_USERS = re.compile(
    r"cub|thrust|cuda|std|void|bool|true|false|(un)?signed|const|volatile|restrict|decltype|nullptr"
    r"|u?(char|short|int|long|longlong|float|double)[1-4]?|__(half|nv_bfloat16|int128)"
)


def demangle(symbol: str) -> str | None:
    if private := _MADE_PUBLIC.match(symbol):
        symbol = symbol[private.end() + int(private[1]) + 1 :]
        return demangle(symbol) or symbol
    if not symbol.startswith("_Z") or len(symbol) > MAX_MANGLED:
        return None
    try:
        text = pycxxfilt.demangle(symbol)
    except ValueError:
        return None
    return as_in_source(_ANONYMOUS.sub("", text)) if text else None


def stable_name(symbol: str) -> str:
    """The same in every form of a source: an unnamed namespace gets a new symbol in each."""
    is_unstable = "_GLOBAL__N_" in symbol or "_INTERNAL_" in symbol
    return f"unnamed {demangle(symbol) or symbol}" if is_unstable else symbol


def is_all_library(symbol: str) -> bool:
    """Whether it is a kernel of CUB or Thrust that is given no type or function of the user's."""
    text = demangle(symbol) if symbol.startswith(LIBRARY_KERNELS) else None
    if text is None or "(*" in text:
        return False
    return all(map(_NOT_THE_USERS.fullmatch, _OUTERMOST.findall(text)))


def split_outside_brackets(text: str, separator: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for match in re.finditer(rf"[<(\[{{>)\]}}]|{separator}", text):
        depth += (match[0] in "<([{") - (match[0] in ">)]}")
        if depth == 0 and match[0] == separator:
            parts.append(text[start : match.start()])
            start = match.end()
    return [*parts, text[start:]]


def variable_name(symbol: str) -> str:
    """What the source calls it: `tile` for `_ZZ6matmulPfE4tile`."""
    if symbol.startswith("__local_depot"):
        return "local memory"
    text = demangle(symbol.removesuffix("_$_0"))
    return split_outside_brackets(text, "::")[-1] if text else as_in_source(symbol)


@attrs.frozen
class FunctionName:
    symbol: str
    name: str
    """With its namespaces and template arguments."""
    parameter_types: tuple[str, ...] | None = None

    @staticmethod
    def of(symbol: str) -> FunctionName:
        text = demangle(symbol)
        if not text or not text.endswith(")"):
            return FunctionName(symbol, text or as_in_source(symbol))
        depth, start = 0, len(text)
        while start and (start == len(text) or depth):
            start -= 1
            depth += (text[start] == ")") - (text[start] == "(")
        types = [type.strip() for type in split_outside_brackets(text[start + 1 : -1], ",")]
        name = split_outside_brackets(text[:start], " ")[-1]
        return FunctionName(symbol, name, tuple(filter(None, types)))

    @property
    def signature(self) -> str:
        types = self.parameter_types
        return self.name if types is None else f"{self.name}({', '.join(types)})"

    @property
    def identifier(self) -> str:
        """Without namespaces or template arguments."""
        return split_outside_brackets(self.name, "::")[-1].partition("<")[0]

    def lookup_keys(self) -> Iterator[tuple[str, bool]]:
        """The `plain_name`s that it is found by, and whether each is exact.

        One that is not exact leaves out namespaces or template arguments.
        """
        yield from ((plain_name(form), True) for form in (self.name, self.signature))
        *namespaces, last = split_outside_brackets(self.name, "::")
        for first in range(len(namespaces) + 1):
            for end in (last, self.identifier):
                yield plain_name("::".join([*namespaces[first:], end])), False


def plain_name(name: str) -> str:
    """Without the spaces and integer suffixes that people write differently."""
    name = re.sub(r"\bconst (\w[\w ]*?) ?(?=\*)", r"\1 const", name)
    return re.sub(r"\s+|(?<=\d)(?:u|ul|ull|l|ll)\b", "", name).removeprefix("::")
