"""Gathers what a kernel needs of its module: functions, lowered on demand, and variables."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property, partial

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.frontend.lazy_functions import LazyFunction, Problem
from simwarp.frontend.ptx.body import Body, parse_body
from simwarp.frontend.ptx.constants import constant
from simwarp.frontend.ptx.declarations import OPAQUE
from simwarp.frontend.ptx.frame import WIDEST_ACCESS
from simwarp.frontend.ptx.function import lower_function
from simwarp.frontend.ptx.linking import BUILD_TOGETHER, LinkSet
from simwarp.frontend.ptx.names import FunctionName, stable_name, variable_name
from simwarp.frontend.ptx.outline import Outline
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Declaration, Name, Routine, Scalar
from simwarp.ir import AddressOf, Function, Link, Program, Space, Variable
from simwarp.ir.addresses import WINDOWS, code_address
from simwarp.ir.code import Held
from simwarp.toolchains.debug_scopes import DebugScopes
from simwarp.toolchains.debug_types import DebugTypes
from simwarp.toolchains.libraries import is_library

MAX_VARIABLE_BYTES = 1 << 32
_MOVED_NAME = re.compile(r"\bmov\.[ub]64\s++[\w$%]++\s*+,\s*+([A-Za-z_$][\w$]*+)")
_NUMBERED = re.compile(r"\$|__(unnamed_|T\d|const_\$|constant_|func__|PRETTY_FUNCTION__)")
"""The compiler's own constants, such as strings, whose names differ from form to form."""
_PRIVATE = ("shared", "local")


@attrs.define(eq=False)
class Unit(LazyFunction):
    """A function, and what lowering it found out."""

    linker: Linker
    """Of the file that it is in."""
    routine: Routine
    spellings: dict[str, Span] = attrs.Factory(dict)
    cooperative: bool = False
    parameters_on_stack: bool = False


@attrs.frozen(eq=False)
class Linked:
    program: Program
    problems: list[Problem]
    spellings: dict[str, Span]
    """Each instruction that is used, with the first place."""
    cooperative: bool
    own_variables: set[Variable]
    """Those of its files that no relative has."""
    spans_files: bool


def _lower(unit: Unit) -> None:
    lower_function(unit.linker, unit, unit.linker.body(unit.routine))


