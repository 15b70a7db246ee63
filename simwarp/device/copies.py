"""A Python program's copies, in their streams."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.device import activities
from simwarp.device.hazards import Extent, python_caller, raise_any
from simwarp.device.host_memory import allocation_of
from simwarp.device.options import current_options
from simwarp.engine.allocation import Allocation, Residence

Side = tuple[NDArray[Any] | None, Allocation | None]
"""The elements that are read or written and, for a device array, its allocation."""


def extents_of(array: NDArray[Any], allocation: Allocation) -> list[Extent]:
    """The bytes of a view's elements, without its gaps."""
    if not array.size:
        return []
    width, axes = array.itemsize, list[tuple[int, int]]()
    for pitch, count in sorted(zip(map(abs, array.strides), array.shape)):
        if count > 1 and pitch == width and not axes:
            width *= count
        elif count > 1 and pitch:
            axes.append((count, pitch))
    low = np.lib.array_utils.byte_bounds(array)[0] - allocation.host
    box = list(itertools.chain(*axes[:2]))
    starts = itertools.product(*(range(0, count * pitch, pitch) for count, pitch in axes[2:]))
    return [Extent(allocation, low + sum(start), width, *box) for start in starts]


def _extents(array: NDArray[Any] | None, own: Allocation | None) -> list[Extent]:
    """None for pageable memory, with which a copy is done when its call returns."""
    allocation = allocation_of(array) or own
    if array is None or allocation is None or allocation.residence is Residence.HOST:
        return []
    return extents_of(array, allocation)


def _residence(array: NDArray[Any] | None, own: Allocation | None) -> Residence:
    allocation = allocation_of(array) or own
    return allocation.residence if allocation else Residence.HOST


@contextmanager
def copying(stream: Any, host_waits: bool, source: Side, target: Side) -> Iterator[None]:
    """Around the move of the bytes, which is made whatever is found."""
    options = current_options()
    device = options.device
    queue, hazards = device.timeline.stream_for(stream), device.hazards
    changes, found = hazards.host_changes, []
    with device.running:
        work = queue.timeline.issue(queue)
        if not options.check:
            hazards.overlook_host()
        if not options.check or (host_waits and hazards.has_nothing_to_judge(work) and not changes):
            yield
        else:
            reads, writes = _extents(*source), _extents(*target)
            if changes:
                found += changes.before(reads + writes, options.allow)
            yield
            found += hazards.copy(work, reads, writes, python_caller(), host_waits)
            if changes:
                changes.after(reads + writes)
        if host_waits:
            found += hazards.wait(queue.tail)
    if activities.are_kept():
        size = max(0 if array is None else array.nbytes for array, _ in (source, target))
        between = _residence(*source), _residence(*target)
        activities.note(work, "copy", found, size=size, between=between)
    raise_any(found)
