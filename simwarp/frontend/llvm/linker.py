"""Gathers what a kernel needs of its module: functions, lowered on demand, and variables."""

from __future__ import annotations

from functools import cached_property, partial

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.frontend.lazy_functions import LazyFunction, Problem
from simwarp.frontend.llvm.debug import DebugInfo
from simwarp.frontend.llvm.frame import shape_of
from simwarp.frontend.llvm.function import lower_function
from simwarp.frontend.llvm.lowering import Lowering, Value, malformed
from simwarp.frontend.llvm.memory import displaced, steps
from simwarp.frontend.llvm.outline import Outline
from simwarp.frontend.llvm.source_rules import SourceRules
from simwarp.frontend.llvm.syntax import Definition, Global, Routine, Statement, Typed
from simwarp.frontend.llvm.types import CONSTANT, GENERIC, GLOBAL, LDS
from simwarp.frontend.ptx.linker import MAX_VARIABLE_BYTES
from simwarp.frontend.ptx.linking import LinkSet
from simwarp.frontend.ptx.names import FunctionName, variable_name
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.ir import AddressOf, Function, Imm, Link, Program, Space, Variable
from simwarp.ir.addresses import code_address
from simwarp.toolchains.libraries import is_library

_SPACES = {GENERIC: Space.GLOBAL, GLOBAL: Space.GLOBAL, LDS: Space.SHARED, CONSTANT: Space.CONST}
_IN_ROCPRIMS_KERNEL = "_ZZN7rocprim"
"""Only its own code uses such a variable, and its scans race on one for a value that is dropped."""


@attrs.define(eq=False)
class Unit(LazyFunction):
    """A function, and what lowering it found out."""

    routine: Routine
    parameter_bytes: int = 0
    has_grid_barrier: bool = False


