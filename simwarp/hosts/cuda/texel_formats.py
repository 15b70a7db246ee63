"""The formats of texels, as the runtime and the driver name them."""

from __future__ import annotations

from typing import Any

import numpy as np

from simwarp.device.textures import TexelFormat
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.standin.declarations import enumerator
from simwarp.hosts.standin.table import NotServed

_KINDS = "iuf"
"""By `cudaChannelFormatKind`. The next is `None`."""
_DRIVER_FORMATS = {1: "u1", 2: "u2", 3: "u4", 8: "i1", 9: "i2", 10: "i4", 16: "f2", 32: "f4"}
_CHANNELS = (1, 2, 4)


def _refuse_if_named(enum: str, value: int) -> None:
    if name := enumerator(enum, value):
        raise NotServed(f"the format {name} is not implemented")


def from_runtime(given: Any) -> TexelFormat:
    """Of a `cudaChannelFormatDesc`."""
    if given.f > len(_KINDS):
        _refuse_if_named("enum cudaChannelFormatKind", given.f)
    bits = [given.x, given.y, given.z, given.w]
    channels, code = bits.count(given.x), f"{_KINDS[given.f : given.f + 1]}{given.x / 8:g}"
    require(
        channels in _CHANNELS and not any(bits[channels:]) and code in _DRIVER_FORMATS.values(),
        "a texel has 1, 2 or 4 equal channels: integers of 8, 16 or 32 bits, halves or floats",
        Error.INVALID_CHANNEL_DESCRIPTOR,
    )
    return TexelFormat(np.dtype(code), channels)


def for_runtime(format: TexelFormat) -> list[int]:
    bits = [8 * format.channel.itemsize * (each < format.channels) for each in range(4)]
    return [*bits, _KINDS.index(format.channel.kind)]


def from_driver(format: int, channels: int) -> TexelFormat:
    if format not in _DRIVER_FORMATS:
        _refuse_if_named("CUarray_format", format)
    require(format in _DRIVER_FORMATS, f"{format} is no format")
    require(channels in _CHANNELS, "a texel has 1, 2 or 4 channels")
    return TexelFormat(np.dtype(_DRIVER_FORMATS[format]), channels)


def for_driver(format: TexelFormat) -> tuple[int, int]:
    """The `CUarray_format`, and the count of channels."""
    number = next(number for number, code in _DRIVER_FORMATS.items() if format.channel == code)
    return number, format.channels
