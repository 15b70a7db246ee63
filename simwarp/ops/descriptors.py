"""What a texture or surface object holds. Its handle is the address of this, in constant memory.

The first record is the sampler's: its flags, the bias and the two limits of the level of detail,
and the border's four channels. A record for each level follows: its address in two words, its
width, height and depth (or layers, or faces), and the bytes from row to row.
"""

from typing import Any, TypeVar

from simwarp.ir import Unit
from simwarp.ir.addresses import FIRST_CONST
from simwarp.ir.effects import Load, Pure, Route, Spread
from simwarp.ir.types import U64
from simwarp.ops.lanes import Lanes
from simwarp.ops.memory import access
from simwarp.ops.table import op

RECORD_WORDS = 8
RECORD_BYTES = 4 * RECORD_WORDS
FRACTION_BITS = 8
"""Of a coordinate, a weight and a level of detail."""
ONE = 1 << FRACTION_BITS

GEOMETRIES = ("1d", "2d", "3d", "a1d", "a2d", "cube", "acube")
_SUITABLE = {
    "texture": {each: each for each in GEOMETRIES} | {"1d": "1d 2d", "2d": "1d 2d"},
    "surface": {"1d": "1d 2d", "2d": "1d 2d", "3d": "3d", "a1d": "a1d", "a2d": "a2d cube acube"},
}
"""For an instruction's geometry, the objects'."""
WRAP, CLAMP, MIRROR, BORDER = range(4)
UNSIGNED, SIGNED, FLOAT = range(3)
TEXEL_LOADS = ("b8", "b16", "b32", "v2.b32", "v4.b32")
"""By `TEXEL_SHIFT`."""

Word = TypeVar("Word", int, Lanes)


class Field:
    """Some bits of the flags."""

    def __init__(self, first: int, bits: int = 1) -> None:
        self._first, self._mask = first, (1 << bits) - 1

    def of(self, flags: Word) -> Word:
        return (flags >> self._first) & self._mask

    def is_set(self, flags: Lanes) -> Lanes:
        return self.of(flags) != 0

    def holding(self, value: int) -> int:
        return value << self._first


GEOMETRY = Field(0, 3)
IS_SURFACE = Field(3)
IS_LINEAR_MEMORY = Field(4)
KIND = Field(5, 2)
CHANNEL_SHIFT = Field(7, 2)
"""The logarithm of a channel's bytes, as `TEXEL_SHIFT` is of a texel's."""
TEXEL_SHIFT = Field(9, 3)
ADDRESS_MODES = Field(12, 2), Field(14, 2), Field(16, 2)
NORMALISED_COORDINATES = Field(18)
NORMALISED_VALUES = Field(19)
SRGB = Field(20)
FILTERS = Field(21)
FILTERS_LEVELS = Field(22)
OPTIMISES_TRILINEAR = Field(23)
SEAMLESS = Field(24)
LEVELS = Field(25, 5)


def axes_of(geometry: str) -> int:
    """Of one layer, or of one face."""
    return 2 if geometry.endswith("cube") else int(geometry[-2])


def is_layered(geometry: str) -> bool:
    return geometry.startswith("a")


WITHIN_FETCH: dict[str, Any] = {"unit": Unit.NONE, "does": Pure(Spread.LANE)}
"""For a step that is no machine instruction of its own."""


@op(
    "ld.descriptor.v8.type",
    f"type*{RECORD_WORDS} <- u64",
    type="b32",
    unit=Unit.NONE,
    does=Load(**access("const", "v8"), route=Route.DESCRIPTOR, read_only=True),
)
def load_record() -> None:
    """Reads one record."""


@op("tex.stray", "pred <- u64", **WITHIN_FETCH)
def is_stray(handle: Lanes) -> Lanes:
    """Whether a number cannot be a handle."""
    return (handle < FIRST_CONST) | (handle & RECORD_BYTES - 1 != 0)


@op(
    "tex.unsuited.sort[.geometry]",
    "pred <- u32",
    sort="texture surface",
    geometry=" ".join(GEOMETRIES),
    valid=lambda sort, geometry: not geometry or geometry in _SUITABLE[sort],
    **WITHIN_FETCH,
)
def is_unsuited(flags: Lanes, *, sort: str, geometry: str | None) -> Lanes:
    """Whether an instruction of this geometry cannot use the object."""
    unsuited = IS_SURFACE.of(flags) != int(sort == "surface")
    if geometry:
        suitable = sum(1 << GEOMETRIES.index(each) for each in _SUITABLE[sort][geometry].split())
        unsuited |= ~flags.constant(suitable).bit(GEOMETRY.of(flags))
    return unsuited


@op("tex.record", "u64 <- u64 u32", **WITHIN_FETCH)
def record_before(handle: Lanes, level: Lanes) -> Lanes:
    """The address of the record before this level's."""
    return handle + level.to(U64) * RECORD_BYTES


@op(
    "tex.query.fact.b32",
    "b32 <- u32 u32*3 u32",
    fact="width height depth array_size num_mipmap_levels normalized_coords",
    unit=Unit.INT,
    does=Pure(Spread.LANE),
)
def query(
    flags: Lanes, width: Lanes, height: Lanes, depth: Lanes, level: Lanes, *, fact: str
) -> Lanes:
    """What `txq` and `suq` give, from the first level's extents."""
    if fact == "num_mipmap_levels":
        return LEVELS.of(flags)
    if fact == "normalized_coords":
        return NORMALISED_COORDINATES.of(flags)
    if fact == "array_size":
        return depth
    extent = {"width": width, "height": height, "depth": depth}[fact]
    return (extent >> level.minimum(31)).maximum(1)
