"""Shadow memory: pages of cells, each of which remembers four accesses to its bytes."""

from simwarp.checks.native.block_state import BlockSlot, WarpState
from simwarp.checks.native.state import CELL_BYTES, PAGE_BITS, SHARED, WIDEST_CELL_BITS, Monitor
from simwarp.checks.native.store import take
from simwarp.engine.state import Region
from simwarp.native.jit import inlined, rare
from simwarp.native.primitives import address, at, clear, copy, lowest
from simwarp.native.structs import Int64s

_PAGE = 1 << PAGE_BITS
_SHIFT = 7
"""A page's address has the logarithm of its cells' width in these bits."""


@rare
def select(m: Monitor, slot: BlockSlot, state: WarpState, region: Region) -> bool:
    """Readies the monitor for accesses to a region. False if the host has no memory for that."""
    access = m.access
    access.slot, access.state, access.region = slot, state, region
    synced = slot.synced << m.stamps.time_shift
    access.low, access.span, access.inside = slot.identity, synced, 0
    if region.space == SHARED:
        access.pages, access.skew = slot.pages, region.host
        if not slot.cluster:  # other blocks' stamps are left over from the slot's past
            access.low, access.span = slot.identity + synced, (1 << m.stamps.block_shift) - synced
            access.inside = 15
        return True
    if not region.shadow:
        region.shadow = at(Int64s, take(m, 8 * (region.size >> PAGE_BITS) + 16))
    region.written = 1
    access.pages, access.skew = region.shadow, region.start & (_PAGE - 1)
    return address(access.pages) != 0


@rare
def _refine(m: Monitor, number: int, shift: int) -> int:
    """Gives a page cells of this width, which inherit from the wider ones that it may have."""
    old, page, size = m.access.pages[number], m.pool.spare_pages[shift], CELL_BYTES * _PAGE >> shift
    if page:
        m.pool.spare_pages[shift] = at(Int64s, page)[0]
    else:
        page = take(m, size)
        if page == 0:
            return 0
    clear(page, size)  # fresh memory too: read first, it would fault twice
    if old:
        wider, old = old & _SHIFT, old & ~_SHIFT
        for cell in range(_PAGE >> shift):
            copy(page + CELL_BYTES * cell, old + CELL_BYTES * (cell << shift >> wider), CELL_BYTES)
        at(Int64s, old)[0] = m.pool.spare_pages[wider]
        m.pool.spare_pages[wider] = old
    m.access.pages[number] = page | shift
    return page | shift


@rare
def forget_pages(m: Monitor, pages: Int64s, size: int) -> None:
    """Empties the shadow memory of so many bytes."""
    for number in range((size >> PAGE_BITS) + 1):
        page, shift = pages[number] & ~_SHIFT, pages[number] & _SHIFT
        if page:
            at(Int64s, page)[0] = m.pool.spare_pages[shift]
            m.pool.spare_pages[shift], pages[number] = page, 0


@inlined
def page_for(m: Monitor, place: int, shift: int) -> int:
    page = m.access.pages[place >> PAGE_BITS]
    if (page == 0) | (page & _SHIFT > shift):
        return _refine(m, place >> PAGE_BITS, shift)
    return page


@inlined
def cell_in(page: int, place: int) -> Int64s:
    return at(Int64s, (page & ~_SHIFT) + CELL_BYTES * ((place & (_PAGE - 1)) >> (page & _SHIFT)))


@inlined
def cell_width(page: int) -> int:
    return 1 << (page & _SHIFT)


@inlined
def cell_shift(place: int, size: int) -> int:
    return lowest(place | size | 1 << WIDEST_CELL_BITS)
