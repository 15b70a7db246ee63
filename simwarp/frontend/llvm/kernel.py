"""A kernel of a HIP or Ascend C module."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from simwarp.device.binding import AsWritten, Binding, PointerNames, RawParameters
from simwarp.device.kernel import Kernel
from simwarp.diagnostics.errors import CompileError, LaunchError
from simwarp.diagnostics.waiting import waiting
from simwarp.engine.address_map import Pointer
from simwarp.frontend.llvm.ascend import effects_outside_threads
from simwarp.frontend.llvm.calls import GRID_BARRIER
from simwarp.frontend.llvm.function import parameter_places
from simwarp.frontend.llvm.linker import Linker
from simwarp.frontend.llvm.outline import Outline
from simwarp.frontend.llvm.syntax import Routine
from simwarp.frontend.ptx.arguments import pack
from simwarp.frontend.ptx.kernel import Attributes, cannot_run
from simwarp.frontend.ptx.names import FunctionName
from simwarp.frontend.ptx.signature import Parameter, pointers_in
from simwarp.ir import Program, Space, Variable
from simwarp.targets import Target
from simwarp.toolchains.c_types import CType
from simwarp.toolchains.clang import Usage, usage_of
from simwarp.toolchains.dialects import ASCEND, Dialect


class Forms:
    """A source as it is optimised, and as it is written."""

    def __init__(
        self,
        file: str,
        dialect: Dialect,
        optimised: str,
        written: Callable[[], str],
        relative: Linker | None = None,
        heap: Variable | None = None,
    ) -> None:
        """Both are LLVM IR."""
        self.dialect, self._ir, self._written = dialect, optimised, written
        self.optimised = Linker(Outline(optimised, f"{file}.ll"), relative, heap=heap)
        self.has_grid_barrier = "@__simwarp_grid_barrier(" in optimised

    @cached_property
    def as_written(self) -> Linker | str:
        """Or why there is none."""
        try:
            outline = Outline(self._written(), self.optimised.outline.file)
        except CompileError as error:
            return str(error).partition("\n")[0]
        return Linker(outline, self.optimised, is_as_written=True)

    @cached_property
    def usage(self) -> dict[str, Usage]:
        return {} if self.dialect == ASCEND else usage_of(self._ir, self.dialect.architecture)


def _register_type(type: CType) -> str:
    """How `pack` is to take a value."""
    if type.kind == "wide":
        return "b128"
    return "" if type.dtype is None or type.dtype.kind not in "iubf" else f"b{8 * type.size}"


class HipKernel(Kernel):
    """Lowered at its first launch, so that a module loads whatever its other kernels need."""

    def __init__(self, forms: Forms, routine: Routine, found_by: tuple[Any, str]) -> None:
        """`found_by` is a module and a key in it."""
        self._forms, self._routine, self._found_by = forms, routine, found_by
        self._function = FunctionName.of(routine.name)
        self.name = self._function.name
        # As written, its scans exchange words that have unset padding in them.
        self._is_rocprims = routine.name.startswith("_ZN7rocprim")
        if self._is_rocprims:
            self.name = self.name.partition("<")[0]  # the rest may fill a page
        self.parameter_places = parameter_places(routine)
        """The offset and the size of each in `RawParameters`, which is HIP's own layout."""
        self._size = sum(self.parameter_places[-1]) if routine.arguments else 0

    def __repr__(self) -> str:
        return f"<kernel {self._function.signature}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, self._found_by

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        declared = list(self._forms.optimised.debug.parameters(self._routine))
        if len(declared) != len(self.parameter_places):
            raise CompileError(f"the compiler does not describe the parameters of {self.name}")
        return tuple(
            Parameter(
                name or f"argument {number}",
                *place,
                _register_type(type),
                type.name,
                type.kind == "pointer",
                type,
                lambda: None,
                is_restricted,
            )
            for number, (place, (name, type, is_restricted)) in enumerate(
                zip(self.parameter_places, declared)
            )
        )

    @cached_property
    def _names(self) -> PointerNames:
        found = (pointers_in(p.name, p.offset, p.type) for p in self.parameters if p.type)
        return {offset: named for each in found for offset, named in each}

    def usage(self, target: Target) -> Attributes:
        """From the compiler's back end, whether or not simwarp can run the kernel. What that does
        not know is 0."""
        used = self._forms.usage.get(self._routine.name) or Usage(None, 0, 0)
        variables = self._forms.optimised.persistent_variables().values()
        version = 10 * target.version.major + target.version.minor
        return Attributes(
            used.registers or 0,
            used.lds_bytes,
            used.scratch_bytes,
            sum(each.size for each in variables if each.space is Space.CONST),
            self._routine.max_threads,
            version,
            version,
        )

    @cached_property
    def _optimised(self) -> Program:
        with waiting(f"preparing {self.name}"):
            program, problems = self._forms.optimised.link(self._routine)
        if problems := problems or list(effects_outside_threads(program)):
            raise cannot_run(self.name, problems)
        return program

    def _program(self, args: Sequence[Any], target: Target) -> Program:
        dialect = self._forms.dialect
        if (target.architecture, target.warp_size) != (dialect.architecture, dialect.warp_size):
            raise CompileError(
                f"{self.name} is {dialect.name}, compiled for {dialect.architecture} with "
                f"{dialect.warp_size} lanes, and cannot run on {target.name}: choose the target "
                f"{dialect.target}"
            )
        return self._optimised

    def _bind(self, args: Sequence[Any], target: Target) -> Binding:
        program, room = self._program(args, target), self._size + -self._size % 16
        if not isinstance(args, RawParameters):
            buffer, pointers = pack(self.name, self.parameters, room, args)
        elif len(args) >= self._size:
            buffer, pointers = bytearray(args[: self._size]).ljust(room, b"\0"), []
        else:
            raise LaunchError(f"{self.name} takes {self._size} bytes of arguments, not {len(args)}")
        has_barrier = self._routine in self._forms.optimised.cooperative
        cooperative = args.cooperative if isinstance(args, RawParameters) else has_barrier
        if self._forms.has_grid_barrier:
            if self._size > GRID_BARRIER:
                raise LaunchError(f"{self.name} has over {GRID_BARRIER} bytes of arguments")
            buffer = buffer.ljust(GRID_BARRIER + 16, b"\0")
            barrier = Pointer(GRID_BARRIER, "the grid barrier", np.zeros(1, np.uint32))
            pointers += [barrier] * (cooperative and has_barrier)
        usage = self._forms.usage.get(self._routine.name)
        return Binding(
            program,
            buffer,
            pointers,
            max_threads=self._routine.max_threads,
            cooperative=cooperative,
            registers=usage.registers if usage else None,
            large_static_shared=True,
            as_written=None if self._is_rocprims else lambda: self._as_written,
            names=self._names if isinstance(args, RawParameters) else {},
        )

    @cached_property
    def _as_written(self) -> AsWritten | str:
        linker = self._forms.as_written
        if isinstance(linker, str):
            return linker
        routine = linker.routine(self._routine.name)
        if routine is None or parameter_places(routine) != self.parameter_places:
            return "its parameters are laid out differently"
        try:
            with waiting(f"preparing the debug build of {self.name}"):
                program, problems = linker.link(routine)
        except CompileError as error:
            return str(error).partition("\n")[0]
        for span, reason in problems:
            return f"{span}: {reason}"
        if routine in linker.cooperative and not self._forms.has_grid_barrier:
            return "only one form has a barrier for the grid"
        own = linker.own_variables.intersection(program.variables)
        restricted = {each.offset for each in self.parameters if each.is_restricted}
        return AsWritten(program, own, restricted=restricted)
