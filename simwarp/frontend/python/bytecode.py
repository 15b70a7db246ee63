"""Recovers a syntax tree from a function that has no source: one from `exec` or a plain prompt.

Each instruction becomes an assignment to a temporary, and jumps stay jumps. Only loops are given
their structure back, since the compiler has to settle the types of their variables.
"""

from __future__ import annotations

import ast
import dis
import inspect
import re
import sys
from types import CodeType
from typing import Any

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span

TEMPORARY = "<"
"""Starts the names that the user did not write."""

_IGNORED = re.compile(r"RESUME|NOP|PRECALL|MAKE_CELL|COPY_FREE_VARS|EXTENDED_ARG|NOT_TAKEN|TO_BOOL")
_ON_VARIABLES = re.compile(r"(LOAD|STORE|DELETE)_(?:FAST|DEREF)")
_BRANCH = re.compile(r"(POP_)?JUMP_(?:\w+WARD_)?IF_(TRUE|FALSE|NONE|NOT_NONE)(_OR_POP)?")
_UNARY = {"NEGATIVE": "-", "POSITIVE": "+", "INVERT": "~", "NOT": "not "}
_NULL_FIRST = sys.version_info < (3, 13)
"""A callable has an empty slot beside it on the stack: below it, or later above."""
_ENDINGS = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS")


class Goto(ast.stmt):
    """Jumps forwards, to the part of an enclosing `Region` that has this label."""

    label: object
    live: set[str]
    """The temporaries that are still needed."""


class Part(ast.stmt):
    _fields = ("body",)
    label: object
    body: list[ast.stmt]


class Region(ast.stmt):
    """Starts at its first part, and goes on after its last. No other part falls through."""

    _fields = ("body",)
    body: list[Part]


@attrs.frozen
class _Iterated:
    """On the stack, in the place of the iterator of this temporary."""

    name: str


_Slot = str | _Iterated | None


def _node(kind: Any, **fields: Any) -> Any:
    node = kind.__new__(kind)
    vars(node).update(fields)
    return node


def _jump_target(instruction: dis.Instruction) -> int | None:
    target: int | None = instruction.argval if instruction.opcode in dis.hasjrel else None
    return target


def _falls_through(instruction: dis.Instruction) -> bool:
    name = instruction.opname
    return name not in _ENDINGS and (not name.startswith("JUMP_") or "_IF_" in name)


class _Graph:
    """Basic blocks, by their first offsets."""

    def __init__(self, code: CodeType) -> None:
        instructions = list(dis.get_instructions(code))
        self.blocks: dict[int, list[dis.Instruction]] = {}
        self.next: dict[int, int] = {}
        start, ended = 0, True
        for instruction in instructions:
            if ended or instruction.is_jump_target:
                self.next[start] = start = instruction.offset
            self.blocks.setdefault(start, []).append(instruction)
            ended = _jump_target(instruction) is not None or not _falls_through(instruction)
            ended |= instruction.opname == "GET_ITER"  # even a loop that never repeats has a head
        self.order: list[int] = []
        """Each block comes before those that it leads to, except by way of a loop."""
        self.predecessors: dict[int, list[int]] = {0: []}
        self.latches: dict[int, list[int]] = {}
        self._search(0, set())

    def _search(self, block: int, on_path: set[int]) -> None:
        last = self.blocks[block][-1]
        for successor in (_jump_target(last), self.next[block] if _falls_through(last) else None):
            if successor is not None:
                is_new = successor not in self.predecessors
                self.predecessors.setdefault(successor, []).append(block)
                if is_new:
                    self._search(successor, on_path | {block})
                elif successor in on_path or successor == block:
                    self.latches.setdefault(successor, []).append(block)
        self.order.insert(0, block)

    def loop(self, header: int) -> set[int]:
        members, waiting = {header}, list(self.latches.get(header, ()))
        while waiting:
            if (block := waiting.pop()) not in members:
                members.add(block)
                waiting += self.predecessors[block]
        return members


