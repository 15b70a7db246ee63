"""Texture and surface objects."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

from simwarp.device.textures import Sampler, surface_object, texture_object
from simwarp.engine.allocation import Allocation
from simwarp.hosts.cuda import resources, texel_formats
from simwarp.hosts.cuda.context import Context, Part
from simwarp.hosts.cuda.devices import check_device
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.resources import Resource
from simwarp.hosts.standin.declarations import ffi
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import NotServed, api
from simwarp.ops.descriptors import BORDER

_INVALID_FILTER, _INVALID_NORM = 26, 27
_NORMALISED_FLOAT = 1
_AS_INTEGER, _NORMALISED, _SRGB, _EXACT_TRILINEAR, _SEAMLESS = 1, 2, 16, 32, 64


@attrs.frozen(eq=False)
class Surface:
    resource: Resource
    descriptor: Allocation


@attrs.frozen(eq=False)
class Texture:
    resource: Resource
    descriptor: Allocation
    sampler: Sampler


class Objects(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self._kinds: dict[int, type[Texture | Surface]] = {}

    def add(self, result: Pointer, made: Texture | Surface) -> None:
        result.set(made.descriptor.address)
        self._kinds[self.cuda.part(Handles).add(made, made.descriptor.address)] = type(made)

    def destroy(self, handle: int, kind: type[Texture | Surface]) -> None:
        cuda = self.cuda
        if handle:
            found: Any = cuda.part(Handles).remove(handle, kind, Error.INVALID_VALUE)
            cuda.device.memory.free(found.descriptor, cuda.call.later("destroys it"))
            del self._kinds[handle]

    def reset(self) -> None:
        for each in list(self._kinds.items()):
            self.destroy(*each)


def _is_driver(cuda: Context) -> bool:
    return not cuda.call.name.startswith("cuda")


def _resource(cuda: Context, given: Pointer) -> Resource:
    read = resources.from_driver if _is_driver(cuda) else resources.from_runtime
    return read(cuda, given.get())


def _sampler(given: Any, **switches: bool) -> Sampler:
    """From the members that the runtime's description and the driver's share."""
    if given.maxAnisotropy > 1:
        raise NotServed("anisotropic filtering is not implemented")
    modes = tuple(given.addressMode)
    require(all(0 <= mode <= BORDER for mode in modes), "an address mode is not valid")
    require({given.filterMode, given.mipmapFilterMode} <= {0, 1}, "a filter mode is not valid")
    return Sampler(
        address_modes=modes,
        filters=bool(given.filterMode),
        filters_levels=bool(given.mipmapFilterMode),
        level_bias=given.mipmapLevelBias,
        least_level=given.minMipmapLevelClamp,
        most_level=given.maxMipmapLevelClamp,
        border=tuple(np.frombuffer(ffi().buffer(given.borderColor), np.uint32).tolist()),
        **switches,
    )


def _create(
    cuda: Context, result: Pointer, resource: Resource, sampler: Sampler, view: Pointer
) -> None:
    if view:
        raise NotServed("a resource view is not implemented")
    if sampler.seamless and resource.levels[0].shape.cubemap:
        raise NotServed("a seamless cubemap is not implemented")
    in_effect = attrs.evolve(sampler, filters_levels=False)
    if resource.kind == resources.MIPMAPPED_ARRAY:
        in_effect = attrs.evolve(sampler, normalised_coordinates=True)
    is_linear = resource.kind == resources.LINEAR
    descriptor = texture_object(cuda.device.memory, resource.levels, in_effect, is_linear)
    cuda.part(Objects).add(result, Texture(resource, descriptor, sampler))


@api("cudaCreateTextureObject")
def create_texture(
    cuda: Context, result: Pointer, source: Pointer, description: Pointer, view: Pointer
) -> None:
    require(description, "there is no description", Error.INVALID_HANDLE)
    resource, given = _resource(cuda, source), description.get()
    sampler = _sampler(
        given,
        normalised_coordinates=bool(given.normalizedCoords),
        normalised_values=given.readMode == _NORMALISED_FLOAT,
        srgb=bool(given.sRGB),
        optimises_trilinear=not given.disableTrilinearOptimization,
        seamless=bool(given.seamlessCubemap),
    )
    channel = resource.levels[0].format.channel
    normalises = sampler.normalised_values and channel.kind != "f" and channel.itemsize < 4
    problem = "only what is read as floats can be filtered"
    require(channel.kind == "f" or normalises or not sampler.filters, problem, _INVALID_FILTER)
    problem = "only integers of 8 and 16 bits can be read as normalised floats"
    require(normalises == sampler.normalised_values, problem, _INVALID_NORM)
    _create(cuda, result, resource, sampler, view)


@api("cuTexObjectCreate")
def create_texture_in_driver(
    cuda: Context, result: Pointer, source: Pointer, description: Pointer, view: Pointer
) -> None:
    resource, given = _resource(cuda, source), description.get()
    sampler = _sampler(
        given,
        normalised_coordinates=bool(given.flags & _NORMALISED),
        normalised_values=not given.flags & _AS_INTEGER,
        srgb=bool(given.flags & _SRGB),
        optimises_trilinear=not given.flags & _EXACT_TRILINEAR,
        seamless=bool(given.flags & _SEAMLESS),
    )
    _create(cuda, result, resource, sampler, view)


@api("cudaCreateSurfaceObject", "cuSurfObjectCreate")
def create_surface(cuda: Context, result: Pointer, source: Pointer) -> None:
    resource = _resource(cuda, source)
    require(resource.kind == resources.ARRAY, "a surface shows an array")
    descriptor = surface_object(cuda.device.memory, resource.levels[0])
    cuda.part(Objects).add(result, Surface(resource, descriptor))


@api("cudaDestroyTextureObject", "cuTexObjectDestroy")
def destroy_texture(cuda: Context, handle: int) -> None:
    cuda.part(Objects).destroy(handle, Texture)


@api("cudaDestroySurfaceObject", "cuSurfObjectDestroy")
def destroy_surface(cuda: Context, handle: int) -> None:
    cuda.part(Objects).destroy(handle, Surface)


def _texture(cuda: Context, handle: int) -> Texture:
    return cuda.part(Handles).get(handle, Texture, Error.INVALID_VALUE)


@api("cudaGetTextureObjectResourceDesc", "cuTexObjectGetResourceDesc")
def get_texture_resource(cuda: Context, result: Pointer, handle: int) -> None:
    result.set(resources.described(_texture(cuda, handle).resource, _is_driver(cuda)))


@api("cudaGetSurfaceObjectResourceDesc", "cuSurfObjectGetResourceDesc")
def get_surface_resource(cuda: Context, result: Pointer, handle: int) -> None:
    surface = cuda.part(Handles).get(handle, Surface, Error.INVALID_VALUE)
    result.set(resources.described(surface.resource, _is_driver(cuda)))


@api("cudaGetTextureObjectResourceViewDesc", "cuTexObjectGetResourceViewDesc")
def get_view(cuda: Context, result: Pointer, handle: int) -> None:
    _texture(cuda, handle)
    result.set({})


def _shared_members(sampler: Sampler) -> dict[str, Any]:
    return {
        "addressMode": list(sampler.address_modes),
        "filterMode": sampler.filters,
        "mipmapFilterMode": sampler.filters_levels,
        "mipmapLevelBias": sampler.level_bias,
        "minMipmapLevelClamp": sampler.least_level,
        "maxMipmapLevelClamp": sampler.most_level,
    }


@api("cudaGetTextureObjectTextureDesc")
def get_sampler(cuda: Context, result: Pointer, handle: int) -> None:
    sampler = _texture(cuda, handle).sampler
    members = {
        "borderColor": np.array(sampler.border, np.uint32).view(np.float32).tolist(),
        "readMode": sampler.normalised_values,
        "sRGB": sampler.srgb,
        "normalizedCoords": sampler.normalised_coordinates,
        "disableTrilinearOptimization": not sampler.optimises_trilinear,
        "seamlessCubemap": sampler.seamless,
    }
    result.set(_shared_members(sampler) | members)


@api("cuTexObjectGetTextureDesc")
def get_sampler_in_driver(cuda: Context, result: Pointer, handle: int) -> None:
    """NVIDIA's leaves out the border."""
    texture = _texture(cuda, handle)
    sampler, is_float = texture.sampler, texture.resource.levels[0].format.channel.kind == "f"
    flags = _AS_INTEGER * (not sampler.normalised_values and not is_float) | _SRGB * sampler.srgb
    flags |= _NORMALISED * sampler.normalised_coordinates | _SEAMLESS * sampler.seamless
    flags |= _EXACT_TRILINEAR * (not sampler.optimises_trilinear)
    result.set(_shared_members(sampler) | {"flags": flags})


@api("cudaDeviceGetTexture1DLinearMaxWidth")
def get_linear_limit(cuda: Context, result: Pointer, channels: Pointer, device: int) -> None:
    check_device(device)
    texel_formats.from_runtime(channels.get())
    result.set(resources.MOST_LINEAR_TEXELS)
