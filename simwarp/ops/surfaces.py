"""Surfaces. Their loads, stores and reductions are the ordinary ones."""

from simwarp.ir.types import U64
from simwarp.ops import descriptors as d
from simwarp.ops.descriptors import WITHIN_FETCH
from simwarp.ops.lanes import Lanes
from simwarp.ops.table import op


@op(
    "surface.place[.clamp][.texels][.layered]",
    "u64 pred <- u32 u64 u32 s32 s32*3 s32*3",
    **WITHIN_FETCH,
)
def place(
    flags: Lanes,
    start: Lanes,
    pitch: Lanes,
    size: Lanes,
    *operands: Lanes,
    clamp: bool,
    texels: bool,
    layered: bool,
) -> tuple[Lanes, Lanes]:
    """The address of an access of `size` bytes, and whether it is inside. The last operands are the
    extents and the coordinates, of which x counts bytes, or `.texels`. A layer has no sign."""
    width, height, depth, x, y, z = operands
    shift = d.TEXEL_SHIFT.of(flags).signed()
    if texels:
        x = x.clamp(-1, width) << shift
    lasts = (width << shift) - size & -size, height - 1, depth - 1
    if clamp:
        z = ((z < 0) & layered).where(depth, z)
        x, y, z = (each.clamp(0, last) for each, last in zip((x, y, z), lasts))
    inside = (x | y | z >= 0) & (x < lasts[0] + size) & (y <= lasts[1]) & (z <= lasts[2])
    return start + (z * height + y).to(U64) * pitch.to(U64) + x.to(U64), inside


@op("tex.widen", "s64 <- s32", **WITHIN_FETCH)
def widen(a: Lanes) -> Lanes:
    """For the message of a trap."""
    return a.widen()
