"""What a texture or surface object holds. Its handle is the address of this, in constant memory.

The first record is the sampler's: its flags, the bias and the two limits of the level of detail,
and the border's four channels. The second is for the level that a plain fetch reads, and one for
each level follows. These have the address in two words, the width, height and depth (or layers, or
faces), the bytes from row to row, and the bits of a normalised coordinate's fraction.
"""

from typing import Any, TypeVar

from simwarp.ir import Unit
from simwarp.ir.addresses import FIRST_CONST
from simwarp.ir.effects import Load, OnHost, Pure, Route, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import U64
from simwarp.ops.lanes import Lanes
from simwarp.ops.memory import access
from simwarp.ops.table import VARIADIC, op

RECORD_WORDS = 8
RECORD_BYTES = 4 * RECORD_WORDS
FRACTION_BITS = 8
"""Of a coordinate, a weight and a level of detail."""
ONE = 1 << FRACTION_BITS

GEOMETRIES = ("1d", "2d", "3d", "a1d", "a2d", "cube", "acube")
_SUITABLE = {
    "texture": {"3d": "3d", "a1d": "a1d"}
    | dict.fromkeys(("1d", "2d", "a2d"), "1d 2d a2d")
    | dict.fromkeys(("cube", "acube"), "cube acube"),
    "surface": {"1d": "1d", "2d": "2d 3d a2d cube acube", "3d": "3d"}
    | {"a1d": "a1d", "a2d": "2d a2d cube acube"},
}
"""For an instruction's geometry, the objects'. Any other gives zeros on the hardware."""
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
SRGB_CHANNELS = Field(20, 2)
FILTERS = Field(22)
FILTERS_LEVELS = Field(23)
LEVELS = Field(25, 5)
STARTS_BETWEEN_LEVELS = Field(30)
"""Whether even a fetch with no level of detail blends two levels."""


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


@op("tex.trap", VARIADIC, unit=Unit.NONE, does=OnHost(op=Op.TRAP))
def trap() -> None:
    """A `trap` for a test that costs the hardware nothing."""


@op("tex.stray", "pred <- u64", **WITHIN_FETCH)
def is_stray(handle: Lanes) -> Lanes:
    """Whether a number cannot be a handle."""
    return (handle < FIRST_CONST) | (handle & RECORD_BYTES - 1 != 0)


@op(
    "tex.unsuited.sort[.geometry][.linear]",
    "pred pred <- u32",
    sort="texture surface",
    geometry=" ".join(GEOMETRIES),
    valid=lambda sort, geometry: not geometry or geometry in _SUITABLE[sort],
    **WITHIN_FETCH,
)
def is_unsuited(
    flags: Lanes, *, sort: str, geometry: str | None, linear: bool
) -> tuple[Lanes, Lanes]:
    """Whether an instruction cannot use the object, and whether that starts between two levels.

    With a geometry, it takes linear memory only if it is `.linear`, and then nothing else.
    """
    unsuited = IS_SURFACE.of(flags) != int(sort == "surface")
    if geometry:
        suitable = sum(1 << GEOMETRIES.index(each) for each in _SUITABLE[sort][geometry].split())
        unsuited |= ~flags.constant(suitable).bit(GEOMETRY.of(flags))
        unsuited |= IS_LINEAR_MEMORY.of(flags) != int(linear)
    return unsuited, STARTS_BETWEEN_LEVELS.is_set(flags)


@op("tex.record", "u64 <- u64 u32", **WITHIN_FETCH)
def record_of(handle: Lanes, level: Lanes) -> Lanes:
    """The address of a level's record."""
    return handle + (level + 2).to(U64) * RECORD_BYTES


@op(
    "tex.query.extent.b32",
    "b32 <- u32 u32*3 u32",
    extent="width height depth",
    unit=Unit.INT,
    does=Pure(Spread.LANE),
)
def query(flags: Lanes, *operands: Lanes, extent: str) -> Lanes:
    """What `txq` and `suq` give for a level, from the first level's extents."""
    width, height, depth, level = operands

    def where(geometry: str, value: Lanes, otherwise: Lanes | int) -> Lanes:
        return (GEOMETRY.of(flags) == GEOMETRIES.index(geometry)).where(value, otherwise)

    def halved(whole: Lanes) -> Lanes:
        return (whole >> (level & 31)).maximum(1)

    if extent == "depth":
        answer = where("3d", halved(depth), where("a2d", depth, where("acube", depth / 6, 0)))
    else:
        answer = halved(width) if extent == "width" else where("a1d", depth, halved(height))
    return (level < LEVELS.of(flags)).where(answer, 0)
