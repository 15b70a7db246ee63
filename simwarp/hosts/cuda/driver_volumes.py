"""The driver's copies in two and three dimensions."""

from __future__ import annotations

from typing import Any

from simwarp.hosts.cuda import transfers
from simwarp.hosts.cuda.arrays import array_of, box_in_array
from simwarp.hosts.cuda.boxes import Box
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.standin.declarations import address_in
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

_HOST, _DEVICE, _ARRAY, _UNIFIED = range(1, 5)


def _box(cuda: Context, given: Any, side: str) -> Box:
    def member(name: str) -> Any:
        """A copy in two dimensions lacks some."""
        return getattr(given, side + name, 0)

    size = width, rows, slices = given.WidthInBytes, given.Height, getattr(given, "Depth", 1)
    start = x, y, z = member("XInBytes"), member("Y"), member("Z")
    kind = member("MemoryType")
    require(_HOST <= kind <= _UNIFIED, f"{kind} is no type of memory")
    if kind == _ARRAY:
        return box_in_array(array_of(cuda, address_in(member("Array"))), start, size)
    pitch, height = member("Pitch") or x + width, member("Height") or y + rows
    require(rows * slices <= 1 or x + width <= pitch, "the pitch is less than the width")
    require(z + slices <= 1 or y + rows <= height, "the rows leave their slice")
    address = address_in(member("Host")) if kind == _HOST else member("Device")
    return Box(address + x + pitch * (y + height * z), width, rows, pitch, slices, pitch * height)


def boxes_of(cuda: Context, given: Any) -> tuple[Box, Box]:
    """The destination and the source of a `CUDA_MEMCPY2D` or a `CUDA_MEMCPY3D`."""
    return _box(cuda, given, "dst"), _box(cuda, given, "src")


@api(
    *("cuMemcpy2D", "cuMemcpy2DUnaligned", "cuMemcpy2DAsync", "cuMemcpy3D", "cuMemcpy3DAsync"),
    *("cuMemcpy3DPeer", "cuMemcpy3DPeerAsync"),
)
def copy(cuda: Context, description: Pointer, stream: int | None = None) -> None:
    transfers.copy(cuda, *boxes_of(cuda, description.get()), transfers.DEFAULT, stream)
