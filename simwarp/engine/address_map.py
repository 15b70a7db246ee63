"""The memory that one launch may touch, and its simulated addresses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.errors import LaunchError
from simwarp.engine.encode import Encoded
from simwarp.ir import Space
from simwarp.ir.addresses import FIRST_ARGUMENT, PACKED_BITS, PARAM_ADDRESS, SPACING, WINDOWS
from simwarp.native.structs import address_of, view_array


@attrs.define(eq=False)
class Area:
    """What Python knows about a `Region`, whose first fields it repeats."""

    start: int
    size: int
    host: int
    space: Space
    name: str
    writable: bool = True
    item_size: int = 0
    """0 if unknown."""
    array: NDArray[Any] | None = None
    """The argument that covers it, if one does."""
    undefined: NDArray[np.uint8] | None = None
    """For device memory, nonzero at each byte that nothing has written. A view: clear it."""

    def bytes(self) -> NDArray[np.uint8]:
        """Of global, constant or parameter memory."""
        return view_array(np.uint8, self.host, self.size)

    def element(self, offset: int) -> str:
        """Names a byte as the user would: `x[2, 3]`, `x[7]` or `byte 28 of x`."""
        array = self.array
        if array is not None and array.ndim > 1 and 0 <= offset < self.size:
            index, rest = [0] * array.ndim, offset - (address_of(array) - self.host)
            for axis in sorted(range(array.ndim), key=lambda axis: -array.strides[axis]):
                if array.strides[axis] > 0 and array.shape[axis] > 1:
                    index[axis], rest = divmod(rest, array.strides[axis])
            if 0 <= rest < array.itemsize and all(0 <= i < n for i, n in zip(index, array.shape)):
                return f"{self.name}{index}"
        if self.item_size and (array is None or array.flags.c_contiguous):
            return f"{self.name}[{offset // self.item_size}]"
        return f"byte {offset} of {self.name}"


@attrs.define(eq=False)
class Buffer:
    """An array that the kernel is given."""

    name: str
    array: NDArray[Any]
    device: tuple[int, NDArray[np.uint8], NDArray[np.uint8] | None] | None = None
    """For a view of device memory: that memory's address, its bytes, and which are undefined."""
    address: int = 0
    """Of the element at index 0, once mapped."""


def _bounds(array: NDArray[Any]) -> tuple[int, int, int]:
    """The host addresses of the lowest byte, of the end, and of the element at index 0."""
    origin = address_of(array)
    if array.flags.forc or not array.size:
        return origin, origin + array.nbytes, origin
    return *np.lib.array_utils.byte_bounds(array), origin


def map_buffers(buffers: Sequence[Buffer]) -> list[Area]:
    """Arrays that overlap become one area, so that they keep their relative offsets."""
    spans = sorted(
        (b.device[0] if b.device else 0, *_bounds(b.array), n) for n, b in enumerate(buffers)
    )
    groups: list[list[tuple[int, int, int, int, int]]] = []
    end = 0
    for span in spans:
        if (
            groups
            and span[0] == groups[-1][0][0]
            and (span[1] < end or span[1] == groups[-1][0][1])
        ):
            groups[-1].append(span)
            end = max(end, span[2])
        else:
            groups.append([span])
            end = span[2]

    areas = []
    for group in groups:
        members = [buffers[span[4]] for span in group]
        low, size = group[0][1], max([span[2] for span in group]) - group[0][1]
        widest = max(group, key=lambda span: buffers[span[4]].array.itemsize)
        lead = buffers[widest[4]]
        if size > SPACING // 2:
            raise LaunchError(f"{lead.name} spans {size} bytes; the limit is {SPACING // 2}")
        undefined = None
        if lead.device:
            base, storage, undefined = lead.device
            offset = low - address_of(storage)
            start = base + offset
            undefined = None if undefined is None else undefined[offset : offset + size]
        else:
            start = (
                FIRST_ARGUMENT
                + min([span[4] for span in group]) * SPACING
                + (low - widest[1]) % 256
            )
        for span, member in zip(group, members):
            member.address = start + span[3] - low
        covers = widest[2] - widest[1] == size
        names = dict.fromkeys([member.name for member in members if member.name])
        name = lead.name if covers and lead.name else " or ".join(names) or "a device array"
        writable = any(member.array.flags.writeable for member in members)
        item_size, array = (lead.array.itemsize, lead.array) if covers else (0, None)
        areas.append(
            Area(start, size, low, Space.GLOBAL, name, writable, item_size, array, undefined)
        )
    return areas


def map_memory(
    encoded: Encoded,
    buffers: Sequence[Buffer],
    parameters: NDArray[np.uint8],
    dynamic_shared_bytes: int,
) -> list[Area]:
    """Every area by address, after an empty one. Sets each buffer's `address`."""
    areas = [
        Area(0, 0, 0, Space.GLOBAL, "null", False),
        Area(
            PARAM_ADDRESS,
            parameters.size,
            address_of(parameters),
            Space.PARAM,
            "the parameters",
            False,
        ),
        *map_buffers(buffers),
    ]
    starts = set()
    for variable, address in encoded.placed.items():
        start, packed = WINDOWS[variable.space] + address, address & ((1 << PACKED_BITS) - 1)
        size = dynamic_shared_bytes if variable.dynamic else variable.size
        if start not in starts:
            starts.add(start)
            areas.append(
                Area(start, size, packed, variable.space, variable.name, True, variable.item_size)
            )
    areas += [
        Area(
            v.address,
            v.size,
            address_of(v.storage),
            v.space,
            v.name,
            v.space is Space.GLOBAL,
            v.item_size,
        )
        for v in encoded.persistent
    ]
    areas.sort(key=lambda area: area.start)
    return areas


def region_table(areas: Sequence[Area], local_bytes: int) -> NDArray[np.int64]:
    """The areas as `Region`s."""
    return np.array(
        [
            (
                a.start,
                a.size,
                a.host,
                a.space,
                local_bytes if a.space is Space.LOCAL else 0,
                a.writable,
                n,
            )
            for n, a in enumerate(areas)
        ],
        np.int64,
    )
