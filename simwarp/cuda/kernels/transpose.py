"""Transposes a matrix through shared memory."""

from __future__ import annotations

from typing import Any

from simwarp.cuda.compiler import jit
from simwarp.cuda.spaces import shared
from simwarp.cuda.threads import blockIdx, syncthreads, threadIdx
from simwarp.device.device_array import DeviceArray, device_array

_TILE = 16


@jit
def _transpose_tiles(source: Any, result: Any) -> None:
    tile = shared.array((_TILE, _TILE + 1), source.dtype)
    top, left = blockIdx.x * _TILE, blockIdx.y * _TILE
    x, y = threadIdx.x, threadIdx.y
    if top + y < source.shape[0] and left + x < source.shape[1]:
        tile[y, x] = source[top + y, left + x]
    syncthreads()
    if left + y < result.shape[0] and top + x < result.shape[1]:
        result[left + y, top + x] = tile[x, y]


def transpose(a: DeviceArray, b: DeviceArray | None = None) -> DeviceArray:
    """The transpose of `a`, in `b` or in a new device array."""
    stream = getattr(a, "stream", 0)
    result = device_array(a.shape[::-1], a.dtype, stream=stream) if b is None else b
    if a.size:
        blocks = [-(-extent // _TILE) for extent in a.shape]
        _transpose_tiles[blocks, (_TILE, _TILE), stream](a, result)
    return result
