"""Asynchronous copies and mbarriers.

From its issue until it lands, a copy races with every access that it conflicts with, its own
thread's too. Then it counts as an access that its thread has just made.
"""

from simwarp.checks.native.block_state import IN_BLOCK, IN_CLUSTER, BlockSlot, Node, Phases
from simwarp.checks.native.flags import IN_FLIGHT, RELEASES, STRONG, WRITES
from simwarp.checks.native.lazy_units import COPY_GAPS, VISIT
from simwarp.checks.native.marks import is_unpadded, marks_of
from simwarp.checks.native.order import give, mbarrier_arrivals, unite
from simwarp.checks.native.proxies import lacks_proxy_fence
from simwarp.checks.native.races import replay_log, touch
from simwarp.checks.native.records import COMPUTED, UNDEFINED_USE, UNFENCED_PROXY, UNPADDED
from simwarp.checks.native.rules import acquired_as, informed, released_by
from simwarp.checks.native.shadow import cell_in, cell_shift, cell_width, page_for, select
from simwarp.checks.native.stamps import pc_of, stamp_of, tick
from simwarp.checks.native.state import LAST_UPDATE, LAST_WRITE, SHARED, Monitor
from simwarp.checks.native.store import lazy, report, slot_of, take
from simwarp.engine.async_state import (
    BULK_COPY,
    BY_EXIT,
    COPY_ISSUED,
    COPY_LANDED,
    COPY_READ,
    MBARRIER_ARRIVED,
    MBARRIER_COMPLETED,
    MBARRIER_INITIALIZED,
    MBARRIER_PASSED,
    MBARRIER_SIGNALLED,
    Asynchrony,
    Copy,
    Mbarrier,
    Piece,
)
from simwarp.engine.core.regions import is_a_peers
from simwarp.engine.state import MEMORY, WATCHER_STOP, Instr, Region, Warp
from simwarp.native.jit import inlined, rare
from simwarp.native.loops import each_lane
from simwarp.native.primitives import address, at, call, clear, lowest, size_of
from simwarp.native.structs import Bytes


@rare
def _chunks(slot: BlockSlot, region: Region, offset: int, size: int) -> int:
    shift, start, chunks = slot.variables[region.index].shift, region.host + offset, 0
    for number in range(start >> shift, (start + size - 1 >> shift) + 1):
        chunks |= 1 << (number & 63)
    return chunks


@rare
def _access(
    m: Monitor,
    slot: BlockSlot,
    warp: Warp,
    region: Region,
    offset: int,
    size: int,
    me: int,
    new: int,
) -> None:
    if region.space == SHARED:
        if me & WRITES:
            variable, chunks = slot.variables[region.index], _chunks(slot, region, offset, size)
            if variable.logged & chunks:
                replay_log(m)
            variable.written |= chunks
    elif (me & WRITES) | region.written == 0:
        return
    if select(m, slot, slot.warps[warp.index], region):
        touch(m, offset, size, me, new, 15)


@inlined
def _in_flight(m: Monitor, stamp: int) -> int:
    return stamp | IN_FLIGHT | m.stamps.last_time << m.stamps.time_shift


@rare
def _settle(
    m: Monitor, slot: BlockSlot, warp: Warp, region: Region, offset: int, size: int, stamp: int
) -> None:
    """Replaces the stamps of a copy in flight."""
    if region.space != SHARED and region.written == 0:
        return
    if not select(m, slot, slot.warps[warp.index], region):
        return
    place = offset + m.access.skew
    end, shift = place + size, cell_shift(place, size)
    while place < end:
        page = page_for(m, place, shift)
        if page == 0:
            return
        for which in range(4):
            if cell_in(page, place)[which] == _in_flight(m, stamp):
                cell_in(page, place)[which] = stamp
        place += cell_width(page)


