"""Lowers the expressions of a jitted function."""

from __future__ import annotations

import ast
import builtins
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numba.core import cgutils, types

from simwarp.native import operations
from simwarp.native.operations import Unsupported, Value, apply, cast, llvm_type

Caller = Callable[[Any, Any, Sequence[Value]], Value]
"""Takes a builder, a Python function and its arguments."""

OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Expressions:
    def __init__(
        self, builder: Any, module: Mapping[str, Any], own: set[str], call: Caller
    ) -> None:
        self.builder = builder
        self.types: dict[str, Any] = {}
        """Of the variables at this point. None where two ways in gave types that do not agree."""
        self._module, self._own, self._call = module, own, call
        self.fixed: dict[str, Value] = {}
        """Variables that have one value wherever they are read, and so need no slot."""
        self._slots: dict[tuple[str, bool], Any] = {}

    def _slot(self, name: str, kind: Any) -> tuple[Any, Any]:
        """A variable's place and the type there. Booleans are kept as integers, so that a variable
        can be the one in one branch and the other in another."""
        kind = types.int64 if kind == types.boolean else kind
        key = name, kind == types.float64
        if key not in self._slots:
            self._slots[key] = cgutils.alloca_once(self.builder, llvm_type(kind))
        return self._slots[key], kind

    def bind(self, name: str, value: Value) -> None:
        if value.code is None:
            raise Unsupported(f"a variable cannot hold {value.type}")
        slot, kept = self._slot(name, value.type)
        self.builder.store(cast(self.builder, value, kept), slot)
        self.types[name] = value.type

    def _variable(self, name: str) -> Value:
        if name in self.fixed:
            return self.fixed[name]
        if not (kind := self.types.get(name)):
            raise Unsupported(f"{name} has no value here, or no one type")
        slot, kept = self._slot(name, kind)
        return Value(kind, cast(self.builder, Value(kept, self.builder.load(slot)), kind))

    def known(self, node: ast.expr) -> Any:
        """What a global name, or an attribute of one, stands for. None for anything else."""
        match node:
            case ast.Name(name) if name not in self._own:
                return self._module[name] if name in self._module else getattr(builtins, name)
            case ast.Attribute(owner, name) if (found := self.known(owner)) is not None:
                return getattr(found, name)
        return None

    def value(self, node: ast.expr) -> Value:
        builder = self.builder
        if (found := self.known(node)) is not None:
            return operations.constant(found)
        match node:
            case ast.Name(name):
                return self._variable(name)
            case ast.Attribute(owner, name):
                return operations.get_field(builder, self.value(owner), name)
            case ast.Constant(number):
                return operations.constant(number)
            case ast.Call(function, arguments, []):
                return self._call(builder, self.known(function), [*map(self.value, arguments)])
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return apply(builder, OPERATORS[type(op)], self.value(left), self.value(right))
            case ast.Subscript(array, index):
                return apply(builder, operator.getitem, self.value(array), self.value(index))
            case ast.UnaryOp(ast.Not(), operand):
                return Value(types.boolean, builder.not_(self.truth(operand)))
            case ast.UnaryOp(op, operand):
                return apply(builder, OPERATORS[type(op)], self.value(operand))
            case ast.Compare(left, ops, operands):
                return self._chain(self.value(left), ops, operands)
            case ast.BoolOp(op, operands):
                return self._lazily(op, [lambda n=n: self.value(n) for n in operands])
            case ast.IfExp(test, body, other):
                return self._choose(
                    self.truth(test), lambda: self.value(body), lambda: self.value(other)
                )
        raise Unsupported(f"jitted code cannot compute {ast.unparse(node)}")

    def truth(self, node: ast.expr) -> Any:
        """As a condition, where the operands of `and` and `or` need not be of one type."""
        if isinstance(node, ast.BoolOp):
            tests = [lambda n=n: Value(types.boolean, self.truth(n)) for n in node.values]
            return self._lazily(node.op, tests).code
        return cast(self.builder, self.value(node), types.boolean)

    def _lazily(self, op: ast.boolop, operands: Sequence[Callable[[], Value]]) -> Value:
        first = operands[0]()
        if len(operands) == 1:
            return first
        ways = [lambda: first, lambda: self._lazily(op, operands[1:])]
        is_true = cast(self.builder, first, types.boolean)
        return self._choose(is_true, *(ways if isinstance(op, ast.Or) else reversed(ways)))

    def _chain(self, left: Value, ops: Sequence[ast.cmpop], rest: Sequence[ast.expr]) -> Value:
        """Such as `a <= b < c`."""
        right = self.value(rest[0])
        holds = apply(self.builder, OPERATORS[type(ops[0])], left, right)
        if len(ops) == 1:
            return holds
        return self._choose(
            holds.code, lambda: self._chain(right, ops[1:], rest[1:]), lambda: holds
        )

    def _choose(self, condition: Any, *ways: Callable[[], Value]) -> Value:
        builder, ends = self.builder, []
        *starts, after = (builder.append_basic_block() for _ in range(3))
        builder.cbranch(condition, *starts)
        for start, way in zip(starts, ways):
            builder.position_at_end(start)
            ends.append((way(), builder.block))
        kinds = [value.type for value, _ in ends]
        if not (kind := operations.common_type(*kinds)):
            raise Unsupported(f"{kinds[0]} and {kinds[1]} are not of one type")
        builder.position_at_end(after)
        chosen = builder.phi(llvm_type(kind))
        for value, end in ends:
            builder.position_at_end(end)
            chosen.add_incoming(cast(builder, value, kind), builder.block)
            builder.branch(after)
        builder.position_at_end(after)
        return Value(kind, chosen)
