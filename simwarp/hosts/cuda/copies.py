"""The runtime's copies and fills. A function and its `Async` form differ by a last argument."""

from __future__ import annotations

from typing import Any

from simwarp.hosts.cuda import transfers
from simwarp.hosts.cuda.arrays import array_of, box_in_array
from simwarp.hosts.cuda.boxes import Box
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.devices import check_device
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.modules import Modules
from simwarp.hosts.cuda.transfers import DEFAULT, DEVICE_TO_DEVICE, DEVICE_TO_HOST, HOST_TO_DEVICE
from simwarp.hosts.standin.declarations import address_in
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

MaybeStream = int | None


@api("cudaMemcpy", "cudaMemcpyAsync")
def copy(
    cuda: Context, destination: int, source: int, size: int, kind: int, stream: MaybeStream = None
) -> None:
    transfers.copy(cuda, Box(destination, size), Box(source, size), kind, stream)


@api("cudaMemcpyPeer", "cudaMemcpyPeerAsync")
def copy_between_devices(
    cuda: Context,
    destination: int,
    its_device: int,
    source: int,
    source_device: int,
    size: int,
    stream: MaybeStream = None,
) -> None:
    check_device(its_device, source_device)
    copy(cuda, destination, source, size, DEVICE_TO_DEVICE, stream)


@api("cudaMemcpyBatchAsync")
def copy_batch(
    cuda: Context,
    destinations: Pointer,
    sources: Pointer,
    sizes: Pointer,
    count: int,
    hints: Pointer,
    hinted: Pointer,
    hint_count: int,
    stream: int,
) -> None:
    for each in zip(destinations.several(count), sources.several(count), sizes.several(count)):
        copy(cuda, *each, DEFAULT, stream)


@api("cudaMemcpy2D", "cudaMemcpy2DAsync")
def copy_rows(
    cuda: Context,
    destination: int,
    its_pitch: int,
    source: int,
    source_pitch: int,
    width: int,
    rows: int,
    kind: int,
    stream: MaybeStream = None,
) -> None:
    boxes = Box(destination, width, rows, its_pitch), Box(source, width, rows, source_pitch)
    transfers.copy(cuda, *boxes, kind, stream)


def box_in(pitched: Any, position: Any, width: int, rows: int, slices: int) -> Box:
    """At a `cudaPos` in a `cudaPitchedPtr`."""
    x, y, z = (position.x, position.y, position.z) if position else (0, 0, 0)
    require(z + slices <= 1 or y + rows <= pitched.ysize, "the rows leave their slice")
    address = address_in(pitched.ptr) + x + pitched.pitch * (y + pitched.ysize * z)
    return Box(address, width, rows, pitched.pitch, slices, pitched.pitch * pitched.ysize)


def boxes_of(cuda: Context, given: Any) -> tuple[Box, Box]:
    """The destination and the source of a `cudaMemcpy3DParms`. An array makes x count its
    elements."""
    sides = [
        (array_of(cuda, address_in(array)) if array else None, pitched, position)
        for array, pitched, position in (
            (given.dstArray, given.dstPtr, given.dstPos),
            (given.srcArray, given.srcPtr, given.srcPos),
        )
    ]
    texels = {array.image.format.size for array, _, _ in sides if array} or {1}
    require(len(texels) == 1, "the two arrays' elements differ in size")
    texel, boxes = texels.pop(), []
    size = given.extent.width * texel, given.extent.height, given.extent.depth
    for array, pitched, at in sides:
        if array:
            require(not pitched.ptr, "one side has both an array and a pointer")
            boxes.append(box_in_array(array, (at.x * texel, at.y, at.z), size))
        else:
            boxes.append(box_in(pitched, at, *size))
    return boxes[0], boxes[1]


@api("cudaMemcpy3D", "cudaMemcpy3DAsync")
def copy_volume(cuda: Context, parameters: Pointer, stream: MaybeStream = None) -> None:
    given = parameters.get()
    transfers.copy(cuda, *boxes_of(cuda, given), given.kind, stream)


@api("cudaMemcpy3DPeer", "cudaMemcpy3DPeerAsync")
def copy_volume_between_devices(
    cuda: Context, parameters: Pointer, stream: MaybeStream = None
) -> None:
    given = parameters.get()
    check_device(given.dstDevice, given.srcDevice)
    transfers.copy(cuda, *boxes_of(cuda, given), DEFAULT, stream)


@api("cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync")
def copy_to_symbol(
    cuda: Context,
    symbol: int,
    source: int,
    size: int,
    offset: int,
    kind: int,
    stream: MaybeStream = None,
) -> None:
    address = cuda.part(Modules).variable(symbol).address + offset
    require(kind in (HOST_TO_DEVICE, DEVICE_TO_DEVICE, DEFAULT), "", Error.INVALID_DIRECTION)
    copy(cuda, address, source, size, kind, stream)


@api("cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync")
def copy_from_symbol(
    cuda: Context,
    destination: int,
    symbol: int,
    size: int,
    offset: int,
    kind: int,
    stream: MaybeStream = None,
) -> None:
    address = cuda.part(Modules).variable(symbol).address + offset
    require(kind in (DEVICE_TO_HOST, DEVICE_TO_DEVICE, DEFAULT), "", Error.INVALID_DIRECTION)
    copy(cuda, destination, address, size, kind, stream)


@api("cudaMemset", "cudaMemsetAsync")
def fill(cuda: Context, address: int, value: int, size: int, stream: MaybeStream = None) -> None:
    transfers.fill(cuda, Box(address, size), value, 1, stream)


@api("cudaMemset2D", "cudaMemset2DAsync")
def fill_rows(
    cuda: Context,
    address: int,
    pitch: int,
    value: int,
    width: int,
    rows: int,
    stream: MaybeStream = None,
) -> None:
    transfers.fill(cuda, Box(address, width, rows, pitch), value, 1, stream)


@api("cudaMemset3D", "cudaMemset3DAsync")
def fill_volume(
    cuda: Context, pitched: Any, value: int, extent: Any, stream: MaybeStream = None
) -> None:
    box = box_in(pitched, None, extent.width, extent.height, extent.depth)
    transfers.fill(cuda, box, value, 1, stream)
