"""The device code of a built HIP program, by the symbols that its host code registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from simwarp.diagnostics.source import remember_source
from simwarp.frontend.llvm.kernel import Forms, HipKernel
from simwarp.frontend.module import UnknownName
from simwarp.ir import Variable
from simwarp.toolchains.clang import linked
from simwarp.toolchains.dialects import DIALECTS
from simwarp.toolchains.hip_images import Image


def forms_of(images: Sequence[Image], heap: Variable) -> Forms:
    """Several are linked."""
    for path, text in (pair for image in images for pair in image.texts):
        remember_source(path, text)
    optimised = linked([image.optimised for image in images], optimise=True)
    written = [image.as_written for image in images]
    file, dialect = images[0].file, DIALECTS[images[0].language]
    return Forms(file, dialect, optimised, lambda: linked(written, optimise=False), heap=heap)


class HipBinary:
    """It is read at the first use."""

    def __init__(self, forms: Callable[[], Forms]) -> None:
        self._forms = cache(forms)
        self._kernels: dict[str, HipKernel] = {}

    def kernel_symbols(self) -> list[str]:
        routines = self._forms().optimised.outline.routines
        return [symbol for symbol, routine in routines.items() if routine.is_kernel]

    def __getitem__(self, symbol: str) -> HipKernel:
        if symbol not in self._kernels:
            routine = self._forms().optimised.routine(symbol)
            if routine is None or not routine.is_kernel:
                raise UnknownName(f"the module has no kernel {symbol}")
            self._kernels[symbol] = HipKernel(self._forms(), routine, (self, symbol))
        return self._kernels[symbol]

    def variable_by_symbol(self, symbol: str) -> Variable:
        if found := self._forms().optimised.persistent_variables().get(symbol):
            return found
        raise UnknownName(f"the module has no variable {symbol}")

    def managed_symbols(self) -> list[str]:
        """Device code does not tell them from others. A program registers its own."""
        return []
