"""Puts a kernel before NVIDIA's assembler, where there is one."""

from __future__ import annotations

import re
from collections.abc import Sequence

import attrs

from simwarp.diagnostics.source import Span
from simwarp.frontend.lazy_functions import Problem
from simwarp.frontend.ptx.names import demangle
from simwarp.frontend.ptx.outline import Outline
from simwarp.frontend.ptx.syntax import Name, Routine
from simwarp.ir.usage import Usage
from simwarp.targets import Target
from simwarp.targets.gates import Architecture
from simwarp.toolchains import Request
from simwarp.toolchains.libraries import is_library
from simwarp.toolchains.nvlink import linked_usage
from simwarp.toolchains.ptxas import Assembler

MAX_ASSEMBLED_BYTES = 512 << 10
"""Of one kernel's PTX. ptxas takes seconds over this much, and its time grows faster still."""
_FROM_THE_DRIVER = ("vprintf", "__assertfail", "malloc", "free")
_LEFT_TO_THE_LAUNCH = "uses too much shared data"
"""The launch holds shared memory against the target's own limits."""
_PLACE = re.compile(r"(?:\.loc|inlined_at)\s+(\d+)\s+(\d+)")


class Assembly:
    """For one module. `request` is the C++ that it was compiled from, and `ptxas` takes the
    place of the installed one."""

    def __init__(self, outline: Outline, request: Request | None, ptxas: str | None = None) -> None:
        self._outline, self._options = outline, request.flags.ptxas if request else ()
        self.linked_with: Sequence[Assembly] = ()
        """All the files of its link, itself among them."""
        self._whole = _is_assembled_whole(outline)
        self._assembler = Assembler(outline.text.content, request, self._whole, ptxas)

    def judge(
        self, kernel: Routine, target: Target, cooperative: bool
    ) -> tuple[list[Problem], Usage | None]:
        """What the assembler objects to, and what the kernel uses if its code was made."""
        machine = self._machine(target)
        # The assembler holds a kernel to the registers that its declared block leaves it.
        fits = not cooperative and not kernel.directives.keys().isdisjoint(("maxntid", "reqntid"))
        if fits or self._size(kernel) > MAX_ASSEMBLED_BYTES:
            verdict = self._assembler.parse(machine)
        else:
            verdict = self._assembler.assemble(machine, kernel.name)
        problems = [
            (self._span(line, kernel), f"ptxas: {re.sub(r'_Z[A-Za-z0-9_]+', _demangled, text)}")
            for line, text in verdict.errors
            if _LEFT_TO_THE_LAUNCH not in text
        ]
        return problems, verdict.kernels.get(kernel.name)

    def usage(self, kernel: Routine, target: Target, listed: bool) -> Usage | None:
        """Whatever it costs to find out."""
        verdict = self._assembler.assemble(self._machine(target), kernel.name, listed)
        return verdict.kernels.get(kernel.name)

    def with_callees(self, own: Usage, kernel: Routine, target: Target) -> Usage:
        """For a kernel that calls into other files, of which the assembler sees one at a time."""
        files = [(each._outline.text.content, each._options) for each in self.linked_with]
        linked = linked_usage(files, self._machine(target))
        registers, stack = linked.get(kernel.name, (own.registers, own.stack_bytes))
        return attrs.evolve(own, registers=registers, stack_bytes=stack, listing=())

    def _machine(self, target: Target) -> str:
        """The target's, unless the module needs another."""
        own, machine = map(Architecture.parse, (self._outline.architecture, target.architecture))
        return str(machine if own and machine and machine.includes(own) else own)

    def _size(self, kernel: Routine) -> int:
        if self._whole:
            return len(self._outline.text.content.partition(".section")[0])
        starts = (each.position for each in self._outline.routines.values())
        later = (start for start in starts if start > kernel.position)
        content = self._outline.text.content
        end = min(later, default=len(content))
        debug = content.find(".section", kernel.position, end)
        return (end if debug < 0 else debug) - kernel.position

    def _span(self, line: int, kernel: Routine) -> Span:
        """The user's line that a line of PTX comes from, or else that line itself."""
        text = self._outline.text
        if not line:
            return text.span(kernel.position)
        for earlier in reversed(text.content.split("\n", line)[:line]):
            if ".entry" in earlier or ".func" in earlier:
                break
            for number, row in _PLACE.findall(earlier):
                file = self._outline.files.get(int(number))
                if file and int(row) and not is_library(file):
                    return Span(file, int(row))
        return Span(text.file, line)


def _is_assembled_whole(outline: Outline) -> bool:
    """ptxas makes one kernel alone only if nothing is external and no variable names a kernel."""
    routines, variables = outline.routines.values(), outline.variables.values()
    undefined = {each.name for each in routines if each.body is None} - outline.aliases.keys()
    named = {v.text for each in variables for _, v in each.initial if isinstance(v, Name)}
    return (
        not undefined.issubset(_FROM_THE_DRIVER)
        or any(each.extern and each.space != "shared" for each in variables)
        or any(each.is_kernel and each.name in named for each in routines)
    )


def _demangled(match: re.Match[str]) -> str:
    return demangle(match[0]) or match[0]
