"""Copies and fills, as work for a stream."""

from __future__ import annotations

import math

import attrs
import numpy as np

from simwarp.device import activities
from simwarp.device.streams import Stream
from simwarp.engine.allocation import Residence
from simwarp.hosts.cuda.boxes import Box, Located, locate
from simwarp.hosts.cuda.context import Call, Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.cuda.unwritten import unwritten_in

HOST_TO_HOST, HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE, DEFAULT = range(5)


def issue(
    cuda: Context,
    call: Call,
    stream: Stream,
    reads: list[Located],
    writes: list[Located],
    awaited: bool = False,
    is_copy: bool = False,
) -> None:
    """Puts work that is no kernel on the timeline, and reports its races. The host waits for work
    that is `awaited`."""
    read, written = ([e for each in side for e in each.extents] for side in (reads, writes))
    with cuda.device.running:
        work = cuda.device.timeline.issue(stream)
        found = cuda.device.hazards.copy(work, read, written, call.later(), awaited)
        cuda.report(found)
    if activities.are_kept():
        size = sum(math.prod(each.box.shape) for each in writes)
        between = (reads[0].residence, writes[0].residence) if is_copy else None
        activities.note(work, call.name, found, call.later(), size=size, between=between)
    if awaited:
        cuda.wait(cuda.device.timeline.mark(stream))


def check_pitches(*boxes: Box) -> None:
    for box in boxes:
        is_wide = box.rows * box.slices == 1 or box.pitch >= box.width
        require(is_wide, f"a pitch of {box.pitch} is less than the width", Error.INVALID_PITCH)


@attrs.frozen
class Copy:
    call: Call
    destination: Box
    source: Box
    """Of the same shape."""
    kind: int = DEFAULT
    is_synchronous: bool = False

    def run(self, cuda: Context, stream: Stream) -> None:
        to_device = self.kind in (HOST_TO_DEVICE, DEVICE_TO_DEVICE)
        from_device = self.kind in (DEVICE_TO_HOST, DEVICE_TO_DEVICE)
        destination = locate(cuda, self.call, self.destination, "writes", to_device)
        source = locate(cuda, self.call, self.source, "reads", from_device)
        marks = source.undefined
        destination.write(source.read(), marks)
        if cuda.options.check and destination.residence is not Residence.DEVICE:
            cuda.report(unwritten_in(source, marks))
        sides = {source.residence, destination.residence}
        is_in_a_graph = self.call is not cuda.call  # whose launch waits for nothing
        awaited = not is_in_a_graph and (
            (self.is_synchronous and sides != {Residence.DEVICE})
            or destination.residence is Residence.HOST
            or sides <= {Residence.HOST, Residence.PINNED}
        )
        issue(cuda, self.call, stream, [source], [destination], awaited, is_copy=True)


def copy(cuda: Context, destination: Box, source: Box, kind: int, stream: int | None) -> None:
    """With no stream, it is one of the functions whose names lack `Async`."""
    require(HOST_TO_HOST <= kind <= DEFAULT, f"{kind} is no direction", Error.INVALID_DIRECTION)
    queues = cuda.part(Queues)
    if not source.is_empty:
        check_pitches(destination, source)
        if stream is None and cuda.coming_fault:
            queues.synchronize()
        queues.submit(stream or 0, Copy(cuda.call, destination, source, kind, stream is None))


@attrs.frozen
class Fill:
    call: Call
    box: Box
    pattern: bytes
    """One element."""
    is_synchronous: bool = False

    def run(self, cuda: Context, stream: Stream) -> None:
        place = locate(cuda, self.call, self.box, "writes", on_device=True)
        element = np.frombuffer(self.pattern, np.uint8)
        place.write(
            element if element.size == 1 else np.tile(element, self.box.width // element.size)
        )
        awaited = self.is_synchronous and place.residence is Residence.PINNED
        issue(cuda, self.call, stream, [], [place], awaited)


def fill(cuda: Context, box: Box, value: int, size: int, stream: int | None) -> None:
    """With elements of `size` bytes."""
    if not box.is_empty:
        require(box.rows * box.slices == 1 or box.pitch >= box.width, "the pitch is too small")
        require(box.address % size == 0, f"the address is not a multiple of {size}")
        pattern = (value % (1 << 8 * size)).to_bytes(size, "little")
        cuda.part(Queues).submit(stream or 0, Fill(cuda.call, box, pattern, stream is None))
