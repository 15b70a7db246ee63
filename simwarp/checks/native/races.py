"""Holds each access against those that its cells remember, and chooses which to remember next.

The verdicts are those of `rules`.
"""

from simwarp.checks.native.flags import (
    FETCHES,
    FLAG_BITS,
    IN_FLIGHT,
    OBSERVED,
    OBSERVES,
    STRONG,
    UPDATES,
    WRITES,
)
from simwarp.checks.native.lazy_units import JUDGE_KEPT_READS, KEEP_READ, OBSERVE, SEARCH
from simwarp.checks.native.records import RACE, SAME_VALUE_RACE
from simwarp.checks.native.rules import is_race, puts_back_own_value
from simwarp.checks.native.shadow import cell_in, cell_shift, cell_width, page_for, select
from simwarp.checks.native.stamps import (
    lane_of,
    pc_of,
    same_block,
    same_warp,
    time_of,
    warp_of,
    width_of,
)
from simwarp.checks.native.state import (
    FURTHEST,
    LAST_READ,
    LAST_UPDATE,
    LAST_WRITE,
    ORDERED,
    Monitor,
)
from simwarp.checks.native.store import enter, lazy, report
from simwarp.checks.native.twins import stores_the_same, twin_of
from simwarp.checks.native.vectors import classify
from simwarp.engine.state import MEMORY
from simwarp.native.jit import inlined, rare
from simwarp.native.loops import each_bit, each_lane
from simwarp.native.primitives import address, call
from simwarp.native.structs import Int64s


@rare
def restores(m: Monitor, lane: int, stamp: int) -> bool:
    """Whether a lane of a copy within an array is excused, and so is not remembered either."""
    place = m.worker.offsets[lane] + m.access.skew
    page = page_for(m, place, cell_shift(place, m.access.instr.size))
    return page != 0 and puts_back_own_value(m, cell_in(page, place)[LAST_WRITE], stamp)


@rare
def judge(m: Monitor, old: int, new: int, place: int, width: int) -> None:
    """Reports two accesses that conflict, unless something orders or excuses them."""
    if not is_race(m, old, new):
        return
    alike, offset = 0, place - m.access.skew
    plain = (m.facts[pc_of(m, old)] | m.facts[pc_of(m, new)]) & UPDATES | old & IN_FLIGHT == 0
    if plain & (old & new & WRITES != 0) & (m.access.instr.kind == MEMORY):
        alike = stores_the_same(m, lane_of(m, new), twin_of(m, old, new), offset, width)
    place = m.access.region.start + offset
    record = report(m, SAME_VALUE_RACE if alike else RACE, old, new, place, 0)
    if record and width_of(m, old, new) > width_of(m, record.earlier, record.later):
        record.earlier, record.later, record.place = old, new, place
    if m.usage and old & new & WRITES == 0:
        entry = enter(m, m.usage.racing, new if old & WRITES else old, address(record))
        entry.value, entry.extra = old if old & WRITES else new, place


@inlined
def _distance(m: Monitor, old: int, new: int) -> int:
    """The further apart two threads are, the fewer things can order them."""
    if old & IN_FLIGHT:
        return 4
    if not same_block(m, old, new):
        return 3
    if not same_warp(m, old, new):
        return 2
    return 0 if time_of(m, old) < m.access.state.synced <= time_of(m, new) else 1


@inlined
def _prefers(m: Monitor, displaced: int, kept: int, new: int) -> bool:
    if _distance(m, displaced, new) >= _distance(m, kept, new):
        return True
    if m.access.slot.linked == 0 or time_of(m, new) != m.access.slot.now:
        return False
    return call(lazy(m, SEARCH), m, lane_of(m, new), kept, 0, 16) == ORDERED


@rare
def _remember_strong(m: Monitor, cell: Int64s, new: int, fact: int, strangers: int) -> int:
    """Returns `strangers`, changed so that what `new` displaces is kept if it still matters."""
    if new & WRITES:
        if fact & OBSERVES:  # it has seen the earlier updates, so they are all ordered before it
            if cell[FURTHEST] & (WRITES | IN_FLIGHT) == WRITES:
                cell[FURTHEST] = 0
            return 0
        return strangers
    if fact & OBSERVES:
        for which in range(LAST_UPDATE, FURTHEST + 1):
            if cell[which] & WRITES and m.access.region.origins & m.weak_origins:
                cell[which] |= OBSERVED
                call(lazy(m, OBSERVE), m, cell[which], new)
    if cell[LAST_READ] and cell[LAST_READ] & STRONG | cell[FURTHEST] == 0:
        return strangers | 1 << LAST_READ
    return strangers


@rare
def _keep_every_read(m: Monitor, cell: Int64s, me: int, place: int, width: int) -> None:
    if me & WRITES:
        call(lazy(m, JUDGE_KEPT_READS), m, me, place, width)
    elif cell[LAST_READ] and cell[LAST_READ] != me and cell[LAST_READ] & IN_FLIGHT == 0:
        call(lazy(m, KEEP_READ), m, cell[LAST_READ], place, width)


@inlined
def touch(m: Monitor, offset: int, size: int, me: int, new: int, judging: int) -> None:
    """Checks the access `me` to some bytes of the selected region, and remembers it as `new`."""
    place = offset + m.access.skew
    end, shift, who = place + size, cell_shift(place, size), m.stamps.thread_mask | IN_FLIGHT
    fact = m.facts[me >> FLAG_BITS & m.stamps.pc_mask]
    while place < end:
        page = page_for(m, place, shift)
        if page == 0:
            return
        cell = cell_in(page, place)
        strangers = classify(address(cell), me, who, m.access.low, m.access.span, m.access.inside)
        if fact & FETCHES:  # no order helps it
            strangers |= int(cell[LAST_WRITE] != 0) << 4 + LAST_WRITE
            strangers |= int(cell[LAST_UPDATE] != 0) << 4 + LAST_UPDATE
        for conflict in each_bit(strangers >> 4 & judging):
            judge(m, cell[conflict], me, place, cell_width(page))
        if m.usage:
            _keep_every_read(m, cell, me, place, cell_width(page))
        place += cell_width(page)
        if (me & WRITES != 0) & ((me | fact) & STRONG == 0):
            cell[LAST_WRITE] = new
            cell[LAST_UPDATE] = cell[LAST_READ] = cell[FURTHEST] = 0
            continue
        if fact & OBSERVES:
            strangers = _remember_strong(m, cell, new, fact, strangers)
        which = LAST_UPDATE if me & WRITES else LAST_READ
        if strangers >> which & 1 and (
            strangers >> FURTHEST & 1 == 0 or _prefers(m, cell[which], cell[FURTHEST], me)
        ):
            cell[FURTHEST] = cell[which]
        cell[which] = new


@rare
def replay_log(m: Monitor) -> None:
    """Enters the logged reads in shadow memory. None met a write, so none needs judging."""
    slot = m.log.owner
    for number in range(m.log.count):
        read = m.log.reads[number]
        select(m, slot, warp_of(m, slot, read.stamp), read.region)
        slot.variables[read.region.index].logged = 0
        size = m.worker.launch.code[pc_of(m, read.stamp)].size
        for lane in each_lane(read.lanes):
            stamp = read.stamp | lane << m.stamps.thread_shift
            touch(m, read.offsets[lane], size, stamp, stamp, 0)
    m.log.count = 0