class _Decompiler:
    def __init__(self, code: CodeType) -> None:
        self.code, self.graph = code, _Graph(code)
        self.stacks: dict[int, list[_Slot]] = {0: []}
        self.stack: list[_Slot] = []
        self.statements: list[ast.stmt] = []
        self.constants: dict[_Slot, Any] = {}
        self.keywords: tuple[str, ...] = ()
        self.block, self.line, self.count = 0, code.co_firstlineno, 0

    def placed(self, node: Any) -> Any:
        for part in ast.walk(node):
            if not hasattr(part, "lineno"):
                vars(part)["lineno"] = self.line
        return node

    def parsed(self, template: str, *names: _Slot) -> ast.stmt:
        """A statement, with `_0`, `_1` and so on in the template standing for these names."""
        statement = ast.parse(template).body[0]
        for part in ast.walk(statement):
            vars(part)["lineno"] = self.line
            if isinstance(part, ast.Name):
                part.id = str(names[int(part.id[1:])])
        return statement

    def add(self, template: str, *names: _Slot) -> Any:
        self.statements.append(self.parsed(template, *names))
        return self.statements[-1]

    def fresh(self) -> str:
        self.count += 1
        return f"{TEMPORARY}{self.count}>"

    def pop(self, count: int) -> list[_Slot]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def push(self, expression: str, *names: _Slot) -> Any:
        self.stack.append(self.fresh())
        return self.add(f"_{len(names)} = {expression}", *names, self.stack[-1]).value

    def push_constant(self, value: Any) -> None:
        self.push("0").value = tuple(value) if isinstance(value, frozenset) else value
        self.constants[self.stack[-1]] = value

    def goto(self, target: int, stack: list[_Slot]) -> list[ast.stmt]:
        if target not in self.stacks:
            meets = len(self.graph.predecessors[target]) > 1
            self.stacks[target] = [
                self.fresh() if meets and isinstance(slot, str) else slot for slot in stack
            ]
        wanted = self.stacks[target]
        moves = [self.parsed("_0 = _1", new, old) for new, old in zip(wanted, stack) if new != old]
        label = ("again", target) if self.block in self.graph.latches.get(target, ()) else target
        live = {slot.name if isinstance(slot, _Iterated) else slot for slot in wanted}
        return [*moves, self.placed(_node(Goto, label=label, live=live))]

    def call(self, count: int) -> None:
        names = [slot for slot in self.pop(count + 2) if slot is not None]
        labels = [""] * (len(names) - len(self.keywords)) + [f"{word}=" for word in self.keywords]
        arguments = [f"{label}_{place}" for place, label in enumerate(labels)][1:]
        self.keywords = ()
        self.push(f"_0({', '.join(arguments)})", *names)

    def on_variables(self, instruction: dis.Instruction) -> None:
        names = (
            instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
        )
        for action, name in zip(_ON_VARIABLES.findall(instruction.opname), names):
            if action == "LOAD":
                self.push("_0", name)
            elif action == "STORE":
                self.add("_0 = _1", name, self.stack.pop())
            else:
                self.add("del _0", name)

    def branch(self, instruction: dis.Instruction, condition: str, keeps: bool) -> None:
        test = {"TRUE": "_0", "FALSE": "not _0", "NONE": "_0 is None"}.get(
            condition, "_0 is not None"
        )
        statement = self.add(f"if {test}: pass", tested := self.stack.pop())
        statement.body = self.goto(instruction.argval, self.stack + [tested] * keeps)

    def translate(self, instruction: dis.Instruction) -> None:
        name, arg, value = instruction.opname, instruction.arg or 0, instruction.argval
        if name == "CALL_INTRINSIC_1":
            name = instruction.argrepr.removeprefix("INTRINSIC_")
        if _IGNORED.fullmatch(name):
            return None
        if _ON_VARIABLES.match(name):
            return self.on_variables(instruction)
        if found := _BRANCH.fullmatch(name):
            return self.branch(instruction, found[2], keeps=bool(found[3]))
        effect = dis.stack_effect(instruction.opcode, instruction.arg)
        match name:
            case "LOAD_CONST" | "LOAD_SMALL_INT":
                self.push_constant(value)
            case "LOAD_ASSERTION_ERROR" | "LOAD_COMMON_CONSTANT" if not arg:
                self.push_constant(AssertionError)
            case "LOAD_GLOBAL":
                self.stack += [None] * (effect - 1) * _NULL_FIRST
                self.push("_0", value)
                self.stack += [None] * (effect - 1) * (not _NULL_FIRST)
            case "LOAD_ATTR" | "LOAD_METHOD":
                self.push("_0.x", self.stack.pop()).attr = value
                self.stack += [None] * effect
            case "STORE_ATTR":
                self.add("_1.x = _0", *self.pop(2)).targets[0].attr = value
            case "PUSH_NULL":
                self.stack.append(None)
            case "POP_TOP" | "POP_ITER" | "END_FOR":
                self.pop(-effect)
            case "COPY":
                self.stack.append(self.stack[-arg])
            case "SWAP":
                self.stack[-1], self.stack[-arg] = self.stack[-arg], self.stack[-1]
            case "BINARY_SUBSCR" | "BINARY_OP" if instruction.argrepr in ("", "[]"):
                self.push("_0[_1]", *self.pop(2))
            case "BINARY_OP":
                self.push(f"_0 {instruction.argrepr.removesuffix('=')} _1", *self.pop(2))
            case "COMPARE_OP":
                self.push(f"_0 {value} _1", *self.pop(2))
            case "IS_OP":
                self.push(f"_0 is {'not' * arg} _1", *self.pop(2))
            case "CONTAINS_OP":
                self.push(f"_0 {'not' * arg} in _1", *self.pop(2))
            case _ if name.removeprefix("UNARY_") in _UNARY:
                self.push(f"{_UNARY[name.removeprefix('UNARY_')]}_0", self.stack.pop())
            case "BINARY_SLICE":
                self.push("_0[_1:_2]", *self.pop(3))
            case "STORE_SUBSCR":
                self.add("_1[_2] = _0", *self.pop(3))
            case "STORE_SLICE":
                self.add("_1[_2:_3] = _0", *self.pop(4))
            case "BUILD_SLICE":
                parts = self.pop(arg)
                self.push_constant(slice)
                self.stack += [None, *parts]
                self.call(arg)
            case "BUILD_TUPLE":
                self.push(f"({''.join(f'_{place}, ' for place in range(arg))})", *self.pop(arg))
            case "UNPACK_SEQUENCE":
                items = [self.fresh() for _ in range(arg)]
                targets = "".join(f"_{place}, " for place in range(arg))
                self.add(f"({targets}) = _{arg}", *items, self.stack.pop())
                self.stack += items[::-1]
            case "KW_NAMES":
                self.keywords = self.code.co_consts[arg]
            case "CALL" | "CALL_KW":
                if name == "CALL_KW":
                    self.keywords = self.constants[self.stack.pop()]
                self.call(arg)
            case "GET_ITER":
                self.stack.append(_Iterated(str(self.stack.pop())))
            case "RETURN_VALUE" | "RETURN_CONST":
                if name == "RETURN_CONST":
                    self.push_constant(value)
                self.add("return _0", self.stack.pop())
            case "RAISE_VARARGS" if arg == 1:
                self.add("raise _0", self.stack.pop())
            case _ if name.startswith("JUMP_"):
                self.statements += self.goto(value, self.stack)
            case _:
                raise CompileError(
                    f"{self.code.co_name} has no source, and without it simwarp cannot compile "
                    f"what Python calls {name}: define the function in a file",
                    Span(self.code.co_filename, self.line),
                )

    def basic_block(self, block: int) -> list[ast.stmt]:
        self.block, self.stack, self.statements = block, list(self.stacks[block]), []
        for instruction in self.graph.blocks[block]:
            self.line = (instruction.positions and instruction.positions.lineno) or self.line
            self.translate(instruction)
        if _falls_through(instruction):
            self.statements += self.goto(self.graph.next[block], self.stack)
        return self.statements

    def loop(self, header: int, members: set[int]) -> ast.stmt:
        *_, last = self.graph.blocks[header]
        if last.opname != "FOR_ITER":
            statement: Any = self.parsed("while True: pass")
            first = self.basic_block(header)
        else:
            self.block, stack, item = header, self.stacks[header], self.fresh()
            self.line = (last.positions and last.positions.lineno) or self.line
            assert isinstance(stack[-1], _Iterated)
            statement = self.parsed("for _0 in _1: pass", item, stack[-1].name)
            left = len(stack) + dis.stack_effect(last.opcode, last.arg, jump=True)
            statement.orelse = self.goto(last.argval, [*stack, None][:left])
            first = self.goto(self.graph.next[header], [*stack, item])
        statement.body = [self.region(first, members - {header}, ("again", header))]
        loop: ast.stmt = statement
        return loop

    def region(self, first: list[ast.stmt], members: set[int], end: object) -> Region:
        parts = [_node(Part, label=None, body=first)]
        for block in self.graph.order:
            if block in members:
                is_loop = (
                    block in self.graph.latches or self.graph.blocks[block][-1].opname == "FOR_ITER"
                )
                inner = self.graph.loop(block) if is_loop else set()
                body = [self.loop(block, inner)] if is_loop else self.basic_block(block)
                parts.append(_node(Part, label=block, body=body))
                members = members - inner
        region: Region = self.placed(_node(Region, body=[*parts, _node(Part, label=end, body=[])]))
        return region


