"""Texture and surface objects over NumPy arrays."""

import attrs
import numpy as np

from simwarp.device.options import current_device
from simwarp.device.textures import (
    Image,
    Sampler,
    Shape,
    TexelFormat,
    surface_object,
    texture_object,
)


class Array:
    """`texels` are by slice, row, column and channel. Only those that are `written` are copied."""

    def __init__(self, texels, shape=None, written=...):
        depth, height, width, channels = texels.shape
        image = Image.of_array(TexelFormat(texels.dtype, channels), shape or Shape(width, height))
        self.allocation = current_device().memory.allocate_unwritten(image.size)
        self.allocation.name = "a CUDA array"
        self.image = attrs.evolve(image, address=self.allocation.address)
        self.texels, marks = (
            whole.view(texels.dtype).reshape(depth, height, -1, channels)[:, :, :width]
            for whole in (self.allocation.storage, self.allocation.undefined)
        )
        self.texels[written], marks[written] = texels[written], 0
        self._objects = []

    def _handle(self, descriptor):
        self._objects.append(descriptor)
        return np.uint64(descriptor.address)

    def texture(self, *further_levels, is_linear_memory=False, **sampler):
        levels = [each.image for each in (self, *further_levels)]
        memory = current_device().memory
        return self._handle(texture_object(memory, levels, Sampler(**sampler), is_linear_memory))

    def surface(self):
        return self._handle(surface_object(current_device().memory, self.image))
