"""Parses the body of a function."""

from __future__ import annotations

import itertools

import attrs

from simwarp.diagnostics.source import Span
from simwarp.frontend.ptx.declarations import LINKAGES, SPACES, declarations, parameters
from simwarp.frontend.ptx.locations import Locations
from simwarp.frontend.ptx.outline import Outline, shared_directive
from simwarp.frontend.ptx.scanner import Scanner
from simwarp.frontend.ptx.syntax import (
    Address,
    Group,
    Label,
    Name,
    Node,
    Pair,
    Scope,
    Statement,
    Targets,
    Vector,
)


@attrs.frozen(eq=False)
class Body:
    scope: Scope
    source: Span | None
    """Where the function starts in the source that it was compiled from."""


def parse_body(outline: Outline, position: int) -> Body:
    parser = _Parser(outline, position)
    return Body(parser.scope(), parser.first_source)


class _Parser(Scanner):
    def __init__(self, outline: Outline, position: int) -> None:
        super().__init__(outline.text, position)
        self._outline = outline
        self._locations = Locations(outline.files)
        self.first_source: Span | None = None

    def scope(self) -> Scope:
        scope = Scope([])
        with self.nested():
            self.expect("{")
            while not self.accept("}"):
                if self.kind == "name" or self.token == "@":
                    scope.items.append(self._statement())
                elif self.accept(".loc"):
                    self._locations.read(self)
                    self.first_source = self.first_source or self._locations.current
                elif self.accept(".pragma"):
                    if "nounroll" in self.listed(self.string, ";"):
                        labels = (item for item in reversed(scope.items) if isinstance(item, Label))
                        scope.rolled.extend(itertools.islice(labels, 1))
                elif self.token == "{":
                    scope.items.append(self.scope())
                elif self.token in SPACES or self.token in LINKAGES:
                    extern = self.token in LINKAGES and self.take() == ".extern"
                    scope.items.extend(declarations(self, extern))
                elif not (self.accept(";") or shared_directive(self, self._outline)):
                    raise self.unexpected("an instruction")
        return scope

    def _statement(self) -> Statement | Label | Targets:
        position, guard = self.position, None
        if self.accept("@"):
            prefix = "!" if self.accept("!") else ""
            guard = Name(self.name(), prefix=prefix)
        spelling = self.name()
        if guard is None and self.accept(":"):
            return self._labelled(spelling)
        while self.kind == "directive":
            spelling += self.take()
        words = tuple(spelling.split("."))
        operands = self.listed(self._call_operand if words[0] == "call" else self._operand, ";")
        return Statement(
            words, operands, guard, position, self._locations.current, self._locations.named
        )

    def _labelled(self, name: str) -> Label | Targets:
        if self.accept(".branchtargets") or self.accept(".calltargets"):
            return Targets(name, self.listed(self.name, ";"))
        if not self.accept(".callprototype"):
            return Label(name)
        parameters(self)
        self.expect("_")
        parameters(self)
        while self.kind in ("directive", "number"):
            self.take()
        self.expect(";")
        return Targets(name, None)

    def _call_operand(self) -> Node:
        return Group(self.listed(self.expression, ")")) if self.accept("(") else self.expression()

    def _operand(self) -> Node:
        if self.accept("["):
            return self._address()
        first = self._value()
        if isinstance(first, Name) and self.accept("["):
            raise self.error(f"array indexing is not supported: write [{first.text}+bytes]")
        return Pair((first, self.expression())) if self.accept("|") else first

    def _value(self) -> Node:
        return Vector(self.listed(self.expression, "}")) if self.accept("{") else self.expression()

    def _address(self) -> Address:
        items = self.listed(self._value, "]")
        self.accept(".unified")
        if items and isinstance(items[0], int):
            return Address(None, items[0], items[1:])
        if items and isinstance(items[0], Name) and not items[0].prefix:
            return Address(Name(items[0].text), items[0].offset, items[1:])
        raise self.error("an address is a register, a variable or a number, with an offset")