class Linker:
    def __init__(
        self,
        outline: Outline,
        fmad: bool,
        relative: Linker | None = None,
        unset: frozenset[str] = frozenset(),
        starts_unset: bool = True,
        debug: Callable[[], DebugTypes] | None = None,
        computed_unset: tuple[Held, ...] = (),
        link_set: LinkSet | None = None,
    ) -> None:
        """A `relative` was compiled from the same source, and shares its named variables. `unset`
        has the symbols of the constants that the source gives no initialiser. `debug` and
        `computed_unset` are for what `-G` made. A relative's `link_set` is this one's too."""
        self.starts_unset, self._debug = starts_unset, debug
        self.computed_unset = computed_unset
        self.outline = outline
        self._fmad = fmad
        self._relative = relative
        self._link_set: LinkSet = relative._link_set if relative else link_set or LinkSet()
        self._lock, self.heap = self._link_set.lock, self._link_set.heap
        self._unset = unset
        self._bodies: dict[Routine, Body] = {}
        self._units: dict[tuple[Routine, Span | None], Unit] = {}
        self._variables: dict[Declaration, Variable] = {}
        self._own_variables: set[Variable] = set()
        self._linked: dict[Routine, Linked] = {}

    @cached_property
    def scopes(self) -> DebugScopes | None:
        return DebugScopes(self._debug(), self.outline.files) if self._debug else None

    def link(self, kernel: Routine) -> Linked:
        with self._lock:
            if kernel not in self._linked:
                self._linked[kernel] = self._link(kernel)
            return self._linked[kernel]

    def _link(self, kernel: Routine) -> Linked:
        units = self.unit(kernel).with_all_callees(_lower)
        files = dict.fromkeys(unit.linker for unit in units)
        variables = dict.fromkeys(v for each in files for v in each.persistent_variables().values())
        spellings: dict[str, Span] = {}
        for unit in reversed(units):
            spellings.update(unit.spellings)
        from_python = any(file.endswith(".py") for file in self.outline.files.values())
        is_triton = "reqntid" in units[0].routine.directives and (
            from_python or "global_smem" in self.outline.variables
        )
        return Linked(
            Program(
                units[0].function,
                tuple(variables),
                self._fmad,
                replicates=is_triton,
                starts_unset=self.starts_unset,
                unoptimised=self._debug is not None,
                in_source_order=self._debug is not None or not self.outline.is_generated,
            ),
            [problem for unit in units for problem in unit.problems],
            spellings,
            any(unit.cooperative for unit in units),
            {variable for each in files for variable in each._own_variables & variables.keys()},
            len(files) > 1,
        )

    def body(self, routine: Routine) -> Body:
        assert routine.body is not None
        if routine not in self._bodies:
            self._bodies[routine] = parse_body(self.outline, routine.body)
        return self._bodies[routine]

    def unit(self, routine: Routine, caller: Span | None = None) -> Unit:
        """A function of a library is lowered once for each of the user's lines that calls it."""
        if self.outline.routines.get(routine.name) is not routine:
            return self._link_set.homes[routine].unit(routine, caller)
        if caller is not None:
            source = self.body(routine).source
            in_ptx = caller.file == self.outline.text.file
            if in_ptx or is_library(caller.file) or (source and not is_library(source.file)):
                caller = None
            else:
                caller = attrs.evolve(caller, callers=())  # inlining adds them
        if (routine, caller) not in self._units:
            address = code_address(self._link_set.unique_name(self._relative or self, routine.name))
            function = Function(FunctionName.of(routine.name).name, address=address)
            self._units[routine, caller] = Unit(self, routine, caller=caller, function=function)
        return self._units[routine, caller]

    def routine(self, name: str) -> Routine | None:
        """The definition that counts, which may be another file's."""
        own = self.outline.routine(name)
        if own and own.body is not None and not self.outline.public.get(own.name):
            return own
        # Weak definitions are all alike, so this file's will do.
        strong_only = own is not None and own.body is not None
        home = self._link_set.home_of(name, strong_only, as_written=self._is_second_form)
        found = home.outline.routine(name) if home else None
        if home is None or found is None:
            return own
        self._link_set.homes[found] = home
        return found

    @property
    def _is_second_form(self) -> bool:
        return self._relative is not None and self._debug is not None

    def symbol(self, name: str) -> Variable | Function | None:
        if name in self.outline.variables:
            return self.variable(self.outline.variables[name])
        routine = self.outline.routine(name)
        return self.unit(routine).function if routine else None

    @cached_property
    def pointed_to(self) -> list[Routine]:
        """The functions whose address is taken anywhere in the module."""
        files = self._link_set.linkers(self._is_second_form) or [self]
        found = {routine: each for each in files for routine in each._pointed_to_here()}
        self._link_set.homes = found | self._link_set.homes
        return list({self.unit(each).function.address: each for each in found}.values())

    def _pointed_to_here(self) -> list[Routine]:
        names = set(_MOVED_NAME.findall(self.outline.text.content))
        for variable in self.outline.variables.values():
            names.update(value.text for _, value in variable.initial if isinstance(value, Name))
        routines = dict.fromkeys(map(self.routine, sorted(names)))
        return [each for each in routines if each and each.body and not each.is_kernel]

    def variable(self, declaration: Declaration) -> Variable:
        """Its initial value is filled in later, since variables may point at each other."""
        if declaration in self._variables:
            return self._variables[declaration]
        shared = self._of_another_file(declaration) or self._inherited(declaration)
        variable = shared or _new_variable(declaration, declaration.name in self._unset)
        if variable.space is Space.SHARED and self._debug and self._relative:
            variable.align = max(variable.align, WIDEST_ACCESS)
        if variable.space is not Space.LOCAL:
            self._variables[declaration] = variable
        if shared is None:
            self._own_variables.add(variable)
            if declaration.initial:
                self._link_set.unfilled.append(partial(self._fill, declaration))
        return variable

    def _of_another_file(self, declaration: Declaration) -> Variable | None:
        name = declaration.name
        if not (declaration.extern or self.outline.public.get(name)):
            return None
        home = self._link_set.home_of(name)
        if home is None or home in (self, self._relative) or name not in home.outline.variables:
            return None
        return home.variable(home.outline.variables[name])

    def _inherited(self, declaration: Declaration) -> Variable | None:
        name = declaration.name
        if self._relative is None or _NUMBERED.match(name) or declaration.space in _PRIVATE:
            return None
        variables = self._relative.persistent_variables()
        if name not in variables and (stable := stable_name(name)) != name:
            name = next((each for each in variables if stable_name(each) == stable), name)
        found = variables.get(name)
        return found if found and found.size == declaration.size else None

    def persistent_variables(self) -> dict[str, Variable]:
        """The module's global and constant variables, by symbol, with their initial values."""
        with self._lock:
            variables = self._module_variables
            self._link_set.fill()
            return variables

    @cached_property
    def _module_variables(self) -> dict[str, Variable]:
        return {
            name: self.variable(declaration)
            for name, declaration in self.outline.variables.items()
            if declaration.space != "shared"
            and (_obstacle(declaration) is None or self._of_another_file(declaration))
        }

    def _fill(self, declaration: Declaration) -> None:
        variable, size = self._variables[declaration], declaration.type.size
        initial, links = bytearray(size * (1 + max(n for n, _ in declaration.initial))), []
        try:
            for element, value in declaration.initial:
                bits = self._initial_value(value, declaration)
                if isinstance(bits, AddressOf):
                    assert isinstance(value, Name)
                    links.append(Link(element * size, bits, value.byte))
                else:
                    place = slice(element * size, (element + 1) * size)
                    initial[place] = (bits % (1 << 8 * size)).to_bytes(size, "little")
            variable.initial, variable.links = initial, links
        except Refusal as refusal:
            raise CompileError(str(refusal), self.outline.text.span(declaration.position)) from None

    def _initial_value(self, value: Scalar, declaration: Declaration) -> int | AddressOf:
        if not isinstance(value, Name):
            return constant(value, declaration.type).bits
        symbol = self.symbol(value.text)
        if symbol is None or (isinstance(symbol, Variable) and symbol.space in WINDOWS):
            raise Refusal(f"{value.text} is not a function, or a global or constant variable")
        if value.byte is None and declaration.type.bits < 64:
            raise Refusal(f"the address of {value.text} does not fit a .{declaration.type}")
        if isinstance(symbol, Variable):
            return AddressOf(symbol, value.offset)
        address = symbol.address + value.offset
        return address if value.byte is None else address >> 8 * value.byte & 0xFF


def _obstacle(declaration: Declaration) -> str | None:
    name = variable_name(declaration.name)
    if declaration.type is OPAQUE:
        return f"{name}: textures and surfaces are not supported"
    if declaration.extern and declaration.space != "shared":
        return f"{name} is defined in another file. {BUILD_TOGETHER}"
    if declaration.size > MAX_VARIABLE_BYTES:
        return f"{name} has {declaration.size} bytes; the limit is {MAX_VARIABLE_BYTES}"
    return None


def _new_variable(declaration: Declaration, unset: bool) -> Variable:
    if obstacle := _obstacle(declaration):
        raise Refusal(obstacle)
    name, size = variable_name(declaration.name), declaration.size
    dynamic = declaration.space == "shared" and (declaration.extern or size == 0)
    # Compilers declare every array as bytes, whatever its elements are.
    item_size = declaration.type.size if declaration.type.bits > 8 else 0
    space = Space[declaration.space.upper()]
    return Variable(
        name, space, 0 if dynamic else size, declaration.align, dynamic, item_size, unset=unset
    )
