"""A product's reads of shared memory.

Each warp must be ordered after the writes of what it multiplies. Until the wait, the warpgroup's
read races with every write. The wait ends the product for all four warps, so it orders that read,
and all that any of them did before the product, before each of them: one thread may then release
the tile.
"""

from simwarp.checks.native.block_state import KNOWN, BlockSlot
from simwarp.checks.native.flags import IN_FLIGHT, MULTIPLIES
from simwarp.checks.native.order import give, search_from, snapshot, unite
from simwarp.checks.native.products.state import GROUPS, PLACES, GroupState
from simwarp.checks.native.proxies import lacks_proxy_fence
from simwarp.checks.native.races import judge, touch
from simwarp.checks.native.records import UNFENCED_PROXY
from simwarp.checks.native.shadow import cell_in, cell_width, page_for, select
from simwarp.checks.native.stamps import pc_of, same_block, same_warp, stamp_of, tick, time_of
from simwarp.checks.native.state import (
    FURTHEST,
    LAST_READ,
    LAST_UPDATE,
    LAST_WRITE,
    ORDERED,
    WIDEST_CELL_BITS,
    Monitor,
)
from simwarp.checks.native.store import report
from simwarp.engine.state import MEMORY, Instr, Region
from simwarp.engine.warpgroup_state import CHUNK, WARPS, Tile, Warpgroup
from simwarp.native.jit import inlined, jitted, rare
from simwarp.native.primitives import address, at, greatest, least

_ALL_LANES = 0xFFFF_FFFF
_READER = 31
"""The lane of the first warp that stands for the warpgroup in shadow memory."""


@inlined
def _is_own_read(m: Monitor, stamp: int, reader: int) -> bool:
    is_same_thread = (stamp ^ reader) & m.stamps.thread_mask == 0
    return is_same_thread and m.facts[pc_of(m, stamp)] & MULTIPLIES != 0


@rare
def _follow_write(
    m: Monitor, slot: BlockSlot, first: int, count: int, pc: int, write: int, place: int, met: int
) -> None:
    """Holds a write against the reads of `count` warps. Idiom: an H100 starts a product only once
    all four warps have `met`, so it sees a copy that any of them has waited for. CuTe's tutorial
    relies on that."""
    region, is_settled = m.access.region, write & IN_FLIGHT == 0
    is_copy = m.worker.launch.code[pc_of(m, write)].kind != MEMORY
    if is_copy and is_settled and search_from(m, met, 0, 0, write, -1) == ORDERED:
        return
    for index in range(first + count - 1, first - 1, -1):
        me = stamp_of(m, slot, slot.warps[index], pc, 0)
        m.access.state = slot.warps[index]
        is_before_barrier = same_block(m, write, me) & (time_of(m, write) < slot.synced)
        if not (is_before_barrier | same_warp(m, write, me) & is_settled):
            judge(m, write, me, place, 1)
    if not is_copy:
        me = stamp_of(m, slot, slot.warps[first], pc, 0)
        if lacks_proxy_fence(m, slot, write, me):
            report(m, UNFENCED_PROXY, write, me, region.start + place - m.access.skew, 0)


@jitted
def read_tile(m: Monitor, slot: BlockSlot, group: Warpgroup, instr: Instr, tile: Tile) -> None:
    """Each warp reads all of B, and its own rows of A."""
    state, region, leader = at(GroupState, group.checker), tile.region, group.warps.index
    reader = stamp_of(m, slot, slot.warps[leader], instr.pc, _READER)
    in_flight = reader | IN_FLIGHT | m.stamps.last_time << m.stamps.time_shift
    sharers = 1 if address(tile) == address(group.a) else WARPS
    m.access.warp, m.access.instr, m.access.lanes = group.warps, instr, _ALL_LANES
    select(m, slot, slot.warps[leader], region)
    checked, first = 0, -1
    for number in range(tile.count):
        offset, owner = tile.chunks[number], leader + (number >> 5) * (sharers == 1)
        if owner != first:
            checked, first = 0, owner
            m.copies_checked += 1
        place = offset + m.access.skew
        end = place + CHUNK
        while place < end:
            page = page_for(m, place, WIDEST_CELL_BITS)
            if page == 0:
                return
            cell = cell_in(page, place)
            for which in range(LAST_WRITE, LAST_UPDATE + 1):
                write = cell[which]
                is_of_cluster = write != 0 if slot.cluster else same_block(m, write, reader)
                if write != checked and is_of_cluster:
                    checked = write
                    _follow_write(m, slot, first, sharers, instr.pc, write, place, state.issued)
            for which in range(LAST_READ, FURTHEST + 1):  # so that it displaces no other group's
                if _is_own_read(m, cell[which], reader):
                    cell[which] = 0
            place += cell_width(page)
        m.access.state = slot.warps[leader]
        touch(m, offset, CHUNK, reader, in_flight, 0)
        index = ((region.start + offset) & PLACES) >> 4
        state.readings[index].group, state.readings[index].region = group.committed + 1, region
        state.readings[index].stamp = in_flight
        state.low, state.high = least(state.low, index), greatest(state.high, index + 1)


@jitted
def release_to_warpgroup(m: Monitor, slot: BlockSlot, group: Warpgroup) -> None:
    state = at(GroupState, group.checker)
    tick(m, slot)
    state.issued = 0
    for index in range(group.warps.index, group.warps.index + WARPS):
        own = snapshot(m, slot, slot.warps[index], _ALL_LANES)
        state.issued = unite(m, slot, state.issued, own)


@rare
def _settle(m: Monitor, slot: BlockSlot, group: Warpgroup, index: int) -> None:
    reading, leader = at(GroupState, group.checker).readings[index], slot.warps[group.warps.index]
    reading.group = 0
    if reading.stamp:
        reading.stamp = stamp_of(m, slot, leader, pc_of(m, reading.stamp), _READER)
    if address(m.access.region) != address(reading.region):
        select(m, slot, leader, reading.region)
    reader = stamp_of(m, slot, leader, 0, _READER)
    place = index * CHUNK - (reading.region.start & PLACES) + m.access.skew
    end = place + CHUNK
    while place < end:
        page = page_for(m, place, WIDEST_CELL_BITS)
        if page == 0:
            return
        cell = cell_in(page, place)
        for which in range(LAST_READ, FURTHEST + 1):
            if _is_own_read(m, cell[which], reader):
                cell[which] = stamp_of(m, slot, leader, pc_of(m, cell[which]), _READER)
        place += cell_width(page)


@jitted
def complete(m: Monitor, slot: BlockSlot, group: Warpgroup) -> None:
    state, leader = at(GroupState, group.checker), group.warps.index
    issued = state.nodes[group.completed & GROUPS - 1]
    if (issued == 0) | (issued == state.acquired) | (group.committed - group.completed >= GROUPS):
        return
    state.acquired, low, high = issued, state.low, state.high
    state.low, state.high = PLACES, 0
    m.access.region = at(Region, 0)
    for index in range(low, high):
        if state.readings[index].group > group.completed:
            state.low, state.high = least(state.low, index), index + 1
        elif state.readings[index].group:
            _settle(m, slot, group, index)
    tick(m, slot)
    done = unite(m, slot, issued, snapshot(m, slot, slot.warps[leader], 1 << _READER))
    for index in range(leader, leader + WARPS):
        give(m, slot, slot.warps[index], KNOWN, _ALL_LANES, done)
