"""Asks the compiler which `__constant__` variables have no initialiser.

PTX does not say: it shows `= 0` as no initialiser too. But C++ demands one of a `const` variable,
so with `__constant__` made to imply `const`, the front end names each that has none. That misses
a pointer, and a class whose constructor sets nothing. `constexpr` finds those, but only points.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable

import attrs

from simwarp.toolchains.messages import Rejected
from simwarp.toolchains.request import Compiled

REDEFINITION = "#undef __constant__\n#define __constant__ __location__(constant) {}\n"
_ZERO_IN_PTX = re.compile(
    r"^(?:\.visible |\.weak )?\.const [^=;]*?([\w$]+)(?:\[\d*\])*;", re.MULTILINE
)
_NAMED = re.compile(r'const variable "(.+?)" requires an initializer')
_POINTED_AT = re.compile(
    r"error: (?:missing initializer for constexpr variable|initialization is not constant)\n"
    r"(.*)\n(\s*)\^"
)
_BARE_DECLARATOR = re.compile(r"(?:[\w>*,]\s+|[*,>])(\w+)\s*(?:\[[^]]*\]\s*)*(?=[,;])")


def with_unset_constants(compiled: Compiled, probe: Callable[[str], object]) -> Compiled:
    """`probe` runs the front end with a qualifier added to `__constant__`. Few sources need it."""

    def complaints(qualifier: str) -> str:
        try:
            probe(qualifier)
        except Rejected as rejected:
            return rejected.log
        return ""

    zeros = [_qualified_name(symbol) for symbol in _ZERO_IN_PTX.findall(compiled.ptx)]
    if not zeros:
        return compiled
    unset = [name.replace("<unnamed>::", "") for name in _NAMED.findall(complaints("const"))]
    if others := [name for name in zeros if name not in unset]:
        bare = Counter(
            match[1]
            for line, indent in _POINTED_AT.findall(complaints("constexpr"))
            for match in _BARE_DECLARATOR.finditer(line)
            if match.start(1) <= len(indent) <= match.end()
        )
        for name, count in bare.items():
            # Of several in different namespaces, it does not say which.
            if count >= sum(each.rpartition("::")[2] == name for each in zeros):
                unset += [each for each in others if each.rpartition("::")[2] == name]
    return attrs.evolve(compiled, unset=tuple(unset))


def _qualified_name(symbol: str) -> str:
    """Of a variable that is no template, without unnamed namespaces."""
    parts, rest = [], symbol.removeprefix("_ZN")
    while length := re.match(r"L?(\d+)", rest):
        end = length.end() + int(length[1])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    named = (part for part in parts if not part.startswith(("_INTERNAL_", "_GLOBAL__N_")))
    return "::".join(named) or symbol
