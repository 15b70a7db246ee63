"""Finds the state that four warps share."""

from simwarp.engine.state import Warp
from simwarp.engine.warpgroup_state import WARPS, Warpgroup
from simwarp.native.jit import inlined
from simwarp.native.primitives import at


@inlined
def warpgroup_of(warp: Warp) -> Warpgroup:
    return at(Warpgroup, warp.block.warps[warp.index & -WARPS].routine_state)
