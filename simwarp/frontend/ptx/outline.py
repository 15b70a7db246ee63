"""Parses all of a module but the bodies of its functions."""

from __future__ import annotations

import re
from functools import cached_property

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.ptx.declarations import (
    LINKAGES,
    SPACES,
    declarations,
    parameters,
    skip_attribute,
)
from simwarp.frontend.ptx.scanner import Scanner, Text
from simwarp.frontend.ptx.syntax import Declaration, Routine

CLUSTER_DIRECTIVES = {"reqnctapercluster", "explicitcluster", "blocksareclusters"}
_ROUTINE_DIRECTIVES = {
    *CLUSTER_DIRECTIVES,
    *("maxntid", "reqntid", "maxnreg", "minnctapersm", "maxnctapersm", "maxclusterrank"),
    *("noreturn", "pragma", "abi_preserve", "abi_preserve_control", "language"),
}


@attrs.define(eq=False)
class Outline:
    text: Text
    version: str
    architecture: str
    """From `.target`, such as `sm_90a`."""
    routines: dict[str, Routine] = attrs.Factory(dict)
    variables: dict[str, Declaration] = attrs.Factory(dict)
    aliases: dict[str, str] = attrs.Factory(dict)
    files: dict[int, str] = attrs.Factory(dict)
    public: dict[str, bool] = attrs.Factory(dict)
    """What it defines for other files too, and whether another's definition takes its place."""

    @cached_property
    def erases_groups(self) -> bool:
        """Whether it has `cooperative_groups::thread_group`, which holds code for every kind of
        group, clusters included."""
        return any("12thread_group" in name for name in self.routines)

    def routine(self, name: str) -> Routine | None:
        return self.routines.get(self.aliases.get(name, name))


def parse_outline(text: Text) -> Outline:
    scanner = Scanner(text)
    outline = _header(scanner)
    while scanner.kind != "end":
        linkage, defined = set(), []
        while scanner.token in LINKAGES:
            linkage.add(scanner.take())
        if scanner.token in (".entry", ".func"):
            _add_routine(outline, routine := _routine(scanner))
            defined += [routine.name] * (routine.body is not None)
        elif scanner.token in SPACES:
            for variable in declarations(scanner, ".extern" in linkage):
                _add_variable(outline, variable)
                defined += [variable.name] * (not variable.extern)
        elif scanner.accept(".alias"):
            alias = scanner.name()
            scanner.expect(",")
            outline.aliases[alias] = scanner.name()
            scanner.expect(";")
        elif scanner.accept(".section"):
            scanner.take()
            scanner.skip_braces()
        elif not shared_directive(scanner, outline):
            raise scanner.unexpected("a kernel, a function or a variable")
        if linkage:
            outline.public |= dict.fromkeys(defined, ".visible" not in linkage)
    return outline


def shared_directive(scanner: Scanner, outline: Outline) -> bool:
    """Parses one of the directives that may stand inside or outside a function."""
    if scanner.accept(".pragma"):
        scanner.listed(scanner.string, ";")
    elif scanner.accept(".file"):
        number = scanner.integer()
        outline.files[number] = scanner.string()
        if scanner.kind == "string":  # Clang gives the folder and the name apart.
            name = scanner.string()
            absolute = name.startswith("/")
            outline.files[number] = name if absolute else f"{outline.files[number]}/{name}"
        while scanner.accept(","):
            scanner.integer()
    else:
        return False
    return True


def _header(scanner: Scanner) -> Outline:
    if not scanner.accept(".version"):
        raise scanner.unexpected(".version, with which PTX starts")
    if not re.fullmatch(r"\d{1,2}\.\d{1,2}", scanner.token):
        raise scanner.unexpected("a version, such as 8.0")
    version = scanner.take()
    scanner.expect(".target")
    if not re.fullmatch(r"(sm|compute)_\d{2,3}[af]?", scanner.token):
        raise scanner.unexpected("an architecture, such as sm_90")
    architecture = scanner.take().replace("compute", "sm")
    while scanner.accept(","):
        if scanner.token not in ("debug", "texmode_unified", "texmode_independent"):
            raise scanner.error(f"the target option {scanner.token!r} is not supported")
        scanner.take()
    if not (scanner.accept(".address_size") and scanner.accept("64")):
        raise scanner.error("32-bit addresses are not supported: expected .address_size 64")
    return Outline(scanner.text, version, architecture)


def _routine(scanner: Scanner) -> Routine:
    position = scanner.position
    is_kernel = scanner.take() == ".entry"
    if scanner.accept(".attribute"):
        skip_attribute(scanner)
    results = () if is_kernel else parameters(scanner)
    name = scanner.name()
    inputs = parameters(scanner)
    directives: dict[str, tuple[int, ...]] = {}
    while scanner.kind == "directive" and scanner.token not in (*LINKAGES, ".entry", ".func"):
        if scanner.token[1:] not in _ROUTINE_DIRECTIVES:
            raise scanner.error(f"the directive {scanner.token} is not supported here")
        directive, numbers = scanner.take()[1:], []
        if directive == "pragma":
            scanner.listed(scanner.string, ";")
        elif directive == "language":
            while scanner.kind in ("string", "number") or scanner.token == ",":
                scanner.take()
        elif scanner.kind == "number":
            numbers.append(scanner.integer())
            while scanner.accept(","):
                numbers.append(scanner.integer())
        directives[directive] = tuple(numbers)
    body = None
    if not scanner.accept(";"):
        body = scanner.position
        scanner.skip_braces()
    return Routine(name, is_kernel, results, inputs, directives, position, body)


def _add_routine(outline: Outline, routine: Routine) -> None:
    known = outline.routines.get(routine.name)
    if known is None or known.body is None:
        outline.routines[routine.name] = routine
    elif routine.body is not None:
        raise CompileError(f"{routine.name} is defined twice", outline.text.span(routine.position))


def _add_variable(outline: Outline, variable: Declaration) -> None:
    known = outline.variables.get(variable.name)
    span = outline.text.span
    if variable.space in ("reg", "param", "local") or variable.count is not None:
        message = f"{variable.name} must be declared inside a function"
        raise CompileError(message, span(variable.position))
    if known is None or known.extern:
        outline.variables[variable.name] = variable
    elif not variable.extern:
        raise CompileError(f"{variable.name} is defined twice", span(variable.position))
