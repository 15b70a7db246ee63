"""Undefined bits in what a host instruction reads, such as the arguments of `printf`."""

from __future__ import annotations

import ctypes

import attrs

from simwarp.checks.native.block_state import BlockSlot, WarpState
from simwarp.checks.native.state import Monitor
from simwarp.diagnostics.findings import Finding, Kind
from simwarp.diagnostics.source import Span
from simwarp.engine.address_map import HostRead
from simwarp.engine.state import Block
from simwarp.ir import Space
from simwarp.native.structs import view, view_array


@attrs.define
class HostReads:
    _monitor: Monitor
    found: dict[Span, Finding] = attrs.Factory(dict)

    def _marks(self, read: HostRead) -> int:
        region, number = read.region, view(Block, read.warp.block).slot
        slot = view(BlockSlot, int(view_array("i8", self._monitor.slots, number + 1)[number]))
        if region.space == Space.SHARED:
            return slot.marks + region.host
        if region.space == Space.LOCAL:
            marks = view(WarpState, slot.warps, read.warp.index).local_marks
            return marks + region.host + read.lane * region.lane_stride
        return region.undefined

    def __call__(self, read: HostRead) -> None:
        marks = self._marks(read)
        if not (marks and any(ctypes.string_at(marks + read.offset, read.size))):
            return
        site = attrs.evolve(read.site(), action="prints it")
        if known := self.found.get(site.span):
            self.found[site.span] = attrs.evolve(known, count=known.count + 1)
        else:
            message = "printf is given a value that nothing has written"
            self.found[site.span] = Finding(Kind.UNINITIALIZED, message, (site,), "write it first")