@rare
def _check_proxy(m: Monitor, slot: BlockSlot, piece: Piece, stamp: int) -> None:
    """For what a bulk copy reads, just after that access."""
    place, checked = piece.source_offset + m.access.skew, 0
    end = place + piece.read
    while place < end and m.worker.status == 0:
        page = page_for(m, place, cell_shift(place, piece.read))
        if page == 0:
            return
        for which in range(LAST_WRITE, LAST_UPDATE + 1):
            write = cell_in(page, place)[which]
            if write == 0:
                continue
            if write == checked or m.worker.launch.code[pc_of(m, write)].kind != MEMORY:
                continue
            checked = write
            if lacks_proxy_fence(m, slot, write, stamp):
                start = piece.source.start - m.access.skew
                report(m, UNFENCED_PROXY, write, stamp, start + place, 0)
                return
        place += cell_width(page)


@rare
def _copy_marks(m: Monitor, slot: BlockSlot, piece: Piece, stamp: int, reduces: int) -> None:
    target, offset = piece.destination, piece.destination_offset
    to, source = marks_of(m, slot, target), marks_of(m, slot, piece.source) if piece.read else 0
    if to:
        clear(to + offset, piece.size)
    for byte in range(piece.read if source else 0):
        place = piece.source_offset + byte
        bits = at(Bytes, source)[place]
        if bits and to and reduces == 0:
            at(Bytes, to)[offset + byte] = bits
            if target.space == SHARED:
                slot.variables[target.index].undefined |= _chunks(slot, target, offset + byte, 1)
        elif bits and (reduces or is_unpadded(piece.source, source, place)):
            origin = stamp | (COMPUTED if reduces else UNPADDED)
            report(m, UNDEFINED_USE, origin, stamp, piece.source.start + place, target.index)
            return


@inlined
def _ends_in(region: Region, copy: Copy, cause: int) -> bool:
    """Shared memory is gone with its block, so there a copy that nobody waits for never ends."""
    return (cause != BY_EXIT) | (address(copy.mbarrier) != 0) | (region.space != SHARED)


@rare
def _use_mbarrier(m: Monitor, warp: Warp, mbarrier: Mbarrier, stamp: int) -> None:
    region, offset = mbarrier.region, mbarrier.offset
    _access(m, slot_of(m, warp), warp, region, offset, 8, stamp | STRONG, stamp | STRONG)


@rare
def _copy_to_peer(m: Monitor, copy: Copy, lanes: int, event: int) -> None:
    """Both blocks have to be there until it has landed."""
    warp, piece, slot = copy.warp, copy.pieces, slot_of(m, copy.warp)
    stamp = stamp_of(m, slot, slot.warps[warp.index], copy.pc, lowest(lanes))
    lands = int(event == COPY_LANDED)
    call(
        lazy(m, VISIT), m, warp, stamp | WRITES, piece.destination, piece.destination_offset, lands
    )
    if not lands:
        _use_mbarrier(m, warp, copy.mbarrier, stamp)
    elif piece.read and piece.source.space == SHARED:
        call(lazy(m, VISIT), m, warp, stamp, piece.source, piece.source_offset, lands)


@rare
def _copy_event(m: Monitor, copy: Copy, lanes: int, event: int, cause: int) -> None:
    warp, slot = copy.warp, slot_of(m, copy.warp)
    if copy.count and is_a_peers(warp, copy.pieces.destination):
        _copy_to_peer(m, copy, lanes, event)
    for number in range(copy.count):
        piece = copy.pieces[number]
        if lanes >> piece.lane & 1 == 0:
            continue
        read = stamp_of(m, slot, slot.warps[warp.index], copy.pc, piece.lane)
        write = read | (WRITES | STRONG if copy.reduction else WRITES)
        source, start = piece.source, piece.source_offset
        target, offset = piece.destination, piece.destination_offset
        if m.screen and piece.read and source.space != SHARED and source.written:
            m.worker.status = WATCHER_STOP  # the screen has this region, and knows no copies
            return
        variable = slot.variables[target.index]
        if event == COPY_ISSUED:
            if piece.read:
                _access(m, slot, warp, source, start, piece.read, read, _in_flight(m, read))
                if copy.kind == BULK_COPY and (source.space == SHARED or source.written):
                    m.copies_checked += 1
                    _check_proxy(m, slot, piece, read)
            _access(m, slot, warp, target, offset, piece.size, write, _in_flight(m, write))
            _copy_marks(m, slot, piece, read, copy.reduction)
            if m.view_count and call(lazy(m, COPY_GAPS), m, slot, piece, copy.pc, read):
                variable.undefined |= _chunks(slot, target, offset, piece.size)
            variable.copies += 1
            continue
        if piece.read and _ends_in(source, copy, cause):
            _settle(m, slot, warp, source, start, piece.read, read)
        if event == COPY_LANDED and _ends_in(target, copy, cause):
            _settle(m, slot, warp, target, offset, piece.size, write)
            variable.copies -= 1


