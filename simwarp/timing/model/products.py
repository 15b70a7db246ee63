"""The products of warpgroups. The engine runs each at its simulated time, so it is priced as it
starts. It takes all of a multiprocessor's tensor cores, so they finish in order."""

from typing import Annotated, Final

from simwarp.engine.core.basics import allocate
from simwarp.engine.core.warpgroups import warpgroup_of
from simwarp.engine.state import Warp
from simwarp.engine.warpgroup_state import (
    PRODUCT_ISSUED,
    PRODUCTS_COMMITTED,
    WARP_RESUMED,
)
from simwarp.native.jit import rare
from simwarp.native.primitives import at, greatest, size_of
from simwarp.native.structs import Int64s, Struct
from simwarp.timing.model.queues import reserve, word_of
from simwarp.timing.model.state import STALL_FOR_PIPE, Model, Step, WarpSlot

_GROUPS: Final = 64
"""That are remembered. An older one has long finished."""


class Finishes(Struct):
    latest: int
    groups: Annotated[Int64s, _GROUPS]


@rare
def on_products(model: Model, warp_slot: WarpSlot, warp: Warp, step: Step, event: int) -> None:
    group = warpgroup_of(warp)
    if group.timer == 0:
        group.timer = allocate(warp.worker, size_of(Finishes))
        if group.timer == 0:
            return
    finishes, sm = at(Finishes, group.timer), warp_slot.block_slot.sm
    if event == PRODUCT_ISSUED:
        sm.tensor_free = greatest(sm.tensor_free, warp.clock) + step.size
        finishes.latest = sm.tensor_free + model.figures.product_latency
    elif event == PRODUCTS_COMMITTED:
        finishes.groups[group.committed & _GROUPS - 1] = finishes.latest
    elif event == WARP_RESUMED and group.committed - group.completed < _GROUPS:
        until = finishes.groups[group.completed & _GROUPS - 1]
        reserve(model, warp_slot, 1)[0] = word_of(STALL_FOR_PIPE, step.pc, until)
