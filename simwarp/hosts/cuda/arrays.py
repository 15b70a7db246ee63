"""CUDA arrays and mipmapped arrays: memory that only copies, textures and surfaces reach."""

from __future__ import annotations

import operator
from typing import Any

import attrs

from simwarp.device.textures import Image, Shape, TexelFormat
from simwarp.engine.allocation import Allocation, Residence
from simwarp.hosts.cuda import texel_formats
from simwarp.hosts.cuda.allocations import Allocations
from simwarp.hosts.cuda.boxes import Box
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import NotServed, api

LAYERED, SURFACE, CUBEMAP, GATHER = 1, 2, 4, 8
_FOR_GRAPHICS, _SPARSE = 0x30, 0xC0
_LIMITS = {
    "1d": [(131072, 1, 1)],
    "2d": [(131072, 65536, 1)],
    "3d": [(16384, 16384, 16384), (8192, 8192, 32768)],
    "a1d": [(32768, 1, 2048)],
    "a2d": [(32768, 32768, 2048)],
    "cube": [(32768, 32768, 6)],
    "acube": [(32768, 32768, 2046)],
}
_NARROWER = 32768
"""The limit of mipmapped arrays, of those for gathering, and of surfaces in one dimension."""


@attrs.frozen(eq=False)
class Array:
    image: Image
    flags: int
    allocation: Allocation
    is_level: bool


@attrs.frozen(eq=False)
class MipmappedArray:
    levels: list[int]
    """Their handles."""


def array_of(cuda: Context, handle: int) -> Array:
    return cuda.part(Handles).get(handle, Array)


def levels_of(cuda: Context, handle: int) -> list[Array]:
    return [array_of(cuda, each) for each in cuda.part(Handles).get(handle, MipmappedArray).levels]


def box_in_array(array: Array, start: tuple[int, int, int], size: tuple[int, int, int]) -> Box:
    """Both count bytes, rows and slices."""
    image, texel = array.image, array.image.format.size
    width, height, depth = image.shape.extents
    (x, y, z), ends = start, tuple(map(operator.add, start, size))
    require(
        0 in size or all(map(operator.le, ends, (width * texel, height, depth))),
        f"the copy ends at byte {ends[0]}, row {ends[1]} and slice {ends[2]}, "
        f"but the array ends at {width * texel}, {height} and {depth}",
    )
    address = image.address + x + image.pitch * (y + height * z)
    return Box(address, size[0], size[1], image.pitch, size[2], image.pitch * height)


def _shape(width: int, height: int, depth: int, flags: int, is_mipmapped: bool = False) -> Shape:
    if flags & _SPARSE:
        raise NotServed("sparse arrays and deferred mapping are not implemented")
    require(not flags & ~(LAYERED | SURFACE | CUBEMAP | GATHER | _FOR_GRAPHICS), "unknown flags")
    shape = Shape(width, height, depth, bool(flags & LAYERED), bool(flags & CUBEMAP))
    is_whole = depth if shape.layered or shape.cubemap else height or not depth
    require(width and is_whole, "an extent is 0")
    is_cubic = width == height and depth % 6 == 0
    require(is_cubic or not shape.cubemap, "a cubemap has six square faces")
    require(shape.geometry == "2d" or not flags & GATHER, "only a 2D array can be gathered from")
    fits = any(all(map(operator.le, shape.extents, most)) for most in _LIMITS[shape.geometry])
    is_narrow = is_mipmapped or flags & GATHER or (flags & SURFACE and not height)
    require(fits and not (is_narrow and max(width, height) > _NARROWER), "an extent is too large")
    return shape


def _create(cuda: Context, format: TexelFormat, shape: Shape, flags: int, is_level: bool) -> int:
    cuda.part(Queues).forbid_in_capture()
    image = Image.of_array(format, shape)
    allocation = cuda.part(Allocations).allocate(image.size, Residence.DEVICE)
    allocation.name = "a CUDA array"
    image = attrs.evolve(image, address=allocation.address)
    return cuda.part(Handles).add(Array(image, flags, allocation, is_level))


def _create_levels(cuda: Context, format: TexelFormat, shape: Shape, flags: int, count: int) -> int:
    shapes = map(shape.at_level, range(min(max(count, 1), shape.most_levels)))
    levels = [_create(cuda, format, each, flags, is_level=True) for each in shapes]
    return cuda.part(Handles).add(MipmappedArray(levels))