def decompile(code: CodeType, defaults: int, keyword_defaults: set[str]) -> ast.FunctionDef:
    """The defaults stand in the tree as `...`: their values are on the function."""
    decompiler = _Decompiler(code)
    if code.co_exceptiontable or code.co_flags & inspect.CO_VARKEYWORDS:
        place = Span(code.co_filename, code.co_firstlineno)
        raise CompileError("`try`, `with` and **keywords are not supported in a kernel", place)
    count = code.co_argcount + code.co_kwonlyargcount
    names = [ast.arg(name) for name in code.co_varnames[: count + 1]]
    keywords = names[code.co_argcount : count]
    definition: ast.FunctionDef = decompiler.parsed("def f(): pass")  # type: ignore[assignment]
    definition.name = code.co_name
    definition.args = ast.arguments(
        posonlyargs=[],
        args=names[: code.co_argcount],
        vararg=names[count] if code.co_flags & inspect.CO_VARARGS else None,
        kwonlyargs=keywords,
        kw_defaults=[ast.Constant(...) if x.arg in keyword_defaults else None for x in keywords],
        kwarg=None,
        defaults=[ast.Constant(...)] * defaults,
    )
    entry = [decompiler.placed(_node(Goto, label=0, live=set()))]
    definition.body = [decompiler.region(entry, set(decompiler.graph.order), "end")]
    return definition