class Linker:
    def __init__(
        self,
        outline: Outline,
        relative: Linker | None = None,
        is_as_written: bool = False,
        heap: Variable | None = None,
    ) -> None:
        """A `relative` was compiled from the same source, and shares its named variables."""
        self.outline, self.is_as_written, self._relative = outline, is_as_written, relative
        self.debug = DebugInfo(outline)
        self._link_set: LinkSet = relative._link_set if relative else LinkSet(heap)
        self.heap = self._link_set.heap
        self.own_variables: set[Variable] = set()
        """Those that no relative has."""
        self.cooperative: set[Routine] = set()
        """Of the kernels that have been linked, those that ask for the grid's barrier."""
        self._units: dict[tuple[Routine, Span | None], Unit] = {}
        self._rules: dict[Routine, SourceRules] = {}
        self._variables: dict[str, Variable] = {}

    def link(self, kernel: Routine) -> tuple[Program, list[Problem]]:
        with self._link_set.lock:
            variables = self.persistent_variables()
            units = self.unit(kernel).with_all_callees(partial(lower_function, self))
        if any(unit.has_grid_barrier for unit in units):
            self.cooperative.add(kernel)
        program = Program(
            units[0].function,
            tuple(variables.values()),
            starts_unset=True,
            unoptimised=self.is_as_written,
        )
        return program, [problem for unit in units for problem in unit.problems]

    def unit(self, routine: Routine, caller: Span | None = None) -> Unit:
        """A function of a library is lowered once for each of the user's lines that calls it."""
        start = self.debug.start(routine)
        if caller is None or is_library(caller.file) or (start and not is_library(start.file)):
            caller = None
        else:
            caller = attrs.evolve(caller, callers=())  # inlining adds them
        if (routine, caller) not in self._units:
            name, address = FunctionName.of(routine.name).name, code_address(routine.name)
            function = Function(name, address=address)
            self._units[routine, caller] = Unit(routine, caller=caller, function=function)
        return self._units[routine, caller]

    def test_as_written(self, lowering: Lowering, what: Statement, operands: list[Value]) -> None:
        if self.is_as_written and lowering.in_users_line:
            if (routine := lowering.unit.routine) not in self._rules:
                self._rules[routine] = SourceRules(self, routine)
            self._rules[routine].before(lowering, what, operands)

    def routine(self, name: str) -> Routine | None:
        alias = self.outline.aliases.get(name)
        name = alias.value.name if alias and isinstance(alias.value, Global) else name
        return self.outline.routines.get(name)

    def address(self, name: str) -> AddressOf | Imm:
        if routine := self.routine(name):
            return Imm(code_address(routine.name))
        if name not in self.outline.variables:
            raise Refusal(f"{variable_name(name)} is not defined in this module")
        return AddressOf(self._variable(self.outline.variables[name]))

    def _variable(self, definition: Definition) -> Variable:
        if definition.name not in self._variables:
            inherited = self._inherited(definition)
            self._variables[definition.name] = variable = inherited or _new_variable(definition)
            if not inherited and definition.space == CONSTANT and definition.initial.value is None:
                variable.unset = self.debug.lacks_initialiser(definition.description)
            self.own_variables |= set() if inherited else {variable}
        return self._variables[definition.name]

    def _inherited(self, definition: Definition) -> Variable | None:
        if self._relative is None or definition.is_private or definition.space == LDS:
            return None
        other = self._relative.outline.variables.get(definition.name)
        is_alike = other is not None and other.initial.type == definition.initial.type
        return self._relative.persistent_variables().get(definition.name) if is_alike else None

    def persistent_variables(self) -> dict[str, Variable]:
        """The module's global and constant variables, by symbol, with their initial values."""
        with self._link_set.lock:
            return self._module_variables

    @cached_property
    def _module_variables(self) -> dict[str, Variable]:
        found = {}
        for name, definition in self.outline.variables.items():
            if definition.space == LDS or _obstacle(definition):
                continue
            variable = found[name] = self._variable(definition)
            if variable in self.own_variables:
                variable.initial, variable.links = bytearray(), []
                try:
                    self._fill(variable, 0, definition.initial)
                except Refusal as refusal:
                    raise CompileError(f"the initial value of {variable.name}: {refusal}") from None
        return found

    def _fill(self, variable: Variable, offset: int, initial: Typed) -> None:
        data = initial.value
        if isinstance(data, tuple):
            for item, (start, _) in zip(data, initial.type.parts()):
                self._fill(variable, offset + start, item)
            return
        if isinstance(data, Global | Statement):
            address = self._constant_address(initial)
            if isinstance(address, AddressOf):
                variable.links.append(Link(offset, address))
                return
            data = address.bits
        if isinstance(data, int):
            data = data.to_bytes(initial.type.size, "little")
        if isinstance(data, bytes):
            variable.initial += bytes(offset - len(variable.initial)) + data
        elif data is not None:
            raise malformed("it is no constant")

    def _constant_address(self, operand: Typed) -> AddressOf | Imm:
        given = operand.value
        if operand.type.bits == 64:
            if isinstance(given, Global):
                return self.address(given.name)
            if given is None or isinstance(given, int):
                return Imm(given or 0)
        if operand.type.bits == 64 and isinstance(given, Statement) and given.operands:
            base, *indices = given.operands
            if given.opcode in ("addrspacecast", "ptrtoint", "inttoptr"):
                return self._constant_address(base)
            numbers = [(each.type, each.value) for each in indices]
            values = [Value(type, (Imm(n),)) for type, n in numbers if isinstance(n, int)]
            if given.opcode == "getelementptr" and len(values) == len(indices):
                offset = sum(step for _, step in steps(given.type, values))
                return displaced(self._constant_address(base), offset)
        raise Refusal("only numbers and the addresses of functions and variables are supported")


def _obstacle(definition: Definition) -> str | None:
    name, size = variable_name(definition.name), definition.initial.type.size
    if definition.space not in _SPACES:
        return f"{name} is in address space {definition.space}, which is not supported"
    if definition.is_external and definition.space != LDS:
        return f"{name} is not defined in this module"
    if size > MAX_VARIABLE_BYTES:
        return f"{name} has {size} bytes; the limit is {MAX_VARIABLE_BYTES}"
    return None


def _new_variable(definition: Definition) -> Variable:
    if obstacle := _obstacle(definition):
        raise Refusal(obstacle)
    type, dynamic = definition.initial.type, definition.is_external
    shape, item_size = shape_of(type)
    return Variable(
        variable_name(definition.name),
        _SPACES[definition.space],
        0 if dynamic else max(type.size, 1),
        definition.align,
        dynamic,
        item_size,
        shape=() if dynamic else shape,
        races_by_design=definition.name.startswith(_IN_ROCPRIMS_KERNEL),
    )
