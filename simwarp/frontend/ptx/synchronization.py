"""Barriers and warp collectives."""

from __future__ import annotations

from simwarp.frontend.ptx.lowering import SINK, Lowering, expect_operands, lowers
from simwarp.frontend.ptx.symbols import Refusal
from simwarp.frontend.ptx.syntax import Pair, Statement
from simwarp.ir.types import PRED, U32

BARRIERS = 16


@lowers("bar", "barrier")
def barrier(lowering: Lowering, statement: Statement) -> None:
    words = [word for word in statement.words[1:] if word not in ("cta", "aligned")]
    aligned = statement.words[0] == "bar" or "aligned" in statement.words
    operands, at = list(statement.operands), int("red" in words)
    if len(operands) == 1 + 2 * at and "arrive" not in words:
        operands.insert(at + 1, 0)
    number = operands[at] if len(operands) > at else None
    if isinstance(number, int) and not 0 <= number < BARRIERS:
        raise Refusal(f"there is no barrier {number}: they are numbered from 0 to {BARRIERS - 1}")
    lowering.generic(".".join(["bar", *words, *["aligned"] * aligned]), operands)


@lowers("bar.warp", "barrier.cluster")
def as_written(lowering: Lowering, statement: Statement) -> None:
    lowering.generic(statement.spelling, statement.operands)


@lowers("shfl")
def shuffle(lowering: Lowering, statement: Statement) -> None:
    sync = "sync" in statement.words
    results, value, lane, control, *members = expect_operands(statement, 4 + sync)
    modes = [word for word in statement.words[1:] if word not in ("sync", "b32")]
    source, in_range = lowering.builder.emit(
        lowering.opcode(".".join(["lane.source", *modes])),
        lowering.read(lane, U32),
        lowering.read(control, U32),
    )
    result, flag = results.items if isinstance(results, Pair) else (results, SINK)
    lowering.generic("shfl.sync.b32" if sync else "shfl.b32", [result, value, source, *members])
    if flag != SINK:
        lowering.assign(flag, PRED, in_range)


@lowers("match")
def match_lanes(lowering: Lowering, statement: Statement) -> None:
    """The op table also names the width of the mask."""
    lowering.generic(f"{statement.spelling}.b32", statement.operands)
