"""Asks the compiler which `__constant__` variables have no initialiser.

PTX does not say: it shows `= 0` as no initialiser too. But C++ demands one of a `const` variable,
so with `__constant__` made to imply `const`, the front end names each that has none.
"""

from __future__ import annotations

import re
from collections.abc import Callable

import attrs

from simwarp.toolchains.messages import Rejected
from simwarp.toolchains.request import Compiled

PROBE = "#undef __constant__\n#define __constant__ __location__(constant) const\n"
_ZERO_IN_PTX = re.compile(r"^(?:\.visible |\.weak )?\.const [^=;]*;", re.MULTILINE)
_NAMED = re.compile(r'const variable "(.+?)" requires an initializer')


def with_unset_constants(compiled: Compiled, probe: Callable[[], object]) -> Compiled:
    """`probe` runs the front end with `PROBE` before the source. Few sources need it."""
    try:
        if _ZERO_IN_PTX.search(compiled.ptx):
            probe()
    except Rejected as rejected:
        found = filter(None, (_NAMED.match(error.text) for error in rejected.errors))
        names = tuple(match[1].replace("<unnamed>::", "") for match in found)
        return attrs.evolve(compiled, unset=names)
    return compiled
