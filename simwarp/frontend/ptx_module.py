"""A loaded `.cu` or `.ptx` file."""

from __future__ import annotations

from typing import Any

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import remember_source
from simwarp.frontend.module import Module
from simwarp.frontend.ptx.assembly import Assembly
from simwarp.frontend.ptx.forms import Forms
from simwarp.frontend.ptx.kernel import PtxKernel
from simwarp.frontend.ptx.linker import Linker
from simwarp.frontend.ptx.names import LIBRARY_KERNELS
from simwarp.targets.features import module_refusal
from simwarp.toolchains import Compiled, Request, compile_cxx
from simwarp.toolchains.messages import show_warnings
from simwarp.version import Version


class PtxModule(Module):
    _linker: Linker

    def __init__(
        self,
        compiled: Compiled,
        file: str,
        fmad: bool = True,
        request: Request | None = None,
        ptxas: str | None = None,
    ) -> None:
        """`ptxas` takes the place of the installed one."""
        super().__init__(file, request.text if request else None)
        self._compiled, self._fmad, self._request, self._ptxas = compiled, fmad, request, ptxas
        if request is not None:
            remember_source(request.file, request.text)
        self._linker = self._add(compiled, request, f"{file}.ptx" if request else file, None)

    def _add(
        self, compiled: Compiled, request: Request | None, file: str, relative: Linker | None
    ) -> Linker:
        forms = Forms(compiled, request, file, self._fmad, relative)
        outline = forms.loaded.outline
        if reason := module_refusal(Version.parse(outline.version), outline.architecture):
            raise CompileError(reason, outline.text.span(compiled.ptx.find(".target")))
        assembly = Assembly(outline, request, self._ptxas)
        keys = {symbol: name for name, symbol in compiled.symbols.items()} if relative else {}
        for symbol, routine in outline.routines.items():
            if routine.is_kernel and routine.body is not None and symbol not in self._kernels:
                asked_for = request is None or symbol in compiled.symbols.values()
                if not asked_for and symbol.startswith(LIBRARY_KERNELS):
                    continue
                found_by = self, keys.get(symbol, symbol)
                self._enter(symbol, PtxKernel(forms, routine, assembly, found_by))
        self._aliases.update(compiled.symbols)
        return forms.loaded

    @property
    def ptx(self) -> str:
        return self._compiled.ptx

    def _instantiate(self, name: str) -> None:
        assert self._request is not None
        request = attrs.evolve(self._request, templates=(name,))
        compiled = compile_cxx(request)
        show_warnings(each for each in compiled.warnings if each not in self._compiled.warnings)
        self._add(compiled, request, f"{self._file}.{name}.ptx", self._linker)

    def _recipe(self) -> tuple[Any, ...]:
        return PtxModule, (self._compiled, self._file, self._fmad, self._request, self._ptxas)
