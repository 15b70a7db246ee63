"""Describes the strided views among a launch's arguments, so that their gaps can be told."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.checks.native.state import MOST_AXES, Monitor, View
from simwarp.engine.address_map import AddressMap, NamedRegion
from simwarp.engine.allocation import Residence
from simwarp.engine.provenance import space_bit
from simwarp.ir import Space


def _view(region: NamedRegion, array: NDArray[Any], origins: int) -> View:
    """Axes that overlap or interleave are taken to fill all that they span."""
    axes, run, extent = list[tuple[int, int]](), array.itemsize, array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape)):
        if length < 2 or stride == 0:
            continue
        extent, inner = extent + stride * (length - 1), extent
        if stride < inner or (stride == inner and not axes) or len(axes) == MOST_AXES:
            axes, run = [], extent
        else:
            axes.insert(0, (stride, length))
    first = np.lib.array_utils.byte_bounds(array)[0] - region.host
    view = View(origins=origins, first=first, run=run, axes=len(axes))
    for axis, (stride, length) in enumerate(axes):
        view.strides[axis], view.shape[axis] = stride, length
    return view


def _arrays(address_map: AddressMap, region: NamedRegion) -> dict[Any, NDArray[Any]]:
    """By root, all that lie in the region; none unless they are all known."""
    if region.allocation is None or region.space != Space.GLOBAL or region.allocation.exposed:
        return {}
    if region.allocation.residence is Residence.HOST and isinstance(region.allocation.keeper, list):
        return {pointer.offset: pointer.array for pointer in region.allocation.keeper}
    roots = [root for root, its in address_map.origins.items() if its is region]
    return {roots[0]: region.array} if len(roots) == 1 and region.array is not None else {}


def show_views(monitor: Monitor, address_map: AddressMap) -> list[View]:
    """Sets `Monitor.views`, if any argument has gaps. The result must outlive the launch."""
    views: dict[int, View] = {}
    for region in address_map.regions:
        arrays = _arrays(address_map, region)
        if all(array.flags.forc for array in arrays.values()):
            continue
        for root, array in arrays.items():
            origins = space_bit(Space.GLOBAL) | address_map.provenance.bits.get(root, 0)
            view = _view(region, array, origins)
            views[region.index] = view.fill(next=views.get(region.index, 0))
    if views:
        heads = np.zeros(max(views) + 1, np.int64)
        heads[list(views)] = [ctypes.addressof(view) for view in views.values()]
        monitor.fill(views=heads, view_count=len(heads))
    return list(views.values())
