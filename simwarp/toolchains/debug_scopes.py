"""Each function's variables and inlined calls, from the debug information of a `-G` form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import attrs

from simwarp.diagnostics.source import Span
from simwarp.toolchains.c_types import CType
from simwarp.toolchains.debug_types import DebugTypes
from simwarp.toolchains.dwarf import Attribute, Entry, Tag, frame_offset, registers_in


@attrs.frozen
class Local:
    """A variable or a parameter of the source."""

    name: str
    type: CType
    span: Span | None


@attrs.frozen(eq=False)
class InlinedCall:
    first_label: str
    last_label: str
    """The code is between these two, and other code may be there too."""
    callee: Span | None
    site: Span | None
    within: InlinedCall | None


@attrs.define
class FunctionScope:
    in_frame: dict[int, Local] = attrs.Factory(dict)
    """By their offsets."""
    in_registers: dict[str, Local] = attrs.Factory(dict)
    inlined: list[InlinedCall] = attrs.Factory(list)
    """Each before those within it."""


class DebugScopes:
    def __init__(self, types: DebugTypes, files: Mapping[int, str]) -> None:
        self._types, self._files, self._dwarf = types, files, types.dwarf
        self._scopes: dict[str, FunctionScope] = {}
        self._with_code = {
            self._origin(entry).values.get(Attribute.LINKAGE_NAME): entry
            for entry in self._dwarf.entries.values()
            if entry.tag == Tag.SUBPROGRAM and Attribute.LOW_PC in entry.values
        }

    def of(self, symbol: str) -> FunctionScope:
        if symbol not in self._scopes:
            scope = FunctionScope()
            if symbol in self._with_code:
                self._gather(self._with_code[symbol], scope, None)
            self._scopes[symbol] = scope
        return self._scopes[symbol]

    def _origin(self, entry: Entry) -> Entry:
        """The entry that has its name and type."""
        values = entry.values
        offset = values.get(Attribute.ABSTRACT_ORIGIN, values.get(Attribute.SPECIFICATION))
        is_named = Attribute.LINKAGE_NAME in values
        return entry if offset is None or is_named else self._origin(self._dwarf.entries[offset])

    def _span(self, entry: Entry, file: Attribute, line: Attribute) -> Span | None:
        name, number = self._files.get(entry.values.get(file, 0)), entry.values.get(line)
        return Span(name, number) if name and number else None

    def _declared_at(self, entry: Entry) -> Span | None:
        return self._span(self._origin(entry), Attribute.DECL_FILE, Attribute.DECL_LINE)

    def _gather(self, owner: Entry, scope: FunctionScope, within: InlinedCall | None) -> None:
        for entry in owner.children:
            inner = within
            if entry.tag in (Tag.VARIABLE, Tag.PARAMETER) and Attribute.LOCATION in entry.values:
                self._place(entry, scope)
            elif entry.tag == Tag.INLINED and Attribute.LOW_PC in entry.values:
                first, last = (
                    self._dwarf.label(entry.values[end])
                    for end in (Attribute.LOW_PC, Attribute.HIGH_PC)
                )
                site = self._span(entry, Attribute.CALL_FILE, Attribute.CALL_LINE)
                inner = InlinedCall(first, last, self._declared_at(entry), site, within)
                scope.inlined.append(inner)
            if entry.tag in (Tag.INLINED, Tag.LEXICAL_BLOCK):
                self._gather(entry, scope, inner)

    def _place(self, entry: Entry, scope: FunctionScope) -> None:
        origin, location = self._origin(entry), entry.values[Attribute.LOCATION]
        name = str(origin.values.get(Attribute.NAME, ""))
        local = Local(name, self._types.type_of(origin), self._declared_at(entry))
        for expression in self._expressions(location):
            for register in registers_in(expression):
                scope.in_registers.setdefault(register, local)
            framed = frame_offset(expression) if isinstance(location, bytes) else None
            if framed and self._dwarf.label(framed[0]).startswith("__local_depot"):
                known = scope.in_frame.get(framed[1])
                if known is None or known.type.size < local.type.size:
                    scope.in_frame[framed[1]] = local

    def _expressions(self, location: bytes | int) -> Iterator[bytes]:
        yield from [location] if isinstance(location, bytes) else self._dwarf.listed(location)
