"""Saves each page of a large region before the first write to it."""

from simwarp.device.snapshot.state import CLAIMED, PAGE_BITS, SAVED, Pages
from simwarp.engine.core.regions import has_marks
from simwarp.engine.state import Instr, Warp, Watcher
from simwarp.native.jit import jitted, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, copy, fetch_and_or, least, run_length


@rare
def _save(pages: Pages, page: int) -> None:
    region, start = pages.region, page << PAGE_BITS
    size = least(1 << PAGE_BITS, region.size - start)
    state = address(pages.states) + 8 * page
    if fetch_and_or(state, CLAIMED):
        while fetch_and_or(state, CLAIMED) & SAVED == 0:
            pass
        return
    copy(pages.bytes + start, region.host + start, size)
    if pages.marks and has_marks(region.undefined + start, size):
        copy(pages.marks + start, region.undefined + start, size)
    fetch_and_or(state, SAVED)


@jitted
def on_access(watcher: Watcher, warp: Warp, instr: Instr, lanes: int) -> None:
    if instr.writes == 0:
        return
    pages, worker = at(Pages, watcher.state), warp.worker
    while pages and address(pages.region) != address(worker.region):
        pages = pages.next
    if pages:
        for lane in each_lane(worker.run_starts):
            start = worker.offsets[lane]
            end = start + run_length(lanes & ~worker.run_starts, lane) * instr.size
            for page in range(start >> PAGE_BITS, (end - 1 >> PAGE_BITS) + 1):
                if pages.states[page] & SAVED == 0:
                    _save(pages, page)
