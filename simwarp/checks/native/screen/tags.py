"""Operations on all the tags of a line."""

from typing import Any

from llvmlite import ir as llvm

from simwarp.checks.native.screen.state import LINE, MANY_LANES, MANY_WARPS, SPREAD_BITS
from simwarp.checks.native.vectors import broadcast, truths, vector_at
from simwarp.native.pointers import I64
from simwarp.native.primitives import primitive

_I16, _I32 = llvm.IntType(16), llvm.IntType(32)
_TAGS, _WIDE = llvm.VectorType(_I16, LINE), llvm.VectorType(_I32, LINE)
_NATIVE = "only jitted code can call this"
TAG_BYTES = 2 * LINE


def _threads(b: Any, pattern: Any) -> Any:
    first, spread = (
        broadcast(b, b.trunc(part, _I32), LINE)
        for part in (b.ashr(pattern, I64(SPREAD_BITS)), b.and_(pattern, I64(2**SPREAD_BITS - 1)))
    )
    return b.trunc(b.lshr(b.add(first, _WIDE(list(range(LINE)))), spread), _TAGS)


def _differing(b: Any, tags: Any, pattern: Any, field: Any) -> Any:
    changed = b.xor(b.load(vector_at(b, tags, _I16, LINE), align=1), _threads(b, pattern))
    changed = b.and_(changed, broadcast(b, b.trunc(field, _I16), LINE))
    return b.zext(b.bitcast(b.icmp_unsigned("!=", changed, _TAGS(None)), _I32), I64)


@primitive(_differing)
def differing(tags: int, pattern: int, field: int) -> int:
    """The granules whose tags are not, in these bits, those of the pattern."""
    raise NotImplementedError(_NATIVE)


def _retag(b: Any, tags: Any, granules: Any, pattern: Any, lanes: Any, warps: Any) -> None:
    pointer, new = vector_at(b, tags, _I16, LINE), _threads(b, pattern)
    for mask, flag in (lanes, MANY_LANES), (warps, MANY_WARPS):
        new = b.select(truths(b, mask), b.or_(new, _TAGS([flag] * LINE)), new)
    b.store(b.select(truths(b, granules), new, b.load(pointer, align=1)), pointer, align=1)


@primitive(_retag)
def retag(tags: int, granules: int, pattern: int, many_lanes: int, many_warps: int) -> None:
    """Gives the granules the pattern's threads, and the flags where the last two masks say."""
    raise NotImplementedError(_NATIVE)
