"""What files share when their device code is linked. A file alone is the simplest case."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from simwarp.diagnostics.errors import CompileError
from simwarp.engine.heap import ALIGNMENT, HEAP_BYTES
from simwarp.frontend.ptx.names import stable_name
from simwarp.frontend.ptx.syntax import Routine
from simwarp.ir import Space, Variable

if TYPE_CHECKING:
    from simwarp.frontend.ptx.forms import Forms
    from simwarp.frontend.ptx.linker import Linker

BUILD_TOGETHER = "Files are linked only in a whole program, built with nvcc -rdc=true"


def new_heap() -> Variable:
    """What `malloc` draws on. Its `size` may be set until a kernel first uses it."""
    return Variable("the heap", Space.GLOBAL, HEAP_BYTES, ALIGNMENT)


class LinkSet:
    """Each file keeps its own text, private names and debug information, and asks here for the
    file that defines a public name. So a file is compiled with `-G` only if a kernel calls it."""

    def __init__(self, heap: Variable | None = None) -> None:
        self.heap = heap or new_heap()
        self.lock = threading.RLock()
        self.files: Sequence[Forms] = ()
        """Empty for a file alone."""
        self.homes: dict[Routine, Linker] = {}
        """Of the functions that one file has asked of another."""
        self.unfilled: list[Callable[[], None]] = []
        """Each gives a variable its initial value. They wait, as variables point at each other."""

    def fill(self) -> None:
        while self.unfilled:
            fill = self.unfilled.pop()
            try:
                fill()
            except BaseException:
                self.unfilled.append(fill)
                raise

    @cached_property
    def _definitions(self) -> dict[str, tuple[Forms, bool]]:
        """The strong one, or else the first weak one."""
        found: dict[str, tuple[Forms, bool]] = {}
        for file in self.files:
            for name, is_weak in file.loaded.outline.public.items():
                if name not in found or (found[name][1] and not is_weak):
                    found[name] = file, is_weak
        return found

    def home_of(
        self, name: str, strong_only: bool = False, as_written: bool = False
    ) -> Linker | None:
        file, is_weak = self._definitions.get(name, (None, False))
        return None if file is None or (is_weak and strong_only) else _form(file, as_written)

    def linkers(self, as_written: bool) -> list[Linker]:
        return [_form(file, as_written) for file in self.files]

    def unique_name(self, loaded: Linker, symbol: str) -> str:
        """The same in both forms, and another for a private function of another file."""
        is_private = "_INTERNAL_" in symbol or "_GLOBAL__N_" in symbol or symbol.startswith("_ZL")
        numbers = (n for n, file in enumerate(self.files) if is_private and file.loaded is loaded)
        return stable_name(symbol) + " " * next(numbers, 0)


def _form(file: Forms, as_written: bool) -> Linker:
    linker = file.as_written if as_written and file.are_two else file.loaded
    if isinstance(linker, str):
        raise CompileError(linker)
    return linker
