"""The device code of a built program or library, by the symbols that its host code registers."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import remember_source
from simwarp.diagnostics.waiting import waiting
from simwarp.frontend.module import UnknownName
from simwarp.frontend.ptx.assembly import Assembly
from simwarp.frontend.ptx.forms import Forms
from simwarp.frontend.ptx.kernel import PtxKernel
from simwarp.frontend.ptx.linking import LinkSet
from simwarp.ir import Variable
from simwarp.native.store import digest
from simwarp.targets import Target
from simwarp.targets.features import module_refusal
from simwarp.toolchains import Compiled, again, carried
from simwarp.toolchains.ptxas import Assembler
from simwarp.version import Version

_NO_FUSION = re.compile(r"--?fmad[= ]false")
_IN_THE_DRIVER = re.compile(r"vprintf|malloc|free|(__|cuda)\w+")
_SPECIFIC_TARGET = re.compile(r"^\s*\.target\s+(sm_\d+[af])", re.MULTILINE)


class Binary:
    """The PTX of one file, or of several that are linked. It is read at the first use."""

    def __init__(self, texts: Callable[[], Sequence[str]], heap: Variable | None = None) -> None:
        self._texts = texts
        self._link_set = LinkSet(heap)
        self._assemblies: dict[Forms, Assembly] = {}
        self._kernels: dict[str, PtxKernel] = {}

    def load(self) -> dict[Forms, Assembly]:
        """Raises `CompileError` if the PTX is missing or wrong."""
        with self._link_set.lock:
            if not self._assemblies:
                with waiting("reading the device code of the program"):
                    self._assemblies = dict(_file(text, self._link_set) for text in self._texts())
                self._link_set.files = list(self._assemblies)
                for assembly in (all_of_them := list(self._assemblies.values())):
                    assembly.linked_with = all_of_them
            return self._assemblies

    def kernel_symbols(self) -> list[str]:
        routines = (r for file in self.load() for r in file.loaded.outline.routines.values())
        return list({each.name: None for each in routines if each.is_kernel and each.body})

    def kernel_by_symbol(self, symbol: str) -> PtxKernel:
        with self._link_set.lock:
            if symbol not in self._kernels:
                self._kernels[symbol] = self._kernel(symbol)
            return self._kernels[symbol]

    def __getitem__(self, symbol: str) -> PtxKernel:
        return self.kernel_by_symbol(symbol)

    def _kernel(self, symbol: str) -> PtxKernel:
        files, home = self.load(), self._link_set.home_of(symbol)
        for file, assembly in files.items():
            routine = file.loaded.outline.routines.get(symbol)
            if routine and routine.is_kernel and routine.body and home in (None, file.loaded):
                return PtxKernel(file, routine, assembly, (self, symbol))
        raise UnknownName(f"the module has no kernel {symbol}")

    def variable_by_symbol(self, symbol: str) -> Variable:
        for file in self.load():
            if found := file.loaded.persistent_variables().get(symbol):
                return found
        raise UnknownName(f"the module has no variable {symbol}")

    def managed_symbols(self) -> list[str]:
        found = []
        for outline in (file.loaded.outline for file in self.load()):
            text = outline.text.content
            for name, variable in outline.variables.items():
                if ".managed" in text[variable.position : text.find(";", variable.position)]:
                    found.append(name)
        return found

    def undefined_functions(self) -> list[str]:
        """Those that a file uses, and that neither another nor the driver has."""
        return [
            name
            for outline in (file.loaded.outline for file in self.load())
            for name, routine in outline.routines.items()
            if routine.body is None
            and name not in outline.aliases
            and not _IN_THE_DRIVER.fullmatch(name)
            and self._link_set.home_of(name) is None
            and len(re.findall(rf"(?<!\w){re.escape(name)}(?![\w$])", outline.text.content)) > 1
        ]

    @staticmethod
    def assembler_errors(ptx: str, target: Target) -> str:
        """As the driver's log has them."""
        own = _SPECIFIC_TARGET.search(ptx)
        verdict = Assembler(ptx, None, False).parse(own[1] if own else target.architecture)
        return "\n".join(f"ptxas, line {line}: {text}" for line, text in verdict.errors)


def _file(text: str, link_set: LinkSet) -> tuple[Forms, Assembly]:
    try:
        ptx, source = carried.split(text)
    except ValueError:
        raise CompileError("the source that the PTX carries is damaged: build it again") from None
    compiled, request, name = Compiled(ptx), None, f"module-{digest(ptx.encode())[:8]}.ptx"
    fmad = source is None or not _NO_FUSION.search(" ".join(source.assembler_options))
    for path, content in source.texts.items() if source else ():
        remember_source(path, content)
    if source is not None and source.made(ptx):
        compiled, request = again.as_if_compiled_here(ptx, source)
        name = f"{source.file}.ptx"
    forms = Forms(compiled, request, name, fmad, None, link_set)
    outline = forms.loaded.outline
    if reason := module_refusal(Version.parse(outline.version), outline.architecture):
        raise CompileError(reason, outline.text.span(compiled.ptx.find(".target")))
    return forms, Assembly(outline, request)