@api("cudaMallocArray")
def allocate(
    cuda: Context, result: Pointer, channels: Pointer, width: int, height: int, flags: int
) -> None:
    result.set(0)
    format = texel_formats.from_runtime(channels.get())
    result.set(_create(cuda, format, _shape(width, height, 0, flags), flags, False))


@api("cudaMalloc3DArray")
def allocate_volume(
    cuda: Context, result: Pointer, channels: Pointer, extent: Any, flags: int
) -> None:
    result.set(0)
    format = texel_formats.from_runtime(channels.get())
    shape = _shape(extent.width, extent.height, extent.depth, flags)
    result.set(_create(cuda, format, shape, flags, False))


@api("cudaMallocMipmappedArray")
def allocate_levels(
    cuda: Context, result: Pointer, channels: Pointer, extent: Any, count: int, flags: int
) -> None:
    result.set(0)
    format = texel_formats.from_runtime(channels.get())
    shape = _shape(extent.width, extent.height, extent.depth, flags, is_mipmapped=True)
    result.set(_create_levels(cuda, format, shape, flags, count))


@api("cuArrayCreate", "cuArray3DCreate")
def create(cuda: Context, result: Pointer, description: Pointer) -> None:
    given = description.get()
    format = texel_formats.from_driver(given.Format, given.NumChannels)
    depth, flags = getattr(given, "Depth", 0), getattr(given, "Flags", 0)
    shape = _shape(given.Width, given.Height, depth, flags)
    result.set(_create(cuda, format, shape, flags, False))


@api("cuMipmappedArrayCreate")
def create_levels(cuda: Context, result: Pointer, description: Pointer, count: int) -> None:
    given = description.get()
    format = texel_formats.from_driver(given.Format, given.NumChannels)
    shape = _shape(given.Width, given.Height, given.Depth, given.Flags, is_mipmapped=True)
    result.set(_create_levels(cuda, format, shape, given.Flags, count))


@api("cudaGetMipmappedArrayLevel", "cuMipmappedArrayGetLevel")
def get_level(cuda: Context, result: Pointer, handle: int, level: int) -> None:
    levels = cuda.part(Handles).get(handle, MipmappedArray).levels
    require(level < len(levels), f"the array has {len(levels)} levels")
    result.set(levels[level])


def _free(cuda: Context, handles: list[int]) -> None:
    cuda.part(Queues).forbid_in_capture()
    cuda.part(Queues).synchronize()
    for handle in handles:
        allocation = cuda.part(Handles).remove(handle, Array).allocation
        require(not allocation.freed, "the device has been reset since", Error.INVALID_HANDLE)
        cuda.part(Allocations).free(allocation)


@api("cuArrayDestroy")
def destroy(cuda: Context, handle: int) -> None:
    if not array_of(cuda, handle).is_level:
        _free(cuda, [handle])


@api("cuMipmappedArrayDestroy")
def destroy_levels(cuda: Context, handle: int) -> None:
    _free(cuda, cuda.part(Handles).remove(handle, MipmappedArray).levels)


@api("cudaFreeArray")
def free(cuda: Context, handle: int) -> None:
    if handle:
        destroy(cuda, handle)


@api("cudaFreeMipmappedArray")
def free_levels(cuda: Context, handle: int) -> None:
    if handle:
        destroy_levels(cuda, handle)


@api("cudaGetChannelDesc")
def get_channels(cuda: Context, result: Pointer, handle: int) -> None:
    require(result, "there is no place for the result")
    result.set(texel_formats.for_runtime(array_of(cuda, handle).image.format))


@api("cudaArrayGetInfo")
def get_facts(
    cuda: Context, channels: Pointer, extent: Pointer, flags: Pointer, handle: int
) -> None:
    array = array_of(cuda, handle)
    shape = array.image.shape
    channels.set_if_given(texel_formats.for_runtime(array.image.format))
    extent.set_if_given([shape.width, shape.height, shape.depth])
    flags.set_if_given(array.flags)


@api("cuArrayGetDescriptor")
def describe(cuda: Context, result: Pointer, handle: int) -> None:
    image = array_of(cuda, handle).image
    result.set([image.shape.width, image.shape.height, *texel_formats.for_driver(image.format)])


@api("cuArray3DGetDescriptor")
def describe_volume(cuda: Context, result: Pointer, handle: int) -> None:
    array = array_of(cuda, handle)
    shape, format = array.image.shape, texel_formats.for_driver(array.image.format)
    result.set([shape.width, shape.height, shape.depth, *format, array.flags])
