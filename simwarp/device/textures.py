"""Texture and surface objects: what they show, and their descriptors in a device's memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from simwarp.device.memory import Memory
from simwarp.engine.allocation import Allocation
from simwarp.engine.occupancy import rounded_up
from simwarp.ir import Space
from simwarp.ops import descriptors as d

_WIDEST_ACCESS = 16
_KINDS = {"u": d.UNSIGNED, "i": d.SIGNED, "f": d.FLOAT}


@attrs.frozen
class TexelFormat:
    channel: np.dtype[Any]
    channels: int

    @property
    def size(self) -> int:
        return self.channel.itemsize * self.channels


@attrs.frozen
class Shape:
    """As in CUDA, an axis that it lacks is 0, and the depth counts layers and faces too."""

    width: int
    height: int = 0
    depth: int = 0
    layered: bool = False
    cubemap: bool = False

    @property
    def geometry(self) -> str:
        """As PTX spells it."""
        if self.cubemap or self.layered:
            return "a" * self.layered + ("cube" if self.cubemap else "2d" if self.height else "1d")
        return "3d" if self.depth else "2d" if self.height else "1d"

    @property
    def extents(self) -> tuple[int, int, int]:
        return self.width, max(self.height, 1), max(self.depth, 1)

    @property
    def most_levels(self) -> int:
        return max(self.width, self.height, self.depth * (self.geometry == "3d")).bit_length()

    def at_level(self, level: int) -> Shape:
        width, height, depth = (
            each and max(each >> level, 1) for each in (self.width, self.height, self.depth)
        )
        depth = depth if self.geometry == "3d" else self.depth
        return attrs.evolve(self, width=width, height=height, depth=depth)


@attrs.frozen
class Image:
    """Texels in rows, and rows in slices."""

    format: TexelFormat
    shape: Shape
    pitch: int
    address: int = 0

    @staticmethod
    def of_array(format: TexelFormat, shape: Shape) -> Image:
        """Each row starts where any access to a surface is aligned."""
        return Image(format, shape, rounded_up(shape.width * format.size, _WIDEST_ACCESS))

    @property
    def size(self) -> int:
        return self.pitch * math.prod(self.shape.extents[1:])


@attrs.frozen(kw_only=True)
class Sampler:
    address_modes: tuple[int, ...] = (d.CLAMP,) * 3
    normalised_coordinates: bool = False
    normalised_values: bool = False
    """It holds for integers of 8 and 16 bits."""
    srgb: bool = False
    filters: bool = False
    filters_levels: bool = False
    optimises_trilinear: bool = True
    """It changes no result."""
    seamless: bool = False
    level_bias: float = 0
    least_level: float = 0
    most_level: float = 0
    border: tuple[int, ...] = (0,) * 4
    """The bits of each channel."""


def _precision(shape: Shape) -> int:
    """The bits of a normalised coordinate's fraction."""
    longest = max(shape.extents) * 4 if shape.geometry == "3d" else max(shape.extents[:2])
    return 21 + (longest > 8192) + (longest > 65536)


def _describe(
    memory: Memory, name: str, fields: dict[d.Field, int], rest: list[int], images: Sequence[Image]
) -> Allocation:
    """`rest` are the first record's words after the flags. Each image makes a record."""
    format = images[0].format
    fields = fields | {
        d.GEOMETRY: d.GEOMETRIES.index(images[0].shape.geometry),
        d.KIND: _KINDS[format.channel.kind],
        d.CHANNEL_SHIFT: format.channel.itemsize.bit_length() - 1,
        d.TEXEL_SHIFT: format.size.bit_length() - 1,
        d.LEVELS: len(images) - 1,
    }
    precision = _precision(images[1].shape)
    records = [[sum(field.holding(value) for field, value in fields.items()), *rest]]
    records += [[i.address, i.address >> 32, *i.shape.extents, i.pitch, precision] for i in images]
    descriptor = memory.allocate(len(records) * d.RECORD_BYTES, space=Space.CONST)
    descriptor.name, descriptor.exposed = name, True
    for row, words in zip(descriptor.storage.view(np.uint32).reshape(len(records), -1), records):
        row[: len(words)] = [word % 2**32 for word in words]
    return descriptor


def _fixed(level: float) -> int:
    return int(np.clip(np.nan_to_num(np.float32(level)), -32, 32) * d.ONE)


def _border(bits: int, channel: np.dtype[Any], is_normalised: bool, is_srgb: bool) -> int:
    """The hardware keeps the colour as a texel of the texture's own format."""
    colour = np.uint32(bits).view(np.float32)
    if channel == np.float16 and np.isfinite(colour):
        colour = np.clip(colour, -65504, 65504)
        step = 2.0 ** (max(math.frexp(colour)[1], -13) - 11)
        return int(np.float32(np.trunc(float(colour) / step) * step).view(np.uint32))
    if channel.kind == "f":
        return bits & -(1 << 13) if channel == np.float16 else bits
    if not is_normalised:
        return int(np.uint32(bits).astype(channel))
    size = min(abs(float(np.nan_to_num(colour))), 1.0) * bool(channel.kind == "i" or colour > 0)
    if is_srgb:
        return round(
            255 * (12.92 * size if size < 0.0031308 else 1.055 * size ** (1 / 2.4) - 0.055)
        )
    width = 8 * channel.itemsize - (channel.kind == "i")
    sixteenths = int(size * 2 ** (width + 4))
    return (sixteenths - (sixteenths >> width) + 7 >> 4) * (-1 if colour < 0 else 1)


def texture_object(
    memory: Memory, levels: Sequence[Image], sampler: Sampler, is_linear_memory: bool = False
) -> Allocation:
    """Its address is the handle."""
    format, modes = levels[0].format, sampler.address_modes
    channel, is_cube = format.channel, levels[0].shape.cubemap
    if not sampler.normalised_coordinates:
        modes = tuple(mode if mode == d.BORDER else d.CLAMP for mode in modes)
    normalises = sampler.normalised_values and channel.kind != "f" and channel.itemsize < 4
    is_srgb = sampler.srgb and normalises and channel == np.uint8
    srgb_channels = max(format.channels - 1, 1) * is_srgb
    limits = [*map(_fixed, (sampler.level_bias, sampler.least_level, sampler.most_level))]
    least = min(max(limits[1], 0), (len(levels) - 1) * d.ONE)
    fields = {
        d.IS_LINEAR_MEMORY: is_linear_memory,
        **dict(zip(d.ADDRESS_MODES, modes)),
        d.NORMALISED_COORDINATES: sampler.normalised_coordinates or is_cube,
        d.NORMALISED_VALUES: normalises,
        d.SRGB_CHANNELS: srgb_channels,
        d.FILTERS: sampler.filters,
        d.FILTERS_LEVELS: sampler.filters_levels,
        d.STARTS_BETWEEN_LEVELS: sampler.filters_levels and least % d.ONE != 0,
    }
    colours = enumerate(sampler.border[: format.channels])
    border = [_border(bits, channel, normalises, n < srgb_channels) for n, bits in colours]
    images = [levels[(least + d.ONE // 2) // d.ONE], *levels]
    return _describe(memory, "a texture object", fields, [*limits, *border], images)


def surface_object(memory: Memory, image: Image) -> Allocation:
    return _describe(memory, "a surface object", {d.IS_SURFACE: True}, [], [image, image])
