"""The two forms of one compilation: as it was loaded, and as its source is written."""

from __future__ import annotations

import linecache
import os
from collections.abc import Iterator
from functools import cached_property

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span, note_names_behind, remember_source
from simwarp.frontend.ptx.linker import Linker
from simwarp.frontend.ptx.linking import LinkSet
from simwarp.frontend.ptx.names import demangle
from simwarp.frontend.ptx.outline import parse_outline
from simwarp.frontend.ptx.scanner import Text
from simwarp.frontend.ptx.signature import DebugForm
from simwarp.ir.code import Held
from simwarp.toolchains import Compiled, Request
from simwarp.toolchains.messages import used_before_set
from simwarp.toolchains.statements import computing_with


class Forms:
    def __init__(
        self,
        compiled: Compiled,
        request: Request | None,
        file: str,
        fmad: bool,
        relative: Linker | None,
        link_set: LinkSet | None = None,
    ) -> None:
        """`file` names the PTX, and `relative` has the variables of the module that it joins."""
        self._request, self._file, self._fmad = request, file, fmad
        self._link_set = link_set
        self.debug = DebugForm(request, compiled)
        self.are_two = request is not None and not request.flags.debug
        self.is_from_a_build = request is not None and request.carried is not None
        self.loaded = self._linker(compiled, file, relative, optimised=self.are_two)

    @cached_property
    def as_written(self) -> Linker | str:
        """Or why there is none."""
        compiled = self.debug.compiled
        if isinstance(compiled, str):
            return compiled
        try:
            file = f"{self._file.removesuffix('.ptx')}.debug.ptx"
            return self._linker(compiled, file, self.loaded, optimised=False)
        except CompileError as error:
            return str(error).partition("\n")[0]

    def _linker(
        self, compiled: Compiled, file: str, relative: Linker | None, optimised: bool
    ) -> Linker:
        remember_source(file, compiled.ptx)
        outline = parse_outline(Text(compiled.ptx, file))
        for number, path in outline.files.items():
            # The compiler puts its working folder before the name that text was given.
            if self._request is not None and os.path.basename(path) == self._request.file:
                outline.files[number] = self._request.file
            elif self.is_from_a_build:
                outline.files[number] = os.path.normpath(path)
        note_names_behind(compiled.ptx, outline.files.values())
        unset = (
            symbol
            for symbol, variable in outline.variables.items()
            if variable.space == "const" and (demangle(symbol) or symbol) in compiled.unset
        )
        debug = None if optimised or self._request is None else lambda: self.debug.types
        folded = tuple(_computed_unset(compiled)) if debug else ()
        facts = frozenset(unset), not optimised, debug, folded
        return Linker(outline, self._fmad, relative, *facts, self._link_set)


def _computed_unset(compiled: Compiled) -> Iterator[Held]:
    for name, span in used_before_set(compiled.warnings):
        if line := computing_with("".join(linecache.getlines(span.file)), name, span.line):
            yield Held(name, Span(span.file, line), is_scalar=True)
