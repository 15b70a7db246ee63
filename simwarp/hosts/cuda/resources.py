"""What a texture or a surface object shows, as the runtime and the driver describe it."""

from __future__ import annotations

from typing import Any

import attrs

from simwarp.device.textures import Image, Shape, TexelFormat
from simwarp.hosts.cuda import texel_formats
from simwarp.hosts.cuda.arrays import array_of, levels_of
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.standin.declarations import address_in, as_pointer

ARRAY, MIPMAPPED_ARRAY, LINEAR, PITCHED = range(4)
MOST_LINEAR_TEXELS = 1 << 28
_ALIGNMENT, _PITCH_ALIGNMENT = 512, 32
_MOST_PITCHED = 131072, 65000, 2097120
"""The width, the height and the pitch."""


@attrs.frozen
class Resource:
    kind: int
    handle: int
    """Of the array; or the memory's address."""
    levels: list[Image]
    size: int = 0
    """Of linear memory, as it was given."""


def _of_arrays(cuda: Context, kind: int, handle: int) -> Resource:
    arrays = [array_of(cuda, handle)] if kind == ARRAY else levels_of(cuda, handle)
    return Resource(kind, handle, [array.image for array in arrays])


def _check_start(address: int) -> None:
    """CUDA asks no more of the memory. A fetch outside it is a finding."""
    require(address, "the pointer is null")
    require(address % _ALIGNMENT == 0, f"a texture starts at a multiple of {_ALIGNMENT} bytes")


def _linear(address: int, format: TexelFormat, size: int) -> Resource:
    _check_start(address)
    width = size // format.size
    require(width <= MOST_LINEAR_TEXELS, f"a texture has at most {MOST_LINEAR_TEXELS} elements")
    return Resource(LINEAR, address, [Image(format, Shape(width), 0, address)], size)


def _pitched(address: int, format: TexelFormat, given: Any) -> Resource:
    _check_start(address)
    width, height, pitch = sizes = given.width, given.height, given.pitchInBytes
    require(all(n <= most for n, most in zip(sizes, _MOST_PITCHED)), "an extent is too large")
    require(pitch % _PITCH_ALIGNMENT == 0, f"the pitch is not a multiple of {_PITCH_ALIGNMENT}")
    return Resource(PITCHED, address, [Image(format, Shape(width, height), pitch, address)])


def from_runtime(cuda: Context, given: Any) -> Resource:
    kind, each = given.resType, given.res
    if kind in (ARRAY, MIPMAPPED_ARRAY):
        return _of_arrays(cuda, kind, address_in(each.array.array))
    require(kind in (LINEAR, PITCHED), f"{kind} is no type of resource")
    address, format = address_in(each.linear.devPtr), texel_formats.from_runtime(each.linear.desc)
    if kind == LINEAR:
        return _linear(address, format, each.linear.sizeInBytes)
    return _pitched(address, format, each.pitch2D)


def from_driver(cuda: Context, given: Any) -> Resource:
    kind, each = given.resType, given.res
    if kind in (ARRAY, MIPMAPPED_ARRAY):
        return _of_arrays(cuda, kind, address_in(each.array.hArray))
    require(kind in (LINEAR, PITCHED), f"{kind} is no type of resource")
    format = texel_formats.from_driver(each.linear.format, each.linear.numChannels)
    if kind == LINEAR:
        return _linear(each.linear.devPtr, format, each.linear.sizeInBytes)
    return _pitched(each.linear.devPtr, format, each.pitch2D)


def described(resource: Resource, for_driver: bool) -> dict[str, Any]:
    """The members of its description."""
    image, handle = resource.levels[0], as_pointer(resource.handle)
    start: list[Any] = [handle, texel_formats.for_runtime(image.format)]
    if for_driver:
        start = [resource.handle, *texel_formats.for_driver(image.format)]
    members = {
        LINEAR: {"linear": [*start, resource.size]},
        PITCHED: {"pitch2D": [*start, image.shape.width, image.shape.height, image.pitch]},
    }
    return {"resType": resource.kind, "res": members.get(resource.kind, {"array": [handle]})}
