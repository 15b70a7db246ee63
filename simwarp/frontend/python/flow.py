"""Branches, and the places where their paths meet again."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python.casts import cast, select, with_bounds
from simwarp.frontend.python.context import Context, Unreachable
from simwarp.frontend.python.merging import allocate, assign, blank, join, unrefined
from simwarp.frontend.python.values import Conflict, Fact, Scalar, Value
from simwarp.ir import Block, Effect

RESULT = "<result>"
"""The variable in which paths bring the value of an expression or a call."""
_SPECULATED = 12
"""So many pure instructions are cheaper than a branch around them."""


@attrs.define
class Path:
    """An unfinished block, and the variables as they are at its end."""

    block: Block
    variables: dict[str, Value]


def here(ctx: Context) -> Path:
    return Path(ctx.builder.block, ctx.variables)


def resume(ctx: Context, path: Path) -> None:
    ctx.builder.block, ctx.variables = path.block, path.variables


def _learn(ctx: Context, facts: tuple[Fact, ...]) -> None:
    for subject, low, high in facts:
        origin = subject.origin or subject
        for name, value in ctx.variables.items():
            if isinstance(value, Scalar) and unrefined(value) is origin and value.constant is None:
                bounds = max(low, value.low), min(high, value.high)
                if bounds[0] <= bounds[1] and bounds != (value.low, value.high):
                    ctx.variables[name] = refined = with_bounds(ctx, value, value.type, *bounds)
                    refined.origin = origin


def split(ctx: Context, condition: Scalar) -> tuple[Path | None, Path | None]:
    """The paths on which the condition is true and false. A constant has only one."""
    if condition.constant is not None:
        return (here(ctx), None) if condition.constant else (None, here(ctx))
    paths = [Path(ctx.builder.new_block(), dict(ctx.variables)) for _ in range(2)]
    ctx.builder.end_block(paths[0].block, paths[1].block, selector=condition.operand)
    for path, facts in zip(paths, reversed(condition.facts)):
        resume(ctx, path)
        _learn(ctx, facts)
    return paths[0], paths[1]


def follow(ctx: Context, path: Path | None, compile_path: Callable[[], object]) -> list[Path]:
    """Compiles more onto a path. Gives its new end, unless control does not get there."""
    if path is None:
        return []
    resume(ctx, path)
    span = ctx.builder.span
    ends = [here(ctx)] if ctx.reaches_end(compile_path) else []
    ctx.builder.span = span
    return ends


def merge(ctx: Context, paths: list[Path]) -> None:
    """Goes on from where the paths meet."""
    if not paths:
        raise Unreachable
    if len(paths) == 1:
        return resume(ctx, paths[0])
    variables: dict[str, Value] = {}
    moves: list[list[tuple[Value, Value]]] = [[] for _ in paths]
    for name in {name: None for path in paths for name in path.variables}:
        found = [path.variables.get(name) for path in paths]
        first = next(value for value in found if value is not None)
        if all(value is first for value in found):
            variables[name] = first
            continue
        values = [value or blank(first) for value in found]
        if all(unrefined(value) is unrefined(first) for value in values):
            variables[name] = unrefined(first)
            continue
        variables[name] = allocate(reduce(join, values))
        for path_moves, value in zip(moves, values):
            path_moves.append((variables[name], value))
    meeting = ctx.builder.new_block()
    for path, path_moves in zip(paths, moves):
        resume(ctx, path)
        assign(ctx, path_moves)
        ctx.builder.end_block(meeting)
    resume(ctx, Path(meeting, variables))


def take_result(ctx: Context, what: str) -> Value:
    result = ctx.variables.pop(RESULT)
    if isinstance(result, Conflict):
        raise CompileError(f"{result.reason} for {what}")
    return result


def _speculate(ctx: Context, start: Path, condition: Scalar, ends: list[Path]) -> Value | None:
    """Computes both sides and selects, if they are short and have no effects."""
    instructions = [instruction for end in ends for instruction in end.block.instructions]
    if (
        tuple(end.block for end in ends) != start.block.successors
        or len(instructions) > _SPECULATED
        or any(instruction.opcode.effect is not Effect.PURE for instruction in instructions)
        or any(
            name != RESULT
            and unrefined(value) is not unrefined(start.variables.get(name, condition))
            for end in ends
            for name, value in end.variables.items()
        )
    ):
        return None
    a, b = (end.variables[RESULT] for end in ends)
    shape = join(a, b)
    if not isinstance(shape, Scalar):
        return None
    for end in ends:
        ctx.builder.function.blocks.remove(end.block)
    start.block.instructions += instructions
    start.block.successors, start.block.selector = (), None
    resume(ctx, start)
    return select(ctx, condition, cast(ctx, a, shape.type), cast(ctx, b, shape.type))


def choose(
    ctx: Context, condition: Scalar, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    """A conditional expression."""
    if condition.constant is not None:
        return then() if condition.constant else otherwise()

    def compute(side: Callable[[], Value]) -> None:
        result = side()
        ctx.variables[RESULT] = result

    start, ends = here(ctx), []
    for path, side in zip(split(ctx, condition), (then, otherwise)):
        ends += follow(ctx, path, partial(compute, side))
    if selected := _speculate(ctx, start, condition, ends):
        return selected
    merge(ctx, ends)
    return take_result(ctx, "the two sides of this expression")
