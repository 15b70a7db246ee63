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

import attrs
import numpy as np

from simwarp.device.binding import AsWritten, Binding, PointerNames, RawParameters
from simwarp.device.clusters import ClusterRules
from simwarp.device.kernel import Kernel
from simwarp.diagnostics.errors import CompileError, LaunchError
from simwarp.diagnostics.findings import Index3
from simwarp.diagnostics.source import Span
from simwarp.diagnostics.waiting import waiting
from simwarp.engine.address_map import Pointer
from simwarp.frontend.lazy_functions import Problem
from simwarp.frontend.ptx.arguments import pack
from simwarp.frontend.ptx.assembly import Assembly
from simwarp.frontend.ptx.forms import Forms
from simwarp.frontend.ptx.function import kernel_parameters
from simwarp.frontend.ptx.linker import Linked, Linker
from simwarp.frontend.ptx.names import FunctionName, is_all_library, stable_name
from simwarp.frontend.ptx.signature import Parameter, describe, pointer_names, pointers_within
from simwarp.frontend.ptx.special_registers import WORKSPACE
from simwarp.frontend.ptx.symbols import MAX_PARAMETER_BYTES, lay_out
from simwarp.frontend.ptx.syntax import Routine
from simwarp.ir import Program
from simwarp.ir.usage import Usage
from simwarp.targets import Target
from simwarp.targets.features import feature_refusal, instruction_refusal
from simwarp.targets.gates import Architecture
from simwarp.version import Version

MAX_LISTED = 100
MAX_STATEMENTS_AS_WRITTEN = 200_000
"""Of a kernel's own body. One of CUTLASS's has more, and would take many minutes to prepare."""


