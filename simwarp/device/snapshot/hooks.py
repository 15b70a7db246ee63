"""Saves each page of a large region before the first write to it."""

from simwarp.device.snapshot.state import PAGE_BITS, Pages
from simwarp.engine.state import Instr, Warp, Watcher
from simwarp.native.jit import jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, copy, least


@rare
def _save(pages: Pages, page: int) -> None:
    region, start = pages.region, page << PAGE_BITS
    size = least(1 << PAGE_BITS, region.size - start)
    pages.saved[page] = 1
    copy(pages.bytes + start, region.host + start, size)
    if pages.marks:
        copy(pages.marks + start, region.undefined + start, size)


@jitted
def on_access(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    if instr.writes == 0:
        return
    pages, worker = at(Pages, watcher.state), warp.worker
    while pages and address(pages.region) != address(worker.region):
        pages = pages.next
    if pages:
        for lane in each_lane(lanes):
            start = worker.offsets[lane]
            for page in range(start >> PAGE_BITS, (start + instr.size - 1 >> PAGE_BITS) + 1):
                if pages.saved[page] == 0:
                    _save(pages, page)
