"""Shadow memory: each cell remembers four accesses, and each new one is judged against them."""

from simwarp.checks.native.state import (
    CELL_BYTES,
    COHERENT,
    FLAG_BITS,
    IN_FLIGHT,
    LAST_READ,
    LAST_UPDATE,
    LAST_WRITE,
    OBSERVED,
    OBSERVES,
    ORDERED,
    PAGE_BITS,
    RACE,
    RUNNER_UP,
    SEARCH,
    SOURCE_SHIFT,
    STRONG,
    UNORDERED,
    UPDATES,
    VOLATILE,
    WIDEST_CELL_BITS,
    WRITES,
    Monitor,
    Slot,
    WarpState,
)
from simwarp.checks.native.store import (
    lane_of,
    lazy,
    look_up,
    pc_of,
    record_key,
    report,
    take,
    time_of,
)
from simwarp.checks.native.vectors import classify
from simwarp.engine.core.basics import lane_value
from simwarp.engine.state import MEMORY, Region
from simwarp.ir.addresses import Space
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, at, call, clear, copy, lowest, quotient
from simwarp.native.structs import Bytes, Int64s

SHARED = int(Space.SHARED)
_PAGE = 1 << PAGE_BITS
_SHIFT = 7
"""A page's address has the logarithm of its cells' width in these bits."""
_SHORT_SEARCH = 256


@rare
def select(m: Monitor, slot: Slot, state: WarpState, region: Region) -> bool:
    """Readies the monitor for accesses to a region. False if the host has no memory for that."""
    m.slot, m.state, m.region = slot, state, region
    synced = slot.synced << m.time_shift
    if region.space == SHARED:  # other blocks' stamps are left over from the slot's past
        m.pages, m.skew = slot.pages, region.host
        m.low, m.span, m.inside = slot.identity + synced, (1 << m.block_shift) - synced, 15
        return True
    if not region.shadow:
        region.shadow = at(Int64s, take(m, 8 * (region.size >> PAGE_BITS) + 16))
    region.written = 1
    m.pages, m.skew = region.shadow, region.start & (_PAGE - 1)
    m.low, m.span, m.inside = slot.identity, synced, 0
    return address(m.pages) != 0


@rare
def _refine(m: Monitor, number: int, shift: int) -> int:
    """Gives a page cells of this width, which inherit from the wider ones that it may have."""
    old, page, size = m.pages[number], m.spare_pages[shift], CELL_BYTES * _PAGE >> shift
    if page:
        m.spare_pages[shift] = at(Int64s, page)[0]
    else:
        page = take(m, size)
        if page == 0:
            return 0
    clear(page, size)  # fresh memory too: read first, it would fault twice
    if old:
        wider, old, cell = old & _SHIFT, old & ~_SHIFT, 0
        while cell < _PAGE >> shift:
            copy(page + CELL_BYTES * cell, old + CELL_BYTES * (cell << shift >> wider), CELL_BYTES)
            cell += 1
        at(Int64s, old)[0] = m.spare_pages[wider]
        m.spare_pages[wider] = old
    m.pages[number] = page | shift
    return page | shift


@inlined
def page_for(m: Monitor, place: int, shift: int) -> int:
    page = m.pages[place >> PAGE_BITS]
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


@jitted
def _stored_byte(m: Monitor, lane: int, byte: int) -> int:
    instr = m.instr
    element = quotient(instr.size, instr.inputs - 1)
    part = quotient(byte, element)
    return lane_value(m.warp, instr, 1 + part, lane) >> 8 * (byte - part * element) & 0xFF


@rare
def _stores_the_same(m: Monitor, lane: int, twin: int, offset: int, width: int) -> int:
    """Whether a lane stores what its twin in the same instruction does, or else what is there."""
    memory = at(Bytes, m.warp.bases[m.region.space] + m.region.host + offset)
    first = offset - m.worker.offsets[lane]
    while width:
        width -= 1
        before = _stored_byte(m, twin, first + width) if twin >= 0 else memory[width]
        if before != _stored_byte(m, lane, first + width):
            return 0
    return 1


@rare
def restores(m: Monitor, lane: int, stamp: int) -> bool:
    """Whether a lane copies within an array, and only puts back what it wrote there itself, as
    thread 0 does in `a[i] = a[0]`. No schedule can show that store."""
    if m.worker.hints[(m.facts[m.instr.pc] >> SOURCE_SHIFT) - 1] != address(m.region):
        return False
    offset, size = m.worker.offsets[lane], m.instr.size
    page = page_for(m, offset + m.skew, cell_shift(offset + m.skew, size))
    if page == 0 or (cell_in(page, offset + m.skew)[LAST_WRITE] ^ stamp) & m.thread_mask:
        return False
    return _stores_the_same(m, lane, -1, offset, size) != 0


