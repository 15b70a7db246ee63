"""What a module defines. Bodies and metadata are parsed when they are needed."""

from __future__ import annotations

import re
from functools import cached_property

import attrs

from simwarp.diagnostics.source import Span
from simwarp.frontend.llvm.parser import Parser
from simwarp.frontend.llvm.syntax import Argument, Body, Definition, Routine, Statement, Typed
from simwarp.frontend.llvm.tokens import name_in
from simwarp.frontend.llvm.types import Struct, Type

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_LABEL = re.compile(rf"({_NAME}):")
_NAMED_TYPE = re.compile(rf"(%{_NAME}) = type ")
_DECLARE = re.compile(rf"\s*#dbg_declare\(ptr (?:addrspace\(5\) )?(%{_NAME}), (!\d+)")
_ADDRESS_TAKEN = re.compile(rf"(?<!@)(@(?>{_NAME}))(?!\()")
_MAX_THREADS = re.compile(r'"amdgpu-flat-work-group-size"="\d{1,9},(\d{1,9})"')
_PASSED_OVER = ("source_filename", "target ", "declare ", "module asm", "$", ";", "@llvm.")
_TERMINATORS = ("br", "ret", "switch", "unreachable", "indirectbr", "invoke", "resume", "callbr")


class Outline:
    def __init__(self, text: str, file: str) -> None:
        self.file, self._lines = file, text.split("\n")
        self.routines: dict[str, Routine] = {}
        self.variables: dict[str, Definition] = {}
        self.aliases: dict[str, Typed] = {}
        self.metadata: dict[str, int] = {}
        """The line of each node."""
        self._type_lines: dict[str, int] = {}
        self._types: dict[str, Type] = {}
        self._attributes: dict[str, str] = {}
        self._bodies: dict[Routine, Body] = {}
        for lines in self._sort_lines():
            if lines:
                self._routine(lines)
            else:
                self._variable(lines.start)

    def _sort_lines(self) -> list[range]:
        """Gives the lines of each function, and an empty range at each variable."""
        found, lines = [], enumerate(self._lines)
        for number, line in lines:
            if line.startswith("!"):
                self.metadata[line.partition(" ")[0]] = number
            elif not line.strip() or line.startswith(_PASSED_OVER):
                continue
            elif line.startswith("define "):
                end = next((n for n, later in lines if later.rstrip() == "}"), None)
                if end is None:
                    raise self.parser(number).error("the function has no closing brace")
                found.append(range(number, end))
            elif line.startswith("@"):
                found.append(range(number, number))
            elif line.startswith("attributes "):
                self._attributes[line.split(" ")[1]] = line
            elif match := _NAMED_TYPE.match(line):
                self._type_lines[name_in(match[1])] = number
            else:
                raise self.parser(number).unexpected("a definition")
        return found

    def span(self, number: int) -> Span:
        return Span(self.file, number + 1)

    def parser(self, number: int, text: str = "", depth: int = 0) -> Parser:
        return Parser(text or self._lines[number], self.span(number), self._named_type, depth)

    def _named_type(self, name: str, user: Parser) -> Type:
        if name not in self._types:
            if name not in self._type_lines:
                raise user.error(f"the type %{name} is not defined")
            parser = self.parser(self._type_lines[name], depth=user.depth)
            parser.take()
            parser.expect("=", "type")
            self._types[name] = Struct(()) if parser.accept("opaque") else parser.type()
        return self._types[name]

    def _variable(self, number: int) -> None:
        parser, words, space = self.parser(number), list[str](), 0
        name = parser.name("@")
        parser.expect("=")
        while not {"global", "constant", "alias"}.intersection(words[-1:]):
            space = parser.address_space() or space
            words.append(parser.take())
        type = parser.type()
        if words[-1] == "alias":
            parser.expect(",")
            self.aliases[name] = parser.typed()
            return
        is_external = "external" in words or "extern_weak" in words
        initial, align = Typed(type, None) if is_external else parser.value(type), type.align
        description = None
        while parser.next:
            token = parser.take()
            align = parser.alignment() if token == "align" else align
            description = parser.take() if token == "!dbg" else description
        self.variables[name] = Definition(
            name, space, initial, align, is_external, "private" in words, description
        )

    def _routine(self, lines: range) -> None:
        parser = self.parser(lines.start)

        def argument() -> Argument | None:
            if parser.accept("..."):
                return None
            return attrs.evolve(parser.argument(), name=parser.name("%"))

        words, result, name = parser.words(), parser.type(), parser.name("@")
        parser.expect("(")
        arguments, attributes, subprogram = parser.listed(argument, ")"), "", None
        while not parser.accept("{"):
            token = parser.take()
            attributes += self._attributes.get(token, "")
            subprogram = parser.take() if token == "!dbg" else subprogram
        most = _MAX_THREADS.search(attributes)
        self.routines[name] = Routine(
            name,
            "amdgpu_kernel" in words,
            result,
            tuple(filter(None, arguments)),
            None in arguments,
            int(most[1]) if most else None,
            subprogram,
            lines,
        )

    @cached_property
    def pointed_to(self) -> list[Routine]:
        """The functions whose address is taken anywhere in the module."""
        code = (line for line in self._lines if "@" in line and not line.startswith("!"))
        names = dict.fromkeys(name_in(n) for line in code for n in _ADDRESS_TAKEN.findall(line))
        found = filter(None, map(self.routines.get, names))
        return [routine for routine in found if not routine.is_kernel]

    def body(self, routine: Routine) -> Body:
        if routine not in self._bodies:
            self._bodies[routine] = self._body(routine)
        return self._bodies[routine]

    def _body(self, routine: Routine) -> Body:
        body, numbers = Body({}, {}), iter(routine.lines[1:])
        block: list[Statement] | None = None
        for number in numbers:
            line = self._lines[number]
            if declared := _DECLARE.match(line):
                body.declared[name_in(declared[1])] = declared[2]
            if line.lstrip()[:1] in ("", ";", "#"):
                continue
            label = _LABEL.match(line)
            if label or not body.blocks:
                # An entry block with no label takes the number after those of the arguments.
                unnamed = sum(each.name.isdigit() for each in routine.arguments)
                name = name_in(label[1]) if label else str(unnamed)
                if block is not None or name in body.blocks:
                    raise self.parser(number).error(f"the block {name} cannot start here")
                block = body.blocks[name] = []
            if label:
                continue
            if block is None:
                raise self.parser(number).unexpected("a label")
            if line.lstrip().startswith("switch "):
                parts = [line]
                while "]" not in parts[-1] and (later := next(numbers, None)):
                    parts.append(self._lines[later])
                line = "\n".join(parts)
            block.append(self.parser(number, line).statement())
            block = None if block[-1].opcode in _TERMINATORS else block
        if block is not None or not body.blocks:
            raise self.parser(routine.lines.stop).error("the function's last block has no end")
        return body