@rare
def _mbarrier_event(
    m: Monitor, warp: Warp, instr: Instr, lanes: int, event: int, mbarrier: Mbarrier
) -> None:
    """Idiom: whatever their scopes, an arrival releases to each thread that waits for the phase,
    as CUTLASS's pipelines need."""
    slot = slot_of(m, warp)
    if mbarrier.checker == 0:
        mbarrier.checker = take(m, size_of(Phases))
        if mbarrier.checker == 0:
            return
    phases, state = at(Phases, mbarrier.checker), slot.warps[warp.index]
    if event == MBARRIER_COMPLETED:
        phases.completed = phases.current
        return
    region, offset, fact = mbarrier.region, mbarrier.offset, m.facts[instr.pc]
    stamp = stamp_of(m, slot, state, instr.pc, lowest(lanes))
    if event == MBARRIER_INITIALIZED:
        phases.current = phases.completed = at(Node, 0)
        clear(marks_of(m, slot, region) + offset, 8)
        _access(m, slot, warp, region, offset, 8, stamp | WRITES, stamp | WRITES)
    elif event != MBARRIER_SIGNALLED:
        _use_mbarrier(m, warp, mbarrier, stamp)
    if (event == MBARRIER_SIGNALLED) | (event == MBARRIER_ARRIVED):
        reach = IN_CLUSTER if is_a_peers(warp, region) else IN_BLOCK
        for lane in each_lane(lanes if (reach == IN_CLUSTER) & (event == MBARRIER_ARRIVED) else 0):
            visitor = stamp_of(m, slot, state, instr.pc, lane)
            call(lazy(m, VISIT), m, warp, visitor, region, offset, 0)
        if event == MBARRIER_SIGNALLED:  # a copy's signal is a release, whatever made it land
            fact = RELEASES
        if fact & RELEASES or reach == IN_CLUSTER:
            tick(m, slot)
        released = released_by(m, slot, state, fact, lanes, reach)
        if fact & RELEASES == 0 and reach == IN_CLUSTER:
            released = unite(m, slot, released, mbarrier_arrivals(m, slot, state, lanes))
        phases.current = at(Node, unite(m, slot, address(phases.current), released))
    elif event == MBARRIER_PASSED:
        which = acquired_as(fact, IN_BLOCK)
        give(m, slot, state, which, informed(m, warp, lanes), address(phases.completed))


@rare
def asynchronous_event(
    m: Monitor, slot: BlockSlot, warp: Warp, instr: Instr, lanes: int, event: int
) -> None:
    details = at(Asynchrony, warp.block.routine_state)
    m.access.warp, m.access.instr, m.access.lanes = warp, instr, lanes
    if (event == COPY_ISSUED) | (event == COPY_READ) | (event == COPY_LANDED):
        _copy_event(m, details.copy, lanes, event, details.cause)
    elif MBARRIER_INITIALIZED <= event <= MBARRIER_PASSED:
        releaser = details.copy.warp if event == MBARRIER_SIGNALLED else warp
        _mbarrier_event(m, releaser, instr, lanes, event, details.mbarrier)
