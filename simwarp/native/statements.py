"""Lowers the statements of a jitted function, in one walk of its syntax.

Numba's own passes would find the variables' types from the bytecode, in twenty times as long. With
the signature given, each variable simply has the type of what was last assigned to it.
"""

from __future__ import annotations

import ast
import operator
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs
from llvmlite import ir as llvm
from numba.core import cgutils, types

from simwarp.native import operations
from simwarp.native.expressions import OPERATORS, Caller, Expressions
from simwarp.native.loops import each_bit
from simwarp.native.operations import NOTHING, Unsupported, Value, apply, cast
from simwarp.native.pointers import I64


@attrs.define
class _Label:
    """A place that several ways lead to, with the types of the variables on each."""

    block: Any
    ways: list[dict[str, Any]] = attrs.Factory(list)


def _merged(ways: Iterable[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for way in ways:
        for name, kind in way.items():
            if (other := merged.setdefault(name, kind)) is not kind:
                is_integer = {kind, other} == {types.boolean, types.int64}
                merged[name] = types.int64 if is_integer else None
    return merged


def _settled(function: ast.FunctionDef) -> set[str]:
    """Names that get a value in one place, which every way to a use of them goes through."""
    parameters = [each.arg for each in function.args.args]
    stores, uses = Counter(parameters), dict[str, list[int]]()
    reach = dict.fromkeys(parameters, range(sys.maxsize))
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            stores[node.id] += 1
        elif isinstance(node, ast.Name):
            uses.setdefault(node.id, []).append(node.lineno)
        elif isinstance(node, ast.FunctionDef | ast.If | ast.For | ast.While):
            for block in (node.body, getattr(node, "orelse", [])):
                for each in block:
                    if isinstance(each, ast.Assign) and not isinstance(each.value, ast.IfExp):
                        rest = range((each.end_lineno or 0) + 1, (block[-1].end_lineno or 0) + 1)
                        for target in each.targets:
                            names = getattr(target, "elts", [target])
                            reach |= {n.id: rest for n in names if isinstance(n, ast.Name)}
    return {
        name
        for name, lines in reach.items()
        if stores[name] == 1 and all(line in lines for line in uses.get(name, ()))
    }


class _Statements(Expressions):
    result: Any
    settled: set[str]
    loops: list[tuple[_Label, _Label]]
    """Where `continue` and `break` go."""

    def _label(self) -> _Label:
        return _Label(self.builder.append_basic_block())

    def _jump(self, label: _Label) -> None:
        if not self.builder.block.is_terminated:
            label.ways.append(dict(self.types))
            self.builder.branch(label.block)

    def _branch(self, condition: Any, *labels: _Label) -> None:
        for label in labels:
            label.ways.append(dict(self.types))
        self.builder.cbranch(condition, *(label.block for label in labels))

    def _reach(self, label: _Label) -> None:
        self.builder.position_at_end(label.block)
        self.types = _merged(label.ways)
        if not label.ways:
            self.builder.unreachable()

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if self.builder.block.is_terminated:
                return
            try:
                self._statement(statement)
            except Exception as error:
                if hasattr(statement, "lineno") and not hasattr(error, "__notes__"):
                    error.add_note(f"at line {statement.lineno}")
                raise

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
                for target, value in zip(targets, [*map(self.value, sources)], strict=True):
                    self._place(target)[1](value)
            case ast.Assign([ast.Tuple()] as targets, ast.IfExp(test, body, otherwise)):
                self._if(test, [ast.Assign(targets, body)], [ast.Assign(targets, otherwise)])
            case ast.Assign(targets, source):
                value = self.value(source)
                for target in targets:
                    self._place(target)[1](value)
            case ast.AnnAssign(target, _, ast.expr() as source):
                self._statement(ast.Assign([target], source))
            case ast.AugAssign(target, op, source):
                read, write = self._place(target)
                write(apply(self.builder, OPERATORS[type(op)], read(), self.value(source)))
            case ast.If(test, body, otherwise):
                self._if(test, body, otherwise)
            case ast.While(ast.Constant(True), body, []):
                self._loop(None, body)
            case ast.While(test, body, []):
                self._loop(lambda: self.truth(test), body)
            case ast.For(ast.Name(name), ast.Call(function, arguments, []), body, []):
                self._for(name, self.known(function), [*map(self.value, arguments)], body)
            case ast.Continue() | ast.Break():
                self._jump(self.loops[-1][isinstance(node, ast.Break)])
            case ast.Return(source):
                self.leave(self.value(source) if source else NOTHING)
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case ast.Expr(source):
                self.value(source)
            case _:
                raise Unsupported("jitted code has no such statement")

    def assign(self, name: str, value: Value) -> None:
        if name in self.settled and value.code is not None:
            self.fixed[name] = value
        else:
            self.bind(name, value)

    def leave(self, value: Value) -> None:
        code = cast(self.builder, value, self.result)
        if self.result == types.none:
            self.builder.ret_void()
        else:
            self.builder.ret(code)

    def _place(self, node: ast.expr) -> tuple[Callable[[], Value], Callable[[Value], object]]:
        """How to read it and how to write it."""
        builder = self.builder
        match node:
            case ast.Name(name):
                return lambda: self.value(node), lambda value: self.assign(name, value)
            case ast.Attribute(whose, name):
                owner = self.value(whose)
                return (
                    lambda: operations.get_field(builder, owner, name),
                    lambda value: operations.set_field(builder, owner, name, value),
                )
            case ast.Subscript(array, index):
                element = self.value(array), self.value(index)
                return (
                    lambda: apply(builder, operator.getitem, *element),
                    lambda value: apply(builder, operator.setitem, *element, value),
                )
        raise Unsupported(f"jitted code cannot assign to {ast.unparse(node)}")

    def _if(self, test: ast.expr, body: list[ast.stmt], otherwise: list[ast.stmt]) -> None:
        condition, yes, after = self.truth(test), self._label(), self._label()
        no = self._label() if otherwise else after
        self._branch(condition, yes, no)
        for label, statements in ((yes, body), (no, otherwise)):
            if statements:
                self._reach(label)
                self.run(statements)
                self._jump(after)
        self._reach(after)

    def _loop(
        self,
        goes_on: Callable[[], Any] | None,
        body: list[ast.stmt],
        begin_round: Callable[[], None] = lambda: None,
    ) -> None:
        head, inside, after = self._label(), self._label(), self._label()
        self._jump(head)
        self._reach(head)
        if goes_on:
            self._branch(goes_on(), inside, after)
        else:
            self._jump(inside)
        self._reach(inside)
        begin_round()
        self.loops.append((head, after))
        self.run(body)
        self.loops.pop()
        self._jump(head)
        first, every = head.ways[0], _merged(head.ways)
        if changed := [name for name in first if every[name] is not first[name]]:
            raise Unsupported(f"the loop changes the type of {', '.join(changed)}")
        after.ways += [every] if goes_on else []
        self._reach(after)

    def _for(self, name: str, over: Any, arguments: Sequence[Value], body: list[ast.stmt]) -> None:
        builder, given = self.builder, [cast(self.builder, a, types.int64) for a in arguments]
        if over is range:
            first, end, step = (*[I64(0)][len(given) - 1 :], *given, I64(1))[:3]
        elif over is each_bit:
            (first,) = given
        else:
            raise Unsupported("a `for` runs over `range`, `each_bit` or `each_lane`")
        state = cgutils.alloca_once_value(builder, first)

        def goes_on() -> Any:
            now = builder.load(state)
            if over is each_bit:
                return builder.icmp_unsigned("!=", now, I64(0))
            if len(given) < 3:
                return builder.icmp_signed("<", now, end)
            rises = builder.icmp_signed(">", step, I64(0))
            return builder.select(rises, *(builder.icmp_signed(r, now, end) for r in "<>"))

        def begin_round() -> None:
            now = builder.load(state)
            if over is each_bit:
                builder.store(builder.and_(now, builder.sub(now, I64(1))), state)
                now = builder.cttz(now, llvm.IntType(1)(0))
            else:
                builder.store(builder.add(now, step, flags=["nsw"]), state)
            self.bind(name, Value(types.int64, now))

        self._loop(goes_on, body, begin_round)


def lower(into: Any, function: Any, syntax: ast.FunctionDef, signature: Any, call: Caller) -> None:
    """Writes the body of the LLVM function `into`."""
    names = function.__code__.co_varnames
    builder = llvm.IRBuilder(into.append_basic_block())
    walk = _Statements(builder, function.__globals__, set(names), call)
    walk.result, walk.loops, walk.settled = signature.return_type, [], _settled(syntax)
    for name, kind, code in zip(names, signature.args, into.args):
        walk.assign(name, Value(kind, code))
    try:
        walk.run(syntax.body)
        if not builder.block.is_terminated:
            walk.leave(NOTHING)
    except Exception as error:
        error.add_note(f"in {function.__name__} of {function.__code__.co_filename}")
        raise
