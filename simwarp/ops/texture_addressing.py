"""The first half of a texture fetch: from coordinates to texels and their weights."""

from simwarp.ir import Unit
from simwarp.ir.effects import Load, Route
from simwarp.ir.types import F32, F64, S32, U32, U64
from simwarp.ops import descriptors as d
from simwarp.ops import special_unit
from simwarp.ops.descriptors import FRACTION_BITS, ONE, WITHIN_FETCH
from simwarp.ops.formats import flush
from simwarp.ops.lanes import Lanes
from simwarp.ops.memory import access, vector_length
from simwarp.ops.rounding import add
from simwarp.ops.table import op

_IN_BORDER = -1
"""As an index."""
_UNUSED = -1
"""As a weight. One that is only rounded to 0 is different."""
_FAR = 2.0**20
"""Beyond any texture that takes float coordinates."""


def _floor(x: Lanes) -> Lanes:
    return x.intrinsic("floor")


def _offset(given: Lanes) -> Lanes:
    return given << 28 >> 28


def _placed(index: Lanes, extent: Lanes, mode: Lanes) -> Lanes:
    def repeated() -> Lanes:
        period = (mode == d.MIRROR).where(extent + extent, extent)
        turns = _floor((index.to(F32) + 0.5) / period.maximum(1).to(F32)).to(S32)
        within = index - turns * period
        within = within.minimum(extent + extent - 1 - within)
        return ((mode == d.WRAP) | (mode == d.MIRROR)).where(within, limited)

    outside = index.unsigned() >= extent.unsigned()
    limited = (outside & (mode == d.BORDER)).where(_IN_BORDER, index.clamp(0, extent - 1))
    return outside.rarely(repeated, limited)


@op("tex.along.axis[.gather]", "s32 s32 s32 <- u32 f32 s32 u32 s32", axis="x y z", **WITHIN_FETCH)
def along_axis(
    flags: Lanes,
    place: Lanes,
    extent: Lanes,
    precision: Lanes,
    offset: Lanes,
    *,
    axis: str,
    gather: bool,
) -> tuple[Lanes, ...]:
    """The two texels around a coordinate, and the second's weight in 256ths.

    A normalised coordinate is first cut down to `precision` bits of fraction.
    """
    mode = d.ADDRESS_MODES["xyz".index(axis)].of(flags)
    is_normalised = d.NORMALISED_COORDINATES.is_set(flags)
    x = place.is_nan().where(0.0, flush(place)).clamp(-(2.0**30), 2.0**30)

    def in_steps(texels: Lanes) -> Lanes:
        return _floor(texels.clamp(-_FAR, _FAR) * (2 * ONE)).to(S32)

    def scaled() -> Lanes:
        up, down = ((each + 127 << 23).view(F32) for each in (precision, -precision))
        cut = (_floor(x * up) * down).to(F64)
        cut = ((mode == d.WRAP) | (mode == d.MIRROR)).where(cut - _floor(cut * 0.5) * 2.0, cut)
        return is_normalised.where(in_steps(cut * extent.to(F64)), unscaled)

    unscaled, filters = in_steps(x), d.FILTERS.is_set(flags) | gather
    steps = is_normalised.rarely(scaled, unscaled)
    fixed = (filters.where(steps + 1 - ONE, steps) >> 1) + (_offset(offset) << FRACTION_BITS)
    index, fraction = fixed >> FRACTION_BITS, filters.where(fixed & ONE - 1, 0)
    fraction = ((mode == d.CLAMP) & ((index < 0) | (index >= extent - 1))).where(0, fraction)
    return _placed(index, extent, mode), _placed(index + 1, extent, mode), fraction


@op("tex.index", "s32 <- s32 s32 s32", **WITHIN_FETCH)
def index_along_axis(place: Lanes, extent: Lanes, offset: Lanes) -> Lanes:
    """The texel at an integer coordinate. No address mode applies."""
    index = place + _offset(offset)
    return (index.unsigned() < extent.unsigned()).where(index, _IN_BORDER)


@op("tex.layer[.cube]", "s32 <- u32 u32 u32", **WITHIN_FETCH)
def slice_of(layer: Lanes, face: Lanes, depth: Lanes, *, cube: bool) -> Lanes:
    """The slice that holds a layer, or a face of one."""
    return layer.minimum(depth / 6 - 1) * 6 + face if cube else layer.minimum(depth - 1)


@op("tex.face", "u32 f32 f32 <- f32 f32 f32", **WITHIN_FETCH)
def face_towards(x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, ...]:
    """The face of a cube that a direction meets, and where."""
    sizes = [each.is_nan().where(0.0, abs(each)) for each in (x, y, z)]
    scale = special_unit.rcp(sizes[0].maximum(sizes[1]).maximum(sizes[2]))
    scaled = [flush(each * scale) for each in (x, y, z)]
    sizes = [each.is_nan().where(-1.0, abs(each)) for each in scaled]
    x, y, z = (each.is_nan().where(0.0, each) for each in scaled)
    on_z = (sizes[2] >= sizes[0]) & (sizes[2] >= sizes[1])
    on_y = ~on_z & (sizes[1] >= sizes[0])
    behind = on_z.where(z, on_y.where(y, x)) < 0
    across = on_z.where(behind.where(-x, x), on_y.where(x, behind.where(z, -z)))
    down = on_y.where(behind.where(-z, z), -y)
    face = on_z.where(4, on_y.where(2, 0, U32)) + behind.to(U32)
    return face, *(add(each.clamp(-1, 1), each.constant(1), "rz") * 0.5 for each in (across, down))


def _parted(whole: Lanes, fraction: Lanes, ties_upward: bool) -> list[Lanes]:
    second = whole * fraction + (ONE // 2 - (not ties_upward)) >> FRACTION_BITS
    is_unused = whole < 0
    return [
        is_unused.where(_UNUSED, whole - second),
        (is_unused | (fraction == 0)).where(_UNUSED, second),
    ]


@op(
    "tex.weights.geometry",
    lambda geometry: f"s32*{2 ** int(geometry[0])} <- s32 s32*{geometry[0]}",
    geometry="1d 2d 3d",
    **WITHIN_FETCH,
)
def weights(whole: Lanes, x: Lanes, *others: Lanes) -> list[Lanes]:
    """Shares out a level's weight among its texels, of which x counts fastest.

    It is parted along z, then x, then y, and each part is rounded to 256ths.
    """
    shares = []
    for part in _parted(whole, others[1], False) if others[1:] else [whole]:
        columns = _parted(part, x, True)
        if others:
            left, right = (_parted(each, others[0], n == 1) for n, each in enumerate(columns))
            columns = [left[0], right[0], left[1], right[1]]
        shares += columns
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
    """A texel's address, which of the five loads is to read it if it is used, zeros for that to
    replace, and whether it is in the border."""
    shift, in_border = d.TEXEL_SHIFT.of(flags), (x | y | z) < 0
    row = z.unsigned() * height + y.unsigned()
    address = start + row.to(U64) * pitch.to(U64) + (x.unsigned() << shift).to(U64)
    load = (in_border | (weight < 0)).where(len(d.TEXEL_LOADS), shift)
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
