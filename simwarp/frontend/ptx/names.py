"""C++ names and signatures, from mangled symbols."""

from __future__ import annotations

import re

import attrs
import pycxxfilt

MAX_MANGLED = 4096
_ANONYMOUS = re.compile(r"\(anonymous namespace\)::|_INTERNAL_\w+::")


def demangle(symbol: str) -> str | None:
    if not symbol.startswith("_Z") or len(symbol) > MAX_MANGLED:
        return None
    try:
        text = pycxxfilt.demangle(symbol)
    except ValueError:
        return None
    return _ANONYMOUS.sub("", text) if text else None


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
    return split_outside_brackets(text, "::")[-1] if text else symbol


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
            return FunctionName(symbol, text or symbol)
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

    def answers_to(self, wanted: str, *, exactly: bool) -> bool:
        """Unless `exactly`, namespaces and template arguments may be left out."""
        parts = split_outside_brackets(self.name, "::")
        forms = [self.name, self.signature]
        if not exactly:
            for first in range(len(parts)):
                forms += [
                    "::".join([*parts[first:-1], end]) for end in (parts[-1], self.identifier)
                ]
        return _plain(wanted) in map(_plain, forms)


def _plain(name: str) -> str:
    """Without the spaces and integer suffixes that people write differently."""
    name = re.sub(r"\bconst (\w[\w ]*?) ?(?=\*)", r"\1 const", name)
    return re.sub(r"\s+|(?<=\d)(?:u|ul|ull|l|ll)\b", "", name).removeprefix("::")
