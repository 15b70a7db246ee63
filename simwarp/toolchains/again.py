"""Compiles again, through the cache, the source that PTX carries."""

from __future__ import annotations

from contextlib import suppress
from typing import Protocol

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.toolchains import cache, cicc, nvrtc_programs
from simwarp.toolchains.carried import Carried, encoded
from simwarp.toolchains.constants import with_unset_constants
from simwarp.toolchains.flags import Flags
from simwarp.toolchains.messages import Rejected
from simwarp.toolchains.request import Compiled, Request


class _Compiler(Protocol):
    def version(self) -> str: ...

    def is_debug(self, carried: Carried) -> bool: ...

    def compile_debug(self, carried: Carried) -> Compiled: ...

    def probe(self, carried: Carried, qualifier: str) -> None: ...


def _compiler(carried: Carried) -> _Compiler:
    return nvrtc_programs if carried.nvrtc else cicc


def _entry(carried: Carried, job: str) -> str:
    facts = encoded(carried.program), carried._replace(program="")
    return cache.entry_for("carried", _compiler(carried).version(), job, *facts)


def compile_as_written(carried: Carried) -> Compiled:
    entry = _entry(carried, "-G")
    if (compiled := cache.read(entry, Compiled)) is None:
        try:
            compiled = _compiler(carried).compile_debug(carried)
        except Rejected as rejected:
            raise rejected.as_error() from None
        cache.write(entry, compiled)
    return compiled


def _probe(carried: Carried, qualifier: str) -> None:
    entry = _entry(carried, qualifier)
    if (log := cache.read(entry, str)) is None:
        try:
            _compiler(carried).probe(carried, qualifier)
            log = ""
        except Rejected as rejected:
            log = rejected.log
        cache.write(entry, log)
    raise Rejected(log)


def as_if_compiled_here(ptx: str, carried: Carried) -> tuple[Compiled, Request]:
    """All that compiling the source would have told. Without the compiler, the PTX still runs."""
    is_debug = _compiler(carried).is_debug(carried)
    flags = Flags(debug=is_debug, ptxas=tuple(carried.assembler_options))
    compiled = Compiled(ptx)
    with suppress(CompileError):
        compiled = with_unset_constants(compiled, lambda qualifier: _probe(carried, qualifier))
        if is_debug:
            # A binary has no warnings, nor the comments that mark inline assembly.
            compiled = attrs.evolve(compile_as_written(carried), unset=compiled.unset)
    text = carried.texts.get(carried.file, "")
    return compiled, Request(carried.file, text, flags, carried=carried)