@rare
def _judge(m: Monitor, old: int, new: int, place: int, width: int) -> None:
    """Reports two accesses that conflict, unless something orders or excuses them."""
    lane, twin, time = lane_of(m, new), -1, time_of(m, old)
    same_warp = ((old ^ new) & m.warp_mask == 0) & (old & IN_FLIGHT == 0)
    if same_warp & (time < m.state.synced):
        return
    mine, theirs = m.facts[pc_of(m, new)], m.facts[pc_of(m, old)]
    if same_warp & (pc_of(m, old) == pc_of(m, new)) & (m.instr.kind == MEMORY):
        other, offsets = lane_of(m, old), m.worker.offsets
        if (other < lane) & (m.lanes >> other & 1 != 0) & (offsets[other] == offsets[lane]):
            twin = other
    if same_warp & (twin < 0) & (m.plan.lockstep_orders != 0):
        return
    if old & IN_FLIGHT == 0:
        if mine & theirs & STRONG:
            if (old ^ new) >> m.block_shift == 0:
                return
        elif old & OBSERVED and not (same_warp and mine & theirs & VOLATILE):
            return
        elif (mine ^ theirs) & VOLATILE and (theirs if mine & VOLATILE else mine) & STRONG:
            return  # a volatile look at what atomics change
        if m.slot.linked:
            budget = (
                _SHORT_SEARCH if look_up(m, m.records, RACE, record_key(m, old, new)).value else -1
            )
            if call(lazy(m, SEARCH), m, lane, old, mine & COHERENT, budget) != UNORDERED:
                return
    alike, offset = 0, place - m.skew
    plain = (mine | theirs) & UPDATES | old & IN_FLIGHT == 0
    if plain & (old & new & WRITES != 0) & (m.instr.kind == MEMORY):
        alike = _stores_the_same(m, lane, twin, offset, width)
    report(m, RACE, old, new, m.region.start + offset, alike)


@inlined
def _distance(m: Monitor, old: int, new: int) -> int:
    """The further apart two threads are, the fewer things can order them."""
    if old & IN_FLIGHT:
        return 4
    if (old ^ new) >> m.block_shift:
        return 3
    if (old ^ new) & m.warp_mask:
        return 2
    return 0 if time_of(m, old) < m.state.synced <= time_of(m, new) else 1


@inlined
def _prefers(m: Monitor, displaced: int, kept: int, new: int) -> bool:
    if _distance(m, displaced, new) >= _distance(m, kept, new):
        return True
    if m.slot.linked == 0 or time_of(m, new) != m.slot.now:
        return False
    return call(lazy(m, SEARCH), m, lane_of(m, new), kept, 0, 16) == ORDERED


@rare
def _remember_strong(m: Monitor, cell: Int64s, new: int, fact: int, strangers: int) -> int:
    """Returns `strangers`, changed so that what `new` displaces is kept if it still matters."""
    if new & WRITES:
        if fact & OBSERVES:  # it has seen the earlier updates, so they are all ordered before it
            if cell[RUNNER_UP] & (WRITES | IN_FLIGHT) == WRITES:
                cell[RUNNER_UP] = 0
            return 0
        return strangers
    if fact & OBSERVES:
        if cell[LAST_UPDATE]:
            cell[LAST_UPDATE] |= OBSERVED
        if cell[RUNNER_UP] & WRITES:
            cell[RUNNER_UP] |= OBSERVED
    if cell[LAST_READ] and cell[LAST_READ] & STRONG | cell[RUNNER_UP] == 0:
        return strangers | 1 << LAST_READ
    return strangers


@inlined
def touch(m: Monitor, offset: int, size: int, me: int, new: int, judging: int) -> None:
    """Checks the access `me` to some bytes of the selected region, and remembers it as `new`."""
    place = offset + m.skew
    end, shift, who = place + size, cell_shift(place, size), m.thread_mask | IN_FLIGHT
    fact = m.facts[me >> FLAG_BITS & m.pc_mask]
    while place < end:
        page = page_for(m, place, shift)
        if page == 0:
            return
        cell = cell_in(page, place)
        strangers = classify(address(cell), me, who, m.low, m.span, m.inside)
        conflicts = strangers >> 4 & judging
        while conflicts:
            _judge(m, cell[lowest(conflicts)], me, place, cell_width(page))
            conflicts &= conflicts - 1
        place += cell_width(page)
        if (me & WRITES != 0) & ((me | fact) & STRONG == 0):
            cell[LAST_WRITE] = new
            cell[LAST_UPDATE] = cell[LAST_READ] = cell[RUNNER_UP] = 0
            continue
        if fact & OBSERVES:
            strangers = _remember_strong(m, cell, new, fact, strangers)
        which = LAST_UPDATE if me & WRITES else LAST_READ
        if strangers >> which & 1 and (
            strangers >> RUNNER_UP & 1 == 0 or _prefers(m, cell[which], cell[RUNNER_UP], me)
        ):
            cell[RUNNER_UP] = cell[which]
        cell[which] = new


@rare
def replay_log(m: Monitor) -> None:
    """Enters the logged reads in shadow memory. None met a write, so none needs judging."""
    slot, number = m.log_owner, 0
    while number < m.log_count:
        read = m.log[number]
        number += 1
        thread = (read.stamp & ((1 << m.time_shift) - 1)) >> m.thread_shift
        select(m, slot, slot.warps[quotient(thread, m.worker.launch.warp_size)], read.region)
        slot.zones[read.region.index].logged = 0
        lanes, size = read.lanes, m.worker.launch.code[pc_of(m, read.stamp)].size
        while lanes:
            stamp = read.stamp | lowest(lanes) << m.thread_shift
            touch(m, read.offsets[lowest(lanes)], size, stamp, stamp, 0)
            lanes &= lanes - 1
    m.log_count = 0
