"""Fences that order only some accesses."""

from __future__ import annotations

from simwarp.frontend.ptx.lowering import Lowering, lowers
from simwarp.frontend.ptx.syntax import Statement


@lowers("fence.proxy.async", "fence.proxy.async::generic", "membar.proxy.async")
def async_proxy_fence(lowering: Lowering, statement: Statement) -> None:
    named = {part for word in statement.words for part in word.split("::")}
    lowering.generic(".".join(["fence.proxy.async", *named & {"global", "shared"}]), [])


@lowers("fence.mbarrier_init")
def mbarrier_init_fence(lowering: Lowering, statement: Statement) -> None:
    lowering.generic("fence.mbarrier_init", [])
