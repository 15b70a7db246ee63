"""Finds a function's syntax tree, and answers questions about its variables."""

from __future__ import annotations

import ast
import linecache
import sys
import warnings
from collections.abc import Iterable, Sequence
from functools import lru_cache
from types import CodeType, FunctionType

import attrs

from simwarp.diagnostics.source import Span, remember_source
from simwarp.frontend.python.bytecode import TEMPORARY, decompile

Definition = ast.FunctionDef | ast.Lambda
Loop = ast.For | ast.While
_LITERAL_BITS = 128


@attrs.frozen(eq=False)
class Source:
    """The file that a function came from, as it was when the function was decorated."""

    file: str
    lines: Sequence[str] = attrs.field(repr=False)

    @staticmethod
    def of(function: FunctionType) -> Source:
        file = function.__code__.co_filename
        linecache.checkcache(file)
        lines = linecache.getlines(file, function.__globals__)
        if not lines and file == "<string>" and sys.argv[:1] == ["-c"]:
            remember_source(file, sys.orig_argv[-len(sys.argv)])
            lines = linecache.getlines(file)
        return Source(file, lines)

    def span(self, node: ast.expr | ast.stmt) -> Span:
        if not self.lines:
            return Span(self.file, node.lineno)
        text = self.lines[node.lineno - 1]
        offsets = [node.col_offset, node.end_col_offset or 0]
        if not text.isascii():  # the parser counts bytes
            offsets = [len(text.encode()[:offset].decode(errors="ignore")) for offset in offsets]
        end = offsets[1] + 1 if node.end_lineno == node.lineno else 0
        return Span(self.file, node.lineno, offsets[0] + 1, end)

    def definition(self, function: FunctionType) -> tuple[Source, Definition]:
        """The function's tree, and the source that its positions are in."""
        code = function.__code__
        if self.lines and not linecache.getlines(self.file):  # it was pickled in another process
            remember_source(self.file, "".join(self.lines))
        found = _definitions("".join(self.lines)).get((code.co_name, code.co_firstlineno), [])
        found = [node for node in found if _agrees(node, code)]
        if found:
            return self, found[-1]  # of lambdas inside each other, the innermost
        defaults, keywords = function.__defaults__ or (), function.__kwdefaults__ or ()
        return Source(self.file, ()), decompile(code, len(defaults), set(keywords))


def _parameters(node: Definition) -> list[str]:
    return [arg.arg for arg in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)]


def _agrees(node: Definition, code: CodeType) -> bool:
    """Tells apart the lambdas of one line."""
    if _parameters(node) != list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]):
        return False
    if not isinstance(node, ast.Lambda):
        return True
    start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
    places = [(line or 0, column or 0) for line, _, column, last in code.co_positions() if last]
    in_body = max(places, default=start) >= (node.body.lineno, node.body.col_offset)
    return in_body and all(start <= place <= end for place in places)


class _LiteralFolder(ast.NodeTransformer):
    """Python computes `(1 << 64) - 1` and `2 ** -1` itself, before Numba's types apply."""

    def _folded(self, node: ast.BinOp | ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        operands = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
        values = [operand.value for operand in operands if isinstance(operand, ast.Constant)]
        numbers = [value for value in values if isinstance(value, int | float | complex)]
        if len(numbers) < len(operands):
            return node
        if isinstance(node.op, ast.Pow | ast.LShift) and abs(numbers[1]) > _LITERAL_BITS:
            return node
        try:
            value = eval(compile(ast.Expression(node), "", "eval"))
        except (ArithmeticError, TypeError, ValueError):
            return node
        if isinstance(value, int) and value.bit_length() > _LITERAL_BITS:
            return node
        return ast.copy_location(ast.Constant(value), node)

    visit_BinOp = visit_UnaryOp = _folded


@lru_cache(maxsize=32)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    """A file's functions, by the name and first line that their code objects have."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except SyntaxError:
        return {}
    found: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(part.lineno for part in node.decorator_list)])
            found.setdefault((node.name, first), []).append(node)
    return found


@lru_cache(maxsize=1024)
def body_of(node: Definition) -> list[ast.stmt]:
    _LiteralFolder().visit(node)
    if isinstance(node, ast.Lambda):
        return [ast.copy_location(ast.Return(node.body), node.body)]
    return node.body


def _reads(node: ast.AST) -> list[str]:
    names = []
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load):
            names.append(part.id)
        elif isinstance(part, ast.AugAssign) and isinstance(part.target, ast.Name):
            names.append(part.target.id)
    return names


def _writes(nodes: Iterable[ast.AST]) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif not isinstance(node, ast.Lambda):
            names |= _writes(ast.iter_child_nodes(node))
    return names


@lru_cache(maxsize=1024)
def local_names(node: Definition) -> frozenset[str]:
    starred = [arg.arg for arg in (node.args.vararg, node.args.kwarg) if arg]
    return frozenset([*_parameters(node), *starred, *_writes(body_of(node))])


def _read_first(statements: list[ast.stmt], written: set[str], found: set[str]) -> set[str]:
    """Adds to `found` what may be read before it is written. Returns what surely is written."""
    written = set(written)
    for statement in statements:
        if isinstance(statement, ast.If | ast.While | ast.For):
            head = statement.iter if isinstance(statement, ast.For) else statement.test
            found.update(set(_reads(head)) - written)
            targets = _writes([statement.target]) if isinstance(statement, ast.For) else set()
            first = _read_first(statement.body, written | targets, found)
            second = _read_first(statement.orelse, written, found)
            if isinstance(statement, ast.If):
                written = first & second
        else:
            found.update(set(_reads(statement)) - written)
            if isinstance(statement, ast.Assign):
                written |= _writes(statement.targets)
    return written


@lru_cache(maxsize=4096)
def loop_variables(loop: Loop, function: Definition) -> tuple[list[str], set[str]]:
    """Of the variables that a loop writes: those that outlast an iteration, and the rest."""
    head = loop.target if isinstance(loop, ast.For) else loop.test
    written = _writes([head, *loop.body])
    needed = set(_reads(head))
    _read_first(loop.body, _writes([head]) if isinstance(loop, ast.For) else set(), needed)
    inside = [name for statement in loop.body for name in _reads(statement)]
    everywhere = _reads(function)
    needed.update(name for name in written if everywhere.count(name) > inside.count(name))
    carried = {name for name in written & needed if not name.startswith(TEMPORARY)}
    return sorted(carried), written - carried


def describe(node: ast.AST) -> str:
    """What users call a construct that kernels cannot have."""
    names = {
        "Dict": "a dict",
        "DictComp": "a comprehension",
        "GeneratorExp": "a generator",
        "ImportFrom": "`import`",
        "JoinedStr": "an f-string",
        "List": "a list (use a tuple or cuda.local.array)",
        "ListComp": "a comprehension",
        "Set": "a set",
        "SetComp": "a comprehension",
        "ClassDef": "`class`",
        "Starred": "`*` here",
        "TryStar": "`try`",
        "YieldFrom": "`yield`",
    }
    return names.get(type(node).__name__, f"`{type(node).__name__.lower()}`")
