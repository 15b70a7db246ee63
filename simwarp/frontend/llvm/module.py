"""A loaded `.hip` or `.asc` file."""

from __future__ import annotations

from typing import Any

import attrs

from simwarp.diagnostics.source import remember_source
from simwarp.frontend.llvm.kernel import Forms, HipKernel
from simwarp.frontend.llvm.linker import Linker
from simwarp.frontend.llvm.syntax import Global
from simwarp.frontend.module import Module, UnknownName
from simwarp.toolchains.clang import TEMPLATE_POINTER, HipSource, Translation, compile_hip
from simwarp.toolchains.messages import show_warnings


class HipModule(Module):
    _linker: Linker

    def __init__(self, source: HipSource, compiled: Translation) -> None:
        super().__init__(source.file, source.text)
        self._source, self._compiled = source, compiled
        remember_source(source.file, source.text)
        self._linker = self._add(source, compiled, None)

    @staticmethod
    def compile(source: HipSource) -> HipModule:
        remember_source(source.file, source.text)
        compiled = compile_hip(source)
        show_warnings(compiled.warnings)
        return HipModule(attrs.evolve(source, headers=compiled.headers()), compiled)

    def _add(self, source: HipSource, compiled: Translation, relative: Linker | None) -> Linker:
        def written() -> str:
            return compile_hip(source, optimise=False).ir

        forms = Forms(source.file, source.flags.dialect, compiled.ir, written, relative)
        outline, keys = forms.optimised.outline, dict[str, str]()
        for number, name in enumerate(source.templates):
            pointer = outline.variables.get(TEMPLATE_POINTER.format(number))
            target = pointer and pointer.initial.value
            if not isinstance(target, Global):
                raise UnknownName(f"{name} is not a kernel")
            self._aliases[name] = target.name
            keys |= {target.name: name} if relative else {}
        for symbol, routine in outline.routines.items():
            if routine.is_kernel and symbol not in self._kernels:
                self._enter(symbol, HipKernel(forms, routine, (self, keys.get(symbol, symbol))))
        return forms.optimised

    def _instantiate(self, name: str) -> None:
        source = attrs.evolve(self._source, templates=(name,))
        compiled = compile_hip(source)
        show_warnings(each for each in compiled.warnings if each not in self._compiled.warnings)
        self._add(source, compiled, self._linker)

    def _recipe(self) -> tuple[Any, ...]:
        return HipModule, (self._source, self._compiled)
