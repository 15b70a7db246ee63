"""Loops.

A variable that a loop changes has one type throughout, which the body both depends on and decides.
So the body is compiled on a guess, and again on a wider one until what it assigns fits.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import integers, refusals, syntax, types
from simwarp.frontend.python.casts import cast, convert, with_bounds
from simwarp.frontend.python.context import Context
from simwarp.frontend.python.flow import Path, follow, here, merge, split
from simwarp.frontend.python.iteration import MAX_UNROLLED, as_int64, iterate
from simwarp.frontend.python.merging import allocate, assign, blank, fingerprint, join, loosen
from simwarp.frontend.python.promotion import unify
from simwarp.frontend.python.types import Number, int64
from simwarp.frontend.python.values import (
    ONE,
    ZERO,
    Complex,
    Iterator,
    Range,
    Scalar,
    Value,
    constant,
    width_of,
)
from simwarp.ir import Reg

if TYPE_CHECKING:
    from simwarp.frontend.python.statements import Frame


@attrs.define
class Exits:
    breaks: list[Path] = attrs.Factory(list)
    continues: list[Path] = attrs.Factory(list)


class _Widened(Exception):
    """The guess was too narrow."""


def _settle(frame: Frame, node: syntax.Loop, attempt: Callable[[Exits], list[Path]]) -> None:
    """Repeats `attempt`, which gives the paths that leave the loop without a `break`."""
    ctx = frame.ctx
    restore, returns, jumps = ctx.checkpoint(), len(frame.returns), len(frame.jumps)
    while True:
        exits = Exits()
        frame.exits.append(exits)
        ctx.loop_depth += 1
        try:
            finished = attempt(exits)
            break
        except _Widened:
            restore()
            del frame.returns[returns:], frame.jumps[jumps:]
        finally:
            frame.exits.pop()
            ctx.loop_depth -= 1
    if ctx.deferred and not ctx.loop_depth:
        error, ctx.deferred = ctx.deferred, None
        raise error
    if finished and node.orelse:
        merge(ctx, finished)
        finished = follow(ctx, here(ctx), partial(frame.block, node.orelse))
    merge(ctx, finished + exits.breaks)


class _Carried:
    """The variables that one iteration hands to the next."""

    def __init__(self, frame: Frame, node: syntax.Loop) -> None:
        self.ctx = frame.ctx
        self.names, self.scratch = syntax.loop_variables(node, frame.definition)
        # Kept for when an outer loop is compiled again, or nesting would cost exponential time.
        self.shapes: dict[str, Value] = self.ctx.once((node, self.ctx.path), dict)
        self.variables: dict[str, Value] = {}

    def _widen(self) -> bool:
        grew = False
        for name in self.names:
            if value := self.ctx.variables.get(name):
                old = self.shapes.get(name)
                self.shapes[name] = loosen(join(old or blank(value), value))
                grew |= old is None or fingerprint(old) != fingerprint(self.shapes[name])
        return grew

    def _move(self) -> None:
        current = self.ctx.variables
        pairs = [
            (self.variables[name], current.get(name) or blank(self.variables[name]))
            for name in self.shapes
        ]
        assign(self.ctx, pairs)
        self.ctx.variables = dict(self.variables)

    def enter(self) -> None:
        current = self.ctx.variables
        for name in self.names:
            if name in current and name not in self.shapes:
                self.shapes[name] = current[name]
        self._widen()
        self.variables = {name: current[name] for name in current if name not in self.scratch}
        self.variables |= {name: allocate(shape) for name, shape in self.shapes.items()}
        self._move()

    def hand_over(self) -> None:
        if self._widen():
            raise _Widened
        self._move()


def _iteration(frame: Frame, exits: Exits, start: Path | None, body: Callable[[], None]) -> bool:
    """Compiles the body, and goes on from its end and its `continue`s if there are any."""
    ends = follow(frame.ctx, start, body) + exits.continues
    exits.continues = []
    if ends:
        merge(frame.ctx, ends)
    return bool(ends)


def while_loop(frame: Frame, node: ast.While) -> None:
    ctx = frame.ctx
    carried = _Carried(frame, node)

    def attempt(exits: Exits) -> list[Path]:
        carried.enter()
        header = ctx.builder.new_block()
        ctx.builder.end_block(header)
        ctx.builder.block = header
        inside, outside = split(ctx, frame.condition(node.test))
        if _iteration(frame, exits, inside, partial(frame.block, node.body)):
            carried.hand_over()
            ctx.builder.end_block(header)
        return [outside] if outside else []

    _settle(frame, node, attempt)


def _body(frame: Frame, node: ast.For, item: Callable[[], Value]) -> None:
    frame.assign(node.target, item())
    frame.block(node.body)


def _counted(frame: Frame, node: ast.For, limits: Range, item: Callable[[Scalar], Value]) -> None:
    """A loop over a range whose step has a known sign, with its test at the bottom."""
    ctx = frame.ctx
    start, stop, step = as_int64(ctx, limits)
    rising = step.low >= 0
    relation = "lt" if rising else "gt"
    low, high = (start.low, stop.high - 1) if rising else (stop.low + 1, start.high)
    low, high = min(low, start.low), max(high, start.low)
    reach = min(low + step.low, start.low), max(high + step.high, start.high)
    may_wrap = reach[0] < int64.low or reach[1] > int64.high
    reach = max(reach[0], int64.low), min(reach[1], int64.high)
    carried = _Carried(frame, node)

    def advance(counter: Scalar) -> Scalar:
        bits = f"{counter.width:d}"
        if may_wrap:
            left = integers.subtract(ctx, *((stop, counter) if rising else (counter, stop)))
            pace = step if rising else integers.subtract(ctx, ZERO, step)
            more = ctx.compute(types.boolean, "setp.gt.u64", left, pace)
        ctx.emit(f"add.s{bits}", counter, step, outputs=[counter.operand])
        return more if may_wrap else integers.compare(ctx, relation, counter, stop)

    def attempt(exits: Exits) -> list[Path]:
        carried.enter()
        counter = Scalar(int64, Reg(width_of(int64, *reach)), *reach)
        ctx.emit(f"mov.b{counter.width:d}", start, outputs=[counter.operand])
        any_at_all = integers.compare(ctx, relation, start, stop)
        if any_at_all.constant is False:
            return [here(ctx)]
        top, after = ctx.builder.new_block(), ctx.builder.new_block()
        if any_at_all.constant:
            ctx.builder.end_block(top)
        else:
            ctx.builder.end_block(top, after, selector=any_at_all.operand)
        body = partial(
            _body, frame, node, lambda: item(with_bounds(ctx, counter, int64, low, high))
        )
        if _iteration(frame, exits, Path(top, ctx.variables), body):
            carried.hand_over()
            more = advance(counter)
            ctx.builder.end_block(top, after, selector=more.operand)
        elif any_at_all.constant:
            return []
        return [Path(after, dict(carried.variables))]

    _settle(frame, node, attempt)


def _give_one_type(ctx: Context, names: list[str], known: dict[str, Number]) -> None:
    for name in names:
        value = ctx.variables.get(name)
        if isinstance(value, Scalar | Complex):
            type = unify(known.setdefault(name, value.type), value.type)
            if type and type is not known[name]:
                known[name] = type
                raise _Widened
            ctx.variables[name] = convert(ctx, value, type or value.type)


def _unrolled(frame: Frame, node: ast.For, items: Iterator) -> None:
    ctx = frame.ctx
    count = items.length.constant
    if count > MAX_UNROLLED:
        raise CompileError(f"cannot unroll {count} iterations: the limit is {MAX_UNROLLED}")
    names = syntax.loop_variables(node, frame.definition)[0] if items.uniform else []
    known: dict[str, Number] = ctx.once((node, ctx.path, "types"), dict)
    outer = ctx.path

    def attempt(exits: Exits) -> list[Path]:
        for place in range(count):
            _give_one_type(ctx, names, known)
            ctx.path = (*outer, place)
            body = partial(_body, frame, node, partial(items.item, constant(place)))
            goes_on = _iteration(frame, exits, here(ctx), body)
            ctx.path = outer
            if not goes_on:
                return []
        _give_one_type(ctx, names, known)
        return [here(ctx)]

    _settle(frame, node, attempt)


def for_loop(frame: Frame, node: ast.For) -> None:
    ctx = frame.ctx
    iterable = frame.collection(node.iter)
    if isinstance(iterable, Range):
        type, step = iterable.start.type, cast(ctx, iterable.step, int64)
        if step.low >= 0 or step.high <= 0:
            return _counted(frame, node, iterable, lambda counter: cast(ctx, counter, type))
    if frame.is_users:
        refusals.check_loop(iterable)
    items = iterate(ctx, iterable)
    if items.unrolled:
        return _unrolled(frame, node, items)
    _counted(frame, node, Range(ZERO, items.length, ONE), items.item)
