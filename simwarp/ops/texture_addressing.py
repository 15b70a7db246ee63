"""The first half of a texture fetch: from coordinates to texels and their weights."""

from simwarp.ir import Type, Unit
from simwarp.ir.effects import Load, Route
from simwarp.ir.types import F32, F64, S32, U32, U64
from simwarp.ops import descriptors as d
from simwarp.ops.descriptors import FRACTION_BITS, ONE, WITHIN_FETCH
from simwarp.ops.formats import flush
from simwarp.ops.lanes import Lanes
from simwarp.ops.memory import access, vector_length
from simwarp.ops.table import op

OUTSIDE = -1
"""The index of a texel of the border."""
_FAR = 2.0**20
"""Beyond any texture with float coordinates."""


def _floor(x: Lanes) -> Lanes:
    return x.intrinsic("floor")


def _placed(index: Lanes, extent: Lanes, mode: Lanes) -> Lanes:
    def repeated() -> Lanes:
        period = (mode == d.MIRROR).where(extent + extent, extent)
        turns = _floor((index.to(F32) + 0.5) / period.maximum(1).to(F32)).to(S32)
        within = index - turns * period
        within = within.minimum(extent + extent - 1 - within)
        return ((mode == d.WRAP) | (mode == d.MIRROR)).where(within, limited)

    outside = index.unsigned() >= extent.unsigned()
    limited = (outside & (mode == d.BORDER)).where(OUTSIDE, index.clamp(0, extent - 1))
    return outside.rarely(repeated, limited)


@op(
    "tex.along.axis[.gather].type",
    "s32 s32 s32 <- u32 type s32 s32",
    axis="x y z",
    type="f32 s32",
    **WITHIN_FETCH,
)
def along_axis(
    flags: Lanes, place: Lanes, extent: Lanes, offset: Lanes, *, axis: str, gather: bool, type: Type
) -> tuple[Lanes, ...]:
    """The two texels around a coordinate, and the second's weight in 256ths."""
    mode = d.ADDRESS_MODES["xyz".index(axis)].of(flags)
    offset = offset << 28 >> 28
    if type == S32:
        index = place + offset
        index = (index.unsigned() < extent.unsigned()).where(index, OUTSIDE)
        return index, index, index & 0
    x = flush(place).to(F64)
    x = x.is_nan().where(0.0, x)
    repeats = (mode == d.WRAP) | (mode == d.MIRROR)
    x = repeats.where(x.clamp(-(2.0**30), 2.0**30), x.clamp(-_FAR, _FAR))
    x = repeats.where(x - _floor(x * 0.5) * 2.0, x)
    x = d.NORMALISED_COORDINATES.is_set(flags).where(x * extent.to(F64), x).clamp(-_FAR, _FAR)
    filters = d.FILTERS.is_set(flags) | gather
    fixed = _floor(x * ONE + filters.where(0.5 - ONE / 2, 0.0, F64)).to(S32)
    index = (fixed >> FRACTION_BITS) + offset
    fraction = filters.where(fixed & ONE - 1, 0)
    return _placed(index, extent, mode), _placed(index + 1, extent, mode), fraction


@op("tex.layer[.cube]", "s32 <- u32 u32 u32", **WITHIN_FETCH)
def slice_of(layer: Lanes, face: Lanes, depth: Lanes, *, cube: bool) -> Lanes:
    """The slice that holds a layer, or a face of one."""
    return layer.minimum(depth / 6 - 1) * 6 + face if cube else layer.minimum(depth - 1)


@op("tex.face", "u32 f32 f32 <- f32 f32 f32", **WITHIN_FETCH)
def face_towards(x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, ...]:
    """The face of a cube that a direction meets, and where."""
    on_z = (abs(z) >= abs(x)) & (abs(z) >= abs(y))
    on_y = ~on_z & (abs(y) >= abs(x))
    major = on_z.where(z, on_y.where(y, x))
    behind = major.sign_bit()
    across = on_z.where(behind.where(-x, x), on_y.where(x, behind.where(z, -z)))
    down = on_y.where(behind.where(-z, z), -y)
    face = on_z.where(4, on_y.where(2, 0, U32)) + behind.to(U32)
    return face, *((each / abs(major) + 1.0) * 0.5 for each in (across, down))