@attrs.frozen
class Attributes:
    """What a program may ask of its kernel."""

    registers: int
    static_shared_bytes: int
    local_bytes: int
    constant_bytes: int
    max_threads: int | None
    """As its launch bounds say."""
    ptx_version: int
    binary_version: int
    """The numbers of the architectures, such as 90, that the PTX and the machine code are for."""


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
        # With none of the user's code there is nothing to judge as written, and that is slow.
        self._has_two_forms = forms.are_two and not is_all_library(routine.name)

    def __repr__(self) -> str:
        return f"<kernel {self._function.signature}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, self._found_by

    @cached_property
    def _source(self) -> str:
        start = self._linker.body(self._routine).source
        source = self._debug.request.text if self._debug.request else ""
        if start is not None and self._function.identifier not in source:
            # A name from a file that the PTX points to; which may be anything, even a device.
            readable = start.file in linecache.cache or os.path.isfile(start.file)
            source = "".join(linecache.getlines(start.file)) if readable else ""
        return source

    @cached_property
    def _buffer_size(self) -> int:
        size = kernel_parameters(self._routine)[1]
        return size + -size % 16  # room for a load that the compiler has rounded up

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        placed, _ = kernel_parameters(self._routine)
        return describe(placed, self._function, self._source, self._debug)

    @cached_property
    def parameter_places(self) -> list[tuple[int, int]]:
        """The offset and the size of each in `RawParameters`, which is CUDA's own layout."""
        placed, _ = lay_out(self._routine.parameters, 0)
        return [(each.offset, each.declaration.size) for each in placed]

    @cached_property
    def _raw_parts(self) -> list[tuple[slice, slice]]:
        """Of the buffer, and of the raw bytes. Parameters that keep their distance are one part."""
        parts: dict[int, tuple[int, int]] = {}
        for (ours, _), (given, size) in zip(_places(self._routine), self.parameter_places):
            parts[ours - given] = parts.get(ours - given, (given,))[0], given + size
        return [(slice(a + shift, b + shift), slice(a, b)) for shift, (a, b) in parts.items()]

    @cached_property
    def _names(self) -> PointerNames:
        return pointer_names(kernel_parameters(self._routine)[0], self._function, self._source)

    @property
    def _max_threads(self) -> int | None:
        directives = self._routine.directives
        return math.prod(directives["maxntid"]) if "maxntid" in directives else None

    def _dimensions(self, directive: str) -> Index3 | None:
        x, y, z, *_ = (*self._routine.directives.get(directive, ()), 1, 1, 1)
        return (x, y, z) if directive in self._routine.directives else None

    @cached_property
    def cluster_rules(self) -> ClusterRules:
        directives = self._routine.directives
        return ClusterRules(
            required=self._dimensions("reqnctapercluster"),
            must_be_set="explicitcluster" in directives,
            most_blocks=next(iter(directives.get("maxclusterrank", ())), None),
            counts_clusters="blocksareclusters" in directives,
        )

    def _used(self, target: Target, listed: bool = False) -> Usage | None:
        used = self._assembly.usage(self._routine, target, listed)
        is_linked = len(self._assembly.linked_with) > 1
        if used and is_linked and self._linker.link(self._routine).spans_files:
            return self._assembly.with_callees(used, self._routine, target)
        return used

    def usage(self, target: Target) -> Attributes:
        """From ptxas, whether or not simwarp can run the kernel."""
        outline, used = self._linker.outline, self._used(target)
        if used is None:
            self._accept(target)  # which raises what ptxas objects to
            raise CompileError(f"ptxas does not say what {self.name} uses")
        names = outline.architecture, target.architecture
        own, machine = filter(None, map(Architecture.parse, names))
        required = self._routine.directives.get("reqntid")
        return Attributes(
            used.registers,
            used.static_shared_bytes,
            used.stack_bytes,
            sum(each.size for each in outline.variables.values() if each.space == "const"),
            math.prod(required) if required else self._max_threads,
            own.number,
            machine.number,
        )

    def _program(self, args: Sequence[Any], target: Target) -> Program:
        return self._accept(target)[0].program

    def _bind(self, args: Sequence[Any], target: Target) -> Binding:
        linked, usage = self._accept(target)
        pointers: list[Pointer]
        if isinstance(args, RawParameters):
            buffer, pointers, names = self._copied(args), [], self._names
            cooperative = args.cooperative
        else:
            buffer, pointers = pack(self.name, self.parameters, self._buffer_size, args)
            names, cooperative = {}, linked.cooperative
        if cooperative and linked.cooperative:
            pointers.append(_workspace())
        return Binding(
            linked.program,
            buffer,
            pointers,
            required_block=self._dimensions("reqntid"),
            cluster_rules=self.cluster_rules,
            max_threads=self._max_threads,
            cooperative=cooperative,
            registers=usage.registers if usage else None,
            usage=partial(self._used, target, listed=True),
            large_static_shared=self._linker.outline.architecture.endswith("a"),
            as_written=partial(self._as_written, target) if self._has_two_forms else None,
            names=names,
        )

    def _copied(self, raw: RawParameters) -> bytearray:
        buffer = bytearray(self._buffer_size)
        for ours, given in self._raw_parts:
            if len(raw) < given.stop:
                needed = sum(self.parameter_places[-1])
                raise LaunchError(f"{self.name} takes {needed} bytes of arguments, not {len(raw)}")
            buffer[ours] = raw[given]
        return buffer

    def _as_written(self, target: Target) -> AsWritten | str:
        if target not in self._written:
            with waiting(f"preparing the debug build of {self.name}"):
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
        if routine.statements > MAX_STATEMENTS_AS_WRITTEN:
            most = MAX_STATEMENTS_AS_WRITTEN
            return f"it has {routine.statements:,} statements, and the limit is {most:,}"
        try:
            linked = linker.link(routine)
        except CompileError as error:
            return str(error).partition("\n")[0]
        for span, reason in _problems(linker, linked, target):
            return f"{span}: {reason}"
        lacks_workspace = linked.cooperative and not self._accept(target)[0].cooperative
        restricted = {each.offset for each in self.parameters if each.is_restricted}
        names: dict[int, tuple[str, int]] = {}
        if self._forms.is_from_a_build:
            placed, _ = kernel_parameters(self._routine)
            declared = self._debug.declared(self._function, placed)
            names = {**self._names, **dict(pointers_within(placed, declared))}
        more = (_workspace(),) * lacks_workspace
        return AsWritten(linked.program, linked.own_variables, more, restricted, names)

    def _accept(self, target: Target) -> tuple[Linked, Usage | None]:
        if target in self._accepted:
            return self._accepted[target]
        outline, routine = self._linker.outline, self._routine
        start = outline.text.span(routine.position)
        if reason := feature_refusal("ptx", target):
            raise CompileError(f"{self.name} is CUDA C++ or PTX, and {reason}")
        with waiting(f"preparing {self.name}"):
            linked = self._linker.link(routine)
            problems = _problems(self._linker, linked, target)
        if sum(parameter.size for parameter in routine.parameters) > MAX_PARAMETER_BYTES:
            problems.append((start, f"the parameters exceed {MAX_PARAMETER_BYTES} bytes"))
        if not problems:
            problems, usage = self._assembly.judge(routine, target, linked.cooperative)
        if problems:
            raise cannot_run(self.name, problems)
        if usage and linked.spans_files:
            usage = self._assembly.with_callees(usage, routine, target)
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


def cannot_run(kernel: str, problems: Iterable[Problem]) -> CompileError:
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
