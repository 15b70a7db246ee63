"""Compiles the statements of one call of one function."""

from __future__ import annotations

import ast
from functools import partial

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.findings import Kind
from simwarp.diagnostics.source import Span
from simwarp.frontend.python import integers, loops, operators, refusals, syntax
from simwarp.frontend.python.attributes import get_attribute, set_attribute
from simwarp.frontend.python.bytecode import TEMPORARY, Goto, Region
from simwarp.frontend.python.casts import negation, unwrap
from simwarp.frontend.python.context import Unreachable
from simwarp.frontend.python.expressions import OPERATORS, Expressions
from simwarp.frontend.python.flow import RESULT, Path, follow, here, merge, split, take_result
from simwarp.frontend.python.indexing import get_item, set_item
from simwarp.frontend.python.iteration import unpack
from simwarp.frontend.python.merging import arrays_in
from simwarp.frontend.python.values import (
    NONE,
    TRUE,
    Array,
    Complex,
    Host,
    Scalar,
    Tuple,
    Value,
    constant,
    is_constant,
    is_none,
    to_host,
)
from simwarp.ir import Failure, Note

_WRONG_COUNT = Failure(Kind.TRAP, "ValueError: wrong number of values to unpack", also=ValueError)


class Frame(Expressions):
    is_kernel = False
    is_function = False
    """Numba would compile it apart from its caller, so its local arrays end with it."""
    returns_only_arguments = False
    """Of arrays, that is."""

    def run(self) -> Value:
        """Compiles the body, with the arguments already in the context's variables."""
        ctx = self.ctx
        self.returns: list[Path] = []
        self.exits: list[loops.Exits] = []
        self.jumps: list[tuple[object, Path]] = []
        self.foreign_returns: list[Span] = []
        for name, value in list(ctx.variables.items()):
            self.bind(name, value)
        self.arguments = dict(ctx.variables)
        for end in follow(ctx, here(ctx), partial(self.block, syntax.body_of(self.definition))):
            self.returns.append(Path(end.block, {RESULT: NONE}))
        if self.is_kernel:
            refusals.check_kernel(ctx)
            return NONE  # a block with no successor ends the thread
        merge(ctx, self.returns)
        result = take_result(ctx, f"the result of {self.name}")
        if isinstance(result, Array) and self.foreign_returns:
            raise refusals.foreign_result(self.name, self.foreign_returns[0])
        return result

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.ctx.step()
            self.visit(statement)

    def note(self, name: str, value: Value) -> None:
        """Tells a trace the new value of a variable."""
        if isinstance(value, Tuple):
            for place, item in enumerate(value.items):
                self.note(f"{name}[{place}]", item)
        elif isinstance(value, Scalar | Complex):
            parts = (value.real, value.imag) if isinstance(value, Complex) else (value,)
            shown = name if self.is_kernel else f"{self.name}.{name}"
            type = value.type
            dtype = f"{type.part.dtype.name}x2" if type.kind == "p" else type.dtype.name
            self.ctx.emit("note", *parts, detail=Note(shown, dtype))

    def bind(self, name: str, value: Value) -> None:
        if self.is_users and not name.startswith(TEMPORARY):
            self.note(name, value)
            if isinstance(value, Array) and value.name.startswith("a view of "):
                value = attrs.evolve(value, name=name)
        self.ctx.variables[name] = value

    def _items(self, value: Value, count: int, has_star: bool) -> tuple[Value, ...]:
        ctx, value = self.ctx, unwrap(self.ctx, value)
        if isinstance(value, Array) and value.shape and not has_star:
            wrong = integers.compare(ctx, "ne", value.shape[0], constant(count))
            ctx.raise_if(wrong, _WRONG_COUNT)
            return tuple(get_item(ctx, value, constant(place)) for place in range(count))
        items = unpack(ctx, value)
        if len(items) < count - has_star or (len(items) > count and not has_star):
            raise CompileError(f"cannot unpack {len(items)} values into {count} variables")
        return items

    def assign(self, target: ast.expr, value: Value) -> None:
        ctx, outer = self.ctx, self.ctx.builder.span
        if self.is_users:
            ctx.builder.span = self.span(target)
        match target:
            case ast.Name():
                self.bind(target.id, value)
            case ast.Subscript():
                owner, index = self.evaluate(target.value), self.evaluate(target.slice)
                if self.is_users:
                    refusals.check_assignment(ctx, owner, index, value)
                set_item(ctx, owner, index, value)
            case ast.Attribute():
                owner = self.evaluate(target.value)
                if self.is_users:
                    refusals.check_assignment(ctx, owner, Host(target.attr), value)
                set_attribute(ctx, owner, target.attr, value)
            case ast.Starred():
                self.assign(target.value, value)
            case ast.Tuple() | ast.List():
                stars = [n for n, part in enumerate(target.elts) if isinstance(part, ast.Starred)]
                items = list(self._items(value, len(target.elts), bool(stars)))
                for star in stars:
                    taken = slice(star, star + len(items) - len(target.elts) + 1)
                    items[taken] = [Tuple(tuple(items[taken]))]
                for part, item in zip(target.elts, items):
                    self.assign(part, item)
        ctx.builder.span = outer

    def _assignment(self, targets: list[ast.expr], source: ast.expr) -> None:
        ctx, outer = self.ctx, self.ctx.naming
        if self.is_users:
            ctx.naming = targets[0].id if isinstance(targets[0], ast.Name) else ""
            ctx.naming = "" if ctx.naming.startswith(TEMPORARY) else ctx.naming
        value = self.evaluate(source)
        ctx.naming = outer
        for target in targets:
            self.assign(target, value)

    def _Assign(self, node: ast.Assign) -> None:
        self._assignment(node.targets, node.value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assignment([node.target], node.value)

    def _AugAssign(self, node: ast.AugAssign) -> None:
        ctx, target = self.ctx, node.target

        def updated(old: Value) -> Value:
            return operators.binary(ctx, OPERATORS[type(node.op)], old, self.evaluate(node.value))

        if isinstance(target, ast.Name):
            self.bind(target.id, updated(self.evaluate(target)))
            return
        owner = self.evaluate(target.value)
        if isinstance(target, ast.Subscript):
            index = self.evaluate(target.slice)
            set_item(ctx, owner, index, updated(get_item(ctx, owner, index)))
        else:
            set_attribute(ctx, owner, target.attr, updated(get_attribute(ctx, owner, target.attr)))

    def _Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _Global(self, node: ast.Global | ast.Nonlocal) -> None:
        for name in self.locals.intersection(node.names):
            raise CompileError(f"a kernel cannot assign to {name}, which is not its own variable")

    _Nonlocal = _Global

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if not isinstance(target, ast.Name):
                raise CompileError("only a variable can be deleted in a kernel")
            self.ctx.variables.pop(target.id, None)

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise CompileError("a function defined inside a kernel cannot have a decorator")
        self.bind(node.name, self._Lambda(node))

    def _If(self, node: ast.If) -> None:
        ctx = self.ctx
        taken, skipped = split(ctx, self.condition(node.test))
        ends = follow(ctx, taken, partial(self.block, node.body))
        merge(ctx, ends + follow(ctx, skipped, partial(self.block, node.orelse)))

    def _While(self, node: ast.While) -> None:
        loops.while_loop(self, node)

    def _For(self, node: ast.For) -> None:
        loops.for_loop(self, node)

    def _Break(self, node: ast.Break) -> None:
        self.exits[-1].breaks.append(here(self.ctx))
        raise Unreachable

    def _Continue(self, node: ast.Continue) -> None:
        self.exits[-1].continues.append(here(self.ctx))
        raise Unreachable

    def _Goto(self, node: Goto) -> None:
        variables = {
            name: value
            for name, value in self.ctx.variables.items()
            if name in node.live or not name.startswith(TEMPORARY)
        }
        self.jumps.append((node.label, Path(self.ctx.builder.block, variables)))
        raise Unreachable

    def _Region(self, node: Region) -> None:
        ctx, ends = self.ctx, [here(self.ctx)]
        for part in node.body:
            paths = ends + [path for label, path in self.jumps if label == part.label]
            self.jumps = [jump for jump in self.jumps if jump[0] != part.label]
            if paths:
                merge(ctx, paths)
            ends = follow(ctx, here(ctx) if paths else None, partial(self.block, part.body))
        merge(ctx, ends)

    def _Return(self, node: ast.Return) -> None:
        value = self.evaluate(node.value) if node.value else NONE
        if self.is_kernel and not is_none(value):
            raise CompileError(
                f"a kernel cannot return a value ({value.type_name}): write it to an array"
            )
        if self.is_function:
            self._check_result(node.value, value)
        self.returns.append(Path(self.ctx.builder.block, {RESULT: value}))
        raise Unreachable

    def _is_argument(self, node: ast.expr | None) -> bool:
        if isinstance(node, ast.IfExp):
            return self._is_argument(node.body) and self._is_argument(node.orelse)
        # What a temporary of bytecode stands for is not known.
        return isinstance(node, ast.Name) and (
            node.id in self.arguments or node.id.startswith(TEMPORARY)
        )

    def _check_result(self, node: ast.expr | None, value: Value) -> None:
        for array in arrays_in(value):
            if array.depth == len(self.ctx.scopes) - 1:
                raise CompileError(
                    f"{self.name} returns {array.name}, but a local array ends with the call "
                    "that makes it: make it in the caller and pass it in"
                )
        is_checked = self.returns_only_arguments and isinstance(value, Array) and value.shape
        if is_checked and not self._is_argument(node) and value not in self.arguments.values():
            self.foreign_returns.append(self.ctx.builder.span)

    def _message(self, nodes: list[ast.expr]) -> str:
        """The arguments of an exception. Those that only a thread knows are shown as source."""
        restore = self.ctx.checkpoint()
        values = [
            None if isinstance(node, ast.JoinedStr) else self.evaluate(node) for node in nodes
        ]
        restore()
        return ", ".join(
            str(to_host(value)) if value and is_constant(value) else ast.unparse(node)
            for node, value in zip(nodes, values)
        )

    def _Assert(self, node: ast.Assert) -> None:
        broken = negation(self.ctx, self.condition(node.test))
        if broken.constant is not False:
            text = self._message([node.msg]) if node.msg else ast.unparse(node.test)
            failure = Failure(Kind.ASSERTION, f"assertion failed: {text}", also=AssertionError)
            self.ctx.raise_if(broken, failure)

    def _Raise(self, node: ast.Raise) -> None:
        if node.exc is None:
            raise CompileError("`raise` needs an exception in a kernel")
        call = node.exc if isinstance(node.exc, ast.Call) else None
        raised = to_host(self.evaluate(call.func if call else node.exc), "the exception")
        kind = raised if isinstance(raised, type) else type(raised)
        if not issubclass(kind, Exception):
            raise CompileError(f"a {kind.__name__} cannot be raised: it is not an exception")
        text = self._message(call.args) if call else "" if raised is kind else str(raised)
        if issubclass(kind, CompileError):
            raise CompileError(text)
        message = f"{kind.__name__}: {text}" if text else kind.__name__
        finding = Kind.ASSERTION if kind is AssertionError else Kind.TRAP
        self.ctx.raise_if(TRUE, Failure(finding, message, also=kind))
        raise Unreachable