@op(
    "tex.detail.geometry",
    lambda geometry: f"f32 <- s32*{geometry[0]} f32*{2 * int(geometry[0])}",
    geometry="1d 2d 3d",
    **WITHIN_FETCH,
)
def level_of_detail(*operands: Lanes, geometry: str) -> Lanes:
    """From the first level's extents, and two gradients."""
    axes = int(geometry[0])
    lengths = []
    for gradient in (operands[axes : 2 * axes], operands[2 * axes :]):
        steps = [step * extent.to(F32) for step, extent in zip(gradient, operands)]
        lengths.append(sum((step * step for step in steps[1:]), steps[0] * steps[0]))
    return lengths[0].maximum(lengths[1]).call("log2f") * 0.5


@op("tex.levels", "s32 s32 s32 s32 <- u32 s32 s32 s32 f32", **WITHIN_FETCH)
def levels(flags: Lanes, bias: Lanes, least: Lanes, most: Lanes, lod: Lanes) -> tuple[Lanes, ...]:
    """The two levels around a level of detail, and the weight of each."""
    last = d.LEVELS.of(flags).signed() - 1
    fixed = _floor(lod.is_nan().where(0.0, lod).clamp(-64.0, 64.0) * ONE).to(S32)
    fixed = (fixed + bias).clamp(least, most).clamp(0, last << FRACTION_BITS)
    fixed = d.FILTERS_LEVELS.is_set(flags).where(fixed, fixed + ONE // 2 & -ONE)
    first, share = fixed >> FRACTION_BITS, fixed & ONE - 1
    return first, (first + 1).minimum(last), ONE - share, share


def _parted(whole: Lanes, fraction: Lanes) -> list[Lanes]:
    second = whole * fraction + ONE // 2 >> FRACTION_BITS
    return [whole - second, second]


@op(
    "tex.weights.geometry",
    lambda geometry: f"s32*{2 ** int(geometry[0])} <- s32 s32*{geometry[0]}",
    geometry="1d 2d 3d",
    **WITHIN_FETCH,
)
def weights(whole: Lanes, *fractions: Lanes) -> list[Lanes]:
    """Shares out a level's weight among its texels, of which x counts fastest."""
    shares = [whole]
    for fraction in reversed(fractions):
        shares = [part for share in shares for part in _parted(share, fraction)]
    return shares


@op(
    "tex.texel",
    f"u64 pred*{len(d.TEXEL_LOADS)} b32*4 pred <- u32 u64 u32 u32 s32 s32 s32 s32",
    **WITHIN_FETCH,
)
def texel(
    flags: Lanes,
    start: Lanes,
    pitch: Lanes,
    height: Lanes,
    weight: Lanes,
    x: Lanes,
    y: Lanes,
    z: Lanes,
) -> tuple[Lanes, ...]:
    """A texel's address, which of the five loads is to read it, zeros for that to replace, and
    whether it is in the border. A texel with no weight is not read."""
    shift, in_border = d.TEXEL_SHIFT.of(flags), (x | y | z) < 0
    row = z.unsigned() * height + y.unsigned()
    address = start + row.to(U64) * pitch.to(U64) + (x.unsigned() << shift).to(U64)
    load = (in_border | (weight == 0)).where(len(d.TEXEL_LOADS), shift)
    return address, *(load == each for each in range(len(d.TEXEL_LOADS))), *[x & 0] * 4, in_border


@op(
    "ld.route[.vector].type",
    lambda vector: f"type*{vector_length(vector)} <- u64",
    route="texel neighbour",
    vector="v2 v4",
    type="b8 b16 b32",
    unit=lambda route: Unit.MEMORY if route == "texel" else Unit.NONE,
    does=lambda route, vector: Load(
        **access("global", vector), route=Route[route.upper()], read_only=True
    ),
)
def load_texel() -> None:
    """Reads a fetch's first texel, or another."""
