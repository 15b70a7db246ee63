"""A kernel of a PTX module."""

from __future__ import annotations

import linecache
import math
import operator
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from simwarp.device.binding import AsWritten, Binding
from simwarp.device.kernel import Kernel
from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.engine.address_map import Pointer
from simwarp.frontend.ptx.arguments import pack
from simwarp.frontend.ptx.assembly import Assembly
from simwarp.frontend.ptx.forms import Forms
from simwarp.frontend.ptx.function import kernel_parameters
from simwarp.frontend.ptx.linker import Linked, Linker, Problem
from simwarp.frontend.ptx.names import FunctionName, stable_name
from simwarp.frontend.ptx.outline import CLUSTER_DIRECTIVES
from simwarp.frontend.ptx.signature import Parameter, describe
from simwarp.frontend.ptx.special_registers import WORKSPACE
from simwarp.frontend.ptx.symbols import MAX_PARAMETER_BYTES
from simwarp.frontend.ptx.syntax import Routine
from simwarp.ir import Program
from simwarp.targets import Target
from simwarp.targets.features import feature_refusal, instruction_refusal
from simwarp.toolchains.ptxas import Usage
from simwarp.version import Version

MAX_LISTED = 100


class PtxKernel(Kernel):
    """Lowered at its first launch, so that a module loads whatever its other kernels need."""

    def __init__(
        self,
        forms: Forms,
        routine: Routine,
        assembly: Assembly,
        found_by: tuple[Any, str],
    ) -> None:
        """`found_by` is a module and a key in it."""
        self._forms, self._linker = forms, forms.loaded
        self._routine = routine
        self._assembly = assembly
        self._debug = forms.debug
        self._found_by = found_by
        self._function = FunctionName.of(routine.name)
        self._accepted: dict[Target, tuple[Linked, Usage | None]] = {}
        self._written: dict[Target, AsWritten | str] = {}
        self.name = self._function.name

    def __repr__(self) -> str:
        return f"<kernel {self._function.signature}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, self._found_by

    @cached_property
    def _layout(self) -> tuple[tuple[Parameter, ...], int]:
        placed, size = kernel_parameters(self._routine)
        start = self._linker.body(self._routine).source
        source = self._debug.request.text if self._debug.request else ""
        if start is not None and self._function.identifier not in source:
            # A name from a file that the PTX points to; which may be anything, even a device.
            readable = start.file in linecache.cache or os.path.isfile(start.file)
            source = "".join(linecache.getlines(start.file)) if readable else ""
        # Room for a load that the compiler has rounded up.
        return describe(placed, self._function, source, self._debug), size + -size % 16

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self._layout[0]

    def _program(self, args: Sequence[Any], target: Target) -> Program:
        return self._accept(target)[0].program

    def _bind(self, args: Sequence[Any], target: Target) -> Binding:
        linked, usage = self._accept(target)
        buffer, pointers = pack(self.name, *self._layout, args)
        if linked.cooperative:
            pointers.append(_workspace())
        directives = self._routine.directives
        x, y, z, *_ = (*directives.get("reqntid", ()), 1, 1, 1)
        return Binding(
            linked.program,
            buffer,
            pointers,
            required_block=(x, y, z) if "reqntid" in directives else None,
            max_threads=math.prod(directives["maxntid"]) if "maxntid" in directives else None,
            cooperative=linked.cooperative,
            registers=usage.registers if usage else None,
            large_static_shared=self._linker.outline.architecture.endswith("a"),
            as_written=partial(self._as_written, target) if self._forms.are_two else None,
        )

    def _as_written(self, target: Target) -> AsWritten | str:
        if target not in self._written:
            self._written[target] = self._link_as_written(target)
        return self._written[target]

    def _link_as_written(self, target: Target) -> AsWritten | str:
        linker, name = self._forms.as_written, stable_name(self._routine.name)
        if isinstance(linker, str):
            return linker
        kernels = (each for each in linker.outline.routines.values() if each.is_kernel)
        routine = next((each for each in kernels if stable_name(each.name) == name), None)
        if routine is None or _places(routine) != _places(self._routine):
            return "its parameters are laid out differently"
        try:
            linked = linker.link(routine)
        except CompileError as error:
            return str(error).partition("\n")[0]
        for span, reason in _problems(linker, linked, target):
            return f"{span}: {reason}"
        own = set(linked.program.variables).difference(self._linker.persistent_variables().values())
        lacks_workspace = linked.cooperative and not self._accept(target)[0].cooperative
        restricted = {each.offset for each in self.parameters if each.is_restricted}
        return AsWritten(linked.program, own, (_workspace(),) * lacks_workspace, restricted)

    def _accept(self, target: Target) -> tuple[Linked, Usage | None]:
        if target in self._accepted:
            return self._accepted[target]
        outline, routine = self._linker.outline, self._routine
        start = outline.text.span(routine.position)
        if reason := feature_refusal("ptx", target):
            raise CompileError(f"{self.name} is CUDA C++ or PTX, and {reason}")
        linked = self._linker.link(routine)
        problems = _problems(self._linker, linked, target)
        for directive in sorted(CLUSTER_DIRECTIVES & routine.directives.keys()):
            problems.append((start, f".{directive}: thread-block clusters are not supported"))
        if sum(parameter.size for parameter in routine.parameters) > MAX_PARAMETER_BYTES:
            problems.append((start, f"the parameters exceed {MAX_PARAMETER_BYTES} bytes"))
        if not problems:
            problems, usage = self._assembly.judge(routine, target, linked.cooperative)
        if problems:
            raise _listed(self.name, problems)
        self._accepted[target] = linked, usage
        return linked, usage


def _workspace() -> Pointer:
    return Pointer(WORKSPACE.offset, "the grid barrier", np.zeros(2, np.uint32))


def _places(kernel: Routine) -> list[tuple[int, int]]:
    return [(each.offset, each.declaration.size) for each in kernel_parameters(kernel)[0]]


def _problems(linker: Linker, linked: Linked, target: Target) -> list[Problem]:
    version, architecture = Version.parse(linker.outline.version), linker.outline.architecture
    return linked.problems + [
        (span, reason)
        for spelling, span in linked.spellings.items()
        if (reason := instruction_refusal(spelling, version, architecture, target))
    ]


def _listed(kernel: str, problems: Iterable[Problem]) -> CompileError:
    """One error that lists each problem once, with all its lines."""
    places: dict[str, dict[Span, None]] = defaultdict(dict)
    for span, message in problems:
        places[message][Span(span.file, span.line)] = None
    lines = [f"{kernel} cannot run:"]
    for message, spans in list(places.items())[:MAX_LISTED]:
        first, *others = spans
        also = [str(span.line if span.file == first.file else span) for span in others[:20]]
        more = f" (also at {', '.join(also)}{', ...' * (len(others) > 20)})" if others else ""
        lines.append(f"  {first}: {message}{more}")
    if len(places) > MAX_LISTED:
        lines.append(f"  and {len(places) - MAX_LISTED} more")
    return CompileError("\n".join(lines), next(iter(next(iter(places.values())))))
