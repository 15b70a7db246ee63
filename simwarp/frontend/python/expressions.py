"""Compiles the expressions of one call of one function."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable
from types import FunctionType
from typing import Any

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.frontend.python import operators, refusals, syntax, types
from simwarp.frontend.python.attributes import get_attribute
from simwarp.frontend.python.casts import cast, integer, negation, truth
from simwarp.frontend.python.constants import capture
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.flow import choose
from simwarp.frontend.python.indexing import get_item
from simwarp.frontend.python.iteration import unpack
from simwarp.frontend.python.syntax import Definition, Source
from simwarp.frontend.python.values import (
    FALSE,
    TRUE,
    Conflict,
    Scalar,
    Slice,
    Tuple,
    Value,
    is_none,
    to_host,
)

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.MatMult: "matmul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Eq: "eq",
    ast.NotEq: "ne",
}


def is_ours(function: Any) -> bool:
    """Library code: it needs no decorator, and is reported at the line that called it."""
    return (getattr(function, "__module__", None) or "").startswith("simwarp.")


@attrs.define(eq=False)
class Closure(Value):
    """A function defined inside a kernel."""

    definition: Definition
    parent: Expressions
    defaults: dict[str, Value]

    @property
    def type_name(self) -> str:
        return "function"


class Expressions:
    def __init__(
        self,
        ctx: Context,
        function: FunctionType,
        source: Source,
        definition: Definition,
        parent: Expressions | None = None,
    ) -> None:
        self.ctx = ctx
        self.function = function
        self.source = source
        self.definition = definition
        self.name = definition.name if isinstance(definition, ast.FunctionDef) else "lambda"
        self.parent = parent
        """The call in which this function was defined, if it was defined in a kernel."""
        self.locals = syntax.local_names(definition)
        self.is_users = not is_ours(function)
        self.call_site: Span | None = None
        self.identity: tuple[Any, ...] = ()
        """What Numba would compile one function for: the function and its arguments' types."""
        self.suspended: dict[str, Value] = {}
        """The variables as they were at the last call, for the closures that it may run."""

    def bind(self, name: str, value: Value) -> None:
        self.ctx.variables[name] = value

    def span(self, node: ast.expr | ast.stmt) -> Span:
        own = self.source.span(node)
        return own.called_from(self.call_site) if self.call_site else own

    def visit(self, node: ast.expr | ast.stmt) -> Any:
        builder = self.ctx.builder
        outer = builder.span
        if self.is_users:
            builder.span = self.span(node)
        method = getattr(self, f"_{type(node).__name__}", None)
        if method is None:
            raise CompileError(f"{syntax.describe(node)} is not supported in a kernel")
        result = method(node)
        builder.span = outer
        return result

    def evaluate(self, node: ast.expr) -> Value:
        value: Value = self.visit(node)
        return value

    def collection(self, node: ast.expr) -> Value:
        """After `in`, Python itself makes a tuple of a list or a set."""
        if isinstance(node, ast.List | ast.Set):
            return Tuple(self._spread(node.elts))
        return self.evaluate(node)

    def condition(self, node: ast.expr) -> Scalar:
        if isinstance(node, ast.BoolOp):
            tests = [lambda part=part: self.condition(part) for part in node.values]
            return self._all_or_any(isinstance(node.op, ast.And), tests)
        return truth(self.ctx, self.evaluate(node))

    def _all_or_any(self, needs_all: bool, tests: list[Callable[..., Scalar]]) -> Scalar:
        """Lanes meet again before anything branches on the result."""
        result = tests[0]()
        for test in tests[1:]:
            first, later = result, [FALSE]

            def rest(test: Callable[..., Scalar] = test, later: list[Scalar] = later) -> Scalar:
                later[0] = test()
                return later[0]

            sides = (rest, lambda: FALSE) if needs_all else (lambda: TRUE, rest)
            result = truth(self.ctx, choose(self.ctx, first, *sides))
            if result is not first and result is not later[0] and result.constant is None:
                known = first.facts[needs_all] + later[0].facts[needs_all]
                facts = ((), known) if needs_all else (known, ())
                result = attrs.evolve(result, facts=facts)
        return result

    def _global(self, name: str) -> Any:
        function = self.function
        if name in function.__code__.co_freevars and function.__closure__:
            try:
                return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
            except ValueError:
                raise CompileError(f"{name} has no value yet") from None
        for namespace in (function.__globals__, vars(builtins)):
            if name in namespace:
                return namespace[name]
        raise CompileError(f"NameError: name {name!r} is not defined")

    def _lookup(self, name: str, variables: dict[str, Value]) -> Value:
        if name in self.locals:
            value = variables.get(name)
            if value is None:
                raise CompileError(f"{name} is read before anything is assigned to it")
            if isinstance(value, Conflict):
                raise CompileError(f"{value.reason} for the variable {name}")
            return value
        if self.parent:
            return self.parent._lookup(name, self.parent.suspended)
        key = self.function, name
        if key not in self.ctx.frozen:
            self.ctx.frozen[key] = self._global(name)
        found = self.ctx.frozen[key]
        if self.is_users and isinstance(found, list | dict | set):
            raise CompileError(
                f"{name} is a {type(found).__name__}, which a GPU cannot read: "
                "make it a tuple or an array"
            )
        return capture(self.ctx, found, name)

    def _spread(self, nodes: list[ast.expr]) -> tuple[Value, ...]:
        items: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items += unpack(self.ctx, self.evaluate(node.value))
            else:
                items.append(self.evaluate(node))
        return tuple(items)

    def _Name(self, node: ast.Name) -> Value:
        return self._lookup(node.id, self.ctx.variables)

    def _Constant(self, node: ast.Constant) -> Value:
        return capture(self.ctx, node.value)

    def _Tuple(self, node: ast.Tuple) -> Value:
        return Tuple(self._spread(node.elts))

    def _Slice(self, node: ast.Slice) -> Value:
        parts = [self.evaluate(x) if x else None for x in (node.lower, node.upper, node.step)]
        return make_slice(self.ctx, *parts)

    def _Attribute(self, node: ast.Attribute) -> Value:
        owner = self.evaluate(node.value)
        if not self.is_users:
            return get_attribute(self.ctx, owner, node.attr)
        refusals.check_attribute(owner, node.attr)
        return refusals.derived(get_attribute(self.ctx, owner, node.attr), owner)

    def _Subscript(self, node: ast.Subscript) -> Value:
        return get_item(self.ctx, self.evaluate(node.value), self.evaluate(node.slice))

    def _BinOp(self, node: ast.BinOp) -> Value:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        result = operators.binary(self.ctx, OPERATORS[type(node.op)], left, right)
        if self.is_users:
            result = refusals.computed(result, node, self.source)
        return refusals.derived(result, left, right)

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return negation(self.ctx, self.condition(node.operand))
        return operators.unary(self.ctx, OPERATORS[type(node.op)], self.evaluate(node.operand))

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        def from_place(place: int) -> Value:
            value = self.evaluate(node.values[place])
            if place + 1 == len(node.values):
                return value
            is_and = isinstance(node.op, ast.And)
            is_boolean = isinstance(value, Scalar) and value.type is types.boolean
            settled = (FALSE if is_and else TRUE) if is_boolean else value
            sides = (lambda: from_place(place + 1), lambda: settled)
            return choose(self.ctx, truth(self.ctx, value), *(sides if is_and else sides[::-1]))

        return from_place(0)

    def _compared(self, operator: ast.cmpop, left: Value, right: Value) -> Scalar:
        if isinstance(operator, ast.In | ast.NotIn):
            result = operators.contains(self.ctx, right, left)
        elif isinstance(operator, ast.Is | ast.IsNot):
            result = operators.identical(self.ctx, left, right)
        else:
            return operators.compare(self.ctx, OPERATORS[type(operator)], left, right)
        return negation(self.ctx, result) if isinstance(operator, ast.NotIn | ast.IsNot) else result

    def _Compare(self, node: ast.Compare) -> Value:
        def from_place(place: int, left: Value) -> Scalar:
            operator, operand = node.ops[place], node.comparators[place]
            is_search = isinstance(operator, ast.In | ast.NotIn)
            right = self.collection(operand) if is_search else self.evaluate(operand)
            result = self._compared(operator, left, right)
            if place + 1 == len(node.ops):
                return result
            return self._all_or_any(True, [lambda: result, lambda: from_place(place + 1, right)])

        return from_place(0, self.evaluate(node.left))

    def _IfExp(self, node: ast.IfExp) -> Value:
        return choose(
            self.ctx,
            self.condition(node.test),
            lambda: self.evaluate(node.body),
            lambda: self.evaluate(node.orelse),
        )

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.evaluate(node.value)
        self.bind(node.target.id, value)
        return value

    def _Lambda(self, node: Definition) -> Value:
        arguments = node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        given = [
            *zip(reversed(positional), reversed(arguments.defaults)),
            *zip(arguments.kwonlyargs, arguments.kw_defaults),
        ]
        defaults = {parameter.arg: self.evaluate(value) for parameter, value in given if value}
        return Closure(node, self, defaults)

    def _Call(self, node: ast.Call) -> Value:
        ctx = self.ctx
        callee = self.evaluate(node.func)
        args = self._spread(node.args)
        kwargs: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            kwargs |= {keyword.arg: value} if keyword.arg else to_host(value, "what follows **")
        if self.is_users:
            refusals.check_callee(callee)
        self.suspended = ctx.variables
        outer = ctx.site, ctx.path
        ctx.site, ctx.path = (node, *self.identity), (*ctx.path, node)
        try:
            result = ctx.call(callee, *args, **kwargs)
        finally:
            ctx.site, ctx.path = outer
        return refusals.called(result, callee, args) if self.is_users else result


def make_slice(ctx: Context, *parts: Value | None) -> Slice:
    return Slice(
        *(
            None
            if part is None or is_none(part)
            else cast(ctx, integer(ctx, part, "a limit of a slice"), types.int64)
            for part in parts
        )
    )
