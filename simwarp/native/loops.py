"""What a `for` in jitted code can run over, beside `range`.

Either kind of `for` runs as fast as the `while` that it stands for, and compiles sooner.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from simwarp.native.jit import builtin
from simwarp.native.pointers import I64


class _Bits(types.SimpleIteratorType):  # type: ignore[misc]
    """Points at the bits that are still to come."""


@register_model(_Bits)
class _BitsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Bits) -> None:
        super().__init__(manager, kind, I64.as_pointer())


_BITS = _Bits("bits", types.int64)


def each_bit(mask: int) -> Iterator[int]:
    """The places of the bits that are set as the loop starts, from the lowest."""
    raise NotImplementedError("only jitted code can call this")


each_lane = each_bit


def _start(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.alloca_once_value(builder, args[0])


def _next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    left = builder.load(args[0])
    result.set_valid(builder.icmp_unsigned("!=", left, I64(0)))
    result.yield_(builder.cttz(left, llvm.IntType(1)(0)))
    builder.store(builder.and_(left, builder.sub(left, I64(1))), args[0])


builtin(each_bit, lambda *_: _BITS(types.int64), _start)
lower_builtin("getiter", _Bits)(lambda context, builder, signature, args: args[0])
lower_builtin("iternext", _Bits)(iternext_impl(RefType.UNTRACKED)(_next))
