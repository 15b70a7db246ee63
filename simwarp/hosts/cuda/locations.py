"""Where memory can lie: on the one device, or on the host, which has one NUMA node."""

from __future__ import annotations

import enum
from typing import Any

from simwarp.hosts.cuda.devices import check_device
from simwarp.hosts.cuda.errors import require

_NEAREST_NODE = 4


class Location(enum.IntEnum):
    """As `cudaMemLocationType` numbers them."""

    NONE = 0
    DEVICE = 1
    HOST = 2
    HOST_NODE = 3


def location_of(given: Any) -> Location:
    """A `cudaMemLocation` or a `CUmemLocation`, which must name one."""
    require(Location.NONE < given.type <= _NEAREST_NODE, f"{given.type} is no type of location")
    if given.type == Location.DEVICE:
        check_device(given.id)
    require(given.type != Location.HOST_NODE or not given.id, f"there is no NUMA node {given.id}")
    return Location(min(given.type, Location.HOST_NODE))
